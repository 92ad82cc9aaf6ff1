//! The shared cache, as a folder and as a server that misbehaves.

use std::{fs, net::TcpListener, time::Duration};

use lodestone_testkit::{DESKTOP, Project};

use crate::{
    fixtures::*,
    mock_server::{Manner, MockServer},
};

pub fn textures(count: u64) -> Project {
    let project = project(DESKTOP);
    (0..count).for_each(|seed| project.write(&format!("{seed}.png"), png(seed)));
    project
}

#[test]
fn a_fresh_clone_cooks_nothing_and_gets_the_same_bytes() {
    let first = team_project();
    let url = folder_url(&first.path("not yet/a cache"));
    let report = cook_through(&first, &url, &[]);
    assert_eq!(report["encoded"]["texture"], TEAM_TEXTURES);
    let stored = report["remote"]["stored_bytes"].as_u64();

    let clone = clean_copy(&first);
    let report = cook_through(&clone, &url, &[]);
    assert_eq!(report["cooked"], 0, "{report}");
    assert_eq!(report["remote"]["stored_bytes"], 0);
    assert!(report["remote"]["fetched_bytes"].as_u64() <= stored);
    assert!(codes(&report).is_empty());
    assert_same_build(&first, &clone);
    let alone = clean_copy(&first);
    alone.cook();
    assert_same_build(&alone, &clone);

    // What was fetched serves without the shared cache, down to the single job.
    clone.write("props/crate.gltf", embedded_gltf(11..19));
    assert_eq!(clone.cook()["encoded"]["texture"], 1);
    let raw = fs::read(first.source("data/theme.ogg")).unwrap();
    let objects = files_in(&first.path("not yet"));
    assert!(!objects.values().any(|object| *object == raw));
}

#[test]
fn a_clone_with_other_inputs_gets_nothing_stale() {
    let first = team_project();
    let url = folder_url(&first.path("shared"));
    cook_through(&first, &url, &[]);
    let clone = clean_copy(&first);
    clone.write("props/plate.bin", triangle_bin(3.0));
    clone.write("props/crate.gltf", embedded_gltf(11..19));
    let pillar = "[[layers]]\nbox = { min = [2, 1, 2], max = [4, 6, 4], material = \"rock\" }";
    clone.write("yard.world.toml", format!("{SMALL_WORLD}{pillar}"));
    let report = cook_through(&clone, &url, &[]);
    assert_eq!(report["encoded"]["texture"], 1);
    assert_eq!(report["encoded"]["mesh"], 1);
    let alone = clean_copy(&clone);
    alone.cook();
    assert_same_build(&alone, &clone);
    assert_eq!(cook_through(&clean_copy(&first), &url, &[])["cooked"], 0);
}

#[test]
fn a_project_that_is_cooked_already_fills_the_cache_once() {
    let server = MockServer::start(Manner::Honest, Manner::Honest);
    let project = team_project();
    let_files_settle();
    project.cook();
    assert_eq!(cook_through(&project, &server.url(), &[])["cooked"], 0);
    let clone = clean_copy(&project);
    assert_eq!(cook_through(&clone, &server.url(), &[])["cooked"], 0);

    server.store().requests.clear();
    cook_through(&project, &server.url(), &["--remote-read-only"]);
    assert_eq!(server.store().requests, [""; 0]);
    server.store().written.clear();
    cook_through(&project, &server.url(), &[]);
    project.write("maps/7.png", png(99));
    cook_through(&project, &server.url(), &[]);
    // The blob, the job's record, the import's record and the import's lists.
    let written = server.store().written.clone();
    assert_eq!(written.len(), 4, "{written:?}");
    assert!(written[0].contains("/blobs/"), "{written:?}");
}

#[test]
fn read_only_fetches_and_never_writes() {
    let first = textures(3);
    let url = folder_url(&first.path("shared"));
    let report = cook_through(&clean_copy(&first), &url, &["--remote-read-only"]);
    assert_eq!(codes(&report), ["remote-cache"]);
    assert!(!first.path("shared").exists());

    cook_through(&first, &url, &[]);
    let before = files_in(&first.path("shared"));
    let report = cook_through(&textures(4), &url, &["--remote-read-only"]);
    assert_eq!(report["encoded"]["texture"], 1);
    assert!(files_in(&first.path("shared")) == before);
}

#[test]
fn a_damaged_evicted_or_oversized_entry_is_a_miss_and_is_stored_again() {
    let first = team_project();
    let (folder, rng) = (first.path("shared"), &mut fastrand::Rng::with_seed(1));
    let url = folder_url(&folder);
    cook_through(&first, &url, &[]);
    for round in 0..10 {
        let objects = files_in(&folder);
        let other = objects.values().last().unwrap();
        // First all entries, and then a third of them.
        for (name, bytes) in objects.iter().filter(|_| round < 5 || rng.u8(..3) == 0) {
            let path = folder.join(name);
            let mut bytes = bytes.clone();
            let at = bytes.len() / 2;
            match round % 5 {
                0 => bytes[at] ^= 1,
                1 => bytes.truncate(at),
                2 => bytes.clone_from(other),
                _ => {}
            }
            fs::write(&path, bytes).unwrap();
            let file = fs::File::options().write(true).open(&path).unwrap();
            match round % 5 {
                3 => fs::remove_file(&path).unwrap(),
                4 => file.set_len(1 << 40).unwrap(),
                _ => {}
            }
        }
        let clone = clean_copy(&first);
        let report = cook_through(&clone, &url, &[]);
        assert!(report["cooked"] != 0 && codes(&report).is_empty(), "{report}");
        assert_same_build(&first, &clone);
        let report = cook_through(&clean_copy(&first), &url, &["--remote-read-only"]);
        assert_eq!(report["cooked"], 0, "round {round} left the cache damaged");
        fs::remove_dir_all(&folder).unwrap();
        cook_through(&clean_copy(&first), &url, &[]);
    }
}

