//! The benchmark's models. Their textures are 4×4, so that only geometry is timed.

#[allow(dead_code)]
#[path = "../../tests/models/author.rs"]
mod author;

use std::{f32::consts::TAU, path::Path};

use glam::Vec3;
use serde_json::json;

use self::author::{Gltf, Shape, png};

/// A model as plain floats, since older builds of gltfpack refuse their own compression. Its tangents
/// are taken out again, so that the importer has to make them as it does for the original.
pub fn uncompressed(model: &Path) -> Vec<u8> {
    let project =
        crate::project(model, "", "lods = [], tangents = false, position_error = 0, uv_error = 0");
    project.cook();
    project.export("a.glb", "glb", &[])
}

/// A normal-mapped torus of 1,000,000 triangles, with bumps of several sizes and uneven spacing.
pub fn rough_torus() -> Vec<u8> {
    let point = |u: f32, v: f32| {
        let (around, through) = (u.rem_euclid(1.0) * TAU, v.rem_euclid(1.0) * TAU);
        let (around, through) =
            (around + 0.02 * (9.0 * through).sin(), through + 0.03 * (7.0 * around).sin());
        let waves =
            [(3.0, 2.0, 0.05), (17.0, 11.0, 0.012), (71.0, 37.0, 0.003), (193.0, 89.0, 0.0007)];
        let bumps: f32 = waves
            .iter()
            .map(|(a, b, height)| {
                height * (a * around + (b * through).sin()).sin() * (b * through).cos()
            })
            .sum();
        let (radius, outward) = (0.35 + bumps, Vec3::new(around.cos(), 0.0, around.sin()));
        outward * (1.0 + radius * through.cos()) + Vec3::Y * radius * through.sin()
    };
    let shape = Shape::surface([1000, 500], |u, v| {
        const STEP: f32 = 0.0004;
        let (u, v) = (u.fract(), v.fract());
        let (right, down) =
            (point(u + STEP, v) - point(u - STEP, v), point(u, v + STEP) - point(u, v - STEP));
        (point(u, v), down.cross(right).normalize())
    });
    let mut gltf = Gltf::new();
    gltf.embedded_texture(&png([128, 128, 255, 255]));
    gltf.push("materials", json!({"normalTexture": {"index": 0}}));
    gltf.show("torus", &shape, Some(0));
    gltf.glb()
}
