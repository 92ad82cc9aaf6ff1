use std::{collections::HashMap, convert::Infallible};

use lodestone_formats::BlobHash;
use lodestone_voxel::{
    Bounds, Grid,
    bake::{Bake, Output, Pass, Runner, Settings, Task},
};

use crate::scenes::*;

#[derive(Default)]
struct Cache {
    outputs: HashMap<BlobHash, Output>,
    traced: usize,
    sunlit: usize,
}

impl Runner for Cache {
    type Error = Infallible;

    fn run(&mut self, pass: Pass, tasks: Vec<Task>) -> Result<Vec<Output>, Infallible> {
        let outputs = tasks.into_iter().map(|task| {
            let key = task.key();
            if !(self.outputs.get(&key)).is_some_and(|earlier| task.accepts(&earlier.bytes)) {
                self.traced += usize::from(pass == Pass::Trace);
                self.sunlit += usize::from(pass == Pass::Sun);
                self.outputs.insert(key, task.run().into());
            }
            self.outputs[&key].clone()
        });
        Ok(outputs.collect())
    }
}

impl Cache {
    /// Checks a cached bake against a clean one, and returns how many chunks it traced.
    #[track_caller]
    fn rebake(&mut self, recipe: &Bake, grid: &Grid) -> usize {
        (self.traced, self.sunlit) = (0, 0);
        let recipe = recipe.clone().settings(Settings::draft());
        let (cached, clean) = (recipe.run_grid(grid, self).unwrap(), bake(&recipe, grid));
        assert_eq!(cached.world, clean.world);
        for (cached, clean) in cached.chunks.iter().zip(&clean.chunks) {
            assert_eq!(cached.blob.hash, clean.blob.hash, "{}", clean.name);
        }
        self.traced
    }
}

#[test]
fn an_edit_in_a_closed_room_traces_only_the_chunks_around_it() {
    let mut grid = boxes(&[([0; 3], [320, 64, 32], ROCK), ([4; 3], [12; 3], AIR)]);
    let mut cache = Cache::default();
    assert_eq!(cache.rebake(&day(), &grid), 30);
    assert_eq!(cache.rebake(&day(), &grid), 0);
    grid.set([8; 3], LAMP);
    assert_eq!(cache.rebake(&day(), &grid), 4);
}

#[test]
fn a_shadow_from_far_away_is_traced_again() {
    let mut grid = boxes(&[([0; 3], [256, 1, 8], ROCK), ([0; 3], [1, 40, 1], ROCK)]);
    let low_sun = night().sun([-1.0, -0.1, 0.0], [3.0; 3]);
    let mut cache = Cache::default();
    cache.rebake(&low_sun, &grid);
    grid.fill(Bounds::new([250, 1, 0], [251, 38, 8]), ROCK);
    cache.rebake(&low_sun, &grid);
    assert!(cache.sunlit >= 8);
}

#[test]
fn turning_the_sun_traces_only_its_own_rays() {
    let grid = ruins([0; 3]);
    let mut cache = Cache::default();
    let chunks = cache.rebake(&night().sun([-1.0, -1.0, 0.0], [3.0; 3]), &grid);
    assert_eq!(cache.rebake(&night().sun([1.0, -0.5, 0.2], [3.0; 3]), &grid), 0);
    assert_eq!(cache.sunlit, chunks);
}

#[test]
fn colours_change_without_tracing() {
    let grid = ruins([0; 3]);
    let mut cache = Cache::default();
    cache.rebake(&night(), &grid);
    let mut materials = materials();
    materials[0].color = [0.9, 0.1, 0.1];
    let repainted = Bake::new("test", materials).sky([1.0; 3]);
    assert_eq!(cache.rebake(&repainted, &grid), 0);
}

#[test]
fn any_run_of_edits_equals_a_clean_bake() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut grid = boxes(&[([0; 3], [130, 1, 100], ROCK), ([0; 3], [1, 70, 1], ROCK)]);
    let mut materials = materials();
    let mut cache = Cache::default();
    for round in 0..12 {
        let min = [random.i32(0..120), random.i32(0..60), random.i32(0..90)];
        let edit = Bounds::new(min, min.map(|c| c + random.i32(1..10)));
        grid.fill(edit, [ROCK, LAMP, PANE, AIR][round % 4]);
        match round {
            6 => materials[4].color = [0.1, 0.9, 0.1],
            8 => materials[2].emit = [1.0, 2.0, 30.0],
            10 => materials[4].glass = false,
            _ => {}
        }
        let recipe = Bake::new("test", materials.clone()).sky([1.0; 3]);
        cache.rebake(&recipe.sun([-0.7, -0.4, 0.5], [3.0; 3]), &grid);
    }
}
