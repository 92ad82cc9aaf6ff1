//! Gives each corner of the simplified hull the mean look of the faces that its triangle now covers.

use glam::{Mat3A, Vec2, Vec3A};

use crate::{
    hull::Hull,
    palette::Palette,
    surface::Surface,
    voxels::{Side, Voxels},
};

/// Corners at one place become one vertex if the cosine between their normals is above the first, and
/// their colours and finishes differ by less than the second. Slopes so stay smooth, and boxes sharp.
const WELD_COSINE: f32 = 0.85;
const WELD_DIFFERENCE: f32 = 0.08;

#[derive(Default)]
pub struct ShadedMesh {
    pub vertices: Vec<ShadedVertex>,
    pub indices: Vec<u32>,
}

pub struct ShadedVertex {
    pub position: Vec3A,
    /// A weighted sum.
    pub surface: Surface,
    /// From [`Palette::nearest`]. All three of a triangle have the same, since it cannot be interpolated.
    pub emission: u32,
}

pub fn shade(hull: &Hull, voxels: &Voxels) -> ShadedMesh {
    let palette = Palette::new();
    let mut mesh = ShadedMesh::default();
    let mut copies: Vec<Vec<u32>> = vec![Vec::new(); hull.positions.len()];
    for triangle in hull.triangles() {
        let corners = triangle.map(|vertex| Vec3A::from(hull.positions[vertex as usize]));
        let mut surfaces = gather(voxels, corners);
        let mut whole = Surface::default();
        for (surface, &vertex) in surfaces.iter_mut().zip(triangle) {
            // This decides only where the triangle has strayed from all faces.
            *surface += hull.surfaces[vertex as usize] * 1e-3;
            whole += *surface;
        }
        let emission = palette.nearest(whole.mean().emission);

        for ((&vertex, position), surface) in triangle.iter().zip(corners).zip(surfaces) {
            let copies = &mut copies[vertex as usize];
            let alike = copies.iter().copied().find(|&copy| {
                let copy = &mesh.vertices[copy as usize];
                copy.emission == emission && are_alike(&copy.surface.mean(), &surface.mean())
            });
            let copy = alike.unwrap_or_else(|| {
                mesh.vertices.push(ShadedVertex {
                    position,
                    surface: Surface::default(),
                    emission,
                });
                *copies.push_mut(mesh.vertices.len() as u32 - 1)
            });
            mesh.vertices[copy as usize].surface += surface;
            mesh.indices.push(copy);
        }
    }
    mesh
}

/// For each corner, the sum of the faces under the triangle, weighted by their nearness to that corner.
fn gather(voxels: &Voxels, corners @ [a, b, c]: [Vec3A; 3]) -> [Surface; 3] {
    let area = crate::scan::cross(b - a, c - a) / 2.0;
    // A side counts as much as the triangle faces it, so a staircase shows both treads and risers.
    let facing = area.normalize_or_zero().abs();
    let axes = (0..3).filter(|&axis| facing[axis] > 0.1);
    let sides = axes.map(|axis| (Side::new(axis, area[axis] > 0.0), facing[axis] * facing[axis]));

    // Roberts' R2 sequence spreads any number of points evenly. Half of its square folds onto the other.
    let count = (area.length() as u32).clamp(4, 256);
    let share = area.length() / count as f32;
    let mut sums = [Surface::default(); 3];
    for number in 0..count {
        let point = (Vec2::new(0.754_877_7, 0.569_840_3) * number as f32 + 1.0 / 3.0).fract();
        let point = if point.element_sum() > 1.0 { 1.0 - point } else { point };
        let weights = Vec3A::new(1.0 - point.element_sum(), point.x, point.y);
        let point = Mat3A::from_cols(corners[0], corners[1], corners[2]) * weights;
        for (side, facing) in sides.clone() {
            let Some(face) = voxels.face_near(point, side) else {
                continue;
            };
            for (sum, weight) in sums.iter_mut().zip(weights.to_array()) {
                *sum += face.surface * (weight * weight * facing * share);
            }
        }
    }
    sums
}

fn are_alike(a: &Surface, b: &Surface) -> bool {
    a.normal.dot(b.normal) > WELD_COSINE
        && a.color.map(f32::sqrt).abs_diff_eq(b.color.map(f32::sqrt), WELD_DIFFERENCE)
        && (a.roughness - b.roughness).abs().max((a.metallic - b.metallic).abs())
            < 2.0 * WELD_DIFFERENCE
}
