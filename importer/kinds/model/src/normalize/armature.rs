//! Puts every skeleton in metres with Y up, so that a clip from one file fits a model from another.
//!
//! A rig that has passed through Blender often keeps its bones in centimetres and lying down, under an
//! armature with a scale of 0.01 and a quarter turn. Its FBX has neither, and a clip holds only each
//! bone's place in its parent. So that scale and that turn are moved into the bones. Nothing moves in
//! the model.

use glam::{Quat, Vec3};
use lodestone_formats::animation::Property;

use super::reframe::{Basis, reframe, stand_up};
use crate::{rules::Axis, source::SourceModel};

/// `authored` is what the reader has already divided the scale of top-level nodes by.
pub(crate) fn normalize(model: &mut SourceModel, authored: f32) {
    let is_armature = armatures(model);
    let lying_down = stand_up(Axis::MinusZ);
    let mut frames: Vec<Basis> = Vec::with_capacity(model.nodes.len());
    // Each armature's scale in the model.
    let mut scales = vec![1.0; model.nodes.len()];
    for (index, node) in model.nodes.iter().enumerate() {
        let parent = node.parent.map(|parent| parent as usize);
        let mut frame = Basis::scaled(parent.map_or(1.0, |parent| frames[parent].scale));
        if is_armature[index] {
            let scale = parent.map_or(1.0, |parent| scales[parent]) * node.transform.scale[0];
            scales[index] = scale;
            let is_unit = is_change_of_unit(scale) || is_change_of_unit(scale * authored);
            frame.scale = if is_unit { 1.0 / scale } else { 1.0 };
            let rotation = Quat::from_array(node.transform.rotation);
            if parent.is_none() && rotation.dot(lying_down).abs() > 1.0 - 1e-6 {
                frame.rotation = lying_down.inverse();
            }
        }
        frames.push(frame);
    }
    // A mesh may be shown elsewhere too, so its node keeps its matrix.
    for (node, _) in model.shown() {
        frames[node] = Basis::IDENTITY;
    }
    if frames.iter().any(|&frame| frame != Basis::IDENTITY) {
        reframe(model, Basis::IDENTITY, &frames, Basis::IDENTITY);
    }
}

/// A smaller factor makes a giant or a dwarf, who should stay one under the clips of an ordinary rig.
fn is_change_of_unit(scale: f32) -> bool {
    !(0.09..=11.0).contains(&scale)
}

/// For each node, whether it holds a skeleton from above, at an even scale that no clip changes much.
fn armatures(model: &SourceModel) -> Vec<bool> {
    let tracks = || model.clips.iter().flat_map(|clip| &clip.tracks);
    let mut is_joint = vec![false; model.nodes.len()];
    for &joint in model.skins.iter().flat_map(|skin| &skin.joints) {
        is_joint[joint as usize] = true;
    }
    let mut armatures = if model.skins.is_empty() {
        // A file of clips has no skin to say which nodes are bones.
        let has_mesh = model.at_or_above(model.shown().map(|(node, _)| node));
        let has_track = model.at_or_above(tracks().map(|track| track.node));
        let both = has_track.into_iter().zip(has_mesh);
        both.map(|(track, mesh)| track && !mesh).collect()
    } else {
        model.at_or_above((0..is_joint.len()).filter(|&node| is_joint[node]))
    };
    for track in tracks().filter(|track| track.property == Property::Scale) {
        let rest = model.nodes[track.node].transform.scale[0];
        armatures[track.node] &= !track.values.iter().any(|key| is_change_of_unit(key.x / rest));
    }
    let mut has_child = vec![false; model.nodes.len()];
    for parent in model.nodes.iter().filter_map(|node| node.parent) {
        has_child[parent as usize] = true;
    }
    for (index, node) in model.nodes.iter().enumerate() {
        let scale = Vec3::from(node.transform.scale);
        let is_even = (1e-6..1e6).contains(&scale.x)
            && scale.abs_diff_eq(Vec3::splat(scale.x), scale.x * 1e-4);
        // Below the hips a tiny scale hides a limb, and is no unit.
        let is_above_hips = node.parent.is_none_or(|parent| {
            let parent = parent as usize;
            let is_known_holder = !model.skins.is_empty() && !is_joint[parent];
            armatures[parent]
                && (is_known_holder || model.nodes[parent].transform.translation == [0.0; 3])
        });
        armatures[index] &= is_even && is_above_hips && has_child[index] && node.mesh.is_none();
    }
    armatures
}
