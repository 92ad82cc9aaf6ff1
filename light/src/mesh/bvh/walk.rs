//! Visits the leaves that a line meets, the nearest first.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{Aabb, LANES, build::MAX_DEPTH};
use crate::three;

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
}

/// A bit for each lane that is set.
#[inline(always)]
pub(super) fn mask(lanes: [bool; LANES]) -> u32 {
    let mut bits = 0;
    for (lane, is_set) in lanes.into_iter().enumerate() {
        bits |= u32::from(is_set) << lane;
    }
    bits
}

/// Calls `visit` with each leaf whose box the line enters before `limit`, and with that limit.
/// `visit` returns a new limit, or [`STOP`]; and so does this.
#[inline(always)]
pub(crate) fn walk(
    nodes: &[Node],
    stack: &mut Stack,
    (origin, direction): (Vec3, Vec3),
    mut limit: f32,
    mut visit: impl FnMut(u32, f32) -> f32,
) -> f32 {
    let inverse = three(|a| 1.0 / if direction[a].abs() < 1e-20 { 1e-20 } else { direction[a] });
    let early = three(|a| inverse[a] * SLACK);
    let entries = three(|a| if inverse[a] < 0.0 { a + 3 } else { a });
    let exits = three(|a| if inverse[a] < 0.0 { a } else { a + 3 });
    let (mut child, mut len) = (0, 0);
    loop {
        if child & LEAF == 0 {
            let node = &nodes[child as usize];
            let (mut near, mut far) = ([0.0; LANES], [limit; LANES]);
            for axis in 0..3 {
                let (entries, exits) = (&node.planes[entries[axis]], &node.planes[exits[axis]]);
                for lane in 0..LANES {
                    let entry = (entries[lane] - origin[axis]) * early[axis];
                    let exit = (exits[lane] - origin[axis]) * inverse[axis];
                    // NaN is kept, so that a line which is not finite meets no unused lane.
                    near[lane] = if entry <= near[lane] { near[lane] } else { entry };
                    far[lane] = if exit < far[lane] { exit } else { far[lane] };
                }
            }
            let mut met = mask(std::array::from_fn(|lane| near[lane] <= far[lane]));
            if met != 0 {
                // Go on with the nearest child. Distances are positive, so their bits sort as they do.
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
