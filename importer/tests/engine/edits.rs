//! A cook after an edit costs what the edit reaches, and not what the project holds.

use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
};

use lodestone_importer::{
    Content, Context, CookOptions, Error, Importer, Pipeline, Report, Result,
    formats::{AssetId, Kind},
};
use lodestone_testkit::{DESKTOP, Project};

use crate::{fixtures::*, recipe};

/// A kind that no asset has. Its nesting check runs whenever a whole manifest is linked, and only then.
pub const PROBE: Kind = Kind::new("probe");

/// Each test that counts has its own place in these.
pub static WHOLE_LINKS: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];
static CHECKS: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];

pub fn count_link<const TEST: usize>(_: &[(AssetId, Content)]) -> Vec<(AssetId, Error)> {
    WHOLE_LINKS[TEST].fetch_add(1, SeqCst);
    Vec::new()
}

/// Copies a `.idle`, and counts how often the engine looks at one.
struct Bystander<const TEST: usize>;

impl<const TEST: usize> Importer for Bystander<TEST> {
    fn name(&self) -> &'static str {
        "bystander"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".idle"]
    }

    fn is_text(&self, _: &str) -> bool {
        CHECKS[TEST].fetch_add(1, SeqCst);
        false
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        cx.emit(cx.name(), Kind::RAW, cx.content());
        Ok(())
    }
}

/// The report, and whether the cook neither checked a bystander nor linked the whole manifest.
fn cook<const TEST: usize>(project: &Project) -> (Report, bool) {
    let mut registry = recipe::registry(1);
    registry.importer(Bystander::<TEST>).nesting(PROBE, count_link::<TEST>);
    let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry).unwrap();
    let report = pipeline.cook(&CookOptions::default());
    (report, CHECKS[TEST].swap(0, SeqCst) + WHOLE_LINKS[TEST].swap(0, SeqCst) == 0)
}

/// Cooks, and compares the result with a clean cook's. Returns whether it took the quick path.
#[track_caller]
fn is_quick<const TEST: usize>(project: &Project) -> bool {
    let (found, is_quick) = cook::<TEST>(project);
    let clean = clean_copy(project);
    let (expected, _) = cook::<TEST>(&clean);
    assert_eq!(found.diagnostics, expected.diagnostics);
    assert!(!expected.is_success() || project.list() == clean.list());
    is_quick
}

fn with_bystanders(pipeline: &str) -> Project {
    let project = project(pipeline);
    for name in ["a.idle", "far/b.idle", "props/c.idle"] {
        project.write(name, name);
    }
    project
}

#[test]
fn an_edit_an_addition_a_removal_and_a_rename_reach_only_what_they_must() {
    let project = with_bystanders(DESKTOP);
    project.write("maps/wood.png", png(1));
    project.write("props/plate.bin", triangle_bin(1.0));
    project.write("props/plate.gltf", gltf("plate.bin", &[("../maps/wood.png", Slot::Color)]));
    project.write("props/a.recipe", "try /text/a.txt\nstem lamp\nlist maps");
    let_files_settle();
    assert!(!is_quick::<0>(&project));

    let normal_map = gltf("plate.bin", &[("../maps/wood.png", Slot::Normal)]);
    for (name, bytes) in [
        ("maps/wood.png", png(2)),
        ("props/plate.bin", triangle_bin(2.0)),
        ("props/plate.gltf", normal_map),
        ("text/a.txt", "appeared".into()),
        ("maps/lamp.png", png(3)),
        ("b.recipe", "needs maps/lamp.png\nwarn odd".into()),
    ] {
        project.write(name, bytes);
        assert!(is_quick::<0>(&project), "{name}");
    }
    fs::rename(project.source("b.recipe"), project.source("far/b.recipe")).unwrap();
    project.write("far/b.recipe", "needs /maps/lamp.png");
    assert!(is_quick::<0>(&project));
    fs::remove_dir_all(project.source("text")).unwrap();
    assert!(is_quick::<0>(&project));
    project.run(&["verify"]).success();
}

