//! A cooked mesh, decoded.

use std::f32::consts::TAU;

use bytemuck::pod_read_unaligned;
use foldhash::HashMap;
use glam::{DVec3, Vec3};
use lodestone_engine::{Content, Result};
use lodestone_formats::{
    Blob, FormatError,
    mesh::{Frame, Grid, IndexWidth, Mesh, Stream},
};

/// The vertices and triangles of a mesh, with or without lightmap UVs.
#[derive(Clone, Debug)]
pub struct Geometry {
    /// Its descriptor.
    pub mesh: Mesh,
    /// The vertices of all submeshes.
    pub vertices: Vec<Vertex>,
    /// The triangles of each level of detail, in the order of its indices. Full detail is first.
    pub levels: Vec<Vec<Triangle>>,
}

/// A vertex in the mesh's space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vertex {
    /// Where it is.
    pub position: [f32; 3],
    /// Its normal and tangent, packed as a [`Frame`].
    pub frame: u32,
    /// The UV sets that materials read.
    pub uvs: [[f32; 2]; 2],
    /// Linear, in 65,535ths.
    pub color: [u16; 4],
    /// From 0 to 1 across the mesh's [`Sheet`](crate::Sheet).
    pub lightmap_uv: [f32; 2],
}

/// A counter-clockwise triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triangle {
    /// Indices into [`Geometry::vertices`].
    pub corners: [u32; 3],
    /// The submesh that it is in.
    pub submesh: u32,
}

impl Vertex {
    /// Its unit normal.
    pub fn normal(&self) -> [f32; 3] {
        Frame::unpack(self.frame & ((1 << 20) - 1)).normal
    }

    /// `Frame::unpack` turns the tangent with the system's sine, whose last bit varies. This does not.
    fn tangent(&self) -> (Vec3, f32) {
        let Frame { normal, tangent } = Frame::unpack(self.frame & !(1023 << 20));
        let (sin, cos) = libm::sincosf((self.frame >> 20 & 1023) as f32 * (TAU / 1024.0));
        let unturned = Vec3::from_slice(&tangent);
        (unturned * cos + Vec3::from(normal).cross(unturned) * sin, tangent[3])
    }

    /// The vertex a share of the way to `other`. Halfway it is the same from either end.
    pub(crate) fn lerp(&self, other: &Self, along: f64) -> Self {
        let mix =
            |from: f32, to: f32| (f64::from(from) * (1.0 - along) + f64::from(to) * along) as f32;
        let mix_all = |from: [f32; 3], to: [f32; 3]| {
            Vec3::from([0, 1, 2].map(|axis| mix(from[axis], to[axis])))
        };
        let (tangent, handedness) = self.tangent();
        let frame = Frame {
            normal: mix_all(self.normal(), other.normal())
                .normalize_or(self.normal().into())
                .into(),
            tangent: mix_all(tangent.into(), other.tangent().0.into())
                .normalize_or_zero()
                .extend(handedness)
                .into(),
        };
        let channel = |at: usize| mix(self.color[at].into(), other.color[at].into()).round() as u16;
        Self {
            position: mix_all(self.position, other.position).into(),
            frame: if self.frame == other.frame { self.frame } else { frame.pack() },
            uvs: [0, 1]
                .map(|set| [0, 1].map(|axis| mix(self.uvs[set][axis], other.uvs[set][axis]))),
            color: [0, 1, 2, 3].map(channel),
            lightmap_uv: self.lightmap_uv,
        }
    }
}

