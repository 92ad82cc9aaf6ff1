//! A bounding volume hierarchy over any items that have boxes, and the rays that are cast through it.
//!
//! Each node holds the boxes of four children, so that one SIMD test covers them all. The same boxes
//! give the same bytes on every machine. The nodes are plain data: they are read in place from a blob,
//! and can go into a storage buffer as they are.
//!
//! ```
//! use lodestone_formats::{Aabb, bvh::{Bvh, Ray}};
//!
//! let triangles = [[[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]];
//! let (bvh, order) = Bvh::build(&triangles.map(Aabb::around));
//! let ray = Ray::new([0.2, 3.0, 0.2], [0.0, -1.0, 0.0]);
//! let distance = bvh.cast(&ray, 100.0, |place, limit| {
//!     let hit = ray.hit_triangle(triangles[order[place] as usize], limit);
//!     hit.map_or(limit, |hit| hit.distance)
//! });
//! assert_eq!(distance, 3.0);
//! ```

mod build;
mod ray;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use glam::{Vec3A, Vec4};

pub use self::ray::{Ray, TriangleHit};
use crate::{Aabb, FormatError, blob::share, error::ensure};

/// The most nodes on a way from the root to a leaf.
pub const MAX_DEPTH: usize = 32;

/// A tree of boxes. Its leaves are runs of places in the order that [`Bvh::build`] gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Bvh {
    /// There is at least the root, which is first.
    nodes: Bytes,
    bounds: Aabb,
}

/// Four children of a [`Bvh`]. One that is not used is a leaf with no items and an empty box.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct BvhNode {
    /// The children's least x, y and z, and then their greatest.
    pub planes: [[f32; 4]; 6],
    /// A later node's index, or a leaf: [`BvhNode::LEAF`] plus eight times its first place plus its count.
    pub children: [u32; 4],
}

impl BvhNode {
    /// The bit that marks a child as a leaf.
    pub const LEAF: u32 = 1 << 31;

    fn bounds_of(&self, child: usize) -> Aabb {
        let [min, max] = [0, 3].map(|first| [0, 1, 2].map(|axis| self.planes[first + axis][child]));
        Aabb { min, max }
    }

    fn set(&mut self, child: usize, bounds: Aabb, link: u32) {
        for (plane, value) in self.planes.iter_mut().zip(bounds.min.into_iter().chain(bounds.max)) {
            // CPUs differ on which of two zeros is the lesser. The sum makes both positive.
            plane[child] = value + 0.0;
        }
        self.children[child] = link;
    }
}

#[inline]
fn leaf_places(link: u32) -> std::ops::Range<usize> {
    let first = ((link & !BvhNode::LEAF) >> 3) as usize;
    first..first + (link & 7) as usize
}

impl Bvh {
    /// The most items in one tree.
    pub const MAX_ITEMS: usize = (1 << 28) - 1;

    /// The tree over `boxes`, and for each place in its leaves the index of the box that is there.
    /// Put the items into that order, or look them up through it.
    ///
    /// # Panics
    ///
    /// If there are more than [`Bvh::MAX_ITEMS`].
    pub fn build(boxes: &[Aabb]) -> (Self, Vec<u32>) {
        Self::with_leaf_size(boxes, 4)
    }

    /// [`Bvh::build`] with at most `leaf_size` items in a leaf, from 1 to 7. Items that are costly to
    /// test, such as whole models, do best with 1.
    pub fn with_leaf_size(boxes: &[Aabb], leaf_size: usize) -> (Self, Vec<u32>) {
        assert!(boxes.len() <= Self::MAX_ITEMS, "too many items for one BVH");
        let (nodes, order) = build::build(boxes, leaf_size.clamp(1, 7));
        (Self::of_nodes(share(nodes)), order)
    }

    /// A stored tree over `item_count` items, checked so that every walk of it ends soon and stays in range.
    pub fn from_bytes(bytes: Bytes, item_count: usize) -> Result<Self, FormatError> {
        let bytes = crate::aligned(bytes);
        let nodes: &[BvhNode] = bytemuck::try_cast_slice(&bytes).unwrap_or_default();
        // A depth of zero marks a node that no other has named yet.
        let mut depths = vec![0u8; nodes.len()];
        let mut is_valid = !nodes.is_empty();
        for (index, node) in nodes.iter().enumerate() {
            let depth = if index == 0 { 1 } else { depths[index] };
            is_valid &= (1..=MAX_DEPTH).contains(&usize::from(depth))
                && node.planes.as_flattened().iter().all(|plane| plane.is_finite());
            for link in node.children {
                is_valid &= if link & BvhNode::LEAF != 0 {
                    leaf_places(link).end <= item_count
                } else {
                    let below = depths.get_mut(link as usize).filter(|_| link as usize > index);
                    below
                        .is_some_and(|below| std::mem::replace(below, depth.saturating_add(1)) == 0)
                };
            }
        }
        ensure(is_valid, "a bounding volume hierarchy is invalid")?;
        Ok(Self::of_nodes(bytes))
    }

