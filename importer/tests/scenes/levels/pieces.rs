//! How a level is taken apart.

use std::collections::{BTreeMap, BTreeSet};

use glam::{Mat4, Vec3};
use lodestone_formats::{AssetId, collision::Colliders, scene::LastingId};
use lodestone_testkit::{DESKTOP, copy_tree, corpus, seeds};
use serde_json::json;

use super::{
    Cooked, LEVEL, SCENE, add_child, assert_same_picture, drawn_by, kit, random_tree, with_level,
};
use crate::author::{Gltf, Shape};

fn distinct_models(cooked: &Cooked) -> usize {
    cooked.level().iter().filter_map(|object| object.model).collect::<BTreeSet<_>>().len()
}

/// What the file draws as a model.
fn as_model(cooked: &Cooked) -> Vec<super::Drawn> {
    drawn_by(&cooked.model(AssetId::of("levels/keep.glb")), Mat4::IDENTITY)
}

#[test]
fn a_level_draws_what_its_model_does_whether_or_not_it_is_streamed() {
    for seed in 0..seeds(4) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut level = random_tree(&mut random);
        level.animate("Turn", random.usize(12..24), "scale", &[0.0, 1.0], &[[1.0; 3], [2.0; 3]]);
        let project = with_level(&level);
        let cooked = Cooked::new(&project);
        assert_same_picture(cooked.drawn(&cooked.level()), as_model(&cooked));

        project.write(SCENE, format!("stream = {{ cell = 8, distance = 400 }}\n{LEVEL}"));
        let cooked = Cooked::new(&project);
        let drawn = cooked.cells().into_iter().flat_map(|cell| cooked.drawn(&cell.objects));
        assert_same_picture(drawn.collect(), as_model(&cooked));
    }
}

#[test]
fn copies_are_one_piece_also_where_the_file_repeats_their_geometry() {
    let mut level = kit();
    for copy in 0..3 {
        let place = json!([copy * 3, 0, 0]);
        let turned = [0.0, (copy as f32).sin(), 0.0, (copy as f32).cos()];
        let own = level.show(&format!("Ball.00{copy}"), &Shape::sphere(4), None);
        level.json["nodes"][own]["scale"] = json!([copy + 1, copy + 1, copy + 1]);
        // A collection's instance: an empty, with the same names below each.
        let torch = level.root(
            json!({"name": format!("Torch.00{copy}"), "translation": place, "rotation": turned}),
        );
        let post = add_child(&mut level, torch, json!({"name": "Post", "mesh": 0}));
        add_child(&mut level, post, json!({"name": format!("UCX_Post.00{copy}"), "mesh": 1}));
        let light = json!({"KHR_lights_punctual": {"light": 0}});
        add_child(&mut level, torch, json!({"name": "Flame", "extensions": light}));
    }
    level.json["extensions"] = json!({"KHR_lights_punctual": {"lights": [{"type": "point"}]}});
    let project = with_level(&level);
    let cooked = Cooked::new(&project);
    assert_eq!(distinct_models(&cooked), 2);
    let objects = cooked.level();
    assert_eq!(objects.iter().filter(|object| object.light.is_some()).count(), 3);
    assert_eq!(objects.len(), 12, "a collider is no object");
    let post = cooked.model(cooked.named("Post").model.unwrap());
    assert_eq!(post.nodes.len(), 1);
    let colliders = Colliders::from_blob(&cooked.0.blob(post.collision.unwrap()).unwrap()).unwrap();
    assert!(Vec3::from(colliders.bounds().size()).abs_diff_eq(Vec3::splat(2.0), 0.02));
}

#[test]
fn a_collider_that_is_not_drawn_is_streamed_where_its_shape_is() {
    let mut level = kit();
    level.root(json!({"name": "Wall", "mesh": 0}));
    let mut far = Shape::quad();
    far.positions.iter_mut().for_each(|point| point[0] += 200.0);
    level.show("Fence-colonly", &far, None);
    let project = with_level(&level);
    project.write(SCENE, format!("stream = {{ cell = 16 }}\n{LEVEL}"));
    let tree = Cooked::new(&project).scene(AssetId::of(SCENE)).cells.unwrap();
    let cells = tree.nodes.iter().filter(|node| node.cell.is_some());
    let cells: Vec<_> = cells.map(|node| (node.bounds.min[0], node.proxy.is_some())).collect();
    assert_eq!(cells, [(0.0, true), (200.0, false)]);
}

#[test]
fn things_that_only_happen_to_be_equal_share_a_mesh_and_keep_their_pieces() {
    let mut level = Gltf::new();
    for name in ["Wall", "Door", "Hall|Wall|Dupli|3"] {
        level.show(name, &Shape::quad(), None);
    }
    let project = with_level(&level);
    let cooked = Cooked::new(&project);
    let [wall, door] = ["Wall", "Door"].map(|name| cooked.named(name).model.unwrap());
    assert!(cooked.name(wall).starts_with("game.scene.toml#piece/levels/keep.glb/Wall-"));
    assert_eq!(cooked.model(wall).meshes[0].asset, cooked.model(door).meshes[0].asset);
    assert_eq!(cooked.level()[2].name, "Wall");
}

