//! Triangles with a tree over them: the surface of a hull or of a mesh shape.

use std::sync::OnceLock;

use bytes::Bytes;
use glam::Mat4;

use super::bvh::{Bvh, Ray, TriangleHit};
use crate::{Aabb, BlobHash, FormatError, blob::share, error::ensure, kinds::space::finite};

/// Counter-clockwise triangles. Every point is finite and every index is in range, since physics
/// engines trust theirs. Cloning shares the data.
#[derive(Clone, Debug)]
pub struct TriangleMesh {
    vertices: Bytes,
    /// In the order of the tree's leaves.
    triangles: Bytes,
    bvh: Bvh,
    error: f32,
    hash: OnceLock<BlobHash>,
}

impl TriangleMesh {
    /// Checks the triangles, and builds their tree, which changes their order.
    pub fn new(vertices: Vec<[f32; 3]>, triangles: &[[u32; 3]]) -> Result<Self, FormatError> {
        check(&vertices, triangles)?;
        Ok(Self::of_valid(vertices, triangles))
    }

    pub(super) fn of_valid(vertices: Vec<[f32; 3]>, triangles: &[[u32; 3]]) -> Self {
        let around = |triangle: &[u32; 3]| Aabb::around(triangle.map(|at| vertices[at as usize]));
        let (bvh, order) = Bvh::build(&triangles.iter().map(around).collect::<Vec<_>>());
        let sorted: Vec<[u32; 3]> = order.iter().map(|&index| triangles[index as usize]).collect();
        let (vertices, triangles) = (share(vertices), share(sorted));
        Self { vertices, triangles, bvh, error: 0.0, hash: OnceLock::new() }
    }

    /// The first two hold whole, aligned items.
    pub(super) fn stored([vertices, triangles, nodes]: [Bytes; 3]) -> Result<Self, FormatError> {
        let bvh = Bvh::from_bytes(nodes, triangles.len() / 12)?;
        let mesh = Self { vertices, triangles, bvh, error: 0.0, hash: OnceLock::new() };
        check(mesh.vertices(), mesh.triangles())?;
        Ok(mesh)
    }

    /// The same, with a note of its [`error`](Self::error).
    pub fn with_error(self, error: f32) -> Self {
        Self { error, ..self }
    }

    /// The points.
    #[inline]
    pub fn vertices(&self) -> &[[f32; 3]] {
        bytemuck::cast_slice(&self.vertices)
    }

    /// The triangles, each at its place in the tree.
    #[inline]
    pub fn triangles(&self) -> &[[u32; 3]] {
        bytemuck::cast_slice(&self.triangles)
    }

    /// The three points of a triangle.
    #[inline]
    pub fn corners(&self, triangle: usize) -> [[f32; 3]; 3] {
        let (vertices, [a, b, c]) = (self.vertices(), self.triangles()[triangle]);
        [vertices[a as usize], vertices[b as usize], vertices[c as usize]]
    }

    /// The tree over the triangles.
    #[inline]
    pub fn bvh(&self) -> &Bvh {
        &self.bvh
    }

    /// How far simplifying has moved the surface, in metres at the scale of its model.
    pub fn error(&self) -> f32 {
        self.error
    }

    /// The nearest triangle that `ray` meets within `limit`, from either side.
    #[inline]
    pub fn cast(&self, ray: &Ray, limit: f32) -> Option<(usize, TriangleHit)> {
        let (vertices, triangles, mut nearest) = (self.vertices(), self.triangles(), None);
        self.bvh.cast(ray, limit, |place, limit| {
            let [a, b, c] = triangles[place];
            let corners = [vertices[a as usize], vertices[b as usize], vertices[c as usize]];
            let Some(hit) = ray.hit_triangle(corners, limit) else { return limit };
            nearest = Some((place, hit));
            hit.distance
        });
        nearest
    }

    /// The mesh under `matrix`, still right side out. `None` if a point overflows.
    pub(super) fn transformed(&self, matrix: Mat4) -> Option<Self> {
        let moved = |&point: &[f32; 3]| matrix.transform_point3(point.into()).to_array();
        let vertices: Vec<[f32; 3]> = self.vertices().iter().map(moved).collect();
        let triangles = if matrix.determinant() < 0.0 {
            share(self.triangles().iter().map(|&[a, b, c]| [a, c, b]).collect::<Vec<_>>())
        } else {
            self.triangles.clone()
        };
        let bvh = self.bvh.transformed(&matrix.to_cols_array_2d());
        finite(vertices.as_flattened()).then(|| Self {
            vertices: share(vertices),
            triangles,
            bvh,
            error: self.error,
            hash: OnceLock::new(),
        })
    }

    pub(super) fn hash(&self) -> BlobHash {
        *self.hash.get_or_init(|| {
            let mut hasher = blake3::Hasher::new();
            hasher.update(&(self.vertices.len() as u64).to_le_bytes());
            hasher.update(&self.vertices).update(&self.triangles).finalize().into()
        })
    }
}

impl PartialEq for TriangleMesh {
    fn eq(&self, other: &Self) -> bool {
        self.vertices == other.vertices && self.triangles == other.triangles
    }
}

fn check(vertices: &[[f32; 3]], triangles: &[[u32; 3]]) -> Result<(), FormatError> {
    ensure(
        triangles.len() <= Bvh::MAX_ITEMS
            && finite(vertices.as_flattened())
            && triangles.as_flattened().iter().all(|&index| (index as usize) < vertices.len()),
        "a collision mesh is invalid",
    )
}
