//! glTF's physics extensions, read and written.

use std::fs;

use serde_json::json;

use super::*;
use crate::{PIPELINE, cases::model, codes, cooked, project, with_rule};

fn khronos() -> Gltf {
    let with = |role: &str, geometry: Value| json!({"KHR_physics_rigid_bodies": {role: {"geometry": geometry}}});
    let collider = |geometry| with("collider", geometry);
    let mut gltf = with_cubes([
        json!({"name": "Crate", "mesh": 0, "scale": [1, -2, 3], "extensions": collider(json!({"shape": 0}))}),
        json!({"name": "Zone", "extensions": with("trigger", json!({"shape": 1}))}),
        json!({"name": "Pill", "extensions": collider(json!({"shape": 2}))}),
        json!({"name": "Cone", "extensions": collider(json!({"shape": 3}))}),
        json!({"name": "Self", "mesh": 0, "translation": [5, 0, 0], "extensions": collider(json!({"node": 4}))}),
        json!({"name": "Pair", "extensions": collider(json!({"node": 8, "convexHull": true}))}),
        json!({"name": "Lent", "extensions": collider(json!({"mesh": 0}))}),
        json!({"name": "Decoration", "mesh": 0}),
    ]);
    gltf.push("nodes", json!({"mesh": 0, "children": [9]}));
    gltf.push("nodes", json!({"mesh": 0, "translation": [0, 0, 2]}));
    gltf.json["extensionsRequired"] = json!(["KHR_physics_rigid_bodies", "KHR_implicit_shapes"]);
    gltf.json["extensions"] = json!({"KHR_implicit_shapes": {"shapes": [
        {"type": "box", "box": {"size": [1, 2, 3]}},
        {"type": "sphere"},
        {"type": "capsule", "capsule": {"height": 1, "radiusTop": 0.25, "radiusBottom": 0.25}},
        {"type": "cylinder", "cylinder": {"height": 2, "radiusTop": 0, "radiusBottom": 1}},
    ]}});
    gltf
}

#[test]
fn khronos_shapes_have_the_sizes_of_the_specification_under_any_rule_scale() {
    for scale in [1.0, 2.0] {
        let project = cooked(&khronos(), &with_rule(&format!("model.scale = {scale}")));
        assert_eq!(codes(&project.cook()), [""; 0]);
        let expected = "box Crate, sphere Zone (trigger), capsule Pill, hull Cone, mesh Self, hull Pair, mesh Lent";
        assert_eq!(listed(&project, "a.glb").join(", "), expected);
        let all = colliders(&project, "a.glb");
        let spans = [
            ([-0.5, -2.0, -4.5], [0.5, 2.0, 4.5]),
            ([-0.5; 3], [0.5; 3]),
            ([-0.25, -0.75, -0.25], [0.25, 0.75, 0.25]),
            ([-1.0; 3], [1.0; 3]),
            ([4.5, -0.5, -0.5], [5.5, 0.5, 0.5]),
            ([-0.5; 3], [0.5, 0.5, 2.5]),
            ([-0.5; 3], [0.5; 3]),
        ];
        for (shape, (min, max)) in all.shapes().iter().zip(spans) {
            assert_spans(shape, min.map(|x| x * scale), max.map(|x| x * scale));
        }
        assert!(all.is_passable(7));
    }
}

