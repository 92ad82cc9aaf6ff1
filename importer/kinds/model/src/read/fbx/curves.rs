//! Turns the keys of FBX curves into linear keys that follow the curves.
//!
//! ufbx gives a track's values at the author's keys. What lies between and beyond them is sampled here:
//! more finely where the curve bends, so that neither a slow ease nor a fast spin is lost.

use glam::Vec4;
use lodestone_engine::Result;
use lodestone_formats::animation::Property;
use ufbx::{AnimCurve, ExtrapolationMode, Interpolation};

use crate::source::{
    clip::{MIN_SAMPLE_STEP, SAMPLE_ERROR, distance, mix},
    errors::too_large,
};

/// Keys this near were baked frame by frame. Their Euler angles may flip from one to the next, and the
/// curve between two such keys is not what the author saw.
const BAKED_STEP: f64 = 1.0 / 19.5;
/// How far samples may stray from a rotation, in radians.
const ANGLE_ERROR: f32 = 1e-5;
/// Spherical mixing takes the short way round, so keys are kept well under half a turn apart.
const MAX_ANGLE: f32 = 1.5;
/// Where a span is split. At a half, a whole number of turns would look like no motion at all.
const SPLIT: f64 = 0.481_211_825;
/// The seconds that a jump takes.
const JUMP: f64 = 1e-4;
const MAX_KEYS: usize = 1 << 22;

/// A time on the author's timeline, and a value.
pub(super) type Key = (f64, Vec4);

/// One property of one node over a take.
pub(super) struct Curve<'a> {
    pub property: Property,
    /// The take's first and last second.
    pub range: [f64; 2],
    pub value_at: &'a dyn Fn(f64) -> Vec4,
}

impl Curve<'_> {
    /// Completes the `keys` that ufbx baked from `sources`.
    pub fn sample(&self, mut keys: Vec<Key>, sources: &[&AnimCurve]) -> Result<Vec<Key>> {
        let mut beyond = Vec::new();
        for source in sources {
            extrapolated_times(source, self.range, &mut beyond)?;
        }
        if !beyond.is_empty() {
            keys.extend(beyond.into_iter().map(|time| self.key(time)));
            keys.sort_by(|a, b| a.0.total_cmp(&b.0));
            keys.dedup_by(|next, kept| next.0 - kept.0 < JUMP / 4.0);
        }
        let Some(&first) = keys.first() else {
            return Ok(keys);
        };
        let tolerance = if self.property == Property::Rotation {
            ANGLE_ERROR
        } else {
            let noise = |value: Vec4| value.length() * 4.0 * f32::EPSILON;
            let shares = keys
                .iter()
                .map(|&(_, value)| (value.distance(first.1) * SAMPLE_ERROR).max(noise(value)));
            shares.fold(1e-9, f32::max)
        };
        let mut samples = vec![first];
        for &[from, to] in keys.array_windows() {
            if to.0 - from.0 > BAKED_STEP && to.0 > self.range[0] && from.0 < self.range[1] {
                self.refine([from, self.split(from, to), to], tolerance, &mut samples)?;
            }
            samples.push(to);
        }
        Ok(samples)
    }

    /// Adds the samples that are needed between `from` and `to`, given one near the middle.
    fn refine(&self, keys: [Key; 3], tolerance: f32, samples: &mut Vec<Key>) -> Result<()> {
        let [from, middle, to] = keys;
        check_count(samples.len())?;
        for (from, to, is_first) in [(from, middle, true), (middle, to, false)] {
            let matters = to.0 > self.range[0] && from.0 < self.range[1];
            if matters && to.0 - from.0 > f64::from(MIN_SAMPLE_STEP) {
                let probe = self.split(from, to);
                let straight = mix(self.property, from.1, to.1, SPLIT as f32);
                let is_wide = self.property == Property::Rotation
                    && distance(self.property, from.1, to.1) > MAX_ANGLE;
                if is_wide || distance(self.property, straight, probe.1) > tolerance {
                    self.refine([from, probe, to], tolerance, samples)?;
                }
            }
            samples.extend(is_first.then_some(middle));
        }
        Ok(())
    }

    fn split(&self, from: Key, to: Key) -> Key {
        self.key(from.0 + (to.0 - from.0) * SPLIT)
    }

    fn key(&self, time: f64) -> Key {
        (time, (self.value_at)(time))
    }
}

/// Adds the times at which a curve that cycles or keeps its slope needs keys, outside its own.
fn extrapolated_times(
    curve: &AnimCurve,
    [start, end]: [f64; 2],
    times: &mut Vec<f64>,
) -> Result<()> {
    let (Some(first), Some(last)) = (curve.keyframes.first(), curve.keyframes.last()) else {
        return Ok(());
    };
    let period = last.time - first.time;
    let is_stepped = |key: &ufbx::Keyframe| {
        use Interpolation::{ConstantNext, ConstantPrev};
        matches!(key.interpolation, ConstantPrev | ConstantNext)
    };
    let has_steps = curve.keyframes.iter().any(is_stepped);
    let sides = [
        (&curve.pre_extrapolation, -1.0, first.time - start),
        (&curve.post_extrapolation, 1.0, end - last.time),
    ];
    for (extrapolation, direction, reach) in sides {
        if extrapolation.mode == ExtrapolationMode::Constant || reach <= 0.0 {
            continue;
        }
        times.extend([start, end]);
        if extrapolation.mode == ExtrapolationMode::Slope || period < JUMP {
            continue;
        }
        let cycles = (reach / period).ceil() as usize;
        // A negative count repeats for ever.
        let cycles = usize::try_from(extrapolation.repeat_count).map_or(cycles, |n| n.min(cycles));
        check_count(cycles.saturating_mul(curve.keyframes.len()).saturating_add(times.len()))?;
        for cycle in 1..=cycles {
            let begin = first.time + direction * cycle as f64 * period;
            let is_reversed = extrapolation.mode == ExtrapolationMode::Mirror && cycle % 2 == 1;
            for key in &curve.keyframes {
                let offset = key.time - first.time;
                let time = begin + if is_reversed { period - offset } else { offset };
                times.push(time);
                // The value may jump here, so it is taken on both sides.
                if has_steps || offset == 0.0 || offset == period {
                    times.extend([time - JUMP, time + JUMP]);
                }
            }
        }
    }
    Ok(())
}

fn check_count(keys: usize) -> Result<()> {
    if keys > MAX_KEYS {
        return Err(too_large(format!("a curve takes over {MAX_KEYS} keys"))
            .help("shorten the take, or bake it before exporting"));
    }
    Ok(())
}
