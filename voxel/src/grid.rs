//! Voxels in memory.

use std::collections::BTreeMap;

use lodestone_formats::{
    chunk::{CHUNK_SIZE, CHUNK_VOLUME, voxel_index},
    world::{ChunkKey, MaterialId},
};

use crate::Bounds;

/// An unbounded grid of voxels that starts as air. It takes 64 KiB for each chunk that is written.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    chunks: BTreeMap<[i32; 3], Vec<MaterialId>>,
}

impl Grid {
    /// A grid of air.
    pub fn new() -> Self {
        Self::default()
    }

    /// The material of `voxel`.
    pub fn get(&self, voxel: [i32; 3]) -> MaterialId {
        let (key, cell) = ChunkKey::containing(voxel);
        let chunk = self.chunks.get(&key.position);
        chunk.map_or(MaterialId::AIR, |cells| cells[voxel_index(cell)])
    }

    /// Sets one voxel.
    pub fn set(&mut self, voxel: [i32; 3], material: MaterialId) {
        let (key, cell) = ChunkKey::containing(voxel);
        self.chunk_mut(key.position)[voxel_index(cell)] = material;
    }

    /// Sets every voxel in `bounds`.
    pub fn fill(&mut self, bounds: Bounds, material: MaterialId) {
        let size = CHUNK_SIZE as i32;
        for position in bounds.blocks(size).cells() {
            let cells = self.chunk_mut(position);
            let part = Bounds::of_cell(position).scale(size).intersect(bounds);
            for voxel in part.cells() {
                cells[voxel_index(voxel.map(|c| c as u32))] = material;
            }
        }
    }

    /// Each chunk that has been written: its position, and its cells in the order of
    /// [`voxel_index`].
    pub fn chunks(&self) -> impl Iterator<Item = ([i32; 3], &[MaterialId])> {
        self.chunks.iter().map(|(&position, cells)| (position, &cells[..]))
    }

    fn chunk_mut(&mut self, position: [i32; 3]) -> &mut [MaterialId] {
        let air = || vec![MaterialId::AIR; CHUNK_VOLUME];
        self.chunks.entry(position).or_insert_with(air)
    }
}
