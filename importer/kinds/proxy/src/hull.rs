//! A closed mesh with a quad for each face, drawn in to the surfaces behind the faces and simplified.
//!
//! Vertices are placed as in Ju et al., "Dual Contouring of Hermite Data" (2002), which keeps the corners
//! of boxes sharp and slopes smooth.

use foldhash::HashMap;
use glam::{IVec3, Mat3, Mat3A, Vec3A};
use meshopt::{SimplifyOptions, VertexDataAdapter};

use crate::{
    scan::across,
    surface::Surface,
    voxels::{Face, Voxels},
};

/// How far below the ground its underside lies, and how far that reaches out. The skirts of neighbouring
/// proxies then cross, and close any crack that simplifying opens between them.
const SKIRT_DEPTH: f32 = 0.75;
const SKIRT_REACH: f32 = 0.5;

/// How much changes of red, green, blue, glow and the normal count beside one of shape.
const ATTRIBUTE_WEIGHTS: Attributes = [1.0, 1.0, 1.0, 1.0, 0.1, 0.1, 0.1];

type Attributes = [f32; 7];

pub struct Hull {
    pub positions: Vec<[f32; 3]>,
    pub surfaces: Vec<Surface>,
    /// What the simplifier sees of the surfaces.
    attributes: Vec<Attributes>,
    indices: Vec<u32>,
}

/// What the faces around a corner of the grid say of its vertex.
struct Corner {
    place: Vec3A,
    /// The two sides of the normal equations for the step from `place` to the faces' planes.
    planes: Mat3A,
    offsets: Vec3A,
    faces: f32,
    surface: Surface,
    is_underside: bool,
    /// The sum of the directions of the faces that are not the underside, if there are any.
    outward: Option<Vec3A>,
}

impl Hull {
    pub fn new(voxels: &Voxels) -> Self {
        let mut numbers = HashMap::with_capacity_and_hasher(voxels.faces.len(), Default::default());
        let mut corners: Vec<Corner> = Vec::new();
        let mut quads = Vec::with_capacity(voxels.faces.len());
        for face in &voxels.faces {
            let air = face.voxel + face.side.step();
            let quad = quad_corners(face).map(|place| {
                let key = voxels.grid.index(place) * 8 + air_pocket(voxels, place, air);
                let number = *numbers.entry(key).or_insert_with(|| {
                    corners.push(Corner::new(place));
                    corners.len() as u32 - 1
                });
                corners[number as usize].add(face);
                number
            });
            quads.push((quad, face.is_underside));
        }

        let mut hull = Self {
            positions: corners.iter().map(|corner| corner.position().into()).collect(),
            surfaces: corners.iter().map(|corner| corner.surface.mean()).collect(),
            attributes: Vec::new(),
            indices: Vec::with_capacity(6 * quads.len()),
        };
        hull.attributes = hull.surfaces.iter().map(attributes).collect();
        // The underside gets vertices of its own. The simplifier keeps such a seam where it is, and so
        // the outline of the ground, and it spends nothing on colours down there.
        let twins =
            (0..).zip(&corners).map(|(vertex, corner)| hull.underside_vertex(vertex, corner));
        let twins: Vec<_> = twins.collect();
        for (quad, is_underside) in quads {
            let quad = if is_underside { quad.map(|vertex| twins[vertex as usize]) } else { quad };
            let [a, b, c, d] = quad;
            hull.indices.extend([a, b, c, a, c, d]);
        }
        hull
    }

    fn underside_vertex(&mut self, vertex: u32, corner: &Corner) -> u32 {
        if !corner.is_underside {
            return vertex;
        }
        if corner.outward.is_none() {
            self.attributes[vertex as usize] = Attributes::default();
            return vertex;
        }
        self.positions.push(self.positions[vertex as usize]);
        self.surfaces.push(self.surfaces[vertex as usize]);
        self.attributes.push(Attributes::default());
        self.positions.len() as u32 - 1
    }

