//! Where a role comes from: a rule, a material, or the file's name.

use image::{DynamicImage, ImageFormat, RgbaImage};
use serde_json::json;

use crate::studio::*;

/// The normals of a field of bumps, with +Y up.
fn bumps() -> RgbaImage {
    paint(32, 32, |x, y| {
        let [x, y] = [x, y].map(|at| 0.6 * (at as f32 * std::f32::consts::TAU / 16.0).sin());
        let normal = [x, y, (1.0 - x * x - y * y).sqrt(), 1.0];
        normal.map(|value| (value * 127.5 + 128.0) as u8)
    })
}

#[test]
fn a_files_name_gives_its_role_where_the_texels_agree() {
    let grey = DynamicImage::from(waves(32, 32)).into_luma8();
    let grey_as_rgb = png(&DynamicImage::from(grey.clone()).into_rgba8());
    let grey = file(grey, ImageFormat::Png);
    let (normals, colors) = (png(&bumps()), png(&waves(32, 32)));
    let two_channels = png(&paint(32, 32, |x, y| [bumps()[(x, y)][0], bumps()[(x, y)][1], 0, 255]));
    let half_baked =
        png(&paint(32, 64, |x, y| if y < 32 { bumps()[(x, y)].0 } else { [0, 0, 0, 255] }));
    // This blue happens to be a direction of unit length.
    let button = png(&paint(32, 16, |x, y| match (x, y) {
        (0 | 31, 0 | 15) => [0; 4],
        _ => [60, 130, 235, 255],
    }));
    let grey_button = png(&paint(8, 8, |_, _| [201, 201, 201, 255]));
    let grass = png(&paint(16, 16, |x, y| {
        [[30, 140, 20, 255], [90, 60, 70, 255]][((x / 2 + y) % 2) as usize]
    }));
    let cases = [
        ("a_n.png", &normals, "normal"),
        ("b_NRM.png", &normals, "normal"),
        ("c_Normal.PNG", &normals, "normal"),
        ("rock_nor_gl_4k.png", &normals, "normal"),
        ("SmokePuffNormals.png", &normals, "normal"),
        ("Normal Map.png", &normals, "normal"),
        ("normal_wall2.png", &normals, "normal"),
        ("wall_bump.png", &normals, "normal"),
        ("xy_normal.png", &two_channels, "normal"),
        ("baked_normal.png", &half_baked, "normal"),
        ("n.png", &normals, "color"),
        ("x_normal/wall.png", &normals, "color"),
        ("button_normal.png", &button, "color"),
        ("key_n.png", &grey_button, "color"),
        ("abnormal.png", &colors, "color"),
        ("ruled_n.png", &normals, "data"),
        ("d_ORM.png", &colors, "data"),
        ("e_rough.png", &colors, "data"),
        ("rock_arm_2k.png", &colors, "data"),
        ("Box_MetallicRoughness.png", &grey, "data"),
        ("robot_arm.png", &colors, "color"),
        ("button_ao.png", &button, "color"),
        ("grass_rough.png", &grass, "color"),
        ("ninja_mask.png", &colors, "color"),
        ("f_Rough.png", &grey, "mask"),
        ("WallRoughness4K.png", &grey, "mask"),
        ("g_height.png", &grey, "mask"),
        ("rgb_height.png", &grey_as_rgb, "mask"),
        ("GasMask.png", &grey, "color"),
        ("h.png", &grey, "color"),
        ("sky_diffuse.exr", &exr(4, 4, |_, _| [9.0; 3]), "hdr"),
    ];
    let project = project(BC, &[("ruled*", "role = \"data\"")]);
    for (name, file, _) in cases {
        project.write(name, file);
    }
    project.cook();
    for (name, _, role) in cases {
        assert_eq!(project.inspect(name)["role"], role, "{name}");
    }

    let reason = |name: &str| project.inspect(name)["guessed"]["role"].to_string();
    assert!(reason("a_n.png").contains("its texels are directions"));
    assert!(reason("key_n.png").contains("do not agree"));
    assert!(reason("sky_diffuse.exr").contains("format"));
    assert_eq!(reason("ruled_n.png"), "null");
    let text = project.run(&["inspect", "key_n.png"]).success().stdout;
    assert!(text.contains("do not agree"), "{text}");
}

#[test]
fn a_plain_blue_that_is_named_as_a_normal_map_warns_unless_it_is_the_neutral_one() {
    let flat = |[r, g, b]: [u8; 3]| paint(16, 16, move |_, _| [r, g, b, 255]);
    let sky = paint(16, 16, |_, y| [120, 130 + 3 * y as u8, 250, 255]);
    let slope = flat([128, 200, 232]);
    let cases = [
        ("button_normal.png", flat([110, 130, 240]), "color", true),
        ("panel_normal.png", flat([128, 128, 230]), "color", true),
        ("sky_normal.png", sky, "color", true),
        ("slope_normal.png", slope.clone(), "normal", true),
        ("slope_normal_dx.png", slope, "normal", false),
        ("default_normal.png", flat([128, 128, 255]), "normal", false),
        ("bumps_normal.png", bumps(), "normal", false),
    ];
    for (name, picture, role, warns) in cases {
        let project = project(BC, &[]);
        project.write(name, png(&picture));
        let code = &project.cook()["diagnostics"][0]["code"];
        assert_eq!(*code, json!(warns.then_some("texture-role-ambiguous")), "{name}");
        assert_eq!(project.inspect(name)["role"], role, "{name}");
    }
}

#[test]
fn the_bare_name_shares_a_blob_only_while_all_uses_agree() {
    let project = project(BC, &[]);
    project.write("wood.png", png(&waves(10, 10)));
    write_model(&project, "a.gltf", "wood.png", json!({}), json!({"normalTexture": {"index": 0}}));
    assert_eq!(project.cook()["encoded"]["texture"], 1);
    let normal = project.inspect("wood.png#normal");
    assert_eq!(json!([normal["format"], normal["uv_scale"]]), json!(["bc5", [1.0, 1.0]]));
    assert_eq!(project.inspect("wood.png")["hash"], normal["hash"]);

    write_model(
        &project,
        "b.gltf",
        "wood.png",
        json!({}),
        json!({"occlusionTexture": {"index": 0}}),
    );
    project.cook();
    assert_eq!(project.inspect("wood.png#normal")["hash"], normal["hash"]);
    assert_eq!(project.inspect("wood.png#data")["srgb"], false);
    assert_eq!(project.inspect("wood.png")["role"], "color");
}

#[test]
fn a_materials_alpha_mode_decides_what_alpha_means() {
    let project = project(RGBA, &[]);
    let mesh =
        paint(64, 64, |x, y| if x % 2 + y % 2 == 0 { [0, 0, 0, 255] } else { [255, 255, 255, 0] });
    project.write("wood.png", png(&mesh));
    for mode in ["OPAQUE", "BLEND", "MASK"] {
        let material =
            json!({"alphaMode": mode, "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}});
        write_model(&project, &format!("{mode}.gltf"), "wood.png", json!({}), material);
    }
    project.cook();
    assert_eq!(mip(&project, "wood.png#color", 2).get_pixel(3, 3).0, [225, 225, 225, 64]);
    assert_eq!(mip(&project, "wood.png#color-blend", 2).get_pixel(3, 3).0, [0, 0, 0, 64]);
    let cut = mip(&project, "wood.png#color-cutoff0.5", 2);
    assert_eq!(cut.pixels().filter(|texel| texel[3] >= 128).count(), 64);
}
