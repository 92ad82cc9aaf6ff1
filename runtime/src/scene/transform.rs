//! Where an object is, relative to its parent.

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::Trs;

/// Scale, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// In metres.
    pub translation: Vec3,
    /// A unit quaternion. Lights and cameras face along −Z.
    pub rotation: Quat,
    /// Along each axis.
    pub scale: Vec3,
}

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self = Self {
        translation: Vec3::ZERO,
        rotation: Quat::IDENTITY,
        scale: Vec3::ONE,
    };

    /// A translation alone.
    pub fn at(translation: impl Into<Vec3>) -> Self {
        Self {
            translation: translation.into(),
            ..Self::IDENTITY
        }
    }

    /// This with another rotation.
    pub fn with_rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// This with another scale.
    pub fn with_scale(self, scale: impl Into<Vec3>) -> Self {
        let scale = scale.into();
        Self { scale, ..self }
    }

    /// The same transform as a matrix.
    pub fn matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl From<Trs> for Transform {
    fn from(trs: Trs) -> Self {
        Self {
            translation: trs.translation.into(),
            rotation: Quat::from_array(trs.rotation),
            scale: trs.scale.into(),
        }
    }
}
