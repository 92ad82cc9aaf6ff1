//! The value between two keys.
//!
//! The importer measures its errors with the function that the runtime plays with. It uses only
//! arithmetic and square roots, so its result is the same on every processor.

use std::array;

use super::Property;

/// The series is as exact as a float for quaternions whose dot product is above this.
const NARROW: f32 = 0.92;

/// The value `share` of the way from one key to the next. Rotations are of unit length.
#[inline(always)]
pub fn mix(property: Property, from: [f32; 4], to: [f32; 4], share: f32) -> [f32; 4] {
    if property == Property::Rotation {
        slerp(from, to, share)
    } else {
        array::from_fn(|at| from[at] + (to[at] - from[at]) * share)
    }
}

/// Between unit quaternions, along the shorter arc.
#[inline(always)]
fn slerp(from: [f32; 4], to: [f32; 4], share: f32) -> [f32; 4] {
    let cosine = dot(from, to);
    if cosine > NARROW {
        slerp_narrow(from, to, cosine, share)
    } else {
        slerp_wide(from, to, share)
    }
}

/// By the series of David Eberly's "A Fast and Accurate Algorithm for Computing SLERP". Its factors
/// depend only on `share`, so a loop over tracks works them out once.
#[inline(always)]
fn slerp_narrow(from: [f32; 4], to: [f32; 4], cosine: f32, share: f32) -> [f32; 4] {
    let (x, square) = (cosine - 1.0, (cosine - 1.0) * (cosine - 1.0));
    let weight = |share: f32| {
        let ratio = |n: f32| (share * share - n * n) * (1.0 / (n * (2.0 * n + 1.0)));
        let first = share * ratio(1.0);
        let second = first * ratio(2.0);
        let third = second * ratio(3.0);
        share + (first * x + square * (second + third * x + third * ratio(4.0) * square))
    };
    let (earlier, later) = (weight(1.0 - share), weight(share));
    array::from_fn(|at| from[at] * earlier + to[at] * later)
}

/// The widest arc is narrow once it has been halved twice.
#[cold]
fn slerp_wide(mut from: [f32; 4], mut to: [f32; 4], mut share: f32) -> [f32; 4] {
    if dot(from, to) < 0.0 {
        to = to.map(|part| -part);
    }
    for _ in 0..2 {
        let middle = normalize(array::from_fn(|at| from[at] + to[at]));
        (from, to, share) =
            if share < 0.5 { (from, middle, 2.0 * share) } else { (middle, to, 2.0 * share - 1.0) };
    }
    slerp_narrow(from, to, dot(from, to), share)
}

#[inline]
pub(super) fn dot(a: [f32; 4], b: [f32; 4]) -> f32 {
    (a[0] * b[0] + a[2] * b[2]) + (a[1] * b[1] + a[3] * b[3])
}

#[inline]
pub(super) fn normalize(quaternion: [f32; 4]) -> [f32; 4] {
    let length = dot(quaternion, quaternion).sqrt();
    quaternion.map(|part| part / length)
}
