//! Materials of real exports, against what their authors set. `tests/cases` holds the files.

use glam::Vec2;
use image::{Rgba, RgbaImage};
use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape, encode, png},
    cases::case,
    codes, cooked,
    exported::Exported,
    project, with_rule,
};

/// A project that holds one folder of `tests/cases`, and the report of its cook.
#[track_caller]
pub fn cook_case(folder: &str, pipeline: &str) -> (Project, Value) {
    let project = case(folder, pipeline);
    let report = project.cook();
    (project, report)
}

/// What `inspect` says of a model's first material.
#[track_caller]
pub fn material(project: &Project, model: &str) -> Value {
    let prefix = format!("{model}#material/");
    let rows = project.list();
    let mut names = rows.iter().map(|row| row["name"].as_str().unwrap());
    project.inspect(names.find(|name| name.starts_with(&prefix)).unwrap())
}

/// The messages about one source.
pub fn messages(report: &Value, source: &str) -> String {
    let all = report["diagnostics"].as_array().unwrap().iter();
    let about = all.filter(|one| one["source"] == source);
    about.map(|one| format!("{}\n", one["message"].as_str().unwrap())).collect()
}

#[track_caller]
pub fn assert_number(found: &Value, expected: f64) {
    let near = (found.as_f64().unwrap() - expected).abs() < 2e-3;
    assert!(near, "{found} is not {expected}");
}

/// Where a texture's transform takes `uv`.
pub fn placed(info: &Value, uv: Vec2) -> Vec2 {
    let transform = &info["extensions"]["KHR_texture_transform"];
    let pair = |key: &str, default: f32| {
        Vec2::from(serde_json::from_value(transform[key].clone()).unwrap_or([default; 2]))
    };
    let turn = Vec2::from_angle(-transform["rotation"].as_f64().unwrap_or(0.0) as f32);
    turn.rotate(uv * pair("scale", 1.0)) + pair("offset", 0.0)
}

const ALL: [&str; 3] = ["a.glb", "a.fbx", "a.obj"];

#[test]
fn srgb_vertex_colours_become_linear_and_replace_blenders_default_grey() {
    let (project, report) = cook_case("vertex-colour-srgb", PIPELINE);
    assert_eq!(codes(&report), [""; 0]);
    for model in ALL {
        for corner in Exported::of(&project, model).rest().corners() {
            assert_near(corner.color.truncate(), [0.6, 0.2, 0.05], 0.005);
        }
        assert_eq!(material(&project, model)["color"], json!([1.0, 1.0, 1.0, 1.0]));
    }
}

#[test]
fn a_rule_says_that_vertex_colours_were_exported_as_linear() {
    let rule = with_rule("mesh = { linear_colors = true }");
    let (project, _) = cook_case("vertex-colour-srgb", &rule);
    // These are the numbers in the file.
    for corner in Exported::of(&project, "a.obj").rest().corners() {
        assert_near(corner.color.truncate(), [0.798, 0.485, 0.248], 0.005);
    }
}

#[test]
fn vertex_colours_beside_a_colour_map_are_masks_unless_a_rule_or_a_shader_wants_them() {
    let has_colors = |project: &Project| {
        let rows = project.list();
        let mesh = rows.iter().find(|row| row["kind"] == "mesh").unwrap();
        project.inspect(mesh["name"].as_str().unwrap())["colors"] == true
    };
    let (project, report) = cook_case("vertex-colour-masks", PIPELINE);
    assert!(!has_colors(&project));
    for (rule, is_kept) in [("colors = true", true), ("colors = false", false)] {
        project.configure(&with_rule(&format!("mesh = {{ {rule} }}")));
        assert_eq!(codes(&project.cook()), [""; 0]);
        assert_eq!(has_colors(&project), is_kept, "{rule}");
    }
    // They are all black, so nothing is in doubt.
    assert_eq!(codes(&report), [""; 0]);

    project.configure(&with_rule("model = { materials = { \"*\" = \"m.material.toml\" } }"));
    project.write("m.material.toml", "[textures]\ncolor = \"c.png\"\n");
    project.cook();
    assert!(!has_colors(&project));
    project.write("m.material.toml", "[shader]\nfile = \"m.wgsl\"\n");
    project
        .write("m.wgsl", "#include <material>\nfn vertex(in: Vertex) -> Vertex { return in; }\n");
    project.cook();
    assert!(has_colors(&project));
}

