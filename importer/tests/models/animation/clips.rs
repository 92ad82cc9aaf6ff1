//! Clips: their reduction, their names and the rules that cut them.

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::{AssetId, animation::DecodedClip};
use lodestone_importer::Build;
use serde_json::json;

use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape},
    codes, cooked,
    exported::Exported,
    project, round_trip, with_rule,
};

const BONES: usize = 8;

/// A ribbon on a chain of bones, each a metre long, that waves for two seconds with a key every 1/240.
pub fn arm() -> Gltf {
    let shape =
        Shape::surface([BONES as u32, 1], |u, v| (Vec3::new(u * BONES as f32, -v, 0.0), Vec3::Z));
    let mut gltf = Gltf::of(&shape);
    let times: Vec<f32> = (0..=480).map(|frame| frame as f32 / 240.0).collect();
    for bone in 0..BONES {
        let node = json!({"name": format!("bone{bone}"), "translation": [bone.min(1), 0, 0]});
        let node = if bone == 0 { gltf.root(node) } else { gltf.push("nodes", node) };
        if bone > 0 {
            gltf.json["nodes"][node - 1]["children"] = json!([node]);
        }
        let turns: Vec<[f32; 4]> = times
            .iter()
            .map(|time| Quat::from_rotation_y((time * 2.0).sin() * 0.2).into())
            .collect();
        gltf.animate("wave", node, "rotation", &times, &turns);
    }
    let binds: Vec<[f32; 16]> = (0..BONES)
        .map(|bone| Mat4::from_translation(-Vec3::X * bone as f32).to_cols_array())
        .collect();
    gltf.json["skins"] =
        json!([{"joints": Vec::from_iter(1..=BONES), "inverseBindMatrices": gltf.floats(&binds)}]);
    gltf.json["nodes"][0]["skin"] = 0.into();
    let joints: Vec<[u8; 4]> = shape
        .positions
        .iter()
        .map(|point| [(point[0] as u8).min(BONES as u8 - 1), 0, 0, 0])
        .collect();
    gltf.attribute("JOINTS_0", |gltf| gltf.accessor(&joints, 5121));
    gltf.attribute("WEIGHTS_0", |gltf| gltf.floats(&vec![[1.0, 0.0, 0.0, 0.0]; joints.len()]));
    gltf
}

/// A node that walks 3 m along Z in one second, under a parent that doubles it, and bobs half-way.
fn walker(take: &str) -> Gltf {
    let mut gltf = Gltf::new();
    gltf.root(json!({"name": "rig", "scale": [2, 2, 2], "children": [1]}));
    gltf.push("nodes", json!({"name": "mixamorig:Hips"}));
    gltf.animate(
        take,
        1,
        "translation",
        &[0.0, 0.5, 1.0],
        &[[0.25, 1.0, 0.0], [0.25, 1.5, 0.75], [0.25, 1.0, 1.5]],
    );
    gltf
}

fn place(exported: &Exported, clip: usize, time: f32, node: usize) -> Vec3 {
    exported.pose(Some((clip, time))).world[node].w_axis.truncate()
}

#[test]
fn keys_are_packed_and_the_tip_of_a_chain_stays_within_the_stated_error() {
    let gltf = arm();
    let tip = |time: f32| {
        let bone =
            Mat4::from_rotation_y((time * 2.0).sin() * 0.2) * Mat4::from_translation(Vec3::X);
        (0..BONES).map(|_| bone).product::<Mat4>().w_axis.truncate()
    };
    for (rule, error, most_bytes) in
        [("", 0.001, 4000), ("animation = { error = 0.02 }", 0.02, 1000)]
    {
        let project = cooked(&gltf, &with_rule(rule));
        let clip = project.inspect("a.glb#animation/wave");
        assert_eq!(clip["error"], error);
        assert!(clip["bytes"].as_u64().unwrap() < most_bytes, "{clip}");
        let exported = Exported::of(&project, "a.glb");
        for time in (0..=480).step_by(7).map(|frame| frame as f32 / 240.0) {
            let last = exported.pose(Some((0, time))).world[BONES];
            assert_near(last.transform_point3(Vec3::X), tip(time), error as f32);
        }
    }
}

#[test]
fn splines_follow_their_tangents_and_steps_hold() {
    let mut gltf = Gltf::of(&Shape::quad());
    // x = t³ over two seconds: it leaves flat and arrives with a slope of 12.
    let keys = [0.0, 0.0, 0.0, 12.0, 8.0, 0.0].map(|x| [x, 0.0, 0.0]);
    gltf.animate("spline", 0, "translation", &[0.0, 2.0], &keys)["interpolation"] =
        "CUBICSPLINE".into();
    gltf.animate("step", 0, "translation", &[0.0, 1.0], &[[1.0; 3], [2.0; 3]])["interpolation"] =
        "STEP".into();
    let exported = round_trip(&gltf);
    for time in [0.3f32, 0.9, 1.7] {
        assert_near(place(&exported, 0, time, 0), Vec3::X * time.powi(3), 0.001);
        assert_near(place(&exported, 1, time, 0), Vec3::splat(time.floor() + 1.0), 0.0);
    }
}

