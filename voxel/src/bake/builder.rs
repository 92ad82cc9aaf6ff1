//! What a bake is given, what it returns, and its limits.

use std::collections::BTreeMap;

use lodestone_formats::{
    AssetId, FormatError,
    chunk::Chunk,
    world::{ChunkEntry, ChunkKey, MAX_COORDINATE, MaterialId, Sun, VoxelMaterial, World},
};
use lodestone_light::Settings;

use super::{
    scene::block::Block,
    schedule,
    task::{Output, Runner},
};
use crate::{Bounds, Grid};

/// The most voxels along one axis of a world's solid extent.
pub const MAX_SIZE: u32 = 8192;

/// The most cells in the chunks that cover a world's solid extent and the air just above it.
pub const MAX_VOLUME: u64 = 1 << 31;

/// The most bounce rays in a bake. Each that hits is held in memory until the last bounce.
pub const MAX_RAYS: u64 = 1 << 33;

/// Why a bake failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BakeError<E> {
    /// The solid extent is over [`MAX_SIZE`] or [`MAX_VOLUME`], or too far from the origin.
    #[error("a world from {:?} to {:?} is too large or too far from the origin", .0.min, .0.max)]
    TooLarge(Bounds),
    /// The world's faces would send more than [`MAX_RAYS`].
    #[error("its faces would send {0} bounce rays, and a bake holds at most {MAX_RAYS}")]
    TooManyRays(u64),
    /// A material, the sky or the sun is invalid, or the runner gave bytes that are not a task's.
    #[error(transparent)]
    Invalid(#[from] FormatError),
    /// The GPU could not do it.
    #[error(transparent)]
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    Gpu(#[from] crate::gpu::GpuError),
    /// The runner gave up.
    #[error("{0}")]
    Runner(E),
}

/// Whether a world with this solid extent can be baked.
pub fn fits(extent: Bounds) -> bool {
    let allowed = Bounds::new([-MAX_COORDINATE; 3], [MAX_COORDINATE; 3]);
    extent.is_empty()
        || (allowed.union(extent) == allowed
            && extent.size().iter().all(|&len| len <= MAX_SIZE)
            && schedule::bake_bounds(extent).1.scale(32).volume() <= MAX_VOLUME)
}

/// The name of a chunk of the world called `world`.
pub fn chunk_name(world: &str, ChunkKey { level, position: [x, y, z] }: ChunkKey) -> String {
    format!("{world}#chunk/{level}/{x}_{y}_{z}")
}

/// What a world is made of and lit by.
#[derive(Clone, Debug)]
pub struct Bake {
    name: String,
    pub(super) world: World,
    pub(super) settings: Settings,
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub(super) gpu: Option<(std::sync::Arc<crate::gpu::Gpu>, usize)>,
}

/// A baked world.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Baked {
    /// Its descriptor.
    pub world: World,
    /// Its chunks, in the order of the descriptor's entries.
    pub chunks: Vec<BakedChunk>,
}

/// One chunk of a baked world.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BakedChunk {
    /// The name that its asset must have.
    pub name: String,
    /// The task's output that is its blob.
    pub blob: Output,
    /// A view of that blob.
    pub chunk: Chunk,
}

impl Baked {
    /// The chunk at `key`, if there is one.
    pub fn chunk(&self, key: ChunkKey) -> Option<&Chunk> {
        let found = self.world.chunks.binary_search_by_key(&key, |entry| entry.key);
        found.ok().map(|index| &self.chunks[index].chunk)
    }
}

impl Bake {
    /// A bake with a black sky, no sun and one-metre voxels. Its chunks are named as parts of the
    /// asset called `name`.
    pub fn new(name: impl Into<String>, mut materials: Vec<VoxelMaterial>) -> Self {
        materials.sort_by_key(|material| material.id);
        let settings = Settings::default();
        let world = World::new(materials, settings.into());
        Self {
            name: name.into(),
            world,
            settings,
            #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
            gpu: None,
        }
    }

    /// Sets a voxel's width in metres. Light does not depend on it.
    pub fn voxel_size(mut self, metres: f32) -> Self {
        self.world.voxel_size = metres;
        self
    }

    /// Sets the sky's radiance.
    pub fn sky(mut self, radiance: [f32; 3]) -> Self {
        self.world.sky = radiance;
        self
    }

    /// Adds a sun whose light travels along `direction`, which may have any length but 0.
    pub fn sun(mut self, direction: [f32; 3], color: [f32; 3]) -> Self {
        let direction = direction.map(f64::from);
        let length = direction.iter().map(|c| c * c).sum::<f64>().sqrt();
        let direction = direction.map(|c| (c / length) as f32);
        self.world.sun = Some(Sun { direction, color });
        self
    }

    /// Sets the effort.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = settings.clamped();
        self.world.effort = self.settings.into();
        self
    }

    /// Traces, bounces and smooths on `gpu`, with this many `threads` to feed it. The runner then
    /// gets no tasks for those passes.
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub fn gpu(mut self, gpu: std::sync::Arc<crate::gpu::Gpu>, threads: usize) -> Self {
        self.gpu = Some((gpu, threads));
        self
    }

    /// Bakes the voxels of `grid`.
    pub fn run_grid<R: Runner>(
        &self,
        grid: &Grid,
        runner: &mut R,
    ) -> Result<Baked, BakeError<R::Error>> {
        let blocks = grid.chunks().map(|(position, cells)| (position, Block::of(cells.to_vec())));
        self.run(blocks.collect(), runner)
    }

    /// Bakes `blocks`, which are keyed by their positions in chunks.
    pub fn run<R: Runner>(
        &self,
        mut blocks: BTreeMap<[i32; 3], Block>,
        runner: &mut R,
    ) -> Result<Baked, BakeError<R::Error>> {
        self.world.validate()?;
        blocks.retain(|_, block| block.count > 0);
        let extent = blocks.iter().fold(Bounds::default(), |all, (position, block)| {
            let origin = position.map(|c| c.clamp(-MAX_COORDINATE, MAX_COORDINATE) * 32);
            all.union(block.extent.shift(origin))
        });
        if !fits(extent) {
            return Err(BakeError::TooLarge(extent));
        }
        let mut baked = Baked { world: self.world.clone(), chunks: Vec::new() };
        (baked.world.min, baked.world.max) = (extent.min, extent.max);
        for (key, (blob, chunk)) in schedule::run(self, extent, &blocks, runner)? {
            let name = chunk_name(&self.name, key);
            let voxels = match key.level {
                0 => blocks.get(&key.position).map_or(0, |block| block.count),
                _ => chunk.voxels().iter().fold(0, |n, &id| n + u32::from(id != MaterialId::AIR)),
            };
            let entry = ChunkEntry::new(key, AssetId::of(&name), &chunk, voxels);
            baked.world.chunks.push(entry);
            baked.chunks.push(BakedChunk { name, blob, chunk });
        }
        Ok(baked)
    }
}
