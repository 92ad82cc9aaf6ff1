//! Animations as readers produce them: tracks of keys, with no curves left.

use glam::Vec4;
use lodestone_formats::animation::{self, Interpolation, Property};

/// Readers sample a curve until it strays by less than this share of the range of its values.
pub(crate) const SAMPLE_ERROR: f32 = 1e-6;
/// Readers take samples at least this many seconds apart, however the curve bends.
pub(crate) const MIN_SAMPLE_STEP: f32 = 1.0 / 480.0;

/// An animation, with time starting at zero.
#[derive(Clone, Default)]
pub(crate) struct SourceClip {
    pub name: String,
    pub extras: String,
    pub duration: f32,
    /// Where time zero lies on the author's timeline, in seconds.
    pub start: f32,
    /// The seconds before its first key, if the file gives no range and they may not be meant.
    pub lead_in: f32,
    /// Frames a second on that timeline, if the file says.
    pub fps: Option<f32>,
    pub tracks: Vec<SourceTrack>,
}

/// At least one key, at times that never fall.
#[derive(Clone)]
pub(crate) struct SourceTrack {
    pub node: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    pub times: Vec<f32>,
    /// The components beyond the property's width are zero.
    pub values: Vec<Vec4>,
}

/// The value `share` of the way from one key to the next. Rotations are of unit length.
pub(crate) fn mix(property: Property, a: Vec4, b: Vec4, share: f32) -> Vec4 {
    animation::mix(property, a.into(), b.into(), share).into()
}

/// In radians for a rotation, else in the property's own unit.
pub(crate) fn distance(property: Property, a: Vec4, b: Vec4) -> f32 {
    let square = |gap: Vec4| dot(gap, gap);
    match property {
        // The chord is half of the angle, and unlike an arc cosine it is exact near zero.
        Property::Rotation => 2.0 * square(a - b).min(square(a + b)).sqrt(),
        _ => square(a - b).sqrt(),
    }
}

/// Sums in one order on every processor, which glam's does not.
pub(crate) fn dot(a: Vec4, b: Vec4) -> f32 {
    let [x, y, z, w] = (a * b).to_array();
    (x + z) + (y + w)
}
