//! Spawned objects follow their author in place.

use lodestone_runtime::{
    AssetId, Scene,
    formats::{
        model::Node,
        scene::{LastingId, Object},
    },
    glam::{Quat, Vec3, Vec4},
    scene::{ModelInstance, ModelNode, Transform},
};

use super::{Chest, Game, Health, Witness, data, hooks, model_of, object, witness};
use crate::{fixture::live_names, samples};

fn watched(name: &str, x: f32) -> Object {
    object(name, x, |new| new.components = vec![data("health", "10"), witness(name)])
}

fn nesting(name: &str, x: f32, scene: &str) -> Object {
    object(name, x, |new| new.scene = Some(AssetId::of(scene)))
}

#[test]
fn objects_keep_their_state_and_get_only_what_their_author_has_changed() {
    let mut game = Game::new();
    let mut town = ["guard", "chest", "rat", "well"].map(|name| watched(name, 1.0)).to_vec();
    game.start(&town);
    let ids @ [guard, chest, rat, well] =
        ["guard", "chest", "rat", "well"].map(|name| game.find(name));
    let turned = Transform::at([7.0, 0.0, 0.0]).with_rotation(Quat::from_rotation_y(1.0));
    for id in [guard, chest] {
        game.objects.set_transform(id, turned);
        game.objects.insert(id, Health(3));
    }
    let torch = game.objects.spawn("torch", Transform::IDENTITY, ());
    game.objects.set_parent(torch, Some(chest)).unwrap();
    game.objects.destroy(rat);
    game.objects.update(0.0);
    hooks();

    // The guard is only rounded anew by the exporter.
    town[0].transform.translation[0] = 1.000_01;
    town[0].transform.rotation = [1e-7, 0.0, 0.0, -1.0];
    town[1].transform.translation[0] = 2.0;
    town[2].transform.translation[0] = 2.0;
    town[3] = watched("fountain", 1.0);
    town.reverse();
    assert!(game.save_town(&town).is_empty());
    assert_eq!(hooks(), "disable well, destroy well, awake fountain, enable fountain");
    assert_eq!(ids.map(|id| game.objects.contains(id)), [true, true, false, false]);
    assert!(game.objects.find("rat").is_none() && game.find("fountain") != well);
    assert_eq!(game.objects.transform(guard), Some(&turned));
    let moved = Transform { translation: Vec3::X * 2.0, ..turned };
    assert_eq!(game.objects.transform(chest), Some(&moved));
    assert_eq!(game.position(torch), [2.0, 0.0, 0.0]);
    for id in [guard, chest] {
        assert_eq!(*game.objects.get::<Health>(id).unwrap(), Health(3));
        assert_eq!(game.objects.behavior::<Witness>(id).unwrap().updates, 3);
    }
}

#[test]
fn an_object_is_found_again_by_its_id_its_name_or_what_it_shows() {
    let barrel = |x| object("", x, |new| new.model = Some(AssetId::of("barrel")));
    let keyed = |name, id| object(name, 9.0, |new| new.id = Some(LastingId::named(id)));
    let (a, b) = (object("a", 0.0, |_| {}), object("b", 5.0, |_| {}));
    let under = |parent| object("lamp", 1.0, |new| new.parent = Some(parent));
    // Two versions, where the object in question is in each, and whether it is the same one.
    let cases = [
        (vec![keyed("well", "w")], vec![keyed("fountain", "w")], 9.0, 9.0, true),
        (vec![object("well", 9.0, |_| {})], vec![keyed("fountain", "well")], 9.0, 9.0, true),
        (vec![object("well", 9.0, |_| {})], vec![keyed("well", "w")], 9.0, 9.0, true),
        (vec![keyed("well", "w")], vec![keyed("well", "v")], 9.0, 9.0, false),
        (vec![a.clone(), under(0)], vec![b, under(0)], 1.0, 6.0, true),
        (vec![barrel(1.0), barrel(2.0)], vec![barrel(2.0)], 2.0, 2.0, true),
        (vec![barrel(1.0), barrel(2.0)], vec![barrel(3.0), a, barrel(2.0)], 1.0, 3.0, true),
        (vec![barrel(1.0), barrel(2.0)], vec![barrel(3.0)], 1.0, 3.0, false),
    ];
    for (number, (before, after, from, to, is_same)) in cases.into_iter().enumerate() {
        let mut game = Game::new();
        let at = |game: &Game, x: f32| {
            let mut own =
                game.objects.iter().filter(|&id| game.objects.get::<ModelNode>(id).is_none());
            own.find(|&id| game.position(id)[0] == x).unwrap()
        };
        game.start(&before);
        let id = at(&game, from);
        game.save_town(&after);
        assert_eq!(at(&game, to) == id, is_same, "case {number}");
    }
}

