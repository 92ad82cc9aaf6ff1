//! Ways to make a [`Transform`].

use glam::{Quat, Vec3};

use super::Transform;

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
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}
