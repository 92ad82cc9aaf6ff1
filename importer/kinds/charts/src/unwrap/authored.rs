//! Takes the islands of the author's second UV set, if it is a lightmap's layout.
//!
//! They keep their cuts, their shapes and their sizes beside each other. They are packed afresh, since the
//! gaps between them were made for another resolution, and for no compression.

use glam::{DVec2, Vec2};

use super::pieces::{Pieces, signed_area};
use crate::{
    NONE,
    geometry::{Geometry, Triangle},
};

/// A face is well mapped if its edges and its area are within this factor of the mesh's mean scale.
const MAX_STRETCH: f64 = 4.0;
/// A layout must map this share of the area well. The rest is left to be projected.
const MIN_MAPPED: f64 = 0.9;

pub fn islands(
    pieces: &mut Pieces<'_>,
    geometry: &Geometry,
    triangles: &[Triangle],
) -> Vec<Vec<u32>> {
    if geometry.mesh.attributes.uv_sets < 2 {
        return Vec::new();
    }
    let surface = pieces.surface;
    let faces: Vec<u32> = surface.lit_faces().collect();
    let uvs = |face: u32| {
        let uv = |corner: u32| Vec2::from(geometry.vertices[corner as usize].uvs[1]).as_dvec2();
        triangles[face as usize].corners.map(uv)
    };

    // A set that tiles, or that covers its square more than once, is meant for a material.
    let in_square = |uv: DVec2| (uv - 0.5).abs().max_element() <= 0.501;
    let uv_area: f64 = faces.iter().map(|&face| signed_area(uvs(face)).abs()).sum();
    if !faces.iter().flat_map(|&face| uvs(face)).all(in_square) || !(1e-9..1.001).contains(&uv_area)
    {
        return Vec::new();
    }
    let scale = (pieces.area(&faces) / uv_area).sqrt();
    let is_mapped = |number: u32| {
        let (face, flat) = (&surface.faces[number as usize], uvs(number).map(|uv| uv * scale));
        let is_near = |ratio: f64| (MAX_STRETCH.recip()..MAX_STRETCH).contains(&ratio);
        let side = |from: usize, to: usize| {
            flat[from].distance(flat[to]) / face.corners[from].distance(face.corners[to])
        };
        let area = (signed_area(flat).abs() / face.area).sqrt();
        [side(0, 1), side(1, 2), side(2, 0), area].into_iter().all(is_near)
    };
    let mapped: Vec<u32> = faces.iter().copied().filter(|&face| is_mapped(face)).collect();
    if pieces.area(&mapped) < MIN_MAPPED * pieces.area(&faces) {
        return Vec::new();
    }

    // Mirrored islands are turned over, which also parts them where the layout folds.
    for &face in &mapped {
        let mirror = DVec2::new(signed_area(uvs(face)).signum(), 1.0);
        pieces.flat[face as usize] = uvs(face).map(|uv| uv * mirror * scale);
    }
    let mut islands = Vec::new();
    for &seed in &mapped {
        if pieces.labels[seed as usize] == NONE {
            // Light would blur over a hard edge, so those are cut too.
            let crosses = |pieces: &Pieces<'_>, edge: u32, _| {
                surface.edges[edge as usize].is_smooth && pieces.is_uncut(edge)
            };
            islands.push(pieces.flood(seed, crosses));
        }
    }
    islands
}
