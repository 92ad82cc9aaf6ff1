//! Checks a clip, and samples it where it lies.

use super::{
    Clip, ClipEvent, Keys, PlaysOnce, Property, Track, events,
    mix::{mix, normalize},
    targets,
    timeline::{PackedTracks, Timeline},
    times::Times,
};
use crate::{Blob, FormatError, Span, error::ensure, kinds::space::finite};

/// A clip that has been checked. It keeps nothing on the heap for a packed track.
#[derive(Clone, Debug)]
pub struct ClipReader {
    blob: Blob<Clip>,
    /// With only the tracks whose keys are floats.
    pub(super) stored: Clip,
    packed: PackedTracks,
}

impl ClipReader {
    /// Checks every key of `blob`.
    pub fn new(blob: Blob<Clip>) -> Result<Self, FormatError> {
        let (mut stored, packed) = (blob.deserialize()?, blob.section::<PackedTracks>()?);
        let is_time = (0.0..=f32::MAX).contains(&stored.duration);
        ensure(is_time, "a clip's duration is invalid")?;
        stored.events = events::read(&blob, stored.duration)?;
        stored.plays_once = blob.section::<PlaysOnce>()?.is_some_and(|once| once.0);
        if packed.is_some() {
            stored.tracks.pop_if(|last| last.keys.times.len == 0);
            stored.tracks.shrink_to_fit();
        }
        let tracks = stored.tracks.iter().map(|track| (track.keys, track.property));
        for (keys, property) in tracks.chain(stored.root_motion.zip(Some(Property::Translation))) {
            let (times, values) =
                (Times::Listed(blob.slice(keys.times)?), blob.slice(keys.values)?);
            let fits = values.len() == times.len() * property.width();
            ensure(times.are_valid() && fits && finite(values), "a clip's keys are invalid")?;
        }

        let packed = packed.unwrap_or_default();
        // Timelines that shared their bytes could make a small blob take any time to check.
        let lens = packed.timelines.iter().flat_map(|own| [own.bits.len, own.segments.len]);
        let is_apart = lens.map(u64::from).sum::<u64>() <= blob.bytes().len() as u64;
        ensure(is_apart, "a clip's timelines overlap")?;
        let target_count = targets::read(blob.slice(packed.targets)?)?.len();
        for timeline in &packed.timelines {
            Timeline::new(timeline, &blob)?.check(target_count)?;
        }
        Ok(Self { blob, stored, packed })
    }

    /// In seconds.
    pub fn duration(&self) -> f32 {
        self.stored.duration
    }

    /// Whether it was cooked to loop.
    pub fn is_looping(&self) -> bool {
        self.stored.looping
    }

    /// Whether its author has said that it does not loop.
    pub fn plays_once(&self) -> bool {
        self.stored.plays_once
    }

    /// Its named moments, in order of time.
    pub fn events(&self) -> &[ClipEvent] {
        &self.stored.events
    }

    /// The time of the first key of any track.
    pub fn first_time(&self) -> Option<f32> {
        let floats = self.stored.tracks.iter().map(|track| self.floats(track.keys.times)[0]);
        floats.chain(self.timelines().map(|timeline| timeline.times.get(0))).reduce(f32::min)
    }

    /// The name and number of each node that [`Self::sample`] sets. A node may come more than once.
    pub fn targets(&self) -> Vec<(&str, u32)> {
        let floats = self.stored.tracks.iter().map(|track| (track.target.as_str(), track.node));
        floats.chain(self.packed_targets()).collect()
    }

    /// For each track of several keys, its place among the [targets](Self::targets).
    pub fn moving_targets(&self) -> impl Iterator<Item = usize> {
        let tracks = &self.stored.tracks;
        let floats = (0..tracks.len()).filter(|&at| self.floats(tracks[at].keys.times).len() > 1);
        let moving = self.timelines().filter(|timeline| timeline.times.len() > 1);
        let headers = moving.flat_map(|timeline| timeline.headers());
        floats.chain(headers.map(|header| tracks.len() + header.target as usize))
    }

    /// Calls `set` with each track's place among the [targets](Self::targets), its property, and its
    /// value at `time`.
    #[inline]
    pub fn sample(&self, time: f32, mut set: impl FnMut(usize, Property, [f32; 4])) {
        let tracks = &self.stored.tracks;
        for (target, track) in tracks.iter().enumerate() {
            set(target, track.property, self.sample_floats(track.keys, track.property, time));
        }
        for timeline in self.timelines() {
            timeline.sample(timeline.times.find(time, timeline.interpolation), |header, value| {
                set(tracks.len() + header.target as usize, header.property, value);
            });
        }
    }

    /// Where the root's travel has got to at `time`, if a rule took it out.
    pub fn root_motion(&self, time: f32) -> Option<[f32; 3]> {
        let [x, y, z, _] =
            self.sample_floats(self.stored.root_motion?, Property::Translation, time);
        Some([x, y, z])
    }

    /// The descriptor, with the packed tracks too.
    pub fn descriptor(&self) -> Clip {
        let (mut clip, targets) = (self.stored.clone(), self.packed_targets());
        for timeline in self.timelines() {
            let keys = Keys::new(Span::default(), Span::default(), timeline.interpolation);
            clip.tracks.extend(timeline.headers().iter().map(|header| {
                let (name, node) = targets[header.target as usize];
                Track::new(name, node, header.property, keys)
            }));
        }
        if !targets.is_empty() {
            clip.tracks.sort_by_key(|track| (track.node, track.property));
        }
        clip
    }

    // `new` has checked all that the rest reads, so none of it fails.

    #[inline]
    pub(super) fn floats(&self, span: Span) -> &[f32] {
        self.blob.slice(span).unwrap_or_default()
    }

    pub(super) fn packed_targets(&self) -> Vec<(&str, u32)> {
        self.blob.slice(self.packed.targets).and_then(targets::read).unwrap_or_default()
    }

    #[inline]
    pub(super) fn timelines(&self) -> impl Iterator<Item = Timeline<'_>> {
        self.packed.timelines.iter().filter_map(|stored| Timeline::new(stored, &self.blob).ok())
    }

    #[inline(always)]
    fn sample_floats(&self, keys: Keys, property: Property, time: f32) -> [f32; 4] {
        let moment = Times::Listed(self.floats(keys.times)).find(time, keys.interpolation);
        let values = self.floats(keys.values);
        let value = |key: usize| match property.width() {
            1 => [values[key], 0.0, 0.0, 0.0],
            3 => [values[3 * key], values[3 * key + 1], values[3 * key + 2], 0.0],
            _ => values.as_chunks().0[key],
        };
        let mut mixed = value(moment.key);
        if moment.share > 0.0 {
            mixed = mix(property, mixed, value(moment.key + 1), moment.share);
        }
        // A game's own importer may have written these floats.
        if property == Property::Rotation { normalize(mixed) } else { mixed }
    }
}
