//! Scenes, their components, and what Bevy cannot draw.

use bevy::prelude::*;
use lodestone_bevy::{LodestonePlugin, UnregisteredComponents};
use lodestone_testkit::DESKTOP;

use crate::{
    game::{Game, Options, project},
    sources::{SQUARE, assert_says, checkout, painted, png},
};

#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
struct HitPoints {
    max: f32,
    armour: Option<u32>,
    team: Team,
}

#[derive(Reflect, Clone, Debug, Default, PartialEq)]
enum Team {
    #[default]
    Red,
    Blue,
}

#[derive(Component, Reflect, Clone, Debug)]
#[reflect(Component)]
struct Door {
    icon: Handle<Image>,
    loot: Vec<Handle<WorldAsset>>,
    to: String,
}

#[derive(Component, Reflect)]
#[reflect(Component)]
#[require(Unreflected)]
struct Needy;

#[derive(Component, Default)]
struct Unreflected;

const LEVEL: &str = "
[[objects]]
name = 'door'
model = 'square.obj'
position = [1, 2, 3]
components.hit_points = { max = 40, team = 'Blue' }
components.Door = { icon.asset = 'icon.png', loot = [{ asset = 'square.obj' }], to.lazy_asset = 'next.scene.toml' }
components.weather = { rain = true }

[[objects]]
name = 'cellar'
parent = 'door'
scene = 'next.scene.toml'
active = false

[[objects]]
name = 'eye'
camera = { fov = 90, far = 50 }

[[objects]]
name = 'second eye'
camera = {}
";

#[test]
fn a_scenes_objects_arrive_with_the_games_own_components() {
    let project = project(DESKTOP);
    project.write("square.obj", SQUARE);
    project.write("icon.png", png(&painted(8, |_, _| [1.0; 3])));
    project.write("level.scene.toml", LEVEL);
    project.write("next.scene.toml", "objects = [{ name = 'rat', position = [0, -4, 0] }]");
    let bad = [
        ("hit_points = { max = 'many' }", "expected f32"),
        ("hit_points = { most = 3 }", "most"),
        ("door = { to = 'a' }", "lacks a field"),
        ("door = { loot = [{ lazy_asset = 'square.obj' }] }", "must be a `String`"),
    ];
    let needy = ("needy = {}", "");
    for (number, (component, _)) in bad.into_iter().chain([needy]).enumerate() {
        let scene = format!("objects = [{{ name = 'orc', components.{component} }}]");
        project.write(&format!("{number}.scene.toml"), scene);
    }
    let mut game = Game::of(&project, Options::default());

    game.spawn("level.scene.toml");
    assert_eq!(
        game.named::<HitPoints>("door"),
        HitPoints { max: 40.0, armour: None, team: Team::Blue }
    );
    let door = game.named::<Door>("door");
    assert_eq!((game.get(&door.icon).width(), &*door.to), (8, "next.scene.toml"));
    assert_eq!(door.loot, [game.named::<WorldAssetRoot>("door").0]);
    let unknown = game.named::<UnregisteredComponents>("door").0;
    assert_eq!(unknown, [("weather".into(), r#"{"rain":true}"#.into())]);
    assert_eq!(game.named::<GlobalTransform>("rat").translation(), vec3(1.0, -2.0, 3.0));
    assert!(!game.named::<InheritedVisibility>("rat").get());
    assert!(game.named::<Camera>("eye").is_active && !game.named::<Camera>("second eye").is_active);
    let Projection::Perspective(lens) = game.named("eye") else {
        panic!("it is not in perspective")
    };
    assert_eq!((lens.fov.to_degrees().round(), lens.far), (90.0, 50.0));

    for (number, (_, cause)) in bad.into_iter().enumerate() {
        let name = format!("{number}.scene.toml");
        assert_says(game.load::<WorldAsset>(&name), &[&name, "object `orc`", cause]);
    }
    assert_says(game.load::<WorldAsset>("4.scene.toml"), &["Unreflected", "#[reflect(Component)]"]);
}

#[test]
fn a_streamed_scene_arrives_whole() {
    let project = project(DESKTOP);
    project.write("square.obj", SQUARE);
    let prop = |x| format!("{{ model = 'square.obj', position = [{x}, 0, 0] }},");
    let props = [0, 100, 900].map(prop).concat();
    let orc = "{ name = 'orc', position = [500, 0, 0], components.hit_points = { max = 2 } }";
    let scene = format!("stream = {{ cell = 16, distance = 64 }}\nobjects = [{props} {orc}]");
    project.write("city.scene.toml", scene);
    let mut game = Game::of(&project, Options::default());
    game.spawn("city.scene.toml");
    let mut meshes = game.world_mut().query_filtered::<&GlobalTransform, With<Mesh3d>>();
    let mut places: Vec<_> =
        meshes.iter(game.world()).map(|at| at.translation().x as u32).collect();
    places.sort_unstable();
    assert_eq!(places, [0, 100, 900]);
    assert_eq!(game.named::<HitPoints>("orc").max, 2.0);
}

#[test]
fn a_build_of_the_first_release_loads_but_for_what_bevy_cannot_draw() {
    let open = |platform: &str| {
        let plugin = LodestonePlugin::open(checkout("tests/format-1/assets-built").join(platform));
        Game::new(Some(plugin.unwrap()), &checkout("bevy/no-assets"), Options::GPU)
    };
    let mut game = open("desktop");
    game.spawn("flag.gltf");
    assert!(!game.all::<Mesh3d>().is_empty());
    let [sky, stack] =
        ["sky.texture.toml", "stack.texture.toml"].map(|name| game.load::<Image>(name).unwrap());
    game.frames(2);
    assert_eq!(game.get(&sky).texture_descriptor.size.depth_or_array_layers, 6);
    assert!(game.get(&stack).texture_view_descriptor.is_some());

    assert_says(
        game.load::<WorldAsset>("room.world.toml"),
        &["room.world.toml: Bevy cannot draw voxel"],
    );
    assert_says(game.load::<WorldAsset>("level.scene.toml"), &["the voxel world room.world.toml"]);
    assert_says(
        game.load::<StandardMaterial>("glow.material.toml"),
        &["the material shader glow.wgsl"],
    );
}
