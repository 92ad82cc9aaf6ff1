//! The few file operations that the cache, the state and the output all rely on.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use lodestone_formats::Bytes;

use crate::{Error, Result, error::IoContext};

/// The ending of a file that is still being written. Any that a crash left can be deleted.
pub(crate) const UNFINISHED: &str = "unfinished";

/// The file whose lock stands for its folder's.
pub(crate) const LOCK: &str = "lock";

/// Whether a file must survive a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    /// The file is checked when it is read, and can be made again.
    Disposable,
}

/// Makes `parts` the content of `path` in one step: a reader sees the old file or the new one.
pub(crate) fn replace(path: &Path, parts: &[&[u8]], durability: Durability) -> Result<()> {
    replace_with(path, durability, |file| {
        let written = parts.iter().try_for_each(|part| file.write_all(part));
        written.or_cannot("write", path)
    })
}

/// [`replace`] for content that `fill` writes. If that fails, `path` stays as it was.
pub(crate) fn replace_with(
    path: &Path,
    durability: Durability,
    fill: impl FnOnce(&mut io::BufWriter<File>) -> Result<()>,
) -> Result<()> {
    let temporary = path.with_added_extension(UNFINISHED);
    let finish = |file: io::BufWriter<File>| {
        let file = file.into_inner().map_err(io::IntoInnerError::into_error)?;
        if durability == Durability::Synced {
            file.sync_all()?;
        }
        drop(file);
        fs::rename(&temporary, path)
    };
    // A leftover is removed and not opened, because it could be a link.
    let _ = fs::remove_file(&temporary);
    let file = File::create_new(&temporary).or_cannot("write", path)?;
    let mut file = io::BufWriter::with_capacity(1 << 18, file);
    let written = fill(&mut file).and_then(|()| finish(file).or_cannot("write", path));
    written.inspect_err(|_| {
        // On a full disk this gives the space back; if it fails, a later sweep does.
        let _ = fs::remove_file(&temporary);
    })
}

/// Makes the renames in `folder` survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    // Windows cannot open a folder as a file, and journals renames by itself.
    if cfg!(unix) {
        let opened = File::open(folder).or_cannot("open", folder)?;
        match opened.sync_all() {
            // Some network file systems cannot sync a folder.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
            result => result.or_cannot("sync", folder)?,
        }
    }
    Ok(())
}

/// Takes the lock of `folder`, making the folder first. It is held until the file is closed,
/// which the system also does for a killed process.
pub(crate) fn lock_folder(folder: &Path, on_wait: impl FnOnce()) -> Result<File> {
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    let path = folder.join(LOCK);
    let file = open_for_update(&path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            on_wait();
            file.lock().or_cannot("lock", &path)?;
        }
        Err(TryLockError::Error(error)) => return Err(Error::io("lock", &path, &error)),
    }
    Ok(file)
}

/// Opens a file to read and write, making it if it is not there.
pub(crate) fn open_for_update(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    options.open(path).or_cannot("open", path)
}

/// The paths in `folder`, sorted; none if it does not exist.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.or_cannot("list", folder)?,
    };
    let paths: io::Result<Vec<_>> = entries.map(|entry| Ok(entry?.path())).collect();
    let mut paths = paths.or_cannot("list", folder)?;
    paths.sort();
    Ok(paths)
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

/// Reads `len` bytes at `offset`. Any number of threads may do so at once.
pub(crate) fn read_at(file: &File, offset: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    #[cfg(unix)]
    std::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, offset)?;
    #[cfg(windows)]
    {
        let mut filled = 0;
        while filled < len {
            let at = offset + filled as u64;
            match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[filled..], at)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => filled += read,
            }
        }
    }
    Ok(bytes)
}

/// Maps a file that is only ever replaced by rename.
#[allow(unsafe_code)]
pub(crate) fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: Lodestone never changes or truncates such a file in place, so the bytes stay as they
    // are for as long as they are mapped.
    unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner)
}
