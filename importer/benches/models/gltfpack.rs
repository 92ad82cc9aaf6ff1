//! Runs gltfpack, which `GLTFPACK` names.

use std::{env, fs, path::Path, process::Command};

use lodestone_testkit::Run;

/// The shares of the triangles that the three levels are asked for.
pub const SHARES: [&str; 3] = ["0.5", "0.25", "0.1"];
/// The largest error, as a share of a mesh's size. At its default of 0.01 it stops short of most shares,
/// and at 1 it removes whole models.
pub const ERROR_LIMIT: [&str; 2] = ["-se", "0.25"];

pub fn program() -> String {
    env::var("GLTFPACK").unwrap_or("gltfpack".into())
}

pub fn check_version() {
    let output = Command::new(program()).arg("-v").output();
    let run = Run::from(output.expect("gltfpack is needed; `scripts/bench` installs it"));
    assert!(run.stdout.starts_with("gltfpack 1.3"), "gltfpack 1.3 is needed, not {}", run.stdout);
}

/// The GLB that it makes of `model`.
pub fn pack(model: &Path, options: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let packed = folder.path().join("packed.glb");
    let mut command = Command::new(program());
    command.arg("-i").arg(model).arg("-o").arg(&packed).args(options);
    Run::from(command.output().unwrap()).success();
    fs::read(packed).unwrap()
}