#[test]
fn blenders_roughness_is_the_same_in_every_format() {
    let (project, _) = cook_case("blender-obj-mirror-finish", PIPELINE);
    for model in ALL {
        assert_number(&material(&project, model)["roughness"], 0.5);
    }
}

#[test]
fn blenders_roughness_metal_and_normal_maps_are_the_same_in_every_format() {
    let (project, report) = cook_case("blender-obj-pbr-maps", PIPELINE);
    assert_eq!(codes(&report), [""; 0]);
    for model in ALL {
        let exported = Exported::of(&project, model);
        let found = &exported.json["materials"][0];
        let packed = &found["pbrMetallicRoughness"]["metallicRoughnessTexture"];
        assert_eq!(exported.image(packed)[(0, 0)].0[1..3], [51, 255], "{model}");
        assert_number(&found["normalTexture"]["scale"], 0.3);
        let factors = material(&project, model);
        assert!(factors["metallic"] == 1.0 && factors["roughness"] == 1.0);
    }
}

#[test]
fn a_texture_tiles_and_turns_as_it_did_in_blender() {
    let (project, _) = cook_case("texture-tiling", PIPELINE);
    for (model, radians) in [("a.glb", 0.5), ("a.fbx", 0.5), ("a.obj", 0.0)] {
        let json = Exported::of(&project, model).json;
        let info = &json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"];
        let flip = |uv: Vec2| Vec2::new(uv.x, 1.0 - uv.y);
        for uv in [Vec2::ZERO, Vec2::X, Vec2::Y] {
            let expected = flip(Vec2::from_angle(radians).rotate(uv * 4.0));
            assert!(placed(info, flip(uv)).abs_diff_eq(expected, 1e-4), "{model}");
        }
    }
}

#[test]
fn a_cut_out_shows_from_behind_in_every_format() {
    let (project, _) = cook_case("foliage-one-sided", PIPELINE);
    for model in ALL {
        let found = material(&project, model);
        assert!(found["alpha"] == "mask" && found["double_sided"] == true, "{found}");
    }
}

#[test]
fn blenders_opaque_meshes_show_their_backs_only_if_they_are_open() {
    let tetrahedron = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nusemtl m\nf 1 3 2\nf 1 2 4\nf 1 4 3\n";
    for (heading, last_face, expected) in [
        ("# Blender 4.2.0\n", "", true),
        ("# Blender 4.2.0\n", "f 2 3 4\n", false),
        ("", "", false),
    ] {
        let project = project(PIPELINE);
        project.write("a.obj", format!("{heading}mtllib a.mtl\n{tetrahedron}{last_face}"));
        project.write("a.mtl", "newmtl m\nKd 1 0 0\n");
        project.cook();
        assert_eq!(material(&project, "a.obj")["double_sided"], expected);
    }
}

#[test]
fn each_convention_for_alpha_is_read() {
    let (project, report) = cook_case("alpha-conventions", PIPELINE);
    for (model, alpha, opacity) in [
        ("tr.obj", "blend", 0.3),
        ("opacity.fbx", "blend", 0.4),
        ("holes.obj", "mask", 1.0),
        ("holes.fbx", "mask", 1.0),
        ("d0.obj", "opaque", 1.0),
    ] {
        let found = material(&project, model);
        assert_eq!(found["alpha"], alpha, "{model}");
        assert_number(&found["color"][3], opacity);
        assert_eq!(found["double_sided"], alpha == "mask", "{model}");
    }
    assert_eq!(codes(&report), ["opacity-ambiguous"]);
    assert!(messages(&report, "d0.obj").contains("opacity of 0"));
}

