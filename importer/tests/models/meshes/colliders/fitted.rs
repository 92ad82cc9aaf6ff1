//! Shapes that names and rules ask for.

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::collision::Geometry;
use serde_json::json;

use super::*;
use crate::{PIPELINE, cases::model, codes, cooked, project, with_rule};

#[test]
fn each_name_gives_its_type_on_the_node_that_it_names() {
    let names = "Wall UBX_Wall_01 USP_Wall_02 UCP_Wall.001 UCX_Wall Door_01 Door_02 ns:UCX_Door_02_01 \
                 UBX_Nothing a-col b$col c_col.001 d-convcol e_convcol f-colonly g$convcolonly h_col_01";
    let nodes = names.split(' ').map(|name| json!({"name": name, "mesh": 0}));
    let project = cooked(&with_cubes(nodes.chain([json!({"name": "Empty-colonly"})])), PIPELINE);
    assert_eq!(codes(&project.cook()), [""; 0]);
    let expected = "box Wall, sphere Wall, capsule Wall, hull Wall, hull Door_02, box UBX_Nothing, \
                    mesh a-col, mesh b$col, mesh c_col.001, hull d-convcol, hull e_convcol, \
                    mesh f-colonly, hull g$convcolonly, box Empty-colonly";
    assert_eq!(listed(&project, "a.glb").join(", "), expected);
}

#[test]
fn a_shape_goes_with_the_copy_that_it_stands_on_whatever_their_numbers() {
    let (mut nodes, count) = (Vec::new(), 300);
    for copy in 0..count {
        let (x, turn) = (copy as f32 * 1.37, Quat::from_rotation_y(copy as f32));
        let at = Vec3::X * x + turn * Vec3::new(0.1, 0.2, 0.0);
        let (wall, shape) =
            (format!("Wall.{copy:03}"), format!("UBX_Wall_01.{:03}", (copy + 1) % count));
        nodes.push(
            json!({"name": wall, "mesh": 0, "translation": [x, 0, 0], "rotation": turn.to_array()}),
        );
        nodes.push(json!({"name": shape, "mesh": 0, "translation": at.to_array(), "rotation": turn.to_array()}));
    }
    let project = cooked(&with_cubes(nodes), PIPELINE);
    let (all, model) = (colliders(&project, "a.glb"), model(&project, "a.glb"));
    for copy in 0..count {
        let [shape] = all.shapes_of(copy * 2) else { panic!("copy {copy}") };
        assert_near(Vec3::from_slice(&shape.in_node[3]), [0.1, 0.2, 0.0], 1e-6);
        let keys = model.nodes[copy as usize * 2 + 1].keys.as_ref().unwrap();
        assert_eq!(keys.collider_of, Some(copy * 2));
    }
    // So a level finds one piece in all of them.
    let keys = all.shape_keys(model.nodes.len());
    assert!(keys.iter().step_by(2).all(|&key| key == keys[0]));
}

#[test]
fn primitives_fit_whether_or_not_their_transforms_were_applied() {
    let turn = Quat::from_euler(glam::EulerRot::XYZ, 0.3, 0.5, 0.7);
    let (at, pill) =
        (Vec3::new(1.0, 2.0, 3.0), Geometry::Capsule { radius: 0.3, half_height: 0.6 });
    for (prefix, geometry, scale, expected) in [
        ("UBX", Geometry::Box { half_size: [0.5; 3] }, Vec3::new(-1.0, 2.0, 3.0), [0.5, 1.0, 1.5]),
        ("USP", Geometry::Sphere { radius: 1.0 }, Vec3::new(2.0, -2.0, 2.0), [2.0; 3]),
        ("UCP", pill, Vec3::ONE, [0.3, 0.3, 0.9]),
        ("UCP", Geometry::Sphere { radius: 1.0 }, Vec3::new(0.9, 0.3, 0.3), [0.3, 0.3, 0.9]),
    ] {
        let matrix = Mat4::from_scale_rotation_translation(scale, turn, at);
        let mut gltf = with_cubes([json!({"name": "A", "mesh": 0, "scale": [1, 4, -2]})]);
        let (name, applied) = (format!("{prefix}_A"), mesh(geometry.clone(), matrix));
        gltf.show(&name, &applied, None);
        let node = gltf.show(&name, &mesh(geometry, Mat4::IDENTITY), None);
        gltf.json["nodes"][node]["matrix"] = json!(matrix.to_cols_array());
        let all = colliders(&cooked(&gltf, PIPELINE), "a.glb");
        assert_eq!(all.shapes_of(0).len(), 2);
        for shape in all.shapes() {
            let placed = rigid(shape);
            assert_eq!(placed.geometry.name(), shape.geometry.name());
            let mut half_size = placed.geometry.bounds().max;
            half_size.sort_by(f32::total_cmp);
            assert_near(half_size, expected, 1e-3);
            assert_near(placed.position, at, 1e-3);
            assert!(applied.positions.iter().all(|&point| height(shape, point.into()) < 0.04));
        }
    }
}

