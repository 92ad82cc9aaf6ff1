//! The index: every asset's name, kind, hash, dependencies and place.
//!
//! After the [file header](crate::file) comes one [`Blob`] whose descriptor locates flat tables of
//! integers. Opening validates only that descriptor, so it costs the same for ten assets or a
//! million; each record's offsets are checked when it is used.

pub(crate) mod tables;
mod write;

use std::ops::Range;

use bytes::Bytes;

#[doc(hidden)]
pub use write::{KeptAssets, NewAsset, amend, write};

use crate::{
    AssetId, Blob, BlobHash, FormatError, Kind,
    codec::Codec,
    file::{FileKind, HEADER_LEN},
    pack::{Location, PackInfo, PackedBlob},
};
use tables::{AssetRecord, PackRecord, STREAMED, Tables, join};

/// How an asset depends on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EdgeKind {
    /// The dependency loads first.
    Needed,
    /// The dependency ships with the asset and loads on demand, like a world's chunks.
    Streamed,
}

/// One dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The dependency's position; see [`Index::get`].
    pub target: u32,
    /// Whether it loads first.
    pub kind: EdgeKind,
}

/// One asset of an index.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The asset's position; see [`Index::get`].
    pub position: u32,
    /// The hash of `name`.
    pub id: AssetId,
    /// The path under the source folder, and the part after a `#`.
    pub name: &'a str,
    /// What it is.
    pub kind: Kind,
    /// The hash of the uncompressed blob.
    pub hash: BlobHash,
    /// The length of the uncompressed blob.
    pub len: u64,
    /// Where the blob is stored; the range lies within its pack.
    pub location: Location,
    edges: &'a [u32],
}

impl<'a> Entry<'a> {
    /// The asset's blob, as a value that does not borrow the index.
    pub fn blob(&self) -> PackedBlob {
        PackedBlob { hash: self.hash, len: self.len, location: self.location }
    }

    /// The asset's dependencies, in the order of their names.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge> + use<'a> {
        self.edges.iter().map(|&edge| Edge {
            target: edge & !STREAMED,
            kind: match edge & STREAMED {
                0 => EdgeKind::Needed,
                _ => EdgeKind::Streamed,
            },
        })
    }
}

/// A build's table of assets, read in place. Cloning shares the bytes.
#[derive(Clone)]
pub struct Index {
    identity: BlobHash,
    codec: Codec,
    kinds: Bytes,
    packs: Bytes,
    assets: Bytes,
    by_name: Bytes,
    names: Bytes,
    edges: Bytes,
}

impl Index {
    /// Opens a whole index file, in constant time.
    pub fn parse(file: impl Into<Bytes>) -> Result<Self, FormatError> {
        let file = file.into();
        FileKind::Index.check(&file, file.len() as u64)?;
        let blob = Blob::<Tables>::parse(file.slice(HEADER_LEN..))?;
        let tables = blob.descriptor();
        // The accessors below rely on these casts having succeeded once.
        blob.slice::<Kind>(tables.kinds)?;
        blob.slice::<PackRecord>(tables.packs)?;
        blob.slice::<u32>(tables.edges)?;
        let assets = blob.slice::<AssetRecord>(tables.assets)?;
        if blob.slice::<u32>(tables.by_name)?.len() != assets.len() {
            return Err(FormatError::damaged("its tables differ in length"));
        }
        Ok(Self {
            identity: BlobHash::from_bytes(tables.identity),
            codec: Codec::from_tag(tables.codec.to_native())
                .ok_or_else(|| FormatError::damaged("its codec is unknown"))?,
            kinds: blob.share(tables.kinds)?,
            packs: blob.share(tables.packs)?,
            assets: blob.share(tables.assets)?,
            by_name: blob.share(tables.by_name)?,
            names: blob.share(tables.names)?,
            edges: blob.share(tables.edges)?,
        })
    }

    /// A hash of every name, kind, blob hash and edge, whatever the layout of the packs.
    pub fn identity(&self) -> BlobHash {
        self.identity
    }

