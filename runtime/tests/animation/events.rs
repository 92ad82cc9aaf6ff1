//! Each event is reported once for each time that it is passed.

use lodestone_formats::{Blob, animation::Property};
use lodestone_runtime::animation::{AnimationClip, BoundClip, Player};

use crate::{ClipMaker, figure};

/// At the start, in the middle and at the end of a clip of one second.
const EVENTS: &[(f32, &str)] = &[(0.0, "a"), (0.5, "m"), (1.0, "z")];

fn bound(maker: ClipMaker) -> BoundClip {
    maker.finish().bind(&figure("")).unwrap()
}

fn playing(maker: ClipMaker) -> Player {
    let mut player = Player::new(&figure(""));
    player.play(&bound(maker), 0.0);
    player
}

/// The names that each step reports, with a bar between the steps.
fn report(player: &mut Player, steps: &[f32]) -> String {
    let names = steps.iter().map(|&seconds| {
        player.advance(seconds);
        player.events().map(|event| event.name().to_owned()).collect::<String>()
    });
    names.collect::<Vec<_>>().join("|")
}

#[test]
fn events_come_once_in_order_at_any_step_and_in_either_direction() {
    for (looping, speed, steps, expected) in [
        (false, 1.0, &[0.0, 0.25, 0.25, 0.25, 0.25, 0.25][..], "|a|m||z|"),
        (false, 1.0, &[9.0, 9.0], "amz|"),
        (false, -1.0, &[0.25, 0.25], "a|"),
        (false, 1.0, &[2.0, -0.25, -9.0, -1.0, 0.5], "amz||ma||m"),
        (true, 1.0, &[0.5, 0.5, 0.25, 0.0, 0.25], "am|za|||m"),
        (true, 2.0, &[1.625], "amzamzamza"),
        (true, -1.0, &[0.25, 0.25, 0.5, 0.25, 2.0], "az|m|az||mazmaz"),
        // Turning round just on an event does not pass it again.
        (true, 1.0, &[0.5, -0.25, 0.75, -0.25], "am||mza|"),
        // The sum is so little below 0 that the time within the loop rounds to its end.
        (true, -1.0, &[1e-10, 0.25, 0.5], "az||m"),
    ] {
        let mut player = playing(ClipMaker::new(looping).events(EVENTS));
        player.set_speed(speed);
        assert_eq!(report(&mut player, steps), expected, "{looping} {speed} {steps:?}");
    }
}

#[test]
fn uneven_steps_through_a_thousand_loops_miss_and_repeat_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for (speed, lap) in [(1.0, "amz"), (-1.0, "azm")] {
        let mut maker = ClipMaker::new(true).events(&[(0.0, "a"), (0.1, "m"), (0.3, "z")]);
        maker.clip.duration = 0.3;
        let mut player = playing(maker);
        player.set_speed(speed);
        // Many steps end within a rounding error of an event.
        let steps =
            Vec::from_iter((0..2000).map(|_| [0.1, 0.3, 0.9, 1.0 / 60.0][random.usize(..4)]));
        let names = report(&mut player, &steps).replace('|', "");
        let laps = steps.iter().map(|&step| f64::from(step)).sum::<f64>() / 0.3;
        assert!((names.len() as f64 / 3.0 - laps).abs() < 1.0, "{} in {laps}", names.len());
        assert!(names.chars().eq(lap.chars().cycle().take(names.len())));
    }
}

#[test]
fn a_seek_skips_events_and_playback_starts_with_the_one_that_it_lands_on() {
    let mut player = playing(ClipMaker::new(false).events(EVENTS));
    player.seek(0.75);
    assert_eq!(report(&mut player, &[0.125, 1.0]), "|z");
    player.seek(0.0);
    assert_eq!(report(&mut player, &[0.0, 0.5]), "|am");
    player.seek(player.time());
    assert_eq!(report(&mut player, &[0.125]), "");
    player.seek(1.0);
    player.set_speed(-1.0);
    assert_eq!(report(&mut player, &[0.125, 1.0]), "z|ma");
}

#[test]
fn a_clip_reports_until_it_has_faded_out_however_long_the_steps_are() {
    let fade = |seconds: f32| {
        let mut player = playing(ClipMaker::new(true).events(EVENTS));
        player.advance(0.25);
        player.play(&bound(ClipMaker::new(false).events(&[(0.0, "b"), (1.0, "y")])), seconds);
        player
    };
    assert_eq!(report(&mut fade(0.5), &[0.125, 0.125, 0.25, 9.0]), "b|m||y");
    assert_eq!(report(&mut fade(0.5), &[9.0]), "mby");
    assert_eq!(report(&mut fade(0.0), &[9.0]), "by");

    let mut player = fade(1.0);
    player.advance(0.25);
    let weights = Vec::from_iter(player.events().map(|event| (event.time(), event.weight())));
    assert_eq!(weights, [(0.5, 0.75), (0.0, 0.25)]);
}

#[test]
fn a_loop_keeps_the_events_of_the_wait_that_it_leaves_out_and_a_pose_has_its_own_once() {
    let mut late = ClipMaker::new(true).track("Body", Property::Weight(0), &[[0.0], [1.0]]);
    late.clip.tracks[0].keys.times = late.writer.push(&[0.5f32, 1.0]);
    assert_eq!(report(&mut playing(late.events(EVENTS)), &[0.25, 0.25]), "am|zam");

    let mut pose = ClipMaker::new(true).events(&[(0.0, "a")]);
    pose.clip.duration = 0.0;
    assert_eq!(report(&mut playing(pose), &[0.25, 0.25]), "a|");
}

#[test]
fn stored_events_that_are_out_of_order_or_out_of_range_are_refused() {
    for events in [&[(0.5, "m"), (0.0, "a")][..], &[(1.5, "z")], &[(f32::NAN, "z")]] {
        let blob = Blob::parse(ClipMaker::new(false).events(events).blob()).unwrap();
        assert!(AnimationClip::from_blob("wave", blob).is_err(), "{events:?}");
    }
}
