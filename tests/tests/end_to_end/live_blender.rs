//! Saving in Blender, under `cook --watch`, beside a running game.

use std::{
    env,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use lodestone_runtime::{Assets, Scene, glam::Vec3, scene::Objects};
use lodestone_tests::{DESKTOP, Project};
use serde_json::Value;

struct Watcher {
    child: Child,
    reports: mpsc::Receiver<Value>,
}

impl Watcher {
    fn start(project: &Project) -> Self {
        let mut command = project.command(&["cook", "--watch", "--json"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, reports) = mpsc::channel();
        let mut parsed = lines.map(|line| serde_json::from_str(&line).unwrap());
        thread::spawn(move || parsed.try_for_each(|report| sender.send(report)));
        Self { child, reports }
    }

    /// The report of the next cook that publishes.
    fn published(&self) -> Value {
        let mut reports =
            (0..).map(|_| self.reports.recv_timeout(Duration::from_secs(300)).unwrap());
        reports.find(|report| report["platforms"][0]["outcome"] == "published").unwrap()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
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
    watcher.published();

    let (assets, mut objects) = (Assets::open(project.built("desktop")).unwrap(), Objects::new());
    let scene = assets.load::<Scene>("a.scene.toml");
    assets.settle();
    objects.spawn_scene(&scene).unwrap();
    let [left, right, poster] = ["Left", "Right", "Poster"].map(|name| objects.find(name).unwrap());
    let crates = [left, right].map(|root| objects.find_below(root, "Crate").unwrap());
    objects.insert(crates[0], Opened);
    objects.transform_mut(poster).unwrap().translation = Vec3::splat(7.0);
    let reload = |objects: &mut Objects| {
        let report = watcher.published();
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
