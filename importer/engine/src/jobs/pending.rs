//! A job from when it is spawned until it has an outcome.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{Job, Notes, Sharing};
use crate::{
    Error, Result,
    files::{Content, Digest},
    resources::threads::catch_panic,
    store::{
        local::Cache,
        record::{self, Cost, JobRecord, JobUse, Share},
    },
};

/// A job that was [spawned](crate::Context::spawn). Emit it, or wait for its bytes.
#[derive(Clone)]
pub struct Pending {
    label: Arc<str>,
    pub(crate) job: JobUse,
    pub(super) outcome: Arc<OnceLock<JobOutcome>>,
    cache: Arc<Cache>,
}

pub(super) enum JobOutcome {
    Finished(Result<JobRecord>),
    /// It is not run as a part of this import.
    Deferred {
        is_awaited: AtomicBool,
    },
}

impl Pending {
    /// The same for jobs that have equal inputs, and so one result.
    pub fn key(&self) -> [u8; 32] {
        self.job.key.0
    }

    /// Blocks until the job is done. Do not call it inside [`parallel`](crate::Context::parallel).
    ///
    /// A shard does not run a [split](Sharing::Split) job while it imports, so there it gives an error
    /// at once. Whatever the importer returns after that, its source has not failed.
    pub fn wait(&self) -> Result<Content> {
        if let JobOutcome::Deferred { is_awaited } = self.outcome.wait() {
            is_awaited.store(true, Relaxed);
        }
        self.cache.blob(self.result()?.blob.hash)
    }

    /// This, with the result that the local cache has under its key.
    pub(crate) fn settled_from_cache(self) -> Option<Self> {
        let record = self.cache.get_record(self.job.key)?;
        self.outcome.get_or_init(|| JobOutcome::Finished(Ok(record)));
        Some(self)
    }

    pub(crate) fn result(&self) -> Result<&JobRecord> {
        let error = match self.outcome.wait() {
            JobOutcome::Finished(Ok(record)) => return Ok(record),
            JobOutcome::Finished(Err(error)) => error.clone(),
            JobOutcome::Deferred { .. } => {
                Error::new("job-deferred", "a shard runs this job later")
            }
        };
        Err(error.within(&self.label))
    }

    /// Waits for the outcome, and says whether the importer wanted a result that it could not have.
    pub(crate) fn has_blocked_import(&self) -> bool {
        matches!(self.outcome.wait(), JobOutcome::Deferred { is_awaited } if is_awaited.load(Relaxed))
    }

    pub(crate) fn labelled(&self, message: &str) -> String {
        match &*self.label {
            "" => message.into(),
            label => format!("{label}: {message}"),
        }
    }
}

/// A job that has no outcome yet.
pub(crate) struct Task {
    pub(super) job: Box<dyn AnyJob>,
    pub pending: Pending,
}

impl Task {
    /// The handle to a job, and the job itself unless it has failed already.
    pub fn new<J: Job>(label: &str, job: J, cache: &Arc<Cache>) -> (Pending, Option<Self>) {
        let key = Digest::try_of_value(&("job", record::VERSION, J::NAME, J::VERSION, &job));
        let job: Box<dyn AnyJob> = Box::new(job);
        let pending = Pending {
            label: label.into(),
            job: JobUse {
                key: key.clone().unwrap_or(Digest([0; 32])),
                share: share_of(&*job, J::SHARING),
            },
            outcome: Arc::default(),
            cache: Arc::clone(cache),
        };
        if let Err(error) = key {
            let message = format!("a {} job cannot be serialized: {error}", J::NAME);
            let failure = JobOutcome::Finished(Err(Error::new("importer-bug", message)));
            pending.outcome.get_or_init(|| failure);
            return (pending, None);
        }
        (pending.clone(), Some(Self { job, pending }))
    }

    /// Tells the import that it gets no result. The task that is returned can still be run.
    pub fn defer(mut self) -> Self {
        let outcome = std::mem::take(&mut self.pending.outcome);
        let is_awaited = AtomicBool::new(false);
        outcome.get_or_init(|| JobOutcome::Deferred { is_awaited });
        self
    }

    pub fn memory(&self) -> u64 {
        self.job.memory()
    }
}

/// A [`Job`] of any type. A panic in an estimate is left for `run` to report.
pub(super) trait AnyJob: Send {
    fn name(&self) -> &'static str;
    fn memory(&self) -> u64;
    fn cost(&self) -> Duration;
    fn accepts(&self, cached: &[u8]) -> bool;
    fn run(self: Box<Self>, notes: &mut Notes) -> Result<Vec<u8>>;
}

impl<J: Job> AnyJob for J {
    fn name(&self) -> &'static str {
        J::NAME
    }

    fn memory(&self) -> u64 {
        catch_panic(|| Ok(Job::memory(self))).unwrap_or(0)
    }

    fn cost(&self) -> Duration {
        catch_panic(|| Ok(Job::cost(self))).unwrap_or_default()
    }

    fn accepts(&self, cached: &[u8]) -> bool {
        catch_panic(|| Ok(Job::accepts(self, cached))).unwrap_or(false)
    }

    fn run(self: Box<Self>, notes: &mut Notes) -> Result<Vec<u8>> {
        catch_panic(|| Job::run(*self, notes))
    }
}

fn share_of(job: &dyn AnyJob, sharing: Sharing) -> Share {
    match sharing {
        Sharing::Local => Share::Local,
        Sharing::Cached => Share::Cached,
        Sharing::Split => Share::Split(Cost {
            kind: bytemuck::pod_read_unaligned(&Digest::of(job.name().as_bytes()).0[..2]),
            micros: job.cost().as_micros().try_into().unwrap_or(u32::MAX),
        }),
    }
}
