//! A project of other people's files.

use std::fs;

use lodestone_tests::{DESKTOP, corpus, studio};

const MOBILE: &str = "
    [platforms.mobile]
    textures = 'astc'
    astc_block = '6x6'
    max_texture_size = 1024
    compression = 'zstd'";

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn real_files_cook_once_for_both_platforms_and_draw() {
    let studio = studio!(&format!("{DESKTOP}{MOBILE}"));
    for entry in fs::read_dir(corpus("textures")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".png") {
            let name = format!("textures/{name}");
            studio.copy(&corpus(&name), &name);
        }
    }
    let (fox, house) = ("gltf/Fox.glb", "vox/scene_house5.vox");
    let character = "fbx/maya_kenney_character_7700_binary.fbx";
    let bottle = "gltf/WaterBottle/WaterBottle.gltf";
    for name in ["gltf/WaterBottle", fox, character, house] {
        studio.copy(&corpus(name), name);
    }
    assert!(studio.cook()["cooked"].as_u64().unwrap() > 0);
    assert_eq!(studio.cook()["cooked"], 0);

    for (platform, format) in [("desktop", "bc7"), ("mobile", "astc-6x6")] {
        let inspect = |name| {
            let args = ["inspect", name, "--json", "--platform", platform];
            studio.run(&args).success().json()
        };
        assert_eq!(inspect("textures/helmet_albedo.png")["format"], format);
        // As glTF-Transform, Blender and assimp count them.
        for (model, triangles) in [(bottle, 4510), (fox, 576), (character, 1604)] {
            assert_eq!(inspect(model)["triangles"], triangles);
        }
        assert_eq!(inspect(house)["kind"], "world");
    }

    for name in [bottle, fox, character, house] {
        let picture = studio.screenshot(name, &[]);
        // The backdrop is whatever the same view shows from too far away to see the asset.
        let backdrop = studio.screenshot(name, &["--camera=0,0,-1e5,30,-20"]);
        let pairs = picture.pixels().zip(backdrop.pixels());
        let covered = pairs.filter(|(a, b)| (0..3).any(|c| a[c].abs_diff(b[c]) > 8));
        let share = covered.count() as f32 / (160.0 * 120.0);
        assert!((0.04..0.7).contains(&share), "{name} covers {share}");
    }
    let is_orange = |[r, g, b]: [u8; 3]| r > g && g > b && r - b > 70;
    assert!(studio.screenshot(fox, &[]).share(is_orange) > 0.03);
}
