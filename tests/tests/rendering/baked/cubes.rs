//! The light of what moves.

use lodestone_formats::{Trs, bake::LightGroup, scene::Sky};
use lodestone_runtime::{
    Look,
    glam::{Affine3A, Mat4, Quat, Vec3},
    statics::{StaticBatch, Statics},
};
use lodestone_tests::assert_near;

use super::{Workbench, partition, square, white_under};
use crate::{
    rig::{at, facing, levels},
    sheets::{Sheet, matte},
    worlds,
};

fn look_of(bench: &Workbench) -> Look {
    bench.publish("baked").get().unwrap().look()
}

/// The red irradiance from above.
fn light_at(look: &Look, position: Vec3) -> f32 {
    look.baked_light()[0].ambient(position).unwrap().cube[2][0]
}

#[test]
fn no_light_comes_into_a_sealed_room_of_thin_walls_however_it_is_turned() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut signed = move || random.f32() * 2.0 - 1.0;
    let half = Vec3::new(2.2, 1.1, 1.2);
    for turn in [0.0, 0.3, 0.8] {
        let room = Affine3A::from_scale_rotation_translation(
            half,
            Quat::from_rotation_y(turn),
            Vec3::ZERO,
        );
        let side = |normal| {
            let facing = Quat::from_rotation_arc(Vec3::Z, normal);
            square(room * Affine3A::from_rotation_translation(facing, normal))
        };
        let walls = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z].map(side);
        let is_inside = |point| room.inverse().transform_point3(point).abs().max_element() < 1.0;
        let mut bench = Workbench::new();
        bench.cubes(walls.as_flattened(), |at| {
            if is_inside(at) { Vec3::ZERO } else { Vec3::splat(1e4) }
        });
        let look = look_of(&bench);
        for number in 0..2000 {
            // Half of the points keep 15 cm from the walls, also in corners. The others lie 1 cm from one wall.
            let mut point = Vec3::new(signed(), signed(), signed()) * 1.3 * half;
            let gap = if number % 2 == 0 { 0.15 } else { 0.5 };
            point = point.clamp(gap - half, half - gap);
            if number % 2 == 1 {
                point[number % 3] = (half[number % 3] - 0.01).copysign(point[number % 3]);
            }
            let point = room.transform_point3(point / half);
            assert_eq!(light_at(&look, point), 0.0, "at {point}, turned by {turn}");
        }
    }
}

#[test]
fn light_changes_smoothly_on_the_way_through_a_door_and_past_it() {
    let mut bench = Workbench::new();
    let walls = [partition(-50.0, -0.6), partition(0.6, 50.0)];
    bench.cubes(walls.as_flattened(), |at| Vec3::splat(if at.x < 0.0 { 0.0 } else { 1.0 }));
    let look = look_of(&bench);
    let ways = [
        ([-2.5, 0.1, 0.1], [2.5, 0.1, 0.1]),
        ([-1.5, 0.3, -0.9], [1.5, 0.3, 0.9]),
        ([-0.4, 0.0, -1.5], [-0.4, 0.0, 1.5]),
    ];
    for (from, to) in ways.map(|(from, to)| (Vec3::from(from), Vec3::from(to))) {
        let steps = (from.distance(to) * 100.0) as usize;
        let lights = Vec::from_iter(
            (0..=steps).map(|step| light_at(&look, from.lerp(to, step as f32 / steps as f32))),
        );
        let steepest = lights.array_windows().map(|[a, b]| (a - b).abs()).fold(0.0, f32::max);
        assert!(steepest < 0.03, "{steepest} in one centimetre from {from} to {to}");
        assert!(lights[0] < 0.01 && (to.x < 0.0 || lights[steps] > 0.99));
    }
}

#[test]
fn a_skinned_model_takes_cubes_and_beyond_them_the_open_sky() {
    let mut bench = Workbench::new();
    bench.cubes(&partition(-50.0, 50.0), |at| if at.x < 0.0 { Vec3::ZERO } else { Vec3::X });
    bench.scene.look.sky = Some(Sky::Color([0.0, 0.0, 0.5]));
    let model = bench.rig.sheet(Sheet { joint: Some(Trs::IDENTITY), ..matte().into() });
    let mut scene = bench.spawn();
    let mut seen_at = |x: f32, gain: f32| {
        scene.objects.set_gain(scene.root, LightGroup::SKY, gain);
        let mut list = facing();
        list.model(&model, Mat4::from_scale(Vec3::splat(0.2)));
        scene.objects.transform_mut(scene.root).unwrap().translation.x = -x;
        scene.draw_with(list).centre()
    };
    assert_eq!(seen_at(-0.2, 1.0), [0; 3]);
    assert_near(seen_at(0.2, 2.0), white_under(Vec3::X * 2.0), 1);
    assert_near(seen_at(9.0, 1.0), levels([0.0, 0.0, 0.5]), 1);
    let at_the_edge = seen_at(5.15, 1.0);
    assert!(at_the_edge[0] > 20 && at_the_edge[2] > 20, "{at_the_edge:?}");
}

#[test]
fn a_large_model_has_the_light_of_each_of_its_ends_in_a_list_and_in_a_batch() {
    let mut bench = Workbench::new();
    bench.cubes(&partition(-50.0, 50.0), |at| if at.x < 0.0 { Vec3::X } else { Vec3::Z });
    let (beam, place) = (bench.model(matte()), Mat4::from_scale(Vec3::new(2.0, 0.3, 1.0)));
    let mut scene = bench.spawn();
    let (mut batch, mut statics) = (StaticBatch::new(), Statics::new());
    batch.model(&beam, place);
    statics.insert(batch);
    for gain in [1.0, 0.5] {
        scene.objects.set_gain(scene.root, LightGroup::SKY, gain);
        let (mut listed, mut batched) = (facing(), facing());
        listed.model(&beam, place);
        batched.statics(&statics);
        let picture = scene.draw_with(batched);
        assert_near(at(&picture, -1.0, 0.0), white_under(Vec3::X * gain), 1);
        assert_near(at(&picture, 1.0, 0.0), white_under(Vec3::Z * gain), 1);
        assert_eq!(scene.draw_with(listed), picture);
    }
}

#[test]
fn a_large_model_takes_several_cubes_in_a_voxel_world_too() {
    let hut = [
        ([-24, 0, -24], [24, 1, 24], "rock"),
        ([0, 1, 0], [10, 9, 10], "rock"),
        ([1, 1, 1], [9, 8, 9], "air"),
    ];
    let (_studio, mut rig, world) = worlds::open("sky = { color = [0.4, 0.6, 1.0] }\n", &hut);
    let beam = rig.sheet(matte());
    // It lies flat, and reaches from the open through the wall into the sealed hut.
    let place = Mat4::from_translation(Vec3::new(-1.0, 3.0, 5.0))
        * Mat4::from_rotation_x(-std::f32::consts::FRAC_PI_2);
    let mut above = |x: f32| {
        let mut list = worlds::seen_from(&world, [x, 5.0, 5.0], 0.0, -90.0);
        list.model(&beam, place * Mat4::from_scale(Vec3::new(9.0, 1.0, 1.0)));
        rig.draw(&list).centre()
    };
    assert_eq!(above(6.0), [0; 3]);
    assert_near(above(-9.0), levels([0.4, 0.6, 1.0]), 10);
}
