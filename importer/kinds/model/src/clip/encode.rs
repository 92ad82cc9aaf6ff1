//! Stores each track in the fewest bytes that keep it within its tolerance.
//!
//! Keys are dropped and rounded, but never moved to other times. So steps and irregular keys are kept
//! as the author set them, and an error that is measured at the keys holds between them.

use foldhash::{HashMap, HashSet};
use glam::Vec4;
use lodestone_formats::{
    BlobWriter, FormatError,
    animation::{
        Clip, Interpolation, Keys, MAX_PACKED_NAME, PackedTrack, Precision, Property, Track,
        write_packed,
    },
};

use super::keys::{self, bulge, deviation, reduce, widest_turn};
use crate::source::{
    SourceModel,
    clip::{SourceTrack, distance},
};

/// A clip with no more keys than this stays as floats, since packing would save next to nothing.
const FEW_KEYS: usize = 16;
/// What dropping keys may take of a track's tolerance. Rounding gets the rest.
const THINNING_SHARE: f32 = 0.5;
/// The longest step between the frames that are kept.
const MAX_STRIDE: usize = 64;
/// Keys whose dot product is less than this are so near half a turn apart that rounding could reverse it.
const HALF_TURN: f32 = 0.05;
/// A rotation's key is negated where its W is below this, since the projection spreads out towards −1.
const LEAST_W: f32 = -0.5;
/// Steps a sixteenth of the coarsest that might do must be enough, unless floats themselves are too coarse.
const PRECISIONS_TRIED: usize = 16;

pub(super) struct ClipEncoder<'a> {
    model: &'a SourceModel,
    is_small: bool,
    /// How many of the source's tracks have each list of times.
    sharers: HashMap<&'a [u32], usize>,
    /// The times of the tracks that have been packed.
    timelines: HashSet<Vec<u32>>,
    writer: BlobWriter,
    floats: Vec<Track>,
    packed: Vec<PackedTrack<'a>>,
}

/// One way to pack a track.
struct Candidate<'a> {
    track: PackedTrack<'a>,
    error: f32,
    bytes: usize,
}

impl<'a> ClipEncoder<'a> {
    pub fn new(model: &'a SourceModel, tracks: &'a [SourceTrack]) -> Self {
        let mut sharers = HashMap::default();
        for track in tracks {
            *sharers.entry(bits(&track.times)).or_default() += 1;
        }
        Self {
            model,
            is_small: tracks.iter().map(|track| track.times.len()).sum::<usize>() <= FEW_KEYS,
            sharers,
            timelines: HashSet::default(),
            writer: BlobWriter::new(),
            floats: Vec::new(),
            packed: Vec::new(),
        }
    }

    /// Stores a track within `tolerance`, and returns the error that it has.
    pub fn add(&mut self, track: &SourceTrack, tolerance: f32) -> f32 {
        let name = &self.model.nodes[track.node].name;
        let may_pack = !self.is_small && name.len() <= MAX_PACKED_NAME && tolerance > 0.0;
        if may_pack && let Some(best) = self.smallest(track, tolerance) {
            if !self.timelines.contains(bits(&best.track.times)) {
                self.timelines.insert(bits(&best.track.times).into());
            }
            self.packed.push(best.track);
            return best.error;
        }
        let (keys, error) = self.write_floats(track, tolerance);
        self.floats.push(Track::new(name, track.node as u32, track.property, keys));
        error
    }

    /// Writes the keys that it takes to stay within `tolerance`, and returns them with their error.
    pub fn write_floats(&mut self, track: &SourceTrack, tolerance: f32) -> (Keys, f32) {
        let bulge = bulge(widest_turn(track, &every(track, 1)));
        let kept = reduce(track, tolerance / bulge);
        let error = deviation(track, &kept, tolerance).map_or(tolerance, |error| error * bulge);
        (keys::write(&mut self.writer, track, &kept), error)
    }

    pub fn finish(mut self, mut clip: Clip) -> Result<Vec<u8>, FormatError> {
        self.floats.sort_by_key(|track| (track.node, track.property));
        clip.tracks = self.floats;
        write_packed(self.writer, clip, self.packed)
    }

    /// The best of all keys, of every second, fourth or later one, and of only those that matter.
    fn smallest(&self, track: &SourceTrack, tolerance: f32) -> Option<Candidate<'a>> {
        let all = every(track, 1);
        if all.len() <= 2 {
            return self.pack(track, &all, 0.0, tolerance, 1);
        }
        let bulge = bulge(widest_turn(track, &all));
        let limit = tolerance * THINNING_SHARE / bulge;
        let thinned = |kept: Vec<usize>| Some((deviation(track, &kept, limit)? * bulge, kept));
        let sharers = self.sharers.get(bits(&track.times)).copied().unwrap_or(1);

