//! Materials from glTF and from `*.material.toml`.

use lodestone_formats::{
    AssetId,
    material::{Material, Wrap},
};
use lodestone_importer::Build;
use serde_json::{Value, json};

use crate::{
    PIPELINE,
    author::{Gltf, Shape, png},
    codes, cooked,
    exported::Exported,
    project, round_trip, with_rule,
};

#[test]
fn each_slot_keeps_its_own_transform_uv_set_and_sampler() {
    let info = |slot: u32| {
        let transform =
            json!({"offset": [f64::from(slot), 0.5], "rotation": 0.25, "scale": [2.0, 4.0]});
        json!({"index": slot, "texCoord": slot % 2, "extensions": {"KHR_texture_transform": transform}})
    };
    let mut gltf = Gltf::with_material(json!({
        "pbrMetallicRoughness": {"baseColorTexture": info(0), "metallicRoughnessTexture": info(1)},
        "normalTexture": info(2), "occlusionTexture": info(3), "emissiveTexture": info(4),
    }));
    for (slot, minify) in [9728, 9729, 9984, 9985, 9986].into_iter().enumerate() {
        gltf.embedded_texture(&png([128, 128, 255, 255]));
        let sampler = json!({"magFilter": 9728 + slot % 2, "minFilter": minify, "wrapS": 33071, "wrapT": 33648});
        gltf.json["textures"][slot]["sampler"] = gltf.push("samplers", sampler).into();
    }
    let json = round_trip(&gltf).json;
    for path in [
        "pbrMetallicRoughness/baseColorTexture",
        "pbrMetallicRoughness/metallicRoughnessTexture",
        "normalTexture",
        "occlusionTexture",
        "emissiveTexture",
    ] {
        let [found, source] = [&json, &gltf.json].map(|root| {
            let info = root.pointer(&format!("/materials/0/{path}")).unwrap();
            let follow =
                |list: &str, index: &Value| root[list][index.as_u64().unwrap() as usize].clone();
            let sampler = follow("samplers", &follow("textures", &info["index"])["sampler"]);
            (&info["texCoord"], &info["extensions"], sampler)
        });
        assert_eq!(found, source, "{path}");
    }
}

#[test]
fn alpha_sides_unlit_and_emissive_strength_are_read() {
    let extensions = json!({"KHR_materials_unlit": {}, "KHR_materials_emissive_strength": {"emissiveStrength": 8}});
    let gltf = Gltf::with_material(json!({
        "alphaMode": "MASK", "alphaCutoff": 0.3, "doubleSided": true, "emissiveFactor": [1, 0.5, 0], "extensions": extensions,
    }));
    let found = cooked(&gltf, PIPELINE).inspect("a.glb#material/0");
    for (key, expected) in [
        ("alpha", json!("mask")),
        ("alpha_cutoff", json!(0.3)),
        ("double_sided", json!(true)),
        ("unlit", json!(true)),
        ("emissive", json!([8.0, 4.0, 0.0])),
    ] {
        assert_eq!(found[key], expected);
    }
}

#[test]
fn specular_glossiness_factors_become_a_metal_or_a_dielectric() {
    for (diffuse, specular, color, metallic) in [
        ([0.0; 3], [1.0, 0.75, 0.25], [1.0, 0.75, 0.25], 1.0),
        ([0.5, 0.25, 0.0], [0.04; 3], [0.5, 0.25, 0.0], 0.0),
    ] {
        let glossy = json!({"diffuseFactor": [diffuse[0], diffuse[1], diffuse[2], 1], "specularFactor": specular, "glossinessFactor": 0.75});
        let gltf = Gltf::with_material(
            json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": glossy}}),
        );
        let found = cooked(&gltf, PIPELINE).inspect("a.glb#material/0");
        let near =
            |value: &Value, expected: f64| (value.as_f64().unwrap() - expected).abs() < 0.005;
        assert!((0..3).all(|channel| near(&found["color"][channel], color[channel])), "{found}");
        assert!(near(&found["metallic"], metallic) && near(&found["roughness"], 0.25), "{found}");
    }
}

