//! Keeps each level of detail's `VisibilityRange` right for its scale and for the cameras.
//!
//! Bevy's ranges are plain distances. The distance at which a level's error falls under a pixel
//! depends on how large the model is placed, and on how finely the cameras see.

use bevy::{camera::visibility::VisibilityRange, prelude::*};

/// The pixels by which a generated level of detail may stray from full detail. The default is 1,
/// and 0 keeps full detail at any distance.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub struct LodError(pub f32);

impl Default for LodError {
    fn default() -> Self {
        Self(1.0)
    }
}

/// Where one level ends and the next begins, at the size that the model was cooked with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    /// A distance that holds for any camera.
    pub metres: f32,
    /// The coarser level's error, in metres. The distance at which it vanishes is added.
    pub error: f32,
}

impl Threshold {
    pub const fn at(metres: f32) -> Self {
        Self { metres, error: 0.0 }
    }

    fn distance(self, focal_length: f32) -> f32 {
        if self.error > 0.0 { self.metres + self.error * focal_length } else { self.metres }
    }
}

/// A mesh that is one level of several.
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(opaque, Component, Clone, Debug)]
pub(crate) struct Lod {
    pub near: Threshold,
    pub far: Threshold,
    /// The entity's largest scale within its model, at rest.
    pub rest_scale: f32,
}

impl Lod {
    /// `focal_length` is the metres from which a metre covers the pixels that a level may stray by.
    pub fn range(&self, scale: f32, focal_length: f32) -> VisibilityRange {
        let [near, far] = [self.near, self.far].map(|end| end.distance(focal_length) * scale);
        VisibilityRange::abrupt(near, far)
    }
}

pub(super) fn fit_ranges(
    allowed: Res<LodError>,
    cameras: Query<(&Camera, &Projection), With<Camera3d>>,
    mut levels: Query<(&Lod, Ref<GlobalTransform>, &mut VisibilityRange)>,
    mut last_focal_length: Local<f32>,
) {
    let active = cameras.iter().filter(|(camera, _)| camera.is_active);
    let finest = active.map(|(camera, lens)| focal_length(camera, lens)).reduce(f32::max);
    let focal_length = in_steps(finest.unwrap_or(f32::INFINITY) / allowed.0.max(0.0));
    let has_zoomed = std::mem::replace(&mut *last_focal_length, focal_length) != focal_length;
    levels.par_iter_mut().for_each(|(lod, place, mut range)| {
        if has_zoomed || place.is_changed() {
            let scale = in_steps(place.scale().abs().max_element() / lod.rest_scale);
            let use_aabb = range.use_aabb;
            range.set_if_neq(VisibilityRange { use_aabb, ..lod.range(scale, focal_length) });
        }
    });
}

/// The pixels that a metre covers from one metre away. It is infinite where distance does not matter.
fn focal_length(camera: &Camera, lens: &Projection) -> f32 {
    match (lens, camera.physical_viewport_size()) {
        (Projection::Perspective(lens), Some(size)) => {
            size.y as f32 / (2.0 * (lens.fov / 2.0).tan())
        }
        _ => f32::INFINITY,
    }
}

/// Rounds to a quarter of an octave, because Bevy keeps every distinct range that it has seen.
fn in_steps(value: f32) -> f32 {
    ((value.max(1e-6).log2() * 4.0).round() / 4.0).exp2()
}
