//! The folder may hold the user's own files, be damaged, change its layout, or lose its cook.

use std::{fs, process::Stdio};

use lodestone_testkit::Project;

use super::{WEB, manifest, paths, published, web_project};
use crate::fixtures::*;

fn put(project: &Project, path: &str, text: &str) {
    let path = project.built("web").join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn removed_files_go_with_their_folders_and_the_users_stay() {
    for has_cache in [true, false] {
        let project = web_project();
        for name in ["data/a/b/c", "data/d/e", "data/replaced", "data/kept"] {
            project.write(name, name);
        }
        project.cook();
        put(&project, "index.html", "mine");
        put(&project, "data/d/notes", "mine");
        put(&project, "data/replaced", "mine");
        fs::create_dir(project.built("web").join("empty")).unwrap();
        for name in ["data/a/b/c", "data/d/e", "data/replaced"] {
            fs::remove_file(project.source(name)).unwrap();
        }
        if !has_cache {
            fs::remove_dir_all(project.path(".lodestone")).unwrap();
        }
        project.cook();
        project.run(&["gc"]).success();
        project.run(&["verify"]).success();
        assert_eq!(paths(&project), ["data/d/notes", "data/kept", "data/replaced", "index.html"]);
        assert!(!project.built("web").join("data/a").exists());
        assert!(project.built("web").join("empty").is_dir());
    }
}

#[test]
fn a_file_of_the_users_is_never_replaced() {
    let app = r#"{"name": "My game"}"#;
    for (path, text) in [
        ("data/a/b", ""),
        ("data/a/b", "asset"),
        ("data/a", "x"),
        ("data/a/b/c", "x"),
        ("manifest.json", app),
    ] {
        let project = web_project();
        project.write("data/a/b", "asset");
        project.write("data/other", "asset");
        put(&project, path, text);
        project.run(&["cook"]).exits_with(1).says(&["output-occupied", "did not write it"]);
        let mut files = files_in(&project.built("web"));
        files.remove("lock");
        assert_eq!(files, [(path.into(), text.into())].into());
    }
}

#[test]
fn a_new_output_folder_or_layout_claims_no_file_of_the_users() {
    let project = web_project();
    project.write("data/a", "asset");
    project.cook();
    let theirs = project.path("site/web/manifest.json");
    fs::create_dir_all(theirs.parent().unwrap()).unwrap();
    fs::write(&theirs, "// mine").unwrap();
    project.configure(&format!("output = \"site\"\n{WEB}{RAW}"));
    project.run(&["cook"]).exits_with(1).says(&["output-occupied"]);
    assert_eq!(fs::read(theirs).unwrap(), b"// mine");

    put(&project, "current", "mine");
    project.configure(&format!("[platforms.web]\n{RAW}"));
    project.run(&["cook"]).exits_with(1).says(&["output-occupied"]);
    assert_eq!(fs::read(project.built("web").join("current")).unwrap(), b"mine");
}

#[test]
fn packs_replace_files_whose_manifest_is_lost() {
    let project = web_project();
    project.write("data/a", "asset");
    let_files_settle();
    project.cook();
    fs::remove_file(project.built("web").join("manifest.json")).unwrap();
    project.configure(&format!("[platforms.web]\n{RAW}"));
    project.cook();
    assert!(!project.built("web").join("data").exists());
}

#[test]
fn gc_after_a_failed_cook_keeps_what_the_live_files_are_made_from() {
    let project = web_project();
    project.write("wood.png", png(1));
    project.cook();
    let before = project.export("wood.png", "png", &[]);
    project.write("wood.png", png(2));
    project.write("broken.png", "");
    project.run(&["cook"]).exits_with(1);
    project.run(&["gc"]).success();
    assert_eq!(project.export("wood.png", "png", &[]), before);
}

#[cfg(unix)]
#[test]
fn nothing_is_written_or_deleted_through_a_link() {
    let project = web_project();
    project.write("data/a/old", "old");
    project.write("data/kept", "kept");
    project.cook();
    let (inside, outside) = (project.built("web").join("data/a"), project.path("elsewhere"));
    fs::rename(&inside, &outside).unwrap();
    std::os::unix::fs::symlink(&outside, &inside).unwrap();
    project.write("data/a/new", "new");
    project.run(&["cook"]).exits_with(1).says(&["output-occupied"]);
    fs::remove_dir_all(project.source("data/a")).unwrap();
    project.cook();
    assert_eq!(files_in(&outside), [("old".into(), "old".into())].into());
}

#[test]
fn an_edited_manifest_cannot_have_a_file_outside_deleted() {
    let project = web_project();
    project.write("data/a", "text");
    project.cook();
    fs::write(project.path("assets-built/mine"), "text").unwrap();
    let text = fs::read_to_string(project.built("web").join("manifest.json")).unwrap();
    put(&project, "manifest.json", &text.replace(r#""file":"data/a""#, r#""file":"../mine""#));
    project.run(&["verify"]).exits_with(1).says(&["../mine"]);
    project.cook();
    assert!(project.path("assets-built/mine").exists());
    assert_eq!(manifest(&project)["data/a"]["file"], "data/a");
}

#[test]
fn a_file_becomes_a_folder_and_back_or_changes_its_case() {
    let project = web_project();
    for name in ["data/a", "data/a/b/c", "data/A/b/c", "data/A", "data/a"] {
        let _ = fs::remove_dir_all(project.source("data"));
        project.write(name, "text");
        project.cook();
        assert_eq!(paths(&project), [name]);
    }
}

#[test]
fn damage_is_found_by_verify_and_healed_by_a_cook() {
    let project = web_project();
    project.write("data/theme", noise(1, 500));
    project.write("wood.png", png(1));
    let_files_settle();
    project.cook();
    let good = files_in(&project.built("web"));
    for (name, bytes) in good.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        let path = project.built("web").join(name);
        let mut flipped = bytes.clone();
        flipped[bytes.len() - 2] ^= 1;
        for damaged in [Some(&flipped[..]), Some(&bytes[..bytes.len() / 2]), None] {
            let_files_settle();
            damaged
                .map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
                .unwrap();
            project.run(&["verify"]).exits_with(1).says(&["web", "importer cook"]);
            assert_eq!(project.cook()["cooked"], 0);
            assert!(files_in(&project.built("web")) == good, "{name}");
        }
    }
}

#[test]
fn a_change_of_layout_leaves_nothing_of_the_other() {
    let project = web_project();
    project.write("data/theme", noise(1, 500));
    project.write("packs/wood.png", png(1));
    put(&project, "index.html", "mine");
    for layout in ["packs", "files", "packs", "files"] {
        project.configure(&format!("[platforms.web]\nlayout = \"{layout}\"\n{RAW}"));
        project.cook();
        project.run(&["verify"]).success();
        let clean = clean_copy(&project);
        put(&clean, "index.html", "mine");
        clean.cook();
        assert_same_build(&project, &clean);
    }
}

#[test]
fn the_output_may_lie_in_the_source_folder() {
    let project = project(&format!("output = \"assets-src/built\"\n{WEB}"));
    project.write("wood.png", png(1));
    project.cook();
    project.cook();
    assert_eq!(names(&project), ["wood.png"]);
}

/// Each cook is killed a little later after it has begun to stage, or after its journal has appeared.
#[test]
fn a_kill_leaves_the_old_build_or_the_new_one() {
    const FILES: u64 = 300;
    let project = web_project();
    let write_version = |version: u64| {
        let _ = fs::remove_dir_all(project.source("data"));
        // Half of the names are new each time.
        for number in (0..FILES).map(|number| number + version * FILES / 2) {
            project.write(&format!("data/{}/{number}", number / 20), version.to_string());
        }
    };
    write_version(0);
    project.cook();
    let staging = project.built("web").join(".lodestone-staging");
    for version in 1..=12 {
        write_version(version);
        let sign = staging.join(if version % 2 == 0 { "journal" } else { "0" });
        let mut command = project.command(&["cook"]);
        let mut cook = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !sign.exists() && cook.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_micros(300 * version));
        cook.kill().unwrap();
        cook.wait().unwrap();

        // Before anything has recovered, the manifest is whole and its files are there.
        let listed = manifest(&project);
        let files = || listed.values().map(|one| one["file"].as_str().unwrap());
        assert!(files().all(|path| project.built("web").join(path).is_file()));
        project.run(&["verify"]).success();
        let mut found = published(&project);
        found.retain(|path, _| path.starts_with("data/"));
        let versions: std::collections::HashSet<_> = found.values().collect();
        assert_eq!((found.len() as u64, versions.len()), (FILES, 1));
    }
    project.cook();
    let clean = clean_copy(&project);
    clean.cook();
    assert_same_build(&project, &clean);
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_old_build() {
    let project = web_project();
    project.write("data/small", "old");
    project.cook();
    let before = files_in(&project.built("web"));
    project.write("data/small", "new");
    project.write("data/large", noise(1, 1 << 20));
    // A failed cook fills the cache, so that only the file is left to write.
    project.write("broken.png", "");
    project.run(&["cook"]).exits_with(1);
    fs::remove_file(project.source("broken.png")).unwrap();

    let mut shell = std::process::Command::new("sh");
    let script = "trap '' XFSZ; ulimit -f 200; exec \"$0\" cook";
    shell.args(["-c", script, env!("CARGO_BIN_EXE_importer")]).current_dir(project.path(""));
    run(&mut shell).exits_with(1).says(&["data/large", "free some disk space"]);
    assert!(files_in(&project.built("web")) == before);
}
