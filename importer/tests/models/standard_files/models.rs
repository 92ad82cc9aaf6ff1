//! What a model's file holds.

use glam::Vec3;
use serde_json::{Value, json};

use super::{file, file_of, item, json_of, pipeline, published};
use crate::{
    assert_near,
    author::{Gltf, Shape, png},
    codes, project,
};

/// The triangles of a node's own mesh.
fn triangles(json: &Value, node: &Value) -> u64 {
    let primitive = &item(json, "meshes", &node["mesh"])["primitives"][0];
    item(json, "accessors", &primitive["indices"])["count"].as_u64().unwrap() / 3
}

/// The node that has levels of detail, and then those levels.
fn levels(json: &Value) -> Vec<&Value> {
    let mut nodes = json["nodes"].as_array().unwrap().iter();
    let finest = nodes.find(|node| node["extensions"]["MSFT_lod"].is_object()).unwrap();
    let ids = finest["extensions"]["MSFT_lod"]["ids"].as_array().unwrap();
    std::iter::once(finest).chain(ids.iter().map(|id| item(json, "nodes", id))).collect()
}

#[test]
fn a_loader_that_ignores_levels_draws_the_finest_and_one_that_reads_them_finds_them_in_place() {
    let mut gltf = Gltf::of(&Shape::sphere(16));
    gltf.json["nodes"][0]["translation"] = json!([5, 0, 0]);
    let file = published(&gltf, "");
    assert_eq!(file.rest().0.len(), 2 * 32 * 16);
    assert!(file.json["extensionsRequired"].is_null());

    let levels = levels(&file.json);
    assert!(levels.len() > 2);
    assert!(levels.iter().map(|node| triangles(&file.json, node)).is_sorted_by(|a, b| a > b));
    assert!(levels.iter().all(|node| node["translation"] == json!([5.0, 0.0, 0.0])));
    let coverage: Vec<f32> =
        serde_json::from_value(levels[0]["extras"]["MSFT_screencoverage"].clone()).unwrap();
    assert_eq!((coverage.len(), coverage.last()), (levels.len(), Some(&0.0)));
    assert!(coverage[0] < 1.0 && coverage.is_sorted_by(|a, b| a > b), "{coverage:?}");

    assert!(published(&gltf, "gltf = { lods = false }").json["extensionsUsed"].is_null());
}

#[test]
fn a_coarse_level_replaces_neither_a_nodes_children_nor_its_motion() {
    let mut moving = Gltf::of(&Shape::sphere(16));
    moving.animate("slide", 0, "translation", &[0.0, 1.0], &[[0.0; 3], [4.0, 0.0, 0.0]]);
    let mut parent = Gltf::of(&Shape::sphere(16));
    parent.json["nodes"][0]["children"] = json!([parent.push("nodes", json!({"name": "hat"}))]);
    for gltf in [moving, parent] {
        let file = published(&gltf, "");
        assert!(file.json["nodes"][file.node("shape")]["extensions"].is_null());
        assert!(levels(&file.json)[0]["children"].is_null());
    }
}

#[test]
fn an_artists_levels_keep_their_meshes_and_places() {
    let mut gltf = Gltf::new();
    let fine = gltf.show("Rock_LOD0", &Shape::sphere(8), None);
    let coarse = gltf.show("Rock_LOD1", &Shape::quad(), None);
    gltf.json["nodes"][fine]["translation"] = json!([1, 0, 0]);
    gltf.json["nodes"][coarse]["translation"] = json!([1, 2, 0]);
    let file = published(&gltf, "");
    assert_eq!(file.rest().0.len(), 256);
    let levels = levels(&file.json);
    assert_eq!(levels.iter().map(|node| triangles(&file.json, node)).collect::<Vec<_>>(), [256, 2]);
    assert_eq!(levels[1]["translation"], json!([0.0, 2.0, 0.0]));
}

#[test]
fn hidden_meshes_are_left_off_their_nodes_unless_the_loader_can_hide_them() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.json["nodes"][0]["extensions"] = json!({"KHR_node_visibility": {"visible": false}});
    for (lines, triangles) in [("", 0), ("gltf = { hidden_meshes = true }", 2)] {
        let file = published(&gltf, lines);
        assert_eq!(file.rest().0.len(), triangles);
        assert_eq!(file.json["nodes"][0]["extensions"], gltf.json["nodes"][0]["extensions"]);
    }
}

#[test]
fn instances_are_nodes_unless_the_loader_has_instancing() {
    let mut gltf = Gltf::of(&Shape::quad());
    let attributes = json!({"TRANSLATION": gltf.floats(&[[0.0; 3], [3.0, 0.0, 0.0]])});
    gltf.json["nodes"][0]["extensions"] =
        json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    assert_near(published(&gltf, "").rest().bounds().1, Vec3::new(4.0, 1.0, 0.0), 1e-6);

    let json = json_of(&file_of(&gltf, "gltf = { instancing = true }"));
    let [node] = &json["nodes"].as_array().unwrap()[..] else { panic!("{json}") };
    let attributes = &node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"];
    assert_eq!(item(&json, "accessors", &attributes["TRANSLATION"])["count"], 2);
}

