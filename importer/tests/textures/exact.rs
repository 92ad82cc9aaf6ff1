//! Sprites, palettes and pixel art stay as they are, and photographs stay compressed.

use std::fs;

use image::RgbaImage;
use lodestone_testkit::{Project, corpus};
use serde_json::json;

use crate::studio::*;

const ASTC_6X6: &str = "textures = \"astc\"\nastc_block = \"6x6\"";
const PHONE: &str = "textures = \"astc\"\nastc_block = \"6x6\"\nmax_texture_size = 256";

/// The most that a visible texel of the top mip differs from `source`, which must have its size.
#[track_caller]
fn worst_error(project: &Project, asset: &str, source: &RgbaImage) -> u8 {
    assert_eq!(mip(project, asset, 0).dimensions(), source.dimensions(), "{asset}");
    let found = stored(project, asset);
    let errors = source.enumerate_pixels().flat_map(|(x, y, texel)| {
        let (first, found) = (if texel[3] == 0 { 3 } else { 0 }, found[(x, y)]);
        (first..4).map(move |channel| texel[channel].abs_diff(found[channel]))
    });
    errors.max().unwrap()
}

/// Blobs of sixteen unrelated colours and holes, with each texel `scale` wide.
fn pixel_art(width: u32, height: u32, scale: u32) -> RgbaImage {
    paint(width, height, |x, y| {
        let [x, y] = [x / scale, y / scale];
        let index = fastrand::Rng::with_seed(u64::from((x + y % 2) / 2 + 999 * (y / 2))).u64(..17);
        let mut color = fastrand::Rng::with_seed(index);
        [color.u8(..), color.u8(..), color.u8(..), if index == 0 { 0 } else { 255 }]
    })
}

/// Anti-aliased, outlined discs with a gradient, in cells of `cell` texels.
fn icons(side: u32, cell: u32) -> RgbaImage {
    paint(side, side, |x, y| {
        let radius = cell as f32 * 0.4;
        let [dx, dy] = [x, y].map(|at| (at % cell) as f32 - cell as f32 / 2.0);
        let inside = |radius: f32| (radius - dx.hypot(dy)).clamp(0.0, 1.0);
        let fill = [250.0, 130.0 + 100.0 * dy / radius, (x / cell * 37 % 256) as f32];
        let [r, g, b] = [0, 1, 2].map(|channel| {
            let outline = [20.0, 60.0, 140.0][channel];
            (outline + (fill[channel] - outline) * inside(radius - 3.0)) as u8
        });
        [r, g, b, (255.0 * inside(radius)) as u8]
    })
}

/// Columns of `swatch` texels that each fade from one colour to another, as low-poly packs have.
fn gradient_palette(side: u32, swatch: u32) -> RgbaImage {
    paint(side, side, |x, y| {
        let mut random = fastrand::Rng::with_seed(u64::from(x / swatch + 99 * (y / (2 * swatch))));
        let along = y % (2 * swatch) * 60 / (2 * swatch);
        let [r, g, b] = [0; 3].map(|_| random.u8(..196) + along as u8);
        [r, g, b, 255]
    })
}

fn photograph(width: u32, height: u32, grain: u8) -> RgbaImage {
    let (smooth, mut random) = (waves(width, height), fastrand::Rng::with_seed(3));
    paint(width, height, |x, y| {
        let ([r, g, b, _], shade) = (smooth[(x, y)].0, random.u8(..grain));
        [r + shade, g + shade, b + shade, 255]
    })
}

fn noise(side: u32) -> RgbaImage {
    let mut random = fastrand::Rng::with_seed(4);
    paint(side, side, |_, _| [random.u8(..), random.u8(..), random.u8(..), 255])
}

