//! The engine as an importer from another crate meets it.

use std::{fs, num::NonZeroUsize, sync::atomic::Ordering::SeqCst};

use lodestone_importer::{Build, CookOptions, Pipeline, Registry, Report, formats::AssetId};
use lodestone_testkit::{DESKTOP, Project};

use crate::{
    dialogue::{self, Dialogue},
    fixtures::*,
    recipe,
};

fn cook(project: &Project) -> Report {
    recipe::cook(project, &CookOptions::default())
}

fn only_error(report: &Report) -> (&str, &str, String) {
    assert!(!report.is_success());
    assert_eq!(report.diagnostics.len(), 1, "{report:#?}");
    let error = &report.diagnostics[0];
    (error.code(), error.source(), error.message())
}

#[test]
fn a_games_importer_has_settings_and_dependencies() {
    let rule =
        |width| format!("{DESKTOP}{RAW}[[rules]]\nmatch = \"*.toml\"\ndialogue = {{ {width} }}\n");
    let project = project(&rule("width = 10"));
    project.write("data/rail.ogg", "OggS");
    project.write(
        "a.dialogue.toml",
        "[[lines]]\ntext = \"Mind the third rail.\"\nvoice = \"/data/rail.ogg\"",
    );
    let mut registry = Registry::builtin();
    dialogue::register(&mut registry);
    let open = || Pipeline::open(project.path("pipeline.toml"), &registry);
    let rows = || {
        assert!(open().unwrap().cook(&CookOptions::default()).is_success());
        let build = Build::open(project.built("desktop")).unwrap();
        let entry = build.find("a.dialogue.toml").unwrap();
        let needed = build.index().get(entry.edges().next().unwrap().target).unwrap();
        let line = build.blob::<Dialogue>(entry.id).unwrap().deserialize().unwrap().lines.remove(0);
        assert_eq!((needed.name, line.voice), ("data/rail.ogg", AssetId::of("data/rail.ogg")));
        line.rows
    };
    assert_eq!(rows(), ["Mind the", "third", "rail."]);
    project.configure(&rule("width = 14"));
    assert_eq!(rows(), ["Mind the third", "rail."]);

    project.configure(&rule("widht = 14"));
    let error = open().err().unwrap().to_string();
    assert_eq!(error, "line 9: unknown key `widht`; did you mean `width`?");
}

#[test]
fn a_new_importer_version_imports_again_but_keeps_its_jobs() {
    let project = project(DESKTOP);
    project.write("a.recipe", "job one\njob two");
    assert_eq!(cook(&project).cooked, 3);
    let report = recipe::cook_with_version(&project, &CookOptions::default(), 2);
    assert_eq!((report.cooked, report.cached), (1, 2));
}

#[test]
fn equal_jobs_of_many_sources_run_once() {
    let project = project(DESKTOP);
    for number in 0..60 {
        project.write(&format!("{number}.recipe"), "job same");
    }
    let mut options = CookOptions::default();
    options.jobs = NonZeroUsize::new(8);
    let report = recipe::cook(&project, &options);
    assert_eq!((report.cooked, report.cached), (61, 59));
}

#[test]
fn listings_and_failed_look_ups_are_inputs() {
    let project = project(DESKTOP);
    project.write("list.recipe", "list maps");
    project.write("stem.recipe", "stem Bark");
    project.write("try.recipe", "try maps/bark.txt");
    project.write("other.recipe", "list sounds");
    cook(&project);
    assert_eq!(blob(&project, "try.recipe").unwrap(), b"none");

    project.write("maps/bark.txt", "rough");
    assert_eq!(cook(&project).cooked, 3);
    assert_eq!(blob(&project, "list.recipe").unwrap(), b"maps/bark.txt");
    assert_eq!(blob(&project, "stem.recipe").unwrap(), b"maps/bark.txt");
    assert_eq!(blob(&project, "try.recipe").unwrap(), b"rough");
}

