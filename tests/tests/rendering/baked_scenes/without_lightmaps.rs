//! Light that does not come from a mesh's own texels: that of moving models, mirrors, LODs, proxies and voxels.

use lodestone_runtime::{glam::Vec3, render::Camera};
use lodestone_tests::{DESKTOP, assert_near};

use super::{BAKE, SCENE, SQUARE, Stage, floor, lamp, object, project};
use crate::rig::levels;

const BLUE_SKY: &str = "sky.color = [0, 0, 1]\n";

#[test]
fn indoors_a_moving_model_takes_the_room_s_light_and_metal_mirrors_its_walls() {
    let scene = [
        BAKE,
        BLUE_SKY,
        &object("room", "ember", [0.0, 1.5, 0.0], [6.0, 3.0, 6.0]),
        &object("box", "black", [2.0, 1.5, -2.95], [1.5, 2.0, 0.1]),
        &(object("box", "white", [-2.0, 1.0, 2.0], [0.5; 3]) + "static = false\n"),
        &(object("square", "mirror", [2.0, 0.5, 0.0], [1.5; 3]) + "static = false\n"),
    ];
    let (mut stage, glow) = (Stage::new(&scene.concat()), levels([0.5, 0.1, 0.0]));
    assert_near(stage.draw([-2.0, 1.0, 0.5], [-2.0, 1.0, 2.0]).centre(), glow, 4);
    // The mirror lies 2 m from the probe, so only a projection onto the walls finds the black board in it.
    assert_near(stage.draw([2.0, 1.0, 1.5], [2.0, 0.5, 0.0]).centre(), [0; 3], 20);
    assert_near(stage.draw([2.0, 1.0, -1.5], [2.0, 0.5, 0.0]).centre(), glow, 4);
}

#[test]
fn an_artist_s_coarse_level_has_the_light_of_the_finest() {
    let roof = object("square", "black", [-2.0, 0.5, 0.0], [4.0, 1.0, 8.0]) + "static = true\n";
    let scene = [
        BAKE,
        "sky.color = [0.5, 0.5, 0.5]\n",
        "[[objects]]\nmodel = 'levels.obj'\nscale = 4\n",
        &roof,
    ];
    let studio = project(DESKTOP, &scene.concat());
    studio.write("levels.obj", format!("o Slab_LOD0\n{SQUARE}o Slab_LOD1\nf 1 2 3 4\n"));
    let mut stage = Stage::of(studio);
    let mut seen_from = |distance: f32, x: f32| {
        let target = Vec3::X * x;
        let mut camera = Camera::looking_at(target + Vec3::new(1.0, 0.1, 0.0) * distance, target);
        camera.fov_y = 0.05 / distance;
        stage.draw_as_from(Vec3::ZERO, camera).centre()
    };
    let near = [-1.5, 1.5].map(|x| seen_from(2.0, x));
    assert!(near[0][0] + 80 < near[1][0], "{near:?}");
    for (x, near) in [-1.5, 1.5].into_iter().zip(near) {
        assert_near(seen_from(500.0, x), near, 8);
    }
}

#[test]
fn proxies_are_as_bright_as_their_cells() {
    let mut scene = String::from(
        "bake = { texel = 0.5 }\nstream = { cell = 8, distance = 96 }\nsky.color = [0.05, 0.05, 0.1]\n",
    );
    for [x, z] in [[4.0, 4.0], [12.0, 4.0], [4.0, 12.0], [12.0, 12.0]] {
        scene += &object("box", "grey", [x, -0.5, z], [8.0, 1.0, 8.0]);
        scene += &object("box", "white", [x + 1.0, 1.0, z], [2.0; 3]);
    }
    let mut stage = Stage::new(&(scene + &lamp([8.0, 4.0, 8.0], 40.0)));
    let camera = Camera::looking_at(Vec3::new(8.0, 12.0, 9.0), Vec3::new(8.0, 0.0, 8.0));
    let cells = stage.draw_as_from(Vec3::ZERO, camera);
    assert!(cells.mean()[0] > 60.0, "{cells:?}");
    for distance in [150.0, 1000.0] {
        let proxies = stage.draw_as_from(Vec3::X * distance, camera);
        let jump = (proxies.mean()[0] - cells.mean()[0]).abs();
        assert!(
            proxies != cells && jump < 4.0 && proxies.difference(&cells) < 10.0,
            "{proxies:?} for {cells:?}"
        );
    }
}

#[test]
fn meshes_and_voxels_light_and_shadow_each_other() {
    let world = "voxel_size = 0.25\nsky.color = [0.3, 0.3, 0.3]\nmaterials.chalk = { color = [1, 1, 1] }\n\
                 [[layers]]\nbox = { min = [-24, -1, -24], max = [24, 0, 24], material = 'chalk' }\n";
    let table = object("box", "white", [-3.0, 0.6, 0.0], [3.0, 0.1, 3.0]);
    let torch = lamp([4.0, 1.0, 0.0], 1.0) + "name = 'torch'\n";
    let studio = project(
        DESKTOP,
        &["world = 'a.world.toml'\n", BAKE, &table, &torch, &floor("black", 0.1)].concat(),
    );
    studio.write("a.world.toml", world);
    studio.cook();
    let seen = |camera: &str| {
        studio.screenshot(SCENE, &[&format!("--camera={camera}"), "--tonemap=none"]).centre()[0]
    };
    let open = levels([0.3; 3])[0];
    assert!(seen("4,0.3,0,0,-89").abs_diff(levels([0.3 + 1.0 / std::f32::consts::PI; 3])[0]) <= 4);
    assert!(seen("-3,0.3,0,0,-89") < open - 10);
    // The table's underside sees nothing but voxels.
    assert!((40..open).contains(&seen("-3,0.3,0,0,89")));
}
