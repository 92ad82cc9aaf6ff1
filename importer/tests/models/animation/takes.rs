//! FBX curves between and beyond their keys, and where a glTF animation starts.

use std::fs;

use glam::{Mat4, Quat, Vec3};
use serde_json::json;

use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape},
    cases::{case, path},
    codes, cooked,
    exported::Exported,
    project, with_rule,
};

const SECOND: u64 = 46_186_158_000;

/// A case with some of its text replaced, cooked and exported.
fn edited(file: &str, edits: &[(&str, &str)]) -> Exported {
    let mut text = fs::read_to_string(path(file)).unwrap();
    for (from, to) in edits {
        assert!(text.contains(from), "{from}");
        text = text.replace(from, to);
    }
    let project = project(PIPELINE);
    project.write("a.fbx", text);
    assert_eq!(codes(&project.cook()), [""; 0]);
    Exported::of(&project, "a.fbx")
}

fn fan(exported: &Exported, time: f32) -> Mat4 {
    exported.pose(Some((0, time))).world[exported.node("Fan")]
}

#[track_caller]
fn assert_turned(exported: &Exported, time: f32, degrees: f64) {
    let expected = Quat::from_rotation_z((degrees % 360.0).to_radians() as f32) * Vec3::X;
    assert_near(fan(exported, time).x_axis.truncate(), expected, 0.001);
}

#[test]
fn a_spin_between_two_keys_makes_every_turn() {
    for turns in [10, 16, 600] {
        let keys = format!("a: 0,{}", turns * 360);
        let exported = edited("fbx-sparse-curves/spin_10s_10.fbx", &[("a: 0,3600", &keys)]);
        for time in (0..=97).map(|step| step as f32 / 9.7) {
            assert_turned(&exported, time, f64::from(time) * 36.0 * f64::from(turns));
        }
    }
}

#[test]
fn an_ease_over_twenty_metres_stays_within_the_error_however_quick() {
    for seconds in [10, 1] {
        let end = format!("0,{}", seconds * SECOND);
        let exported = edited("fbx-sparse-curves/ease.fbx", &[("0,461861580000", &end)]);
        for share in (0..=499).map(|step| step as f32 / 499.0) {
            let expected = 20.0 * share * share * (3.0 - 2.0 * share);
            let found = fan(&exported, share * seconds as f32).w_axis.truncate();
            // 0.05 % of the triangle's diagonal.
            assert_near(found, Vec3::X * expected, 0.0007);
        }
    }
}

#[test]
fn a_curve_goes_on_beyond_its_keys_as_its_extrapolation_says() {
    // The keys run from 0° to 90° in the first of four seconds.
    for (edit, angles) in [
        (("Type: R", "Type: R"), [22.5, 45.0, 67.5]),
        (("Type: R", "Type: M"), [67.5, 45.0, 22.5]),
        (("Type: R", "Type: A"), [112.5, 225.0, 337.5]),
        (("Type: R", "Type: K"), [112.5, 225.0, 337.5]),
        (("Repetition: -1", "Repetition: 2"), [22.5, 45.0, 90.0]),
    ] {
        let exported = edited("fbx-cycle-lost/a.fbx", &[edit]);
        for (time, degrees) in [1.25, 2.5, 3.75].into_iter().zip(angles) {
            assert_turned(&exported, time, degrees);
        }
    }
    let late = format!("a: {},{}", 3 * SECOND, 4 * SECOND);
    let before = [("Post-", "Pre-"), ("a: 0,46186158000", &late)];
    assert_turned(&edited("fbx-cycle-lost/a.fbx", &before), 0.5, 45.0);
}

#[test]
fn what_an_fbx_loses_is_named() {
    let report = case("fbx-silent-losses", PIPELINE).cook();
    let expected = ["animation-channel-skipped", "skinning-approximated", "subdivision-skipped"];
    assert_eq!(codes(&report), expected);
    for word in ["visibility", "Flash", "dual-quaternion", "subdivision"] {
        assert!(report["diagnostics"].to_string().contains(word), "{word}");
    }
    // Exporters key visibility that never changes.
    edited("fbx-silent-losses/blink.fbx", &[("a: 1,0,1", "a: 1,1,1")]);
}

#[test]
fn a_looping_gltf_clip_starts_at_its_first_key_as_its_fbx_does() {
    let project = case("gltf-clip-lead-in", &with_rule("animation = { loop = true }"));
    assert_eq!(codes(&project.cook()), [""; 0]);
    for file in ["from1", "from101"] {
        let clip = project.inspect(&format!("{file}.glb#animation/CubeAction"));
        assert!((clip["duration"].as_f64().unwrap() - 1.0).abs() < 1e-5, "{clip}");
        let [glb, fbx] = ["glb", "fbx"].map(|kind| {
            let exported = Exported::of(&project, &format!("{file}.{kind}"));
            exported.pose(Some((0, 0.25))).world[0]
        });
        assert!(glb.abs_diff_eq(fbx, 0.002), "{glb} is not {fbx}");
    }
}

#[test]
fn a_gltf_clip_that_plays_once_keeps_its_timing_and_a_long_wait_is_reported() {
    let project = case("gltf-clip-lead-in", PIPELINE);
    let report = project.cook();
    assert_eq!(codes(&report), ["clip-lead-in"]);
    assert!(report["diagnostics"].to_string().contains("4.21 s"));
    let source = Exported::parse(&fs::read(path("gltf-clip-lead-in/from101.glb")).unwrap());
    let cooked = Exported::of(&project, "from101.glb");
    for time in [0.0, 4.0, 4.5, 5.2] {
        let [found, expected] =
            [&cooked, &source].map(|model| model.pose(Some((0, time))).world[0]);
        assert!(found.abs_diff_eq(expected, 0.002));
    }
}

#[test]
fn keys_before_time_zero_are_kept() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.animate("a", 0, "translation", &[-1.0, 1.0], &[[0.0; 3], [2.0; 3]]);
    let exported = Exported::of(&cooked(&gltf, PIPELINE), "a.glb");
    assert_near(exported.pose(Some((0, 0.5))).world[0].w_axis.truncate(), [0.5; 3], 1e-6);
}

#[test]
fn frames_of_a_gltf_at_another_rate_ask_for_that_rate() {
    for (more, expected) in [("", &["fps-assumed"][..]), (", fps = 24", &[])] {
        let project = project(&with_rule(&format!("animation = {{ frames = [1, 20]{more} }}")));
        project.copy(&path("gltf-clip-lead-in/from1.glb"), "a.glb");
        assert_eq!(codes(&project.cook()), expected);
    }
}

#[test]
fn a_clip_name_that_no_file_has_is_reported_once() {
    let rule = "animation = { clips = { Walk = { loop = true }, Run = { loop = true }, Sprint = { loop = true } } }";
    let project = project(&with_rule(rule));
    for clip in ["Walk", "Run"] {
        let mut gltf = Gltf::new();
        gltf.root(json!({}));
        gltf.animate(clip, 0, "translation", &[0.0, 1.0], &[[0.0; 3], [1.0; 3]]);
        project.write(&format!("{clip}.glb"), gltf.glb());
    }
    project.write("still.glb", Gltf::of(&Shape::quad()).glb());
    let report = project.cook();
    assert_eq!(codes(&report), ["setting-unused"]);
    assert!(report["diagnostics"].to_string().contains("Sprint"));
}
