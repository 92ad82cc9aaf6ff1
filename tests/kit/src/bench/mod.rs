//! What the benchmarks share: their arguments, their statistics and the table of results.

mod figure;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

pub use self::figure::{Figure, heading, not_run};

/// Whether the command line names `part`, or none of `all`.
pub fn wants(part: &str, all: &[&str]) -> bool {
    let is_named = |part: &str| env::args().skip(1).any(|arg| arg == part);
    is_named(part) || !all.iter().any(|part| is_named(part))
}

/// Whether there is a corpus. If not, the table says that `what` was not run.
pub fn has_corpus(what: &str) -> bool {
    let is_set = env::var_os("LODESTONE_CORPUS").is_some();
    if !is_set {
        not_run(what, "`LODESTONE_CORPUS` is not set");
    }
    is_set
}

/// The manifest of a world of hills over caves, `side` voxels wide and long.
pub fn hills(side: u32) -> String {
    include_str!("hills.world.toml")
        .replace("1022", &(side - 2).to_string())
        .replace("1024", &side.to_string())
}

/// The value that `share` of `values` do not exceed.
pub fn percentile(values: impl IntoIterator<Item = impl Into<f64>>, share: f64) -> f64 {
    let mut sorted: Vec<f64> = values.into_iter().map(Into::into).collect();
    sorted.sort_by(f64::total_cmp);
    let rank = (share * sorted.len() as f64).ceil() as usize;
    let value = sorted.get(rank.saturating_sub(1));
    value.copied().unwrap_or(f64::NAN)
}

/// The middle one of `values`.
pub fn median(values: impl IntoIterator<Item = impl Into<f64>>) -> f64 {
    percentile(values, 0.5)
}

/// Drops every file below `folder` from the page cache, on Linux, and returns their paths.
pub fn evict(folder: &Path) -> io::Result<Vec<PathBuf>> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(fs::File::open(folder)?)?;
    let (mut folders, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() { &mut folders } else { &mut files }.push(path);
        }
    }
    #[cfg(target_os = "linux")]
    for path in &files {
        rustix::fs::fadvise(fs::File::open(path)?, 0, None, rustix::fs::Advice::DontNeed)?;
    }
    Ok(files)
}

/// Runs a command that must succeed. Returns its seconds and, on Linux, its peak resident megabytes.
pub fn time_and_memory(command: &mut Command) -> (f64, Option<f64>) {
    let start = Instant::now();
    let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
    let (mut child, mut peak) = (quiet.spawn().unwrap(), None);
    while child.try_wait().unwrap().is_none() {
        peak = peak_megabytes(child.id()).or(peak);
        thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    (start.elapsed().as_secs_f64(), peak)
}

/// The sum of the last line of bash's `times`, such as `0m1.250s 0m0.031s`.
pub fn cpu_seconds(stderr: &str) -> f64 {
    let times = stderr.lines().last().unwrap().split(' ').map(|time| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
        60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap()
    });
    times.sum()
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|it| it.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}
