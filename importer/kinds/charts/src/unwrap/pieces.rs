//! Faces that lie flat together.

use glam::{DVec2, DVec3};

use crate::{
    NONE,
    surface::{Surface, edges_of, ends},
};

/// A surface as it is being cut up.
pub struct Pieces<'a> {
    pub surface: &'a Surface,
    /// For each face, a number that only the faces of its piece have, or [`NONE`].
    pub labels: Vec<u32>,
    /// Each face's corners in the plane of its piece, in texels and counter-clockwise.
    pub flat: Vec<[DVec2; 3]>,
    next_label: u32,
}

impl<'a> Pieces<'a> {
    pub fn new(surface: &'a Surface) -> Self {
        let count = surface.faces.len();
        Self {
            surface,
            labels: vec![NONE; count],
            flat: vec![[DVec2::ZERO; 3]; count],
            next_label: 0,
        }
    }

    /// Makes a piece of `members`, and returns its label.
    pub fn label(&mut self, members: &[u32]) -> u32 {
        members.iter().for_each(|&face| self.labels[face as usize] = self.next_label);
        self.next_label += 1;
        self.next_label - 1
    }

    /// Makes a piece of `seed` and of all that it reaches over the edges that `crosses` allows.
    pub fn flood(&mut self, seed: u32, crosses: impl Fn(&Self, u32, u32) -> bool) -> Vec<u32> {
        let (label, mut members, mut done) = (self.label(&[seed]), vec![seed], 0);
        while let Some(&face) = members.get(done) {
            for edge in edges_of(face) {
                let across = self.surface.edges[edge as usize].across;
                let is_new = across != NONE && self.labels[across as usize / 3] != label;
                if is_new && crosses(self, edge, across / 3) {
                    self.labels[across as usize / 3] = label;
                    members.push(across / 3);
                }
            }
            done += 1;
        }
        members
    }

    /// Lays `members` flat as they are seen from the direction `axis`.
    pub fn project(&mut self, members: &[u32], axis: DVec3) {
        let right = axis.any_orthonormal_vector();
        let up = axis.cross(right);
        for &face in members {
            let corners = self.surface.faces[face as usize].corners;
            self.flat[face as usize] = corners.map(|at| DVec2::new(at.dot(right), at.dot(up)));
        }
    }

    pub fn flat_ends(&self, edge: u32) -> [DVec2; 2] {
        ends(&self.flat[edge as usize / 3], edge)
    }

    /// Whether there is a face across `edge`, and it lies beside this one in the plane too.
    pub fn is_uncut(&self, edge: u32) -> bool {
        let (across, [start, end]) =
            (self.surface.edges[edge as usize].across, self.flat_ends(edge));
        across != NONE && self.flat_ends(across) == [end, start]
    }

    /// The edge across `edge`, if that is inside its piece.
    pub fn inside(&self, edge: u32) -> Option<u32> {
        let across = self.surface.edges[edge as usize].across;
        let label = |edge: u32| self.labels[edge as usize / 3];
        (self.is_uncut(edge) && label(across) == label(edge)).then_some(across)
    }

    pub fn area(&self, members: &[u32]) -> f64 {
        members.iter().map(|&face| self.surface.faces[face as usize].area).sum()
    }
}

/// Negative if the corners run clockwise.
pub fn signed_area([a, b, c]: [DVec2; 3]) -> f64 {
    (b - a).perp_dot(c - a) / 2.0
}
