//! Reads one asset's blob, whole or in parts.

use std::{fmt, ops::Range, sync::Arc};

use lodestone_formats::{Blob, BlobHead, Bytes, Descriptor, FormatError};

use super::BuildAsset;
use crate::{Error, Result, sync::RwLock};

/// Where a blob's bytes are.
#[derive(Clone)]
pub(crate) enum BlobSource {
    Packed(BuildAsset),
    /// Made by the game at run time.
    Memory(Bytes),
}

impl BlobSource {
    /// Bytes `range` of the blob, or all of it.
    pub fn read(&self, range: Option<Range<u64>>) -> Result<Bytes> {
        match (self, range) {
            (Self::Packed(packed), range) => {
                let blob = packed.blob()?;
                let range = range.unwrap_or(0..blob.len);
                packed.archive.read_range(blob, range)
            }
            (Self::Memory(bytes), None) => Ok(bytes.clone()),
            (Self::Memory(bytes), Some(range)) => slice(bytes, &range)
                .ok_or_else(|| FormatError::damaged("a read runs past the end of a blob").into()),
        }
    }

    /// The start of the blob that costs no more to read than its first byte.
    pub fn read_prefix(&self) -> Result<Bytes> {
        let Self::Packed(packed) = self else {
            return self.read(None);
        };
        let blob = packed.blob()?;
        packed.archive.read_range(blob, blob.cheap_prefix())
    }

    /// Adds the pack's name to an error about the blob's content.
    pub fn add_pack_name(&self, error: Error) -> Error {
        if let Self::Packed(packed) = self
            && let Ok(blob) = packed.blob()
        {
            let path = packed.archive.reader.pack_path(blob.location.pack);
            return error.in_file(&packed.archive.source().describe(&path));
        }
        error
    }
}

/// Where a [`BlobReader`] reads from. A hot reload points it at the same bytes in the new build, so
/// that the old build can be deleted.
pub(crate) type SharedBlobSource = RwLock<BlobSource>;

/// Reads an asset's blob after its loader has returned: a mip when it is wanted, or everything again
/// for a new device.
///
/// Reads block on the disk and decompress, so do them on a worker; see
/// [`Assets::spawn`](crate::Assets::spawn).
#[derive(Clone)]
pub struct BlobReader {
    pub(crate) source: Arc<SharedBlobSource>,
    /// The start of the blob, if it is at hand already.
    prefix: Bytes,
}

impl BlobReader {
    pub(crate) fn new(stored: BlobSource) -> Self {
        Self { source: Arc::new(RwLock::new(stored)), prefix: Bytes::new() }
    }

    pub(crate) fn with_prefix(&self, prefix: Bytes) -> Self {
        Self { source: self.source.clone(), prefix }
    }

    pub(crate) fn stored(&self) -> BlobSource {
        self.source.read().clone()
    }

    /// Bytes `range` of the uncompressed blob.
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        match slice(&self.prefix, &range) {
            Some(bytes) => Ok(bytes),
            None => self.stored().read(Some(range)),
        }
    }

    /// The whole blob.
    pub fn bytes(&self) -> Result<Bytes> {
        self.stored().read(None)
    }

    /// The whole blob, with its descriptor validated.
    pub fn blob<D: Descriptor>(&self) -> Result<Blob<D>> {
        Ok(Blob::parse(self.bytes()?)?)
    }

    /// The validated descriptor alone, which locates the parts for [`BlobReader::read`].
    pub fn head<D: Descriptor>(&self) -> Result<BlobHead<D>> {
        let mut prefix = self.prefix.clone();
        if prefix.is_empty() {
            prefix = self.stored().read_prefix()?;
        }
        BlobHead::read(prefix, |range| self.read(range))
    }
}

impl fmt::Debug for BlobReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BlobReader").finish_non_exhaustive()
    }
}

fn slice(bytes: &Bytes, range: &Range<u64>) -> Option<Bytes> {
    let inside = range.start <= range.end && range.end <= bytes.len() as u64;
    inside.then(|| bytes.slice(range.start as usize..range.end as usize))
}