#[test]
fn changed_data_replaces_a_behaviour_with_its_hooks_and_only_the_fields_of_a_saved_type() {
    let mut game = Game::new();
    let with = |all: &[_]| [object("box", 0.0, |new| new.components = all.to_vec())];
    game.start(&with(&[data("chest", r#"{"coins":5}"#), data("health", "10"), witness("old")]));
    let id = game.find("box");
    game.objects.get_mut::<Chest>(id).unwrap().coins = 1;
    hooks();

    game.save_town(&with(&[data("chest", r#"{"coins":5,"locked":true}"#), witness("new")]));
    assert_eq!(hooks(), "disable old, destroy old, awake new, enable new");
    assert_eq!(*game.objects.get::<Chest>(id).unwrap(), Chest { coins: 1, locked: true });
    assert!(game.objects.get::<Health>(id).is_none());
    game.save_town(&with(&[]));
    assert_eq!(hooks(), "disable new, destroy new");
    game.save_town(&with(&[witness("again")]));
    assert_eq!((hooks().as_str(), game.find("box")), ("awake again, enable again", id));
}

#[test]
fn data_that_no_longer_fits_is_reported_and_loses_nothing() {
    let mut game = Game::new();
    let with = |x, json| [object("guard", x, |new| new.components = vec![data("health", json)])];
    game.start(&with(0.0, "10"));
    let guard = game.find("guard");
    game.objects.insert(guard, Health(3));
    let health = |game: &Game| game.objects.get::<Health>(guard).unwrap().0;

    let message =
        "town: component `health` of object `guard`: invalid type: boolean `true`, expected u32";
    assert_eq!(game.save_town(&with(1.0, "true")), [message]);
    assert_eq!((health(&game), game.position(guard)[0]), (3, 1.0));
    assert!(game.save_town(&with(2.0, "true")).is_empty());
    assert_eq!(Vec::from_iter(game.objects.errors().map(|error| error.to_string())), [message]);

    // Undoing the mistake is no change at all.
    assert!(game.save_town(&with(2.0, "10")).is_empty());
    assert_eq!((health(&game), game.objects.errors().count()), (3, 0));
    game.save_town(&with(2.0, "20"));
    assert_eq!(health(&game), 20);
}

#[test]
fn what_the_game_carries_stays_in_hand_and_what_it_has_put_down_outlasts_its_place() {
    let mut game = Game::new();
    let mut town =
        ["hand", "sword", "raft", "crate"].map(|name| object(name, 1.0, |_| {})).to_vec();
    let root = game.start(&town);
    let [hand, sword, raft, cargo] = ["hand", "sword", "raft", "crate"].map(|name| game.find(name));
    let wake = game.objects.spawn("wake", Transform::IDENTITY, ());
    for (child, parent) in [(sword, hand), (cargo, raft), (wake, raft)] {
        game.objects.set_parent(child, Some(parent)).unwrap();
    }
    town[1].transform.translation[0] = 50.0;
    town.remove(2);
    game.save_town(&town);
    assert_eq!([sword, cargo].map(|id| game.objects.parent(id)), [Some(hand), Some(root)]);
    assert_eq!([sword, cargo].map(|id| game.position(id)[0]), [2.0, 2.0]);
    assert!(!game.objects.contains(raft) && !game.objects.contains(wake));
}

#[test]
fn each_copy_of_a_nested_scene_follows_it_and_a_circle_is_refused() {
    let mut game = Game::new();
    game.write_scene("yard", &[watched("dog", 1.0)]);
    game.start(&[nesting("east", 10.0, "yard"), nesting("west", 20.0, "yard")]);
    let [east, west] = ["east", "west"].map(|name| game.find(name));
    let [kept, gone] = [east, west].map(|yard| game.objects.find_below(yard, "dog").unwrap());
    game.objects.destroy(gone);
    game.write_scene("yard", &[watched("cat", 3.0), watched("dog", 2.0)]);
    game.save();
    assert_eq!(game.position(kept), [12.0, 0.0, 0.0]);
    assert_eq!([east, west].map(|yard| game.objects.children(yard).count()), [2, 1]);

    game.write_scene("yard", &[watched("dog", 2.0), nesting("loop", 0.0, "town")]);
    let failures = game.save();
    assert!(failures.len() == 2 && failures[0].contains("nests itself"), "{failures:?}");
    game.write_scene("yard", &[watched("dog", 2.0), object("loop", 0.0, |_| {})]);
    game.save();
    assert_eq!((game.objects.errors().count(), game.objects.contains(kept)), (0, true));
}

#[test]
fn a_reloaded_model_keeps_its_nodes_with_their_poses_and_attachments() {
    let mut game = Game::new();
    let node = |name: &str, parent, y| Node::new(name, parent, samples::at([0.0, y, 0.0]));
    let mut sail = node("sail", Some(0), 2.0);
    sail.components = vec![witness("sail")];
    game.write_model(
        "mill",
        &model_of(vec![node("tower", None, 1.0), sail.clone(), node("vane", Some(0), 3.0)]),
    );
    game.reload();
    let mill = game.load("mill");
    let [still, turned] =
        [(); 2].map(|()| game.objects.spawn_model(&mill, Transform::IDENTITY).unwrap());
    let sail_id = game.objects.find_below(turned, "sail").unwrap();
    game.objects.transform_mut(sail_id).unwrap().translation.x = 4.0;
    let rag = game.objects.spawn("rag", Transform::IDENTITY, ());
    game.objects.set_parent(rag, Some(sail_id)).unwrap();
    game.objects.update(0.0);
    assert_eq!(hooks(), "awake sail, awake sail, enable sail, enable sail");

    sail.parent = Some(1);
    game.write_model(
        "mill",
        &model_of(vec![node("base", None, 0.0), node("tower", Some(0), 5.0), sail]),
    );
    game.save();
    assert_eq!((hooks().as_str(), game.position(rag)), ("", [4.0, 7.0, 0.0]));
    assert_eq!(game.objects.get::<ModelNode>(sail_id).unwrap().index, 2);
    let names: Vec<_> =
        game.objects.subtree(still).filter_map(|id| game.objects.name(id)).collect();
    assert_eq!(names, ["mill", "base", "tower", "sail"]);
    let drawn_sail = |id| Some(game.objects.get::<ModelInstance>(id)?.pose()?.matrices()[2].w_axis);
    assert_eq!([still, turned].map(drawn_sail), [None, Some(Vec4::new(4.0, 7.0, 0.0, 1.0))]);
}

#[test]
fn a_game_that_destroys_its_scene_and_spawns_it_again_has_each_object_once() {
    let mut game = Game::new();
    game.write_scene("yard", &[]);
    let cart = object("cart", 0.0, |new| new.model = Some(AssetId::of("cart")));
    let root = game.start(&[watched("old", 0.0), nesting("yard", 0.0, "yard"), cart]);
    hooks();
    game.write_scene("yard", &[watched("inner", 0.0)]);
    game.write_scene("town", &[watched("new", 0.0), nesting("yard", 0.0, "yard")]);
    game.reload();
    game.objects.destroy(root);
    let town = game.load::<Scene>("town");
    let root = game.objects.spawn_scene(&town).unwrap();
    game.objects.update(0.0);
    assert_eq!(
        hooks(),
        "awake new, awake inner, enable new, enable inner, disable old, destroy old"
    );
    assert_eq!(game.objects.stats().live, 4);

    // No old version stays loaded.
    drop(town);
    game.objects.destroy(root);
    game.objects.update(0.0);
    game.assets.update();
    assert_eq!(live_names(&game.assets), [""; 0]);
}

#[test]
fn a_mirror_learns_which_objects_have_changed_or_that_it_must_look_at_all() {
    let mut game = Game::new();
    game.start(&[
        watched("a", 0.0),
        object("b", 0.0, |new| new.parent = Some(0)),
        watched("c", 0.0),
    ]);
    let ([a, b], start) = (["a", "b"].map(|name| game.find(name)), game.objects.revision());
    game.objects.update(1.0);
    assert_eq!(game.objects.changed_since(start), Some(&[][..]));
    for step in 1..1000 {
        let revision = game.objects.revision();
        game.objects.set_transform(a, Transform::at(Vec3::X * step as f32));
        game.objects.update(1.0);
        let changed = game.objects.changed_since(revision);
        assert!(changed == Some(&[a, b][..]) || changed.is_none() && step > 400);
    }
    assert_eq!(game.objects.changed_since(start), None);
    assert_eq!(super::registered().changed_since(super::registered().revision()), None);
}
