//! What a loading screen is told.

use lodestone_runtime::voxel::VoxelWorld;

use crate::{room::*, worlds::Game};

#[test]
fn progress_only_rises_and_is_whole_once_every_chunk_is_resident() {
    let mut game = Game::new(&road());
    game.limit_uploads(1);
    let mut fractions = vec![game.world.progress().fraction()];
    while !game.world.is_settled() {
        game.frame(eye());
        fractions.push(game.world.progress().fraction());
    }
    assert_eq!((fractions[0], fractions.pop()), (0.0, Some(1.0)));
    assert!(fractions.is_sorted() && fractions.iter().all(|&fraction| fraction < 1.0));
    fractions.dedup();
    assert!(fractions.len() > 10, "{fractions:?}");
}

#[test]
fn a_world_that_is_not_in_the_build_is_settled_with_an_error() {
    let assets = Game::new(&dark_room()).assets;
    let mut lost = VoxelWorld::new(&assets, assets.load("wordl"));
    lost.settle(eye());
    assert!(lost.is_settled() && lost.progress().fraction() == 1.0);
    assert_eq!(lost.errors().next().unwrap().asset(), Some("wordl"));
}
