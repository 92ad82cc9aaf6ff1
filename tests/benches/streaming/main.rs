//! Flying at 100 voxels a second through a 1024×128×1024 world, and digging in it.
//!
//! `cargo bench -p lodestone-tests --bench streaming -- [fly] [dig]` runs the named parts, or both.
//! Flights run at 60 frames a second, through the renderer on a device that draws nothing and keeps
//! its buffers in the process's memory.

mod game;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use lodestone_runtime::{glam::Vec3, voxel::StreamSettings};
use lodestone_testkit::DESKTOP;

use self::game::{Frame, Game, UPLOAD_BUDGET, WORLD};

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
    let built = cook();
    let named: Vec<_> = (std::env::args().skip(1).filter(|it| !it.starts_with('-'))).collect();
    let wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let budget = StreamSettings::default().memory_budget;
    if wanted("fly") {
        for (memory_budget, laps) in [(32 << 20, 1), (budget, 2)] {
            let mut game = Game::new(&built, memory_budget, LAP[0]);
            println!("with a memory budget of {} MiB", memory_budget >> 20);
            for lap in 1..=laps {
                report(&format!("lap {lap}"), &fly(&mut game, None), memory_budget);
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
    println!("digging six times a second");
    report("lap 1", &fly(&mut game, Some(10)), budget);
    let (kept, saved) = (
        game.world.stats().edit_memory,
        game.world.edits().to_bytes(),
    );
    println!(
        "    relit chunks take {:.1} MiB, and the saved edits {} KiB",
        kept as f64 / MIB,
        saved.len() >> 10
    );
}

/// The build's folder, which is kept from run to run.
fn cook() -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("streaming");
    fs::create_dir_all(root.join("assets-src")).unwrap();
    fs::write(root.join("pipeline.toml"), DESKTOP).unwrap();
    let source = include_str!("../hills.world.toml");
    fs::write(root.join("assets-src").join(WORLD), source).unwrap();
    let mut importer = Command::new(env!("CARGO_BIN_EXE_test-importer"));
    assert!(
        importer
            .arg("cook")
            .current_dir(&root)
            .status()
            .unwrap()
            .success()
    );
    root.join("assets-built/desktop")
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
    assert!(
        uploaded <= UPLOAD_BUDGET,
        "a frame uploaded {uploaded} bytes"
    );
    assert!(counted <= memory_budget, "chunks took {counted} bytes");
    println!(
        "  {name}: {} frames; at most {:.1} MiB of chunks, a GPU pool of {:.0} MiB and {:.0} MiB of heap",
        frames.len(),
        counted as f64 / MIB,
        most(|it| it.pool) as f64 / MIB,
        most(|it| it.heap) as f64 / MIB,
    );
    let mut times: Vec<_> = frames
        .iter()
        .map(|it| it.streaming.as_secs_f64() * 1e3)
        .collect();
    times.sort_by(f64::total_cmp);
    println!(
        "    the largest upload {:.2} MiB (budget: {}); {} frames lacked full detail at the camera",
        uploaded as f64 / MIB,
        UPLOAD_BUDGET >> 20,
        frames.iter().filter(|it| !it.has_detail).count(),
    );
    println!(
        "    the game's thread: {:.3} ms a frame, {:.3} at the 99th percentile",
        times.iter().sum::<f64>() / times.len() as f64,
        times[times.len() * 99 / 100],
    );
}

/// The time from a dig until its draft and its final light are resident, with updates as fast as
/// they will go.
fn dig_standing(game: &mut Game) {
    let (mut drafts, mut finals) = (Vec::new(), Vec::new());
    for step in 0..400 {
        let eye = Vec3::new(
            100.5 + (step * 37 % 800) as f32,
            50.5,
            100.5 + (step * 2) as f32,
        );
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
    let [draft, last] = [drafts, finals].map(|mut times| {
        times.sort_unstable();
        [times[times.len() / 2], times[times.len() - 1]].map(|it| it.as_secs_f64() * 1e3)
    });
    println!(
        "a dig of radius 3 in a cave shows after {:.1} ms (slowest {:.1}), \
         and has its final light after {:.1} ms (slowest {:.1})",
        draft[0], draft[1], last[0], last[1]
    );
}
