//! With parallel rays, the camera's distance changes nothing but the fog.

use std::f32::consts::PI;

use lodestone_formats::material::Alpha;
use lodestone_runtime::{
    glam::{Mat4, Vec3, vec3},
    render::{Camera, DrawList, Light},
};
use lodestone_tests::{DESKTOP, assert_near, studio};

use crate::{
    rig::{Rig, at, levels},
    sheets::{matte, metal_rough, unlit},
    worlds::open,
};

/// Spans −2 to 2 in x and y, as `rig::facing` does.
fn facing_from<'a>(distance: f32) -> DrawList<'a> {
    DrawList::new(Camera::looking_at(Vec3::Z * distance, Vec3::ZERO).orthographic(4.0))
}

fn placed(scale: f32, position: Vec3) -> Mat4 {
    Mat4::from_translation(position) * Mat4::from_scale(Vec3::splat(scale))
}

#[test]
fn a_sheet_keeps_its_size_between_the_planes_and_is_gone_beyond_them() {
    let mut rig = Rig::new();
    let sheet = rig.sheet(unlit([1.0; 4]));
    for (near, distance, is_seen) in [
        (0.0, 0.5, true),
        (0.0, 1900.0, true),
        (0.0, 2100.0, false),
        (0.0, -3.0, false),
        (-5.0, -3.0, true),
    ] {
        let mut camera = Camera::from_yaw_pitch(Vec3::Z * distance, 0.0, 0.0).orthographic(4.0);
        camera.near = near;
        let mut list = DrawList::new(camera);
        list.model(&sheet, Mat4::IDENTITY);
        let extent = rig.draw(&list).extent(|pixel| pixel[0] > 128);
        assert_eq!(extent, is_seen.then_some([16, 16, 48, 48]), "at {distance} m");
    }
}

#[test]
fn a_highlight_and_the_fog_are_the_same_all_over_a_wall() {
    let mut rig = Rig::new();
    let [metal, white] = [metal_rough(1.0, 0.5), unlit([1.0; 4])].map(|look| rig.sheet(look));
    let mut list = facing_from(1.0);
    list.sun(vec3(0.2, 0.0, -1.0), Vec3::splat(0.4)).model(&metal, placed(3.0, Vec3::ZERO));
    let picture = rig.draw(&list);
    assert!(picture.centre()[0] > 100);
    picture.pixels().for_each(|pixel| assert_near(pixel, picture.centre(), 1));

    let mut list = facing_from(1.0);
    list.fog(Vec3::ZERO, 0.7).model(&white, placed(3.0, Vec3::ZERO));
    rig.draw(&list).pixels().for_each(|pixel| assert_near(pixel, levels([(-0.7f32).exp(); 3]), 1));
}

#[test]
fn shadows_lamps_and_ambient_occlusion_are_the_same_from_any_distance() {
    let mut rig = Rig::new();
    rig.settings.ambient_occlusion = 0.6;
    let sheet = rig.sheet(matte());
    let [near, far] = [3.0, 700.0].map(|distance| {
        let mut list = facing_from(distance);
        list.sky(Vec3::splat(0.1)).sun(vec3(1.0, 0.0, -0.3), Vec3::splat(PI));
        list.light(Light::point(vec3(-1.5, 1.5, 0.2), Vec3::X * 0.05).range(0.6));
        list.model(&sheet, placed(3.0, Vec3::ZERO));
        list.model(&sheet, placed(0.5, Vec3::Z * 0.3));
        rig.draw(&list)
    });
    let open_floor = at(&far, 1.0, -1.5);
    assert!(at(&far, 1.2, 0.0)[1] < open_floor[1] - 50, "the shadow lies from 0.5 to 1.5");
    assert!(at(&far, -0.65, 0.0)[1] < open_floor[1], "the card hides some of the sky");
    assert!(at(&far, -1.5, 1.5)[0] > open_floor[0] + 30, "the lamp is in its cluster");
    assert!(near.difference(&far) < 0.3, "{}", near.difference(&far));
}

#[test]
fn what_blends_is_sorted_by_depth_and_not_by_distance() {
    let mut rig = Rig::new();
    let [red, blue] = [[1.0, 0.0, 0.0, 0.9], [0.0, 0.0, 1.0, 0.9]].map(|color| {
        let mut material = unlit(color);
        material.alpha = Alpha::Blend;
        rig.sheet(material)
    });
    let mut list = facing_from(1.0);
    list.model(&red, placed(9.0, vec3(8.0, 0.0, 0.1)));
    list.model(&blue, Mat4::IDENTITY);
    assert_near(rig.draw(&list).centre(), levels([0.9, 0.0, 0.09]), 1);
}

#[test]
fn a_voxel_floor_has_no_crack_and_its_full_detail_from_far_away() {
    let mut blocks = vec![([-200, 0, -200], [200, 1, 200], "lamp")];
    blocks
        .extend((0..12).map(|step| ([step * 3 - 18, 1, step % 5], [step * 3 - 17, 2, 9], "lamp")));
    let (_studio, mut rig, mut world) = open("", &blocks);
    rig.size = [200, 150];
    let [near, far] = [0.1, 1.0].map(|share| {
        let camera = Camera::looking_at(vec3(500.0, 700.0, 900.0) * share, Vec3::ZERO);
        world.settle(camera.orthographic(30.0));
        let mut list = DrawList::new(camera.orthographic(30.0));
        list.world(&world);
        let picture = rig.draw(&list);
        picture.pixels().for_each(|pixel| assert_near(pixel, levels([0.6, 0.3, 0.1]), 1));
        rig.stats.triangles
    });
    assert_eq!(near, far);
}

#[test]
fn the_viewer_takes_a_scenes_orthographic_camera_and_one_from_its_command_line() {
    let studio = studio!(DESKTOP);
    studio.write("card.obj", "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3 4\n");
    let objects =
        "{ model = \"card.obj\" }, { camera = { view_height = 4 }, position = [0, 0, 50] }";
    let sun = "sun = { direction = [0, 0, -1], color = [3, 3, 3] }";
    studio.write("a.scene.toml", format!("{sun}\nobjects = [{objects}]"));
    studio.cook();
    let extent = |args| studio.screenshot("a.scene.toml", args).extent(|pixel| pixel[0] > 60);
    assert_eq!(extent(&[]), Some([50, 30, 110, 90]));
    assert_eq!(extent(&["--camera=0,0,9,0,0,8"]), Some([65, 45, 95, 75]));
}
