//! Meshing, tracing, baking and digging in a 256×128×256 cave, each beside a peer in the same run.
//!
//! `cargo bench -p lodestone-voxel -- [mesh] [trace] [bake] [dig]` runs the named parts, or all of them.

mod baking;
mod cave;
mod digging;
mod meshing;
mod tracing;

use std::time::Instant;

fn main() {
    let named: Vec<_> = (std::env::args().skip(1).filter(|a| !a.starts_with('-'))).collect();
    let wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let grid = cave::grid();
    if wanted("mesh") {
        meshing::run(&grid);
    }
    if wanted("trace") {
        tracing::run(&grid);
    }
    if wanted("bake") {
        baking::run(&grid);
    }
    if wanted("dig") {
        digging::run(&grid);
    }
}

/// The seconds of the fastest of several runs, and the last one's result.
fn fastest<T>(runs: usize, mut work: impl FnMut() -> T) -> (f64, T) {
    let timed = (0..runs).map(|_| {
        let start = Instant::now();
        let result = work();
        (start.elapsed().as_secs_f64(), result)
    });
    (timed.reduce(|a, b| (a.0.min(b.0), b.1))).expect("there is at least one run")
}
