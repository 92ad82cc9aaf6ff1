//! Decides what each source needs, and runs it.
//!
//! Importers run on threads of their own and only their jobs run on the rayon pool. That lets an
//! importer block, on the memory budget or on a job, without holding up the threads that work.

mod audit;
mod budget;
mod entry;
mod import;
mod input;
pub(crate) mod record;
mod workers;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use rayon::prelude::*;

pub(crate) use audit::{Audit, Tier};
pub(crate) use budget::{Budget, Class, Reservation};
pub(crate) use entry::{Cause, Entry};
pub(crate) use import::Trust;
pub(crate) use input::{Input, Observed, View};
pub use workers::Pending;
pub(crate) use workers::{HELD_BACK, Workers, catch_panic};

use crate::{
    Error, Result,
    plugin::Registered,
    remote,
    scan::{File, Folder, Tree},
    state::State,
};
use record::Origin;

/// Parsers recurse, and some files nest deeply.
pub(crate) const STACK_SIZE: usize = 16 << 20;

/// What became of every file for one platform.
pub(crate) struct Plan<'a> {
    tree: &'a Tree,
    /// In step with the tree's folders and their files.
    pub folders: Vec<Vec<Slot<'a>>>,
    /// For each rule, whether any source matches it.
    pub matched_rules: Vec<bool>,
}

pub(crate) struct Slot<'a> {
    pub status: Status<'a>,
    /// The last good import, also if the status is not `Done`.
    pub entry: Option<Entry>,
    /// Whether `entry` is of this cook, and not of the last.
    is_new: bool,
}

pub(crate) enum Status<'a> {
    /// Ignored, or outside the source folder.
    NotASource,
    /// No importer takes it.
    Unknown,
    Waiting(&'a Registered),
    Done,
    Failed(Error),
}

impl Slot<'_> {
    fn done(&self) -> Option<&Entry> {
        self.entry
            .as_ref()
            .filter(|_| matches!(self.status, Status::Done))
    }
}

impl<'a> Plan<'a> {
    pub fn slots(&self) -> impl Iterator<Item = (&'a File, &Slot<'a>)> {
        let folders = self.tree.folders.iter().zip(&self.folders);
        folders.flat_map(|(folder, slots)| folder.files.iter().zip(slots))
    }

    /// The sources that were cooked or found to be fresh.
    pub fn done(&self) -> impl Iterator<Item = (&'a str, &Entry)> {
        self.slots()
            .filter_map(|(file, slot)| Some((file.name.as_str(), slot.done()?)))
    }

    /// The part of [`Plan::done`] that the last cook did not have.
    pub fn new_entries(&self) -> impl Iterator<Item = (&'a str, &Entry)> {
        let new = self.slots().filter(|(_, slot)| slot.is_new);
        new.filter_map(|(file, slot)| Some((file.name.as_str(), slot.done()?)))
    }

    pub fn failures(&self) -> impl Iterator<Item = (&'a str, &Error)> {
        self.slots().filter_map(|(file, slot)| match &slot.status {
            Status::Failed(error) => Some((file.name.as_str(), error)),
            _ => None,
        })
    }
}

/// Makes one platform's plan.
pub(crate) struct Planner<'a> {
    pub workers: &'a Workers,
    pub state: &'a State,
    pub trust: Trust,
}

/// The importers that serve requests run once all requests are known.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Requesting,
    Serving,
}

struct Task<'t, 'a> {
    source: (&'a Folder, &'a File),
    importer: &'a Registered,
    slot: &'t mut Slot<'a>,
}

