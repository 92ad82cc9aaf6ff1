//! Packed tracks as they are stored, and reading them in place. `docs/format.md` gives every bit.
//!
//! Tracks with the same times share a timeline, which is searched once for a pose. Its keys are cut into
//! segments that each hold a stretch of all its tracks, so a pose reads one short run of bytes.

use rkyv::{Archive, Deserialize, Serialize};

use super::{
    Clip, Interpolation, Property,
    bits::{BitReader, BitWriter, PADDING},
    curve::{self, SEGMENT_INTERVALS},
    mix::mix,
    precision::Precision,
    times::{Moment, Times, UniformTimes},
};
use crate::{Blob, FormatError, Section, Span, error::ensure};

/// The tracks of a clip that are not in its descriptor.
#[derive(Clone, Debug, Default, Archive, Serialize, Deserialize)]
pub(super) struct PackedTracks {
    /// The names and numbers of their nodes.
    pub targets: Span,
    pub timelines: Vec<StoredTimeline>,
}

impl Section for PackedTracks {
    const TAG: [u8; 4] = *b"pack";
}

#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub(super) struct StoredTimeline {
    pub times: StoredTimes,
    pub interpolation: Interpolation,
    pub track_count: u32,
    /// A [`TrackHeader`] for each track, then the segments.
    pub bits: Span,
    /// The byte of `bits` at which each segment starts, as `u32`.
    pub segments: Span,
}

#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub(super) enum StoredTimes {
    Uniform(UniformTimes),
    /// Seconds as `f32`.
    Listed(Span),
}

/// What holds for a packed track in every segment.
#[derive(Clone, Copy)]
pub(super) struct TrackHeader {
    /// Its place among the packed tracks' targets.
    pub target: u32,
    pub property: Property,
    /// A bit for each component that has a curve. The others are zero.
    pub components: u8,
    pub precision: Precision,
}

/// In place of the step from one track's target to the next: the step follows as a number.
const LONG_STEP: u32 = 3;

impl TrackHeader {
    pub fn write(&self, bits: &mut BitWriter, previous_target: u32) {
        let step = self.target - previous_target;
        let property = match self.property {
            Property::Translation => 0,
            Property::Rotation => 1,
            Property::Scale => 2,
            Property::Weight(_) => 3,
        };
        bits.put(step.min(LONG_STEP).into(), 2);
        bits.put(property, 2);
        bits.put(self.components.into(), 3);
        if self.components != 0 {
            bits.put(self.precision.0.into(), 8);
        }
        if step >= LONG_STEP {
            bits.put_number(step - LONG_STEP);
        }
        if let Property::Weight(number) = self.property {
            bits.put_number(number);
        }
    }

    #[inline(always)]
    fn read(bits: &mut BitReader<'_>, previous_target: u32) -> Self {
        let word = bits.word_at(bits.position);
        let (mut step, components) = (word as u32 & 3, (word >> 4) as u8 & 7);
        bits.position += if components == 0 { 7 } else { 15 };
        if step == LONG_STEP {
            step += bits.take_number();
        }
        let property = match word >> 2 & 3 {
            0 => Property::Translation,
            1 => Property::Rotation,
            2 => Property::Scale,
            _ => Property::Weight(bits.take_number()),
        };
        let precision = Precision((word >> 7) as u8);
        Self { target: previous_target.saturating_add(step), property, components, precision }
    }

    /// The track's keys at both ends of an interval of the segment that `bits` is in.
    #[inline(always)]
    fn keys(&self, bits: &mut BitReader<'_>, intervals: usize, interval: usize) -> [[i32; 3]; 2] {
        let [x, y, z] = self.read_components(|| curve::read(bits, intervals, interval));
        [[x[0], y[0], z[0]], [x[1], y[1], z[1]]]
    }

    /// The key of a track that has only one.
    #[inline(always)]
    fn only_key(&self, bits: &mut BitReader<'_>) -> [i32; 3] {
        self.read_components(|| curve::read_only_key(bits))
    }

    #[inline(always)]
    fn read_components<T: Default>(&self, mut read: impl FnMut() -> T) -> [T; 3] {
        let mut components: [T; 3] = Default::default();
        for (at, component) in components.iter_mut().enumerate() {
            if self.components >> at & 1 == 1 {
                *component = read();
            }
        }
        components
    }
}

