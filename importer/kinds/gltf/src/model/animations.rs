//! A model's clips.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use lodestone_engine::{FileContext, Result};
use lodestone_formats::{
    AssetId, Trs,
    animation::{
        ClipEvent, DecodedClip, DecodedKeys, DecodedTrack, Interpolation, Property, bone_name,
    },
    model::{Model, Part},
};
use serde_json::{Value, json};

use super::prefab::{Channel, PrefabAnimation};
use crate::document::{
    Column, Document, Target,
    json::{add_extra, extras, number, numbers, present, takes_keys},
};

/// The bits of each stored component of a compressed rotation, which keep it within 0.01°.
const ROTATION_BITS: i32 = 14;

/// The steps into which compression divides the range of a translation, a scale or a weight.
const VALUE_STEPS: f32 = 32768.0;

/// How far the cook may round a value that does not move.
const STILL: f32 = 2e-5;

/// The model's clips, of which `foreign` is from another file. With `prunes`, they lose the properties that
/// all of them leave at rest.
pub(super) fn read(
    cx: &FileContext<'_>,
    model: &Model,
    foreign: Option<AssetId>,
    prunes: bool,
) -> Result<Vec<DecodedClip>> {
    let by_name = LazyCell::new(|| {
        let nodes = model.nodes.iter().enumerate().rev().filter(|(_, node)| !node.name.is_empty());
        nodes.map(|(index, node)| (bone_name(&node.name), index)).collect::<HashMap<_, _>>()
    });
    let mut clips = Vec::new();
    for part in model.clips.iter().filter(|_| !model.nodes.is_empty()) {
        let clip = clips.push_mut(DecodedClip::from_blob(&cx.blob(part.asset)?)?);
        // A piece of a model has other numbers for its nodes, and lacks some.
        clip.tracks.retain_mut(|track| {
            let target = if foreign == Some(part.asset) {
                by_name.get(bone_name(&track.target)).copied()
            } else {
                model.own_clip_target(track.node)
            };
            target.inspect(|&node| track.node = node as u32).is_some()
        });
    }
    let tracks = || clips.iter().flat_map(|clip| &clip.tracks);
    // The clips of a file without meshes are for other models, which may rest otherwise.
    if prunes && !model.meshes.is_empty() {
        let moving =
            tracks().filter(|track| !rests(track, &model.nodes[track.node as usize].transform));
        let moving: HashSet<_> = moving.filter_map(target).collect();
        for clip in &mut clips {
            clip.tracks.retain(|track| target(track).is_none_or(|target| moving.contains(&target)));
        }
    }
    Ok(clips)
}

/// The node and the part of its transform that a track sets, if it sets one.
pub(super) fn target(track: &DecodedTrack) -> Option<(u32, &'static str)> {
    match track.property {
        Property::Translation => Some((track.node, "translation")),
        Property::Rotation => Some((track.node, "rotation")),
        Property::Scale => Some((track.node, "scale")),
        _ => None,
    }
}

fn rests(track: &DecodedTrack, rest: &Trs) -> bool {
    let rest: &[f32] = match track.property {
        Property::Translation => &rest.translation,
        Property::Rotation => &rest.rotation,
        _ => &rest.scale,
    };
    let mut pairs = track.keys.values.iter().zip(rest.iter().cycle());
    pairs.all(|(value, rest)| (value - rest).abs() <= STILL)
}

/// `holders` lists, for each of the model's nodes, those that show its mesh.
pub(super) fn write(
    document: &mut Document,
    model: &Model,
    (part, clip): (&Part, &DecodedClip),
    holders: &[Vec<usize>],
) -> PrefabAnimation {
    let mut curves = Vec::new();
    let is_weight = |track: &DecodedTrack| matches!(track.property, Property::Weight(_));
    for tracks in clip.tracks.chunk_by(|a, b| a.node == b.node && is_weight(a) && is_weight(b)) {
        let (track, node) = (&tracks[0], tracks[0].node as usize);
        if let Some((_, path)) = target(track) {
            let DecodedKeys { times, values, interpolation, .. } = track.keys.clone();
            curves.push(Curve { nodes: vec![node], path, times, values, interpolation });
        } else if let Some(shown) = &model.nodes[node].mesh
            && is_weight(track)
            && !shown.weights.is_empty()
            && !holders[node].is_empty()
        {
            curves.push(weights(tracks, &shown.weights, &holders[node]));
        }
    }
    // glTF has no empty animation, so a clip that moves nothing holds a node where it is.
    if curves.is_empty() {
        let (values, interpolation) =
            (model.nodes[0].transform.translation.into(), Interpolation::Linear);
        curves.push(Curve {
            nodes: vec![0],
            path: "translation",
            times: vec![0.0],
            values,
            interpolation,
        });
    }
    // A glTF animation lasts until its last key.
    if curves.iter().all(|curve| curve.times.last() < Some(&clip.duration)) {
        let Curve { times, values, .. } = &mut curves[0];
        values.extend_from_within(values.len() - values.len() / times.len()..);
        times.push(clip.duration);
    }

    let (mut samplers, mut channels, mut numbers) = (Vec::new(), Vec::new(), HashMap::default());
    for curve in curves {
        let is_step = curve.interpolation == Interpolation::Step;
        let (input, output) = (curve.input(document), document.column(&curve.output(document)));
        let sampler = *numbers.entry((input, output, is_step)).or_insert_with(|| {
            let mode = is_step.then_some("STEP");
            samplers
                .push(present(json!({"input": input, "output": output, "interpolation": mode})));
            samplers.len() - 1
        });
        channels.extend(curve.nodes.iter().map(|&node| Channel {
            sampler,
            node,
            path: curve.path,
        }));
    }
    PrefabAnimation { name: part.name.clone(), samplers, channels, extras: clip_extras(part, clip) }
}

