//! Flying at 100 voxels a second through a 1024×128×1024 world, and digging in it.
//!
//! `cargo bench -p lodestone-tests --bench streaming -- [fly] [dig]` runs the named parts, or both.
//! Flights run at 60 frames a second, through the renderer on a device that draws nothing and keeps
//! its buffers in the process's memory.

mod game;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use lodestone_runtime::{glam::Vec3, voxel::StreamSettings};
use lodestone_testkit::bench::{Figure, median, percentile, wants};
use lodestone_tests::cook_hills;

use self::game::{Frame, Game, UPLOAD_BUDGET};

const MIB: f64 = (1 << 20) as f64;
const SPEED: f32 = 100.0;

/// The corners of a lap, in the caves and over the hills.
const LAP: [Vec3; 4] = [
    Vec3::new(60.0, 50.0, 60.0),
    Vec3::new(960.0, 135.0, 960.0),
    Vec3::new(960.0, 135.0, 500.0),
    Vec3::new(60.0, 50.0, 60.0),
];

fn main() {
    let built = cook_hills(env!("CARGO_BIN_EXE_test-importer"), env!("CARGO_TARGET_TMPDIR"));
    let wanted = |part| wants(part, &["fly", "dig"]);
    let budget = StreamSettings::default().memory_budget;
    if wanted("fly") {
        for (memory_budget, laps) in [(32 << 20, 1), (budget, 2)] {
            let mut game = Game::new(&built, memory_budget, LAP[0]);
            for lap in 1..=laps {
                let name = format!("Lap {lap} within {} MiB", memory_budget >> 20);
                report(&name, &fly(&mut game, None), memory_budget);
            }
        }
    }
    if wanted("dig") {
        dig_flying(&built, budget);
        dig_standing(&mut Game::new(&built, budget, LAP[0]));
    }
}

fn dig_flying(built: &Path, budget: u64) {
    let mut game = Game::new(built, budget, LAP[0]);
    report("A lap with six digs a second", &fly(&mut game, Some(10)), budget);
    let (kept, saved) = (game.world.stats().edit_memory, game.world.edits().to_bytes());
    println!(
        "    relit chunks take {:.1} MiB, and the saved edits {} KiB",
        kept as f64 / MIB,
        saved.len() >> 10
    );
}

/// One lap, digging at the ground below on every so many frames.
fn fly(game: &mut Game, dig_every: Option<usize>) -> Vec<Frame> {
    let (mut frames, start) = (Vec::new(), Instant::now());
    for leg in LAP.windows(2) {
        let (forward, length) = (leg[1] - leg[0]).normalize_and_length();
        for step in 0..(length / SPEED * 60.0) as u32 {
            let eye = leg[0] + forward * (step as f32 * SPEED / 60.0);
            let digs = dig_every.is_some_and(|every| frames.len() % every == 0);
            frames.push(game.frame(eye, forward, digs));
            let due = start + Duration::from_secs(frames.len() as u64) / 60;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
    }
    frames
}

fn report(name: &str, frames: &[Frame], memory_budget: u64) {
    let most = |of: fn(&Frame) -> u64| frames.iter().map(of).max().unwrap_or(0);
    let (uploaded, counted) = (most(|it| it.uploaded), most(|it| it.counted_memory));
    let mebibytes =
        |what, bytes: u64| Figure::new(format!("{name}: {what}"), bytes as f64 / MIB, "MiB");
    mebibytes("chunks", counted).at_most(memory_budget as f64 / MIB);
    mebibytes("heap", most(|it| it.heap)).record();
    mebibytes("largest upload", uploaded).at_most(UPLOAD_BUDGET as f64 / MIB);
    let times = frames.iter().map(|it| it.streaming.as_secs_f64() * 1e3);
    let what = format!("{name}: the game's thread, 99 %");
    Figure::new(what, percentile(times.clone(), 0.99), "ms").record();
    println!(
        "    {:.3} ms a frame; a GPU pool of {:.0} MiB; {} of {} frames lacked full detail at the camera",
        times.sum::<f64>() / frames.len() as f64,
        most(|it| it.pool) as f64 / MIB,
        frames.iter().filter(|it| !it.has_detail).count(),
        frames.len(),
    );
}

/// The time from a dig until its draft and its final light are resident, with updates as fast as
/// they will go.
fn dig_standing(game: &mut Game) {
    let (mut drafts, mut finals) = (Vec::new(), Vec::new());
    for step in 0..400 {
        let eye = Vec3::new(100.5 + (step * 37 % 800) as f32, 50.5, 100.5 + (step * 2) as f32);
        if finals.len() == 24 {
            break;
        }
        let viewpoint = game.settle(eye);
        let Some(ground) = game.ground(eye).filter(|it| *it != eye) else {
            continue;
        };
        let (start, revision) = (Instant::now(), game.world.revision());
        game.world.dig(ground, 3.0).unwrap();
        loop {
            game.assets.update();
            game.world.update(viewpoint);
            if game.world.revision() != revision && drafts.len() == finals.len() {
                drafts.push(start.elapsed());
            }
            let stats = game.world.stats();
            if stats.pending + stats.pending_edits == 0 {
                break finals.push(start.elapsed());
            }
            std::thread::sleep(Duration::from_micros(200));
        }
    }
    for (what, times) in [("draft", drafts), ("final light", finals)] {
        let times = times.iter().map(|it| it.as_secs_f64() * 1e3);
        let what = format!("From a dig in a cave to its {what}");
        Figure::new(what, median(times.clone()), "ms").record();
        Figure::new("The slowest", percentile(times, 1.0), "ms").record();
    }
}
