//! Packs: immutable files of blobs.
//!
//! A pack is a [file header](crate::file) followed by stored blobs, each at a multiple of 16 bytes.
//! It has no table of its own: the index holds every [`Location`].
//!
//! Each blob follows the checksums of its blocks or frames, and a flag in the header says so. The
//! packs of release 0.1 have neither, so their blobs can only be checked whole, by their hashes.

use std::ops::Range;

use bytes::Bytes;

pub use super::checks::BLOCK_LEN;
use super::checks::{self, Blocks};
use crate::{
    BlobHash, FileHash, FormatError,
    codec::{Codec, FRAME_LEN},
    error::ensure,
    file::{FileKind, HEADER_LEN},
};

/// The byte of a pack's header that holds its flags.
const FLAGS: usize = 12;
const HAS_CHECKSUMS: u8 = 1;

/// Whether the blobs of the pack that starts with `header` have checksums.
pub fn has_checksums(header: &[u8]) -> bool {
    header.get(FLAGS).is_some_and(|flags| flags & HAS_CHECKSUMS != 0)
}

/// The header of a pack that is `len` bytes long in all, and whose blobs have checksums.
#[doc(hidden)]
pub fn header(len: u64) -> [u8; HEADER_LEN] {
    let mut header = FileKind::Pack.header(len);
    header[FLAGS] = HAS_CHECKSUMS;
    header
}

/// The bytes that hold the checksums of a blob that is `len` bytes long before compression.
#[doc(hidden)]
pub fn checksums_len(codec: Codec, len: u64) -> u64 {
    checks::table_len(codec, len)
}

/// Where a stored blob lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    /// The place in the pack of a part of the stored bytes.
    pub(crate) fn part(&self, part: Range<u64>) -> Result<Range<u64>, FormatError> {
        ensure(part.end <= self.stored_len, "a frame runs past the end of its blob")?;
        Ok(self.offset + part.start..self.offset + part.end)
    }
}

/// A blob in a pack: all that is needed to read it and to check it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The start of the blob that costs no more to read than its first page: whole blocks, or a
    /// zstd frame.
    pub fn cheap_prefix(&self) -> Range<u64> {
        let blocks = Blocks::of(self.len);
        match self.location.codec {
            Codec::None => blocks.bytes(&blocks.holding(&(0..4096))),
            Codec::Zstd => 0..self.len.min(FRAME_LEN),
        }
    }

    /// The bytes before the blob that hold its checksums, in a pack that has them.
    pub fn checksums_len(&self) -> u64 {
        checks::table_len(self.location.codec, self.len)
    }

    /// Checks the blob against its hash and any checksums, in a whole `pack` that is at hand.
    #[doc(hidden)]
    pub fn verify_in(&self, pack: &Bytes) -> Result<(), FormatError> {
        ensure(self.location.range().end <= pack.len() as u64, "a blob does not fit its pack")?;
        let read_pack =
            |place: Range<u64>| Ok(pack.slice(place.start as usize..place.end as usize));
        let bytes = if has_checksums(pack) {
            checks::read::<FormatError>(self, 0..self.len, read_pack)?
        } else {
            self.read_unchecked(0..self.len, read_pack)?
        };
        self.check_hash(BlobHash::of(&bytes))
    }

    /// Bytes `range` of the uncompressed blob, whatever has happened to them.
    pub(crate) fn read_unchecked<E: From<FormatError>>(
        &self,
        range: Range<u64>,
        mut read_pack: impl FnMut(Range<u64>) -> Result<Bytes, E>,
    ) -> Result<Bytes, E> {
        self.location.codec.decode(self.len, range, |part| read_pack(self.location.part(part)?))
    }

    pub(crate) fn check_hash(&self, found: BlobHash) -> Result<(), FormatError> {
        ensure(found == self.hash, "a blob does not have its hash")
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
    /// An empty pack with room for `len` bytes of blobs and checksums.
    pub fn with_capacity(len: usize) -> Self {
        let mut bytes = Vec::with_capacity(HEADER_LEN + len);
        bytes.resize(HEADER_LEN, 0);
        Self { bytes }
    }

    /// Appends the `stored` form of a blob of `len` bytes, after its checksums. The result names
    /// pack 0.
    pub fn push(&mut self, hash: BlobHash, len: u64, codec: Codec, stored: &[u8]) -> PackedBlob {
        self.pad();
        let start = self.bytes.len();
        let offset = start as u64 + checks::table_len(codec, len);
        let location = Location { pack: 0, offset, stored_len: stored.len() as u64, codec };
        let blob = PackedBlob { hash, len, location };
        self.bytes.resize(offset as usize, 0);
        checks::write(&blob, stored, &mut self.bytes[start..]);
        self.bytes.extend_from_slice(stored);
        blob
    }

    /// Appends zeros up to a multiple of 16 bytes.
    pub(crate) fn pad(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(16), 0);
    }

    /// The finished file.
    pub fn finish(self) -> (PackInfo, Vec<u8>) {
        self.finish_with(FileHash::of)
    }

    /// The same, with a faster way to [`FileHash::of`].
    pub fn finish_with(mut self, hash: fn(&[u8]) -> FileHash) -> (PackInfo, Vec<u8>) {
        let len = self.bytes.len() as u64;
        self.bytes[..HEADER_LEN].copy_from_slice(&header(len));
        let hash = hash(&self.bytes);
        (PackInfo { hash, len }, self.bytes)
    }
}
