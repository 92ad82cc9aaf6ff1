//! What smooth surfaces show: baked lamps and reflection probes.

use lodestone_formats::{
    Aabb, Trs,
    bake::{Lamp, LightGroup, ReflectionProbe},
    model::{Light, LightShape},
    scene::{Object, Sky},
};
use lodestone_runtime::glam::{Affine3A, Vec3};
use lodestone_tests::{Picture, assert_near};

use super::{SIDE, Spawned, Workbench, cast, lamps, square, white_under};
use crate::{
    rig::{at, levels},
    sheets::metal_rough,
};

/// A wall with a lamp 2 m before it, which would give it an irradiance of 1. The lightmap has `baked`.
fn lamp_lit(roughness: f32, baked: f32, walls: &[[Vec3; 3]]) -> Spawned {
    let mut bench = Workbench::new();
    let page = bench.page([SIDE; 2], &[(lamps(), &|_, _| Vec3::splat(baked))]);
    bench.wall(metal_rough(0.0, roughness), page);
    let position = [0.0, 0.0, 2.0];
    let mut lamp = Object::new("lamp", Trs { translation: position, ..Trs::IDENTITY });
    lamp.light = Some(Light::new(LightShape::Point, [1.0; 3], 4.0));
    bench.scene.objects.push(lamp);
    let walls = [walls, &square(Affine3A::from_scale(Vec3::splat(2.0)))].concat();
    let walls = Lamp::measure_walls(50.0, |direction| cast(&walls, position.into(), direction));
    bench.bake.lamps.push(Lamp { position, group: lamps(), walls });
    bench.spawn()
}

#[test]
fn a_baked_lamp_is_counted_once_and_still_has_its_highlight() {
    assert_near(lamp_lit(1.0, 1.0, &[]).draw().centre(), white_under(Vec3::ONE), 1);

    // Moved by a hair it is a live lamp, which over a black lightmap gives the picture to expect.
    let mut live = lamp_lit(0.4, 0.0, &[]);
    let lamp = live.objects.find("lamp").unwrap();
    live.objects.transform_mut(lamp).unwrap().translation.z += 0.01;
    let (live, mut baked) = (live.draw().centre(), lamp_lit(0.4, 1.0, &[]));
    assert!(live[0] > white_under(Vec3::ONE)[0] + 20);
    assert_near(baked.draw().centre(), live, 3);

    baked.objects.set_gain(baked.root, lamps(), 0.0);
    assert_eq!(baked.draw().centre(), [0; 3]);
}

#[test]
fn a_baked_lamp_gives_no_highlight_behind_a_wall_or_where_the_bake_is_black() {
    let between =
        square(Affine3A::from_translation(Vec3::Z) * Affine3A::from_scale(Vec3::splat(9.0)));
    assert_near(lamp_lit(0.4, 1.0, &between).draw().centre(), white_under(Vec3::ONE), 1);
    assert_eq!(lamp_lit(0.4, 0.0, &[]).draw().extent(|pixel| pixel != [0; 3]), None);
}

/// Adds a probe off the middle of a room that reaches from the wall at z = 0 to z = 6. The wall behind the camera is
/// `colors[0]` left of x = 1 and `colors[1]` right of it, and has a window to the sky above y = 2.5.
fn add_probe(bench: &mut Workbench, reach: Aabb, fade: f32, colors: [Vec3; 2]) {
    let (position, room) = (Vec3::new(-1.5, 0.5, 2.0), ROOM);
    let page = bench.bake.pages.len() as u32;
    let (position_array, fade) = (position.into(), [[fade, 0.0, 0.0]; 2]);
    let probe = ReflectionProbe {
        position: position_array,
        room,
        reach,
        fade,
        page,
        origin: [0; 2],
        size: 128,
    };
    let hit = |x: u32, y: u32| {
        let mut levels = (0..ReflectionProbe::LEVELS).map(|level| probe.level(level));
        let holds = |&([left, top], side): &([u32; 2], u32)| {
            (left..left + side).contains(&x) && (top..top + side).contains(&y)
        };
        let Some(([left, top], side)) = levels.find(holds) else { return Vec3::ZERO };
        let direction = Vec3::from(ReflectionProbe::direction([x - left, y - top], side));
        position + direction * (6.0 - position.z) / direction.z.max(0.01)
    };
    let is_sky = |x, y| hit(x, y).y > 2.5;
    let seen =
        |x, y| if is_sky(x, y) { Vec3::ZERO } else { colors[usize::from(hit(x, y).x > 1.0)] };
    bench.page([192, 128], &[(lamps(), &seen)]);
    bench.shade(page, Vec3::Z, |x, y| is_sky(x, y).into(), [255; 4]);
    bench.bake.probes.push(probe);
}

fn mirror(irradiance: f32, add_probes: impl FnOnce(&mut Workbench)) -> Spawned {
    let mut bench = Workbench::new();
    let page = bench.even_page([irradiance; 3]);
    bench.wall(metal_rough(1.0, 0.0), page);
    bench.scene.look.sky = Some(Sky::Color([0.0, 0.0, 0.6]));
    add_probes(&mut bench);
    bench.spawn()
}

const ROOM: Aabb = Aabb { min: [-6.0, -6.0, 0.0], max: [6.0; 3] };
const RED: Vec3 = Vec3::new(0.5, 0.0, 0.0);
const GREEN: Vec3 = Vec3::new(0.0, 0.5, 0.0);

#[test]
fn a_mirror_shows_the_room_where_its_rays_meet_the_box_and_the_sky_only_in_the_window() {
    let mut scene = mirror(2.0, |bench| add_probe(bench, ROOM, 0.0, [RED, GREEN]));
    // The camera is 3.46 m away, so a ray from (x, y) meets the far wall at 2.73 times that.
    let picture = scene.draw();
    assert_near(at(&picture, 0.25, 0.0), levels(RED), 2);
    assert_near(at(&picture, 0.55, 0.0), levels(GREEN), 2);
    assert_near(at(&picture, 0.0, 0.75), levels(RED), 2);
    assert_near(at(&picture, 0.0, 1.1), levels([0.0, 0.0, 0.6]), 2);

    scene.objects.set_gain(scene.root, lamps(), 0.5);
    scene.objects.set_gain(scene.root, LightGroup::SKY, 0.5);
    let picture = scene.draw();
    assert_near(at(&picture, 0.25, 0.0), levels(RED / 2.0), 2);
    assert_near(at(&picture, 0.0, 1.1), levels([0.0, 0.0, 0.3]), 2);
}

#[test]
fn probes_blend_where_they_overlap() {
    let mut scene = mirror(2.0, |bench| {
        add_probe(bench, Aabb { max: [1.0, 6.0, 6.0], ..ROOM }, 2.0, [RED; 2]);
        add_probe(bench, Aabb { min: [-1.0, -6.0, 0.0], ..ROOM }, 2.0, [GREEN; 2]);
    });
    let picture = scene.draw();
    assert_near(at(&picture, -1.2, 0.0), levels(RED), 2);
    assert_near(at(&picture, 0.0, 0.0), levels((RED + GREEN) / 2.0), 6);
    assert_near(at(&picture, 1.2, 0.0), levels(GREEN), 2);
}

#[test]
fn a_mirror_whose_lightmap_is_black_is_black_with_a_probe_and_without() {
    let is_black = |picture: Picture| picture.extent(|pixel| pixel != [0; 3]).is_none();
    assert!(is_black(mirror(0.0, |bench| add_probe(bench, ROOM, 0.0, [RED, GREEN])).draw()));
    assert!(is_black(mirror(0.0, |_| {}).draw()));
}
