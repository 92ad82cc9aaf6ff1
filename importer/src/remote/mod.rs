//! The shared cache: the local cache's records and blobs, one object each, in a store that many
//! machines use.
//!
//! ```text
//! v<N>/blobs/<2 digits>/<hash>     the blob
//! v<N>/records/<2 digits>/<key>    the hash of the key and the record, then the record
//! ```
//!
//! Principles:
//!
//! - It can only save time. Whatever is missing, damaged or too long is a miss, and no failure of
//!   the store fails a cook.
//! - A record is written after its blobs, so no lock is needed and a killed writer does no harm.
//! - A cook never waits for it much longer than cooking would take: see [`pace`].
//! - Stores evict by age, so a writer stores again what it uses and finds old or gone.
//! - Nothing is started until the first request.

mod address;
mod backend;
mod breaker;
mod imports;
mod objects;
mod pace;
mod problem;
mod replies;
mod transport;

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    sync::{
        Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, SystemTime},
};

use rayon::{ThreadPool, ThreadPoolBuilder};

pub use address::RemoteCache;

use crate::{
    CookOptions, Error, Transferred,
    cache::Cache,
    content::Digest,
    plan::{self, Budget, record::JobRecord},
};
use backend::Patience;
use pace::{Pace, Purpose, Stake};
use problem::{Action, Fault};
use transport::{Reply, Transport};

/// The code of the one diagnostic that a shared cache can cause.
pub(crate) const CODE: &str = "remote-cache";

/// How many imports, and how many jobs, are looked up at once.
pub(crate) const LOOK_UPS: usize = 16;

/// The most bytes of blobs that transfers hold in memory.
const TRANSFER_MEMORY: u64 = 256 << 20;

const SECONDS_A_DAY: u64 = 24 * 60 * 60;

/// One cook's use of a shared cache.
pub(crate) struct Remote {
    address: RemoteCache,
    patience: Patience,
    pace: Arc<Pace>,
    transport: OnceLock<Transport>,
    /// Threads that block on transfers; `None` if they cannot be started.
    pool: OnceLock<Option<ThreadPool>>,
    memory: Arc<Budget>,
    /// The records and blobs that this cook has seen whole and fresh in the store (`true`), or
    /// that it should write again (`false`). A blob that is under way has an empty cell.
    known: Mutex<HashMap<Digest, Arc<OnceLock<bool>>>>,
    /// How many transfers run in the background.
    errands: (Mutex<usize>, Condvar),
    fetched: AtomicU64,
    stored: AtomicU64,
}

impl Remote {
    /// The shared cache of a cook with these options, if it has one.
    pub fn new(options: &CookOptions) -> Option<Arc<Self>> {
        let address = options.remote_cache.clone()?;
        let threads = options.jobs.or(thread::available_parallelism().ok());
        let (patience, pace) = match options.shard {
            Some(_) => (Patience::OF_A_SHARD, Pace::unlimited()),
            None if options.recheck => (Patience::OF_A_COOK, Pace::unlimited()),
            None => (
                Patience::OF_A_COOK,
                Pace::new(threads.map_or(1, NonZeroUsize::get)),
            ),
        };
        Some(Arc::new(Self {
            address,
            patience,
            pace: Arc::new(pace),
            transport: OnceLock::new(),
            pool: OnceLock::new(),
            memory: Budget::new(TRANSFER_MEMORY, 1),
            known: Mutex::default(),
            errands: Default::default(),
            fetched: AtomicU64::new(0),
            stored: AtomicU64::new(0),
        }))
    }

