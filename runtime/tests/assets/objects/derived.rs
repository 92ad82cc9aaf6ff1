//! Pieces of models, other materials and whole levels, made at run time.

use lodestone_runtime::{
    AssetId, ErrorKind, Handle, Kind, Material, Model, Scene,
    formats::{
        Aabb,
        model::{self, Node, NodeKeys, NodeMesh, Part},
    },
    glam::Vec4,
    scene::{ModelInstance, ObjectId, Transform},
};

use super::{Game, Health, data, model_of, object};
use crate::{fixture::live_names, samples};

/// Two walls of one mesh, the first at `x`, with a door below the second. Each mesh fills a unit cube.
fn kit(x: f32) -> model::Model {
    let node = |name: &str, parent, x, mesh| {
        let mut node = Node::new(name, parent, samples::at([x, 0.0, 0.0]));
        node.mesh = Some(NodeMesh::new(mesh, vec![0]));
        node
    };
    let mut kit = model_of(vec![
        node("Wall", None, x, 0),
        node("Gate", None, 20.0, 0),
        node("Door", Some(1), 2.0, 1),
    ]);
    kit.nodes[2].components = vec![data("health", "10")];
    let part = |name: &str| Part::new("", AssetId::of(name));
    kit.meshes = vec![part("cart#mesh"), part("barrel#mesh")];
    kit.materials = vec![part("cart#material")];
    kit
}

fn game_with(kit: &model::Model) -> Game {
    let mut game = Game::new();
    game.write_model("kit", kit);
    game.reload();
    game
}

fn keys(node: &mut Node) -> &mut NodeKeys {
    node.keys.get_or_insert_default()
}

fn drawn(game: &Game, id: ObjectId) -> Handle<Model> {
    game.objects.get::<ModelInstance>(id).unwrap().model().clone()
}

/// The material of the first mesh that an object draws, and whether that casts shadows.
fn look(game: &Game, id: ObjectId) -> (String, bool) {
    let model = drawn(game, id).get().unwrap();
    let part = model.parts().next().unwrap();
    (part.materials[0].name().into(), !part.shown.no_shadows)
}

#[test]
fn a_node_is_a_shared_model_that_is_ready_with_its_source_and_follows_it() {
    let mut game = game_with(&kit(5.0));
    let early = game.assets.load::<Model>("kit").node("Gate");
    let source = game.load::<Model>("kit");
    assert!(source.node("Wall").is_ready() && source.node("Gate") == early);
    assert_eq!(
        early.wait().unwrap().descriptor().bounds,
        Aabb::around([[0.0; 3], [3.0, 1.0, 1.0]])
    );
    let error = source.node("Gale").error().unwrap();
    assert_eq!(
        error.to_string(),
        "kit (node Gale): the model has no node called `Gale`; did you mean `Gate`?"
    );

    let gate = game.objects.spawn_model(&early, Transform::at([0.0, 0.0, 1.0])).unwrap();
    let door = game.find("Door");
    assert_eq!((game.position(door), game.objects.find("Wall")), ([2.0, 0.0, 1.0], None));
    game.objects.get_mut::<Health>(door).unwrap().0 = 3;
    drop((source, early));

    let mut edited = kit(5.0);
    edited.nodes[2].transform.translation[0] = 4.0;
    game.write_model("kit", &edited);
    assert!(game.save().is_empty());
    assert_eq!(
        (game.position(door), game.objects.get::<Health>(door).unwrap().0),
        ([4.0, 0.0, 1.0], 3)
    );
    edited.nodes[1].name = "Arch".into();
    game.write_model("kit", &edited);
    assert!(game.save()[0].contains("no node called `Gate`") && game.objects.contains(door));

    game.objects.destroy(gate);
    game.objects.update(0.0);
    game.assets.update();
    assert_eq!(live_names(&game.assets), [""; 0]);
}

