//! What a level needs: pieces of files, tints, clips, colliders and navmeshes.

use std::{collections::HashSet, sync::mpsc, time::Duration};

use bevy::{light::NotShadowCaster, prelude::*, time::TimeUpdateStrategy};
use lodestone_bevy::{
    Builds, ClipEvent, CollisionShape, Geometry, Navmesh, PlayClip, Tint, UnregisteredComponents,
};
use lodestone_testkit::{DESKTOP, Project};
use serde_json::{Value, json};

use crate::{
    game::{Game, Options, project},
    sources::{SQUARE, assert_says, checkout, material_rule},
};

#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component)]
struct Loot {
    gold: u32,
    is_locked: bool,
}

#[derive(Component, Reflect, Clone)]
#[reflect(Component)]
struct Breakable;

/// A glTF of these nodes. Mesh 0 is a red triangle, and mesh 1 the cube from −1 to 1.
fn write_gltf(project: &Project, name: &str, nodes: Value) {
    let corner = |number: usize| [0, 1, 2].map(|axis| (number >> axis & 1) as f32 * 2.0 - 1.0);
    let faces =
        [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
    let corners = faces.into_iter().flat_map(|[a, b, c, d]| [a, b, c, a, c, d]);
    let points: Vec<_> = corners.map(corner).collect();
    project.write("cube.bin", bytemuck::cast_slice::<_, u8>(&points));
    let accessor = |count: usize| {
        json!({
            "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": count,
            "min": [-1, -1, -1], "max": [1, 1, 1],
        })
    };
    let mesh =
        |at: usize| json!({ "primitives": [{ "attributes": { "POSITION": at }, "material": 0 }] });
    let roots: Vec<_> = (0..nodes.as_array().unwrap().len()).collect();
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": roots }],
        "nodes": nodes,
        "meshes": [mesh(0), mesh(1)],
        "materials": [{ "name": "Red", "pbrMetallicRoughness": { "baseColorFactor": [1, 0.5, 0.5, 1] } }],
        "accessors": [accessor(3), accessor(36)],
        "bufferViews": [{ "buffer": 0, "byteLength": 432 }],
        "buffers": [{ "uri": "cube.bin", "byteLength": 432 }],
    });
    project.write(name, document.to_string());
}

fn children(game: &mut Game, name: &str) -> Vec<Entity> {
    let mut parents = game.world_mut().query::<(&Name, &Children)>();
    let mut named = parents.iter(game.world()).filter(|(own, _)| own.as_str() == name);
    named.next().map_or_else(Vec::new, |(_, children)| children.to_vec())
}

/// The components of this type below the entity with this name.
fn below<C: Component + Clone>(game: &mut Game, name: &str) -> Vec<C> {
    let (mut open, mut found) = (children(game, name), Vec::new());
    while let Some(entity) = open.pop() {
        open.extend(game.world().get::<Children>(entity).into_iter().flatten());
        found.extend(game.world().get::<C>(entity).cloned());
    }
    found
}

fn color_below(game: &mut Game, name: &str) -> Option<[f32; 4]> {
    let material = below::<MeshMaterial3d<StandardMaterial>>(game, name).pop()?;
    let material = game.world().resource::<Assets<StandardMaterial>>().get(&material)?;
    Some(material.base_color.to_linear().to_f32_array())
}

#[test]
fn pieces_share_their_kits_meshes_and_take_a_material_a_tint_and_no_shadows() {
    let project = project(DESKTOP);
    let wall = json!({ "name": "Wall", "mesh": 0, "translation": [50, 0, 0] });
    write_gltf(&project, "kit.gltf", json!([wall, { "name": "Block", "mesh": 1 }]));
    project.write("moss.material.toml", "color = [0, 1, 0]");
    let object = |name: &str, keys: &str| {
        format!("[[objects]]\nname = '{name}'\nmodel = 'kit.gltf'\nnode = 'Wall'\n{keys}\n")
    };
    let objects = [
        object("plain", "position = [1, 2, 3]"),
        object("mossy", "material = 'moss.material.toml'\nshadows = false"),
        object("dim", "tint = [0.5, 0.5, 2]"),
        object("dim too", "tint = [0.5, 0.5, 2]"),
    ];
    project.write("yard.scene.toml", objects.concat());
    let mut game = Game::of(&project, Options::default());
    game.spawn("yard.scene.toml");

    assert_eq!(game.all::<Mesh3d>().len(), 4);
    let last = below::<GlobalTransform>(&mut game, "plain").pop().unwrap();
    assert_eq!(last.translation(), vec3(1.0, 2.0, 3.0));
    assert_eq!(color_below(&mut game, "plain"), Some([1.0, 0.5, 0.5, 1.0]));
    assert_eq!(color_below(&mut game, "mossy"), Some([0.0, 1.0, 0.0, 1.0]));
    assert_eq!(color_below(&mut game, "dim"), Some([0.5, 0.25, 1.0, 1.0]));
    let materials = game.all::<MeshMaterial3d<StandardMaterial>>();
    assert_eq!(materials.iter().map(|used| used.id()).collect::<HashSet<_>>().len(), 3);
    assert_eq!(below::<NotShadowCaster>(&mut game, "mossy").len(), 1);
    assert_eq!(game.all::<NotShadowCaster>().len(), 1);

    game.spawn("kit.gltf");
    assert_eq!(game.all::<Mesh3d>().iter().map(|mesh| mesh.id()).collect::<HashSet<_>>().len(), 2);
}

