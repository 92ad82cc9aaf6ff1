//! One opened build, and several laid over each other.

mod mounts;
mod nearest;
mod reader;

use std::{
    fmt, io,
    ops::Range,
    sync::{Arc, OnceLock},
};

use lodestone_formats::{
    AssetId, Bytes, FileHash, FormatError, Index,
    file::{self, FileKind},
    index::Entry,
    pack::PackInfo,
};

pub use self::{
    mounts::{AssetInfo, Key, MountId},
    reader::BlobReader,
};
pub(crate) use self::{
    mounts::{Mounts, Packed},
    nearest::nearest_name,
    reader::{Place, Stored},
};
use crate::{
    Error, ErrorKind, Result,
    source::{Source, SourceFile},
};

/// One build, opened for reading: the layer below [`Assets`](crate::Assets), with no threads.
///
/// Opening takes the same time whatever the number of assets. Packs are opened on first use.
///
/// ```
/// # std::env::set_current_dir("../tests/format-1").unwrap();
/// use lodestone_runtime::{Archive, source::Folder};
///
/// let archive = Archive::open(Folder::new("assets-built/desktop"))?;
/// let note = archive.read("note.txt")?;
/// assert!(note.starts_with(b"first"));
/// # Ok::<(), lodestone_runtime::Error>(())
/// ```
pub struct Archive {
    source: Arc<dyn Source>,
    index_hash: FileHash,
    index: Index,
    /// Holds the lock that keeps the build's files from being deleted.
    _index_file: Box<dyn SourceFile>,
    packs: Box<[OnceLock<Box<dyn SourceFile>>]>,
}

impl Archive {
    /// Opens the build that is live in `source`.
    pub fn open(source: impl Source) -> Result<Self> {
        Self::open_shared(Arc::new(source))
    }

    /// The table of assets.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// An asset's whole blob. It is not copied if it is uncompressed and the source maps it.
    pub fn read<'a>(&self, key: impl Into<Key<'a>>) -> Result<Bytes> {
        let key = key.into();
        let Some(position) = self.index.position(key.id()) else {
            return Err(Error::unknown(&key.to_string(), vec![self.index.clone()]));
        };
        let entry = self.entry(position)?;
        self.read_range(entry.into(), 0..entry.len)
            .map_err(|error| error.of_asset(entry.name))
    }

    fn open_shared(source: Arc<dyn Source>) -> Result<Self> {
        // A cook and a `gc` can pass between our reading `current` and our locking its index.
        const ATTEMPTS: usize = 100;
        let mut attempt = 1;
        let (index_hash, index_file) = loop {
            let hash = read_current(&*source)?;
            let path = file::index_path(hash);
            match source.open(&path, FileKind::Index) {
                Ok(file) => break (hash, file),
                Err(error) if error.kind() == io::ErrorKind::NotFound && attempt < ATTEMPTS => {
                    attempt += 1;
                }
                Err(error) => return Err(Error::io(&source.describe(&path), &error)),
            }
        };
        let name = || source.describe(&file::index_path(index_hash));
        let bytes = index_file.map();
        let bytes = bytes.map_err(|error| Error::io(&name(), &error))?;
        let index = Index::parse(bytes).map_err(|error| Error::from(error).in_file(&name()))?;
        Ok(Self {
            packs: index.packs().map(|_| OnceLock::new()).collect(),
            source,
            index_hash,
            index,
            _index_file: index_file,
        })
    }

    /// The build that has replaced this one in its source, if one has.
    fn successor(&self) -> Result<Option<Self>> {
        if read_current(&*self.source)? == self.index_hash {
            return Ok(None);
        }
        Self::open_shared(self.source.clone()).map(Some)
    }

    pub(crate) fn source(&self) -> &dyn Source {
        &*self.source
    }

    fn position(&self, id: AssetId) -> Option<u32> {
        self.index.position(id)
    }

    pub(crate) fn entry(&self, position: u32) -> Result<Entry<'_>> {
        self.index.get(position).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: FormatError) -> Error {
        Error::from(error).in_file(&self.source.describe(&file::index_path(self.index_hash)))
    }

    fn read_range(&self, blob: mounts::PackedBlob, range: Range<u64>) -> Result<Bytes> {
        let location = blob.location;
        let pack = self.pack(location.pack)?;
        let read = |part: Range<u64>| {
            if part.end > location.stored_len {
                return Err(FormatError::damaged("a frame runs past the end of its blob").into());
            }
            pack.read(location.offset + part.start..location.offset + part.end)
                .map_err(|error| Error::io(&self.pack_name(location.pack), &error))
        };
        let bytes = location.codec.decode(blob.len, range, read);
        bytes.map_err(|error: Error| error.in_file(&self.pack_name(location.pack)))
    }

    /// A failure is not remembered, so a retry sees a repaired file.
    fn pack(&self, number: u32) -> Result<&dyn SourceFile> {
        let found = self.packs.get(number as usize).zip(self.index.pack(number));
        let (cell, info) =
            found.ok_or_else(|| self.blame(FormatError::damaged("it names an unknown pack")))?;
        if let Some(pack) = cell.get() {
            return Ok(&**pack);
        }
        let pack = self.open_pack(info)?;
        Ok(&**cell.get_or_init(|| pack))
    }

    fn open_pack(&self, info: PackInfo) -> Result<Box<dyn SourceFile>> {
        let path = file::pack_path(info.hash);
        let unreadable = |error| Error::io(&self.source.describe(&path), &error);
        let damaged = |error| Error::from(error).in_file(&self.source.describe(&path));
        let pack = self.source.open(&path, FileKind::Pack);
        let pack = pack.map_err(unreadable)?;
        let size = pack.size();
        let header = pack.read(0..size.min(file::HEADER_LEN as u64));
        let header = header.map_err(unreadable)?;
        FileKind::Pack.check(&header, size).map_err(damaged)?;
        if size != info.len {
            return Err(damaged(FormatError::Length {
                expected: info.len,
                found: size,
            }));
        }
        Ok(pack)
    }

    fn pack_name(&self, number: u32) -> String {
        let path = self
            .index
            .pack(number)
            .map(|info| file::pack_path(info.hash));
        self.source.describe(&path.unwrap_or_default())
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Archive({}, {:?})", self.source.describe(""), self.index)
    }
}

fn read_current(source: &dyn Source) -> Result<FileHash> {
    /// Enough to tell that a longer file is wrong, without reading all of it.
    const MAX_LEN: u64 = 4096;
    let name = || source.describe(file::CURRENT);
    let file = source.open(file::CURRENT, FileKind::Current);
    let bytes = file.and_then(|file| file.read(0..file.size().min(MAX_LEN)));
    let bytes = bytes.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::new(
            ErrorKind::Io,
            format!(
                "{} does not exist; run `importer cook`, and open one platform's folder, \
                 such as assets-built/desktop",
                name()
            ),
        ),
        _ => Error::io(&name(), &error),
    })?;
    file::read_current(&bytes).map_err(|error| Error::from(error).in_file(&name()))
}
