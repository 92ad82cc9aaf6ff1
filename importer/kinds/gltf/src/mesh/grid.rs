//! The grid on which quantized positions lie.
//!
//! As in cooked meshes, steps are powers of two and grids pass through the origin. So round coordinates
//! stay exact, and meshes with one step round a point that they share to the same place.

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::{Aabb, Trs, mesh::Mesh};

/// The most steps across a grid. Rounding both ends outward can add two.
const MAX_STEPS: f32 = 65533.0;

/// A mesh takes its model's step, unless that leaves it under a quarter of the steps that it could have.
const MAX_COARSENING: f32 = 4.0;

#[derive(Clone, Copy)]
pub(crate) struct PositionGrid {
    offset: Vec3,
    pub step: f32,
}

impl PositionGrid {
    /// One grid for `meshes`, which lie in one space, in a model that `model` bounds. `None` if they
    /// have no extent to divide.
    pub fn new(meshes: &[&Mesh], model: &Aabb, bits: u32) -> Option<Self> {
        let longest = |bounds: &Aabb| Vec3::from(bounds.size()).max_element();
        let bounds = meshes.iter().fold(Aabb::EMPTY, |bounds, mesh| bounds.union(mesh.bounds));
        let extent = Some(longest(&bounds)).filter(|extent| (1e-9..1e18).contains(extent))?;
        let unit = meshes.iter().map(|mesh| mesh.unit).fold(f32::MIN_POSITIVE, f32::max);
        let span = (longest(model) / unit).clamp(extent, extent * MAX_COARSENING);
        let wanted = (span / (1 << bits) as f32).max(extent / MAX_STEPS);
        let step = libm::scalbnf(2.0, libm::ilogbf(wanted.next_down()));

        // A step finer than the cooked one would only add zeros.
        let grids = meshes.iter().map(|mesh| mesh.position_grid);
        let cooked = grids.map(|grid| if grid.wide { 0.0 } else { grid.step }).reduce(f32::min)?;
        let step = step.max(cooked);
        Some(Self { offset: (Vec3::from(bounds.min) / step).floor() * step, step })
    }

    /// `position` in whole steps.
    pub fn quantize(&self, position: [f32; 3]) -> [f32; 3] {
        let steps = (Vec3::from(position) - self.offset) / self.step;
        steps.to_array().map(|value| value.round().clamp(0.0, 65535.0))
    }

    /// From steps to the mesh's space.
    pub fn matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(Vec3::splat(self.step), Quat::IDENTITY, self.offset)
    }

    /// From steps to the space that `place` puts the mesh in.
    pub fn placed(&self, place: &Trs) -> Trs {
        let scale = Vec3::from(place.scale);
        let offset = Quat::from_array(place.rotation) * (scale * self.offset);
        Trs {
            translation: (Vec3::from(place.translation) + offset).into(),
            rotation: place.rotation,
            scale: (scale * self.step).into(),
        }
    }
}
