//! Decides which of the sources that are [cooked on demand](crate::Importer::is_on_demand) are wanted.
//!
//! An import that refers to such a source records a [demand](crate::store::record::Request::demand)
//! among its requests. A source is wanted if a chain of those leads to it from an ordinary source, and
//! is dormant otherwise. So two files that only refer to each other are not cooked.

use std::collections::HashSet;

use super::{
    Plan, Slot, Status,
    topic::{Topic, Topics},
};
use crate::{Result, store::record::Record};

/// An importer could want a source only while that is dormant. After this many turns it stays awake.
const MOST_WAKINGS: u8 = 8;

impl Plan<'_> {
    /// Whether a source that has failed keeps another awake. No record says so, and the next cook
    /// would not notice when that ends.
    pub fn has_unrecorded_demand(&self) -> bool {
        let mut failed = self.slots().filter(|(_, slot)| matches!(slot.status, Status::Failed(_)));
        failed.any(|(_, slot)| slot.demands().next().is_some())
    }

    /// Wakes the sources that have come to be wanted, and puts the others to sleep. Returns whether
    /// that changed any. Call it on the cook's pool.
    pub(super) fn follow_demand(&mut self) -> Result<bool> {
        self.load_demanders()?;
        if !self.slots().any(|(_, slot)| slot.is_on_demand) {
            return Ok(false);
        }
        let ordinary = self.slots().filter(|(_, slot)| !slot.is_on_demand);
        let mut open: Vec<&str> = ordinary.flat_map(|(_, slot)| slot.demands()).collect();
        let mut wanted = HashSet::<String>::new();
        while let Some(name) = open.pop() {
            if wanted.insert(name.into())
                && let Some((folder, file)) = self.view.tree.position(name)
                && let Some(folder) = self.folders[folder].get()
            {
                open.extend(folder.slots[file].demands());
            }
        }

        let mut has_changed = false;
        for (file, slot) in self.slots_mut().filter(|(_, slot)| slot.is_on_demand) {
            let is_wanted = wanted.contains(&file.name);
            if is_wanted && slot.is_dormant() {
                (slot.status, has_changed) = (Status::Waiting, true);
                slot.wakings += 1;
            } else if !is_wanted && !slot.is_dormant() && slot.wakings < MOST_WAKINGS {
                (slot.status, has_changed) = (Status::Dormant, true);
            }
        }
        Ok(has_changed)
    }

    /// Loads the sources whose demand may have changed, and all that could want any that is loaded.
    fn load_demanders(&self) -> Result<()> {
        if !self.is_carried() {
            return Ok(());
        }
        let records = self.changes().flat_map(|change| [change.before, change.after]).flatten();
        let waiting = self.slots().filter(|(_, slot)| slot.done().is_none());
        let named = records.flat_map(demands).chain(waiting.flat_map(|(_, slot)| slot.demands()));
        let folders = named.filter_map(|name| Some(self.view.tree.position(name)?.0));
        let folders: HashSet<_> = folders.collect();
        self.load_where(|folder| folders.contains(&folder))?;

        // Those that want it may be cooked on demand in turn.
        let mut known = 0;
        loop {
            let on_demand = self.slots().filter(|(_, slot)| slot.is_on_demand);
            let topics: Vec<_> = on_demand.map(|(file, _)| Topic::requests(&file.name)).collect();
            if topics.len() == known {
                return Ok(());
            }
            known = topics.len();
            self.load_listeners(&Topics::from_iter(topics))?;
        }
    }
}

impl Slot<'_> {
    /// The sources that it wants cooked. While it waits, that is a guess from its last good import and
    /// from how far it has come, which spares the sources that serve requests a second turn.
    pub(super) fn demands(&self) -> impl Iterator<Item = &str> {
        let entry = self.entry.iter().filter(|_| self.unfinished_demands.is_none());
        let unfinished = self.unfinished_demands.iter().flatten().map(String::as_str);
        entry.flat_map(|entry| demands(&entry.record)).chain(unfinished)
    }
}

fn demands(record: &Record) -> impl Iterator<Item = &str> {
    record.requests.iter().filter(|one| one.is_demand()).map(|one| one.source.as_str())
}
