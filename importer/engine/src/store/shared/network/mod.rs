//! The transport to a folder, an HTTP server or an S3 bucket, through `object_store`.
//!
//! `object_store` times out and retries each request. It cannot time a long upload, a download that
//! trickles or a dead network folder, so a request also has a deadline that grows with the bytes
//! under way.

mod backend;
mod breaker;
mod problem;
mod replies;

use std::{
    pin::pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use lodestone_formats::{Bytes, read::busy};
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt, path::Path};
use tokio::{
    runtime::Runtime,
    time::{sleep, timeout},
};

use self::{
    backend::Patience,
    breaker::Breaker,
    problem::{Action, Fault, system_error},
};
use super::{
    Client, RemoteCache,
    pace::{Pace, Stake},
    transport::{Reply, Transport},
};
use crate::Error;

/// Below this many bytes a second, over all transfers, the cache counts as silent.
const SLOWEST_RATE: u64 = 256 << 10;

/// How often a request that is under way looks at its deadline.
const TICK: Duration = Duration::from_millis(250);

struct Connection {
    address: RemoteCache,
    /// `None` if there is no store.
    client: Option<(Runtime, Box<dyn ObjectStore>)>,
    patience: Patience,
    pace: Arc<Pace>,
    reading: Breaker,
    writing: Breaker,
    first_fault: OnceLock<(Action, Fault)>,
    bytes_under_way: AtomicU64,
}

pub(super) fn connect(
    address: &RemoteCache,
    client: Client,
    pace: Arc<Pace>,
) -> Box<dyn Transport> {
    let patience = match client {
        Client::Shard => Patience::OF_A_SHARD,
        Client::Cook(_) | Client::Recheck => Patience::OF_A_COOK,
    };
    let client = backend::open(address, patience).and_then(|store| {
        // The threads that wait for requests take turns to drive all connections.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok((runtime.map_err(|error| error.to_string())?, store))
    });
    let cause = client.as_ref().err().cloned();
    let fault = cause.map(|cause| (Action::Use, Fault::Other(cause)));
    Box::new(Connection {
        address: address.clone(),
        client: client.ok(),
        patience,
        pace,
        reading: Breaker::new(patience.first_pause),
        writing: Breaker::new(patience.first_pause),
        first_fault: fault.map(OnceLock::from).unwrap_or_default(),
        bytes_under_way: AtomicU64::new(0),
    })
}

impl Transport for Connection {
    fn has_failed(&self) -> bool {
        self.first_fault.get().is_some()
    }

    fn problem(&self) -> Option<Error> {
        let slow = || Some((Action::Use, Fault::Slow(self.pace.too_slow()?)));
        let (action, fault) = self.first_fault.get().cloned().or_else(slow)?;
        Some(fault.to_error(action, &self.address))
    }

    fn can_read(&self) -> bool {
        self.client.is_some() && !self.reading.is_paused()
    }

    /// Writing pauses with reading: lists are read before they are written.
    fn can_write(&self) -> bool {
        self.can_read() && !self.writing.is_paused()
    }

    fn get(&self, path: &str, expected: u64, limit: u64, stake: Stake) -> Reply<Bytes> {
        let reply = self.request(Action::Read, expected, stake, async |store| {
            let object = match once_free(async || store.get(&Path::from(path)).await).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(Reply::Missing),
                object => object.map_err(|error| Fault::of(&error))?,
            };
            let (size, written) = (object.meta.size, object.meta.last_modified.into());
            if size > limit {
                return Ok(Reply::Missing);
            }
            let GetResultPayload::Stream(mut stream) = object.payload else {
                let bytes = object.bytes().await.map_err(|error| Fault::of(&error))?;
                return Ok(Reply::found(bytes, written));
            };
            let mut bytes = Vec::with_capacity(size as usize);
            while let Some(piece) = stream.next().await {
                bytes.extend_from_slice(&piece.map_err(|error| Fault::of(&error))?);
                if bytes.len() as u64 > limit {
                    return Ok(Reply::Missing);
                }
            }
            if expected == 0 && is_web_page(&bytes) {
                return Err(Fault::WebPage);
            }
            Ok(Reply::found(bytes.into(), written))
        });
        reply.unwrap_or(Reply::Unknown)
    }

    fn head(&self, path: &str, stake: Stake) -> Reply<()> {
        let reply = self.request(Action::Read, 0, stake, async |store| {
            match once_free(async || store.head(&Path::from(path)).await).await {
                Ok(meta) => Ok(Reply::found((), meta.last_modified.into())),
                Err(object_store::Error::NotFound { .. }) => Ok(Reply::Missing),
                Err(error) => Err(Fault::of(&error)),
            }
        });
        reply.unwrap_or(Reply::Unknown)
    }

    fn put(&self, path: &str, bytes: Bytes, stake: Stake) -> bool {
        let stored = self.request(Action::Write, bytes.len() as u64, stake, async |store| {
            let put = async || store.put(&Path::from(path), bytes.clone().into()).await;
            once_free(put).await.map_err(|error| Fault::of(&error))
        });
        stored.is_some()
    }
}

impl Connection {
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

impl Drop for Connection {
    /// A thread that is stuck in a dead network folder, or on a name look-up, is left behind.
    fn drop(&mut self) {
        if let Some((runtime, _)) = self.client.take() {
            runtime.shutdown_background();
        }
    }
}

/// Tries again for about a second while Windows refuses a file in a folder, as it does when another
/// cook or a scanner has that open.
async fn once_free<T>(
    attempt: impl AsyncFn() -> object_store::Result<T>,
) -> object_store::Result<T> {
    for milliseconds in [5, 20, 75, 300, 600] {
        match attempt().await {
            Err(error) if system_error(&error).is_some_and(busy::may_be_busy) => {}
            result => return result,
        }
        sleep(Duration::from_millis(milliseconds)).await;
    }
    attempt().await
}

/// A record starts with a hash, so it is never taken for one.
fn is_web_page(bytes: &[u8]) -> bool {
    let start = bytes.trim_ascii_start().get(..5).unwrap_or_default();
    start.eq_ignore_ascii_case(b"<!doc") || start.eq_ignore_ascii_case(b"<html")
}
