//! Filtering. Each test fails with a plain average of bytes.

use image::RgbaImage;

use crate::studio::*;

const WHITE: [u8; 4] = [255; 4];
const BLACK: [u8; 4] = [0, 0, 0, 255];

fn checker(even: [u8; 4], odd: [u8; 4]) -> RgbaImage {
    paint(64, 64, |x, y| if (x + y) % 2 == 0 { even } else { odd })
}

#[track_caller]
fn assert_all(image: &RgbaImage, expected: [u8; 4], tolerance: u8) {
    for texel in image.pixels() {
        assert_near(texel.0, expected, tolerance);
    }
}

#[test]
fn a_checker_averages_to_188_in_linear_light() {
    for (platform, keys) in [(RGBA, ""), (RGBA, "wrap = \"repeat\""), (BC, ""), (ASTC, "")] {
        let project = cooked(platform, keys, &checker(WHITE, BLACK));
        for level in [1, 3, 6] {
            assert_all(&mip(&project, "t.png", level), [188, 188, 188, 255], 0);
        }
    }
}

#[test]
fn data_is_averaged_as_numbers() {
    let project = cooked(RGBA, "role = \"data\"", &checker([200, 0, 40, 255], [100, 50, 0, 255]));
    assert_all(&mip(&project, "t.png", 2), [150, 25, 20, 255], 0);
}

#[test]
fn clear_texels_neither_darken_nor_tint() {
    let red = [200, 30, 10, 255];
    let disc = paint(64, 64, |x, y| match (x as i32 - 29).pow(2) + (y as i32 - 34).pow(2) {
        ..300 => red,
        _ => [0, 255 * (x % 2) as u8, 0, 0],
    });
    // A GPU blends clear texels in too, so even those must have the colour.
    for (platform, first, tolerance) in [(RGBA, 1, 0), (BC, 0, 3), (ASTC, 0, 4)] {
        let project = cooked(platform, "exact = false", &disc);
        for level in first..7 {
            for texel in mip(&project, "t.png", level).pixels() {
                assert_near(texel.0, [red[0], red[1], red[2], texel[3]], tolerance);
            }
        }
    }
}

#[test]
fn alpha_that_is_data_weights_nothing() {
    let image = checker([255, 255, 255, 0], [0, 0, 0, 254]);
    for (keys, grey) in [("role = \"data\"", 128), ("alpha = \"data\"", 188), ("", 0)] {
        let project = cooked(RGBA, keys, &image);
        assert_all(&mip(&project, "t.png", 1), [grey, grey, grey, 127], 1);
    }
}

fn coverage(image: &RgbaImage, cutoff: f64) -> f64 {
    let passing = image.pixels().filter(|texel| f64::from(texel[3]) / 255.0 >= cutoff);
    passing.count() as f64 / image.pixels().len() as f64
}

#[track_caller]
fn assert_coverage_holds(image: &RgbaImage, cutoff: f64) {
    let coarse_astc = format!("{ASTC}\nastc_block = \"8x8\"");
    for (platform, format) in
        [(RGBA, "auto"), (BC, "auto"), (BC, "bc1"), (ASTC, "auto"), (&coarse_astc, "auto")]
    {
        let project =
            cooked(platform, &format!("alpha_cutoff = {cutoff}, format = \"{format}\""), image);
        for level in 1..=(image.width().min(image.height()) / 16).ilog2() {
            let drift = coverage(&mip(&project, "t.png", level), cutoff) - coverage(image, cutoff);
            assert!(drift.abs() <= 0.02, "{platform} {format}, mip {level}: {drift}");
        }
    }
}

#[test]
fn thin_blades_keep_their_coverage() {
    let mut random = fastrand::Rng::with_seed(1);
    let grass = paint(128, 128, |_, y| [40, 160, 30, 255 * u8::from(random.u32(..256) < y)]);
    assert_coverage_holds(&grass, 0.5);
    assert_coverage_holds(&grass, 0.1);
}

#[test]
fn thin_lines_do_not_move_the_cut_in_a_ramp() {
    // Filtering takes the lines on the left below the cutoff. The ramp passes from row 96 on.
    let alpha =
        |x: u32, y: u32| if x < 64 { 255 * u8::from(x.is_multiple_of(4)) } else { 2 * y as u8 };
    let image = paint(128, 128, |x, y| [90, 90, 90, alpha(x, y)]);
    assert_coverage_holds(&image, 0.75);
    let project = cooked(BC, "alpha_cutoff = 0.75", &image);
    for level in 1..=3 {
        let mip = mip(&project, "t.png", level);
        for (x, y, texel) in mip.enumerate_pixels().filter(|(x, ..)| *x >= 64 >> level) {
            assert_eq!(texel[3] >= 192, y >= 96 >> level, "mip {level} at {x}, {y}");
        }
    }
}

