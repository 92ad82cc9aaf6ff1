//! Casts rays along each axis through all triangles, and keeps the outermost hits in each voxel.
//!
//! This is the layered depth cube of Lischinski and Rappoport, "Image-Based Rendering for Non-Diffuse
//! Synthetic Scenes" (1998), with a depth test in each voxel. It rasterizes, so a triangle that lies between
//! the rays costs almost nothing. Lengths here are in voxels.

use glam::{Affine3A, IVec3, Mat3A, Vec2, Vec3, Vec3A};

use crate::{
    geometry::{Geometry, Vertex},
    paint::{Fragment, Painter},
    surface::{MAX_EMISSION, Surface, from_byte, to_byte},
};

/// Rays across the side of a voxel.
pub const RAYS: i32 = 2;

/// The hits on one side of a voxel, row by row.
pub type Hits = [Hit; (RAYS * RAYS) as usize];

/// Where a ray meets a surface. Every surface has two sides, so winding and mirroring do not matter.
#[derive(Clone, Copy, Default)]
pub struct Hit {
    /// From 1 at the far side of the voxel to 65,535 at the near one; 0 if the ray met nothing.
    height: u16,
    plane: [i8; 3],
    normal: [i8; 3],
    color: [u8; 3],
    emission: [u8; 3],
    roughness: u8,
    metallic: u8,
}

/// The numbering of a box of voxels.
#[derive(Clone, Copy)]
pub struct Grid(pub IVec3);

pub struct Scan {
    pub grid: Grid,
    /// For each place of the grid, one more than an index into `voxels`, or 0 if it is empty.
    pub numbers: Vec<u32>,
    /// Each one's place, and for each axis one more than an index into `hits`, or 0.
    pub voxels: Vec<(IVec3, [u32; 3])>,
    /// Those that are seen from the lower side, and those from the upper.
    pub hits: Vec<[Hits; 2]>,
}

struct Triangle<'a> {
    corners: [Vec3A; 3],
    /// Twice its area, along its normal.
    area: Vec3A,
    vertices: [&'a Vertex; 3],
    normal_matrix: &'a Mat3A,
    painter: &'a Painter<'a>,
}

impl Grid {
    pub fn len(self) -> usize {
        self.0.element_product() as usize
    }

    pub fn index(self, place: IVec3) -> usize {
        ((place.z * self.0.y + place.y) * self.0.x + place.x) as usize
    }

    pub fn contains(self, place: IVec3) -> bool {
        place.cmpge(IVec3::ZERO).all() && place.cmplt(self.0).all()
    }
}

/// The same bits on every CPU. On ARM, `Vec3A::cross` fuses a product with the difference.
pub fn cross(a: Vec3A, b: Vec3A) -> Vec3A {
    Vec3::from(a).cross(b.into()).into()
}

/// The two axes at right angles to `axis`, in the order whose cross product is that axis.
pub fn across(axis: usize) -> [usize; 2] {
    [(axis + 1) % 3, (axis + 2) % 3]
}

impl Hit {
    fn new(height: u16, plane: Vec3A, surface: &Surface) -> Self {
        let signed = |unit: Vec3A| unit.to_array().map(|value| (value * 127.0) as i8);
        Self {
            height,
            plane: signed(plane),
            normal: signed(surface.normal),
            color: surface.color.to_array().map(to_byte),
            emission: (surface.emission / MAX_EMISSION).to_array().map(to_byte),
            roughness: to_byte(surface.roughness),
            metallic: to_byte(surface.metallic),
        }
    }

    fn reversed(self, height: u16) -> Self {
        let reverse = |vector: [i8; 3]| vector.map(i8::wrapping_neg);
        Self { height, plane: reverse(self.plane), normal: reverse(self.normal), ..self }
    }

    /// How far it lies from the voxel's lower side, if the ray met anything.
    pub fn depth(&self, is_upper: bool) -> Option<f32> {
        let height = f32::from(self.height.checked_sub(1)?) / 65534.0;
        Some(if is_upper { height } else { 1.0 - height })
    }

    /// The triangle's own normal.
    pub fn plane(&self) -> Vec3A {
        Vec3A::from(self.plane.map(f32::from)) / 127.0
    }

    pub fn surface(&self) -> Surface {
        Surface {
            normal: Vec3A::from(self.normal.map(f32::from)) / 127.0,
            color: self.color.map(from_byte).into(),
            emission: Vec3A::from(self.emission.map(from_byte)) * MAX_EMISSION,
            roughness: from_byte(self.roughness),
            metallic: from_byte(self.metallic),
            weight: 1.0,
        }
    }
}

impl Scan {
    /// The outermost layer of the grid stays empty.
    pub fn new(grid: Grid) -> Self {
        Self { grid, numbers: vec![0; grid.len()], voxels: Vec::new(), hits: Vec::new() }
    }