    fn of_nodes(nodes: Bytes) -> Self {
        let root = bytemuck::cast_slice::<_, BvhNode>(&nodes)[0];
        let bounds = (0..4).map(|child| root.bounds_of(child)).fold(Aabb::EMPTY, Aabb::union);
        Self { nodes, bounds }
    }

    /// The nodes, the root first.
    #[inline]
    pub fn nodes(&self) -> &[BvhNode] {
        bytemuck::cast_slice(&self.nodes)
    }

    /// The box around all items.
    #[inline]
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// The tree over the same items after a column-major affine transform.
    pub(crate) fn transformed(&self, columns: &[[f32; 4]; 4]) -> Self {
        let mut nodes = self.nodes().to_vec();
        for node in &mut nodes {
            for child in 0..4 {
                node.set(child, node.bounds_of(child).transformed(columns), node.children[child]);
            }
        }
        Self::of_nodes(share(nodes))
    }

    /// Calls `test` with the place of each item whose leaf the ray enters within `limit`, the nearer
    /// leaves first, and with the limit so far.
    ///
    /// `test` returns the new limit: the distance of a hit, the old limit for a miss, or a negative
    /// number to stop. The last limit is returned.
    #[inline]
    pub fn cast(&self, ray: &Ray, mut limit: f32, mut test: impl FnMut(usize, f32) -> f32) -> f32 {
        // The boxes are grown by more than this test and a triangle's can round, so that no item is
        // skipped that the ray hits. Moving the origin does that at no cost for each node.
        let corners = Vec3A::from(self.bounds.min).abs().max(Vec3A::from(self.bounds.max).abs());
        let reach = (corners + ray.origin.abs()).max_element();
        let margin = ray.inverse.signum() * (reach * (8.0 * f32::EPSILON) + ray.slack + 1e-20);
        let splat = |vector: Vec3A| [vector.x, vector.y, vector.z];
        let ([near_x, near_y, near_z], [far_x, far_y, far_z], [over_x, over_y, over_z]) =
            (splat(ray.origin + margin), splat(ray.origin - margin), splat(ray.inverse));
        let sides = |axis, over: f32| if over < 0.0 { (axis + 3, axis) } else { (axis, axis + 3) };
        let (x, y, z) = (sides(0, over_x), sides(1, over_y), sides(2, over_z));

        let nodes = self.nodes();
        let mut stack = [(0.0f32, 0u32); 3 * MAX_DEPTH + 1];
        let mut len = 1;
        while len > 0 {
            len -= 1;
            let (entered, link) = stack[len];
            if entered > limit {
                continue;
            }
            if link & BvhNode::LEAF != 0 {
                for place in leaf_places(link) {
                    limit = test(place, limit);
                    if limit < 0.0 {
                        return limit;
                    }
                }
                continue;
            }
            let node = &nodes[link as usize];
            let plane = |side: usize| Vec4::from_array(node.planes[side]);
            let enter = ((plane(x.0) - near_x) * over_x).max((plane(y.0) - near_y) * over_y);
            let enter = enter.max(((plane(z.0) - near_z) * over_z).max(Vec4::ZERO));
            let leave = ((plane(x.1) - far_x) * over_x).min((plane(y.1) - far_y) * over_y);
            let leave = leave.min(((plane(z.1) - far_z) * over_z).min(Vec4::splat(limit)));

            // The children that are entered go on the stack, sorted so that the nearest is on top.
            let (mut mask, enter, floor) = (enter.cmple(leave).bitmask(), enter.to_array(), len);
            while mask != 0 {
                let child = mask.trailing_zeros() as usize & 3;
                mask &= mask - 1;
                let mut at = len;
                while at > floor && stack[at - 1].0 < enter[child] {
                    stack[at] = stack[at - 1];
                    at -= 1;
                }
                stack[at] = (enter[child], node.children[child]);
                len += 1;
            }
        }
        limit
    }
}

impl Default for Bvh {
    /// The tree over nothing.
    fn default() -> Self {
        Self::build(&[]).0
    }
}
