//! A build with a patch laid over it, for a base that cannot be written to.

use std::{collections::HashMap, fmt, fs::File, io, ops::Range, path::Path, sync::Arc};

use lodestone_formats::{
    BlobHash, Bytes, FileHash, FormatError, file,
    patch::Patch,
    read::{BuildReader, check_range, disk::Unmapped},
};

use super::{FileKind, Source, SourceFile};
use crate::{Error, ErrorKind, Result};

/// The build that a patch makes of its base. Mount it *in place of* the base.
///
/// Neither is changed: the new index is made in memory, and blobs are read from where they are. The
/// base may be another `Patched`. It stays at the build that was live when the patch was laid over it.
///
/// ```
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
/// use lodestone_runtime::{Assets, source::{Folder, Patched}};
///
/// let shipped = Folder::new("assets-built/mobile");
/// let assets = Assets::builder().build();
/// assets.mount(Patched::open(shipped, "mobile.patch")?)?;
/// # Ok::<(), lodestone_runtime::Error>(())
/// ```
pub struct Patched {
    base: BuildReader,
    patch: Patch,
    file: Arc<dyn SourceFile>,
    name: String,
    /// The files that are not the base's, by path.
    files: HashMap<String, PatchFile>,
}

enum PatchFile {
    Memory(Bytes),
    InPatch(Range<u64>),
}

impl Patched {
    /// Lays the patch file at `path` over `base`.
    ///
    /// Fails with [`ErrorKind::WrongBase`] if the patch was made for another build, as after a store
    /// has updated the game: delete the patch then, and mount the base alone.
    pub fn open(base: impl Source, path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (len, file) = opened.map_err(|error| Error::io(&name, &error))?;
        // Not mapped, because a download that overwrites the file would then crash the game.
        let (file, range) = (Arc::new(file), 0..len);
        Self::new(base, Unmapped { file, range }, name)
    }

    /// [`Patched::open`] for a patch from anywhere, such as [`Bytes`]. Errors call it `name`.
    pub fn new(
        base: impl Source,
        patch: impl SourceFile + 'static,
        name: impl Into<String>,
    ) -> Result<Self> {
        let (file, name) = (Arc::new(patch), name.into());
        let read = |range| file.read(range).map_err(|error| Error::io(&name, &error));
        let patch = Patch::read(file.size(), read).map_err(|error| error.in_file(&name))?;
        let source = Arc::new(base);
        let base =
            BuildReader::open(source.clone()).map_err(|error| Error::reading(&*source, error))?;
        let found = base.index().identity();
        if found != patch.base() {
            let message = format!(
                "{name} is for build {:.12}, and {} holds build {:.12}; \
                 mount that build alone, or get the patch that was made for it",
                patch.base().to_string(),
                base.source().describe(""),
                found.to_string(),
            );
            return Err(Error::new(ErrorKind::WrongBase, message));
        }

        let applied = patch.apply(base.index());
        let applied = applied.map_err(|error| Error::from(error).in_file(&name))?;
        let index = FileHash::of(&applied.index);
        let current = file::write_current(index).into();
        let mut files = HashMap::from([
            (file::CURRENT.into(), PatchFile::Memory(current)),
            (file::index_path(index), PatchFile::Memory(applied.index)),
        ]);
        for (info, range) in patch.packs() {
            files.insert(file::pack_path(info.hash), PatchFile::InPatch(range.clone()));
        }
        if let Some((info, bytes)) = applied.pack {
            files.insert(file::pack_path(info.hash), PatchFile::Memory(bytes));
        }
        Ok(Self { base, patch, file, name, files })
    }

    /// The patched build's identity.
    pub fn identity(&self) -> BlobHash {
        self.patch.result()
    }

    /// Reads the whole patch and checks its hashes. Do it once, after a download.
    ///
    /// Opening checks everything but the bytes of large blobs, so that a large patch mounts quickly.
    /// Without this call, damage to one of those is found when it is read.
    pub fn verify(&self) -> Result<()> {
        for (info, range) in self.patch.packs() {
            let bytes = self.file.read(range.clone());
            if FileHash::of(&bytes.map_err(|error| Error::io(&self.name, &error))?) != info.hash {
                let error = FormatError::damaged("a pack does not have its hash; get it again");
                return Err(Error::from(error).in_file(&self.name));
            }
        }
        Ok(())
    }
}

impl Source for Patched {
    fn open(&self, path: &str, kind: FileKind) -> io::Result<Box<dyn SourceFile>> {
        match self.files.get(path) {
            Some(PatchFile::Memory(bytes)) => Ok(Box::new(bytes.clone())),
            Some(PatchFile::InPatch(range)) => {
                Ok(Box::new(PackInPatch { patch: self.file.clone(), range: range.clone() }))
            }
            None => self.base.source().open(path, kind),
        }
    }

    fn describe(&self, path: &str) -> String {
        if path.is_empty() || self.files.contains_key(path) {
            self.name.clone()
        } else {
            self.base.source().describe(path)
        }
    }
}

impl fmt::Debug for Patched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Patched({} over {:?})", self.name, self.base)
    }
}

/// A pack inside the patch.
struct PackInPatch {
    patch: Arc<dyn SourceFile>,
    range: Range<u64>,
}

impl SourceFile for PackInPatch {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        check_range(&range, self.size())?;
        let start = self.range.start;
        self.patch.read(start + range.start..start + range.end)
    }
}
