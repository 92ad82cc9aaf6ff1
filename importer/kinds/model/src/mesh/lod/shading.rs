//! Gives the faces of a level their normals, and makes the vertices that full detail lacks.

use std::ops::Range;

use glam::Vec3A;
use rayon::prelude::*;

use super::{
    original::{Corner, MAX_SIBLINGS, Original, area_vector},
    surface::Face,
};
use crate::mesh::JoinedMesh;

/// The cosine of the angle within which two normals are the same.
const SAME: f32 = 0.9995;
/// The cosines of the tilts at which a face is lit as the plane under it. Less does not show, and more
/// is a ramp over steps.
const RELIT_TILTS: Range<f32> = 0.82..0.985;
/// The cosine of the furthest that a smooth normal may lean from a face that it was not made for.
const MAX_LEAN: f32 = 0.75;

/// A vertex that full detail lacks. The numbers are those of vertices of the mesh.
pub(super) struct AddedVertex {
    /// Gives its material, UVs, colour and tangent.
    like: u32,
    /// Gives its position, in every pose.
    at: u32,
    normal: [f32; 3],
}

impl AddedVertex {
    pub fn append_to(&self, joined: &mut JoinedMesh) {
        let (copy, at) = (joined.duplicate(self.like) as usize, self.at as usize);
        let vertices = &mut joined.mesh.vertices;
        (vertices.positions[copy], vertices.normals[copy]) = (vertices.positions[at], self.normal);
        if !vertices.influences.is_empty() {
            vertices.influences[copy] = vertices.influences[at];
        }
        if !vertices.morph_rows.is_empty() {
            vertices.morph_rows[copy] = vertices.morph_rows[at];
        }
    }
}

pub(super) struct LevelWriter<'a> {
    original: &'a Original,
    /// For each submesh of a smooth mesh, whether it is shaded flat.
    faceted: &'a [bool],
    /// They are numbered on from `first_added`.
    pub added: Vec<AddedVertex>,
    first_added: u32,
    /// For each place, the last that was added there; and for each of those, its wedge and the one before.
    last_added: Vec<Option<u32>>,
    earlier: Vec<(u32, Option<u32>)>,
}

impl<'a> LevelWriter<'a> {
    /// The mesh has `vertex_count` vertices so far.
    pub fn new(original: &'a Original, faceted: &'a [bool], vertex_count: usize) -> Self {
        let (first_added, last_added) = (vertex_count as u32, vec![None; original.points.len()]);
        Self { original, faceted, added: Vec::new(), first_added, last_added, earlier: Vec::new() }
    }

    /// The indices of `faces`, which are within `error` of full detail.
    pub fn indices(&mut self, faces: &[Face], error: f32) -> Vec<u32> {
        let original = self.original;
        let pairs = faces.par_iter().zip(&original.triangles).filter(|(face, _)| !face.is_gone());
        if !original.style.is_hard_edged {
            let faces = faces.iter().filter(|face| !face.is_gone());
            return faces.flat_map(|face| self.smooth_indices(&face.corners)).collect();
        }
        let normals = |(face, before): (&Face, &[Corner; 3])| {
            (face.corners != *before).then(|| picked_normals(original, face, error))
        };
        let normals: Vec<Option<[Vec3A; 3]>> = pairs.map(normals).collect();
        let mut indices = Vec::with_capacity(3 * normals.len());
        for (face, normals) in faces.iter().filter(|face| !face.is_gone()).zip(normals) {
            indices.extend([0, 1, 2].map(|at| match normals {
                Some(normals) => self.vertex(face.corners[at], normals[at]),
                None => original.vertex(face.corners[at].vertex).source,
            }));
        }
        indices
    }

