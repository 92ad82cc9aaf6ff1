//! Counts the jobs that importers spawn, and then starts those of one shard.

use std::{
    collections::{HashMap, HashSet, hash_map},
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{Shard, split};
use crate::{
    Pending,
    content::Digest,
    plan::{
        Workers,
        record::{Cost, Record, Share},
    },
};

/// A job that waits holds its inputs: about one part in this many of what it needs to run.
const HELD_SHARE: u64 = 4;

/// Starts a job that was held back.
type Start = Box<dyn FnOnce(&Workers) -> Pending + Send>;

/// The import that first asked for a job.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Asker {
    pub platform: String,
    pub source: String,
}

pub(crate) struct Census(Mutex<Inner>);

struct Inner {
    jobs: HashMap<Digest, (Cost, Work)>,
    /// The bytes that jobs may still hold while they wait for the split.
    room: u64,
    /// After the split, the shard's jobs that must be spawned again.
    wanted: Option<HashSet<Digest>>,
    started: Vec<(String, Pending)>,
}

enum Work {
    /// Its whole import is cached.
    Done,
    Held(Asker, Start),
    /// There was no room to hold it.
    Dropped(Asker),
}

/// One shard's part of a census.
#[derive(Default)]
pub(super) struct Part {
    pub held: Vec<(Asker, Start)>,
    /// The imports that must run again to spawn the other jobs.
    pub again: HashSet<Asker>,
    pub own_jobs: usize,
    pub done_jobs: usize,
    pub all_jobs: usize,
}

impl Census {
    pub(super) fn new(room: u64) -> Self {
        Self(Mutex::new(Inner {
            jobs: HashMap::new(),
            room,
            wanted: None,
            started: Vec::new(),
        }))
    }

    /// Counts the jobs of a cached import as running it would, so that shards which see the cache
    /// at different times still agree.
    pub fn count_done(&self, record: &Record) {
        let mut inner = self.inner();
        for job in &record.jobs {
            if let Share::Split(cost) = job.share {
                inner.jobs.entry(job.key).or_insert((cost, Work::Done));
            }
        }
    }

    /// Counts a job that needs `memory` to run. After the split, starts it if it is wanted.
    pub fn count(
        &self,
        workers: &Workers,
        asker: Asker,
        (key, cost): (Digest, Cost),
        memory: u64,
        start: impl FnOnce(&Workers) -> Pending + Send + 'static,
    ) {
        let mut guard = self.inner();
        let inner = &mut *guard;
        if let Some(wanted) = &mut inner.wanted {
            if wanted.remove(&key) {
                drop(guard);
                self.note_start(asker, start(workers));
            }
        } else if let hash_map::Entry::Vacant(new) = inner.jobs.entry(key) {
            let work = match inner.room.checked_sub(memory / HELD_SHARE) {
                Some(room) => {
                    inner.room = room;
                    Work::Held(asker, Box::new(start))
                }
                None => Work::Dropped(asker),
            };
            new.insert((cost, work));
        }
    }

    /// Ends the count, and lets go of the jobs of all other shards.
    pub(super) fn split(&self, shard: Shard) -> Part {
        let mut inner = self.inner();
        let mut jobs = std::mem::take(&mut inner.jobs);
        let costs = jobs.iter().map(|(&key, &(cost, _))| (key, cost)).collect();
        let own = split::share(costs, shard.index(), shard.count());
        let mut part = Part {
            own_jobs: own.len(),
            all_jobs: jobs.len(),
            ..Part::default()
        };
        let wanted = inner.wanted.insert(HashSet::new());
        for key in own {
            match jobs.remove(&key).map(|(_, work)| work) {
                Some(Work::Held(asker, start)) => part.held.push((asker, start)),
                Some(Work::Dropped(asker)) => {
                    wanted.insert(key);
                    part.again.insert(asker);
                }
                Some(Work::Done) | None => part.done_jobs += 1,
            }
        }
        part
    }

    pub(super) fn note_start(&self, asker: Asker, pending: Pending) {
        self.inner().started.push((asker.source, pending));
    }

    /// The jobs that were started, each with its source.
    pub(super) fn take_started(&self) -> Vec<(String, Pending)> {
        std::mem::take(&mut self.inner().started)
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
