//! Blocking requests to the store, sent only while it is healthy and worth the wait.
//!
//! `object_store` times out and retries each request. It cannot time a long upload, a download that
//! trickles or a dead network folder, so a request also has a deadline that grows with the bytes
//! under way.

use std::{
    pin::pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use futures_util::StreamExt;
use object_store::{GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt, path::Path};
use tokio::{runtime::Runtime, time::timeout};

use super::{
    RemoteCache,
    backend::{self, Patience},
    breaker::Breaker,
    pace::{Pace, Stake},
    problem::{Action, Fault},
};

/// Below this many bytes a second, over all transfers, the cache counts as silent.
const SLOWEST_RATE: u64 = 256 << 10;

/// How often a request that is under way looks at its deadline.
const TICK: Duration = Duration::from_millis(250);

/// Stores evict by the time of writing, so an object in use is written again at this age.
const RENEW_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(super) struct Transport {
    /// `None` if there is no store.
    client: Option<(Runtime, Box<dyn ObjectStore>)>,
    patience: Patience,
    pace: Arc<Pace>,
    reading: Breaker,
    writing: Breaker,
    first_fault: OnceLock<(Action, Fault)>,
    bytes_under_way: AtomicU64,
}

/// What the store said of an object.
pub(super) enum Reply<T> {
    /// It is there.
    Fresh(T),
    /// It is there, and should be written again before it is evicted.
    Old(T),
    /// It is not there, or is of no use.
    Missing,
    /// The request failed, or was not sent.
    Unknown,
}

impl<T> Reply<T> {
    fn found(value: T, meta: &ObjectMeta) -> Self {
        // A server that gives no time gets the start of 1970.
        let written = SystemTime::from(meta.last_modified);
        let is_old = written.elapsed().is_ok_and(|age| age > RENEW_AFTER);
        if is_old && written > SystemTime::UNIX_EPOCH {
            Self::Old(value)
        } else {
            Self::Fresh(value)
        }
    }

    pub fn value(self) -> Option<T> {
        match self {
            Self::Fresh(value) | Self::Old(value) => Some(value),
            Self::Missing | Self::Unknown => None,
        }
    }

    /// What `read` makes of the object, which is missing if it makes nothing of it.
    pub fn and_then<U>(self, read: impl FnOnce(T) -> Option<U>) -> Reply<U> {
        match self {
            Self::Fresh(value) => read(value).map_or(Reply::Missing, Reply::Fresh),
            Self::Old(value) => read(value).map_or(Reply::Missing, Reply::Old),
            Self::Missing => Reply::Missing,
            Self::Unknown => Reply::Unknown,
        }
    }
}

impl Transport {
    pub fn open(address: &RemoteCache, patience: Patience, pace: Arc<Pace>) -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(2).thread_name("network");
        let client = backend::open(address, patience).and_then(|store| {
            let runtime = runtime.enable_all().build();
            Ok((runtime.map_err(|error| error.to_string())?, store))
        });
        let cause = client.as_ref().err().cloned();
        let fault = cause.map(|cause| (Action::Use, Fault::Other(cause)));
        Self {
            client: client.ok(),
            patience,
            pace,
            reading: Breaker::new(patience.first_pause),
            writing: Breaker::new(patience.first_pause),
            first_fault: fault.map(OnceLock::from).unwrap_or_default(),
            bytes_under_way: AtomicU64::new(0),
        }
    }

    pub fn first_fault(&self) -> Option<&(Action, Fault)> {
        self.first_fault.get()
    }

    pub fn can_read(&self) -> bool {
        self.client.is_some() && !self.reading.is_paused()
    }

    /// Writing pauses with reading: lists are read before they are written.
    pub fn can_write(&self) -> bool {
        self.can_read() && !self.writing.is_paused()
    }

    /// The object, which is missing if it is longer than `limit`. `expected` is its length, or 0 for
    /// a record.
    pub fn get(&self, path: &str, expected: u64, limit: u64, stake: Stake) -> Reply<Bytes> {
        let reply = self.request(Action::Read, expected, stake, async |store| {
            let object = match store.get(&Path::from(path)).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(Reply::Missing),
                object => object.map_err(|error| Fault::of(&error))?,
            };
            let meta = object.meta.clone();
            if meta.size > limit {
                return Ok(Reply::Missing);
            }
            let GetResultPayload::Stream(mut stream) = object.payload else {
                let bytes = object.bytes().await.map_err(|error| Fault::of(&error))?;
                return Ok(Reply::found(bytes, &meta));
            };
            let mut bytes = Vec::with_capacity(meta.size as usize);
            while let Some(piece) = stream.next().await {
                bytes.extend_from_slice(&piece.map_err(|error| Fault::of(&error))?);
                if bytes.len() as u64 > limit {
                    return Ok(Reply::Missing);
                }
            }
            if expected == 0 && is_web_page(&bytes) {
                return Err(Fault::WebPage);
            }
            Ok(Reply::found(bytes.into(), &meta))
        });
        reply.unwrap_or(Reply::Unknown)
    }

    /// Whether the object is there.
    pub fn head(&self, path: &str, stake: Stake) -> Reply<()> {
        let reply = self.request(Action::Read, 0, stake, async |store| {
            match store.head(&Path::from(path)).await {
                Ok(meta) => Ok(Reply::found((), &meta)),
                Err(object_store::Error::NotFound { .. }) => Ok(Reply::Missing),
                Err(error) => Err(Fault::of(&error)),
            }
        });
        reply.unwrap_or(Reply::Unknown)
    }

    /// Whether the object was stored.
    pub fn put(&self, path: &str, bytes: Bytes, stake: Stake) -> bool {
        let stored = self.request(Action::Write, bytes.len() as u64, stake, async |store| {
            let result = store.put(&Path::from(path), bytes.into()).await;
            result.map_err(|error| Fault::of(&error))
        });
        stored.is_some()
    }

    fn request<T>(
        &self,
        action: Action,
        len: u64,
        stake: Stake,
        send: impl AsyncFnOnce(&dyn ObjectStore) -> Result<T, Fault>,
    ) -> Option<T> {
        let (runtime, store) = self.client.as_ref()?;
        let breaker = match action {
            Action::Write => &self.writing,
            _ => &self.reading,
        };
        let _timer = self.pace.start(stake, || breaker.admit())?;

        let start = Instant::now();
        let mut most_bytes = self.bytes_under_way.fetch_add(len, Relaxed) + len;
        let outcome = runtime.block_on(async {
            let mut sending = pin!(send(&**store));
            loop {
                if let Ok(outcome) = timeout(TICK, &mut sending).await {
                    return outcome;
                }
                most_bytes = self.bytes_under_way.load(Relaxed).max(most_bytes);
                let moving = Duration::from_secs(most_bytes / SLOWEST_RATE);
                let deadline = self.patience.deadline() + moving.min(self.pace.longest_wait(stake));
                let is_hopeless =
                    breaker.has_tripped_since(start) || self.reading.has_tripped_since(start);
                if is_hopeless || start.elapsed() > deadline {
                    return Err(Fault::Silent);
                }
            }
        });
        self.bytes_under_way.fetch_sub(len, Relaxed);

        match outcome {
            Ok(value) => {
                breaker.succeed();
                Some(value)
            }
            Err(fault) => {
                self.first_fault.get_or_init(|| (action, fault.clone()));
                breaker.fail(&fault);
                None
            }
        }
    }
}

impl Drop for Transport {
    /// A thread that is stuck in a dead network folder, or on a name look-up, is left behind.
    fn drop(&mut self) {
        if let Some((runtime, _)) = self.client.take() {
            runtime.shutdown_background();
        }
    }
}

/// A record starts with a hash, so it is never taken for one.
fn is_web_page(bytes: &[u8]) -> bool {
    let start = bytes.trim_ascii_start().get(..5).unwrap_or_default();
    start.eq_ignore_ascii_case(b"<!doc") || start.eq_ignore_ascii_case(b"<html")
}
