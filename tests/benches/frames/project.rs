//! The sample project with a kilometre of hills and caves added.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use lodestone_testkit::copy_tree;
use lodestone_tests::repository;

pub const WORLD: &str = "hills.world.toml";

/// 6.9 million faces.
const HILLS: &str = include_str!("../hills.world.toml");

/// Returns the build's folder. It is kept from run to run, and is of draft quality, which draws at
/// the same cost as any other.
pub fn cook() -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("frames");
    copy_tree(&repository("pipeline.toml"), &root.join("pipeline.toml"));
    copy_tree(&repository("assets-src"), &root.join("assets-src"));
    fs::write(root.join("assets-src").join(WORLD), HILLS).unwrap();
    let mut importer = Command::new(env!("CARGO_BIN_EXE_test-importer"));
    importer.args(["cook", "--platform=desktop", "--quality=draft"]);
    assert!(importer.current_dir(&root).status().unwrap().success());
    root.join("assets-built/desktop")
}
