//! `layout = "files"`: what is published, and the commands on such a platform.

mod folder;
mod writers;

use std::{collections::BTreeMap, fs, time::SystemTime};

use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::fixtures::*;

pub const WEB: &str = "[platforms.web]\nlayout = \"files\"\n";

fn web_project() -> Project {
    project(&format!("{WEB}{RAW}"))
}

fn manifest(project: &Project) -> serde_json::Map<String, Value> {
    let bytes = fs::read(project.built("web").join("manifest.json")).unwrap();
    let manifest: Value = serde_json::from_slice(&bytes).unwrap();
    manifest["assets"].as_object().unwrap().clone()
}

/// The files of the build, without the manifest and the lock.
fn published(project: &Project) -> BTreeMap<String, Vec<u8>> {
    let mut files = files_in(&project.built("web"));
    files.retain(|path, _| !["manifest.json", "lock"].contains(&path.as_str()));
    files
}

fn paths(project: &Project) -> Vec<String> {
    published(project).into_keys().collect()
}

fn mtimes(project: &Project) -> BTreeMap<String, SystemTime> {
    let mtime = |path: &str| project.built("web").join(path).metadata().unwrap().modified();
    let paths = files_in(&project.built("web")).into_keys();
    paths.map(|path| (path.clone(), mtime(&path).unwrap())).collect()
}

#[test]
fn the_manifest_lists_each_file_with_its_hash() {
    let project = web_project();
    project.write("data/theme.ogg", noise(1, 500));
    project.write("data/empty", "");
    project.write("maps/wood.png", flat_normals());
    let report = project.cook();

    let (files, manifest) = (published(&project), manifest(&project));
    assert_eq!(paths(&project), ["data/empty", "data/theme.ogg", "maps/wood.png.ktx2"]);
    assert_eq!(files["data/theme.ogg"], noise(1, 500));
    assert_eq!(manifest.len(), 3);
    for row in project.list() {
        let listed = &manifest[row["name"].as_str().unwrap()];
        let file = &files[listed["file"].as_str().unwrap()];
        assert_eq!(listed["hash"], blake3::hash(file).to_string());
        assert_eq!((&row["file"], &row["bytes"]), (&listed["file"], &json!(file.len())));
    }
    let on_disk: usize = files_in(&project.built("web")).values().map(Vec::len).sum();
    assert_eq!(report["platforms"][0]["bytes"], on_disk);
}

#[test]
fn a_model_refers_to_shared_textures_and_stays_when_one_is_edited() {
    let project = web_project();
    project.write("maps/old wood.png", flat_normals());
    project.write("props/plate.bin", triangle_bin(1.0));
    for name in ["props/a.gltf", "props/b.gltf"] {
        project.write(name, gltf("plate.bin", &[("../maps/old%20wood.png", Slot::Color)]));
    }
    project.cook();
    assert_eq!(
        manifest(&project)["props/a.gltf"]["dependencies"],
        json!(["maps/old wood.png#color"])
    );
    let users = grep(&project.built("web"), "\"../maps/old%20wood.png@color.ktx2\"");
    assert_eq!(users, ["props/a.gltf.glb", "props/b.gltf.glb"]);

    let before = mtimes(&project);
    let_files_settle();
    project.write("maps/old wood.png", png(2));
    project.cook();
    let changed = mtimes(&project).into_iter().filter(|(path, time)| before[path] != *time);
    assert_eq!(
        changed.map(|(path, _)| path).collect::<Vec<_>>(),
        ["manifest.json", "maps/old wood.png.ktx2", "maps/old wood.png@color.ktx2"]
    );
}

#[test]
fn nothing_is_rewritten_when_the_cache_is_lost_or_distrusted() {
    let project = web_project();
    project.write("data/theme.ogg", noise(1, 500));
    project.write("wood.png", png(1));
    project.cook();
    let before = mtimes(&project);
    let_files_settle();
    project.run(&["cook", "--recheck"]).success().says(&["up to date"]);
    fs::remove_dir_all(project.path(".lodestone")).unwrap();
    project.run(&["cook"]).success().says(&["up to date"]);
    assert_eq!(mtimes(&project), before);
}

