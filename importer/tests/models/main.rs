//! Models through the `importer` binary. Results are measured on the exported GLB, which is decoded
//! from the cooked data and read back by the `gltf` crate's own validating reader.

mod author;
mod cases;
mod exported;

mod animation;
mod blend;
mod formats;
mod materials;
mod memory;
mod meshes;
mod nodes;
mod rebuilds;
mod rules;
mod standard_files;

use lodestone_testkit::Project;
use serde_json::Value;

use self::{author::Gltf, exported::Exported};

/// Uncompressed textures, so that their texels can be compared.
const PIPELINE: &str = "[platforms.desktop]\ntextures = \"rgba\"\n";
const COMPRESSED: &str = "[platforms.mobile]\ntextures = \"rgba\"\ncompression = \"zstd\"\n";

fn project(pipeline: &str) -> Project {
    Project::new(env!("CARGO_BIN_EXE_importer"), pipeline)
}

/// [`PIPELINE`] with one rule for every model.
fn with_rule(rule: &str) -> String {
    format!("{PIPELINE}[[rules]]\nmatch = \"**/*.{{glb,fbx,obj}}\"\n{rule}\n")
}

/// A cooked project that holds `gltf` as `a.glb`.
#[track_caller]
fn cooked(gltf: &Gltf, pipeline: &str) -> Project {
    let project = project(pipeline);
    project.write("a.glb", gltf.glb());
    project.cook();
    project
}

#[track_caller]
fn round_trip(gltf: &Gltf) -> Exported {
    Exported::of(&cooked(gltf, PIPELINE), "a.glb")
}

/// The codes of a cook's diagnostics, sorted.
fn codes(report: &Value) -> Vec<&str> {
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    let mut codes: Vec<&str> = diagnostics.map(|one| one["code"].as_str().unwrap()).collect();
    codes.sort_unstable();
    codes
}

#[track_caller]
fn assert_near(found: impl Into<glam::Vec3>, expected: impl Into<glam::Vec3>, tolerance: f32) {
    let (found, expected) = (found.into(), expected.into());
    assert!(found.distance(expected) <= tolerance, "{found} is not {expected}");
}
