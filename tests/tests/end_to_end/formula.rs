//! With `--tonemap none`, a matte voxel is sRGB(exposure × (emit + albedo × irradiance / π)).

use std::f32::consts::PI;

use lodestone_tests::{DESKTOP, Studio, assert_near, srgb, studio};

const ALBEDO: [f32; 3] = [0.8, 0.5, 0.2];
const SKY: [f32; 3] = [0.2, 0.3, 0.5];

/// Flat ground sees the whole sky and none of itself, so its irradiance is π × sky, plus the sun's
/// times the cosine.
fn ground(lights: &str, emit: [f32; 3]) -> Studio {
    let studio = studio!(DESKTOP);
    let world = format!(
        "{lights}
        [materials]
        ground = {{ color = {ALBEDO:?}, emit = {emit:?} }}
        [[layers]]
        box = {{ min = [0, 0, 0], max = [16, 1, 16], material = 'ground' }}"
    );
    studio.write("ground.world.toml", world);
    studio.cook();
    studio
}

fn sky() -> String {
    format!("sky = {{ color = {SKY:?} }}")
}

fn centre(studio: &Studio, camera: &str, more_args: &[&str]) -> [u8; 3] {
    let args = [&["--tonemap=none", "--camera", camera], more_args].concat();
    studio.screenshot("ground.world.toml", &args).centre()
}

const DOWN: &str = "8,5,8,0,-90";

#[test]
fn ground_under_a_sky_is_albedo_times_sky_at_any_exposure_and_angle() {
    let studio = ground(&sky(), [0.0; 3]);
    for (exposure, camera) in [(1.0, DOWN), (0.25, DOWN), (4.0, "8,2,14,0,-10")] {
        let expected = [0, 1, 2].map(|c| srgb(exposure * ALBEDO[c] * SKY[c]));
        let found = centre(&studio, camera, &["--exposure", &exposure.to_string()]);
        assert_near(found, expected, 1);
    }
    assert_near(centre(&studio, "8,5,8,0,60", &[]), SKY.map(srgb), 1);
}

#[test]
fn sun_sky_and_emission_add_and_each_has_a_gain() {
    let (sun, cosine, emit) = ([2.0, 1.5, 1.0], 0.8, [0.1, 0.0, 0.3]);
    let lights = format!("{}\nsun = {{ direction = [3, -4, 0], color = {sun:?} }}", sky());
    let studio = ground(&lights, emit);
    let commands = ["", "gain sun 0.5", "gain sky 0", "gain ground 2"];
    let gains = [[1.0; 3], [0.5, 1.0, 1.0], [0.5, 0.0, 1.0], [0.5, 0.0, 2.0]];
    let path = commands.map(|command| format!("{DOWN}; {command}"));
    let flight = studio.fly("ground.world.toml", &path, &["--tonemap=none"]);
    for (frame, [sun_gain, sky_gain, emit_gain]) in flight.frames.iter().zip(gains) {
        let irradiance = |c: usize| sun_gain * sun[c] * cosine + sky_gain * PI * SKY[c];
        let expected =
            [0, 1, 2].map(|c| srgb(emit_gain * emit[c] + ALBEDO[c] * irradiance(c) / PI));
        assert_near(frame.centre(), expected, 1);
    }
}

#[test]
fn no_light_means_black_until_the_headlamp_is_on() {
    let studio = ground("", [0.0; 3]);
    let dark = studio.screenshot("ground.world.toml", &[]);
    assert_eq!(dark.share(|pixel| pixel == [0; 3]), 1.0);
    let [red, green, blue] = centre(&studio, DOWN, &["--lamp", "on"]);
    assert!(red > green && green > blue && blue > 20, "{red} {green} {blue}");
}
