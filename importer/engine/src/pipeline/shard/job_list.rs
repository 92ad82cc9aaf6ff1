//! The jobs of all shards, and which of them fall to this one.

use std::collections::{HashMap, HashSet, hash_map};

use parking_lot::Mutex;

use super::{Shard, split};
use crate::{
    files::Digest,
    jobs::{Pending, Task},
    store::record::{Cost, Record, Share},
};

/// A job that waits holds its inputs: about one part in this many of what it needs to run.
const HELD_SHARE: u64 = 4;

/// The import that first asked for a job.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Requester {
    pub platform: usize,
    pub source: String,
}

pub(super) struct JobList {
    phase: Mutex<Phase>,
    started: Mutex<Vec<(String, Pending)>>,
}

enum Phase {
    Listing {
        jobs: HashMap<Digest, (Cost, Listed)>,
        /// The bytes that jobs may still hold while they wait for the split.
        room: u64,
    },
    /// The list is split, and these jobs of this shard must be spawned again.
    Running(HashSet<Digest>),
}

enum Listed {
    /// Its whole import is in a store.
    Done,
    Held(Requester, Task),
    /// There was no room to hold it.
    Dropped(Requester),
}

/// One shard's share of the list.
#[derive(Default)]
pub(super) struct OwnJobs {
    pub held: Vec<(Requester, Task)>,
    /// The imports that must run again to spawn the other jobs.
    pub again: HashSet<Requester>,
    pub count: usize,
    pub done: usize,
    pub of_all_shards: usize,
}

impl JobList {
    pub fn new(room: u64) -> Self {
        let jobs = HashMap::new();
        Self { phase: Mutex::new(Phase::Listing { jobs, room }), started: Mutex::default() }
    }

    /// Lists the jobs of a stored import as running it would, so that shards which see the cache at
    /// different times still agree.
    pub fn add_done(&self, record: &Record) {
        if let Phase::Listing { jobs, .. } = &mut *self.phase.lock() {
            for job in &record.jobs {
                if let Share::Split(cost) = job.share {
                    jobs.entry(job.key).or_insert((cost, Listed::Done));
                }
            }
        }
    }

    /// Lists a job. After the split, gives it back if this shard still has to run it.
    pub fn add(&self, requester: Requester, cost: Cost, task: Task) -> Option<Task> {
        let (key, bytes) = (task.pending.job.key, task.memory() / HELD_SHARE);
        match &mut *self.phase.lock() {
            Phase::Running(wanted) => return wanted.remove(&key).then_some(task),
            Phase::Listing { jobs, room } => {
                if let hash_map::Entry::Vacant(new) = jobs.entry(key) {
                    if bytes <= *room {
                        *room -= bytes;
                        new.insert((cost, Listed::Held(requester, task)));
                    } else {
                        new.insert((cost, Listed::Dropped(requester)));
                    }
                }
            }
        }
        None
    }

    /// Ends the listing, and drops the jobs of all other shards.
    pub fn split(&self, shard: Shard) -> OwnJobs {
        let (mut own, mut wanted) = (OwnJobs::default(), HashSet::new());
        let mut phase = self.phase.lock();
        if let Phase::Listing { jobs, .. } = &mut *phase {
            let costs = jobs.iter().map(|(&key, &(cost, _))| (key, cost)).collect();
            let keys = split::share(costs, shard.index.into(), shard.count.into());
            (own.count, own.of_all_shards) = (keys.len(), jobs.len());
            for key in keys {
                match jobs.remove(&key).map(|(_, listed)| listed) {
                    Some(Listed::Held(requester, task)) => own.held.push((requester, task)),
                    Some(Listed::Dropped(requester)) => {
                        wanted.insert(key);
                        own.again.insert(requester);
                    }
                    Some(Listed::Done) | None => own.done += 1,
                }
            }
        }
        *phase = Phase::Running(wanted);
        own
    }

    pub fn note_start(&self, source: &str, pending: Pending) {
        self.started.lock().push((source.into(), pending));
    }

    /// The jobs that were started, each with its source.
    pub fn take_started(&self) -> Vec<(String, Pending)> {
        std::mem::take(&mut self.started.lock())
    }
}