#[test]
fn transfers_overlap_even_with_one_job_at_a_time() {
    let slow = Manner::Slow(Duration::from_millis(100));
    let server = MockServer::start(slow, slow);
    let project = project(DESKTOP);
    project.write("a.gltf", embedded_gltf(0..12));
    for project in [clean_copy(&project), project] {
        cook_through(&project, &server.url(), &["--jobs", "1"]);
        assert!(std::mem::take(&mut server.store().most_at_once) >= 4);
    }
}

#[test]
fn a_cache_that_fails_costs_one_warning_and_few_requests() {
    let manners = [
        (Manner::Refusing(403), Manner::Refusing(403), "403"),
        (Manner::Refusing(500), Manner::Refusing(500), "500"),
        (Manner::Honest, Manner::Refusing(405), "--remote-read-only"),
        (Manner::Silent, Manner::Silent, "does not answer"),
        (Manner::Stalling, Manner::Honest, "does not answer"),
        (Manner::Honest, Manner::Silent, "does not answer"),
    ];
    std::thread::scope(|scope| {
        for (on_get, on_put, words) in manners {
            scope.spawn(move || {
                let (server, project) = (MockServer::start(on_get, on_put), textures(200));
                let flags = ["--deny-warnings", "--jobs", "2"];
                let run = run(&mut shared_cook(&project, &server.url(), &flags));
                let report = run.success().says(&[words]).json();
                assert_eq!(codes(&report), ["remote-cache"]);
                assert_eq!(report["encoded"]["texture"], 200);
                let store = server.store();
                let verb = if matches!(on_get, Manner::Honest) { "PUT" } else { "GET" };
                let failed = store.requests.iter().filter(|head| head.starts_with(verb));
                // The first look-ups, with all their tries.
                assert!(failed.count() < 200, "{words}");
            });
        }
    });
}

#[test]
fn a_cook_goes_on_without_a_server_or_a_folder_and_fills_the_cache_later() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let report = cook_through(&textures(3), &format!("http://{}", closed.unwrap()), &[]);
    assert_eq!(codes(&report), ["remote-cache"]);

    let project = textures(3);
    let_files_settle();
    fs::write(project.path("shared"), "a file in the way").unwrap();
    let url = folder_url(&project.path("shared"));
    assert_eq!(codes(&cook_through(&project, &url, &[])), ["remote-cache"]);
    fs::remove_file(project.path("shared")).unwrap();
    assert!(codes(&cook_through(&project, &url, &[])).is_empty());
    assert_eq!(cook_through(&textures(3), &url, &[])["cooked"], 0);
}

#[test]
fn credentials_reach_the_server_and_no_output_or_file() {
    // "dXNlcjpodW50ZXIyLw==" is "user:hunter2/" in base 64.
    const SECRETS: [&str; 2] = ["hunter2", "dXNlcjpodW50ZXIyLw"];
    let server = MockServer::start(Manner::Refusing(401), Manner::Refusing(401));
    let host = &server.address;
    let cases = [
        (format!("http://user:hunter2%2F@{host}/c"), SECRETS[1]),
        (format!("http://{host}/c?token=hunter2"), "?token=hunter2"),
        (format!("http://{host}/c"), "Bearer hunter2-bearer"),
        ("s3://bucket/c".into(), "hunter2-session"),
        ("s3://hunter2-id:hunter2@bucket/c".into(), "=hunter2-id/"),
        (format!("http://user:hunter2/x@{host}/c"), ""),
        (format!("http://127.0.0.1:1/hunter2@{host}/c"), ""),
        (format!("ftp://user:hunter2@{host}/c"), ""),
        (format!("user:hunter2@{host}/c"), ""),
    ];
    for (url, sent) in cases {
        let project = textures(1);
        let mut command = shared_cook(&project, &url, &[]);
        command.envs([
            ("LODESTONE_CACHE_TOKEN", "hunter2-bearer"),
            ("AWS_ACCESS_KEY_ID", "hunter2-key"),
            ("AWS_SECRET_ACCESS_KEY", "hunter2-secret"),
            ("AWS_SESSION_TOKEN", "hunter2-session"),
            ("AWS_ENDPOINT_URL", &format!("http://{host}")),
        ]);
        let run = run(&mut command).exits_with(if sent.is_empty() { 2 } else { 0 });
        assert_eq!(codes(&run.json()).len(), 1);
        let requests = std::mem::take(&mut server.store().requests);
        assert_eq!(requests.is_empty(), sent.is_empty());
        assert!(requests.concat().contains(sent), "{requests:?}");
        let files = files_in(&project.path("")).into_values();
        let files = files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        for text in files.chain([run.stdout, run.stderr]) {
            assert!(!SECRETS.iter().any(|it| text.contains(it)), "{text}");
        }
    }
}
