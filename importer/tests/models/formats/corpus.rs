//! Real exports, against values from other programs.

use std::{fs, sync::OnceLock};

use glam::Vec3;
use lodestone_testkit::{Project, corpus};
use serde_json::Value;

use crate::{
    COMPRESSED, PIPELINE, assert_near,
    exported::{Exported, bounds, hausdorff},
    project,
};

/// `expected.json` counts every level of this file's LOD groups.
const LOD_GROUP: &str = "fbx/maya_lod_group_7500_binary.fbx";

fn cook(pipeline: &str, folders: &[&str]) -> Project {
    let project = project(pipeline);
    for folder in folders {
        project.copy(&corpus(folder), folder);
    }
    project.cook();
    project
}

/// Runs `check` on the whole corpus, cooked once with a level of 25 %.
fn with_corpus(check: impl FnOnce(&Project)) {
    static PROJECT: OnceLock<std::sync::Mutex<Project>> = OnceLock::new();
    let rules = "max_texture_size = 64\n[[rules]]\nmatch = \"**\"\nmesh = { lods = [0.25] }\n";
    let project =
        PROJECT.get_or_init(|| cook(&format!("{PIPELINE}{rules}"), &["gltf", "fbx"]).into());
    check(&project.lock().unwrap_or_else(|poisoned| poisoned.into_inner()));
}

fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&fs::read(corpus("expected.json")).unwrap()).unwrap()
}

