//! Blocking GET and PUT that soon give up on a cache which refuses, fails or hangs.
//!
//! A fixed timeout cannot tell a large transfer from a dead server. So a request that takes long
//! sends a tiny one of its kind beside it, and goes on waiting only while those are answered.

use std::{
    error::Error as _,
    io, iter,
    pin::pin,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{
    StreamExt,
    future::{Either, select},
};
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt, path::Path};
use tokio::{runtime::Runtime, time::timeout};

use super::{RemoteCache, backend};

/// After this much silence the cache is probed.
const SILENCE: Duration = Duration::from_secs(1);
/// How long a probe, or the next piece of a download, may take.
const PATIENCE: Duration = Duration::from_secs(3);
/// Below this many bytes a second, over all transfers, cooking is quicker.
const SLOWEST_RATE: u64 = 256 << 10;
/// After this many failures in a row, no more requests of their kind are sent.
const MOST_FAILURES: u32 = 8;

/// The object that probes read and write.
const PROBE: &str = "probe";

/// What first went wrong. It holds nothing that the URL or the server said, for either may hold
/// credentials.
#[derive(Clone)]
pub(super) struct Problem {
    pub action: &'static str,
    pub cause: String,
    pub status: Option<u16>,
}

pub(super) struct Transport {
    /// `None` if there is no store.
    client: Option<(Runtime, Box<dyn ObjectStore>)>,
    reading: Health,
    writing: Health,
    problem: OnceLock<Problem>,
    bytes_under_way: AtomicU64,
}

/// How requests of one kind have fared.
#[derive(Default)]
struct Health {
    failures: AtomicU32,
    last_answer: Mutex<Option<Instant>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Get,
    Put,
}

enum Fault {
    Hung,
    Failed(object_store::Error),
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        Self::Failed(error)
    }
}

