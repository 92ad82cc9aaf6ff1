//! Writes a clip with packed tracks.

use std::collections::BTreeMap;

use super::{
    Clip, Interpolation, Keys, Property, Track,
    bits::{BitWriter, PADDING},
    curve::{self, SEGMENT_INTERVALS},
    precision::Precision,
    targets,
    timeline::{ArchivedStoredTimeline, PackedTracks, StoredTimeline, StoredTimes, TrackHeader},
    times::UniformTimes,
};
use crate::{BlobWriter, FormatError, Span};

/// A track whose values have been quantized.
#[derive(Clone, Debug)]
pub struct PackedTrack<'a> {
    /// The node's name, of at most [`MAX_PACKED_NAME`](super::MAX_PACKED_NAME) bytes.
    pub target: &'a str,
    /// The node's index in the clip's own file.
    pub node: u32,
    /// The property that it sets.
    pub property: Property,
    /// What happens between keys.
    pub interpolation: Interpolation,
    /// Seconds, rising. There is at least one.
    pub times: Vec<f32>,
    /// What made the keys.
    pub precision: Precision,
    /// One for each time.
    pub keys: Vec<[i32; 3]>,
}

impl PackedTrack<'_> {
    /// The bytes of a timeline that holds no track yet, apart from [`Self::time_bytes`].
    pub const TIMELINE_BYTES: usize = size_of::<ArchivedStoredTimeline>() + PADDING;

    /// The bytes that its times take, which it shares with every track that has the same.
    pub fn time_bytes(&self) -> usize {
        let listed = if UniformTimes::of(&self.times).is_some() { 0 } else { self.times.len() };
        4 * (listed + self.segment_count())
    }

    /// The bytes that its keys take.
    pub fn key_bytes(&self) -> usize {
        let (mut bits, components) = (BitWriter::default(), self.components());
        for segment in 0..self.segment_count() {
            self.write_segment(&mut bits, components, segment);
        }
        bits.len().div_ceil(8)
    }

    fn components(&self) -> u8 {
        let is_used = |&component: &usize| self.keys.iter().any(|key| key[component] != 0);
        let used: u8 = (0..3).filter(is_used).map(|component| 1 << component).sum();
        // Readers refuse a track of several keys that has no curve.
        used.max(u8::from(self.keys.len() > 1))
    }

    fn segment_count(&self) -> usize {
        (self.keys.len() - 1).div_ceil(SEGMENT_INTERVALS).max(1)
    }

    fn write_segment(&self, bits: &mut BitWriter, components: u8, segment: usize) {
        let keys = &self.keys[segment * SEGMENT_INTERVALS..];
        let keys = &keys[..keys.len().min(SEGMENT_INTERVALS + 1)];
        for component in (0..3).filter(|component| components >> component & 1 == 1) {
            curve::write(bits, &Vec::from_iter(keys.iter().map(|key| key[component])));
        }
    }
}

/// The blob of a clip that has `packed` beside the tracks of floats that `writer` holds the keys of.
pub fn write_packed(
    mut writer: BlobWriter,
    mut clip: Clip,
    mut packed: Vec<PackedTrack<'_>>,
) -> Result<Vec<u8>, FormatError> {
    if packed.is_empty() {
        return clip.to_blob(writer);
    }
    packed.sort_by_key(|track| (track.node, track.property));
    let mut targets: Vec<_> = packed.iter().map(|track| (track.target, track.node)).collect();
    targets.dedup();
    let mut by_times = BTreeMap::<(&[u32], bool), Vec<_>>::new();
    for track in &packed {
        let header = TrackHeader {
            target: targets.partition_point(|&(_, node)| node < track.node) as u32,
            property: track.property,
            components: track.components(),
            precision: track.precision,
        };
        let key = (bytemuck::cast_slice(&track.times), track.interpolation == Interpolation::Step);
        by_times.entry(key).or_default().push((header, track));
    }
    let section = PackedTracks {
        targets: writer.push(&targets::write(&targets)?),
        timelines: by_times.values().map(|tracks| write_timeline(&mut writer, tracks)).collect(),
    };
    writer.add_section(&section)?;
    // A reader that does not know the section would play half a clip. It refuses a track without keys.
    let none = Keys::new(Span::default(), Span::default(), Interpolation::Step);
    clip.tracks.push(Track::new("", 0, Property::Translation, none));
    clip.to_blob(writer)
}

fn write_timeline(
    writer: &mut BlobWriter,
    tracks: &[(TrackHeader, &PackedTrack<'_>)],
) -> StoredTimeline {
    let (mut bits, mut previous_target, first) = (BitWriter::default(), 0, tracks[0].1);
    for (header, _) in tracks {
        header.write(&mut bits, previous_target);
        previous_target = header.target;
    }
    let mut segments = Vec::new();
    for segment in 0..first.segment_count() {
        segments.push(bits.align() as u32);
        for (header, track) in tracks {
            track.write_segment(&mut bits, header.components, segment);
        }
    }
    StoredTimeline {
        times: match UniformTimes::of(&first.times) {
            Some(uniform) => StoredTimes::Uniform(uniform),
            None => StoredTimes::Listed(writer.push(&first.times)),
        },
        interpolation: first.interpolation,
        track_count: tracks.len() as u32,
        segments: writer.push(&segments),
        bits: writer.push(&bits.finish()),
    }
}
