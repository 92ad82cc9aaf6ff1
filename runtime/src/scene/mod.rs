//! Objects, for a game that has no ECS of its own.
//!
//! An object has a name, an active flag, a [`Transform`], a place in a hierarchy, any components and
//! any [`Behavior`]s. Components live in a [`hecs`] world.
//!
//! ```
//! use lodestone_runtime::{glam::Vec3, scene::{Objects, Transform}};
//!
//! struct Fuel(f32);
//!
//! let mut objects = Objects::new();
//! let cart = objects.spawn("cart", Transform::at([10.0, 0.0, 0.0]), ());
//! let lamp = objects.spawn("lamp", Transform::at([0.0, 1.0, 0.0]), (Fuel(1.0),));
//! objects.set_parent(lamp, Some(cart))?;
//! objects.update(1.0 / 60.0);
//! assert_eq!(objects.world_position(lamp), Some(Vec3::new(10.0, 1.0, 0.0)));
//! for fuel in objects.query_mut::<&mut Fuel>() {
//!     fuel.0 -= 0.01;
//! }
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```
//!
//! Principles:
//!
//! - Storage is reused: spawning and destroying at a steady rate allocates nothing.
//! - An id that outlives its object finds nothing, never the next object in its place.
//! - A hot reload gives objects only what their author has changed. All else keeps its state.
//! - No object vanishes in the middle of a frame, and no walk of the hierarchy recurses.

mod animation;
mod changes;
#[cfg(feature = "render")]
mod draw;
mod hierarchy;
mod instance;
mod lifecycle;
mod problems;
#[cfg(feature = "render")]
mod retained;
mod spawn;
#[cfg(feature = "mesh-world")]
mod streamed;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
};

pub use hecs;
use hecs::{Component, DynamicBundle, Query};

#[cfg(feature = "mesh-world")]
pub use self::streamed::Streamed;
use self::{
    animation::AnimationStep,
    changes::ChangeLog,
    hierarchy::{ObjectNode, Watch},
    lifecycle::AttachedBehavior,
    spawn::{ComponentType, Spawning},
};
pub use self::{
    instance::{ModelInstance, ModelNode},
    lifecycle::{Behavior, Frame},
    spawn::{SceneInstance, UnregisteredComponents},
};
use crate::Look;
pub use crate::{
    animation::LocalTransform as Transform,
    formats::model::{Camera, Light, LightShape},
};

/// Identifies an object: an index and a generation.
pub type ObjectId = hecs::Entity;

/// All the objects of a game or a level.
///
/// Methods that are given a destroyed object's id return nothing and do nothing.
#[derive(Default)]
pub struct Objects {
    ecs: hecs::World,
    /// By the index of an id.
    nodes: Vec<ObjectNode>,
    /// Objects that were moved since their world matrices were computed.
    moved: Vec<u32>,
    /// Nodes of models that were changed since those were posed.
    changed_model_nodes: Vec<ObjectId>,
    /// Objects that go at the end of the frame.
    to_destroy: Vec<ObjectId>,
    /// In the order in which they were added.
    behaviors: Vec<AttachedBehavior>,
    /// Whether any of them is to be replaced in the next update.
    has_successors: bool,
    animation: AnimationStep,
    /// The roots of the spawned scenes that have a sky or the like, in the order of spawning.
    looks: Vec<(ObjectId, Look)>,
    changes: ChangeLog,
    /// The watched objects that have changed since their mesh world looked.
    touched: Vec<ObjectId>,
    /// Those that have gone since then.
    freed: Vec<ObjectId>,
    #[cfg(feature = "render")]
    retained: retained::RetainedModels,
    component_types: HashMap<String, ComponentType>,
    spawning: Spawning,
    recomputed: u64,
    is_updating: bool,
}

/// Counts of objects; see [`Objects::stats`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectStats {
    /// Objects that exist.
    pub live: usize,
    /// Places that destroyed objects have left for new ones.
    pub free: usize,
    /// World matrices that have been computed so far.
    pub recomputed_transforms: u64,
}

impl Objects {
    /// No objects.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes an active object with no parent. `components` is a tuple, and may be `()`.
    pub fn spawn(
        &mut self,
        name: &str,
        transform: Transform,
        components: impl DynamicBundle,
    ) -> ObjectId {
        let id = self.ecs.spawn(components);
        let index = id.id() as usize;
        if self.nodes.len() <= index {
            self.nodes.resize_with(index + 1, ObjectNode::default);
        }
        self.nodes[index].occupy(id, name, transform);
        self.touch(id.id());
        id
    }

    /// Whether the object exists. It still does from [`Objects::destroy`] to the end of that frame.
    pub fn contains(&self, id: ObjectId) -> bool {
        self.node(id).is_some()
    }

    /// Every object.
    pub fn iter(&self) -> impl Iterator<Item = ObjectId> {
        self.nodes.iter().filter_map(|node| node.id)
    }

    /// The object's name. Names need not be unique.
    pub fn name(&self, id: ObjectId) -> Option<&str> {
        Some(&self.node(id)?.name)
    }

    /// Renames the object.
    pub fn set_name(&mut self, id: ObjectId, name: &str) {
        if let Some(node) = self.node_mut(id) {
            name.clone_into(&mut node.name);
        }
    }

    /// An object with this name. This looks at every object, so keep the id.
    pub fn find(&self, name: &str) -> Option<ObjectId> {
        self.iter().find(|&id| self.name(id) == Some(name))
    }

    /// The first object with this name at or below `root`, such as a bone of one character.
    pub fn find_below(&self, root: ObjectId, name: &str) -> Option<ObjectId> {
        self.subtree(root).find(|&id| self.name(id) == Some(name))
    }

    /// Adds a component, or replaces the one of its type.
    pub fn insert(&mut self, id: ObjectId, component: impl Component) {
        self.touch_if_model(id, Any::type_id(&component));
        let _ = self.ecs.insert_one(id, component);
    }

    /// Takes a component away.
    pub fn remove<T: Component>(&mut self, id: ObjectId) -> Option<T> {
        self.touch_if_model(id, TypeId::of::<T>());
        self.ecs.remove_one(id).ok()
    }

    /// One component of one object.
    pub fn get<T: Component>(&self, id: ObjectId) -> Option<hecs::Ref<'_, T>> {
        self.ecs.get::<&T>(id).ok()
    }

    /// The same, to be changed.
    pub fn get_mut<T: Component>(&mut self, id: ObjectId) -> Option<&mut T> {
        self.touch_if_model(id, TypeId::of::<T>());
        self.ecs.query_one_mut::<&mut T>(id).ok()
    }

    /// Every object that has some components, active or not: `query::<(ObjectId, &Light)>()`.
    pub fn query<Q: Query>(&self) -> hecs::QueryBorrow<'_, Q> {
        self.ecs.query()
    }

    /// [`Objects::query`] with no borrow checks at run time.
    pub fn query_mut<Q: Query>(&mut self) -> hecs::QueryMut<'_, Q> {
        self.ecs.query_mut()
    }

    /// The components' world, for the rest of `hecs`. Do not reserve entities in it.
    pub fn ecs(&self) -> &hecs::World {
        &self.ecs
    }

    /// How many objects there are, and room for how many more.
    pub fn stats(&self) -> ObjectStats {
        let live = self.ecs.len() as usize;
        ObjectStats {
            live,
            free: self.nodes.len().saturating_sub(live),
            recomputed_transforms: self.recomputed,
        }
    }

    /// Notes that an object may look different or be elsewhere, for those who keep track of that
    /// and do not look at every object in every frame.
    fn touch(&mut self, index: u32) {
        if let Some(id) = self.nodes[index as usize].id {
            self.changes.add(id, self.nodes.len());
        }
        let node = &mut self.nodes[index as usize];
        if node.watch == Watch::Quiet {
            node.watch = Watch::Touched;
            self.touched.extend(node.id);
        }
        #[cfg(feature = "render")]
        self.retained.disturb(index);
    }

    fn touch_if_model(&mut self, id: ObjectId, component: TypeId) {
        if component == TypeId::of::<ModelInstance>() && self.contains(id) {
            self.touch(id.id());
            let touched = &mut self.spawning.touched_instances;
            if touched.last() != Some(&id) && self.ecs.satisfies::<&spawn::SpawnedModel>(id) {
                touched.push(id);
            }
        }
    }

    fn node(&self, id: ObjectId) -> Option<&ObjectNode> {
        let node = self.nodes.get(id.id() as usize)?;
        (node.id == Some(id)).then_some(node)
    }

    fn node_mut(&mut self, id: ObjectId) -> Option<&mut ObjectNode> {
        let node = self.nodes.get_mut(id.id() as usize)?;
        (node.id == Some(id)).then_some(node)
    }
}

impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Objects").field(&self.stats()).finish()
    }
}
