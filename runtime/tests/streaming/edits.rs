//! Edits to baked worlds: what queries see, and how meshes and light follow.

use std::sync::mpsc;

use lodestone_formats::{
    chunk::CHUNK_VOLUME,
    world::{ChunkKey, LightGroup, MaterialId},
};
use lodestone_runtime::{
    Priority,
    glam::{IVec3, Vec3},
    voxel::{ChunkState, EditError, Edits, NotLoaded, Viewpoint},
};
use lodestone_voxel::Bounds;

use crate::{
    room::*,
    worlds::{Cave, Game, LAMP, ROCK},
};

/// Keeps the one worker busy until the result is dropped.
fn hold_worker(game: &Game) -> mpsc::Sender<()> {
    let ((started, has_started), (release, gate)) = (mpsc::channel(), mpsc::channel::<()>());
    game.assets.spawn(Priority::HIGH, move || {
        started.send(()).unwrap();
        gate.recv().unwrap_err();
    });
    has_started.recv().unwrap();
    release
}

#[test]
fn queries_see_an_edit_before_any_worker_has_run() {
    let mut game = settled(&lit_room());
    let _held = hold_worker(&game);
    let (from, world) = (Vec3::new(36.5, 8.5, 36.5), &mut game.world);
    world.dig(Vec3::new(36.5, 3.5, 36.5), 2.0).unwrap();
    let floor = world.cast_ray(from, Vec3::NEG_Y, 20.0).unwrap().unwrap();
    assert_eq!(floor.voxel.cell, IVec3::new(36, 0, 36));

    // Far outside the cooked world.
    let cell = IVec3::new(-500, 300, 7);
    world.set_voxel(cell, LAMP).unwrap();
    assert_eq!(world.voxel(cell), Ok(LAMP));
    let found = world.voxels_in(Vec3::new(-600.0, 200.0, 0.0), Vec3::new(0.0, 400.0, 9.0));
    assert_eq!(found.unwrap().map(|voxel| voxel.cell).collect::<Vec<_>>(), [cell]);
    let hit = world.cast_ray(Vec3::new(-499.5, 0.0, 7.5), Vec3::Y, f32::INFINITY);
    assert_eq!(hit.unwrap().unwrap().distance, 300.0);
    world.update(eye());
    assert!(!world.is_settled());
}

#[test]
fn brushes_write_what_a_plain_grid_does() {
    let mut cave = lit_room();
    cave.voxel_size = 0.5;
    let mut game = settled(&cave);
    let (mut random, mut grid) = (fastrand::Rng::with_seed(1), cave.grid);
    for nth in 0..60 {
        let material = [AIR, ROCK, LAMP][nth % 3];
        let centre = Vec3::from([(); 3].map(|()| random.f32() * 50.0 - 10.0));
        let (radius, min) = (random.f32() * 9.0, centre.as_ivec3());
        if nth % 2 == 0 {
            let max = min + IVec3::from([(); 3].map(|()| random.i32(0..12)));
            game.world.fill(min, max, material).unwrap();
            grid.fill(Bounds::new(min.into(), max.into()), material);
            continue;
        }
        game.world.place(centre * 0.5, radius * 0.5, material).unwrap();
        for cell in Bounds::of_cell(min.into()).grow(11).cells() {
            if (IVec3::from(cell).as_vec3() + 0.5).distance(centre) <= radius {
                grid.set(cell, material);
            }
        }
    }
    for cell in Bounds::new([-22; 3], [54; 3]).cells() {
        assert_eq!(game.world.voxel(cell.into()), Ok(grid.get(cell)), "{cell:?}");
    }
}

#[test]
fn bad_edits_are_refused_and_change_nothing() {
    let mut game = settled(&lit_room());
    let (world, unknown) = (&mut game.world, MaterialId(99));
    let refusals = [
        (world.dig(Vec3::NAN, 1.0), EditError::OutOfRange),
        (world.dig(Vec3::ZERO, -1.0), EditError::OutOfRange),
        (world.dig(Vec3::ZERO, f32::INFINITY), EditError::OutOfRange),
        (world.dig(Vec3::splat(1e9), 1.0), EditError::OutOfRange),
        (world.dig(Vec3::ZERO, 320.0), EditError::TooLarge(8000)),
        (world.set_voxel(IVec3::MAX, ROCK), EditError::OutOfRange),
        (world.fill(IVec3::MIN, IVec3::MAX, ROCK), EditError::OutOfRange),
        (world.set_voxel(IVec3::ZERO, unknown), EditError::UnknownMaterial(unknown)),
        (world.insert_chunk(IVec3::ZERO, &[ROCK; 5]), EditError::NotAChunk(5)),
        (world.insert_chunk(IVec3::MIN, &[ROCK; CHUNK_VOLUME]), EditError::OutOfRange),
    ];
    for (found, wanted) in refusals {
        assert_eq!(found, Err(wanted));
    }
    assert!(*world.edits() == Edits::default() && world.is_settled());
}

