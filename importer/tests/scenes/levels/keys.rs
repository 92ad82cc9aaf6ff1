//! `node`, `material`, `shadows`, `tint` and `clip`.

use glam::{Mat4, Vec3};
use lodestone_formats::{AssetId, EdgeKind};
use lodestone_testkit::{DESKTOP, Project};
use serde_json::{Value, json};

use super::{
    Cooked, SCENE, add_child, assert_same_picture, drawn_by, kit, project, random_tree,
    world_matrices,
};
use crate::author::Gltf;

/// Two gates with a `Door` each, of which the second's opens, and a rock with two levels.
fn gates() -> Gltf {
    let mut gltf = kit();
    let mut door = 0;
    for (name, x) in [("North", 0), ("South", 10)] {
        let gate = gltf.root(json!({"name": name, "mesh": 0, "translation": [x, 0, 0]}));
        door = add_child(
            &mut gltf,
            gate,
            json!({"name": "Door", "mesh": 0, "translation": [1, 0, 0]}),
        );
    }
    gltf.animate("Open", door, "translation", &[0.0, 1.0], &[[1.0, 0.0, 0.0], [1.0, 2.0, 0.0]]);
    gltf.root(json!({"name": "Rock_LOD0", "mesh": 1, "translation": [20, 0, 0]}));
    gltf.root(json!({"name": "Rock_LOD1", "mesh": 0, "translation": [20, 0, 0]}));
    gltf
}

fn with_keys(keys: &[&str]) -> Project {
    let project = project();
    project.write("kit.glb", gates().glb());
    project.write("moss.material.toml", "color = [0.1, 0.8, 0.2, 1]\n");
    let objects = keys.iter().map(|keys| format!("[[objects]]\nmodel = \"kit.glb\"\n{keys}\n"));
    project.write(SCENE, objects.collect::<String>());
    project
}

#[test]
fn a_node_stands_at_the_origin_as_it_is_turned_and_scaled_in_its_file() {
    for seed in 0..4 {
        let project = project();
        project.write("kit.glb", random_tree(&mut fastrand::Rng::with_seed(seed)).glb());
        let objects = (0..24).map(|at| format!("[[objects]]\nmodel = 'kit.glb'\nnode = 'n{at}'\n"));
        project.write(SCENE, objects.collect::<String>());
        let cooked = Cooked::new(&project);
        let kit = cooked.model(AssetId::of("kit.glb"));
        let world = world_matrices(kit.nodes.iter().map(|node| (node.parent, node.transform)));
        for (index, object) in cooked.objects().into_iter().enumerate() {
            let mut branch = kit.clone();
            for (at, node) in branch.nodes.iter_mut().enumerate() {
                let mut line =
                    std::iter::successors(Some(at), |&at| Some(kit.nodes[at].parent? as usize));
                node.mesh.take_if(|_| !line.any(|above| above == index));
            }
            let expected =
                drawn_by(&branch, Mat4::from_translation(-world[index].w_axis.truncate()));
            let piece = cooked.model(object.model.unwrap());
            // Each mesh has the point (0, 1, 0), or nearly.
            for (_, place) in &expected {
                let point = place.transform_point3(Vec3::Y * 0.99);
                assert!(
                    point.clamp(piece.bounds.min.into(), piece.bounds.max.into()).distance(point)
                        < 1e-3
                );
            }
            assert_same_picture(drawn_by(&piece, Mat4::IDENTITY), expected);
        }
    }
}

#[test]
fn a_piece_has_its_own_levels_and_clips_and_ships_without_the_rest_of_its_file() {
    let project = with_keys(&[
        "node = 'Rock'",
        "node = 'Rock_LOD1'",
        "node = 'South/Door'",
        "node = 'North'",
    ]);
    let cooked = Cooked::new(&project);
    let pieces = cooked.objects().into_iter().map(|object| cooked.model(object.model.unwrap()));
    let [rock, coarse, door, north] = &pieces.collect::<Vec<_>>()[..] else { panic!() };
    let levels = |model: &lodestone_formats::model::Model| -> Vec<u32> {
        model.nodes.iter().filter_map(|node| Some(node.lod?.level)).collect()
    };
    assert_eq!((levels(rock), levels(coarse)), (vec![0, 1], vec![]));
    assert_eq!((door.clips.len(), north.clips.len()), (1, 0));
    // The clip's keys take the place of the door's own transform, which is node 3 in the file.
    assert_eq!(door.nodes[door.own_clip_target(3).unwrap()].transform.translation, [1.0, 0.0, 0.0]);
    assert_eq!(door.own_clip_target(1), None);

    project.write(SCENE, "[[objects]]\nmodel = 'kit.glb'\nnode = 'North'\n");
    project.configure(&format!("{DESKTOP}roots = [\"{SCENE}\"]\n"));
    project.cook();
    let names: Vec<Value> = project.list().iter().map(|asset| asset["name"].clone()).collect();
    assert!(names.contains(&json!("kit.glb#mesh/Wall")));
    assert!(!names.contains(&json!("kit.glb")) && !names.contains(&json!("kit.glb#mesh/Ball")));
}

