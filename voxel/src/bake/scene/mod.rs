//! The whole world as rays see it.

pub(super) mod block;
pub(super) mod footprint;
pub(super) mod materials;
pub(super) mod probes;
pub(super) mod surface;

use std::sync::{Arc, OnceLock};

use lodestone_formats::{
    BlobHash,
    chunk::{CHUNK_SIZE, voxel_index},
    world::{ChunkKey, MaterialId, VoxelMaterial},
};
use lodestone_light::{
    FaceIndex, Grids, Medium,
    rays::{Emitters, Receiver},
    three,
};

use self::{block::Block, materials::Materials, surface::Surface};
use super::{arrays, task::KeyHasher};
use crate::Bounds;

/// One chunk of a scene.
pub(crate) struct SceneChunk {
    pub(crate) position: [i32; 3],
    pub(crate) block: Block,
    pub(crate) surface: Surface,
    /// A hash of all that a ray can learn of it. Buried voxels do not count, so changing them keeps
    /// cached rays valid.
    pub(crate) appearance: BlobHash,
    has_glass: bool,
    /// Unpacked when a ray first meets its glass.
    cells: OnceLock<Vec<MaterialId>>,
    index: OnceLock<FaceIndex>,
}

impl SceneChunk {
    pub(crate) fn new(
        position: [i32; 3],
        block: Block,
        surface: Surface,
        materials: &Materials,
    ) -> Self {
        let palette = block.chunk.palette();
        let has_glass = palette.iter().any(|&id| materials.is_glass(id));
        let mut appearance = KeyHasher::new("appearance");
        appearance.add(&surface.hash());
        appearance.add_some(has_glass.then_some(block.hash));
        materials.digest_optics(palette, &mut appearance);
        Self {
            position,
            block,
            surface,
            appearance: appearance.finish(),
            has_glass,
            cells: OnceLock::new(),
            index: OnceLock::new(),
        }
    }

    pub(crate) fn origin(&self) -> [i32; 3] {
        ChunkKey::fine(self.position).origin()
    }

    pub(crate) fn receivers(&self) -> Vec<Receiver> {
        Receiver::all(self.origin(), self.surface.faces(), self.surface.probes())
    }

    pub(crate) fn index(&self) -> &FaceIndex {
        self.index.get_or_init(|| FaceIndex::new(self.surface.faces()))
    }
}

pub(crate) struct Scene {
    /// A box of voxels with only sky outside it.
    pub(crate) solid: Bounds,
    /// A box of chunks that holds every chunk. A chunk's *slot* is its index in this.
    pub(crate) chunk_bounds: Bounds,
    pub(crate) chunks: Vec<SceneChunk>,
    pub(crate) materials: Arc<Materials>,
    chunk_of_slot: Vec<Option<u32>>,
    /// Made on first use, since a bake that is answered from a cache traces nothing.
    grids: OnceLock<Grids>,
}

impl Scene {
    pub(crate) fn new(
        solid: Bounds,
        chunk_bounds: Bounds,
        chunks: Vec<SceneChunk>,
        materials: Arc<Materials>,
    ) -> Self {
        let mut chunk_of_slot = vec![None; chunk_bounds.volume() as usize];
        for (index, chunk) in chunks.iter().enumerate() {
            if let Some(slot) = chunk_bounds.index_of(chunk.position) {
                chunk_of_slot[slot] = Some(index as u32);
            }
        }
        Self { solid, chunk_bounds, chunks, materials, chunk_of_slot, grids: OnceLock::new() }
    }

    /// The slot of the chunk that holds a solid voxel.
    #[inline]
    pub(crate) fn slot_of(&self, voxel: [i32; 3]) -> u32 {
        let slot = self.chunk_bounds.index_of(three(|axis| voxel[axis] >> 5));
        slot.expect("every solid voxel is in a chunk") as u32
    }

    /// The index in `chunks` of the chunk in `slot`.
    pub(crate) fn in_slot(&self, slot: usize) -> Option<usize> {
        Some((*self.chunk_of_slot.get(slot)?)? as usize)
    }

    /// The index in `chunks` of the chunk at `position`.
    pub(crate) fn find(&self, position: [i32; 3]) -> Option<usize> {
        self.in_slot(self.chunk_bounds.index_of(position)?)
    }

    /// The indices of the chunks that lie within `distance` voxels of `chunk`, itself included.
    pub(crate) fn near(&self, chunk: &SceneChunk, distance: i32) -> impl Iterator<Item = usize> {
        let size = CHUNK_SIZE as i32;
        let around = Bounds::of_cell(chunk.position).scale(size).grow(distance);
        around.blocks(size).cells().filter_map(|position| self.find(position))
    }

    /// The emissive faces within `reach` of `chunk`.
    pub(crate) fn emitters_near(&self, chunk: &SceneChunk, reach: u32) -> Emitters {
        let faces = self.near(chunk, reach as i32).flat_map(|other| {
            let (origin, surface) = (self.chunks[other].origin(), &self.chunks[other].surface);
            surface.emitters().iter().map(move |&index| {
                let face = surface.faces()[index as usize];
                let material = self.materials.get(surface.materials()[index as usize]);
                (three(|a| origin[a] + face.cell()[a]), face.facing(), material)
            })
        });
        Emitters::new(faces, chunk.origin(), reach)
    }

    /// A hash of how the chunks in `slots` look.
    pub(crate) fn appearance(&self, slots: impl Iterator<Item = u32>) -> BlobHash {
        let mut digest = KeyHasher::new("crossed");
        for slot in slots {
            let chunk = self.in_slot(slot as usize);
            digest.add_some(chunk.map(|chunk| self.chunks[chunk].appearance));
        }
        digest.finish()
    }

    /// Whether the chunks that the rays of an earlier run crossed still look the same. `earlier` is
    /// that run's output, whose first two arrays are the hash of their appearance and their slots.
    pub(crate) fn is_unchanged_since(&self, earlier: &[u8]) -> bool {
        let slots = arrays::array(earlier, 1).chunks_exact(4);
        let now = self.appearance(slots.map(bytemuck::pod_read_unaligned));
        arrays::array(earlier, 0) == now.as_bytes()
    }
}

impl Medium for Scene {
    fn grids(&self) -> &Grids {
        self.grids.get_or_init(|| {
            let mut grids = Grids::new(self.chunk_bounds);
            for chunk in self.chunks.iter().filter(|chunk| chunk.block.count > 0) {
                let voxels = &chunk.block.chunk;
                let glass = chunk.has_glass.then(|| voxels.rows(|id| self.materials.is_glass(id)));
                let filled = voxels.rows(|id| id != MaterialId::AIR);
                grids.add(chunk.position, &filled, glass.as_deref());
            }
            grids
        })
    }

    fn bounds(&self) -> Bounds {
        self.solid
    }

    fn material_at(&self, voxel: [i32; 3]) -> &VoxelMaterial {
        let (key, cell) = ChunkKey::containing(voxel);
        let id = self.find(key.position).map_or(MaterialId::AIR, |chunk| {
            let chunk = &self.chunks[chunk];
            chunk.cells.get_or_init(|| chunk.block.chunk.voxels())[voxel_index(cell)]
        });
        self.materials.get(id)
    }
}
