use lodestone_runtime::{
    AssetId, Assets, Change, ErrorKind, Handle, Kind, WeakId, formats::MemoryBuild,
};

use crate::fixture::*;

const NAMES: &[&str] = &["level", "cart", "wood", "iron", "sky", "new"];

fn level() -> MemoryBuild {
    notes(&[("level", &["cart", "sky"]), ("cart", &["wood"]), ("wood", &[]), ("sky", &[])])
}

/// The level, loaded, with its events taken.
fn running(workers: usize) -> (Assets, Gated, Handle<Note>) {
    let (assets, source) = open(serial().workers(workers), &level());
    let level = assets.load::<Note>("level");
    level.wait().unwrap();
    assets.update();
    (assets, source, level)
}

fn publish(assets: &Assets, source: &Gated, build: &MemoryBuild) {
    source.files.publish(build).unwrap();
    assert!(assets.refresh().unwrap());
}

fn text(assets: &Assets, name: &str) -> String {
    assets.find::<Note>(name).unwrap().get().unwrap().text.clone()
}

#[test]
fn a_reload_keeps_handles_swaps_at_an_update_and_tells_dependents() {
    let (assets, source, _level) = running(1);
    let wood = assets.load::<Note>("wood");
    assert!(!assets.refresh().unwrap());
    let (reads, revision) = (source.reads().len(), assets.revision());
    publish(&assets, &source, level().add("wood", NOTE, "oak", &[]));
    eventually(|| assets.stats().loads == 5);
    assert!(wood.is_ready() && !assets.is_settled());
    assert_eq!((text(&assets, "wood"), assets.revision()), ("wood".into(), revision));

    let expected = ["Reloaded wood", "DependencyReloaded cart", "DependencyReloaded level"];
    assert_eq!(describe(&assets.update(), NAMES), expected);
    assert_eq!((&*wood.get().unwrap().text, wood.version()), ("oak", 1));
    assert_ne!(assets.revision(), revision);
    assert_eq!(source.reads()[reads..], ["oak"]);
}

#[test]
fn the_changes_of_one_build_are_swapped_together() {
    let (assets, source, _level) = running(2);
    source.hold("night");
    let mut build = level();
    build.add("wood", NOTE, "oak", &[]).add("sky", NOTE, "night", &[]);
    publish(&assets, &source, &build);
    eventually(|| assets.stats().loads == 5);
    assert!(assets.update().is_empty());
    assert_eq!(text(&assets, "wood"), "wood");
    source.release("night");
    eventually(|| !assets.update().is_empty());
    assert_eq!([text(&assets, "wood"), text(&assets, "sky")], ["oak", "night"]);
}

#[test]
fn a_reload_loads_new_dependencies_and_lets_old_ones_go() {
    let (assets, source, _level) = running(1);
    let mut build = level();
    build.add("iron", NOTE, "iron", &[]).add("cart", NOTE, "cart", &["iron"]).remove("wood");
    publish(&assets, &source, &build);
    assets.settle();
    let expected = ["Loaded iron", "Reloaded cart", "DependencyReloaded level", "Unloaded wood"];
    assert_eq!(describe(&assets.update(), NAMES), expected);
    assert_eq!(live_names(&assets), ["cart", "iron", "level", "sky"]);
}

#[test]
fn a_broken_version_keeps_the_last_good_one_until_it_is_mended() {
    let (assets, source, level_handle) = running(1);
    publish(&assets, &source, level().add("wood", NOTE, "bad", &[]));
    assets.settle();
    assert_eq!(describe(&assets.update(), NAMES), ["ReloadFailed wood"]);
    assert!(level_handle.is_ready() && text(&assets, "wood") == "wood");
    publish(&assets, &source, level().add("wood", NOTE, "oak", &[]));
    assets.settle();
    assert_eq!(text(&assets, "wood"), "oak");
}

#[test]
fn a_removed_asset_that_the_game_holds_keeps_its_value_and_says_so() {
    let (assets, source, level_handle) = running(1);
    publish(&assets, &source, level().remove("level"));
    assets.settle();
    let events = assets.update();
    assert!(
        matches!(&events[0].change, Change::ReloadFailed(it) if it.kind() == ErrorKind::NotFound)
    );
    assert!(events.len() == 1 && level_handle.get().is_some());
}

#[test]
fn a_new_build_repairs_failed_and_unknown_assets() {
    let mut broken = level();
    broken.add("wood", NOTE, "bad", &[]);
    let (assets, source) = open(serial(), &broken);
    let (cart, new) = (assets.load::<Note>("cart"), assets.load::<Note>(AssetId::of("new")));
    assert!(cart.wait().is_err() && new.wait().is_err());
    publish(&assets, &source, level().add("new", NOTE, "new", &[]));
    assert!(cart.wait().is_ok() && new.wait().is_ok());
    assert_eq!((new.name(), new.kind()), ("new", NOTE));
}

