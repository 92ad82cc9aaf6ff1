//! The whole bake at normal quality, from voxels to chunks, with each instruction set.

use std::{convert::Infallible, time::Instant};

use lodestone_voxel::{
    Grid,
    bake::{Output, Pass, Runner, Settings, Task, Threads},
    trace::Instructions,
};

use crate::{beside_scalar, cave, fastest};

/// Sums the seconds of each kind of pass.
#[derive(Default)]
struct Timed(Vec<(Pass, f64)>);

impl Runner for Timed {
    type Error = Infallible;

    fn run(&mut self, pass: Pass, tasks: Vec<Task>) -> Result<Vec<Output>, Infallible> {
        let start = Instant::now();
        let outputs = Threads::default().run(pass, tasks);
        match self.0.last_mut() {
            Some((last, seconds)) if *last == pass => *seconds += start.elapsed().as_secs_f64(),
            _ => self.0.push((pass, start.elapsed().as_secs_f64())),
        }
        outputs
    }
}

pub fn run(grid: &Grid) {
    let threads = Threads::default().0;
    let bake = cave::bake();
    println!("baking on {threads} threads");
    let (mut scalar, mut times) = (None, Vec::new());
    for instructions in Instructions::available() {
        let mut settings = Settings::normal();
        settings.instructions = instructions;
        let bake = bake.clone().settings(settings);
        let (seconds, (baked, passes)) = fastest(2, || {
            let mut runner = Timed::default();
            let baked = bake.run_grid(grid, &mut runner).expect("the cave is valid");
            (baked, runner.0)
        });
        let hashes: Vec<_> = baked.chunks.iter().map(|chunk| chunk.blob.hash).collect();
        let scalar_hashes = scalar.get_or_insert(hashes.clone());
        times.push((instructions.name(), seconds));
        assert!(hashes == *scalar_hashes, "the bytes differ from scalar's");
        let chunks = baked.world.chunks.iter().zip(&baked.chunks);
        let fine = chunks.filter(|(entry, _)| entry.key.level == 0);
        let faces: usize = fine.map(|(_, baked)| baked.chunk.face_count()).sum();
        println!(
            "  {:8} {faces} faces in {seconds:.2} s, {:.1} core-µs a face",
            instructions.name(),
            seconds * threads as f64 * 1e6 / faces as f64,
        );
        println!("           {passes:.2?}");
    }
    beside_scalar("The whole bake", &times, 1.8);
}
