//! Clips from `*.clip.toml`, against the matrices that their keys stand for.

use std::{f32::consts::PI, fs};

use glam::{Mat4, Quat, Vec3, vec3};
use lodestone_runtime::{
    Assets, Model, animation::Animator, mesh_world::MeshWorld, scene::Objects,
};
use lodestone_testkit::{DESKTOP, Project};
use serde_json::{Value, json};

use crate::{
    author::{Gltf, Shape},
    vox_file::VoxFile,
};

const CLIP: &str = "door.clip.toml";

/// A `Door` and its `Knob` under a `Frame` that is turned, scaled as for centimetres and perhaps mirrored.
fn door(mirror: f32) -> Vec<u8> {
    let mut gltf = Gltf::of(&Shape::quad());
    let turn = |turn: Quat| turn.to_array();
    gltf.json["nodes"] = json!([
        {"name": "Frame", "children": [1], "translation": [1, 0, 2], "scale": [0.01 * mirror, 0.01, 0.01],
         "rotation": turn(Quat::from_rotation_x(-PI / 2.0))},
        {"name": "Door", "children": [2], "mesh": 0, "translation": [50, 0, 100], "scale": [100, 200, 100],
         "rotation": turn(Quat::from_rotation_z(PI / 2.0))},
        {"name": "Knob", "mesh": 0, "translation": [0.5, 0, 0]},
    ]);
    gltf.glb()
}

fn project(pipeline: &str, keys: &str) -> Project {
    let project = Project::new(env!("CARGO_BIN_EXE_test-importer"), pipeline);
    project.write("door.glb", door(1.0));
    project.write(CLIP, format!("model = 'door.glb'\n{keys}"));
    project
}

/// Cooks the project, and starts its clip.
fn playing(project: &Project, model: &str) -> (Assets, Animator) {
    project.cook();
    let assets = Assets::open(project.built("desktop")).unwrap();
    let (model, clip) = (assets.load::<Model>(model), assets.load(CLIP));
    assets.settle();
    let mut animator = Animator::new(&model).unwrap();
    animator.add_clip("keyed", &clip).unwrap();
    animator.play("keyed", 0.0).unwrap();
    (assets, animator)
}

/// Checks at many moments that a node is where `change`, in the model's space, takes it from rest.
#[track_caller]
fn assert_follows(animator: &mut Animator, node: &str, change: impl Fn(f32, Vec3) -> Mat4) {
    let rest = Animator::new(animator.model()).unwrap().pose().bone(node).unwrap();
    for time in (0..=400).map(|step| step as f32 / 128.0) {
        animator.player_mut().seek(time);
        animator.advance(0.0);
        let found = animator.pose().bone(node).unwrap();
        let expected = change(time, rest.w_axis.truncate()) * rest;
        assert!(found.abs_diff_eq(expected, 6e-4), "{node} at {time} s:\n{found}\n{expected}");
    }
}

fn about(pivot: Vec3, change: Mat4) -> Mat4 {
    Mat4::from_translation(pivot) * change * Mat4::from_translation(-pivot)
}

#[test]
fn a_door_swings_on_its_hinge_about_the_models_axis_however_its_nodes_are_turned() {
    let keys = "[nodes.Door]
        pivot = [-0.5, 0, 0]
        keys = [{ time = 1, rotation = [0, 90, 0], ease = 'in-out' }, { time = 2, rotation = [0, 810, 0] }]";
    for mirror in [1.0, -1.0] {
        let project = project(DESKTOP, keys);
        project.write("door.glb", door(mirror));
        let (_assets, mut animator) = playing(&project, "door.glb");
        assert_follows(&mut animator, "Door", |time, origin| {
            let degrees = match time {
                ..1.0 => 90.0 * (3.0 * time * time - 2.0 * time * time * time),
                _ => 90.0 + 720.0 * (time - 1.0).min(1.0),
            };
            about(origin - Vec3::X * 0.5, Mat4::from_rotation_y(degrees.to_radians()))
        });
    }
}

#[test]
fn each_property_has_its_own_keys_and_eases_and_a_bare_key_is_the_rest_pose() {
    let keys = "[nodes.Door]
        pivot = [0, 1, 0]
        ease = 'in'
        keys = [
            { time = 0, scale = [1, 2, 3] },
            { time = 0.5, rotation = [30, 40, 50], ease = 'step' },
            { time = 1, position = [0, 2, 1] },
            { time = 2, ease = 'out' },
        ]";
    let (_assets, mut animator) = playing(&project(DESKTOP, keys), "door.glb");
    assert_follows(&mut animator, "Door", |time, origin| {
        let left = |start: f32| (1.0 - (time.min(2.0) - start) / (2.0 - start)).powi(2);
        let position = vec3(0.0, 2.0, 1.0) * if time < 1.0 { time * time } else { left(1.0) };
        let angles = vec3(30.0, 40.0, 50.0) * if time < 0.5 { 0.0 } else { left(0.5) * PI / 180.0 };
        let turn = Mat4::from_euler(glam::EulerRot::YXZ, angles.y, angles.x, angles.z);
        let scale = Mat4::from_scale(1.0 + vec3(0.0, 1.0, 2.0) * left(0.0));
        Mat4::from_translation(position) * about(origin + Vec3::Y, turn * scale)
    });
}

