//! Meshing, tracing, baking and digging in a 256×128×256 cave, each beside a peer in the same run.
//!
//! `cargo bench -p lodestone-voxel -- [mesh] [trace] [bake] [dig]` runs the named parts, or all of them.

mod baking;
mod cave;
mod digging;
mod meshing;
mod tracing;

use std::time::Instant;

use lodestone_testkit::bench::{Figure, wants};
use lodestone_voxel::Grid;

fn main() {
    let grid = cave::grid();
    let parts = [
        ("mesh", meshing::run as fn(&Grid)),
        ("trace", tracing::run),
        ("bake", baking::run),
        ("dig", digging::run),
    ];
    for (name, run) in parts {
        if wants(name, &parts.map(|(name, _)| name)) {
            run(&grid);
        }
    }
}

/// Records each instruction set's seconds against the first, which is scalar. `target` is the
/// fastest one's.
fn beside_scalar(what: &str, times: &[(&str, f64)], target: f64) {
    let least = times.iter().map(|time| time.1).fold(f64::MAX, f64::min);
    for &(name, seconds) in &times[1..] {
        let figure = Figure::new(format!("{what}, {name}"), seconds, "s");
        let figure = figure.faster_than("scalar", times[0].1);
        if seconds == least { figure.at_least(target) } else { figure.record() }
    }
}

/// The seconds of the fastest of several runs, and the last one's result.
fn fastest<T>(runs: usize, mut work: impl FnMut() -> T) -> (f64, T) {
    let timed = (0..runs).map(|_| {
        let start = Instant::now();
        let result = work();
        (start.elapsed().as_secs_f64(), result)
    });
    timed.reduce(|a, b| (a.0.min(b.0), b.1)).expect("there is at least one run")
}
