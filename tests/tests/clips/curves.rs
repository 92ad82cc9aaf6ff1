//! Kinds of curves and skeletons that the corpus lacks.

use std::f32::consts::PI;

use glam::{Mat4, Quat, Vec3};
use lodestone_runtime::animation::Pose;
use serde_json::{Value, json};

use crate::{
    author::{Gltf, Shape},
    cooked::Cooked,
    reference::Reference,
    within_error,
};

/// A ribbon that is skinned to a chain of bones, which are nodes 1 and up. `flesh` is its width in bones.
fn chain(bones: usize, length: f32, flesh: f32) -> Gltf {
    let place = |u: f32, v: f32| Vec3::new(u * bones as f32, -v * flesh, 0.0) * length;
    let shape = Shape::surface([bones as u32, 1], |u, v| (place(u, v), Vec3::Z));
    let mut gltf = Gltf::of(&shape);
    gltf.root(json!({"name": "bone0"}));
    for bone in 1..bones {
        gltf.json["nodes"][bone]["children"] = json!([bone + 1]);
        gltf.push("nodes", json!({"name": format!("bone{bone}"), "translation": [length, 0, 0]}));
    }
    let bind =
        |bone: usize| Mat4::from_translation(-Vec3::X * bone as f32 * length).to_cols_array();
    let binds = gltf.floats(&Vec::from_iter((0..bones).map(bind)));
    gltf.json["skins"] =
        json!([{"joints": Vec::from_iter(1..=bones), "inverseBindMatrices": binds}]);
    gltf.json["nodes"][0]["skin"] = 0.into();
    let joint = |point: &[f32; 3]| [((point[0] / length) as u16).min(bones as u16 - 1), 0, 0, 0];
    let joints = Vec::from_iter(shape.positions.iter().map(joint));
    gltf.attribute("JOINTS_0", |gltf| gltf.accessor(&joints, 5123));
    gltf.attribute("WEIGHTS_0", |gltf| gltf.floats(&vec![[1.0, 0.0, 0.0, 0.0]; joints.len()]));
    gltf
}

fn frames(count: usize, rate: f32) -> Vec<f32> {
    (0..count).map(|frame| frame as f32 / rate).collect()
}

/// Adds a channel to the clip `a`, and returns its sampler.
fn key<'a, const N: usize>(
    gltf: &'a mut Gltf,
    (node, path): (usize, &str),
    times: &[f32],
    value: impl FnMut(f32) -> [f32; N],
) -> &'a mut Value {
    gltf.animate("a", node, path, times, &Vec::from_iter(times.iter().copied().map(value)))
}

fn wave(time: f32, phase: usize) -> Vec3 {
    Vec3::new(2.0, 3.1, 5.3).map(|pace| (pace * time + phase as f32).sin())
}

/// Sways every bone, and makes every third one slide and swell.
fn sway(gltf: &mut Gltf, bones: usize, length: f32, times: &[f32]) {
    for node in 1..=bones {
        key(gltf, (node, "rotation"), times, |time| {
            Quat::from_scaled_axis(wave(time, node) * 0.3).into()
        });
        if node % 3 == 1 {
            key(gltf, (node, "translation"), times, |time| {
                ((Vec3::X + wave(time, 7) * 0.1) * length).into()
            });
            key(gltf, (node, "scale"), times, |time| (1.0 + wave(time, node) * 0.05).into());
        }
    }
}

#[test]
fn a_chain_of_any_length_and_size_stays_within_the_error() {
    for (bones, length, rule) in [
        (1, 1.0, ""),
        (6, 0.3, ""),
        (6, 0.3, "error = 0.05"),
        (6, 0.3, "error = 0.00001"),
        (200, 0.01, ""),
        (6, 1e-6, ""),
        (6, 100.0, ""),
        (6, 1e6, "error = 1000"),
    ] {
        let mut gltf = chain(bones, length, 1.0);
        sway(&mut gltf, bones, length, &frames(70, 30.0));
        within_error(&gltf.glb(), rule, 120);
    }
}

