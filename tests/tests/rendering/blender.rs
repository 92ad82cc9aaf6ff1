//! Scenes that Blender has exported in every format. `scripts/check-looks` makes them and runs these.

use std::{fs, path::PathBuf};

use lodestone_runtime::{
    Model,
    glam::{Mat4, Quat, Vec3},
    render::{Camera, DrawList, ToneMap},
};
use lodestone_tests::{DESKTOP, Picture, Studio, studio};
use serde_json::Value;

use crate::rig::Rig;

/// The exports of one version of Blender, cooked.
struct Exports {
    version: String,
    /// What `scripts/looks/make_scenes.py` lists.
    scenes: Value,
    rig: Rig,
    _project: Studio,
}

fn all_exports() -> Vec<Exports> {
    let root =
        PathBuf::from(std::env::var_os("LODESTONE_LOOKS").expect("LODESTONE_LOOKS is not set"));
    let folders = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path());
    let all: Vec<Exports> = folders
        .map(|folder| {
            let project = studio!(DESKTOP);
            project.copy(&folder, "");
            project.cook();
            Exports {
                version: folder.file_name().unwrap().display().to_string(),
                scenes: serde_json::from_slice(&fs::read(folder.join("scenes.json")).unwrap())
                    .unwrap(),
                rig: Rig::open(&project.built("desktop")),
                _project: project,
            }
        })
        .collect();
    assert!(!all.is_empty());
    all
}

impl Exports {
    fn scenes(&self, group: &str) -> Vec<(String, Value)> {
        let scenes = self.scenes[group].as_object().unwrap();
        assert!(!scenes.is_empty());
        scenes.clone().into_iter().collect()
    }

    /// A model in the studio, from the front and from behind. Its card fills both frames.
    fn views(&mut self, name: &str) -> [Picture; 2] {
        self.rig.settings.tone_map = ToneMap::Neutral;
        self.rig.size = [96; 2];
        let model = self.rig.assets.load::<Model>(name);
        [1.0, -1.0].map(|side| {
            let mut camera = Camera::looking_at(Vec3::new(0.0, 0.0, 4.0 * side), Vec3::ZERO);
            camera.fov_y = 2.0 * 0.25f32.atan();
            let mut list = DrawList::new(camera);
            list.studio().model(&model, Mat4::IDENTITY);
            self.rig.draw(&list)
        })
    }

    /// The mean linear light of a model under its own lamps, through its own camera.
    fn mean_light(&mut self, name: &str) -> f32 {
        let model = self.rig.assets.load::<Model>(name);
        let loaded = model.wait().unwrap();
        let mut nodes = loaded.descriptor().nodes.iter();
        let node = nodes.find(|node| node.camera.is_some()).unwrap();
        let place = Mat4::from_rotation_translation(
            Quat::from_array(node.transform.rotation),
            node.transform.translation.into(),
        );
        let mut list = DrawList::new(Camera::placed(node.camera.unwrap(), place));
        list.model(&model, Mat4::IDENTITY);
        let picture = self.rig.draw(&list);
        let linear = |level: u8| match f32::from(level) / 255.0 {
            dark if dark <= 0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        };
        let values: Vec<f32> = picture.pixels().flatten().map(linear).collect();
        values.iter().sum::<f32>() / values.len() as f32
    }
}

fn files(scene: &Value) -> impl Iterator<Item = &str> {
    let files = scene["files"].as_array().unwrap().iter();
    files.map(|file| file.as_str().unwrap())
}

/// The larger of the two views' mean differences, in levels.
fn difference(a: &[Picture; 2], b: &[Picture; 2]) -> f32 {
    a[0].difference(&b[0]).max(a[1].difference(&b[1]))
}

#[test]
#[ignore = "needs scripts/check-looks"]
fn a_material_looks_the_same_from_every_format() {
    let mut faults = Vec::new();
    for mut exports in all_exports() {
        let plain = exports.views("plain/a.glb");
        for (name, scene) in exports.scenes("materials") {
            let reference = exports.views(&format!("{}/a.glb", scene["like"].as_str().unwrap()));
            let mut row = format!("{} {name}:", exports.version);
            if scene["shows"] == true && difference(&reference, &plain) <= 2.0 {
                faults.push(format!("{row} the feature is too faint to be tested"));
            }
            for file in files(&scene) {
                let levels = difference(&exports.views(&format!("{name}/{file}")), &reference);
                if levels > 2.0 {
                    faults.push(format!("{} {name}/{file}: {levels:.1} levels", exports.version));
                }
                row += &format!(" {file} {levels:.2}");
            }
            println!("{row}");
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
#[ignore = "needs scripts/check-looks"]
fn a_lamp_is_within_a_stop_of_cycles() {
    for mut exports in all_exports() {
        for (name, scene) in exports.scenes("lights") {
            for file in files(&scene) {
                let light = exports.mean_light(&format!("{name}/{file}"));
                let stops = (light / scene["cycles"].as_f64().unwrap() as f32).log2();
                println!("{} {name}/{file}: {stops:+.2} stops", exports.version);
                assert!(stops.abs() < 1.0, "{name}/{file} is {stops} stops off");
            }
        }
    }
}