impl Planner<'_> {
    pub fn plan<'a>(&self, view: &View<'a>) -> Result<Plan<'a>> {
        let mut plan = self.workers.pool().install(|| self.start(view));
        self.run_stages(view, &mut plan)?;
        Ok(plan)
    }

    /// Imports some of a plan's sources again.
    pub fn plan_again<'a>(
        &self,
        view: &View<'a>,
        plan: &mut Plan<'a>,
        sources: &HashSet<&str>,
    ) -> Result<()> {
        let files = plan.tree.folders.iter().flat_map(|folder| &folder.files);
        for (file, slot) in files.zip(plan.folders.iter_mut().flatten()) {
            let importer = || view.importer(&file.name, &view.config.rules.matching(&file.name));
            if sources.contains(file.name.as_str())
                && let Some(importer) = importer()
            {
                (slot.status, slot.entry) = (Status::Waiting(importer), None);
            }
        }
        self.run_stages(view, plan)
    }

    fn run_stages<'a>(&self, view: &View<'a>, plan: &mut Plan<'a>) -> Result<()> {
        self.run_stage(view, plan, Stage::Requesting)?;

        let requests = plan.done().flat_map(|(_, entry)| &entry.record.requests);
        let mut requests: Vec<_> = requests.cloned().collect();
        requests.sort();
        requests.dedup();
        let mut uses = HashMap::<_, Vec<_>>::new();
        for request in &requests {
            uses.entry(request.source.as_str())
                .or_default()
                .push(request);
        }
        self.run_stage(&View { uses, ..*view }, plan, Stage::Serving)
    }

    /// Picks each file's importer, and pairs it with its entry from the last cook.
    fn start<'a>(&self, view: &View<'a>) -> Plan<'a> {
        let rules = &view.config.rules;
        let matched: Vec<_> = rules.all().iter().map(|_| AtomicBool::new(false)).collect();
        let slot = |file: &File, entry| {
            let status = if view.tree.is_source(view.config, file) {
                let matching = rules.matching(&file.name);
                for &rule in &matching {
                    if !matched[rule].load(Ordering::Relaxed) {
                        matched[rule].store(true, Ordering::Relaxed);
                    }
                }
                view.importer(&file.name, &matching)
                    .map_or(Status::Unknown, Status::Waiting)
            } else {
                Status::NotASource
            };
            let entry = matches!(status, Status::Waiting(_))
                .then_some(entry)
                .flatten();
            Slot {
                status,
                entry,
                is_new: false,
            }
        };
        let folders = view.tree.folders.par_iter().map(|folder| {
            let entries = self.state.entries(folder, &view.platform.name);
            folder
                .files
                .iter()
                .zip(entries)
                .map(|(file, entry)| slot(file, entry))
                .collect()
        });
        Plan {
            tree: view.tree,
            folders: folders.collect(),
            matched_rules: matched
                .iter()
                .map(|rule| rule.load(Ordering::Relaxed))
                .collect(),
        }
    }

    fn run_stage<'a>(&self, view: &View<'_>, plan: &mut Plan<'a>, stage: Stage) -> Result<()> {
        let folders = plan.tree.folders.par_iter().zip(&mut plan.folders);
        let tasks = folders.flat_map_iter(|(folder, slots)| self.stale(view, folder, slots, stage));
        let mut tasks: Vec<Task<'_, 'a>> = self.workers.pool().install(|| tasks.collect());
        // Large files first, so that the cook does not end with one thread on a long import.
        // Small ones stay in the order of their folders, which is quicker to read.
        tasks.sort_by_key(|task| Reverse(task.source.1.stat.len >> 16));
        self.workers.progress.add_sources(tasks.len());

        let ahead = self.workers.remote().map_or(0, |_| remote::LOOK_UPS);
        let threads = (self.workers.pool().current_num_threads() + ahead).min(tasks.len());
        let queue = Mutex::new(tasks.into_iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        thread::scope(|scope| {
            for number in 0..threads {
                let builder = thread::Builder::new().name(format!("import-{number}"));
                let spawned = builder.stack_size(STACK_SIZE).spawn_scoped(scope, || {
                    while let Some(task) = next() {
                        self.run_task(view, task);
                    }
                });
                spawned.map_err(no_thread)?;
            }
            Ok(())
        })
    }

    /// Marks a folder's fresh sources as done, and returns the others.
    fn stale<'t, 'a>(
        &self,
        view: &View<'_>,
        folder: &'a Folder,
        slots: &'t mut [Slot<'a>],
        stage: Stage,
    ) -> Vec<Task<'t, 'a>> {
        let mut tasks = Vec::new();
        let mut cached = 0;
        for (file, slot) in folder.files.iter().zip(slots) {
            let Status::Waiting(importer) = slot.status else {
                continue;
            };
            let is_idle = self.workers.census.is_some() && !importer.importer.has_jobs();
            if is_idle || importer.importer.serves_uses() != (stage == Stage::Serving) {
                continue;
            }
            let origin = file.hash.get().map(|&content| Origin {
                stamp: importer.stamp,
                name: &file.name,
                content,
            });
            match (origin, &slot.entry) {
                (Some(origin), Some(last)) if self.still_holds(view, origin, last) => {
                    cached += 1 + last.record.jobs.len();
                    slot.status = Status::Done;
                }
                _ => tasks.push(Task {
                    source: (folder, file),
                    importer,
                    slot,
                }),
            }
        }
        self.workers.progress.add_cached(cached);
        tasks
    }

    fn run_task(&self, view: &View<'_>, task: Task<'_, '_>) {
        let Task {
            source,
            importer,
            slot,
        } = task;
        // A shard has no use for results that it cannot store.
        let remote = self.workers.remote.as_ref();
        if self.workers.census.is_some() && !remote.is_some_and(|it| it.can_write()) {
            return;
        }
        let _shown = self.workers.progress.working_on(&source.1.name);
        slot.status = match self.import(view, source, importer, slot.entry.as_ref()) {
            Ok(entry) => {
                slot.is_new = entry.is_some();
                slot.entry = entry.or(slot.entry.take());
                Status::Done
            }
            Err(error) => Status::Failed(error),
        };
    }
}

pub(crate) fn no_thread(error: impl std::fmt::Display) -> Error {
    Error::new("io", format!("cannot start a thread: {error}")).help("pass a lower `--jobs`")
}
