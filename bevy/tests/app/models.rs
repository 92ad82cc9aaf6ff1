//! Models, their parts and their clips.

use std::collections::HashSet;

use bevy::{camera::visibility::VisibilityRange, mesh::skinning::SkinnedMesh, prelude::*};
use lodestone_bevy::{Clips, Extras, LodError};
use lodestone_testkit::{DESKTOP, Project};
use serde_json::json;

use crate::{
    game::{Game, Options, project},
    sources::{SQUARE, assert_says, checkout, painted, png},
};

fn with_props(names: &[&str]) -> Project {
    let project = project(&format!("quality = 'draft'\n{DESKTOP}"));
    for name in names.iter().chain(&["textures"]) {
        project.copy(&checkout(&format!("assets-src/props/{name}")), &format!("props/{name}"));
    }
    project
}

fn textures(game: &mut Game) -> HashSet<Handle<Image>> {
    let materials = game.all::<MeshMaterial3d<StandardMaterial>>();
    materials.iter().filter_map(|material| game.get(material).base_color_texture.clone()).collect()
}

#[test]
fn sources_load_by_name_and_equal_textures_are_one_image() {
    let project = with_props(&["crate.fbx", "barrel.fbx", "lodestone.glb"]);
    project.copy(&project.source("props/lodestone.glb"), "copy.glb");
    let mut game = Game::of(&project, Options::default());

    // Both have wood and iron, from the same two files.
    game.spawn("props/crate.fbx");
    game.spawn("props/barrel.fbx");
    let shared = textures(&mut game);
    assert_eq!(shared.len(), 2);
    for texture in &shared {
        let image = game.get(texture);
        assert!(image.is_compressed() && image.texture_descriptor.format.is_srgb());
        assert_eq!(
            image.texture_descriptor.mip_level_count,
            image.size().max_element().ilog2() + 1
        );
    }
    // Each of these embeds its own textures.
    game.spawn("props/lodestone.glb");
    let before = textures(&mut game);
    game.spawn("copy.glb#Scene0");
    assert!(before.len() > shared.len());
    assert_eq!(textures(&mut game), before);

    let wood = game.load::<StandardMaterial>("props/crate.fbx#material/wood").unwrap();
    assert!(game.all::<MeshMaterial3d<StandardMaterial>>().iter().any(|used| used.0 == wood));
    let mesh = game.load::<Mesh>("props/crate.fbx#mesh/crate.001").unwrap();
    let triangles =
        project.inspect("props/crate.fbx#mesh/crate.001")["lods"][0]["triangles"].clone();
    assert_eq!(json!(game.get(&mesh).indices().unwrap().len() / 3), triangles);
    for name in ["props/textures/wood_color.png", "props/textures/wood_normal.png#normal"] {
        let image = game.load::<Image>(name).unwrap();
        assert!(game.get(&image).is_compressed());
    }
}

#[test]
fn names_may_hold_a_hash_sign() {
    let project = project(DESKTOP);
    project.write("sign#2.png", png(&painted(8, |_, _| [1.0; 3])));
    project.write("room#2.obj", format!("mtllib room.mtl\nusemtl Paint#7\n{SQUARE}"));
    project.write("room.mtl", "newmtl Paint#7\nKd 1 0 0\n");
    project.write("level.scene.toml", "objects = [{ model = 'room#2.obj' }]");
    let mut game = Game::of(&project, Options::default());
    let sign = game.load::<Image>("sign#2.png").unwrap();
    assert_eq!(game.get(&sign).width(), 8);
    game.spawn("room#2.obj");
    game.spawn("level.scene.toml");
    let meshes = game.all::<Mesh3d>();
    assert!(meshes.len() == 2 && meshes[0] == meshes[1]);
    let paint = game.load::<StandardMaterial>("room#2.obj#material/Paint#7").unwrap();
    assert_eq!(game.get(&paint).base_color, LinearRgba::RED.into());
}

