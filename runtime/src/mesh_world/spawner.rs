//! Where a world's objects go.

use std::collections::BTreeMap;

use glam::{Mat4, Vec4};
use lodestone_formats::scene::Component;

use super::{LastingId, Transform, WorldObject};
use crate::{Error, Result};

/// What a [`MeshWorld`](super::MeshWorld) spawns into: `Objects`, or for a game with an ECS of its
/// own a `Vec<ObjectEvent>`. Give a world the same one in every call.
pub trait Spawner: Host {}

/// What a game with an ECS of its own must do, before it draws the frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ObjectEvent {
    /// Make this object. Its parent has come before it.
    Spawned(Box<WorldObject>),
    /// Remove this object, which was unloaded or destroyed. Its children have gone before it. One that a
    /// hot reload has changed is spawned again among the same events.
    Despawned(LastingId),
}

/// What a host knows a spawned object by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entity(pub u64);

/// Why an object is despawned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    Unloaded,
    Destroyed,
}

/// A change that the game has made by id.
pub enum Edit {
    Destroy,
    Move(Transform),
    Switch(bool),
    Tint(Vec4),
    Component(String, Option<String>),
    Restore,
}

/// What the game has made of a spawned object.
pub struct EntityState {
    pub parent: Option<Entity>,
    pub local: Transform,
    pub world: Mat4,
    pub active: bool,
    /// `None` if it shows no model.
    pub tint: Option<Vec4>,
}

/// The methods of a [`Spawner`], which are no part of the public interface. Their defaults suit a
/// host whose objects the world cannot look at.
#[allow(unused_variables)]
pub trait Host {
    /// Whether objects can be spawned before they are shown, a few in each frame.
    fn spawns_ahead(&self) -> bool {
        false
    }

    /// Whether an object can follow a recook in place. Otherwise it is despawned and spawned again.
    fn revises(&self) -> bool {
        false
    }

    /// Makes an object, whatever is wrong with its components. `authored` are the scene's own.
    fn spawn(
        &mut self,
        new: WorldObject,
        parent: Option<Entity>,
        authored: &[Component],
    ) -> (Entity, Option<Error>);

    /// Gives an object what differs between two versions of it. Returns what does not fit.
    fn revise(
        &mut self,
        entity: Entity,
        versions: [&WorldObject; 2],
        parent: Option<Entity>,
    ) -> Option<Error> {
        None
    }

    /// Shows or hides an object that has no parent, with all below it.
    fn set_shown(&mut self, entity: Entity, is_shown: bool) {}

    fn despawn(&mut self, entity: Entity, departure: Departure);

    /// Makes an object agree with an edit.
    fn apply(&mut self, entity: Entity, edit: &Edit) -> Result<()> {
        Ok(())
    }

    /// Those of the wanted objects whose state may have changed since the last call.
    fn take_touched(&mut self, is_wanted: &dyn Fn(Entity) -> bool) -> Vec<Entity> {
        Vec::new()
    }

    /// The state of a touched object, or `None` if the game has destroyed it.
    fn state(&self, entity: Entity) -> Option<EntityState> {
        None
    }

    /// Brings `changed` up to date with how the object's components differ from `authored`.
    fn read_components(
        &self,
        entity: Entity,
        authored: &[Component],
        changed: &mut BTreeMap<String, Option<String>>,
    ) -> Result<()> {
        Ok(())
    }
}

impl Spawner for Vec<ObjectEvent> {}

impl Host for Vec<ObjectEvent> {
    fn spawn(
        &mut self,
        new: WorldObject,
        _: Option<Entity>,
        _: &[Component],
    ) -> (Entity, Option<Error>) {
        let entity = Entity(new.id.to_bits());
        self.push(ObjectEvent::Spawned(new.into()));
        (entity, None)
    }

    fn despawn(&mut self, entity: Entity, _: Departure) {
        self.push(ObjectEvent::Despawned(LastingId::from_bits(entity.0)));
    }
}
