//! What is given to Blender and when, with a shell script in its place.

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use lodestone_testkit::{Project, Run, copy_tree};
use serde_json::json;

use super::made_up::blend;
use crate::{PIPELINE, codes, project};

const RULE: &str = "[[rules]]\nmatch = \"levels/*.blend\"\nimporter = \"blend\"\n";

/// Makes the project's Blender answer as `version`, and run `script` when it is to export.
fn install(project: &Project, version: &str, script: &str) {
    let (home, program) = (project.path(""), project.path("blender"));
    let text = format!(
        "#!/bin/sh\nhome='{}'\n[ \"$1\" = --version ] && exec echo 'Blender {version}'\n\
         echo \"$*\" >>\"$home/runs\"\n{script}\n",
        home.display()
    );
    // If this process held it open for writing, another test's fork could keep it from being run.
    fs::write(project.path("script"), text).unwrap();
    let mut copy = Command::new("install");
    assert!(
        copy.args(["-m", "755"])
            .arg(project.path("script"))
            .arg(program)
            .status()
            .unwrap()
            .success()
    );
}

/// A Blender that keeps a copy of its inputs, and exports one empty with this report.
fn install_working(project: &Project, used: &[usize], missing: &[(usize, &str)]) {
    let model = json!({
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "Start"}],
        "report": {"used": used, "missing": missing, "warnings": []},
    });
    let keep = "rm -rf \"$home/inputs\"; mkdir \"$home/inputs\"; cp -R input-* \"$home/inputs\"";
    install(project, "4.4.3", &format!("{keep}\necho '{model}' >model.json; : >model.bin"));
}

fn level(paths: &[(&str, &str)], more_keys: &str) -> Project {
    let project = project(&format!("{PIPELINE}{RULE}{more_keys}"));
    project.write("levels/a.blend", blend(4, paths));
    install_working(&project, &[], &[]);
    project
}

fn command(project: &Project, args: &[&str]) -> Command {
    let mut command = project.command(&[&["cook", "--json"], args].concat());
    command.env("LODESTONE_BLENDER", project.path("blender"));
    command
}

fn cook(project: &Project, args: &[&str]) -> Run {
    command(project, args).output().unwrap().into()
}

fn runs(project: &Project) -> usize {
    fs::read_to_string(project.path("runs")).map_or(0, |runs| runs.lines().count())
}

fn png(level: u8) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    let picture = image::RgbImage::from_pixel(4, 4, image::Rgb([level; 3]));
    picture.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

fn wait_until(is_done: impl Fn() -> bool) {
    let has_waited = (0..12_000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        is_done()
    });
    assert!(has_waited, "it did not happen in two minutes");
}

#[test]
fn a_file_needs_no_blender_until_a_rule_or_a_scene_asks_for_it() {
    let project = project(PIPELINE);
    project.write("wood.png", png(1));
    project.write("work/cart.blend", blend(4, &[]));
    project.write("work/cart.blend1", "a backup");
    let report = cook(&project, &[]).success().json();
    assert_eq!(report["skipped"], json!({".blend": 1, ".blend1": 1}));

    project.write("a.scene.toml", "[[objects]]\nmodel = \"work/cart.blend\"");
    cook(&project, &[]).exits_with(1).says(&[
        "blender-not-found",
        "Blender 4.4",
        "LODESTONE_BLENDER",
    ]);
    // The error was not cached.
    install_working(&project, &[], &[]);
    cook(&project, &[]).success();
    assert_eq!(project.inspect("work/cart.blend")["nodes"], 1);
    let arguments = fs::read_to_string(project.path("runs")).unwrap();
    assert!(arguments.starts_with("--background --factory-startup --disable-autoexec"));
    assert_eq!(fs::read_dir(project.source("work")).unwrap().count(), 2);
}

