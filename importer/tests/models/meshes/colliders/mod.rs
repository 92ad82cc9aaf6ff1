//! The shapes of nodes: from names, from glTF's extensions and from rules.

mod bad_geometry;
mod decomposition;
mod extensions;
mod fitted;
mod simplified;

use glam::{Mat4, Vec3};
use lodestone_formats::{
    AssetId,
    collision::{self, Colliders, Geometry},
};
use lodestone_importer::Build;
use lodestone_testkit::Project;
use serde_json::Value;

use crate::{
    assert_near,
    author::{Gltf, Shape},
};

fn colliders(project: &Project, file: &str) -> Colliders {
    let build = Build::open(project.built("desktop")).unwrap();
    Colliders::from_blob(&build.blob(AssetId::of(&format!("{file}#collision"))).unwrap()).unwrap()
}

/// What `inspect` says of each shape, as `type node`.
fn listed(project: &Project, file: &str) -> Vec<String> {
    let described = project.inspect(&format!("{file}#collision"));
    let line = |shape: &Value| {
        let words = ["type", "node"].map(|key| shape[key].as_str().unwrap()).join(" ");
        words + if shape["trigger"] == true { " (trigger)" } else { "" }
    };
    described["shapes"].as_array().unwrap().iter().map(line).collect()
}

/// The surface of a geometry under a matrix, as a mesh.
fn mesh(geometry: Geometry, matrix: Mat4) -> Shape {
    let shape = collision::Shape::new(geometry);
    let (points, triangles) = shape.surface(&matrix.to_cols_array_2d());
    soup(points.to_vec(), triangles.as_flattened().to_vec())
}

fn soup(positions: Vec<[f32; 3]>, indices: Vec<u32>) -> Shape {
    let (normals, uvs) = (vec![[0.0, 1.0, 0.0]; positions.len()], vec![[0.0; 2]; positions.len()]);
    Shape { positions, normals, uvs, indices }
}

/// Boxes, each given by its least and its greatest corner, as one mesh.
fn blocks(corners: &[([f32; 3], [f32; 3])]) -> Shape {
    let mut all = Shape::default();
    for (min, max) in corners.iter().map(|&(min, max)| (Vec3::from(min), Vec3::from(max))) {
        let half_size = ((max - min) / 2.0).into();
        all.append(&mesh(Geometry::Box { half_size }, Mat4::from_translation(min.midpoint(max))));
    }
    all
}

fn cube() -> Shape {
    blocks(&[([-0.5; 3], [0.5; 3])])
}

/// A wall of 4 by 3 metres around an opening of 1 by 2.
const DOORWAY: [([f32; 3], [f32; 3]); 3] = [
    ([-2.0, 0.0, -0.1], [-0.5, 2.0, 0.1]),
    ([0.5, 0.0, -0.1], [2.0, 2.0, 0.1]),
    ([-2.0, 2.0, -0.1], [2.0, 3.0, 0.1]),
];

/// A file of these nodes. Mesh 0 is a cube of one metre.
fn with_cubes(nodes: impl IntoIterator<Item = Value>) -> Gltf {
    let mut gltf = Gltf::new();
    let primitive = gltf.primitive(&cube(), None);
    gltf.push("meshes", serde_json::json!({"primitives": [primitive]}));
    for node in nodes {
        gltf.root(node);
    }
    gltf
}

/// A shape in its model as a physics engine gets it.
fn rigid(shape: &collision::Shape) -> collision::RigidShape {
    shape.geometry.placed(&shape.in_model).unwrap()
}

/// The shape's points in its model.
fn points(shape: &collision::Shape) -> Vec<Vec3> {
    shape.surface(&Mat4::IDENTITY.to_cols_array_2d()).0.iter().map(|&at| at.into()).collect()
}

#[track_caller]
fn assert_spans(shape: &collision::Shape, min: [f32; 3], max: [f32; 3]) {
    let bounds = lodestone_formats::Aabb::around(points(shape).into_iter().map(Into::into));
    assert_near(bounds.min, min, 3e-4);
    assert_near(bounds.max, max, 3e-4);
}

/// How far a point lies outside a convex shape's furthest face, which is negative within it.
fn height(shape: &collision::Shape, point: Vec3) -> f32 {
    let (points, triangles) = shape.surface(&Mat4::IDENTITY.to_cols_array_2d());
    let heights = triangles.iter().map(|corners| {
        let [a, b, c] = corners.map(|at| Vec3::from(points[at as usize]).as_dvec3());
        let normal = (b - a).cross(c - a);
        // Rounding turns the normal of a needle any way.
        if normal.length() < 1e-6 {
            f32::MIN
        } else {
            normal.normalize().dot(point.as_dvec3() - a) as f32
        }
    });
    heights.fold(f32::MIN, f32::max)
}
