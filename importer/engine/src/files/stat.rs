//! What the file system says of a file. A stat only saves hashing; it never decides what is cooked.

use std::{fs::File, io, path::Path};

use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;

/// Times are in nanoseconds since 1970.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable,
)]
#[repr(C)]
pub(crate) struct Stat {
    pub len: u64,
    pub modified: i64,
    /// When the inode last changed. Unlike `modified`, no program can set it back.
    pub changed: i64,
    pub inode: u64,
}

/// The stat in either `std`'s metadata or `walkdir`'s, which have the same methods and no common trait.
#[cfg(unix)]
macro_rules! stat {
    ($metadata:expr) => {{
        let nanos = |seconds: i64, nanos| seconds.saturating_mul(SECOND).saturating_add(nanos);
        Stat {
            len: $metadata.len(),
            modified: nanos($metadata.mtime(), $metadata.mtime_nsec()),
            changed: nanos($metadata.ctime(), $metadata.ctime_nsec()),
            inode: $metadata.ino(),
        }
    }};
}

#[cfg(not(unix))]
macro_rules! stat {
    ($metadata:expr) => {{
        let nanos = |time: io::Result<std::time::SystemTime>| {
            let age = time.ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
            age.map_or(0, |age| age.as_nanos() as i64)
        };
        Stat {
            len: $metadata.len(),
            modified: nanos($metadata.modified()),
            changed: nanos($metadata.created()),
            inode: 0,
        }
    }};
}

impl Stat {
    pub fn of_path(path: &Path) -> Option<Self> {
        walkdir::metadata(path).ok().as_ref().map(Self::of)
    }

    pub fn of(metadata: &walkdir::Metadata) -> Self {
        #[cfg(unix)]
        use walkdir::os::unix::MetadataExt;
        stat!(metadata)
    }

    pub fn of_open_file(file: &File) -> io::Result<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = file.metadata()?;
        Ok(stat!(metadata))
    }

    /// Whether any write after `time` is sure to change this stat.
    ///
    /// A file that was written in the same tick of the file system's clock could be written again
    /// within that tick. Whole seconds suggest FAT, whose tick is two seconds.
    pub fn is_settled_at(&self, time: i64) -> bool {
        let latest = self.modified.max(self.changed);
        let tick = if latest % SECOND == 0 { 2 * SECOND } else { 0 };
        latest.saturating_add(tick) < time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat(modified: i64, changed: i64) -> Stat {
        Stat { len: 1, modified, changed, inode: 1 }
    }

    #[test]
    fn a_file_written_in_the_tick_of_the_scan_is_not_trusted() {
        assert!(stat(5, 7).is_settled_at(8));
        assert!(!stat(5, 7).is_settled_at(7));
        assert!(!stat(9, 7).is_settled_at(8));
    }

    #[test]
    fn whole_second_stamps_get_two_seconds_of_doubt() {
        assert!(!stat(SECOND, SECOND).is_settled_at(3 * SECOND));
        assert!(stat(SECOND, SECOND).is_settled_at(3 * SECOND + 1));
    }
}
