//! A clip as plain keys, for exporters and for other engines' players.

use super::{Clip, ClipEvent, ClipReader, Interpolation, Keys, Property, mix::dot, times::Moment};
use crate::{Blob, FormatError};

/// A clip's keys as floats, however its blob stores them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DecodedClip {
    /// In seconds. A track's last key may come earlier.
    pub duration: f32,
    /// Whether time wraps at the end, rather than stopping.
    pub looping: bool,
    /// The importer sorts them by node and then by property.
    pub tracks: Vec<DecodedTrack>,
    /// See [`Clip::root_motion`].
    pub root_motion: Option<DecodedKeys>,
    /// Its named moments, in order of time.
    pub events: Vec<ClipEvent>,
}

/// One property of one node over time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DecodedTrack {
    /// The node's name, as the author wrote it.
    pub target: String,
    /// The node's index in the model that was cooked from the clip's own file.
    pub node: u32,
    /// The property that it sets.
    pub property: Property,
    /// The property's values over time.
    pub keys: DecodedKeys,
}

/// Values at times, with the meaning of a glTF sampler's. Before the first key and after the last, the
/// value holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DecodedKeys {
    /// Seconds, rising. There is at least one.
    pub times: Vec<f32>,
    /// [`Property::width`] floats for each time.
    pub values: Vec<f32>,
    /// What happens between keys.
    pub interpolation: Interpolation,
}

impl DecodedClip {
    /// Checks a cooked clip and decodes all of its keys.
    pub fn from_blob(blob: &Blob<Clip>) -> Result<Self, FormatError> {
        Ok(ClipReader::new(blob.clone())?.decode())
    }
}

impl ClipReader {
    /// All of its keys.
    pub fn decode(&self) -> DecodedClip {
        let copy = |keys: Keys| DecodedKeys {
            times: self.floats(keys.times).into(),
            values: self.floats(keys.values).into(),
            interpolation: keys.interpolation,
        };
        let floats = self.stored.tracks.iter().map(|track| DecodedTrack {
            target: track.target.clone(),
            node: track.node,
            property: track.property,
            keys: copy(track.keys),
        });
        let (mut tracks, targets) = (Vec::from_iter(floats), self.packed_targets());
        for timeline in self.timelines() {
            let (first, times) = (tracks.len(), Vec::from_iter(timeline.times.iter()));
            tracks.extend(timeline.headers().iter().map(|header| {
                let (name, node) = targets[header.target as usize];
                let values = Vec::with_capacity(times.len() * header.property.width());
                let (times, interpolation) = (times.clone(), timeline.interpolation);
                let keys = DecodedKeys { times, values, interpolation };
                DecodedTrack { target: name.into(), node, property: header.property, keys }
            }));
            for key in 0..times.len() {
                let mut next = first;
                timeline.sample(Moment { key, share: 0.0 }, |_, value| {
                    tracks[next].push(value);
                    next += 1;
                });
            }
        }
        if !targets.is_empty() {
            tracks.sort_by_key(|track| (track.node, track.property));
        }
        DecodedClip {
            duration: self.stored.duration,
            looping: self.stored.looping,
            tracks,
            root_motion: self.stored.root_motion.map(copy),
            events: self.stored.events.clone(),
        }
    }
}

impl DecodedTrack {
    /// Appends a value, and keeps a rotation in the hemisphere of the one before.
    fn push(&mut self, value: [f32; 4]) {
        let previous =
            self.keys.values.last_chunk().filter(|_| self.property == Property::Rotation);
        let flips = previous.is_some_and(|&previous| dot(previous, value) < 0.0);
        let parts = value[..self.property.width()].iter();
        self.keys.values.extend(parts.map(|&part| if flips { -part } else { part }));
    }
}
