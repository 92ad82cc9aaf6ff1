//! Reads a published build back, through the reader that the runtime uses too, and words its errors
//! for the importer's user.

use std::{
    fs::File,
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use lodestone_formats::{
    AssetId, Blob, BlobHash, BlobHead, Bytes, Descriptor, FileHash, FormatError, Index,
    codec::Codec,
    file,
    index::Entry,
    read::{BuildReader, Folder, ReadCause, ReadError, live_index},
};

use super::{disk, hash_file, names};
use crate::{Error, Result, messages::suggest};

/// One platform's build, as an [`Inspector`](crate::Inspector) sees it.
///
/// Its files stay in place while it is open, whatever is cooked meanwhile.
pub struct Build {
    folder: PathBuf,
    storage: Storage,
}

enum Storage {
    Packs(BuildReader),
    /// The assets from which a folder of standard files was made.
    Blobs {
        index: Index,
        index_hash: FileHash,
        read: Box<ReadBlob>,
    },
}

type ReadBlob = dyn Fn(BlobHash) -> Result<Bytes> + Send + Sync;

impl Build {
    /// Opens the live build in a platform's folder.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        let reader = BuildReader::open(Arc::new(Folder::new(&folder)));
        let reader = reader.map_err(|error| match error.cause {
            ReadCause::NoBuild if disk::has_manifest(&folder) => has_no_packs(&folder),
            _ => unreadable(&folder, error),
        })?;
        Ok(Self { folder, storage: Storage::Packs(reader) })
    }

    /// The build with this `index` file, whose blobs are in no pack.
    pub(crate) fn of_blobs(
        folder: PathBuf,
        index: Vec<u8>,
        read: impl Fn(BlobHash) -> Result<Bytes> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (index_hash, read) = (hash_file(&index), Box::new(read));
        let index = Index::parse(index)?;
        Ok(Self { folder, storage: Storage::Blobs { index, index_hash, read } })
    }

    /// The table of assets.
    pub fn index(&self) -> &Index {
        match &self.storage {
            Storage::Packs(reader) => reader.index(),
            Storage::Blobs { index, .. } => index,
        }
    }

    fn packs(&self) -> Result<&BuildReader> {
        match &self.storage {
            Storage::Packs(reader) => Ok(reader),
            Storage::Blobs { .. } => Err(has_no_packs(&self.folder)),
        }
    }

    /// The asset called `name`. If there is none, the error suggests the nearest.
    pub fn find(&self, name: &str) -> Result<Entry<'_>> {
        let name = names::normalize(name);
        self.index().find(AssetId::of(&name))?.ok_or_else(|| {
            let names = self.index().entries().flatten().map(|entry| entry.name);
            let help = suggest::did_you_mean(&name, names, "`importer list` shows all assets");
            Error::new("unknown-asset", format!("there is no asset `{name}`")).help(help)
        })
    }

    /// The asset with this id.
    pub fn entry(&self, id: AssetId) -> Result<Entry<'_>> {
        let missing = || FormatError::damaged(format!("the asset {id} is missing"));
        Ok(self.index().find(id)?.ok_or_else(missing)?)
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
        if self.packs().is_ok_and(|packs| hash_file(packs.index_bytes()) != packs.index_hash()) {
            return Err(self.mismatch(&file::index_path(self.index_hash())));
        }
        Ok(())
    }

    /// The length of the index file, or 0 if the build has none.
    pub(crate) fn index_len(&self) -> usize {
        self.packs().map_or(0, |packs| packs.index_bytes().len())
    }

    pub(crate) fn index_hash(&self) -> FileHash {
        match &self.storage {
            Storage::Packs(reader) => reader.index_hash(),
            Storage::Blobs { index_hash, .. } => *index_hash,
        }
    }

    /// The error for a file whose content is not what its name says.
    pub(crate) fn mismatch(&self, file: &str) -> Error {
        let error = FormatError::damaged("its content does not have the hash in its name");
        damaged(&self.folder.join(file), error)
    }

    pub(crate) fn read(&self, entry: &Entry<'_>) -> Result<Bytes> {
        self.read_range(entry, 0..entry.len)
    }

    /// Part of an asset's uncompressed blob.
    pub fn read_range(&self, entry: &Entry<'_>, range: Range<u64>) -> Result<Bytes> {
        if let Storage::Blobs { read, .. } = &self.storage {
            let blob = read(entry.hash)?;
            return Ok(Codec::None.decode_from(entry.len, range, &blob)?);
        }
        let bytes = self.packs()?.read(entry.blob(), range);
        bytes.map_err(|error| unreadable(&self.folder, error).within(entry.name))
    }

    /// An asset's descriptor, without decompressing the rest.
    pub fn head<D: Descriptor>(&self, entry: &Entry<'_>) -> Result<BlobHead<D>> {
        let read = |range| self.read_range(entry, range);
        BlobHead::read(read(entry.blob().cheap_prefix())?, read)
    }

    /// An asset's blob as it lies in its pack.
    pub(crate) fn stored(&self, entry: &Entry<'_>) -> Result<Bytes> {
        let place = entry.location.range();
        // The index checked the range against the pack's length, and `pack` checked that.
        Ok(self.pack(entry.location.pack)?.slice(place.start as usize..place.end as usize))
    }

    /// The whole pack file with this number.
    pub(crate) fn pack(&self, number: u32) -> Result<Bytes> {
        let bytes = self.packs()?.pack_bytes(number);
        bytes.map_err(|error| unreadable(&self.folder, error))
    }
}

/// The live index of the build in `folder`.
pub(crate) fn read_current(folder: &Path) -> Result<FileHash> {
    live_index(&Folder::new(folder)).map_err(|error| unreadable(folder, error))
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

fn has_no_packs(folder: &Path) -> Error {
    let message = format!("{} holds standard files, and this needs packs", folder.display());
    Error::new("files-layout", message).help(
        "compare the hashes in two manifests, or copy the files that changed; for patches, cook \
         a platform without `layout = \"files\"`",
    )
}

/// The error for a file of the build in `folder`.
fn unreadable(folder: &Path, error: ReadError) -> Error {
    let path = folder.join(error.path);
    match error.cause {
        ReadCause::NoBuild => {
            let message = format!("there is no build in {}", folder.display());
            Error::new("no-build", message).help("run `importer cook`")
        }
        ReadCause::Io(error) if error.kind() == io::ErrorKind::NotFound => {
            damaged(&path, FormatError::damaged("the file is missing"))
        }
        ReadCause::Io(error) => Error::io("read", &path, &error),
        ReadCause::Format(error) => damaged(&path, error),
    }
}
