//! The example game, played through on two small levels.

use std::{thread, time::Duration};

use lodestone_game::{Game, Input};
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
    assert!(game.level().unwrap().world.edits().is_empty());

    // A hot reload moves the gate onto him.
    write_level(&studio, "b.scene.toml", "a.scene.toml", 0.0);
    studio.cook();
    assets.refresh().unwrap();
    play_until(&mut game, idle, |game| game.scene() == "a.scene.toml");
}