#[test]
fn a_games_own_tint_follows_edits_and_neither_those_nor_a_late_part_respawn_the_model() {
    let project = project(&(DESKTOP.to_owned() + &material_rule("sign")));
    project.write("sign.obj", format!("o Board\n{SQUARE}"));
    project.write("sign.material.toml", "color = [1, 1, 1]");
    let mut game = Game::of(&project, Options { watch: true, ..default() });
    let sign = game.spawn("sign.obj");
    let entities = |game: &mut Game| children(game, "Board");
    let first = entities(&mut game);

    game.world_mut().entity_mut(sign).insert(Tint(Color::linear_rgb(0.5, 1.0, 1.0)));
    game.frames(1);
    assert_eq!(color_below(&mut game, "Board"), Some([0.5, 1.0, 1.0, 1.0]));
    project.write("sign.material.toml", "color = [0.5, 0.5, 0]");
    project.cook();
    game.until(|game| color_below(game, "Board") == Some([0.25, 0.5, 0.0, 1.0]));
    game.frames(8);
    game.load::<Mesh>("sign.obj#mesh/Board").unwrap();
    game.frames(8);
    assert_eq!(entities(&mut game), first);

    // An edit to its shape does, and the new entities are tinted too.
    project.write("sign.obj", format!("o Board\n{}", SQUARE.replace("v 1 1 0", "v 2 1 0")));
    project.cook();
    game.until(|game| entities(game) != first);
    game.frames(1);
    assert_eq!(color_below(&mut game, "Board"), Some([0.25, 0.5, 0.0, 1.0]));
    game.world_mut().entity_mut(sign).remove::<Tint>();
    game.frames(1);
    assert_eq!(color_below(&mut game, "Board"), Some([0.5, 0.5, 0.0, 1.0]));
}

#[test]
fn custom_properties_are_components_in_a_model_and_in_a_level_file() {
    let project = project(DESKTOP);
    let extras =
        json!({ "loot": { "gold": 7.0, "is_locked": 1 }, "breakable": 1, "tint": [0, 1, 1] });
    let chest = json!({ "name": "Chest", "mesh": 1, "translation": [4, 0, 0], "extras": extras });
    write_gltf(&project, "vault.gltf", json!([chest, { "name": "Crate", "mesh": 1 }]));
    project.write("vault.scene.toml", "objects = [{ scene = 'vault.gltf', position = [0, 1, 0] }]");
    write_gltf(&project, "odd.gltf", json!([{ "name": "Odd", "extras": { "transform": 3 } }]));
    let mut game = Game::of(&project, Options::default());

    let model = game.spawn("vault.gltf");
    assert_eq!(game.named::<Loot>("Chest"), Loot { gold: 7, is_locked: true });
    assert_eq!(game.all::<Breakable>().len(), 1);
    game.despawn(model);
    game.spawn("vault.scene.toml");
    assert_eq!(game.named::<Loot>("Chest"), Loot { gold: 7, is_locked: true });
    assert_eq!(game.named::<GlobalTransform>("Chest").translation(), vec3(4.0, 1.0, 0.0));
    assert_eq!(game.named::<WorldAssetRoot>("Chest"), game.named("Crate"));
    assert_eq!(color_below(&mut game, "Chest"), Some([0.0, 0.5, 0.5, 1.0]));

    game.spawn("odd.gltf");
    assert_eq!(game.named::<UnregisteredComponents>("Odd").0, [("transform".into(), "3".into())]);
}

