//! As many clips as nodes, each of which moves one, and single clips that are long or wide.

use std::fmt::Write;

use glam::{Quat, Vec3};
use lodestone_testkit::Project;
use serde_json::json;

use crate::{Case, author::Gltf};

pub const CASES: &[Case] = &[
    Case::cooks("Clips and nodes in glTF", 2000, gltf),
    Case::cooks("Clips and nodes in FBX", 1000, fbx),
    Case::cooks("Clips: frames of 20 bones", 2000, |project, count| bones(project, 20, count, 0.0)),
    Case::cooks("Clips: bones with their own times", 1000, |project, count| {
        bones(project, count, 40, 1e-6)
    }),
];

/// A tree of bones that sway. Each one's keys come `lag` seconds after those of the one before.
fn bones(project: &Project, count: usize, frames: usize, lag: f32) {
    let mut gltf = Gltf::new();
    for bone in 0..count {
        let mut node = json!({"name": format!("bone{bone}"), "translation": [0.1, 0, 0]});
        if 2 * bone + 1 < count {
            node["children"] = (2 * bone + 1..count.min(2 * bone + 3)).collect();
        }
        gltf.push("nodes", node);
        let times =
            Vec::from_iter((0..frames).map(|frame| frame as f32 / 30.0 + bone as f32 * lag));
        let turn = |time: &f32| Vec3::new(2.0, 3.1, 5.3).map(|pace| (pace * time).sin() * 0.3);
        let turns = times.iter().map(|time| Quat::from_scaled_axis(turn(time)).to_array());
        gltf.animate("sway", bone, "rotation", &times, &Vec::from_iter(turns));
    }
    gltf.json["scenes"][0]["nodes"] = json!([0]);
    project.write("a.glb", gltf.glb());
}

fn gltf(project: &Project, count: usize) {
    let mut gltf = Gltf::new();
    let times = gltf.floats(&[[0.0], [1.0]]);
    let places = gltf.floats(&[[0.0; 3], [1.0; 3]]);
    for index in 0..count {
        let node = gltf.root(json!({"name": format!("door{index}")}));
        let clip = json!({
            "name": format!("open{index}"),
            "samplers": [{"input": times, "output": places}],
            "channels": [{"sampler": 0, "target": {"node": node, "path": "translation"}}],
        });
        gltf.push("animations", clip);
    }
    project.write("a.glb", gltf.glb());
}

fn fbx(project: &Project, count: usize) {
    let (mut objects, mut links) = (String::new(), String::new());
    for index in 0..count {
        let [node, take, layer, value, curve] = [1, 2, 3, 4, 5].map(|part| 5 * index + part);
        writeln!(
            objects,
            r#"Model: {node}, "Model::door{index}", "Null" {{ }}
AnimationStack: {take}, "AnimStack::open{index}", "" {{ }}
AnimationLayer: {layer}, "AnimLayer::", "" {{ }}
AnimationCurveNode: {value}, "AnimCurveNode::T", "" {{ }}
AnimationCurve: {curve}, "AnimCurve::", "" {{
KeyTime: *2 {{ a: 0,46186158000 }}
KeyValueFloat: *2 {{ a: 0,1 }}
KeyAttrFlags: *1 {{ a: 4 }}
KeyAttrDataFloat: *4 {{ a: 0,0,0,0 }}
KeyAttrRefCount: *1 {{ a: 2 }}
}}"#
        )
        .unwrap();
        writeln!(
            links,
            r#"C: "OO",{node},0
C: "OO",{layer},{take}
C: "OO",{value},{layer}
C: "OP",{value},{node}, "Lcl Translation"
C: "OP",{curve},{value}, "d|X""#
        )
        .unwrap();
    }
    let header = "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}";
    let text = format!("{header}\nObjects: {{\n{objects}}}\nConnections: {{\n{links}}}\n");
    project.write("a.fbx", text);
}
