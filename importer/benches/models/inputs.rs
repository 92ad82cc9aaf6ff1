//! The benchmark's models. Their textures are 4×4, so that only geometry is timed.

#[allow(dead_code)]
#[path = "../../tests/models/author.rs"]
mod author;

use std::{f32::consts::TAU, path::Path};

use glam::Vec3;
use serde_json::{Value, json};

use self::author::{Gltf, Shape, png};

/// A mesh with fewer is not shown.
const MIN_TRIANGLES: u64 = 64;

/// A model as plain floats and with no clips, so that both programs read the same and do only geometry.
/// Its tangents are taken out again, so that the importer has to make them as it does for the original.
pub fn plain(model: &Path) -> Vec<u8> {
    let project = crate::project(
        &[model.into()],
        "",
        "lods = [], tangents = false, position_error = 0, uv_error = 0",
    );
    let name = model.file_name().unwrap().to_str().unwrap();
    project.cook();
    let exported = project.export(name, "glb", &[]);
    let mut glb = gltf::Glb::from_slice(&exported).unwrap();
    let mut json: Value = serde_json::from_slice(&glb.json).unwrap();
    json.as_object_mut().unwrap().remove("animations");
    // Half of a quad is no level of detail, and gltfpack does not try to make one.
    let meshes = json["meshes"].as_array().unwrap().iter();
    let is_tiny: Vec<bool> = meshes.map(|mesh| triangles(&json, mesh) < MIN_TRIANGLES).collect();
    for node in json["nodes"].as_array_mut().unwrap() {
        if node["mesh"].as_u64().is_some_and(|mesh| is_tiny[mesh as usize]) {
            node.as_object_mut().unwrap().retain(|key, _| key != "mesh" && key != "skin");
        }
    }
    glb.json = json.to_string().into_bytes().into();
    glb.to_vec().unwrap()
}

fn triangles(json: &Value, mesh: &Value) -> u64 {
    let accessor =
        |primitive: &Value| &json["accessors"][primitive["indices"].as_u64().unwrap() as usize];
    let primitives = mesh["primitives"].as_array().unwrap().iter();
    primitives.map(|primitive| accessor(primitive)["count"].as_u64().unwrap() / 3).sum()
}

/// A normal-mapped torus of `columns` squared triangles, with bumps of several sizes and uneven spacing.
/// If it is not smooth, it has no normals.
pub fn rough_torus(columns: u32, is_smooth: bool) -> Vec<u8> {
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
    let mut shape = Shape::surface([columns, columns / 2], |u, v| {
        const STEP: f32 = 0.0004;
        let (u, v) = (u.fract(), v.fract());
        let (right, down) =
            (point(u + STEP, v) - point(u - STEP, v), point(u, v + STEP) - point(u, v - STEP));
        (point(u, v), down.cross(right).normalize())
    });
    if !is_smooth {
        shape.normals.clear();
    }
    let mut gltf = Gltf::new();
    gltf.embedded_texture(&png([128, 128, 255, 255]));
    gltf.push("materials", json!({"normalTexture": {"index": 0}}));
    gltf.show("torus", &shape, Some(0));
    gltf.glb()
}
