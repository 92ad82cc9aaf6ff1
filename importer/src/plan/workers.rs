//! Runs jobs on the pool: each distinct one once, and none whose result is in the cache.

use std::{
    collections::HashMap,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use rayon::ThreadPool;

use super::{
    budget::{Budget, Class, Permit},
    record::{self, JobRecord, Stored},
};
use crate::{
    Content, Error, Job, Notes, Result, cache::Cache, content::Digest, progress::Progress,
};

type Outcome = Arc<OnceLock<Result<JobRecord>>>;

/// The jobs of one cook.
pub(crate) struct Workers {
    pool: Arc<ThreadPool>,
    pub cache: Arc<Cache>,
    pub progress: Arc<Progress>,
    budget: Arc<Budget>,
    started: Mutex<HashMap<Digest, Outcome>>,
}

/// A job that was [spawned](crate::Context::spawn). Emit it, or wait for its bytes.
#[derive(Clone)]
pub struct Pending {
    label: Arc<str>,
    key: Digest,
    outcome: Outcome,
    cache: Arc<Cache>,
}

impl Pending {
    /// Blocks until the job is done. Do not call it inside [`parallel`](crate::Context::parallel).
    pub fn wait(&self) -> Result<Content> {
        let blob = self.cache.get(self.outcome()?.blob.hash);
        blob.ok_or_else(|| {
            Error::new("io", "a result cannot be read back from the cache")
                .help("check the disk, and cook again")
        })
    }

    pub(crate) fn outcome(&self) -> Result<&JobRecord> {
        let outcome = self.outcome.wait().as_ref();
        outcome.map_err(|error| error.clone().within(&self.label))
    }

    pub(crate) fn key(&self) -> Digest {
        self.key
    }

    pub(crate) fn labelled(&self, message: &str) -> String {
        match &*self.label {
            "" => message.into(),
            label => format!("{label}: {message}"),
        }
    }
}

impl Workers {
    pub fn new(
        pool: Arc<ThreadPool>,
        cache: Arc<Cache>,
        progress: Arc<Progress>,
        memory_budget: u64,
    ) -> Self {
        Self {
            budget: Budget::new(memory_budget, pool.current_num_threads()),
            started: Mutex::default(),
            pool,
            cache,
            progress,
        }
    }

    pub fn pool(&self) -> &ThreadPool {
        &self.pool
    }

    pub fn store(&self, content: &Content) -> Result<Stored> {
        store(&self.cache, content)
    }

    pub(super) fn admit_source(&self, bytes: u64) -> Permit {
        self.budget.admit(Class::Source, bytes)
    }

    pub fn spawn<J: Job>(&self, label: &str, job: J) -> Pending {
        let key = Digest::try_of_value(&("job", record::VERSION, J::NAME, J::VERSION, &job));
        let pending = Pending {
            label: label.into(),
            key: key.clone().unwrap_or(Digest([0; 32])),
            outcome: Outcome::default(),
            cache: Arc::clone(&self.cache),
        };
        if let Err(error) = key {
            let message = format!("a {} job cannot be serialized: {error}", J::NAME);
            pending
                .outcome
                .get_or_init(|| Err(Error::new("importer-bug", message)));
            return pending;
        }
        // A pool thread that blocked could deadlock, so it waits for nothing and works itself.
        let is_on_pool = self.pool.current_thread_index().is_some();
        if !is_on_pool {
            self.wait_for_twins(&pending);
        }
        if let Some(record) = self.look_up(&job, pending.key) {
            self.progress.add_cached(1);
            pending.outcome.get_or_init(|| Ok(record));
            return pending;
        }

        let memory = catch_panic(|| Ok(job.memory())).unwrap_or(0);
        let permit = (!is_on_pool).then(|| self.budget.admit(Class::Job, memory));
        let progress = Arc::clone(&self.progress);
        let Pending {
            key,
            outcome,
            cache,
            ..
        } = pending.clone();
        let work = move || {
            let result = run(job, key, &cache);
            if result.is_ok() {
                progress.add_job(J::NAME);
            }
            // The cook may end, and close the cache, as soon as the outcome is set.
            drop((permit, cache));
            outcome.get_or_init(|| result);
        };
        match is_on_pool {
            true => work(),
            false => self.pool.spawn(work),
        }
        pending
    }

    /// Waits for the last job with the same key, so that its result is found in the cache.
    fn wait_for_twins(&self, pending: &Pending) {
        let mut started = self.started.lock().unwrap_or_else(PoisonError::into_inner);
        let twin = started.insert(pending.key, Arc::clone(&pending.outcome));
        drop(started);
        if let Some(twin) = twin {
            twin.wait();
        }
    }

    /// Reading the blob proves it whole while the job can still be run instead.
    fn look_up(&self, job: &impl Job, key: Digest) -> Option<JobRecord> {
        let record: JobRecord = self.cache.get_record(key)?;
        let blob = self.cache.get(record.blob.hash)?;
        catch_panic(|| Ok(job.accepts(&blob)))
            .ok()?
            .then_some(record)
    }
}

fn run(job: impl Job, key: Digest, cache: &Cache) -> Result<JobRecord> {
    let mut notes = Notes::default();
    let blob = catch_panic(|| job.run(&mut notes))?;
    let record = JobRecord {
        blob: store(cache, &blob.into())?,
        warnings: notes.warnings,
    };
    cache.put_record(key, &record)?;
    cache.flush()?;
    Ok(record)
}

fn store(cache: &Cache, content: &Content) -> Result<Stored> {
    Ok(Stored {
        hash: cache.put_blob(content)?,
        len: content.len() as u64,
    })
}

/// Turns a panic into the failure of one source.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let message = format!("the importer panicked: {}", text.unwrap_or("no message"));
        Err(Error::new("importer-panic", message)
            .help("this is a bug in the importer; please report it with this file"))
    })
}
