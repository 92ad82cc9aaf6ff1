//! Light on this machine's GPU, beside its cores: `cargo bench --bench light [-- PART...]`.
//!
//! The parts are `edits`, `bake` and `levels`; the default is all. `LODESTONE_SIZE=640x360` draws smaller
//! frames, and `LODESTONE_PICTURES` names a folder that gets the pictures. With a driver that runs on
//! the CPU, the benchmark runs only if there is a size.

mod bake;
mod edits;
mod levels;

use lodestone_runtime::wgpu::DeviceType;
use lodestone_testkit::bench::{Figure, heading, not_run, wants};
use lodestone_tests::{DESKTOP, Project, machine};
use lodestone_voxel::gpu::StageTime;

fn main() {
    let (adapter, size) = (machine::adapter().get_info(), std::env::var("LODESTONE_SIZE"));
    if adapter.device_type == DeviceType::Cpu && size.is_err() {
        return not_run("Light on the GPU", "there is no GPU, and `LODESTONE_SIZE` is not set");
    }
    let size = size.unwrap_or("1920x1080".into());
    let sides = size.split_once('x').and_then(|(x, y)| Some([x.parse().ok()?, y.parse().ok()?]));
    heading(&format!("{} at {size}", adapter.name));
    let parts = ["edits", "bake", "levels"];
    if wants("edits", &parts) {
        edits::run(sides.expect("LODESTONE_SIZE is WIDTHxHEIGHT"));
    }
    if wants("bake", &parts) {
        bake::run();
    }
    if wants("levels", &parts) {
        levels::run();
    }
}

fn project() -> Project {
    Project::new(machine::importer(env!("CARGO_BIN_EXE_test-importer")), DESKTOP)
}

/// Prints the GPU's time in each stage between two profiles, divided by `runs`.
fn print_stages(before: &[StageTime], after: &[StageTime], runs: usize) {
    let (mut line, mut rate) = (String::new(), 0.0);
    for (before, after) in before.iter().zip(after) {
        let seconds = (after.time - before.time).as_secs_f64();
        if seconds > 0.0 {
            line += &format!(" {} {:.2}", after.name, seconds * 1e3 / runs as f64);
            if matches!(after.name, "trace" | "bounce_rays") {
                rate = (after.units - before.units) / seconds;
            }
        }
    }
    println!("  ms of the GPU by stage:{line}");
    Figure::new("Its cosine rays", rate / 1e9, "billion a second").record();
}