#[test]
fn a_blended_material_that_lets_nothing_through_is_opaque() {
    let (project, _) = cook_case("blend-no-depth", PIPELINE);
    assert_eq!(material(&project, "a.glb")["alpha"], "opaque");

    let holes = encode(&RgbaImage::from_fn(4, 4, |x, _| Rgba([9, 9, 9, [0, 255][x as usize / 2]])));
    let blender = "Khronos glTF Blender I/O v4.2.57";
    for (generator, factor, vertex, image, expected) in [
        ("", 1.0, 1.0, png([9, 9, 9, 255]), "opaque"),
        ("", 0.9, 1.0, png([9, 9, 9, 255]), "blend"),
        ("", 1.0, 0.9, png([9, 9, 9, 255]), "blend"),
        ("", 1.0, 1.0, png([9, 9, 9, 200]), "blend"),
        ("", 1.0, 1.0, holes.clone(), "blend"),
        (blender, 1.0, 1.0, holes, "mask"),
        (blender, 1.0, 1.0, png([9, 9, 9, 200]), "blend"),
    ] {
        let pbr = json!({"baseColorFactor": [1, 1, 1, factor], "baseColorTexture": {"index": 0}});
        let mut gltf =
            Gltf::with_material(json!({"alphaMode": "BLEND", "pbrMetallicRoughness": pbr}));
        gltf.json["asset"]["generator"] = generator.into();
        gltf.embedded_texture(&image);
        gltf.attribute("COLOR_0", |gltf| gltf.floats(&[[1.0, 1.0, 1.0, vertex]; 4]));
        assert_eq!(material(&cooked(&gltf, PIPELINE), "a.glb")["alpha"], expected);
    }
}

#[test]
fn soft_edges_leave_a_cut_out_and_a_small_window_or_a_glow_is_blended() {
    let disc = |softness: f32| {
        move |x: u32, y: u32| {
            let distance = Vec2::new(x as f32, y as f32).distance(Vec2::splat(32.0));
            ((12.0 - distance) / softness + 0.5).clamp(0.0, 1.0)
        }
    };
    let window = |x: u32, y: u32| match (x < 16, y < 56) {
        (true, false) => 1.0,
        (true, true) if y < 24 => 0.3,
        _ => 0.0,
    };
    let alphas: [(&dyn Fn(u32, u32) -> f32, _); 3] =
        [(&disc(2.0), "mask"), (&disc(16.0), "blend"), (&window, "blend")];
    for (alpha, expected) in alphas {
        let image = RgbaImage::from_fn(64, 64, |x, y| Rgba([9, 9, 9, (alpha(x, y) * 255.0) as u8]));
        let project = project(PIPELINE);
        project.write("o.png", encode(&image));
        project.write("m.material.toml", "[textures]\nopacity = \"o.png\"\n");
        project.cook();
        assert_eq!(project.inspect("m.material.toml")["alpha"], expected);
    }
}

#[test]
fn a_uv_set_that_a_mesh_lacks_is_named_and_the_first_stands_in() {
    let (project, report) = cook_case("missing-uv-set", PIPELINE);
    assert_eq!(codes(&report), ["uv-set-missing"]);
    assert!(messages(&report, "a.glb").contains("TEXCOORD_1"));
    let soup = Exported::of(&project, "a.glb").rest();
    assert!(soup.corners().all(|corner| corner.uvs[0] == corner.uvs[1]));
    assert!(soup.corners().any(|corner| corner.uvs[1] != Vec2::ZERO));
}

#[test]
fn texture_names_are_found_or_their_cause_is_named() {
    let (project, report) = cook_case("mtl-texture-names", PIPELINE);
    for (model, texture) in
        [("quoted.obj", "my tex.png"), ("upper.obj", "c.png"), ("psd.obj", "only.psd")]
    {
        let found = material(&project, model)["textures"]["color"].to_string();
        assert!(found.contains(texture), "{found}");
        assert_eq!(messages(&report, model), "");
    }
    assert!(messages(&report, "latin.obj").contains("Latin-1"));
    assert!(messages(&report, "udim.obj").contains("UDIM tiles"));
}

