use std::time::{Duration, Instant};

use lodestone_runtime::formats::MemoryBuild;

use crate::fixture::*;

const HOUR: Duration = Duration::from_secs(3600);
const NAMES: &[&str] = &["town", "mine", "cart", "wood", "house", "rock"];

fn levels() -> MemoryBuild {
    notes(&[
        ("town", &["cart", "house"]),
        ("mine", &["cart", "rock"]),
        ("cart", &["wood"]),
        ("wood", &[]),
        ("house", &["wood"]),
        ("rock", &[]),
    ])
}

#[test]
fn a_request_within_the_grace_period_revives_the_asset() {
    let (assets, source) = open(serial().grace(HOUR), &levels());
    let weak = {
        let cart = assets.load::<Note>("cart");
        cart.wait().unwrap();
        cart.weak()
    };
    assets.update();
    let again = assets.load::<Note>("cart");
    assert!(again.is_ready() && again.weak() == weak);
    assets.unload_unused();
    assert_eq!(live_names(&assets), ["cart", "wood"]);
    assert_eq!(source.reads(), ["wood", "cart"]);
    drop(again);
    assets.unload_unused();
    assert!(live_names(&assets).is_empty());
}

#[test]
fn a_whole_graph_goes_after_one_grace_period_dependents_first() {
    let grace = Duration::from_millis(100);
    let (assets, _) = open(serial().grace(grace), &levels());
    let town = assets.load::<Note>("town");
    town.wait().unwrap();
    assets.update();
    let dropped = Instant::now();
    drop(town);
    let mut events = Vec::new();
    eventually(|| {
        events = describe(&assets.update(), NAMES);
        !events.is_empty()
    });
    assert!(dropped.elapsed() >= grace);
    assert_eq!(events.len(), 4);
    assert_eq!([&events[0], &events[3]], ["Unloaded town", "Unloaded wood"]);
}

#[test]
fn a_dependency_that_the_game_held_gets_a_grace_period_of_its_own() {
    let (assets, _) = open(serial().grace(HOUR), &levels());
    let (cart, wood) = (assets.load::<Note>("cart"), assets.load::<Note>("wood"));
    cart.wait().unwrap();
    cart.skip_grace();
    drop((cart, wood));
    assets.update();
    assert_eq!(live_names(&assets), ["wood"]);
}

#[test]
fn a_pinned_asset_stays_with_all_that_it_needs() {
    let (assets, _) = open(serial(), &levels());
    assets.load::<Note>("cart").pin();
    assets.settle();
    assets.update();
    assert_eq!(live_names(&assets), ["cart", "wood"]);
    assets.load::<Note>("cart").unpin();
    assets.update();
    assert!(live_names(&assets).is_empty());
}

#[test]
fn switching_scenes_keeps_what_both_use_even_with_no_grace() {
    let (assets, source) = open(serial(), &levels());
    let town = assets.load::<Note>("town");
    town.wait().unwrap();
    let before = source.reads().len();
    drop(town);
    source.hold("rock");
    let mine = assets.load::<Note>("mine");
    assets.update();
    source.release("rock");
    mine.wait().unwrap();
    assert_eq!(source.reads()[before..], ["rock", "mine"]);
    assert_eq!(live_names(&assets), ["cart", "mine", "rock", "wood"]);
}

#[test]
fn a_value_that_the_game_keeps_holds_its_dependencies() {
    let (assets, _) = open(serial(), &levels());
    let cart = assets.load::<Note>("cart").wait().unwrap();
    assets.update();
    assert!(cart.needs[0].is_ready());
    assert_eq!(live_names(&assets), ["wood"]);
    drop(cart);
    assets.update();
    assert!(live_names(&assets).is_empty());
}