#[test]
fn art_of_every_kind_stays_within_four_levels_at_any_quality() {
    let greys = paint(200, 150, |x, y| {
        let grey = 60 * ((x / 2 + y * y / 3) % 4) as u8;
        [grey, grey, grey, 255]
    });
    let pictures = [
        ("sprite.png", pixel_art(15, 7, 1)),
        ("sheet.png", pixel_art(450, 301, 1)),
        ("upscaled.png", pixel_art(300, 300, 3)),
        ("greys.png", greys),
        ("icon.png", icons(48, 48)),
        ("panel.png", icons(300, 300)),
        ("icons.png", icons(400, 40)),
        ("painted icon.png", photograph(96, 96, 28)),
        ("palette.png", gradient_palette(300, 25)),
    ];
    for (platform, quality) in [(BC, "draft"), (BC, "best"), (ASTC, "normal"), (PHONE, "draft")] {
        let project = project(platform, &[]);
        for (name, picture) in &pictures {
            project.write(name, png(picture));
        }
        let report = project.run(&["cook", "--json", "--quality", quality]);
        assert_eq!(report.success().json()["diagnostics"], json!([]));
        for (name, picture) in &pictures {
            assert!(worst_error(&project, name, picture) <= 4, "{name}: {platform}");
            assert!(project.inspect(name)["guessed"]["exact"].is_string(), "{name}");
        }
    }
}

/// A grade that warms and darkens, as a colour cube of `side` entries an axis whose slices lie in
/// `columns` columns.
fn color_cube(side: u32, columns: u32) -> RgbaImage {
    paint(side * columns, side * side / columns, |x, y| {
        let entry = [x % side, y % side, x / side + y / side * columns];
        let [r, g, b] = entry.map(|at| at as f32 / (side - 1) as f32);
        let graded = [0.8 * r + 0.2 * g, g.powf(1.3), 0.7 * b + 0.1 * r, 1.0];
        graded.map(|value| (value * 255.0) as u8)
    })
}

#[test]
fn ramps_and_look_up_tables_keep_every_entry_under_any_cap() {
    let tables = [
        ("strip.png", color_cube(32, 32)),
        ("column.png", color_cube(32, 1)),
        ("grid.png", color_cube(64, 8)),
        ("ramp.png", waves(512, 1)),
        ("upright ramp.png", waves(4, 300)),
    ];
    let light = |x: u32| x as f32 / 8.0;
    for platform in [BC, PHONE] {
        let project = project(platform, &[]);
        for (name, table) in &tables {
            project.write(name, png(table));
        }
        project.write("ramp.exr", exr(512, 1, |x, _| [light(x); 3]));
        project.write("a.material.toml", "[textures]\ncolor = \"ramp.png\"");
        assert_eq!(project.cook()["diagnostics"], json!([]));
        for (name, table) in &tables {
            assert_eq!(worst_error(&project, name, table), 0, "{name}: {platform}");
        }
        let entries = (0..512).map(|x| [light(x), light(x), light(x), 1.0]);
        let found = floats(&levels(&project, "ramp.exr")[0]);
        assert_eq!(found, Vec::from_iter(entries));
    }
    // This has as many texels as the grid.
    let project = cooked(BC, "quality = \"draft\"", &waves(512, 512));
    assert_eq!(project.inspect("t.png")["format"], "bc7");
}

#[test]
fn a_painted_icon_is_exact_and_one_too_large_for_that_warns_of_its_damage() {
    let painted = |side: u32| {
        let (mut picture, mut random) = (icons(side, 30), fastrand::Rng::with_seed(5));
        for texel in picture.pixels_mut() {
            for level in &mut texel.0[..3] {
                *level = level.saturating_add(random.u8(..14));
            }
        }
        picture
    };
    for platform in [BC, PHONE] {
        let project = cooked(platform, "", &painted(300));
        assert!(worst_error(&project, "t.png", &painted(300)) <= 4);
    }
    let coarse = format!("{ASTC}\nastc_block = \"8x8\"");
    let project = project(&coarse, &[("*", "quality = \"draft\"")]);
    project.write("t.png", png(&painted(510)));
    assert_eq!(project.cook()["diagnostics"][0]["code"], "texture-degraded");
}

#[test]
fn a_photograph_stays_compressed_and_capped_and_draws_no_warning() {
    let project = project(PHONE, &[]);
    project.write("rock.png", png(&photograph(512, 300, 28)));
    assert_eq!(project.cook()["diagnostics"], json!([]));
    let facts = project.inspect("rock.png");
    let keys = ["format", "width", "height", "source_width", "source_height", "guessed"];
    assert_eq!(json!(keys.map(|key| &facts[key])), json!(["astc-6x6", 256, 150, 512, 300, null]));
}