        let strides = (1..=MAX_STRIDE.ilog2()).map(|power| every(track, 1 << power));
        let strided = strides.take_while(|kept| kept.len() > 2).map_while(thinned).last();
        let strided =
            strided.and_then(|(error, kept)| self.pack(track, &kept, error, tolerance, sharers));
        let whole = self.pack(track, &all, 0.0, tolerance, sharers);
        let best = whole.into_iter().chain(strided).min_by_key(|candidate| candidate.bytes);

        // Times of its own cost four bytes a key, so they seldom pay for a baked track.
        let kept = reduce(track, limit);
        let least_bytes = PackedTrack::TIMELINE_BYTES + 4 * kept.len();
        if kept.len() == all.len() || best.as_ref().is_some_and(|best| best.bytes <= least_bytes) {
            return best;
        }
        let sparse =
            thinned(kept).and_then(|(error, kept)| self.pack(track, &kept, error, tolerance, 1));
        best.into_iter().chain(sparse).min_by_key(|candidate| candidate.bytes)
    }

    /// Rounds the keys numbered `kept` as coarsely as what `thinning` has left of `tolerance` allows.
    /// `sharers` is how many tracks might use the same times.
    fn pack(
        &self,
        track: &SourceTrack,
        kept: &[usize],
        thinning: f32,
        tolerance: f32,
        sharers: usize,
    ) -> Option<Candidate<'a>> {
        let (property, turn) = (track.property, widest_turn(track, kept));
        if turn < HALF_TURN {
            return None;
        }
        // Bits are cheap for a track of few keys, and those are poses that the author set, such as a shut door.
        let care =
            if kept.len() > 1 { (kept.len() as f32 / FEW_KEYS as f32).min(1.0) } else { 1.0 };
        let limit = (tolerance - thinning) * care / bulge(turn);
        let values = values_to_round(track, kept);
        // Rounding one component errs by half a step, which turns a rotation by at least twice that.
        let coarsest = if property == Property::Rotation { limit } else { 2.0 * limit };
        let mut keys = Vec::with_capacity(values.len());
        let (precision, rounding) =
            Precision::from_step(coarsest).take(PRECISIONS_TRIED).find_map(|precision| {
                keys.clear();
                let rounding = values.iter().try_fold(0.0f32, |most, &value| {
                    let key = precision.quantize(property, value.into())?;
                    keys.push(key);
                    let gap = distance(property, precision.restore(property, key).into(), value);
                    (gap <= limit).then_some(most.max(gap))
                });
                Some((precision, rounding?))
            })?;

        let packed = PackedTrack {
            target: &self.model.nodes[track.node].name,
            node: track.node as u32,
            property,
            // So that all tracks of one key share a timeline.
            interpolation: if kept.len() > 1 { track.interpolation } else { Interpolation::Linear },
            times: kept.iter().map(|&key| track.times[key]).collect(),
            precision,
            keys,
        };
        let bytes = if track.times.len() <= 2 {
            // It has no rival.
            0
        } else if self.timelines.contains(bits(&packed.times)) {
            packed.key_bytes()
        } else {
            // Most sharers keep all of their keys, and perhaps none thins them as this one does.
            let users = if kept.len() == track.times.len() { sharers } else { 1 };
            packed.key_bytes() + packed.time_bytes() / sharers + PackedTrack::TIMELINE_BYTES / users
        };
        Some(Candidate { track: packed, error: thinning + rounding * bulge(turn), bytes })
    }
}

/// The numbers of the first key, of each that is `stride` further on, and of the last.
fn every(track: &SourceTrack, stride: usize) -> Vec<usize> {
    let last = track.times.len() - 1;
    (0..last).step_by(stride).chain([last]).collect()
}

/// The values of the keys numbered `kept`. Rotations get the signs with which they are rounded best.
fn values_to_round(track: &SourceTrack, kept: &[usize]) -> Vec<Vec4> {
    let mut values: Vec<Vec4> = kept.iter().map(|&key| track.values[key]).collect();
    if track.property == Property::Rotation {
        let mut sign = values.iter().map(|value| value.w).sum::<f32>().signum();
        for value in &mut values {
            if value.w * sign < LEAST_W {
                sign = -sign;
            }
            *value *= sign;
        }
    }
    values
}

/// Times in a form that can be hashed.
fn bits(times: &[f32]) -> &[u32] {
    bytemuck::cast_slice(times)
}
