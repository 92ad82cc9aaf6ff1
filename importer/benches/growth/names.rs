//! Many sources that are looked for by name: by references, by texture paths and by rules.

use std::fmt::Write;

use lodestone_testkit::{DESKTOP, Project};
use serde_json::json;

use crate::{
    Case,
    author::{Gltf, png},
};

pub const CASES: &[Case] = &[
    Case {
        name: "Missing references after a folder is renamed",
        size: 2_000,
        write: renamed_folder,
        status: 1,
    },
    Case::cooks("Textures found by search", 500, lost_textures),
    Case::cooks("Rules", 2_000, rule_for_each),
];

/// Each scene names a scene that is now in another folder.
fn renamed_folder(project: &Project, count: usize) {
    for index in 0..count {
        let scene = format!("[[objects]]\nscene = \"props/crate{index}.scene.toml\"\n");
        project.write(&format!("level{index}.scene.toml"), scene);
        project.write(&format!("items/crate{index}.scene.toml"), "[[objects]]\n");
    }
}

/// Each pack has a `diffuse.png`, which its model names by a path on the author's disk.
fn lost_textures(project: &Project, count: usize) {
    let material = json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}});
    let mut gltf = Gltf::with_material(material);
    gltf.linked_texture("C:/art/diffuse.png");
    let (model, texture) = (gltf.glb(), png([200; 4]));
    for index in 0..count {
        project.write(&format!("pack{index}/models/a.glb"), &model);
        project.write(&format!("pack{index}/textures/diffuse.png"), &texture);
    }
}

/// Each source has a rule of its own, by its name, its folder or the end of its name.
fn rule_for_each(project: &Project, count: usize) {
    let mut pipeline = DESKTOP.to_owned();
    for index in 0..count {
        let name = format!("data{index}/table{index}.dat");
        project.write(&name, index.to_string());
        let patterns = [name, format!("data{index}/**"), format!("**/*e{index}.dat")];
        let pattern = &patterns[index % patterns.len()];
        writeln!(pipeline, "[[rules]]\nmatch = \"{pattern}\"\nimporter = \"raw\"").unwrap();
    }
    project.configure(&pipeline);
}
