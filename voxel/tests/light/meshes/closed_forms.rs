//! Light that can be worked out on paper.

use std::{f32::consts::PI, sync::Arc};

use glam::{Affine2, Mat4, Vec3};
use lodestone_formats::{texture::Wrap, world::LightGroup};
use lodestone_light::mesh::{
    Block, Caster, Effort, Lamp, LampShape, Level, Lights, Line, Material, Opacity, Sky, Solution,
    Texture, TextureMap, Traced, in_turn,
};

use super::sets::*;

const FLOOR: (usize, usize) = (0, 0);

fn soot_floor() -> Set {
    Set::default().with(&[ground(3.0, 0.0)], grey(0.0))
}

/// The irradiance from a parallel rectangle of radiance 1 that spans from straight above a point to
/// `x` and `z`.
fn under_corner(x: f32, z: f32, height: f32) -> f32 {
    let term = |a: f32, b: f32| a / a.hypot(height) * (b / a.hypot(height)).atan();
    0.5 * (term(x, z) + term(z, x))
}

fn under_rectangle(point: Vec3, [left, right]: [f32; 2], half: f32, height: f32) -> f32 {
    let corner = |x: f32, z: f32| under_corner(x - point.x, z - point.z, height);
    corner(right, half) - corner(left, half) - corner(right, -half) + corner(left, -half)
}

/// A picture whose first row is `first` and whose second is `second`.
fn halves(first: [f32; 4], second: [f32; 4]) -> Option<TextureMap> {
    let texels = (0..64 * 64).map(|nth| if nth < 32 * 64 { first } else { second });
    let texture = Arc::new(Texture::new([64, 64], texels));
    Some(TextureMap { texture, uv_set: 0, transform: Affine2::IDENTITY, wrap: [Wrap::Clamp; 2] })
}

#[test]
fn open_ground_gets_the_whole_sky_and_sun() {
    // Far from the origin, turned and mirrored.
    let to = Mat4::from_translation(at(900.0, 50.0, -700.0))
        * Mat4::from_rotation_y(0.7)
        * Mat4::from_scale(at(-1.5, 1.0, 1.0));
    let solved = Set::default().with_moved(&[ground(2.0, 0.0)], grey(0.8), to).solve(sunny());
    let lit = solved.lit(0);
    assert!(lit.light.groups[LightGroup::SUN].is_empty());
    for texel in 0..lit.direction.len() {
        assert_near(lit.light.groups[LightGroup::SKY][texel].rgb()[0], PI, 0.003);
        assert_eq!([lit.light.sun[texel].rgb(), lit.sun_mask[texel].rgb()], [[1.0; 3]; 2]);
        assert!(lit.direction[texel].distance(Vec3::Y * 2.0 / 3.0) < 0.01);
    }
}

#[test]
fn emitters_of_every_size_give_their_form_factor() {
    for (half, height) in [(0.05, 1.0), (0.5, 2.0), (2.5, 0.5)] {
        let solved = soot_floor().with(&[flipped(ground(half, height))], glowing(0.0, 10.0));
        let solved = solved.solve(Lights::default());
        for point in [Vec3::ZERO, at(1.0, 0.0, 0.5), at(-2.0, 0.0, 1.0)] {
            let expected = 10.0 * under_rectangle(point, [-half, half], half, height);
            assert_near(solved.light(FLOOR, point), expected, 0.04);
        }
    }
}

#[test]
fn thousands_of_emissive_triangles_are_as_one() {
    let tiles = (0..1600).map(|nth| {
        let corner = at((nth % 40) as f32 * 0.05 - 1.0, 1.0, (nth / 40) as f32 * 0.05 - 1.0);
        [corner, Vec3::X * 0.05, Vec3::Z * 0.05]
    });
    let mut set = soot_floor().with(&tiles.collect::<Vec<_>>(), glowing(0.0, 1.0));
    set.instances[1].is_given = true;
    let solved = set.solve(Lights::default());
    for step in -10..=10 {
        let point = at(step as f32 * 0.25, 0.0, 0.5);
        assert_near(
            solved.light(FLOOR, point),
            under_rectangle(point, [-1.0, 1.0], 1.0, 1.0),
            0.04,
        );
    }
}