#[test]
fn a_material_and_shadows_are_set_in_code_and_outlast_the_authors_edits() {
    let mut game = game_with(&kit(5.0));
    let showing = |name| [object("thing", 0.0, |new| new.model = Some(AssetId::of(name)))];
    game.start(&showing("kit"));
    let thing = game.find("thing");
    game.objects.set_shadows(thing, false);
    assert_eq!(look(&game, thing), ("cart#material".into(), false));

    // With the only worker held up, the material cannot have loaded.
    game.build.add("plug", crate::fixture::NOTE, "plug", &[]);
    game.reload();
    let _plug = game.source.plug(&game.assets);
    let other = game.assets.load::<Material>("barrel#material");
    game.objects.set_material(thing, &other);
    game.objects.update(0.0);
    assert_eq!(look(&game, thing), ("cart#material".into(), false));
    game.source.release("plug");
    game.save();
    assert_eq!(look(&game, thing), ("barrel#material".into(), false));

    game.write_model("kit", &kit(6.0));
    game.save();
    assert_eq!(drawn(&game, thing).get().unwrap().rest_transforms()[0].w_axis.x, 6.0);
    game.save_town(&showing("cart"));
    assert_eq!(look(&game, thing), ("barrel#material".into(), false));
    assert!(game.objects.find("wheel").is_some() && game.objects.find("Wall").is_none());

    game.objects.set_material(thing, &game.assets.load("moss"));
    game.save();
    assert_eq!(game.objects.errors().next().unwrap().root_cause().kind(), ErrorKind::NotFound);
    game.objects.set_material(thing, None);
    game.objects.set_shadows(thing, true);
    assert_eq!(
        (look(&game, thing), game.objects.errors().count()),
        (("cart#material".into(), true), 0)
    );
}

#[test]
fn a_node_whose_component_does_not_fit_fails_the_spawn() {
    let mut broken = kit(5.0);
    broken.nodes[2].components = vec![data("chest", "{}")];
    let mut game = game_with(&broken);
    let kit = game.load("kit");
    let error = game.objects.spawn_model(&kit, Transform::IDENTITY).unwrap_err();
    assert_eq!(error.to_string(), "kit: component `chest` of object `Door`: missing field `coins`");
    assert_eq!(game.objects.stats().live, 0);
}

#[test]
fn a_model_loads_as_a_scene_of_shared_pieces_and_is_revised_in_place() {
    let mut game = game_with(&kit(5.0));
    let level = game.load::<Scene>("kit");
    assert!(level.kind() == Kind::SCENE && level.name() == "kit" && level == game.load("kit"));
    let root = game.objects.spawn_scene(&level).unwrap();
    let [wall, gate, door] = ["Wall", "Gate", "Door"].map(|name| game.find(name));
    let piece = drawn(&game, wall);
    assert!(piece == drawn(&game, gate) && piece != drawn(&game, door));
    assert_eq!(game.objects.query_mut::<&Health>().into_iter().count(), 1);
    game.objects.insert(door, Health(3));

    // Properties name a material and a nested level, which the model alone does not load.
    let mut edited = kit(7.0);
    keys(&mut edited.nodes[2]).material = Some(AssetId::of("barrel#material"));
    keys(&mut edited.nodes[2]).tint = Some([0.5; 4]);
    let annex = edited.nodes.push_mut(Node::new("Annex", Some(0), samples::at([1.0, 0.0, 0.0])));
    keys(annex).scene = Some(AssetId::of("annex"));
    game.write_model(
        "annex",
        &model_of(vec![Node::new("Hall", None, samples::at([1.0, 0.0, 0.0]))]),
    );
    game.write_model("kit", &edited);
    assert!(game.save().is_empty());
    assert_eq!([wall, game.find("Hall")].map(|id| game.position(id)[0]), [7.0, 9.0]);
    assert!(drawn(&game, wall) == piece && game.objects.get::<Health>(door).unwrap().0 == 3);
    assert_eq!(look(&game, door).0, "barrel#material");
    assert_eq!(game.objects.get::<ModelInstance>(door).unwrap().tint(), Vec4::splat(0.5));

    keys(&mut edited.nodes[0]).fault = Some(("scene-value".into(), "its tint is no colour".into()));
    game.write_model("kit", &edited);
    assert_eq!(game.save(), ["kit: it cannot be a scene: its tint is no colour"]);
    assert!(game.objects.contains(wall));

    drop((level, piece));
    game.objects.destroy(root);
    game.objects.update(0.0);
    game.assets.update();
    assert_eq!(live_names(&game.assets), [""; 0]);
}

#[test]
fn a_level_that_nests_itself_or_a_damaged_one_fails_and_can_be_mended() {
    for (nested, kind) in [("kit", ErrorKind::Cycle), ("annex", ErrorKind::Invalid)] {
        let mut edited = kit(5.0);
        keys(&mut edited.nodes[0]).scene = Some(AssetId::of(nested));
        let mut game = Game::new();
        game.build.add("annex", Kind::MODEL, "no model", &[]);
        game.write_model("kit", &edited);
        game.reload();
        let level = game.assets.load::<Scene>("kit");
        assert_eq!(level.wait().unwrap_err().root_cause().kind(), kind);
        game.write_model("kit", &kit(5.0));
        game.reload();
        assert_eq!(level.wait().unwrap().placements().len(), 3);
    }
}
