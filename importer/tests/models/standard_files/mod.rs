//! GLB files, from `export` and on platforms with `layout = "files"`. `scripts/check-engines` gives
//! them to the Khronos validator and to other engines.

mod compression;
mod lightmaps;
mod models;
mod scenes;

use std::fs;

use lodestone_testkit::Project;
use serde_json::Value;

use crate::{author::Gltf, exported::Exported, project};

/// A platform of standard files with these further lines.
fn pipeline(lines: &str) -> String {
    format!("[platforms.web]\nlayout = \"files\"\ntextures = \"rgba\"\n{lines}\n")
}

/// The file of an asset.
#[track_caller]
fn file(project: &Project, asset: &str) -> Vec<u8> {
    let folder = project.built("web");
    let manifest: Value =
        serde_json::from_slice(&fs::read(folder.join("manifest.json")).unwrap()).unwrap();
    fs::read(folder.join(manifest["assets"][asset]["file"].as_str().unwrap())).unwrap()
}

/// The file that a platform with these further lines makes of `gltf`.
#[track_caller]
fn file_of(gltf: &Gltf, lines: &str) -> Vec<u8> {
    let project = project(&pipeline(lines));
    project.write("a.glb", gltf.glb());
    project.cook();
    file(&project, "a.glb")
}

#[track_caller]
fn published(gltf: &Gltf, lines: &str) -> Exported {
    Exported::parse(&file_of(gltf, lines))
}

fn json_of(glb: &[u8]) -> Value {
    serde_json::from_slice(&gltf::Glb::from_slice(glb).unwrap().json).unwrap()
}

/// The item of a top-level list that `index` refers to.
#[track_caller]
fn item<'a>(json: &'a Value, list: &str, index: &Value) -> &'a Value {
    &json[list][index.as_u64().unwrap() as usize]
}
