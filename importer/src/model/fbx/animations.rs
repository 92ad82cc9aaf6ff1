//! Takes, baked by ufbx from layered Euler curves into linear keys.

use std::collections::HashMap;

use glam::Vec4;
use lodestone_formats::animation::{Interpolation, Property};
use ufbx::{AnimStack, BlendChannel, Scene};

use super::{extras, failure, memory_limit, meshes::channels, nodes::Numbers, quaternion, vector};
use crate::{
    Result,
    model::{
        check::within,
        source::{SourceClip, SourceModel, SourceTrack},
    },
};

/// Curves are sampled at the first multiple of the file's frame rate that reaches this.
const MIN_SAMPLE_RATE: f64 = 60.0;

pub(super) fn read(scene: &Scene, numbers: &Numbers, model: &mut SourceModel) -> Result<()> {
    // For each blend channel's element: the channel, a node that shows it, and its first target there.
    let mut users = HashMap::<u32, Vec<(&BlendChannel, usize, u32)>>::new();
    for (number, node) in super::nodes::kept(scene).enumerate() {
        let mut first = 0;
        let mesh = node
            .mesh
            .as_deref()
            .filter(|_| model.nodes[number].mesh.is_some());
        for channel in mesh.into_iter().flat_map(channels) {
            users
                .entry(channel.element.element_id)
                .or_default()
                .push((channel, number, first));
            first += channel.keyframes.len() as u32;
        }
    }
    let fps = Some(scene.settings.frames_per_second).filter(|fps| (1.0..=1000.0).contains(fps));
    let rate = fps.map_or(MIN_SAMPLE_RATE, |fps| fps * (MIN_SAMPLE_RATE / fps).ceil());

    for (index, take) in scene.anim_stacks.iter().enumerate() {
        let Some([start, end]) = time_range(take) else {
            continue;
        };
        let options = ufbx::BakeOpts {
            resample_rate: rate,
            temp_allocator: memory_limit(),
            result_allocator: memory_limit(),
            ..Default::default()
        };
        let baked = ufbx::bake_anim(scene, &take.anim, options)
            .map_err(|error| within(failure(&error), "take", index, &take.element.name))?;
        let mut tracks = Vec::new();
        let mut add = |node: usize, property, keys: Vec<(f64, Vec4)>| {
            let (times, values) = keys
                .into_iter()
                .map(|(time, value)| ((time - start) as f32, value))
                .unzip();
            tracks.push(SourceTrack {
                node,
                property,
                interpolation: Interpolation::Linear,
                times,
                values,
            });
        };
        for node in &baked.nodes {
            let Some(number) = numbers[node.typed_id as usize] else {
                continue;
            };
            let vectors = |keys: &[ufbx::BakedVec3]| {
                keys.iter()
                    .map(|key| (key.time, vector(key.value).extend(0.0)))
                    .collect()
            };
            let rotations = node
                .rotation_keys
                .iter()
                .map(|key| (key.time, quaternion(key.value).into()));
            add(
                number as usize,
                Property::Translation,
                vectors(&node.translation_keys),
            );
            add(number as usize, Property::Rotation, rotations.collect());
            add(number as usize, Property::Scale, vectors(&node.scale_keys));
        }
        for element in &baked.elements {
            let Some(percent) = element
                .props
                .iter()
                .find(|prop| prop.name == "DeformPercent")
            else {
                continue;
            };
            for &(channel, node, first) in users.get(&element.element_id).into_iter().flatten() {
                let keys = channel_keys(channel, &percent.keys);
                for shape in 0..channel.keyframes.len() {
                    let own = keys
                        .iter()
                        .map(|(time, weights)| (*time, Vec4::X * weights[shape]));
                    add(node, Property::Weight(first + shape as u32), own.collect());
                }
            }
        }
        tracks.retain(|track| !track.times.is_empty());
        model.clips.push(SourceClip {
            name: take.element.name.to_string(),
            extras: extras(&take.element),
            duration: (end - start) as f32,
            start: start as f32,
            fps: fps.map(|fps| fps as f32),
            tracks,
        });
    }
    Ok(())
}

/// The take's own range, or that of its keys if it states none; `None` if it has no key.
fn time_range(take: &AnimStack) -> Option<[f64; 2]> {
    let values = take
        .layers
        .iter()
        .flat_map(|layer| layer.anim_values.iter());
    let curves = values.flat_map(|value| value.curves.iter().flatten());
    let ranges = curves
        .filter_map(|curve| Some([curve.keyframes.first()?.time, curve.keyframes.last()?.time]));
    let keyed = ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    let overlaps = take.time_begin <= keyed[1] && keyed[0] <= take.time_end;
    Some(if take.time_begin < take.time_end && overlaps {
        [take.time_begin, take.time_end]
    } else {
        keyed
    })
}

/// The weights of a channel's shapes at each key, and wherever the channel passes an in-between.
fn channel_keys(channel: &BlendChannel, percents: &[ufbx::BakedVec3]) -> Vec<(f64, Vec<f32>)> {
    let mut keys: Vec<(f64, f64)> = percents
        .iter()
        .map(|key| (key.time, key.value.x / 100.0))
        .collect();
    if channel.keyframes.len() > 1 {
        for at in 1..keys.len() {
            let ((start, from), (end, to)) = (keys[at - 1], keys[at]);
            for weight in channel
                .keyframes
                .iter()
                .map(|shape| shape.target_weight)
                .chain([0.0])
            {
                let share = (weight - from) / (to - from);
                if share > 0.0 && share < 1.0 {
                    keys.push((start + (end - start) * share, weight));
                }
            }
        }
        keys.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    let weights = |(time, weight): (f64, f64)| (time, shape_weights(channel, weight as f32));
    keys.into_iter().map(weights).collect()
}

/// The weight of each of a channel's shapes when the channel is at `weight`. The base mesh and the
/// shapes lie along one line, and the two that are nearest are mixed.
pub(super) fn shape_weights(channel: &BlendChannel, weight: f32) -> Vec<f32> {
    let shapes = channel.keyframes.iter().enumerate();
    let mut stops: Vec<(f32, Option<usize>)> = shapes
        .map(|(shape, key)| (key.target_weight as f32, Some(shape)))
        .collect();
    stops.push((0.0, None));
    stops.sort_by(|a, b| a.0.total_cmp(&b.0));
    stops.dedup_by_key(|stop| stop.0);
    let mut weights = vec![0.0; channel.keyframes.len()];
    if stops.len() > 1 {
        let next = stops
            .partition_point(|stop| stop.0 < weight)
            .clamp(1, stops.len() - 1);
        let (low, high) = (stops[next - 1], stops[next]);
        let share = (weight - low.0) / (high.0 - low.0);
        for (shape, share) in [(low.1, 1.0 - share), (high.1, share)] {
            if let Some(shape) = shape {
                weights[shape] = share;
            }
        }
    }
    weights
}
