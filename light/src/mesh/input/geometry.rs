//! Triangles, and the texels that lie on them.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::{Vec2, Vec3};
use lodestone_formats::BlobHash;

use crate::{arrays, mesh::bvh::TriangleTree};

/// A mesh in its own space. An array of the vertices is as long as `positions`, or empty.
#[derive(Clone, Debug, Default)]
pub struct Geometry {
    /// Where the vertices are.
    pub positions: Vec<Vec3>,
    /// Their normals. Without any, triangles are flat.
    pub normals: Vec<Vec3>,
    /// Two sets of their UVs, for materials.
    pub uvs: [Vec<Vec2>; 2],
    /// Their linear colours and alpha.
    pub colors: Vec<[f32; 4]>,
    /// Vertices, counter-clockwise as seen from the front.
    pub triangles: Vec<[u32; 3]>,
    /// For each triangle, its index in [`Instance::materials`](super::Instance::materials). If this
    /// is empty, all have the first.
    pub slots: Vec<u32>,
    /// Where its light is kept. Without any texels it casts shadows and emits, but reflects nothing.
    pub lightmap: Lightmap,
}

/// A rectangle of pixels that covers a mesh.
#[derive(Clone, Debug, Default)]
pub struct Lightmap {
    /// Its width and height.
    pub size: [u32; 2],
    /// Each vertex's place in it, from 0 to 1.
    pub uvs: Vec<Vec2>,
    /// For each pixel, row by row, its index in `texels`. A greater number stands for none. Every
    /// pixel that a triangle touches needs one.
    pub numbers: Vec<u32>,
    /// Where light is measured. Any run of them should be compact in space.
    pub texels: Vec<Texel>,
}

/// The point of a mesh that is nearest to the centre of a lightmap's pixel.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Texel {
    /// The column and the row.
    pub pixel: [u16; 2],
    /// The triangle that it lies on.
    pub triangle: u32,
    /// The weights of that triangle's second and third vertices.
    pub weights: [f32; 2],
}

/// A mesh that is ready for rays. Its instances share it.
#[derive(Debug)]
pub struct Mesh {
    pub(crate) geometry: Geometry,
    pub(crate) tree: TriangleTree,
    /// The mean width of a texel, in the mesh's space.
    pub(crate) texel_width: f32,
    pub(crate) hash: BlobHash,
}

impl Mesh {
    /// Builds the hierarchy of boxes, on this thread.
    ///
    /// # Panics
    ///
    /// If a triangle names a vertex that does not exist.
    pub fn new(geometry: Geometry) -> Self {
        let Geometry { positions, normals, uvs, colors, triangles, slots, lightmap } = &geometry;
        let hash = BlobHash::of(&arrays::join(&[
            cast_slice(positions),
            cast_slice(normals),
            cast_slice(&uvs[0]),
            cast_slice(&uvs[1]),
            cast_slice(colors),
            cast_slice(triangles),
            cast_slice(slots),
            bytes_of(&lightmap.size),
            cast_slice(&lightmap.uvs),
            cast_slice(&lightmap.numbers),
            cast_slice(&lightmap.texels),
        ]));
        let (mut area, mut pixels) = (0.0, 0.0);
        for triangle in 0..triangles.len() as u32 {
            let [a, b, c] = geometry.corners(positions, triangle).unwrap_or_default();
            let [p, q, r] = geometry.pixels(triangle);
            let own = (b - a).cross(c - a).length();
            if own.is_finite() {
                area += f64::from(own);
                pixels += f64::from((q - p).perp_dot(r - p).abs());
            }
        }
        let texel_width = (area / pixels.max(1.0)).sqrt() as f32;
        Self { tree: TriangleTree::new(positions, triangles), geometry, texel_width, hash }
    }

    /// What it was made of.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// A hash of that.
    pub fn hash(&self) -> BlobHash {
        self.hash
    }
}

impl Geometry {
    /// The `values` of a triangle's vertices, unless that array is empty.
    #[inline]
    pub(crate) fn corners<T: Copy>(&self, values: &[T], triangle: u32) -> Option<[T; 3]> {
        let [a, b, c] = self.triangles[triangle as usize].map(|vertex| vertex as usize);
        Some([*values.get(a)?, *values.get(b)?, *values.get(c)?])
    }

    /// A triangle's corners in the lightmap, counted in pixels.
    #[inline]
    pub(crate) fn pixels(&self, triangle: u32) -> [Vec2; 3] {
        let size = Vec2::from(self.lightmap.size.map(|len| len as f32));
        self.corners(&self.lightmap.uvs, triangle).unwrap_or_default().map(|uv| uv * size)
    }
}