    /// Tells this cache from others, if cooks are to fill it. It changes at midnight, so that the
    /// first cook of a day offers everything again.
    pub fn writable_identity(&self) -> Option<Digest> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let identity = (self.address.to_string(), now.as_secs() / SECONDS_A_DAY);
        (!self.address.is_read_only).then(|| Digest::of_value(&identity))
    }

    pub fn can_read(&self) -> bool {
        self.transport.get().is_none_or(Transport::can_read)
    }

    pub fn can_write(&self) -> bool {
        !self.address.is_read_only && self.transport.get().is_none_or(Transport::can_write)
    }

    /// Whether the store takes an object now. Some take one write a second to a key, so each of the
    /// writers that start together has its own `name`.
    pub fn probe(&self, name: &str) -> bool {
        let stake = Purpose::Store.at(Duration::ZERO);
        self.put(&format!("probes/{name}"), bytes::Bytes::new(), stake)
    }

    /// Whether a request has failed.
    pub fn has_failed(&self) -> bool {
        (self.transport.get()).is_some_and(|transport| transport.first_fault().is_some())
    }

    /// What first went wrong, or else that the cache was too slow to be used in full.
    pub fn problem(&self) -> Option<Error> {
        let failed = self.transport.get()?.first_fault().cloned();
        let slow = || Some((Action::Use, Fault::Slow(self.pace.too_slow()?)));
        let (action, fault) = failed.or_else(slow)?;
        Some(fault.to_error(action, &self.address))
    }

    /// Takes note of a job that ran here, for the longer a cook is, the longer it may wait.
    pub fn add_work(&self, job: &JobRecord) {
        self.pace.add_work(Duration::from_micros(job.micros));
    }

    pub fn transferred(&self) -> Transferred {
        Transferred {
            fetched_bytes: self.fetched.load(Relaxed),
            stored_bytes: self.stored.load(Relaxed),
        }
    }

    /// Runs `work` where it may block on transfers, and where its parallel iterators may too.
    pub fn in_parallel<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self.pool() {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// Runs `work` in the background.
    pub fn spawn(self: &Arc<Self>, work: impl FnOnce(&Self) + Send + 'static) {
        let Some(pool) = self.pool() else {
            return work(self);
        };
        *lock(&self.errands.0) += 1;
        let remote = Arc::clone(self);
        pool.spawn_fifo(move || {
            work(&remote);
            *lock(&remote.errands.0) -= 1;
            remote.errands.1.notify_all();
        });
    }

    /// Waits for all that was [spawned](Self::spawn).
    pub fn finish(&self) {
        let (count, done) = &self.errands;
        drop(done.wait_while(lock(count), |count| *count > 0));
    }

    /// A job's result, if it is there and `accepts` takes its blob. `cost` is the job's estimate.
    pub fn fetch_job(
        &self,
        key: Digest,
        cost: Duration,
        cache: &Cache,
        accepts: impl FnOnce(&[u8]) -> bool,
    ) -> Option<JobRecord> {
        let stake = Purpose::Fetch.at(cost);
        let record: JobRecord = self.get_record(key, stake).value()?;
        let blob = self.fetch_blob(record.blob, cache, stake);
        let is_good =
            blob.is_some_and(|blob| accepts(&blob)) && cache.put_record(key, &record).is_ok();
        self.learn(
            key,
            is_good && !self.must_write(key) && !self.must_write(record.blob.hash),
        );
        is_good.then_some(record)
    }

    /// Stores the result of a job that has just run, over whatever is there.
    pub fn store_job(&self, key: Digest, record: &JobRecord, cache: &Cache) {
        let stake = Purpose::Store.at(Duration::from_micros(record.micros));
        self.write_job(key, record, cache, stake);
    }

    /// Stores a job's result from the local cache, unless the store has one that is fresh. `cost` is
    /// the job's estimate.
    pub fn offer_job(&self, key: Digest, cost: Duration, cache: &Cache) {
        if self.knows(key) == Some(true) || !self.can_write() {
            return;
        }
        let Some(record) = cache.get_record::<JobRecord>(key) else {
            return;
        };
        let stake = Purpose::Store.at(cost.max(Duration::from_micros(record.micros)));
        let theirs = if self.must_write(key) {
            Reply::Missing
        } else {
            self.get_record::<JobRecord>(key, stake)
        };
        match theirs {
            Reply::Unknown => {}
            Reply::Fresh(theirs) if !self.lacks_blob(theirs.blob, stake) => self.learn(key, true),
            _ => {
                self.pace.add_work(stake.cost);
                self.write_job(key, &record, cache, stake);
            }
        }
    }

    fn write_job(&self, key: Digest, record: &JobRecord, cache: &Cache, stake: Stake) {
        if self.store_blob(record.blob, cache, stake) {
            self.put_record(key, record, stake);
        }
    }

    fn must_write(&self, key: Digest) -> bool {
        self.knows(key) == Some(false)
    }

    fn knows(&self, key: Digest) -> Option<bool> {
        lock(&self.known).get(&key)?.get().copied()
    }

    fn learn(&self, key: Digest, is_there: bool) {
        lock(&self.known).insert(key, Arc::new(is_there.into()));
    }

    fn transport(&self) -> &Transport {
        let open = || Transport::open(&self.address, self.patience, Arc::clone(&self.pace));
        self.transport.get_or_init(open)
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            // Look-ups of jobs may all be waiting for a core, and the rest must go on.
            let builder = ThreadPoolBuilder::new().num_threads(2 * LOOK_UPS);
            let builder = builder.thread_name(|number| format!("transfer-{number}"));
            builder.stack_size(plan::STACK_SIZE).build().ok()
        };
        self.pool.get_or_init(start).as_ref()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