#[test]
fn objects_play_their_clips_and_trigger_the_events() {
    let project = project(DESKTOP);
    write_gltf(&project, "gate.gltf", json!([{ "name": "Bar", "mesh": 1 }]));
    project.copy(&checkout("assets-src/miner.glb"), "miner.glb");
    let keys = "nodes.Bar.keys = [{ time = 2, position = [0, 4, 0] }]";
    let events = "events = [{ time = 1, name = 'creak' }]";
    project.write("lift.clip.toml", format!("model = 'gate.gltf'\n{events}\n{keys}"));
    let objects = "{ name = 'gate', model = 'gate.gltf', clip = 'lift.clip.toml' }, \
        { name = 'miner', model = 'miner.glb', clip = 'Walk' }";
    project.write("mine.scene.toml", format!("objects = [{objects}]"));
    let mut game = Game::of(&project, Options::default());
    let (sender, heard) = mpsc::channel();
    game.add_observer(move |event: On<ClipEvent>| drop(sender.send(event.name.clone())));
    let pass = |game: &mut Game, millis: u64, frames: usize| {
        game.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(millis)));
        game.frames(frames);
    };
    pass(&mut game, 0, 1);
    game.spawn("mine.scene.toml");

    // A quarter through Walk the left thigh is 36° forward.
    pass(&mut game, 175, 1);
    let knee = game.named::<GlobalTransform>("LeftShin").translation();
    assert!((knee.z + 0.32 * 36f32.to_radians().sin()).abs() < 0.01, "{knee}");
    assert_eq!(heard.try_iter().count(), 0);
    pass(&mut game, 175, 7);
    assert!((game.named::<Transform>("Bar").translation.y - 2.8).abs() < 0.01);
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["creak"]);

    // The game starts it again, twice as fast.
    let mut clips = game.world_mut().query::<&mut PlayClip>();
    clips.iter_mut(game.world_mut()).for_each(|mut clip| clip.speed = 2.0);
    pass(&mut game, 0, 2);
    pass(&mut game, 125, 2);
    assert!((game.named::<Transform>("Bar").translation.y - 1.0).abs() < 0.01);
}

#[test]
fn each_node_has_its_own_collision_shapes() {
    let project = project(DESKTOP);
    let door = json!({ "name": "Door", "mesh": 0, "translation": [5, 0, 0] });
    let hull =
        json!({ "name": "UBX_Door", "mesh": 1, "translation": [5, 2, 0], "scale": [1, 2, 0.25] });
    write_gltf(&project, "door.gltf", json!([door, hull]));
    let mut game = Game::of(&project, Options::default());
    game.spawn("door.gltf");
    assert_eq!(below::<CollisionShape>(&mut game, "Door").len(), 1);
    let mut shapes = game.world_mut().query::<(&CollisionShape, &GlobalTransform)>();
    let (shape, place) = shapes.single(game.world()).unwrap();
    let Geometry::Box { half_size } = *shape.geometry else { panic!("{shape:?}") };
    let reach = place.affine().matrix3.abs() * Vec3::from(half_size);
    assert!(reach.abs_diff_eq(vec3(1.0, 2.0, 0.25), 1e-3), "{reach}");
    assert!(place.translation().abs_diff_eq(vec3(5.0, 2.0, 0.0), 1e-3) && !shape.is_trigger);
}

#[test]
fn a_game_finds_a_path_round_a_wall() {
    let project = project(DESKTOP);
    write_gltf(&project, "block.gltf", json!([{ "mesh": 1 }]));
    let objects = "{ model = 'block.gltf', position = [0, -1, 0], scale = [10, 1, 10] }, \
        { model = 'block.gltf', position = [0, 1.5, 0], scale = [0.1, 1.5, 4] }";
    let navmesh = "navmesh = { radius = 0.4, height = 1.8 }";
    project.write("yard.scene.toml", format!("{navmesh}\nobjects = [{objects}]"));
    let mut game = Game::of(&project, Options::default());
    game.spawn("yard.scene.toml");
    let builds = game.world().resource::<Builds>().clone();
    let [yard, missing] = ["yard.scene.toml", "yrad.scene.toml"]
        .map(|scene| game.world_mut().spawn(Navmesh::new(&builds, scene)).id());
    game.until(|game| game.world().get::<Navmesh>(yard).unwrap().is_ready());

    // Two tangents of 4.98 m, two arcs of 0.40 m about the wall's corners, and its end of 0.2 m.
    let navmesh = game.world().get::<Navmesh>(yard).unwrap();
    let corners = navmesh.path(vec3(-3.1, 0.0, 0.0), vec3(3.1, 0.0, 0.0)).unwrap();
    let length: f32 = corners.windows(2).map(|pair| pair[0].distance(pair[1])).sum();
    assert!((length - 10.97).abs() < 0.35, "{length}");
    let edge = navmesh.nearest(vec3(12.0, 0.0, 0.0), 5.0).unwrap();
    assert!(edge.abs_diff_eq(vec3(9.6, 0.0, 0.0), 0.2), "{edge}");

    game.until(|game| game.world().get::<Navmesh>(missing).unwrap().error().is_some());
    assert_says(game.load::<Mesh>("yard.scene.toml#navmesh"), &["use `Navmesh::new`"]);
}
