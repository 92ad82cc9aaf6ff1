//! Convex decompositions.

use glam::{Quat, Vec3};
use lodestone_testkit::corpus;

use super::*;
use crate::{codes, cooked, exported::Exported, project, with_rule};

const RULE: &str = "mesh.collision = 'decomposition'";

/// Decomposes `shape`, and checks that the hulls cover it and that the `free` points are in none.
#[track_caller]
fn hulls(shape: &Shape, free: &[Vec3]) -> usize {
    let project = cooked(&Gltf::of(shape), &with_rule(RULE));
    assert_eq!(codes(&project.cook()), [""; 0]);
    let faces = shape.indices.as_chunks::<3>().0.iter();
    let faces: Vec<_> =
        faces.map(|face| face.map(|at| Vec3::from(shape.positions[at as usize]))).collect();
    check(colliders(&project, "a.glb").shapes(), &faces, free)
}

#[track_caller]
fn check(hulls: &[collision::Shape], faces: &[[Vec3; 3]], free: &[Vec3]) -> usize {
    assert!(hulls.iter().all(|shape| shape.geometry.name() == "hull"));
    let is_near = |point: Vec3, within: f32| {
        let is_in_box = |shape: &&collision::Shape| {
            point.clamp(shape.bounds().min.into(), shape.bounds().max.into()).distance(point)
                <= within
        };
        hulls.iter().filter(is_in_box).any(|shape| height(shape, point) <= within)
    };
    for &[a, b, c] in faces.iter().step_by(faces.len().div_ceil(300)) {
        assert!(is_near(a, 0.025) && is_near((a + b + c) / 3.0, 0.025), "{a} is not covered");
    }
    assert!(free.iter().all(|&point| !is_near(point, 0.0)), "an opening is blocked");
    hulls.len()
}

/// A lattice of points that fills a box.
fn lattice(min: [f32; 3], max: [f32; 3]) -> Vec<Vec3> {
    let share = |at: u32| Vec3::from([at % 5, at / 5 % 5, at / 25].map(|step| step as f32 / 4.0));
    (0..125).map(|at| Vec3::from(min) + share(at) * (Vec3::from(max) - Vec3::from(min))).collect()
}

#[test]
fn a_doorway_is_three_hulls_and_stays_open_however_it_is_turned() {
    for turn in [Quat::IDENTITY, Quat::from_euler(glam::EulerRot::XYZ, 0.4, 0.9, 0.2)] {
        let mut wall = blocks(&DOORWAY);
        wall.positions.iter_mut().for_each(|point| *point = (turn * Vec3::from(*point)).into());
        let opening =
            lattice([-0.49, 0.0, -0.1], [0.49, 1.99, 0.1]).into_iter().map(|at| turn * at);
        assert_eq!(hulls(&wall, &Vec::from_iter(opening)), 3);
    }
}

#[test]
fn a_small_door_in_a_long_wall_and_a_window_stay_open() {
    let wall = [
        ([-40.0, 0.0, 0.0], [7.0, 10.0, 0.05]),
        ([7.8, 0.0, 0.0], [40.0, 10.0, 0.05]),
        ([7.0, 2.0, 0.0], [7.8, 10.0, 0.05]),
    ];
    assert!(hulls(&blocks(&wall), &lattice([7.08, 0.0, 0.0], [7.72, 1.92, 0.05])) <= 4);
    let sill = ([-0.5, 0.0, -0.1], [0.5, 1.0, 0.1]);
    let window = blocks(&[&DOORWAY[..], &[sill]].concat());
    assert_eq!(hulls(&window, &lattice([-0.49, 1.01, -0.1], [0.49, 1.99, 0.1])), 4);
}

#[test]
fn rooms_of_single_faces_stay_hollow_and_a_block_without_a_foot_is_solid() {
    let (block, inside) = (blocks(&[([0.0; 3], [4.0; 3])]), lattice([0.1; 3], [3.9; 3]));
    let without = |faces: std::ops::Range<usize>| {
        let mut open = block.clone();
        open.indices.drain(faces.start * 3..faces.end * 3);
        open
    };
    assert_eq!(hulls(&without(4..6), &[]), 1);
    assert!(hulls(&without(0..1), &inside) <= 8, "half a wall is a way in");
    let mut room = block.clone();
    room.indices.reverse();
    assert!(hulls(&room, &inside) <= 8);
}

#[test]
fn a_ring_keeps_its_hole_and_is_the_same_for_any_threads_and_places() {
    let ring = Shape::surface([32, 12], |u, v| {
        let [around, across] = [u, -v].map(|share| share * std::f32::consts::TAU);
        let normal = Quat::from_rotation_y(around) * Vec3::new(across.cos(), across.sin(), 0.0);
        (Quat::from_rotation_y(around) * Vec3::X * 2.0 + normal * 0.5, normal)
    });
    let count = hulls(&ring, &lattice([-1.0; 3], [1.0; 3]));
    assert!((8..40).contains(&count), "{count}");

    let mut gltf = Gltf::of(&ring);
    let [one, many] = ["1", "8"].map(|jobs| {
        let project = project(&with_rule(RULE));
        project.write("a.glb", gltf.glb());
        project.run(&["cook", "--jobs", jobs]).success();
        project
    });
    assert_eq!(one.list(), many.list());
    gltf.root(
        serde_json::json!({"mesh": 0, "translation": [9, 0, 0], "rotation": [0, 0.6, 0, 0.8]}),
    );
    one.write("a.glb", gltf.glb());
    one.cook();
    let both = colliders(&one, "a.glb");
    assert!(std::sync::Arc::ptr_eq(&both.shapes()[0].geometry, &both.shapes()[count].geometry));
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn the_pieces_of_a_real_kit_are_covered_and_its_doorway_stays_open() {
    let project = project(&with_rule(RULE));
    project.copy(&corpus("game/kit"), "");
    assert_eq!(codes(&project.cook()), [""; 0]);
    for piece in ["barrel_large", "chest", "pillar", "stairs", "table_long", "wall", "wall_corner"]
    {
        let file = format!("{piece}.glb");
        let faces = Exported::of(&project, &file).rest().0.into_iter();
        let faces: Vec<_> = faces.map(|face| face.map(|corner| corner.position)).collect();
        assert!(check(colliders(&project, &file).shapes(), &faces, &[]) <= 64, "{piece}");
    }
    let all = colliders(&project, "wall_doorway.glb");
    let frame = all.shapes().iter().filter(|shape| shape.node_name == "wall_doorway");
    check(
        &Vec::from_iter(frame.cloned()),
        &[[Vec3::new(-2.0, 2.0, 0.0); 3]],
        &lattice([-0.7, 0.1, -0.5], [0.7, 2.0, 0.5]),
    );
}