#[test]
fn another_version_is_refused_with_the_line_that_allows_it() {
    let project = level(&[], "");
    project.write("levels/a.blend", blend(3, &[]));
    let line = "blend = { version = \"4.4\" }";
    let report = cook(&project, &[]).exits_with(1).json();
    assert_eq!(codes(&report), ["blender-version"]);
    assert!(report["diagnostics"][0]["help"].as_str().unwrap().contains(line));
    assert_eq!(runs(&project), 0);

    project.configure(&format!("{PIPELINE}{RULE}{line}"));
    assert_eq!(codes(&cook(&project, &[]).success().json()), [""; 0]);
    project.configure(&format!("{PIPELINE}{RULE}blend = {{ version = \"4.4.1\" }}"));
    cook(&project, &[]).exits_with(1).says(&["blender-version", "4.4.1", "4.4.3"]);
    project.configure(&format!("{PIPELINE}{RULE}blend = {{ version = \"new\" }}"));
    cook(&project, &[]).exits_with(2).says(&["no version of Blender"]);
}

#[test]
fn libraries_and_images_are_inputs_at_any_depth_and_in_any_spelling() {
    let paths = [
        ("LI", "//..\\kit\\walls.blend"),
        ("IM", "D:\\art\\maps\\Wood.png"),
        ("IM", "//../../far.png"),
    ];
    let project = level(&paths, "");
    let mut walls = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    walls.write_all(&blend(3, &[("LI", "//paints.blend"), ("LI", "//../levels/a.blend")])).unwrap();
    project.write("kit/walls.blend", walls.finish().unwrap());
    project.write(
        "kit/paints.blend",
        zstd::encode_all(&*blend(5, &[("IM", "//red.png")]), 1).unwrap(),
    );
    for (name, level) in [("kit/red.png", 1), ("maps/wood.png", 2), ("levels/wood.png", 3)] {
        project.write(name, png(level));
    }
    fs::write(project.path("far.png"), png(4)).unwrap();
    install_working(&project, &[1, 2, 3, 4, 5], &[]);
    let report = cook(&project, &[]).success().json();
    assert_eq!(codes(&report), ["texture-not-found", "texture-relocated"]);

    // Blender's copies name only each other.
    let copy = |name: &str| fs::read(project.path("inputs").join(name)).unwrap();
    let places = [
        ("LI", "//../input-1/file.blend"),
        ("IM", "//../input-2/wood.png"),
        ("IM", "//../input-3/missing"),
    ];
    assert_eq!(copy("input-0/file.blend"), blend(4, &places));
    let places = [("LI", "//../input-4/file.blend"), ("LI", "//../input-0/file.blend")];
    assert_eq!(copy("input-1/file.blend"), blend(3, &places));
    assert_eq!([copy("input-2/wood.png"), copy("input-5/red.png")], [png(2), png(1)]);

    let mut counts = Vec::new();
    for name in ["levels/wood.png", "kit/red.png", "maps/wood.png", "far.png"] {
        project.write(name, png(9));
        cook(&project, &[]).success();
        counts.push(runs(&project));
    }
    assert_eq!(counts, [1, 2, 3, 4]);
}

#[test]
fn a_path_among_blenders_own_assets_cannot_leave_them() {
    let paths = [
        ("LI", "/opt/blender/datafiles/assets/nodes/hair.blend"),
        ("IM", "/opt/blender/datafiles/assets//art/a.png"),
        ("IM", "/opt/blender/datafiles/assets/C:/art/b.png"),
        ("IM", "/opt/blender/datafiles/assets/../c.png"),
    ];
    let project = level(&paths, "");
    install(&project, "4.4.3", "cp request.json \"$home\"");
    cook(&project, &[]).exits_with(1);
    let request = fs::read(project.path("request.json")).unwrap();
    let request: serde_json::Value = serde_json::from_slice(&request).unwrap();
    assert_eq!(request["bundled"], json!({"input-1/file.blend": "nodes/hair.blend"}));
}

#[test]
fn linked_data_that_is_missing_is_an_error_and_an_unused_file_is_not() {
    let project = level(&[("LI", "//gone.blend"), ("IM", "//gone.png")], "");
    assert_eq!(codes(&cook(&project, &[]).success().json()), [""; 0]);
    install_working(&project, &[1], &[(1, "object Wall")]);
    cook(&project, &["--recheck"]).exits_with(1).says(&[
        "file-not-found",
        "object Wall",
        "gone.blend",
    ]);
}