#[test]
fn a_file_edited_during_the_cook_leaves_no_wrong_entry() {
    // The import reads the file after it was scanned and replaced, and it is then replaced again.
    let project = project(DESKTOP);
    let input = project.source("input.txt");
    let overwrite = |text| format!("overwrite {} {text}\n", input.display());
    project.write("input.txt", "aaaa");
    project.write("a.recipe", overwrite("bbbb") + "read input.txt\n" + &overwrite("cccc"));
    project.write("b.recipe", "read input.txt");
    let_files_settle();
    cook(&project);
    assert_eq!(blob(&project, "a.recipe").unwrap(), b"bbbb");

    // Whichever bytes the other import saw, it must now follow the file, through all its versions.
    fs::remove_file(project.source("a.recipe")).unwrap();
    for text in ["cccc", "aaaa", "bbbb", "cccc"] {
        if fs::read(&input).unwrap() != text.as_bytes() {
            project.write("input.txt", text);
        }
        cook(&project);
        assert_eq!(blob(&project, "b.recipe").unwrap(), text.as_bytes());
    }
}

#[test]
fn a_result_is_kept_under_the_bytes_that_were_read_and_not_those_that_were_scanned() {
    let project = project(DESKTOP);
    project.write("input.txt", "aaaa");
    project.write("a.recipe", "read input.txt");
    let_files_settle();
    cook(&project);
    // The stat and hash of `aaaa` are now trusted, and the file changes just before it is read.
    let input = project.source("input.txt");
    project.write("b.recipe", format!("overwrite {} bbbb\nread input.txt", input.display()));
    cook(&project);
    assert_eq!(blob(&project, "b.recipe").unwrap(), b"bbbb");

    let report = cook(&project);
    assert_eq!((report.cooked, report.cached), (1, 1));
    assert_eq!(blob(&project, "a.recipe").unwrap(), b"bbbb");
}

#[test]
fn a_panic_fails_its_own_source_only() {
    for recipe in ["panic", "job panic", "wait panic"] {
        let project = project(DESKTOP);
        project.write("bad.recipe", recipe);
        project.write("good.recipe", "job fine");
        let report = cook(&project);
        let (code, source, message) = only_error(&report);
        assert_eq!((code, source, report.failed), ("importer-panic", "bad.recipe", 1));
        assert!(message.contains("asks"), "{message}");

        fs::remove_file(project.source("bad.recipe")).unwrap();
        assert_eq!(cook(&project).cooked, 0);
        assert_eq!(blob(&project, "good.recipe#fine").unwrap(), b"FINE");
    }
}

#[test]
fn the_jobs_of_a_failed_import_are_kept() {
    let project = project(DESKTOP);
    project.write("a.recipe", "job one\njob two\nfail");
    assert_eq!(cook(&project).failed, 1);
    project.write("a.recipe", "job one\njob two");
    assert_eq!(cook(&project).cooked, 1);
}

#[test]
fn jobs_are_admitted_against_the_memory_budget() {
    let project = project(&format!("memory_mb = {}\n{DESKTOP}", recipe::HOG_MIB * 5 / 2));
    for number in 0..40 {
        project.write(&format!("{number}.recipe"), format!("hog {number}a\nhog {number}b"));
    }
    let mut options = CookOptions::default();
    options.jobs = NonZeroUsize::new(8);
    assert_eq!(recipe::cook(&project, &options).cooked, 120);
    assert!((1..=2).contains(&recipe::MOST_HOGS.load(SeqCst)));

    // A job that is larger than the whole budget still runs.
    project.configure(&format!("memory_mb = 1\n{DESKTOP}"));
    project.write("0.recipe", "hog alone");
    assert_eq!(recipe::cook(&project, &options).cooked, 2);
}

#[test]
fn imports_are_admitted_by_what_they_build_and_one_past_the_budget_runs_alone() {
    for (mebibytes, most) in [(150, 1), (20, 2)] {
        let project = project(&format!("memory_mb = 100\n{DESKTOP}"));
        for number in 0..24 {
            project.write(&format!("{number}.recipe"), format!("build {mebibytes}\njob {number}"));
        }
        let mut options = CookOptions::default();
        options.jobs = NonZeroUsize::new(8);
        assert_eq!(recipe::cook(&project, &options).cooked, 48);
        assert!((1..=most).contains(&recipe::MOST_BUILDERS.swap(0, SeqCst)));
    }
}

