use lodestone_runtime::{AssetId, ErrorKind, Kind, Raw, formats::MemoryBuild};

use crate::fixture::*;

#[test]
fn a_failed_dependency_fails_its_dependents_with_the_chain() {
    let graph: &[(&str, &[&str])] =
        &[("level", &["cart", "sky"]), ("cart", &["bad wood"]), ("bad wood", &[]), ("sky", &[])];
    let (assets, _) = open(serial(), &notes(graph));
    let level = assets.load::<Note>("level");
    let error = level.wait().unwrap_err();
    let text = error.to_string();
    assert!(text.starts_with("level needs cart, which needs bad wood: memory:packs/"), "{text}");
    assert!(text.ends_with(".pack: the text is bad"), "{text}");
    assert_eq!(error.kind(), ErrorKind::Dependency);
    assert_eq!(error.root_cause().kind(), ErrorKind::Invalid);
    assert_eq!(error.root_cause().asset(), Some("bad wood"));

    assets.settle();
    let mut events = describe(&assets.update(), &["level", "cart", "bad wood", "sky"]);
    events.retain(|event| !event.ends_with("sky"));
    assert_eq!(events, ["Failed bad wood", "Failed cart", "Failed level"]);
    assert_eq!(live_names(&assets), ["level"]);
}

#[test]
fn a_retry_loads_failed_dependencies_again_even_if_others_hold_them() {
    let (assets, source) = open(serial(), &notes(&[("a", &["b"]), ("b", &["c"]), ("c", &[])]));
    source.break_reads_of("c");
    let c = assets.load::<Note>("c");
    assert_eq!(c.wait().unwrap_err().kind(), ErrorKind::Io);
    let a = assets.load::<Note>("a");
    assert_eq!(a.wait().unwrap_err().root_cause().kind(), ErrorKind::Io);
    a.retry();
    assert!(a.wait().is_err());
    source.mend();
    a.retry();
    assert!(a.wait().is_ok() && c.is_ready() && c.error().is_none());
    assert_eq!(source.reads(), ["c", "c", "c", "b", "a"]);
}

#[test]
fn a_panic_in_a_loader_or_a_task_does_not_stop_the_worker() {
    let (assets, _) = open(serial(), &notes(&[("panic", &[]), ("a", &[])]));
    let error = assets.load::<Note>("panic").wait().unwrap_err();
    assert!(error.to_string().contains("its loader panicked: as asked"));
    assets.spawn(Default::default(), || panic!("as asked"));
    assets.settle();
    assert!(assets.load::<Note>("a").wait().is_ok());
}

#[test]
fn a_kind_with_no_loader_says_so_and_loads_once_it_has_one() {
    let mut build = MemoryBuild::new();
    build.add("quest", Kind::new("quest"), "dig", &[]);
    let (assets, _) = open(serial(), &build);
    let quest = assets.load::<usize>("quest");
    let error = quest.wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoLoader);
    assert!(error.to_string().contains("Assets::register"));
    assets.register(Kind::new("quest"), |cx| Ok(cx.bytes()?.len()));
    quest.retry();
    assert_eq!(*quest.wait().unwrap(), 3);
}

#[test]
fn a_loader_gets_only_declared_dependencies_of_the_right_type() {
    let mut build = notes(&[("a", &[]), ("b", &[])]);
    for wanted in ["a", "b"] {
        build.add(&format!("wants {wanted}"), Kind::new("wants"), wanted, &["a"]);
    }
    let (assets, _) = open(serial(), &build);
    assets.register(Kind::new("wants"), |cx| {
        let id = AssetId::of(&String::from_utf8_lossy(&cx.bytes()?));
        cx.dependency::<Raw>(id)
    });
    let cause = |name| assets.load_untyped(name).wait().unwrap_err().root_cause().kind();
    assert_eq!(cause("wants a"), ErrorKind::WrongType);
    assert_eq!(cause("wants b"), ErrorKind::Invalid);
}

#[test]
fn a_cycle_fails_instead_of_waiting_forever() {
    let graph: &[(&str, &[&str])] =
        &[("outside", &["a"]), ("a", &["b"]), ("b", &["a"]), ("itself", &["itself"])];
    let (assets, source) = open(serial(), &notes(graph));
    for name in ["outside", "a", "itself"] {
        let error = assets.load::<Note>(name).wait().unwrap_err();
        assert_eq!(error.root_cause().kind(), ErrorKind::Cycle, "{error}");
    }
    assert!(source.reads().is_empty() && live_names(&assets).is_empty());
}

#[test]
fn a_cycle_fails_while_other_loads_go_on() {
    let build = notes(&[("plug", &[]), ("a", &["b"]), ("b", &["a"])]);
    let (assets, source) = open(serial().workers(2), &build);
    let _plug = source.plug(&assets);
    let a = assets.load::<Note>("a");
    eventually(|| {
        assets.update();
        a.error().is_some()
    });
    source.release("plug");
}