#[test]
fn a_draft_comes_first_and_then_the_final_light() {
    let (mut cave, mut game) = (lit_room(), settled(&lit_room()));
    game.world.fill(IVec3::new(36, 1, 36), IVec3::new(40, 4, 40), AIR).unwrap();
    cave.grid.fill(Bounds::new([36, 1, 36], [40, 4, 40]), AIR);

    // This outranks the refine and nothing else, so the worker stops short of it.
    let ((started, has_started), (release, gate)) = (mpsc::channel(), mpsc::channel::<()>());
    let held = hold_worker(&game);
    game.world.update(eye());
    game.assets.spawn(Priority::NORMAL, move || {
        started.send(()).unwrap();
        gate.recv().unwrap_err();
    });
    drop(held);
    has_started.recv().unwrap();
    game.world.update(eye());
    // And this holds it back again once the draft is mixed, or the final light would overtake that.
    let ((mixed, is_mixed), (refine, gate)) = (mpsc::channel(), mpsc::channel::<()>());
    game.assets.spawn(Priority::NORMAL, move || {
        mixed.send(()).unwrap();
        gate.recv().unwrap_err();
    });
    drop(release);
    is_mixed.recv().unwrap();
    game.assets.update();
    game.world.update(eye());

    let state = |game: &Game| {
        drawn(game).find(|chunk| chunk.key() == ChunkKey::fine([1, 0, 1])).unwrap().state()
    };
    let mut states = vec![state(&game)];
    drop(refine);
    while !game.world.is_settled() {
        game.frame(eye());
        states.push(state(&game));
    }
    states.dedup();
    assert_eq!(states, [ChunkState::Draft, ChunkState::Relit]);
    assert_looks_like(&game, &cave);
}

#[test]
fn the_old_light_stays_until_the_new_fades_in_and_then_nothing_changes() {
    let mut game = settled(&lit_room());
    let mut glows = vec![glow(&game)];
    game.world.set_voxel(LAMP_CELL, AIR).unwrap();
    while !game.world.is_settled() {
        game.frame(eye());
        glows.push(glow(&game));
        assert!(glows.len() < 30);
    }
    // The lamp's own faces go at once, perhaps in the frame in which the fade begins.
    let steps = Vec::from_iter(glows.windows(2).map(|pair| (pair[0] - pair[1]) / glows[0]));
    assert!(steps.iter().all(|step| (0.0..0.2).contains(step)), "{glows:?}");
    assert!(steps.iter().filter(|&&step| step >= 0.16).count() <= 1, "{glows:?}");
    assert_eq!(glow(&game), 0.0);
    assert_eq!(game.world.ambient(Vec3::new(34.0, 8.0, 34.0)).unwrap().cube, [[0.0; 3]; 6]);

    let revision = game.world.revision();
    for _ in 0..20 {
        game.world.set_voxel(LAMP_CELL, AIR).unwrap();
        game.world.dig(Vec3::new(32.0, 9.0, 32.0), 2.0).unwrap();
        game.frame(eye());
    }
    assert!(game.world.is_settled() && game.world.revision() == revision);
}

#[test]
fn a_lamp_that_is_taken_back_before_it_is_lit_never_lights_the_room() {
    let mut game = settled(&dark_room());
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    game.frame(eye());
    // Its light is ready, and has not been taken up.
    game.assets.settle();
    game.world.set_voxel(LAMP_CELL, AIR).unwrap();
    let full = glow(&settled(&lit_room()));
    while !game.world.is_settled() {
        game.frame(eye());
        assert!(glow(&game) < 0.25 * full);
    }
    assert_eq!(glow(&game), 0.0);
}