/// A timeline with its bytes.
pub(super) struct Timeline<'a> {
    pub times: Times<'a>,
    pub interpolation: Interpolation,
    track_count: u32,
    bits: &'a [u8],
    segments: &'a [u32],
}

impl<'a> Timeline<'a> {
    #[inline]
    pub fn new(stored: &StoredTimeline, blob: &'a Blob<Clip>) -> Result<Self, FormatError> {
        Ok(Self {
            times: match stored.times {
                StoredTimes::Uniform(uniform) => Times::Uniform(uniform),
                StoredTimes::Listed(span) => Times::Listed(blob.slice(span)?),
            },
            interpolation: stored.interpolation,
            track_count: stored.track_count,
            bits: blob.slice(stored.bits)?,
            segments: blob.slice(stored.segments)?,
        })
    }

    /// Checks that the counts and the bits agree, in time that follows the number of bytes.
    pub fn check(&self, target_count: usize) -> Result<(), FormatError> {
        const INVALID: &str = "a clip's packed keys are invalid";
        let (end, intervals) = (self.bits.len().saturating_sub(PADDING), self.intervals());
        ensure(
            self.segments.len() == intervals.div_ceil(SEGMENT_INTERVALS).max(1)
                && (1..=end as u64 * 2).contains(&u64::from(self.track_count))
                && self.times.are_valid(),
            INVALID,
        )?;
        let mut bits = BitReader::new(self.bits, 0);
        for header in self.headers_from(&mut bits) {
            // A track that took no bits in a segment could claim any number of keys.
            let takes_bits = header.components != 0 || intervals == 0;
            let fits = header.components >> header.property.width() == 0;
            ensure((header.target as usize) < target_count && takes_bits && fits, INVALID)?;
        }
        for (segment, &start) in self.segments.iter().enumerate() {
            ensure(bits.next_byte() == u64::from(start) && start as usize <= end, INVALID)?;
            bits = BitReader::new(self.bits, start);
            for header in self.headers_from(&mut BitReader::new(self.bits, 0)) {
                if intervals == 0 {
                    header.only_key(&mut bits);
                } else {
                    header.keys(&mut bits, self.intervals_of(segment), 0);
                }
            }
        }
        ensure(bits.next_byte() == end as u64, INVALID)
    }

    pub fn headers(&self) -> Vec<TrackHeader> {
        self.headers_from(&mut BitReader::new(self.bits, 0)).collect()
    }

    /// Calls `set` with each track and its value at a moment of a timeline that has been checked.
    #[inline]
    pub fn sample(&self, moment: Moment, mut set: impl FnMut(&TrackHeader, [f32; 4])) {
        if self.intervals() == 0 {
            let mut bits = BitReader::new(self.bits, self.segments[0]);
            for header in self.headers_from(&mut BitReader::new(self.bits, 0)) {
                set(&header, header.precision.restore(header.property, header.only_key(&mut bits)));
            }
            return;
        }
        // The last key starts no interval, so it is read as the end of the one before.
        let interval = moment.key.min(self.intervals() - 1);
        let (segment, is_last) = (interval / SEGMENT_INTERVALS, moment.key > interval);
        let (intervals, interval) = (self.intervals_of(segment), interval % SEGMENT_INTERVALS);
        let mut bits = BitReader::new(self.bits, self.segments[segment]);
        for header in self.headers_from(&mut BitReader::new(self.bits, 0)) {
            let TrackHeader { property, precision, .. } = header;
            let [earlier, later] = header.keys(&mut bits, intervals, interval);
            let mut value = precision.restore(property, if is_last { later } else { earlier });
            if moment.share > 0.0 {
                value = mix(property, value, precision.restore(property, later), moment.share);
            }
            set(&header, value);
        }
    }

    #[inline]
    fn headers_from(&self, bits: &mut BitReader<'_>) -> impl Iterator<Item = TrackHeader> {
        let mut target = 0;
        (0..self.track_count).map(move |_| {
            let header = TrackHeader::read(bits, target);
            target = header.target;
            header
        })
    }

    #[inline]
    fn intervals(&self) -> usize {
        self.times.len().saturating_sub(1)
    }

    #[inline]
    fn intervals_of(&self, segment: usize) -> usize {
        (self.intervals() - segment * SEGMENT_INTERVALS).min(SEGMENT_INTERVALS)
    }
}
