//! `init`, `list`, `inspect` and `export`, and what goes to which stream.

use std::{fs, io::BufRead, process::Stdio};

use lodestone_testkit::Run;
use serde_json::json;

use crate::fixtures::*;

#[test]
fn init_makes_a_project_that_cooks_and_overwrites_nothing() {
    let outer = project("");
    fs::create_dir(outer.path("game")).unwrap();
    fs::write(outer.path("game/.gitignore"), "/target").unwrap();
    outer.run(&["init", "game"]).success();
    let ignored = fs::read_to_string(outer.path("game/.gitignore")).unwrap();
    assert_eq!(ignored, "/target\n/assets-built/\n/.lodestone/\n");

    // The nearest pipeline.toml is found from a folder below it.
    fs::write(outer.path("game/assets-src/wood.png"), png(1)).unwrap();
    let mut cook = outer.command(&["cook", "--deny-warnings"]);
    Run::from(cook.current_dir(outer.path("game/assets-src")).output().unwrap()).success();
    for platform in ["desktop", "mobile"] {
        assert!(outer.path("game/assets-built").join(platform).join("current").exists());
    }

    // Every commented example is valid too.
    let text = fs::read_to_string(outer.path("game/pipeline.toml")).unwrap();
    let lines = text.lines().filter_map(|line| match line.strip_prefix("# ") {
        Some(example) if example.starts_with('[') || example.contains(" = ") => Some(example),
        Some(_) => None,
        None => Some(line),
    });
    let everything = lines.collect::<Vec<_>>().join("\n");
    fs::create_dir(outer.path("library")).unwrap();
    fs::write(outer.path("game/pipeline.toml"), &everything).unwrap();
    outer.run(&["cook", "--config", "game/pipeline.toml"]).success();
    outer.run(&["init", "game"]).exits_with(1).says(&["already"]);
    assert_eq!(fs::read_to_string(outer.path("game/pipeline.toml")).unwrap(), everything);
}

#[test]
fn a_raw_asset_is_its_file_with_the_files_blake3_hash() {
    let project = raw_project();
    project.write("data/a.txt", "abc");
    project.cook();
    // The published test vector for "abc".
    let hash = "6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85";
    let row =
        json!({"name": "data/a.txt", "kind": "raw", "hash": hash, "bytes": 3, "dependencies": []});
    assert_eq!(project.list(), [row]);
    assert_eq!(project.export("data/a.txt", "txt", &[]), b"abc");
    assert!(project.run(&["inspect", "data/a.txt"]).success().stdout.contains(hash));
    assert!(project.run(&["list"]).success().stdout.ends_with("3 B  data/a.txt\n"));
}

#[test]
fn an_unknown_asset_exits_with_one_and_suggests_the_nearest() {
    let project = raw_project();
    project.run(&["list"]).exits_with(1).says(&["run `importer cook`"]);
    project.write("data/theme.ogg", "OggS");
    project.cook();
    for args in [
        &["inspect", "data/them.ogg"][..],
        &["explain", "theme.ogg"],
        &["export", "DATA/theme.ogg", "-o", "a"],
    ] {
        let run = project.run(args).exits_with(1).says(&["did you mean `data/theme.ogg`?"]);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn a_bad_command_line_exits_with_two() {
    let project = raw_project();
    for args in [
        &["cook", "--jobs", "0"][..],
        &["cok"],
        &["list", "--platform", "tv"],
        &["cook", "--config", "none.toml"],
    ] {
        project.run(args).exits_with(2);
    }
}

#[test]
fn a_long_cook_prints_plain_lines_when_there_is_no_terminal() {
    let project = raw_project();
    project.cook();
    let lock = fs::File::open(project.path(".lodestone/lock")).unwrap();
    lock.lock().unwrap();
    let mut command = project.command(&["cook"]);
    let mut cook = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(cook.stderr.take().unwrap()).lines();
    let line = lines.next().unwrap().unwrap();
    drop(lock);
    assert!(cook.wait().unwrap().success());
    assert!(line.starts_with('[') && line.ends_with(" s] waiting for another cook"), "{line}");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let script = raw_project().run(&["completions", "bash"]).success().stdout;
    assert!(script.contains("explain") && script.contains("--deny-warnings"));
}

#[test]
fn no_command_writes_over_a_source_or_deletes_a_file_of_the_user() {
    let project = project("[platforms.desktop]\n");
    project.write("wood.png", png(1));
    project.cook();
    for command in [&["export", "wood.png"][..], &["report"]] {
        let args = [command, &["-o", "assets-src/wood.png"]].concat();
        project.run(&args).exits_with(2).says(&["is a source"]);
    }
    assert_eq!(fs::read(project.source("wood.png")).unwrap(), png(1));

    let own = ["search.index", "packs/dlc.pack", "save.unfinished"];
    let own = own.map(|name| project.built("desktop").join(name));
    own.iter().for_each(|path| fs::write(path, "mine").unwrap());
    project.write("wood.png", png(2));
    project.cook();
    project.run(&["gc"]).success();
    assert!(own.iter().all(|path| path.exists()));

    for folders in ["source = \"assets-built/desktop\"", "cache = \"assets-built/desktop\""] {
        project.configure(&format!("{folders}\n[platforms.desktop]\n"));
        project.run(&["cook"]).exits_with(2).says(&["would hold"]);
    }
}