#[test]
fn the_newest_build_wins_over_a_load_that_is_under_way() {
    let (assets, source) = open(serial().workers(2), &level());
    source.hold("wood");
    let wood = assets.load::<Note>("wood");
    source.await_read("wood");
    publish(&assets, &source, level().add("wood", NOTE, "oak", &[]));
    publish(&assets, &source, level().add("wood", NOTE, "ash", &[]));
    source.release("wood");
    assert_eq!(wood.wait().unwrap().text, "ash");
    assert_eq!(source.reads(), ["wood", "ash"]);
}

#[test]
fn a_value_computed_from_a_dependency_is_reloaded_with_it() {
    let mut build = level();
    build.add("new", Kind::new("loud"), "", &["wood"]);
    let (assets, source) = open(serial(), &build);
    assets.register(Kind::new("loud"), |cx| {
        let wood = cx.dependency_value::<Note>(AssetId::of("wood"))?;
        Ok(wood.text.to_uppercase())
    });
    let loud = assets.load::<String>("new");
    assert_eq!(*loud.wait().unwrap(), "WOOD");
    publish(&assets, &source, build.add("wood", NOTE, "oak", &[]));
    assets.settle();
    assert_eq!(*loud.get().unwrap(), "OAK");
}

#[test]
fn a_watcher_finds_new_builds_and_reports_an_unreadable_one_once() {
    let (assets, source) = open(serial().watch(true), &level());
    let sky = assets.load::<Note>("sky");
    sky.wait().unwrap();
    source.files.insert("current", "torn");
    let mut reports = 0;
    let mut count_reports = || {
        let events = assets.update();
        reports += events.iter().filter(|event| event.asset == WeakId::NONE).count();
        reports
    };
    eventually(|| count_reports() > 0);
    source.files.publish(level().add("sky", NOTE, "night", &[])).unwrap();
    eventually(|| count_reports() == 1 && sky.get().unwrap().text == "night");
}

#[test]
fn later_mounts_win_also_as_dependencies_and_can_be_taken_away() {
    let (assets, _source, _level) = running(1);
    let mut dlc = notes(&[("new", &["wood"])]);
    dlc.add("wood", NOTE, "dlc wood", &[]).add("sky", NOTE, "dlc sky", &[]);
    assets.mount(Gated::new(&dlc)).unwrap();
    let modded = Gated::new(MemoryBuild::new().add("wood", NOTE, "mod wood", &[]));
    let modded = assets.mount(modded).unwrap();
    let new = assets.load::<Note>("new");
    assets.settle();
    assert_eq!([text(&assets, "wood"), text(&assets, "sky")], ["mod wood", "dlc sky"]);
    assert_eq!(new.get().unwrap().needs[0].id(), AssetId::of("wood"));
    assert_eq!(assets.list("", None).unwrap().len(), 5);
    assets.unmount(modded);
    assets.settle();
    assert_eq!(text(&assets, "wood"), "dlc wood");
}

#[test]
fn a_reload_that_failed_on_a_new_dependency_is_repeated_once_that_is_mended() {
    let (assets, source, _level) = running(1);
    let mut build = level();
    build.add("cart", NOTE, "iron cart", &["iron"]);
    publish(&assets, &source, build.add("iron", NOTE, "bad", &[]));
    assets.settle();
    assert_eq!(text(&assets, "cart"), "cart");
    publish(&assets, &source, build.add("iron", NOTE, "iron", &[]));
    assets.settle();
    assert_eq!(text(&assets, "cart"), "iron cart");
}

#[test]
fn a_failed_reload_can_be_retried() {
    let (assets, source, _level) = running(1);
    source.break_reads_of("oak");
    publish(&assets, &source, level().add("wood", NOTE, "oak", &[]));
    assets.settle();
    assert_eq!(text(&assets, "wood"), "wood");
    source.mend();
    assets.find::<Note>("wood").unwrap().retry();
    assets.settle();
    assert_eq!(text(&assets, "wood"), "oak");
}

#[test]
fn an_asset_that_is_still_waiting_is_computed_from_the_reloaded_dependency() {
    let mut build = level();
    build.add("new", Kind::new("loud"), "", &["sky", "wood"]);
    let (assets, source) = open(serial().workers(3), &build);
    assets.register(Kind::new("loud"), |cx| {
        let wood = cx.dependency_value::<Note>(AssetId::of("wood"))?;
        Ok(wood.text.to_uppercase())
    });
    let wood = assets.load::<Note>("wood");
    wood.wait().unwrap();
    source.hold("sky");
    source.hold("oak");
    let loud = assets.load::<String>("new");
    source.await_read("sky");
    publish(&assets, &source, build.add("wood", NOTE, "oak", &[]));
    source.await_read("oak");
    source.release("sky");
    eventually(|| assets.stats().loading == 1 && assets.stats().ready >= 2);
    source.release("oak");
    assets.settle();
    assert_eq!(*loud.get().unwrap(), "OAK");
}