#[test]
fn an_error_of_zero_keeps_every_float() {
    let (mut gltf, times) = (chain(1, 1.0, 1.0), frames(70, 30.0));
    key(&mut gltf, (1, "translation"), &times, |time| wave(time, 0).into());
    let keys =
        Cooked::new(&gltf.glb(), "error = 0").clips[0].decode().unwrap().tracks.remove(0).keys;
    assert_eq!(
        keys.values,
        Vec::from_iter(times.iter().flat_map(|&time| wave(time, 0).to_array()))
    );
}

#[test]
fn irregular_keys_keep_their_spikes_steps_and_jumps() {
    let (mut gltf, mut random) = (chain(3, 0.5, 1.0), fastrand::Rng::with_seed(3));
    for (node, interpolation) in [(1, "LINEAR"), (2, "STEP"), (3, "LINEAR")] {
        // From a tenth of a millisecond to a second apart, and now and then at one time.
        let mut time = 0.0;
        let times = Vec::from_iter((0..90).map(|key| {
            time += if key % 40 == 39 { 0.0 } else { 10f32.powf(-4.0 * random.f32()) };
            time
        }));
        let mut noise = || Vec3::ZERO.map(|_| random.f32() - 0.5);
        key(&mut gltf, (node, "translation"), &times, |_| noise().into())["interpolation"] =
            interpolation.into();
        key(&mut gltf, (node, "rotation"), &times, |_| {
            Quat::from_scaled_axis(noise() * 2.0).into()
        })["interpolation"] = interpolation.into();
    }
    within_error(&gltf.glb(), "", usize::MAX);
}

#[test]
fn splines_are_followed_between_their_keys() {
    let (mut gltf, times) = (chain(4, 0.4, 1.0), [0.0, 0.37, 0.9, 1.05, 2.0]);
    for node in 1..=4 {
        let turns = times.map(|time| {
            let tangent = wave(time, node + 9).extend(0.0).to_array();
            [tangent, Quat::from_scaled_axis(wave(time, node) * 0.5).into(), tangent]
        });
        gltf.animate("a", node, "rotation", &times, turns.as_flattened())["interpolation"] =
            "CUBICSPLINE".into();
    }
    let places = times.map(|time| [1, 2, 3].map(|phase| wave(time, phase).to_array()));
    gltf.animate("a", 1, "translation", &times, places.as_flattened())["interpolation"] =
        "CUBICSPLINE".into();
    // A channel that holds still makes the reference look at many moments.
    key(&mut gltf, (4, "scale"), &frames(140, 70.0), |_| [1.0; 3]);
    within_error(&gltf.glb(), "", usize::MAX);
}

#[test]
fn spins_keep_their_direction_up_to_half_a_turn_a_key() {
    for step in [0.05, 0.7, 2.0, 3.0, PI - 1e-4] {
        let mut gltf = chain(1, 1.0, 1.0);
        let axis = Vec3::new(1.0, 2.0, 2.0) / 3.0;
        key(&mut gltf, (1, "rotation"), &frames(260, 1.0), |time| {
            Quat::from_axis_angle(axis, time * step % (4.0 * PI)).into()
        });
        within_error(&gltf.glb(), "", usize::MAX);
    }
}

#[test]
fn an_hour_of_keys_is_small_and_right_to_its_end() {
    let (mut gltf, times) = (chain(2, 0.5, 1.0), frames(3600 * 30 + 1, 30.0));
    key(&mut gltf, (2, "rotation"), &times, |time| Quat::from_scaled_axis(wave(time, 0)).into());
    let cooked = within_error(&gltf.glb(), "", 3000);
    assert!(cooked.bytes() < times.len() * 20 / 4);
}

#[test]
fn a_pose_of_one_key_holds() {
    let mut gltf = chain(30, 0.1, 1.0);
    sway(&mut gltf, 30, 0.1, &[0.0]);
    assert_eq!(within_error(&gltf.glb(), "", 1).clips[0].duration(), 0.0);
}

