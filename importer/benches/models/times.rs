//! The time and memory of a whole cold cook with three levels, beside three runs of gltfpack.

use std::{path::PathBuf, process::Command, time::Instant};

use lodestone_testkit::{Project, Run, bench::Figure};

use crate::{IMPORTER, gltfpack, project};

const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
}

pub fn compare(models: &[PathBuf]) {
    let rule = format!("lods = [{}]", gltfpack::SHARES.join(", "));
    let cook = |command: &[&str]| best(|| measure(&project(models, "", &rule), command));
    let (one, all) = (cook(&[IMPORTER, "cook", "--jobs", "1"]), cook(&[IMPORTER, "cook"]));

    // npm's build is WebAssembly. It is not charged for starting Node.js and loading the module.
    let (scratch, program) = (project(&[], "", ""), gltfpack::program());
    let start = best(|| measure(&scratch, &[&program, "-v"]));
    let mut theirs = Cost { seconds: 0.0, cpu_seconds: 0.0, megabytes: 0.0 };
    for (model, share) in
        models.iter().flat_map(|model| gltfpack::SHARES.map(|share| (model, share)))
    {
        let command = [&program, "-i", model.to_str().unwrap(), "-o", "out.glb", "-si", share];
        let cost = best(|| measure(&scratch, &[&command[..], &gltfpack::ERROR_LIMIT].concat()));
        theirs.seconds += cost.seconds - start.seconds;
        theirs.cpu_seconds += cost.cpu_seconds - start.cpu_seconds;
        theirs.megabytes = theirs.megabytes.max(cost.megabytes - start.megabytes);
    }

    let peer = "three of `-si`";
    Figure::new("Three LODs, on one thread", one.seconds, "s")
        .over(peer, theirs.seconds)
        .at_most(1.0);
    Figure::new("The same, CPU time", one.cpu_seconds, "s")
        .over(peer, theirs.cpu_seconds)
        .at_most(1.0);
    Figure::new("The same on all threads", all.seconds, "s")
        .over(peer, theirs.seconds)
        .at_most(1.0);
    Figure::new("Its peak memory", all.megabytes, "MB").over("`-si`", theirs.megabytes).record();
    Figure::new("Starting gltfpack, taken off each of its runs", start.seconds, "s").record();
}

/// The least of each cost in several rounds.
fn best(run: impl Fn() -> Cost) -> Cost {
    (1..ROUNDS).map(|_| run()).fold(run(), |a, b| Cost {
        seconds: a.seconds.min(b.seconds),
        cpu_seconds: a.cpu_seconds.min(b.cpu_seconds),
        megabytes: a.megabytes.min(b.megabytes),
    })
}

fn measure(project: &Project, command: &[&str]) -> Cost {
    let start = Instant::now();
    let mut time = Command::new("/usr/bin/time");
    time.args(["-f", "%U %S %M"]).args(command).current_dir(project.path(""));
    let run = Run::from(time.output().expect("GNU time is needed")).success();
    let seconds = start.elapsed().as_secs_f64();
    let figures = run.stderr.lines().last().unwrap().split(' ');
    let figures: Vec<f64> = figures.map(|figure| figure.parse().unwrap()).collect();
    Cost { seconds, cpu_seconds: figures[0] + figures[1], megabytes: figures[2] * 1024.0 / 1e6 }
}
