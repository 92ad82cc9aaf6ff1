//! Takes: layered Euler curves become tracks of linear keys.

use std::collections::HashMap;

use glam::Vec4;
use lodestone_engine::{Context, Result};
use lodestone_formats::animation::{Interpolation, Property};
use ufbx::{AnimCurve, AnimStack, BakedNode, BlendChannel, Element, Scene};

use super::{
    curves::{Curve, Key},
    extras, failure, memory_limit,
    meshes::channels,
    nodes::NodeIndices,
    quaternion, vector,
};
use crate::source::{
    SourceModel,
    clip::{SourceClip, SourceTrack},
    errors::{check_decoded_size, within},
};

/// For each blend channel's element: the channel, a mesh that has it, and its first target there.
type ChannelUsers<'a> = HashMap<u32, Vec<(&'a BlendChannel, &'a ufbx::Mesh, u32)>>;

pub(super) fn read(
    cx: &Context<'_>,
    scene: &Scene,
    numbers: &NodeIndices,
    model: &mut SourceModel,
) -> Result<()> {
    let mut users = ChannelUsers::new();
    for mesh in &scene.meshes {
        let mut first = 0;
        for channel in channels(mesh) {
            users.entry(channel.element.element_id).or_default().push((channel, mesh, first));
            first += channel.keyframes.len() as u32;
        }
    }
    let fps = Some(scene.settings.frames_per_second).filter(|fps| (1.0..=1000.0).contains(fps));
    let mut kept_bytes = 0;
    for (index, stack) in scene.anim_stacks.iter().enumerate() {
        let Some([start, end]) = time_range(stack) else {
            continue;
        };
        let mut tracks = Vec::new();
        let mut add = |node: u32, property, keys: Vec<Key>| {
            let is_weight = matches!(property, Property::Weight(_));
            if keys.is_empty() || (is_weight && model.nodes[node as usize].mesh.is_none()) {
                return Ok(());
            }
            let bytes = keys.len() as u64 * 20;
            kept_bytes += bytes;
            check_decoded_size(kept_bytes)?;
            cx.reserve(bytes)?;
            let keys = keys.into_iter().map(|(time, value)| ((time - start) as f32, value));
            let (times, values) = keys.unzip();
            tracks.push(SourceTrack {
                node: node as usize,
                property,
                interpolation: Interpolation::Linear,
                times,
                values,
            });
            Ok(())
        };
        Take::new(scene, stack, [start, end])
            .read(numbers, &users, &mut add)
            .map_err(|error| within(error, "take", index, &stack.element.name))?;
        model.clips.push(SourceClip {
            name: stack.element.name.to_string(),
            extras: extras(&stack.element),
            duration: (end - start) as f32,
            start: start as f32,
            lead_in: 0.0,
            fps: fps.map(|fps| fps as f32),
            tracks,
        });
    }
    Ok(())
}

struct Take<'a> {
    scene: &'a Scene,
    stack: &'a AnimStack,
    range: [f64; 2],
    /// For each element, its curves with the names of their properties.
    curves: HashMap<u32, Vec<(&'a str, &'a AnimCurve)>>,
}

impl<'a> Take<'a> {
    fn new(scene: &'a Scene, stack: &'a AnimStack, range: [f64; 2]) -> Self {
        let mut curves = HashMap::<u32, Vec<_>>::new();
        for prop in (&stack.layers).into_iter().flat_map(|layer| &layer.anim_props) {
            let own = prop.anim_value.curves.iter().flatten();
            let named = own.map(|curve| (&*prop.prop_name, &**curve));
            curves.entry(prop.element.element_id).or_default().extend(named);
        }
        Self { scene, stack, range, curves }
    }

