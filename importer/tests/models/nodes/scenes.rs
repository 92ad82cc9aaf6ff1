//! The node tree and what hangs on it.

use glam::Vec3;
use lodestone_formats::{
    AssetId,
    model::{Camera, LightShape, Model},
};
use lodestone_importer::Build;
use serde_json::json;

use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape},
    cooked,
    exported::Exported,
    round_trip, with_rule,
};

#[test]
fn mirrored_instances_stay_right_side_out_whether_or_not_they_are_merged() {
    let mut gltf = Gltf::of(&Shape::sphere(6));
    gltf.root(json!({"mesh": 0, "translation": [3, 0, 0], "scale": [-1, 1, 1]}));
    gltf.root(json!({"mesh": 0, "matrix": [1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 6, 0, 0, 1]}));
    for rule in ["mesh = { merge = false }", "mesh = { merge = true }"] {
        let soup = Exported::of(&cooked(&gltf, &with_rule(rule)), "a.glb").rest();
        assert_eq!(soup.0.len(), 3 * 144);
        assert!(soup.is_right_side_out());
        for corner in soup.corners() {
            let centre = Vec3::X * 3.0 * (corner.position.x / 3.0).round();
            assert_near(corner.normal, corner.position - centre, 0.01);
        }
    }
}

#[test]
fn a_matrix_that_flattens_an_axis_is_decomposed_without_nan() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.json["nodes"][0]["matrix"] = json!([0, 2, 0, 0, -2, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 1]);
    let (min, max) = round_trip(&gltf).rest().bounds();
    assert_near(min, [3.0, 0.0, 0.0], 1e-5);
    assert_near(max, [5.0, 2.0, 0.0], 1e-5);
}

#[test]
fn gpu_instances_are_counted_and_placed_within_their_node() {
    let mut gltf = Gltf::of(&Shape::quad());
    let attributes =
        json!({"TRANSLATION": gltf.floats(&[[0.0; 3], [2.0, 0.0, 0.0], [4.0, 0.0, 0.0]])});
    gltf.json["nodes"][0]["extensions"] =
        json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    gltf.json["nodes"][0]["scale"] = json!([2, 2, 2]);
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(project.inspect("a.glb")["triangles"], 6);
    assert_eq!(Exported::of(&project, "a.glb").rest().bounds().1, Vec3::new(10.0, 2.0, 0.0));
}

#[test]
fn every_scene_is_kept_and_the_default_one_is_counted() {
    let mut gltf = Gltf::of(&Shape::sphere(4));
    gltf.show("quad", &Shape::quad(), None);
    gltf.json["scenes"] = json!([{"name": "first", "nodes": [0]}, {"name": "empty"}, {"name": "chosen", "nodes": [1]}]);
    gltf.json["scene"] = 2.into();
    let project = cooked(&gltf, PIPELINE);
    let model = project.inspect("a.glb");
    assert_eq!((&model["triangles"], &model["scenes"]), (&json!(2), &json!(3)));
}

#[test]
fn lights_cameras_and_extras_survive() {
    let mut gltf = Gltf::with_material(json!({"extras": {"footsteps": "wood"}}));
    let spot = json!({"type": "spot", "spot": {"innerConeAngle": 0.25, "outerConeAngle": 0.5}, "color": [1.0, 0.5, 0.25], "intensity": 40.0, "range": 8.0});
    let camera = json!({"type": "perspective", "perspective": {"yfov": 0.75, "znear": 0.125}});
    gltf.json["extensions"] = json!({"KHR_lights_punctual": {"lights": [spot]}});
    gltf.json["cameras"] = json!([camera]);
    gltf.root(json!({"name": "lamp", "camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}, "extras": {"health": [1, 2]}}));
    gltf.json["scenes"][0]["extras"] = json!({"music": "cave"});
    gltf.json["meshes"][0]["extras"] = json!({"solid": true});

    let json = round_trip(&gltf).json;
    assert_eq!(json["extensions"]["KHR_lights_punctual"]["lights"], json!([spot]));
    assert_eq!(json["cameras"], json!([camera]));
    assert_eq!(json["nodes"][1], gltf.json["nodes"][1]);
    for list in ["scenes", "meshes", "materials"] {
        assert_eq!(json[list][0]["extras"], gltf.json[list][0]["extras"]);
    }
}

#[test]
fn a_chain_of_fifty_thousand_nodes_listed_children_first_cooks() {
    let mut gltf = Gltf::of(&Shape::quad());
    for child in 0..50_000 {
        gltf.push("nodes", json!({"children": [child], "translation": [0, 1, 0]}));
    }
    gltf.json["scenes"][0]["nodes"] = json!([50_000]);
    assert_eq!(cooked(&gltf, PIPELINE).inspect("a.glb")["bounds"]["max"][1], 50_001.0);
}

#[test]
fn a_part_has_its_authors_name_only_where_that_is_unambiguous() {
    let mut gltf = Gltf::new();
    for name in ["Body", "wheel", "Wheel", "7", "", "Cafe\u{301}"] {
        gltf.show(name, &Shape::quad(), None);
    }
    let rows = cooked(&gltf, PIPELINE).list();
    let mut names: Vec<&str> =
        rows.iter().filter_map(|row| row["name"].as_str()?.strip_prefix("a.glb#mesh/")).collect();
    names.sort_unstable();
    assert_eq!(names, ["1", "2", "3", "4", "Body", "Caf\u{e9}"]);
}

#[test]
fn a_camera_and_a_light_that_cannot_work_are_repaired_with_a_warning() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 0, "znear": 0}}]);
    let spot = json!({"innerConeAngle": 1, "outerConeAngle": 0.5});
    gltf.json["extensions"]["KHR_lights_punctual"]["lights"] =
        json!([{"type": "spot", "spot": spot}]);
    gltf.root(json!({"camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}}));
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(crate::codes(&project.cook()), ["light-or-camera-repaired"]);
    let build = Build::open(project.built("desktop")).unwrap();
    let model = Model::from_blob(&build.blob(AssetId::of("a.glb")).unwrap()).unwrap();
    let node = model.nodes.last().unwrap();
    assert_eq!(node.light.unwrap().shape, LightShape::Spot { inner: 0.5, outer: 0.5 });
    assert!(
        matches!(node.camera, Some(Camera::Perspective { fov_y, near, .. }) if fov_y > 1.0 && near > 0.0)
    );
}
