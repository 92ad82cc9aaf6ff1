//! Runs jobs on the pool: each distinct one once, and none whose result is in a cache.

use std::{
    collections::HashMap,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::{Duration, Instant},
};

use rayon::ThreadPool;

use super::{
    Audit, Tier,
    budget::{Budget, Class, Permit, Reservation},
    record::{self, Cost, JobRecord, JobUse, Share, Stored},
};
use crate::{
    Content, Error, Job, Notes, Quality, Result, Sharing,
    base::Base,
    cache::Cache,
    config::Platform,
    content::Digest,
    progress::Progress,
    remote::Remote,
    shard::{Asker, Census},
};

/// The code of the error that a shard's importers get for a job that is only being counted.
pub(crate) const HELD_BACK: &str = "held-back";

/// The most bytes of sources that are in memory only to be looked up in the shared cache.
const LOOK_AHEAD: u64 = 256 << 20;

type Outcome = Arc<OnceLock<Result<JobRecord>>>;

/// The jobs of one cook.
#[derive(Clone)]
pub(crate) struct Workers {
    pool: Arc<ThreadPool>,
    pub cache: Arc<Cache>,
    pub progress: Arc<Progress>,
    pub base: Option<Arc<Base>>,
    pub remote: Option<Arc<Remote>>,
    /// In a shard, decides which jobs run.
    pub census: Option<Arc<Census>>,
    pub audit: Arc<Audit>,
    budget: Arc<Budget>,
    look_ahead: Arc<Budget>,
    started: Arc<Mutex<HashMap<Digest, Outcome>>>,
}

/// A job that was [spawned](crate::Context::spawn). Emit it, or wait for its bytes.
#[derive(Clone)]
pub struct Pending {
    label: Arc<str>,
    job: JobUse,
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
        self.job.key
    }

    pub(crate) fn job_use(&self) -> JobUse {
        self.job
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
            look_ahead: Budget::new(LOOK_AHEAD.min(memory_budget), 1),
            started: Arc::default(),
            base: None,
            remote: None,
            census: None,
            audit: Arc::default(),
            pool,
            cache,
            progress,
        }
    }

    pub fn pool(&self) -> &ThreadPool {
        &self.pool
    }

    /// A base's blobs answer only the keys of its own quality, so that wins over the one `asked` for.
    pub fn quality_or(&self, asked: Quality) -> Quality {
        self.base.as_ref().map_or(asked, |base| base.quality)
    }

    /// The shared cache, unless it is being left alone after failures.
    pub fn remote(&self) -> Option<&Arc<Remote>> {
        self.remote.as_ref().filter(|remote| remote.can_read())
    }

    pub fn store(&self, content: &Content) -> Result<Stored> {
        match self.census {
            Some(_) => Err(held_back()),
            None => store(&self.cache, content),
        }
    }

    pub fn reservation(&self) -> Reservation {
        self.budget.reservation()
    }

    pub(super) fn admit(&self, class: Class, bytes: u64) -> Permit {
        self.budget.admit(class, bytes)
    }

    pub(super) fn admit_to_look_up(&self, bytes: u64) -> Permit {
        self.look_ahead.admit(Class::Source, bytes)
    }

    /// `asker` is the platform and the source whose import spawns the job.
    pub fn spawn<J: Job>(&self, asker: (&Platform, &str), label: &str, job: J) -> Pending {
        let key = Digest::try_of_value(&("job", record::VERSION, J::NAME, J::VERSION, &job));
        let pending = Pending {
            label: label.into(),
            job: JobUse {
                key: key.clone().unwrap_or(Digest([0; 32])),
                share: share_of(&job),
            },
            outcome: Outcome::default(),
            cache: Arc::clone(&self.cache),
        };
        let error = match (key, &self.census, pending.job.share) {
            (Err(error), ..) => {
                let message = format!("a {} job cannot be serialized: {error}", J::NAME);
                Error::new("importer-bug", message)
            }
            (Ok(key), Some(census), Share::Split(cost)) => {
                let asker = Asker {
                    platform: asker.0.name.clone(),
                    source: asker.1.into(),
                };
                let later = Pending {
                    outcome: Outcome::default(),
                    ..pending.clone()
                };
                let memory = memory_of(&job);
                let start = move |workers: &Self| workers.start(later, job);
                census.count(self, asker, (key, cost), memory, start);
                held_back()
            }
            _ => return self.start(pending, job),
        };
        pending.outcome.get_or_init(|| Err(error));
        pending
    }

    fn start(&self, pending: Pending, job: impl Job) -> Pending {
        // A pool thread that blocked could deadlock, so it waits for nothing and works itself.
        let is_on_pool = self.pool.current_thread_index().is_some();
        if !is_on_pool {
            self.wait_for_twins(&pending);
        }
        let errand = Errand {
            job,
            pending: pending.clone(),
            progress: Arc::clone(&self.progress),
            audit: Arc::clone(&self.audit),
            doubted: Vec::new(),
            remote: self.remote.clone().filter(|_| pending.job.is_shared()),
        };
        let Some(errand) = errand.look_up_here(self.base.as_deref()) else {
            return pending;
        };
        let (pool, budget) = (Arc::clone(&self.pool), Arc::clone(&self.budget));
        match errand.remote.clone().filter(|remote| remote.can_read()) {
            _ if is_on_pool => (errand.look_up_remote().into_iter()).for_each(|it| it.run(None)),
            None => errand.queue(&pool, &budget),
            // The importer goes on, so that its jobs are looked up side by side.
            Some(remote) => {
                let permit = self.look_ahead.admit(Class::LookUp, 0);
                remote.spawn(move |_| {
                    if let Some(errand) = errand.look_up_remote() {
                        errand.queue(&pool, &budget);
                    }
                    drop(permit);
                });
            }
        }
        pending
    }

    /// Waits for the last job with the same key, so that its result is found in the cache.
    fn wait_for_twins(&self, pending: &Pending) {
        let mut started = self.started.lock().unwrap_or_else(PoisonError::into_inner);
        let twin = started.insert(pending.key(), Arc::clone(&pending.outcome));
        drop(started);
        if let Some(twin) = twin {
            twin.wait();
        }
    }
}

