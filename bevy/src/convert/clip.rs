//! Clips as Bevy's, bound by bone name.
//!
//! Bevy's glTF loader makes a target's id of the names of all nodes above it. Here it is made of the
//! bone's own name without its namespace, so that a clip from another file drives any model with
//! those bones, as in Lodestone's runtime.

use std::collections::HashSet;

use bevy::{
    animation::{
        AnimationTargetId, animated_field,
        animation_curves::{AnimatableCurve, AnimatableProperty, WeightsCurve},
    },
    math::curve::{Interval, iterable::IterableCurve},
    mesh::morph::MAX_MORPH_WEIGHTS,
    prelude::*,
};
use lodestone_runtime::{
    AssetInfo, Kind, Result,
    formats::{
        animation::{DecodedClip, DecodedKeys, Interpolation, Property, bone_name},
        model::Model,
    },
};

use super::load::Load;
use crate::placed::{Clip, ClipEvent, Clips};

/// The id of each node of a model.
pub(super) fn target_ids(model: &Model) -> Vec<AnimationTargetId> {
    // A node with no name, or with one that is taken, can be moved only by its own file's clips.
    let numbered = |index: usize| [model.nodes[index].name.clone(), index.to_string()];
    let ids = (0..model.nodes.len()).map(|index| AnimationTargetId::from_iter(numbered(index)));
    let (mut ids, mut taken): (Vec<_>, _) = (ids.collect(), HashSet::from([""]));
    // A mesh often has the name of the bone that moves it, and then the bone is meant.
    let joints = model.skins.iter().flat_map(|skin| &skin.joints).map(|&joint| joint as usize);
    for index in joints.chain(0..model.nodes.len()) {
        let name = bone_name(&model.nodes[index].name);
        if taken.insert(name) {
            ids[index] = AnimationTargetId::from_iter([name]);
        }
    }
    ids
}

/// Makes a model's clips, and the components that let its root play them.
pub(super) fn graph(
    load: &mut Load<'_, '_>,
    name: &str,
    model: &Model,
    ids: &[AnimationTargetId],
) -> Result<(AnimationGraphHandle, Clips)> {
    let (mut graph, mut clips) = (AnimationGraph::new(), Vec::new());
    for part in &model.clips {
        let info = load.info(part.asset)?;
        let cooked = load.read(&info, DecodedClip::from_blob)?;
        let handle = load.need(&load.label(&info.name), |_| Ok(convert(&cooked, model, ids)))?;
        let travel = cooked.root_motion.as_ref().and_then(|keys| keys.values.last_chunk());
        let travel = travel.map_or(Vec3::ZERO, |&end| Vec3::from_array(end));
        let seconds = cooked.duration - lead_in(&cooked);
        clips.push(Clip {
            name: info.name.rsplit_once("#animation/").map_or(&*part.name, |split| split.1).into(),
            authored: part.name.clone(),
            node: graph.add_clip(handle, 1.0, graph.root),
            looping: cooked.looping,
            velocity: if seconds > 0.0 { travel / seconds } else { Vec3::ZERO },
        });
    }
    let graph = load.need(&load.label(&format!("{name}#graph")), |_| Ok(graph))?;
    Ok((AnimationGraphHandle(graph), Clips(clips)))
}