/// The author's data, and what rules say of the clip that glTF has no place for.
fn clip_extras(part: &Part, clip: &DecodedClip) -> Value {
    let mut custom = extras(&part.extras);
    if clip.looping {
        add_extra(&mut custom, "loop", true.into());
    }
    // These replace the author's, which may count frames of a longer take.
    if !clip.events.is_empty() && takes_keys(&custom) {
        let event = |event: &ClipEvent| json!({"time": number(event.time), "name": event.name});
        custom["events"] = clip.events.iter().map(event).collect();
    }
    if let Some(keys) = &clip.root_motion {
        let travel = json!({"times": numbers(&keys.times), "positions": numbers(&keys.values)});
        add_extra(&mut custom, "root_motion", travel);
    }
    custom
}

/// One sampler, and what it drives.
struct Curve {
    nodes: Vec<usize>,
    path: &'static str,
    times: Vec<f32>,
    values: Vec<f32>,
    interpolation: Interpolation,
}

impl Curve {
    fn input(&self, document: &mut Document) -> usize {
        let times = self.times.iter().map(|&time| [time]);
        let (stored, count) =
            (document.store(&Column::new("times", Target::Data, times)), self.times.len());
        document.accessor(stored, count, Some([&self.times[..1], &self.times[count - 1..]]))
    }

    fn output(&self, document: &Document) -> Column {
        let (settings, path) = (&document.settings, self.path);
        let is_filtered = settings.quantizes && settings.compresses;
        match path {
            "rotation" => {
                let keys = self.values.as_chunks::<4>().0;
                if is_filtered {
                    let items = meshopt::encode_filter_quat(keys, ROTATION_BITS);
                    Column::new(path, Target::Data, items).normalized().filtered("QUATERNION")
                } else if settings.quantizes {
                    let items = keys.iter().map(|key| key.map(|at| (at * 32767.0).round() as i16));
                    Column::new(path, Target::Data, items).normalized()
                } else {
                    Column::new(path, Target::Data, keys.iter().copied())
                }
            }
            "weights" => self.floats::<1>(is_filtered),
            _ => self.floats::<3>(is_filtered),
        }
    }

    fn floats<const N: usize>(&self, is_filtered: bool) -> Column {
        let keys = self.values.as_chunks::<N>().0;
        if !is_filtered {
            return Column::new(self.path, Target::Data, keys.iter().copied());
        }
        // The step follows how far the value moves, and not how large it is, so a far node does not shake.
        let moves = keys.iter().flat_map(|key| (0..N).map(|at| (key[at] - keys[0][at]).abs()));
        let size = keys[0].into_iter().map(f32::abs).fold(0.0, f32::max);
        let range = moves.fold(size.clamp(1.0 / 1024.0, 1.0), f32::max);
        Column::exponential(self.path, Target::Data, keys.iter().copied(), range / VALUE_STEPS)
    }
}

/// One node's weight tracks as glTF has them: all targets at every key of any.
fn weights(tracks: &[DecodedTrack], rest: &[f32], nodes: &[usize]) -> Curve {
    let is_step = |track: &DecodedTrack| track.keys.interpolation == Interpolation::Step;
    let all_step = tracks.iter().all(|track| is_step(track) || track.keys.times.len() == 1);
    let mut times = Vec::new();
    for track in tracks {
        times.extend(&track.keys.times);
        // Among linear tracks, a step is a key just before the next.
        if is_step(track) && !all_step {
            times.extend(track.keys.times[1..].iter().map(|time| time.next_down()));
        }
    }
    times.sort_by(f32::total_cmp);
    times.dedup();
    let mut values = rest.repeat(times.len());
    for track in tracks {
        if let Property::Weight(target) = track.property
            && (target as usize) < rest.len()
        {
            for (row, &time) in times.iter().enumerate() {
                values[row * rest.len() + target as usize] = sample(&track.keys, time);
            }
        }
    }
    let interpolation = if all_step { Interpolation::Step } else { Interpolation::Linear };
    Curve { nodes: nodes.into(), path: "weights", times, values, interpolation }
}

/// The value at `time`, for keys of one float.
fn sample(DecodedKeys { times, values, interpolation, .. }: &DecodedKeys, time: f32) -> f32 {
    let next = times.partition_point(|&key| key <= time);
    if next == 0 || next == times.len() || *interpolation == Interpolation::Step {
        return values[next.saturating_sub(1)];
    }
    let share = (time - times[next - 1]) / (times[next] - times[next - 1]);
    values[next - 1] + (values[next] - values[next - 1]) * share
}