#[test]
fn the_limb_of_a_voxel_character_swings_from_the_top_of_its_box() {
    // A column of five voxels, twice. The arm lies at 3, 0, 10 of the file, and is turned about its Z.
    let column = Vec::from_iter((0..5).map(|z| [0, 0, z, 1]));
    let file = VoxFile::default()
        .model([1, 1, 5], &column)
        .transform(0, 1, -1, &[], &[])
        .group(1, &[2, 3])
        .transform(2, 4, 0, &[("_name", "body")], &[])
        .transform(3, 4, 0, &[("_name", "left arm")], &[("_t", "3 0 10"), ("_r", "17")])
        .shape(4, &[(0, "0")]);
    let project = project(DESKTOP, "");
    project.write("miner.vox", file.bytes());
    let keys = "model = 'miner.vox'\nloop = true\n[nodes.'left arm']\npivot = 'top'
        keys = [{ time = 0.5, rotation = [60, 0, 0] }, { time = 1 }]";
    project.write(CLIP, keys);
    project.run(&["cook"]).exits_with(1).says(&[CLIP, "as a world", "importer = \"vox-model\""]);

    let rule = "[[rules]]\nmatch = '*.vox'\nimporter = 'vox-model'\nmodel.scale = 0.1";
    project.configure(&format!("{DESKTOP}{rule}"));
    let (_assets, mut animator) = playing(&project, "miner.vox");
    // The column spans −2 to 3 around its node, and its middle is half a voxel off that.
    let shoulder = vec3(2.5, 13.0, -0.5) * 0.1;
    assert_follows(&mut animator, "left arm", |time, _| {
        let degrees = 60.0 * (1.0 - (2.0 * time.fract() - 1.0).abs());
        about(shoulder, Mat4::from_rotation_x(degrees.to_radians()))
    });
    assert_follows(&mut animator, "body", |_, _| Mat4::IDENTITY);
}

#[test]
fn a_keyed_clip_reports_its_events_and_follows_an_edit_of_its_model() {
    let keys =
        "duration = 2\nevents = [{ time = 1.5, name = 'shut' }, { time = 0, name = 'creak' }]
        nodes.Knob.keys = [{ time = 1, position = [0, 1, 0] }]";
    let project = project(DESKTOP, keys);
    let (assets, mut animator) = playing(&project, "door.glb");
    let described = project.inspect(CLIP);
    assert_eq!((&described["kind"], &described["duration"]), (&json!("animation"), &json!(2.0)));
    assert_eq!(described["events"][1], json!({"time": 1.5, "name": "shut"}));
    let step = |animator: &mut Animator| {
        animator.advance(1.0);
        Vec::from_iter(animator.events().map(|event| event.name().to_owned()))
    };
    assert_eq!(step(&mut animator), ["creak"]);

    project.write("door.glb", door(-1.0));
    project.cook();
    assets.refresh().unwrap();
    assets.settle();
    assert_eq!(step(&mut animator), ["shut"]);
    assert_follows(&mut animator, "Knob", |time, _| {
        Mat4::from_translation(Vec3::Y * time.min(1.0))
    });
}

#[test]
fn a_scene_plays_it_on_a_piece_of_the_model_whether_or_not_it_is_streamed() {
    let keys = "events = [{ time = 1, name = 'open' }]
        nodes.Knob.keys = [{ time = 1, position = [0, 1, 0] }]";
    let object = format!(
        "[[objects]]\nmodel = 'door.glb'\nnode = 'Door'\nclip = {{ name = '{CLIP}', loop = false }}"
    );
    for stream in ["", "stream = {}\n"] {
        let project = project(DESKTOP, keys);
        project.write("a.scene.toml", format!("{stream}{object}"));
        project.cook();
        let assets = Assets::open(project.built("desktop")).unwrap();
        let (scene, mut objects) = (assets.load("a.scene.toml"), Objects::new());
        let mut world = MeshWorld::new(&assets, scene.clone());
        world.settle(&[Vec3::ZERO], &mut objects);
        if stream.is_empty() {
            objects.spawn_scene(&scene).unwrap();
        }
        let knob = objects.find("Knob").unwrap();
        let (start, mut names) = (objects.world_position(knob).unwrap(), Vec::new());
        for _ in 0..9 {
            objects.update(0.25);
            names.extend(objects.clip_events().map(|(_, event)| event.name().to_owned()));
        }
        assert_eq!(names, ["open"]);
        assert!((objects.world_position(knob).unwrap().distance(start) - 1.0).abs() < 1e-3);
    }
}

