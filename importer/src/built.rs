//! Reads a published build back.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use lodestone_formats::{
    AssetId, Blob, Bytes, Descriptor, FileHash, FormatError, Index,
    file::{self, FileKind},
    index::Entry,
    pack::PackInfo,
};

use crate::{Error, Result, disk, error::IoContext, scan, suggest};

/// One platform's build, as an [`Inspector`](crate::Inspector) sees it.
///
/// Its files stay in place while it is open, whatever is cooked meanwhile.
pub struct Build {
    folder: PathBuf,
    pub(crate) index_hash: FileHash,
    pub(crate) index_bytes: Bytes,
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
                index.lock_shared()?;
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
        let name = scan::normalize(name);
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

    pub(crate) fn read(&self, entry: &Entry<'_>) -> Result<Bytes> {
        let place = entry.location.range();
        // The index checked the range against the pack's length, and `pack` checked that.
        let stored = self
            .pack(entry.location.pack)?
            .slice(place.start as usize..place.end as usize);
        let blob = entry
            .location
            .codec
            .decode(entry.len, 0..entry.len, |range| {
                match range.end <= stored.len() as u64 {
                    true => Ok(stored.slice(range.start as usize..range.end as usize)),
                    false => Err(FormatError::damaged("a frame lies outside its blob")),
                }
            });
        blob.map_err(|error| Error::from(error).within(entry.name))
    }

    /// The whole pack file with this number.
    pub(crate) fn pack(&self, number: u32) -> Result<&Bytes> {
        let info = self.index.pack(number);
        let info = info.ok_or_else(|| FormatError::damaged("a pack number is invalid"))?;
        let pack = self.packs[number as usize].get_or_init(|| self.map_pack(info));
        pack.as_ref().map_err(Error::clone)
    }

    pub(crate) fn path_of(&self, file: &str) -> PathBuf {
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

pub(crate) fn damaged(path: &Path, error: FormatError) -> Error {
    Error::from(error).within(&path.display().to_string())
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => damaged(path, FormatError::damaged("the file is missing")),
        _ => Error::io("read", path, error),
    }
}
