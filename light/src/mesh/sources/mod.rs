//! What emits light, and how a receiver aims its shadow rays at that.

pub(crate) mod emitters;
mod lamps;
pub(crate) mod sky;

use glam::Vec3;
use lodestone_formats::world::LightGroup;

pub(crate) use self::{
    emitters::{Cluster, EmitterTree, share_of_shadow_rays},
    lamps::LampPicker,
    sky::SKY_CELLS,
};
pub use self::{
    lamps::{Lamp, LampShape},
    sky::Sky,
};
use super::bvh::Line;
use crate::rgb::Rgb;

/// How many points of a receiver its rays start from.
pub(crate) const ORIGINS: usize = 8;

/// A receiver, as the sources of light see it.
pub(crate) struct Viewpoint {
    pub(crate) position: Vec3,
    pub(crate) normal: Vec3,
    /// The normal of its triangle, or zero if it has none.
    pub(crate) face: Vec3,
    pub(crate) origins: [Vec3; ORIGINS],
    /// Fractions of 2³² that offset its picks.
    pub(crate) shift: [u32; 2],
}

impl Viewpoint {
    /// The cosine of light from `direction`, or 0 if that is behind the surface.
    #[inline]
    fn cosine(&self, direction: Vec3) -> f32 {
        if direction.dot(self.face) < 0.0 { 0.0 } else { direction.dot(self.normal).max(0.0) }
    }
}

/// A line to a source of light.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShadowRay {
    pub(crate) line: Line,
    /// What it adds if nothing is in the way.
    pub(crate) irradiance: Rgb,
    pub(crate) group: LightGroup,
    /// Whether chance has chosen its end, so that it adds noise.
    pub(crate) is_random: bool,
}

/// The weight of each of `count` picks of a source that was expected to be picked `expected` times.
/// One that is sure to be picked is counted exactly once, which takes the noise out of the pick.
#[inline]
fn weight_of_pick(expected: f32, count: u32) -> f32 {
    1.0 / if expected >= 1.0 { count as f32 } else { expected }
}
