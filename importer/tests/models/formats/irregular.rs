//! Files that are odd and still have one right result.

use std::{collections::BTreeSet, f64::consts::TAU};

use glam::{DVec2, Vec3, Vec4};
use serde_json::json;

use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape, png},
    cases::{case, model},
    codes, cooked,
    exported::{Exported, area_vector},
    project, round_trip, with_rule,
};

#[test]
fn a_normal_or_tangent_that_is_no_number_is_made_again_and_an_unread_uv_does_not_matter() {
    let project = case("nan-attribute-refused", PIPELINE);
    let report = project.cook();
    assert_eq!(codes(&report), ["attribute-repaired"; 2]);
    assert!(!report["diagnostics"].to_string().contains("unused_uv"));
    for corner in Exported::of(&project, "normal.obj").rest().corners() {
        assert_near(corner.normal, Vec3::Z, 0.01);
    }
    for corner in Exported::of(&project, "tangent.glb").rest().corners() {
        assert_near(corner.tangent.truncate(), Vec3::X, 0.01);
    }
    assert_eq!(project.inspect("unused_uv.glb")["triangles"], 2);
}

#[test]
fn a_uv_or_colour_that_is_read_and_is_no_number_is_replaced_with_a_warning() {
    let mut gltf =
        Gltf::with_material(json!({"emissiveTexture": {"index": 0}, "emissiveFactor": [1, 1, 1]}));
    gltf.embedded_texture(&png([9; 4]));
    gltf.attribute("TEXCOORD_0", |gltf| gltf.floats(&[[f32::INFINITY; 2]; 4]));
    gltf.attribute("COLOR_0", |gltf| gltf.floats(&[[f32::NAN; 4]; 4]));
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(codes(&project.cook()), ["attribute-repaired"; 2]);
    let corner = Exported::of(&project, "a.glb").rest().0[0][0];
    assert_eq!((corner.uvs[0].x, corner.color), (0.0, Vec4::ONE));
}

#[test]
fn a_scan_in_map_coordinates_keeps_its_rows_and_its_place() {
    for rule in ["", "mesh = { merge = true }"] {
        let project = case("georeferenced-obj", &with_rule(rule));
        assert_eq!(codes(&project.cook()), [""; 0]);
        let exported = Exported::of(&project, "scan.obj");
        let node = exported.gltf.nodes().find(|node| node.mesh().is_some()).unwrap();
        let origin = f64::from(exported.pose(None).world[node.index()].w_axis.y);
        let primitive = node.mesh().unwrap().primitives().next().unwrap();
        let reader = primitive.reader(|_| exported.gltf.blob.as_deref());
        let millimetres = |[_, y, _]: [f32; 3]| ((origin + f64::from(y)) * 1000.0).round() as i64;
        let rows: BTreeSet<i64> = reader.read_positions().unwrap().map(millimetres).collect();
        assert_eq!(rows, (0..21).map(|row| 5_400_000_000 + 100 * row).collect());
    }
    let project = case("georeferenced-obj", &with_rule("mesh = { collision = true }"));
    assert_eq!(codes(&project.cook()), ["far-from-origin"]);
}

#[test]
fn integers_may_be_written_with_a_fraction_or_an_exponent() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.first()["mode"] = json!(4.0);
    gltf.json["nodes"][0] = json!({"mesh": 0.0, "extras": {"mass": 2.0}});
    let text =
        gltf.text("a.bin").replace("5126", "5.126e3").replace("\"count\":4", "\"count\":4.0");
    let project = project(PIPELINE);
    project.write("a.gltf", text);
    project.write("a.bin", &gltf.buffer);
    project.cook();
    assert_eq!(project.inspect("a.gltf")["triangles"], 2);
    assert_eq!(model(&project, "a.gltf").nodes[0].extras, r#"{"mass":2.0}"#);
}

#[test]
fn triangles_that_draw_nothing_are_dropped_and_back_faces_and_those_that_open_are_kept() {
    let mut shape = Shape::quad();
    let first = shape.indices[..3].to_vec();
    // A repeat, the same from another corner, a line, and the first triangle's back.
    shape.indices.extend(
        [
            first.clone(),
            vec![first[1], first[2], first[0]],
            vec![0, 0, 1],
            vec![first[0], first[2], first[1]],
        ]
        .concat(),
    );
    assert_eq!(round_trip(&Gltf::of(&shape)).rest().0.len(), 3);

    let mut closed = Shape::quad();
    let open = std::mem::replace(&mut closed.positions, vec![[0.0; 3]; 4]);
    let mut gltf = Gltf::of(&closed);
    gltf.first()["targets"] = json!([{"POSITION": gltf.floats(&open)}]);
    gltf.json["meshes"][0]["weights"] = json!([1]);
    assert!((round_trip(&gltf).rest().area() - 1.0).abs() < 1e-3);
}

