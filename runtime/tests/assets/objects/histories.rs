//! After any history of edits, what the game has not touched equals a fresh spawn.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use lodestone_runtime::{
    AssetId, Scene,
    formats::{model::Node, scene::Object},
    glam::Vec3,
    scene::{
        Light, LightShape, ModelInstance, ModelNode, ObjectId, Objects, UnregisteredComponents,
    },
};
use lodestone_testkit::seeds;

use super::{Chest, Game, Health, Witness, data, hooks, model_of, registered, witness};

/// A file that is being edited. Its objects are known by numbers, which are also their `parent`s.
struct Draft {
    objects: BTreeMap<u32, Object>,
    next: u32,
    /// Whether each object has a name of its own. Otherwise names repeat, change and are left out.
    has_unique_names: bool,
    models: &'static [&'static str],
    scenes: &'static [&'static str],
}

impl Draft {
    fn new(models: &'static [&'static str], scenes: &'static [&'static str]) -> Self {
        Self { objects: BTreeMap::new(), next: 0, has_unique_names: false, models, scenes }
    }

    fn line(&self, number: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(number), |number| self.objects[number].parent)
    }

    fn edit(&mut self, rng: &mut Rng) {
        let [chosen, other] = [(); 2].map(|()| self.objects.keys().nth(rng.usize(..8)).copied());
        let Some(number) = chosen else {
            let mut new = Object::default();
            new.parent = other;
            new.name =
                if self.has_unique_names { format!("#{}", self.next) } else { String::new() };
            self.objects.insert(self.next, new);
            self.next += 1;
            return;
        };
        let is_cycle = other.is_some_and(|other| self.line(other).any(|above| above == number));
        let asset =
            |rng: &mut Rng, names: &[&str]| names.get(rng.usize(..3)).map(|name| AssetId::of(name));
        let (object, value) = (self.objects.get_mut(&number).unwrap(), rng.u8(1..4));
        match rng.u8(..12) {
            0 => {
                let parent = self.objects.remove(&number).unwrap().parent;
                let children =
                    self.objects.values_mut().filter(|child| child.parent == Some(number));
                children.for_each(|child| child.parent = parent);
            }
            1 if !is_cycle => object.parent = other,
            2 if !self.has_unique_names => object.name = ["", "a", "b", "c"][rng.usize(..4)].into(),
            3 => object.transform.scale = [value.into(); 3],
            4 => object.inactive ^= true,
            5 => object.model = asset(rng, self.models),
            6 => object.scene = asset(rng, self.scenes),
            7 => object.tint = rng.bool().then_some([value.into(); 4]),
            8 => {
                object.light =
                    rng.bool().then(|| Light::new(LightShape::Point, [1.0; 3], value.into()))
            }
            9 => {
                let chest = format!(r#"{{"coins":{value},"locked":{}}}"#, rng.bool());
                let value = value.to_string();
                let all = [
                    data("chest", &chest),
                    data("health", &value),
                    data("other", &value),
                    witness(&value),
                ];
                object.components = all.into_iter().filter(|_| rng.bool()).collect();
            }
            _ => object.transform.translation[0] = value.into(),
        }
    }

    /// In any order that has parents first.
    fn written(&self, rng: &mut Rng) -> Vec<Object> {
        let mut order: Vec<_> = self.objects.keys().copied().collect();
        rng.shuffle(&mut order);
        order.sort_by_key(|&number| self.line(number).count());
        let index = |number| order.iter().position(|&other| other == number).unwrap() as u32;
        let write = |number| {
            let mut object = self.objects[number].clone();
            object.parent = object.parent.map(index);
            object
        };
        order.iter().map(write).collect()
    }
}

fn as_node(object: Object) -> Node {
    let mut node = Node::new(object.name, object.parent, object.transform);
    (node.hidden, node.light, node.components) = (object.inactive, object.light, object.components);
    node
}

/// All of one object but its position.
fn describe(objects: &Objects, id: ObjectId) -> String {
    let shown = objects.get::<ModelInstance>(id);
    let shown =
        shown.as_ref().map(|shown| (shown.model().name(), shown.tint(), shown.pose().is_some()));
    format!(
        "{:?} {:?} {:?}",
        (objects.name(id), objects.transform(id).unwrap().scale, objects.is_switched_on(id), shown),
        (objects.get::<ModelNode>(id).map(|node| node.index), objects.get::<Light>(id).as_deref()),
        (
            objects.get::<Health>(id).as_deref(),
            objects.get::<Chest>(id).as_deref(),
            objects.get::<UnregisteredComponents>(id).as_deref(),
            objects.behavior::<Witness>(id).map(|witness| witness.tag.clone()),
        )
    )
}