#[test]
fn an_unsupported_material_extension_warns_and_falls_back_even_if_required() {
    let mut gltf = Gltf::with_material(
        json!({"pbrMetallicRoughness": {"roughnessFactor": 0.5}, "extensions": {"KHR_materials_sheen": {}}}),
    );
    gltf.json["extensionsRequired"] = json!(["KHR_materials_sheen"]);
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(codes(&project.cook()), ["extension-ignored"]);
    assert_eq!(project.inspect("a.glb#material/0")["roughness"], 0.5);
}

#[test]
fn glass_coats_and_other_layers_are_cooked_and_exported_whole() {
    let mut gltf = Gltf::with_material(json!({}));
    let coat = json!({"index": gltf.linked_texture("coat.png")});
    let layers = json!({
        "KHR_materials_anisotropy": {"anisotropyStrength": 0.6, "anisotropyRotation": -1.5},
        "KHR_materials_clearcoat": {"clearcoatFactor": 0.5, "clearcoatRoughnessFactor": 0.25},
        "KHR_materials_diffuse_transmission":
            {"diffuseTransmissionFactor": 0.3, "diffuseTransmissionColorFactor": [0.1, 0.2, 0.3]},
        "KHR_materials_dispersion": {"dispersion": 0.36},
        "KHR_materials_ior": {"ior": 2.42},
        "KHR_materials_iridescence": {
            "iridescenceFactor": 0.7, "iridescenceIor": 1.8,
            "iridescenceThicknessMinimum": 200.5, "iridescenceThicknessMaximum": 800.5,
        },
        "KHR_materials_sheen": {"sheenColorFactor": [0.4, 0.5, 0.6], "sheenRoughnessFactor": 0.8},
        "KHR_materials_specular": {"specularFactor": 0.9, "specularColorFactor": [2.5, 0.5, 0.25]},
        "KHR_materials_transmission": {"transmissionFactor": 0.75},
        "KHR_materials_volume":
            {"thicknessFactor": 1.5, "attenuationDistance": 0.2, "attenuationColor": [0.7, 0.8, 0.9]},
    });
    let project = project(PIPELINE);
    project.write("coat.png", png([200, 100, 0, 255]));
    let mut with = |layers: Value| {
        gltf.json["materials"][0]["extensions"] = layers;
        project.write("a.glb", gltf.glb());
    };
    with(layers.clone());
    project.cook();
    assert_eq!(Exported::of(&project, "a.glb").json["materials"][0]["extensions"], layers);

    // What exporters write for no limit, a factor out of range, and a map.
    for distance in [Value::Null, json!(0), json!(1e300)] {
        with(json!({
            "KHR_materials_volume": {"attenuationDistance": distance},
            "KHR_materials_clearcoat": {"clearcoatFactor": 3, "clearcoatTexture": coat},
        }));
        project.cook();
        let found = &project.inspect("a.glb#material/0")["layers"];
        assert_eq!(*found, json!({"clearcoatFactor": 1.0, "clearcoatTexture": "coat.png#data"}));
    }
    with(json!({"KHR_materials_sheen": {"sheenColorFactor": 1}}));
    project
        .run(&["cook"])
        .exits_with(1)
        .says(&["sheenColorFactor of its KHR_materials_sheen must be three numbers"]);
}

