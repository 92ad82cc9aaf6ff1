//! The build engine on 100,000 raw files, beside `find`, `git status` and ninja in the same run.
//!
//! A number on the command line replaces the 100,000.

use std::{
    fmt::Write as _,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use lodestone_testkit::{
    Project,
    bench::{Figure, median, time_and_memory},
};

const FILES_IN_A_FOLDER: usize = 100;
const ROUNDS: usize = 9;
const COLD_ROUNDS: usize = 3;

/// Median milliseconds on one tree.
struct Times {
    idle: f64,
    one_changed: f64,
    cold: f64,
}

fn main() {
    let files = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(100_000);
    let small = measure(files / 10, false);
    let large = measure(files, true);
    for (what, large, small) in [
        ("nothing changed", large.idle, small.idle),
        ("one file changed", large.one_changed, small.one_changed),
        ("cold", large.cold, small.cold),
    ] {
        Figure::new(format!("Ten times the files, {what}"), large, "ms")
            .over("a tenth of them", small)
            .at_most(12.0);
    }
}

/// With peers, it also records the figures.
fn measure(files: usize, with_peers: bool) -> Times {
    let pipeline = "[platforms.desktop]\n[[rules]]\nmatch = \"**\"\nimporter = \"raw\"\n";
    let importer = std::env::var_os("LODESTONE_IMPORTER");
    let importer = importer.map_or(env!("CARGO_BIN_EXE_importer").into(), PathBuf::from);
    let project = Project::new(importer, pipeline);
    let names: Vec<_> =
        (0..files).map(|n| format!("{:04}/{n:06}.dat", n / FILES_IN_A_FOLDER)).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut write = |name: &str| {
        let mut bytes = [0; 1024];
        rng.fill(&mut bytes);
        project.write(name, bytes);
    };
    names.iter().for_each(|name| write(name));
    // Otherwise the first cook's syncs would also wait for the sources to reach the disk.
    run(&mut Command::new("sync"));

    let forget = || {
        for folder in [".lodestone", "assets-built"] {
            let _ = fs::remove_dir_all(project.path(folder));
        }
    };
    let cook = || run(&mut project.command(&["cook"]));
    let (mut cold, mut hashing) = (Vec::new(), Vec::new());
    for _ in 0..COLD_ROUNDS {
        forget();
        hashing.push(read_and_hash(&project.source("")));
        cold.push(cook());
    }
    forget();
    let (_, peak) = time_and_memory(&mut project.command(&["cook"]));

    let mut peers = vec![("`find -newer`", tool(&project, "find assets-src -newer pipeline.toml"))];
    if with_peers {
        peers.extend([("`git status`", git(&project)), ("ninja", ninja(&project, &names))]);
    }
    run(&mut Command::new("sync"));
    let (mut idle, mut one_changed, mut idle_after) = (Vec::new(), Vec::new(), Vec::new());
    let mut peer_times = vec![Vec::new(); peers.len()];
    for _ in 0..ROUNDS {
        for ((_, peer), times) in peers.iter_mut().zip(&mut peer_times) {
            times.push(run(peer));
        }
        idle.push(cook());
    }
    for round in 0..ROUNDS {
        write(&names[round * files / ROUNDS]);
        one_changed.push(cook());
        idle_after.push(cook());
        peer_times[0].push(run(&mut peers[0].1));
    }
    write(&names[1]);
    let report = project.cook();
    assert!(report["cooked"] == 1 && report["cached"] == files - 1, "{report}");

    let times = Times { idle: median(idle), one_changed: median(one_changed), cold: median(cold) };
    if !with_peers {
        return times;
    }
    // Files that the cooks above have not moved to packs of their own.
    let saved = (0..ROUNDS).map(|round| &*names[(2 * round + 1) * files / (2 * ROUNDS)]);
    let [first_save, next_save] = watch(&project, saved, write);

    let cook = |what, time| Figure::new(format!("A cook of {files} files, {what}"), time, "ms");
    let peer_times: Vec<_> = peer_times.into_iter().map(median).collect();
    let (find, find_time) = (peers[0].0, peer_times[0]);
    cook("nothing changed", times.idle).over(find, find_time).at_most(1.0);
    for ((name, _), time) in peers.iter().zip(peer_times).skip(1) {
        cook("nothing changed", times.idle).over(name, time).record();
    }
    cook("one changed", times.one_changed).over(find, find_time).at_most(2.0);
    let slowest = idle_after.into_iter().fold(0.0, f64::max);
    cook("nothing changed since that, the slowest", slowest).over(find, find_time).at_most(1.0);
    for (what, time) in [("a file's first", first_save), ("its next", next_save)] {
        let what = format!("Under `--watch`, from save to published, {what}");
        Figure::new(what, time, "ms").over(find, find_time).at_most(0.5);
    }
    cook("cold", times.cold).over("reading and hashing", median(hashing)).at_most(5.0);
    if let Some(peak) = peak {
        Figure::new("Its peak memory", peak, "MB").at_most(500.0);
    }
    times
}

/// Saves each file twice under `cook --watch`. Returns the median milliseconds from before the first and
/// the second save until `current` names another build.
fn watch<'n>(
    project: &Project,
    names: impl Iterator<Item = &'n str>,
    mut write: impl FnMut(&str),
) -> [f64; 2] {
    let mut command = project.command(&["cook", "--watch", "--json"]);
    let mut watcher = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut reports = BufReader::new(watcher.stdout.take().unwrap()).lines();
    reports.next().expect("the watcher has ended").unwrap();
    let current = || fs::read(project.built("desktop").join("current")).unwrap();
    let mut times = [Vec::new(), Vec::new()];
    for name in names {
        for times in &mut times {
            // A user saves at any moment, also while the watcher scans.
            thread::sleep(Duration::from_millis(fastrand::u64(..400)));
            let (before, start) = (current(), Instant::now());
            write(name);
            while current() == before {
                assert!(start.elapsed().as_secs() < 60, "the save was not published");
                thread::sleep(Duration::from_micros(500));
            }
            times.push(start.elapsed().as_secs_f64() * 1e3);
            reports.next().expect("the watcher has ended").unwrap();
        }
    }
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    times.map(median)
}

