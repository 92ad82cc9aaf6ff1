//! What a relight asks of the meshes and lamps that stand in its world.
//!
//! These are traits, so that a game whose worlds have none links nothing that traces triangles.

use lodestone_formats::chunk::{ByGroup, Rgb9e5};
use lodestone_light::{GroupLight, MeshRays, rays::Receiver};

use super::{Cell, RelightJob, reader::LongRay};

/// The meshes and lamps of a scene.
pub(crate) trait Meshes: Send + Sync {
    /// Whether they can be ignored when the chunk at `position` is lit.
    #[cfg_attr(not(all(feature = "gpu", not(target_family = "wasm"))), allow(dead_code))]
    fn are_far_from(&self, position: Cell) -> bool;

    /// How many sources of light they have.
    fn source_count(&self) -> usize;

    /// Turns `line` so that it comes from the nth source. Returns the brightness that the source would
    /// give at its start, and how many voxels away that is.
    fn aim_from_source(&self, nth: usize, line: &mut LongRay) -> (f32, f32);

    /// Prepares to trace the rays of `receivers`.
    fn around<'a>(&'a self, receivers: &'a [Receiver]) -> Box<dyn MeshesAround + 'a>;
}

/// The meshes as some receivers see them. Those are known by their numbers.
pub(crate) trait MeshesAround: MeshRays {
    /// Whether a face may be smoothed with the one of the same facing that `voxel` has.
    fn joins(&mut self, receiver: usize, voxel: Cell) -> bool;

    /// Adds the direct light of lamps and emissive triangles, by this many rays.
    fn add_direct(&mut self, job: &RelightJob, rays: u32, light: &mut GroupLight);

    /// The light that the rays which have been [followed](MeshRays::follow) have found on meshes, if a
    /// face has sent `rays`.
    fn reflected(&self, rays: u32) -> ByGroup<Rgb9e5>;
}
