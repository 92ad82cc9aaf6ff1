//! One opened build, and several laid over each other.

mod mounts;
mod reader;

use std::{ops::Range, sync::Arc};

use lodestone_formats::{
    Bytes, Index,
    index::Entry,
    pack::PackedBlob,
    read::{BuildReader, ReadError, Source, live_index},
};

pub use self::{
    mounts::{AssetInfo, Key, MountId},
    reader::BlobReader,
};
pub(crate) use self::{
    mounts::{BuildAsset, Mounts},
    reader::{BlobSource, SharedBlobSource},
};
use crate::{Error, Result};

/// One build, opened for reading: the layer below [`Assets`](crate::Assets), with no threads.
///
/// Opening takes the same time whatever the number of assets. Packs are opened on first use.
///
/// ```
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
/// use lodestone_runtime::{Archive, source::Folder};
///
/// let archive = Archive::open(Folder::new("assets-built/desktop"))?;
/// let note = archive.read("note.txt")?;
/// assert!(note.starts_with(b"first"));
/// # Ok::<(), lodestone_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Archive {
    reader: BuildReader,
}

impl Archive {
    /// Opens the build that is live in `source`.
    pub fn open(source: impl Source) -> Result<Self> {
        Self::open_shared(Arc::new(source))
    }

    /// The table of assets.
    pub fn index(&self) -> &Index {
        self.reader.index()
    }

    /// An asset's whole blob. It is not copied if it is uncompressed and the source maps it.
    pub fn read<'a>(&self, key: impl Into<Key<'a>>) -> Result<Bytes> {
        let key = key.into();
        let Some(position) = self.index().position(key.id()) else {
            return Err(Error::unknown(&key.to_string(), vec![self.index().clone()]));
        };
        let entry = self.entry(position)?;
        self.read_range(entry.blob(), 0..entry.len).map_err(|error| error.of_asset(entry.name))
    }

    fn open_shared(source: Arc<dyn Source>) -> Result<Self> {
        let reader = BuildReader::open(source.clone());
        let reader = reader.map_err(|error| Error::reading(&*source, error))?;
        Ok(Self { reader })
    }

    /// The build that has replaced this one in its source, if one has.
    fn successor(&self) -> Result<Option<Self>> {
        let live = live_index(self.source()).map_err(|error| self.error(error))?;
        if live == self.reader.index_hash() {
            return Ok(None);
        }
        Self::open_shared(self.reader.source().clone()).map(Some)
    }

    fn source(&self) -> &dyn Source {
        &**self.reader.source()
    }

    pub(crate) fn entry(&self, position: u32) -> Result<Entry<'_>> {
        self.reader.entry(position).map_err(|error| self.error(error))
    }

    fn read_range(&self, blob: PackedBlob, range: Range<u64>) -> Result<Bytes> {
        self.reader.read(blob, range).map_err(|error| self.error(error))
    }

    fn error(&self, error: ReadError) -> Error {
        Error::reading(self.source(), error)
    }
}
