//! Turns what the game has done to spawned objects into changes.

use glam::Vec4;

use super::{LiveObject, Population};
use crate::{
    kinds::authored_tint,
    mesh_world::{
        LastingId, ObjectChange, Place, Transform,
        spawner::{Edit, EntityState, Host},
    },
};

impl Population {
    /// Passes an edit by id on to the object, if that is spawned.
    pub fn apply(&mut self, id: LastingId, edit: &Edit, host: &mut dyn Host) {
        if let Some(Err(error)) = self.entity(id).map(|entity| host.apply(entity, edit)) {
            self.errors.insert(id, error);
        }
    }

    /// Records the objects that the game has destroyed, moved, switched or tinted. Returns those
    /// whose change is new or different.
    pub fn record_touched(&mut self, host: &mut dyn Host) -> Vec<LastingId> {
        let mut changed = Vec::new();
        for entity in host.take_touched(&|entity| self.by_entity.contains_key(&entity)) {
            let id = self.by_entity[&entity];
            let before = self.changes.get(id);
            let mut change = before.cloned().unwrap_or_default();
            match host.state(entity) {
                Some(state) if !change.destroyed => {
                    self.describe(&self.live[&id], &state, &mut change)
                }
                _ => change = destroyed(&change),
            }
            let differs = before.map_or(!change.is_empty(), |before| *before != change);
            if differs && self.changes.set(id, change) {
                changed.push(id);
            }
        }
        changed
    }

    /// Components can change unseen, through a query or a behaviour, so they are compared when an
    /// object goes and when the changes are saved.
    pub fn record_all_components(&mut self, host: &dyn Host) {
        for id in Vec::from_iter(self.live.keys().copied()) {
            self.record_components(id, host);
        }
    }

    pub(super) fn record_components(&mut self, id: LastingId, host: &dyn Host) {
        let Some(live) = self.live.get(&id) else {
            return;
        };
        let mut change = self.changes.get(id).cloned().unwrap_or_default();
        let authored = live.cell.object(live.item);
        if let Err(error) =
            host.read_components(live.entity, &authored.components, &mut change.components)
        {
            self.errors.insert(id, error);
        }
        self.changes.set(id, change);
    }

    fn describe(&self, live: &LiveObject, state: &EntityState, change: &mut ObjectChange) {
        let authored = live.cell.object(live.item);
        let parent = authored.parent.map(|parent| self.entity(live.cell.id(parent as usize)));
        // Once it has left its parent or its place, it stays apart, and is placed in the scene.
        let is_attached = !matches!(change.place, Some(Place::InScene(_)))
            && parent.map_or(state.parent.is_none(), |parent| {
                parent.is_some() && parent == state.parent
            });
        let in_scene =
            if state.parent.is_none() { state.local } else { Transform::from_matrix(state.world) };
        // A simulation that has blown up leaves the object where it last was.
        if state.world.is_finite() {
            change.place = if is_attached && state.local == authored.transform.into() {
                None
            } else if is_attached && parent.is_some() {
                Some(Place::UnderParent(state.local.into()))
            } else {
                Some(Place::InScene(in_scene.into()))
            };
        }
        // A value that the game has set stays its own, even where the scene now agrees.
        if state.active != change.active.unwrap_or(!authored.inactive) {
            change.active = (state.active == authored.inactive).then_some(state.active);
        }
        let own_tint = authored_tint(&authored);
        if let Some(tint) = state.tint.filter(|tint| tint.is_finite())
            && tint != change.tint.map_or(own_tint, Vec4::from)
        {
            change.tint = (tint != own_tint).then_some(tint.into());
        }
    }
}

/// What is left of a change once its object is destroyed.
pub(in crate::mesh_world) fn destroyed(before: &ObjectChange) -> ObjectChange {
    let mut change = ObjectChange::default();
    (change.destroyed, change.radius) = (true, before.radius);
    change
}
