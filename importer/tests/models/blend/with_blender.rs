//! The files of scripts/blender/make_sources.py, cooked by the Blender that saved them.

use std::{collections::BTreeMap, env, f32::consts::PI, path::Path};

use glam::{Mat4, Quat, Vec3};
use lodestone_importer::{
    Build,
    formats::{
        AssetId,
        mesh::Mesh,
        model::{Model, Node},
    },
};
use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::{PIPELINE, assert_near, codes, project};

/// A project in which only a rule for `source` asks for any file.
fn project_of(source: &str) -> Project {
    let project =
        project(&format!("{PIPELINE}[[rules]]\nmatch = \"{source}\"\nimporter = \"blend\""));
    let sources = env::var_os("LODESTONE_BLEND_SOURCES").expect("run scripts/check-blender");
    project.copy(Path::new(&sources), "");
    project
}

struct Level {
    build: Build,
    model: Model,
}

impl Level {
    fn of(project: &Project, name: &str) -> Self {
        let build = Build::open(project.built("desktop")).unwrap();
        Self { model: Model::from_blob(&build.blob(AssetId::of(name)).unwrap()).unwrap(), build }
    }

    fn all(&self, name: &str) -> Vec<&Node> {
        self.model.nodes.iter().filter(|node| node.name == name).collect()
    }

    #[track_caller]
    fn one(&self, name: &str) -> &Node {
        assert_eq!(self.all(name).len(), 1, "{name}");
        self.all(name)[0]
    }

    fn matrix(&self, node: &Node) -> Mat4 {
        let (own, parent) =
            (node.transform, node.parent.map(|parent| &self.model.nodes[parent as usize]));
        let rotation = Quat::from_array(own.rotation);
        let own = Mat4::from_scale_rotation_translation(
            own.scale.into(),
            rotation,
            own.translation.into(),
        );
        parent.map_or(own, |parent| self.matrix(parent) * own)
    }

    fn position(&self, node: &Node) -> Vec3 {
        self.matrix(node).w_axis.truncate()
    }

    fn mesh(&self, node: &Node) -> Mesh {
        let part = &self.model.meshes[node.mesh.as_ref().unwrap().mesh as usize];
        Mesh::from_blob(&self.build.blob(part.asset).unwrap()).unwrap()
    }

    /// How many cubes its triangles come to.
    fn cubes(&self, node: &Node) -> u32 {
        self.mesh(node).lods[0].index_count / 36
    }
}

fn dependencies(project: &Project, name: &str) -> Vec<String> {
    let rows = project.list();
    let row = rows.iter().find(|row| row["name"] == name).unwrap();
    serde_json::from_value(row["dependencies"].clone()).unwrap()
}