#[test]
fn omi_shapes_are_read_as_the_specification_and_as_godot_write_them() {
    let body = |role: &str, shape: i32| json!({"OMI_physics_body": {role: {"shape": shape}}});
    let mut gltf = with_cubes([
        json!({"name": "Text", "extensions": body("collider", 0)}),
        json!({"name": "Godot", "extensions": body("collider", 1)}),
        json!({"name": "Convex", "extensions": body("trigger", 2)}),
        json!({"name": "Compound", "extensions": body("trigger", -1)}),
        json!({"name": "Old", "extensions": {"OMI_collider": {"collider": 0}}}),
    ]);
    gltf.json["extensions"] = json!({
        "OMI_physics_shape": {"shapes": [
            {"type": "capsule", "capsule": {"height": 3, "radiusTop": 0.5, "radiusBottom": 0.5}},
            {"type": "capsule", "capsule": {"height": 3, "radius": 0.5}},
            {"type": "convex", "convex": {"mesh": 0}},
        ]},
        "OMI_collider": {"colliders": [{"type": "box", "size": [2, 4, 6], "isTrigger": true}]},
    });
    let project = cooked(&gltf, PIPELINE);
    let expected = ["capsule Text", "capsule Godot", "hull Convex (trigger)", "box Old (trigger)"];
    assert_eq!(listed(&project, "a.glb"), expected);
    let halves = [[0.5, 2.0, 0.5], [0.5, 1.5, 0.5], [0.5; 3], [1.0, 2.0, 3.0]];
    for (shape, half) in colliders(&project, "a.glb").shapes().iter().zip(halves) {
        assert_spans(shape, half.map(|x: f32| -x), half);
    }
    assert!(model(&project, "a.glb").meshes.is_empty(), "nothing draws the hull's mesh");
}

#[test]
fn a_collider_that_is_not_there_is_an_error_that_names_its_node() {
    for (path, value, word) in [
        (
            "/nodes/0/extensions/KHR_physics_rigid_bodies/collider/geometry/shape",
            json!(9),
            "out of range",
        ),
        (
            "/nodes/0/extensions/KHR_physics_rigid_bodies/collider/geometry",
            json!({"node": "x"}),
            "not an index",
        ),
        (
            "/extensions/KHR_implicit_shapes/shapes/0/box/size",
            json!([1, 1e39, 1]),
            "not a usable number",
        ),
    ] {
        let (mut gltf, project) = (khronos(), project(PIPELINE));
        *gltf.json.pointer_mut(path).unwrap() = value;
        project.write("a.glb", gltf.glb());
        project.run(&["cook"]).exits_with(1).says(&["a.glb", "\"Crate\"", word]);
    }
}

#[test]
fn a_published_glb_reads_back_with_the_same_shapes_through_either_extension() {
    let mut gltf = khronos();
    for name in ["UBX_Decoration", "Wall-colonly", "Floor-col"] {
        let (at, turn) = ([0.2, 0.0, 0.1], [0.0, 0.6, 0.0, 0.8]);
        gltf.root(json!({"name": name, "mesh": 0, "translation": at, "rotation": turn, "scale": [-1, 2, 3]}));
    }
    let project =
        cooked(&gltf, &format!("{PIPELINE}[platforms.web]\nlayout = 'files'\ntextures = 'rgba'\n"));
    let manifest = fs::read(project.built("web").join("manifest.json")).unwrap();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();
    let glb =
        fs::read(project.built("web").join(manifest["assets"]["a.glb"]["file"].as_str().unwrap()))
            .unwrap();
    let (mut only_omi, name) = (glb.clone(), b"KHR_physics_rigid_bodies");
    for at in (0..glb.len()).filter(|&at| glb[at..].starts_with(name)) {
        only_omi[at] = b'X';
    }
    project.write("both.glb", glb);
    project.write("omi.glb", only_omi);
    project.cook();

    let original = listed(&project, "a.glb").join(", ");
    assert_eq!(listed(&project, "both.glb").join(", "), original);
    assert_eq!(listed(&project, "omi.glb").join(", "), original.replace("capsule", "hull"));
    assert_eq!(project.inspect("both.glb")["triangles"], project.inspect("a.glb")["triangles"]);
    let read = colliders(&project, "both.glb");
    for (before, after) in colliders(&project, "a.glb").shapes().iter().zip(read.shapes()) {
        let (before, after) = (points(before), points(after));
        assert_eq!(before.len(), after.len());
        assert!(before.iter().all(|point| after.iter().any(|other| other.distance(*point) < 1e-4)));
    }
}
