//! Saving in Blender, under `cook --watch`, beside a running game.

use std::{env, path::Path, process::Command};

use lodestone_runtime::{Assets, Scene, glam::Vec3, scene::Objects};
use lodestone_testkit::Watcher;
use lodestone_tests::{DESKTOP, Project};
use serde_json::Value;

/// The report of the next cook that publishes.
fn published(watcher: &Watcher) -> Value {
    watcher.wait_for(|report| report["platforms"][0]["outcome"] == "published")
}

/// Opens a source in Blender, runs a line of Python, and saves.
fn edit(project: &Project, name: &str, line: &str) {
    let script = format!(
        "import bpy, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=True); \
         objects = bpy.data.objects; {line}; bpy.ops.wm.save_mainfile()"
    );
    let mut python = Command::new(env::var_os("BPY").expect("run scripts/check-blender"));
    let output = python.args(["-c", &script]).arg(project.source(name)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

struct Opened;

#[test]
#[ignore = "needs scripts/check-blender"]
fn a_save_changes_the_running_game_in_place() {
    let project = Project::new(env!("CARGO_BIN_EXE_test-importer"), DESKTOP);
    project.copy(Path::new(&env::var_os("LODESTONE_BLEND_SOURCES").unwrap()), "");
    project.write("a.scene.toml", "[[objects]]\nscene = \"level.blend\"");
    let watcher = Watcher::start(&project);
    published(&watcher);

    let (assets, mut objects) = (Assets::open(project.built("desktop")).unwrap(), Objects::new());
    let scene = assets.load::<Scene>("a.scene.toml");
    assets.settle();
    objects.spawn_scene(&scene).unwrap();
    let [left, right, poster] = ["Left", "Right", "Poster"].map(|name| objects.find(name).unwrap());
    let crates = [left, right].map(|root| objects.find_below(root, "Crate").unwrap());
    objects.insert(crates[0], Opened);
    objects.transform_mut(poster).unwrap().translation = Vec3::splat(7.0);
    let reload = |objects: &mut Objects| {
        let report = published(&watcher);
        assert!(assets.refresh().unwrap());
        assets.settle();
        objects.update(0.0);
        assert_eq!(objects.errors().count(), 0);
        report["encoded"].clone()
    };

    edit(
        &project,
        "level.blend",
        "objects['Right'].location.z = 4; objects.remove(objects['Sign'])",
    );
    let encoded = reload(&mut objects);
    assert!(encoded["texture"] == 0 && encoded["mesh"] == 0, "{encoded}");
    assert_eq!(objects.world_position(crates[1]), Some(Vec3::new(2.0, 4.5, 0.0)));
    assert_eq!(objects.find("Sign"), None);

    edit(&project, "kit/kit.blend", "objects['Crate'].location.z = 1.5");
    assert_eq!(reload(&mut objects)["texture"], 0);
    assert_eq!(objects.world_position(crates[0]), Some(Vec3::new(-2.0, 1.5, 0.0)));
    assert!(objects.get::<Opened>(crates[0]).is_some());
    assert_eq!(objects.world_position(poster), Some(Vec3::splat(7.0)));
}
