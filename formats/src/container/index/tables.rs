//! The index's stored types. Changing any of them needs a new `FORMAT_VERSION`.

use bytemuck::{Pod, Zeroable};

use crate::{
    AssetId, BlobHash, Descriptor, FileHash, Kind, Span,
    codec::Codec,
    file,
    pack::{Location, PackInfo},
};

/// Set on an edge whose target is streamed; the other bits are the target's position.
pub const STREAMED: u32 = 1 << 31;

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Tables {
    pub identity: [u8; 32],
    /// The codec that the platform asked for.
    pub codec: u16,
    /// `Kind`s, in the order of first use by name.
    pub kinds: Span,
    /// `PackRecord`s.
    pub packs: Span,
    /// `AssetRecord`s, sorted by id.
    pub assets: Span,
    /// `u32` positions, sorted by name.
    pub by_name: Span,
    /// All names, as UTF-8.
    pub names: Span,
    /// All edges, as `u32`.
    pub edges: Span,
}

impl Descriptor for Tables {
    const KIND: Kind = Kind::new("index");
    const VERSION: u32 = file::FORMAT_VERSION;
}

/// 64-bit values are pairs of words, low first, to keep the alignment at four.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct AssetRecord {
    pub id: AssetId,
    pub hash: BlobHash,
    /// Start and length in `names`.
    pub name: [u32; 2],
    /// Start and count in `edges`.
    pub edges: [u32; 2],
    pub kind: u16,
    pub codec: u16,
    pub pack: u32,
    pub offset: [u32; 2],
    pub stored_len: [u32; 2],
    pub len: [u32; 2],
}

impl AssetRecord {
    /// `None` if the codec is unknown.
    pub fn location(&self) -> Option<Location> {
        Some(Location {
            pack: self.pack,
            offset: join(self.offset),
            stored_len: join(self.stored_len),
            codec: Codec::from_tag(self.codec)?,
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PackRecord {
    pub hash: FileHash,
    pub len: [u32; 2],
}

impl PackRecord {
    pub fn info(&self) -> PackInfo {
        PackInfo { hash: self.hash, len: join(self.len) }
    }
}

pub fn join(words: [u32; 2]) -> u64 {
    bytemuck::cast(words)
}

pub fn split(value: u64) -> [u32; 2] {
    bytemuck::cast(value)
}
