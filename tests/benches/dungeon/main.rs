//! A dungeon of 10,000 kit pieces, cooked with colliders and a navmesh: `cargo bench --bench dungeon [-- PART...]`.
//!
//! The parts are `level` (one GLB that holds every piece), `scene` (a scene file that places the kit's
//! files) and `bake` (the light of 25 of its rooms); the default is all. `LODESTONE_IMPORTER` names another importer.

mod bake;
mod layout;
mod level_file;

use std::{
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use lodestone_runtime::{Assets, glam::Vec3, navigation::Navigation};
use lodestone_testkit::{
    DESKTOP, Run,
    bench::{Figure, has_corpus, heading, median, percentile, time_and_memory, wants},
    copy_tree, corpus,
};

use self::layout::Piece;

const SCENE: &str = "dungeon.scene.toml";
const RULES: &str = "[[rules]]\nmatch = '*.glb'\nmesh = { collision = true }\n";
const RUNS: usize = 5;
const PARTS: [&str; 3] = ["level", "scene", "bake"];

struct Dungeon {
    root: PathBuf,
    is_one_file: bool,
}

fn main() {
    if !has_corpus("The dungeon") {
        return;
    }
    for (part, what) in [("level", "as one GLB"), ("scene", "as a scene file")] {
        if !wants(part, &PARTS) {
            continue;
        }
        heading(&format!(
            "A dungeon of {} kit pieces {what}, on two threads",
            layout::pieces(0.0).len()
        ));
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dungeon").join(part);
        let dungeon = Dungeon { root, is_one_file: part == "level" };
        dungeon.time_cooks();
        if part == "scene" {
            time_paths(&dungeon.root.join("assets-built/desktop"));
        }
    }
    if wants("bake", &PARTS) {
        heading("The light of 25 rooms of the dungeon under the sky, on two threads");
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dungeon/bake");
        Dungeon { root, is_one_file: false }.time_bakes();
    }
}

/// The pieces as the objects of a scene file.
fn objects(pieces: &[Piece]) -> String {
    let mut text = String::new();
    for Piece { model, position, degrees } in pieces {
        let place =
            format_args!("position = {:?}\nrotation = [0, {degrees}, 0]", position.to_array());
        writeln!(text, "[[objects]]\nmodel = '{model}.glb'\n{place}").unwrap();
    }
    text
}

impl Dungeon {
    fn time_cooks(&self) {
        // Each move is to a new place, so that the cache has never seen it.
        let nudges = (1..=RUNS).map(|run| 0.1 * run as f32);
        let (first, megabytes) = self.cook_clean(0.0);
        let moves = Vec::from_iter(nudges.clone().map(|nudge| {
            self.write_pieces(&layout::pieces(nudge));
            self.cook().0
        }));
        let moved = self.list();
        let (second, _) = self.cook_clean(nudges.fold(0.0, f32::max));
        assert!(moved == self.list(), "a cook after a move differs from a clean one");

        let clean = first.min(second);
        Figure::new("A clean cook", clean, "s").at_most(10.0);
        if let Some(megabytes) = megabytes {
            Figure::new("Its peak memory", megabytes, "MB").record();
        }
        Figure::new("A cook after moving one piece", median(moves), "s")
            .over("a clean cook", clean)
            .at_most(0.1);
    }

    fn cook_clean(&self, nudge: f32) -> (f64, Option<f64>) {
        let _ = fs::remove_dir_all(&self.root);
        fs::create_dir_all(self.root.join("assets-src")).unwrap();
        fs::write(self.root.join("pipeline.toml"), [DESKTOP, RULES].concat()).unwrap();
        if self.is_one_file {
            self.write_scene("[[objects]]\nscene = 'dungeon.glb'\n");
        } else {
            copy_tree(&corpus("game/kit"), &self.root.join("assets-src"));
        }
        self.write_pieces(&layout::pieces(nudge));
        self.cook()
    }

    fn write_pieces(&self, pieces: &[Piece]) {
        if self.is_one_file {
            return fs::write(self.root.join("assets-src/dungeon.glb"), level_file::glb(pieces))
                .unwrap();
        }
        self.write_scene(&objects(pieces));
    }

    fn write_scene(&self, objects: &str) {
        let text = format!("navmesh = {{ radius = 0.4, height = 1.8 }}\n{objects}");
        fs::write(self.root.join("assets-src").join(SCENE), text).unwrap();
    }

    fn importer(&self, args: &[&str]) -> Command {
        let mut command =
            Command::new(lodestone_tests::machine::importer(env!("CARGO_BIN_EXE_test-importer")));
        command.args(args).current_dir(&self.root);
        command
    }

    /// Returns the seconds and the peak megabytes.
    fn cook(&self) -> (f64, Option<f64>) {
        time_and_memory(&mut self.importer(&["cook", "--jobs", "2"]))
    }

    /// Every asset with its hash.
    fn list(&self) -> String {
        Run::from(self.importer(&["list", "--json"]).output().unwrap()).success().stdout
    }
}

fn time_paths(built: &Path) {
    let assets = Assets::open(built).unwrap();
    let (mut navigation, start) = (Navigation::new(&assets, SCENE), Instant::now());
    navigation.settle(&[]).unwrap();
    let what = format!("Loading its navmesh of {} triangles", navigation.triangles().count());
    Figure::new(what, start.elapsed().as_secs_f64() * 1e3, "ms").record();

    let mut random = fastrand::Rng::with_seed(1);
    for (what, rooms) in [("A path to a room nearby", 2), ("A path to any room", layout::ROOMS)] {
        let times = Vec::from_iter((0..200).map(|_| {
            let first = [(); 2].map(|()| random.u32(..=layout::ROOMS - rooms));
            let [from, to]: [Vec3; 2] =
                [(); 2].map(|()| layout::entrance(first.map(|room| room + random.u32(..rooms))));
            let start = Instant::now();
            assert!(!navigation.path(from, to).unwrap().is_partial);
            start.elapsed().as_secs_f64() * 1e3
        }));
        Figure::new(format!("{what}, in the median"), median(times.iter().copied()), "ms").record();
        Figure::new("At the 99th percentile", percentile(times, 0.99), "ms").record();
    }
    let (from, start) = (layout::entrance([0, 0]), Instant::now());
    assert!(navigation.path(from, from + Vec3::Y * 50.0).unwrap().is_partial);
    Figure::new("A path to where none leads", start.elapsed().as_secs_f64() * 1e3, "ms").record();
}
