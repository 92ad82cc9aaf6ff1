//! The sun and its shadows, local lights, the studio, environment maps and fog.

use std::f32::consts::PI;

use lodestone_formats::{
    material::Alpha,
    texture::{Environment, Role, Shape},
};
use lodestone_runtime::{
    glam::{Mat4, Vec3},
    render::{Camera, DrawList, Light},
};
use lodestone_tests::assert_near;

use crate::{
    rig::{Rig, at, facing, levels},
    sheets::{matte, metal_rough, picture, reference, unlit},
};

/// What a white, wholly rough surface reflects near its normal: 96 % diffusely, and GGX's 1 %.
const MATTE: f32 = 0.97 / PI;

fn placed(position: [f32; 3], scale: f32) -> Mat4 {
    Mat4::from_translation(position.into()) * Mat4::from_scale(Vec3::splat(scale))
}

#[test]
fn with_no_light_a_model_is_black() {
    let mut rig = Rig::new();
    let model = rig.sheet(matte());
    let mut list = facing();
    list.model(&model, Mat4::IDENTITY);
    assert_eq!(rig.draw(&list).share(|it| it == [0; 3]), 1.0);
}

#[test]
fn a_point_light_falls_off_with_the_square_of_distance_and_ends_at_its_range() {
    let mut rig = Rig::new();
    let model = rig.sheet(matte());
    for (distance, range, irradiance) in [(1.0, 100.0, 2.0), (2.0, 100.0, 0.5), (2.0, 1.9, 0.0)] {
        let mut list = facing();
        list.light(Light::point(Vec3::Z * distance, Vec3::splat(2.0)).range(range));
        list.model(&model, Mat4::IDENTITY);
        assert_near(rig.draw(&list).centre(), levels([irradiance * MATTE; 3]), 1);
    }
}

#[test]
fn a_spot_lights_its_cone_and_nothing_else() {
    let mut rig = Rig::new();
    let model = rig.sheet(matte());
    let mut list = facing();
    let (inner, outer) = (0.4f32.atan(), 0.5f32.atan());
    let position = Vec3::new(0.5, 0.0, 2.0);
    list.light(Light::spot(position, -Vec3::Z, Vec3::ONE * 4.0, inner, outer));
    list.model(&model, placed([0.0; 3], 2.0));
    let picture = rig.draw(&list);
    assert_near(at(&picture, 0.5, 0.0), levels([MATTE; 3]), 1);
    assert_eq!(picture.extent(|it| it != [0; 3]), Some([24, 16, 56, 48]));
}

#[test]
fn each_of_hundreds_of_lights_reaches_the_spot_under_it() {
    let mut rig = Rig::new();
    let model = rig.sheet(matte());
    let mut list = facing();
    list.model(&model, placed([0.0; 3], 2.0));
    let colors = [Vec3::X, Vec3::Y, Vec3::Z];
    let cells = || (0..256).map(|index| (index % 16, index / 16, colors[index as usize % 3]));
    for (column, row, color) in cells() {
        let [x, y] = [column, row].map(|cell| cell as f32 / 4.0 - 1.875);
        list.light(Light::point(Vec3::new(x, -y, 0.1), color * 0.05).range(0.2));
    }
    let picture = rig.draw(&list);
    assert_eq!(rig.stats.lights, 256);
    for (column, row, color) in cells() {
        let lit = picture.pixel(column * 4 + 2, row * 4 + 2).map(|it| it > 150);
        assert_eq!(lit, color.to_array().map(|it| it > 0.0), "{column} {row}");
    }
}

