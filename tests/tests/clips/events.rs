//! The events of clips in models' files, from rules and from custom data.

use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::{
    author::{Gltf, Shape},
    cooked,
};

/// `Walk` has a key at each of the frames 1 to 49, at 24 a second, as Blender writes them.
fn walk(extras: Value, animation: &str) -> Project {
    let mut gltf = Gltf::of(&Shape::quad());
    let times = Vec::from_iter((1..=49).map(|frame| frame as f32 / 24.0));
    let places = Vec::from_iter(times.iter().map(|time| [time.sin(), 0.0, 0.0]));
    gltf.animate("Walk", 0, "translation", &times, &places);
    gltf.json["animations"][0]["extras"] = extras;
    let project = cooked::project(animation);
    project.write("a.glb", gltf.glb());
    project
}

/// A clip's events, each with its time in frames.
fn events(project: &Project, clip: &str) -> String {
    let described = project.inspect(&format!("a.glb#animation/{clip}"));
    let events = described["events"].as_array().unwrap().iter().map(|event| {
        format!("{} {:.2}", event["name"].as_str().unwrap(), event["time"].as_f64().unwrap() * 24.0)
    });
    events.collect::<Vec<_>>().join(", ")
}

#[test]
fn custom_data_gives_events_in_each_form_and_a_loop_moves_them_with_its_keys() {
    let listed = json!([{"name": "step", "frame": 37}, {"name": "step", "time": 13.0 / 24.0}]);
    for form in [listed, json!({"step": [13, 37]}), json!(r#"{"step": [37, 13, 13]}"#)] {
        let project = walk(json!({"events": form}), "");
        project.cook();
        assert_eq!(events(&project, "Walk"), "step 13.00, step 37.00");
    }
    let project = walk(json!({"events": {"start": 0, "step": 13, "end": 49}}), "loop = true");
    project.cook();
    assert_eq!(events(&project, "Walk"), "start 0.00, step 12.00, end 48.00");
}

#[test]
fn a_cut_clip_gets_the_events_that_fall_in_it_and_its_own_replace_the_rules() {
    let rule = "fps = 24, events = [{ name = 'dust', frame = 30 }], clips = { \
        A = { frames = [1, 24] }, B = { frames = [25, 49] }, \
        C = { frames = [25, 49], events = [{ name = 'hit', time = 0.5 }] } }";
    let project = walk(json!({"events": {"step": [24, 25]}}), rule);
    assert_eq!(project.cook()["diagnostics"], json!([]));
    assert_eq!(events(&project, "Walk"), "step 24.00, step 25.00, dust 30.00");
    assert_eq!(events(&project, "A"), "step 23.00");
    assert_eq!(events(&project, "B"), "step 0.00, dust 5.00");
    assert_eq!(events(&project, "C"), "step 0.00, hit 12.00");

    // What is exported cooks to the same again.
    project.write("b.glb", project.export("a.glb", "glb", &[]));
    let again = cooked::project("");
    again.write("a.glb", std::fs::read(project.source("b.glb")).unwrap());
    again.cook();
    assert_eq!(events(&again, "B"), "step 0.00, dust 5.00");
}

#[test]
fn an_event_that_cannot_be_placed_is_an_error_in_a_rule_and_a_warning_in_a_file() {
    for (rule, words) in [
        ("events = [{ name = 'hit', time = 3 }]", ["event-out-of-range", "\"hit\" at 3 s"]),
        ("clips.Walk.events = [{ name = 'hit', frame = 99 }]", ["frame 99", "\"Walk\""]),
        ("events = [{ name = 'hit' }]", ["pipeline.toml", "either a `time`"]),
    ] {
        let run = walk(json!({}), rule).run(&["cook"]).says(&words);
        assert_ne!(run.status, Some(0));
    }
    for (events, words) in [(json!(true), "known form"), (json!({"hit": 99}), "lies outside")] {
        walk(json!({"events": events}), "")
            .run(&["cook"])
            .success()
            .says(&["event-ignored", words]);
    }
    walk(json!({}), "events = [{ name = 'hit', frame = 9 }]").run(&["cook"]).says(&["fps-assumed"]);
}