#[test]
fn a_folder_and_a_mesh_with_instances_are_cut_into_cells() {
    let mut level = kit();
    let top = level.root(json!({"name": "Root", "scale": [2.0000002, 2, 1.9999999]}));
    for house in 0..4 {
        let house = add_child(
            &mut level,
            top,
            json!({"name": format!("House{house}"), "mesh": 0, "translation": [house * 20, 0, 0]}),
        );
        add_child(&mut level, house, json!({"name": "Sign", "mesh": 0}));
    }
    let places = level.floats(&[[0.0, 0.0, 4.0], [20.0, 0.0, 4.0], [40.0, 0.0, 4.0]]);
    let instances = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}});
    add_child(&mut level, top, json!({"name": "Trees", "mesh": 1, "extensions": instances}));
    let project = with_level(&level);
    project.write(SCENE, format!("stream = {{ cell = 32, distance = 900 }}\n{LEVEL}"));
    let cells = Cooked::new(&project).cells();
    let props =
        cells.iter().flat_map(|cell| &cell.props).map(|prop| prop.transform.translation[0].round());
    assert_eq!(props.map(|x| x as i32).collect::<BTreeSet<_>>(), [0, 40, 80].into());
    assert!(cells.iter().all(|cell| cell.objects.len() <= 2), "each house has a cell of its own");
    let sign = LastingId::named("keep").child("Root").child("House2").child("Sign");
    let signs =
        cells.iter().flat_map(|cell| &cell.objects).filter(|object| object.id == Some(sign));
    assert_eq!(signs.map(|sign| sign.parent).collect::<Vec<_>>(), [Some(0)]);
}

#[test]
fn editing_one_object_changes_no_piece_of_another() {
    let pieces = |is_edited: bool| -> BTreeMap<String, Vec<u8>> {
        let mut level = kit();
        if is_edited {
            level.show("Arch", &Shape::sphere(3), None);
            level.show("Yard", &Shape::quad(), None);
            level.root(json!({"name": "A wall", "mesh": 0}));
        }
        level.root(json!({"name": "Wall", "mesh": 0, "translation": [u8::from(is_edited), 0, 0]}));
        level.root(json!({"name": "Ball", "mesh": 1}));
        level.root(json!({"name": "Ghost", "mesh": 1, "extras": {"shadows": 0}}));
        let project = with_level(&level);
        let cooked = Cooked::new(&project);
        let models = ["Wall", "Ball", "Ghost"].map(|name| cooked.named(name).model.unwrap());
        models.map(|id| (cooked.name(id), cooked.0.bytes(id).unwrap().to_vec())).into()
    };
    let before = pieces(false);
    assert_eq!(before.len(), 3);
    assert_eq!(before, pieces(true));
}

#[test]
fn what_is_hidden_is_switched_off_and_what_is_animated_keeps_its_clip() {
    let mut level = kit();
    let hidden = json!({"KHR_node_visibility": {"visible": false}});
    let secret = level.root(json!({"name": "Secret", "mesh": 0, "extensions": hidden}));
    add_child(&mut level, secret, json!({"name": "Prize", "mesh": 1}));
    let mill = level.root(
        json!({"name": "Mill", "mesh": 0, "translation": [5, 0, 0], "extras": {"clip": "Spin"}}),
    );
    add_child(&mut level, mill, json!({"name": "Sail", "mesh": 0}));
    level.animate(
        "Spin",
        mill,
        "rotation",
        &[0.0, 1.0],
        &[[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.0]],
    );
    // Exporters key what stands still too.
    level.animate("Spin", secret, "translation", &[0.0, 1.0], &[[0.0; 3]; 2]);
    let project = with_level(&level);
    let cooked = Cooked::new(&project);
    let states = cooked.level().into_iter().map(|object| (object.name, object.inactive));
    assert_eq!(
        states.collect::<Vec<_>>(),
        [("Secret".into(), true), ("Prize".into(), false), ("Mill".into(), false)]
    );
    let [secret, mill] = ["Secret", "Mill"].map(|name| cooked.named(name));
    let piece = cooked.model(secret.model.unwrap());
    assert!(piece.clips.is_empty() && !piece.nodes[0].hidden);
    assert_eq!(
        (mill.transform.translation, mill.clip.unwrap().name),
        ([5.0, 0.0, 0.0], "Spin".into())
    );
    assert_eq!(cooked.model(mill.model.unwrap()).clips.len(), 1);
}

#[test]
fn pieces_that_differ_only_by_a_tiny_scale_are_not_one() {
    let mut level = kit();
    for (name, scale) in [("Small", [1e-4; 3]), ("Twin", [1e-4; 3]), ("Large", [4e-4; 3])] {
        let holder = level.root(json!({"name": name}));
        add_child(&mut level, holder, json!({"mesh": 0, "scale": scale}));
    }
    let project = with_level(&level);
    let cooked = Cooked::new(&project);
    let [small, twin, large] = ["Small", "Twin", "Large"].map(|name| cooked.named(name).model);
    assert_eq!(small, twin);
    assert_ne!(small, large);
}

