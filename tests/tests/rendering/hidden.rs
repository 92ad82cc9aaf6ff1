//! Occlusion culling leaves out what is hidden, and changes no byte of the picture.

use std::f32::consts::PI;

use lodestone_formats::material::Alpha;
use lodestone_runtime::{
    glam::{Mat4, Vec3, vec3},
    render::{Camera, DrawList, FrameStats, Renderer, Settings},
    statics::{StaticBatch, Statics},
    voxel::{Viewpoint, VoxelWorld},
};

use crate::{
    rig::Rig,
    sheets::{matte, unlit},
    worlds::{Block, open, seen_from},
};

const HILLS: &str = r#"
sky = { color = [0.4, 0.6, 1.0] }
sun = { direction = [-0.7, -0.6, -0.3], color = [3, 2.8, 2.5] }

[[layers]]
terrain = { min = [0, 0, 0], max = [96, 40, 64], relief = 12, scale = 24, material = "rock" }

[[layers]]
caves = { min = [0, 0, 0], max = [96, 40, 64], scale = 16 }
"#;

/// Two sealed rooms with a wall between them. One has a glass screen, and a skylight.
const ROOMS: [Block; 7] = [
    ([28, 4, 20], [60, 16, 40], "rock"),
    ([30, 6, 22], [43, 14, 38], "air"),
    ([45, 6, 22], [58, 14, 38], "air"),
    ([38, 6, 26], [39, 10, 32], "pane"),
    ([40, 14, 33], [43, 40, 37], "air"),
    ([31, 13, 23], [34, 14, 26], "lamp"),
    ([52, 6, 29], [54, 9, 31], "lamp"),
];
const ROOM: Vec3 = vec3(33.3, 9.2, 29.6);

/// Sheets in both rooms and over the hills: two in each plane, a cut-out and a blended one.
fn props(rig: &Rig) -> Statics {
    let [mut leaf, mut veil] = [matte(), unlit([0.2, 0.9, 0.3, 0.5])];
    (leaf.alpha, veil.alpha) = (Alpha::Mask(0.5), Alpha::Blend);
    let materials = [matte(), unlit([1.0, 0.1, 0.1, 1.0]), leaf, veil];
    let [white, red, leaf, veil] = materials.map(|material| rig.sheet(material));
    let mut batch = StaticBatch::new();
    for step in 0..60 {
        let height = if step % 2 == 0 { 7.5 } else { 38.0 };
        let place = vec3(35.0 + step as f32 * 0.37, height, 23.5 + (step * 7 % 13) as f32);
        let place = Mat4::from_translation(place) * Mat4::from_rotation_y(-PI / 2.0 + step as f32);
        batch.model(&white, place);
        batch.model(&red, place);
        batch.model([&leaf, &veil][step / 2 % 2], place * Mat4::from_translation(Vec3::ONE));
    }
    let mut statics = Statics::new();
    statics.insert(batch);
    statics
}

/// Draws each frame with culling, on a renderer that keeps its guesses, and without.
struct Comparison {
    rig: Rig,
    world: VoxelWorld,
    statics: Statics,
    culling: Renderer,
}

impl Comparison {
    #[track_caller]
    fn draw(&mut self, eye: Vec3, yaw: f32, pitch: f32) -> FrameStats {
        self.draw_with(Camera::from_yaw_pitch(eye, yaw, pitch))
    }

    #[track_caller]
    fn draw_with(&mut self, camera: Camera) -> FrameStats {
        let Self { rig, world, statics, culling } = self;
        let mut list = DrawList::new(camera);
        list.world(world).statics(statics).headlamp(true);
        rig.settings.occlusion_culling = false;
        let (expected, all) = (rig.draw(&list), rig.stats);
        *culling.settings_mut() = rig.settings.clone();
        culling.settings_mut().occlusion_culling = true;
        let found = rig.draw_on(culling, &list);
        let differing = found.pixels().zip(expected.pixels()).filter(|(a, b)| a != b).count();
        assert_eq!(differing, 0, "from {camera:?} with {:?}", rig.settings);
        assert_eq!((all.triangles, all.hidden_triangles), (rig.stats.triangles, 0));
        assert!(rig.stats.shadow_triangles <= all.shadow_triangles);
        rig.stats
    }
}

fn hidden_share(stats: FrameStats) -> f32 {
    stats.hidden_triangles as f32 / stats.triangles as f32
}