    /// The codec that the build was cooked with. Blobs that did not shrink have [`Codec::None`].
    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// The number of assets.
    pub fn len(&self) -> u32 {
        self.records().len() as u32
    }

    /// Whether the build has no assets.
    pub fn is_empty(&self) -> bool {
        self.assets.is_empty()
    }

    /// The packs that the assets lie in.
    pub fn packs(&self) -> impl ExactSizeIterator<Item = PackInfo> + '_ {
        table::<PackRecord>(&self.packs).iter().map(PackRecord::info)
    }

    /// The pack that a [`Location`] names.
    pub fn pack(&self, number: u32) -> Option<PackInfo> {
        let record = table::<PackRecord>(&self.packs).get(number as usize);
        record.map(PackRecord::info)
    }

    /// The position of the asset with this id. Positions are in the order of ids.
    pub fn position(&self, id: AssetId) -> Option<u32> {
        let key = |id: &AssetId| u128::from_be_bytes(*id.as_bytes());
        let found = self.records().binary_search_by_key(&key(&id), |record| key(&record.id));
        found.ok().map(|position| position as u32)
    }

    /// The asset with this id, if there is one.
    pub fn find(&self, id: AssetId) -> Result<Option<Entry<'_>>, FormatError> {
        let position = self.position(id);
        position.map(|position| self.get(position)).transpose()
    }

    /// The asset at `position`, with all its offsets checked.
    pub fn get(&self, position: u32) -> Result<Entry<'_>, FormatError> {
        let entry = self.checked_entry(position);
        entry.ok_or_else(|| FormatError::damaged(format!("asset record {position} is invalid")))
    }

    /// Every asset, in the order of names.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Result<Entry<'_>, FormatError>> {
        let by_name = table::<u32>(&self.by_name);
        by_name.iter().map(|&position| self.get(position))
    }

    /// The assets whose names start with `prefix`, in the order of names.
    pub fn with_prefix<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = Result<Entry<'a>, FormatError>> {
        let by_name = table::<u32>(&self.by_name);
        let start = by_name
            .partition_point(|&position| self.get(position).is_ok_and(|entry| entry.name < prefix));
        by_name[start..]
            .iter()
            .map(|&position| self.get(position))
            .take_while(move |entry| !matches!(entry, Ok(entry) if !entry.name.starts_with(prefix)))
    }

    /// The hash, the length and the pack of each asset's blob, by position. It checks nothing, and is
    /// several times as quick as [`Index::get`].
    #[doc(hidden)]
    pub fn blobs(&self) -> impl Iterator<Item = (&BlobHash, u64, u32)> {
        self.records().iter().map(|record| (&record.hash, join(record.len), record.pack))
    }

    fn records(&self) -> &[AssetRecord] {
        table(&self.assets)
    }

    fn checked_entry(&self, position: u32) -> Option<Entry<'_>> {
        let run = |[start, len]: [u32; 2]| -> Option<Range<usize>> {
            Some(start as usize..start.checked_add(len)? as usize)
        };
        let record = self.records().get(position as usize)?;
        let len = join(record.len);
        let location = record.location()?;
        if location.codec == Codec::None && location.stored_len != len {
            return None;
        }
        if location.range().end > self.pack(record.pack)?.len {
            return None;
        }
        Some(Entry {
            position,
            id: record.id,
            name: std::str::from_utf8(self.names.get(run(record.name)?)?).ok()?,
            kind: *table::<Kind>(&self.kinds).get(usize::from(record.kind))?,
            hash: record.hash,
            len,
            location,
            edges: table::<u32>(&self.edges).get(run(record.edges)?)?,
        })
    }
}

impl std::fmt::Debug for Index {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Index({} assets, {})", self.len(), self.identity)
    }
}

/// An empty `Bytes` may have any address, so its cast can fail; it is an empty table either way.
fn table<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
    bytemuck::try_cast_slice(bytes).unwrap_or_default()
}
