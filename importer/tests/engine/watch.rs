//! `cook --watch`.

use std::{fs, time::Duration};

use lodestone_testkit::{DESKTOP, Project, Watcher};

use crate::fixtures::*;

#[track_caller]
fn wait_for_blob(project: &Project, name: &str, text: &str) {
    wait_until(&format!("{name} is {text}"), || {
        blob(project, name).as_deref() == Some(text.as_bytes())
    });
}

#[test]
fn every_way_of_saving_is_published() {
    let project = raw_project();
    project.write("data/a", "first");
    let watcher = Watcher::start(&project);
    wait_for_blob(&project, "data/a", "first");

    project.write("data/a", "in place");
    wait_for_blob(&project, "data/a", "in place");
    for text in ["renamed", "renamed again"] {
        project.write("data/.a.tmp", text);
        fs::rename(project.source("data/.a.tmp"), project.source("data/a")).unwrap();
        wait_for_blob(&project, "data/a", text);
    }
    project.write("data/new/deep/b", "new folder");
    wait_for_blob(&project, "data/new/deep/b", "new folder");

    // As switching branches may do.
    fs::remove_dir_all(project.source("")).unwrap();
    project.write("data/a", "replaced");
    wait_for_blob(&project, "data/a", "replaced");
    project.write("data/a", "still watched");
    wait_for_blob(&project, "data/a", "still watched");

    // The cook's own reads and writes must not start the next one.
    wait_until("it is quiet", || watcher.reports.recv_timeout(Duration::from_millis(500)).is_err());
}

#[test]
fn it_recovers_from_a_broken_source_and_broken_settings() {
    let project = raw_project();
    project.write("data/a", "first");
    project.write("glow.wgsl", "const = ;");
    let watcher = Watcher::start(&project);
    watcher.wait_for(|report| codes(report).contains(&"shader-invalid"));
    project.write("glow.wgsl", "const A = 1;");
    wait_for_blob(&project, "data/a", "first");

    project.configure("platforms = [");
    watcher.wait_for(|report| codes(report).contains(&"toml-invalid"));
    project.write("notes.txt", "now raw");
    project.configure(&format!("{DESKTOP}[[rules]]\nmatch = \"*.txt\"\nimporter = \"raw\"\n"));
    wait_for_blob(&project, "notes.txt", "now raw");
}

#[cfg(unix)]
#[test]
fn it_follows_a_parent_of_the_sources_that_is_replaced() {
    let project = project(&format!("source = \"art/game/src\"\n{DESKTOP}{RAW}"));
    let write = |parent: &str, text: &str| {
        let folder = project.path(parent).join("game/src/data");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("a"), text).unwrap();
    };
    write("art", "first");
    let _watcher = Watcher::start(&project);
    wait_for_blob(&project, "data/a", "first");

    write("next", "second");
    fs::rename(project.path("art"), project.path("old")).unwrap();
    fs::rename(project.path("next"), project.path("art")).unwrap();
    wait_for_blob(&project, "data/a", "second");
    write("art", "third");
    wait_for_blob(&project, "data/a", "third");
}

/// A write through a hard link in another folder sends the watched folder no event, like a write
/// from another machine to a network file system.
#[test]
fn a_change_that_sends_no_event_is_found() {
    let project = project(&format!("ignore = [\"lib/\"]\n{DESKTOP}{RAW}"));
    project.write("data/a", "first");
    project.write("lib/a.wgsl", "const A = 1;");
    project.write("b.wgsl", "#include \"lib/a.wgsl\"");
    let elsewhere = project.path("far/away");
    fs::create_dir_all(&elsewhere).unwrap();
    fs::hard_link(project.source("data/a"), elsewhere.join("a")).unwrap();
    fs::hard_link(project.source("lib/a.wgsl"), elsewhere.join("lib")).unwrap();
    let watcher = Watcher::start(&project);
    wait_for_blob(&project, "data/a", "first");

    fs::write(elsewhere.join("a"), "second").unwrap();
    wait_for_blob(&project, "data/a", "second");
    fs::write(elsewhere.join("lib"), "const = ;").unwrap();
    watcher.wait_for(|report| codes(report).contains(&"shader-invalid"));
    // A scan that finds nothing new starts no cook, even after one that failed.
    wait_until("it is quiet", || {
        let report = watcher.reports.recv_timeout(Duration::from_millis(2500));
        report.is_err()
    });
}

#[test]
fn a_change_with_no_event_is_found_although_other_saves_keep_coming() {
    let project = raw_project();
    project.write("data/quiet/a", "first");
    project.write("data/busy/b", "0");
    fs::hard_link(project.source("data/quiet/a"), project.path("link")).unwrap();
    let _watcher = Watcher::start(&project);
    wait_for_blob(&project, "data/quiet/a", "first");

    fs::write(project.path("link"), "second").unwrap();
    let mut saves = 0;
    wait_until("the quiet file is cooked", || {
        saves += 1;
        project.write("data/busy/b", saves.to_string());
        blob(&project, "data/quiet/a").as_deref() == Some(b"second")
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_save_whose_event_overflows_the_queue_is_published() {
    use std::io::Write;

    let project = raw_project();
    for name in ["data/busy/a", "data/busy/b", "data/quiet/c"] {
        project.write(name, "first");
    }
    let watcher = Watcher::start(&project);
    watcher.reports.recv_timeout(Duration::from_secs(120)).unwrap();
    let signal = |name: &str| {
        let mut kill = std::process::Command::new("sh");
        run(kill.args(["-c", "kill $0 $1", name, &watcher.child.id().to_string()])).success();
    };

    signal("-STOP");
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let open = |name| fs::File::options().append(true).open(project.source(name)).unwrap();
    // The system merges an event with an equal one before it.
    let mut files = ["data/busy/a", "data/busy/b"].map(open);
    for number in 0..limit.trim().parse::<usize>().unwrap() + 10 {
        files[number % 2].write_all(b".").unwrap();
    }
    project.write("data/quiet/c", "second");
    signal("-CONT");
    // The very next cook has it.
    watcher.reports.recv_timeout(Duration::from_secs(120)).unwrap();
    assert_eq!(blob(&project, "data/quiet/c").unwrap(), b"second");
}
