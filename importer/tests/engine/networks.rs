//! The shared cache behind a network that hiccups, lags, redirects and evicts.

use std::{
    collections::HashMap,
    fs,
    process::Command,
    time::{Duration, Instant, SystemTime},
};

use lodestone_testkit::{Project, Run};

use crate::{
    fixtures::*,
    mock_server::{Manner, MockServer},
    shared_cache::textures,
};

const LOGIN: Manner = Manner::Saying(200, "content-type: text/html", "<!DOCTYPE html>Sign in");

fn honest() -> MockServer {
    MockServer::start(Manner::Honest, Manner::Honest)
}

/// A server that holds all of `project`.
fn warm(project: &Project) -> MockServer {
    let server = honest();
    cook_through(&clean_copy(project), &server.url(), &[]);
    server.store().requests.clear();
    server.store().written.clear();
    server
}

fn s3_cook(project: &Project, server: &MockServer, more_args: &[&str]) -> Command {
    let mut command = shared_cook(project, "s3://bucket/game", more_args);
    command.env("AWS_ENDPOINT_URL", format!("http://{}", server.address));
    command.envs([("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "key")]);
    command
}

/// Holds back the request with this number, among those with `method`, for five seconds.
fn delay_one(server: &MockServer, method: &'static str, mut number: i32) {
    server.follow(move |asked, _| {
        number -= i32::from(asked == method);
        if asked == method && number == 0 {
            Manner::Slow(Duration::from_secs(5))
        } else {
            Manner::Honest
        }
    });
}

#[track_caller]
fn assert_holds_all_of(url: &str, project: &Project) {
    let report = cook_through(&clean_copy(project), url, &["--remote-read-only"]);
    assert!(report["cooked"] == 0 && codes(&report).is_empty(), "{report}");
}

#[test]
fn one_late_answer_costs_no_result() {
    let project = textures(100);
    let server = warm(&project);
    delay_one(&server, "GET", 50);
    assert_holds_all_of(&server.url(), &project);
}

#[test]
fn one_late_answer_fails_no_shard() {
    for method in ["GET", "PUT"] {
        let (project, server) = (textures(40), honest());
        delay_one(&server, method, 20);
        let report = cook_through(&project, &server.url(), &["--shard", "0/1"]);
        assert!(codes(&report).is_empty(), "{report}");
        let link = cook_through(&project, &server.url(), &[]);
        assert_eq!(link["encoded"]["texture"], 0);
    }
}

#[test]
fn half_a_second_of_503_costs_no_result() {
    let project = textures(100);
    let server = warm(&project);
    server.fail_for(Duration::from_millis(500));
    assert_holds_all_of(&server.url(), &project);
}

#[test]
fn a_cache_that_was_left_alone_is_tried_again() {
    let (project, server) = (textures(40), honest());
    // Writes are refused for a moment. Each later read takes a while, so the cook outlasts the pause.
    let mut refusals = 0;
    server.follow(move |method, _| match method {
        "PUT" if refusals < 8 => {
            refusals += 1;
            Manner::Refusing(403)
        }
        "PUT" => Manner::Honest,
        _ => Manner::Slow(Duration::from_millis(80)),
    });
    let report = cook_through(&project, &server.url(), &["--jobs", "1"]);
    assert_eq!(codes(&report), ["remote-cache"]);
    assert!(!server.store().written.is_empty());
}

#[test]
fn a_slow_cache_is_asked_only_for_what_takes_longer_to_cook() {
    let project = textures(300);
    let slow = Manner::Slow(Duration::from_millis(800));
    for server in [honest(), warm(&project)] {
        server.follow(move |_, _| slow);
        let clone = clean_copy(&project);
        let run = run(&mut shared_cook(&clone, &server.url(), &["--jobs", "2"]));
        let report = run.success().says(&["is slow"]).json();
        assert_eq!(codes(&report), ["remote-cache"]);
        // All of it would take 900 requests to fetch, and 2,100 to store.
        assert!(server.store().requests.len() < 120);

        server.follow(|_, _| Manner::Honest);
        cook_through(&clone, &server.url(), &[]);
        assert_holds_all_of(&server.url(), &project);
    }
}

#[test]
fn a_slow_cache_still_gives_what_is_costly() {
    let project = textures(200);
    project.configure("quality = \"best\"\n[platforms.mobile]\ntextures = \"astc\"\n");
    // It is estimated at seconds. Being a small file, it is looked up after the others.
    let mut plain = std::io::Cursor::new(Vec::new());
    let image = image::RgbImage::new(512, 512);
    image.write_to(&mut plain, image::ImageFormat::Jpeg).unwrap();
    project.write("z.jpg", plain.into_inner());
    let server = warm(&project);
    server.follow(|_, _| Manner::Slow(Duration::from_millis(500)));
    let report = cook_through(&project, &server.url(), &["--remote-read-only"]);
    assert_eq!(codes(&report), ["remote-cache"]);
    let store = server.store();
    let largest = store.objects.iter().max_by_key(|(_, it)| it.len()).unwrap();
    assert!(store.requests.iter().any(|head| head.contains(largest.0)));
}

#[test]
fn shards_start_together_where_a_key_takes_one_write_a_second() {
    let (project, server) = (team_project(), honest());
    let mut last_write = HashMap::<String, Instant>::new();
    server.follow(move |method, path| {
        let is_too_soon = last_write.get(path).is_some_and(|last| last.elapsed().as_secs() < 1);
        match method {
            "PUT" if is_too_soon => return Manner::Refusing(429),
            "PUT" => drop(last_write.insert(path.into(), Instant::now())),
            _ => {}
        }
        Manner::Honest
    });
    let start = |index| s3_cook(&project, &server, &["--shard", &format!("{index}/8")]).spawn();
    for shard in Vec::from_iter((0..8).map(start)) {
        let run = Run::from(shard.unwrap().wait_with_output().unwrap());
        assert!(codes(&run.success().json()).is_empty());
    }
    let link = run(&mut s3_cook(&project, &server, &[])).success().json();
    assert_eq!(link["encoded"]["texture"], 0);
}

#[test]
fn a_wrong_bucket_region_or_clock_is_named() {
    const XML: &str = "content-type: application/xml";
    const MALFORMED: &str =
        "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-2</Region></Error>";
    let cases = [
        (404, XML, "<Error><Code>NoSuchBucket</Code></Error>", ["no such bucket", "bucket's name"]),
        (301, "x-amz-bucket-region: eu-west-1", "", ["region eu-west-1", "AWS_REGION"]),
        (
            301,
            XML,
            "<Error><Code>PermanentRedirect</Code></Error>",
            ["another region", "AWS_REGION"],
        ),
        (400, XML, MALFORMED, ["region eu-west-2", "AWS_REGION"]),
        (403, XML, "<Error><Code>RequestTimeTooSkewed</Code></Error>", ["clock", "set the"]),
    ];
    for (status, header, body, words) in cases {
        let manner = Manner::Saying(status, header, body);
        let server = MockServer::start(manner, manner);
        for (flags, status) in
            [(&["--remote-read-only"][..], 0), (&[], 0), (&["--shard", "0/1"], 1)]
        {
            run(&mut s3_cook(&textures(2), &server, flags)).exits_with(status).says(&words);
        }
    }
}

#[test]
fn a_server_that_sends_chunks_and_takes_no_head_serves_in_full() {
    let project = team_project();
    let server = warm(&project);
    server.follow(|method, _| match method {
        "HEAD" => Manner::Refusing(501),
        _ => Manner::Chunked,
    });
    assert_holds_all_of(&server.url(), &project);
    for _ in 0..2 {
        assert!(codes(&cook_through(&project, &server.url(), &[])).is_empty());
    }
    assert!(server.store().written.is_empty());
}

#[test]
fn a_login_page_is_not_taken_for_the_cache() {
    let redirects = [302, 303, 307].map(|status| Manner::Saying(status, "location: /login", ""));
    for manner in redirects.into_iter().chain([LOGIN]) {
        for guarded in ["PUT", "GET"] {
            let server = honest();
            server.follow(move |method, path| match path {
                "/login" => LOGIN,
                _ if method == guarded => manner,
                _ => Manner::Honest,
            });
            let run = run(&mut shared_cook(&textures(2), &server.url(), &[]));
            assert_eq!(codes(&run.success().says(&["login"]).json()), ["remote-cache"]);
        }
    }
}

#[test]
fn a_download_may_be_redirected() {
    let project = textures(1);
    let server = warm(&project);
    let mut store = server.store();
    let blob = store.objects.keys().find(|path| path.contains("/blobs/"));
    let blob = blob.unwrap().clone();
    let bytes = store.objects.remove(&blob).unwrap();
    store.objects.insert("/mirror".into(), bytes);
    drop(store);
    server.follow(move |_, path| {
        if path == blob { Manner::Saying(302, "location: /mirror", "") } else { Manner::Honest }
    });
    assert_holds_all_of(&server.url(), &project);
}

#[test]
fn a_warm_writer_with_nothing_to_cook_stores_what_was_evicted() {
    let (project, server) = (team_project(), honest());
    let_files_settle();
    cook_through(&project, &server.url(), &[]);
    let all = server.store().objects.len();
    for evicted in ["/", "/blobs/", "/records/"] {
        server.store().objects.retain(|path, _| !path.contains(evicted));
        assert_eq!(cook_through(&project, &server.url(), &[])["cooked"], 0);
        assert_eq!(server.store().objects.len(), all, "{evicted}");
        assert_holds_all_of(&server.url(), &project);
    }
}

#[test]
fn a_writer_renews_on_a_server_what_it_uses() {
    let project = team_project();
    let server = warm(&project);
    server.store().is_aged = true;
    assert_holds_all_of(&server.url(), &project);
    assert!(server.store().written.is_empty());

    // This writer has no local cache. What it does not write again is then evicted.
    assert_eq!(cook_through(&project, &server.url(), &[])["cooked"], 0);
    let written = server.store().written.clone();
    server.store().objects.retain(|path, _| written.contains(path));
    assert_holds_all_of(&server.url(), &project);
}

#[test]
fn eviction_by_age_takes_from_a_folder_only_what_is_not_in_use() {
    let project = team_project();
    let folder = project.path("shared");
    let url = folder_url(&folder);
    project.write("gone.png", png(77));
    cook_through(&project, &url, &[]);
    fs::remove_file(project.source("gone.png")).unwrap();
    let_files_settle();
    cook_through(&project, &url, &[]);

    let days_ago = |days: u64| SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
    let paths = Vec::from_iter(files_in(&folder).into_keys().map(|name| folder.join(name)));
    paths.iter().for_each(|path| set_mtime(path, days_ago(61)));
    cook_through(&project, &url, &[]);
    let is_old = |path: &&_| fs::metadata(path).unwrap().modified().unwrap() < days_ago(60);
    let evicted = paths.iter().filter(is_old).map(|path| fs::remove_file(path).unwrap());
    // The blob, the job's record, the import's record and the import's lists.
    assert_eq!(evicted.count(), 4);
    assert_holds_all_of(&url, &project);
}
