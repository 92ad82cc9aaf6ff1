//! Takes a bone's travel over the ground out of a clip, so that a game can move the character instead.

use glam::{Mat4, Vec3};
use lodestone_engine::{Error, Result};
use lodestone_formats::{
    animation::{Property, bone_name},
    messages::nearest_name,
};

use crate::{
    rules::RootMotion,
    source::{SourceModel, clip::SourceTrack},
};

/// The travel along the model's X and Z since time zero. Height stays with the bone, so that steps and
/// jumps still bob. `tracks` are sorted by node.
pub(super) fn extract(
    model: &SourceModel,
    world: &[Mat4],
    tracks: &mut [SourceTrack],
    setting: &RootMotion,
) -> Result<Option<SourceTrack>> {
    let mut translations =
        tracks.iter_mut().filter(|track| track.property == Property::Translation);
    let track = match setting {
        RootMotion::Enabled(false) => None,
        RootMotion::Enabled(true) => translations.find(|track| moves(track)),
        RootMotion::Bone(wanted) => {
            let is_wanted = |node: usize| bone_name(&model.nodes[node].name) == bone_name(wanted);
            let track = translations.find(|track| is_wanted(track.node));
            if track.is_none() && !(0..model.nodes.len()).any(is_wanted) {
                let names = || model.nodes.iter().map(|node| node.name.as_str());
                let nearest = nearest_name(bone_name(wanted), names().map(bone_name));
                let message = format!("`root_motion` names the bone {wanted:?}, which it lacks");
                let help = match names().find(|name| Some(bone_name(name)) == nearest) {
                    Some(name) => format!("did you mean {name:?}?"),
                    None => "name one of its nodes, or set `root_motion = true`".into(),
                };
                return Err(Error::new("bone-not-found", message).help(help));
            }
            track
        }
    };
    let Some(track) = track else {
        return Ok(None);
    };
    let to_model =
        model.nodes[track.node].parent.map_or(Mat4::IDENTITY, |parent| world[parent as usize]);
    let to_parent = to_model.inverse();
    if !to_parent.is_finite() {
        return Ok(None);
    }
    let (mut travel, first) = (track.clone(), track.values[0]);
    for (value, moved) in track.values.iter_mut().zip(&mut travel.values) {
        let ground =
            to_model.transform_vector3((*value - first).truncate()) * Vec3::new(1.0, 0.0, 1.0);
        *value -= to_parent.transform_vector3(ground).extend(0.0);
        *moved = ground.extend(0.0);
    }
    Ok(Some(travel))
}

/// Whether a track holds more than one value and the noise of baking.
fn moves(track: &SourceTrack) -> bool {
    let first = track.values[0];
    let noise = first.abs().max_element() * 4.0 * f32::EPSILON;
    track.values.iter().any(|value| !value.abs_diff_eq(first, noise))
}
