//! Small worlds, and a game that streams them.

use std::collections::BTreeMap;

use lodestone_formats::{
    AssetId, BlobWriter, Descriptor, EdgeKind, MemoryBuild,
    chunk::{CHUNK_VOLUME, Chunk, ChunkLayout, Facing, NewChunk, Quad, Rgb9e5, voxel_index},
    world::{ChunkEntry, ChunkKey, LightGroup, MaterialId, VoxelMaterial, World},
};
use lodestone_runtime::{
    Assets,
    glam::Vec3,
    source::{MemorySource, Source},
    voxel::{Viewpoint, VoxelWorld},
};
use lodestone_voxel::{
    Grid,
    bake::{Bake, Settings, Threads},
};

pub const ROCK: MaterialId = MaterialId(1);
pub const LAMP: MaterialId = MaterialId(2);

fn materials() -> Vec<VoxelMaterial> {
    vec![
        VoxelMaterial::matte(ROCK, "rock", [0.5; 3]),
        VoxelMaterial::matte(LAMP, "lamp", [1.0; 3]).emitting([4.0; 3], LightGroup::of_emitter(0)),
    ]
}

/// A world whose chunks are made up.
#[derive(Clone)]
pub struct Draft {
    pub voxel_size: f32,
    pub chunks: BTreeMap<ChunkKey, NewChunk>,
    /// A chunk whose blob is to be cut short.
    pub damaged: Option<ChunkKey>,
}

/// A chunk whose lowest layer is rock, with this much light from the sky.
pub fn floor(sky: f32) -> NewChunk {
    let is_floor = |index: usize| (index / 32).is_multiple_of(32);
    let voxels = (0..CHUNK_VOLUME).map(|i| if is_floor(i) { ROCK } else { MaterialId::AIR });
    let mut chunk = NewChunk {
        voxels: voxels.collect(),
        opaque: vec![Quad::new([0; 3], [32, 32], Facing::PosY, ROCK, 0)],
        ..Default::default()
    };
    *chunk.light.get_mut(LightGroup::SKY) = vec![Rgb9e5::new([sky; 3]); 32 * 32];
    chunk
}

/// The full-detail chunk `x` of a road.
pub fn key(x: i32) -> ChunkKey {
    ChunkKey::fine([x, 0, 0])
}

/// A camera `x` voxels down a road of one-metre voxels, looking along it.
pub fn at(x: f32) -> Viewpoint {
    Viewpoint::new(Vec3::new(x, 8.0, 16.0), Vec3::X)
}

impl Draft {
    /// `length` floors in a row along X, with this many coarser levels over them.
    pub fn road(length: i32, levels: usize) -> Self {
        let with_parents = |x| std::iter::successors(Some(key(x)), |key| Some(key.parent()));
        let keys = (0..length).flat_map(|x| with_parents(x).take(levels + 1));
        let floor = floor(1.0);
        Self {
            voxel_size: 1.0,
            chunks: keys.map(|key| (key, floor.clone())).collect(),
            damaged: None,
        }
    }

    /// Rock at these cells, with no quads or light.
    pub fn of_cells(voxel_size: f32, cells: &[[i32; 3]]) -> Self {
        let mut chunks = BTreeMap::<_, NewChunk>::new();
        for &cell in cells {
            let (key, local) = ChunkKey::containing(cell);
            let voxels = &mut chunks.entry(key).or_default().voxels;
            voxels.resize(CHUNK_VOLUME, MaterialId::AIR);
            voxels[voxel_index(local)] = ROCK;
        }
        Self { voxel_size, chunks, damaged: None }
    }
}

/// What can be published.
pub trait Cook {
    fn build(&self) -> MemoryBuild;
}

