//! Reads a published build back.

use std::{
    fs::{self, File},
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::SystemTime,
};

use lodestone_formats::{
    AssetId, Blob, BlobHead, Bytes, Descriptor, FileHash, FormatError, Index,
    codec::FRAME_LEN,
    file::{self, FileKind},
    index::Entry,
    pack::PackInfo,
};

use super::{disk, hash_file, names};
use crate::{
    Error, Result,
    messages::{IoContext, suggest},
};

/// One platform's build, as an [`Inspector`](crate::Inspector) sees it.
///
/// Its files stay in place while it is open, whatever is cooked meanwhile.
pub struct Build {
    folder: PathBuf,
    pub(crate) index_hash: FileHash,
    index_bytes: Bytes,
    index: Index,
    packs: Vec<OnceLock<Result<Bytes>>>,
    _lock: File,
}

impl Build {
    /// Opens the live build in a platform's folder.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let mut index_hash = read_current(folder)?;
        let (path, lock) = loop {
            let path = folder.join(file::index_path(index_hash));
            let locked = File::open(&path).and_then(|index| {
                // A file system with no locks can still be read.
                let _ = index.lock_shared();
                fs::metadata(&path).map(|_| index)
            });
            // A cook may have replaced and deleted that index before the lock was taken.
            match (locked, read_current(folder)?) {
                (Ok(lock), _) => break (path, lock),
                (Err(_), newer) if newer != index_hash => index_hash = newer,
                (Err(error), _) => return Err(unreadable(&path, &error)),
            }
        };
        let index_bytes = disk::map(&lock).or_cannot("map", &path)?;
        let index = Index::parse(index_bytes.clone()).map_err(|error| damaged(&path, error))?;
        Ok(Self {
            folder: folder.into(),
            packs: index.packs().map(|_| OnceLock::new()).collect(),
            index_hash,
            index_bytes,
            index,
            _lock: lock,
        })
    }

    /// The table of assets.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The asset called `name`. If there is none, the error suggests the nearest.
    pub fn find(&self, name: &str) -> Result<Entry<'_>> {
        let name = names::normalize(name);
        self.index.find(AssetId::of(&name))?.ok_or_else(|| {
            let names = self.index.entries().flatten().map(|entry| entry.name);
            let help = suggest::did_you_mean(&name, names, "`importer list` shows all assets");
            Error::new("unknown-asset", format!("there is no asset `{name}`")).help(help)
        })
    }

    /// The asset with this id.
    pub fn entry(&self, id: AssetId) -> Result<Entry<'_>> {
        let missing = || FormatError::damaged(format!("the asset {id} is missing"));
        Ok(self.index.find(id)?.ok_or_else(missing)?)
    }

    /// An asset's uncompressed blob.
    pub fn bytes(&self, id: AssetId) -> Result<Bytes> {
        self.read(&self.entry(id)?)
    }

    /// An asset's blob, checked to be a valid `D`.
    pub fn blob<D: Descriptor>(&self, id: AssetId) -> Result<Blob<D>> {
        let entry = self.entry(id)?;
        Blob::parse(self.read(&entry)?).map_err(|error| Error::from(error).within(entry.name))
    }

    /// [`Build::open`] for a folder that the user named, and that may be the wrong one.
    pub fn open_named(folder: &Path) -> Result<Self> {
        Self::open(folder).map_err(|error| match error.code() {
            "no-build" => error.help("name one platform's folder, such as assets-built/desktop"),
            _ => error,
        })
    }

    /// Checks that the index has the hash in its name.
    pub fn check_index(&self) -> Result<()> {
        if hash_file(&self.index_bytes) == self.index_hash {
            Ok(())
        } else {
            Err(self.mismatch(&file::index_path(self.index_hash)))
        }
    }

    /// The error for a file whose content is not what its name says.
    pub(crate) fn mismatch(&self, file: &str) -> Error {
        let error = FormatError::damaged("its content does not have the hash in its name");
        damaged(&self.path_of(file), error)
    }

    pub(crate) fn read(&self, entry: &Entry<'_>) -> Result<Bytes> {
        self.read_range(entry, 0..entry.len)
    }

    /// Part of an asset's uncompressed blob.
    pub fn read_range(&self, entry: &Entry<'_>, range: Range<u64>) -> Result<Bytes> {
        let codec = entry.location.codec;
        let bytes = codec.decode_from(entry.len, range, &self.stored(entry)?);
        bytes.map_err(|error| Error::from(error).within(entry.name))
    }

    /// An asset's descriptor, without decompressing the rest.
    pub fn head<D: Descriptor>(&self, entry: &Entry<'_>) -> Result<BlobHead<D>> {
        let mut prefix = self.read_range(entry, 0..entry.len.min(FRAME_LEN))?;
        let len = BlobHead::<D>::len_from_header(&prefix)?;
        if len > prefix.len() as u64 {
            prefix = self.read_range(entry, 0..len)?;
        }
        Ok(BlobHead::parse(&prefix)?)
    }

    /// An asset's blob as it lies in its pack.
    pub(crate) fn stored(&self, entry: &Entry<'_>) -> Result<Bytes> {
        let place = entry.location.range();
        // The index checked the range against the pack's length, and `pack` checked that.
        let pack = self.pack(entry.location.pack)?;
        Ok(pack.slice(place.start as usize..place.end as usize))
    }

    /// The whole pack file with this number.
    pub(crate) fn pack(&self, number: u32) -> Result<&Bytes> {
        let info = self.index.pack(number);
        let info = info.ok_or_else(|| FormatError::damaged("a pack number is invalid"))?;
        let pack = self.packs[number as usize].get_or_init(|| self.map_pack(info));
        pack.as_ref().map_err(Error::clone)
    }

    fn path_of(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    fn map_pack(&self, info: PackInfo) -> Result<Bytes> {
        let path = self.path_of(&file::pack_path(info.hash));
        let pack = File::open(&path).and_then(|pack| disk::map(&pack));
        let pack = pack.map_err(|error| unreadable(&path, &error))?;
        for len in [pack.len() as u64, info.len] {
            FileKind::Pack
                .check(&pack, len)
                .map_err(|error| damaged(&path, error))?;
        }
        Ok(pack)
    }
}

/// The live index of the build in `folder`.
pub(crate) fn read_current(folder: &Path) -> Result<FileHash> {
    let path = folder.join(file::CURRENT);
    let bytes = fs::read(&path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::new(
            "no-build",
            format!("there is no build in {}", folder.display()),
        )
        .help("run `importer cook`"),
        _ => Error::io("read", &path, &error),
    })?;
    file::read_current(&bytes).map_err(|error| damaged(&path, error))
}

/// The error for a damaged file of a build, which advises a cook.
///
/// A cook hashes only the files whose stat is new, and damage beneath the file system changes none.
/// So the file gets a new mtime here.
pub(crate) fn damaged(path: &Path, error: FormatError) -> Error {
    let file = File::options().write(true).open(path);
    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    Error::from(error).within(&path.display().to_string())
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => damaged(path, FormatError::damaged("the file is missing")),
        _ => Error::io("read", path, error),
    }
}