#[test]
#[ignore = "needs scripts/check-blender"]
fn a_level_has_what_blender_renders_and_its_colliders() {
    let project = project_of("level.blend");
    assert_eq!(codes(&project.cook()), [""; 0]);
    let level = Level::of(&project, "level.blend");

    // Blender's Z is up, and its Y points away.
    let crates = level.all("Crate");
    assert_eq!(crates.len(), 2);
    assert_near(level.position(crates[0]), [-2.0, 0.5, 0.0], 1e-5);
    assert_near(level.position(crates[1]), [2.0, 0.5, 0.0], 1e-5);
    assert_near(level.position(level.one("Spare")), [-4.0, 1.0, 0.0], 1e-5);
    assert_near(level.position(level.one("Tag")), [-4.0, 2.0, 0.0], 1e-5);
    for hidden in ["Cutter", "Sketch", "Pillar"] {
        assert!(level.all(hidden).is_empty(), "{hidden}");
    }

    let arrays = ["RowA", "Unseen", "Face", "Locked"].map(|name| level.cubes(level.one(name)));
    assert_eq!(arrays, [3, 2, 2, 1]);
    assert_eq!(level.one("RowA").mesh, level.one("RowB").mesh);
    let own = level.one("Own").mesh.as_ref().unwrap().materials[0];
    assert_eq!(level.model.materials[own as usize].name, "Own");
    assert_eq!(level.mesh(level.one("Face")).morph_targets.len(), 1);
    assert!(level.cubes(level.one("Sign")) > 0);
    let studs = level.all("Stud");
    assert_eq!((studs.len(), &level.one("Corners").mesh), (8, &None));
    assert_near(
        studs.iter().map(|stud| level.position(stud)).sum::<Vec3>() / 8.0,
        [8.0, 0.0, -8.0],
        1e-5,
    );

    // Each copy of the puppet bends with its own bone.
    let bodies = level.all("Body");
    assert_eq!(bodies.len(), 2);
    for body in bodies {
        let skin = &level.model.skins[body.mesh.as_ref().unwrap().skin.unwrap() as usize];
        let joint = &level.model.nodes[skin.joints[0] as usize];
        assert_near(level.position(joint), level.position(body), 1e-5);
        assert_eq!(level.cubes(body), 2);
    }
    let clip = project.inspect("level.blend#animation/Rise");
    assert_eq!(clip["events"], json!([{"name": "halfway", "time": 1.0}]));

    let lamps =
        [("Point", 683.0 / (4.0 * PI)), ("Sun", 2.0), ("Spot", 25.0 / PI), ("Area", 50.0 / PI)];
    for (name, intensity) in lamps {
        let lamp = level.one(name);
        assert!((lamp.light.unwrap().intensity / intensity - 1.0).abs() < 1e-5, "{name}");
        assert_near(level.matrix(lamp).transform_vector3(Vec3::NEG_Z), Vec3::NEG_Y, 1e-5);
    }
    assert!(level.one("Camera").camera.is_some());

    // Neither the script nor the driver has run, and the driver has kept its value.
    assert_near(level.position(level.one("Start")), [1.0, 3.0, -2.0], 1e-5);
    let team = &level.one("Start").components[0];
    assert_eq!((&*team.name, &*team.json), ("team", r#"{"size":4}"#));

    let shapes = project.inspect("level.blend#collision")["shapes"].clone();
    let mut types = BTreeMap::<String, u32>::new();
    for shape in shapes.as_array().unwrap() {
        *types.entry(shape["type"].as_str().unwrap().into()).or_default() += 1;
    }
    assert_eq!(json!(types), json!({"box": 2, "mesh": 1, "sphere": 1}));
    assert!(
        ["Ball", "Fence-colonly"]
            .iter()
            .flat_map(|name| level.all(name))
            .all(|node| node.mesh.is_none())
    );
}

#[test]
#[ignore = "needs scripts/check-blender"]
fn a_scene_shows_the_librarys_own_pieces_and_the_projects_own_images() {
    let project = project_of("none");
    project.configure(PIPELINE);
    project.write("a.scene.toml", "[[objects]]\nscene = \"level.blend\"");
    assert_eq!(project.cook()["skipped"], json!({".blend": 1}));

    let mut reached = vec![String::from("a.scene.toml")];
    for _ in ["the level", "its pieces", "their parts"] {
        reached = reached.iter().flat_map(|name| dependencies(&project, name)).collect();
    }
    let paints = ["kit/kit.blend", "level.blend"].map(|file| format!("{file}#material/Paint"));
    assert_eq!(paints.map(|paint| reached.contains(&paint)), [true, false], "{reached:?}");
    assert_eq!(dependencies(&project, "kit/kit.blend#material/Paint"), ["maps/red.png#color"]);
    let packed = project.export("level.blend#texture/packed/color", "png", &[]);
    assert_eq!(image::load_from_memory(&packed).unwrap().to_rgb8()[(0, 0)].0, [0, 255, 0]);
    let level = Level::of(&project, "level.blend");
    assert_eq!(level.all("Crate")[0].components[0].json, "\"maps/red.png\"");

    // Blender gives the same bytes again.
    let rechecked: Value = project.run(&["cook", "--recheck", "--json"]).success().json();
    assert_eq!(codes(&rechecked), [""; 0]);
}

#[test]
#[ignore = "needs scripts/check-blender"]
fn images_are_found_by_the_paths_of_another_machine() {
    let project = project_of("travelled.blend");
    assert_eq!(codes(&project.cook()), ["texture-not-found", "texture-relocated"]);
    let maps = ["Windows", "Absolute", "Lost"];
    let maps = maps
        .map(|name| dependencies(&project, &format!("travelled.blend#material/{name}")).concat());
    assert_eq!(maps, ["maps/red.png#color", "maps/rough.png#color", ""]);
}

#[test]
#[ignore = "needs scripts/check-blender"]
fn a_library_that_is_gone_or_lacks_what_is_linked_is_an_error() {
    let project = project_of("kit/kit.blend");
    project.copy(&project.source("travelled.blend"), "kit/paints.blend");
    project.run(&["cook"]).exits_with(1).says(&["blend-link-missing", "material \"Paint\""]);
    std::fs::remove_file(project.source("kit/paints.blend")).unwrap();
    project.run(&["cook"]).exits_with(1).says(&["file-not-found", "paints.blend"]);
}