fn check_against_expected(project: &Project) {
    for (name, expected) in expected().into_iter().filter(|(name, _)| name != LOD_GROUP) {
        let (found, soup) = (project.inspect(&name), Exported::of(project, &name).rest());
        for field in ["triangles", "animations", "skinned", "morphed"] {
            assert!(
                expected[field].is_null() || found[field] == expected[field],
                "{name}: {field} is {}",
                found[field]
            );
        }
        assert_eq!(soup.0.len(), found["triangles"], "{name}");
        if let Some(area) = expected["area"].as_f64() {
            assert!(
                (f64::from(soup.area()) - area).abs() <= area * 0.02,
                "{name}: the area is {}",
                soup.area()
            );
        }
        let corner = |key: &str| {
            serde_json::from_value::<[f32; 3]>(expected["bounds"][key].clone()).map(Vec3::from)
        };
        if let (Ok(min), Ok(max)) = (corner("min"), corner("max")) {
            let found = soup.bounds();
            let off = (found.0 - min).abs().max((found.1 - max).abs()).max_element();
            assert!(off <= min.distance(max) * 0.001, "{name}: the bounds are {found:?}");
        }
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn every_model_matches_other_readers() {
    with_corpus(check_against_expected);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn every_model_matches_other_readers_when_compressed() {
    check_against_expected(&cook(
        &format!("{COMPRESSED}max_texture_size = 16\n"),
        &["gltf", "fbx"],
    ));
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn an_artists_lod_group_counts_and_exports_one_level_at_a_time() {
    with_corpus(|project| {
        let counts = [0, 1, 2].map(|lod| Exported::at_lod(project, LOD_GROUP, lod).rest().0.len());
        assert_eq!(project.inspect(LOD_GROUP)["triangles"], counts[0]);
        assert!(counts.is_sorted_by(|finer, coarser| finer > coarser), "{counts:?}");
        assert_eq!(counts.iter().sum::<usize>(), expected()[LOD_GROUP]["triangles"]);
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn every_mesh_over_500_triangles_gets_a_level_near_a_quarter() {
    with_corpus(|project| {
        let (mut checked, mut missed) = (0, Vec::new());
        for row in project.list().iter().filter(|row| row["kind"] == "mesh") {
            let name = row["name"].as_str().unwrap();
            let lods = project.inspect(name)["lods"].take();
            let count = |lod: usize| lods[lod]["triangles"].as_f64().unwrap_or(f64::MAX);
            if count(0) > 500.0 {
                checked += 1;
                if count(1) > count(0) * 0.3 {
                    missed.push(format!("{name}: {lods}"));
                }
            }
        }
        assert!(checked > 30 && missed.is_empty(), "of {checked}: {missed:#?}");
    });
}

/// The vertices of an OBJ, in metres with Y up.
fn reference(file: &str) -> Vec<Vec3> {
    let text = String::from_utf8_lossy(&fs::read(corpus(&format!("fbx/{file}.obj"))).unwrap())
        .into_owned();
    let vertex = |line: &str| {
        let numbers: Vec<f32> =
            line.split_whitespace().map(|number| number.parse().unwrap()).collect();
        let point = Vec3::from_slice(&numbers);
        match file.split('_').next() {
            Some("maya") => point * 0.01,
            Some("max") if file.contains("skin") => Vec3::new(point.x, point.z, -point.y) * 0.01,
            Some("max") => Vec3::new(point.x, point.z, -point.y) * 0.0254,
            _ => point,
        }
    };
    text.lines().filter_map(|line| line.strip_prefix("v ")).map(vertex).collect()
}

#[track_caller]
fn assert_same_points(found: &[Vec3], file: &str) {
    let expected = reference(file);
    let (min, max) = bounds(&expected);
    let off = hausdorff(found, &expected) / min.distance(max);
    assert!(off < 0.001, "{file}: off by {off} of its size");
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn fbx_geometry_matches_the_obj_from_the_same_program() {
    with_corpus(|project| {
        for (file, version) in [
            ("maya_cube", "6100_ascii"),
            ("maya_pivots", "6100_binary"),
            ("maya_pivots", "7500_ascii"),
            ("maya_rotation_order", "7500_binary"),
            ("maya_parented_cubes", "7500_ascii"),
            ("max_geometry_transform", "7700_binary"),
            ("max_geometry_transform_instances", "7700_ascii"),
            ("blender_340_mirrored_normals", "7400_binary"),
            ("blender_293_instancing", "7400_binary"),
        ] {
            let soup = Exported::of(project, &format!("fbx/{file}_{version}.fbx")).rest();
            assert_same_points(&soup.points(), file);
        }
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn fbx_poses_match_the_frames_that_their_programs_wrote() {
    with_corpus(|project| {
        // The time is the frame's, less that of the take's first frame.
        for (model, take, time, frame) in [
            ("blender_279_sausage_7400", "Base", 0.0, "blender_279_sausage_base_0"),
            ("blender_279_sausage_7400", "Spin", 15.0 / 24.0, "blender_279_sausage_spin_15"),
            ("blender_279_sausage_7400", "Wiggle", 20.0 / 24.0, "blender_279_sausage_wiggle_20"),
            ("max_transformed_skin_7500", "", 5.0 / 30.0, "max_transformed_skin_5"),
            ("max_transformed_skin_7500", "", 15.0 / 30.0, "max_transformed_skin_15"),
            ("maya_kenney_character_7700", "", 4.0 / 24.0, "maya_kenney_character_4"),
        ] {
            let exported = Exported::of(project, &format!("fbx/{model}_binary.fbx"));
            let animation =
                exported.gltf.animations().position(|clip| clip.name().unwrap().contains(take));
            assert_same_points(&exported.at(animation.unwrap(), time).points(), frame);
        }
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn gltf_poses_match_their_source_within_the_clips_error() {
    with_corpus(|project| {
        for name in [
            "gltf/Fox.glb",
            "gltf/RiggedFigure.glb",
            "gltf/BoxAnimated.glb",
            "gltf/MorphStressTest.glb",
        ] {
            let source = Exported::parse(&fs::read(corpus(name)).unwrap());
            let cooked = Exported::of(project, name);
            for animation in 0..source.gltf.animations().len() {
                for time in [0.0, 0.31, 0.68, 1.13] {
                    let [source, cooked] =
                        [&source, &cooked].map(|model| model.at(animation, time));
                    // The clip's millimetre, and what quantized weights do to a fox of 175 m.
                    let tolerance = 0.0015 + source.bounds().0.distance(source.bounds().1) * 1e-5;
                    let sample =
                        |points: Vec<Vec3>| points.into_iter().step_by(7).collect::<Vec<_>>();
                    let all = source.points();
                    let nearest = |point: Vec3| {
                        all.iter().map(|other| other.distance(point)).fold(f32::MAX, f32::min)
                    };
                    let off = sample(cooked.points()).into_iter().map(nearest).fold(0.0, f32::max);
                    assert!(
                        off <= tolerance,
                        "{name}, clip {animation} at {time} s: off by {off} m"
                    );
                }
            }
        }
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn compressed_gltf_gives_the_pose_of_its_plain_twin() {
    with_corpus(|project| {
        for pair in [
            ["gltf/RiggedFigure.glb", "gltf/RiggedFigure-Draco/RiggedFigure.gltf"],
            ["gltf/Fox.glb", "gltf/Fox-MeshoptKHR.glb"],
        ] {
            let [plain, compressed] = pair.map(|name| Exported::of(project, name).at(0, 0.5));
            let size = plain.bounds().0.distance(plain.bounds().1);
            assert!(hausdorff(&plain.points(), &compressed.points()) < size * 0.01, "{pair:?}");
        }
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn blenders_nodes_arrive_upright_at_unit_scale_whatever_the_export_axes() {
    with_corpus(|project| {
        for name in [
            "fbx/blender_340_y_up_7400_binary.fbx",
            "fbx/blender_340_z_up_7400_binary.fbx",
            "fbx/blender_293_textures_7400_binary.fbx",
        ] {
            let exported = Exported::of(project, name);
            let world = exported.pose(None).world;
            let first = exported.gltf.nodes().find(|node| node.mesh().is_some()).unwrap();
            assert_near(world[first.index()].transform_vector3(Vec3::Y), Vec3::Y, 1e-4);
        }
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn fbx_instances_have_their_own_materials() {
    with_corpus(|project| {
        let name = "fbx/max_instanced_material_7700_binary.fbx";
        let mut used: Vec<usize> =
            Exported::of(project, name).rest().corners().map(|corner| corner.material).collect();
        used.dedup();
        assert_eq!(used.len(), 3);
        let meshes = project.inspect(name)["dependencies"].to_string().matches("#mesh/").count();
        assert_eq!(meshes, 1);
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn embedded_and_linked_fbx_textures_give_the_same_material() {
    with_corpus(|project| {
        let [embedded, linked] = ["embedded_textures", "textures"].map(|kind| {
            let exported =
                Exported::of(project, &format!("fbx/blender_293_{kind}_7400_binary.fbx"));
            let (material, pbr) = (
                &exported.json["materials"][0],
                &exported.json["materials"][0]["pbrMetallicRoughness"],
            );
            [
                &pbr["baseColorTexture"],
                &pbr["metallicRoughnessTexture"],
                &material["emissiveTexture"],
            ]
            .map(|info| exported.image(info))
        });
        assert!(embedded == linked);
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn specular_glossiness_becomes_what_the_artist_made_by_metal_rough() {
    with_corpus(|project| {
        let exported =
            Exported::of(project, "gltf/SpecGlossVsMetalRough/SpecGlossVsMetalRough.gltf");
        let materials = exported.json["materials"].as_array().unwrap();
        for key in ["baseColorTexture", "metallicRoughnessTexture"] {
            let [converted, authored] = ["BottleMat_SpecGloss", "BottleMat_MR"].map(|name| {
                let material = materials.iter().find(|material| material["name"] == name).unwrap();
                exported.image(&material["pbrMetallicRoughness"][key])
            });
            let pairs = converted.pixels().zip(authored.pixels());
            let sum: u32 = pairs
                .map(|(a, b)| u32::from(a[1].abs_diff(b[1])) + u32::from(a[2].abs_diff(b[2])))
                .sum();
            let mean = sum as f32 / (converted.pixels().len() * 2) as f32;
            assert!(mean < 6.0, "{key} is off by {mean} of 255");
        }
    });
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn damaged_real_files_never_panic() {
    let project = project(&format!("{PIPELINE}max_texture_size = 16\n"));
    let mut random = fastrand::Rng::with_seed(7);
    for file in [
        "gltf/RiggedFigure.glb",
        "gltf/Fox-MeshoptKHR.glb",
        "gltf/SimpleSkin.gltf",
        "gltf/SimpleMorph.gltf",
        "gltf/SimpleSparseAccessor.gltf",
        "gltf/SimpleInstancing.glb",
        "fbx/maya_blend_shape_cube_7700_binary.fbx",
        "fbx/max_transformed_skin_7500_binary.fbx",
        "fbx/maya_lod_group_7500_binary.fbx",
        "fbx/maya_pivots_7500_ascii.fbx",
        "fbx/maya_cube.obj",
    ] {
        let original = fs::read(corpus(file)).unwrap();
        let digits: Vec<usize> =
            (0..original.len()).filter(|&at| original[at].is_ascii_digit()).collect();
        for copy in 0..60 {
            let mut bytes = original.clone();
            for _ in 0..3 {
                match copy % 3 {
                    0 => bytes[random.usize(..original.len())] = random.u8(..),
                    _ => bytes[digits[random.usize(..digits.len())]] = random.u8(b'0'..=b'9'),
                }
            }
            bytes.truncate(if copy % 10 == 0 {
                random.usize(1..original.len())
            } else {
                original.len()
            });
            project.write(&format!("{copy}/{file}"), bytes);
        }
    }
    let run = project.run(&["cook"]).exits_with(1);
    let panics: Vec<&str> = run.stderr.lines().filter(|line| line.contains("panic")).collect();
    assert!(panics.is_empty(), "{panics:#?}");
}