#[test]
fn objects_with_the_same_keys_share_one_model_which_shares_its_meshes() {
    let mossy = "material = 'moss.material.toml'\nshadows = false";
    let project = with_keys(&[mossy, mossy, "tint = [1, 0.5, 0]\nlight = { shadows = true }"]);
    let cooked = Cooked::new(&project);
    let [first, second, tinted] = &cooked.objects()[..] else { panic!() };
    assert_eq!(first.model, second.model);
    let (model, kit) = (cooked.model(first.model.unwrap()), cooked.model(AssetId::of("kit.glb")));
    assert_eq!(model.meshes, kit.meshes);
    for shown in model.nodes.iter().filter_map(|node| node.mesh.as_ref()) {
        assert!(shown.no_shadows);
        assert_eq!(
            model.materials[shown.materials[0] as usize].asset,
            AssetId::of("moss.material.toml")
        );
    }
    assert_eq!(
        (tinted.model, tinted.tint),
        (Some(AssetId::of("kit.glb")), Some([1.0, 0.5, 0.0, 1.0]))
    );
    assert_eq!(tinted.light.unwrap().shadows, Some(true));
}

#[test]
fn a_clip_is_the_models_own_or_from_a_file() {
    let own = "clip = { name = 'Open', loop = false, speed = 2 }";
    let project = with_keys(&[own, "clip = 'moves.glb'", "clip = 'moves.glb#animation/Open'"]);
    project.write("moves.glb", gates().glb());
    let cooked = Cooked::new(&project);
    let clips = cooked.objects().into_iter().map(|object| object.clip.unwrap());
    let clips: Vec<_> =
        clips.map(|clip| (clip.name, clip.asset, clip.looping, clip.speed)).collect();
    let other = ("Open".to_owned(), Some(AssetId::of("moves.glb#animation/Open")), true, 1.0);
    assert_eq!(clips, [("Open".into(), None, false, 2.0), other.clone(), other]);
    assert_eq!(cooked.edge(AssetId::of(SCENE), "moves.glb#animation/Open"), Some(EdgeKind::Needed));
    assert_eq!(cooked.edge(AssetId::of(SCENE), "moves.glb"), None);
}

#[test]
fn a_clip_that_is_declared_not_to_loop_plays_once_unless_the_object_says_otherwise() {
    let project = with_keys(&[
        "clip = 'Open'",
        "clip = { name = 'Open', loop = true }",
        "clip = 'once.clip.toml'",
        "clip = 'silent.clip.toml'",
    ]);
    let keys = "model = 'kit.glb'\nnodes.North.keys = [{ time = 1, position = [0, 1, 0] }]\n";
    project.write("once.clip.toml", format!("loop = false\n{keys}"));
    project.write("silent.clip.toml", keys);
    let loops = || -> Vec<bool> {
        let objects = Cooked::new(&project).objects();
        objects.into_iter().map(|object| object.clip.unwrap().looping).collect()
    };
    assert_eq!(loops(), [true, true, false, true]);
    let rule = "[[rules]]\nmatch = 'kit.glb'\nanimation = { loop = false }\n";
    project.configure(&format!("{DESKTOP}{rule}"));
    assert_eq!(loops(), [false, true, false, true]);
}

#[test]
fn a_wrong_key_gives_its_line_and_what_may_be_meant() {
    let cases: [(&str, &[&str]); 10] = [
        ("node = 'Nort'", &["node-not-found", "did you mean `North`?"]),
        ("node = 'Ball'", &["node-not-found", "name of a mesh", "`Rock_LOD0`"]),
        ("node = 'Door'", &["node-ambiguous", "`/North/Door` or `/South/Door`"]),
        ("clip = 'Opne'", &["clip-not-found", "did you mean `Open`?"]),
        ("clip = 'Open'\nnode = 'North'", &["clip-not-found", "no clip of its own"]),
        ("clip = 'kit.glb#animation/Open'\nnode = 'Rock'", &["clip-mismatch", "`Door`"]),
        ("clip = 'door.clip.toml'", &["file-not-found"]),
        ("clip = { name = 'Open', looop = true }", &["`loop`"]),
        ("material = 'mos.material.toml'", &["file-not-found", "moss.material.toml"]),
        ("tint = [1, 0]", &["scene-value", "`tint`"]),
    ];
    let project = with_keys(&[]);
    for (keys, words) in cases {
        project.write(SCENE, format!("[[objects]]\nmodel = 'kit.glb'\n{keys}\n"));
        project.run(&["cook"]).exits_with(1).says(words).says(&["game.scene.toml:3"]);
    }
    project.write(SCENE, "[[objects]]\nlight = {}\nshadows = true\n");
    project.run(&["cook"]).exits_with(1).says(&["scene-value", "`light.shadows`"]);
}

