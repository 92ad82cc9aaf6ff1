//! Finds the triangles of a mesh that a line crosses.
//!
//! Each triangle reaches a little past its edges. Unlike an exact test, that also closes the cracks
//! at T-junctions and between instances, through which light would enter a sealed room.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{
    Aabb, Item, LANES, Node, STOP, Stack, build, walk,
    walk::{Points, splat},
};
use crate::trace::lanes::{Floats, LaneSet};

/// A triangle reaches past an edge by at most this share of its height.
const MAX_MARGIN: f32 = 0.005;

/// Eight triangles, as a structure of arrays. An unused lane is all zero.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Packet {
    /// The first vertex.
    pub(crate) corner: [[f32; LANES]; 3],
    pub(crate) normal: [[f32; LANES]; 3],
    /// The gradients of the weights of the second and the third vertex.
    pub(crate) gradients: [[[f32; LANES]; 3]; 2],
    /// How far below zero the weights of the second, third and first vertex may be.
    pub(crate) margins: [[f32; LANES]; 3],
    pub(crate) triangles: [u32; LANES],
}

/// Where a line crosses a triangle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TriangleHit {
    pub(crate) distance: f32,
    pub(crate) triangle: u32,
    pub(crate) weights: [f32; 2],
    pub(crate) is_back: bool,
    /// Whether it is so close to an edge that it may lie beyond a wall that stands there.
    pub(crate) is_on_edge: bool,
}

/// The triangles of one mesh.
#[derive(Debug)]
pub(crate) struct TriangleTree {
    /// Their leaves name packets.
    pub(crate) nodes: Vec<Node>,
    pub(crate) packets: Vec<Packet>,
    pub(crate) bounds: Aabb,
    /// How far triangles reach past their edges.
    pub(crate) overlap: f32,
}

/// One lane of a [`Packet`].
pub(crate) struct Triangle {
    pub(crate) corners: [Vec3; 3],
    pub(crate) normal: Vec3,
    pub(crate) gradients: [Vec3; 2],
    pub(crate) margins: [f32; 3],
}

impl Triangle {
    /// `None` if it has no area.
    pub(crate) fn new(corners: [Vec3; 3], overlap: f32) -> Option<Self> {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        let normal = (b - a).cross(c - a);
        let gradients = [(c - a).cross(normal), normal.cross(b - a)]
            .map(|gradient| (gradient / normal.length_squared()).as_vec3());
        let steepness = [gradients[0], gradients[1], gradients[0] + gradients[1]].map(Vec3::length);
        steepness.iter().all(|length| length.is_finite()).then(|| Self {
            corners,
            normal: (normal / normal.length()).as_vec3(),
            gradients,
            margins: steepness.map(|steepness| (overlap * steepness).min(MAX_MARGIN)),
        })
    }

    /// The box around it and its margins.
    pub(crate) fn bounds(&self) -> Aabb {
        let ([a, b, c], [u, v, w]) = (self.corners, self.margins);
        let weights = [[-u, -v], [1.0 + v + w, -v], [-u, 1.0 + u + w]];
        Aabb::around(weights.map(|[u, v]| a + (b - a) * u + (c - a) * v))
    }
}

impl TriangleTree {
    pub(crate) fn new(positions: &[Vec3], triangles: &[[u32; 3]]) -> Self {
        // A third of a millimetre suits what is built in metres, unless it is very small or large.
        let finite = Aabb::around(positions.iter().copied().filter(|at| at.is_finite()));
        let magnitude = if finite.is_empty() { 0.0 } else { finite.magnitude() };
        let overlap = 3e-4f32.clamp(2e-6 * magnitude, 2e-4 * magnitude);
        let triangle = |number: u32| {
            Triangle::new(triangles[number as usize].map(|at| positions[at as usize]), overlap)
        };
        let item = |number| Some(Item { bounds: triangle(number)?.bounds().grow(overlap), number });
        let mut items: Vec<_> = (0..triangles.len() as u32).filter_map(item).collect();
        let bounds = items.iter().fold(Aabb::EMPTY, |all, item| all.union(item.bounds));
        let mut packets = Vec::new();
        let nodes = build(&mut items, LANES, |items| {
            let mut packet = Packet::zeroed();
            for (lane, item) in items.iter().enumerate() {
                let own = triangle(item.number).expect("an item has an area");
                for axis in 0..3 {
                    packet.corner[axis][lane] = own.corners[0][axis];
                    packet.normal[axis][lane] = own.normal[axis];
                    packet.gradients[0][axis][lane] = own.gradients[0][axis];
                    packet.gradients[1][axis][lane] = own.gradients[1][axis];
                    packet.margins[axis][lane] = own.margins[axis];
                }
                packet.triangles[lane] = item.number;
            }
            packets.push(packet);
            packets.len() as u32 - 1
        });
        Self { nodes, packets, bounds, overlap }
    }

