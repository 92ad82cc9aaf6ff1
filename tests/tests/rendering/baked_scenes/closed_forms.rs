//! Light whose amount is known.

use std::f32::consts::PI;

use lodestone_runtime::glam::{Quat, Vec3};
use lodestone_tests::{DESKTOP, assert_near};

use super::{BAKE, SCENE, Stage, floor, lamp, object, project};
use crate::{
    environment::{panorama, radiance},
    rig::levels,
};

const SUN: &str = "sun = { direction = [0, -1, 0], color = [2, 2, 2] }\n";

fn grey(irradiance: f32) -> [u8; 3] {
    levels([irradiance / PI; 3])
}

#[test]
fn open_ground_has_the_whole_sky_and_the_sun() {
    let look =
        "sky.color = [0.1, 0.2, 0.3]\nsun = { direction = [0.6, -0.8, 0], color = [1, 1, 1] }\n";
    let mut stage = Stage::new(&[BAKE, look, &floor("white", 6.0)].concat());
    for x in [0.0, 2.7] {
        assert_near(stage.on_floor(x, 1.0), levels([0.1, 0.2, 0.3].map(|sky| sky + 0.8 / PI)), 2);
    }
}

#[test]
fn a_wall_takes_the_side_of_a_turned_environment_that_it_faces() {
    let wall = object("square", "white", [0.0; 3], [2.0; 3]) + "rotation = [90, 0, 0]\n";
    let sky = "sky = { environment = 'sky.exr', rotation = 90, intensity = 0.5 }\n";
    let studio = project(DESKTOP, &[BAKE, sky, &wall].concat());
    panorama().save(studio.source("sky.exr")).unwrap();
    // Under a sky that is linear in the direction, a surface takes its value at two thirds of the normal.
    let expected = 0.5 * radiance(Quat::from_rotation_y(-PI / 2.0) * Vec3::Z * (2.0 / 3.0));
    assert_near(Stage::of(studio).draw(Vec3::Z, Vec3::ZERO).centre(), levels(expected), 3);
}

#[test]
fn a_small_emitter_falls_off_with_the_fourth_power_of_the_cosine() {
    let emitter = object("square", "glow", [0.0, 2.0, 0.0], [0.25; 3]) + "rotation = [180, 0, 0]\n";
    let mut stage = Stage::new(&[BAKE, &floor("white", 8.0), &emitter].concat());
    for x in [0.0, 1.0, 2.0, 3.0] {
        let squared: f32 = 4.0 + x * x;
        assert_near(stage.on_floor(x, 0.0), grey(40.0 * 0.0625 * 4.0 / (squared * squared)), 3);
    }
}

#[test]
fn a_lamp_counts_once_casts_a_shadow_and_shines_out_of_its_bulb() {
    let bulb = object("box", "black", [0.0, 2.0, 0.0], [0.15; 3]);
    let screen = object("square", "black", [2.0, 1.0, 0.0], [2.0, 1.0, 2.0]);
    let mut stage = Stage::new(
        &[BAKE, &floor("white", 10.0), &lamp([0.0, 2.0, 0.0], 4.0), &bulb, &screen].concat(),
    );
    for x in [0.0, -1.0, -3.0f32] {
        assert_near(stage.on_floor(x, 0.0), grey(4.0 * 2.0 / (4.0 + x * x).powf(1.5)), 3);
    }
    assert_eq!(stage.on_floor(4.0, 0.0), [0; 3]);
}

#[test]
fn glass_tints_light_and_holes_and_objects_with_no_shadows_let_it_through() {
    let pane = |material, x| object("square", material, [x, 1.0, 0.0], [4.0, 1.0, 4.0]);
    let panes =
        [pane("red_glass", -5.0), pane("lattice", 0.0), pane("black", 5.0) + "shadows = false\n"];
    let studio = project(DESKTOP, &[BAKE, SUN, &floor("white", 16.0), &panes.concat()].concat());
    studio.write(
        "lattice.material.toml",
        "color = [0, 0, 0]\nalpha = 'mask'\ntextures.color = 'half.png'",
    );
    let half = image::RgbaImage::from_fn(32, 32, |x, _| {
        image::Rgba([255, 255, 255, if x < 16 { 255 } else { 0 }])
    });
    half.save(studio.source("half.png")).unwrap();
    let mut stage = Stage::of(studio);
    // Head on, the 4 % of sunlight that a rough dielectric mirrors mostly goes elsewhere.
    assert_near(stage.on_floor(-5.0, 0.0), levels([0.5 * 2.0 / PI, 0.0, 0.0]), 4);
    assert_eq!(stage.on_floor(-1.0, 0.0), [0; 3]);
    assert_near(stage.on_floor(1.0, 0.0), grey(2.0), 4);
    assert_near(stage.on_floor(5.0, 0.0), grey(2.0), 4);
}

#[test]
fn a_textured_and_tinted_floor_colours_the_ceiling() {
    let ground = object("square", "painted", [0.0; 3], [12.0; 3]) + "tint = [1, 0.5, 1]\n";
    let ceiling = object("square", "white", [0.0, 0.5, 0.0], [1.0; 3])
        + "rotation = [180, 0, 0]\nshadows = false\n";
    let studio = project(DESKTOP, &[BAKE, SUN, &ground, &ceiling].concat());
    studio.write("painted.material.toml", "textures.color = 'yellow.png'");
    image::RgbImage::from_pixel(8, 8, image::Rgb([255, 255, 0]))
        .save(studio.source("yellow.png"))
        .unwrap();
    let seen = Stage::of(studio).draw([0.0, 0.1, 0.05], [0.0, 0.5, 0.0]).centre();
    let expected = levels([2.0 / PI, 1.0 / PI, 0.0]);
    assert_near([seen[0], seen[1], 0], expected, 3);
    assert!(seen[2] < 20, "{seen:?}");
}

/// Through the viewer, which decodes ASTC where the adapter cannot.
#[test]
fn a_dim_corner_beside_a_bright_lamp_has_no_bands_on_any_platform() {
    let platforms = ["rgba", "bc", "astc"];
    let pipeline: String =
        platforms.map(|name| format!("[platforms.{name}]\ntextures = '{name}'\n")).concat();
    let studio =
        project(&pipeline, &[BAKE, &floor("white", 16.0), &lamp([-7.0, 0.5, 0.0], 30.0)].concat());
    studio.cook();
    let [exact, compressed @ ..] = platforms.map(|name| {
        let built = format!("--built=assets-built/{name}");
        studio
            .screenshot(SCENE, &[&built, "--camera=4,5,0,0,-89", "--exposure=40", "--tonemap=none"])
    });
    assert!(exact.mean()[0] > 80.0, "{exact:?}");
    // One and a half of ASTC's steps of 4 % are 5 levels in the brightest pixels.
    for picture in compressed {
        assert!(
            picture.difference(&exact) < 1.0 && super::largest_difference(&picture, &exact) <= 5
        );
    }
}
