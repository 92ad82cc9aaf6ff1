//! Clipping, convex hulls and triangulation. In the plane, counter-clockwise turns from x to z.

use glam::{DVec2, DVec3, IVec2};

pub(crate) const X: usize = 0;
pub(super) const Y: usize = 1;
pub(crate) const Z: usize = 2;

/// Calls `keep` for each corner of the part of a convex polygon that lies from `low` to `high` along an axis.
#[inline]
pub(super) fn clip<const AXIS: usize>(
    polygon: &[DVec3],
    [low, high]: [f64; 2],
    mut keep: impl FnMut(DVec3),
) {
    let Some(mut from) = polygon.last().copied() else {
        return;
    };
    for &to in polygon {
        for plane in if from[AXIS] < to[AXIS] { [low, high] } else { [high, low] } {
            if (from[AXIS] - plane) * (to[AXIS] - plane) < 0.0 {
                let mut crossing =
                    from + (to - from) * ((plane - from[AXIS]) / (to[AXIS] - from[AXIS]));
                crossing[AXIS] = plane;
                keep(crossing);
            }
        }
        if (low..=high).contains(&to[AXIS]) {
            keep(to);
        }
        from = to;
    }
}

/// [`clip`], into a buffer.
#[inline]
pub(crate) fn clip_into<const AXIS: usize>(
    polygon: &[DVec3],
    range: [f64; 2],
    part: &mut Vec<DVec3>,
) {
    part.clear();
    clip::<AXIS>(polygon, range, |corner| part.push(corner));
}

/// The extent of nothing.
pub(super) const NO_EXTENT: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// The least and the greatest of an extent and a value.
#[inline]
pub(super) fn widened([low, high]: [f64; 2], value: f64) -> [f64; 2] {
    [if value < low { value } else { low }, if value > high { value } else { high }]
}

pub(crate) fn extent<const AXIS: usize>(polygon: &[DVec3]) -> [f64; 2] {
    polygon.iter().fold(NO_EXTENT, |extent, corner| widened(extent, corner[AXIS]))
}

/// Each edge of a closed outline.
pub(super) fn edges<T: Copy>(outline: &[T]) -> impl Iterator<Item = (T, T)> {
    (1..outline.len() + 1).map(|end| (outline[end - 1], *outline.get(end).unwrap_or(&outline[0])))
}

/// The counter-clockwise convex hull of points from 0 to 2¹⁴, by Andrew's monotone chain. It may be a
/// segment or a point.
pub(super) fn convex_hull(points: &mut Vec<IVec2>) -> Vec<IVec2> {
    points.sort_unstable_by_key(|point| point.x << 16 | point.y);
    points.dedup();
    if points.len() < 3 {
        return points.clone();
    }
    let mut hull = Vec::with_capacity(16);
    for _ in 0..2 {
        let start = hull.len();
        for &point in &*points {
            while let [.., a, b] = hull[start..]
                && turn(a, b, point) <= 0
            {
                hull.pop();
            }
            hull.push(point);
        }
        hull.pop();
        points.reverse();
    }
    hull
}

/// How far along the segment from `a` to `b` its nearest point to `point` is, from 0 to 1.
pub(super) fn nearest_share(a: DVec2, b: DVec2, point: DVec2) -> f64 {
    if a == b { 0.0 } else { ((point - a).dot(b - a) / a.distance_squared(b)).clamp(0.0, 1.0) }
}

/// Twice the triangle's area, positive if it is counter-clockwise. Exact within a tile and its ring.
pub(super) fn turn(a: IVec2, b: IVec2, c: IVec2) -> i32 {
    (b - a).perp_dot(c - a)
}

/// Cuts a simple, counter-clockwise outline into triangles, by taking off its roundest ear each time.
/// Points in a straight line stay corners of triangles. Returns `false` if the outline has no area.
pub(super) fn triangulate(outline: &mut Vec<(u32, IVec2)>, triangles: &mut Vec<[u32; 3]>) -> bool {
    while outline.len() >= 3 {
        let last = outline.len() - 1;
        let ear = |tip| {
            [if tip == 0 { last } else { tip - 1 }, tip, if tip == last { 0 } else { tip + 1 }]
        };
        let (mut best, mut best_roundness) = (None, 0.0);
        for tip in 0..outline.len() {
            let [a, b, c] = ear(tip).map(|corner| outline[corner].1);
            let sides = [a - b, b - c, c - a].map(|side| side.length_squared() as f32);
            let roundness = turn(a, b, c) as f32 / (sides[0] + sides[1] + sides[2]);
            let is_inside = |&(_, point): &(u32, IVec2)| {
                turn(c, a, point) >= 0
                    && turn(a, b, point) >= 0
                    && turn(b, c, point) >= 0
                    && ![a, b, c].contains(&point)
            };
            if roundness > best_roundness && !outline.iter().any(is_inside) {
                (best, best_roundness) = (Some(tip), roundness);
            }
        }
        let Some(tip) = best else {
            return false;
        };
        triangles.push(ear(tip).map(|corner| outline[corner].0));
        outline.remove(tip);
    }
    true
}