#[test]
fn a_mesh_that_filters_to_one_alpha_keeps_its_coverage() {
    let mesh = paint(128, 128, |x, y| [90, 90, 90, 255 * u8::from(x % 2 == 0 && y % 2 == 0)]);
    assert_coverage_holds(&mesh, 0.5);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn real_foliage_keeps_its_coverage() {
    let leaves = image::open(lodestone_testkit::corpus("textures/foliage_cutout.png"));
    assert_coverage_holds(&leaves.unwrap().into_rgba8(), 0.5);
}

#[test]
fn normals_keep_unit_length() {
    // (±0.8, 0.36, 0.48) average to (0, 0.36, 0.48), which points along (0, 0.6, 0.8).
    let facets = checker([230, 173, 189, 255], [25, 173, 189, 255]);
    for platform in [RGBA, BC, ASTC] {
        let project = cooked(platform, "role = \"normal\"", &facets);
        assert_all(&mip(&project, "t.png", 2), [128, 204, 230, 255], 1);
    }
    let short = cooked(RGBA, "role = \"normal\"", &paint(4, 4, |_, _| [128, 166, 179, 255]));
    assert_all(&stored(&short, "t.png"), [128, 204, 230, 255], 1);
}

#[test]
fn a_rule_flips_green() {
    let image = paint(8, 8, |_, _| [128, 204, 230, 255]);
    let project = cooked(BC, "role = \"normal\", flip_green = true", &image);
    assert_all(&mip(&project, "t.png", 0), [128, 51, 230, 255], 1);
}

#[test]
fn a_tiling_texture_filters_across_its_edges() {
    // With no edge, shifting the source by two texels shifts its first mip by one.
    let mut random = fastrand::Rng::with_seed(2);
    let noise = paint(32, 32, |_, _| [random.u8(..), random.u8(..), 0, 255]);
    let shift = |image: &RgbaImage, by: u32| {
        let side = image.width();
        paint(side, side, |x, y| image.get_pixel((x + by) % side, (y + by) % side).0)
    };
    let first_mip = |keys, image: &RgbaImage| mip(&cooked(RGBA, keys, image), "t.png", 1);
    for (keys, tiles) in [("wrap = \"repeat\"", true), ("wrap = \"clamp\"", false)] {
        let same = first_mip(keys, &shift(&noise, 2)) == shift(&first_mip(keys, &noise), 1);
        assert_eq!(same, tiles);
    }
}

#[test]
fn a_ramp_stays_straight_up_to_a_clamped_edge() {
    let ramp = paint(32, 4, |x, _| [8 * x as u8, 0, 0, 255]);
    let project = cooked(RGBA, "role = \"data\"", &ramp);
    for (x, _, texel) in mip(&project, "t.png", 2).enumerate_pixels() {
        assert_eq!(u32::from(texel[0]), 32 * x + 12);
    }
}

#[test]
fn flat_alpha_stays_exact_where_alpha_is_used() {
    let mut random = fastrand::Rng::with_seed(3);
    let image = paint(96, 96, |x, y| {
        let alpha = [255, 0, 100][(x / 24 + y / 24) as usize % 3];
        let grey = random.u8(..200);
        [grey, grey + 20, grey + random.u8(..4), alpha]
    });
    let large_astc = format!("{ASTC}\nastc_block = \"6x6\"");
    for platform in [BC, ASTC, &large_astc] {
        for keys in ["", "bleed = false", "quality = \"draft\"", "quality = \"best\"", "rdo = 3"] {
            let found = stored(&cooked(platform, keys, &image), "t.png");
            for (source, found) in image.pixels().zip(found.pixels()) {
                assert!(source[3] == 100 || source[3] == found[3], "{platform} {keys}");
            }
        }
    }
}

#[test]
fn an_opaque_texture_is_marked_and_can_be_exactly_255() {
    let mut random = fastrand::Rng::with_seed(4);
    let image = paint(64, 64, |_, _| {
        let grey = random.u8(..128);
        [grey, 2 * grey, grey + 9, 255]
    });
    let least_alpha = |keys| {
        let project = cooked(BC, keys, &image);
        assert_eq!(project.inspect("t.png")["opaque"], true);
        stored(&project, "t.png").pixels().map(|texel| texel[3]).min()
    };
    assert_eq!(least_alpha("exact = false"), Some(254));
    assert_eq!(least_alpha("exact = false, exact_alpha = true"), Some(255));
}

#[test]
fn premultiplying_happens_in_linear_light() {
    let project = cooked(RGBA, "premultiply = true", &paint(4, 4, |_, _| [255, 0, 255, 128]));
    assert_eq!(project.inspect("t.png")["premultiplied"], true);
    for level in [0, 2] {
        assert_all(&mip(&project, "t.png", level), [188, 0, 188, 128], 0);
    }
}
