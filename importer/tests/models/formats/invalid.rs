//! Broken files are refused by name, with the cause.

use serde_json::json;

use crate::{
    PIPELINE,
    author::{Gltf, Shape},
    project, with_rule,
};

#[track_caller]
fn refused_file(name: &str, bytes: impl AsRef<[u8]>, words: &[&str]) {
    let project = project(PIPELINE);
    project.write(name, bytes);
    let run = project.run(&["cook"]).exits_with(1).says(&[name]).says(words);
    assert!(!run.stderr.contains("panic"), "{}", run.stderr);
}

/// Breaks a quad with `damage`.
#[track_caller]
fn refused(words: &[&str], damage: impl FnOnce(&mut Gltf)) {
    let mut gltf = Gltf::of(&Shape::quad());
    damage(&mut gltf);
    refused_file("broken.glb", gltf.glb(), words);
}

#[test]
fn an_index_out_of_range() {
    refused(&["mesh \"shape\"", "index 4 is out of range", "4 vertices"], |gltf| {
        gltf.first()["indices"] = gltf.accessor(&[[0u16], [1], [4]], 5123).into();
    });
}

#[test]
fn a_reference_out_of_range() {
    refused(&["accessor index 99"], |gltf| gltf.first()["attributes"]["POSITION"] = 99.into());
    refused(&["material index 0"], |gltf| gltf.first()["material"] = 0.into());
    refused(&["mesh index 5"], |gltf| gltf.json["nodes"][0]["mesh"] = 5.into());
    refused(&["child node index 5"], |gltf| gltf.json["nodes"][0]["children"] = json!([5]));
    refused(&["buffer view index 50"], |gltf| gltf.json["accessors"][0]["bufferView"] = 50.into());
    refused(&["scene index 1"], |gltf| gltf.json["scene"] = 1.into());
}

#[test]
fn a_value_of_the_wrong_type_is_named_by_its_path() {
    refused(&["nodes[0].translation[1]", "null"], |gltf| {
        gltf.json["nodes"][0]["translation"] = json!([0, null, 0])
    });
    refused(&["accessors[1].count", "\"6\""], |gltf| {
        gltf.json["accessors"][1]["count"] = "6".into()
    });
}

#[test]
fn a_joint_out_of_range() {
    refused(&["joint index 3", "1 joints"], |gltf| {
        gltf.json["skins"] = json!([{"joints": [gltf.root(json!({}))]}]);
        gltf.json["nodes"][0]["skin"] = 0.into();
        gltf.attribute("JOINTS_0", |gltf| gltf.accessor(&[[3u8, 0, 0, 0]; 4], 5121));
        gltf.attribute("WEIGHTS_0", |gltf| gltf.floats(&[[1.0, 0.0, 0.0, 0.0]; 4]));
    });
}

#[test]
fn a_short_buffer() {
    refused(&["buffer 0 is too short"], |gltf| gltf.buffer.truncate(40));
    refused(&["buffer view 0 is too short"], |gltf| gltf.json["accessors"][0]["count"] = 5.into());
    refused(&["NORMAL has 3 items for 4 vertices"], |gltf| {
        gltf.attribute("NORMAL", |gltf| gltf.floats(&[[0.0; 3]; 3]))
    });
    let glb = Gltf::of(&Shape::quad()).glb();
    refused_file("short.glb", &glb[..glb.len() - 10], &["cut short"]);
}

#[test]
fn a_node_cycle_is_printed_whole() {
    refused(&["cycle", "node \"b\" -> node \"c\"", "node \"c\" -> node \"b\""], |gltf| {
        gltf.push("nodes", json!({"name": "b", "children": [2]}));
        gltf.push("nodes", json!({"name": "c", "children": [1]}));
    });
    refused(&["cycle"], |gltf| gltf.json["nodes"][0]["children"] = json!([0]));
}

#[test]
fn a_nan() {
    refused(&["position is NaN"], |gltf| {
        gltf.attribute("POSITION", |gltf| gltf.floats(&[[f32::NAN; 3]; 4]))
    });
    refused(&["animation \"walk\"", "NaN"], |gltf| {
        gltf.animate("walk", 0, "translation", &[0.0], &[[f32::NAN; 3]]);
    });
    refused_file("nan.obj", "v 0 0 0\nv 1 0 0\nv nan 1 0\nf 1 2 3\n", &["NaN"]);
}

#[test]
fn a_count_beyond_the_limits_is_refused_before_it_is_allocated() {
    refused(&["claims 4000000000 items"], |gltf| {
        gltf.json["accessors"][0] =
            json!({"componentType": 5126, "count": 4_000_000_000u64, "type": "VEC3"});
    });
    refused(&["too short for its count"], |gltf| {
        let huge = json!({"buffer": 0, "byteLength": 8, "byteStride": 12, "count": 1 << 30, "mode": "ATTRIBUTES"});
        gltf.json["bufferViews"][0]["extensions"] = json!({"EXT_meshopt_compression": huge});
    });
}

#[test]
fn a_required_extension_that_changes_the_data_is_named() {
    refused(&["requires the extension ACME_mesh_zip"], |gltf| {
        gltf.json["extensionsRequired"] = json!(["ACME_mesh_zip"])
    });
}

#[test]
fn other_versions_and_other_formats() {
    refused(&["glTF 1.0"], |gltf| gltf.json["asset"]["version"] = "1.0".into());
    refused_file("page.gltf", "<html>", &["JSON"]);
    refused_file("list.gltf", "[1]", &["not glTF"]);
    refused_file("noise.fbx", [7u8; 300], &["not valid FBX"]);
    refused_file("far.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", &["out of range"]);
}

#[test]
fn a_buffer_that_is_missing_or_outside_the_source_folder() {
    let gltf = Gltf::of(&Shape::quad());
    refused_file("a.gltf", gltf.text("gone.bin"), &["gone.bin"]);
    refused_file("a.gltf", gltf.text("../pipeline.toml"), &["outside"]);
}

#[test]
fn a_rule_with_a_senseless_value_says_what_is_expected() {
    for (rule, words) in [
        ("mesh = { lods = [0.25, 0.5] }", "largest first"),
        ("mesh = { lods = [50] }", "between 0 and 1"),
        ("model = { scale = 0 }", "above zero"),
        ("model = { up = \"w\" }", "unknown value `w`"),
        ("animation = { frames = [9, 1] }", "[first, last]"),
    ] {
        project(&with_rule(rule)).run(&["cook"]).exits_with(2).says(&[words]);
    }
}