    /// Keeps as few triangles as stray by no more than `tolerance` voxels, but stops at `enough`.
    pub fn simplify(&mut self, enough: usize, tolerance: f32) {
        if self.indices.is_empty() {
            return;
        }
        let positions = VertexDataAdapter {
            reader: std::io::Cursor::new(bytemuck::cast_slice(&self.positions)),
            vertex_count: self.positions.len(),
            vertex_stride: size_of::<[f32; 3]>(),
            position_offset: 0,
        };
        self.indices = meshopt::simplify_with_attributes_and_locks(
            &self.indices,
            &positions,
            self.attributes.as_flattened(),
            &ATTRIBUTE_WEIGHTS,
            size_of::<Attributes>(),
            &vec![false; self.positions.len()],
            3 * enough,
            tolerance,
            SimplifyOptions::ErrorAbsolute
                | SimplifyOptions::Prune
                | SimplifyOptions::PreserveFolds,
            None,
        );
    }

    pub fn triangles(&self) -> &[[u32; 3]] {
        self.indices.as_chunks().0
    }
}

impl Corner {
    fn new(place: IVec3) -> Self {
        Self {
            place: place.as_vec3a(),
            planes: Mat3A::ZERO,
            offsets: Vec3A::ZERO,
            faces: 0.0,
            surface: Surface::default(),
            is_underside: false,
            outward: None,
        }
    }

    fn add(&mut self, face: &Face) {
        let (point, normal) = face.plane;
        self.planes += Mat3A::from_cols(normal * normal.x, normal * normal.y, normal * normal.z);
        self.offsets += normal * normal.dot(point - self.place);
        self.faces += 1.0;
        // The rim of the ground is seen from above, so the underside counts only where it is alone.
        self.surface += face.surface * if face.is_underside { 1e-3 } else { 1.0 };
        self.is_underside |= face.is_underside;
        if !face.is_underside {
            *self.outward.get_or_insert_default() += face.side.step().as_vec3a();
        }
    }

    fn position(&self) -> Vec3A {
        // Damping keeps planes that are nearly parallel from sending the vertex far along them. It also
        // leaves the two sides of a sheet slightly apart, so that the simplifier does not weld them.
        let damping = 0.1 * self.faces;
        let inverse = Mat3::from(self.planes + Mat3A::IDENTITY * damping).inverse();
        let step = inverse * (self.offsets + inverse * self.offsets * damping);
        let position = self.place + step.clamp(Vec3A::NEG_ONE, Vec3A::ONE);
        if !self.is_underside {
            return position;
        }
        let reach =
            self.outward.unwrap_or_default().clamp(Vec3A::NEG_ONE, Vec3A::ONE) * SKIRT_REACH;
        position + reach.with_y(-SKIRT_DEPTH)
    }
}

fn attributes(surface: &Surface) -> Attributes {
    let [r, g, b] = surface.color.to_array().map(f32::sqrt);
    let [x, y, z] = surface.normal.to_array();
    [r, g, b, surface.emission.max_element().sqrt().min(2.0), x, y, z]
}

/// Counter-clockwise, seen from outside.
fn quad_corners(face: &Face) -> [IVec3; 4] {
    let [u, v] = across(face.side.axis()).map(|axis| IVec3::AXES[axis]);
    let (first, [u, v]) = if face.side.is_upper() {
        (face.voxel + face.side.step(), [u, v])
    } else {
        (face.voxel, [v, u])
    };
    [first, first + u, first + u + v, first + v]
}

/// Of the eight voxels around a corner, the first that is joined to `air` through the others. Where
/// voxels touch only along an edge, the air on each side so gets a vertex of its own.
fn air_pocket(voxels: &Voxels, corner: IVec3, air: IVec3) -> usize {
    let all = voxels.air_around(corner);
    let mut pocket = 1u8 << (air - corner + 1).dot(IVec3::new(1, 2, 4));
    loop {
        let along_x = (pocket & 0x55) << 1 | (pocket & 0xaa) >> 1;
        let along_y = (pocket & 0x33) << 2 | (pocket & 0xcc) >> 2;
        let grown = (pocket | along_x | along_y | pocket.rotate_left(4)) & all;
        if grown == pocket {
            return pocket.trailing_zeros() as usize;
        }
        pocket = grown;
    }
}
