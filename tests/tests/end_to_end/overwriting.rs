//! The viewer replaces only what it can make again, and a name that it prints stays text.

use std::fs;

use image::RgbImage;
use lodestone_tests::{DESKTOP, Picture, Studio, studio};

const CAMERA: &str = "2,6,2,0,-90";
const SLAB: &str = "
    sky = { color = [1, 1, 1] }
    materials.rock = { color = [0, 0, 1] }
    [[layers]]
    box = { min = [0, 0, 0], max = [4, 1, 4], material = 'rock' }";

fn draw_source(studio: &Studio, path: &str) {
    fs::create_dir_all(studio.path(path).parent().unwrap()).unwrap();
    RgbImage::new(8, 8).save(studio.path(path)).unwrap();
}

#[track_caller]
fn assert_kept(studio: &Studio, file: &str, args: &[&str], cause: &str) {
    let before = fs::read(studio.path(file)).unwrap();
    studio.view(args).exits_with(2).says(&[cause, "another name"]);
    assert!(fs::read(studio.path(file)).unwrap() == before, "{file}");
}

#[test]
fn no_output_replaces_a_source_the_settings_or_the_build() {
    let studio = studio!(&format!("source = 'art'\nallow_folders = ['library']\n{DESKTOP}"));
    for file in ["art/wood.png", "art/run/0001.png", "library/oak.png"] {
        draw_source(&studio, file);
    }
    fs::write(studio.path("art/items.json"), "{}").unwrap();
    fs::write(studio.path("p.txt"), format!("{CAMERA}\n{CAMERA}")).unwrap();
    studio.cook();

    for file in ["art/wood.png", "library/oak.png", "library/../art/wood.png"] {
        assert_kept(&studio, file, &["--screenshot", file], "a source");
    }
    let frames = ["--path=p.txt", "--frames=art/run"];
    assert_kept(&studio, "art/run/0001.png", &frames, "a source");
    assert!(!studio.path("art/run/0000.png").exists());
    // With no --path this would open a window.
    assert_kept(&studio, "art/items.json", &["--stats=art/items.json"], "a source");
    for file in ["pipeline.toml", "assets-built/desktop/current", "p.txt"] {
        assert_kept(&studio, file, &["--screenshot", file], "not a picture");
        assert_kept(&studio, file, &["--path=p.txt", "--stats", file], "not a file of");
    }

    // Its own outputs are replaced.
    for size in [8, 16] {
        let size_flag = format!("--size={size}x{size}");
        let outputs = ["--screenshot=shot.png", "--stats=stats.txt", "--frames=out"];
        studio.view(&[&["--path=p.txt", &size_flag], &outputs[..]].concat()).success();
        assert_eq!(image::image_dimensions(studio.path("shot.png")).unwrap(), (size, size));
    }
    assert_eq!(
        Picture::open(&studio.path("out/0001.png")),
        Picture::open(&studio.path("shot.png"))
    );
}

#[cfg(unix)]
#[test]
fn no_link_leads_an_output_to_a_source() {
    use std::os::unix::fs::symlink;

    let studio = studio!(DESKTOP);
    draw_source(&studio, "assets-src/wood.png");
    draw_source(&studio, "elsewhere/oak.png");
    symlink("../elsewhere", studio.source("linked")).unwrap();
    symlink("assets-src/wood.png", studio.path("soft.png")).unwrap();
    fs::hard_link(studio.source("wood.png"), studio.path("hard.png")).unwrap();
    studio.cook();
    fs::hard_link(studio.built("desktop").join("current"), studio.path("current.png")).unwrap();
    for file in ["soft.png", "hard.png", "elsewhere/oak.png"] {
        assert_kept(&studio, file, &["--screenshot", file], "a source");
    }
    assert_kept(&studio, "current.png", &["--screenshot=current.png"], "the build");
}

#[test]
fn one_world_never_saves_over_another() {
    let studio = studio!(DESKTOP);
    studio.write("a.world.toml", SLAB);
    studio.write("b.world.toml", SLAB);
    studio.cook();
    let dig_and_save = format!("{CAMERA}; dig 2 0 2 1; save edits mine.edits");
    for _ in 0..2 {
        studio.fly("a.world.toml", &[&dig_and_save], &[]);
    }
    let args = ["b.world.toml", "--path=path.txt"];
    assert_kept(&studio, "mine.edits", &args, "a.world.toml");
}

#[cfg(unix)]
#[test]
fn control_characters_in_names_are_spelt_out() {
    let studio = studio!(DESKTOP);
    let name = "a\u{1b}[2J\nerror: b\r.png";
    draw_source(&studio, &format!("assets-src/{name}"));
    studio.cook();
    fs::write(studio.path("p.txt"), format!("{CAMERA}; dump resources")).unwrap();
    let runs = [
        studio.view(&[name, "--path=p.txt"]).success(),
        studio.view(&[&name.replace(".png", ".pmg"), "--path=p.txt"]).exits_with(1),
        studio.view(&["--built", name, "--path=p.txt"]).exits_with(1),
    ];
    for run in runs {
        let text = run.stdout + &run.stderr;
        assert!(text.contains(r"a\u{1b}[2J\nerror: b\r.png"), "{text:?}");
        assert!(!text.contains(['\u{1b}', '\r']) && !text.contains("\nerror: b"), "{text:?}");
    }
}
