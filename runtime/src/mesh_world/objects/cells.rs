//! The objects of a cell come and go a few at a time, but are shown and hidden all at once.

use std::sync::Arc;

use lodestone_formats::AssetId;
use rustc_hash::FxHashSet;

use super::{Population, Presence};
use crate::{
    kinds::Cell,
    mesh_world::{deadline::Deadline, spawner::Host},
};

pub(super) struct CellGroup {
    pub cell: Arc<Cell>,
    pub presence: Presence,
    /// How many of its hierarchies agree with `presence`.
    done: usize,
}

impl Population {
    /// Spawns a cell's objects, hidden. Returns whether all are there.
    pub fn prepare(
        &mut self,
        cell: &Arc<Cell>,
        host: &mut dyn Host,
        deadline: &mut Deadline<'_>,
    ) -> bool {
        if !host.spawns_ahead() {
            return true;
        }
        let is_shown =
            self.cells.get(&cell.asset).is_some_and(|group| group.presence == Presence::Shown);
        self.set_presence(cell, if is_shown { Presence::Shown } else { Presence::Hidden }, host);
        self.advance(cell.asset, host, deadline)
    }

    /// Shows the objects of just the `shown` cells. Those of the others are kept if they are wanted.
    pub fn follow_cells(
        &mut self,
        shown: &[Arc<Cell>],
        is_wanted: impl Fn(AssetId) -> bool,
        host: &mut dyn Host,
    ) {
        let mut before: Vec<_> =
            self.cells.values().map(|group| (group.cell.clone(), group.presence)).collect();
        let stay: FxHashSet<_> = shown.iter().map(|cell| cell.asset).collect();
        before.retain(|(cell, _)| !stay.contains(&cell.asset));
        for (cell, presence) in before {
            if presence == Presence::Shown {
                self.set_presence(&cell, Presence::Hidden, host);
                self.advance(cell.asset, host, &mut { Deadline::NEVER });
            }
            if !is_wanted(cell.asset) {
                self.set_presence(&cell, Presence::Absent, host);
            }
        }
        for cell in shown {
            self.set_presence(cell, Presence::Shown, host);
            self.advance(cell.asset, host, &mut { Deadline::NEVER });
        }
    }

    /// Despawns the objects of cells that are no longer wanted.
    pub fn clear_away(&mut self, host: &mut dyn Host, deadline: &mut Deadline<'_>) {
        for asset in Vec::from_iter(self.leaving()) {
            if self.advance(asset, host, deadline) {
                self.cells.remove(&asset);
            }
        }
    }

    pub fn leaving(&self) -> impl Iterator<Item = AssetId> {
        let leaving = self.cells.values().filter(|group| group.presence == Presence::Absent);
        leaving.map(|group| group.cell.asset)
    }

    /// Takes up the newest versions of the cells. The `wanted` ones that are new count as shown until the
    /// next [`Population::follow_cells`], so that an object which was moved into one is not unloaded.
    pub(super) fn renew_cells(
        &mut self,
        newest: &impl Fn(AssetId) -> Option<Arc<Cell>>,
        wanted: &[Arc<Cell>],
    ) {
        self.cells.retain(|&asset, group| {
            newest(asset).map(|new| (group.cell, group.done) = (new, 0)).is_some()
        });
        for cell in wanted {
            let new = || CellGroup { cell: cell.clone(), presence: Presence::Shown, done: 0 };
            self.cells.entry(cell.asset).or_insert_with(new);
        }
    }

    fn set_presence(&mut self, cell: &Arc<Cell>, presence: Presence, host: &mut dyn Host) {
        let new = || CellGroup { cell: cell.clone(), presence, done: 0 };
        let group = self.cells.entry(cell.asset).or_insert_with(new);
        if !Arc::ptr_eq(&group.cell, cell) {
            // It was unloaded and loaded again before its objects had gone.
            let old = std::mem::replace(group, new()).cell;
            self.migrate_to(old, cell, host);
        } else if group.presence != presence {
            *group = new();
        }
    }

    /// Returns whether all of the cell's hierarchies now agree with its presence.
    fn advance(
        &mut self,
        asset: AssetId,
        host: &mut dyn Host,
        deadline: &mut Deadline<'_>,
    ) -> bool {
        let Some((cell, mut done)) =
            self.cells.get(&asset).map(|group| (group.cell.clone(), group.done))
        else {
            return true;
        };
        for hierarchy in &cell.hierarchies()[done..] {
            if !hierarchy.is_scenery {
                if !deadline.allows_more() {
                    break;
                }
                self.sync(&cell, hierarchy.items.clone(), host);
            }
            done += 1;
        }
        self.cells.entry(asset).and_modify(|group| group.done = done);
        done == cell.hierarchies().len()
    }
}
