//! The loaded tiles as one mesh, and the nearest point on it.
//!
//! Points here are in *plan space*: the scene's z, x and y, in the units of a tile's vertices. The first
//! two are whole numbers at vertices, so it is exact on which side of a line through two a third lies.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashSet},
    sync::Arc,
};

use glam::{DVec2, DVec3, Vec3};
use lodestone_formats::navmesh::TILE_UNITS;

use super::tile::{Tile, next_edge};

/// An edge of a triangle, which lies to its left. It also stands for that triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Edge {
    tile: u32,
    index: u32,
}

impl Edge {
    pub fn next(self) -> Self {
        Self { index: next_edge(self.index), ..self }
    }

    pub fn previous(self) -> Self {
        self.next().next()
    }

    /// The first edge of its triangle.
    pub fn triangle(self) -> Self {
        Self { index: self.index - self.index % 3, ..self }
    }

    pub fn around_triangle(self) -> [Self; 3] {
        [self, self.next(), self.previous()]
    }
}

/// A point on the mesh.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    pub triangle: Edge,
    pub point: DVec3,
}

#[derive(Debug, Default)]
pub(super) struct Mesh {
    /// Each after its x and z, and sorted by those.
    pub tiles: Vec<([i32; 2], Arc<Tile>)>,
    /// The metres in a unit.
    pub unit: f64,
    /// The agent's step in units.
    pub step: f64,
}

impl Mesh {
    pub fn to_plan(&self, point: Vec3) -> DVec3 {
        Vec3::new(point.z, point.x, point.y).as_dvec3() / self.unit
    }

    pub fn to_scene(&self, point: DVec3) -> Vec3 {
        (DVec3::new(point.y, point.z, point.x) * self.unit).as_vec3()
    }

    /// Where an edge starts.
    pub fn start(&self, edge: Edge) -> DVec3 {
        let (position, tile) = &self.tiles[edge.tile as usize];
        let vertex = tile.start(edge.index);
        let [x, z] = vertex.place(*position);
        DVec3::new(z.into(), x.into(), f64::from(vertex.y) / self.unit)
    }

    pub fn corners(&self, triangle: Edge) -> [DVec3; 3] {
        triangle.around_triangle().map(|edge| self.start(edge))
    }

    /// `false` if triangles surely surround the start of an edge.
    pub fn may_start_at_wall(&self, edge: Edge) -> bool {
        self.tiles[edge.tile as usize].1.starts_outside(edge.index)
    }

    /// The same edge in the next triangle, or `None` at a wall or a tile that is not loaded.
    pub fn twin(&self, edge: Edge) -> Option<Edge> {
        let ([x, z], tile) = &self.tiles[edge.tile as usize];
        if let Some(index) = tile.twin(edge.index) {
            return Some(Edge { index, ..edge });
        }
        let (step, key) = tile.twin_beyond(edge.index)?;
        let beyond = self.find([x + step[0], z + step[1]])?;
        Some(Edge { tile: beyond as u32, index: self.tiles[beyond].1.outer_edge(&key)? })
    }

    /// The triangles of the tile with this index.
    pub fn triangles(&self, tile: usize) -> impl Iterator<Item = Edge> + use<> {
        let count = self.tiles[tile].1.stored.triangles.len() as u32;
        (0..count).map(move |triangle| Edge { tile: tile as u32, index: 3 * triangle })
    }

    pub fn nearest(&self, point: DVec3, within: f64) -> Option<Spot> {
        let (mut nearest, mut least) = (None, within * within);
        let side = f64::from(TILE_UNITS);
        let [z, x] = [point.x, point.y].map(|units| (units / side).floor() as i32);
        let first =
            self.tiles.partition_point(|([x, _], _)| f64::from(x + 1) * side < point.y - within);
        let end =
            self.tiles.partition_point(|([x, _], _)| f64::from(*x) * side <= point.y + within);
        // The point's own tile comes first, since what it finds rules out most others.
        let own = self.find([x, z]);
        for tile in own.into_iter().chain((first..end).filter(|&tile| Some(tile) != own)) {
            let [x, z] = self.tiles[tile].0;
            let low = DVec2::new(z.into(), x.into()) * side;
            if point.truncate().clamp(low, low + side).distance_squared(point.truncate()) > least {
                continue;
            }
            for triangle in self.triangles(tile) {
                let (spot, remoteness) = self.nearest_in(triangle, point);
                if remoteness <= least {
                    (nearest, least) = (Some(spot), remoteness);
                }
            }
        }
        nearest
    }

    /// `goal` if one can walk there from `start`, or else the nearest spot to `point` that one can.
    pub fn nearest_reachable(&self, start: Spot, point: DVec3, goal: Option<Spot>) -> Spot {
        let (mut nearest, mut least) = (start, f64::INFINITY);
        let mut seen = HashSet::from([start.triangle]);
        let mut open = BinaryHeap::from([Reverse((0, start.triangle))]);
        // Heading for the point finds a goal that can be reached long before all else is seen.
        while let Some(Reverse((_, triangle))) = open.pop() {
            if let Some(goal) = goal.filter(|goal| goal.triangle == triangle) {
                return goal;
            }
            let (spot, remoteness) = self.nearest_in(triangle, point);
            if remoteness < least {
                (nearest, least) = (spot, remoteness);
            }
            for twin in triangle.around_triangle().into_iter().filter_map(|edge| self.twin(edge)) {
                if seen.insert(twin.triangle()) {
                    open.push(Reverse((remoteness.to_bits(), twin.triangle())));
                }
            }
        }
        nearest
    }

    fn find(&self, position: [i32; 2]) -> Option<usize> {
        self.tiles.binary_search_by_key(&position, |tile| tile.0).ok()
    }

    /// The spot of a triangle that is nearest as seen from above, and the square of its distance. The
    /// first step of height hardly counts, so that a point on a stair is not pulled sideways.
    fn nearest_in(&self, triangle: Edge, point: DVec3) -> (Spot, f64) {
        let [a, b, c] = self.corners(triangle).map(|corner| corner - point);
        let edges = [(b, c), (c, a), (a, b)];
        let [u, v, w] = edges.map(|(from, to)| from.truncate().perp_dot(to.truncate()));
        let offset = if u.min(v).min(w) >= 0.0 && u + v + w > 0.0 {
            DVec3::Z * (u * a.z + v * b.z + w * c.z) / (u + v + w)
        } else {
            let [first, second, third] = edges.map(|(from, to)| {
                let along = (to - from).truncate();
                from.lerp(
                    to,
                    (-from.truncate().dot(along) / along.length_squared()).clamp(0.0, 1.0),
                )
            });
            let nearer = |a: DVec3, b: DVec3| {
                if a.truncate().length_squared() <= b.truncate().length_squared() { a } else { b }
            };
            nearer(first, nearer(second, third))
        };
        let height = (offset.z.abs() - self.step).max(offset.z.abs() / 1024.0);
        (Spot { triangle, point: point + offset }, offset.with_z(height).length_squared())
    }
}
