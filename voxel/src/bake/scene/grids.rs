//! The voxels as rays see them: one grid of bits for what is filled, and one for what is glass.

use lodestone_formats::{
    chunk::{CHUNK_SIZE, Rows},
    world::{ChunkKey, MaterialId, VoxelMaterial},
};

use crate::{
    Bounds,
    rgb::{self, Rgb},
    trace::{self, BitGrid, Hit, Ray},
};

pub(crate) struct Grids {
    bounds: Bounds,
    /// Every cell that is not air.
    pub(crate) filled: BitGrid,
    glass: Option<BitGrid>,
}

impl Grids {
    /// Empty grids that cover a box of chunks.
    pub(crate) fn new(chunks: Bounds) -> Self {
        // Rays start one cell outside the chunks, and rounding may take them one further.
        let bounds = chunks.scale(CHUNK_SIZE as i32).grow(2);
        Self { bounds, filled: BitGrid::new(bounds), glass: None }
    }

    pub(crate) fn add(&mut self, position: [i32; 3], filled: &Rows, glass: Option<&Rows>) {
        let origin = ChunkKey::fine(position).origin();
        self.filled.set_chunk(origin, filled);
        if let Some(rows) = glass {
            let glass = self.glass.get_or_insert_with(|| BitGrid::new(self.bounds));
            glass.set_chunk(origin, rows);
        }
    }

    pub(crate) fn has_glass(&self) -> bool {
        self.glass.is_some()
    }

    #[inline]
    pub(crate) fn is_glass(&self, cell: u32) -> bool {
        self.glass.as_ref().is_some_and(|glass| glass.get(cell))
    }

    #[inline]
    pub(crate) fn is_opaque(&self, cell: u32) -> bool {
        self.filled.get(cell) && !self.is_glass(cell)
    }
}

/// What rays are traced through: the whole world in a bake, and a window of it in a relight.
pub(crate) trait Medium {
    fn grids(&self) -> &Grids;

    fn material_at(&self, voxel: [i32; 3]) -> &VoxelMaterial;

    /// Walks a ray to the first opaque cell, and returns that with the tint of the glass on the
    /// way. Touching cells of one glass tint the ray once, however thick they are.
    fn through_glass(&self, ray: Ray) -> (Hit, Rgb) {
        let grids = self.grids();
        let (mut tint, mut inside) = (rgb::WHITE, MaterialId::AIR);
        let mut stops = |index: u32| {
            if !grids.is_glass(index) {
                inside = MaterialId::AIR;
                return grids.filled.get(index);
            }
            let material = self.material_at(grids.filled.cell(index));
            if material.id != inside {
                tint = rgb::mul(tint, material.color);
                inside = material.id;
            }
            false
        };
        stops(ray.cell);
        let hit = trace::walk(&grids.filled, ray, stops);
        (hit, tint)
    }
}
