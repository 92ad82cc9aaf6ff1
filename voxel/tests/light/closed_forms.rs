use std::f32::consts::PI;

use lodestone_formats::{chunk::Facing, world::LightGroup};
use lodestone_voxel::{Bounds, Gains, bake::Settings};

use crate::scenes::*;

#[test]
fn open_ground_gets_pi_times_the_sky_and_all_of_the_sun() {
    let lit = Lit::of(&bake(&day(), &boxes(&[([-8, 0, -8], [40, 4, 40], ROCK)])));
    for (x, z) in [(-8, -8), (0, 0), (31, 32), (39, 5)] {
        let expected = [0.4, 0.6, 1.0].map(|sky| PI * sky);
        assert_near(lit.irradiance([x, 3, z], Facing::PosY), expected, 0.005);
        assert_eq!(lit.sun([x, 3, z], Facing::PosY), [1.0; 3]);
        assert_eq!(lit.sun([x, 0, z], Facing::NegY), [0.0; 3]);
    }
}

#[test]
fn a_wall_sees_half_sky_and_half_sunlit_ground() {
    let grid = boxes(&[([-80, 0, -80], [80, 1, 80], ROCK), ([0, 1, 0], [1, 5, 1], SOOT)]);
    let sun = night().sun([0.0, -1.0, 0.0], [4.0; 3]);
    let lit = Lit::of(&bake(&sun.sky([1.0; 3]), &grid));
    // The ground's radiance is 0.5 × (π + 4) / π.
    let expected = (PI + 0.5 * (PI + 4.0)) / 2.0;
    assert_near(lit.irradiance([0, 3, 0], Facing::PosX), [expected; 3], 0.04);
}

/// The irradiance from a unit square of radiance 1 at `height` above a parallel plane, at `(x, z)`
/// from under its centre. The form factor of a rectangle from under one corner is a closed form.
fn under_square(height: f32, x: f32, z: f32) -> f32 {
    let corner = |a: f32, b: f32| {
        let term = |a: f32, b: f32| a / a.hypot(height) * (b / a.hypot(height)).atan();
        (term(a, b) + term(b, a)) / 2.0
    };
    corner(x + 0.5, z + 0.5) - corner(x - 0.5, z + 0.5) - corner(x + 0.5, z - 0.5)
        + corner(x - 0.5, z - 0.5)
}

#[test]
fn a_small_emitter_falls_off_as_its_form_factor() {
    for height in [5, 9, 13] {
        let grid = boxes(&[
            ([-40, -1, -12], [40, 0, 12], SOOT),
            ([-1, height, -1], [2, height + 2, 2], SOOT),
            ([0, height, 0], [1, height + 1, 1], LAMP),
        ]);
        let lit = Lit::of(&bake(&night(), &grid));
        for x in [0, 2, 5, 8] {
            let factor = under_square(height as f32, x as f32, 0.0);
            let found = lit.irradiance([x, -1, 0], Facing::PosY);
            // Corners average their faces, which flattens the peak under the nearest lamp.
            let share = if height == 5 { 0.09 } else { 0.035 };
            assert_near(found, LAMP_RADIANCE.map(|c| c * factor), share);
        }
        assert_eq!(lit.irradiance([36, -1, 0], Facing::PosY), [0.0; 3]);
    }
}

#[test]
fn a_glowing_room_sums_the_series_of_its_bounces() {
    let grid = boxes(&[([27; 3], [37; 3], GLOW), ([28; 3], [36; 3], AIR)]);
    for bounces in [0, 3, 8] {
        let mut settings = Settings::normal();
        settings.bounces = bounces;
        let lit = Lit::of(&bake(&night().settings(settings), &grid));
        let expected = PI * (2.0 - 0.5f32.powi(bounces as i32));
        let mut mean = 0.0;
        for cell in Bounds::new([28, 27, 28], [36, 28, 36]).cells() {
            let found = lit.irradiance(cell, Facing::PosY);
            assert_near(found, [expected; 3], 0.08);
            mean += found[0] / 64.0;
        }
        assert_near([mean; 3], [expected; 3], 0.01);
    }
}

#[test]
fn glass_filters_sun_sky_and_lamps_once_however_thick() {
    let filtered = |light: [f32; 3]| [0, 1, 2].map(|c| light[c] * PANE_COLOR[c]);
    for thickness in [1, 3] {
        let grid = boxes(&[
            ([0, 0, 0], [13, 1, 13], SOOT),
            ([0, 1, 0], [13, 4 + thickness, 13], PANE),
            ([1, 1, 1], [12, 4, 12], AIR),
        ]);
        let lit = Lit::of(&bake(&day(), &grid));
        let sky = filtered([0.4, 0.6, 1.0].map(|sky| PI * sky));
        assert_near(lit.irradiance([6, 0, 6], Facing::PosY), sky, 0.01);
        assert_near(lit.sun([6, 0, 6], Facing::PosY), PANE_COLOR, 0.01);
        assert_near(lit.sun([12, 0, 6], Facing::PosY), PANE_COLOR, 0.01);
    }
    let under = |material| {
        let grid = boxes(&[
            ([0, 0, 0], [9, 1, 9], SOOT),
            ([0, 3, 0], [9, 5, 9], material),
            ([4, 8, 4], [5, 9, 5], LAMP),
        ]);
        Lit::of(&bake(&night(), &grid)).irradiance([4, 0, 4], Facing::PosY)
    };
    assert_near(under(PANE), filtered(under(AIR)), 0.01);
}

#[test]
fn gains_give_the_light_of_a_bake_with_other_brightnesses() {
    let grid = ruins([0; 3]);
    let mut gains = Gains::default();
    gains.set(LightGroup::SKY, 0.25);
    gains.set(LightGroup::SUN, 0.0);
    gains.set(LightGroup::of_emitter(0), 2.0);
    let mixed = Lit::with(&bake(&day(), &grid), &gains, 0);

    let mut materials = materials();
    materials[2].emit = LAMP_RADIANCE.map(|c| 2.0 * c);
    let other = lodestone_voxel::bake::Bake::new("test", materials).sky([0.1, 0.15, 0.25]);
    let rebaked = Lit::of(&bake(&other, &grid));
    for &(cell, facing) in rebaked.0.keys() {
        let expected = rebaked.irradiance(cell, facing);
        assert_near(mixed.irradiance(cell, facing), expected, 0.01);
    }
}
