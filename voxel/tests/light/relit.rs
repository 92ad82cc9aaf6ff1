//! Relighting an edit, against a full bake of the edited world.

use lodestone_formats::{
    chunk::Chunk,
    world::{ChunkKey, MaterialId, VoxelMaterial},
};
use lodestone_voxel::{Bounds, Gains, Grid, ambient_at, bake::Bake};

use crate::{
    edited::{Edited, Error, ball},
    scenes::{AIR, LAMP, PANE, ROCK, bake, boxes, day, night, ruins},
};

struct Trial {
    bake: Bake,
    grid: Grid,
    relit: Edited,
}

impl Trial {
    fn new(settings: Bake, grid: Grid) -> Self {
        Self { relit: Edited::of(&bake(&settings, &grid)), bake: settings, grid }
    }

    /// Relights what `change` does within the box that it gives. Returns how many faces that took.
    fn edit(&mut self, change: impl FnOnce(&mut Grid) -> Bounds) -> usize {
        let place = change(&mut self.grid);
        let edit = self.relit.edit(&self.grid, place);
        let relit = edit.relighter.refine(edit.clone(), edit.positions()).finish(2);
        let faces = relit.faces;
        self.relit.apply(&edit, relit);
        faces
    }

    fn baked(&self) -> Edited {
        Edited::of(&bake(&self.bake, &self.grid))
    }

    /// Makes some edits, and compares the result with a full bake.
    #[track_caller]
    fn check(&mut self, least_changed: usize, edits: impl FnOnce(&mut Self)) {
        let before = self.baked().picture();
        edits(self);
        let (relit, baked) = (self.relit.picture(), self.baked());
        let error = Error::of(&before, &relit, &baked.picture());
        assert!(error.changed >= least_changed && error.mean <= 4.0, "{error:?}");
        assert!(error.wrong * 20 <= error.changed, "{error:?}");
        for (position, chunk) in &baked.chunks {
            let relit = self.relit.chunks.get(position);
            let shape = |chunk: &Chunk| (chunk.quads().to_vec(), chunk.border().to_vec());
            assert!(relit.map(shape).unwrap_or_default() == shape(chunk), "{position:?}");
        }
    }

    fn dig(&mut self, centre: [i32; 3], radius: i32) -> usize {
        self.edit(|grid| ball(grid, centre, radius, AIR))
    }

    fn fill(&mut self, min: [i32; 3], max: [i32; 3], material: MaterialId) -> usize {
        self.edit(|grid| {
            grid.fill(Bounds::new(min, max), material);
            Bounds::new(min, max)
        })
    }

    /// Whether no face inside `room` has any light.
    fn is_black(&self, room: Bounds) -> bool {
        let picture = self.relit.picture();
        let mut inside = picture.iter().filter(|((cell, facing), _)| {
            room.contains([0, 1, 2].map(|a| cell[a] + facing.normal()[a]))
        });
        inside.all(|(_, color)| *color == [0.0; 3])
    }
}

/// The irradiance on an upward side of an object.
fn ambient(world: &Edited, position: [f32; 3]) -> f32 {
    let chunk = |key: ChunkKey| world.chunks.get(&key.position);
    ambient_at(&world.world, &Gains::default(), position, chunk).unwrap().cube[2][0]
}

const ROOM: Bounds = Bounds::new([4, 6, 4], [60, 30, 44]);

/// [`ROOM`] in thick rock, with two pillars.
fn hall() -> Grid {
    boxes(&[
        ([-4, -2, -4], [68, 33, 52], ROCK),
        (ROOM.min, ROOM.max, AIR),
        ([20, 6, 20], [23, 30, 23], ROCK),
        ([40, 6, 10], [44, 30, 14], ROCK),
    ])
}

fn lit_hall() -> Grid {
    let mut grid = hall();
    grid.fill(Bounds::new([30, 6, 30], [33, 9, 33]), LAMP);
    grid
}

#[test]
fn a_dig_in_rock_matches_a_bake_and_takes_few_faces() {
    let mut trial = Trial::new(night(), lit_hall());
    let all = trial.relit.picture().len();
    trial.check(60, |trial| assert!(trial.dig([32, 6, 43], 3) < all / 8));
}

#[test]
fn a_dig_through_a_pillar_lets_the_lamp_shine_past_it() {
    let mut trial = Trial::new(night(), lit_hall());
    trial.check(20, |trial| _ = trial.dig([21, 9, 21], 3));
}

#[test]
fn a_dig_at_an_emitter_matches_a_bake() {
    let mut trial = Trial::new(night(), lit_hall());
    trial.check(1000, |trial| _ = trial.dig([29, 8, 29], 3));
}

#[test]
fn removing_the_only_lamp_leaves_a_room_and_its_ambient_cubes_exactly_black() {
    let mut trial = Trial::new(day(), lit_hall());
    assert!(ambient(&trial.relit, [50.0, 18.0, 30.0]) > 0.01);
    trial.dig([31, 7, 31], 3);
    assert!(trial.is_black(ROOM));
    for place in [[50.0, 18.0, 30.0], [31.0, 12.0, 31.0], [6.0, 27.0, 6.0]] {
        assert_eq!(ambient(&trial.relit, place), 0.0, "at {place:?}");
    }
}

