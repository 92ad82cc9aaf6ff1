//! Whatever happens to a cook, the last good build stays and the next cook heals the rest.

use std::{
    fs,
    process::{Child, Stdio},
    time::Instant,
};

use lodestone_importer::Build;
use lodestone_testkit::{Project, Run};

use crate::fixtures::*;

/// Replaces the sources with a set that depends on `version` and takes a moment to cook.
fn write_version(project: &Project, version: u64) {
    for number in 0..12 {
        let bytes = picture(version * 100 + number, 64, image::ImageFormat::Png);
        project.write(&format!("{number}.png"), bytes);
    }
    project.write("data/music", noise(version, 1 << 20));
}

fn start(project: &Project) -> Child {
    let mut command = project.command(&["cook", "--json"]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_heals(project: &Project) {
    project.cook();
    project.run(&["verify"]).success();
    let clean = clean_copy(project);
    clean.cook();
    assert_eq!(project.list(), clean.list());
}

fn cache_len(project: &Project) -> u64 {
    let segments = fs::read_dir(project.path(".lodestone/segments")).into_iter().flatten();
    segments.filter_map(|entry| entry.ok()?.metadata().ok()).map(|it| it.len()).sum()
}

#[test]
fn a_broken_source_is_named_and_the_last_good_build_stays() {
    let project = raw_project();
    project.write("good.png", png(1));
    project.cook();
    let before = files_in(&project.built("desktop"));
    project.write("good.png", png(2));
    project.write("maps/cut.png", &png(3)[..40]);
    project.write("props/wrong.glb", "not a model");

    let run = project.run(&["cook", "--json"]).exits_with(1);
    let report = run.says(&["maps/cut.png", "props/wrong.glb"]).json();
    assert_eq!(report["failed"], 2);
    assert_eq!(report["diagnostics"][0]["source"], "maps/cut.png");
    assert_eq!(report["diagnostics"][0]["level"], "error");
    assert!(files_in(&project.built("desktop")) == before);

    // A failure is never cached as a success, and the good source's work is not lost.
    project.run(&["cook"]).exits_with(1);
    fs::remove_dir_all(project.source("maps")).unwrap();
    fs::remove_dir_all(project.source("props")).unwrap();
    assert_eq!(project.cook()["cooked"], 0);
}

#[test]
fn a_kill_at_any_moment_leaves_a_build_that_verifies() {
    const KILLS: u32 = 24;
    let project = raw_project();
    write_version(&project, 0);
    let began = Instant::now();
    project.cook();
    let duration = began.elapsed();
    for kill in 1..=KILLS {
        write_version(&project, kill.into());
        let mut cook = start(&project);
        std::thread::sleep(duration * kill * 5 / (KILLS * 4));
        cook.kill().unwrap();
        cook.wait().unwrap();
        project.run(&["verify"]).success();
    }
    assert_heals(&project);
    let files = files_in(&project.built("desktop"));
    assert!(!files.keys().any(|name| name.ends_with("unfinished")), "{:?}", files.keys());
}

#[cfg(unix)]
#[test]
fn finished_jobs_outlive_a_kill_and_an_interrupt() {
    for (signal, status) in [("-KILL", None), ("-INT", Some(130))] {
        let project = project(lodestone_testkit::DESKTOP);
        project.write("first.png", png(0));
        project.cook();
        for number in 0..40 {
            project.write(&format!("{number}.png"), picture(number, 128, image::ImageFormat::Png));
        }
        // Holding the output's lock keeps the cook from finishing before the signal arrives.
        let lock = fs::File::open(project.built("desktop").join("lock")).unwrap();
        lock.lock().unwrap();
        let cook = start(&project);
        wait_until("some textures are cached", || cache_len(&project) > 400_000);
        let pid = cook.id().to_string();
        let sent =
            std::process::Command::new("sh").args(["-c", "kill $0 $1", signal, &pid]).status();
        assert!(sent.unwrap().success());
        assert_eq!(Run::from(cook.wait_with_output().unwrap()).status, status);
        drop(lock);

        project.run(&["verify"]).success();
        assert_eq!(names(&project), ["first.png"]);
        assert!(project.cook()["encoded"]["texture"].as_u64().unwrap() <= 37);
        assert_eq!(names(&project).len(), 41);
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_reported_and_healed() {
    // A limit on the size of files fails writes as a full disk does, and needs no privileges.
    let cook_within = |project: &Project, blocks: u32| -> Run {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" cook");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_importer")]).current_dir(project.path(""));
        shell.output().unwrap().into()
    };
    let project = raw_project();
    project.write("data/small", "small");
    project.cook();
    let before = project.list();

    // First the cache is what does not fit, and then the pack.
    project.write("data/large", noise(1, 1 << 20));
    cook_within(&project, 200).exits_with(1).says(&[".log", "free some disk space"]);
    project.write("broken.png", "");
    project.run(&["cook"]).exits_with(1);
    fs::remove_file(project.source("broken.png")).unwrap();
    cook_within(&project, 200).exits_with(1).says(&[".pack", "free some disk space"]);

    project.run(&["verify"]).success();
    assert_eq!(project.list(), before);
    assert_eq!(files_in(&project.built("desktop").join("packs")).len(), 1);
    assert_eq!(project.cook()["cooked"], 0);
    assert_heals(&project);
}

#[test]
fn cooks_at_once_share_the_work() {
    let project = raw_project();
    write_version(&project, 0);
    let cooks = [(); 4].map(|()| start(&project));
    let reports = cooks.map(|cook| Run::from(cook.wait_with_output().unwrap()).success().json());
    let encoded = reports.iter().map(|report| report["encoded"]["texture"].as_u64().unwrap());
    assert_eq!(encoded.sum::<u64>(), 12);
    assert_heals(&project);
}

#[test]
fn damage_anywhere_in_the_cache_is_a_miss() {
    let project = raw_project();
    project.write("wood.png", png(1));
    project.write("plate.gltf", embedded_gltf([2]));
    project.write("data/theme", noise(3, 500));
    let_files_settle();
    project.cook();
    let expected = files_in(&project.built("desktop"));
    let cache = files_in(&project.path(".lodestone"));
    let rng = &mut fastrand::Rng::with_seed(1);

    for round in 0..60 {
        fs::remove_dir_all(project.path("assets-built")).unwrap();
        for (name, bytes) in &cache {
            let mut bytes = bytes.clone();
            if !bytes.is_empty() && (name.ends_with(".log") || rng.bool()) {
                let at = rng.usize(..bytes.len());
                match round % 4 {
                    0 => bytes.truncate(at),
                    1 => bytes[at..].fill(0),
                    2 => rng.fill(&mut bytes[at..]),
                    _ => bytes[at] ^= 1 << rng.u8(..8),
                }
            }
            fs::write(project.path(".lodestone").join(name), bytes).unwrap();
        }
        project.cook();
        assert!(files_in(&project.built("desktop")) == expected, "round {round}");
        fs::remove_dir_all(project.path("assets-built")).unwrap();
        assert_eq!(project.cook()["cooked"], 0, "round {round} left the cache damaged");
    }
}

#[test]
fn damage_to_the_build_is_found_by_verify_and_healed_by_a_cook() {
    let project = raw_project();
    project.write("data/theme", noise(1, 500));
    let_files_settle();
    project.cook();
    let good = files_in(&project.built("desktop"));
    for (name, bytes) in good.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        let path = project.built("desktop").join(name);
        let mut flipped = bytes.clone();
        flipped[bytes.len() - 1] ^= 1;
        for damaged in [Some(&flipped[..]), Some(&bytes[..bytes.len() / 2]), None] {
            let_files_settle();
            damaged
                .map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
                .unwrap();
            project.run(&["verify"]).exits_with(1).says(&["desktop", "importer cook"]);
            assert_eq!(project.cook()["cooked"], 0);
            assert!(files_in(&project.built("desktop")) == good, "{name}");
        }
    }
}

#[test]
fn gc_keeps_what_a_reader_has_open_and_what_the_next_cook_needs() {
    let project = raw_project();
    project.write("wood.png", png(1));
    project.write("data/theme", noise(1, 100_000));
    project.cook();
    let reader = Build::open(project.built("desktop")).unwrap();
    project.write("data/theme", noise(2, 100_000));
    project.run(&["cook", "--compact"]).success();
    let before = cache_len(&project);
    project.run(&["gc"]).success();
    assert!(cache_len(&project) < before - 100_000);

    // The reader has not touched its pack until now.
    assert_eq!(reader.bytes(reader.find("data/theme").unwrap().id).unwrap(), noise(1, 100_000));
    drop(reader);
    assert_eq!(files_in(&project.built("desktop").join("packs")).len(), 2);
    project.run(&["gc"]).success();
    assert_eq!(files_in(&project.built("desktop").join("packs")).len(), 1);
    project.run(&["verify"]).success();

    fs::remove_dir_all(project.path("assets-built")).unwrap();
    fs::remove_file(project.path(".lodestone/state")).unwrap();
    assert_eq!(project.cook()["cooked"], 0);
}
