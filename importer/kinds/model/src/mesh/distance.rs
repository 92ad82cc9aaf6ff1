//! Measures how far two sets of triangles lie from each other.

use glam::{Mat3A, Vec3A, Vec3Swizzles};

const LEAF_TRIANGLES: usize = 4;

/// A binary tree of boxes over a list of triangles, whose neighbours should be neighbours in space.
pub(crate) struct BoxTree {
    /// The least and the greatest corner. Box `n` holds boxes `2n` and `2n + 1`, and the second half of
    /// the list are the leaves.
    boxes: Vec<[Vec3A; 2]>,
    triangle_count: usize,
}

/// When a search of a [`BoxTree`] may end. Costs are squared distances.
#[derive(Clone, Copy)]
pub(crate) struct Search {
    /// Any cost within this will do.
    pub enough: f32,
    /// No cost over this is looked for.
    pub limit: f32,
    /// The best so far is taken after so many boxes, those of triangles included. Long thin triangles
    /// can be in every box at once.
    pub max_boxes: usize,
}

impl BoxTree {
    pub fn new(triangles: impl ExactSizeIterator<Item = [Vec3A; 3]>) -> Self {
        let triangle_count = triangles.len();
        let leaves = triangle_count.div_ceil(LEAF_TRIANGLES).next_power_of_two();
        let mut boxes = vec![[Vec3A::INFINITY, Vec3A::NEG_INFINITY]; 2 * leaves];
        for (number, [a, b, c]) in triangles.enumerate() {
            let [min, max] = &mut boxes[leaves + number / LEAF_TRIANGLES];
            (*min, *max) = (min.min(a).min(b.min(c)), max.max(a).max(b.max(c)));
        }
        for node in (1..leaves).rev() {
            let (left, right) = (boxes[2 * node], boxes[2 * node + 1]);
            boxes[node] = [left[0].min(right[0]), left[1].max(right[1])];
        }
        Self { boxes, triangle_count }
    }

    /// The least `cost` of a triangle; `None` if none is within the limit. No cost may be below the
    /// squared distance from `point`. The search spreads out from `hint`, which is set to the result.
    pub fn least(
        &self,
        point: Vec3A,
        mut search: Search,
        hint: &mut usize,
        shape: impl Fn(usize) -> [Vec3A; 3],
        cost: impl Fn(usize, &[Vec3A; 3]) -> f32,
    ) -> Option<f32> {
        if *hint >= self.triangle_count {
            return None;
        }
        let (first_tried, leaves) = (*hint, self.boxes.len() / 2);
        let cost = |index: usize, bound: f32| {
            let shape = shape(index);
            if box_gap(point, &shape) <= bound { cost(index, &shape) } else { f32::MAX }
        };
        let mut best = cost(first_tried, search.limit);
        // The hint's own leaf is searched first, and then the sibling of each box above it.
        let mut searched = leaves + first_tried / LEAF_TRIANGLES;
        let (mut root, mut node) = (searched, searched);
        while best > search.enough && search.max_boxes > 0 {
            search.max_boxes -= 1;
            if gap(point, self.boxes[node]) <= best.min(search.limit) {
                if node < leaves {
                    node *= 2;
                    continue;
                }
                search.max_boxes = search.max_boxes.saturating_sub(LEAF_TRIANGLES);
                let first = (node - leaves) * LEAF_TRIANGLES;
                for index in first..self.triangle_count.min(first + LEAF_TRIANGLES) {
                    if index != first_tried && best > search.enough {
                        let squared = cost(index, best.min(search.limit));
                        if squared < best {
                            (best, *hint) = (squared, index);
                        }
                    }
                }
            }
            // Climb out of every right-hand child, and step to the next box on the right.
            node >>= node.trailing_ones().min(node.ilog2() - root.ilog2());
            if node != root {
                node += 1;
            } else if searched > 1 {
                (root, node, searched) = (searched ^ 1, searched ^ 1, searched / 2);
            } else {
                break;
            }
        }
        (best <= search.limit).then_some(best)
    }
}