#[test]
fn only_the_bright_half_of_a_textured_emitter_shines() {
    let panel = [at(-1.0, 1.5, -1.0), Vec3::X * 2.0, Vec3::Z * 2.0];
    let mut emit_map = halves([1.0; 4], [0.0; 4]);
    emit_map.as_mut().unwrap().transform =
        Affine2::from_cols_array(&[0.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    let solved = soot_floor().with(&[panel], Material { emit_map, ..glowing(0.0, 1.0) });
    let solved = solved.solve(Lights::default());
    for point in [at(-1.0, 0.0, 0.0), at(1.5, 0.0, 0.5)] {
        assert_near(
            solved.light(FLOOR, point),
            under_rectangle(point, [-1.0, 0.0], 1.0, 1.5),
            0.04,
        );
    }
}

#[test]
fn a_furnace_sums_the_series_of_its_albedo() {
    // The second is a cube that is seen from behind its faces, and gets its albedo from a picture.
    let (min, max) = (Vec3::ZERO, at(3.0, 2.0, 2.0));
    let color_map = halves([0.64; 4], [0.64; 4]);
    let inside_out = Material { is_double_sided: true, color_map, ..glowing(1.0, 1.0) };
    for (walls, material) in [(room(min, max), glowing(0.64, 1.0)), (solid(min, max), inside_out)] {
        let solved = Set::default().with(&walls, material).solve(Lights::default());
        let expected = PI * (1.0 - 0.64f32.powi(Effort::normal().bounces as i32 + 1)) / 0.36;
        let light = &solved.lit(0).light.groups[LightGroup::of_emitter(0)];
        let inside =
            &light[light.len() - solved.set.instances[0].mesh.geometry().lightmap.texels.len()..];
        inside.iter().for_each(|light| assert_near(light.rgb()[1], expected, 0.1));
        assert_near(
            inside.iter().map(|light| light.rgb()[1]).sum::<f32>() / inside.len() as f32,
            expected,
            0.01,
        );

        let (mut seen, line) = (0.0, Line::ray(Vec3::ONE, at(0.3, 0.5, 0.8).normalize()));
        solved
            .solution
            .radiance(&mut Caster::new(&solved.level), line, |_, light| seen += light[1]);
        assert_near(seen, 1.0 + 0.64 * expected / PI, 0.03);
    }
}

#[test]
fn lamps_follow_their_falloff_and_keep_their_groups() {
    let groups = [0, 1, 2].map(LightGroup::of_emitter);
    let [point, spot, distant] =
        groups.map(|group| Lamp::point(at(0.0, 2.0, 0.0), [8.0; 3], group));
    let lamps = vec![
        Lamp { range: 4.0, ..point },
        Lamp { shape: LampShape::Spot { cos_inner: 0.95, cos_outer: 0.7 }, ..spot },
        Lamp { shape: LampShape::Directional, direction: at(0.6, -0.8, 0.0), ..distant },
    ];
    let solved = soot_floor().solve(Lights { lamps, ..Lights::default() });
    for x in [0.0, 1.0, 2.5f32] {
        let (squared, place) = (4.0 + x * x, at(x, 0.0, 0.0));
        let cosine = 2.0 / squared.sqrt();
        let cone = ((cosine - 0.7) / 0.25).clamp(0.0, 1.0).powi(2);
        let plain = 8.0 * cosine / squared;
        let expected = [plain * (1.0 - (squared / 16.0).powi(2)), plain * cone, 8.0 * 0.8];
        for (group, expected) in groups.into_iter().zip(expected) {
            assert_near(solved.light_of(FLOOR, place, |one| one == group).x, expected, 0.015);
        }
    }
}

#[test]
fn the_direction_points_at_a_single_lamp() {
    let lamps = vec![Lamp::point(at(2.0, 2.0, 0.0), [1.0; 3], LightGroup::of_emitter(0))];
    let solved = soot_floor().solve(Lights { lamps, ..Lights::default() });
    let direction = solved.lit(0).direction[solved.taps(FLOOR, Vec3::ZERO)[0].0];
    assert!(direction.distance(at(1.0, 1.0, 0.0).normalize()) < 0.01, "{direction}");
}

#[test]
fn a_small_sun_in_an_environment_map_lights_evenly() {
    // One texel near the top is 200,000 times as bright as the rest.
    let (side, row, column) = (64, 32, 48);
    let mut texels = vec![[0.1; 3]; 6 * side * side];
    texels[(2 * side + row) * side + column] = [20_000.0; 3];
    let [u, v] = [column, row].map(|step| (step as f32 + 0.5) / 32.0 - 1.0);
    let expected = 0.1 * PI + 20_000.0 / 1024.0 / (1.0 + u * u + v * v).powi(2);
    let solved =
        soot_floor().solve(Lights { sky: Sky::cube_map(side, &texels), ..Lights::default() });
    for light in &solved.lit(0).light.groups[LightGroup::SKY] {
        assert_near(light.rgb()[0], expected, 0.01);
    }
}

#[test]
fn glass_tints_once_and_holes_let_light_through() {
    let glass = Material { opacity: Opacity::Glass, ..Material::matte([1.0, 0.2, 0.6]) };
    let blend = Material { opacity: Opacity::Blend, color: [1.0, 0.0, 0.0, 0.5], ..grey(0.0) };
    for (pane, tint) in [(glass, at(1.0, 0.2, 0.6)), (blend, at(0.5, 0.0, 0.0))] {
        let solved =
            soot_floor().with(&solid(at(-4.0, -1.0, -4.0), at(4.0, 1.0, 4.0)), pane).solve(sunny());
        assert!(solved.light_of(FLOOR, Vec3::ZERO, |_| true).abs_diff_eq(tint * PI, 0.02));
        assert!(solved.sun(FLOOR, Vec3::ZERO)[0].abs_diff_eq(tint, 0.005));
    }

    // The half of this roof at negative X is cut out.
    let color_map = halves([0.0; 4], [0.0, 0.0, 0.0, 1.0]);
    let roof = Material { opacity: Opacity::Cutout(0.5), color_map, ..grey(1.0) };
    let solved = soot_floor().with(&[ground(2.0, 1.0)], roof).solve(sunny());
    for (x, sun) in [(-1.5, 1.0), (0.75, 0.0)] {
        let point = at(x, 0.0, 0.0);
        assert_near(
            solved.light(FLOOR, point),
            PI - under_rectangle(point, [0.0, 2.0], 2.0, 1.0),
            0.04,
        );
        assert_eq!(solved.sun(FLOOR, point), [Vec3::splat(sun); 2]);
    }
    // The mask leaves the edge of the shadow, at -0.4, to the shadow map.
    assert_eq!(solved.sun(FLOOR, at(-0.3, 0.0, 0.0))[1], Vec3::ONE);
}

#[test]
fn a_cube_sees_the_sky_above_and_the_ground_below() {
    let set = Set::default().with(&[ground(5.0, 0.0)], grey(0.5));
    let (level, effort) = (Level::new(set.instances, sunny()), Effort::normal());
    let mut traced = trace(&level, &effort);
    traced.push(Traced::new(&level, &Block::Cubes(Arc::new([at(0.0, 0.05, 0.0)])), &effort));
    let solution = Solution::new(&level, &traced, &|_| None, &effort, &in_turn);
    let cube = &solution.cubes()[0].light;
    for (side, share) in [0.75, 0.75, 1.0, 0.5, 0.75, 0.75].into_iter().enumerate() {
        assert_near(cube.groups[LightGroup::SKY][side].rgb()[0], share * PI, 0.02);
        assert_eq!(cube.sun[side].rgb(), [1.0; 3]);
    }
    assert_near(cube.groups[LightGroup::SUN][3].rgb()[0], 0.5 * 3.0 / 1.25f32.sqrt(), 0.02);
}
