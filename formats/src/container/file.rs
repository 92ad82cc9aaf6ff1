//! The files of a build: their names and their common header.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 0..8 | magic |
//! | 8..12 | format version |
//! | 12..16 | flags, which only a [pack](crate::pack) has; readers ignore those that they do not know |
//! | 16..24 | the exact length of the file |
//! | 24..32 | zero; readers ignore it |

use crate::{FileHash, FormatError};

/// The version of the container: `current`, the index, packs and patches. Blobs have their own.
pub const FORMAT_VERSION: u32 = 1;

/// The length of every file's header.
pub const HEADER_LEN: usize = 32;

/// The file that names the live index. It is replaced by rename, so read it and never map it.
pub const CURRENT: &str = "current";

/// The folder of packs.
pub const PACKS: &str = "packs";

/// The path of an index within a build.
pub fn index_path(hash: FileHash) -> String {
    format!("{hash}.index")
}

/// The path of a pack within a build.
pub fn pack_path(hash: FileHash) -> String {
    format!("{PACKS}/{hash}.pack")
}

/// The kinds of file in a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// Names the live index.
    Current,
    /// Lists the assets.
    Index,
    /// Holds blobs.
    Pack,
    /// Turns one build into another. It lies outside both.
    Patch,
    /// Holds a game's saved [edits](crate::edits). It is no part of a build.
    Edits,
    /// Holds a game's saved [changes](crate::changes) to a scene. It is no part of a build.
    Changes,
    /// Holds the assets that a game has [altered](crate::alterations). It is no part of a build.
    Alterations,
}

impl FileKind {
    fn magic_and_name(self) -> (&'static [u8; 8], &'static str) {
        match self {
            Self::Current => (b"LODE-CUR", "`current`"),
            Self::Index => (b"LODE-IDX", "index"),
            Self::Pack => (b"LODE-PAK", "pack"),
            Self::Patch => (b"LODE-PAT", "patch"),
            Self::Edits => (b"LODE-EDT", "edits"),
            Self::Changes => (b"LODE-CHG", "changes"),
            Self::Alterations => (b"LODE-ALT", "alterations"),
        }
    }

    /// Saved games outlive builds, so their files have versions of their own.
    fn version(self) -> u32 {
        match self {
            Self::Edits | Self::Changes | Self::Alterations => 1,
            _ => FORMAT_VERSION,
        }
    }

    /// The header of a file that is `len` bytes long in all.
    #[doc(hidden)]
    pub fn header(self, len: u64) -> [u8; HEADER_LEN] {
        let mut header = [0; HEADER_LEN];
        header[..8].copy_from_slice(self.magic_and_name().0);
        header[8..12].copy_from_slice(&self.version().to_le_bytes());
        header[16..24].copy_from_slice(&len.to_le_bytes());
        header
    }

    /// Checks the header at the start of `prefix` against the file's real length.
    #[doc(hidden)]
    pub fn check(self, prefix: &[u8], file_len: u64) -> Result<(), FormatError> {
        let (magic, name) = self.magic_and_name();
        let seen = prefix.len().min(magic.len());
        if prefix[..seen] != magic[..seen] {
            return Err(FormatError::Magic { expected: name });
        }
        let header = prefix
            .get(..HEADER_LEN)
            .ok_or(FormatError::Length { expected: HEADER_LEN as u64, found: file_len })?;
        let version: u32 = bytemuck::pod_read_unaligned(&header[8..12]);
        if version != self.version() {
            return Err(FormatError::Version { found: version, supported: self.version() });
        }
        let expected: u64 = bytemuck::pod_read_unaligned(&header[16..24]);
        if expected != file_len {
            return Err(FormatError::Length { expected, found: file_len });
        }
        Ok(())
    }
}

/// The content of `current` when `index` is live.
pub fn write_current(index: FileHash) -> Vec<u8> {
    let len = HEADER_LEN + size_of::<FileHash>();
    [&FileKind::Current.header(len as u64)[..], index.as_bytes()].concat()
}

/// The index that `current` names.
pub fn read_current(bytes: &[u8]) -> Result<FileHash, FormatError> {
    FileKind::Current.check(bytes, bytes.len() as u64)?;
    bytemuck::try_pod_read_unaligned(&bytes[HEADER_LEN..])
        .map_err(|_| FormatError::damaged("it does not name an index"))
}
