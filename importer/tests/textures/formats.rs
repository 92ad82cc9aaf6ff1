//! Output formats, sizes and the settings that choose them.

use lodestone_formats::codec::Codec;
use serde_json::json;

use crate::studio::*;

#[test]
fn each_role_has_its_format_on_each_family() {
    let roles = ["color", "data", "normal", "mask", "hdr"];
    let families = [
        (BC, ["bc7", "bc7", "bc5", "bc4", "bc6h"]),
        (ASTC, ["astc-4x4", "astc-4x4", "astc-4x4", "astc-4x4", "rgb9e5"]),
        (ASTC_HDR, ["astc-4x4", "astc-4x4", "astc-4x4", "astc-4x4", "astc-4x4-hdr"]),
        (RGBA, ["rgba8", "rgba8", "rgba8", "rgba8", "rgba16f"]),
    ];
    let image = paint(64, 32, |x, y| {
        let [x, y] = [x as f32 / 64.0 - 0.5, y as f32 / 64.0 - 0.25];
        let normal = [x, y, (1.0 - x * x - y * y).sqrt(), 1.0];
        normal.map(|value| (value * 127.5 + 128.0) as u8)
    });
    let grey = paint(64, 32, |x, y| [image.get_pixel(x, y)[0]; 4]);
    for (platform, formats) in families {
        for (role, format) in roles.into_iter().zip(formats) {
            let project = cooked(platform, &format!("role = \"{role}\""), &image);
            let facts = project.inspect("t.png");
            assert_eq!(
                json!([facts["format"], facts["srgb"], facts["mips"]]),
                json!([format, role == "color", 7])
            );
            let expected = if role == "mask" { &grey } else { &image };
            let quality = psnr(expected, &mip(&project, "t.png", 0), 3);
            assert!(quality > 42.0, "{role} as {format}: {quality}");
        }
    }
}

#[test]
fn odd_sizes_are_padded_and_leave_the_picture_alone() {
    let sizes = [[1, 1], [2, 3], [5, 1], [13, 7], [1, 67], [61, 50]];
    let blocks = ["4x4", "5x4", "5x5", "6x5", "6x6", "8x5", "8x6", "8x8"];
    let astc = blocks.map(|block| (ASTC, format!("astc_block = \"{block}\""), block, 3));
    let bc = [("bc1", 3), ("bc4", 1), ("bc5", 2), ("bc7", 3)];
    let bc = bc.map(|(format, channels)| (BC, format!("format = \"{format}\""), "4x4", channels));
    for (platform, keys, block, channels) in bc.into_iter().chain(astc) {
        let project = project(platform, &[("*", &format!("role = \"data\", {keys}"))]);
        for [width, height] in sizes {
            project.write(&format!("{width}x{height}.png"), png(&waves(width, height)));
        }
        project.cook();
        let block = [0, 2].map(|at| u32::from(block.as_bytes()[at] - b'0'));
        for [width, height] in sizes {
            let name = format!("{width}x{height}.png");
            let found = stored(&project, &name);
            let padded = (width.next_multiple_of(block[0]), height.next_multiple_of(block[1]));
            assert_eq!(found.dimensions(), padded);
            let quality = psnr(&waves(width, height), &found, channels);
            assert!(quality > 34.0, "{name} {keys}: {quality}");
            assert_eq!(mip(&project, &name, 0).dimensions(), (width, height));
            let scale = project.inspect(&name)["uv_scale"][0].as_f64().unwrap();
            assert!((scale * f64::from(padded.0) - f64::from(width)).abs() < 1e-4);
        }
    }
}

#[test]
fn an_axis_that_repeats_is_stretched_and_still_tiles() {
    let wave = |x: u32, width: u32| {
        let turn = (x as f32 + 0.5) / width as f32 * std::f32::consts::TAU;
        [(128.0 + 120.0 * turn.sin()) as u8, 0, 0, 255]
    };
    let keys = "role = \"mask\", wrap_u = \"repeat\", exact = false";
    let project = cooked(BC, keys, &paint(61, 6, |x, _| wave(x, 61)));
    assert_eq!(project.inspect("t.png")["uv_scale"], json!([1.0, 0.75]));
    for (x, _, texel) in stored(&project, "t.png").enumerate_pixels() {
        assert_near(texel.0, wave(x, 64), 4);
    }
}