#[test]
fn a_change_that_does_not_fit_the_live_build_is_an_error_as_in_a_clean_cook() {
    let project = with_bystanders(DESKTOP);
    let sound = [
        ("a.recipe", "needs-raw b.recipe"),
        ("b.recipe", "say b"),
        ("outer.recipe", "box\nneeds inner.recipe"),
        ("inner.recipe", "box"),
        ("c.recipe", "job part"),
    ];
    let write_sound = || sound.iter().for_each(|(name, text)| project.write(name, text));
    write_sound();
    assert!(cook::<1>(&project).0.is_success());
    for (name, text, code) in [
        ("b.recipe", Some("needs a.recipe"), "dependency-cycle"),
        ("b.recipe", Some("needs nothing"), "dangling-reference"),
        ("b.recipe", None, "dangling-reference"),
        ("b.recipe", Some("box"), "wrong-kind"),
        ("b.recipe", Some("needs-raw inner.recipe"), "wrong-kind"),
        ("inner.recipe", Some("box\nsay heavy"), "box-heavy"),
        ("c.recipe", Some("job part\njob PART"), "name-collision"),
        ("c.recipe#part.recipe", Some("say twin"), "name-collision"),
    ] {
        if name.contains('#') {
            project.write("c.recipe", "job PART.recipe");
            assert!(cook::<1>(&project).0.is_success());
        }
        match text {
            Some(text) => project.write(name, text),
            None => fs::remove_file(project.source(name)).unwrap(),
        }
        let (report, _) = cook::<1>(&project);
        assert_eq!(Vec::from_iter(report.diagnostics.iter().map(|one| one.code())), [code]);
        write_sound();
        assert!(!is_quick::<1>(&project));
    }
}

#[test]
fn edits_are_quick_under_roots_and_budgets_and_cannot_creep_past_one() {
    let platform = "roots = [\"data/**\"]\nbudget = \"30 kB\"\n";
    let project = with_bystanders(&format!("{DESKTOP}{platform}{RAW}"));
    for name in ["data/a", "data/b", "data/c", "unreached.recipe"] {
        project.write(name, "say nothing");
    }
    let_files_settle();
    cook::<2>(&project);
    project.write("unreached.recipe", "say more");
    assert!(is_quick::<2>(&project));
    // Only the first two fit the headroom, but the build never grows.
    for seed in 0..4 {
        project.write("data/a", noise(seed, 12_000));
        assert!(is_quick::<2>(&project));
    }
    project.write("data/b", noise(10, 12_000));
    assert!(cook::<2>(&project).0.is_success());
    let before = files_in(&project.built("desktop"));
    project.write("data/c", noise(11, 12_000));
    assert_eq!(cook::<2>(&project).0.diagnostics[0].code(), "over-budget");
    assert!(files_in(&project.built("desktop")) == before);
}

#[test]
fn the_state_is_appended_to_and_does_not_grow_for_ever() {
    let project = raw_project();
    for number in 0..400 {
        project.write(&format!("data/{}/{number}", number / 20), noise(number, 10));
    }
    let_files_settle();
    project.cook();
    let state = || fs::read(project.path(".lodestone/state")).unwrap();
    let (first, mut appended) = (state(), 0);
    for edit in 0..12 {
        let before = state();
        project.write("data/0/0", edit.to_string());
        assert_eq!(project.cook()["cooked"], 1);
        // Its first bytes say where the head is.
        appended += usize::from(state()[64..].starts_with(&before[64..]));
        assert!(state().len() < first.len() * 2);
    }
    assert!((8..12).contains(&appended), "{appended}");
}

#[test]
fn a_collision_of_topics_does_not_import_a_model_after_its_requests_were_served() {
    let project = project(DESKTOP);
    let triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3\n";
    project.write("m.obj", format!("mtllib m.mtl\n{triangle}"));
    // The topic of the assets of the second picture has the hash of one that the model listens to.
    project.write("m.mtl", "newmtl a\nmap_Kd icthch.png\n");
    project.write("icthch.png", png(1));
    project.write("igvugd.png", png(2));
    let_files_settle();
    project.cook();
    project.write("igvugd.png", png(3));
    project.cook();
    let clean = clean_copy(&project);
    clean.cook();
    assert_eq!(project.list(), clean.list());
}

#[test]
fn a_cook_that_is_killed_between_publishing_and_saving_leaves_nothing_stale() {
    for layout in ["packs", "files"] {
        let settings = format!("[platforms.desktop]\nlayout = \"{layout}\"\n{RAW}");
        let without_secret = format!("ignore = [\"secret\"]\n{settings}");
        let project = project(&without_secret);
        project.write("data/open", "for all");
        project.write("data/secret", "for nobody");
        let_files_settle();
        project.cook();
        let state = fs::read(project.path(".lodestone/state")).unwrap();
        project.configure(&settings);
        project.cook();
        assert_eq!(grep(&project.built("desktop"), "for nobody").len(), 1);

        fs::write(project.path(".lodestone/state"), state).unwrap();
        project.configure(&without_secret);
        project.cook();
        assert_eq!(grep(&project.built("desktop"), "for nobody"), [""; 0], "{layout}");
    }
}
