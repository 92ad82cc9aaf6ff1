//! Edits that outlive the world they were made in: recooks, saves and undo.

use lodestone_formats::world::{MaterialId, VoxelMaterial};
use lodestone_runtime::{
    glam::{IVec3, Vec3},
    voxel::{ChunkState, Edits},
};
use lodestone_voxel::Bounds;

use crate::{
    room::*,
    worlds::{Game, LAMP, ROCK},
};

#[test]
fn edits_are_lit_again_on_a_hot_reloaded_world() {
    let mut cave = dark_room();
    let mut game = settled(&cave);
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    game.world.settle(eye());

    cave.grid.fill(Bounds::new([26, 4, 20], [27, 14, 44]), ROCK);
    game.recook(&cave);
    for _ in 0..30 {
        game.frame(eye());
        assert!(looks_solid(&game, LAMP_CELL.into()));
    }
    assert!(game.world.is_settled());
    cave.grid.set(LAMP_CELL.into(), LAMP);
    assert_looks_like(&game, &cave);
}

#[test]
fn edits_follow_a_recook_of_chunks_alone() {
    // Moving a voxel within its chunk leaves every size, and so the world's own blob, as it was.
    let with_stone = |x| {
        let mut cave = dark_room();
        cave.grid.set([x, 8, 26], ROCK);
        cave
    };
    let mut game = settled(&with_stone(25));
    game.world.set_voxel(IVec3::new(22, 8, 22), ROCK).unwrap();
    game.world.settle(eye());
    game.recook(&with_stone(26));
    game.world.settle(eye());
    let solid = [[22, 8, 22], [25, 8, 26], [26, 8, 26]].map(|cell| looks_solid(&game, cell));
    assert_eq!(solid, [true, false, true]);
}

#[test]
fn saved_edits_load_onto_a_patched_world() {
    let mut game = settled(&dark_room());
    let niche = Bounds::new([44, 6, 30], [47, 9, 34]);
    game.world.fill(niche.min.into(), niche.max.into(), AIR).unwrap();
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    let saved = game.world.edits().to_bytes();

    // The patch builds a pillar, and gives the lamp another id.
    let mut patched = dark_room();
    patched.grid.fill(Bounds::new([34, 4, 30], [36, 14, 32]), ROCK);
    patched.materials[1].id = MaterialId(77);
    let mut game = Game::new(&patched);
    game.world.set_edits(Edits::from_bytes(&saved).unwrap());
    game.world.settle(eye());
    assert_eq!(game.world.voxel(LAMP_CELL), Ok(MaterialId(77)));
    assert_eq!(game.world.errors().count(), 0);
    let unedited = patched.clone();
    patched.grid.fill(niche, AIR);
    patched.grid.set(LAMP_CELL.into(), MaterialId(77));
    assert_looks_like(&game, &patched);

    game.world.set_edits(Edits::default());
    game.world.settle(eye());
    assert!(drawn(&game).all(|chunk| chunk.state() == ChunkState::Cooked));
    assert_looks_like(&game, &unedited);
}

#[test]
fn earlier_edits_undo_later_ones_and_leave_the_light_of_the_rest() {
    let mut game = settled(&dark_room());
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    let earlier = game.world.edits().clone();
    game.world.dig(Vec3::new(32.0, 14.0, 32.0), 3.0).unwrap();
    game.world.fill(IVec3::new(30, 18, 30), IVec3::new(31, 50, 31), ROCK).unwrap();
    game.world.settle(eye());
    let lit = glow(&game);
    game.world.set_edits(earlier);
    while !game.world.is_settled() {
        game.frame(eye());
        assert!(glow(&game) > 0.9 * lit);
    }
    assert_looks_like(&game, &lit_room());
}

#[test]
fn a_material_that_a_patch_removed_is_reported_and_its_voxels_are_kept() {
    let mut game = settled(&dark_room());
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    let edits = game.world.edits().clone();
    let mut patched = dark_room();
    patched.materials = vec![VoxelMaterial::matte(ROCK, "rock", [0.5; 3])];
    game.recook(&patched);
    game.world.settle(eye());
    let errors: Vec<_> = game.world.errors().map(|error| error.to_string()).collect();
    assert!(errors.len() == 1 && errors[0].contains("`lamp`"), "{errors:?}");
    assert!(*game.world.edits() == edits && looks_solid(&game, LAMP_CELL.into()));
}

#[test]
fn the_edits_of_another_world_are_reported_until_the_game_claims_them() {
    let mut game = settled(&dark_room());
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    let mut edits = game.world.edits().clone();
    assert_eq!(edits.world(), Some("world"));
    edits.set_world("cellar");
    game.world.set_edits(edits.clone());
    let errors = Vec::from_iter(game.world.errors().map(|error| error.to_string()));
    assert!(errors.len() == 1 && errors[0].contains("`cellar`"), "{errors:?}");
    edits.set_world("world");
    game.world.set_edits(edits);
    assert_eq!(game.world.errors().count(), 0);
}