fn assert_the_picture_is_kept(change: fn(&mut Settings)) {
    let (_studio, mut rig, world) = open(HILLS, &ROOMS);
    change(&mut rig.settings);
    rig.size = [203, 117];
    let culling = Renderer::new(&rig.machine.device, &rig.machine.queue).unwrap();
    let mut both = Comparison { statics: props(&rig), rig, world, culling };

    // The first frame, a still one, and turns both slow and sudden.
    let walled = [(); 2].map(|()| both.draw(ROOM, -90.0, 0.0));
    assert!(walled.iter().all(|&stats| hidden_share(stats) > 0.7), "{walled:?}");
    for (yaw, pitch) in [(-93.0, 2.0), (90.0, -10.0), (-130.0, 50.0), (0.0, -89.0), (-90.0, 0.0)] {
        both.draw(ROOM, yaw, pitch);
    }

    // A dig shows the other room at once.
    both.world.dig(vec3(44.0, 9.0, 30.0), 4.0).unwrap();
    both.world.settle(Viewpoint::new(ROOM, Vec3::X));
    let opened = both.draw(ROOM, -90.0, 0.0);
    let drawn = |stats: FrameStats| stats.triangles - stats.hidden_triangles;
    assert!(drawn(opened) > drawn(walled[1]));

    // So does a step that is too short to count as a jump, in and out of the rock.
    both.draw(ROOM - Vec3::Y * 3.6, -90.0, 0.0);
    both.draw(ROOM, -90.0, 0.0);

    // Teleports: over the hills, among them, into solid rock, and far away, each with a return.
    let places = [
        (vec3(10.0, 44.0, 8.0), -120.0, -20.0),
        (vec3(60.5, 39.0, 31.0), 80.0, -8.0),
        (vec3(59.0, 5.0, 21.0), 120.0, 10.0),
        (vec3(48.0, 70.0, 170.0), 0.0, -18.0),
    ];
    for (eye, yaw, pitch) in places {
        both.draw(eye, yaw, pitch);
        both.draw(eye + 0.3, yaw + 4.0, pitch);
        assert!(hidden_share(both.draw(ROOM, -90.0, 0.0)) > 0.5);
    }

    // From far above with parallel rays, the hills hide the caves.
    for from in [vec3(90.0, 200.0, 130.0), vec3(-150.0, 160.0, 10.0)] {
        let camera = Camera::looking_at(ROOM + from, ROOM).orthographic(50.0);
        both.draw_with(camera);
        let hidden = hidden_share(both.draw_with(camera));
        // Without a prepass, culling pauses while it hides so little.
        assert!(hidden > 0.2 || !both.rig.settings.depth_prepass);
    }
}

#[test]
fn turns_a_dig_and_teleports_give_the_same_bytes_with_culling() {
    assert_the_picture_is_kept(|_| {});
}

#[test]
fn so_they_do_without_a_prepass_and_at_a_render_scale() {
    assert_the_picture_is_kept(|settings| *settings = Settings::mobile());
}

#[test]
fn so_they_do_with_ambient_occlusion_a_stencil_and_no_msaa() {
    assert_the_picture_is_kept(|settings| {
        (settings.ambient_occlusion, settings.stencil, settings.msaa) = (1.0, true, false);
    });
}

#[test]
fn a_slit_that_only_some_samples_see_through_hides_nothing() {
    // From 150 m, a pixel is three voxels high, and the slit is one.
    let header = r#"
        [[layers]]
        box = { min = [0, 0, 0], max = [64, 64, 30], material = "lamp" }
        [[layers]]
        caves = { min = [0, 0, 0], max = [64, 64, 30], scale = 8 }
    "#;
    let wall = [([-32, -32, 40], [96, 96, 41], "rock"), ([0, 31, 40], [64, 32, 41], "air")];
    let (_studio, mut rig, world) = open(header, &wall);
    rig.size = [57; 2];
    let mut renderer = rig.renderer();
    let mut lit_frames = 0;
    for step in 0..6 {
        let list = seen_from(&world, [32.0, 30.0 + step as f32 * 0.5, 191.0], 0.0, 0.0);
        renderer.settings_mut().occlusion_culling = false;
        let expected = rig.draw_on(&mut renderer, &list);
        renderer.settings_mut().occlusion_culling = true;
        for _ in 0..2 {
            assert_eq!(rig.draw_on(&mut renderer, &list), expected);
        }
        assert!(rig.stats.hidden_triangles > 0);
        lit_frames += usize::from(expected.share(|pixel| pixel[0] > 0) > 0.0);
    }
    assert!(lit_frames > 2);
}

#[test]
fn a_scene_of_few_triangles_gets_no_pyramid() {
    let (_studio, mut rig, world) = open("", &ROOMS);
    rig.size = [256; 2];
    rig.draw(&seen_from(&world, ROOM.into(), -90.0, 0.0));
    assert!(rig.stats.triangles > 0 && rig.stats.hidden_triangles == 0);
}