#[test]
fn parts_that_a_large_scale_puts_centimetres_apart_are_not_one_piece() {
    let mut level = kit();
    for (name, x) in [("Near", 1e-4), ("Twin", 1e-4), ("Far", 4e-4)] {
        let holder = level.root(json!({"name": name, "mesh": 0, "scale": [100, 100, 100]}));
        let collider = json!({"name": format!("UBX_{name}"), "mesh": 0, "translation": [x, 0, 0]});
        add_child(&mut level, holder, collider);
    }
    let project = with_level(&level);
    let cooked = Cooked::new(&project);
    let [near, twin, far] = ["Near", "Twin", "Far"].map(|name| cooked.named(name).model);
    assert_eq!(near, twin);
    assert_ne!(near, far);
}

#[test]
fn an_animated_placeholder_turns_and_scales_its_prefab() {
    let mut level = kit();
    let guard = level.root(json!({
        "name": "Guard", "mesh": 0, "rotation": [0, 1, 0, 0], "scale": [2, 2, 2],
        "extras": {"prefab": "/guard.scene.toml"},
    }));
    level.animate("Hop", guard, "translation", &[0.0, 1.0], &[[0.0; 3], [0.0, 1.0, 0.0]]);
    let project = with_level(&level);
    project.write("guard.scene.toml", "objects = [{ name = 'body' }]\n");
    let transform = Cooked::new(&project).named("Guard").transform;
    assert_eq!((transform.rotation, transform.scale), ([0.0, 1.0, 0.0, 0.0], [2.0; 3]));
}

#[test]
fn a_linked_object_shows_its_librarys_piece_unless_it_differs() {
    let mut library = kit();
    library.root(json!({"name": "Wall", "mesh": 0, "translation": [7, 0, 0]}));
    let mut level: Gltf = kit();
    for (name, mesh, object) in [("Same", 0, "Wall"), ("Other", 1, "Wall"), ("Gone", 0, "Lost")] {
        let link = json!({"lodestone_link": {"source": "kit.glb", "object": object}});
        level.root(json!({"name": name, "mesh": mesh, "extras": link}));
    }
    let link = json!({"lodestone_link": {"source": "kit.glb", "object": "Wall"}});
    let solid = level.root(json!({"name": "Solid", "mesh": 0, "extras": link}));
    add_child(&mut level, solid, json!({"name": "UCX_Solid", "mesh": 1}));
    let project = with_level(&level);
    project.write("kit.glb", library.glb());
    let cooked = Cooked::new(&project);
    let meshes = cooked.level().into_iter().map(|object| {
        assert!(object.components.is_empty());
        cooked.name(cooked.model(object.model.unwrap()).meshes[0].asset)
    });
    let own = "levels/keep.glb#mesh/Wall";
    let expected = ["kit.glb#mesh/Wall", "levels/keep.glb#mesh/Ball", own, own];
    assert_eq!(meshes.collect::<Vec<_>>(), expected);
    assert_same_picture(cooked.drawn(&cooked.level()), as_model(&cooked));
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn a_skinned_character_is_one_object_with_all_of_its_clips() {
    let project = with_level(&kit());
    project.copy(&corpus("gltf/Fox.glb"), "levels/keep.glb");
    let cooked = Cooked::new(&project);
    let models: Vec<_> = cooked.level().iter().filter_map(|object| object.model).collect();
    let [fox] = models[..] else { panic!("{models:?}") };
    let (fox, whole) = (cooked.model(fox), cooked.model(AssetId::of("levels/keep.glb")));
    assert_eq!(fox.clips, whole.clips);
    let joints = |model: &lodestone_formats::model::Model| -> Vec<String> {
        model.skins[0]
            .joints
            .iter()
            .map(|&joint| model.nodes[joint as usize].name.clone())
            .collect()
    };
    assert_eq!(joints(&fox), joints(&whole));
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn real_files_draw_the_same_as_levels_and_as_models() {
    let project = super::project();
    project.configure(&format!(
        "{DESKTOP}[[rules]]\nmatch = '**'\nmesh = {{ lods = [] }}\ntexture = {{ max_size = 4 }}\n"
    ));
    for folder in ["fbx", "game/kit", "game/levels"] {
        copy_tree(&corpus(folder), &project.source(folder));
    }
    project.run(&["cook", "--keep-going"]);
    let models = project.list().into_iter().filter(|asset| asset["kind"] == "model");
    let models: Vec<String> = models.map(|asset| asset["name"].as_str().unwrap().into()).collect();
    assert!(models.len() > 20);
    project.write(
        SCENE,
        models.iter().map(|name| format!("[[objects]]\nscene = {name:?}\n")).collect::<String>(),
    );
    project.run(&["cook", "--keep-going"]);
    let cooked = Cooked(lodestone_importer::Build::open(project.built("desktop")).unwrap());
    for (name, object) in models.iter().zip(cooked.objects()) {
        println!("{name}");
        let level = cooked.scene(object.scene.unwrap()).objects;
        assert_same_picture(
            cooked.drawn(&level),
            drawn_by(&cooked.model(AssetId::of(name)), Mat4::IDENTITY),
        );
    }
}
