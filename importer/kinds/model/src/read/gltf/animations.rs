//! Animations. Cubic splines become linear keys, which the clip's reduction then thins.

use glam::Vec4;
use gltf::json::{self, animation as source, validation::Checked};
use lodestone_engine::{Context, Result};
use lodestone_formats::animation::{Interpolation, Property};
use serde_json::{Map, Value};

use super::{accessors::GltfData, allowed, extras, follow, get, name};
use crate::source::{
    SourceModel,
    clip::{MIN_SAMPLE_STEP, SAMPLE_ERROR, SourceClip, SourceTrack},
    errors::{check_numbers, damaged, describe},
};

const MAX_SPLINE_STEPS: f32 = 4096.0;
/// However short a span is, it may get this many steps, and one of a rotation does.
const FEW_STEPS: f32 = 8.0;
/// The node of a channel that targets something else.
const NO_NODE: u32 = u32::MAX;

/// Rewrites a channel's target that has no node: as a plain one if `KHR_animation_pointer` points at a
/// node's property, otherwise as one that is skipped.
pub(super) fn resolve_pointer(target: &mut Map<String, Value>) {
    if target.contains_key("node") {
        return;
    }
    let pointer =
        target.get("extensions").and_then(|all| all["KHR_animation_pointer"]["pointer"].as_str());
    let property = pointer.and_then(|pointer| pointer.strip_prefix("/nodes/")?.split_once('/'));
    let plain = property.and_then(|(node, path)| Some((node.parse().ok()?, path.to_owned())));
    let (node, path): (u32, String) = plain.unwrap_or((NO_NODE, "pointer".into()));
    target.insert("node".into(), node.into());
    target.insert("path".into(), path.into());
}

pub(super) fn read(
    cx: &Context<'_>,
    data: &GltfData<'_>,
    numbers: &[u32],
    model: &mut SourceModel,
) -> Result<()> {
    for (index, animation) in data.root.animations.iter().enumerate() {
        let label = describe("animation", index, name(&animation.name));
        let mut clip = SourceClip {
            name: name(&animation.name).into(),
            extras: extras(&animation.extras),
            ..SourceClip::default()
        };
        let mut skipped = 0;
        for channel in &animation.channels {
            let Checked::Valid(path) = channel.target.path else {
                skipped += 1;
                continue;
            };
            let read = || {
                let node = *get(numbers, channel.target.node.value(), "node")? as usize;
                let sampler = follow(&animation.samplers, channel.sampler, "sampler")?;
                let shown = model.nodes[node].mesh.as_ref();
                read_channel(
                    data,
                    sampler,
                    node,
                    path,
                    shown.map_or(0, |shown| model.weights(shown).len()),
                )
            };
            clip.tracks.extend(read().map_err(|error| error.within(&label))?);
        }
        if skipped > 0 {
            let message = format!(
                "{label}: {skipped} of its channels are skipped, since only nodes' transforms and morph weights are animated"
            );
            cx.warn("animation-channel-skipped", message);
        }
        set_times(&mut clip);
        model.clips.push(clip);
    }
    Ok(())
}

/// glTF gives an animation no range: it runs from zero to its last key.
fn set_times(clip: &mut SourceClip) {
    // Blender writes frames before 0 as they are.
    let firsts = clip.tracks.iter().map(|track| track.times[0]);
    clip.start = firsts.fold(0.0, f32::min);
    for time in clip.tracks.iter_mut().flat_map(|track| &mut track.times) {
        *time -= clip.start;
    }
    let ends = clip.tracks.iter().filter_map(|track| track.times.last());
    clip.duration = ends.copied().fold(0.0, f32::max);
    let moving = clip.tracks.iter().filter(|track| track.times.len() > 1);
    let firsts = moving.map(|track| track.times[0]);
    clip.lead_in = firsts.reduce(f32::min).unwrap_or(0.0);
}

