//! Source folders as people really have them.

use std::fs;

use lodestone_testkit::DESKTOP;
use serde_json::json;

use crate::fixtures::*;

#[test]
fn odd_names_cook_under_their_own_names() {
    let project = project(DESKTOP);
    let expected = ["LOUD.PNG", "my maps/take #2.png", "photo.png", "木/床.png"];
    for name in expected {
        project.write(name, png(1));
    }
    project.write("photo.png", picture(1, 8, image::ImageFormat::Jpeg));
    project.cook();
    assert_eq!(names(&project), expected);
    assert_eq!(project.inspect("my maps/take #2.png")["width"], 8);
}

#[test]
fn decomposed_names_are_composed_everywhere() {
    let (composed, decomposed) = ("caf\u{e9}", "cafe\u{301}");
    let project = project(&format!(
        "{DESKTOP}[[rules]]\nmatch = \"{decomposed}/*.txt\"\nimporter = \"raw\"\n"
    ));
    project.write(&format!("{decomposed}/{decomposed}.txt"), "menu");
    project.write(&format!("{decomposed}/a.wgsl"), "const A = 1;");
    project.write("b.wgsl", format!("#include \"{composed}/a.wgsl\""));
    assert!(codes(&project.cook()).is_empty());
    assert_eq!(names(&project)[2], format!("{composed}/{composed}.txt"));
    assert_eq!(project.inspect(&format!("{decomposed}/{decomposed}.txt"))["bytes"], 4);
}

#[test]
fn litter_is_ignored_and_unknown_kinds_are_counted_in_one_line() {
    let project = raw_project();
    let litter = [
        "._wood.png",
        ".DS_Store",
        "Thumbs.db",
        "desktop.ini",
        "wood.png~",
        ".wood.png.swp",
        "#wood.png#",
        ".#wood.png",
        "wood.png.tmp",
        "~$notes.png",
        "__MACOSX/wood.png",
        ".git/a.png",
    ];
    for name in litter {
        project.write(name, "litter");
        project.write(&format!("data/{name}"), "litter");
    }
    for name in ["cart.blend", "wood.kra", "a.txt", "maps/b.TXT"] {
        project.write(name, "working file");
    }
    for _ in 0..3 {
        let run = project.run(&["cook", "--json", "--deny-warnings"]).success();
        let run = run.says(&["skipped 4 files of no known kind (1 .blend, 1 .kra, 2 .txt)"]);
        assert_eq!(run.json()["skipped"], json!({".blend": 1, ".kra": 1, ".txt": 2}));
    }
    assert!(names(&project).is_empty());
}

#[test]
fn an_empty_file_is_fine_when_raw_and_an_error_otherwise() {
    let project = raw_project();
    project.write("data/empty", "");
    project.cook();
    assert_eq!(blob(&project, "data/empty").unwrap(), b"");
    project.write("data/other", "more");
    project.cook();
    project.run(&["verify"]).success();
    project.write("wood.png", "");
    project.run(&["cook"]).exits_with(1).says(&["wood.png: the file is empty"]);
}

#[test]
fn a_git_lfs_pointer_says_to_pull() {
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "0".repeat(64)
    );
    for name in ["wood.png", "data/theme.ogg", "plate.bin"] {
        let project = raw_project();
        project.write("plate.gltf", gltf("plate.bin", &[]));
        project.write("plate.bin", triangle_bin(1.0));
        project.write(name, &pointer);
        let run = project.run(&["cook", "--json"]).exits_with(1).says(&[name, "git lfs pull"]);
        assert_eq!(codes(&run.json()), ["lfs-pointer"]);
    }
}

#[test]
fn ignored_files_are_not_cooked_but_can_be_read() {
    let project = project(&format!("ignore = [\"**/wip/**\"]\n{DESKTOP}"));
    project.write("wip/broken.png", "not yet");
    project.write("props/wip/wood.png", png(1));
    project.write("props/plate.fbx", fbx("wip/wood.png"));
    let report = project.cook();
    assert!(codes(&report).is_empty());
    assert_eq!(report["encoded"]["texture"], 1);
    assert!(names(&project).iter().all(|name| name.starts_with("props/plate.fbx")));
}

