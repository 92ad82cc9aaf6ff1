//! Objects, and a game that plays while its author saves.

mod animators;
mod derived;
mod hierarchy;
mod histories;
mod reloads;
mod spawning;

use std::cell::RefCell;

use lodestone_runtime::{
    AssetId, Assets, Change, Handle, Kind, Scene,
    animation::AnimationEvent,
    formats::{
        EdgeKind, MemoryBuild,
        model::{Model, ModelScene, Node},
        scene::{self, Component, Object},
    },
    scene::{Behavior, Frame, ObjectId, Objects},
};
use serde::{Deserialize, Serialize};

use crate::{
    fixture::{Gated, open, serial},
    samples,
};

#[derive(Debug, PartialEq, Deserialize)]
struct Health(u32);

#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Chest {
    coins: u32,
    #[serde(default)]
    locked: bool,
}

/// Notes its hooks, apart from `update`, which it counts.
#[derive(Debug, Deserialize)]
struct Witness {
    tag: String,
    #[serde(skip)]
    updates: u32,
}

thread_local! {
    static HOOKS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

impl Witness {
    fn note(&self, hook: &str) {
        HOOKS.with_borrow_mut(|hooks| hooks.push(format!("{hook} {}", self.tag)));
    }
}

impl Behavior for Witness {
    fn awake(&mut self, _: &mut Frame<'_>) {
        self.note("awake");
    }

    fn enable(&mut self, _: &mut Frame<'_>) {
        self.note("enable");
    }

    fn clip_event(&mut self, _: &mut Frame<'_>, event: &AnimationEvent) {
        self.note(event.name());
    }

    fn update(&mut self, _: &mut Frame<'_>) {
        self.updates += 1;
    }

    fn disable(&mut self, _: &mut Frame<'_>) {
        self.note("disable");
    }

    fn destroy(&mut self, _: &mut Frame<'_>) {
        self.note("destroy");
    }
}

/// The hooks that have run since the last call.
fn hooks() -> String {
    HOOKS.take().join(", ")
}

fn data(name: &str, json: &str) -> Component {
    Component { name: name.into(), json: json.into() }
}

fn witness(tag: &str) -> Component {
    data("witness", &format!(r#"{{"tag":"{tag}"}}"#))
}

/// An object at `x`, with whatever `more` gives it.
fn object(name: &str, x: f32, more: impl FnOnce(&mut Object)) -> Object {
    let mut object = Object::new(name, samples::at([x, 0.0, 0.0]));
    more(&mut object);
    object
}

fn model_of(nodes: Vec<Node>) -> Model {
    let roots = (0..).zip(&nodes).filter(|(_, node)| node.parent.is_none());
    let mut model = Model::default();
    model.scenes = vec![ModelScene::new(roots.map(|(index, _)| index).collect())];
    model.nodes = nodes;
    model
}

fn registered() -> Objects {
    let mut objects = Objects::new();
    objects.register_component::<Health>("health");
    objects.register_saved_component::<Chest>("chest");
    objects.register_behavior::<Witness>("witness");
    objects
}

/// The names that a test's scenes and models may refer to.
const NAMES: &[&str] = &[
    "town",
    "yard",
    "shed",
    "cart",
    "barrel",
    "mill",
    "kit",
    "annex",
    "Spin",
    "Stride",
    "Nod",
    "cart#mesh",
    "cart#material",
    "barrel#mesh",
    "barrel#material",
];

fn names(ids: impl IntoIterator<Item = AssetId>) -> Vec<&'static str> {
    let name = |id| *NAMES.iter().find(|name| AssetId::of(name) == id).unwrap();
    ids.into_iter().map(name).collect()
}

struct Game {
    objects: Objects,
    assets: Assets,
    source: Gated,
    /// What the author has written, saved or not. It starts with the props `cart` and `barrel`.
    build: MemoryBuild,
}

impl Game {
    fn new() -> Self {
        let mut build = MemoryBuild::new();
        samples::add_prop(&mut build, "cart", samples::rgba(4, 1));
        samples::add_prop(&mut build, "barrel", samples::rgba(4, 2));
        let (assets, source) = open(serial(), &build);
        Self { objects: registered(), assets, source, build }
    }

    fn write_scene(&mut self, name: &str, objects: &[Object]) {
        let clip = |object: &Object| object.clip.as_ref()?.asset;
        let needs = objects.iter().flat_map(|object| [object.model, object.scene, clip(object)]);
        let blob = scene::Scene::new(None, objects.into()).to_blob().unwrap();
        self.build.add(name, Kind::SCENE, blob, &names(needs.flatten()));
    }

    fn write_model(&mut self, name: &str, model: &Model) {
        let keys = model.nodes.iter().filter_map(|node| node.keys.as_ref());
        let named = keys
            .flat_map(|keys| {
                [
                    keys.model,
                    keys.scene,
                    keys.material,
                    keys.clip.as_ref().and_then(|clip| clip.asset),
                ]
            })
            .flatten();
        let streamed = names(named).into_iter().map(|name| (name, EdgeKind::Streamed));
        let needed = names(model.parts().map(|(id, _)| id));
        let edges = streamed.chain(needed.into_iter().map(|name| (name, EdgeKind::Needed)));
        self.build.add_with_edges(name, Kind::MODEL, model.to_blob().unwrap(), edges);
    }

    /// Publishes the build and waits for it to be swapped in.
    fn reload(&mut self) {
        self.source.files.publish(&self.build).unwrap();
        self.assets.refresh().unwrap();
        self.assets.settle();
    }

    /// Reloads, and runs a frame that takes no time. Returns the failures that were reported.
    fn save(&mut self) -> Vec<String> {
        self.reload();
        self.objects.update(0.0);
        let failure = |change| match change {
            Change::ReloadFailed(error) => Some(error.to_string()),
            _ => None,
        };
        self.assets.update().into_iter().filter_map(|event| failure(event.change)).collect()
    }

    /// Saves `town` with these objects.
    fn save_town(&mut self, objects: &[Object]) -> Vec<String> {
        self.write_scene("town", objects);
        self.save()
    }

    /// Saves `town` with these objects, spawns it and runs a frame.
    fn start(&mut self, objects: &[Object]) -> ObjectId {
        self.save_town(objects);
        let town = self.load::<Scene>("town");
        let root = self.objects.spawn_scene(&town).unwrap();
        self.objects.update(0.0);
        root
    }

    fn load<T: Send + Sync + 'static>(&self, name: &str) -> Handle<T> {
        let handle = self.assets.load(name);
        handle.wait().unwrap();
        handle
    }

    #[track_caller]
    fn find(&self, name: &str) -> ObjectId {
        self.objects.find(name).unwrap_or_else(|| panic!("{name} is not spawned"))
    }

    #[track_caller]
    fn position(&self, id: ObjectId) -> [f32; 3] {
        self.objects.world_position(id).unwrap().into()
    }
}