#[test]
fn the_widest_picture_stays_within_16384_at_any_block_size() {
    let project = cooked(ASTC, "astc_block = \"6x6\", quality = \"draft\"", &waves(16384, 2));
    let facts = project.inspect("t.png");
    assert_eq!(json!([facts["width"], facts["stored_width"]]), json!([16384, 16380]));
}

#[test]
fn a_rule_keeps_pixel_art_sharp_under_a_platforms_defaults() {
    let platform = format!("{ASTC}\nastc_block = \"8x8\"\nmax_texture_size = 16");
    let keys = "format = \"rgba\", max_size = 4096, filter = \"nearest\", mips = false";
    let project = project(&platform, &[("ui/*", keys), ("*", "format = \"bc1\"")]);
    let art = paint(50, 25, |x, y| [(x * y) as u8, 255 * (x % 2) as u8, 7, 255 * (y % 2) as u8]);
    project.write("ui/art.png", png(&art));
    project.write("wall.png", png(&waves(50, 25)));
    project.cook();
    assert_eq!(stored(&project, "ui/art.png"), art);
    let (ui, wall) = (project.inspect("ui/art.png"), project.inspect("wall.png"));
    assert_eq!(json!([ui["filter"], ui["mips"]]), json!(["nearest", 1]));
    assert_eq!(json!([wall["format"], wall["width"], wall["height"]]), json!(["astc-8x8", 16, 8]));
}

#[test]
fn an_astc_normal_has_x_in_red_and_y_in_alpha() {
    let project = cooked(ASTC, "role = \"normal\"", &paint(4, 4, |_, _| [204, 128, 230, 255]));
    assert_eq!(project.inspect("t.png")["channels"], "normal-ra");
    assert_near(stored(&project, "t.png").get_pixel(1, 1).0, [204, 204, 204, 128], 1);
}

#[test]
fn hdr_survives_compression_and_bad_floats_do_not_spread() {
    let light = |x: u32, y: u32| match (x, y) {
        (0, 0) => [f32::NAN, -5.0, f32::INFINITY],
        _ => [900.0 + x as f32, 40.0, 0.02],
    };
    for platform in [BC, ASTC_HDR] {
        let compressed = project(platform, &[]);
        compressed.write("sun.exr", exr(32, 32, light));
        compressed.cook();
        // Cooking the exported blocks as half floats decodes them without clamping.
        let plain = project(RGBA, &[]);
        plain.write("sun.ktx2", compressed.export("sun.exr", "ktx2", &[]));
        plain.cook();
        let texels = floats(&levels(&plain, "sun.ktx2")[0]);
        assert!(texels.as_flattened().iter().all(|value| value.is_finite() && *value >= 0.0));
        for (found, expected) in texels[20 * 32 + 20].into_iter().zip(light(20, 20)) {
            assert!((found / expected - 1.0).abs() < 0.05, "{platform}: {found} for {expected}");
        }
    }
}

#[test]
fn hdr_on_a_phone_is_within_half_a_step_of_its_brightest_channel() {
    let light = |x: u32, y: u32| match (x, y) {
        (0, 0) => [f32::NAN, -5.0, 3.0],
        _ => [(x as f32 - 12.0).exp2(), y as f32 / 8.0, 0.25],
    };
    let phone = project(ASTC, &[]);
    phone.write("sun.exr", exr(28, 32, light));
    phone.cook();
    let top = &levels(&phone, "sun.exr")[0];
    assert_eq!(top.len(), 28 * 32 * 4);
    for (index, &texel) in (0..).zip(top.as_chunks().0) {
        // The format's definition, in EXT_texture_shared_exponent.
        let word = u32::from_le_bytes(texel);
        let step = ((word >> 27) as f32 - 24.0).exp2();
        let expected = light(index % 28, index / 28).map(|value| value.max(0.0));
        assert!(step <= expected.into_iter().fold(0.0, f32::max) / 256.0);
        for (shift, expected) in [0, 9, 18].into_iter().zip(expected) {
            let found = (word >> shift & 511) as f32 * step;
            assert!((found - expected).abs() <= step / 2.0, "{found} for {expected}");
        }
    }
    for name in ["again.ktx2", "again.dds"] {
        phone.write(name, phone.export("sun.exr", &name[6..], &[]));
        phone.cook();
        assert_eq!(levels(&phone, name)[0], *top);
    }
}

