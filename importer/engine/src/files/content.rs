//! Bytes that know their hash, and the hashing of keys.

use std::{
    fmt,
    ops::{Deref, RangeBounds},
    sync::{Arc, OnceLock},
};

use lodestone_formats::{BlobHash, Bytes, FileHash};
use serde::{Deserialize, Serialize};

/// Shared, immutable bytes. In a [`Job`](crate::Job)'s key they count as their hash.
#[derive(Clone)]
pub struct Content {
    bytes: Bytes,
    hash: Arc<OnceLock<BlobHash>>,
}

impl Content {
    pub(crate) fn with_hash(bytes: Bytes, hash: Digest) -> Self {
        Self { bytes, hash: Arc::new(OnceLock::from(BlobHash::from(hash))) }
    }

    /// The blake3 hash of the bytes, computed once.
    pub fn hash(&self) -> BlobHash {
        *self.hash.get_or_init(|| BlobHash::of(&self.bytes))
    }

    /// A part of the bytes, without a copy.
    ///
    /// # Panics
    ///
    /// If `range` is out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        self.bytes.slice(range).into()
    }

    /// A handle to the same bytes.
    pub fn bytes(&self) -> Bytes {
        self.bytes.clone()
    }
}

impl From<Bytes> for Content {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, hash: Arc::default() }
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

impl Deref for Content {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Serialize for Content {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.hash().as_bytes())
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Content({} bytes)", self.len())
    }
}

/// A blake3 hash in the engine's own files: of a blob, or of the parts of a key.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Pod, bytemuck::Zeroable,
)]
#[repr(transparent)]
pub(crate) struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// [`Digest::of`] on all threads of the pool that calls it. That thread may run other work
    /// meanwhile, so it must hold no lock.
    pub fn on_pool(bytes: &[u8]) -> Self {
        Self(hash_on_pool(&[bytes]).into())
    }

    /// Hashes a serialization that cannot fail: one of the engine's own types.
    pub fn of_value(value: &impl Serialize) -> Self {
        Self::try_of_value(value).expect("the engine's types serialize")
    }

    /// Hashes the serialization of `value` without holding it in memory.
    pub fn try_of_value(value: &impl Serialize) -> postcard::Result<Self> {
        let hashing = Hashing { hasher: blake3::Hasher::new(), pending: Vec::with_capacity(256) };
        postcard::serialize_with_flavor(value, hashing)
    }
}

// As a byte string, a digest is one copy; as an array it would be 32.
impl Serialize for Digest {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        bytes.try_into().map(Self).map_err(serde::de::Error::custom)
    }
}

impl From<BlobHash> for Digest {
    fn from(hash: BlobHash) -> Self {
        Self(*hash.as_bytes())
    }
}

impl From<Digest> for BlobHash {
    fn from(digest: Digest) -> Self {
        Self::from_bytes(digest.0)
    }
}

/// [`FileHash::of`], on all threads.
pub(crate) fn hash_file(bytes: &[u8]) -> FileHash {
    hash_parts(&[bytes])
}

/// [`hash_file`] for a file that is these parts, end to end.
pub(crate) fn hash_parts(parts: &[impl AsRef<[u8]>]) -> FileHash {
    hash_on_pool(parts).into()
}

fn hash_on_pool(parts: &[impl AsRef<[u8]>]) -> blake3::Hash {
    const WORTH_SHARING: usize = 256 << 10;
    let mut hasher = blake3::Hasher::new();
    for part in parts.iter().map(AsRef::as_ref) {
        if part.len() < WORTH_SHARING {
            hasher.update(part);
        } else {
            hasher.update_rayon(part);
        }
    }
    hasher.finalize()
}

/// Feeds blake3 in long runs, which it hashes several times faster than single values.
struct Hashing {
    hasher: blake3::Hasher,
    pending: Vec<u8>,
}

impl postcard::ser_flavors::Flavor for Hashing {
    type Output = Digest;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= 1 << 16 {
            self.hasher.update(&self.pending);
            self.pending.clear();
        }
        Ok(())
    }

    fn finalize(mut self) -> postcard::Result<Digest> {
        Ok(Digest(self.hasher.update(&self.pending).finalize().into()))
    }
}
