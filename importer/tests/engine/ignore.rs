//! `ignore`.

use std::{fs, process::Command};

use lodestone_testkit::{DESKTOP, Project};

use crate::fixtures::*;

const ALL_RAW: &str = "[[rules]]\nmatch = \"**\"\nimporter = \"raw\"\n";

fn ignoring(patterns: &[&str], rules: &str) -> String {
    format!("ignore = {patterns:?}\n{DESKTOP}{rules}")
}

#[test]
fn patterns_leave_out_what_git_would() {
    let project = project("");
    for name in [
        "keep",
        "a.wip.png",
        "!odd",
        "unreleased/boss",
        "unreleased/deep/map",
        "props/b.wip.png",
        "props/unreleased/cart",
        "props/wip/keep.txt",
        "props/wip/draft.txt",
        "props/wip/old/draft.txt",
        "levels/unreleased",
        "levels/props/wip/x",
    ] {
        project.write(name, name);
    }
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args(args).current_dir(project.source(""));
        run(&mut git).success().stdout
    };
    git(&["init", "--quiet"]);
    for patterns in [
        &["unreleased", "*.wip.png"][..],
        &["unreleased/"],
        &["/unreleased", "/*.png"],
        &["props/wip"],
        &["**/wip/**"],
        &["props/*"],
        &["props/**/draft.txt"],
        &["props/wip/*", "!props/wip/keep.txt"],
        &["props/wip/**", "!keep.txt"],
        &["props/wip/", "!props/wip/keep.txt"],
        &["!keep.txt", "*.txt"],
        &["*", "!*/", "!*.txt"],
        &["*/"],
        &["props/*/"],
        &["[a-b].wip.p?g  ", "\\!odd"],
    ] {
        fs::write(project.path("patterns"), patterns.join("\n")).unwrap();
        let listed = git(&["ls-files", "--others", "--exclude-from=../patterns"]);
        let mut expected: Vec<_> = listed.lines().collect();
        expected.sort_unstable();
        project.configure(&ignoring(patterns, ALL_RAW));
        project.cook();
        assert_eq!(names(&project), expected, "{patterns:?}");
    }
}

#[test]
fn paths_may_be_written_as_in_a_rule() {
    for pattern in ["./props/wip", "props\\wip", "props\\wip\\*", "{props,x}/wip"] {
        let project = project(&ignoring(&[pattern], ALL_RAW));
        project.write("props/wip/a", "secret");
        project.write("props/b", "public");
        assert!(codes(&project.cook()).is_empty(), "{pattern}");
        assert_eq!(names(&project), ["props/b"], "{pattern}");
    }
}

#[test]
fn a_pattern_that_matches_nothing_warns_until_it_does() {
    let project = project(&ignoring(&["wip", "*.psd", "unrelased"], ALL_RAW));
    for name in ["wip/a", "art/b.psd", "unreleased/c"] {
        project.write(name, name);
    }
    for _ in 0..2 {
        let_files_settle();
        let cook = project.run(&["cook", "--json"]).success();
        let report = cook.says(&["line 1", "`unrelased`"]).json();
        assert_eq!(codes(&report), ["ignore-unmatched"]);
    }
    fs::create_dir(project.source("unrelased")).unwrap();
    assert!(codes(&project.cook()).is_empty());

    let allowing = format!("{ALL_RAW}allow = [\"ignore-unmatched\"]\n");
    project.configure(&ignoring(&["nothing"], &allowing));
    assert!(codes(&project.cook()).is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn an_ignored_folder_is_opened_only_on_the_way_to_a_file_that_is_read() {
    use notify::{RecursiveMode, Watcher};
    for pattern in ["wip", "**/wip/**"] {
        let project = project(&ignoring(&[pattern], ""));
        project.write("props/wip/huge/a.png", "unread");
        project.write("wip/huge/a.png", "unread");
        project.write("wip/lib/a.wgsl", "const A = 1;");
        project.write("b.wgsl", "#include \"wip/lib/a.wgsl\"");
        // inotify reports that a folder is opened.
        let (sender, events) = std::sync::mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender).unwrap();
        for folder in ["props/wip", "wip/huge"] {
            let folder = project.source(folder);
            watcher.watch(&folder, RecursiveMode::NonRecursive).unwrap();
        }
        project.cook();
        project.cook();
        // Events come in order, so this one is first unless a cook has caused any.
        project.write("wip/huge/marker", "");
        let first = events.recv().unwrap().unwrap();
        assert!(first.paths[0].ends_with("marker"), "{pattern}: {first:?}");
    }
}

#[test]
fn the_search_for_a_texture_never_ships_an_ignored_file() {
    for pattern in ["unreleased", "unreleased/**", "boss.png"] {
        let project = project(&ignoring(&[pattern], ""));
        project.write("unreleased/boss.png", png(1));
        project.write("cart.fbx", fbx("C:/art/boss.png"));
        assert_eq!(codes(&project.cook()), ["texture-not-found"], "{pattern}");
        assert!(!names(&project).concat().contains("boss"), "{pattern}");
    }
}

/// Cooks twice, so that the second takes the short cut, and compares with a clean cook.
#[track_caller]
fn assert_fresh(project: &Project) {
    let clean = clean_copy(project);
    let expected = clean.cook();
    for _ in 0..2 {
        let_files_settle();
        assert_eq!(project.cook()["diagnostics"], expected["diagnostics"]);
        assert_eq!(project.list(), clean.list());
    }
}

#[test]
fn what_is_read_or_looked_for_in_an_ignored_folder_never_goes_stale() {
    let project = project(&ignoring(&["art/"], ""));
    project.write("art/readme", "");
    project.write("plate.gltf", gltf("art/deep/plate.bin", &[]));
    project.write("art/deep/plate.bin", triangle_bin(1.0));
    assert_fresh(&project);
    project.write("art/deep/plate.bin", triangle_bin(2.0));
    assert_fresh(&project);

    project.write("cart.fbx", fbx("art/maps/wood.png"));
    assert_fresh(&project);
    assert_eq!(codes(&project.cook()), ["texture-not-found"]);
    for (seed, name, expected) in [
        (0, "other/art/far/wood.png", &["texture-not-found"][..]),
        (1, "other/far/wood.png", &["texture-relocated"]),
        (2, "art/MAPS/Wood.png", &["texture-wrong-case"]),
        (3, "art/maps/wood.png", &[]),
    ] {
        project.write(name, png(seed));
        assert_fresh(&project);
        assert_eq!(codes(&project.cook()), expected);
        fs::remove_dir_all(project.source(name).parent().unwrap()).unwrap();
        assert_fresh(&project);
    }
}
