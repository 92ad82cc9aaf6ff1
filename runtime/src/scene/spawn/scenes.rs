//! Spawns scenes and those that they nest, each of which then follows its own reloads.

use std::{collections::VecDeque, sync::Arc};

use lodestone_formats::scene::MAX_OBJECTS;

use super::tree::Tree;
use crate::{
    BakedLight, Error, ErrorKind, Handle, Result, Scene,
    scene::{ObjectId, Objects, Transform, problems::Subject},
};

/// On the root of a spawned scene. It keeps the scene loaded, with its world.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SceneInstance {
    /// The scene.
    pub scene: Handle<Scene>,
    /// How many scenes were spawned before it.
    number: u64,
}

/// On the root of a spawned scene, and on each object that nests one.
pub(super) struct SpawnedScene {
    place: Place,
    /// The version that the objects stem from.
    scene: Arc<Scene>,
    objects: Vec<Option<ObjectId>>,
    /// With the game's gains.
    pub baked: Option<Box<BakedLight>>,
}

/// Where a scene is to be.
#[derive(Clone)]
struct Place {
    /// The object that its own go below.
    holder: ObjectId,
    /// `None` if that object no longer nests a scene.
    handle: Option<Handle<Scene>>,
    /// The holder of the scene that nests it.
    outer: Option<ObjectId>,
}

/// Scenes.
impl Objects {
    /// Spawns a ready scene below one new object, with its models and nested scenes. From then on
    /// [`Objects::update`] makes them follow hot reloads.
    ///
    /// If the data of a component does not fit its type, this fails and leaves nothing behind. It
    /// also fails for a scene with `stream`, whose objects a `MeshWorld` spawns.
    pub fn spawn_scene(&mut self, scene: &Handle<Scene>) -> Result<ObjectId> {
        scene.try_get()?;
        self.spawning.scenes += 1;
        let instance = SceneInstance { scene: scene.clone(), number: self.spawning.scenes };
        let root = self.spawn(scene.name(), Transform::IDENTITY, (instance,));
        self.place_scene(Place { holder: root, handle: Some(scene.clone()), outer: None }, scene);
        self.watch_reloads(scene);
        self.finish_spawn(root).inspect(|&root| self.note_look(root))
    }

    pub(super) fn revise_scenes(&mut self) {
        let all = self.query_mut::<&SpawnedScene>().into_iter();
        let mut stale: Vec<_> =
            all.filter(|one| one.is_stale()).map(|one| one.place.holder).collect();
        stale.sort_by_key(|id| id.id());
        for id in stale {
            // An outer scene may have revised or removed it meanwhile.
            let spawned = self.get::<SpawnedScene>(id).filter(|one| one.is_stale());
            let place = spawned.map(|one| one.place.clone()).filter(|_| !self.is_gone(id));
            if let Some((handle, place)) =
                place.and_then(|place| Some((place.handle.clone()?, place)))
            {
                self.place_scene(place, &handle);
                self.finish_revision(&handle);
            }
        }

        let roots = self.query_mut::<(ObjectId, &SceneInstance)>().into_iter();
        let mut roots: Vec<_> = roots.map(|(id, instance)| (instance.number, id)).collect();
        roots.sort_unstable();
        self.looks.clear();
        roots.into_iter().for_each(|(_, root)| self.note_look(root));
    }

    /// The objects of the scene that `id` nests.
    pub(super) fn nested_objects(&self, id: ObjectId) -> Vec<ObjectId> {
        let spawned = self.get::<SpawnedScene>(id);
        spawned.iter().flat_map(|spawned| spawned.objects.iter().flatten().copied()).collect()
    }

