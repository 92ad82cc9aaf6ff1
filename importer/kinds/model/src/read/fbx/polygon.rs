//! Cuts a polygon with very many corners into triangles, by clipping ears (Meisters, 1975).
//!
//! ufbx does the same in a time that grows with the square of the corners. Here the ear with the
//! shortest cut goes first, which keeps ears small, and a k-d tree holds only the corners that can
//! still lie in one.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

use glam::{DVec2, DVec3};

/// Up to this many corners, ufbx is as quick.
pub(super) const MANY_CORNERS: u32 = 128;

/// Triangles as places in `corners`, wound as the polygon is. One that crosses itself is covered somehow.
pub(super) fn triangulate(corners: &[DVec3]) -> Vec<[u32; 3]> {
    let mut outline = Outline::new(flatten(corners));
    let count = corners.len();
    let mut ears = BinaryHeap::from_iter((0..count).filter_map(|corner| outline.candidate(corner)));
    let mut triangles = Vec::with_capacity(count - 2);
    let mut survivor = 0;
    while triangles.len() < count - 2 {
        let corner = match ears.pop() {
            // A corner is queued again whenever a neighbour is clipped, so older entries are skipped.
            Some(candidate @ Reverse((_, corner)))
                if outline.candidate(corner) == Some(candidate) && outline.is_ear(corner) =>
            {
                corner
            }
            Some(_) => continue,
            // Only a polygon that crosses itself or has no area runs out of ears.
            None => survivor,
        };
        let [before, after] = outline.clip(corner);
        triangles.push([before, corner, after].map(|corner| corner as u32));
        ears.extend([before, after].into_iter().filter_map(|corner| outline.candidate(corner)));
        survivor = outline.neighbours[after].map_or(after, |[_, next]| next);
    }
    triangles
}

/// The corners as seen from the front, so that they run counter-clockwise.
fn flatten(corners: &[DVec3]) -> Vec<DVec2> {
    let offsets = || corners.iter().map(|&corner| corner - corners[0]);
    let area: DVec3 = offsets().zip(offsets().skip(1)).map(|(a, b)| a.cross(b)).sum();
    // Leaving out one coordinate is exact, so corners in a line stay in a line.
    let axis = if area.is_finite() { area.abs().max_position() } else { 0 };
    let flat = |at: DVec3| DVec2::new(at[(axis + 1) % 3], at[(axis + 2) % 3] * area[axis].signum());
    offsets().map(flat).collect()
}

/// What is left of the polygon.
struct Outline {
    points: Vec<DVec2>,
    /// For each corner that is left, the one before it and the one after it.
    neighbours: Vec<Option<[usize; 2]>>,
    reflex: KdTree,
}

impl Outline {
    fn new(points: Vec<DVec2>) -> Self {
        let count = points.len();
        let around = |corner: usize| [(corner + count - 1) % count, (corner + 1) % count];
        let is_reflex = |&corner: &usize| {
            let [before, after] = around(corner);
            !is_left_turn([points[before], points[corner], points[after]])
        };
        Self {
            reflex: KdTree::new((0..count).filter(is_reflex).collect(), &points),
            neighbours: (0..count).map(|corner| Some(around(corner))).collect(),
            points,
        }
    }

    fn triangle(&self, corner: usize) -> Option<[DVec2; 3]> {
        let [before, after] = self.neighbours[corner]?;
        Some([before, corner, after].map(|corner| self.points[corner]))
    }

    /// A corner that may be an ear, ordered by the length of its cut.
    fn candidate(&self, corner: usize) -> Option<Reverse<(u64, usize)>> {
        let [a, b, c] = self.triangle(corner)?;
        if a == b || b == c || c == a {
            return Some(Reverse((0, corner)));
        }
        is_left_turn([a, b, c]).then(|| Reverse((a.distance_squared(c).to_bits(), corner)))
    }

    /// Whether no other corner lies in the triangle of a candidate.
    fn is_ear(&self, corner: usize) -> bool {
        self.triangle(corner).is_some_and(|triangle| {
            let all = 0..self.reflex.corners.len();
            !is_left_turn(triangle) || !self.reflex.has_any_in(&triangle, all, &self.points)
        })
    }

