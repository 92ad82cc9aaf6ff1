//! Textures that a `*.texture.toml` generates: noise, gradients and masks.

use image::RgbaImage;
use lodestone_testkit::Project;

use crate::studio::*;

const NAME: &str = "t.texture.toml";

const NOISES: [&str; 5] = [
    "kind = 'fractal'",
    "kind = 'fractal'\nridged = true\ncells = [2, 7]",
    "kind = 'cellular'",
    "kind = 'cellular'\nfeature = 'edges'\noctaves = 2",
    "kind = 'midpoint'",
];

fn generate(project: &Project, manifest: &str) -> RgbaImage {
    project.write(NAME, manifest);
    project.cook();
    mip(project, NAME, 0)
}

/// The mean step of red and green from each column to the next, the last being that across the seam.
fn column_steps(picture: &RgbaImage) -> Vec<f32> {
    let (width, height) = picture.dimensions();
    let step = |x: u32, y: u32, channel: usize| {
        picture[(x, y)][channel].abs_diff(picture[((x + 1) % width, y)][channel])
    };
    let mean =
        |x| (0..height).map(|y| f32::from(step(x, y, 0)) + f32::from(step(x, y, 1))).sum::<f32>();
    (0..width).map(|x| mean(x) / height as f32).collect()
}

#[test]
fn noise_has_no_seam_in_any_mip_or_in_its_normals() {
    let project = project(RGBA, &[]);
    for noise in NOISES {
        for texture in ["", "height_to_normal = 12"] {
            generate(&project, &format!("size = [96, 80]\n[noise]\n{noise}\n[texture]\n{texture}"));
            assert_eq!(project.inspect(NAME)["wrap"][0], "repeat");
            for level in 0..3 {
                let picture = mip(&project, NAME, level);
                for picture in [image::imageops::rotate90(&picture), picture] {
                    let mut steps = column_steps(&picture);
                    let (seam, most) =
                        (steps.pop().unwrap(), steps.into_iter().fold(0.0, f32::max));
                    assert!(
                        most > 0.5 && seam < 1.2 * most,
                        "{noise}, {texture}, mip {level}: {seam} and {most}"
                    );
                }
            }
        }
    }
}

#[test]
fn noise_spans_all_levels_and_follows_from_its_seed_alone() {
    let project = project(RGBA, &[]);
    for noise in NOISES {
        let manifest = |seed: u32| format!("size = 64\n[noise]\nseed = {seed}\n{noise}");
        let (other, picture) = (generate(&project, &manifest(2)), generate(&project, &manifest(1)));
        let reds = || picture.pixels().map(|texel| texel[0]);
        assert_eq!([reds().min(), reds().max()], [Some(0), Some(255)], "{noise}");
        assert!(psnr(&picture, &other, 1) < 18.0, "{noise}");
        let recheck = project.run(&["cook", "--recheck", "--jobs=1", "--deny-warnings"]);
        assert!(recheck.status == Some(0) && mip(&project, NAME, 0) == picture);
    }
}

#[test]
fn cells_with_no_jitter_give_the_distance_to_a_regular_grid() {
    let picture =
        generate(&project(RGBA, &[]), "size = 64\nnoise = { kind = 'cellular', jitter = 0 }");
    assert!(
        picture
            .enumerate_pixels()
            .all(|(x, y, texel)| texel[0].abs_diff(picture[(x % 16, y % 16)][0]) <= 1)
    );
    // A square's mean distance from its middle is 0.541 of that of its corner.
    let mean = picture.pixels().map(|texel| f32::from(texel[0])).sum::<f32>() / 4096.0;
    assert!((mean / 255.0 - 0.541).abs() < 0.04, "{mean}");
}

#[test]
fn a_gradient_runs_through_its_colours_and_a_slow_one_has_no_bands() {
    let project = project(RGBA, &[]);
    let ramp = generate(&project, "size = [256, 2]\n[gradient]");
    assert!(
        ramp.enumerate_pixels().all(|(x, _, texel)| texel.0 == [x as u8, x as u8, x as u8, 255])
    );

    let stops = "colors = ['#f00', '#0000ff', '#0000']\nstops = [0, 0.5, 1]";
    let radial = generate(&project, &format!("size = 17\n[gradient]\nkind = 'radial'\n{stops}"));
    let expected = [[255, 0, 0, 255], [128, 0, 128, 255], [0, 0, 255, 255], [0, 0, 255, 128]];
    expected
        .into_iter()
        .zip([8, 10, 12, 14])
        .for_each(|(color, y)| assert_near(radial[(8, y)].0, color, 1));

    // Rounded, this would be five bands, and up to half a level off.
    let slow = generate(&project, "size = [512, 8]\ngradient.colors = ['#101010', '#141414']");
    for block in 0..64 {
        let sum: f32 = (0..64).map(|at| f32::from(slow[(8 * block + at % 8, at / 8)][0])).sum();
        assert!((sum / 64.0 - (16.0 + 4.0 * (8.0 * block as f32 + 3.5) / 511.0)).abs() < 0.05);
    }
}