#[test]
fn a_collision_mesh_is_a_collider_that_nothing_draws() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.show("shape-colonly", &Shape::sphere(4), None);
    let file = published(&gltf, "");
    assert_eq!(file.rest().0.len(), 2);
    let holder =
        item(&file.json, "nodes", &file.json["nodes"][file.node("shape-colonly")]["children"][0]);
    let body = &holder["extensions"]["OMI_physics_body"];
    let shape =
        item(&file.json["extensions"]["OMI_physics_shape"], "shapes", &body["collider"]["shape"]);
    assert_eq!(triangles(&file.json, &shape["trimesh"]), 64);
    assert_eq!(published(&gltf, "gltf = { colliders = false }").gltf.meshes().len(), 1);
}

#[test]
fn material_extensions_reach_other_engines_with_their_textures() {
    let mut gltf = Gltf::with_material(json!({}));
    let coat = json!({"index": gltf.linked_texture("coat.png"), "scale": 0.5});
    let lost = json!({"index": gltf.linked_texture("lost.png")});
    gltf.json["materials"][0]["extensions"] = json!({
        "KHR_materials_clearcoat": {"clearcoatFactor": 1, "clearcoatNormalTexture": coat},
        "KHR_materials_volume": {"thicknessFactor": 0.25, "thicknessTexture": lost},
    });
    let project = project(&pipeline("[[rules]]\nmatch = \"a.glb\"\nmodel = { scale = 2 }"));
    project.write("a.glb", gltf.glb());
    project.write("coat.png", png([128, 128, 255, 255]));
    assert_eq!(codes(&project.cook()), ["texture-not-found"]);

    let json = json_of(&file(&project, "a.glb"));
    let extensions = &json["materials"][0]["extensions"];
    assert_eq!(extensions["KHR_materials_volume"], json!({"thicknessFactor": 0.5}));
    let coat = &extensions["KHR_materials_clearcoat"]["clearcoatNormalTexture"];
    assert_eq!(coat["scale"], 0.5);
    assert!(json["meshes"][0]["primitives"][0]["attributes"]["TANGENT"].is_number());
    let image = item(&json, "images", &item(&json, "textures", &coat["index"])["source"]);
    // As data it keeps its Z.
    assert!(image["name"].as_str().unwrap().starts_with("coat.png#data"), "{image}");
}

#[test]
fn basis_textures_go_through_their_extension_and_a_rule_makes_them_sharp() {
    let mut gltf = Gltf::with_material(json!({}));
    let color = json!({"index": gltf.linked_texture("wood.png")});
    gltf.json["materials"][0]["pbrMetallicRoughness"] = json!({"baseColorTexture": color});
    let rule = "[[rules]]\nmatch = \"wood.png\"\ntexture = { filter = \"nearest\" }";
    let project = project(&pipeline(rule).replace("\"rgba\"", "\"basis\""));
    project.write("a.glb", gltf.glb());
    project.write("wood.png", png([200, 100, 0, 255]));
    project.cook();

    let json = json_of(&file(&project, "a.glb"));
    assert_eq!(json["extensionsRequired"], json!(["KHR_texture_basisu"]));
    let basis = json!({"KHR_texture_basisu": {"source": 0}});
    assert_eq!(json["textures"], json!([{"sampler": 0, "extensions": basis}]));
    assert_eq!(json["images"][0]["mimeType"], "image/ktx2");
    assert_eq!(json["samplers"][0]["magFilter"], 9728);
}

#[test]
fn settings_that_are_wrong_or_have_no_effect_are_reported() {
    let project = project(&pipeline("gltf = { position_bits = 20 }"));
    project.run(&["cook"]).exits_with(2).says(&["pipeline.toml", "from 8 to 16"]);
    project.configure("[platforms.web]\ngltf = { meshopt = true }\n");
    project.write("a.glb", Gltf::of(&Shape::quad()).glb());
    project.run(&["cook"]).success().says(&["gltf", "layout = \"files\""]);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn an_exported_character_with_many_clips_is_smaller_than_its_source() {
    let source = lodestone_testkit::corpus("game/characters/Knight.glb");
    let project = project(crate::PIPELINE);
    project.copy(&source, "a.glb");
    project.cook();
    let exported = project.export("a.glb", "glb", &[]);
    assert!((exported.len() as u64) < source.metadata().unwrap().len(), "{}", exported.len());
    assert_eq!(json_of(&exported)["animations"].as_array().unwrap().len(), 76);
}