#[test]
fn a_caster_out_of_view_throws_its_shadow_where_geometry_says() {
    let mut rig = Rig::new();
    let model = rig.sheet(matte());
    let mut list = facing();
    list.sun(Vec3::new(-1.0, 0.0, -1.0), Vec3::splat(3.0));
    list.model(&model, placed([0.0; 3], 3.0));
    list.model(&model, placed([10.5, 0.0, 10.0], 1.0));
    let picture = rig.draw(&list);
    let shadow = picture.extent(|it| it[0] < 150).unwrap();
    for (found, expected) in shadow.into_iter().zip([24, 16, 56, 48]) {
        assert!(found.abs_diff(expected) <= 3, "{shadow:?}");
    }
    assert_eq!(at(&picture, 0.5, 0.0), [0; 3]);
    let sunlit = levels([3.0 * 0.5f32.sqrt() * MATTE; 3]);
    assert_near(at(&picture, -1.5, 0.0), sunlit, 1);
}

#[test]
fn a_cut_out_casts_the_shadow_of_what_is_left() {
    let mut rig = Rig::new();
    let texture = rig.texture(picture(Role::Color, [2, 1]), &[[0; 4], [255; 4]]);
    let mut leaf = matte();
    (leaf.alpha, leaf.textures[0]) = (Alpha::Mask(0.5), reference(&texture));
    let (ground, leaf) = (rig.sheet(matte()), rig.sheet(leaf));
    let mut list = facing();
    list.sun(Vec3::NEG_Z, Vec3::ONE);
    list.model(&ground, placed([0.0; 3], 3.0));
    list.model(&leaf, placed([0.0, 0.0, 10.0], 1.0));
    let picture = rig.draw(&list);
    assert_near(at(&picture, -0.5, 0.0), levels([MATTE; 3]), 1);
    assert_eq!(at(&picture, 0.5, 0.0), [0; 3]);
}

#[test]
fn open_ground_never_shadows_itself_at_any_slant_or_distance() {
    let mut rig = Rig::new();
    // At this size, lavapipe's centroids on triangle edges lie centimetres off the ground.
    rig.settings.msaa = false;
    let model = rig.sheet(matte());
    for height in [0.05, 0.4, 1.0, 8.0] {
        let mut list = DrawList::new(Camera::from_yaw_pitch(Vec3::Y * 2.0, 20.0, -20.0));
        list.sun(Vec3::new(0.6, -height, 0.8), Vec3::splat(2.0));
        let ground = Mat4::from_rotation_x(-PI / 2.0) * placed([0.0; 3], 300.0);
        list.headlamp(true).model(&model, ground);
        let [with, without] = [true, false].map(|shadows| {
            rig.settings.shadows = shadows;
            rig.draw(&list)
        });
        for (with, without) in with.pixels().zip(without.pixels()) {
            assert_near(with, without, 1);
        }
    }
}

#[test]
fn the_headlamp_lights_what_is_ahead_and_casts_shadows() {
    let mut rig = Rig::new();
    let (wall, card) = (rig.sheet(matte()), rig.sheet(unlit([1.0, 0.0, 0.0, 1.0])));
    let mut list = DrawList::new(Camera::default());
    list.headlamp(true);
    list.model(&wall, placed([0.0, 0.0, -4.0], 4.0));
    list.model(&card, placed([0.0, 0.0, -0.5], 0.06));
    let picture = rig.draw(&list);
    // The lamp is above and right of the eye, so the shadow peeks out below and left of the card.
    assert_eq!(picture.pixel(26, 43), [0; 3]);
    assert!(picture.pixel(38, 21)[1] > 180);
}

#[test]
fn in_the_studio_polished_metal_mirrors_lamps_and_matte_paint_does_not() {
    let mut rig = Rig::new();
    let mut contrast = |metallic, roughness| {
        let mut material = metal_rough(metallic, roughness);
        material.base_color = [0.6, 0.6, 0.6, 1.0];
        let model = rig.sheet(material);
        let mut list = facing();
        let tilted = Mat4::from_rotation_x(-0.25) * placed([0.0; 3], 5.0);
        list.studio().model(&model, tilted);
        let greens: Vec<_> = rig.draw(&list).pixels().map(|it| it[1]).collect();
        let darkest = *greens.iter().min().unwrap();
        assert!(darkest > 40, "nothing in the studio is black");
        greens.iter().max().unwrap() - darkest
    };
    assert!(contrast(1.0, 0.05) > 140);
    assert!(contrast(0.0, 1.0) < 10);
}