#[test]
fn a_large_palette_keeps_the_smallest_blocks_that_hold_it_without_stretching() {
    let palette = gradient_palette(256, 32);
    for (platform, format) in [(BC, "bc7"), (ASTC_6X6, "astc-4x4")] {
        let project = project(platform, &[]);
        project.write("palette.png", png(&palette));
        project.write("a.material.toml", "[textures]\ncolor = \"palette.png\"");
        project.cook();
        assert_eq!(project.inspect("palette.png#color")["format"], format);
        assert!(worst_error(&project, "palette.png#color", &palette) <= 4);
    }
}

#[test]
fn an_embedded_palette_and_repeating_pixel_art_keep_every_colour() {
    for platform in [BC, ASTC_6X6] {
        for (folder, side, colors) in [("palette-texture", 8, 64), ("pixel-art-stretched", 10, 2)] {
            let project = case(platform, folder);
            let file = fs::read(project.source("a.glb")).unwrap();
            let start = file.windows(4).position(|bytes| bytes == b"\x89PNG").unwrap();
            let source = image::load_from_memory(&file[start..]).unwrap().into_rgba8();
            let assets = project.list();
            let texture = assets.iter().find(|asset| asset["kind"] == "texture").unwrap();
            let found = stored(&project, texture["name"].as_str().unwrap());
            let distinct: std::collections::HashSet<_> = found.pixels().collect();
            assert_eq!((found.width(), distinct.len()), (side, colors), "{folder}");
            assert_eq!(found, source);
        }
    }
}

#[test]
fn atlases_and_arrays_of_sprites_are_exact() {
    let sprite = pixel_art(250, 30, 1);
    let project = project(PHONE, &[]);
    project.write("a.png", png(&sprite));
    project.write("b.png", png(&photograph(250, 30, 9)));
    project.write("atlas.texture.toml", "[atlas]\nsprites = [\"a.png\", \"b.png\"]");
    project.write("array.texture.toml", "layers = [\"a.png\", \"a.png\"]");
    project.cook();
    let rectangle = &project.inspect("atlas.texture.toml")["sprites"]["a"];
    let [left, top] = ["x", "y"].map(|key| rectangle[key].as_u64().unwrap() as u32);
    let atlas = mip(&project, "atlas.texture.toml", 0);
    let array = mip(&project, "array.texture.toml", 0);
    for (x, y, texel) in sprite.enumerate_pixels().filter(|(.., texel)| texel[3] > 0) {
        assert_eq!([atlas[(left + x, top + y)], array[(x, 30 + y)]], [*texel; 2]);
    }
}

#[test]
fn clear_texels_beside_an_exact_sprite_take_its_colour() {
    let sprite = paint(8, 8, |x, _| if x < 4 { [200, 50, 0, 255] } else { [0; 4] });
    let project = cooked(BC, "", &sprite);
    assert_eq!(stored(&project, "t.png")[(4, 4)].0, [200, 50, 0, 0]);
}

#[test]
fn rules_win_over_the_guess() {
    let art = pixel_art(64, 64, 1);
    let cases = [
        (BC, "format = \"bc7\"", &art, json!(["bc7", 64])),
        (ASTC, "astc_block = \"8x8\"", &art, json!(["astc-8x8", 64])),
        (BC, "exact = false", &art, json!(["bc7", 64])),
        (BC, "max_size = 32", &art, json!(["rgba8", 32])),
        (PHONE, "exact = true", &photograph(300, 99, 28), json!(["rgba8", 300])),
    ];
    for (platform, keys, picture, expected) in cases {
        let facts = cooked(platform, keys, picture).inspect("t.png");
        assert_eq!(json!([facts["format"], facts["width"]]), expected, "{keys}");
    }
}

#[test]
fn art_that_a_device_may_refuse_is_shrunk_with_a_warning() {
    let project = project(PHONE, &[]);
    project.write("strip.png", png(&pixel_art(8192, 8, 2)));
    assert_eq!(project.cook()["diagnostics"][0]["code"], "texture-shrunk");
    assert_eq!(project.inspect("strip.png")["width"], 4096);
}