#[test]
fn a_rule_replaces_a_material_by_a_file_that_packs_separate_maps() {
    let mut gltf = Gltf::with_material(json!({"name": "Wood", "emissiveTexture": {"index": 0}}));
    gltf.linked_texture("C:/lost.png");
    gltf.push("materials", json!({"name": "Iron"}));
    gltf.show("nail", &Shape::quad(), Some(1));
    let project =
        project(&with_rule("model = { materials = { Wood = \"looks/oak.material.toml\" } }"));
    project.write("a.glb", gltf.glb());
    for (name, grey) in [("color", 200), ("metal", 40), ("gloss", 55), ("holes", 0)] {
        project.write(&format!("looks/{name}.png"), png([grey, grey, grey, 255]));
    }
    project.write(
        "looks/oak.material.toml",
        "color = [0.5, 0.5, 1]\n[textures]\ncolor = { file = \"color.png\", scale = [2, 2] }\nmetallic = \"metal.png\"\nglossiness = \"/looks/gloss.png\"\nopacity = \"holes.png\"\n",
    );
    assert_eq!(
        codes(&project.cook()),
        [""; 0],
        "the replaced material's texture is not looked for"
    );

    let needs = project.inspect("a.glb")["dependencies"].to_string();
    assert!(
        needs.contains("looks/oak.material.toml")
            && needs.contains("#material/Iron")
            && !needs.contains("#material/Wood")
    );
    let exported = Exported::of(&project, "a.glb");
    let (material, pbr) =
        (&exported.json["materials"][0], &exported.json["materials"][0]["pbrMetallicRoughness"]);
    assert_eq!(
        (&material["alphaMode"], &pbr["baseColorFactor"]),
        (&json!("MASK"), &json!([0.5, 0.5, 1.0, 1.0]))
    );
    assert_eq!(exported.base_texel()[3], 0);
    assert_eq!(exported.image(&pbr["metallicRoughnessTexture"])[(0, 0)].0[1..3], [200, 40]);
}

#[test]
fn a_misspelt_material_name_in_a_rule_warns() {
    let project = project(&with_rule(
        "model = { materials = { oak_wood = \"a.material.toml\", Stone = \"a.material.toml\" } }",
    ));
    project.write("a.glb", Gltf::with_material(json!({"name": "OakWood"})).glb());
    project.write("a.material.toml", "unlit = true");
    assert_eq!(codes(&project.cook()), ["material-not-found", "setting-unused"]);
}

const WATER: &str = "#include <material>
override FOAM: bool;
override WAVES = 1u;
override DEPTH = 1.0;
struct Parameters { speed: f32, tint: vec3f, foam: Mapping }
var foam_sampler: sampler;
var<uniform> parameters: Parameters;
var foam: texture_2d<f32>;
fn vertex(in: Vertex) -> Vertex {
    _ = textureSampleLevel(foam, foam_sampler, in.uv, 0.0);
    return in;
}
";

#[test]
fn a_material_that_does_not_fit_its_shader_is_told_how() {
    let good = "[shader]\nfile = \"water.wgsl\"\ndefines = { FOAM = true }\n\
                parameters = { speed = 2, tint = [0, 0.5, 1] }\ntextures = { foam = \"foam.png\" }";
    let project = project(PIPELINE);
    project.write("foam.png", png([9; 4]));
    for (from, to, words) in [
        ("speed =", "sped =", &["toml:4", "did you mean `speed`?"][..]),
        ("speed = 2,", "", &["toml:2", "needs `speed`"]),
        ("0.5, 1]", "1]", &["toml:4", "a list of 3"]),
        ("FOAM = true", "FOAM = 1", &["toml:3", "true or false"]),
        ("FOAM = true", "", &["needs `FOAM`"]),
        ("true }", "true, WAVES = -1 }", &["`u32`"]),
        ("{ foam =", "{ froth =", &["toml:5", "textures"]),
        ("fn vertex", "fn vortex", &["not a shader for materials"]),
        ("in: Vertex", "in: Vertex, t: f32", &["wgsl:9", "cannot call"]),
        (
            "Level(foam, foam_sampler, in.uv, 0.0",
            "(foam, foam_sampler, in.uv",
            &["textureSampleLevel"],
        ),
        ("var foam:", "@group(0) @binding(0) var foam:", &["wgsl:8", "leave out"]),
        ("var foam_s", "var other: sampler; var foam_s", &["wgsl:6", "`other`"]),
        ("speed: f32", "speed: u32", &["wgsl:7", "`speed`"]),
        ("<material>", "<materials>", &["wgsl:1", "#include <material>"]),
    ] {
        project.write("water.wgsl", WATER.replace(from, to));
        project.write("water.material.toml", good.replace(from, to));
        project.run(&["cook"]).exits_with(1).says(words);
    }
    project.write("water.wgsl", WATER);
    project.write("water.material.toml", good);
    project.cook();
    let text = String::from_utf8(project.export("water.wgsl", "wgsl", &[])).unwrap();
    assert!(text.contains("\nvar<uniform> parameters"), "{text}");
}