#[test]
fn levels_of_detail_take_turns_by_distance_and_follow_the_scale() {
    let project = with_props(&["barrel.fbx"]);
    let mut game = Game::of(&project, Options::GPU);
    let camera = game.camera(256, default(), default());
    let barrel = game.spawn("props/barrel.fbx");
    let triangles_from = |game: &mut Game, metres: f32| {
        game.world_mut().entity_mut(camera).insert(Transform::from_xyz(0.0, 0.0, metres));
        game.frames(2);
        let mut meshes = game.world_mut().query::<(&Mesh3d, &ViewVisibility)>();
        let shown = meshes.iter(game.world()).filter(|(_, seen)| seen.get());
        shown.map(|(mesh, _)| game.get(&mesh.0).indices().unwrap().len() / 3).sum::<usize>()
    };
    let full = project.inspect("props/barrel.fbx#mesh/barrel.001")["lods"][0]["triangles"]
        .as_u64()
        .unwrap() as usize;
    let counts = [0.7, 3.0, 10.0, 30.0, 300.0].map(|metres| triangles_from(&mut game, metres));
    assert!(counts[0] == full && counts[3] < full / 4 && counts[4] > 0, "{counts:?} of {full}");
    assert!(counts.is_sorted_by(|near, far| near >= far), "{counts:?}");
    let ranges = game.all::<VisibilityRange>();
    for end in ranges.iter().map(|range| range.end_margin.end).filter(|end| end.is_finite()) {
        assert!(ranges.iter().any(|next| next.start_margin.start == end), "a gap at {end}");
    }

    game.world_mut().entity_mut(barrel).insert(Transform::from_scale(Vec3::splat(8.0)));
    assert_eq!(triangles_from(&mut game, 80.0), counts[2]);
    game.insert_resource(LodError(0.0));
    assert_eq!(triangles_from(&mut game, 900.0), full);
}

#[test]
fn an_artists_levels_are_measured_from_one_point() {
    let project = project(DESKTOP);
    let triangle = "o Rock_LOD1\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 5 6 7\n";
    project.write("rock.obj", format!("o Rock_LOD0\n{SQUARE}{triangle}"));
    let mut game = Game::of(&project, Options::default());
    game.spawn("rock.obj");
    let mut query = game.world_mut().query::<(&VisibilityRange, &bevy::camera::primitives::Aabb)>();
    let mut levels: Vec<_> = query.iter(game.world()).collect();
    levels.sort_by(|a, b| a.0.start_margin.start.total_cmp(&b.0.start_margin.start));
    let [(fine, fine_bounds), (coarse, coarse_bounds)] = levels[..] else {
        panic!("not two levels")
    };
    assert!(fine.use_aabb && fine_bounds.center == coarse_bounds.center);
    // Full detail ends at eight times the group's radius.
    assert!((fine.end_margin.end - 8.0 * 2f32.sqrt()).abs() < 0.01, "{}", fine.end_margin.end);
    assert_eq!(
        [coarse.start_margin.start, coarse.end_margin.end],
        [fine.end_margin.end, f32::INFINITY]
    );
}

fn pose(game: &mut Game, clip: &str, seconds: f32) {
    let mut players = game.world_mut().query::<(&Clips, &mut AnimationPlayer)>();
    let (clips, mut player) = players.single_mut(game.world_mut()).unwrap();
    clips.play(&mut player, clip).unwrap().seek_to(seconds).pause();
    game.frames(2);
}

#[test]
fn a_skinned_model_takes_the_poses_that_its_script_keyed() {
    let project = project(DESKTOP);
    project.copy(&checkout("assets-src/miner.glb"), "miner.glb");
    project.copy(&checkout("bevy/examples/walk/assets-src/miner.fbx"), "miner.fbx");
    let mut game = Game::of(&project, Options::default());
    for name in ["miner.glb", "miner.fbx"] {
        let miner = game.spawn(name);
        assert!(game.all::<SkinnedMesh>().iter().all(|skin| skin.joints.len() == 10));
        // A quarter through Walk the hips are 0.08 lower, and the left thigh is 36° forward.
        pose(&mut game, "Walk", 0.175);
        let (sin, cos) = 36f32.to_radians().sin_cos();
        let expected = vec3(-0.11, 0.6 - 0.32 * cos, -0.32 * sin);
        let knee = game.named::<GlobalTransform>("LeftShin").translation();
        assert!(knee.distance(expected) < 0.01, "{name}: {knee} is not {expected}");
        game.despawn(miner);
    }
}