#[test]
fn visible_damage_is_a_warning_with_the_remedy() {
    let cases = [
        (BC, "format = \"bc1\", alpha = \"none\"", pixel_art(64, 64, 1), "remove `format`"),
        (BC, "", noise(200), "format = \"rgba\""),
        (ASTC_6X6, "", noise(200), "astc_block = \"4x4\""),
    ];
    for (platform, keys, picture, remedy) in cases {
        let project = project(platform, &[("*", keys)]);
        project.write("t.png", png(&picture));
        let warning = &project.cook()["diagnostics"][0];
        assert_eq!(warning["code"], "texture-degraded");
        assert!(warning["message"].as_str().unwrap().contains(remedy), "{warning}");
    }
}

#[test]
fn the_psnr_counts_what_resampling_loses() {
    // Stripes of 100 and 140 average to 120, which is 20 levels from every texel.
    let stripes = paint(64, 64, |x, _| [0, 0, 0, 255].map(|a: u8| a.max(100 + 40 * (x % 2) as u8)));
    let expected = 20.0 * (255.0f64 / 20.0).log10();
    let keys = "role = \"data\", wrap = \"repeat\", max_size = 32";
    let file = cooked(BC, "role = \"data\", format = \"bc7\", wrap = \"repeat\"", &stripes);
    let kept = project(BC, &[("*", keys)]);
    kept.write("t.png", file.export("t.png", "dds", &[]));
    kept.cook();
    for project in [cooked(RGBA, keys, &stripes), kept] {
        let facts = project.inspect("t.png");
        assert!((facts["psnr"].as_f64().unwrap() - expected).abs() < 0.3, "{facts}");
        assert_eq!(json!([facts["width"], facts["source_width"]]), json!([32, 64]));
    }

    let art = pixel_art(10, 10, 1);
    let keys = "format = \"bc7\", wrap = \"repeat\", alpha = \"data\", filter = \"nearest\"";
    let stretched = cooked(BC, keys, &art);
    let found = stored(&stretched, "t.png");
    let sampled = paint(10, 10, |x, y| found[((12 * x + 6) / 10, (12 * y + 6) / 10)].0);
    let recorded = stretched.inspect("t.png")["psnr"].as_f64().unwrap();
    assert!((recorded - psnr(&art, &sampled, 4)).abs() < 1.0, "{recorded}");
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn real_sprites_are_exact() {
    for platform in [BC, PHONE] {
        let project = project(platform, &[]);
        project.copy(&corpus("game/sprites"), "");
        assert_eq!(project.cook()["diagnostics"], json!([]));
        let mut assets = project.list();
        assets.retain(|asset| asset["name"].as_str().unwrap().ends_with(".png"));
        assert_eq!(assets.len(), 50);
        for asset in assets {
            let name = asset["name"].as_str().unwrap();
            let source = image::open(project.source(name)).unwrap().into_rgba8();
            assert!(worst_error(&project, name, &source) <= 4, "{name}");
        }
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn exactness_costs_real_textures_and_models_at_most_five_percent() {
    for platform in [BC, ASTC_6X6] {
        for folder in ["textures", "gltf"] {
            let [guessed, compressed] = ["", "exact = false"].map(|keys| {
                let project = project(platform, &[("**", keys)]);
                project.copy(&corpus(folder), "");
                project.run(&["cook", "--quality", "draft"]).success();
                let textures =
                    project.list().into_iter().filter(|asset| asset["kind"] == "texture");
                let blobs = textures
                    .map(|asset| (asset["hash"].to_string(), asset["bytes"].as_u64().unwrap()));
                std::collections::HashMap::<_, _>::from_iter(blobs).values().sum::<u64>()
            });
            assert!(guessed * 100 <= compressed * 105, "{folder}: {guessed} {compressed}");
        }
    }
}

#[test]
fn the_mips_of_a_palette_keep_its_swatches_apart() {
    let swatches = pixel_art(8, 8, 1);
    let palette = paint(64, 64, |x, y| {
        let [r, g, b, _] = swatches[(x / 8, y / 8)].0;
        [r, g, b, 255]
    });
    let project = cooked(BC, "", &palette);
    for (x, y, texel) in mip(&project, "t.png", 3).enumerate_pixels() {
        assert_eq!(*texel, palette[(8 * x, 8 * y)]);
    }
}