#[test]
fn no_source_brings_astc_hdr_to_a_phone_and_none_loses_its_alpha() {
    let capable = cooked(ASTC_HDR, "role = 'hdr'", &waves(32, 16));
    let phone = project(ASTC, &[("*", "astc_block = '6x6'"), ("asked*", "format = 'astc'")]);
    phone.write("blocks.ktx2", capable.export("t.png", "ktx2", &[]));
    phone.write("asked.exr", exr(32, 16, |_, _| [9.0; 3]));
    let flame =
        image::Rgba32FImage::from_fn(32, 16, |x, _| [4.0, 2.0, 1.0, x as f32 / 31.0].into());
    phone.write("flame.exr", file(flame, image::ImageFormat::OpenExr));
    phone.cook();
    let formats =
        ["blocks.ktx2", "flame.exr", "asked.exr"].map(|name| phone.inspect(name)["format"].clone());
    assert_eq!(formats, ["rgb9e5", "rgba16f", "astc-6x6-hdr"]);
}

#[test]
fn bc1_warns_when_it_loses_alpha() {
    let project = project(BC, &[("*", "format = \"bc1\"")]);
    project.write("glass.png", png(&paint(4, 4, |_, _| [9, 9, 9, 200])));
    assert_eq!(project.cook()["diagnostics"][0]["code"], "texture-alpha-reduced");
}

fn grainy(side: u32) -> image::RgbaImage {
    let mut random = fastrand::Rng::with_seed(5);
    let mut image = waves(side, side);
    for texel in image.pixels_mut() {
        texel.0[..3].iter_mut().for_each(|value| *value += random.u8(..4));
    }
    image
}

#[test]
fn the_bytes_do_not_depend_on_the_number_of_threads() {
    let cases = [
        (BC, 1100, "quality = \"draft\""),
        (BC, 96, "rdo = 1, quality = \"best\""),
        (ASTC, 160, ""),
        (ASTC, 600, "rdo = 1, quality = \"draft\""),
    ];
    for (platform, side, keys) in cases {
        let source = png(&grainy(side));
        let hashes = ["1", "5"].map(|jobs| {
            let project = project(platform, &[("*", keys)]);
            project.write("t.png", &source);
            project.run(&["cook", "--jobs", jobs]).success();
            project.inspect("t.png")["hash"].clone()
        });
        assert_eq!(hashes[0], hashes[1]);
    }
}

/// The PSNR of a picture as `format` with this `rdo`, and its size after zstd.
fn with_rdo(image: &image::RgbaImage, format: &str, channels: usize, rdo: f32) -> (f64, usize) {
    let keys = format!("rdo = {rdo:?}, mips = false, role = \"data\", format = \"{format}\"");
    let project = cooked(BC, &keys, image);
    let packed = Codec::Zstd.encode(levels(&project, "t.png").remove(0).into()).1;
    (psnr(image, &stored(&project, "t.png"), channels), packed.len())
}

#[test]
fn rdo_shrinks_packs_and_loses_no_more_than_it_is_allowed() {
    let even = grainy(256);
    // BC4 saves on the blocks that are quieter than the rest, so its grain grows from row to row.
    let (mut uneven, mut random) = (waves(256, 256), fastrand::Rng::with_seed(6));
    for (_, y, texel) in uneven.enumerate_pixels_mut() {
        texel.0[..3].iter_mut().for_each(|value| *value += random.u8(..2 + y as u8 / 10));
    }
    for (image, format, channels) in [(&even, "bc7", 3), (&uneven, "bc5", 2), (&uneven, "bc4", 1)] {
        let [plain, light, heavy] =
            [0.0, 0.5, 2.0].map(|rdo| with_rdo(image, format, channels, rdo));
        let all = format!("{format}: {plain:?} {light:?} {heavy:?}");
        assert!(plain.0 - light.0 <= 0.5 && plain.0 - heavy.0 <= 2.0, "{all}");
        assert!(light.1 < plain.1 && heavy.1 < light.1.min(plain.1 * 9 / 10), "{all}");
    }
}

#[test]
fn rdo_finds_a_price_where_all_blocks_are_alike() {
    let [plain, heavy] = [0.0, 3.0].map(|rdo| with_rdo(&grainy(256), "bc5", 2, rdo));
    assert!(plain.0 - heavy.0 <= 3.0 && heavy.1 < plain.1 * 9 / 10, "{plain:?} {heavy:?}");
}

