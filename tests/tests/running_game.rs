//! A running game beside the importer: recooks, compaction and `gc`.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use lodestone_runtime::{
    Assets, Raw,
    source::{Access, Folder},
};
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
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "index"))
        .count()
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
        assets
            .mount(Folder::new(project.built("desktop")).access(access))
            .unwrap();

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
        let cooks = scope
            .spawn(|| (1..=20).for_each(|version| ship(&project, version)))
            .join();
        is_done.store(true, Relaxed);
        let versions = games.join().unwrap();
        assert!(cooks.is_ok() && versions.is_sorted() && versions.first() < versions.last());
    });
}