#[test]
fn the_source_folder_may_hold_the_output() {
    let project = project(&format!(
        "source = \".\"\ncache = \"cache\"\n{DESKTOP}[[rules]]\nmatch = \"**\"\nimporter = \"raw\"\n"
    ));
    project.cook();
    assert_eq!(project.cook()["cooked"], 0);
    assert_eq!(names(&project), ["pipeline.toml"]);
}

#[test]
fn a_cook_never_writes_to_the_source_folder() {
    let project = raw_project();
    project.write("wood.png", png(1));
    let before = files_in(&project.source(""));
    project.cook();
    assert!(files_in(&project.source("")) == before);
}

#[test]
fn a_file_over_the_limit_is_refused_without_being_read() {
    let project = raw_project();
    project.write("data/huge", "");
    // Sparse, so it takes no space; reading it would take a terabyte of memory.
    let file = fs::File::options().write(true).open(project.source("data/huge")).unwrap();
    file.set_len(1 << 40).unwrap();
    project.run(&["cook"]).exits_with(1).says(&["too-large", "data/huge", "4 GiB"]);
}

#[test]
fn folders_nested_past_the_limit_are_refused() {
    let project = raw_project();
    project.write(&format!("data/{}a", "d/".repeat(130)), "deep");
    project.run(&["cook"]).exits_with(1).says(&["too-large", "128 folders deep"]);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_other_systems_would_merge_are_an_error() {
    for pair in
        [["data/Wood", "data/wood"], ["data/É/a", "data/é/a"], ["data/\u{e9}", "data/e\u{301}"]]
    {
        let project = raw_project();
        project.write(pair[0], "one");
        project.write(pair[1], "two");
        let run = project.run(&["cook", "--json"]).exits_with(1).says(&[pair[0]]);
        assert_eq!(codes(&run.json()), ["name-collision"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_unicode_is_skipped_with_a_warning() {
    use std::os::unix::ffi::OsStrExt;
    let project = project(DESKTOP);
    fs::write(project.source("").join(std::ffi::OsStr::from_bytes(b"caf\xe9.png")), png(1))
        .unwrap();
    assert_eq!(codes(&project.cook()), ["name-not-unicode"]);
}

#[cfg(unix)]
#[test]
fn a_name_cannot_steer_the_terminal_or_start_a_line() {
    let project = project(DESKTOP);
    project.write("a\x1b[2J\n::error::b.png", "");
    let stderr = project.run(&["cook"]).exits_with(1).stderr;
    assert!(!stderr.contains('\x1b') && !stderr.contains("\n::"), "{stderr}");
}

#[cfg(unix)]
#[test]
fn symlinks_are_followed_and_loops_are_cut() {
    use std::os::unix::fs::symlink;
    let project = raw_project();
    project.write("data/real/a", "one");
    symlink("real/a", project.source("data/file-link")).unwrap();
    symlink("real", project.source("data/folder-link")).unwrap();
    symlink("..", project.source("data/real/up")).unwrap();
    symlink("itself", project.source("data/itself")).unwrap();
    symlink("nowhere", project.source("data/dangling")).unwrap();
    let_files_settle();
    let report = project.cook();
    assert_eq!(
        codes(&report),
        ["symlink-broken", "symlink-loop", "symlink-broken", "symlink-loop"]
    );
    assert_eq!(names(&project), ["data/file-link", "data/folder-link/a", "data/real/a"]);

    project.write("data/real/a", "two");
    project.cook();
    assert_eq!(blob(&project, "data/file-link").unwrap(), b"two");
}

#[cfg(unix)]
#[test]
fn a_symlink_leads_outside_only_where_the_project_allows() {
    let project = raw_project();
    fs::create_dir(project.path("library")).unwrap();
    fs::write(project.path("library/a"), "shared").unwrap();
    std::os::unix::fs::symlink("../library", project.source("data")).unwrap();
    assert_eq!(codes(&project.cook()), ["symlink-outside"]);
    assert!(names(&project).is_empty());

    project.configure(&format!("allow_folders = [\"library\"]\n{DESKTOP}{RAW}"));
    assert!(codes(&project.cook()).is_empty());
    assert_eq!(names(&project), ["data/a"]);
}