/// An object and all below it, whatever the order of children.
fn describe_all(objects: &Objects, id: ObjectId) -> String {
    let mut children: Vec<_> =
        objects.children(id).map(|child| describe_all(objects, child)).collect();
    children.sort();
    let state = (objects.world_position(id), objects.is_active(id));
    format!("{} {state:?} [\n{}]\n", describe(objects, id), children.concat())
}

/// What a player has done to the town's own objects, by their numbers.
#[derive(Default)]
struct Play {
    ids: BTreeMap<u32, ObjectId>,
    destroyed: BTreeSet<u32>,
    /// With the position and the parent that the author had given it then.
    moved: BTreeMap<u32, ([f32; 3], Option<u32>)>,
}

const PLAYERS_PLACE: Vec3 = Vec3::new(0.0, 0.0, 9.0);

impl Play {
    fn act(&mut self, objects: &mut Objects, town: &Draft, rng: &mut Rng) {
        let Some((&number, &id)) = self.ids.iter().nth(rng.usize(..8)) else { return };
        if rng.u8(..6) == 0 {
            objects.destroy(id);
            let is_below = |other: &&u32| town.line(**other).any(|above| above == number);
            self.destroyed.extend(self.ids.keys().filter(is_below));
        } else {
            objects.transform_mut(id).unwrap().translation = PLAYERS_PLACE;
            let authored = &town.objects[&number];
            self.moved.insert(number, (authored.transform.translation, authored.parent));
        }
    }

    fn check(&mut self, objects: &Objects, town: &Draft, fresh: &Objects) {
        let before = std::mem::take(&mut self.ids);
        for (&number, authored) in &town.objects {
            let found = objects.find(&authored.name);
            assert_eq!(
                found.is_none(),
                town.line(number).any(|above| self.destroyed.contains(&above))
            );
            if found.is_none()
                || self.moved.get(&number)
                    != Some(&(authored.transform.translation, authored.parent))
            {
                self.moved.remove(&number);
            }
            let Some(id) = found else { continue };
            assert!(before.get(&number).is_none_or(|&earlier| earlier == id));
            self.ids.insert(number, id);

            let twin = fresh.find(&authored.name).unwrap();
            assert_eq!(describe(objects, id), describe(fresh, twin));
            let own = Vec3::from(authored.transform.translation);
            let expected = if self.moved.contains_key(&number) { PLAYERS_PLACE } else { own };
            assert_eq!(objects.transform(id).unwrap().translation, expected);
            assert_eq!(
                objects.name(objects.parent(id).unwrap()),
                fresh.name(fresh.parent(twin).unwrap())
            );
        }
    }
}

#[test]
fn after_any_history_of_edits_untouched_objects_equal_a_fresh_spawn() {
    for seed in 0..seeds(12) {
        let (mut game, rng) = (Game::new(), &mut Rng::with_seed(seed));
        let mut drafts = [
            Draft { has_unique_names: true, ..Draft::new(&["mill", "cart"], &["yard", "shed"]) },
            Draft::new(&["mill"], &["shed"]),
            Draft::new(&["barrel"], &[]),
            Draft::new(&[], &[]),
        ];
        // One game is played, and one is only watched.
        let (mut play, mut watched, mut root) = (Play::default(), registered(), None);
        let mut awake = 0;
        for _ in 0..40 {
            for (draft, name) in drafts.iter_mut().zip(["town", "yard", "shed", "mill"]) {
                let edits = if root.is_none() { 20 } else { rng.usize(..5) };
                (0..edits).for_each(|_| draft.edit(rng));
                if edits > 0 && name == "mill" {
                    game.write_model(
                        name,
                        &model_of(draft.written(rng).into_iter().map(as_node).collect()),
                    );
                } else if edits > 0 {
                    game.write_scene(name, &draft.written(rng));
                }
            }
            game.reload();
            let town = game.load::<Scene>("town");
            let root = *root.get_or_insert_with(|| {
                game.objects.spawn_scene(&town).unwrap();
                watched.spawn_scene(&town).unwrap()
            });
            let mut fresh = registered();
            let fresh_root = fresh.spawn_scene(&town).unwrap();
            fresh.update_transforms();

            hooks();
            watched.update(0.0);
            assert_eq!(
                describe_all(&watched, root),
                describe_all(&fresh, fresh_root),
                "seed {seed}"
            );
            assert_eq!(watched.stats().live, fresh.stats().live, "seed {seed}");
            let ran = hooks();
            awake = awake + ran.matches("awake").count() - ran.matches("destroy").count();
            assert_eq!(
                awake,
                fresh.iter().filter(|&id| fresh.behavior::<Witness>(id).is_some()).count()
            );

            game.objects.update(0.0);
            play.check(&game.objects, &drafts[0], &fresh);
            play.act(&mut game.objects, &drafts[0], rng);
            // The next save may find an object that is destroyed but has not gone yet.
            if rng.bool() {
                game.objects.update(0.0);
            }
        }
    }
}