#[test]
fn a_large_change_is_sketched_all_over_before_it_is_refined_and_can_still_be_taken_back() {
    let (mut cave, hall) = (Cave::new(), Bounds::new([0, 4, 0], [120, 40, 120]));
    cave.grid.fill(hall.grow(1), ROCK);
    cave.grid.fill(hall, AIR);
    cave.sky = [2.0; 3];
    let (min, max) = (IVec3::new(4, 40, 4), IVec3::new(28, 41, 28));
    let mut game = settled(&cave);
    let far_corner = |game: &Game| {
        let chunk = drawn(game).find(|chunk| chunk.key() == ChunkKey::fine([3, 0, 3]));
        let chunk = chunk.unwrap();
        let light = chunk.corners().iter().map(|corner| corner.irradiance.rgb()[0]);
        // The faces outside see the whole sky.
        (chunk.state(), light.filter(|&level| level < 1.0).sum::<f32>())
    };
    let unlit = far_corner(&game);

    game.world.fill(min, max, AIR).unwrap();
    // The first frame starts the work, and the second takes up the draft and the sketch.
    (0..2).for_each(|_| game.frame(eye()));
    game.world.fill(min, max, ROCK).unwrap();
    game.frame(eye());
    let (state, sketched) = far_corner(&game);
    assert_eq!((state, unlit.1), (ChunkState::Draft, 0.0));
    game.world.settle(eye());
    assert_eq!(far_corner(&game), unlit);

    game.world.fill(min, max, AIR).unwrap();
    game.world.settle(eye());
    let (state, refined) = far_corner(&game);
    assert_eq!(state, ChunkState::Relit);
    assert!((sketched / refined - 1.0).abs() < 0.3, "{sketched} for {refined}");
}

#[test]
fn edits_on_every_frame_show_as_they_go_and_the_newest_wins() {
    let (mut cave, mut game) = (lit_room(), settled(&lit_room()));
    let mut random = fastrand::Rng::with_seed(2);
    for nth in 0..60 {
        let min = IVec3::new(random.i32(28..36), random.i32(2..8), random.i32(28..36));
        let (material, size) = [(AIR, 3), (ROCK, 2), (LAMP, 1)][nth % 3];
        game.world.fill(min, min + size, material).unwrap();
        cave.grid.fill(Bounds::new(min.into(), (min + size).into()), material);
        game.world.set_voxel(IVec3::new(21, 4 + nth as i32 / 6, 21), ROCK).unwrap();
        cave.grid.set([21, 4 + nth as i32 / 6, 21], ROCK);
        // Some frames give the worker no time.
        if random.bool() { game.frame(eye()) } else { game.world.update(eye()) }
    }
    assert!(looks_solid(&game, [21, 9, 21]));
    game.world.settle(eye());
    assert_looks_like(&game, &cave);
}

#[test]
#[cfg(feature = "gpu")]
fn the_meshes_of_one_dig_arrive_together_and_within_the_upload_budget() {
    let mut game = settled(&lit_room());
    let budget = 2 * game.world.resident().map(|chunk| chunk.upload_bytes()).sum::<u64>() + 20_000;
    game.limit_uploads(budget);
    let before = faces(&game);
    game.world.dig(Vec3::new(32.0, 14.0, 32.0), 3.0).unwrap();
    let mut counts = vec![0];
    while !game.world.is_settled() {
        game.frame(eye());
        assert!(game.world.stats().admitted_bytes <= budget);
        counts.push(faces(&game).iter().filter(|(key, n)| before[*key] != **n).count());
    }
    counts.dedup();
    assert_eq!(counts, [0, 4]);

    game.limit_uploads(budget / 3);
    game.world.dig(Vec3::new(32.0, 3.0, 32.0), 3.0).unwrap();
    while !game.world.is_settled() {
        game.frame(eye());
        assert!(game.world.stats().admitted_bytes <= budget / 3);
    }
}

#[test]
fn a_placed_lamp_follows_its_gain() {
    let mut game = settled(&dark_room());
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    game.world.settle(eye());
    assert_looks_like(&game, &lit_room());
    let full = glow(&game);
    game.world.set_gain(LightGroup::of_emitter(0), 0.25);
    game.world.settle(eye());
    assert!((glow(&game) / full - 0.25).abs() < 0.001);
}

