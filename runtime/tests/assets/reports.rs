use std::time::Duration;

use lodestone_runtime::{Kind, Raw, State};

use crate::fixture::*;

#[test]
fn progress_knows_its_total_before_anything_has_loaded() {
    let build = notes(&[("plug", &[]), ("abc", &["a", "ab"]), ("a", &[]), ("ab", &[])]);
    let (assets, source) = open(serial(), &build);
    source.hold("a");
    source.hold("ab");
    let top = assets.load::<Note>("abc");
    let figures = |progress: lodestone_runtime::Progress| {
        (progress.done, progress.total, progress.done_bytes, progress.total_bytes)
    };
    assert_eq!(figures(assets.progress()), (0, 3, 0, 6));
    source.release("a");
    source.await_read("ab");
    assert_eq!(figures(top.progress()), (1, 3, 1, 6));
    assert_eq!(assets.progress().fraction(), 1.0 / 6.0);
    let stats = assets.stats();
    assert_eq!((stats.queued, stats.loading, stats.ready), (1, 1, 1));
    source.release("ab");
    top.wait().unwrap();
    assets.update();
    assert_eq!(figures(assets.progress()), (3, 3, 6, 6));

    let _plug = source.plug(&assets);
    assert_eq!(figures(assets.progress()), (0, 1, 0, 4));
    source.release("plug");
}

#[test]
fn statistics_count_bytes_by_kind_and_time_spent_waiting() {
    let mut build = notes(&[("plug", &[]), ("note", &[]), ("bad", &[])]);
    build.add("file", Kind::RAW, vec![0; 1000], &[]);
    let (assets, source) = open(serial(), &build);
    let _held = [source.plug(&assets), assets.load_untyped("note"), assets.load_untyped("bad")];
    let _file = assets.load::<Raw>("file");
    std::thread::sleep(Duration::from_millis(20));
    source.release("plug");
    assets.settle();
    let stats = assets.stats();
    let kinds: Vec<_> = stats.kinds.iter().map(|row| (row.kind, row.count, row.bytes)).collect();
    assert_eq!(kinds, [(NOTE, 2, 8), (Kind::RAW, 1, 1000)]);
    assert_eq!((stats.ready, stats.failed, stats.loads), (3, 1, 3));
    assert!(stats.max_latency >= stats.mean_latency);
    assert!(stats.mean_latency >= Duration::from_millis(20));
}

#[test]
fn two_snapshots_show_a_leak_and_the_line_that_made_it() {
    let build = notes(&[("menu", &[]), ("boss", &["roar"]), ("roar", &[]), ("rat", &[])]);
    let (assets, _) = open(serial(), &build);
    let _menu = assets.load::<Note>("menu");
    assets.settle();
    let before = assets.snapshot();

    let tidy = [assets.load::<Note>("rat"), assets.load("boss")];
    let (leaked, line) = (assets.load::<Note>("boss"), line!());
    let _leaked_again = leaked.clone();
    assets.settle();
    assets.update();
    assets.update();
    leaked.get();
    drop(tidy);
    assets.update();

    let leak = assets.snapshot().since(&before);
    let [boss, roar] = leak.assets() else {
        panic!("{leak}");
    };
    assert!(matches!(boss.state, State::Ready));
    assert_eq!((&*boss.name, boss.handles, boss.last_used_frame), ("boss", 2, 2));
    let [site] = boss.requesters[..] else {
        panic!("{leak}");
    };
    assert_eq!((site.location.file(), site.location.line(), site.handles), (file!(), line, 2));
    assert_eq!(roar.needed_by, [boss.weak]);
    assert!(leak.to_string().contains(&format!("reports.rs:{line}:")));
}