#[test]
fn a_damaged_file_and_a_crash_are_errors_that_say_so() {
    let project = level(&[], "");
    install(&project, "4.4.3", "echo 'out of luck' >&2; exit 3");
    cook(&project, &[]).exits_with(1).says(&["blender-failed", "out of luck"]);
    project.write("levels/a.blend", &blend(4, &[])[..40]);
    cook(&project, &[]).exits_with(1).says(&["blend-invalid", "cut short"]);
    assert_eq!(runs(&project), 1);
}

#[test]
fn a_shared_cache_that_a_shard_has_filled_needs_no_blender() {
    let project = level(&[("IM", "//wood.png")], "");
    project.write("levels/wood.png", png(1));
    let url = format!("file://{}", project.path("shared").display());
    fs::create_dir(project.path("shared")).unwrap();
    for shard in ["0/2", "1/2"] {
        cook(&project, &["--remote-cache", &url, "--shard", shard]).success();
    }
    assert_eq!(runs(&project), 1);

    let clone = crate::project(&format!("{PIPELINE}{RULE}"));
    copy_tree(&project.source(""), &clone.source(""));
    cook(&clone, &["--remote-cache", &url]).success();
    assert_eq!(clone.inspect("levels/a.blend")["nodes"], 1);
}

/// It starts a second process, which holds a pipe open for as long as it lives.
const HANGS: &str =
    "mkfifo \"$home/pipe\"; sleep 600 >\"$home/pipe\" & pwd >\"$home/folder\"; wait";

/// Calls `stop` once the stand-in hangs, and returns when its processes and its folder are gone.
fn outlive_stand_in(project: &Project, stop: impl FnOnce()) {
    let folder = || fs::read_to_string(project.path("folder")).unwrap_or_default();
    wait_until(|| folder().ends_with('\n'));
    let mut pipe = fs::File::open(project.path("pipe")).unwrap();
    stop();
    assert_eq!(std::io::copy(&mut pipe, &mut std::io::sink()).unwrap(), 0);
    assert!(!Path::new(folder().trim()).exists());
}

#[test]
fn the_time_limit_ends_every_process_of_blender() {
    let project = level(&[], "blend = { timeout = 3 }");
    install(&project, "4.4.3", HANGS);
    let importer =
        command(&project, &[]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    outlive_stand_in(&project, || {
        Run::from(importer.wait_with_output().unwrap()).exits_with(1).says(&["blender-timeout"]);
    });
}

#[test]
fn blender_does_not_outlive_an_importer_that_is_killed() {
    let project = level(&[], "");
    install(&project, "4.4.3", HANGS);
    let mut importer = command(&project, &[]).stderr(Stdio::null()).spawn().unwrap();
    outlive_stand_in(&project, || {
        importer.kill().unwrap();
        importer.wait().unwrap();
    });
}

#[test]
fn the_memory_budget_limits_how_many_blenders_run_at_once() {
    let project = project(&format!("memory_mb = 1500\n{PIPELINE}{RULE}"));
    for number in 0..4 {
        project.write(
            &format!("levels/{number}.blend"),
            blend(4, &[("IM", "//a.png")].repeat(number)),
        );
    }
    let alone = "mkdir \"$home/turn\" || echo >>\"$home/crowded\"; sleep 0.2; rmdir \"$home/turn\"";
    install(&project, "4.4.3", alone);
    cook(&project, &["--jobs", "4"]).exits_with(1);
    assert_eq!((runs(&project), project.path("crowded").exists()), (4, false));
}

#[test]
fn a_move_lists_the_paths_that_only_blender_can_change() {
    let project = level(&[("LI", "//../kit.blend"), ("IM", "//wood.png")], "");
    project.write("kit.blend", blend(4, &[]));
    let listed =
        ["not rewritten: levels/a.blend", "\"//../kit.blend\" to \"//../parts/kit.blend\""];
    let printed = project.run(&["mv", "kit.blend", "parts/"]).success().stdout;
    assert!(listed.iter().all(|words| printed.contains(words)), "{printed}");
}