    fn smooth_indices(&mut self, corners: &[Corner; 3]) -> [u32; 3] {
        let original = self.original;
        let [a, b, c] = corners.map(|corner| original.vertex(corner.vertex));
        // After a collapse, the corners of a flat-shaded face hold the normals of faces that are gone,
        // which would light it in blotches. Grass whose normals all point up must stay so.
        if self.faceted[a.owner as usize] && (a.normal != b.normal || a.normal != c.normal) {
            let normal = area_vector(&original.shape(corners)).normalize_or(a.normal);
            return corners.map(|corner| self.vertex(corner, normal));
        }
        corners.map(|corner| {
            let vertex = original.vertex(corner.vertex);
            if vertex.place == corner.place {
                vertex.source
            } else {
                self.vertex(corner, vertex.normal)
            }
        })
    }

    /// A vertex for `corner` with `normal`, which is added if there is none.
    fn vertex(&mut self, corner: Corner, normal: Vec3A) -> u32 {
        let original = self.original;
        let own = original.vertex(corner.vertex);
        let given = original.vertices_at(corner.place).map(|vertex| original.vertex(vertex));
        let given = given.map(|vertex| (vertex.wedge, vertex.normal, vertex.source));
        let last = self.last_added[corner.place as usize];
        let added = std::iter::successors(last, |&at| self.earlier[at as usize].1).map(|at| {
            let normal = self.added[at as usize].normal.into();
            (self.earlier[at as usize].0, normal, self.first_added + at)
        });
        let known = given.take(MAX_SIBLINGS).chain(added.take(MAX_SIBLINGS));
        let alike = known.filter(|&(wedge, ..)| wedge == own.wedge);
        let cosines = alike.map(|(_, other, number)| (other.dot(normal), number));
        let nearest = cosines.max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, number)) = nearest.filter(|&(cosine, _)| cosine >= SAME) {
            return number;
        }
        let first = original.vertex(original.first_vertices[corner.place as usize]);
        let at = if own.place == corner.place { own.source } else { first.source };
        let like = nearest.map_or(own.source, |(_, number)| number);
        let number = self.added.len() as u32;
        self.added.push(AddedVertex { like, at, normal: normal.into() });
        self.earlier.push((own.wedge, last));
        self.last_added[corner.place as usize] = Some(number);
        self.first_added + number
    }
}

/// A face of a hard-edged mesh is flat or smooth as the triangle of full detail under its middle is.
fn picked_normals(original: &Original, face: &Face, error: f32) -> [Vec3A; 3] {
    let corners = &face.corners;
    let own = area_vector(&original.shape(corners)).normalize_or(Vec3A::Y);
    let find = |weights: [f32; 3]| {
        let mut under = face.hint as usize;
        original.distance(corners, own, weights.into(), [0.0, error], &mut under);
        under
    };
    let under = find([1.0 / 3.0; 3]);
    // A face that has tilted over one plane is lit as that plane, or half a wall would darken.
    let plane = original.normal(under);
    let is_over_plane = |weights| original.normal(find(weights)).dot(plane) >= SAME;
    let around = [[0.7, 0.15, 0.15], [0.15, 0.7, 0.15], [0.15, 0.15, 0.7]];
    let is_relit = RELIT_TILTS.contains(&plane.dot(own)) && around.into_iter().all(is_over_plane);
    let flat = if is_relit { plane } else { own };
    let lean = |corner: Corner| original.vertex(corner.vertex).normal.dot(plane);
    let authored_lean = original.triangles[under].map(lean).into_iter().fold(1.0, f32::min);
    if authored_lean >= SAME {
        return [flat; 3];
    }
    corners.map(|corner| {
        let vertices = original.vertices_at(corner.place).take(MAX_SIBLINGS);
        let normals = vertices.map(|vertex| original.vertex(vertex).normal);
        let nearest = normals.max_by(|a, b| a.dot(flat).total_cmp(&b.dot(flat)));
        nearest
            .filter(|normal| normal.dot(flat) >= MAX_LEAN.min(authored_lean - 0.1))
            .unwrap_or(flat)
    })
}
