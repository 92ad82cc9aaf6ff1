//! `*.clip.toml`: keys a model's named nodes, with no animation tool.
//!
//! The file's keys are relative to the rest pose. They are cooked against the model to the transforms that
//! any other clip holds, so players and other engines need to know nothing of pivots and easing.

mod file;
mod motion;
mod target;

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use lodestone_engine::{Context, Error, Importer, Result};
use lodestone_formats::{
    Aabb, BlobWriter, Descriptor,
    animation::{Clip, ClipEvent, Track},
};
use lodestone_gltf::ClipNodes;
use toml::Spanned;

use self::{
    file::{ClipFile, NodeKeys, Pivot},
    motion::{MAX_KEYS, Motion, TOLERANCE},
    target::Target,
};
use super::{events, keys};
use crate::source::clip::SourceTrack;

pub(crate) struct KeyedClipImporter;

impl Importer for KeyedClipImporter {
    fn name(&self) -> &'static str {
        "clip"
    }

    fn version(&self) -> u32 {
        2
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".clip.toml"]
    }

    fn reads_assets(&self) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let file: ClipFile = cx.toml()?;
        let mut clip = Clip::default();
        (clip.duration, clip.looping) = (duration(cx, &file)?, file.looping == Some(true));
        clip.plays_once = file.looping == Some(false);
        let named = file.events.iter().map(|event| ClipEvent::new(event.time.0, &event.name));
        clip.events = events::in_order(named.collect());

        let target = Target::load(cx, file.model.as_ref());
        let target = target.map_err(|error| cx.error_at(file.model.span(), error))?;
        let (tracks, mut writer) = (tracks(cx, &file, &target)?, BlobWriter::new());
        for track in &tracks {
            let stored = keys::write(&mut writer, track, &Vec::from_iter(0..track.times.len()));
            let name = &target.model.nodes[track.node].name;
            clip.tracks.push(Track::new(name, track.node as u32, track.property, stored));
        }
        clip.error = error(&target, &tracks);
        writer.add_section(&ClipNodes::new(&target.model, &clip))?;
        cx.emit(cx.name(), Clip::KIND, clip.to_blob(writer)?);
        Ok(())
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new("clip-value", message.into())
}

/// Checks the order of the keys, and returns the clip's length.
fn duration(cx: &Context<'_>, file: &ClipFile) -> Result<f32> {
    let mut last = file.events.iter().map(|event| event.time.0).fold(0.0, f32::max);
    for keys in file.nodes.values().map(|node| &node.keys) {
        let time = |key: &Spanned<file::Key>| key.as_ref().time.0;
        if let Some([_, late]) = keys.array_windows().find(|[a, b]| time(a) >= time(b)) {
            let error = invalid("a key's `time` is not after that of the key before it");
            let help = "put all of one moment in one key; `ease = \"step\"` makes a jump";
            return Err(cx.error_at(late.span(), error.help(help)));
        }
        last = keys.last().map_or(last, |key| last.max(time(key)));
    }
    let Some(duration) = &file.duration else {
        return Ok(last);
    };
    if duration.as_ref().0 < last {
        let error = invalid(format!("`duration` ends before the last key or event, at {last} s"));
        return Err(cx.error_at(duration.span(), error.help("lengthen it, or leave it out")));
    }
    Ok(duration.as_ref().0)
}

/// All tracks, sorted by node and then by property.
fn tracks(cx: &Context<'_>, file: &ClipFile, target: &Target) -> Result<Vec<SourceTrack>> {
    let has_side =
        |keys: &NodeKeys| keys.pivot.iter().any(|at| matches!(at.as_ref(), Pivot::Side(_)));
    // Only a pivot on a side makes the clip depend on the meshes.
    let boxes = if file.nodes.values().any(has_side) { target.boxes(cx)? } else { Vec::new() };
    let is_visible = target.visible_nodes();
    let (mut tracks, mut keys_left, mut keyed) = (Vec::new(), MAX_KEYS, HashMap::default());
    for (name, keys) in &file.nodes {
        let blame = |error| cx.error_at(name.span(), error);
        let node = target.find(name.as_ref()).map_err(blame)?;
        if let Some(other) = keyed.insert(node, name) {
            let error = invalid(format!("`{name}` and `{other}` are one node"));
            return Err(blame(error.help("put its keys in one list")));
        }
        if !is_visible[node] {
            let message = format!(
                "`{name}` carries no rigid mesh, bone, light or camera, so only what a game attaches \
                 to it moves; a rule's `mesh.merge` takes the meshes from a model's nodes"
            );
            cx.warn("clip-moves-nothing", message);
        }
        let pivot = pivot(cx, keys, target, node, &boxes)?;
        let (rest, parent) = (target.model.nodes[node].transform, target.parent_axes(node));
        let motion = Motion::new(keys, rest, parent.map_err(blame)?, pivot);
        tracks.extend(motion.tracks(node, &mut keys_left).map_err(blame)?);
    }
    if tracks.iter().flat_map(|track| &track.values).any(|value| !value.is_finite()) {
        return Err(
            invalid("it moves a node further than a float can say").help("use smaller keys")
        );
    }
    tracks.sort_by_key(|track| (track.node, track.property));
    Ok(tracks)
}

/// In metres from the node's origin, along the model's axes.
fn pivot(
    cx: &Context<'_>,
    keys: &NodeKeys,
    target: &Target,
    node: usize,
    boxes: &[Aabb],
) -> Result<DVec3> {
    let Some(pivot) = &keys.pivot else {
        return Ok(DVec3::ZERO);
    };
    match pivot.as_ref() {
        Pivot::Offset(offset) => Ok(offset.0),
        Pivot::Side(side) => target
            .offset_to_side(node, boxes[node], side)
            .map_err(|error| cx.error_at(pivot.span(), error)),
    }
}

/// How far sampling may have moved a point, in metres: the sum over the longest chain of tracks.
fn error(target: &Target, tracks: &[SourceTrack]) -> f32 {
    let mut chains = vec![0u32; target.model.nodes.len()];
    tracks.iter().for_each(|track| chains[track.node] += 1);
    for (index, node) in target.model.nodes.iter().enumerate() {
        chains[index] += node.parent.map_or(0, |parent| chains[parent as usize]);
    }
    let reach = Vec3::from(target.model.bounds.size()).length().max(1.0);
    chains.into_iter().max().unwrap_or(0) as f32 * TOLERANCE * reach
}