    /// Scans a mesh, with a painter for each submesh.
    pub fn add(&mut self, geometry: &Geometry, painters: &[Painter<'_>], transform: Affine3A) {
        let positions = geometry.positions.iter().map(|&point| transform.transform_point3a(point));
        let positions: Vec<_> = positions.collect();
        // The first ray at or after each vertex. A triangle has a ray only if its vertices differ in that.
        let (lowest, highest) = (IVec3::splat(RAYS), (self.grid.0 - 1) * RAYS);
        let next_ray =
            |point: &Vec3A| (*point * RAYS as f32 + 0.5).as_ivec3().clamp(lowest, highest);
        let next_rays: Vec<_> = positions.iter().map(next_ray).collect();
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = transform.matrix3;
        let normal_matrix = &Mat3A::from_cols(cross(y, z), cross(z, x), cross(x, y));

        for (triangles, painter) in geometry.submeshes.iter().zip(painters) {
            for indices in triangles {
                let [a, b, c] = indices.map(|index| next_rays[index as usize]);
                let (first, end) = (a.min(b).min(c), a.max(b).max(c));
                let spanned = first.cmplt(end).bitmask();
                if spanned.count_ones() < 2 {
                    continue;
                }
                let corners @ [a, b, c] = indices.map(|index| positions[index as usize]);
                let vertices = indices.map(|index| &geometry.vertices[index as usize]);
                let area = cross(b - a, c - a);
                let triangle = Triangle { corners, area, vertices, normal_matrix, painter };
                for axis in 0..3 {
                    if spanned | 1 << axis == 0b111 && area[axis].abs() > 1e-9 {
                        self.rasterize(&triangle, axis, first, end);
                    }
                }
            }
        }
    }

    fn rasterize(&mut self, triangle: &Triangle<'_>, axis: usize, first: IVec3, end: IVec3) {
        /// Keeps rounding from opening the edge between two triangles.
        const SLACK: f32 = 1e-4;
        const SPACING: f32 = 1.0 / RAYS as f32;
        let ([u, v], [a, b, c]) = (across(axis), triangle.corners);
        // The weights of the three corners are linear across the rays.
        let step_u = Vec3A::new(b[v] - c[v], c[v] - a[v], a[v] - b[v]) / triangle.area[axis];
        let step_v = Vec3A::new(c[u] - b[u], a[u] - c[u], b[u] - a[u]) / triangle.area[axis];
        let depths = Vec3A::new(a[axis], b[axis], c[axis]);
        let plane = triangle.area.normalize_or_zero() * triangle.area[axis].signum();
        let uv_areas = triangle.uv_areas().map(|area| area * SPACING * SPACING);

        for row in first[v]..end[v] {
            let at_v = (row as f32 + 0.5) * SPACING - a[v];
            let start = Vec3A::X + step_v * at_v + step_u * (0.5 * SPACING - a[u]);
            // Each edge cuts the row short, so that a long sliver costs no more than its area.
            let (mut from, mut to) = (first[u], end[u]);
            for corner in 0..3 {
                let crossing = (-(start[corner] + SLACK) / (step_u[corner] * SPACING)) as i32;
                if step_u[corner] > 0.0 {
                    from = from.max(crossing);
                } else if step_u[corner] < 0.0 {
                    to = to.min(crossing.saturating_add(1));
                }
            }
            for column in from..to {
                let weights = start + step_u * (column as f32 * SPACING);
                let depth = weights.dot(depths);
                if weights.min_element() < -SLACK
                    || !(1.0..(self.grid.0[axis] - 1) as f32).contains(&depth)
                {
                    continue;
                }
                let fragment = triangle.fragment(weights, uv_areas);
                if triangle.painter.is_cut_out(&fragment) {
                    continue;
                }
                let mut place = IVec3::splat(depth as i32);
                (place[u], place[v]) = (column / RAYS, row / RAYS);
                let ray = (row % RAYS * RAYS + column % RAYS) as usize;
                let above = ((depth - place[axis] as f32) * 65534.0) as u16 + 1;
                let below = u16::MAX - above + 1;
                let [lower, upper] =
                    self.hits_of(place, axis).each_mut().map(|hits| &mut hits[ray]);
                if above > upper.height || below > lower.height {
                    let hit = Hit::new(above, plane, &triangle.surface(weights, &fragment, plane));
                    if above > upper.height {
                        *upper = hit;
                    }
                    if below > lower.height {
                        *lower = hit.reversed(below);
                    }
                }
            }
        }
    }

    fn hits_of(&mut self, place: IVec3, axis: usize) -> &mut [Hits; 2] {
        let number = &mut self.numbers[self.grid.index(place)];
        if *number == 0 {
            self.voxels.push((place, [0; 3]));
            *number = self.voxels.len() as u32;
        }
        let number = &mut self.voxels[*number as usize - 1].1[axis];
        if *number == 0 {
            self.hits.push(Default::default());
            *number = self.hits.len() as u32;
        }
        &mut self.hits[*number as usize - 1]
    }
}

impl Triangle<'_> {
    /// For each set, the UV area on one square voxel of it.
    fn uv_areas(&self) -> [f32; 2] {
        [0, 1].map(|set| {
            let [a, b, c] = self.vertices.map(|vertex| vertex.uvs[set]);
            (b - a).perp_dot(c - a).abs() / self.area.length()
        })
    }

    fn fragment(&self, weights: Vec3A, uv_areas: [f32; 2]) -> Fragment {
        let ([a, b, c], [_, of_b, of_c]) = (self.vertices, weights.to_array());
        let uv = |set: usize| -> Vec2 {
            a.uvs[set] + (b.uvs[set] - a.uvs[set]) * of_b + (c.uvs[set] - a.uvs[set]) * of_c
        };
        let color = a.color + (b.color - a.color) * of_b + (c.color - a.color) * of_c;
        Fragment { color, uvs: [uv(0), uv(1)], uv_areas }
    }

    /// The surface on the side that `plane` points to.
    fn surface(&self, weights: Vec3A, fragment: &Fragment, plane: Vec3A) -> Surface {
        let [a, b, c] = self.vertices.map(|vertex| vertex.normal);
        let normal = *self.normal_matrix * (Mat3A::from_cols(a, b, c) * weights);
        let normal = (normal * normal.dot(plane).signum()).normalize_or(plane);
        Surface { normal, ..self.painter.surface(fragment) }
    }
}
