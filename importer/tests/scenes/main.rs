//! `*.scene.toml`, through the `importer` binary.

#[allow(dead_code)]
#[path = "../models/author.rs"]
mod author;
mod bakes;
mod cells;
mod city;
mod ids;
mod levels;
mod proxies;
mod rebuilds;

use glam::{Quat, Vec3};
use lodestone_formats::{
    AssetId,
    model::{Camera, LightShape},
    scene::Scene,
};
use lodestone_importer::Build;
use lodestone_testkit::{DESKTOP, Project};
use serde_json::json;

const SCENE: &str = "levels/town.scene.toml";

fn project(scene: &str) -> Project {
    let pipeline = format!("{DESKTOP}[[rules]]\nmatch = \"*.ogg\"\nimporter = \"raw\"\n");
    let project = Project::new(env!("CARGO_BIN_EXE_importer"), &pipeline);
    project.write("props/cart.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    project.write("take #2.ogg", "OggS");
    project.write("levels/yard.scene.toml", "[[objects]]\nmodel = \"../props/cart.obj\"\n");
    project.write(SCENE, scene);
    project
}

fn cooked(project: &Project) -> Scene {
    project.cook();
    let build = Build::open(project.built("desktop")).unwrap();
    Scene::from_blob(&build.blob(AssetId::of(SCENE)).unwrap()).unwrap()
}

#[test]
fn a_scene_needs_its_world_models_nested_scenes_and_what_its_components_name() {
    let project = project(
        r#"
        world = "pit.world.toml"

        [[objects]]
        name = "cart"
        model = "/props/cart.obj"
        position = [10, 16, 4]
        components.health = { max = 7, regrows = 0.5 }
        components.sounds = [{ asset = "../take #2.ogg" }, { asset = "/take #2.ogg", more = true }]

        [[objects]]
        scene = 'yard.scene.toml'
        active = false
        "#,
    );
    let world = "materials.rock = { color = [0.5, 0.5, 0.5] }\n[[layers]]\n\
                 box = { min = [0, 0, 0], max = [1, 1, 1], material = \"rock\" }\n";
    project.write("levels/pit.world.toml", world);
    let scene = cooked(&project);
    assert_eq!(scene.world, Some(AssetId::of("levels/pit.world.toml")));
    let [cart, yard] = &scene.objects[..] else {
        panic!("{scene:?}");
    };
    assert_eq!(cart.model, Some(AssetId::of("props/cart.obj")));
    assert_eq!(cart.transform.translation, [10.0, 16.0, 4.0]);
    let data: Vec<_> =
        cart.components.iter().map(|component| (&*component.name, &*component.json)).collect();
    let sounds = r#"["take #2.ogg",{"asset":"take #2.ogg","more":true}]"#;
    assert_eq!(data, [("health", r#"{"max":7,"regrows":0.5}"#), ("sounds", sounds)]);
    assert!(yard.inactive && !cart.inactive);

    let report = project.inspect(SCENE);
    let needs =
        ["levels/pit.world.toml", "levels/yard.scene.toml", "props/cart.obj", "take #2.ogg"];
    assert_eq!((&report["dependencies"], &report["objects"]), (&json!(needs), &json!(2)));

    project.write("props/cart.obj", "v 0 0 0\nv 2 0 0\nv 0 2 0\nf 1 2 3\n");
    project.cook();
    assert_eq!(project.inspect(SCENE)["hash"], report["hash"]);
}

#[test]
fn rotations_are_degrees_about_x_y_and_z_with_yaw_last() {
    let scene = cooked(&project(
        "objects = [
            { rotation = [0, 90, 0], scale = 2 },
            { rotation = [45, 90, 30], scale = [1, -2, 3] },
            { position = [1, 1, 1], look_at = [0, 2, 1] },
            { look_at = [0, -5, 0] },
        ]",
    ));
    let slope = Vec3::new(-1.0, 1.0, 0.0).normalize();
    for (object, expected) in scene.objects.iter().zip([Vec3::NEG_X, slope, slope, Vec3::NEG_Y]) {
        let forward = Quat::from_array(object.transform.rotation) * Vec3::NEG_Z;
        assert!(forward.abs_diff_eq(expected, 1e-6), "{forward}");
    }
    assert_eq!(scene.objects[0].transform.scale, [2.0; 3]);
    assert_eq!(scene.objects[1].transform.scale, [1.0, -2.0, 3.0]);
}

#[test]
fn parents_come_first_wherever_they_are_written() {
    let scene = cooked(&project(
        r#"objects = [
            { name = "first" },
            { name = "flame", parent = "lamp", light = { type = "spot", outer_angle = 90 } },
            { name = "lamp", parent = "post" },
            { name = "post", camera = { fov = 90 } },
        ]"#,
    ));
    let objects: Vec<_> =
        scene.objects.iter().map(|object| (&*object.name, object.parent)).collect();
    assert_eq!(objects, [("first", None), ("post", None), ("lamp", Some(1)), ("flame", Some(2))]);
    let right_angle = std::f32::consts::FRAC_PI_2;
    let (camera, light) = (scene.objects[1].camera, scene.objects[3].light.unwrap());
    assert!(matches!(camera, Some(Camera::Perspective { fov_y, .. }) if fov_y == right_angle));
    assert_eq!(light.shape, LightShape::Spot { inner: 0.0, outer: right_angle });
}

#[test]
fn a_mistake_is_shown_with_its_line_and_a_remedy() {
    let project = project("");
    let mistakes = [
        ("postion = [1, 2, 3]", "did you mean `position`"),
        ("position = [1, 2]", "three finite numbers"),
        ("rotation = [nan, 0, 0]", "three finite numbers"),
        ("scale = \"big\"", "one number, or three"),
        ("look_at = [0, 0, 0]", "other than `position`"),
        ("model = \"/props/crat.obj\"", "props/cart.obj"),
        ("model = \"/props/Cart.obj\"", "props/cart.obj"),
        ("model = \"../../../cart.obj\"", "outside the source folder"),
        ("model = \"\"", "empty"),
        ("parent = \"wel\"", "did you mean `well`"),
        ("parent = \"well\"", "its own ancestor"),
        ("light = { type = \"spott\" }", "did you mean `spot`"),
        ("light = { intensity = -1 }", "not negative"),
        ("light = { outer_angle = 30 }", "need `type = \"spot\"`"),
        ("camera = { fov = 180 }", "between 0 and 180"),
        ("camera = { fov = 50, view_height = 4 }", "not both"),
        ("camera = { view_height = 0 }", "above 0"),
        ("components.door = { asset = \"gone.ogg\" }", "gone.ogg"),
        ("model = \"props/cart.obj\"", "did you mean `/props/cart.obj`?"),
        ("components.door = { speed = inf }", "finite"),
    ];
    for (line, remedy) in mistakes {
        project.write(SCENE, format!("[[objects]]\nname = \"well\"\n{line}\n"));
        project.run(&["cook"]).exits_with(1).says(&[SCENE, line, remedy]);
    }
}

#[test]
fn the_wrong_kind_an_ambiguous_parent_and_nesting_in_a_circle_are_refused() {
    let project = project("");
    let faults = [
        ("objects = [{ model = 'yard.scene.toml' }]", "levels/yard.scene.toml"),
        ("objects = [{ name = 'a' }, { name = 'a' }, { parent = 'a' }]", "2 objects"),
        ("objects = [{ scene = 'town.scene.toml' }]", "cycle"),
    ];
    for (scene, cause) in faults {
        project.write(SCENE, scene);
        project.run(&["cook"]).exits_with(1).says(&[SCENE, cause]);
    }
}

#[test]
fn scenes_can_lead_to_each_other_and_ship_together_without_loading_together() {
    let exit = |to: &str| format!("[[objects]]\ncomponents.exit.to.lazy_asset = \"{to}\"\n");
    let project = project(&exit("pit.scene.toml"));
    project.write("levels/pit.scene.toml", exit("town.scene.toml"));
    project.configure(&format!("ignore = ['*.ogg']\n{DESKTOP}roots = [\"{SCENE}\"]\n"));
    let json = &cooked(&project).objects[0].components[0].json;
    assert_eq!(json, r#"{"to":"levels/pit.scene.toml"}"#);
    assert_eq!(project.list().len(), 2);
    assert_eq!(project.inspect(SCENE)["streamed_dependencies"], 1);
}

#[test]
fn a_long_scene_keeps_its_parents_its_strings_and_the_lines_of_its_errors() {
    let filler = "[[objects]]\nparent = \"last\"\n".repeat(5000);
    let note = "[[objects]]\n".repeat(20_000);
    let text = format!(
        "{filler}[[objects]]\nname = \"last\"\n[objects.components]\nnote = '''\n{note}'''\n{filler}"
    );
    let objects = cooked(&project(&text)).objects;
    assert_eq!(objects.len(), 10_001);
    assert!(objects[1..].iter().all(|object| object.parent == Some(0)));
    assert_eq!(objects[0].components[0].json, json!(note).to_string());

    let line = (text.lines().count() + 2).to_string();
    for mistake in ["nmae = 1", "parent = \"none\"", "scale = [1]", "model = \"none.glb\""] {
        let project = project(&format!("{text}[[objects]]\n{mistake}\n"));
        project.run(&["cook"]).exits_with(1).says(&[&line, mistake]);
    }
}

#[test]
fn a_long_array_of_objects_is_read_whole_and_keeps_the_lines_of_its_errors() {
    let rows = (0..5000).map(|x| format!("  {{ name = 'a, ]', position = [{x}, 0, 0] }}, # ,]\n"));
    let rows: String = rows.collect();
    let objects = cooked(&project(&format!("objects = [\n{rows}]\n"))).objects;
    assert!(objects.iter().map(|object| object.transform.translation[0] as u32).eq(0..5000));

    for mistake in ["{ nmae = 1 }", "{ scale = [1] }"] {
        let project = project(&format!("objects = [\n{rows}{mistake}\n]\n"));
        project.run(&["cook"]).exits_with(1).says(&["5002", mistake]);
    }
}

#[test]
fn the_scene_whose_nesting_passes_the_limit_fails_alone() {
    let project = project("[[objects]]\n");
    project.write("0.scene.toml", "[[objects]]\n".repeat(1000));
    for depth in 1..3 {
        let object = format!("[[objects]]\nscene = \"{}.scene.toml\"\n", depth - 1);
        project.write(&format!("{depth}.scene.toml"), object.repeat(1000));
    }
    for _ in 0..2 {
        let run = project.run(&["cook", "--keep-going"]).exits_with(1);
        run.says(&["2.scene.toml", "1001001000 objects", "16777216"]);
    }
    assert_eq!(project.inspect("1.scene.toml")["objects"], 1000);
    project.write("1.scene.toml", "[[objects]]\nscene = \"0.scene.toml\"\n");
    project.cook();
}
