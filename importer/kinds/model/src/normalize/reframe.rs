//! Changes of unit and axis that leave no extra node and no extra scale behind.
//!
//! Each node's matrix in the model becomes `whole · old · frame`, where `frame` is that node's change
//! of local axes. Geometry, bind poses and keys are moved to match.

use std::f32::consts::FRAC_1_SQRT_2;

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::{Trs, animation::Property, model::Camera};

use crate::{
    rules::{Axis, ModelRule},
    source::{SourceModel, physics::SourceForm},
};

/// A uniform scale, and a rotation that takes axes to axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Basis {
    pub rotation: Quat,
    pub scale: f32,
}

impl Basis {
    pub const IDENTITY: Self = Self::scaled(1.0);

    pub const fn scaled(scale: f32) -> Self {
        Self { rotation: Quat::IDENTITY, scale }
    }

    fn inverse(self) -> Self {
        Self { rotation: self.rotation.inverse(), scale: 1.0 / self.scale }
    }

    /// The rotation alone. Its entries are exactly 0 or ±1, so flat faces stay flat.
    fn axes(self) -> Mat4 {
        let entries = Mat4::from_quat(self.rotation).to_cols_array();
        Mat4::from_cols_array(&entries.map(f32::round))
    }

    fn matrix(self) -> Mat4 {
        self.axes() * Mat4::from_scale(Vec3::splat(self.scale))
    }
}

/// The rotation that takes `axis` to +Y.
pub(crate) fn stand_up(axis: Axis) -> Quat {
    const HALF: f32 = FRAC_1_SQRT_2;
    Quat::from_array(match axis {
        Axis::X => [0.0, 0.0, HALF, HALF],
        Axis::MinusX => [0.0, 0.0, -HALF, HALF],
        Axis::Y => [0.0, 0.0, 0.0, 1.0],
        Axis::MinusY => [0.0, 0.0, 1.0, 0.0],
        Axis::Z => [-HALF, 0.0, 0.0, HALF],
        Axis::MinusZ => [HALF, 0.0, 0.0, HALF],
    })
}

/// Applies a rule's `scale` and `up`.
pub(crate) fn apply_rule(model: &mut SourceModel, rule: &ModelRule) {
    let whole = Basis { rotation: stand_up(rule.up), scale: rule.scale.unwrap_or(1.0) };
    if whole != Basis::IDENTITY {
        let frame = Basis::scaled(1.0 / whole.scale);
        reframe(model, whole, &vec![frame; model.nodes.len()], frame);
    }
}

/// Moves the model by `whole` and changes each node's axes by its entry of `frames`. Every node that
/// shows a mesh must have `mesh_frame`.
pub(crate) fn reframe(model: &mut SourceModel, whole: Basis, frames: &[Basis], mesh_frame: Basis) {
    let changes: Vec<BasisChange> = model
        .nodes
        .iter()
        .zip(frames)
        .map(|(node, &after)| BasisChange {
            before: node.parent.map_or(whole, |parent| frames[parent as usize].inverse()),
            after,
        })
        .collect();
    for (node, change) in model.nodes.iter_mut().zip(&changes) {
        change.apply(&mut node.transform);
        let instance_change = BasisChange { before: mesh_frame.inverse(), after: mesh_frame };
        for instance in node.mesh.iter_mut().flat_map(|mesh| &mut mesh.instances) {
            instance_change.apply(instance);
        }
        // These distances are in metres whatever the node's scale.
        let mut distances = Vec::new();
        distances.extend(node.light.as_mut().and_then(|light| light.range.as_mut()));
        distances.extend(node.lod.iter_mut().flat_map(|lod| [&mut lod.near, &mut lod.far]));
        match &mut node.camera {
            Some(Camera::Perspective { near, far, .. }) => {
                distances.extend(far.iter_mut().chain([near]));
            }
            Some(Camera::Orthographic { half_size, near, far }) => {
                distances.extend(half_size.iter_mut().chain([near, far]));
            }
            _ => {}
        }
        for distance in distances {
            *distance *= whole.scale;
        }
    }
    for track in model.clips.iter_mut().flat_map(|clip| &mut clip.tracks) {
        let change = &changes[track.node];
        for value in &mut track.values {
            *value = match track.property {
                Property::Translation => change.translation(value.truncate()).extend(0.0),
                Property::Rotation => change.rotation(Quat::from_vec4(*value)).into(),
                Property::Scale => change.scale(value.truncate()).extend(0.0),
                _ => *value,
            };
        }
    }
    for skin in &mut model.skins {
        for (&joint, bind) in skin.joints.iter().zip(&mut skin.inverse_binds) {
            let into_joint = frames[joint as usize].inverse().matrix();
            let moved = into_joint * Mat4::from_cols_array_2d(bind) * mesh_frame.matrix();
            *bind = moved.to_cols_array_2d();
        }
    }
    for shape in &mut model.physics.shapes {
        shape.transform = frames[shape.node].inverse().matrix() * shape.transform;
        // Meshes are changed below, and the matrices between them must follow.
        if let SourceForm::Meshes { parts, .. } = &mut shape.form {
            shape.transform *= mesh_frame.matrix();
            for (_, place) in parts.iter_mut().filter(|(_, place)| *place != Mat4::IDENTITY) {
                *place = mesh_frame.inverse().matrix() * *place * mesh_frame.matrix();
            }
        }
    }
    // A volume's thickness is in its mesh's units, and its attenuation in metres.
    for material in &mut model.materials {
        material.layers.thickness = (material.layers.thickness / mesh_frame.scale).min(f32::MAX);
        material.layers.attenuation_distance =
            (material.layers.attenuation_distance * whole.scale).max(f32::MIN_POSITIVE);
    }
    if mesh_frame != Basis::IDENTITY {
        for primitive in model.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
            primitive.transform(mesh_frame.inverse().matrix());
        }
    }
}

/// Turns a local transform into `before · transform · after`.
struct BasisChange {
    before: Basis,
    after: Basis,
}

impl BasisChange {
    fn apply(&self, trs: &mut Trs) {
        trs.translation = self.translation(trs.translation.into()).into();
        trs.rotation = self.rotation(Quat::from_array(trs.rotation)).into();
        trs.scale = self.scale(trs.scale.into()).into();
    }

    fn translation(&self, translation: Vec3) -> Vec3 {
        self.before.matrix().transform_vector3(translation)
    }

    fn rotation(&self, rotation: Quat) -> Quat {
        (self.before.rotation * rotation * self.after.rotation).normalize()
    }

    fn scale(&self, scale: Vec3) -> Vec3 {
        let axes = self.after.axes();
        let swapped = [axes.x_axis, axes.y_axis, axes.z_axis];
        let swapped = swapped.map(|axis| axis.truncate().abs().dot(scale));
        Vec3::from(swapped) * (self.before.scale * self.after.scale)
    }
}