/// A job on its way to an outcome. A look-up gives it back if it has none yet.
struct Errand<J> {
    job: J,
    pending: Pending,
    progress: Arc<Progress>,
    audit: Arc<Audit>,
    /// Under `--recheck`, the results that the caches have.
    doubted: Vec<(Tier, JobRecord)>,
    /// `None` if the job is not shared.
    remote: Option<Arc<Remote>>,
}

impl<J: Job> Errand<J> {
    /// Reading the blob proves it whole while the job can still be run instead.
    fn look_up_here(self, base: Option<&Base>) -> Option<Self> {
        let (key, cache) = (self.pending.key(), &self.pending.cache);
        let shipped = base.and_then(|base| base.fetch_job(key, cache, |it| self.accepts(it)));
        if shipped.is_some() {
            return self.settle(shipped, Tier::Base);
        }
        let found = cache.get_record(key).filter(|record: &JobRecord| {
            let blob = cache.get(record.blob.hash);
            blob.is_some_and(|blob| self.accepts(&blob))
        });
        self.settle(found, Tier::Local)
    }

    fn look_up_remote(self) -> Option<Self> {
        let (key, cache) = (self.pending.key(), &self.pending.cache);
        let remote = self.remote.as_ref();
        let found = remote.and_then(|remote| {
            remote.fetch_job(key, cost_of(&self.job), cache, |it| self.accepts(it))
        });
        self.settle(found, Tier::Shared)
    }

    fn accepts(&self, blob: &[u8]) -> bool {
        catch_panic(|| Ok(self.job.accepts(blob))).unwrap_or(false)
    }

    fn settle(mut self, found: Option<JobRecord>, tier: Tier) -> Option<Self> {
        let Some(record) = found else {
            return Some(self);
        };
        if !self.audit.takes_job(self.pending.key(), tier) {
            self.doubted.push((tier, record));
            return Some(self);
        }
        self.progress.add_cached(1);
        self.pending.outcome.get_or_init(|| Ok(record));
        None
    }

    /// Blocks until the budget has room for it.
    fn queue(self, pool: &ThreadPool, budget: &Arc<Budget>) {
        let permit = budget.admit(Class::Job, memory_of(&self.job));
        pool.spawn(move || self.run(Some(permit)));
    }

    fn run(self, permit: Option<Permit>) {
        let key = self.pending.key();
        let Pending { outcome, cache, .. } = self.pending;
        let result = run(self.job, key, &cache);
        if let Ok(record) = &result {
            self.progress.add_job(J::NAME);
            self.audit.note_run(key, record, &self.doubted);
            let remote = self.remote.inspect(|remote| remote.add_work(record));
            if let Some(remote) = remote.filter(|remote| remote.can_write()) {
                let (record, cache) = (record.clone(), Arc::clone(&cache));
                remote.spawn(move |remote| remote.store_job(key, &record, &cache));
            }
        }
        // The cook may end, and close the cache, as soon as the outcome is set.
        drop((permit, cache));
        outcome.get_or_init(|| result);
    }
}

fn run<J: Job>(job: J, key: Digest, cache: &Cache) -> Result<JobRecord> {
    let (mut notes, start) = (Notes::default(), Instant::now());
    let blob = catch_panic(|| job.run(&mut notes))?;
    let hash = Digest::on_pool(&blob);
    let record = JobRecord {
        micros: (start.elapsed().as_micros() as u64).max(1),
        name: J::NAME.into(),
        blob: store(cache, &Content::with_hash(blob.into(), hash))?,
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

fn memory_of(job: &impl Job) -> u64 {
    catch_panic(|| Ok(job.memory())).unwrap_or(0)
}

fn cost_of(job: &impl Job) -> Duration {
    catch_panic(|| Ok(job.cost())).unwrap_or_default()
}

fn share_of<J: Job>(job: &J) -> Share {
    match J::SHARING {
        Sharing::Local => Share::Local,
        Sharing::Cached => Share::Cached,
        Sharing::Split => Share::Split(Cost {
            kind: bytemuck::pod_read_unaligned(&Digest::of(J::NAME.as_bytes()).0[..2]),
            micros: cost_of(job).as_micros().try_into().unwrap_or(u32::MAX),
        }),
    }
}

fn held_back() -> Error {
    Error::new(HELD_BACK, "a shard only counts this job")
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