impl Geometry {
    /// Decodes a mesh's blob.
    pub fn decode(blob: &Content) -> Result<Self> {
        let blob = Blob::parse(blob.bytes())?;
        let mesh = Mesh::from_blob(&blob)?;
        let decoded = mesh.decode_level(0, blob.share(mesh.level_span(0))?)?;
        let items = |stream| decoded.streams[stream as usize].chunks_exact(mesh.stride(stream));

        let (mut vertices, mut extras) = (Vec::new(), items(Stream::Extra));
        for (position, surface) in items(Stream::Positions).zip(items(Stream::Surface)) {
            let mut vertex = Vertex {
                position: mesh.position_grid.decode(position),
                frame: pod_read_unaligned(&surface[..4]),
                uvs: [mesh.uv_grids[0].decode(&surface[4..]), [0.0; 2]],
                color: [u16::MAX; 4],
                lightmap_uv: [0.0; 2],
            };
            if let Some(extra) = extras.next() {
                vertex.color = pod_read_unaligned(&extra[..8]);
                vertex.uvs[1] = mesh.uv_grids[1].decode(&extra[8..]);
            }
            if mesh.lightmap_size.is_some() {
                let stored: [u16; 2] = pod_read_unaligned(&surface[surface.len() - 4..]);
                vertex.lightmap_uv = stored.map(|value| f32::from(value) / 65535.0);
            }
            vertices.push(vertex);
        }

        let mut levels = Vec::new();
        for (lod, indices) in mesh.lods.iter().zip(&decoded.indices) {
            let width = mesh.index_width.bytes();
            let index = |place: u32| {
                let bytes = &indices[place as usize * width..][..width];
                match mesh.index_width {
                    IndexWidth::U16 => pod_read_unaligned::<u16>(bytes).into(),
                    IndexWidth::U32 => pod_read_unaligned::<u32>(bytes),
                }
            };
            let mut triangles = Vec::with_capacity(lod.index_count as usize / 3);
            for ((submesh, range), base) in (0..).zip(&lod.ranges).zip(&decoded.base_vertices) {
                for first in (range.first..range.first + range.count).step_by(3) {
                    let corners = [0, 1, 2].map(|place| index(first + place).saturating_add(*base));
                    triangles.push(Triangle { corners, submesh });
                }
            }
            levels.push(triangles);
        }
        let mut corners = levels.iter().flatten().flat_map(|triangle| triangle.corners);
        if corners.any(|corner| corner as usize >= vertices.len()) {
            return Err(FormatError::damaged("a mesh's index is out of range").into());
        }
        Ok(Self { mesh, vertices, levels })
    }

    /// The area of full detail, once the mesh's axes are multiplied by `scale`.
    pub fn area(&self, scale: [f32; 3]) -> f64 {
        let areas = self.levels[0].iter().map(|triangle| {
            let [a, b, c] = self.corners(triangle, Vec3::from(scale).as_dvec3());
            (b - a).cross(c - a).length() / 2.0
        });
        areas.sum()
    }

    pub(crate) fn corners(&self, triangle: &Triangle, scale: DVec3) -> [DVec3; 3] {
        let position = |corner: u32| Vec3::from(self.vertices[corner as usize].position);
        triangle.corners.map(|corner| position(corner).as_dvec3() * scale)
    }

    pub(crate) fn longest_edge(&self, triangles: &[Triangle], scale: DVec3) -> f64 {
        let edges = triangles.iter().flat_map(|triangle| self.edge_lengths(triangle, scale));
        edges.fold(0.0, f64::max)
    }

    fn edge_lengths(&self, triangle: &Triangle, scale: DVec3) -> [f64; 3] {
        let [a, b, c] = self.corners(triangle, scale);
        [a.distance(b), b.distance(c), c.distance(a)]
    }

    /// Has it stored as floats, since new vertices lie between the points of its grids.
    pub(crate) fn leave_grids(&mut self) {
        (self.mesh.position_grid, self.mesh.uv_grids) = (Grid::WIDE, [Grid::WIDE; 2]);
    }

    /// Halves the edges of full detail until none is longer than `limit`. Whether an edge is halved
    /// depends on that edge alone, so no crack opens between the triangles that share it.
    pub(crate) fn subdivide(&mut self, scale: DVec3, limit: f64) {
        self.leave_grids();
        let mut midpoints = HashMap::default();
        let mut waiting = std::mem::take(&mut self.levels[0]);
        waiting.reverse();
        while let Some(triangle) = waiting.pop() {
            let lengths = self.edge_lengths(&triangle, scale);
            let longest = (0..3).max_by(|&a, &b| lengths[a].total_cmp(&lengths[b])).unwrap_or(0);
            let [a, b, c] = [0, 1, 2].map(|place| triangle.corners[(longest + place) % 3]);
            let ends = [a, b].map(|end| self.vertices[end as usize]);
            let middle = ends[0].lerp(&ends[1], 0.5);
            // The new edges are shorter, unless floats are too coarse this far from the origin.
            let shrinks = |corner: u32| {
                let step = Vec3::from(self.vertices[corner as usize].position).as_dvec3()
                    - Vec3::from(middle.position).as_dvec3();
                (step * scale).length() < 0.9 * lengths[longest]
            };
            if lengths[longest] <= limit || ![a, b, c].into_iter().all(shrinks) {
                self.levels[0].push(triangle);
                continue;
            }
            let middle = *midpoints.entry([a.min(b), a.max(b)]).or_insert_with(|| {
                self.vertices.push(middle);
                self.vertices.len() as u32 - 1
            });
            let halves = [[middle, b, c], [a, middle, c]];
            waiting.extend(halves.map(|corners| Triangle { corners, ..triangle }));
        }
    }
}