    /// Spawns or revises a scene, and then those that it nests anew. Errors name `file`.
    fn place_scene(&mut self, first: Place, file: &Handle<Scene>) {
        let (mut queue, mut count) = (VecDeque::from([first]), 0);
        while let Some(place) = queue.pop_front() {
            let (holder, scene) = (place.holder, place.handle.as_ref().and_then(Handle::get));
            count += scene.as_ref().map_or(0, |scene| scene.descriptor().objects.len());
            self.take_problem(holder, &Subject::NestedScene);
            if let Some(error) = self.refusal(&place, scene.as_deref(), count) {
                self.fail(holder, Subject::NestedScene, (error, Some(file.name())), None);
                continue;
            }

            let old = self.remove::<SpawnedScene>(holder);
            let mut baked =
                scene.as_ref().and_then(|scene| scene.baked_light().cloned()).map(Box::new);
            match (&mut baked, old.as_ref().and_then(|old| old.baked.as_ref())) {
                (Some(new), Some(old)) => new.keep_gains_of(old),
                (Some(_), None) => self.spawning.baked.push(holder),
                (None, Some(_)) => self.spawning.baked.retain(|&other| other != holder),
                (None, None) => {}
            }
            let old = old.as_ref().map_or((Tree::EMPTY, &[][..]), |old| {
                (Tree::of_scene("", &old.scene), &old.objects[..])
            });
            let tree =
                scene.as_ref().map_or(Tree::EMPTY, |scene| Tree::of_scene(file.name(), scene));
            let mut objects = Vec::new();
            self.revise_tree(holder, old, tree, &mut objects);
            let Some(scene) = scene else { continue };

            for (id, handle) in objects.iter().zip(scene.nested()) {
                let Some(id) = *id else { continue };
                let placed = self.get::<SpawnedScene>(id).and_then(|one| one.place.handle.clone());
                if placed == *handle {
                    self.take_problem(id, &Subject::NestedScene);
                } else if !self.is_gone(id) {
                    queue.push_back(Place {
                        holder: id,
                        handle: handle.clone(),
                        outer: Some(holder),
                    });
                }
            }
            self.insert(holder, SpawnedScene { place, scene, objects, baked });
        }
    }

    /// Why a scene cannot be spawned. The cook refuses all of this, but a mod can replace a nested scene.
    fn refusal(&self, place: &Place, scene: Option<&Scene>, count: usize) -> Option<Error> {
        let outer = |id: Option<ObjectId>| Some(self.get::<SpawnedScene>(id?)?.place.clone());
        let mut around = std::iter::successors(outer(place.outer), |place| outer(place.outer));
        let (kind, message) = if scene?.is_streamed() {
            let message = "it has `stream`, so it is not spawned at once; use `MeshWorld::new`, and \
                           give these objects to its `update` in each frame";
            (ErrorKind::WrongType, message.into())
        } else if around.any(|outer| outer.handle == place.handle) {
            (ErrorKind::Cycle, "it nests itself; cook it again with all that it nests".into())
        } else if count > MAX_OBJECTS {
            (ErrorKind::Invalid, format!("with it the scene has over {MAX_OBJECTS} objects"))
        } else {
            return None;
        };
        Some(Error::new(kind, message).of_asset(place.handle.as_ref()?.name()))
    }

    fn note_look(&mut self, root: ObjectId) {
        let scene = self.get::<SceneInstance>(root).and_then(|instance| instance.scene.get());
        let mut look = scene.map(|scene| scene.look());
        // Baked light goes by the objects that hold it, which the game may move.
        look.iter_mut().for_each(|look| look.baked_light_mut().clear());
        self.looks.extend(
            look.filter(|look| *look.descriptor() != Default::default()).map(|look| (root, look)),
        );
    }
}

impl SpawnedScene {
    /// The holder of the scene that nests it.
    pub fn outer(&self) -> Option<ObjectId> {
        self.place.outer
    }

    fn is_stale(&self) -> bool {
        let newest = self.place.handle.as_ref().and_then(Handle::get);
        newest.is_some_and(|newest| !Arc::ptr_eq(&newest, &self.scene))
    }
}
