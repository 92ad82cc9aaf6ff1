//! The job that makes shapes of one mesh. It sees no name and no place, so all the nodes that repeat a
//! mesh share it, and moving them cooks nothing.

mod decompose;
mod hull;
mod primitives;
mod simplify;

use std::time::Duration;

use foldhash::HashMap;
use glam::{DMat4, DVec3, Vec3};
use lodestone_engine::{Job, Notes, Result};
use lodestone_formats::collision::{Colliders, Geometry, Shape, TriangleMesh};
use serde::Serialize;

use self::{
    hull::{Hull, HullLimits, MAX_POINTS, area_vector, extent},
    primitives::{Fitted, fit_box, fit_capsule, fit_sphere},
};
use crate::{
    mesh::{disjoint_sets::DisjointSets, weld},
    rules::collision::Fit,
    source::geometry::{Primitive, compact, gather},
};

/// Without a rule, a surface may stray by a share of its size, up to so many metres.
const DEFAULT_ERROR: (f64, f64) = (0.01, 0.02);
const DEFAULT_DECOMPOSITION_ERROR: (f64, f64) = (0.04, 0.08);
/// What a flat solid is thickened to.
const THICKNESS: (f64, f64) = (0.01, 0.01);
/// Anything smaller than this many metres is no shape.
const MIN_SIZE: f64 = 1e-6;
/// The most hulls that are made of one mesh.
const MAX_HULLS: usize = 1024;

#[derive(Serialize)]
pub(super) struct ShapeJob {
    /// Only positions and indices. For a hull, points without indices will do.
    pub triangles: Primitive,
    pub fit: Fit,
    /// Whether each connected piece gets a shape of its own.
    pub by_piece: bool,
    /// In metres. `None` for the default.
    pub max_error: Option<f32>,
    /// The metres in one of the mesh's units.
    pub unit: f32,
}

impl Job for ShapeJob {
    const NAME: &'static str = "collision";
    const VERSION: u32 = 4;

    fn memory(&self) -> u64 {
        self.triangles.bytes() * if self.fit == Fit::Decomposition { 40 } else { 12 }
    }

    fn cost(&self) -> Duration {
        let fixed = if self.fit == Fit::Decomposition { 100 } else { 0 };
        Duration::from_millis(fixed) + Duration::from_nanos(self.memory() * 10)
    }

    /// The result is a blob of colliders whose shapes are in the mesh's space.
    fn run(mut self, notes: &mut Notes) -> Result<Vec<u8>> {
        let mut shapes = Vec::new();
        for (geometry, place) in self.fitted(notes)? {
            let mut shape = Shape::new(geometry);
            shape.in_node = place.as_mat4().to_cols_array_2d();
            shapes.extend(shape.geometry.is_valid().then_some(shape));
        }
        if shapes.is_empty() {
            let message = "its collider is no more than a line, and is left out; give it an area";
            notes.warn("collision-repaired", message);
        }
        Ok(Colliders::new(shapes, Vec::new()).to_blob()?)
    }
}

impl ShapeJob {
    fn fitted(&mut self, notes: &mut Notes) -> Result<Vec<Fitted>> {
        if !self.triangles.indices.is_empty() {
            weld(&mut self.triangles);
        }
        let (positions, indices) = (&self.triangles.vertices.positions, &self.triangles.indices);
        let points: Vec<DVec3> = positions.iter().map(|&at| Vec3::from(at).as_dvec3()).collect();
        let ((min, max), unit) = (extent(&points), f64::from(self.unit));
        let size = (max - min).max_element();
        if points.is_empty() || size * unit < MIN_SIZE {
            return Ok(Vec::new());
        }
        let bound = |(share, most): (f64, f64)| (size * share).min(most / unit);
        let error_or = |default| self.max_error.map_or(bound(default), |set| f64::from(set) / unit);
        // Floats must still tell the two sides of a thickened shape apart.
        let thickness = bound(THICKNESS).max(max.max(-min).max_element() * 2e-6);
        let limits = |tolerance, max_points| HullLimits { tolerance, thickness, max_points };

        let mut fitted = Vec::new();
        match self.fit {
            Fit::Mesh => {
                let (triangles, error) = simplified(indices, positions, error_or(DEFAULT_ERROR));
                fitted.push(self.mesh(positions, triangles, error)?);
            }
            Fit::Decomposition => {
                let bound = error_or(DEFAULT_DECOMPOSITION_ERROR).max(size * 1e-4);
                let (triangles, error) = simplified(indices, positions, bound / 8.0);
                let faces = triangles.iter().map(|corners| corners.map(|at| points[at as usize]));
                let limits = limits(bound / 8.0, MAX_POINTS);
                let parts =
                    decompose::decompose(faces.collect(), bound - error, limits, MAX_HULLS)?;
                for hull in &parts.hulls {
                    fitted.push(self.hull(hull, hull.error + error)?);
                }
                if !parts.rest.is_empty() {
                    let message = format!(
                        "{MAX_HULLS} hulls do not follow it within {:.3} m, so a part of it stays a \
                         triangle mesh; raise `mesh.collision_error`",
                        bound * unit
                    );
                    notes.warn("collision-too-concave", message);
                    let corners =
                        parts.rest.as_flattened().iter().map(|at| at.as_vec3().to_array());
                    let mut rest = Primitive::default();
                    rest.vertices.positions = corners.collect();
                    rest.indices = (0..rest.vertices.len() as u32).collect();
                    weld(&mut rest);
                    let (triangles, _) = simplified(&rest.indices, &rest.vertices.positions, 0.0);
                    fitted.push(self.mesh(&rest.vertices.positions, triangles, error)?);
                }
            }
            fit => {
                let is_hull = fit == Fit::Hull;
                // A primitive needs a hull only to find its axes.
                let limits = if is_hull {
                    limits(error_or(DEFAULT_ERROR), MAX_POINTS)
                } else {
                    limits(0.0, 64)
                };
                let mut has_thickened = false;
                for piece in pieces(&points, indices.as_chunks().0, self.by_piece) {
                    let hull = Hull::around(&piece.points, piece.front, limits);
                    let Some(hull) = hull.filter(|hull| !(hull.was_flat && piece.is_shared)) else {
                        continue;
                    };
                    has_thickened |= hull.was_flat && (is_hull || fit == Fit::Box);
                    fitted.push(match fit {
                        Fit::Box => fit_box(&piece.points, &hull),
                        Fit::Sphere => fit_sphere(&piece.points, &hull),
                        Fit::Capsule => fit_capsule(&piece.points, &hull),
                        _ => self.hull(&hull, hull.error)?,
                    });
                }
                if has_thickened {
                    let message = format!(
                        "its collider is flat, and is made {:.1} mm thick; give it a volume, or make \
                         it a mesh shape",
                        thickness * unit * 1000.0
                    );
                    notes.warn("collision-repaired", message);
                }
            }
        }
        Ok(fitted)
    }

