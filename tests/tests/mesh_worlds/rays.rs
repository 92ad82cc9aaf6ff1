//! Rays against cooked levels: plain and streamed, with doors, hot reloads and voxels.

use std::{f32::consts::FRAC_PI_2, fmt::Write, time::Duration};

use lodestone_runtime::{
    Assets, Model,
    collision::{Body, CollisionWorld, NotLoaded, Ray},
    glam::{Quat, Vec3, vec3},
    scene::{Objects, Transform},
    source::Folder,
    voxel::{Viewpoint, VoxelWorld},
};
use lodestone_tests::{DESKTOP, Studio, studio};

use crate::town::{CUBE, EAST, Game, WEST, WEST_END};

/// An OBJ of named boxes, each from its least to its greatest corner.
fn blocks(all: &[(&str, [f32; 3], [f32; 3])]) -> String {
    let mut text = String::new();
    for &(name, min, max) in all {
        writeln!(text, "o {name}").unwrap();
        for corner in 0..8 {
            let [x, y, z] = [0, 1, 2].map(|axis| [min, max][corner >> axis & 1][axis]);
            writeln!(text, "v {x} {y} {z}").unwrap();
        }
        text += "f -8 -4 -2 -6\nf -7 -5 -1 -3\nf -8 -7 -3 -4\nf -6 -2 -1 -5\nf -8 -6 -5 -7\nf -4 -3 -1 -2\n";
    }
    text
}

/// A wall at z = 0 with a door that is hinged at the origin, and a post `post` metres behind it.
fn gate(post: f32) -> String {
    blocks(&[
        ("Wall", [-2.0, 0.0, -0.1], [0.0, 3.0, 0.1]),
        ("Door", [0.0, 0.0, -0.05], [1.0, 2.0, 0.05]),
        ("Post", [0.4, 0.0, -post - 0.2], [0.6, 2.0, -post]),
    ])
}

fn open(studio: &Studio) -> Assets {
    studio.cook();
    let assets = Assets::builder().without_workers(Duration::ZERO).build();
    assets.mount(Folder::new(studio.built("desktop"))).unwrap();
    assets
}

fn spawn_scene(assets: &Assets) -> Objects {
    let (scene, mut objects) = (assets.load("a.scene.toml"), Objects::new());
    scene.wait().unwrap();
    objects.spawn_scene(&scene).unwrap();
    objects
}

/// The node that a ray hits and how far away, in millimetres.
fn seen(level: &CollisionWorld, ray: Ray<'_>) -> Option<(String, i32)> {
    let hit = level.cast_ray(ray).unwrap();
    assert_eq!(level.is_clear(ray), Ok(hit.is_none()));
    hit.map(|hit| (hit.node_name.into(), (hit.distance * 1000.0).round() as i32))
}

#[test]
fn a_door_is_hit_where_it_is_now_whether_its_shapes_are_cooked_or_drawn() {
    let rules = ["", "mesh.collision = 'box'", "mesh.collision = 'hull'"];
    // The last has the file as a level, in which each node is a model of its own.
    for (rule, key) in rules.map(|rule| (rule, "model")).into_iter().chain([(rules[1], "scene")]) {
        let studio =
            studio!(&format!("{DESKTOP}\n[[rules]]\nmatch = '*.obj'\nmodel.scale = 1\n{rule}\n"));
        studio.write("gate.obj", gate(3.0));
        studio.write(
            "a.scene.toml",
            format!("[[objects]]\n{key} = 'gate.obj'\nposition = [10, 0, 0]"),
        );
        let assets = open(&studio);
        let (mut objects, mut level) = (spawn_scene(&assets), CollisionWorld::new(&assets));
        let ahead = Ray::new(vec3(10.5, 1.0, 2.0), Vec3::NEG_Z * 7.0);
        let mut look = |objects: &mut Objects, ray| {
            objects.update(0.0);
            level.settle(&*objects);
            let hit = level.cast_ray(ray).unwrap();
            let name = hit.map(|hit| match hit.node_name {
                _ if key == "scene" => objects.name(hit.object().unwrap()).unwrap().to_owned(),
                name => name.to_owned(),
            });
            name.zip(seen(&level, ray))
                .map(|(name, (_, distance))| format!("{name} {distance}"))
                .unwrap_or_default()
        };
        assert_eq!(look(&mut objects, ahead), "Door 1950", "{rule} {key}");
        assert_eq!(look(&mut objects, ahead.within(1.9)), "");

        let door = objects.find("Door").unwrap();
        objects.transform_mut(door).unwrap().rotation = Quat::from_rotation_y(FRAC_PI_2);
        assert_eq!(look(&mut objects, ahead), "Post 5000");
        let across = Ray::new(vec3(12.0, 1.0, -0.5), Vec3::NEG_X);
        assert_eq!(look(&mut objects, across), "Door 1950");

        let reload = |post: f32| {
            studio.write("gate.obj", gate(post));
            studio.cook();
            assert!(assets.refresh().unwrap());
            assets.settle();
        };
        reload(4.0);
        assert_eq!(look(&mut objects, ahead), "Post 6000", "{rule} {key}");

        objects.set_active(door, false);
        assert_eq!(look(&mut objects, across), "");
        objects.set_active(door, true);
        assert_eq!(look(&mut objects, across), "Door 1950");
        objects.destroy(door);
        assert_eq!(look(&mut objects, across), "", "{rule} {key}");
        reload(3.0);
        assert_eq!(look(&mut objects, across), "", "{rule} {key}");
        assert_eq!(look(&mut Objects::new(), ahead), "");
    }
}