#[test]
fn inserted_chunks_are_lit_as_a_bake_would_light_them() {
    let (mut empty, mut cave) = (Cave::new(), lit_room());
    (empty.sky, cave.sky) = ([0.1; 3], [0.1; 3]);
    let mut game = settled(&empty);
    for (position, voxels) in cave.grid.chunks() {
        game.world.insert_chunk(position.into(), voxels).unwrap();
        // Each is lit before the next closes the room further.
        game.world.settle(eye());
    }
    assert_looks_like(&game, &cave);
    let place = Vec3::new(36.0, 8.0, 36.0);
    let [found, wanted] =
        [&game, &settled(&cave)].map(|game| game.world.ambient(place).unwrap().cube[1][0]);
    assert!((found / wanted - 1.0).abs() < 0.05, "{found} for {wanted}");
}

#[test]
fn edits_survive_unloading_and_show_in_the_coarse_levels() {
    let mut game = Game::new(&road());
    game.world.settings_mut().detail_distance = 32.0;
    game.world.settle(eye());
    let (gap, tower) = ([600, 4, 4], [560, 90, 4]);
    assert_eq!(game.world.voxel(gap.into()), Err(NotLoaded));
    game.world.fill(IVec3::new(592, 0, 0), IVec3::new(608, 8, 8), AIR).unwrap();
    game.world.fill(IVec3::new(560, 8, 4), IVec3::new(562, 100, 6), ROCK).unwrap();
    assert_eq!(game.world.voxel(gap.into()), Ok(AIR));

    let near = Viewpoint::new(Vec3::new(580.0, 60.0, 4.0), Vec3::X);
    for viewpoint in [eye(), near, eye(), near] {
        game.world.settle(viewpoint);
        assert!(!looks_solid(&game, gap) && looks_solid(&game, tower));
        let is_fine = drawn(&game).any(|chunk| chunk.key() == ChunkKey::containing(tower).0);
        assert_eq!(is_fine, viewpoint == near);
    }
}

#[test]
fn light_does_not_depend_on_the_order_of_loading_or_on_what_was_loaded_at_an_edit() {
    let mut cave = road();
    cave.grid.fill(Bounds::new([300, 8, 2], [330, 20, 4]), ROCK);
    let at = |x| Viewpoint::new(Vec3::new(x, 12.0, 4.0), Vec3::X);
    let [first, second, third] = [0.0, 320.0, 640.0].map(|start| {
        let mut game = Game::new(&cave);
        game.world.settings_mut().detail_distance = 32.0;
        game.world.settle(at(start));
        game.world.set_voxel(IVec3::new(319, 9, 5), LAMP).unwrap();
        game.world.settle(at(start));
        game.world.settings_mut().detail_distance = 1000.0;
        game.world.settle(at(320.0));
        let corners = game.world.resident().map(|chunk| (chunk.key(), chunk.corners().to_vec()));
        corners.collect::<Vec<_>>()
    });
    assert!(first.len() > 20 && first == second && first == third);
}

#[test]
fn building_into_a_new_chunk_never_falls_back_to_a_coarse_level() {
    let mut game = settled(&road());
    game.world.fill(IVec3::new(30, 8, 4), IVec3::new(32, 80, 6), ROCK).unwrap();
    while !game.world.is_settled() {
        game.frame(eye());
        assert!(drawn(&game).any(|chunk| chunk.key() == ChunkKey::fine([0; 3])));
    }
    assert!(looks_solid(&game, [30, 79, 4]));
}

#[test]
fn a_server_that_turns_relighting_off_does_no_work_for_edits() {
    let mut game = settled(&lit_room());
    game.world.settings_mut().relight = false;
    let revision = game.world.revision();
    game.world.set_voxel(LAMP_CELL, AIR).unwrap();
    game.world.update(eye());
    assert!(game.assets.is_settled() && game.world.is_settled());
    assert_eq!((game.world.voxel(LAMP_CELL), game.world.revision()), (Ok(AIR), revision));
}

#[test]
fn a_room_that_the_game_built_has_no_ambient_light_until_it_is_resident() {
    let mut empty = Cave::new();
    empty.sky = [1.0; 3];
    let mut game = settled(&empty);
    let rock = game.world.material("rock").unwrap();
    game.world.fill(IVec3::splat(2), IVec3::splat(12), rock).unwrap();
    game.world.fill(IVec3::splat(5), IVec3::splat(9), AIR).unwrap();
    assert_eq!(game.world.ambient(Vec3::splat(7.0)), None);
    game.world.settle(eye());
    assert_eq!(game.world.ambient(Vec3::splat(7.0)).unwrap().cube, [[0.0; 3]; 6]);
    let stats = game.world.stats();
    assert!(stats.wanted == stats.resident && stats.memory > 0, "{stats:?}");
}
