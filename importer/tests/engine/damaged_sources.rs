//! Damaged copies of real files, through the whole importer: each cooks or is refused.
//!
//! A seed damages every file once. `LODESTONE_SEEDS=1000` runs more than the usual few.

use std::{fs, path::Path, process::Command};

use lodestone_testkit::{Project, Run, corpus, damaged, seeds};

const PIPELINE: &str = "quality = 'draft'\n[platforms.desktop]\nmax_texture_size = 16\n";
const SOURCES: &[&str] = &[
    "png", "jpg", "webp", "hdr", "gif", "ase", "aseprite", "ktx2", "gltf", "glb", "bin", "fbx",
    "obj", "vox", "wav", "ogg", "ttf", "otf",
];
/// Larger files cost time, and have no structure that the smaller lack.
const MOST_BYTES: u64 = 300_000;

/// Cooks with 4 GiB of memory and ten minutes of processor time, where the shell can say so.
fn cook_within_limits(project: &Project) -> Run {
    let mut command = project.command(&["cook", "--json", "--jobs=2"]);
    if cfg!(target_os = "linux") {
        let plain = std::mem::replace(&mut command, Command::new("sh"));
        command.args(["-c", r#"ulimit -d 4194304 && ulimit -t 600 && exec "$0" "$@""#]);
        command.arg(plain.get_program()).args(plain.get_args());
        command.current_dir(project.path(""));
        command.env_remove("GITHUB_ACTIONS");
    }
    command.output().unwrap().into()
}

fn small_sources() -> Vec<(String, Vec<u8>)> {
    let root = corpus("");
    let is_source = |path: &Path| SOURCES.iter().any(|it| path.extension() == Some(it.as_ref()));
    let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
    let mut sources: Vec<_> = entries
        .map(|entry| entry.path().to_owned())
        .filter(|path| is_source(path) && path.metadata().unwrap().len() <= MOST_BYTES)
        .map(|path| {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
            (name.to_owned(), fs::read(&path).unwrap())
        })
        .collect();
    sources.sort();
    sources
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn no_damage_makes_the_importer_panic_crash_or_run_away() {
    let sources = small_sources();
    assert!(sources.len() > 250, "only {} files", sources.len());
    let mut faults = Vec::new();
    for seed in 0..seeds(10) {
        let project = Project::new(env!("CARGO_BIN_EXE_importer"), PIPELINE);
        let random = &mut fastrand::Rng::with_seed(seed);
        for (name, file) in &sources {
            // A model gets further with its buffer whole.
            if name.ends_with(".bin") && random.bool() {
                project.write(name, file)
            } else {
                project.write(name, damaged(file, random))
            }
        }
        let run = cook_within_limits(&project);
        if run.status != Some(1) {
            let last = run.stderr.lines().rev().take(3).collect::<Vec<_>>();
            faults.push(format!("seed {seed}: status {:?}: {last:?}", run.status));
            continue;
        }
        let report = run.json();
        assert!(report["cooked"].as_u64() > Some(20), "{report}");
        let diagnostics = report["diagnostics"].as_array().unwrap().iter();
        let panics = diagnostics.filter(|it| it.to_string().contains("panicked"));
        faults.extend(panics.map(|it| format!("seed {seed}: {it}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