#[test]
fn a_model_that_collides_as_drawn_is_not_loaded_until_its_meshes_are_read() {
    let studio =
        studio!(&format!("{DESKTOP}\n[[rules]]\nmatch = 'fog.obj'\nmesh.collision = false\n"));
    studio.write("cube.obj", CUBE);
    studio.write("fog.obj", CUBE);
    let assets = open(&studio);
    let mut level = CollisionWorld::new(&assets);
    for (key, name) in [(0, "cube.obj"), (1, "fog.obj")] {
        let model = assets.load::<Model>(name);
        model.wait().unwrap();
        level.place(key, &model, Transform::at([0.0, key as f32 * 5.0, 0.0]).matrix(), None);
    }
    let [down, up] = [Vec3::NEG_Y, Vec3::Y].map(|direction| Ray::new(Vec3::Y * 9.0, direction));
    level.update(());
    assert_eq!([level.is_clear(down), level.is_clear(up)], [Err(NotLoaded), Ok(true)]);
    level.settle(());
    assert_eq!(level.changed(), [Body::Own(0)]);
    assert_eq!(level.cast_ray(down).unwrap().unwrap().point, Vec3::Y * 2.0);
}

#[test]
fn a_streamed_scene_is_hit_where_it_is_loaded_and_unknown_elsewhere() {
    let mut game = Game::cook(WEST_END);
    let mut level = CollisionWorld::new(&game.assets);
    let down = |x: f32, z: f32| Ray::new(vec3(x, 10.0, z), Vec3::NEG_Y);
    level.update((&game.objects, &game.world));
    assert_eq!(level.is_clear(down(4.0, 4.0)), Err(NotLoaded));
    let mut body_at = |game: &mut Game, viewpoint, x, z| {
        game.settle(&[viewpoint]);
        level.settle((&game.objects, &game.world));
        level.cast_ray(down(x, z)).map(|hit| hit.map(|hit| (hit.body, hit.point.y)))
    };
    assert_eq!(body_at(&mut game, WEST, 484.0, 4.0), Err(NotLoaded));
    assert_eq!(body_at(&mut game, WEST, 16.0, 20.0), Ok(None));
    let head = game.world.find("head").unwrap().id;
    assert_eq!(body_at(&mut game, WEST, 11.0, 21.0), Ok(Some((Body::Prop(head), 5.5))));
    let cart = Body::Object(game.object("cart"));
    assert_eq!(body_at(&mut game, WEST, 27.0, 27.0), Ok(Some((cart, 4.0))));

    let Ok(Some((Body::Prop(prop), 4.0))) = body_at(&mut game, WEST, 4.0, 4.0) else { panic!() };
    game.world.set_transform(prop, Transform::at([16.0, 3.0, 20.0])).unwrap();
    assert_eq!(body_at(&mut game, WEST, 4.0, 4.0), Ok(None));
    assert_eq!(body_at(&mut game, WEST, 16.0, 20.0), Ok(Some((Body::Prop(prop), 5.0))));
    game.world.destroy(prop);
    assert_eq!(body_at(&mut game, WEST, 16.0, 20.0), Ok(None));

    assert!(matches!(body_at(&mut game, EAST, 484.0, 4.0), Ok(Some((Body::Prop(_), 4.0)))));
    assert_eq!(body_at(&mut game, EAST, 27.0, 27.0), Err(NotLoaded));
}

#[test]
fn the_nearer_of_a_voxel_and_a_model_is_hit() {
    let studio = studio!(DESKTOP);
    let ground = "[materials]\nrock = {}\n[[layers]]\nbox = { min = [0, 0, 0], max = [16, 4, 16], material = 'rock' }";
    studio.write("a.world.toml", ground);
    studio.write("cube.obj", CUBE);
    studio.write(
        "a.scene.toml",
        "world = 'a.world.toml'\n[[objects]]\nmodel = 'cube.obj'\nposition = [4, 3, 4]",
    );
    let assets = open(&studio);
    let (objects, mut level) = (spawn_scene(&assets), CollisionWorld::new(&assets));
    let mut voxels = VoxelWorld::of_scene(&assets, &assets.load("a.scene.toml")).unwrap();
    level.settle(&objects);
    let beside = Ray::new(vec3(9.5, 9.0, 4.5), Vec3::NEG_Y);
    assert_eq!(level.is_clear(beside.with_voxels(&voxels)), Err(NotLoaded));

    voxels.settle(Viewpoint::new(Vec3::splat(8.0), Vec3::ZERO));
    let ground = level.cast_ray(beside.with_voxels(&voxels)).unwrap().unwrap();
    assert_eq!((ground.body, ground.distance, ground.normal), (Body::Voxels, 5.0, Vec3::Y));
    assert_eq!(ground.voxel.unwrap().cell.to_array(), [9, 3, 4]);
    let [above, below] = [(9.0, Vec3::NEG_Y), (-1.0, Vec3::Y)].map(|(y, direction)| {
        let hit = level.cast_ray(Ray::new(vec3(4.5, y, 4.5), direction).with_voxels(&voxels));
        hit.unwrap().map(|hit| (hit.object().is_some(), hit.distance))
    });
    assert_eq!([above, below], [Some((true, 4.0)), Some((false, 1.0))]);
}
