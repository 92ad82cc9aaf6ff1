//! Reads a source file, and hashes the very bytes that it hands over.

use std::{
    fs,
    io::{Read, Take},
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::Folder;
use crate::{
    Error, Result,
    files::{Content, LineEnds, SourceHasher, SourceHashes, Stat, disk},
    messages::IoContext,
};

/// The largest source, in bytes. GLB cannot be larger, and neither can a blob.
const MAX_FILE_LEN: u64 = u32::MAX as u64;

/// How much of a file that is streamed is in memory at once.
const PIECE_LEN: u64 = 1 << 20;

const LFS_CODE: &str = "lfs-pointer";
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub(crate) struct File {
    pub name: String,
    /// The file's own name on disk, where that is not in NFC.
    disk_name: Option<Box<str>>,
    pub stat: Stat,
    /// Known from the last cook if the stat is unchanged, or else from the first read.
    pub hash: OnceLock<SourceHashes>,
    /// Whether a read has failed, or has met another file than the one that was listed.
    was_elsewhere: AtomicBool,
}

impl File {
    pub(super) fn new(name: String, disk_name: Option<Box<str>>, stat: Stat) -> Self {
        Self { name, disk_name, stat, hash: OnceLock::new(), was_elsewhere: false.into() }
    }

    /// The hash, if a later cook that finds the same stat may rely on it.
    pub fn lasting_hash(&self, scanned_at: i64) -> Option<SourceHashes> {
        self.sure_hash().filter(|_| self.stat.is_settled_at(scanned_at))
    }

    /// The hash, if all that was read of the file had it.
    pub(super) fn sure_hash(&self) -> Option<SourceHashes> {
        self.hash.get().copied().filter(|_| !self.was_elsewhere())
    }

    /// Whether what was read of it may not be what its stat stands for.
    pub(super) fn was_elsewhere(&self) -> bool {
        self.was_elsewhere.load(Relaxed)
    }
}

impl Folder {
    /// Whether this cook has tried to read any of its files.
    pub fn was_read(&self) -> bool {
        self.was_read.load(Relaxed)
    }

    /// The files that were read, and that could differ from what was read under the same stat.
    pub(super) fn unsettled(&self, scanned_at: i64) -> impl Iterator<Item = &File> {
        let files = if self.was_read() { &self.files[..] } else { &[] };
        files.iter().filter(move |file| {
            file.was_elsewhere()
                || (file.hash.get().is_some() && !file.stat.is_settled_at(scanned_at))
        })
    }

    pub fn read(&self, file: &File, line_ends: LineEnds) -> Result<Content> {
        let mut bytes = Vec::new();
        let hash = self.with_open(file, |opened, path| {
            // One spare byte lets the read see the end of the file without growing the buffer.
            let room = bytes.try_reserve_exact(file.stat.len as usize + 1);
            room.map_err(|_| {
                let message = format!("there is no memory for its {} bytes", file.stat.len);
                Error::new("out-of-memory", message).help("split it, or pass a lower `--jobs`")
            })?;
            opened.read_to_end(&mut bytes).or_cannot("read", path)?;
            refuse_lfs_pointer(&bytes)?;
            let mut hasher = SourceHasher::default();
            hasher.update(&bytes);
            Ok(hasher.finish())
        })?;
        hash.convert(&mut bytes, line_ends);
        Ok(Content::with_hash(bytes.into(), hash.get(line_ends)))
    }

    /// Hands the file to `each` in pieces, and returns the hash of them all.
    pub fn stream(&self, file: &File, mut each: impl FnMut(&[u8])) -> Result<SourceHashes> {
        self.with_open(file, |opened, path| {
            let (mut hasher, mut is_first) = (SourceHasher::default(), true);
            let mut piece = Vec::with_capacity(PIECE_LEN.min(file.stat.len + 1) as usize);
            loop {
                piece.clear();
                let read = opened.by_ref().take(PIECE_LEN).read_to_end(&mut piece);
                let len = read.or_cannot("read", path)?;
                if std::mem::take(&mut is_first) {
                    refuse_lfs_pointer(&piece)?;
                }
                hasher.update(&piece);
                each(&piece);
                if (len as u64) < PIECE_LEN {
                    return Ok(hasher.finish());
                }
            }
        })
    }

    /// The file's hash; `None` if it cannot be read.
    pub fn hash(&self, file: &File) -> Option<SourceHashes> {
        let known = file.hash.get().copied();
        known.or_else(|| self.stream(file, |_| {}).ok())
    }

    /// Opens the file for `read`, which returns the hash of its bytes, and takes note of that.
    fn with_open(
        &self,
        file: &File,
        read: impl FnOnce(&mut Take<&fs::File>, &Path) -> Result<SourceHashes>,
    ) -> Result<SourceHashes> {
        if file.stat.len > MAX_FILE_LEN {
            let len = file.stat.len;
            let message = format!("the file has {len} bytes, and the limit is 4 GiB");
            return Err(Error::new("too-large", message).help("split it, or add it to `ignore`"));
        }
        self.was_read.store(true, Relaxed);
        let path = self.path_of(file);
        let doubt = || file.was_elsewhere.store(true, Relaxed);
        let opened = disk::open(&path).inspect_err(|_| doubt()).or_cannot("read", &path)?;
        let hash = read(&mut (&opened).take(MAX_FILE_LEN), &path);
        // Renaming a folder changes no stat of the files in it. If one is swapped in now and out
        // again later, only the open file can tell that these bytes are not those of the listing.
        let is_listed_file = Stat::of_open_file(&opened).is_ok_and(|stat| stat == file.stat);
        let is_as_known = match &hash {
            Ok(hash) => file.hash.get_or_init(|| *hash) == hash,
            // Unlike a fault of the disk or of memory, a pointer is what the file holds.
            Err(error) => error.code() == LFS_CODE,
        };
        if !(is_listed_file && is_as_known) {
            doubt();
        }
        hash
    }

    pub fn path_of(&self, file: &File) -> PathBuf {
        let own_name = file.disk_name.as_deref();
        self.path.join(own_name.unwrap_or(&file.name[self.prefix.len()..]))
    }
}

fn refuse_lfs_pointer(bytes: &[u8]) -> Result<()> {
    if bytes.len() >= 1024 || !bytes.starts_with(LFS_POINTER) {
        return Ok(());
    }
    let error = Error::new(LFS_CODE, "this is a Git LFS pointer, not the file itself");
    Err(error.help("run `git lfs pull`").caused_by("Git LFS"))
}
