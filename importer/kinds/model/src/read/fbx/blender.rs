//! Undoes what Blender's exporter does to nodes: their transforms, and the units of their lights.
//!
//! Blender is Z-up and in metres. It writes FBX by leaving geometry as it is and giving top-level
//! objects a quarter turn about X and, by default, a scale of 100. The picture is right, but anything
//! that a game attaches to an empty lies on its back at a hundred times its size. Here the turn and the
//! scale go into the geometry, so that nodes are as Blender's glTF exporter would write them.

use glam::{Quat, Vec3};
use lodestone_formats::model::Node;

use crate::{
    normalize::{
        lights,
        reframe::{Basis, reframe, stand_up},
    },
    rules::Axis,
    source::SourceModel,
};

/// From Blender 2.80, a light's intensity is its power in watts.
pub(super) fn convert_lights(scene: &ufbx::Scene, model: &mut SourceModel) {
    /// The version of that Blender's exporter, 4.12, as ufbx packs it.
    const FIRST_WITH_WATTS: u32 = 4_012_000;
    if scene.metadata.exporter_version < FIRST_WITH_WATTS {
        return;
    }
    for (source, node) in super::nodes::kept(scene).zip(&mut model.nodes) {
        match (source.light.as_deref(), &mut node.light) {
            (Some(source), Some(light)) if source.type_ == ufbx::LightType::Area => {
                lights::from_area_watts(light);
            }
            (_, Some(light)) => lights::from_watts(light),
            _ => {}
        }
    }
}

pub(super) fn undo_export_transform(scene: &ufbx::Scene, model: &mut SourceModel) {
    // The file does not say which options it was exported with, so the top-level nodes vote. Nothing
    // moves in the world whichever way it goes.
    let scale = (1.0 / scene.metadata.geometry_scale) as f32;
    let is_scaled = |node: &Node| {
        let size = Vec3::from(node.transform.scale).abs().max_element();
        node.parent.is_none() && (size / scale).max(scale / size) < size.max(1.0 / size)
    };
    // "Apply Transform" bakes meshes and empties, and never these.
    let is_device =
        |node: &Node| node.mesh.is_none() && (node.camera.is_some() || node.light.is_some());
    let (mut turned, mut scaled) = (0, 0);
    for node in model.nodes.iter().filter(|node| node.parent.is_none() && !is_device(node)) {
        let up = Quat::from_array(node.transform.rotation).inverse() * Vec3::Y;
        turned += i32::from(up.z > 0.9) - i32::from(up.y > 0.9);
        scaled += if is_scaled(node) { 1 } else { -1 };
    }
    let frame = Basis {
        rotation: if turned >= 0 { stand_up(Axis::Z).inverse() } else { Quat::IDENTITY },
        scale: if scaled >= 0 && scale.is_normal() { 1.0 / scale } else { 1.0 },
    };

    // Bones keep their axes, which clips from other programs rely on, and cameras and lights theirs.
    let frames: Vec<Basis> = super::nodes::kept(scene)
        .zip(&model.nodes)
        .map(|(source, node)| {
            if is_device(node) && is_scaled(node) {
                Basis::scaled(1.0 / scale)
            } else if is_device(node) || (source.bone.is_some() && node.mesh.is_none()) {
                Basis::scaled(frame.scale)
            } else {
                frame
            }
        })
        .collect();
    reframe(model, Basis::IDENTITY, &frames, frame);
}
