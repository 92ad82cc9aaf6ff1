//! How far a point lies in the free space around a mesh, which need not be closed.

use glam::{DVec3, IVec3, Mat3A, Vec3, Vec3A};
use lodestone_engine::Result;
use lodestone_formats::{bvh::Ray, collision::TriangleMesh};

use crate::{
    collision::fit::hull::extent,
    mesh::distance::{BoxTree, Search, nearest_point},
};

/// The steps of the lattice along the mesh's longest side.
const LATTICE: f32 = 24.0;

/// A point in free space.
#[derive(Clone, Copy)]
pub(super) struct FreePoint {
    pub point: DVec3,
    /// The nearest point of the mesh, and the distance to it.
    pub nearest: DVec3,
    pub depth: f64,
}

/// A mesh, moved and scaled into the unit cube so that floats serve at any size.
pub(super) struct Solid {
    origin: DVec3,
    size: f64,
    mesh: TriangleMesh,
    tree: BoxTree,
    /// For each point of a lattice over the mesh, whether one can walk there from outside.
    is_reached: Vec<bool>,
    counts: IVec3,
}

impl Solid {
    pub fn new(faces: &[[DVec3; 3]]) -> Result<Self> {
        let (origin, max) = extent(faces.as_flattened());
        let size = (max - origin).max_element();
        let points = faces.as_flattened().iter().map(|&at| ((at - origin) / size).as_vec3().into());
        let indices: Vec<u32> = (0..faces.len() as u32 * 3).collect();
        let mesh = TriangleMesh::new(points.collect(), indices.as_chunks().0)?;
        let tree = BoxTree::new((0..faces.len()).map(|at| mesh.corners(at).map(Vec3A::from)));
        let counts = (((max - origin) / size).as_vec3() * LATTICE).as_ivec3() + 3;
        let mut solid = Self { origin, size, mesh, tree, is_reached: Vec::new(), counts };
        solid.flood();
        Ok(solid)
    }

    /// `point`, if it lies in free space and further than `tolerance` from the mesh.
    pub fn free_point(&self, point: DVec3, tolerance: f64, hint: &mut usize) -> Option<FreePoint> {
        let at = Vec3A::from(((point - self.origin) / self.size).as_vec3());
        let near = (tolerance / self.size) as f32;
        let search = Search { enough: near * near, limit: f32::MAX, max_boxes: 4096 };
        let corners = |triangle: usize| self.mesh.corners(triangle).map(Vec3A::from);
        let squared =
            self.tree.least(at, search, hint, corners, |_, shape| nearest_point(at, shape).0)?;
        if squared <= search.enough || !self.is_free(at.into()) {
            return None;
        }
        let [a, b, c] = corners(*hint);
        let nearest = Mat3A::from_cols(a, b, c) * nearest_point(at, &[a, b, c]).1;
        let nearest = self.origin + nearest.as_dvec3() * self.size;
        Some(FreePoint { point, nearest, depth: nearest.distance(point) })
    }

    /// A point is solid if the faces around it turn their backs on it, and no way leads to it. A house
    /// of single faces passes the first test, and its door fails the second.
    fn is_free(&self, point: Vec3) -> bool {
        let first = (point * LATTICE - Self::OFFSET).floor().as_ivec3();
        let mut around = (0..8).map(|at| first + IVec3::new(at & 1, at >> 1 & 1, at >> 2));
        let is_way_in = |cell: IVec3| {
            self.index(cell).is_some_and(|index| self.is_reached[index])
                && self.is_clear(point, Self::position(cell))
        };
        if around.any(is_way_in) {
            return true;
        }
        // The rays are askew, so that they miss the edges of what is built on a grid, and only one sinks.
        let axes = [[1.0, 0.0, 0.061], [0.053, 1.0, 0.029], [0.043, 0.0, 1.0]].map(Vec3::from);
        let rays =
            axes.into_iter().flat_map(|axis| [axis, -axis]).map(|axis| axis + Vec3::Y * 0.037);
        rays.filter(|&direction| self.winding(point, direction) > 0).nth(3).is_none()
    }

    /// The faces that a ray leaves through, less those that it enters through.
    fn winding(&self, point: Vec3, direction: Vec3) -> i32 {
        let (ray, mut count) = (Ray::new(point.into(), direction.into()), 0);
        self.mesh.bvh().cast(&ray, f32::MAX, |triangle, limit| {
            let corners = self.mesh.corners(triangle);
            if ray.hit_triangle(corners, limit).is_some() {
                let [a, b, c] = corners.map(Vec3::from);
                count += if (b - a).cross(c - a).dot(direction) > 0.0 { 1 } else { -1 };
            }
            limit
        });
        count
    }

    /// Where the lattice starts, in its steps: beside the mesh, but above its foot. Artists leave out
    /// the face that a thing stands on, and nothing comes in from there.
    const OFFSET: Vec3 = Vec3::new(-0.613, 0.371, -0.577);

    fn position(cell: IVec3) -> Vec3 {
        (cell.as_vec3() + Self::OFFSET) / LATTICE
    }

    fn index(&self, cell: IVec3) -> Option<usize> {
        let is_inside = cell.cmpge(IVec3::ZERO).all() && cell.cmplt(self.counts).all();
        is_inside.then(|| ((cell.z * self.counts.y + cell.y) * self.counts.x + cell.x) as usize)
    }

    fn is_clear(&self, from: Vec3, to: Vec3) -> bool {
        self.mesh.cast(&Ray::new(from.into(), (to - from).into()), 1.0).is_none()
    }

    fn flood(&mut self) {
        self.is_reached = vec![false; self.counts.element_product() as usize];
        self.is_reached[0] = true;
        let mut open = vec![IVec3::ZERO];
        while let Some(cell) = open.pop() {
            for next in IVec3::AXES.into_iter().flat_map(|axis| [cell + axis, cell - axis]) {
                if let Some(index) = self.index(next)
                    && !self.is_reached[index]
                    && self.is_clear(Self::position(cell), Self::position(next))
                {
                    self.is_reached[index] = true;
                    open.push(next);
                }
            }
        }
    }
}
