//! Sharded cooks.

use std::fs;

use lodestone_testkit::{DESKTOP, Project, Run};
use serde_json::Value;

use crate::{
    fixtures::*,
    mock_server::{Manner, MockServer},
};

const MOBILE: &str = "[platforms.mobile]\ntextures = \"astc\"\n";

fn shard(project: &Project, url: &str, index: usize, count: usize) -> Value {
    cook_through(project, url, &["--shard", &format!("{index}/{count}")])
}

fn sum(reports: &[Value], pointer: &str) -> u64 {
    let numbers = reports.iter().map(|it| it.pointer(pointer)?.as_u64());
    numbers.sum::<Option<u64>>().unwrap()
}

/// What is left for the last cook of `project` once every job that shards take is cached.
fn work_of_a_link(project: &Project) -> u64 {
    let (alone, url) = (clean_copy(project), folder_url(&project.path("all")));
    let all = alone.cook()["cooked"].as_u64().unwrap();
    all - sum(&[shard(project, &url, 0, 1)], "/shard/of_jobs")
}

#[test]
fn shards_that_run_at_once_in_one_checkout_cook_every_job_once() {
    let project = team_project();
    project.configure(&format!("{DESKTOP}{MOBILE}{RAW}"));
    let url = folder_url(&project.path("shared"));
    let shards = ["0/4", "1/4", "2/4", "3/4"];
    let shards = shards.map(|it| shared_cook(&project, &url, &["--shard", it]).spawn());
    let reports = shards.map(|shard| {
        let output = shard.unwrap().wait_with_output().unwrap();
        Run::from(output).success().json()
    });
    assert!(!project.path("assets-built").exists());
    assert_eq!(sum(&reports, "/encoded/texture"), 2 * TEAM_TEXTURES);
    assert_eq!(sum(&reports, "/encoded/mesh"), 2);
    // Both platforms have the same twelve chunks to trace.
    assert_eq!(sum(&reports, "/shard/jobs"), 2 * TEAM_TEXTURES + 2 + 12);
    assert!(reports.iter().all(|it| it["encoded"]["texture"] != 0));

    let clone = clean_copy(&project);
    let report = cook_through(&clone, &url, &[]);
    assert_eq!(report["encoded"]["texture"], 0);
    assert_eq!(report["encoded"]["mesh"], 0);
    assert_eq!(report["cooked"], work_of_a_link(&project));
    project.cook();
    assert_same_build(&project, &clone);
}

#[test]
fn after_a_lost_shard_the_link_cooks_just_that_share() {
    let project = team_project();
    let url = folder_url(&project.path("shared"));
    let lost = shard(&project, &folder_url(&project.path("elsewhere")), 1, 3);
    for index in [0, 2] {
        shard(&clean_copy(&project), &url, index, 3);
    }
    let report = cook_through(&clean_copy(&project), &url, &[]);
    assert_eq!(report["encoded"], lost["encoded"]);
    let share = sum(&[lost], "/shard/jobs");
    assert_eq!(report["cooked"], work_of_a_link(&project) + share);
}

#[test]
fn the_split_does_not_depend_on_caches_threads_or_memory() {
    let project = team_project();
    let url = folder_url(&project.path("shared"));
    // Shard 0 has cooked before, 1 finds some imports in the shared cache, and 2 can hold no job.
    project.cook();
    let first = cook_through(&project, &url, &["--shard", "0/3", "--jobs", "1"]);
    let part = clean_copy(&project);
    fs::remove_dir_all(part.source("maps")).unwrap();
    fs::remove_file(part.source("props/plate.gltf")).unwrap();
    fs::remove_file(part.source("props/twin.gltf")).unwrap();
    cook_through(&part, &url, &[]);
    let second = shard(&clean_copy(&project), &url, 1, 3);
    let small = clean_copy(&project);
    small.configure(&format!("memory_mb = 1\n{DESKTOP}{RAW}"));
    let reports = [first, second, shard(&small, &url, 2, 3)];
    for report in &reports {
        assert_eq!(report["shard"]["of_jobs"], sum(&reports, "/shard/jobs"));
    }
    let report = cook_through(&clean_copy(&project), &url, &[]);
    assert_eq!(report["encoded"]["texture"], 0);
    assert_eq!(report["encoded"]["mesh"], 0);
}

#[test]
fn a_shard_without_room_to_hold_its_jobs_imports_their_sources_again() {
    let project = team_project();
    project.configure(&format!("memory_mb = 1\n{DESKTOP}{RAW}"));
    let large = picture(1, 512, image::ImageFormat::Png);
    project.write("maps/1.png", large);
    let url = folder_url(&project.path("shared"));
    let reports = [0, 1].map(|index| shard(&project, &url, index, 2));
    assert_eq!(sum(&reports, "/encoded/texture"), TEAM_TEXTURES);
    let report = cook_through(&project, &url, &[]);
    assert_eq!(report["cooked"], work_of_a_link(&project));
}

#[test]
fn a_shard_names_a_broken_source_and_cooks_the_rest() {
    let project = team_project();
    project.write("broken.glb", "not a model");
    let mut cut = picture(1, 64, image::ImageFormat::Png);
    cut.truncate(cut.len() / 2);
    project.write("cut.png", cut);
    let url = folder_url(&project.path("shared"));
    let run = run(&mut shared_cook(&project, &url, &["--shard", "0/1"]));
    let report = run.exits_with(1).says(&["broken.glb", "cut.png"]).json();
    assert_eq!(report["failed"], 2);
    assert_eq!(report["encoded"]["texture"], TEAM_TEXTURES);
}

#[test]
fn a_shard_that_cannot_store_fails_before_it_cooks() {
    let server = MockServer::start(Manner::Honest, Manner::Refusing(403));
    let project = team_project();
    let mut command = shared_cook(&project, &server.url(), &["--shard", "0/2"]);
    let report = run(&mut command).exits_with(1).says(&["403"]).json();
    assert_eq!(report["cooked"], 0);
}

#[test]
fn a_shard_that_makes_no_sense_is_a_bad_command_line() {
    let project = raw_project();
    let url = folder_url(&project.path("shared"));
    for shard in ["2/2", "0/0", "1", "a/b", "0/100000"] {
        run(&mut shared_cook(&project, &url, &["--shard", shard])).exits_with(2);
    }
    let read_only = ["--shard", "0/2", "--remote-read-only"];
    run(&mut shared_cook(&project, &url, &read_only)).exits_with(2);
    let alone = project.run(&["cook", "--shard", "0/2"]);
    alone.exits_with(2).says(&["--remote-cache"]);
}

#[test]
fn shards_after_an_edit_cook_only_the_edit() {
    let project = team_project();
    let url = folder_url(&project.path("shared"));
    let_files_settle();
    cook_through(&project, &url, &[]);
    project.write("props/crate.gltf", embedded_gltf(11..19));
    project.write("maps/5.png", png(99));
    let reports = [0, 1, 2].map(|index| shard(&project, &url, index, 3));
    assert_eq!(sum(&reports, "/cooked"), 2);
    assert_eq!(sum(&reports, "/encoded/texture"), 2);
    assert_eq!(cook_through(&project, &url, &[])["encoded"]["texture"], 0);
}