#[test]
fn the_normals_of_a_slope_too_slight_for_bytes_are_even() {
    // It rises by a quarter of a texel for each, so its normal is (-1, 0, 4) / √17.
    let manifest = "size = [1025, 4]\n[gradient]\n[texture]\nheight_to_normal = 256";
    for texel in generate(&project(RGBA, &[]), manifest).pixels() {
        assert_near(texel.0, [97, 128, 251, 255], 1);
    }
}

#[test]
fn a_mask_cuts_one_picture_out_or_lays_it_over_another() {
    let project = project(RGBA, &[]);
    project.write("red.png", png(&paint(3, 1, |_, _| [200, 0, 0, 255])));
    project.write("grey.png", png(&paint(3, 1, |x, _| [[0, 51, 255][x as usize], 0, 0, 255])));
    project.write("shape.png", png(&paint(3, 1, |x, _| [0, 0, 0, [255, 51, 0][x as usize]])));
    project.write("fade.texture.toml", "size = [3, 1]\n[gradient]");
    let red = |alphas: [u8; 3]| alphas.map(|alpha| [200, 0, 0, alpha]);
    for (keys, expected) in [
        ("by = 'grey.png'", red([0, 51, 255])),
        ("by = 'shape.png'\ninvert = true", red([0, 204, 255])),
        ("by = 'fade.texture.toml'", red([0, 128, 255])),
        (
            "by.gradient = {}\nbackground = '#0000c8'",
            [[0, 0, 200, 255], [100, 0, 100, 255], [200, 0, 0, 255]],
        ),
    ] {
        let picture = generate(&project, &format!("[mask]\nimage = 'red.png'\n{keys}"));
        picture
            .pixels()
            .zip(expected)
            .for_each(|(found, expected)| assert_near(found.0, expected, 1));
    }
    project.write(NAME, "mask = { image = 'red.png', by.mask = { image = 1, by = 'grey.png' } }");
    project.run(&["mv", "grey.png", "masks/grey.png"]).success();
    project.cook();
}

#[test]
fn a_material_takes_generated_maps_in_any_slot() {
    let project = project(BC, &[]);
    project.write("rock.texture.toml", "size = 256\n[noise]");
    project
        .write("bumps.texture.toml", "image = 'rock.texture.toml'\ntexture.height_to_normal = 8");
    let maps = "color = 'rock.texture.toml'\nnormal = 'bumps.texture.toml'\nroughness = 'rock.texture.toml'";
    project.write("rock.material.toml", format!("[textures]\n{maps}"));
    assert_eq!(project.cook()["diagnostics"], serde_json::json!([]));
    assert_eq!(project.inspect("rock.texture.toml#color")["format"], "bc7");
    assert_eq!(project.inspect("bumps.texture.toml#normal")["format"], "bc5");
}

#[test]
fn mistakes_are_named() {
    let project = project(RGBA, &[]);
    for (manifest, words) in [
        ("[noise]\n[gradient]", "one source of pixels"),
        ("[noise]\nkind = 'perlin'", "`fractal`"),
        ("[noise]\noctaves = 99", "from 1 to 16"),
        ("[noise]\njitter = 0.5", "cellular"),
        ("[gradient]\ncolors = ['red', 'blue']", "#rrggbb"),
        ("[gradient]\nstops = [1, 0]", "rising order"),
        ("[gradient]\nfrom = [nan, 0]", "two different places"),
        ("[mask]\nimage = 1\nby.noise.sed = 1", "seed"),
        ("[mask]\nimage = 1\nby = 't.texture.toml'", "made from itself"),
        ("size = 16384\n[noise]", "8192×8192"),
    ] {
        project.write(NAME, manifest);
        project.run(&["cook"]).exits_with(1).says(&[NAME, words]);
    }
}
