//! Reads a source file, and hashes the very bytes that it hands over.

use std::{fs, io::Read, path::PathBuf, sync::OnceLock};

use super::{Folder, Stat};
use crate::{Content, Error, Result, content::Digest, error::IoContext};

/// The largest source, in bytes. GLB cannot be larger, and neither can a blob.
const MAX_FILE_LEN: u64 = u32::MAX as u64;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub(crate) struct File {
    pub name: String,
    /// The file's own name on disk, where that is not in NFC.
    pub(super) disk_name: Option<Box<str>>,
    pub stat: Stat,
    /// Known from the last cook if the stat is unchanged, or else from the first read.
    pub hash: OnceLock<Digest>,
}

impl Folder {
    pub fn read(&self, file: &File) -> Result<Content> {
        if file.stat.len > MAX_FILE_LEN {
            let message = format!(
                "the file has {} bytes, and the limit is 4 GiB",
                file.stat.len
            );
            return Err(Error::new("too-large", message).help("split it, or add it to `ignore`"));
        }
        let path = self.path_of(file);
        // One spare byte lets the read see the end of the file without growing the buffer.
        let mut bytes = Vec::with_capacity(file.stat.len as usize + 1);
        fs::File::open(&path)
            .and_then(|opened| opened.take(MAX_FILE_LEN).read_to_end(&mut bytes))
            .or_cannot("read", &path)?;
        if bytes.len() < 1024 && bytes.starts_with(LFS_POINTER) {
            let message = "this is a Git LFS pointer, not the file itself";
            return Err(Error::new("lfs-pointer", message).help("run `git lfs pull`"));
        }
        let hash = Digest::of(&bytes);
        // If an earlier read saw other bytes, the stat has changed too and the next cook notices.
        file.hash.get_or_init(|| hash);
        Ok(Content::with_hash(bytes.into(), hash))
    }

    /// The file's hash; `None` if it cannot be read.
    pub fn hash(&self, file: &File) -> Option<Digest> {
        let known = file.hash.get().copied();
        known.or_else(|| Some(self.read(file).ok()?.hash().into()))
    }

    fn path_of(&self, file: &File) -> PathBuf {
        let own_name = file.disk_name.as_deref();
        self.path
            .join(own_name.unwrap_or(&file.name[self.prefix.len()..]))
    }
}
