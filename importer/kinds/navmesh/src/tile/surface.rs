//! A mesh in which the triangles round a vertex can be found and replaced.

use glam::IVec2;
use lodestone_formats::navmesh::{NavmeshTile, TileVertex};

#[derive(Clone, Copy)]
pub(super) struct Vertex {
    /// Its x and z, in units from the tile's lowest corner.
    pub at: IVec2,
    pub y: f32,
}

#[derive(Default)]
pub(super) struct Surface {
    pub vertices: Vec<Vertex>,
    /// Counter-clockwise in the plane. Only those in a star are part of the mesh.
    pub triangles: Vec<[u32; 3]>,
    /// For each vertex, the triangles that have it.
    stars: Vec<Vec<u32>>,
}

/// How the triangles round a vertex hang together.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fan {
    /// They surround it.
    Closed,
    /// They reach from one wall to another.
    Open,
    /// There are none, or they fall into several groups.
    Broken,
}

impl Surface {
    pub fn add_vertex(&mut self, vertex: Vertex) -> u32 {
        self.vertices.push(vertex);
        self.stars.push(Vec::with_capacity(8));
        self.vertices.len() as u32 - 1
    }

    pub fn vertex(&self, index: u32) -> Vertex {
        self.vertices[index as usize]
    }

    pub fn star(&self, vertex: u32) -> &[u32] {
        &self.stars[vertex as usize]
    }

    pub fn add_triangle(&mut self, corners: [u32; 3]) {
        self.triangles.push(corners);
        self.attach(self.triangles.len() as u32 - 1, corners);
    }

    /// Puts a triangle in the place of one that was detached.
    pub fn attach(&mut self, triangle: u32, corners: [u32; 3]) {
        self.triangles[triangle as usize] = corners;
        corners.iter().for_each(|&corner| self.stars[corner as usize].push(triangle));
    }

    pub fn detach(&mut self, triangle: u32) {
        for corner in self.triangles[triangle as usize] {
            let star = &mut self.stars[corner as usize];
            if let Some(place) = star.iter().position(|&other| other == triangle) {
                star.swap_remove(place);
            }
        }
    }

    /// Fills `ring` with the neighbours of a vertex, counter-clockwise.
    pub fn ring(&self, vertex: u32, ring: &mut Vec<u32>) -> Fan {
        let far_edge = |&triangle: &u32| match self.triangles[triangle as usize] {
            [a, b, c] if a == vertex => (b, c),
            [a, b, c] if b == vertex => (c, a),
            [a, b, _] => (a, b),
        };
        let star = self.star(vertex);
        let edges = || star.iter().map(far_edge);
        let at_wall = edges().find(|&(from, _)| edges().all(|(_, to)| to != from));
        ring.clear();
        let Some((first, mut next)) = at_wall.or_else(|| edges().next()) else {
            return Fan::Broken;
        };
        ring.push(first);
        for _ in 1..star.len() {
            let Some((_, to)) = edges().find(|&(from, _)| from == next && from != first) else {
                return Fan::Broken;
            };
            ring.push(std::mem::replace(&mut next, to));
        }
        if next == first {
            return Fan::Closed;
        }
        ring.push(next);
        Fan::Open
    }

    /// `None` if it has more vertices than a tile can number.
    pub fn into_tile(self) -> Option<NavmeshTile> {
        let mut tile = NavmeshTile::default();
        let mut numbers = vec![0; self.vertices.len()];
        for (index, Vertex { at, y }) in self.vertices.iter().enumerate() {
            if !self.stars[index].is_empty() {
                numbers[index] = u16::try_from(tile.vertices.len()).ok()?;
                // Adding zero turns −0 into 0, since tiles are joined by the bits of their heights.
                tile.vertices.push(TileVertex { x: at.x as u16, z: at.y as u16, y: y + 0.0 });
            }
        }
        for (vertex, star) in (0..).zip(&self.stars) {
            let triangles = star.iter().map(|&triangle| self.triangles[triangle as usize]);
            // With y up, a turn from x to z is clockwise from above.
            let turned =
                triangles.filter(|corners| corners[0] == vertex).map(|[a, b, c]| [a, c, b]);
            tile.triangles
                .extend(turned.map(|corners| corners.map(|corner| numbers[corner as usize])));
        }
        Some(tile)
    }
}
