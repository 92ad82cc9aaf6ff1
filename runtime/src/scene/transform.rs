//! Ways to make a [`Transform`].

use glam::{Quat, Vec3};

use super::Transform;

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self =
        Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// A translation alone.
    ///
    /// ```
    /// use lodestone_runtime::{glam::{Quat, Vec3}, scene::Transform};
    ///
    /// let turn = Quat::from_rotation_y(90f32.to_radians());
    /// let place = Transform::at([0.0, 1.0, 0.0]).with_rotation(turn).with_scale([2.0; 3]);
    /// let point = place.matrix().transform_point3(Vec3::X);
    /// assert!(point.abs_diff_eq(Vec3::new(0.0, 1.0, -2.0), 1e-6));
    /// ```
    pub fn at(translation: impl Into<Vec3>) -> Self {
        Self { translation: translation.into(), ..Self::IDENTITY }
    }

    /// This with another rotation.
    pub fn with_rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// This with another scale.
    pub fn with_scale(self, scale: impl Into<Vec3>) -> Self {
        Self { scale: scale.into(), ..self }
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}