    /// Calls `add` with each track's node, property and keys.
    fn read(
        &self,
        numbers: &NodeIndices,
        users: &ChannelUsers<'_>,
        add: &mut dyn FnMut(u32, Property, Vec<Key>) -> Result<()>,
    ) -> Result<()> {
        let options = ufbx::BakeOpts {
            // Only the author's keys: ufbx would add evenly spaced ones, and at most 32 to a span.
            minimum_sample_rate: f64::MIN_POSITIVE,
            resample_rate: 1000.0,
            temp_allocator: memory_limit(),
            result_allocator: memory_limit(),
            ..Default::default()
        };
        let anim = &self.stack.anim;
        let baked = ufbx::bake_anim(self.scene, anim, options).map_err(|error| failure(&error))?;
        for node in &baked.nodes {
            if let Some(number) = numbers[node.typed_id as usize] {
                for property in [Property::Translation, Property::Rotation, Property::Scale] {
                    add(number, property, self.transform_keys(node, property)?)?;
                }
            }
        }
        for element in &baked.elements {
            let mut props = element.props.iter();
            let Some(percent) = props.find(|prop| prop.name == "DeformPercent") else {
                continue;
            };
            for &(channel, mesh, first) in users.get(&element.element_id).into_iter().flatten() {
                let curve = Curve {
                    property: Property::Weight(first),
                    range: self.range,
                    value_at: &|time| Vec4::X * channel.evaluate_blend_weight(anim, time) as f32,
                };
                let keys = percent.keys.iter();
                let keys = keys.map(|key| (key.time, Vec4::X * (key.value.x / 100.0) as f32));
                let keys = curve.sample(keys.collect(), &self.curves_of(&channel.element, ""))?;
                let keys = channel_keys(channel, &keys);
                let nodes = mesh.element.instances.iter();
                for node in nodes.filter_map(|node| numbers[node.element.typed_id as usize]) {
                    for shape in 0..channel.keyframes.len() {
                        let own =
                            keys.iter().map(|(time, weights)| (*time, Vec4::X * weights[shape]));
                        add(node, Property::Weight(first + shape as u32), own.collect())?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The curves of those of an element's properties whose name holds `word`.
    fn curves_of(&self, element: &Element, word: &str) -> Vec<&'a AnimCurve> {
        let all = self.curves.get(&element.element_id).into_iter().flatten();
        all.filter(|(name, _)| name.contains(word)).map(|&(_, curve)| curve).collect()
    }

    fn transform_keys(&self, baked: &BakedNode, property: Property) -> Result<Vec<Key>> {
        let node = &self.scene.nodes[baked.typed_id as usize];
        let vectors = |keys: &[ufbx::BakedVec3]| -> Vec<Key> {
            keys.iter().map(|key| (key.time, vector(key.value).extend(0.0))).collect()
        };
        let (mut keys, word) = match property {
            Property::Rotation => {
                let keys = baked.rotation_keys.iter();
                let keys = keys.map(|key| (key.time, quaternion(key.value).into()));
                (keys.collect(), "Rotation")
            }
            Property::Scale => (vectors(&baked.scale_keys), "Scaling"),
            // A node that turns or grows about a pivot moves too.
            _ if has_pivot(node) => (vectors(&baked.translation_keys), ""),
            _ => (vectors(&baked.translation_keys), "Translation"),
        };
        let value_at = |time: f64| {
            let transform = node.evaluate_transform(&self.stack.anim, time);
            match property {
                Property::Rotation => quaternion(transform.rotation).into(),
                Property::Scale => vector(transform.scale).extend(0.0),
                _ => vector(transform.translation).extend(0.0),
            }
        };
        let mut sources = self.curves_of(&node.element, word);
        // ufbx moves a scale that children must not inherit to a helper node. It stretches their
        // places, and the baked keys have it only as a straight line between its own keys.
        let helper = node.parent.as_ref().and_then(|parent| parent.scale_helper.as_ref());
        if let Some(helper) = helper.filter(|_| property != Property::Rotation) {
            sources.extend(self.curves_of(&helper.element, "Scaling"));
            for (time, value) in &mut keys {
                *value = value_at(*time);
            }
        }
        let curve = Curve { property, range: self.range, value_at: &value_at };
        curve.sample(keys, &sources)
    }
}

fn has_pivot(node: &ufbx::Node) -> bool {
    let names = ["RotationPivot", "ScalingPivot"].into_iter();
    let mut pivots = names.filter_map(|name| node.element.props.find_prop(name));
    pivots.any(|pivot| [pivot.value_vec4.x, pivot.value_vec4.y, pivot.value_vec4.z] != [0.0; 3])
}

/// The take's own range, or that of its keys if it states none; `None` if it has no key.
fn time_range(take: &AnimStack) -> Option<[f64; 2]> {
    let values = take.layers.iter().flat_map(|layer| layer.anim_values.iter());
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
fn channel_keys(channel: &BlendChannel, samples: &[Key]) -> Vec<(f64, Vec<f32>)> {
    let mut keys: Vec<(f64, f64)> =
        samples.iter().map(|&(time, weight)| (time, weight.x.into())).collect();
    if channel.keyframes.len() > 1 {
        for at in 1..keys.len() {
            let ((start, from), (end, to)) = (keys[at - 1], keys[at]);
            for weight in channel.keyframes.iter().map(|shape| shape.target_weight).chain([0.0]) {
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
    let mut stops: Vec<(f32, Option<usize>)> =
        shapes.map(|(shape, key)| (key.target_weight as f32, Some(shape))).collect();
    stops.push((0.0, None));
    stops.sort_by(|a, b| a.0.total_cmp(&b.0));
    stops.dedup_by_key(|stop| stop.0);
    let mut weights = vec![0.0; channel.keyframes.len()];
    if stops.len() > 1 {
        let next = stops.partition_point(|stop| stop.0 < weight).clamp(1, stops.len() - 1);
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
