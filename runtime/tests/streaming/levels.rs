//! Coarse levels.

use lodestone_formats::{chunk::NewChunk, world::ChunkKey};
use lodestone_runtime::{glam::Vec3, voxel::Viewpoint};

use crate::worlds::{Draft, Game, at, key};

fn road() -> Game {
    let mut game = Game::new(&Draft::road(64, 3));
    game.world.settings_mut().detail_distance = 64.0;
    game
}

/// The level at which each fine chunk's place is drawn. Fails on a hole or an overlap.
#[track_caller]
fn levels(game: &Game) -> Vec<u8> {
    let level_at = |x: i32| {
        let drawn = game.world.resident().filter(|chunk| chunk.is_drawn());
        let over = drawn.map(|chunk| chunk.key());
        let over: Vec<_> = over.filter(|k| k.position[0] == x >> k.level).collect();
        assert_eq!(over.len(), 1, "chunk {x} is drawn by {over:?}");
        over[0].level
    };
    (0..64).map(level_at).collect()
}

#[test]
fn detail_halves_with_each_doubling_of_distance() {
    let mut game = road();
    game.world.settle(at(1.0));
    // A chunk is split when its near edge is within 64 of its children's cells.
    let expected = [vec![0; 4], vec![1; 4], vec![2; 8], vec![3; 48]].concat();
    assert_eq!(levels(&game), expected);
}

#[test]
fn a_chunk_of_air_with_no_parent_does_not_hold_its_neighbours_detail_back() {
    let mut draft = Draft::road(64, 3);
    draft.chunks.insert(ChunkKey::fine([9, 4, 0]), NewChunk::default());
    let mut game = Game::new(&draft);
    game.world.settings_mut().detail_distance = 64.0;
    game.world.settle(at(1.0));
    assert_eq!(levels(&game)[8..16], [2; 8]);
}

#[test]
fn a_turn_changes_nothing() {
    let mut game = road();
    let eye = Vec3::new(1000.0, 8.0, 16.0);
    game.world.settle(Viewpoint::new(eye, Vec3::X));
    let revision = game.world.revision();
    for forward in [Vec3::NEG_X, Vec3::Y, Vec3::Z] {
        game.frame(Viewpoint::new(eye, forward));
        assert!(game.world.is_settled() && game.world.revision() == revision);
    }
}

#[test]
#[cfg(feature = "gpu")]
fn coarse_chunks_stand_in_during_flight_and_after_a_teleport() {
    let mut game = road();
    game.limit_uploads(crate::order::CHUNK_BYTES);
    game.world.settle(at(0.0));
    for step in 0..30 {
        game.frame(at(step as f32 * 25.0));
        levels(&game);
    }
    game.frame(at(2000.0));
    assert_eq!(levels(&game)[62], 3);
    for _ in 0..30 {
        game.frame(at(2000.0));
        levels(&game);
    }
    assert_eq!(levels(&game)[62], 0);
}

#[test]
fn a_tight_budget_costs_detail_before_it_costs_distance() {
    let mut game = road();
    game.world.settle(at(1.0));
    let stats = game.world.stats();
    game.world.settings_mut().memory_budget = stats.memory - 1;
    game.world.settle(at(1.0));
    assert!(game.world.stats().memory < stats.memory);
    assert_eq!(levels(&game)[0], 0);
}

#[test]
fn a_parent_stands_in_for_a_damaged_chunk() {
    let mut draft = Draft::road(64, 1);
    draft.damaged = Some(key(1));
    let mut game = Game::new(&draft);
    game.world.settle(at(0.0));
    assert_eq!(levels(&game)[..4], [1, 1, 0, 0]);
}
