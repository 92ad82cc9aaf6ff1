//! What rays hit: one grid of bits for what is filled, one for what is glass, and what lies around them.

use lodestone_formats::{
    chunk::{CHUNK_SIZE, Facing, Rows},
    world::{ChunkKey, MaterialId, VoxelMaterial},
};

use crate::{
    Bounds,
    rgb::{self, Rgb},
    trace::{self, BitGrid, Hit, Ray},
};

/// A face: its voxel in the world, and the direction in which it points.
pub type VoxelFace = ([i32; 3], Facing);

/// The voxels of a box of chunks, as rays see them.
#[derive(Debug)]
pub struct Grids {
    pub(crate) chunks: Bounds,
    /// Every cell that is not air.
    pub(crate) filled: BitGrid,
    pub(crate) glass: Option<BitGrid>,
}

impl Grids {
    /// Empty grids that cover a box of chunks.
    pub fn new(chunks: Bounds) -> Self {
        Self { chunks, filled: Self::grid(chunks), glass: None }
    }

    fn grid(chunks: Bounds) -> BitGrid {
        // Rays start one cell outside the chunks, and rounding may take them one further.
        BitGrid::new(chunks.scale(CHUNK_SIZE as i32).grow(2))
    }

    /// Sets the cells of the chunk at `position`.
    pub fn add(&mut self, position: [i32; 3], filled: &Rows, glass: Option<&Rows>) {
        let origin = ChunkKey::fine(position).origin();
        self.filled.set_chunk(origin, filled);
        if let Some(rows) = glass {
            let glass = self.glass.get_or_insert_with(|| Self::grid(self.chunks));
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

    /// Whether `voxel`, which must be inside, stops light.
    #[inline]
    pub fn is_opaque(&self, voxel: [i32; 3]) -> bool {
        let cell = self.filled.index(voxel);
        self.filled.get(cell) && !self.is_glass(cell)
    }
}

/// What rays are traced through: the whole world in a bake, and a window of it in a relight.
pub trait Medium {
    /// Its cells.
    fn grids(&self) -> &Grids;

    /// The box of voxels that rays run in. Where one leaves it, the [`Surroundings`] take over.
    fn bounds(&self) -> Bounds;

    /// The material of a voxel of glass.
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

/// The world around a [`Medium`], and where its light is kept.
pub trait Surroundings {
    /// Follows a ray from the voxel `start` that has left the medium with this `tint`. Returns the
    /// face that it hits, or `None` for the sky, and the tint of the whole ray.
    fn follow(&mut self, start: [i32; 3], ray: Ray, tint: Rgb) -> (Option<VoxelFace>, Rgb);

    /// Where the light of a face is kept: a number for its block of faces, and its number in that.
    /// A number past the block's end is black.
    fn locate(&mut self, face: VoxelFace) -> [u32; 2];

    /// Hears of each voxel of the medium that stops a ray towards the sun.
    fn note_shadow(&mut self, _voxel: [i32; 3]) {}

    /// The meshes that stand among the voxels, if there are any.
    #[inline(always)]
    fn meshes(&mut self) -> Option<&mut dyn MeshRays> {
        None
    }
}

/// Tests rays against meshes, once the voxels have let them pass. A ray's receiver is given by its
/// number.
pub trait MeshRays {
    /// The share of light that gets along a ray of this `length`, or along one with no end.
    fn transmittance(&mut self, receiver: usize, ray: Ray, length: Option<f32>) -> Rgb;

    /// Follows a cosine-weighted ray that got to `end`, or to the sky, with this `tint`. Gives its whole
    /// tint, unless a mesh stops it. It is then for the meshes to keep the light that it has found.
    fn follow(
        &mut self,
        receiver: usize,
        ray: Ray,
        end: Option<VoxelFace>,
        tint: Rgb,
    ) -> Option<Rgb>;
}