#[test]
fn a_streamed_scene_makes_props_of_pieces_and_keeps_what_has_a_tint_or_a_clip() {
    let project = with_keys(&[]);
    let objects = "objects = [{ model = 'kit.glb', node = 'North' }, \
                   { model = 'kit.glb', node = 'North', tint = [1, 0, 0] }, \
                   { model = 'kit.glb', node = 'South', clip = 'kit.glb#animation/Open' }]";
    project.write(SCENE, format!("stream = {{ cell = 16 }}\n{objects}\n"));
    let cooked = Cooked::new(&project);
    let [cell] = &cooked.cells()[..] else { panic!() };
    assert_eq!(cell.props.len(), 1);
    let mut kept: Vec<_> =
        cell.objects.iter().map(|one| (one.is_static, one.tint, one.clip.is_some())).collect();
    kept.sort_by_key(|object| object.0);
    assert_eq!(kept, [(Some(false), None, true), (Some(true), Some([1.0, 0.0, 0.0, 1.0]), false)]);
}

#[test]
fn a_tint_colours_a_proxy_as_a_material_of_that_colour_does() {
    let project = with_keys(&[]);
    project.write("white.material.toml", "color = [1, 1, 1, 1]\n");
    let proxy = |keys: &str| {
        let object = format!("[[objects]]\nmodel = 'kit.glb'\nnode = 'Rock'\n{keys}\n");
        project.write(SCENE, format!("stream = {{ cell = 4 }}\n{object}"));
        let cooked = Cooked::new(&project);
        let proxy = cooked.scene(AssetId::of(SCENE)).cells.unwrap().nodes[0].proxy.unwrap();
        cooked.0.bytes(cooked.model(proxy.model).meshes[0].asset).unwrap().to_vec()
    };
    let tinted = proxy("material = 'white.material.toml'\ntint = [0.1, 0.8, 0.2]");
    assert_eq!(tinted, proxy("material = 'moss.material.toml'"));
    assert_ne!(tinted, proxy("material = 'white.material.toml'"));
}

#[test]
fn a_scenes_glb_has_its_pieces_tints_and_clips() {
    let keys = "name = 'gate'\nnode = 'South'\nmaterial = 'moss.material.toml'\n\
                tint = [0.5, 0.5, 1]\nclip = 'Open'\nshadows = false";
    let project = with_keys(&[keys]);
    project.cook();
    let file = project.export(SCENE, "glb", &[]);
    let json: Value = serde_json::from_slice(&gltf::Glb::from_slice(&file).unwrap().json).unwrap();
    assert_eq!(json["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"][1], json!(0.4));
    let moved = json["animations"][0]["channels"][0]["target"]["node"].as_u64().unwrap() as usize;
    assert_eq!(
        (&json["nodes"][moved]["name"], &json["nodes"][moved]["extras"]["shadows"]),
        (&json!("Door"), &json!(false))
    );
    let gate =
        json["nodes"].as_array().unwrap().iter().find(|node| node["name"] == "gate").unwrap();
    assert_eq!(gate["extras"]["clip"]["name"], json["animations"][0]["name"]);
}

#[test]
fn a_files_platform_puts_pieces_and_a_clip_from_another_file_into_the_scenes_glb() {
    let project = with_keys(&["name = 'gate'\nnode = 'North'\nclip = 'moves.glb'"]);
    project.write("moves.glb", gates().glb());
    project.configure("[platforms.web]\nlayout = 'files'\ntextures = 'rgba'\n");
    project.cook();
    let read = |name: &str| std::fs::read(project.built("web").join(name)).unwrap();
    let manifest: Value = serde_json::from_slice(&read("manifest.json")).unwrap();
    let files =
        manifest["assets"].as_object().unwrap().values().filter_map(|asset| asset["file"].as_str());
    assert!(files.clone().all(|file| !file.contains("piece")), "{manifest}");
    let file = read(manifest["assets"][SCENE]["file"].as_str().unwrap());
    let json: Value = serde_json::from_slice(&gltf::Glb::from_slice(&file).unwrap().json).unwrap();
    let moved = json["animations"][0]["channels"][0]["target"]["node"].as_u64().unwrap() as usize;
    assert_eq!(
        (&json["animations"][0]["name"], &json["nodes"][moved]["name"]),
        (&json!("gate/Open"), &json!("Door"))
    );
}