/// A triangle with three morph targets under the node `bone`, and a clip of two seconds.
fn write_face(project: &Project, name: &str, parent: &str, bone: &str) {
    let lists: [(&str, &[f32]); 6] = [
        ("VEC3", &[0., 0., 0., 1., 0., 0., 0., 1., 0.]),
        ("VEC3", &[0., 0., 0., 0., 0., 0., 0., 0., 2.]),
        ("SCALAR", &[0., 2.]),
        ("SCALAR", &[0., 1., 0.25, 1., 0., 0.25]),
        ("VEC3", &[0., 0., 0., 4., 0., 0.]),
        ("VEC3", &[1., 1., 1., 3., 3., 3.]),
    ];
    let (mut bytes, mut accessors) = (Vec::new(), Vec::new());
    for (kind, values) in lists {
        let width = if kind == "VEC3" { 3 } else { 1 };
        let (min, max) = (vec![0; width], vec![2; width]);
        accessors.push(json!({
            "bufferView": 0, "byteOffset": bytes.len(), "componentType": 5126, "type": kind,
            "count": values.len() / width, "min": min, "max": max,
        }));
        bytes.extend_from_slice(bytemuck::cast_slice(values));
    }
    let channel =
        |sampler, path| json!({ "sampler": sampler, "target": { "node": 1, "path": path } });
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "name": parent, "children": [1] }, { "name": bone, "mesh": 0, "extras": { "hp": 3 } }],
        "meshes": [{
            "name": "Face", "weights": [0, 0, 0.25], "extras": { "targetNames": ["A", "B", "C"] },
            "primitives": [{ "attributes": { "POSITION": 0 }, "targets": vec![json!({ "POSITION": 1 }); 3] }],
        }],
        "animations": [{
            "name": "Talk",
            "samplers": [
                { "input": 2, "output": 3 }, { "input": 2, "output": 4 },
                { "input": 2, "output": 5, "interpolation": "STEP" },
            ],
            "channels": [channel(0, "weights"), channel(1, "translation"), channel(2, "scale")],
        }],
        "accessors": accessors,
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "buffers": [{ "uri": "face.bin", "byteLength": bytes.len() }],
    });
    project.write("face.bin", bytes);
    project.write(name, document.to_string());
}

#[test]
fn morphs_play_and_a_clip_from_another_file_binds_by_bone_name() {
    let project = project(DESKTOP);
    write_face(&project, "face.gltf", "Body", "Head");
    write_face(&project, "clips/talk.gltf", "Armature", "mixamorig:Head");
    project.copy(&project.source("face.bin"), "clips/face.bin");
    let mut game = Game::of(&project, Options::default());
    game.spawn("face.gltf");
    assert_eq!(game.named::<Extras>("Head").0, r#"{"hp":3}"#);
    let mesh = game.all::<Mesh3d>().remove(0);
    let mesh = game.get(&mesh.0);
    assert_eq!(mesh.morph_target_names().unwrap(), ["A", "B", "C"]);
    let points = mesh.attribute(Mesh::ATTRIBUTE_POSITION).unwrap().as_float3().unwrap();
    for (point, delta) in points.iter().cycle().zip(mesh.morph_targets().unwrap()) {
        assert!(delta.position.abs_diff_eq(Vec3::Z * 2.0 * point[1], 1e-3));
    }

    let check = |game: &mut Game, share: f32| {
        let weights = Vec3::from_slice(game.named::<MorphWeights>("Head").weights());
        assert!(weights.abs_diff_eq(vec3(share, 1.0 - share, 0.25), 2e-3), "{weights}");
        let place = game.named::<Transform>("Head");
        assert!(place.translation.abs_diff_eq(Vec3::X * 4.0 * share, 2e-3), "{place:?}");
        assert!(place.scale.abs_diff_eq(Vec3::ONE, 2e-3), "{place:?}");
    };
    pose(&mut game, "Talk", 0.5);
    check(&mut game, 0.25);

    let clip = game.load("clips/talk.gltf#animation/Talk").unwrap();
    let (graph, node) = AnimationGraph::from_clip(clip);
    let graph = game.world_mut().resource_mut::<Assets<AnimationGraph>>().add(graph);
    let mut players =
        game.world_mut().query::<(&Clips, &mut AnimationPlayer, &mut AnimationGraphHandle)>();
    let (clips, mut player, mut handle) = players.single_mut(game.world_mut()).unwrap();
    let unknown = clips.play(&mut player, "Tlak").map(drop);
    assert_says(unknown.map_err(|error| error.to_string()), &["Tlak", "Talk"]);
    player.stop_all().play(node).seek_to(1.5).pause();
    handle.0 = graph;
    game.frames(3);
    check(&mut game, 0.75);
}
