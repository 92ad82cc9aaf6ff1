//! As many morph targets of one mesh as nodes that show it.

use lodestone_testkit::Project;
use serde_json::json;

use crate::{
    Case,
    author::{Gltf, Shape},
};

pub const CASES: &[Case] = &[Case::cooks("Morph targets and nodes", 800, crowd)];

fn crowd(project: &Project, count: usize) {
    let mut gltf = Gltf::of(&Shape::quad());
    let target = json!({"POSITION": gltf.floats(&[[0.0, 0.0, 1.0]; 4])});
    gltf.first()["targets"] = vec![target; count].into();
    let names: Vec<String> = (0..count).map(|index| format!("shape{index}")).collect();
    gltf.json["meshes"][0]["extras"] = json!({"targetNames": names});
    for index in 1..count {
        gltf.root(json!({"mesh": 0, "translation": [index, 0, 0]}));
    }
    project.write("a.glb", gltf.glb());
}