/// A clip whose model is not the asset that is being loaded.
pub(super) fn of_own_model(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<AnimationClip> {
    let mut sources = info.name.match_indices('#').map(|(end, _)| load.info(&info.name[..end]));
    let model = sources.find_map(|source| source.ok().filter(|source| source.kind == Kind::MODEL));
    let model = model.map(|model| load.read(&model, Model::from_blob)).transpose()?;
    let model = model.unwrap_or_default();
    Ok(convert(&load.read(info, DecodedClip::from_blob)?, &model, &target_ids(&model)))
}

/// The seconds before a loop's first key, at which it would stall on every turn.
fn lead_in(cooked: &DecodedClip) -> f32 {
    let firsts = cooked.tracks.iter().filter_map(|track| track.keys.times.first().copied());
    let first = firsts.reduce(f32::min).filter(|_| cooked.looping);
    first.unwrap_or(0.0).clamp(0.0, cooked.duration)
}

fn convert(cooked: &DecodedClip, model: &Model, ids: &[AnimationTargetId]) -> AnimationClip {
    let (mut clip, start) = (AnimationClip::default(), lead_in(cooked));
    for tracks in cooked.tracks.chunk_by(|a, b| a.node == b.node) {
        // A piece of a model has left some of the clip's nodes behind. With no model, names decide.
        let index = model.own_clip_target(tracks[0].node);
        if index.is_none() && !model.nodes.is_empty() {
            continue;
        }
        let by_name = || AnimationTargetId::from_iter([bone_name(&tracks[0].target)]);
        let (node, id) =
            (index.map(|at| &model.nodes[at]), index.map_or_else(by_name, |at| ids[at]));
        // Bevy sets all of a node's weights at once, so those that the clip leaves alone stay at rest.
        let rest = node.and_then(|node| node.mesh.as_ref()).map_or(&[][..], |mesh| &mesh.weights);
        let mut weights: Vec<_> = rest.iter().map(|&weight| Keys::constant(weight)).collect();
        let mut has_weights = false;
        for track in tracks {
            let keys = &track.keys;
            match track.property {
                Property::Translation => {
                    let keys = Keys::new(keys, start, 3, Vec3::from_slice);
                    add(&mut clip, id, animated_field!(Transform::translation), keys);
                }
                Property::Rotation => {
                    let keys = Keys::new(keys, start, 4, Quat::from_slice);
                    add(&mut clip, id, animated_field!(Transform::rotation), keys);
                }
                Property::Scale => {
                    let keys = Keys::new(keys, start, 3, Vec3::from_slice);
                    add(&mut clip, id, animated_field!(Transform::scale), keys);
                }
                Property::Weight(target) if (target as usize) < MAX_MORPH_WEIGHTS => {
                    weights.resize(weights.len().max(target as usize + 1), Keys::constant(0.0));
                    weights[target as usize] = Keys::new(keys, start, 1, |value| value[0]);
                    has_weights = true;
                }
                _ => {}
            }
        }
        if has_weights {
            clip.add_curve_to_target(id, WeightsCurve(Weights(weights)));
        }
    }
    for event in &cooked.events {
        let name = event.name.clone();
        clip.add_event_fn((event.time - start).max(0.0), move |commands, entity, _, weight| {
            commands.trigger(ClipEvent { entity, name: name.clone(), weight });
        });
    }
    clip.set_duration(cooked.duration - start);
    clip
}

fn add<P>(clip: &mut AnimationClip, id: AnimationTargetId, property: P, keys: Keys<P::Property>)
where
    P: AnimatableProperty + Clone,
    Keys<P::Property>: AnimationCompatibleCurve<P::Property>,
{
    clip.add_curve_to_target(id, AnimatableCurve::new(property, keys));
}

/// Values at times, which hold before the first and after the last. Bevy's curves each cover only
/// one of a single key, steps and lines.
#[derive(Reflect, Clone, Debug)]
struct Keys<T> {
    times: Vec<f32>,
    values: Vec<T>,
    is_stepped: bool,
}

impl<T> Keys<T> {
    fn new(keys: &DecodedKeys, start: f32, width: usize, value: impl Fn(&[f32]) -> T) -> Self {
        Self {
            times: keys.times.iter().map(|time| time - start).collect(),
            values: keys.values.chunks_exact(width).map(value).collect(),
            is_stepped: keys.interpolation == Interpolation::Step,
        }
    }

    fn constant(value: T) -> Self {
        Self { times: vec![0.0], values: vec![value], is_stepped: true }
    }
}

impl<T: StableInterpolate> Curve<T> for Keys<T> {
    fn domain(&self) -> Interval {
        Interval::EVERYWHERE
    }

    fn sample_unchecked(&self, time: f32) -> T {
        let next = self.times.partition_point(|&key| key <= time);
        let last = next.saturating_sub(1);
        if self.is_stepped || next == 0 || next == self.times.len() {
            return self.values[last].clone();
        }
        let share = (time - self.times[last]) / (self.times[next] - self.times[last]);
        self.values[last].interpolate_stable(&self.values[next], share)
    }
}

/// A node's morph weights, each with keys of its own.
#[derive(Reflect, Clone, Debug)]
struct Weights(Vec<Keys<f32>>);

impl IterableCurve<f32> for Weights {
    fn domain(&self) -> Interval {
        Interval::EVERYWHERE
    }

    fn sample_iter_unchecked(&self, time: f32) -> impl Iterator<Item = f32> {
        self.0.iter().map(move |keys| keys.sample_unchecked(time))
    }
}
