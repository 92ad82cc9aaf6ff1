//! An edit cooks again only what it touches.

use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::{
    PIPELINE,
    author::{Gltf, Shape, png},
    cooked,
    exported::Exported,
    project, with_rule,
};

/// Twenty spheres, each with its own embedded texture. `shade` colours the last.
fn gallery(shade: u8) -> Gltf {
    let mut gltf = Gltf::new();
    for index in 0..20 {
        let texture =
            gltf.embedded_texture(&png([index, if index == 19 { shade } else { 0 }, 0, 255]));
        let material = gltf.push("materials", json!({"emissiveTexture": {"index": texture}}));
        let mut sphere = Shape::sphere(5 + u32::from(index));
        sphere.positions.iter_mut().for_each(|point| point[0] += f32::from(index) * 3.0);
        gltf.show(&format!("sphere{index}"), &sphere, Some(material));
    }
    gltf
}

#[track_caller]
fn encodes(project: &Project, textures: u32, meshes: u32) {
    assert_eq!(project.cook()["encoded"], json!({"texture": textures, "mesh": meshes}));
}

#[test]
fn one_edited_texture_of_twenty_is_the_only_thing_encoded() {
    let project = cooked(&gallery(0), PIPELINE);
    assert_eq!(project.cook()["cooked"], 0);
    project.write("a.glb", gallery(99).glb());
    encodes(&project, 1, 0);
}

#[test]
fn a_mesh_setting_encodes_no_texture() {
    let project = cooked(&gallery(0), PIPELINE);
    project.configure(&with_rule("mesh = { lods = [0.5] }"));
    encodes(&project, 0, 20);
}

#[test]
fn moving_turning_or_renaming_a_part_encodes_nothing() {
    let mut gltf = gallery(0);
    let project = cooked(&gltf, PIPELINE);
    gltf.json["nodes"][3]["translation"] = json!([1, 2, 3]);
    gltf.json["nodes"][4]["rotation"] = json!([0.1, 0.3, 0.5, 0.8]);
    gltf.json["meshes"][5]["name"] = "renamed".into();
    project.write("a.glb", gltf.glb());
    encodes(&project, 0, 0);
}

#[test]
fn a_copied_model_encodes_nothing_and_refers_to_its_own_parts() {
    let project = cooked(&gallery(0), PIPELINE);
    project.write("b.glb", gallery(0).glb());
    encodes(&project, 0, 0);
    for asset in ["b.glb", "b.glb#material/7"] {
        let needs: Vec<String> =
            serde_json::from_value(project.inspect(asset)["dependencies"].take()).unwrap();
        assert!(
            !needs.is_empty() && needs.iter().all(|name| name.starts_with("b.glb#")),
            "{needs:?}"
        );
    }
}

#[test]
fn a_gltfs_buffer_is_an_input() {
    let (project, mut shape) = (project(PIPELINE), Shape::quad());
    project.write("a.gltf", Gltf::of(&shape).text("my%20data.bin"));
    for width in [1.0, 3.0] {
        shape.positions[1][0] = width;
        project.write("my data.bin", Gltf::of(&shape).buffer);
        encodes(&project, 0, 1);
        assert_eq!(Exported::of(&project, "a.gltf").rest().bounds().1.x, width);
    }
}

#[test]
fn an_objs_library_is_an_input_even_while_it_is_missing() {
    let project = project(PIPELINE);
    project
        .write("a.obj", "mtllib my paint.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl paint\nf 1 2 3\n");
    assert_eq!(crate::codes(&project.cook()), ["mtl-not-found"]);
    for red in [0.25, 0.5] {
        project.write("my paint.mtl", format!("newmtl paint\nKd {red} 0 0\n"));
        encodes(&project, 0, 0);
        assert_eq!(project.inspect("a.obj#material/paint")["color"][0], red);
    }
}

#[test]
fn the_thread_count_does_not_change_the_bytes() {
    let mut gltf = gallery(0);
    gltf.show("large", &Shape::sphere(160), None);
    let [one, many]: [Vec<Value>; 2] = ["1", "8"].map(|jobs| {
        let project = project(&with_rule("mesh = { collision = true }"));
        project.write("a.glb", gltf.glb());
        project.run(&["cook", "--jobs", jobs]).success();
        project.list()
    });
    assert_eq!(one, many);
}