/// Milliseconds.
fn run(command: &mut Command) -> f64 {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.is_ok_and(|status| status.success()), "{command:?} failed; is it installed?");
    start.elapsed().as_secs_f64() * 1e3
}

fn read_and_hash(folder: &Path) -> f64 {
    let start = Instant::now();
    for entry in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            std::hint::black_box(blake3::hash(&fs::read(entry.path()).unwrap()));
        }
    }
    start.elapsed().as_secs_f64() * 1e3
}

fn tool(project: &Project, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(project.path(""));
    command
}

fn git(project: &Project) -> Command {
    fs::write(project.path(".gitignore"), "/*\n!/assets-src\n").unwrap();
    // One pack instead of 100,000 loose objects, which only makes the set-up quicker.
    let git = "git -c core.bigFileThreshold=1 -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com";
    for step in ["init -q", "add assets-src", "commit -qm sources", "status"] {
        run(&mut tool(project, &format!("{git} {step}")));
    }
    tool(project, "git status --porcelain")
}

/// A graph with one output for each file, and nothing to do.
fn ninja(project: &Project, names: &[String]) -> Command {
    // A generator's outputs need no entry in ninja's log, so they can be made here, and quickly.
    let mut graph = String::from("rule copy\n  command = cp $in $out\n  generator = 1\n");
    for name in names {
        writeln!(graph, "build out/{name}: copy assets-src/{name}").unwrap();
        let output = project.path("out").join(name);
        fs::create_dir_all(output.parent().unwrap()).unwrap();
        fs::write(output, "").unwrap();
    }
    fs::write(project.path("build.ninja"), graph).unwrap();
    let dry_run = tool(project, "ninja -n").output().expect("ninja is not installed");
    assert!(String::from_utf8_lossy(&dry_run.stdout).contains("no work to do"));
    tool(project, "ninja")
}
