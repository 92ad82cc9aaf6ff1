//! The brightness of lights, whose unit depends on the exporter.

use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::{
    PIPELINE,
    author::Gltf,
    codes, cooked,
    exported::Exported,
    materials::looks::{assert_number, cook_case},
    with_rule,
};

/// The intensities of a model's lights.
fn intensities(project: &Project, model: &str) -> Vec<Value> {
    let json = Exported::of(project, model).json;
    let lights = json["extensions"]["KHR_lights_punctual"]["lights"].as_array();
    lights.unwrap().iter().map(|light| light["intensity"].clone()).collect()
}

#[test]
fn blenders_default_lamp_gives_what_1000_watts_do() {
    let at_one_metre = 1000.0 / (4.0 * std::f64::consts::PI);
    let (project, _) = cook_case("blender-default-lamp", PIPELINE);
    assert_number(&intensities(&project, "level.glb")[0], at_one_metre);
    project.configure(&with_rule("model = { light_scale = 0.5 }"));
    project.cook();
    assert_number(&intensities(&project, "level.glb")[0], at_one_metre / 2.0);
}

#[test]
fn only_lights_in_blenders_units_are_converted() {
    let sphere = 4.0 * std::f64::consts::PI;
    let (old, new) = ("Khronos glTF Blender I/O v1.6.16", "Khronos glTF Blender I/O v4.2.57");
    for (generator, kind, written, expected) in [
        (new, "directional", 3.0 * 683.0, 3.0),
        (new, "point", 123.456_789 * 683.0 / sphere, 123.456_789 / sphere),
        // The exporter's other two modes.
        (new, "point", 1000.0 / sphere, 1000.0 / sphere),
        (new, "point", 100.0, 100.0),
        // Faint lights in all three modes.
        (new, "point", 0.8 * 683.0 / sphere, 0.8 / sphere),
        (new, "directional", 0.05 * 683.0, 0.05),
        (new, "point", 10.0 / sphere, 10.0 / sphere),
        (new, "directional", 3.0, 3.0),
        (old, "point", 1000.0, 1000.0 / sphere),
        (old, "directional", 3.0, 3.0),
        ("gltfpack 0.22", "point", 100.0 * 683.0 / sphere, 100.0 / sphere),
        ("", "point", 800.0, 800.0),
        ("", "directional", 1000.0, 1000.0),
    ] {
        let project = cooked(&lamp(generator, kind, written), PIPELINE);
        assert_number(&intensities(&project, "a.glb")[0], expected);
        assert_eq!(codes(&project.cook()), [""; 0]);
    }

    let unclear = lamp(new, "point", 12.345_67);
    assert_eq!(codes(&cooked(&unclear, PIPELINE).cook()), ["light-ambiguous"]);
    let settled = cooked(&unclear, &with_rule("model = { light_scale = 1 }"));
    assert_eq!(codes(&settled.cook()), [""; 0]);
}

fn lamp(generator: &str, kind: &str, intensity: f64) -> Gltf {
    let mut gltf = Gltf::new();
    gltf.json["asset"]["generator"] = generator.into();
    let lights = json!({"lights": [{"type": kind, "intensity": intensity}]});
    gltf.json["extensions"] = json!({"KHR_lights_punctual": lights});
    gltf.root(json!({"extensions": {"KHR_lights_punctual": {"light": 0}}}));
    gltf
}