#[test]
fn a_placed_lamp_lights_the_room_and_the_air_in_it() {
    let mut trial = Trial::new(night(), hall());
    trial.check(5000, |trial| _ = trial.fill([30, 27, 30], [32, 29, 32], LAMP));
    let baked = trial.baked();
    for place in [[50.0, 18.0, 30.0], [31.0, 16.0, 31.0], [10.0, 8.0, 10.0]] {
        let (found, wanted) = (ambient(&trial.relit, place), ambient(&baked, place));
        assert!((found / wanted - 1.0).abs() < 0.05, "{found} for {wanted}");
    }
}

#[test]
fn a_hole_in_the_roof_lets_in_sky_and_sun_and_closing_it_shuts_them_out() {
    let mut trial = Trial::new(day(), hall());
    trial.check(500, |trial| _ = trial.dig([48, 31, 36], 4));
    trial.fill([42, 30, 30], [54, 33, 42], ROCK);
    let picture = trial.relit.picture();
    let inside = picture.iter().filter(|((cell, _), _)| ROOM.grow(1).contains(*cell));
    assert!(inside.flat_map(|(_, color)| color).all(|&level| level < 1.0));
}

#[test]
fn a_patch_of_sun_far_from_its_window_is_found() {
    let shaft = boxes(&[([0, 0, 0], [12, 12, 150], ROCK), ([1, 1, 1], [11, 11, 149], AIR)]);
    let mut trial = Trial::new(night().sun([0.0, -0.02, -1.0], [3.0; 3]), shaft);
    trial.check(4, |trial| _ = trial.fill([5, 8, 149], [7, 10, 150], AIR));
    assert!(!trial.is_black(Bounds::new([1, 1, 1], [11, 11, 2])));
}

#[test]
fn a_pane_in_a_skylight_tints_the_room() {
    let mut grid = hall();
    grid.fill(Bounds::new([36, 30, 24], [52, 33, 40]), AIR);
    let mut trial = Trial::new(day(), grid);
    trial.check(2000, |trial| _ = trial.fill([36, 31, 24], [52, 32, 40], PANE));
}

#[test]
fn a_tower_that_rises_out_of_the_world_casts_its_shadow() {
    let mut trial = Trial::new(day(), boxes(&[([-40, -2, -40], [40, 0, 40], ROCK)]));
    trial.check(1000, |trial| _ = trial.fill([28, 0, 28], [34, 70, 34], ROCK));
}

#[test]
fn a_dig_beside_a_sealed_room_leaves_it_exactly_black() {
    let mut grid = hall();
    grid.fill(Bounds::new([61, 6, 4], [64, 12, 44]), LAMP);
    let mut trial = Trial::new(day(), grid);
    trial.fill([61, 12, 20], [68, 33, 28], AIR);
    assert!(trial.is_black(ROOM));
}

#[test]
fn a_dent_in_a_white_room_gets_no_more_bounces_than_the_bake_gave() {
    let mut materials = crate::scenes::materials();
    materials[0] = VoxelMaterial::matte(ROCK, "chalk", [0.85; 3]);
    let mut trial = Trial::new(Bake::new("test", materials), lit_hall());
    trial.check(60, |trial| _ = trial.dig([3, 16, 12], 3));
}

#[test]
fn many_edits_in_a_row_do_not_drift() {
    let mut trial = Trial::new(day(), ruins([0; 3]));
    let mut random = fastrand::Rng::with_seed(3);
    trial.check(1000, |trial| {
        for nth in 0..40 {
            let centre = [random.i32(-20..20), random.i32(-2..5), random.i32(-20..20)];
            let (material, radius) = [(AIR, 3), (ROCK, 2), (AIR, 2), (LAMP, 0), (PANE, 1)][nth % 5];
            trial.edit(|grid| ball(grid, centre, radius, material));
        }
    });
}

#[test]
fn a_draft_has_the_final_meshes_and_keeps_to_its_chunks() {
    let mut trial = Trial::new(night(), lit_hall());
    let place = ball(&mut trial.grid, [32, 6, 43], 3, AIR);
    let (edit, only) = (trial.relit.edit(&trial.grid, place), [[1, 0, 1]]);
    let draft = edit.relighter.draft(edit.clone(), edit.positions(), &only).finish(1);
    let [(position, chunk)] = &draft.chunks[..] else {
        panic!("{} chunks", draft.chunks.len());
    };
    assert_eq!(*position, only[0]);
    assert_eq!(chunk.quads(), trial.baked().chunks[position].quads());
}

#[test]
fn the_bytes_are_the_same_for_any_thread_count_and_an_empty_edit_changes_none() {
    let mut trial = Trial::new(day(), ruins([0; 3]));
    let relight = |trial: &Trial, threads| {
        let edit = trial.relit.edit(&trial.grid, Bounds::of_cell([0; 3]).grow(4));
        let relit = edit.relighter.refine(edit.clone(), edit.positions()).finish(threads);
        let blobs = relit.chunks.into_iter().map(|(_, chunk)| chunk.blob().bytes().clone());
        blobs.collect::<Vec<_>>()
    };
    assert!(relight(&trial, 1).is_empty());
    ball(&mut trial.grid, [0; 3], 3, LAMP);
    let alone = relight(&trial, 1);
    assert!(!alone.is_empty() && alone == relight(&trial, 5));
}