#[test]
fn joined_pieces_of_one_ucx_are_a_hull_each() {
    let mut gltf = with_cubes([json!({"name": "Gate", "mesh": 0})]);
    let stack = [([5.0; 3], [6.0; 3]), ([6.0, 5.0, 5.0], [7.0, 6.0, 6.0])];
    gltf.show("UCX_Gate", &blocks(&[&DOORWAY[..], &stack].concat()), None);
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(codes(&project.cook()), [""; 0]);
    let all = colliders(&project, "a.glb");
    assert_eq!(all.shapes().len(), 5);
    for (shape, (min, max)) in all.shapes().iter().zip(DOORWAY.into_iter().chain(stack)) {
        assert_spans(shape, min, max);
    }
}

#[test]
fn a_door_keeps_its_own_shape_when_meshes_are_merged() {
    let mut gltf = Gltf::new();
    gltf.show("Doorway", &blocks(&DOORWAY), None);
    let door = gltf.show("Door", &blocks(&[([0.0, 0.0, -0.05], [1.0, 2.0, 0.05])]), None);
    gltf.json["nodes"][door]["translation"] = json!([-0.5, 0, 0]);
    let rule = "mesh = { merge = true, collision = { Door = 'box', '*' = 'mesh' } }";
    let project = cooked(&gltf, &with_rule(rule));
    assert_eq!(listed(&project, "a.glb"), ["mesh Doorway", "box Door"]);
    assert_spans(&colliders(&project, "a.glb").shapes()[1], [-0.5, 0.0, -0.05], [0.5, 2.0, 0.05]);
}

#[test]
fn a_rule_gives_shapes_to_all_nodes_or_to_those_that_it_names() {
    let names = ["Rock", "UCX_Rock", "Crate", "Crate.001", "Tall grass"];
    let gltf = with_cubes(names.map(|name| json!({"name": name, "mesh": 0})));
    for (rule, expected, passable) in [
        ("true", "hull Rock", &[0][..]),
        ("'sphere'", "hull Rock, sphere Crate, sphere Crate.001, sphere Tall grass", &[0]),
        ("{ Crate = 'box' }", "hull Rock, box Crate, box Crate.001", &[0]),
        ("{ Rock = 'capsule', '*' = false }", "capsule Rock", &[2, 3, 4]),
        (
            "{ '*a*' = 'decomposition', '*grass' = false }",
            "hull Rock, hull Crate, hull Crate.001",
            &[0, 4],
        ),
    ] {
        let project = cooked(&gltf, &with_rule(&format!("mesh.collision = {rule}")));
        assert_eq!(codes(&project.cook()), [""; 0], "{rule}");
        assert_eq!(listed(&project, "a.glb").join(", "), expected);
        let all = colliders(&project, "a.glb");
        assert_eq!(Vec::from_iter((0..5).filter(|&node| all.is_passable(node))), passable);
    }
    let off = cooked(&gltf, &with_rule("mesh.collision = false"));
    assert!(model(&off, "a.glb").never_collides);

    let project = project(&with_rule("mesh.collision = { Crat = 'box' }"));
    project.write("a.glb", gltf.glb());
    project.run(&["cook"]).success().says(&["Crat", "did you mean"]);
    project.configure(&with_rule("mesh.collision = 'cube'"));
    project.run(&["cook"]).exits_with(2).says(&["cube", "decomposition"]);
}

#[test]
fn a_shape_with_a_trigger_property_is_not_solid() {
    let zone = json!({"name": "UBX_Hall_02", "mesh": 0, "extras": {"trigger": true}});
    let nodes = [json!({"name": "Hall", "mesh": 0}), json!({"name": "UBX_Hall", "mesh": 0}), zone];
    let project = cooked(&with_cubes(nodes), PIPELINE);
    assert_eq!(listed(&project, "a.glb"), ["box Hall", "box UBX_Hall_02 (trigger)"]);
    assert_eq!(project.inspect("a.glb#collision")["triangles"], 12);
}

#[test]
fn a_hull_holds_every_point_within_its_error_and_has_at_most_255() {
    let mut random = fastrand::Rng::with_seed(3);
    // A thin plate has sharp edges, past which a point is close to every face's plane.
    for size in [Vec3::new(2.0, 1.0, 3.0), Vec3::new(5.0, 0.01, 5.0)] {
        let cloud =
            (0..600).map(|_| Vec3::from([(); 3].map(|()| random.f32() - 0.5)).normalize() * size);
        let cloud: Vec<Vec3> = cloud.collect();
        let gltf = Gltf::of(&soup(cloud.iter().map(|&at| at.into()).collect(), (0..600).collect()));
        let all = colliders(&cooked(&gltf, &with_rule("mesh.collision = 'hull'")), "a.glb");
        let corners = points(&all.shapes()[0]);
        assert!(corners.len() <= 255 && corners.iter().all(|corner| cloud.contains(corner)));
        assert!(corners.iter().all(|&corner| height(&all.shapes()[0], corner) < 1e-4));
        for direction in cloud.iter().map(|point| point.normalize()) {
            let reach = |all: &[Vec3]| all.iter().map(|at| at.dot(direction)).fold(0.0, f32::max);
            assert!(reach(&cloud) - reach(&corners) <= all.error() + 1e-4 && all.error() < 0.1);
        }
    }
}