    /// Takes a corner out, and returns its neighbours.
    fn clip(&mut self, corner: usize) -> [usize; 2] {
        let [before, after] = self.neighbours[corner].take().unwrap_or_default();
        for (neighbour, side, other) in [(before, 1, after), (after, 0, before)] {
            if let Some(links) = &mut self.neighbours[neighbour] {
                links[side] = other;
            }
        }
        for changed in [before, corner, after] {
            if self.triangle(changed).is_none_or(is_left_turn) {
                self.reflex.remove(changed);
            }
        }
        [before, after]
    }
}

fn is_left_turn([a, b, c]: [DVec2; 3]) -> bool {
    (b - a).perp_dot(c - b) > 0.0
}

/// A k-d tree of corners. Each node is a range of `corners`, and is stored at the middle of it.
struct KdTree {
    corners: Vec<usize>,
    boxes: Vec<[DVec2; 2]>,
    /// For each node, how many of its corners are left.
    counts: Vec<usize>,
    /// For each corner that is left in the tree, its place in `corners`.
    places: Vec<Option<usize>>,
}

impl KdTree {
    fn new(corners: Vec<usize>, points: &[DVec2]) -> Self {
        let count = corners.len();
        let mut tree = Self {
            corners,
            boxes: vec![[DVec2::ZERO; 2]; count],
            counts: vec![0; count],
            places: vec![None; points.len()],
        };
        tree.build(0..count, points);
        tree
    }

    fn build(&mut self, node: Range<usize>, points: &[DVec2]) {
        if node.is_empty() {
            return;
        }
        let (middle, corners) = (node.start.midpoint(node.end), &mut self.corners[node.clone()]);
        let [min, max] = corners.iter().fold([DVec2::MAX, DVec2::MIN], |[min, max], &corner| {
            [min.min(points[corner]), max.max(points[corner])]
        });
        let axis = usize::from(max.y - min.y > max.x - min.x);
        corners.select_nth_unstable_by(middle - node.start, |&a, &b| {
            points[a][axis].total_cmp(&points[b][axis])
        });
        (self.boxes[middle], self.counts[middle]) = ([min, max], node.len());
        self.places[self.corners[middle]] = Some(middle);
        self.build(node.start..middle, points);
        self.build(middle + 1..node.end, points);
    }

    fn remove(&mut self, corner: usize) {
        let Some(place) = self.places[corner].take() else {
            return;
        };
        let mut node = 0..self.corners.len();
        while node.contains(&place) {
            let middle = node.start.midpoint(node.end);
            self.counts[middle] -= 1;
            node = if place < middle { node.start..middle } else { middle + 1..node.end };
        }
    }

    /// Whether a corner of `node` lies in or on the triangle. Those at its own corners do not count:
    /// the two sides of a cut that leads to a hole share their points.
    fn has_any_in(&self, triangle: &[DVec2; 3], node: Range<usize>, points: &[DVec2]) -> bool {
        let middle = node.start.midpoint(node.end);
        if node.is_empty() || self.counts[middle] == 0 || !touches(triangle, self.boxes[middle]) {
            return false;
        }
        let (corner, point) = (self.corners[middle], points[self.corners[middle]]);
        (self.places[corner].is_some()
            && !triangle.contains(&point)
            && touches(triangle, [point; 2]))
            || self.has_any_in(triangle, node.start..middle, points)
            || self.has_any_in(triangle, middle + 1..node.end, points)
    }
}

/// Whether a counter-clockwise triangle and a box have a point in common.
fn touches(&[a, b, c]: &[DVec2; 3], [min, max]: [DVec2; 2]) -> bool {
    let reaches_inside = |(from, to): (DVec2, DVec2)| {
        let inward = (to - from).perp();
        let deepest = DVec2::select(inward.cmpgt(DVec2::ZERO), max, min);
        inward.dot(deepest - from) >= 0.0
    };
    min.cmple(a.max(b).max(c)).all()
        && max.cmpge(a.min(b).min(c)).all()
        && [(a, b), (b, c), (c, a)].into_iter().all(reaches_inside)
}
