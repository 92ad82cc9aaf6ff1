//! A model's own clips.

use lodestone_engine::{Build, Result};
use lodestone_formats::{
    Blob, FormatError,
    animation::{Clip, Interpolation, Property, Track},
    model::Model,
};
use serde_json::{Value, json};

use super::document::{Document, extras};

/// `holders` lists, for each node, the glTF nodes that show its mesh.
pub(super) fn write(
    document: &mut Document,
    build: &Build,
    model: &Model,
    holders: &[Vec<usize>],
) -> Result<()> {
    for part in model.clips.iter().filter(|_| !model.nodes.is_empty()) {
        let blob = build.blob(part.asset)?;
        let clip = Clip::from_blob(&blob)?;
        let mut animation =
            Animation { duration: clip.duration, samplers: Vec::new(), channels: Vec::new() };
        let is_weight = |track: &Track| matches!(track.property, Property::Weight(_));
        for tracks in clip.tracks.chunk_by(|a, b| a.node == b.node && is_weight(a) && is_weight(b))
        {
            let (track, node) = (&tracks[0], tracks[0].node as usize);
            let Some(target) = model.nodes.get(node) else {
                return Err(FormatError::damaged("a clip moves a node that its model lacks").into());
            };
            let path = match track.property {
                Property::Translation => "translation",
                Property::Rotation => "rotation",
                Property::Scale => "scale",
                Property::Weight(_) => {
                    if let Some(shown) = target.mesh.as_ref().filter(|_| !holders[node].is_empty())
                    {
                        animation.add(
                            document,
                            weights(&blob, tracks, &shown.weights)?,
                            &holders[node],
                            "weights",
                        );
                    }
                    continue;
                }
                _ => continue,
            };
            animation.add(document, Keys::of(&blob, track)?, &[node], path);
        }
        // glTF has no empty animation, so a clip that moves nothing holds a node where it is.
        if animation.channels.is_empty() {
            let keys = Keys {
                times: vec![0.0],
                values: model.nodes[0].transform.translation.into(),
                interpolation: Interpolation::Linear,
            };
            animation.add(document, keys, &[0], "translation");
        }
        let Animation { samplers, channels, .. } = animation;
        let object = json!({"name": part.name, "samplers": samplers, "channels": channels, "extras": extras(&part.extras)});
        document.push("animations", object);
    }
    Ok(())
}

struct Keys {
    times: Vec<f32>,
    values: Vec<f32>,
    interpolation: Interpolation,
}

impl Keys {
    fn of(blob: &Blob<Clip>, track: &Track) -> Result<Self, FormatError> {
        Ok(Self {
            times: blob.slice(track.keys.times)?.to_vec(),
            values: blob.slice(track.keys.values)?.to_vec(),
            interpolation: track.keys.interpolation,
        })
    }

    /// The value at `time`, for keys of one float.
    fn sample(&self, time: f32) -> f32 {
        let next = self.times.partition_point(|&key| key <= time);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return self.values[next.saturating_sub(1)];
        }
        let share = (time - self.times[next - 1]) / (self.times[next] - self.times[next - 1]);
        self.values[next - 1] + (self.values[next] - self.values[next - 1]) * share
    }
}

/// One node's weight tracks as glTF has them: all targets at every key of any.
fn weights(blob: &Blob<Clip>, tracks: &[Track], rest: &[f32]) -> Result<Keys, FormatError> {
    let keys: Vec<Keys> =
        tracks.iter().map(|track| Keys::of(blob, track)).collect::<Result<_, _>>()?;
    let mut times: Vec<f32> = keys.iter().flat_map(|keys| keys.times.iter().copied()).collect();
    times.sort_by(f32::total_cmp);
    times.dedup();
    let mut values = rest.repeat(times.len());
    for (track, keys) in tracks.iter().zip(&keys) {
        if let Property::Weight(target) = track.property
            && (target as usize) < rest.len()
        {
            for (row, &time) in times.iter().enumerate() {
                values[row * rest.len() + target as usize] = keys.sample(time);
            }
        }
    }
    Ok(Keys { times, values, interpolation: keys[0].interpolation })
}

struct Animation {
    duration: f32,
    samplers: Vec<Value>,
    channels: Vec<Value>,
}

impl Animation {
    fn add(&mut self, document: &mut Document, mut keys: Keys, nodes: &[usize], path: &str) {
        // A glTF animation lasts until its last key.
        if keys.times[keys.times.len() - 1] < self.duration {
            let width = keys.values.len() / keys.times.len();
            keys.values.extend_from_within(keys.values.len() - width..);
            keys.times.push(self.duration);
        }
        let output = match path {
            "weights" => document.accessor(keys.values.as_chunks::<1>().0, None),
            "rotation" => document.accessor(keys.values.as_chunks::<4>().0, None),
            _ => document.accessor(keys.values.as_chunks::<3>().0, None),
        };
        let channel = |node: &usize| json!({"sampler": self.samplers.len(), "target": {"node": node, "path": path}});
        let channels: Vec<Value> = nodes.iter().map(channel).collect();
        self.channels.extend(channels);
        self.samplers.push(json!({
            "input": document.accessor(keys.times.as_chunks::<1>().0, None),
            "output": output,
            "interpolation": if keys.interpolation == Interpolation::Step { "STEP" } else { "LINEAR" },
        }));
    }
}