#[test]
fn morph_weights_are_animated_target_by_target() {
    let mut gltf = Gltf::of(&Shape::quad());
    let [right, up] = [Vec3::X, Vec3::Y].map(|offset| gltf.floats(&[offset.to_array(); 4]));
    gltf.first()["targets"] = json!([{"POSITION": right}, {"POSITION": up}]);
    gltf.animate(
        "talk",
        0,
        "weights",
        &[0.0, 1.0, 2.0],
        &[[0.0], [0.0], [1.0], [0.5], [0.0], [1.0]],
    );
    assert_near(round_trip(&gltf).at(0, 1.5).bounds().0, [0.5, 0.75, 0.0], 0.001);
}

#[test]
fn a_pointer_to_a_node_is_followed_and_any_other_is_skipped_with_a_warning() {
    let mut gltf = Gltf::with_material(json!({}));
    for (channel, pointer) in
        ["/nodes/0/translation", "/materials/0/emissiveFactor"].into_iter().enumerate()
    {
        gltf.animate("glow", 0, "translation", &[0.0, 1.0], &[[0.0; 3], [1.0; 3]]);
        let target = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}});
        gltf.json["animations"][0]["channels"][channel]["target"] = target;
    }
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(codes(&project.cook()), ["animation-channel-skipped"]);
    assert_near(place(&Exported::of(&project, "a.glb"), 0, 0.5, 0), [0.5; 3], 1e-6);
}

#[test]
fn a_take_with_an_exporters_name_is_named_after_its_file() {
    let project = project(PIPELINE);
    for (file, take) in [
        ("Run", "mixamo.com"),
        ("Jump", "Take 001"),
        ("Idle", "Armature|mixamo.com|Layer0"),
        ("Other", "Wave"),
    ] {
        project.write(&format!("clips/{file}.glb"), walker(take).glb());
    }
    project.cook();
    for name in [
        "Run.glb#animation/Run",
        "Jump.glb#animation/Jump",
        "Idle.glb#animation/Idle",
        "Other.glb#animation/Wave",
    ] {
        assert_eq!(project.inspect(&format!("clips/{name}"))["duration"], 1.0);
    }
}

#[test]
fn rules_cut_named_clips_from_a_take_and_loop_them() {
    let rule = "animation = { fps = 10, clips = { rise = { frames = [1, 5], loop = true }, fall = { take = \"all\", frames = [5, 8] } } }";
    let project = cooked(&walker("all"), &with_rule(rule));
    assert_eq!(project.inspect("a.glb")["clips"], json!(["all", "fall", "rise"]));
    let [rise, fall] =
        ["rise", "fall"].map(|name| project.inspect(&format!("a.glb#animation/{name}")));
    assert_eq!(
        (&rise["loop"], &rise["duration"], &fall["loop"]),
        (&json!(true), &json!(0.4), &json!(false))
    );
    let exported = Exported::of(&project, "a.glb");
    assert_near(place(&exported, 2, 0.0, 1), [0.5, 2.2, 0.3], 1e-5);
    assert_near(place(&exported, 1, 9.0, 1), [0.5, 2.4, 2.4], 1e-5);
}

#[test]
fn root_motion_takes_the_travel_and_leaves_the_bob() {
    for setting in ["true", "\"Hips\""] {
        let project = cooked(
            &walker("walk"),
            &with_rule(&format!("animation = {{ root_motion = {setting} }}")),
        );
        assert_near(place(&Exported::of(&project, "a.glb"), 0, 0.5, 1), [0.5, 3.0, 0.0], 1e-5);
        let blob = Build::open(project.built("desktop"))
            .unwrap()
            .blob(AssetId::of("a.glb#animation/walk"))
            .unwrap();
        let travel = DecodedClip::from_blob(&blob).unwrap().root_motion.unwrap();
        assert_eq!(travel.values, [0.0, 0.0, 0.0, 0.0, 0.0, 3.0]);
    }
}

#[test]
fn a_rule_that_does_not_fit_the_file_says_what_the_file_has() {
    for (rule, words) in [
        ("frames = [0, 90]", &["0 to 90", "0 to 30"][..]),
        ("root_motion = \"Hip\"", &["\"Hip\"", "mixamorig:Hips"]),
        ("clips = { a = { take = \"run\" } }", &["\"run\"", "\"walk\""]),
    ] {
        let project = project(&with_rule(&format!("animation = {{ {rule} }}")));
        project.write("a.glb", walker("walk").glb());
        project.run(&["cook"]).exits_with(1).says(words);
    }
}
