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
//! - Nothing is started until the first request.

mod address;
mod backend;
mod imports;
mod transport;

use std::{
    collections::HashMap,
    sync::{
        Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Serialize, de::DeserializeOwned};

pub use address::RemoteCache;

use crate::{
    Content, Error, Transferred,
    cache::Cache,
    content::Digest,
    plan::{
        self, Budget, Class,
        record::{self, JobRecord, Stored},
    },
};
use transport::Transport;

/// The code of the one diagnostic that a shared cache can cause.
pub(crate) const CODE: &str = "remote-cache";

/// How many imports, and how many jobs, are looked up at once.
pub(crate) const LOOK_UPS: usize = 16;

/// The most bytes of blobs that transfers hold in memory.
const TRANSFER_MEMORY: u64 = 256 << 20;

/// A longer record is a miss, and is not read.
const MAX_RECORD_LEN: u64 = 64 << 20;

/// One cook's use of a shared cache.
pub(crate) struct Remote {
    address: RemoteCache,
    transport: OnceLock<Transport>,
    /// Threads that block on transfers; `None` if they cannot be started.
    pool: OnceLock<Option<ThreadPool>>,
    memory: Arc<Budget>,
    /// The records and blobs that this cook has seen whole in the store (`true`), or has not been
    /// able to use (`false`). A blob that is under way has an empty cell.
    known: Mutex<HashMap<Digest, Arc<OnceLock<bool>>>>,
    /// How many transfers run in the background.
    errands: (Mutex<usize>, Condvar),
    fetched: AtomicU64,
    stored: AtomicU64,
}

impl Remote {
    pub fn new(address: &RemoteCache) -> Arc<Self> {
        Arc::new(Self {
            address: address.clone(),
            transport: OnceLock::new(),
            pool: OnceLock::new(),
            memory: Budget::new(TRANSFER_MEMORY, 1),
            known: Mutex::default(),
            errands: Default::default(),
            fetched: AtomicU64::new(0),
            stored: AtomicU64::new(0),
        })
    }

    /// Tells this cache from others, if cooks are to fill it.
    pub fn writable_identity(&self) -> Option<Digest> {
        (!self.address.is_read_only).then(|| Digest::of(self.address.to_string().as_bytes()))
    }

    pub fn can_read(&self) -> bool {
        self.transport.get().is_none_or(Transport::can_read)
    }

    pub fn can_write(&self) -> bool {
        !self.address.is_read_only && self.transport.get().is_none_or(Transport::can_write)
    }

    /// Whether the store takes an object now.
    pub fn probe(&self) -> bool {
        self.can_write() && self.transport().probe()
    }

    /// What first went wrong.
    pub fn problem(&self) -> Option<Error> {
        let problem = self.transport.get()?.problem()?;
        let help = match (problem.status, self.address.url.scheme()) {
            (Some(413), _) => "raise the server's limit on the size of a request",
            (Some(401 | 403 | 405), _) if problem.action == "write to" => {
                "check the credentials, or pass `--remote-read-only`"
            }
            (Some(401 | 403), "s3") => {
                "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list the \
                 bucket; a cloud machine's own role needs `--remote-instance-credentials`"
            }
            (Some(401 | 403), _) => "check the password in the URL, or LODESTONE_CACHE_TOKEN",
            (_, "file") => "check the folder and its permissions",
            _ => "check the address and the server",
        };
        let (action, address, cause) = (problem.action, &self.address, &problem.cause);
        let message = format!("cannot {action} the shared cache {address}: {cause}");
        Some(Error::new(CODE, message).help(help))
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

    /// A job's result, if it is there and `accepts` takes its blob.
    pub fn fetch_job(
        &self,
        key: Digest,
        cache: &Cache,
        accepts: impl FnOnce(&[u8]) -> bool,
    ) -> Option<JobRecord> {
        let record: JobRecord = self.get_record(key)?;
        let blob = self.fetch_blob(record.blob, cache)?;
        let is_good = accepts(&blob) && cache.put_record(key, &record).is_ok();
        self.learn(key, is_good);
        is_good.then_some(record)
    }

    /// Stores the result of a job that has just run, over whatever is there.
    pub fn store_job(&self, key: Digest, record: &JobRecord, cache: &Cache) {
        if self.store_blob(record.blob, cache) {
            self.put_record(key, record);
        }
    }

    /// Stores a job's result from the local cache, unless the store has one.
    pub fn offer_job(&self, key: Digest, cache: &Cache) {
        if self.knows(key) == Some(true) || !self.can_write() {
            return;
        }
        let Some(record) = cache.get_record::<JobRecord>(key) else {
            return;
        };
        match self.get_record::<JobRecord>(key) {
            Some(theirs) if self.knows(theirs.blob.hash) != Some(false) => {
                self.learn(theirs.blob.hash, true);
                self.learn(key, true);
            }
            _ => self.store_job(key, &record, cache),
        }
    }

    /// A blob from the local cache, or else from the store into it. Of the threads that ask at once,
    /// one fetches it.
    fn fetch_blob(&self, wanted: Stored, cache: &Cache) -> Option<Content> {
        let local = || {
            let _permit = self.memory.admit(Class::Transfer, wanted.len);
            cache.get(wanted.hash)
        };
        local().or_else(|| {
            let cell = Arc::clone(lock(&self.known).entry(wanted.hash).or_default());
            let mut fetched = None;
            let is_there = cell.get_or_init(|| {
                fetched = self.download(wanted, cache);
                fetched.is_some()
            });
            is_there.then(|| {
                fetched
                    .or_else(local)
                    .or_else(|| self.download(wanted, cache))
            })?
        })
    }

    fn download(&self, wanted: Stored, cache: &Cache) -> Option<Content> {
        let len = u64::from(u32::try_from(wanted.len).ok()?);
        let _permit = self.memory.admit(Class::Transfer, len);
        let path = path_of("blobs", wanted.hash);
        let blob = Content::from(self.transport().get(&path, len, len)?);
        self.fetched.fetch_add(blob.len() as u64, Relaxed);
        let is_whole = blob.len() as u64 == len && Digest::from(blob.hash()) == wanted.hash;
        (is_whole && cache.put_blob(&blob).is_ok()).then_some(blob)
    }

    /// Whether the store has the blob afterwards. Of the threads that ask at once, one sends it.
    fn store_blob(&self, blob: Stored, cache: &Cache) -> bool {
        let mut known = lock(&self.known);
        let cell = known.entry(blob.hash).or_default();
        if cell.get() == Some(&false) {
            *cell = Arc::default();
        }
        let cell = Arc::clone(cell);
        drop(known);
        *cell.get_or_init(|| {
            let _permit = self.memory.admit(Class::Transfer, blob.len);
            let content = self.can_write().then(|| cache.get(blob.hash)).flatten();
            content.is_some_and(|it| self.put(&path_of("blobs", blob.hash), it.bytes()))
        })
    }

    fn get_record<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        let path = path_of("records", key);
        let object = self.transport().get(&path, 0, MAX_RECORD_LEN)?;
        self.fetched.fetch_add(object.len() as u64, Relaxed);
        let (check, body) = object.split_first_chunk()?;
        (*check == checksum(key, body)).then(|| postcard::from_bytes(body).ok())?
    }

    fn put_record(&self, key: Digest, record: &impl Serialize) -> bool {
        let body = postcard::to_stdvec(record).expect("the engine's types serialize");
        let object = [&checksum(key, &body)[..], &body].concat();
        let is_stored = self.put(&path_of("records", key), object.into());
        self.learn(key, is_stored);
        is_stored
    }

    fn put(&self, path: &str, bytes: bytes::Bytes) -> bool {
        let len = bytes.len() as u64;
        let is_stored = self.can_write() && self.transport().put(path, bytes);
        self.stored.fetch_add(len * u64::from(is_stored), Relaxed);
        is_stored
    }

    fn knows(&self, key: Digest) -> Option<bool> {
        lock(&self.known).get(&key)?.get().copied()
    }

    fn learn(&self, key: Digest, is_there: bool) {
        lock(&self.known).insert(key, Arc::new(is_there.into()));
    }

    fn transport(&self) -> &Transport {
        (self.transport).get_or_init(|| Transport::open(&self.address))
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

fn path_of(folder: &str, key: Digest) -> String {
    let hex = blake3::Hash::from_bytes(key.0).to_hex();
    format!("v{}/{folder}/{}/{hex}", record::VERSION, &hex[..2])
}

/// With the key in it, a whole record under the wrong name is a miss too.
fn checksum(key: Digest, body: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(&key.0, body).into()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
