//! Triangles measured in texels, and which of them meet.
//!
//! Edge `3f + n` runs from corner `n` of face `f` to its next corner. Faces meet where their corners are in
//! the same places, whatever their vertices, so a soup of triangles is as good as an indexed mesh.

mod box_tree;
mod face;
mod seams;

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use rayon::prelude::*;

pub use self::{
    box_tree::{Bounds, BoxTree},
    face::{Face, nearest_along, nearest_weights},
    seams::Seam,
};
use crate::{
    NONE,
    geometry::{Geometry, Triangle},
};

/// The cosine of 20°. Light changes abruptly where shading normals differ by more.
const SMOOTH: f32 = 0.94;
/// Where more faces than this share an edge, none of them meet. Pairing them takes the square of it.
const MAX_FACES_AT_EDGE: usize = 16;

pub struct Surface {
    pub faces: Vec<Face>,
    pub roles: Vec<FaceRole>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FaceRole {
    /// It needs texels.
    Lit,
    /// It has the corners of an earlier face. Its corner 0 is that face's corner `turn`.
    Duplicate { of: u32, turn: u8 },
    /// It has no area.
    Degenerate,
}

#[derive(Clone, Copy)]
pub struct Edge {
    /// The edge of the face that continues the surface, or [`NONE`].
    pub across: u32,
    /// Whether the shading continues too.
    pub is_smooth: bool,
    /// Whether a face rises from it on the lit side, as a wall does from a floor.
    pub is_walled: bool,
}

impl Surface {
    pub fn new(geometry: &Geometry, triangles: &[Triangle], scale: DVec3) -> Self {
        let faces: Vec<Face> =
            triangles.par_iter().map(|triangle| Face::new(geometry, triangle, scale)).collect();

        // Number the distinct points, and so find the faces that repeat.
        let mut numbers = HashMap::default();
        let (mut firsts, mut roles, mut lines) = (HashMap::default(), Vec::new(), Vec::new());
        for (number, face) in (0u32..).zip(&faces) {
            if face.area == 0.0 {
                roles.push(FaceRole::Degenerate);
                continue;
            }
            let points = face.corners.map(|corner| {
                let next = numbers.len() as u32;
                *numbers.entry((corner + 0.0).to_array().map(f64::to_bits)).or_insert(next)
            });
            let lowest = (0..3).min_by_key(|&corner| points[corner]).unwrap_or(0);
            let key = [0, 1, 2].map(|corner| points[(lowest + corner) % 3]);
            let (of, its_lowest) = *firsts.entry(key).or_insert((number, lowest));
            if of != number {
                roles.push(FaceRole::Duplicate { of, turn: ((its_lowest + 3 - lowest) % 3) as u8 });
                continue;
            }
            roles.push(FaceRole::Lit);
            for side in 0..3 {
                let (from, to) = (points[side], points[(side + 1) % 3]);
                lines.push(([from.min(to), from.max(to)], 3 * number + side as u32));
            }
        }

        let open = Edge { across: NONE, is_smooth: false, is_walled: false };
        let mut surface = Self { edges: vec![open; 3 * faces.len()], faces, roles };
        lines.par_sort_unstable();
        for line in lines.chunk_by(|a, b| a.0 == b.0) {
            if line.len() <= MAX_FACES_AT_EDGE {
                surface.pair(line);
            }
        }
        surface
    }

    /// Pairs the edges that lie on one line. Each face continues in the first that is met by turning
    /// about the line through the air in front of it, so a wall parts the floors on its two sides.
    fn pair(&mut self, line: &[([u32; 2], u32)]) {
        let edges = || line.iter().map(|&(_, edge)| edge);
        for edge in edges() {
            let (inward, normal) = (self.inward(edge), self.face(edge).normal);
            let turns = edges().filter(|&other| other != edge).map(|other| {
                let (cos, sin) = (self.inward(other).dot(inward), self.inward(other).dot(normal));
                // This grows from 0 to 4 with the angle. The face's own back comes last.
                let turn = if sin > 1e-6 { 1.0 - cos } else { 3.0 + cos };
                let faces_away = self.ends(other)[0] == self.ends(edge)[0];
                ((turn * 1e6).round() as i32, faces_away, other)
            });
            if let Some((turn, faces_away, other)) = turns.min() {
                self.edges[edge as usize].is_walled = turn < 1_800_000;
                self.edges[edge as usize].across = if faces_away { NONE } else { other };
            }
        }
        for edge in edges() {
            let across = self.edges[edge as usize].across;
            if across == NONE || self.edges[across as usize].across != edge {
                self.edges[edge as usize].across = NONE;
                continue;
            }
            let agree =
                |at: f64| self.shading(edge, at).dot(self.shading(across, 1.0 - at)) > SMOOTH;
            self.edges[edge as usize].is_smooth = agree(0.0) && agree(1.0);
        }
    }

    /// Parts the faces that lie under walls from those that do not.
    pub fn part_at_walls(&mut self, is_under: &[bool]) {
        self.faces
            .iter_mut()
            .zip(is_under)
            .for_each(|(face, &is_under)| face.is_under_wall = is_under);
        for (number, edge) in self.edges.iter_mut().enumerate() {
            if edge.across != NONE && is_under[number / 3] != is_under[edge.across as usize / 3] {
                *edge = Edge { across: NONE, is_smooth: false, is_walled: true };
            }
        }
    }

    pub fn lit_faces(&self) -> impl Iterator<Item = u32> {
        (0..self.faces.len() as u32).filter(|&face| self.roles[face as usize] == FaceRole::Lit)
    }

    pub fn face(&self, edge: u32) -> &Face {
        &self.faces[edge as usize / 3]
    }

    pub fn ends(&self, edge: u32) -> [DVec3; 2] {
        ends(&self.face(edge).corners, edge)
    }

    fn inward(&self, edge: u32) -> DVec3 {
        let [start, end] = self.ends(edge);
        self.face(edge).normal.cross(end - start).normalize_or_zero()
    }

    fn shading(&self, edge: u32, along: f64) -> Vec3 {
        let [start, end] = ends(&self.face(edge).normals, edge);
        start.lerp(end, along as f32).normalize_or_zero()
    }
}

pub fn edges_of(face: u32) -> std::ops::Range<u32> {
    3 * face..3 * face + 3
}

/// The edge that follows `edge` around its face.
pub fn next_edge(edge: u32) -> u32 {
    edge / 3 * 3 + (edge + 1) % 3
}

/// Of the values at a face's corners, those at the start and the end of `edge`.
pub fn ends<T: Copy>(corners: &[T; 3], edge: u32) -> [T; 2] {
    [corners[edge as usize % 3], corners[(edge as usize + 1) % 3]]
}