    fn mesh(
        &self,
        positions: &[[f32; 3]],
        mut triangles: Vec<[u32; 3]>,
        error: f64,
    ) -> Result<Fitted> {
        let vertices = gather(positions, &compact(triangles.as_flattened_mut(), positions.len()));
        let mesh = TriangleMesh::new(vertices, &triangles)?.with_error(error as f32 * self.unit);
        Ok((Geometry::Mesh(mesh), DMat4::IDENTITY))
    }

    fn hull(&self, hull: &Hull, error: f64) -> Result<Fitted> {
        let points = hull.points.iter().map(|point| point.as_vec3().into()).collect();
        let mesh = TriangleMesh::new(points, &hull.triangles)?.with_error(error as f32 * self.unit);
        Ok((Geometry::Hull(mesh), DMat4::IDENTITY))
    }
}

/// The distinct triangles, simplified within `bound`, and how far they stray.
fn simplified(indices: &[u32], positions: &[[f32; 3]], bound: f64) -> (Vec<[u32; 3]>, f64) {
    if indices.is_empty() {
        return (Vec::new(), 0.0);
    }
    let distinct = meshopt::filter_index_buffer(indices, positions);
    let (mut triangles, error) = simplify::within(&distinct, positions, bound as f32);
    // Physics engines divide by a triangle's area.
    triangles.retain(|triangle| {
        let [a, b, c] = triangle.map(|index| Vec3::from(positions[index as usize]));
        (b - a).cross(c - a) != Vec3::ZERO
    });
    (triangles, error.into())
}

#[derive(Default)]
struct Piece {
    points: Vec<DVec3>,
    /// The way that its triangles face, on the whole.
    front: DVec3,
    /// Whether it has an edge that other pieces have too, as the face between two joined boxes does.
    is_shared: bool,
}

/// The connected pieces of a mesh, or else all of it as one.
fn pieces(points: &[DVec3], triangles: &[[u32; 3]], by_piece: bool) -> Vec<Piece> {
    if triangles.is_empty() {
        return vec![Piece { points: points.to_vec(), ..Piece::default() }];
    }
    // Solids that touch have an edge with four triangles, so only an edge with two joins them.
    let (mut sets, mut is_shared) =
        (DisjointSets::new(triangles.len()), vec![false; triangles.len()]);
    let mut edges = Vec::new();
    for (triangle, &[a, b, c]) in (0..).zip(triangles).filter(|_| by_piece) {
        edges.extend([(a, b), (b, c), (c, a)].map(|(p, q)| (p.min(q), p.max(q), triangle)));
    }
    edges.sort_unstable();
    for users in edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        match users {
            [_] => {}
            [a, b] => sets.join(a.2, b.2),
            _ => users.iter().for_each(|user| is_shared[user.2 as usize] = true),
        }
    }
    let count = (0..triangles.len() as u32).filter(|&at| sets.first(at) == at).count();
    // In a mesh that has each face twice, or none joined, the pieces are no solids.
    let is_split = by_piece && count <= MAX_HULLS && count * 3 <= triangles.len();

    let (mut pieces, mut numbers) = (Vec::<Piece>::new(), HashMap::default());
    let mut last_piece = vec![usize::MAX; points.len()];
    for (triangle, corners) in (0..).zip(triangles) {
        let first = if is_split { sets.first(triangle) } else { 0 };
        let number = *numbers.entry(first).or_insert(pieces.len());
        pieces.resize_with(pieces.len().max(number + 1), Piece::default);
        let piece = &mut pieces[number];
        piece.front += area_vector(corners.map(|at| points[at as usize]));
        piece.is_shared |= is_split && is_shared[triangle as usize];
        for &corner in corners {
            if std::mem::replace(&mut last_piece[corner as usize], number) != number {
                piece.points.push(points[corner as usize]);
            }
        }
    }
    pieces
}
