//! The transform of a model's node or of a scene's object.

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::Trs;

/// A node's place relative to its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalTransform {
    /// In metres.
    pub translation: Vec3,
    /// A unit quaternion.
    pub rotation: Quat,
    /// Along the node's own axes.
    pub scale: Vec3,
}

impl LocalTransform {
    /// Scale, then rotation, then translation.
    pub fn matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    /// This at a `share` of 0, and `other` at 1.
    pub fn mix(&self, other: &Self, share: f32) -> Self {
        Self {
            translation: self.translation.lerp(other.translation, share),
            rotation: self.rotation.slerp(other.rotation, share).normalize(),
            scale: self.scale.lerp(other.scale, share),
        }
    }
}

impl From<Trs> for LocalTransform {
    fn from(trs: Trs) -> Self {
        Self {
            translation: trs.translation.into(),
            rotation: Quat::from_array(trs.rotation),
            scale: trs.scale.into(),
        }
    }
}