#[test]
fn an_environment_is_the_sky_and_lights_and_reflects_by_direction_and_roughness() {
    let mut rig = Rig::new();
    let mut cube = picture(Role::Hdr, [2, 2]);
    (cube.shape, cube.layers) = (Shape::Cube, 6);
    let mut irradiance = [[0.0; 3]; 9];
    (irradiance[0], irradiance[2]) = ([0.2; 3], [0.0, 0.0, 0.6]);
    cube.environment = Some(Environment { irradiance });
    // Red ahead, green behind the camera, and blurred to blue.
    let mut sharp = [[[0, 0, 0, 255]; 4]; 6];
    (sharp[4], sharp[5]) = ([[0, 255, 0, 255]; 4], [[255, 0, 0, 255]; 4]);
    let blurred = [[0, 0, 255, 255]; 6];
    let mips = [sharp.as_flattened().as_flattened(), blurred.as_flattened()];
    let map = rig.add(cube.to_blob(&mips).unwrap(), &[]);

    let cases =
        [(1.0, 0.0, [0.0, 0.5, 0.0]), (1.0, 1.0, [0.0, 0.0, 0.5]), (0.0, 1.0, [0.1, 0.1, 0.4])];
    for (metallic, roughness, expected) in cases {
        let model = rig.sheet(metal_rough(metallic, roughness));
        let mut list = facing();
        list.environment(&map, 0.5).model(&model, Mat4::IDENTITY);
        let picture = rig.draw(&list);
        assert_near(picture.centre(), levels(expected), 2);
        assert_near(at(&picture, 1.2, 0.0), levels([0.5, 0.0, 0.0]), 1);
    }
}

#[test]
fn fog_follows_beers_law() {
    let mut rig = Rig::new();
    let model = rig.sheet(unlit([1.0, 0.0, 0.0, 1.0]));
    let mut list = DrawList::new(Camera::default());
    list.fog(Vec3::Z * 0.8, 0.05);
    list.model(&model, placed([0.0, 0.0, -20.0], 3.0));
    let picture = rig.draw(&list);
    let through = (-1.0f32).exp();
    let expected = levels([through, 0.0, 0.8 * (1.0 - through)]);
    assert_near(picture.centre(), expected, 1);
    assert_near(picture.pixel(2, 32), levels([0.0, 0.0, 0.8]), 1);
}

#[test]
fn ambient_occlusion_dims_the_sky_in_a_corner_and_nothing_else() {
    let mut rig = Rig::new();
    rig.size = [128; 2];
    let model = rig.sheet(matte());
    let mut list = facing();
    // A book, open at a right angle, with its spine upright in the middle of the picture.
    for side in [-1.0, 1.0] {
        let turn = Mat4::from_rotation_y(-side * std::f32::consts::FRAC_PI_4);
        list.model(&model, turn * placed([side * 2.0, 0.0, 0.0], 2.0));
    }
    list.sun(Vec3::NEG_Z, Vec3::ONE);
    let sunlit = rig.draw(&list);
    rig.settings.ambient_occlusion = 0.6;
    assert_eq!(rig.draw(&list), sunlit);

    list.sun(Vec3::NEG_Z, Vec3::ZERO).sky(Vec3::splat(0.8));
    for msaa in [true, false] {
        rig.settings.msaa = msaa;
        let picture = rig.draw(&list);
        assert_eq!(rig.draw(&list), picture);
        let [spine, near, far] = [0.02, 0.2, 1.2].map(|x| at(&picture, x, 0.0)[0]);
        // At the spine the other page hides half of the sky, and a short search finds most of that.
        assert!((levels([0.4; 3])[0]..levels([0.64; 3])[0]).contains(&spine), "{spine}");
        assert!(spine < near && near < far);
        assert_near([far; 3], levels([0.8; 3]), 1);
    }
}
