//! Visits the leaves that a line meets, the nearest first.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{Aabb, LANES, build::MAX_DEPTH};
use crate::{
    three,
    trace::lanes::{Floats, LaneSet},
};

/// Marks a child that is a leaf.
pub(crate) const LEAF: u32 = 1 << 31;

/// What a visitor returns to end the walk.
pub(crate) const STOP: f32 = -1.0;

/// Boxes count as this much nearer than they are, so that rounding never hides a hit. That makes
/// the nearest hit the same in every tree.
const SLACK: f32 = 1.0 - 1e-5;

/// The children that are still to be visited: the bits of the distance to each, above its number.
pub(crate) type Stack = [u64; MAX_DEPTH * LANES];

/// Eight boxes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Node {
    /// The least x, y and z of each, and then the greatest.
    pub(crate) planes: [[f32; LANES]; 6],
    /// The index of a node, or [`LEAF`] and the name of a leaf.
    pub(crate) children: [u32; LANES],
}

impl Node {
    pub(crate) const EMPTY: Self = {
        let [low, high] = [[f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]];
        Self { planes: [low, low, low, high, high, high], children: [0; LANES] }
    };

    pub(crate) fn set(&mut self, lane: usize, bounds: Aabb, child: u32) {
        for axis in 0..3 {
            self.planes[axis][lane] = bounds.min[axis];
            self.planes[3 + axis][lane] = bounds.max[axis];
        }
        self.children[lane] = child;
    }

    /// How far a line goes to three of its planes.
    #[inline(always)]
    fn distances<L: LaneSet>(
        &self,
        lanes: L,
        planes: [usize; 3],
        origin: Points<L>,
        inverse: Points<L>,
    ) -> Points<L> {
        [
            (lanes.load(&self.planes[planes[0]]) - origin[0]) * inverse[0],
            (lanes.load(&self.planes[planes[1]]) - origin[1]) * inverse[1],
            (lanes.load(&self.planes[planes[2]]) - origin[2]) * inverse[2],
        ]
    }
}

/// The x, y and z of eight points.
pub(super) type Points<L> = [<L as LaneSet>::Floats; 3];

#[inline(always)]
pub(super) fn splat<L: LaneSet>(lanes: L, point: Vec3) -> Points<L> {
    [lanes.splat(point.x), lanes.splat(point.y), lanes.splat(point.z)]
}

/// Calls `visit` with each leaf whose box the line enters before `limit`, and with that limit.
/// `visit` returns a new limit, or [`STOP`]; and so does this.
#[inline(always)]
pub(crate) fn walk(
    lanes: impl LaneSet,
    nodes: &[Node],
    stack: &mut Stack,
    (origin, direction): (Vec3, Vec3),
    mut limit: f32,
    mut visit: impl FnMut(u32, f32) -> f32,
) -> f32 {
    // A line that is not finite could meet the unused lanes of a node.
    if !(origin + direction).element_sum().is_finite() {
        return limit;
    }
    let inverse = three(|a| (1.0 / direction[a]).clamp(-1e20, 1e20));
    let entries = three(|a| a + 3 * usize::from(inverse[a] < 0.0));
    let exits = three(|a| a + 3 * usize::from(inverse[a] >= 0.0));
    let (origin, inverse) = (splat(lanes, origin), splat(lanes, inverse.into()));
    let (mut child, mut len) = (0, 0);
    loop {
        if child & LEAF == 0 {
            let node = &nodes[child as usize];
            let [x, y, z] = node.distances(lanes, entries, origin, inverse);
            let near = x.max(y).max(z.max(lanes.splat(0.0))) * lanes.splat(SLACK);
            let [x, y, z] = node.distances(lanes, exits, origin, inverse);
            let mut met = near.at_most(x.min(y).min(z.min(lanes.splat(limit))));
            if met != 0 {
                // Go on with the nearest child. Distances are positive, so their bits sort as they do.
                let near = near.to_array();
                let entry = |met: u32| {
                    let lane = met.trailing_zeros() as usize % LANES;
                    u64::from(near[lane].to_bits()) << 32 | u64::from(node.children[lane])
                };
                let mut nearest = entry(met);
                met &= met - 1;
                while met != 0 {
                    let other = entry(met);
                    stack[len] = nearest.max(other);
                    (nearest, len, met) = (nearest.min(other), len + 1, met & (met - 1));
                }
                child = nearest as u32;
                continue;
            }
        } else {
            limit = visit(child & !LEAF, limit);
            if limit < 0.0 {
                return STOP;
            }
        }
        loop {
            if len == 0 {
                return limit;
            }
            len -= 1;
            if f32::from_bits((stack[len] >> 32) as u32) <= limit {
                break;
            }
        }
        child = stack[len] as u32;
    }
}