#[test]
fn shards_share_the_jobs_of_a_streamed_scene_that_plays_one() {
    let [plain, keyed] = ["static = false".into(), format!("clip = '{CLIP}'")].map(|key| {
        let project = project(DESKTOP, "nodes.Door.keys = [{ time = 1, scale = 2 }]");
        let object = "[[objects]]\nmodel = 'door.glb'\n";
        project.write("a.scene.toml", format!("stream = {{}}\n{object}{object}{key}"));
        let cache = format!("--remote-cache={}", project.path("cache").display());
        let run = project.run(&["cook", &cache, "--shard=0/1"]).success();
        let said = run.stdout + &run.stderr;
        said.lines().find(|line| line.starts_with("shard 0/1:")).unwrap().to_owned()
    });
    assert_eq!(plain, keyed);
}

#[test]
fn mv_rewrites_its_model() {
    let project = project(DESKTOP, "nodes.Door.keys = []");
    project.run(&["mv", "door.glb", "kit/gate.glb"]).success();
    assert!(fs::read_to_string(project.source(CLIP)).unwrap().contains("kit/gate.glb"));
    project.cook();
}

#[test]
fn other_engines_get_a_glb_with_the_paths_of_its_nodes_and_its_events() {
    let keys = "loop = true\nevents = [{ time = 0.5, name = 'click' }]
        nodes.Door.keys = [{ time = 1, rotation = [0, 30, 0] }]";
    let project = project("[platforms.web]\nlayout = 'files'\ntextures = 'rgba'", keys);
    project.cook();
    let file = fs::read(project.built("web").join(format!("{CLIP}.glb"))).unwrap();
    let glb = gltf::Gltf::from_slice(&file).unwrap();
    assert_eq!(Vec::from_iter(glb.nodes().filter_map(|node| node.name())), ["Frame", "Door"]);
    let json: Value = serde_json::from_slice(&gltf::Glb::from_slice(&file).unwrap().json).unwrap();
    let animation = &json["animations"][0];
    assert_eq!(animation["name"], "door");
    assert_eq!(animation["channels"][0]["target"], json!({"node": 1, "path": "rotation"}));
    assert_eq!(
        animation["extras"],
        json!({"loop": true, "events": [{"time": 0.5, "name": "click"}]})
    );
}

#[test]
fn a_mistake_is_named_with_its_line_and_its_remedy() {
    let project = project(DESKTOP, "");
    for (keys, words) in [
        ("nodes.Dor.keys = []", &["node-not-found", "did you mean `Door`?", ":2"][..]),
        ("nodes.Window.keys = []", &["it has `Frame`, `Door`, `Knob`"]),
        ("nodes.Door.keys = [{ time = 1 }, { time = 1 }]", &["not after", ":2"]),
        ("nodes.Door.keys = [{ time = 1, rotaton = [0, 1, 0] }]", &["did you mean `rotation`?"]),
        ("nodes.Door.keys = [{ time = 1, rotation = [0, 0, 0, 1] }]", &["not three numbers"]),
        ("nodes.Door.keys = [{ time = nan }]", &["not a time"]),
        ("nodes.Door = { pivot = 'botom', keys = [] }", &["did you mean `bottom`?"]),
        ("duration = 1\nnodes.Door.keys = [{ time = 2 }]", &["ends before the last key"]),
        ("nodes.Door.keys = []\nnodes.'rig:Door'.keys = []", &["are one node"]),
        (
            "nodes.Door = { pivot = [90, 0, 0], keys = [{ time = 900, rotation = [0, 1e6, 0] }] }",
            &["clip-too-large"],
        ),
    ] {
        project.write(CLIP, format!("model = 'door.glb'\n{keys}"));
        project.run(&["cook"]).exits_with(1).says(&[CLIP]).says(words);
    }
    project.write(CLIP, "model = 'dor.glb'");
    project.run(&["cook"]).exits_with(1).says(&["did you mean `door.glb`?"]);

    project.configure(&format!("{DESKTOP}[[rules]]\nmatch = '*.glb'\nmesh.merge = true"));
    project.write(CLIP, "model = 'door.glb'\nnodes.Door.keys = [{ time = 1, scale = 2 }]");
    project.run(&["cook"]).success().says(&["clip-moves-nothing", "mesh.merge"]);
}
