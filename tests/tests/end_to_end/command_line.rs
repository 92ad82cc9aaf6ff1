//! What the viewer shows by default, and what it says when it cannot.

use std::fs;

use image::RgbImage;
use lodestone_tests::{DESKTOP, Picture, Run, Studio, assert_near, studio};

const SLAB: &str = "
    sky = { color = [1, 1, 1] }
    materials.rock = { color = [0, 0, 1] }
    [[layers]]
    box = { min = [0, 0, 0], max = [4, 1, 4], material = 'rock' }";

fn slab() -> Studio {
    let studio = studio!(&format!("{DESKTOP}[[rules]]\nmatch = '*.txt'\nimporter = 'raw'"));
    studio.write("slab.world.toml", SLAB);
    studio.write("notes.txt", "words");
    studio.cook();
    studio
}

#[test]
fn a_texture_is_shown_upright_and_unlit() {
    let colors = [[200, 40, 40], [40, 200, 40], [40, 40, 200], [128, 128, 128]];
    let quarters = RgbImage::from_fn(64, 64, |x, y| colors[(x / 32 + y / 32 * 2) as usize].into());
    let studio = studio!(DESKTOP);
    quarters.save(studio.source("quarters.png")).unwrap();
    studio.cook();
    let picture = studio.screenshot("quarters.png", &["--size=128x128"]);
    for (quarter, color) in (0..).zip(colors) {
        let (x, y) = (32 + quarter % 2 * 64, 32 + quarter / 2 * 64);
        assert_near(picture.pixel(x, y), color, 2);
    }
}

#[test]
fn with_no_asset_the_first_scene_is_shown() {
    let studio = slab();
    studio.write("red.world.toml", SLAB.replace("[0, 0, 1]", "[1, 0, 0]"));
    studio.write("z1.scene.toml", "world = 'slab.world.toml'");
    studio.write("z2.scene.toml", "world = 'red.world.toml'");
    studio.cook();
    let args = ["--tonemap=none", "--screenshot=new/folder/shot.png"];
    studio.view(&args).success();
    let picture = Picture::open(&studio.path("new/folder/shot.png"));
    assert_eq!(picture.centre(), [0, 0, 255]);
}

#[test]
fn what_cannot_be_shown_is_named_with_a_remedy() {
    let studio = slab();
    let shot = |more: &[&str]| studio.view(&[&["--screenshot=shot.png"], more].concat());
    shot(&["slab.wrld.toml"]).exits_with(1).says(&["slab.wrld.toml", "slab.world.toml"]);
    shot(&["notes.txt"]).exits_with(1).says(&["notes.txt", "raw", "a model"]);
    shot(&["--built=elsewhere"]).exits_with(1).says(&["elsewhere", "importer cook"]);
    shot(&["--size=99999x10"]).exits_with(2).says(&["99999x10", "limit"]);
    studio.view(&["--size=70000x10"]).exits_with(2).says(&["70000x10", "limit"]);
    shot(&["--camera=1,2,3"]).exits_with(2).says(&["X,Y,Z,YAW,PITCH"]);
    assert!(!studio.path("shot.png").exists());
}

#[test]
fn a_mistake_in_a_path_is_reported_with_its_line() {
    let studio = slab();
    let fly = |second_line: &str| {
        fs::write(studio.path("p.txt"), format!("0,5,0,0,0\n{second_line}")).unwrap();
        studio.view(&["--path=p.txt", "--frames=out"]).exits_with(2)
    };
    fly("0,5,0,0,0; jump").says(&["p.txt:2", "jump", "settle"]);
    assert!(!studio.path("out").exists());
    fly("0,5,0,0,0; gain rock 2").says(&["p.txt:2", "rock", "sky, sun"]);
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_driver_or_no_display_it_says_what_to_do() {
    let studio = slab();
    let mut viewer = studio.viewer(&["--screenshot=shot.png"]);
    for list_of_drivers in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"] {
        viewer.env(list_of_drivers, studio.path("none.json"));
    }
    let run = Run::from(viewer.output().unwrap());
    run.exits_with(1).says(&["mesa-vulkan-drivers"]);
    studio.view(&[]).exits_with(1).says(&["--screenshot"]);
}

#[test]
fn completions_know_the_flags() {
    let viewer = std::process::Command::new(env!("CARGO_BIN_EXE_test-viewer"))
        .args(["--completions", "fish"])
        .output();
    let script = Run::from(viewer.unwrap()).success().stdout;
    assert!(script.contains("-l screenshot") && script.contains("neutral"));
}
