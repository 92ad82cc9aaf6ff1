//! Reads a stretch of a file on disk, through a mapping or with plain reads.

use std::{fs::File, hint::black_box, io, ops::Range, sync::Arc};

use lodestone_formats::Bytes;
use memmap2::MmapOptions;

use super::{SourceFile, check_range};

/// The smallest page of any supported system.
const PAGE: usize = 4096;

/// How the files of a build are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Map them, so that uncompressed blobs are never copied.
    #[default]
    Map,
    /// Copy with plain reads: for network or removable drives, where a mapping turns a lost
    /// connection into a crash.
    Read,
}

/// A mapped stretch of a file.
pub(super) struct Mapped {
    bytes: Bytes,
}

impl Mapped {
    /// Maps `range`, which must lie within the file.
    #[allow(unsafe_code)]
    pub fn new(file: &File, range: Range<u64>) -> io::Result<Self> {
        let len = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
        // SAFETY: a mapping is sound while nothing writes to or shortens the file. Indexes and packs
        // are named by their hash, written whole before they get that name, and only ever deleted.
        let mapping = unsafe { MmapOptions::new().offset(range.start).len(len).map(file) }?;
        let bytes = Bytes::from_owner(mapping);
        Ok(Self { bytes })
    }
}

impl SourceFile for Mapped {
    fn size(&self) -> u64 {
        self.bytes.size()
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let bytes = self.bytes.read(range)?;
        // Take the page faults here, so that the game's thread does not.
        let touched = bytes.iter().step_by(PAGE).chain(bytes.last());
        black_box(touched.fold(0, |sum, byte| sum ^ byte));
        Ok(bytes)
    }

    fn map(&self) -> io::Result<Bytes> {
        Ok(self.bytes.clone())
    }
}

/// A stretch of a file that is copied out on each read.
pub(super) struct Unmapped {
    pub file: Arc<File>,
    pub range: Range<u64>,
}

impl SourceFile for Unmapped {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        check_range(&range, self.size())?;
        let start = self.range.start;
        Ok(read_range(&self.file, start + range.start..start + range.end)?.into())
    }
}

/// Reads at an offset, so that threads can share `file`.
pub(super) fn read_range(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let len = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
    let mut bytes = vec![0; len];
    #[cfg(unix)]
    std::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, range.start)?;
    #[cfg(windows)]
    {
        let mut filled = 0;
        while filled < len {
            let offset = range.start + filled as u64;
            match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[filled..], offset)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => filled += read,
            }
        }
    }
    Ok(bytes)
}
