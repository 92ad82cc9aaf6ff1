//! Packs: immutable files of blobs.
//!
//! A pack is a [file header](crate::file) followed by stored blobs, each at a multiple of 16 bytes.
//! It has no table of its own: the index holds every [`Location`].

use std::ops::Range;

use crate::{
    BlobHash, FileHash,
    codec::{Codec, FRAME_LEN},
    file::{FileKind, HEADER_LEN},
};

/// Where a stored blob lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The pack's position in [`Index::packs`](crate::Index::packs).
    pub pack: u32,
    /// Bytes from the start of the pack.
    pub offset: u64,
    /// The length in the pack.
    pub stored_len: u64,
    /// How the bytes are compressed.
    pub codec: Codec,
}

impl Location {
    /// The stored bytes' place in the pack.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.stored_len)
    }
}

/// A blob in a pack: all that is needed to read it and to check it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PackedBlob {
    /// The hash of the uncompressed blob.
    pub hash: BlobHash,
    /// The length of the uncompressed blob.
    pub len: u64,
    /// Where it is stored.
    pub location: Location,
}

impl PackedBlob {
    /// The start of the blob that costs no more to read than its first byte: a page, or a zstd frame.
    pub fn cheap_prefix(&self) -> Range<u64> {
        let unit = match self.location.codec {
            Codec::None => 4096,
            Codec::Zstd => FRAME_LEN,
        };
        0..self.len.min(unit)
    }
}

/// A pack, as its index knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackInfo {
    /// Names the file; see [`pack_path`](crate::file::pack_path).
    pub hash: FileHash,
    /// The file's exact length.
    pub len: u64,
}

/// Builds one pack in memory.
#[derive(Debug)]
#[doc(hidden)]
pub struct PackWriter {
    bytes: Vec<u8>,
}

impl Default for PackWriter {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl PackWriter {
    /// An empty pack with room for `len` bytes of blobs.
    pub fn with_capacity(len: usize) -> Self {
        let mut bytes = Vec::with_capacity(HEADER_LEN + len);
        bytes.resize(HEADER_LEN, 0);
        Self { bytes }
    }

    /// Appends a stored blob and returns its offset.
    pub fn push(&mut self, stored: &[u8]) -> u64 {
        let offset = self.bytes.len().next_multiple_of(16);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(stored);
        offset as u64
    }

    /// The finished file.
    pub fn finish(self) -> (PackInfo, Vec<u8>) {
        self.finish_with(FileHash::of)
    }

    /// The same, with a faster way to [`FileHash::of`].
    pub fn finish_with(mut self, hash: fn(&[u8]) -> FileHash) -> (PackInfo, Vec<u8>) {
        let len = self.bytes.len() as u64;
        self.bytes[..HEADER_LEN].copy_from_slice(&FileKind::Pack.header(len));
        let hash = hash(&self.bytes);
        (PackInfo { hash, len }, self.bytes)
    }
}
