//! Objects as what a mesh world spawns into.

use std::collections::BTreeMap;

use lodestone_formats::scene::Component;

use super::{
    ModelInstance, ObjectId, Objects,
    hierarchy::{NodeRole, Watch},
    problems::Subject,
    spawn::Authored,
};
use crate::{
    Error, Result,
    mesh_world::{
        LastingId, MeshWorld, Spawner, WorldObject,
        spawner::{Departure, Edit, Entity, EntityState, Host},
    },
};

/// On an object that a [`MeshWorld`] has spawned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Streamed {
    /// What the world and saved games know it by.
    pub id: LastingId,
    /// Whether it is being destroyed only because it is no longer needed, and may come back, or a
    /// behaviour only because its data was replaced. A `destroy` hook that drops loot or plays a sound
    /// should look at this.
    pub is_unloading: bool,
}

impl MeshWorld {
    /// What an object is called among the [`Objects`] that the world updates, while it is spawned.
    pub fn object_id(&self, id: LastingId) -> Option<ObjectId> {
        self.entity(id).map(object)
    }
}

fn entity(id: ObjectId) -> Entity {
    Entity(id.to_bits().get())
}

fn object(entity: Entity) -> ObjectId {
    ObjectId::from_bits(entity.0).unwrap_or(ObjectId::DANGLING)
}

fn authored(object: &WorldObject) -> Authored<'_> {
    Authored {
        // The world names itself in its errors.
        file: None,
        name: &object.name,
        transform: object.local,
        active: object.active,
        model: object.model.as_ref(),
        tint: object.tint,
        clip: object.clip.as_ref(),
        light: object.light,
        camera: object.camera,
        components: &object.components,
    }
}

impl Spawner for Objects {}

impl Host for Objects {
    fn spawns_ahead(&self) -> bool {
        true
    }

    fn revises(&self) -> bool {
        true
    }

    fn spawn(
        &mut self,
        new: WorldObject,
        parent: Option<Entity>,
        originals: &[Component],
    ) -> (Entity, Option<Error>) {
        let parent = parent.map(object).filter(|&parent| self.contains(parent));
        let streamed = Streamed { id: new.id, is_unloading: false };
        let id = self.spawn_authored(parent, &authored(&new), (streamed,));
        // A saved value may not fit a type that an update of the game has changed.
        for data in originals.iter().filter(|data| !new.components.contains(data)) {
            if self.kept_data(id, &data.name).is_some() {
                self.revise_component(id, &data.name, [None, Some(&data.json)], None);
            }
        }
        let node = &mut self.nodes[id.id() as usize];
        (node.watch, node.role) = (Watch::Quiet, NodeRole::SceneObject);
        (entity(id), self.spawning.failures.drain(..).next_back())
    }

    fn revise(
        &mut self,
        entity: Entity,
        [before, after]: [&WorldObject; 2],
        parent: Option<Entity>,
    ) -> Option<Error> {
        let id = object(entity);
        if !self.contains(id) {
            return None;
        }
        if before.parent != after.parent {
            self.reattach(id, parent.map(object), after.local);
        }
        Self::revise(self, id, &authored(before), &authored(after));
        let failure = self.spawning.failures.drain(..).next();
        failure.or_else(|| self.first_problem(id))
    }

    fn set_shown(&mut self, entity: Entity, is_shown: bool) {
        let id = object(entity);
        if let Some(node) = self.node_mut(id) {
            // What the world does to its own object is no news to it.
            let watch = std::mem::replace(&mut node.watch, Watch::Unwatched);
            node.withheld = !is_shown;
            self.propagate_active(id.id());
            self.nodes[id.id() as usize].watch = watch;
        }
    }

    fn despawn(&mut self, entity: Entity, departure: Departure) {
        let id = object(entity);
        let Some(node) = self.node_mut(id) else {
            return;
        };
        node.watch = Watch::Unwatched;
        if departure == Departure::Unloaded {
            self.set_down_riders(id, None);
            self.set_unloading(id, true);
        }
        self.set_shown(entity, false);
        self.destroy(id);
    }

    fn apply(&mut self, entity: Entity, edit: &Edit) -> Result<()> {
        let id = object(entity);
        match edit {
            Edit::Move(transform) if self.contains(id) => {
                self.link(id.id(), None);
                self.set_transform(id, *transform);
            }
            Edit::Switch(active) => self.set_active(id, *active),
            Edit::Tint(tint) => self.set_tint(id, *tint),
            Edit::Component(name, json) => {
                self.set_component_data(id, name, json.as_deref())?;
                self.take_problem(id, &Subject::Component(name.clone()));
            }
            _ => {}
        }
        Ok(())
    }

    fn take_touched(&mut self, is_wanted: &dyn Fn(Entity) -> bool) -> Vec<Entity> {
        self.update_transforms();
        let is_touched = |id: &ObjectId| {
            let node = &self.nodes[id.id() as usize];
            node.id == Some(*id) && node.watch == Watch::Touched
        };
        self.touched.retain(is_touched);
        // Those of another world are left for that one.
        let is_wanted = |id: &mut ObjectId| is_wanted(entity(*id));
        let touched = self.touched.extract_if(.., is_wanted);
        let touched = touched.inspect(|id| self.nodes[id.id() as usize].watch = Watch::Quiet);
        touched.chain(self.freed.extract_if(.., is_wanted)).map(entity).collect()
    }

    fn state(&self, of: Entity) -> Option<EntityState> {
        let id = object(of);
        let node = self.node(id).filter(|node| !node.doomed)?;
        Some(EntityState {
            parent: self.parent(id).map(entity),
            local: node.local,
            world: node.world,
            active: self.is_switched_on(id),
            tint: self.get::<ModelInstance>(id).map(|instance| instance.tint()),
        })
    }

    fn read_components(
        &self,
        entity: Entity,
        authored: &[Component],
        changed: &mut BTreeMap<String, Option<String>>,
    ) -> Result<()> {
        let (id, mut result) = (object(entity), Ok(()));
        for (name, registered) in self.component_types.iter().filter(|_| self.contains(id)) {
            let Some(saving) = registered.saving else { continue };
            // Where the scene's new data does not fit, the old is what the game may have changed.
            let kept = self.kept_data(id, name);
            let original =
                authored.iter().find(|data| data.name == *name).map(|data| data.json.as_str());
            let original = kept.as_ref().map_or(original, Option::as_deref);
            let original = original.and_then(|json| (saving.of_text)(json).ok());
            match (saving.of_object)(self, id).transpose() {
                Ok(now) if now == original => drop(changed.remove(name)),
                Ok(now) => drop(changed.insert(name.clone(), now.map(|value| value.to_string()))),
                Err(error) => result = Err(self.component_error(id, name, &error)),
            }
        }
        result
    }
}

impl Objects {
    /// Sets [`Streamed::is_unloading`], and returns what it was.
    pub(super) fn set_unloading(&mut self, id: ObjectId, is_unloading: bool) -> bool {
        let streamed = self.get_mut::<Streamed>(id);
        streamed.is_some_and(|streamed| std::mem::replace(&mut streamed.is_unloading, is_unloading))
    }
}
