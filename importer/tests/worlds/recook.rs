use lodestone_testkit::Project;
use serde_json::Value;

use crate::{
    cooked::{WORLD, project, world},
    vox_file::{VoxFile, tripod},
};

const HILLS: [&str; 3] = [
    r#"terrain = { min = [0, 0, 0], max = [512, 64, 32], relief = 12, material = "rock" }"#,
    r#"box = { min = [8, 8, 8], max = [20, 16, 20], material = "air" }"#,
    r#"vox = { file = "statue.vox", at = [12, 8, 12] }"#,
];

fn write(project: &Project, more: &[&str]) {
    let lights = "sky.color = [1, 1, 1]\nsun = { direction = [1, -0.3, 0], color = [3, 3, 3] }\n";
    project.write(WORLD, format!("{lights}{}", world(&[&HILLS[..], more].concat())));
}

fn cooked(report: Value) -> u64 {
    report["cooked"].as_u64().unwrap()
}

#[test]
fn an_edit_recooks_only_what_it_touches_and_equals_a_clean_cook_on_one_thread() {
    let edited = project();
    edited.write("statue.vox", tripod().bytes());
    write(&edited, &[]);
    let whole = cooked(edited.cook());
    assert_eq!(cooked(edited.cook()), 0);

    let lamp = r#"box = { min = [9, 9, 9], max = [10, 10, 10], material = "lamp" }"#;
    write(&edited, &[lamp]);
    let part = cooked(edited.cook());
    assert!(part > 1 && part < whole / 6, "{part} of {whole}");

    // The wall's shadow falls on chunks whose own inputs are unchanged.
    let wall = r#"box = { min = [0, 0, 0], max = [2, 64, 32], material = "soil" }"#;
    let statue = VoxFile::default().model([1, 1, 1], &[[0, 0, 0, 5]]).bytes();
    let clean = project();
    for project in [&edited, &clean] {
        project.write("statue.vox", &statue);
        write(project, &[lamp, wall]);
    }
    edited.cook();
    clean.run(&["cook", "--jobs", "1"]).success();
    assert_eq!(edited.list(), clean.list());
}

#[test]
fn turning_the_sun_adds_to_the_cache_little_more_than_the_new_build() {
    let project = project();
    let cook_with_sun = |direction: &str| {
        let sun = format!("sun = {{ direction = {direction}, color = [3, 3, 3] }}\n");
        let caves = "caves = { min = [0, 0, 0], max = [64, 64, 64], caverns = 0.1 }";
        let rock = r#"box = { min = [0, 0, 0], max = [64, 64, 64], material = "rock" }"#;
        project.write(WORLD, sun + &world(&[rock, caves]));
        let build = project.cook()["platforms"][0]["bytes"].as_u64().unwrap();
        let log = project.path(".lodestone/segments/00000000.log");
        (build, log.metadata().unwrap().len())
    };
    let (_, before) = cook_with_sun("[1, -1, 0]");
    let (build, after) = cook_with_sun("[0, -1, 1]");
    assert!(after - before < 2 * build, "{before}, {after}, {build}");
}