impl Transport {
    pub fn open(address: &RemoteCache) -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(2).thread_name("network");
        let client = backend::open(address).and_then(|store| {
            let runtime = runtime.enable_all().build();
            Ok((runtime.map_err(|error| error.to_string())?, store))
        });
        let problem = client.as_ref().err().map(|cause| Problem {
            action: "use",
            cause: cause.clone(),
            status: None,
        });
        Self {
            client: client.ok(),
            reading: Health::default(),
            writing: Health::default(),
            problem: problem.map(OnceLock::from).unwrap_or_default(),
            bytes_under_way: AtomicU64::new(0),
        }
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.problem.get()
    }

    pub fn can_read(&self) -> bool {
        self.client.is_some() && self.reading.failures.load(Relaxed) < MOST_FAILURES
    }

    /// Writing ends with reading: lists are read before they are written.
    pub fn can_write(&self) -> bool {
        self.can_read() && self.writing.failures.load(Relaxed) < MOST_FAILURES
    }

    /// The object, unless it is missing or longer than `limit`. `expected` is about its length.
    pub fn get(&self, path: &str, expected: u64, limit: u64) -> Option<Bytes> {
        let found = self.request(Verb::Get, expected, async |store| {
            let object = match store.get(&Path::from(path)).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(None),
                object => object?,
            };
            let len = object.meta.size;
            if len > limit {
                return Ok(None);
            }
            let GetResultPayload::Stream(mut stream) = object.payload else {
                return Ok(Some(object.bytes().await?));
            };
            let mut bytes = Vec::with_capacity(len as usize);
            let mut next = async || timeout(PATIENCE, stream.next()).await;
            while let Some(piece) = next().await.map_err(|_| Fault::Hung)? {
                bytes.extend_from_slice(&piece?);
                if bytes.len() as u64 > len {
                    return Ok(None);
                }
            }
            Ok(Some(bytes.into()))
        });
        found.flatten()
    }

    /// Whether the object was stored.
    pub fn put(&self, path: &str, bytes: Bytes) -> bool {
        let stored = self.request(Verb::Put, bytes.len() as u64, async |store| {
            Ok(store.put(&Path::from(path), bytes.into()).await?)
        });
        stored.is_some()
    }

    /// Whether the cache takes an object.
    pub fn probe(&self) -> bool {
        self.put(PROBE, Bytes::new())
    }

    fn request<T>(
        &self,
        verb: Verb,
        len: u64,
        send: impl AsyncFnOnce(&dyn ObjectStore) -> Result<T, Fault>,
    ) -> Option<T> {
        let (runtime, store) = self.client.as_ref().filter(|_| self.can(verb))?;
        self.bytes_under_way.fetch_add(len, Relaxed);
        let outcome = runtime.block_on(async {
            let watch = pin!(self.until_hung(verb, &**store));
            match select(pin!(send(&**store)), watch).await {
                Either::Left((outcome, _)) => outcome,
                Either::Right(_) => Err(Fault::Hung),
            }
        });
        self.bytes_under_way.fetch_sub(len, Relaxed);

        let health = self.health(verb);
        let (cause, status, weight) = match outcome {
            Ok(value) => {
                health.answered();
                let forgive = |failures| (failures < MOST_FAILURES).then_some(0);
                let _ = health.failures.fetch_update(Relaxed, Relaxed, forgive);
                return Some(value);
            }
            Err(Fault::Hung) => ("it does not answer".into(), None, MOST_FAILURES),
            Err(Fault::Failed(error)) => {
                let status = status_of(&error);
                // A server's limit on size says nothing of the next object.
                let weight = u32::from(status != Some(413));
                (cause_of(&error, status), status, weight)
            }
        };
        self.problem.get_or_init(|| Problem {
            action: match verb {
                Verb::Get => "read from",
                Verb::Put => "write to",
            },
            cause,
            status,
        });
        health.failures.fetch_add(weight, Relaxed);
        None
    }

    /// Returns when a request that starts now should be given up.
    async fn until_hung(&self, verb: Verb, store: &dyn ObjectStore) {
        let (start, health) = (Instant::now(), self.health(verb));
        let mut most_bytes = 0;
        loop {
            most_bytes = self.bytes_under_way.load(Relaxed).max(most_bytes);
            tokio::time::sleep(SILENCE / 4).await;
            let allowed = SILENCE + PATIENCE + Duration::from_secs(most_bytes / SLOWEST_RATE);
            if !self.can(verb) || start.elapsed() > allowed {
                return;
            }
            if health.silence_since(start) > SILENCE {
                let (path, sent) = (Path::from(PROBE), Instant::now());
                let is_answered = match verb {
                    Verb::Get => timeout(PATIENCE, store.get(&path)).await.is_ok(),
                    Verb::Put => {
                        let probe = store.put(&path, Bytes::new().into());
                        timeout(PATIENCE, probe).await.is_ok()
                    }
                };
                if is_answered {
                    health.answered();
                } else if health.silence_since(sent) >= PATIENCE {
                    return;
                }
            }
        }
    }

    fn can(&self, verb: Verb) -> bool {
        match verb {
            Verb::Get => self.can_read(),
            Verb::Put => self.can_write(),
        }
    }

    fn health(&self, verb: Verb) -> &Health {
        match verb {
            Verb::Get => &self.reading,
            Verb::Put => &self.writing,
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

impl Health {
    fn answered(&self) {
        let last = self.last_answer.lock();
        *last.unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    /// The time since the last answer, or since `start` if that is later.
    fn silence_since(&self, start: Instant) -> Duration {
        let last = self.last_answer.lock();
        let last = *last.unwrap_or_else(PoisonError::into_inner);
        last.map_or(start, |last| last.max(start)).elapsed()
    }
}

/// `object_store` gives most statuses only in its text.
fn status_of(error: &object_store::Error) -> Option<u16> {
    let text = error.to_string();
    let (_, rest) = text.split_once("non-2xx status code: ")?;
    rest.get(..3)?.parse().ok()
}

/// The status or the system's error. The rest of `error` holds the URL and the server's own words.
fn cause_of(error: &object_store::Error, status: Option<u16>) -> String {
    if let Some(status) = status.and_then(|it| reqwest::StatusCode::from_u16(it).ok()) {
        return format!("it answers {status}");
    }
    let sources = iter::successors(error.source(), |&error| error.source());
    let system = sources.filter_map(|error| error.downcast_ref::<io::Error>());
    system.last().map_or_else(
        || "it breaks off, or its answer is not that of an object store".into(),
        ToString::to_string,
    )
}
