//! Clips by name, through hot reloads.

use lodestone_formats::{
    AssetId, BlobWriter, Descriptor, MemoryBuild,
    animation::Clip,
    model::{Model, Node, Part},
};
use lodestone_runtime::{Assets, ErrorKind, animation::Animator, source::MemorySource};

use crate::{BODY, ClipMaker, assert_at, figure, hand_at};

/// A figure whose own clip `Wave` turns the arm by `degrees`, and two clips in other files.
fn build(degrees: f32, more_nodes: usize) -> MemoryBuild {
    let mut model = figure("");
    model.nodes[BODY].mesh = None;
    model.nodes.extend(vec![Node::default(); more_nodes]);
    model.clips.push(Part::new("Wave", AssetId::of("wave")));
    let clip = |bone, degrees| ClipMaker::new(false).turn(bone, degrees).blob();
    let mut build = MemoryBuild::new();
    let blob = BlobWriter::new().finish(&model).unwrap();
    build
        .add("hero", Model::KIND, blob, &["wave"])
        .add("wave", Clip::KIND, clip("Arm", degrees), &[])
        .add("droop", Clip::KIND, clip("mixamorig:Arm", -degrees), &[])
        .add("wag", Clip::KIND, clip("Tail", degrees), &[]);
    build
}

fn hero() -> (Assets, MemorySource, Animator) {
    let (assets, source) = (Assets::builder().build(), MemorySource::new());
    source.publish(&build(80.0, 0)).unwrap();
    assets.mount(source.clone()).unwrap();
    let model = assets.load("hero");
    assets.settle();
    assert!(model.poll().unwrap().is_some());
    let animator = Animator::new(&model).unwrap();
    (assets, source, animator)
}

#[track_caller]
fn assert_turned(animator: &Animator, degrees: f32) {
    assert_at(animator.pose().bone("Hand").unwrap(), hand_at(degrees));
}

#[test]
fn asking_for_the_clip_that_plays_does_not_restart_it() {
    let (_assets, _, mut hero) = hero();
    for _ in 0..2 {
        hero.play("Wave", 0.0).unwrap();
        hero.advance(0.25);
    }
    assert_turned(&hero, 40.0);
    assert_eq!(hero.playing(), Some("Wave"));
}

#[test]
fn a_clip_that_is_unknown_or_for_another_skeleton_is_refused_by_name() {
    let (assets, _, mut hero) = hero();
    let error = hero.play("Walk", 0.0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("Wave"), "{error}");

    let (wag, missing) = (assets.load("wag"), assets.load::<lodestone_runtime::Raw>("no"));
    assets.settle();
    let error = hero.add_clip("Wag", &wag).unwrap_err();
    assert!(error.to_string().contains("Tail"), "{error}");
    assert_eq!(missing.poll().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn playback_goes_on_from_its_time_with_a_reloaded_clip_and_model() {
    for (name, sign) in [("Wave", 1.0), ("Droop", -1.0)] {
        let (assets, source, mut hero) = hero();
        let droop = assets.load("droop");
        assets.settle();
        hero.add_clip("Droop", &droop).unwrap();
        hero.play(name, 0.0).unwrap();
        hero.advance(0.5);
        assert_turned(&hero, 40.0 * sign);

        for (degrees, more_nodes) in [(20.0, 0), (60.0, 2)] {
            source.publish(&build(degrees, more_nodes)).unwrap();
            assets.refresh().unwrap();
            assets.settle();
            hero.play(name, 0.0).unwrap();
            hero.advance(0.0);
            assert_turned(&hero, degrees / 2.0 * sign);
            assert!(hero.pose().fits(hero.model().get().unwrap().descriptor()));
        }
    }
}

#[test]
fn a_clip_that_the_game_makes_loop_does_so_at_once_and_after_a_reload() {
    let (assets, source, mut hero) = hero();
    hero.play("Wave", 0.0).unwrap();
    hero.set_looping("Wave", true).unwrap();
    hero.advance(1.25);
    assert_turned(&hero, 20.0);
    source.publish(&build(40.0, 0)).unwrap();
    assets.refresh().unwrap();
    assets.settle();
    hero.advance(1.25);
    assert_turned(&hero, 20.0);
    assert!(!hero.player().is_finished());
    hero.player_mut().seek(0.75);
    hero.advance(0.0);
    assert_turned(&hero, 30.0);
}
