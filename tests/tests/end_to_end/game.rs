//! The example game, played through on two small levels and in the sample's temple.

use std::{thread, time::Duration};

use lodestone_game::{Game, Input, Keeper};
use lodestone_runtime::{Assets, glam::Vec3};
use lodestone_tests::{Studio, repository, studio};

/// A floor whose top is at 0, with a step of 0.25 m at z = −2 and a wall from z = −4 to −5.
const WORLD: &str = r#"
voxel_size = 0.25
sky = { color = [1, 1, 1] }
materials.rock = { color = [0.5, 0.5, 0.5] }
layers = [
    { box = { min = [-8, -4, -40], max = [8, 0, 8], material = "rock" } },
    { box = { min = [-8, 0, -40], max = [8, 1, -8], material = "rock" } },
    { box = { min = [-8, 0, -20], max = [8, 12, -16], material = "rock" } },
]
"#;

fn write_level(studio: &Studio, name: &str, next: &str, exit_z: f32) {
    let scene = format!(
        "world = 'yard.world.toml'\nobjects = [{{ name = 'start', position = [0, 1, 0] }},
        {{ name = 'gate', position = [0, 0, {exit_z}], components.exit.to = '{next}' }}]"
    );
    studio.write(name, scene);
}

fn play_until(game: &mut Game, input: Input, is_done: impl Fn(&mut Game) -> bool) {
    for _ in 0..60_000 {
        game.update(input, 1.0 / 60.0).unwrap();
        if is_done(game) {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
    panic!("the miner is stuck in {}", game.scene());
}

fn place_after(game: &mut Game, input: Input, frames: usize) -> Vec3 {
    (0..frames).for_each(|_| game.update(input, 1.0 / 60.0).unwrap());
    game.level().unwrap().miner.position
}

#[test]
fn the_miner_climbs_a_step_digs_through_a_wall_and_reaches_the_next_level() {
    let studio = studio!(
        "quality = 'draft'\n[platforms.desktop]\ntextures = 'rgba'\nmax_texture_size = 8\n"
    );
    studio.copy(&repository("assets-src/miner.glb"), "miner.glb");
    let pickaxe = "props/pickaxe.fbx";
    studio.copy(&repository("assets-src").join(pickaxe), pickaxe);
    studio.write("yard.world.toml", WORLD);
    write_level(&studio, "a.scene.toml", "b.scene.toml", -8.0);
    write_level(&studio, "b.scene.toml", "a.scene.toml", -8.0);
    studio.cook();

    let assets = Assets::open(studio.built("desktop")).unwrap();
    let mut game = Game::new(&assets, "a.scene.toml");
    assert!(game.level().is_none() && game.progress() < 1.0);
    let idle = Input::default();
    let walk = Input { walk: 1.0, ..idle };
    play_until(&mut game, idle, |game| game.level().is_some());
    assert!(place_after(&mut game, idle, 60).abs_diff_eq(Vec3::ZERO, 1e-3));

    // The miner's box reaches 0.25 m ahead of him.
    let at_wall = place_after(&mut game, walk, 200);
    assert!(at_wall.abs_diff_eq(Vec3::new(0.0, 0.25, -3.75), 1e-3), "{at_wall}");
    for _ in 0..3 {
        place_after(&mut game, Input { dig: true, ..idle }, 1);
        place_after(&mut game, walk, 50);
    }
    play_until(&mut game, walk, |game| game.scene() == "b.scene.toml");
    play_until(&mut game, idle, |game| game.level().is_some());
    assert!(game.level().unwrap().ground.world().unwrap().edits().is_empty());

    // A hot reload moves the gate onto him.
    write_level(&studio, "b.scene.toml", "a.scene.toml", 0.0);
    studio.cook();
    assets.refresh().unwrap();
    play_until(&mut game, idle, |game| game.scene() == "a.scene.toml");
}

#[test]
fn the_keeper_walks_through_the_door_and_up_the_stairs_of_the_temple() {
    let studio = studio!(
        "quality = 'draft'\n[platforms.desktop]\ntextures = 'rgba'\nmax_texture_size = 8\n"
    );
    let props = ["props/lodestone.glb", "props/pickaxe.fbx", "props/textures"];
    for name in props.into_iter().chain(["miner.glb", "temple.glb", "temple.scene.toml"]) {
        studio.copy(&repository("assets-src").join(name), name);
    }
    studio.write("showcase.scene.toml", "objects = []");
    studio.cook();
    let mut game = Game::new(&Assets::open(studio.built("desktop")).unwrap(), "temple.scene.toml");
    while game.level().is_none() {
        game.update(Input::default(), 0.0).unwrap();
        thread::sleep(Duration::from_millis(1));
    }

    let objects = &game.level().unwrap().objects;
    let [keeper, door] = ["keeper", "door"].map(|name| objects.find(name).unwrap());
    let (mut place, shut) =
        (objects.world_position(keeper).unwrap(), objects.transform(door).unwrap().rotation);
    let (mut reached, mut widest) = (Vec::new(), 0f32);
    for _ in 0..60 * 30 {
        game.update(Input::default(), 1.0 / 30.0).unwrap();
        let objects = &game.level().unwrap().objects;
        let before = std::mem::replace(&mut place, objects.world_position(keeper).unwrap());
        assert!(place.distance(before) < 0.1, "he leaps from {before} to {place}");
        assert_eq!(objects.animator(keeper).unwrap().playing(), Some("Walk"));
        widest = widest.max(objects.transform(door).unwrap().rotation.angle_between(shut));
        if objects.get::<Keeper>(keeper).unwrap().visits > reached.len() {
            reached.push(place);
        }
    }
    let goals = [[4.0, 0.0, -4.5], [6.0, 0.0, 5.0], [-4.0, 1.6, -5.2]].map(Vec3::from);
    assert!(reached.len() >= 3, "{reached:?}");
    assert!(
        reached.iter().zip(goals).all(|(place, goal)| place.distance(goal) < 0.1),
        "{reached:?}"
    );
    assert!((widest.to_degrees() - 100.0).abs() < 1.0, "{widest}");

    // The miner walks until the navmesh ends, and no further.
    let walk = Input { walk: -1.0, ..Input::default() };
    let stopped = place_after(&mut game, walk, 300);
    assert!(
        stopped.z > 6.0
            && stopped.z < 8.0
            && stopped.distance(place_after(&mut game, walk, 30)) < 0.01,
        "{stopped}"
    );
}