#[test]
fn warnings_are_repeated_from_every_cache_and_a_rule_allows_them() {
    let project = project(DESKTOP);
    project.write("a.recipe", "warn too-salty\njob hoarse");
    let_files_settle();
    let mut strict = CookOptions::default();
    strict.deny_warnings = true;
    let warnings = |report: &Report| -> Vec<String> {
        report.diagnostics.iter().map(|it| format!("{} {}", it.code(), it.message())).collect()
    };
    let expected = ["hoarse hoarse: it is hoarse", "too-salty as the recipe asks"];

    // Cooked, from the plan, from the summary of an idle cook, and from the cache alone.
    let first = recipe::cook(&project, &strict);
    assert!(!first.is_success() && !project.built("desktop").join("current").exists());
    assert_eq!(warnings(&first), expected);
    assert_eq!(warnings(&cook(&project)), expected);
    let idle = recipe::cook(&project, &strict);
    assert!(!idle.is_success() && idle.cooked == 0);
    assert_eq!(warnings(&idle), expected);
    fs::remove_file(project.path(".lodestone/state")).unwrap();
    assert_eq!(warnings(&cook(&project)), expected);

    project.configure(&format!(
        "{DESKTOP}[[rules]]\nmatch = \"a.*\"\nallow = [\"hoarse\", \"too-salty\"]"
    ));
    let allowed = recipe::cook(&project, &strict);
    assert!(allowed.is_success() && allowed.diagnostics.is_empty() && allowed.cooked == 0);
}

#[test]
fn a_dangling_reference_names_the_referrer_and_the_nearest_asset() {
    let project = project(DESKTOP);
    project.write("props/barrel.recipe", "say barrel");
    project.write("level.recipe", "needs props/barel.recipe");
    let report = cook(&project);
    let (code, source, message) = only_error(&report);
    assert_eq!((code, source), ("dangling-reference", "level.recipe"));
    assert!(message.contains("did you mean `props/barrel.recipe`?"), "{message}");
}

#[test]
fn a_broken_source_does_not_make_its_users_dangle() {
    let project = project(DESKTOP);
    project.write("a.recipe", "job part\nfail");
    project.write("level.recipe", "needs a.recipe\nneeds a.recipe#part");
    assert_eq!(only_error(&cook(&project)).1, "a.recipe");
}

#[test]
fn a_cycle_is_printed_whole() {
    let project = project(DESKTOP);
    for (name, needs) in [("a", "b"), ("b", "c"), ("c", "d"), ("d", "b")] {
        project.write(&format!("{name}.recipe"), format!("needs {needs}.recipe"));
    }
    let report = cook(&project);
    let (code, _, message) = only_error(&report);
    assert_eq!(code, "dependency-cycle");
    assert!(message.contains(": b.recipe -> c.recipe -> d.recipe -> b.recipe;"), "{message}");
}

#[test]
fn a_reference_in_the_wrong_case_is_an_error_that_gives_the_right_one() {
    let project = project(DESKTOP);
    project.write("Maps/Bark.txt", "rough");
    project.write("a.recipe", "read maps/bark.TXT");
    let report = cook(&project);
    let (code, _, message) = only_error(&report);
    assert_eq!(code, "wrong-case");
    assert!(message.contains("`Maps/Bark.txt`"), "{message}");
}

#[test]
fn a_source_reads_outside_only_where_the_project_allows() {
    let project = project(DESKTOP);
    for folder in ["library", "library-secret"] {
        fs::create_dir(project.path(folder)).unwrap();
        fs::write(project.path(folder).join("note.txt"), folder).unwrap();
    }
    project.write("a.recipe", "read ../library/note.txt");
    assert_eq!(only_error(&cook(&project)).0, "outside-source");

    project.configure(&format!("allow_folders = [\"library\"]\n{DESKTOP}"));
    assert!(cook(&project).is_success());
    assert_eq!(blob(&project, "a.recipe").unwrap(), b"library");
    fs::write(project.path("library/note.txt"), "revised").unwrap();
    cook(&project);
    assert_eq!(blob(&project, "a.recipe").unwrap(), b"revised");

    for escape in ["../library-secret/note.txt", "/../library/../pipeline.toml"] {
        project.write("b.recipe", format!("read {escape}"));
        assert_eq!(only_error(&cook(&project)).0, "outside-source");
    }

    // The cache must not remember a permission that is gone.
    fs::remove_file(project.source("b.recipe")).unwrap();
    project.configure(DESKTOP);
    assert_eq!(only_error(&cook(&project)).0, "outside-source");
}