impl Cook for Draft {
    fn build(&self) -> MemoryBuild {
        let mut build = MemoryBuild::new();
        let (mut names, mut entries) = (Vec::new(), Vec::new());
        for (&key, new) in &self.chunks {
            let name = format!("world#{}/{:?}", key.level, key.position);
            let mut blob = new.to_blob().unwrap();
            let chunk = Chunk::parse(blob.clone()).unwrap();
            let voxels = new.voxels.iter().filter(|id| id.0 != 0).count() as u32;
            entries.push(ChunkEntry::new(key, AssetId::of(&name), &chunk, voxels));
            if self.damaged == Some(key) {
                blob.truncate(100);
            }
            build.add(&name, ChunkLayout::KIND, blob, &[]);
            names.push(name);
        }
        let fine = self.chunks.keys().filter(|key| key.level == 0);
        let along = |axis: usize| fine.clone().map(move |key| key.origin()[axis]);
        let mut world = World::new(materials(), Settings::normal().into());
        world.voxel_size = self.voxel_size;
        world.min = [0, 1, 2].map(|axis| along(axis).min().unwrap_or(0));
        world.max = [0, 1, 2].map(|axis| along(axis).max().map_or(0, |origin| origin + 32));
        world.sky = [1.0; 3];
        world.chunks = entries;
        let edges = names.iter().map(|name| (name.as_str(), EdgeKind::Streamed));
        let blob = BlobWriter::new().finish(&world).unwrap();
        build.add_with_edges("world", World::KIND, blob, edges);
        build
    }
}

/// A world that is really baked.
#[derive(Clone)]
pub struct Cave {
    pub grid: Grid,
    pub materials: Vec<VoxelMaterial>,
    pub voxel_size: f32,
    pub sky: [f32; 3],
}

impl Cave {
    pub fn new() -> Self {
        Self { grid: Grid::new(), materials: materials(), voxel_size: 1.0, sky: [0.0; 3] }
    }
}

impl Cook for Cave {
    fn build(&self) -> MemoryBuild {
        let bake = Bake::new("world", self.materials.clone());
        let bake = bake.voxel_size(self.voxel_size).sky(self.sky);
        let baked = bake.run_grid(&self.grid, &mut Threads(1)).unwrap();
        let mut build = MemoryBuild::new();
        for chunk in &baked.chunks {
            build.add(&chunk.name, ChunkLayout::KIND, chunk.blob.bytes.to_vec(), &[]);
        }
        let edges = baked.chunks.iter().map(|chunk| (chunk.name.as_str(), EdgeKind::Streamed));
        let blob = BlobWriter::new().finish(&baked.world).unwrap();
        build.add_with_edges("world", World::KIND, blob, edges);
        build
    }
}

pub struct Game {
    pub assets: Assets,
    pub world: VoxelWorld,
    source: MemorySource,
}

impl Game {
    /// The world has loaded, and none of its chunks has been requested. There is one worker.
    pub fn new(draft: &impl Cook) -> Self {
        Self::with(draft, Assets::builder().workers(1).build(), |source| source)
    }

    /// The same with other assets, which read the build through `wrap`.
    pub fn with<S: Source>(
        draft: &impl Cook,
        assets: Assets,
        wrap: impl FnOnce(MemorySource) -> S,
    ) -> Self {
        let source = MemorySource::new();
        source.publish(&draft.build()).unwrap();
        assets.mount(wrap(source.clone())).unwrap();
        let handle = assets.load("world");
        handle.wait().unwrap();
        Self { world: VoxelWorld::new(&assets, handle), assets, source }
    }

    pub fn recook(&self, draft: &impl Cook) {
        self.source.publish(&draft.build()).unwrap();
        assert!(self.assets.refresh().unwrap());
    }

    /// A frame that is slow enough for the workers to have caught up.
    pub fn frame(&mut self, viewpoint: Viewpoint) {
        self.assets.settle();
        self.assets.update();
        self.world.update(viewpoint);
    }

    /// The X of each resident full-detail chunk.
    pub fn resident(&self) -> Vec<i32> {
        let keys = self.world.resident().map(|chunk| chunk.key());
        let fine = keys.filter(|key| key.level == 0);
        fine.map(|key| key.position[0]).collect()
    }

    /// Gives the assets a device, so that the upload budget applies.
    #[cfg(feature = "gpu")]
    pub fn limit_uploads(&self, bytes: u64) {
        let (device, queue) = lodestone_runtime::wgpu::Device::noop(&Default::default());
        self.assets.attach_gpu(&device, &queue);
        self.assets.set_upload_budget(bytes);
    }
}