/// Triangles with their [`BoxTree`].
pub(crate) struct TriangleBvh {
    triangles: Vec<[Vec3A; 3]>,
    tree: BoxTree,
}

impl TriangleBvh {
    pub fn new(indices: &[u32], positions: &[[f32; 3]]) -> Self {
        let corners = |triangle: &[u32; 3]| triangle.map(|index| positions[index as usize].into());
        let triangles: Vec<_> = indices.as_chunks().0.iter().map(corners).collect();
        Self { tree: BoxTree::new(triangles.iter().copied()), triangles }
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
                    let shape = |index: usize| to.triangles[index];
                    let cost = |_, shape: &_| nearest_point(point, shape).0;
                    let search =
                        Search { enough: furthest, limit: bound * bound, max_boxes: usize::MAX };
                    let squared = to.tree.least(point, search, &mut hint, shape, cost)?;
                    furthest = furthest.max(squared);
                }
            }
        }
        Some(furthest.sqrt())
    }
}

/// The squared distance to a box, which is given by its least and its greatest corner.
#[inline]
fn gap(point: Vec3A, [min, max]: [Vec3A; 2]) -> f32 {
    (min - point).max(point - max).max(Vec3A::ZERO).length_squared()
}

/// The squared distance to the box around a triangle, which rules most triangles out at little cost.
#[inline]
pub(crate) fn box_gap(point: Vec3A, &[a, b, c]: &[Vec3A; 3]) -> f32 {
    gap(point, [a.min(b).min(c), a.max(b).max(c)])
}

/// The squared distance to the nearest point of a triangle, and the weights of its corners there.
#[inline]
pub(crate) fn nearest_point(point: Vec3A, &[a, b, c]: &[Vec3A; 3]) -> (f32, Vec3A) {
    // Each lane takes the edge that is opposite one corner, so that little depends on a branch.
    let corners = Mat3A::from_cols(a - point, b - point, c - point).transpose();
    let [x, y, z] = [corners.x_axis.yzx(), corners.y_axis.yzx(), corners.z_axis.yzx()];
    let [dx, dy, dz] = [x.yzx() - x, y.yzx() - y, z.yzx() - z];
    // The two long edges of a needle are so nearly parallel that their product is mostly rounding.
    let lengths = (dx * dx + dy * dy + dz * dz).max(Vec3A::splat(f32::MIN_POSITIVE));
    let edge = if lengths.x < lengths.y { c - b } else { c - a };
    let normal = cross(edge, a - b);
    let weights =
        (y * dz - z * dy) * normal.x + (z * dx - x * dz) * normal.y + (x * dy - y * dx) * normal.z;
    if weights.cmpgt(Vec3A::ZERO).all() {
        let height = (a - point).dot(normal);
        return (height / normal.length_squared() * height, weights / weights.element_sum());
    }
    let shares = (-(x * dx + y * dy + z * dz) / lengths).max(Vec3A::ZERO).min(Vec3A::ONE);
    let [x, y, z] = [x + dx * shares, y + dy * shares, z + dz * shares];
    let squares = x * x + y * y + z * z;
    let squared = squares.min_element();
    let edge = (squares.cmpeq(Vec3A::splat(squared)).bitmask() | 4).trailing_zeros() as usize;
    let (from, to) = (Vec3A::AXES[[1, 2, 0][edge]], Vec3A::AXES[[2, 0, 1][edge]]);
    (squared, from.lerp(to, shares.to_array()[edge]))
}

/// The same bits on every CPU. On ARM, `Vec3A::cross` fuses a product with the difference.
pub(super) fn cross(a: Vec3A, b: Vec3A) -> Vec3A {
    (a.zxy() * b - a * b.zxy()).zxy()
}