#[test]
fn morphs_and_bones_share_the_error_and_whole_numbers_stay_exact() {
    let (mut gltf, times) = (chain(2, 0.5, 1.0), frames(61, 30.0));
    let targets = [Vec3::Z * 3.0, Vec3::Y * 2.0]
        .map(|offset| json!({"POSITION": gltf.floats(&[offset.to_array(); 6])}));
    gltf.first()["targets"] = json!(targets);
    let weights = times.iter().flat_map(|time| [[(time * 0.7).min(1.0)], [(time * 9.0).sin()]]);
    gltf.animate("a", 0, "weights", &times, &Vec::from_iter(weights));
    key(&mut gltf, (1, "rotation"), &times, |time| Quat::from_scaled_axis(wave(time, 0)).into());
    key(&mut gltf, (2, "scale"), &times, |time| [(1.0 - time * time).max(0.0); 3]);
    let cooked = within_error(&gltf.glb(), "", usize::MAX);

    let (mut pose, bound) =
        (Pose::new(&cooked.model), cooked.clips[0].bind(&cooked.model).unwrap());
    let [mesh, tip] = ["shape", "bone1"].map(|name| pose.node(name).unwrap());
    for (time, weight, scale) in [(0.0, 0.0, 1.0), (2.0, 1.0, 0.0)] {
        bound.sample(time, &mut pose);
        assert_eq!((pose.weights(mesh)[0], pose.locals()[tip].scale), (weight, Vec3::splat(scale)));
    }
}

#[test]
fn root_motion_does_not_drift_over_a_thousand_loops() {
    let (mut gltf, times) = (chain(2, 0.5, 1.0), frames(31, 30.0));
    let place = |time: f32| {
        Vec3::new((time * 2.0 * PI).sin() * 0.1, (time * 12.0).sin() * 0.05, time * 1.37)
    };
    key(&mut gltf, (1, "translation"), &times, |time| place(time).into());
    let cooked = Cooked::new(&gltf.glb(), "loop = true, root_motion = true");
    let (clip, mut pose) = (&cooked.clips[0], Pose::new(&cooked.model));
    for &time in &times[..30] {
        clip.bind(&cooked.model).unwrap().sample(time, &mut pose);
        let found = pose.locals()[pose.node("bone0").unwrap()].translation + clip.travel(0.0, time);
        assert!(found.distance(place(time)) <= clip.descriptor().error);
    }
    assert!(clip.travel(0.0, 1000.0).distance(Vec3::Z * 1370.0) < 0.001);
}

#[test]
fn a_clip_from_a_file_without_meshes_plays_on_a_model_with_more_nodes() {
    let mut model = chain(6, 0.3, 0.5);
    sway(&mut model, 6, 0.3, &frames(70, 30.0));
    let mut bare = model.clone();
    bare.json["nodes"][0] = json!({"name": "empty"});
    for (node, name) in (1..=6).zip(0..) {
        bare.json["nodes"][node]["name"] = format!("mixamorig:bone{name}").into();
    }
    // A still bone that only the clip has, whose keys have the noise of baking.
    let tail = bare.root(json!({"name": "tail"}));
    key(&mut bare, (tail, "translation"), &frames(70, 30.0), |time| {
        (1.0 + wave(time, 0) * 1e-5).into()
    });
    let extra = model.root(json!({"name": "extra"}));
    model.json["scenes"][0]["nodes"] = json!([extra, 0, 1]);

    let reference = Reference::new(&model.glb());
    let [model, bare] = [reference.glb.clone(), bare.glb()].map(|glb| Cooked::new(&glb, ""));
    let error = reference.error(0, &model.model, &bare.clips[0], usize::MAX);
    assert!(error <= bare.clips[0].descriptor().error.into(), "{error}");
}

#[test]
fn a_moving_bone_that_another_model_lacks_is_named_once() {
    let mut long = chain(4, 0.3, 1.0);
    sway(&mut long, 4, 0.3, &frames(30, 30.0));
    let [long, short] = [long, chain(3, 0.3, 1.0)].map(|gltf| Cooked::new(&gltf.glb(), ""));
    assert_eq!(long.clips[0].bind(&short.model).unwrap_err().missing(), ["bone3"]);
}

#[test]
fn a_bone_with_a_very_long_name_plays_beside_the_others() {
    let mut gltf = chain(3, 0.3, 1.0);
    gltf.json["nodes"][2]["name"] = "long".repeat(100).into();
    sway(&mut gltf, 3, 0.3, &frames(30, 30.0));
    within_error(&gltf.glb(), "", 60);
}