#[test]
fn nodes_that_share_a_morphed_mesh_have_its_names_and_their_own_weights() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.first()["targets"] = json!([{"POSITION": gltf.floats(&[[1.0; 3]; 4])}]);
    gltf.json["meshes"][0]["weights"] = json!([0.25]);
    gltf.json["meshes"][0]["extras"] = json!({"targetNames": ["smile"]});
    for node in [json!({"mesh": 0}), json!({"mesh": 0, "weights": [1]}), json!({"mesh": 0})] {
        gltf.root(node);
    }
    let nodes = model(&cooked(&gltf, PIPELINE), "a.glb").nodes;
    for (node, weight) in nodes.into_iter().zip([0.25, 0.25, 1.0, 0.25]) {
        let shown = node.mesh.unwrap();
        assert_eq!((shown.weights, shown.target_names), (vec![weight], vec!["smile".into()]));
    }
}

#[test]
fn a_gltf_may_have_a_byte_order_mark_padding_and_names_in_a_legacy_code_page() {
    let gltf = Gltf::of(&Shape::quad());
    let text = gltf.text("a.bin");
    let (before, after) = text.split_once("shape").unwrap();
    let project = project(PIPELINE);
    project.write("a.bin", &gltf.buffer);
    let parts = [b"\xef\xbb\xbf", before.as_bytes(), b"caf\xe9", after.as_bytes(), b"\0\0"];
    project.write("a.gltf", parts.concat());
    assert_eq!(codes(&project.cook()), [""; 0]);
    assert_eq!(project.inspect("a.gltf")["triangles"], 2);
}

#[test]
fn a_shear_and_a_unit_that_an_obj_names_are_reported() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.json["nodes"][0]["matrix"] = json!([1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]);
    assert_eq!(codes(&cooked(&gltf, PIPELINE).cook()), ["shear-dropped"]);

    for (rule, expected) in [("", &["obj-unit"][..]), ("model = { scale = 0.01 }", &[])] {
        let project = project(&with_rule(rule));
        let comment = "# This file uses centimeters as units for non-parametric coordinates.";
        project.write("a.obj", format!("{comment}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"));
        assert_eq!(codes(&project.cook()), expected);
    }
}

#[test]
fn a_polygon_with_thousands_of_corners_is_covered_once() {
    const COUNT: usize = 2000;
    let polar = |radius: f64, turns: f64| DVec2::from_angle(turns * TAU) * radius;
    let share = |index: usize| index as f64 / COUNT as f64;
    let star = |index: usize| polar([10.0, 5.0][index % 2], share(index));
    let comb = |index: usize| match COUNT - index {
        1 => DVec2::new(0.0, 2.0),
        2 => DVec2::new(9.98, 2.0),
        _ => DVec2::new((index / 2) as f64 * 0.01, [1.0, 0.0, 0.0, 1.0][index % 4]),
    };
    let spiral = |index: usize| {
        let turns = share(index.min(COUNT - 1 - index)) * 10.0;
        polar(turns + if index < COUNT / 2 { 1.5 } else { 1.0 }, turns)
    };
    // A disc with a hole, and a cut that leads there and back.
    let ring = |index: usize| {
        let turns = (index.min(COUNT - 1 - index) % 999) as f64 / 999.0;
        polar(if index < COUNT / 2 { 4.0 } else { 2.0 }, turns)
    };
    let shapes: [&dyn Fn(usize) -> DVec2; 4] = [&star, &comb, &spiral, &ring];
    for (shape, facing) in shapes.into_iter().zip([1.0, -1.0, 1.0, -1.0]) {
        let corners: Vec<DVec2> = (0..COUNT).map(shape).collect();
        let sides = (0..COUNT).map(|index| corners[index].perp_dot(corners[(index + 1) % COUNT]));
        let area = sides.sum::<f64>() as f32 / 2.0;
        let lines = corners.iter().map(|at| format!("v {} 0 {}\n", at.x, -facing * at.y));
        let face = (1..=COUNT).map(|index| format!(" {index}"));
        let project = project(&with_rule("mesh = { position_error = 0 }"));
        project
            .write("a.obj", format!("{}f{}\n", String::from_iter(lines), String::from_iter(face)));
        project.cook();
        let soup = Exported::of(&project, "a.obj").rest();
        // An overlap or a triangle that faces the other way would add to the area.
        assert!((soup.area() / area - 1.0).abs() < 1e-4, "{} is not {area}", soup.area());
        let signed: f32 = soup.0.iter().map(|triangle| area_vector(triangle).y).sum();
        assert!(signed * facing as f32 > 0.0);
    }
}
