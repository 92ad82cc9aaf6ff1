//! Decides which sources are out of date, and runs a pass over them.
//!
//! Importers run on threads of their own and only their jobs run on the rayon pool. That lets an
//! importer block, on the memory budget or on a job, without holding up the threads that work.
//!
//! While the settings stay the same, the last plan is *carried over*: a source keeps its entry
//! unchecked, and its folder is not even loaded, until a change wakes it. Each change is news on a few
//! [topics](topic), and each folder's outline lists the topics that its sources listen to. Waking too
//! many costs only time, because a source that is awake is checked as in any other cook.

mod cooking;
mod demand;
mod entry;
mod folder;
mod stages;
mod topic;

use std::sync::OnceLock;

use lodestone_formats::Bytes;
use rayon::prelude::*;

pub(crate) use self::{
    cooking::read_source,
    entry::PlanEntry,
    folder::{FolderPlan, Outline, entries_of},
};
use self::{
    folder::{Past, Slot, Status},
    topic::Topics,
};
use crate::{
    Error, Result,
    files::LineEnds,
    import::{Importer, Registered, View},
    jobs::Runner,
    scan::{File, Folder},
    store::record::{Origin, Record},
};

/// What an earlier cook has kept of its plan.
pub(crate) trait LastPlan: Sync {
    /// The prefix and the outline of each folder, if the plan may be carried over.
    fn outlines(&self) -> Option<Vec<(&str, &Outline)>>;

    /// What [`FolderPlan::to_rows`] gave for a folder; `None` if that is missing or damaged.
    fn rows(&self, prefix: &str) -> Option<Bytes>;

    /// Gives each file of `folder` whose stat is unchanged the hash that it had.
    fn recall_hashes(&self, folder: &Folder);
}

/// What is done with a plan's sources. A cook imports them, and a shard only lists their jobs.
pub(crate) trait Pass: Runner {
    /// Whether it has any use for the sources of this importer.
    fn wants(&self, importer: &dyn Importer) -> bool;

    /// Whether the last entry of a source can be kept.
    fn still_holds(&self, view: &View<'_>, origin: Origin<'_>, last: &PlanEntry) -> bool;

    /// Takes a source whose last entry is not known to hold.
    fn import(
        &self,
        view: &View<'_>,
        source: Source<'_>,
        last: Option<&PlanEntry>,
    ) -> Result<Imported>;
}

/// A file with the importer that takes it.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub folder: &'a Folder,
    pub file: &'a File,
    pub importer: &'a Registered,
}

impl<'a> Source<'a> {
    /// Its origin, if its hash is known without reading it.
    pub fn known_origin(&self) -> Option<Origin<'a>> {
        Some(Origin {
            stamp: self.importer.stamp,
            name: &self.file.name,
            content: self.file.hash.get()?.get(self.line_ends()),
        })
    }

    fn line_ends(&self) -> LineEnds {
        let is_text = self.importer.importer.is_text(&self.file.name);
        if is_text { LineEnds::Lf } else { LineEnds::AsStored }
    }
}

/// What a pass made of a source.
pub(crate) enum Imported {
    /// The last entry still holds.
    Unchanged,
    New(Box<PlanEntry>),
    /// It cannot be imported now, and stays waiting. It wants these sources to be cooked on demand.
    Blocked(Vec<String>),
    /// Its importer has failed, and had asked for these by then.
    Failed(Error, Vec<String>),
}

/// What became of every file for one platform.
///
/// Its methods that list sources go through the loaded folders only. Those hold every source that has
/// been checked, and [`Plan::load_all`] adds the rest.
pub(crate) struct Plan<'a> {
    view: View<'a>,
    last: Option<&'a dyn LastPlan>,
    /// If the last plan is carried over: its outline of each of the tree's folders.
    outlines: Option<Vec<Option<&'a Outline>>>,
    /// In step with the tree's folders.
    folders: Vec<OnceLock<FolderPlan<'a>>>,
    /// What is left of the last plan's folders that the tree lacks.
    vanished: Vec<FolderPlan<'a>>,
}

/// A source whose result may not be that of the last plan. Each side is `None` if it had no result.
pub(crate) struct Change<'p> {
    pub source: &'p str,
    pub before: Option<&'p Record>,
    pub after: Option<&'p Record>,
}

impl<'a> Plan<'a> {
    /// Pairs each file with its importer and its entry from the `last` plan. If that is carried over,
    /// only the sources that a changed file could affect wait for a pass. Call it on the cook's pool.
    pub fn new(view: &View<'a>, last: Option<&'a dyn LastPlan>) -> Result<Self> {
        let tree = view.tree;
        let folders = tree.folders.iter().map(|_| OnceLock::new()).collect();
        let mut plan = Self { view: *view, last, outlines: None, folders, vanished: Vec::new() };
        let Some(known) = last.and_then(LastPlan::outlines) else {
            plan.load_all()?;
            return Ok(plan);
        };
        let mut outlines = vec![None; tree.folders.len()];
        for (prefix, outline) in known {
            match tree.folder_position(prefix) {
                Some(folder) => outlines[folder] = Some(outline),
                None => plan.vanished.push(plan.pair(prefix, &[], Past::Carried)?),
            }
        }
        plan.outlines = Some(outlines);
        plan.load_where(|folder| plan.is_relisted(folder))?;
        let loaded = plan.loaded().map(|(_, folder)| folder).chain(&plan.vanished);
        let news: Topics = loaded.flat_map(|folder| folder.news.iter().copied()).collect();
        plan.load_listeners(&news)?;
        plan.wake(|record| news.concern(record));
        Ok(plan)
    }

    /// Whether the sources that no change has reached were taken from the last plan unchecked.
    pub fn is_carried(&self) -> bool {
        self.outlines.is_some()
    }

