//! Scenes as one GLB.

use glam::Vec3;
use lodestone_testkit::Project;
use serde_json::json;

use super::{file, pipeline};
use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape},
    exported::{Exported, hausdorff},
    project,
};

const ROOM: &str = r#"
[[objects]]
name = "door"
model = "door.glb"
position = [0, 2, 0]
components.lock = { key = "brass" }

[[objects]]
parent = "door"
light = { color = [4, 2, 1], intensity = 5 }
"#;

const HOUSE: &str = r#"
[[objects]]
scene = "room.scene.toml"
position = [100, 0, 0]

[[objects]]
scene = "room.scene.toml"
scale = 3

[[objects]]
name = "attic"
scene = "room.scene.toml"
active = false

[[objects]]
model = "wall.glb"
position = [0, 0, -200]

[[objects]]
camera = { fov = 90 }
"#;

fn house(pipeline: &str, first_line: &str) -> Project {
    let (project, mut door) = (project(pipeline), Gltf::of(&Shape::quad()));
    project.write("wall.glb", door.glb());
    door.animate("open", 0, "translation", &[0.0, 1.0], &[[0.0; 3], [0.0, 0.0, 1.0]]);
    project.write("door.glb", door.glb());
    project.write("room.scene.toml", ROOM);
    project.write("house.scene.toml", format!("{first_line}\n{HOUSE}"));
    project.cook();
    project
}

#[test]
fn plain_and_streamed_scenes_are_placed_alike_by_export_and_as_files() {
    let quad = Shape::quad().positions.into_iter().map(Vec3::from);
    let places = [([100.0, 2.0, 0.0], 1.0), ([0.0, 6.0, 0.0], 3.0), ([0.0, 0.0, -200.0], 1.0)];
    let corners =
        places.map(|(at, scale)| quad.clone().map(move |point| Vec3::from(at) + point * scale));
    let expected: Vec<Vec3> = corners.into_iter().flatten().collect();
    for first_line in ["", "stream = { cell = 16 }"] {
        let exported = house(PIPELINE, first_line).export("house.scene.toml", "glb", &[]);
        for glb in [exported, file(&house(&pipeline(""), first_line), "house.scene.toml")] {
            let scene = Exported::parse(&glb);
            assert_eq!(scene.rest().0.len(), 6);
            assert!(hausdorff(&scene.rest().points(), &expected) < 1e-4);
            let counts = (scene.gltf.meshes().len(), scene.gltf.cameras().len());
            assert_eq!((counts, scene.gltf.lights().unwrap().len()), ((2, 1), 2));
        }
    }
}

#[test]
fn objects_keep_their_components_and_lights_and_move_apart() {
    let scene = Exported::of(&house(PIPELINE, ""), "house.scene.toml");
    let custom = json!({"model": "door.glb", "components": {"lock": {"key": "brass"}}});
    assert_eq!(scene.json["nodes"][scene.node("door")]["extras"], custom);
    let attic = &scene.json["nodes"][scene.node("attic")];
    assert_eq!(attic["extensions"]["KHR_node_visibility"]["visible"], false);
    let light = scene.gltf.lights().unwrap().next().unwrap();
    assert_eq!((light.color(), light.intensity()), ([1.0, 0.5, 0.25], 20.0));

    assert!(scene.gltf.animations().all(|clip| clip.name() == Some("door/open")));
    for (clip, reach) in [(0, 1.0), (1, 3.0)] {
        assert_near(scene.at(clip, 1.0).bounds().1, [101.0, 9.0, reach], 1e-4);
    }
}

#[test]
fn a_scene_that_expands_past_the_limit_is_refused() {
    let (project, mut crowd) = (project(PIPELINE), Gltf::of(&Shape::quad()));
    (0..5000).for_each(|_| _ = crowd.root(json!({"mesh": 0})));
    project.write("crowd.glb", crowd.glb());
    project.write("a.scene.toml", "[[objects]]\nmodel = \"crowd.glb\"\n".repeat(1000));
    project.cook();
    let run = project.run(&["export", "a.scene.toml", "-o", "a.glb"]);
    run.exits_with(1).says(&["export-too-large", "4194304 nodes", "split it"]);
}