    /// Calls `visit` with crossings up to `limit`. It returns a new limit, or [`STOP`]; and so does
    /// this.
    #[inline(always)]
    pub(crate) fn cross(
        &self,
        lanes: impl LaneSet,
        stack: &mut Stack,
        line: (Vec3, Vec3),
        limit: f32,
        mut visit: impl FnMut(TriangleHit, f32) -> f32,
    ) -> f32 {
        if let [only] = &self.packets[..] {
            return only.cross(lanes, line, limit, &mut visit);
        }
        walk(
            lanes,
            &self.nodes,
            stack,
            line,
            limit,
            #[inline(always)]
            |leaf, limit| self.packets[leaf as usize].cross(lanes, line, limit, &mut visit),
        )
    }
}

#[inline(always)]
fn load<L: LaneSet>(lanes: L, [x, y, z]: &[[f32; LANES]; 3]) -> Points<L> {
    [lanes.load(x), lanes.load(y), lanes.load(z)]
}

#[inline(always)]
fn dot<F: Floats>(a: [F; 3], b: [F; 3]) -> F {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Packet {
    #[inline(always)]
    fn cross(
        &self,
        lanes: impl LaneSet,
        (origin, direction): (Vec3, Vec3),
        mut limit: f32,
        visit: &mut impl FnMut(TriangleHit, f32) -> f32,
    ) -> f32 {
        // Find where the line meets each plane, and then the weights of that point.
        let ([x, y, z], direction, corner) =
            (splat(lanes, origin), splat(lanes, direction), load(lanes, &self.corner));
        let (start, normal) =
            ([x - corner[0], y - corner[1], z - corner[2]], load(lanes, &self.normal));
        let (zero, slopes) = (lanes.splat(0.0), dot(direction, normal));
        let distances = (zero - dot(start, normal)) / slopes;
        let point = [
            start[0] + direction[0] * distances,
            start[1] + direction[1] * distances,
            start[2] + direction[2] * distances,
        ];
        let us = dot(point, load(lanes, &self.gradients[0]));
        let vs = dot(point, load(lanes, &self.gradients[1]));
        let margins = load(lanes, &self.margins);
        let mut met = !distances.at_most(zero)
            & distances.at_most(lanes.splat(limit))
            & (zero - margins[0]).at_most(us)
            & (zero - margins[1]).at_most(vs)
            & (zero - margins[2]).at_most(lanes.splat(1.0) - us - vs);
        if met == 0 {
            return limit;
        }
        let (distances, slopes) = (distances.to_array(), slopes.to_array());
        let (us, vs) = (us.to_array(), vs.to_array());
        while met != 0 {
            let lane = met.trailing_zeros() as usize % LANES;
            met &= met - 1;
            let (distance, u, v) = (distances[lane], us[lane], vs[lane]);
            if distance <= limit {
                let is_near = |weight: f32, edge: usize| weight < 0.5 * self.margins[edge][lane];
                let hit = TriangleHit {
                    distance,
                    triangle: self.triangles[lane],
                    weights: [u, v],
                    is_back: slopes[lane] > 0.0,
                    is_on_edge: is_near(u, 0) | is_near(v, 1) | is_near(1.0 - u - v, 2),
                };
                limit = visit(hit, limit);
                if limit < 0.0 {
                    return STOP;
                }
            }
        }
        limit
    }
}
