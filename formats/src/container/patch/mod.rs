//! Patches: what turns one build into another.
//!
//! A patch goes by the [identity](crate::Index::identity) of both builds, so it fits its base however
//! that is laid out. It holds the new blobs as ready packs, and the new index as steps over the old
//! one, because a whole index would outweigh most patches.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 0..32 | the [file header](crate::file) |
//! | 32..48 | where the head starts, and eight zeros |
//! | 48..80 | the blake3 hash of bytes 0..48 and the head |
//! | 80.. | whole pack files, then the head: a [`Blob`] with the steps and the small blobs |

mod apply;
mod compare;
mod make;
mod steps;

use std::ops::Range;

use bytes::Bytes;

pub use self::{
    apply::Applied,
    compare::{Difference, compare},
    make::make,
};
use crate::{
    Blob, BlobHash, Descriptor, FormatError, Kind, Span,
    error::ensure,
    file::{self, FileKind, HEADER_LEN},
    index::tables::PackRecord,
    pack::PackInfo,
};

/// The length of what comes before a patch's packs.
pub const PREAMBLE_LEN: usize = HASHED_LEN + 32;

/// How much of the preamble its hash covers.
const HASHED_LEN: usize = HEADER_LEN + 16;

/// A blob below this length travels in the head with no hash, which would add over a thirtieth to it.
const SMALL_BLOB: usize = 1024;

/// Small blobs are hashed whenever a patch is mounted, so those past this total go into packs.
const MAX_SMALL_BYTES: usize = 32 << 20;

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct PatchHead {
    base: [u8; 32],
    result: [u8; 32],
    /// `PackRecord`s, in the order of the file.
    packs: Span,
    steps: HeadPart,
    small_blobs: HeadPart,
}

impl Descriptor for PatchHead {
    const KIND: Kind = Kind::new("patch");
    const VERSION: u32 = file::FORMAT_VERSION;
}

/// One of the two compressed parts of the head.
#[derive(Clone, Copy, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct HeadPart {
    stored: Span,
    len: u32,
    codec: u16,
}

/// A patch whose head has been read and checked.
pub struct Patch {
    head: PatchHead,
    blob: Blob<PatchHead>,
    packs: Vec<(PackInfo, Range<u64>)>,
}

impl Patch {
    /// Reads the head of a file that is `len` bytes long. `read` fetches a range of it.
    ///
    /// The packs are not read. Check them against their [`PackInfo::hash`] to prove the file whole.
    pub fn read<E: From<FormatError>>(
        len: u64,
        mut read: impl FnMut(Range<u64>) -> Result<Bytes, E>,
    ) -> Result<Self, E> {
        let preamble = read(0..len.min(PREAMBLE_LEN as u64))?;
        FileKind::Patch.check(&preamble, len)?;
        ensure(preamble.len() == PREAMBLE_LEN, "it has no head")?;
        let start: u64 = bytemuck::pod_read_unaligned(&preamble[HEADER_LEN..][..8]);
        ensure((PREAMBLE_LEN as u64..len).contains(&start), "its head lies outside it")?;
        let bytes = read(start..len)?;
        let (hashed, hash) = preamble.split_at(HASHED_LEN);
        ensure(head_hash(hashed, &bytes) == hash, "its head does not have its hash")?;

        let blob = Blob::<PatchHead>::parse(bytes)?;
        let head = blob.deserialize()?;
        let mut end = PREAMBLE_LEN as u64;
        let packs = blob.slice::<PackRecord>(head.packs)?.iter().map(|record| {
            let (info, start) = (record.info(), end);
            end = start.saturating_add(info.len);
            (info, start..end)
        });
        let packs = packs.collect();
        ensure(end == start, "its packs do not fill it")?;
        Ok(Self { head, blob, packs })
    }

    /// The identity of the build that the patch applies to.
    pub fn base(&self) -> BlobHash {
        BlobHash::from_bytes(self.head.base)
    }

    /// The identity of the build that it makes.
    pub fn result(&self) -> BlobHash {
        BlobHash::from_bytes(self.head.result)
    }

    /// The pack files that it holds, each with its place in the patch.
    pub fn packs(&self) -> &[(PackInfo, Range<u64>)] {
        &self.packs
    }
}

impl std::fmt::Debug for Patch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Patch({} to {})", self.base(), self.result())
    }
}

fn head_hash(preamble: &[u8], head: &[u8]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(preamble).update(head).finalize().into()
}

/// The most that steps stored in `stored_len` bytes may expand to, so that a small file cannot ask
/// for much memory. Steps that would compress further are stored as they are.
fn max_steps_len(stored_len: usize, base_assets: u32) -> u64 {
    (8 << 20) + 256 * u64::from(base_assets) + 100 * stored_len as u64
}
