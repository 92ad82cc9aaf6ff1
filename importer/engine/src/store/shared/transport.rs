//! The requests that the shared cache makes of a store of objects.

use std::time::{Duration, SystemTime};

use lodestone_formats::Bytes;

use super::pace::Stake;
use crate::Error;

/// Stores evict by the time of writing, so an object in use is written again at this age.
const RENEW_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Blocking requests, each sent only while the store is healthy and its `stake` is worth the wait.
pub(super) trait Transport: Send + Sync {
    /// The object, which is missing if it is longer than `limit`. `expected` is its length, or 0 for
    /// a record.
    fn get(&self, path: &str, expected: u64, limit: u64, stake: Stake) -> Reply<Bytes>;

    /// Whether the object is there.
    fn head(&self, path: &str, stake: Stake) -> Reply<()>;

    /// Whether the object was stored.
    fn put(&self, path: &str, bytes: Bytes, stake: Stake) -> bool;

    fn can_read(&self) -> bool;

    fn can_write(&self) -> bool;

    /// Whether any request has failed.
    fn has_failed(&self) -> bool;

    /// What first went wrong, or else that the store was too slow to be used in full.
    fn problem(&self) -> Option<Error>;
}

/// Who uses the cache, which decides how long it is waited for.
#[derive(Clone, Copy)]
pub(crate) enum Client {
    /// A cook on this many threads, which can do the work itself.
    Cook(usize),
    /// `--recheck`, which wants every answer.
    Recheck,
    /// A shard, which is of no use without the cache.
    Shard,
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
    pub fn found(value: T, written: SystemTime) -> Self {
        // A server that gives no time gets the start of 1970.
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
