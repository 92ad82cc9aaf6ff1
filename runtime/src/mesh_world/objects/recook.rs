//! Takes spawned objects on to new versions of their cells, or to other cells that the author has moved
//! them into.

use std::{collections::BTreeMap, sync::Arc};

use lodestone_formats::AssetId;
use rustc_hash::FxHashMap;

use super::Population;
use crate::{
    kinds::Cell,
    mesh_world::{
        LastingId,
        homes::Homes,
        resolve::{Owner, resolve},
        spawner::{Departure, Host},
    },
};

/// An object's cell, and its item in that.
type Home = (Arc<Cell>, usize);

impl Population {
    /// Follows a recook, all of whose `wanted` cells have loaded.
    pub fn follow_recook(
        &mut self,
        newest: impl Fn(AssetId) -> Option<Arc<Cell>>,
        wanted: &[Arc<Cell>],
        homes: &mut Homes,
        host: &mut dyn Host,
    ) {
        // A stray that is still in its old cell needs no page to be found.
        for (id, cell, _) in self.loaded_strays() {
            if newest(cell.asset).is_some_and(|new| new.find(id).is_some()) {
                homes.learn(id, cell.asset);
            }
        }
        self.renew_cells(&newest, wanted);

        let in_use = self.live.values().map(|live| (Arc::as_ptr(&live.cell).addr(), &live.cell));
        let mut outdated = Vec::from_iter(FxHashMap::from_iter(in_use).into_values().cloned());
        outdated.retain(|old| newest(old.asset).is_none_or(|new| !Arc::ptr_eq(&new, old)));
        outdated.sort_by_key(|old| old.asset);
        let mut arrivals = BTreeMap::new();
        for old in outdated {
            let own = newest(old.asset);
            let find =
                |id| own.iter().chain(wanted).find_map(|new| Some((new.clone(), new.find(id)?)));
            self.migrate(&old, &find, &mut arrivals, host);
        }
        self.receive(arrivals, host);
    }

    /// Takes the objects of `old` on to one cell.
    pub(super) fn migrate_to(&mut self, old: Arc<Cell>, new: &Arc<Cell>, host: &mut dyn Host) {
        if !Arc::ptr_eq(&old, new) {
            let mut arrivals = BTreeMap::new();
            self.migrate(&old, &|id| Some((new.clone(), new.find(id)?)), &mut arrivals, host);
            self.receive(arrivals, host);
        }
    }

    /// Points each spawned object of `old` at its new home, or despawns it if it has none. The hierarchies
    /// that must then be looked at are added to `arrivals`, by their cell and their first item.
    fn migrate(
        &mut self,
        old: &Arc<Cell>,
        find: &dyn Fn(LastingId) -> Option<Home>,
        arrivals: &mut BTreeMap<(AssetId, usize), Arc<Cell>>,
        host: &mut dyn Host,
    ) {
        for hierarchy in old.hierarchies().iter().filter(|hierarchy| !hierarchy.is_scenery) {
            let items = hierarchy.items.clone();
            if !items.clone().any(|item| self.is_live(old, item)) {
                continue;
            }
            let homes: Vec<_> = items.clone().map(|item| find(old.id(item))).collect();
            let is_changed = |item: usize| {
                homes[item - items.start].as_ref().is_some_and(|home| !is_same(old, item, home))
            };
            // A host that cannot revise an object is given it anew, with all below it.
            let respawned = self
                .with_descendants(old, items.clone(), |item| !host.revises() && is_changed(item));

            // Children go before their parents.
            for now in resolve(old, items.clone(), &self.changes).into_iter().rev() {
                let home = homes[now.item - items.start].clone();
                // A stray stays, wherever its author has put it. Its turn comes when that cell has loaded.
                let waits = home.is_none()
                    && matches!(now.owner, Some(Owner::Stray(id)) if find(id).is_none());
                if waits || !self.is_live(old, now.item) {
                    continue;
                }
                let is_respawned = respawned.binary_search_by(|item| now.item.cmp(item)).is_ok();
                let home =
                    home.filter(|(new, item)| !new.hierarchy_of(*item).is_scenery && !is_respawned);
                let is_changed = is_changed(now.item);
                if is_changed || home.is_none() {
                    self.record_components(now.id, host);
                }
                let (Some((new, item)), Some(live)) = (home, self.live.get_mut(&now.id)) else {
                    self.despawn(now.id, Departure::Unloaded, host);
                    continue;
                };
                if is_changed || new.asset != old.asset {
                    arrivals.insert((new.asset, new.hierarchy_of(item).items.start), new.clone());
                }
                live.before = is_changed.then(|| now.to_object(old, &self.changes).into());
                (live.cell, live.item) = (new, item);
            }
        }
    }

    /// This comes after every migration, since an object's new parent may be from another cell.
    fn receive(&mut self, arrivals: BTreeMap<(AssetId, usize), Arc<Cell>>, host: &mut dyn Host) {
        for ((_, item), cell) in arrivals {
            self.follow_change(&cell, item, host);
        }
    }
}

/// Whether the author has left an object as it was, under the same parent.
fn is_same(old: &Cell, item: usize, (new, other): &Home) -> bool {
    let [before, after] = [(old, item), (&**new, *other)].map(|(cell, item)| {
        let mut object = cell.object(item).into_owned();
        (object.parent.take().map(|parent| cell.id(parent as usize)), object)
    });
    before == after
}