#[test]
fn maps_that_share_a_texture_keep_their_own_tiling_or_warn() {
    let halves = encode(&RgbaImage::from_fn(4, 4, |x, _| Rgba([[40, 200][x as usize / 2]; 4])));
    let project = project(PIPELINE);
    project.write("halves.png", &halves);
    project.write("metal.png", png([255; 4]));
    project.write("a.glb", Gltf::of(&Shape::quad()).glb());
    project.configure(&with_rule("model = { materials = { \"*\" = \"m.material.toml\" } }"));
    let cook = |scale: f32| {
        let roughness = format!("{{ file = \"halves.png\", scale = [{scale:?}, 1.0] }}");
        let text = format!("[textures]\nmetallic = \"metal.png\"\nroughness = {roughness}\n");
        project.write("m.material.toml", text);
        project.cook()
    };
    assert_eq!(codes(&cook(3.0)), [""; 0]);
    let exported = Exported::of(&project, "a.glb");
    let info = &exported.json["materials"][0]["pbrMetallicRoughness"]["metallicRoughnessTexture"];
    let packed = exported.image(info);
    for step in 0..6 {
        let uv = placed(info, Vec2::new((step as f32 + 0.5) / 6.0, 0.5)).fract_gl();
        let texel = packed[((uv.x * packed.width() as f32) as u32, 0)];
        assert_eq!(texel.0[1..3], [[40, 200][step % 2], 255]);
    }
    assert_eq!(codes(&cook(1.7)), ["maps-misaligned"]);
}

#[test]
fn a_rule_changes_one_property_and_leaves_the_others() {
    let (project, _) = cook_case("blender-obj-pbr-maps", PIPELINE);
    let before = ALL.map(|model| material(&project, model));
    project.configure(&with_rule("model = { materials = { M = { roughness = 0.25 } } }"));
    assert_eq!(codes(&project.cook()), [""; 0]);
    for (model, mut expected) in ALL.into_iter().zip(before) {
        let found = material(&project, model);
        (expected["roughness"], expected["hash"]) = (json!(0.25), found["hash"].clone());
        assert_eq!(found, expected);
    }
}

#[test]
fn a_rule_adds_and_removes_maps_and_overrides_what_would_be_inferred() {
    let changes = "alpha = \"opaque\", double_sided = false, color = [1, 0.5, 0], \
        textures = { emissive = \"leaf.png\", opacity = false }";
    let rule = format!("model = {{ materials = {{ \"*\" = {{ {changes} }} }} }}");
    let (project, _) = cook_case("foliage-one-sided", &with_rule(&rule));
    for model in ALL {
        let found = material(&project, model);
        assert!(found["alpha"] == "opaque" && found["double_sided"] == false);
        assert_eq!(found["color"], json!([1.0, 0.5, 0.0, 1.0]));
        assert_eq!(found["emissive"], json!([1.0, 1.0, 1.0]));
        assert_eq!(found["textures"]["emissive"], "leaf.png#color");
    }

    // Half of a packed map is replaced, and the other half stays.
    let rule = "model = { materials = { M = { textures = { roughness = \"m.png\" } } } }";
    let (project, _) = cook_case("blender-obj-pbr-maps", &with_rule(rule));
    let exported = Exported::of(&project, "a.glb");
    let info = &exported.json["materials"][0]["pbrMetallicRoughness"]["metallicRoughnessTexture"];
    assert_eq!(exported.image(info)[(0, 0)].0[1..3], [255, 255]);
}

#[test]
fn mistakes_in_a_rules_changes_are_named() {
    for (changes, words) in [("roughnes = 0.5", "roughness"), ("metallic = 2", "from 0 to 1")] {
        let rule = format!("model = {{ materials = {{ M = {{ {changes} }} }} }}");
        project(&with_rule(&rule)).run(&["cook"]).exits_with(2).says(&[words]);
    }
    let rule = "model = { materials = { Granite = { unlit = true } } }";
    let (_, report) = cook_case("blender-obj-mirror-finish", &with_rule(rule));
    assert_eq!(codes(&report), ["setting-unused"]);
}

#[test]
fn a_float_map_is_packed_as_numbers_and_not_as_light() {
    let (project, _) = cook_case("exr-roughness", PIPELINE);
    let packed = project.inspect("rock.material.toml")["textures"]["metallic_roughness"].clone();
    let png = project.export(packed.as_str().unwrap(), "png", &[]);
    assert_eq!(image::load_from_memory(&png).unwrap().into_rgba8()[(0, 0)][1], 51);
}
