//! How a cold cook's CPU time and peak memory grow when its input is ten times as large.
//!
//! Arguments choose cases by a part of their name. Memory is read with GNU time, and CPU time with
//! that of bash, which has milliseconds.

#[allow(dead_code)]
#[path = "../../tests/models/author.rs"]
mod author;

mod clips;
mod morphs;
mod names;
mod polygons;
mod triangles;

use std::{env, process::Command};

use lodestone_testkit::{DESKTOP, Project, Run, bench::Figure};

const IMPORTER: &str = env!("CARGO_BIN_EXE_importer");
const ROUNDS: usize = 3;
const MOST_GROWTH: f64 = 15.0;

/// One kind of input that can be made in any size.
struct Case {
    name: &'static str,
    /// The smaller of the two sizes. It should take long enough to dwarf starting the program.
    size: usize,
    /// Fills an empty project.
    write: fn(&Project, usize),
    /// The exit status of its cook.
    status: i32,
}

impl Case {
    /// A case whose cook succeeds.
    const fn cooks(name: &'static str, size: usize, write: fn(&Project, usize)) -> Self {
        Self { name, size, write, status: 0 }
    }
}

fn main() {
    let groups = [names::CASES, triangles::CASES, polygons::CASES, clips::CASES, morphs::CASES];
    let wanted: Vec<String> = env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for case in groups.into_iter().flatten() {
        if !wanted.is_empty() && !wanted.iter().any(|part| case.name.contains(part)) {
            continue;
        }
        let [small, large] = [case.size, 10 * case.size].map(|size| measure(case, size));
        let what = format!("{}, {}", case.name, 10 * case.size);
        Figure::new(format!("{what}: CPU"), large.seconds, "s")
            .over("a tenth", small.seconds)
            .at_most(MOST_GROWTH);
        Figure::new(format!("{what}: peak memory"), large.megabytes, "MB")
            .over("a tenth", small.megabytes)
            .at_most(MOST_GROWTH);
    }
}

struct Cost {
    seconds: f64,
    megabytes: f64,
}

/// The least of several cooks.
fn measure(case: &Case, size: usize) -> Cost {
    let mut least = Cost { seconds: f64::MAX, megabytes: f64::MAX };
    for _ in 0..ROUNDS {
        let project = Project::new(IMPORTER, DESKTOP);
        (case.write)(&project, size);
        let script = "TIMEFORMAT='%3U %3S'; time /usr/bin/time -f %M \"$0\" cook";
        let mut time = Command::new("bash");
        time.args(["-c", script, IMPORTER]).env("LC_ALL", "C").current_dir(project.path(""));
        let run = Run::from(time.output().expect("bash is needed")).exits_with(case.status);
        // The last two lines, from the end: user and system seconds, and peak kibibytes.
        let figures = run.stderr.lines().rev().take(2).flat_map(|line| line.split(' '));
        let figures: Vec<f64> = figures.map(|figure| figure.parse().unwrap()).collect();
        least.seconds = least.seconds.min(figures[0] + figures[1]);
        least.megabytes = least.megabytes.min(figures[2] * 1024.0 / 1e6);
    }
    least
}
