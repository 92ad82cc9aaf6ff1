//! Cuts a track's keys to a range, and drops those that their neighbours imply.

use glam::Vec4;
use lodestone_formats::{
    BlobWriter,
    animation::{Interpolation, Keys, Property},
};

use crate::source::{
    clip::{SourceTrack, distance, mix},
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
            previous = if unit.dot(previous) < 0.0 { -unit } else { unit };
            *value = previous;
        }
    }
    let (mut times, mut values) = (vec![delay], vec![sample(&track, start)]);
    let keys = track.times.iter().copied().zip(track.values.iter().copied());
    let inside = keys.filter(|&(time, _)| start < time && time <= end);
    let runs_on = track.times.last().is_some_and(|&last| last > end) && !track.times.contains(&end);
    for (time, value) in inside.chain((runs_on && end > start).then(|| (end, sample(&track, end))))
    {
        // Two keys at one time are a jump.
        times.push((time - start + delay).max(times[times.len() - 1].next_up()));
        values.push(value);
    }
    SourceTrack { times, values, ..track }
}

/// Stores the keys that it takes to stay within `tolerance`: radians for a rotation, else the
/// property's own unit.
pub(super) fn write(writer: &mut BlobWriter, track: &SourceTrack, tolerance: f32) -> Keys {
    let kept = reduce(track, tolerance);
    let times: Vec<f32> = kept.iter().map(|&key| track.times[key]).collect();
    let (mut values, mut previous) = (Vec::new(), track.values[0]);
    for &key in &kept {
        let value = track.values[key];
        let flips = track.property == Property::Rotation && value.dot(previous) < 0.0;
        previous = if flips { -value } else { value };
        values.extend(&previous.to_array()[..track.property.width()]);
    }
    Keys::new(writer.push(&times), writer.push::<f32>(&values), track.interpolation)
}

/// The keys to keep, by Ramer, Douglas and Peucker's splitting at the worst key.
fn reduce(track: &SourceTrack, tolerance: f32) -> Vec<usize> {
    /// A longer run is split in the middle, which bounds the time that noise can take.
    const LONG_RUN: usize = 1024;
    let (values, last) = (&track.values, track.values.len() - 1);
    let gap = |a: Vec4, b: Vec4| distance(track.property, a, b);
    if values.iter().all(|&value| gap(value, values[0]) <= tolerance) {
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