    /// Call it on the cook's pool.
    pub fn load_all(&self) -> Result<()> {
        self.load_where(|_| true)
    }

    /// The plan of the tree's folder at this position, which is loaded if it has not been.
    pub fn folder(&self, position: usize) -> Result<&FolderPlan<'a>> {
        if let Some(loaded) = self.folders[position].get() {
            return Ok(loaded);
        }
        let folder = &self.view.tree.folders[position];
        let past = match &self.outlines {
            None => Past::Unchecked,
            Some(outlines) if outlines[position].is_some() => Past::Carried,
            Some(_) => Past::Absent,
        };
        let loaded = self.pair(&folder.prefix, &folder.files, past)?;
        self.last.inspect(|last| last.recall_hashes(folder));
        Ok(self.folders[position].get_or_init(|| loaded))
    }

    /// Whether the last plan's record of the folder at this position has to be made again.
    pub fn has_changed(&self, position: usize) -> bool {
        let is_checked = |slot: &Slot<'_>| {
            if slot.is_dormant() {
                slot.entry.is_some()
            } else {
                slot.is_source() && !slot.is_carried()
            }
        };
        let loaded = self.folders[position].get();
        self.is_relisted(position)
            || loaded.is_some_and(|folder| folder.slots.iter().any(is_checked))
    }

    /// Makes the sources that `is_chosen` wait for the next pass, whatever became of them.
    pub fn reset(&mut self, is_chosen: impl Fn(&str) -> bool) {
        for (file, slot) in self.slots_mut() {
            if slot.is_source() && is_chosen(&file.name) {
                (slot.status, slot.entry) = (Status::Waiting, None);
            }
        }
    }

    /// The sources that were cooked, found to be fresh or carried over.
    pub fn done(&self) -> impl Iterator<Item = (&str, &PlanEntry)> {
        self.loaded().flat_map(|(_, folder)| folder.done())
    }

    /// The part of [`Plan::done`] that the last cook did not have.
    pub fn new_entries(&self) -> impl Iterator<Item = (&str, &PlanEntry)> {
        let new = self.slots().filter(|(_, slot)| slot.is_new);
        new.filter_map(|(file, slot)| Some((file.name.as_str(), slot.done()?)))
    }

    /// The imports and jobs of the sources that have been through a pass.
    pub fn checked_steps(&self) -> usize {
        let checked = self.slots().filter(|(_, slot)| !slot.is_carried());
        checked.filter_map(|(_, slot)| Some(slot.done()?.record.steps())).sum()
    }

    /// How a plan that [is carried](Plan::is_carried) differs from the last.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let folders = self.loaded().map(|(_, folder)| folder).chain(&self.vanished);
        folders.flat_map(|folder| folder.changes())
    }

    pub fn failures(&self) -> impl Iterator<Item = (&str, &Error)> {
        self.slots().filter_map(|(file, slot)| match &slot.status {
            Status::Failed(error) => Some((file.name.as_str(), error)),
            _ => None,
        })
    }

    pub fn has_failures(&self) -> bool {
        self.failures().next().is_some()
    }

    /// Frees its memory on all threads of the pool that calls it, since a large plan takes long.
    pub fn free(self) {
        self.folders.into_par_iter().for_each(drop);
    }

    /// Whether the folder at this position may not hold the files that the last plan saw.
    fn is_relisted(&self, position: usize) -> bool {
        let outline = self.outlines.as_ref().and_then(|outlines| outlines[position]);
        outline.is_none_or(|outline| !outline.is_of(&self.view.tree.folders[position]))
    }

    fn pair(&self, prefix: &str, files: &'a [File], past: Past) -> Result<FolderPlan<'a>> {
        let rows = self.last.filter(|_| past != Past::Absent).and_then(|last| last.rows(prefix));
        FolderPlan::new(&self.view, prefix, files, rows.as_deref(), past)
    }

    fn load_where(&self, is_wanted: impl Fn(usize) -> bool + Sync) -> Result<()> {
        let wanted = (0..self.folders.len()).into_par_iter().filter(|&folder| is_wanted(folder));
        wanted.try_for_each(|folder| self.folder(folder).map(drop))
    }

    /// Loads the folders in which a source may listen to one of `topics`.
    fn load_listeners(&self, topics: &Topics) -> Result<()> {
        let outline = |folder: usize| self.outlines.as_ref()?[folder];
        self.load_where(|folder| outline(folder).is_some_and(|known| known.listens_to(topics)))
    }

    /// Has the loaded sources whose records are `chosen` checked after all.
    fn wake(&mut self, is_chosen: impl Fn(&Record) -> bool + Sync) {
        self.folders.par_iter_mut().filter_map(OnceLock::get_mut).for_each(|folder| {
            for slot in folder.slots.iter_mut().filter(|slot| slot.is_carried()) {
                if slot.entry.as_ref().is_some_and(|entry| is_chosen(&entry.record)) {
                    slot.wake();
                }
            }
        });
    }

    fn loaded(&self) -> impl Iterator<Item = (&'a Folder, &FolderPlan<'a>)> {
        let folders = self.view.tree.folders.iter().zip(&self.folders);
        folders.filter_map(|(folder, plan)| Some((folder, plan.get()?)))
    }

    fn slots(&self) -> impl Iterator<Item = (&'a File, &Slot<'a>)> {
        self.loaded().flat_map(|(folder, plan)| folder.files.iter().zip(&plan.slots))
    }

    fn slots_mut(&mut self) -> impl Iterator<Item = (&'a File, &mut Slot<'a>)> {
        let loaded = self.folders.iter_mut().filter_map(OnceLock::get_mut);
        loaded.flat_map(|folder| folder.files.iter().zip(&mut folder.slots))
    }
}
