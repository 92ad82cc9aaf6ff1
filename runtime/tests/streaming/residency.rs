//! Which chunks are loaded.

use std::sync::mpsc;

use lodestone_formats::{Descriptor, chunk::ChunkLayout};
use lodestone_runtime::{Change, Priority, voxel::VoxelWorld};

use crate::worlds::{Draft, Game, at, key};

fn short_sighted(length: i32) -> Game {
    let mut game = Game::new(&Draft::road(length, 0));
    game.world.settings_mut().view_distance = 40.0;
    game
}

#[test]
fn chunks_stream_in_ahead_and_out_behind() {
    let mut game = short_sighted(40);
    game.world.settle(at(16.0));
    assert_eq!(game.resident(), [0, 1]);
    game.world.settle(at(20.5 * 32.0));
    assert_eq!(game.resident(), [19, 20, 21]);
    assert!(game.world.is_settled());
}

#[test]
fn pacing_at_the_edge_loads_and_drops_nothing() {
    let mut game = short_sighted(10);
    // Chunk 2 starts at 64, so it comes into range at 24.
    game.world.settle(at(25.0));
    let revision = game.world.revision();
    for x in [12.0, 28.0, 9.0, 25.0] {
        game.world.settle(at(x));
        assert_eq!(game.world.revision(), revision, "at {x}");
    }
    game.world.settle(at(7.0));
    assert_eq!(game.resident(), [0, 1]);
}

#[test]
fn the_memory_budget_holds_in_flight_and_keeps_the_nearest() {
    let mut game = Game::new(&Draft::road(100, 0));
    game.world.settle(at(0.0));
    assert_eq!(game.resident().len(), 100);
    let one_chunk = game.world.stats().memory / 100;

    game.world.settings_mut().memory_budget = 5 * one_chunk + 1;
    for step in 0..200 {
        game.frame(at(step as f32 * 10.0));
        assert!(game.resident().len() <= 5);
        let kinds = game.assets.stats().kinds;
        let chunks = kinds.iter().find(|row| row.kind == ChunkLayout::KIND);
        // Those dropped on this frame go at the next update.
        assert!(step == 0 || chunks.unwrap().count <= 6, "{chunks:?}");
    }
    game.world.settle(at(80.5 * 32.0));
    assert_eq!(game.resident(), [78, 79, 80, 81, 82]);
}

#[test]
fn chunks_that_were_flown_past_are_never_read() {
    let mut game = short_sighted(100);
    game.assets.update();
    let ((started, has_started), (release, gate)) = (mpsc::channel(), mpsc::channel::<()>());
    game.assets.spawn(Priority::HIGH, move || {
        started.send(()).unwrap();
        gate.recv().unwrap_err();
    });
    has_started.recv().unwrap();
    let loads_before = game.assets.stats().loads;
    for chunk in 0..=90 {
        game.world.update(at((chunk as f32 + 0.5) * 32.0));
    }
    drop(release);
    game.world.settle(at(90.5 * 32.0));
    assert_eq!(game.resident(), [88, 89, 90, 91]);
    assert_eq!(game.assets.stats().loads - loads_before, 4);
}

#[test]
fn a_damaged_chunk_is_reported_and_a_recook_brings_it_back() {
    let mut draft = Draft::road(3, 0);
    draft.damaged = Some(key(1));
    let mut game = Game::new(&draft);
    game.world.settle(at(0.0));
    assert_eq!(game.resident(), [0, 2]);
    let errors: Vec<_> = game.world.errors().map(|e| e.to_string()).collect();
    assert!(errors.len() == 1 && errors[0].contains("[1, 0, 0]"), "{errors:?}");

    draft.damaged = None;
    draft.chunks.insert(key(1), crate::worlds::floor(0.5));
    game.recook(&draft);
    game.world.settle(at(0.0));
    assert_eq!(game.resident(), [0, 1, 2]);
}

#[test]
fn a_missing_world_settles_with_an_error() {
    let game = Game::new(&Draft::road(1, 0));
    let mut missing = VoxelWorld::new(&game.assets, game.assets.load("nowhere"));
    missing.settle(at(0.0));
    assert!(missing.is_settled() && missing.handle().error().is_some());
}

#[test]
fn a_camera_that_is_not_a_number_changes_nothing() {
    let mut game = short_sighted(4);
    game.world.settle(at(16.0));
    game.assets.update();
    game.world.settle(at(f32::NAN));
    assert_eq!(game.resident(), [0, 1]);
    let events = game.assets.update();
    assert!(!events.iter().any(|e| matches!(e.change, Change::Unloaded)));
}
