use std::sync::{Arc, Mutex};

use lodestone_runtime::{Priority, formats::MemoryBuild};

use crate::fixture::*;

#[test]
fn dependencies_load_first_and_once() {
    let graph: &[(&str, &[&str])] =
        &[("top", &["left", "right"]), ("left", &["base"]), ("right", &["base"]), ("base", &[])];
    let (assets, source) = open(serial().workers(4), &notes(graph));
    source.hold("right");
    let top = assets.load::<Note>("top");
    source.await_read("right");
    eventually(|| top.progress().done == 2);
    assert!(top.get().is_none());
    source.release("right");
    top.wait().unwrap();
    let reads = source.reads();
    assert_eq!((reads.len(), &*reads[0], &*reads[3]), (4, "base", "top"));
    let events = describe(&assets.update(), &["top", "left", "right", "base"]);
    assert_eq!(events, ["Loaded base", "Loaded left", "Loaded right", "Loaded top"]);
    assert!(!source.was_read_on_this_thread());
}

fn rivals() -> MemoryBuild {
    notes(&[
        ("plug", &[]),
        ("a", &["a1"]),
        ("a1", &["a2"]),
        ("a2", &[]),
        ("b", &[]),
        ("c", &[]),
        ("d", &["a2"]),
    ])
}

#[test]
fn higher_priorities_go_first_and_equal_ones_in_the_order_of_asking() {
    let (assets, source) = open(serial(), &rivals());
    let _plug = source.plug(&assets);
    let _low = assets.load_with_priority::<Note>("a2", Priority::LOW);
    let _normal = [assets.load::<Note>("c"), assets.load("b")];
    let ran_after = Arc::new(Mutex::new(Vec::new()));
    let (log, seen) = (source.clone(), ran_after.clone());
    assets.spawn(Priority(-1), move || *seen.lock().unwrap() = log.reads());
    source.release("plug");
    assets.settle();
    assert_eq!(source.reads(), ["plug", "c", "b", "a2"]);
    assert_eq!(*ran_after.lock().unwrap(), ["plug", "c", "b"]);
}

#[test]
fn a_priority_raised_in_flight_passes_down_to_dependencies() {
    let (assets, source) = open(serial(), &rivals());
    let _plug = source.plug(&assets);
    let _b = assets.load::<Note>("b");
    let a = assets.load_with_priority::<Note>("a", Priority::LOW);
    a.set_priority(Priority::HIGH);
    source.release("plug");
    assets.settle();
    assert_eq!(source.reads(), ["plug", "a2", "a1", "a", "b"]);
}

#[test]
fn a_lowered_priority_passes_down_but_not_below_what_others_ask() {
    let (assets, source) = open(serial(), &rivals());
    let _plug = source.plug(&assets);
    let a = assets.load_with_priority::<Note>("a", Priority::HIGH);
    let _b = assets.load::<Note>("b");
    let _d = assets.load_with_priority::<Note>("d", Priority(5));
    a.set_priority(Priority::LOW);
    source.release("plug");
    assets.settle();
    assert_eq!(source.reads(), ["plug", "a2", "d", "b", "a1", "a"]);
}

#[test]
fn a_dependency_loses_the_priority_of_a_cancelled_dependent() {
    let (assets, source) = open(serial(), &rivals());
    let _plug = source.plug(&assets);
    let shared = assets.load_with_priority::<Note>("a2", Priority::LOW);
    let urgent = assets.load_with_priority::<Note>("d", Priority::HIGH);
    assert_eq!(shared.priority(), Priority::HIGH);
    drop(urgent);
    assert_eq!(shared.priority(), Priority::LOW);
    source.release("plug");
}

#[test]
fn dropping_the_last_handle_cancels_what_is_queued() {
    let (assets, source) = open(serial(), &rivals());
    let plug = source.plug(&assets);
    let (a, d) = (assets.load::<Note>("a"), assets.load::<Note>("d"));
    let clone = d.clone();
    drop((a, d, plug));
    assert_eq!(live_names(&assets), ["a2", "d", "plug"]);
    source.release("plug");
    assets.settle();
    assert!(clone.is_ready());
    assert_eq!(source.reads(), ["plug", "a2", "d"]);
}

#[test]
fn a_request_while_a_cancelled_load_still_runs_takes_it_over() {
    let (assets, source) = open(serial().workers(2), &rivals());
    drop(source.plug(&assets));
    assets.update();
    let again = assets.load::<Note>("plug");
    source.release("plug");
    again.wait().unwrap();
    assert_eq!(source.reads(), ["plug"]);
}

#[test]
fn a_graph_100_000_deep_loads_fails_reloads_and_unloads_on_a_small_stack() {
    const DEPTH: usize = 100_000;
    let mut build = MemoryBuild::new();
    for level in 0..DEPTH {
        build.add(&level.to_string(), NOTE, "link", &[&(level + 1).to_string()]);
    }
    build.add(&DEPTH.to_string(), NOTE, "leaf", &[]);
    let (assets, source) = open(serial().workers(2), &build);
    let run = move || {
        source.break_reads_of("leaf");
        let top = assets.load::<Note>("0");
        let error = top.wait().unwrap_err();
        assert_eq!(error.chain().count(), DEPTH + 1);
        assert!(error.to_string().len() < 1000 && error.to_string().ends_with("scratched"));

        source.mend();
        top.retry();
        top.set_priority(Priority::HIGH);
        top.set_priority(Priority::LOW);
        top.wait().unwrap();
        assert_eq!(top.progress().done, DEPTH + 1);
        assets.update();
        assets.reload(&DEPTH.to_string());
        assets.settle();
        assert_eq!(assets.update().len(), DEPTH + 1);
        drop(top);
        assert_eq!(assets.update().len(), DEPTH + 1);
        assert_eq!(assets.stats().ready, 0);

        // Dropping the `Assets` unloads it too.
        assets.load::<Note>("0").wait().unwrap();
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(run).unwrap().join().unwrap();
}
