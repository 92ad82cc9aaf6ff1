//! Single blobs and records in the shared cache.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use lodestone_formats::Bytes;
use serde::{Serialize, de::DeserializeOwned};

use super::{Shared, pace::Stake, transport::Reply};
use crate::{
    files::{Content, Digest},
    resources::Class,
    store::{
        local::Cache,
        record::{self, Stored},
    },
};

/// A longer record is a miss, and is not read.
const MAX_RECORD_LEN: u64 = 64 << 20;

impl Shared {
    /// A blob from the local cache, or else from the store into it. Of the threads that ask at once,
    /// one fetches it.
    pub(super) fn fetch_blob(
        &self,
        wanted: Stored,
        cache: &Cache,
        stake: Stake,
    ) -> Option<Content> {
        let local = || {
            let _permit = self.memory.admit(Class::Transfer, wanted.len);
            cache.get(wanted.hash)
        };
        local().or_else(|| {
            let cell = Arc::clone(self.known.lock().entry(wanted.hash).or_default());
            let mut fetched = None;
            let is_fresh = *cell.get_or_init(|| {
                let reply = self.download(wanted, cache, stake);
                let is_fresh = matches!(reply, Reply::Fresh(_));
                fetched = reply.value();
                is_fresh
            });
            let again = || is_fresh.then(|| self.download(wanted, cache, stake).value())?;
            fetched.or_else(local).or_else(again)
        })
    }

    fn download(&self, wanted: Stored, cache: &Cache, stake: Stake) -> Reply<Content> {
        let len = wanted.len;
        if u32::try_from(len).is_err() {
            return Reply::Missing;
        }
        let _permit = self.memory.admit(Class::Transfer, len);
        let path = path_of("blobs", wanted.hash);
        self.transport().get(&path, len, len, stake).and_then(|bytes| {
            let blob = Content::from(bytes);
            self.fetched.fetch_add(blob.len() as u64, Relaxed);
            self.pace.add_work(stake.cost);
            let is_whole = blob.len() as u64 == len && Digest::from(blob.hash()) == wanted.hash;
            (is_whole && cache.put_blob(&blob).is_ok()).then_some(blob)
        })
    }

    /// Whether the blob is known to be missing, damaged or old.
    pub(super) fn lacks_blob(&self, blob: Stored, stake: Stake) -> bool {
        if let Some(is_there) = self.knows(blob.hash) {
            return !is_there;
        }
        let is_there = match self.transport().head(&path_of("blobs", blob.hash), stake) {
            Reply::Fresh(()) => true,
            Reply::Old(()) | Reply::Missing => false,
            Reply::Unknown => return false,
        };
        // Another thread may have learnt more meanwhile, by a transfer.
        let mut known = self.known.lock();
        known.entry(blob.hash).or_insert(Arc::new(is_there.into()));
        !is_there
    }

    /// Whether the store has the blob afterwards. Of the threads that ask at once, one sends it.
    pub(super) fn store_blob(&self, blob: Stored, cache: &Cache, stake: Stake) -> bool {
        let mut known = self.known.lock();
        let cell = known.entry(blob.hash).or_default();
        if cell.get() == Some(&false) {
            *cell = Arc::default();
        }
        let cell = Arc::clone(cell);
        drop(known);
        *cell.get_or_init(|| {
            let _permit = self.memory.admit(Class::Transfer, blob.len);
            let content = self.can_write().then(|| cache.get(blob.hash)).flatten();
            content.is_some_and(|content| {
                self.put(&path_of("blobs", blob.hash), content.bytes(), stake)
            })
        })
    }

    /// A record that is old is noted as one to write again.
    pub(super) fn get_record<T: DeserializeOwned>(&self, key: Digest, stake: Stake) -> Reply<T> {
        let path = path_of("records", key);
        let reply = self.transport().get(&path, 0, MAX_RECORD_LEN, stake);
        if matches!(reply, Reply::Old(_)) {
            self.learn(key, false);
        }
        reply.and_then(|object| {
            self.fetched.fetch_add(object.len() as u64, Relaxed);
            let (check, body) = object.split_first_chunk()?;
            (*check == checksum(key, body)).then(|| postcard::from_bytes(body).ok())?
        })
    }

    pub(super) fn put_record(&self, key: Digest, record: &impl Serialize, stake: Stake) -> bool {
        let body = postcard::to_stdvec(record).expect("the engine's types serialize");
        let object = [&checksum(key, &body)[..], &body].concat();
        let is_stored = self.put(&path_of("records", key), object.into(), stake);
        self.learn(key, is_stored);
        is_stored
    }

    pub(super) fn put(&self, path: &str, bytes: Bytes, stake: Stake) -> bool {
        let len = bytes.len() as u64;
        let is_stored = self.can_write() && self.transport().put(path, bytes, stake);
        self.stored.fetch_add(len * u64::from(is_stored), Relaxed);
        is_stored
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