#[cfg(unix)]
#[test]
fn awkward_names_get_safe_paths_that_other_assets_do_not_move() {
    let rule = "[[rules]]\nmatch = \"**\"\nimporter = \"raw\"\nallow = [\"name-not-portable\"]\n\
                [[rules]]\nmatch = \"*.png\"\nimporter = \"texture\"\nallow = [\"rule-unmatched\"]";
    let project = project(&format!("{WEB}{rule}"));
    let long = format!("{0}/{0}/{0}.txt", "n".repeat(200));
    let names = [
        "manifest.json",
        "lock",
        "current/a",
        "con.txt",
        "aux/b",
        "dot.",
        "what?.txt",
        "50%.txt",
        "a#b.txt",
        "straße",
        "strasse",
        "a.png.ktx2",
        "b.png.ktx2/c",
        "x:y",
        &long,
    ];
    names.iter().for_each(|name| project.write(name, name));
    project.cook();
    let before = manifest(&project);
    project.write("a.png", png(1));
    project.write("b.png", png(2));
    project.cook();

    let (files, manifest) = (published(&project), manifest(&project));
    assert_eq!(files.len(), names.len() + 2);
    assert_eq!(manifest["a.png"]["file"], "a.png.ktx2");
    for name in names {
        assert_eq!(manifest[name], before[name]);
        let path = manifest[name]["file"].as_str().unwrap();
        assert_eq!(files[path], name.as_bytes());
        let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"._~/".contains(&byte);
        assert!(path.len() <= 200 && path.bytes().all(is_unreserved), "{path}");
        assert!(!path.ends_with('.') && !path.starts_with("con.") && !path.starts_with("aux/"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_and_a_folder_that_differ_only_by_case_are_refused() {
    let project = web_project();
    project.write("data/Sound", "file");
    project.write("data/sound/a", "folder");
    project.run(&["cook"]).exits_with(1).says(&["name-collision", "data/Sound", "data/sound/a"]);
}

#[test]
fn a_kind_with_no_standard_file_is_left_out_with_one_warning() {
    let project = web_project();
    project.write("yard.world.toml", SMALL_WORLD);
    project.write("data/a", "a");
    let_files_settle();
    for _ in 0..2 {
        assert_eq!(codes(&project.cook()), ["no-standard-file"]);
        project.run(&["cook", "--deny-warnings"]).exits_with(1).says(&["yard.world.toml"]);
    }
    assert_eq!(paths(&project), ["data/a"]);
    let allow = "[[rules]]\nmatch = \"*.world.toml\"\nallow = [\"no-standard-file\"]";
    project.configure(&format!("{WEB}{RAW}{allow}"));
    project.run(&["cook", "--deny-warnings"]).success();
}

#[test]
fn roots_and_budgets_go_by_the_files() {
    let project = web_project();
    for name in ["data/a", "data/twin", "data/unreached"] {
        project.write(name, noise(1, 10_000));
    }
    let configure = |budget: u64| {
        let keys = format!("roots = [\"data/a\", \"data/twin\"]\nbudget = \"{budget} B\"\n");
        project.configure(&format!("{WEB}{keys}{RAW}"));
    };
    configure(1 << 20);
    let bytes = project.cook()["platforms"][0]["bytes"].as_u64().unwrap();
    assert_eq!(paths(&project), ["data/a", "data/twin"]);
    configure(bytes);
    project.cook();

    let before = files_in(&project.built("web"));
    project.write("data/a", noise(2, 10_001));
    project.run(&["cook"]).exits_with(1).says(&["over-budget", "1 B over"]);
    assert!(files_in(&project.built("web")) == before);
}

#[test]
fn keep_going_publishes_what_cooked() {
    let project = web_project();
    project.write("data/a", "a");
    project.write("broken.png", "not a picture");
    project.run(&["cook"]).exits_with(1);
    assert!(!project.built("web").join("manifest.json").exists());
    project.run(&["cook", "--keep-going"]).exits_with(1);
    assert_eq!(paths(&project), ["data/a"]);
}

#[test]
fn shards_and_a_shared_cache_spare_the_last_cook_all_encoding() {
    let project = team_project();
    project.configure(&format!("{WEB}{RAW}"));
    let url = folder_url(&project.path("shared"));
    fs::create_dir(project.path("shared")).unwrap();
    for shard in ["0/2", "1/2"] {
        cook_through(&clean_copy(&project), &url, &["--shard", shard]);
    }
    assert_eq!(cook_through(&project, &url, &[])["encoded"], json!({"texture": 0, "mesh": 0}));
    let alone = clean_copy(&project);
    alone.cook();
    assert_same_build(&project, &alone);
}

#[test]
fn the_other_commands_work_or_say_why_not() {
    let project = web_project();
    project.write("wood.png", flat_normals());
    project.cook();
    let facts = project.inspect("wood.png");
    assert_eq!((&facts["file"], &facts["format"]), (&json!("wood.png.ktx2"), &json!("uastc")));
    assert_eq!(facts["stored_bytes"], published(&project)["wood.png.ktx2"].len());
    let picture = image::load_from_memory(&project.export("wood.png", "png", &[])).unwrap();
    assert_eq!(picture.to_rgb8()[(3, 3)].0, [128, 128, 255]);
    for command in [&["explain", "wood.png"][..], &["gc"], &["report", "-o", "report.html"]] {
        project.run(command).success();
    }
    assert!(fs::read_to_string(project.path("report.html")).unwrap().contains("uastc"));
    for file in ["manifest.json", "wood.png.ktx2"].map(|name| format!("assets-built/web/{name}")) {
        project.run(&["report", "-o", &file]).exits_with(2).says(&["overwrites-source"]);
    }
    let web = "assets-built/web";
    project.run(&["diff", web, web]).exits_with(1).says(&["standard files", "needs packs"]);
    project.run(&["cook", "--base", web]).success().says(&["standard files"]);

    // A copy of the folder, with no cache, can still be listed and verified.
    fs::remove_dir_all(project.path(".lodestone")).unwrap();
    project.run(&["verify", web]).success();
    assert_eq!(names(&project), ["wood.png"]);
    assert_eq!(project.inspect("wood.png")["file"], "wood.png.ktx2");
    project.run(&["report", "-o", "report.html"]).exits_with(1).says(&["importer cook"]);
}

#[test]
fn basis_and_png_need_the_layout() {
    for family in ["basis", "png"] {
        let project = project(&format!("[platforms.web]\ntextures = \"{family}\"\n"));
        project.run(&["cook"]).exits_with(2).says(&["layout = \"files\""]);
    }
}
