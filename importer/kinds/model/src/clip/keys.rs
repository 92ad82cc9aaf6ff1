//! Cuts a track's keys to a range, and drops those that their neighbours imply.

use glam::Vec4;
use lodestone_formats::{
    BlobWriter,
    animation::{Interpolation, Keys, Property},
};

use crate::source::{
    clip::{SourceTrack, distance, dot, mix},
    transform::unit_rotation,
};

/// The keys in `start..=end`, moved so that `start` is at `delay`. Their times rise, and rotations are
/// unit quaternions that never change hemisphere.
pub(super) fn cut(whole: &SourceTrack, [start, end]: [f32; 2], delay: f32) -> SourceTrack {
    // Many clips can be cut from one take, so each copies only its own keys and their neighbours.
    let after = |time: f32| whole.times.partition_point(|&key| key <= time);
    let near = after(start).saturating_sub(1)..whole.times.len().min(after(end) + 1);
    let mut track = SourceTrack {
        times: whole.times[near.clone()].to_vec(),
        values: whole.values[near].to_vec(),
        ..*whole
    };
    if track.property == Property::Rotation {
        let mut previous = Vec4::W;
        for value in &mut track.values {
            let unit = Vec4::from(unit_rotation(value.to_array()));
            previous = if dot(unit, previous) < 0.0 { -unit } else { unit };
            *value = previous;
        }
    }
    let mut part = SourceTrack { times: vec![delay], values: vec![sample(&track, start)], ..track };
    let keys = track.times.iter().copied().zip(track.values.iter().copied());
    let inside = keys.filter(|&(time, _)| start < time && time <= end);
    let runs_on = track.times.last().is_some_and(|&last| last > end) && !track.times.contains(&end);
    for (time, value) in inside.chain((runs_on && end > start).then(|| (end, sample(&track, end))))
    {
        push(&mut part, time - start + delay, value);
    }
    part
}

/// Adds a key. One at the time of the last is a jump, and the last then ends an instant before it.
fn push(track: &mut SourceTrack, time: f32, value: Vec4) {
    let last = track.times.len() - 1;
    if time <= track.times[last] {
        let before = time.next_down();
        if last == 0 || track.times[last - 1] >= before {
            track.values[last] = value;
            return;
        }
        (track.times[last], track.values[last]) = (before, sample(track, before));
    }
    track.times.push(time);
    track.values.push(value);
}

/// Stores the keys numbered `kept` as floats.
pub(super) fn write(writer: &mut BlobWriter, track: &SourceTrack, kept: &[usize]) -> Keys {
    let times: Vec<f32> = kept.iter().map(|&key| track.times[key]).collect();
    let (mut values, mut previous) = (Vec::new(), track.values[0]);
    for &key in kept {
        let value = track.values[key];
        let flips = track.property == Property::Rotation && dot(value, previous) < 0.0;
        previous = if flips { -value } else { value };
        values.extend(&previous.to_array()[..track.property.width()]);
    }
    Keys::new(writer.push(&times), writer.push::<f32>(&values), track.interpolation)
}

/// The furthest that the track gets from its first value.
pub(super) fn spread(track: &SourceTrack) -> f32 {
    let gaps = track.values.iter().map(|&value| distance(track.property, value, track.values[0]));
    gaps.fold(0.0, f32::max)
}

/// The furthest that a dropped key is from the curve through those that are `kept`, unless it is over
/// `limit`. That is also the most between keys, but for a rotation's [`bulge`].
pub(super) fn deviation(track: &SourceTrack, kept: &[usize], limit: f32) -> Option<f32> {
    let mut most = 0.0f32;
    for (place, &start) in kept.iter().enumerate() {
        let end = kept.get(place + 1).copied();
        let mixed_to = end.filter(|_| track.interpolation != Interpolation::Step);
        for key in start + 1..end.unwrap_or(track.times.len()) {
            let time = track.times[key];
            let found =
                mixed_to.map_or(track.values[start], |end| between(track, start, end, time));
            let gap = distance(track.property, found, track.values[key]);
            most = most.max((gap <= limit).then_some(gap)?);
        }
    }
    Some(most)
}

/// The least cosine of half the turn from one of these keys to the next, and 1 if nothing turns.
pub(super) fn widest_turn(track: &SourceTrack, keys: &[usize]) -> f32 {
    if track.property != Property::Rotation || track.interpolation == Interpolation::Step {
        return 1.0;
    }
    let turns = keys.array_windows().map(|&[from, to]| dot(track.values[from], track.values[to]));
    turns.map(f32::abs).fold(1.0, f32::min)
}

/// How many times as far apart two arcs can be in their middles as at their ends, from [`widest_turn`].
pub(super) fn bulge(cosine: f32) -> f32 {
    (2.0 / (1.0 + cosine)).sqrt()
}

/// The keys that it takes to stay within `tolerance`, by Ramer, Douglas and Peucker's splitting at the
/// worst key. The unit is radians for a rotation, else the property's own.
pub(super) fn reduce(track: &SourceTrack, tolerance: f32) -> Vec<usize> {
    /// A longer run is split in the middle, which bounds the time that noise can take.
    const LONG_RUN: usize = 1024;
    let (values, last) = (&track.values, track.values.len() - 1);
    let gap = |a: Vec4, b: Vec4| distance(track.property, a, b);
    if spread(track) <= tolerance {
        return vec![0];
    }
    let mut kept = vec![0];
    if track.interpolation == Interpolation::Step {
        kept.extend((1..=last).filter(|&key| values[key] != values[key - 1]));
        return kept;
    }
    let mut ends = vec![last];
    while let Some(&end) = ends.last() {
        let start = kept[kept.len() - 1];
        let errors = (start + 1..end)
            .map(|key| (gap(between(track, start, end, track.times[key]), values[key]), key));
        match errors.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((error, key)) if error > tolerance => {
                ends.push(if end - start > LONG_RUN { start.midpoint(end) } else { key });
            }
            _ => kept.extend(ends.pop()),
        }
    }
    kept
}

fn sample(track: &SourceTrack, time: f32) -> Vec4 {
    let next = track.times.partition_point(|&key| key <= time);
    if next == 0 || next == track.times.len() || track.interpolation == Interpolation::Step {
        return track.values[next.saturating_sub(1)];
    }
    between(track, next - 1, next, time)
}

/// The value at `time` if `first` and `second` were neighbouring keys.
fn between(track: &SourceTrack, first: usize, second: usize, time: f32) -> Vec4 {
    let share = (time - track.times[first]) / (track.times[second] - track.times[first]);
    mix(track.property, track.values[first], track.values[second], share)
}
