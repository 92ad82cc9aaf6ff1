//! Point and spot lights, and the baked light that a model stands in.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

/// A light without a range ends where it gives less irradiance than this.
const FAINTEST: f32 = 0.002;

/// A point or spot light. It falls off with the square of the distance, and casts no shadow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    position: Vec3,
    intensity: Vec3,
    range: Option<f32>,
    direction: Vec3,
    /// Turns the cosine of the angle from `direction` into 1 inside the cone and 0 outside.
    cone_scale: f32,
    cone_offset: f32,
}

impl Light {
    /// A light that shines every way. `intensity` is the irradiance that it gives at one metre.
    pub fn point(position: Vec3, intensity: Vec3) -> Self {
        Self {
            position,
            intensity,
            range: None,
            direction: Vec3::ZERO,
            cone_scale: 0.0,
            cone_offset: 1.0,
        }
    }

    /// A light that is full up to `inner` radians from `direction`, and fades out by `outer`.
    pub fn spot(position: Vec3, direction: Vec3, intensity: Vec3, inner: f32, outer: f32) -> Self {
        let cone_scale = 1.0 / (inner.cos() - outer.cos()).max(1e-3);
        Self {
            direction: direction.normalize_or(Vec3::NEG_Z),
            cone_scale,
            cone_offset: -outer.cos() * cone_scale,
            ..Self::point(position, intensity)
        }
    }

    /// Fades the light out by this distance, in metres. Short ranges make many lights cheap.
    #[must_use]
    pub fn range(self, metres: f32) -> Self {
        Self { range: Some(metres), ..self }
    }

    pub(crate) fn position(&self) -> Vec3 {
        self.position
    }

    /// The light times `gain`. It keeps the range that it had.
    pub(crate) fn scaled(&self, gain: f32) -> Self {
        Self { intensity: self.intensity * gain, range: Some(self.reach()), ..*self }
    }

    fn reach(&self) -> f32 {
        self.range.unwrap_or((self.intensity.max_element() / FAINTEST).sqrt())
    }

    /// The light as shaders read it, unless it gives no light.
    pub(crate) fn pack(&self, eye: Vec3) -> Option<PackedLight> {
        let (peak, range) = (self.intensity.max_element(), self.reach());
        let finite = self.position.is_finite() && self.intensity.is_finite();
        (finite && peak > 0.0 && range > 0.0).then(|| PackedLight {
            position: self.position - eye,
            range: range.min(1e6),
            intensity: self.intensity,
            cone_scale: self.cone_scale,
            direction: self.direction,
            cone_offset: self.cone_offset,
        })
    }
}

/// `Light` in light/direct.wesl.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PackedLight {
    pub position: Vec3,
    pub range: f32,
    intensity: Vec3,
    cone_scale: f32,
    direction: Vec3,
    cone_offset: f32,
}

/// Baked light at a point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Ambient {
    /// Irradiance on surfaces that face +X, −X, +Y, −Y, +Z and −Z.
    pub cube: [Vec3; 6],
    /// The share of direct sunlight that arrives.
    pub sun: Vec3,
    /// The same where the shadow maps have what is opaque.
    pub unshadowed_sun: Vec3,
}

impl Ambient {
    pub fn lerp(&self, other: &Self, share: f32) -> Self {
        Self {
            cube: std::array::from_fn(|side| self.cube[side].lerp(other.cube[side], share)),
            sun: self.sun.lerp(other.sun, share),
            unshadowed_sun: self.unshadowed_sun.lerp(other.unshadowed_sun, share),
        }
    }
}

#[cfg(feature = "voxel")]
impl From<crate::voxel::Ambient> for Ambient {
    fn from(light: crate::voxel::Ambient) -> Self {
        Self {
            cube: light.cube.map(Vec3::from),
            sun: light.sun.into(),
            unshadowed_sun: light.sun.into(),
        }
    }
}
