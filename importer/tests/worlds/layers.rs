use std::{f32::consts::PI, io::Cursor};

use serde_json::json;

use crate::{
    cooked::{Cooked, WORLD, project, world},
    vox_file::tripod,
};

fn cook(layers: &[&str]) -> Cooked {
    Cooked::of(&project(), WORLD, world(layers))
}

#[test]
fn boxes_apply_in_order_and_air_carves() {
    let project = project();
    let layers = [
        r#"box = { min = [-4, 0, 0], max = [60, 16, 64], material = "rock" }"#,
        r#"box = { min = [-999, 10, -999], max = [999, 999, 999], material = "air" }"#,
        r#"box = { min = [0, 9, 0], max = [2, 11, 1], material = "lamp" }"#,
        r#"box = { min = [1, 0, 0], max = [9, 99, 9], material = "soil" }
           replace = ["lamp"]"#,
    ];
    let cooked = Cooked::of(&project, WORLD, world(&layers));
    let found = project.inspect(WORLD);
    assert_eq!(found["voxels"], 64 * 10 * 64 + 2);
    assert_eq!((&found["size"], &found["chunks"]), (&json!([64, 11, 64]), &json!(6)));
    assert_eq!(found["dependencies"].as_array().unwrap().len(), 6);
    let voxels = cooked.voxels();
    let names = [[0, 10, 0], [1, 9, 0], [2, 9, 0]].map(|cell| voxels[&cell]);
    assert_eq!(names, ["lamp", "soil", "rock"]);
}

#[test]
fn a_vox_is_placed_by_its_lowest_corner_turned_and_repainted() {
    let project = project();
    project.write("parts/tripod.vox", tripod().bytes());
    let layer = r#"vox = { file = "parts/tripod.vox", at = [31, -1, 5], turn = 90, materials = { 2 = "lamp", 4 = "air" } }"#;
    let cooked = Cooked::of(&project, WORLD, world(&[layer]));
    // A quarter turn counter-clockwise takes +X to -Z, and -Z to -X.
    let expected = [
        ([32, -1, 6], "parts/tripod.vox#1"),
        ([32, -1, 5], "lamp"),
        ([31, -1, 6], "parts/tripod.vox#3"),
    ];
    assert_eq!(cooked.voxels(), expected.into());
}

#[test]
fn a_heightmap_keeps_sixteen_bits_and_wears_its_cover() {
    let project = project();
    let map = image::ImageBuffer::<image::Luma<u16>, _>::from_raw(2, 2, vec![0, 65535, 66, 131]);
    let mut png = Cursor::new(Vec::new());
    map.unwrap().write_to(&mut png, image::ImageFormat::Png).unwrap();
    project.write("hills.png", png.into_inner());
    let layer = r#"heightmap = { file = "hills.png", at = [31, 5, 0], height = 1001, material = "rock", cover = [{ material = "soil", depth = 2 }] }"#;
    let cooked = Cooked::of(&project, WORLD, world(&[layer]));
    let voxels = cooked.voxels();
    let height = |[x, z]: [i32; 2]| voxels.keys().filter(|c| [c[0], c[2]] == [x, z]).count();
    assert_eq!([[31, 0], [32, 0], [31, 1], [32, 1]].map(height), [1, 1001, 2, 3]);
    assert_eq!([5, 6, 7].map(|y| voxels[&[32, y, 1]]), ["rock", "soil", "soil"]);
}

#[test]
fn an_ellipsoid_fills_its_box_with_the_volume_of_one() {
    let cooked =
        cook(&[r#"ellipsoid = { min = [-20, 0, 5], max = [20, 20, 35], material = "rock" }"#]);
    assert_eq!((cooked.world.min, cooked.world.max), ([-20, 0, 5], [20, 20, 35]));
    let expected = 4.0 / 3.0 * PI * 20.0 * 10.0 * 15.0;
    assert!((cooked.world.voxels() as f32 / expected - 1.0).abs() < 0.01);
}

#[test]
fn terrain_is_smooth_across_chunks_and_follows_its_seed() {
    let heights = |seed: i32, min: i32| {
        let cooked = cook(&[&format!(
            r#"terrain = {{ min = [{min}, 0, 0], max = [96, 40, 8], relief = 24, scale = 64, seed = {seed}, material = "rock" }}"#
        )]);
        let voxels = cooked.voxels();
        let height = |x| (0..99).take_while(|&y| voxels.contains_key(&[x, y, 3])).count();
        (0..96).map(height).collect::<Vec<_>>()
    };
    let first = heights(1, 0);
    assert!(first.iter().all(|height| (16..=40).contains(height)));
    assert!(first.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 2));
    assert!(first.iter().max().unwrap() - first.iter().min().unwrap() >= 5);
    assert_eq!(heights(1, -13), first);
    assert_ne!(heights(2, 0), first);
}

#[test]
fn caves_open_about_their_share_and_stay_inside_their_box() {
    for share in [0.15, 0.5] {
        let cooked = cook(&[
            r#"box = { min = [0, 0, 0], max = [64, 64, 64], material = "rock" }"#,
            &format!(
                "caves = {{ min = [0, 0, 0], max = [64, 64, 64], caverns = {share}, tunnels = 0, scale = 16 }}"
            ),
        ]);
        let voxels = cooked.voxels();
        let within = |margin: i32| {
            let inside = |cell: &&[i32; 3]| cell.iter().all(|c| (margin..64 - margin).contains(c));
            voxels.keys().filter(inside).count()
        };
        assert_eq!(within(0) - within(1), 64 * 64 * 64 - 62 * 62 * 62);
        let open = 1.0 - within(6) as f32 / 52f32.powi(3);
        assert!((open - share).abs() < 0.06, "{open} for {share}");
    }
}

#[test]
fn scatter_puts_one_lump_in_each_cube_and_none_in_the_air() {
    let cooked = cook(&[
        r#"box = { min = [-16, 0, 0], max = [48, 16, 32], material = "rock" }"#,
        r#"scatter = { min = [-99, -99, -99], max = [99, 99, 99], spacing = 8, radius = 0, material = "soil" }"#,
    ]);
    let voxels = cooked.voxels();
    assert_eq!(voxels.len(), 64 * 16 * 32);
    assert_eq!(voxels.values().filter(|&&name| name == "soil").count(), 8 * 2 * 4);
}