#[test]
fn a_band_that_was_encoded_on_a_wrong_guess_is_not_used() {
    // The first band is encoded as opaque before the last row shows that the picture is not.
    let mut image = grainy(1100);
    image.get_pixel_mut(500, 1099)[3] = 0;
    let source = png(&image);
    let hashes = ["1", "3"].map(|jobs| {
        let project = project(BC, &[("*", "quality = \"draft\", mips = false")]);
        project.write("t.png", &source);
        project.run(&["cook", "--jobs", jobs]).success();
        project.inspect("t.png")["hash"].clone()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn astc_gains_from_best_and_shrinks_with_rdo() {
    let image = grainy(120);
    for block in ["4x4", "6x6"] {
        let [normal, best, light, heavy] =
            [("normal", 0.0), ("best", 0.0), ("best", 1.0), ("normal", 3.0)].map(
                |(quality, rdo)| {
                    let keys =
                        format!("astc_block = '{block}', quality = '{quality}', rdo = {rdo:?}");
                    let project =
                        cooked(ASTC, &format!("{keys}, exact = false, mips = false"), &image);
                    let packed = Codec::Zstd.encode(levels(&project, "t.png").remove(0).into()).1;
                    (psnr(&image, &stored(&project, "t.png"), 3), packed.len())
                },
            );
        let all = format!("{block}: {normal:?} {best:?} {light:?} {heavy:?}");
        assert!(best.0 > normal.0 && best.0 - light.0 <= 1.0 && normal.0 - heavy.0 <= 3.0, "{all}");
        assert!(light.1 < best.1 && heavy.1 < light.1.min(normal.1 * 9 / 10), "{all}");
    }
}

#[test]
fn a_setting_that_cannot_matter_encodes_nothing_again() {
    let project = cooked(BC, "", &waves(16, 16));
    project.configure(
        "[platforms.only]\ntextures = \"bc\"\nastc_block = \"8x8\"\nmax_texture_size = 64\n",
    );
    assert_eq!(project.cook()["encoded"]["texture"], 0);
}

#[test]
fn bad_settings_are_refused_with_what_is_allowed() {
    let cases = [
        ("astc_block = \"7x7\"", "6x6"),
        ("alpha_cutoff = 128", "from 0 to 1"),
        ("alpha_cutof = 0.5", "alpha_cutoff"),
        ("role = \"colour\"", "color"),
        ("max_size = 0", "at least 1"),
    ];
    for (keys, hint) in cases {
        project(BC, &[("*", keys)]).run(&["cook"]).exits_with(2).says(&[hint]);
    }
}

#[test]
fn the_recorded_psnr_is_that_of_the_decoded_blocks() {
    // The first is measured whole, but for its padding; the second is sampled.
    for (side, tolerance) in [(130, 0.02), (1024, 0.3)] {
        let mut rng = fastrand::Rng::with_seed(1);
        let image = paint(side, side, |x, y| {
            let grain = 1 + (40 * x / side * (y / 16 % 3)) as u8;
            let [r, g, b] = [x / 8, y / 8, 60].map(|level| level as u8 + rng.u8(..grain));
            [r, g, b, 255]
        });
        for platform in [BC, ASTC] {
            let project = cooked(platform, "mips = false", &image);
            let recorded = project.inspect("t.png")["psnr"].as_f64().unwrap();
            let measured = psnr(&image, &mip(&project, "t.png", 0), 3);
            assert!((recorded - measured).abs() < tolerance, "{recorded} {measured}");
        }
    }
}

#[test]
fn a_key_that_no_texture_can_follow_is_a_warning() {
    let warnings = |platform: &str, keys: &str| {
        let project = project(platform, &[("*", keys)]);
        project.write("t.png", png(&waves(16, 16)));
        project.cook()["diagnostics"].to_string()
    };
    let cases = [
        (BC, "flip_green = true", "not a normal map"),
        (BC, "astc_block = \"6x6\"", "not ASTC"),
        (BC, "rdo = 1, format = \"bc1\"", "no RDO"),
        (ASTC, "format = \"bc1\"", "does not read that format"),
        (BC, "role = \"mask\", bleed = false", "not coverage"),
    ];
    for (platform, keys, reason) in cases {
        assert!(warnings(platform, keys).contains(reason), "{keys}");
    }
    assert_eq!(warnings(BC, "format = \"auto\", rdo = 1, bleed = false"), "[]");
}