#[test]
fn a_material_file_names_a_shader_with_its_inputs() {
    let project = project(PIPELINE);
    project.write("water.wgsl", WATER);
    project.write("foam.png", png([9; 4]));
    project.write(
        "water.material.toml",
        "[shader]\nfile = \"water.wgsl\"\ndefines = { FOAM = true, WAVES = 3, DEPTH = 2.0 }\nparameters = { speed = 2, tint = [0, 0.5, 1] }\ntextures = { foam = { file = \"foam.png\", role = \"mask\", wrap = \"mirror\" } }\n",
    );
    project.cook();
    let build = Build::open(project.built("desktop")).unwrap();
    let material = Material::from_blob(&build.blob(AssetId::of("water.material.toml")).unwrap());
    let shader = material.unwrap().shader.unwrap();
    assert_eq!(shader.shader, AssetId::of("water.wgsl"));
    assert_eq!(json!(shader.defines), json!([["DEPTH", "2.0"], ["FOAM", "true"], ["WAVES", "3"]]));
    assert_eq!(json!(shader.parameters), json!([["speed", [2.0]], ["tint", [0.0, 0.5, 1.0]]]));
    assert_eq!(shader.textures[0].1.sampler.wrap, [Wrap::Mirror; 2]);
    assert_eq!(project.inspect("water.material.toml")["dependencies"].as_array().unwrap().len(), 2);
}

#[test]
fn mistakes_in_a_material_file_show_their_line() {
    for (text, words) in [
        ("unlit = true\nroughnes = 0.5", &["roughness"][..]),
        ("unlit = true\ncolor = [255, 128, 0]", &["from 0 to 1"]),
        ("alpha = \"blend\"\nalpha_cutoff = 0.5", &["mask"]),
        ("[textures]\ncolor = \"wod.png\"", &["wod.png", "wood.png"]),
        ("[textures]\ncolor = { file = \"wood.png\", warp = \"clamp\" }", &["wrap"]),
    ] {
        let project = project(PIPELINE);
        project.write("wood.png", png([255; 4]));
        project.write("a.material.toml", text);
        project.run(&["cook"]).exits_with(1).says(&["a.material.toml:2"]).says(words);
    }
}

#[test]
fn a_rule_that_sets_a_textures_wrap_sets_the_sampler_of_its_materials() {
    let project = project(PIPELINE);
    project.write("tile.png", crate::author::encode(&image::RgbaImage::new(30, 30)));
    project.write("a.material.toml", "textures.color = \"tile.png\"");
    let wrap = || {
        project.cook();
        let build = Build::open(project.built("desktop")).unwrap();
        let blob = build.blob(AssetId::of("a.material.toml")).unwrap();
        Material::from_blob(&blob).unwrap().textures[0].unwrap().sampler.wrap
    };
    assert_eq!(wrap(), [Wrap::Repeat; 2]);
    let rule = "[[rules]]\nmatch = \"tile.png\"\ntexture = { wrap_v = \"clamp\" }\n";
    project.configure(&format!("{PIPELINE}{rule}"));
    assert_eq!(wrap(), [Wrap::Repeat, Wrap::Clamp]);

    project.write("tile.texture.toml", "layers = [\"tile.png\"]");
    project.write("a.material.toml", "textures.roughness = \"tile.texture.toml\"");
    project.run(&["cook"]).exits_with(1).says(&["an image file is needed"]);
}
