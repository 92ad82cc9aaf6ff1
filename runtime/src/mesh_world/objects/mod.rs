//! The objects that are spawned, and the game's changes.
//!
//! Each object has an [`Owner`], and each owner a [`Presence`]. Whatever happens (a cell comes or
//! goes, the game moves something, a recook arrives) changes one of the two, and
//! [`Population::sync`] then makes the spawned objects of a hierarchy agree.

mod cells;
mod recook;
mod record;
mod strays;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use lodestone_formats::AssetId;
use rustc_hash::FxHashMap;

use self::{cells::CellGroup, strays::Stray};
pub(super) use self::{record::destroyed, strays::Surroundings};
use super::{
    Changes, LastingId, WorldObject,
    resolve::{Owner, resolve},
    spawner::{Departure, Entity, Host},
};
use crate::{Error, kinds::Cell};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Presence {
    #[default]
    Absent,
    /// Spawned ahead, and inactive.
    Hidden,
    Shown,
}

struct LiveObject {
    cell: Arc<Cell>,
    item: usize,
    entity: Entity,
    /// What the host was last told. Only an object with no parent is ever hidden.
    is_shown: bool,
    /// What it was before a recook, until the host has been told the difference.
    before: Option<Box<WorldObject>>,
}

#[derive(Default)]
pub(super) struct Population {
    pub changes: Changes,
    live: FxHashMap<LastingId, LiveObject>,
    by_entity: FxHashMap<Entity, LastingId>,
    cells: FxHashMap<AssetId, CellGroup>,
    /// The moved objects that are near enough to be looked at in each plan.
    strays: BTreeMap<LastingId, Stray>,
    /// The last failure to read or write each object's components.
    errors: BTreeMap<LastingId, Error>,
}

impl Population {
    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn entity(&self, id: LastingId) -> Option<Entity> {
        Some(self.live.get(&id)?.entity)
    }

    /// The cell and the item of a spawned object.
    pub fn source(&self, id: LastingId) -> Option<(&Arc<Cell>, usize)> {
        self.live.get(&id).map(|live| (&live.cell, live.item))
    }

    pub fn errors(&self) -> impl Iterator<Item = Error> {
        self.errors.values().cloned().chain(self.strays.values().filter_map(Stray::error))
    }

    /// Makes an item's hierarchy agree with its changes.
    pub fn follow_change(&mut self, cell: &Arc<Cell>, item: usize, host: &mut dyn Host) {
        let hierarchy = cell.hierarchy_of(item);
        if !hierarchy.is_scenery {
            self.sync(cell, hierarchy.items, host);
        }
    }

    /// Despawns all, and looks at none of them: the changes have been replaced.
    pub fn despawn_all(&mut self, host: &mut dyn Host) {
        let mut all: Vec<_> = self.live.iter().map(|(&id, live)| (live.item, id)).collect();
        all.sort_unstable();
        for (_, id) in all.into_iter().rev() {
            self.despawn(id, Departure::Unloaded, host);
        }
        self.cells.clear();
        self.strays.clear();
        self.errors.clear();
    }

    /// Despawns an object and what is below it, so that the next sync makes it anew. What it has
    /// become is not kept.
    pub fn discard(&mut self, id: LastingId, host: &mut dyn Host) {
        let Some((cell, item)) = self.source(id).map(|(cell, item)| (cell.clone(), item)) else {
            return;
        };
        for below in self.with_descendants(&cell, cell.hierarchy_of(item).items, |own| own == item)
        {
            if below != item {
                self.record_components(cell.id(below), host);
            }
            self.despawn(cell.id(below), Departure::Unloaded, host);
        }
    }

    /// The spawned ones among `items` that are chosen or lie below one that is, children first.
    fn with_descendants(
        &self,
        cell: &Arc<Cell>,
        items: Range<usize>,
        is_chosen: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let mut marks = Vec::new();
        for now in resolve(cell, items.clone(), &self.changes) {
            marks.push(
                now.parent.is_some_and(|parent| marks[parent - items.start]) || is_chosen(now.item),
            );
        }
        let marked = items.clone().rev().filter(|item| marks[item - items.start]);
        marked.filter(|&item| self.is_live(cell, item)).collect()
    }

    fn is_live(&self, cell: &Arc<Cell>, item: usize) -> bool {
        self.live.get(&cell.id(item)).is_some_and(|live| Arc::ptr_eq(&live.cell, cell))
    }

    fn presence(&self, owner: Option<Owner>, host: &dyn Host) -> Presence {
        let presence = owner.and_then(|owner| match owner {
            Owner::Cell(asset) => Some(self.cells.get(&asset)?.presence),
            Owner::Stray(id) => Some(self.strays.get(&id)?.presence),
        });
        presence
            .filter(|&presence| presence == Presence::Shown || host.spawns_ahead())
            .unwrap_or_default()
    }

    /// Spawns, revises, shows, hides and despawns the objects of one hierarchy, as their owners want.
    fn sync(&mut self, cell: &Arc<Cell>, items: Range<usize>, host: &mut dyn Host) {
        let all = resolve(cell, items, &self.changes);
        // Children go before their parents, and come after them.
        for now in all.iter().rev() {
            if self.presence(now.owner, host) == Presence::Absent && self.is_live(cell, now.item) {
                if now.owner.is_some() {
                    self.record_components(now.id, host);
                    self.despawn(now.id, Departure::Unloaded, host);
                } else {
                    self.despawn(now.id, Departure::Destroyed, host);
                }
            }
        }
        for now in all {
            let presence = self.presence(now.owner, host);
            if presence == Presence::Absent {
                continue;
            }
            let parent = now.parent.and_then(|parent| self.entity(cell.id(parent)));
            // A stray may still hold an older version of a cell, whose other objects must not come back.
            let is_outdated = matches!(now.owner, Some(Owner::Cell(asset))
                if !Arc::ptr_eq(&self.cells[&asset].cell, cell));
            if !self.live.contains_key(&now.id) && !is_outdated {
                let object = now.to_object(cell, &self.changes);
                let (entity, error) = host.spawn(object, parent, &cell.object(now.item).components);
                self.set_error(now.id, error);
                let (cell, item) = (cell.clone(), now.item);
                self.live.insert(
                    now.id,
                    LiveObject { cell, item, entity, is_shown: true, before: None },
                );
                self.by_entity.insert(entity, now.id);
            }
            let Some(live) =
                self.live.get_mut(&now.id).filter(|live| Arc::ptr_eq(&live.cell, cell))
            else {
                continue;
            };
            let (entity, is_shown) =
                (live.entity, now.parent.is_some() || presence == Presence::Shown);
            if std::mem::replace(&mut live.is_shown, is_shown) != is_shown {
                host.set_shown(entity, is_shown);
            }
            if let Some(before) = live.before.take() {
                let error =
                    host.revise(entity, [&before, &now.to_object(cell, &self.changes)], parent);
                self.set_error(now.id, error);
            }
        }
    }

    fn set_error(&mut self, id: LastingId, error: Option<Error>) {
        match error {
            Some(error) => self.errors.insert(id, error),
            None => self.errors.remove(&id),
        };
    }

    fn despawn(&mut self, id: LastingId, departure: Departure, host: &mut dyn Host) {
        if let Some(live) = self.live.remove(&id) {
            self.by_entity.remove(&live.entity);
            host.despawn(live.entity, departure);
        }
    }
}
