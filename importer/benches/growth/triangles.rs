//! Triangles that have no area, that repeat, or that all meet in one vertex.

use std::f32::consts::TAU;

use glam::Vec3;
use lodestone_testkit::Project;

use crate::{
    Case,
    author::{Gltf, Shape},
};

pub const CASES: &[Case] = &[
    Case::cooks("Degenerate triangles", 200_000, degenerate),
    Case::cooks("Triangles along one line", 20_000, collinear),
    Case::cooks("Repeated triangles", 200_000, repeated),
    Case::cooks("Stacked triangles with different UVs", 20_000, stacked),
    Case::cooks("Triangles around one vertex", 20_000, cone),
];

fn write(project: &Project, shape: &Shape) {
    project.write("a.glb", Gltf::of(shape).glb());
}

fn degenerate(project: &Project, count: usize) {
    let mut shape = Shape::quad();
    shape.indices.extend([0, 0, 1].repeat(count));
    write(project, &shape);
}

fn collinear(project: &Project, count: usize) {
    let line = |u: f32, v: f32| (Vec3::X * (u + 2.0 * v), Vec3::Z);
    write(project, &Shape::surface([count as u32 / 2, 1], line));
}

fn repeated(project: &Project, count: usize) {
    let mut shape = Shape::quad();
    shape.indices = shape.indices.repeat(count / 2);
    write(project, &shape);
}

fn stacked(project: &Project, count: usize) {
    let mut shape = Shape::default();
    for layer in 0..count / 2 {
        let mut quad = Shape::quad();
        for uv in &mut quad.uvs {
            uv[0] += layer as f32 / count as f32;
        }
        shape.append(&quad);
    }
    write(project, &shape);
}

fn cone(project: &Project, count: usize) {
    let mut shape = Shape::default();
    shape.positions.push([0.0, 1.0, 0.0]);
    shape.normals.push([0.0, 1.0, 0.0]);
    for corner in 0..count as u32 {
        let (sin, cos) = (corner as f32 / count as f32 * TAU).sin_cos();
        shape.positions.push([sin, 0.0, cos]);
        shape.normals.push([sin, 1.0, cos]);
        let next = (corner + 1) % count as u32;
        shape.indices.extend([0, corner + 1, next + 1]);
    }
    write(project, &shape);
}
