//! A running game beside the importer: recooks, compaction, `gc` and patches.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use lodestone_runtime::{
    Assets, Bytes, ErrorKind, Raw,
    source::{Access, Folder, Patched},
};
use lodestone_testkit::copy_tree;
use lodestone_tests::{DESKTOP, Project};

fn project() -> Project {
    let pipeline = format!("{DESKTOP}[[rules]]\nmatch = \"*.txt\"\nimporter = \"raw\"\n");
    Project::new(env!("CARGO_BIN_EXE_test-importer"), &pipeline)
}

/// Gives both files the text `version`, cooks them into new packs and collects the garbage.
fn ship(project: &Project, version: u32) {
    for name in ["a.txt", "b.txt"] {
        project.write(name, format!("{name} {version}"));
    }
    project.run(&["cook", "--compact"]).success();
    project.run(&["gc"]).success();
}

fn indexes(project: &Project) -> usize {
    let files = fs::read_dir(project.built("desktop")).unwrap();
    let paths = files.map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "index")).count()
}

fn read(assets: &Assets, name: &str) -> String {
    let file = assets.load::<Raw>(name).wait().unwrap();
    String::from_utf8(file.to_vec()).unwrap()
}

#[test]
fn a_game_keeps_its_build_through_recooks_and_gc_until_it_moves_on() {
    for access in [Access::Map, Access::Read] {
        let project = project();
        ship(&project, 1);
        let assets = Assets::builder().build();
        assets.mount(Folder::new(project.built("desktop")).access(access)).unwrap();

        // The game has opened no pack yet, so only its lock keeps them.
        ship(&project, 2);
        ship(&project, 3);
        assert_eq!(indexes(&project), 2);
        let a = assets.load::<Raw>("a.txt");
        let old = a.wait().unwrap();
        assert_eq!(old[..], *b"a.txt 1");

        assert!(assets.refresh().unwrap());
        assets.settle();
        assert_eq!(a.get().unwrap()[..], *b"a.txt 3");
        project.run(&["gc"]).success();
        assert_eq!(indexes(&project), 1);
        assert_eq!(old[..], *b"a.txt 1");
        assert_eq!(read(&assets, "b.txt"), "b.txt 3");
    }
}

#[test]
fn games_that_start_during_recooks_and_gc_always_get_one_whole_build() {
    let (project, is_done) = (project(), AtomicBool::new(false));
    ship(&project, 0);
    thread::scope(|scope| {
        let games = scope.spawn(|| {
            let mut versions = Vec::new();
            while !is_done.load(Relaxed) {
                let assets = Assets::open(project.built("desktop")).unwrap();
                let [a, b] = ["a.txt", "b.txt"].map(|name| read(&assets, name));
                assert_eq!(a[6..], b[6..]);
                versions.push(a[6..].parse::<u32>().unwrap());
            }
            versions
        });
        let cooks = scope.spawn(|| (1..=20).for_each(|version| ship(&project, version))).join();
        is_done.store(true, Relaxed);
        let versions = games.join().unwrap();
        assert!(cooks.is_ok() && versions.is_sorted() && versions.first() < versions.last());
    });
}

/// Ships version 1 into the folder `game`, and makes `2.patch` and `3.patch`, each from the last.
fn with_patches() -> Project {
    let project = project();
    project.write("gone.txt", "only in the first");
    ship(&project, 1);
    copy_tree(&project.built("desktop"), &project.path("game"));
    fs::remove_file(project.source("gone.txt")).unwrap();
    for version in [2, 3] {
        let (old, patch) = (format!("{}", version - 1), format!("{version}.patch"));
        copy_tree(&project.built("desktop"), &project.path(&old));
        project.write(&format!("large {version}.txt"), version.to_string().repeat(5000));
        ship(&project, version);
        let args = ["patch", &old, "assets-built/desktop", "-o", &patch];
        project.run(&args).success();
    }
    project
}

#[test]
fn a_game_keeps_its_build_while_patches_are_applied() {
    let project = with_patches();
    let assets = Assets::open(project.path("game")).unwrap();
    project.run(&["apply", "2.patch", "game"]).success();
    project.run(&["apply", "3.patch", "game"]).success();
    assert_eq!(read(&assets, "gone.txt"), "only in the first");
    assert!(assets.refresh().unwrap());
    assert_eq!(read(&assets, "a.txt"), "a.txt 3");
    assert!(assets.info("gone.txt").is_err());
}

#[test]
fn patches_mount_over_a_base_that_is_never_written() {
    let project = with_patches();
    let base = || Folder::new(project.path("game"));
    let second = Patched::open(base(), project.path("2.patch")).unwrap();
    let third = Patched::open(second, project.path("3.patch")).unwrap();
    third.verify().unwrap();
    let assets = Assets::builder().verify_hashes(true).build();
    assets.mount(third).unwrap();

    let new = Assets::open(project.built("desktop")).unwrap();
    assert_eq!(assets.list("", None).unwrap(), new.list("", None).unwrap());
    assert_eq!(read(&assets, "a.txt"), "a.txt 3");
    assert_eq!(read(&assets, "large 2.txt"), "2".repeat(5000));
    assert_eq!(read(&assets, "large 3.txt"), "3".repeat(5000));
    let gone = assets.load::<Raw>("gone.txt").wait().unwrap_err();
    assert_eq!(gone.kind(), ErrorKind::NotFound);
    assert_eq!(read(&Assets::open(project.path("game")).unwrap(), "a.txt"), "a.txt 1");

    let skipped = Patched::open(base(), project.path("3.patch")).unwrap_err();
    assert_eq!(skipped.kind(), ErrorKind::WrongBase);
    assert!(skipped.to_string().contains("3.patch"), "{skipped}");

    let whole = fs::read(project.path("2.patch")).unwrap();
    let damaged = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        let error = Patched::new(base(), Bytes::from(bytes), "download")
            .and_then(|patched| patched.verify())
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains("download"), "{error}");
    };
    [2000, whole.len() - 1].into_iter().for_each(damaged);
}