/// One track, or for weights one for each of the node's `targets`.
fn read_channel(
    data: &GltfData<'_>,
    sampler: &json::animation::Sampler,
    node: usize,
    path: source::Property,
    targets: usize,
) -> Result<Vec<SourceTrack>> {
    let times = data.floats::<1>(sampler.input)?.into_flattened();
    check_numbers(&times, "a key's time")?;
    if !times.is_sorted() {
        return Err(damaged("its keys go back in time"));
    }
    let vectors = || -> Result<Vec<Vec4>> {
        let values = data.floats(sampler.output)?.into_iter();
        Ok(values.map(|[x, y, z]| Vec4::new(x, y, z, 0.0)).collect())
    };
    let (properties, values): (Vec<Property>, Vec<Vec4>) = match path {
        source::Property::Translation => (vec![Property::Translation], vectors()?),
        source::Property::Scale => (vec![Property::Scale], vectors()?),
        source::Property::Rotation => {
            let values = data.floats::<4>(sampler.output)?.into_iter();
            (vec![Property::Rotation], values.map(Vec4::from).collect())
        }
        source::Property::MorphTargetWeights => {
            let values = data.floats(sampler.output)?.into_iter();
            let properties = (0..targets as u32).map(Property::Weight);
            (properties.collect(), values.map(|[weight]| Vec4::X * weight).collect())
        }
    };
    check_numbers(bytemuck::cast_slice(&values), "a key")?;
    if times.is_empty() || properties.is_empty() {
        return Ok(Vec::new());
    }
    let interpolation = allowed(&sampler.interpolation, "interpolation")?;
    let is_spline = interpolation == source::Interpolation::CubicSpline;
    let expected = times.len() * properties.len() * if is_spline { 3 } else { 1 };
    if values.len() != expected {
        return Err(damaged(format!(
            "a sampler has {} values where {expected} are needed",
            values.len()
        )));
    }

    let mut tracks = Vec::new();
    for (column, &property) in properties.iter().enumerate() {
        let mut track = SourceTrack {
            node,
            property,
            interpolation: match interpolation {
                source::Interpolation::Step => Interpolation::Step,
                _ => Interpolation::Linear,
            },
            times: times.clone(),
            values: values.iter().skip(column).step_by(properties.len()).copied().collect(),
        };
        if is_spline {
            flatten_spline(&mut track);
        }
        data.keep(track.times.len() as u64 * 20)?;
        tracks.push(track);
    }
    Ok(tracks)
}

/// Replaces (in-tangent, value, out-tangent) triples by samples of their Hermite spline.
fn flatten_spline(track: &mut SourceTrack) {
    let (keys, _) = track.values.as_chunks::<3>();
    let (mut times, mut values) = (vec![track.times[0]], vec![keys[0][1]]);
    let range = keys.iter().map(|key| key[1].distance(keys[0][1])).fold(0.0, f32::max);
    for (pair, span) in keys.windows(2).zip(track.times.windows(2)) {
        let duration = span[1] - span[0];
        let (start, end) = (pair[0][1], pair[1][1]);
        let (leaving, arriving) = (pair[0][2] * duration, pair[1][0] * duration);
        let square = (end - start) * 3.0 - leaving * 2.0 - arriving;
        let cube = (start - end) * 2.0 + leaving + arriving;
        // A chord strays by at most an eighth of the curvature times its length squared.
        let curvature = (square * 2.0).length().max((square * 2.0 + cube * 6.0).length());
        let tolerance = (range * SAMPLE_ERROR).max(f32::MIN_POSITIVE);
        let least = if track.property == Property::Rotation { FEW_STEPS } else { 1.0 };
        let steps = (curvature / 8.0 / tolerance)
            .sqrt()
            .ceil()
            .max(least)
            .min((duration / MIN_SAMPLE_STEP).ceil().clamp(FEW_STEPS, MAX_SPLINE_STEPS));
        for share in (1..steps as u32).map(|step| step as f32 / steps) {
            times.push((span[0] + duration * share).min(span[1]));
            values.push(start + (leaving + (square + cube * share) * share) * share);
        }
        times.push(span[1]);
        values.push(end);
    }
    (track.times, track.values) = (times, values);
}
