//! Baked scenes, in pictures beside the viewer's.

use std::{path::Path, process::Command};

use bevy::{light::cluster::GlobalClusterSettings, pbr::Lightmap, prelude::*};
use image::RgbaImage;
use lodestone_testkit::{DESKTOP, Project};

use crate::{
    game::{Game, Options, project},
    sources::{checkout, difference, keep},
};

const SIDE: u32 = 256;
const EYE: Vec3 = vec3(0.0, 1.5, 2.8);
const ROOM: &str = "baked/room.scene.toml";

/// A project with the room that three.js draws too. `first` and `last` are further lines of that scene.
fn room(pipeline: &str, first: &str, last: &str) -> Project {
    let project = project(pipeline);
    project.copy(&checkout("tests/engines/baked"), "baked");
    let scene = std::fs::read_to_string(project.source(ROOM)).unwrap();
    project.write(ROOM, format!("{first}\n{scene}\n{last}"));
    project
}

fn camera(game: &mut Game, eye: Vec3) -> Entity {
    let lens = PerspectiveProjection { fov: 60f32.to_radians(), ..default() };
    game.camera(SIDE, Transform::from_translation(eye), lens.into())
}

fn viewers_picture(project: &Project) -> RgbaImage {
    let importer = std::env::var_os("LODESTONE_IMPORTER").unwrap();
    let mut viewer = Command::new(Path::new(&importer).with_file_name("viewer"));
    viewer.arg(ROOM).args([
        format!("--camera={},{},{},0,0", EYE.x, EYE.y, EYE.z),
        format!("--size={SIDE}x{SIDE}"),
    ]);
    viewer.args(["--tonemap=none", "--screenshot=shot.png"]).current_dir(project.path(""));
    assert!(viewer.status().unwrap().success());
    image::open(project.path("shot.png")).unwrap().into_rgba8()
}

#[track_caller]
fn assert_alike(name: &str, expected: &RgbaImage, found: &RgbaImage, within: f64) {
    keep(name, &[expected, found]);
    let levels = difference(expected, found);
    println!("{name}: {levels:.2} levels");
    assert!(levels <= within, "{name} is {levels:.2} levels off");
}

#[test]
fn a_baked_room_looks_as_in_the_viewer_wherever_it_is_put() {
    let project = room(DESKTOP, "", "");
    let mut game = Game::of(&project, Options::GPU);
    let (scene, camera) = (game.spawn(ROOM), camera(&mut game, EYE));
    let picture = game.picture(camera);
    assert_alike("baked/room", &viewers_picture(&project), &picture, 2.0);

    let place = Transform::from_xyz(40.0, 3.0, -7.0).with_rotation(Quat::from_rotation_y(1.0));
    game.world_mut().entity_mut(scene).insert(place);
    game.world_mut().entity_mut(camera).insert(place * Transform::from_translation(EYE));
    assert_alike("baked/moved", &picture, &game.picture(camera), 0.5);
}

#[test]
#[ignore = "needs a device with binding arrays; scripts/test-bevy uses SwiftShader"]
fn with_binding_arrays_metal_mirrors_a_streamed_room_and_cubes_light_what_moves() {
    let last = "[[objects]]\nname = 'cart'\nmodel = 'box.obj'\nmaterial = 'paint.material.toml'\n\
        position = [-0.7, 0.7, 0.8]\nrotation = [0, 25, 0]\nscale = 0.6\nstatic = false\n\
        [[objects]]\nmodel = 'box.obj'\nmaterial = 'steel.material.toml'\n\
        position = [0.7, 1.4, 0.3]\nrotation = [0, 10, 0]\nscale = 0.6";
    let first = "sky.color = [0, 4, 0]\nstream = { cell = 4, distance = 64 }";
    let project = room("[platforms.desktop]\ntextures = 'rgba'\n", first, last);
    let mut game = Game::of(&project, Options::GPU);
    // On SwiftShader, Bevy's clustering on the GPU finds no probe and no volume.
    game.world_mut().resource_mut::<GlobalClusterSettings>().gpu_clustering = None;
    game.spawn(ROOM);
    let camera = camera(&mut game, EYE);
    let (expected, found) = (viewers_picture(&project), game.picture(camera));
    assert_alike("baked/streamed", &expected, &found, 4.0);
    for (name, [x, y]) in [("baked/cart", [40, 180]), ("baked/steel", [185, 88])] {
        let patch = |picture| image::imageops::crop_imm(picture, x, y, 24, 24).to_image();
        assert_alike(name, &patch(&expected), &patch(&found), 12.0);
    }
}

#[test]
fn a_mesh_that_is_moved_leaves_its_lightmap_and_finds_it_again() {
    let last = "[[objects]]\nname = 'chest'\nmodel = 'box.obj'\nposition = [2, 0, -2]";
    let project = room(DESKTOP, "", last);
    let mut game = Game::of(&project, Options::default());
    game.spawn(ROOM);
    let counts = |game: &mut Game| (game.all::<Mesh3d>().len(), game.all::<Lightmap>().len());
    let (meshes, lightmaps) = counts(&mut game);
    assert_eq!(meshes, lightmaps);
    for (step, expected) in [(1.0, lightmaps - 1), (-1.0, lightmaps)] {
        let mut objects = game.world_mut().query::<(&Name, &mut Transform)>();
        let mut all = objects.iter_mut(game.world_mut());
        all.find(|(name, _)| name.as_str() == "chest").unwrap().1.translation.y += step;
        game.frames(2);
        assert_eq!(counts(&mut game), (meshes, expected));
    }
}
