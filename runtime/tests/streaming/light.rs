//! Gains, recooks and ambient light.

use lodestone_formats::chunk::{Probe, Rgb9e5, SunShare};
use lodestone_runtime::{glam::Vec3, voxel::LightGroup};

use crate::worlds::{Draft, Game, at, floor, key};

/// Each resident chunk's serial and the red light at its first corner.
fn shown(game: &Game) -> (Vec<u64>, Vec<f32>) {
    let chunks = game.world.resident();
    chunks.map(|chunk| (chunk.serial(), chunk.corners()[0].irradiance.rgb()[0])).unzip()
}

#[test]
fn a_gain_remixes_only_the_chunks_that_its_light_reaches() {
    let mut draft = Draft::road(2, 0);
    let lit = draft.chunks.get_mut(&key(1)).unwrap();
    *lit.light.get_mut(LightGroup::of_emitter(0)) = vec![Rgb9e5::new([2.0; 3]); 32 * 32];
    let mut game = Game::new(&draft);
    game.world.settle(at(0.0));
    let before = shown(&game);
    assert_eq!(before.1, [1.0, 3.0]);

    let lamp = game.world.world().unwrap().light_group("lamp").unwrap();
    game.world.set_gain(lamp, 0.25);
    game.frame(at(0.0));
    assert_eq!(shown(&game).0[0], before.0[0]);
    game.frame(at(0.0));
    let after = shown(&game);
    assert_eq!(after.1, [1.0, 1.5]);
    assert!(after.0[0] == before.0[0] && after.0[1] != before.0[1]);
    assert!(game.world.is_settled());
}

#[test]
#[cfg(feature = "gpu")]
fn a_gain_that_changes_on_every_frame_reaches_the_furthest_chunk() {
    let mut game = Game::new(&Draft::road(8, 0));
    game.limit_uploads(crate::order::CHUNK_BYTES);
    game.world.settle(at(0.0));
    for frame in 0..40 {
        game.world.set_gain(LightGroup::SKY, 2.0 + frame as f32);
        game.frame(at(0.0));
    }
    let light = shown(&game).1;
    assert!(light.iter().all(|&light| light > 20.0), "{light:?}");
}

#[test]
fn a_recook_swaps_what_changed_without_a_gap_and_keeps_the_gains() {
    let mut draft = Draft::road(3, 0);
    let mut game = Game::new(&draft);
    game.world.set_gain(LightGroup::SKY, 2.0);
    game.world.settle(at(0.0));
    let before = shown(&game);

    draft.chunks.remove(&key(0));
    draft.chunks.insert(key(2), floor(0.25));
    draft.chunks.insert(key(3), floor(4.0));
    game.recook(&draft);
    for _ in 0..5 {
        game.frame(at(0.0));
        assert!([1, 2].iter().all(|x| game.resident().contains(x)));
    }
    assert_eq!(game.resident(), [1, 2, 3]);
    assert_eq!(shown(&game).1, [2.0, 0.5, 8.0]);
    assert_eq!(shown(&game).0[0], before.0[1]);
}

#[test]
fn a_recook_of_light_alone_is_seen_though_the_world_is_the_same() {
    let mut draft = Draft::road(1, 0);
    let mut game = Game::new(&draft);
    game.world.settle(at(0.0));
    draft.chunks.insert(key(0), floor(0.5));
    game.recook(&draft);
    (0..3).for_each(|_| game.frame(at(0.0)));
    assert_eq!(shown(&game).1, [0.5]);
}

#[test]
fn ambient_light_waits_for_its_chunk_and_follows_the_gain() {
    let mut draft = Draft::road(1, 0);
    let chunk = draft.chunks.get_mut(&key(0)).unwrap();
    chunk.probes = vec![Probe { cell: [8, 4, 8], spacing: 4, sun: SunShare::new([0.0; 3]) }];
    *chunk.cubes.get_mut(LightGroup::SKY) = vec![[Rgb9e5::new([2.0; 3]); 6]];
    let mut game = Game::new(&draft);
    let place = Vec3::new(9.0, 3.0, 8.0);
    assert_eq!(game.world.ambient(place), None);

    game.world.settle(at(0.0));
    game.world.set_gain(LightGroup::SKY, 0.5);
    let cube = game.world.ambient(place).unwrap().cube;
    assert!(cube.as_flattened().iter().all(|c| (c - 1.0).abs() < 1e-5));
}
