//! Measures how far two sets of triangles lie from each other.

use glam::Vec3A;

const LEAF_TRIANGLES: usize = 4;

/// Triangles under a binary tree of boxes. Neighbours in the list should be neighbours in space.
pub(super) struct TriangleBvh {
    triangles: Vec<[Vec3A; 3]>,
    /// The least and the greatest corner. Box `n` holds boxes `2n` and `2n + 1`, and the second half of
    /// the list are the leaves.
    boxes: Vec<[Vec3A; 2]>,
}

impl TriangleBvh {
    pub fn new(indices: &[u32], positions: &[[f32; 3]]) -> Self {
        let corners = |triangle: &[u32; 3]| triangle.map(|index| positions[index as usize].into());
        let triangles: Vec<[Vec3A; 3]> = indices.as_chunks().0.iter().map(corners).collect();
        let leaves = triangles.len().div_ceil(LEAF_TRIANGLES).next_power_of_two();
        let mut boxes = vec![[Vec3A::INFINITY, Vec3A::NEG_INFINITY]; 2 * leaves];
        for (leaf, held) in triangles.chunks(LEAF_TRIANGLES).enumerate() {
            let [min, max] = &mut boxes[leaves + leaf];
            for &corner in held.as_flattened() {
                (*min, *max) = (min.min(corner), max.max(corner));
            }
        }
        for node in (1..leaves).rev() {
            let (left, right) = (boxes[2 * node], boxes[2 * node + 1]);
            boxes[node] = [left[0].min(right[0]), left[1].max(right[1])];
        }
        Self { triangles, boxes }
    }

    /// The furthest that a corner, the middle of an edge or the middle of a triangle of either surface
    /// is from the other; `None` if that is over `bound`.
    pub fn distance_within(&self, other: &Self, bound: f32) -> Option<f32> {
        let mut furthest = 0.0f32;
        for (from, to) in [(self, other), (other, self)] {
            // The triangle that was near one point is likely to be near the next.
            let mut hint = 0;
            for &[a, b, c] in &from.triangles {
                let middles = [a.midpoint(b), b.midpoint(c), c.midpoint(a)];
                for point in [a, b, c, (a + b + c) / 3.0].into_iter().chain(middles) {
                    let squared = to.nearest(point, furthest, bound * bound, &mut hint)?;
                    furthest = furthest.max(squared);
                }
            }
        }
        Some(furthest.sqrt())
    }

    /// The squared distance to the nearest triangle, or to any that is within `enough`; `None` if none
    /// is within `limit`.
    fn nearest(&self, point: Vec3A, enough: f32, limit: f32, hint: &mut usize) -> Option<f32> {
        let mut best = squared_distance(point, self.triangles.get(*hint)?);
        let leaves = self.boxes.len() / 2;
        let mut node = 1;
        while best > enough && node > 0 {
            let [min, max] = self.boxes[node];
            let gap = (min - point).max(point - max).max(Vec3A::ZERO);
            if gap.length_squared() <= best.min(limit) {
                if node < leaves {
                    node *= 2;
                    continue;
                }
                let first = (node - leaves) * LEAF_TRIANGLES;
                for index in first..self.triangles.len().min(first + LEAF_TRIANGLES) {
                    let squared = squared_distance(point, &self.triangles[index]);
                    if squared < best {
                        (best, *hint) = (squared, index);
                    }
                }
            }
            // Climb out of every right-hand child, and step to the next box on the right.
            node >>= node.trailing_ones();
            node += usize::from(node > 0);
        }
        (best <= limit).then_some(best)
    }
}

fn squared_distance(point: Vec3A, &[a, b, c]: &[Vec3A; 3]) -> f32 {
    let normal = (b - a).cross(c - a);
    let edges = [(a, b), (b, c), (c, a)];
    let is_inside =
        |&(from, to): &(Vec3A, Vec3A)| (to - from).cross(point - from).dot(normal) > 0.0;
    if edges.iter().all(is_inside) {
        return (point - a).dot(normal.normalize_or_zero()).powi(2);
    }
    let to_edge = |(from, to): (Vec3A, Vec3A)| {
        let along = to - from;
        let share = (point - from).dot(along) / along.length_squared().max(f32::MIN_POSITIVE);
        (point - from).distance_squared(along * share.clamp(0.0, 1.0))
    };
    edges.map(to_edge).into_iter().fold(f32::MAX, f32::min)
}
