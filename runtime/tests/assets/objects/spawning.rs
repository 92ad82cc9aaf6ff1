use std::collections::VecDeque;

use lodestone_runtime::{
    AssetId, ErrorKind, Model, Scene,
    animation::Pose,
    formats::{
        MemoryBuild,
        scene::{self, Component, Object},
    },
    glam::Vec3,
    scene::{
        Behavior, Frame, Light, LightShape, ModelInstance, ModelNode, Objects, Transform,
        UnregisteredComponents,
    },
};
use serde::Deserialize;

use crate::{fixture::*, heap::allocated_by, samples};

#[derive(Debug, PartialEq, Deserialize)]
struct Health {
    max: u32,
}

#[derive(Deserialize)]
struct Spin {
    speed: f32,
}

impl Behavior for Spin {
    fn update(&mut self, frame: &mut Frame<'_>) {
        frame.objects.transform_mut(frame.id).unwrap().translation.z += self.speed * frame.seconds;
    }
}

/// `town` has a lamp and two of `yard`, one of them off. A yard has a cart.
fn town() -> MemoryBuild {
    let object = |name: &str, position| Object::new(name, samples::at(position));
    let data = [("health", r#"{"max":7}"#), ("loot", "[1]"), ("spin", r#"{"speed":2}"#)];
    let mut cart = object("cart", [0.0, 0.0, 5.0]);
    cart.model = Some(AssetId::of("cart"));
    cart.components =
        Vec::from(data.map(|(name, json)| Component { name: name.into(), json: json.into() }));
    let yard = |name, inactive| {
        let mut yard = object(name, [100.0, 0.0, 0.0]);
        yard.scene = Some(AssetId::of("yard"));
        yard.inactive = inactive;
        yard
    };
    let mut lamp = object("lamp", [0.0, 3.0, 0.0]);
    lamp.parent = Some(0);
    lamp.light = Some(Light::new(LightShape::Point, [1.0; 3], 9.0));
    let scene = |objects| scene::Scene::new(None, objects);
    let mut build = MemoryBuild::new();
    samples::add_prop(&mut build, "cart", samples::rgba(4, 1));
    samples::add(&mut build, "yard", &scene(vec![cart]), &["cart"]);
    let objects = vec![yard("open", false), yard("shut", true), lamp];
    samples::add(&mut build, "town", &scene(objects), &["yard"]);
    build
}

#[test]
fn spawning_a_model_spawns_the_nodes_of_its_scene() {
    let (assets, _) = open(serial(), &town());
    let mut objects = Objects::new();
    let missing = objects.spawn_model(&assets.load("carts"), Transform::IDENTITY);
    assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
    let cart = assets.load::<Model>("cart");
    cart.wait().unwrap();
    let root = objects.spawn_model(&cart, Transform::at(Vec3::Z)).unwrap();
    let names: Vec<_> = objects.subtree(root).map(|id| objects.name(id).unwrap()).collect();
    assert_eq!(names, ["cart", "body", "wheel", "spare"]);
    let wheel = objects.find("wheel").unwrap();
    assert_eq!(objects.world_position(wheel), Some(Vec3::new(1.0, 2.0, 1.0)));
    assert_eq!(objects.get::<ModelNode>(wheel).unwrap().index, 1);
    assert!(!objects.is_active(objects.find("spare").unwrap()));

    drop(cart);
    assets.update();
    assert!(objects.get::<ModelInstance>(root).unwrap().model().is_ready());
    objects.destroy(root);
    objects.update(0.0);
    assets.update();
    assert!(live_names(&assets).is_empty());
}

#[test]
fn a_models_pose_follows_its_nodes_and_attachments_follow_a_pose() {
    let (assets, _) = open(serial(), &town());
    let (cart, mut objects) = (assets.load::<Model>("cart"), Objects::new());
    let mut pose = Pose::new(cart.wait().unwrap().descriptor());
    let root = objects.spawn_model(&cart, Transform::at(Vec3::Z)).unwrap();
    let [body, wheel] = ["body", "wheel"].map(|name| objects.find(name).unwrap());
    let drawn_wheel = |objects: &mut Objects| {
        objects.update(0.0);
        let instance = objects.get::<ModelInstance>(root).unwrap();
        Some(instance.pose()?.matrices()[1].transform_point3(Vec3::ONE))
    };
    assert_eq!(drawn_wheel(&mut objects), None);
    objects.transform_mut(body).unwrap().translation.x = 4.0;
    assert_eq!(drawn_wheel(&mut objects), Some(Vec3::new(5.0, 3.0, 1.0)));

    let flag = objects.spawn("flag", Transform::IDENTITY, ());
    objects.set_parent(flag, Some(wheel)).unwrap();
    pose.locals_mut()[1].translation.y = 7.0;
    objects.set_pose(root, &pose);
    assert_eq!(drawn_wheel(&mut objects), Some(Vec3::new(2.0, 8.0, 1.0)));
    assert_eq!(objects.world_position(flag), Some(Vec3::new(1.0, 7.0, 1.0)));
    objects.set_active(wheel, false);
    assert_eq!(drawn_wheel(&mut objects), Some(Vec3::new(1.0, 7.0, 0.0)));
}

#[test]
fn a_scene_lists_its_active_objects_with_nested_scenes_flattened() {
    let (assets, _) = open(serial(), &town());
    let placements = assets.load::<Scene>("town").wait().unwrap().placements();
    let places: Vec<_> = placements
        .iter()
        .map(|placed| (&*placed.name, placed.transform.w_axis.to_array()))
        .collect();
    let expected = [
        ("open", [100.0, 0.0, 0.0, 1.0]),
        ("lamp", [100.0, 3.0, 0.0, 1.0]),
        ("cart", [100.0, 0.0, 5.0, 1.0]),
    ];
    assert_eq!(places, expected);
    assert!(placements[2].model.as_ref().unwrap().is_ready());
}

#[test]
fn spawning_a_scene_makes_its_models_lights_and_the_games_components() {
    let (assets, _) = open(serial(), &town());
    let (town, mut objects) = (assets.load::<Scene>("town"), Objects::new());
    town.wait().unwrap();
    objects.register_component::<Health>("health");
    objects.register_behavior::<Spin>("spin");
    objects.spawn_scene(&town).unwrap();
    objects.update(0.5);

    assert_eq!(objects.stats().live, 1 + 3 + 2 * 4);
    assert_eq!(objects.get::<Light>(objects.find("lamp").unwrap()).unwrap().intensity, 9.0);
    let below = |yard, name| objects.find_below(objects.find(yard).unwrap(), name).unwrap();
    assert_eq!(objects.world_position(below("open", "wheel")), Some(Vec3::new(101.0, 2.0, 6.0)));
    assert_eq!(objects.world_position(below("shut", "wheel")), Some(Vec3::new(101.0, 2.0, 5.0)));
    let cart = below("open", "cart");
    assert_eq!(*objects.get::<Health>(cart).unwrap(), Health { max: 7 });
    assert_eq!(objects.get::<UnregisteredComponents>(cart).unwrap().0[0].name, "loot");
}

#[test]
fn component_data_of_the_wrong_shape_names_the_object_and_spawns_nothing() {
    let (assets, _) = open(serial(), &town());
    let (town, mut objects) = (assets.load::<Scene>("town"), Objects::new());
    town.wait().unwrap();
    objects.register_component::<Health>("spin");
    let error = objects.spawn_scene(&town).unwrap_err();
    assert_eq!(error.to_string(), "town: component `spin` of object `cart`: missing field `max`");
    objects.update(0.0);
    assert_eq!(objects.stats().live, 0);
}

#[test]
fn numbers_stand_for_booleans_and_whole_floats_for_integers() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Lock {
        Open,
        Code { digits: [u8; 2] },
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Safe {
        shut: Option<bool>,
        locks: std::collections::BTreeMap<i32, Lock>,
    }

    let spawn = |json: &str| {
        let mut game = super::Game::new();
        game.objects.register_component::<Safe>("safe");
        game.save_town(&[super::object("safe", 0.0, |new| {
            new.components = vec![super::data("safe", json)]
        })]);
        let town = game.load("town");
        game.objects.spawn_scene(&town)?;
        Ok::<_, lodestone_runtime::Error>(game.objects.remove::<Safe>(game.find("safe")).unwrap())
    };
    let json = r#"{"shut":1,"locks":{"-1":"Open","2":{"Code":{"digits":[3.0,4]}}}}"#;
    let locks = [(-1, Lock::Open), (2, Lock::Code { digits: [3, 4] })].into();
    assert_eq!(spawn(json).unwrap(), Safe { shut: Some(true), locks });
    for (good, bad, expected) in
        [(":1,", ":2,", "a boolean"), ("3.0", "3.5", "u8"), ("3.0", "300.0", "u8")]
    {
        let error = spawn(&json.replace(good, bad)).unwrap_err().to_string();
        assert!(error.ends_with(&format!("expected {expected}")), "{error}");
    }
}

#[test]
fn scenes_that_multiply_without_bound_are_refused() {
    let mut build = MemoryBuild::new();
    samples::add(&mut build, "0", &scene::Scene::default(), &[]);
    for depth in 1..=10 {
        let inner = (depth - 1).to_string();
        let mut object = Object::default();
        object.scene = Some(AssetId::of(&inner));
        let objects = vec![object; 10];
        samples::add(&mut build, &depth.to_string(), &scene::Scene::new(None, objects), &[&inner]);
    }
    let (assets, _) = open(serial(), &build);
    let error = assets.load::<Scene>("10").wait().unwrap_err();
    assert!(error.to_string().contains("over 16777216 objects"));
}

#[test]
fn spawning_and_destroying_in_a_steady_state_allocates_nothing() {
    let (assets, _) = open(serial(), &town());
    let (cart, mut objects) = (assets.load::<Model>("cart"), Objects::new());
    cart.wait().unwrap();
    let mut alive = VecDeque::new();
    let mut frames = |count| {
        for _ in 0..count {
            let shot =
                objects.spawn("a shot with a long name", Transform::IDENTITY, (Health { max: 1 },));
            objects.add_behavior(shot, Spin { speed: 1.0 });
            let model = objects.spawn_model(&cart, Transform::IDENTITY).unwrap();
            objects.set_parent(model, Some(shot)).unwrap();
            alive.push_back(shot);
            if alive.len() > 50 {
                objects.destroy(alive.pop_front().unwrap());
            }
            objects.update(0.1);
        }
    };
    assert!(allocated_by(|| frames(500)) > 0);
    assert_eq!(allocated_by(|| frames(1000)), 0);
    assert_eq!((objects.stats().live, objects.stats().free), (250, 5));
}
