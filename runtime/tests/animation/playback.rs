//! Sampling, blending, fading and root motion.

use glam::{Quat, Vec3};
use lodestone_formats::animation::{Interpolation, Property};
use lodestone_runtime::animation::{Player, Pose};

use crate::{ARM, BODY, ClipMaker, HAND, LEG, assert_at, figure, hand_at};

fn sampled(maker: ClipMaker, time: f32) -> Pose {
    let mut pose = Pose::new(&figure(""));
    maker.finish().bind(&figure("")).unwrap().sample(time, &mut pose);
    pose.update();
    pose
}

#[test]
fn rotations_turn_at_an_even_pace_and_time_wraps_or_stops() {
    for (looping, time, degrees) in [
        (false, 0.25, 40.0),
        (false, 7.25, 160.0),
        (false, -1.0, 0.0),
        (true, 7.25, 40.0),
        (true, -0.25, 120.0),
    ] {
        assert_at(
            sampled(ClipMaker::new(looping).turn("Arm", 160.0), time).matrices()[HAND],
            hand_at(degrees),
        );
    }
}

#[test]
fn weights_are_mixed_or_stepped() {
    let smile = || ClipMaker::new(false).track("Body", Property::Weight(0), &[[0.0], [1.0], [0.5]]);
    assert_eq!(sampled(smile(), 0.75).weights(BODY), [0.75]);
    let mut stepped = smile();
    stepped.clip.tracks[0].keys.interpolation = Interpolation::Step;
    assert_eq!(sampled(stepped, 0.75).weights(BODY), [1.0]);
}

#[test]
fn joint_matrices_carry_a_vertex_with_its_bone() {
    let pose = sampled(ClipMaker::new(false).turn("Arm", 90.0), 1.0);
    let fingertip = pose.joint_matrices(0)[1].transform_point3(Vec3::new(1.5, 1.0, 0.0));
    assert!(fingertip.abs_diff_eq(Vec3::new(0.0, 2.5, 0.0), 1e-5));
}

#[test]
fn a_blend_covers_the_whole_pose_or_one_branch() {
    let other = sampled(ClipMaker::new(false).turn("Arm", 80.0).turn("Leg", 40.0), 1.0);
    let (mut whole, mut branch) = (Pose::new(&figure("")), Pose::new(&figure("")));
    whole.blend(&other, 0.25);
    branch.blend_branch(&other, 0.25, ARM);
    for (mut pose, leg_degrees) in [(whole, 10f32), (branch, 0.0)] {
        pose.update();
        assert_at(pose.matrices()[HAND], hand_at(20.0));
        assert!(
            pose.locals()[LEG]
                .rotation
                .abs_diff_eq(Quat::from_rotation_z(leg_degrees.to_radians()), 1e-5)
        );
    }
}

#[test]
fn a_player_fades_from_one_clip_to_the_next_and_back_to_rest() {
    let model = figure("");
    let held = |degrees: f32| {
        let key = Quat::from_rotation_z(degrees.to_radians()).to_array();
        ClipMaker::new(false)
            .track("Arm", Property::Rotation, &[key])
            .finish()
            .bind(&model)
            .unwrap()
    };
    let mut player = Player::new(&model);
    let step = |player: &mut Player, seconds: f32, degrees: f32| {
        player.advance(seconds);
        assert_at(player.pose().matrices()[HAND], hand_at(degrees));
    };
    player.play(&held(20.0), 0.0);
    step(&mut player, 0.1, 20.0);
    player.play(&held(100.0), 0.4);
    step(&mut player, 0.1, 40.0);
    assert!(!player.is_finished());
    step(&mut player, 1.0, 100.0);
    assert!(player.is_finished());
    player.stop(1.0);
    step(&mut player, 0.5, 50.0);
}

#[test]
fn root_motion_adds_up_across_loops_and_stops_with_a_clip_that_ends() {
    let model = figure("");
    for (looping, speed, metres) in [(true, 1.0, 7.0), (true, -2.0, -14.0), (false, 1.0, 2.0)] {
        let mut player = Player::new(&model);
        player.play(
            &ClipMaker::new(looping).travel(Vec3::Z * 2.0).finish().bind(&model).unwrap(),
            0.0,
        );
        player.set_speed(speed);
        let travelled: Vec3 =
            [0.3, 0.9, 2.1, 0.2].into_iter().map(|seconds| player.advance(seconds)).sum();
        assert!(travelled.abs_diff_eq(Vec3::Z * metres, 1e-4), "{travelled}");
    }
}

#[test]
fn a_clip_waits_for_its_first_key_once_and_a_loop_does_not() {
    for (looping, time, weight) in
        [(false, 0.25, 0.0), (false, 0.75, 0.5), (true, 0.25, 0.5), (true, 0.625, 0.25)]
    {
        let mut late = ClipMaker::new(looping).track("Body", Property::Weight(0), &[[0.0], [1.0]]);
        late.clip.tracks[0].keys.times = late.writer.push(&[0.5f32, 1.0]);
        assert_eq!(sampled(late, time).weights(BODY), [weight]);
    }
}
