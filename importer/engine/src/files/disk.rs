//! The few file operations that the cache, the state and the output all rely on.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

pub(crate) use lodestone_formats::read::{
    busy::{open, open_with, remove_file, rename},
    disk::{map, read_at},
};
use rayon::prelude::*;

use crate::{Result, messages::IoContext};

/// The ending of a file that is still being written. Any that a crash left can be deleted.
pub(crate) const UNFINISHED: &str = "unfinished";

/// The file in a platform's folder that says what each blob was made from.
pub(crate) const PROVENANCE: &str = "provenance";

/// With `layout = "files"`, the list of a platform's files, and the folder where new ones wait.
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const STAGING: &str = ".lodestone-staging";

/// What a manifest names as its generator, before anything else.
pub(crate) const GENERATOR: &str = "lodestone";

/// The folder in the cache that says what each platform's standard files were made from.
pub(crate) const LEDGERS: &str = "ledgers";

/// Whether `folder` has a manifest that starts as the importer writes one.
pub(crate) fn has_manifest(folder: &Path) -> bool {
    let start = format!("{{\"generator\":\"{GENERATOR}\"");
    let found = open(&folder.join(MANIFEST)).and_then(|file| read_at(&file, 0, start.len()));
    found.is_ok_and(|found| found == start.as_bytes())
}

/// Whether a file must survive a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    /// The file is checked when it is read, and can be made again.
    Disposable,
}

/// Replaces a file in one step, so that a full disk or a kill spares the old one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, &[bytes], Durability::Disposable)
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
            sync(&file)?;
        }
        drop(file);
        rename(&temporary, path)
    };
    // A leftover is removed and not opened, because it could be a link.
    let _ = remove_file(&temporary);
    let file = open_with(File::options().write(true).create_new(true), &temporary);
    let file = file.or_cannot("write", path)?;
    let mut file = io::BufWriter::with_capacity(1 << 18, file);
    let written = fill(&mut file).and_then(|()| finish(file).or_cannot("write", path));
    written.inspect_err(|_| {
        // On a full disk this gives the space back; if it fails, a later sweep does.
        let _ = remove_file(&temporary);
    })
}

/// Makes the renames in `folder` survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    // Windows cannot open a folder as a file, and journals renames by itself.
    if cfg!(unix) {
        let opened = File::open(folder).or_cannot("open", folder)?;
        sync(&opened).or_cannot("sync", folder)?;
    }
    Ok(())
}

/// Makes files and folders of one file system survive a power cut.
pub(crate) fn sync_many(paths: &[PathBuf]) -> Result<()> {
    // Each sync waits for the disk, so beyond this many one of the whole file system is quicker.
    #[cfg(target_os = "linux")]
    if paths.len() > 256 && File::open(&paths[0]).is_ok_and(|any| rustix::fs::syncfs(any).is_ok()) {
        return Ok(());
    }
    paths.par_iter().try_for_each(|path| {
        if path.is_dir() {
            return sync_folder(path);
        }
        let file = open_with(File::options().write(true), path);
        file.and_then(|file| sync(&file)).or_cannot("write", path)
    })
}

/// Syncs as far as the file system can. Only an error that tells of lost data is returned.
#[cfg(unix)]
fn sync(file: &File) -> io::Result<()> {
    use rustix::io::Errno;
    let is_refusal = |errno| {
        [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY].contains(&errno)
    };
    match file.sync_all() {
        Err(error) if Errno::from_io_error(&error).is_some_and(is_refusal) => {}
        result => return result,
    }
    // On macOS that was a full sync, and a network share takes only a plain one.
    match rustix::fs::fsync(file) {
        Err(errno) if !is_refusal(errno) => Err(errno.into()),
        _ => Ok(()),
    }
}

#[cfg(not(unix))]
fn sync(file: &File) -> io::Result<()> {
    const INVALID_FUNCTION: i32 = 1;
    const NOT_SUPPORTED: i32 = 50;
    match file.sync_all() {
        Err(error) if matches!(error.raw_os_error(), Some(INVALID_FUNCTION | NOT_SUPPORTED)) => {
            Ok(())
        }
        result => result,
    }
}

/// All of a file, once no other program keeps it to itself.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Opens a file to read and write, making it if it is not there.
pub(crate) fn open_for_update(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    open_with(&options, path).or_cannot("open", path)
}

/// Writes `bytes` at `offset`. Other threads may [`read_at`] meanwhile, so no cursor is relied on.
#[cfg(unix)]
pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    use std::os::windows::fs::FileExt;
    let mut written = 0;
    while written < bytes.len() {
        match file.seek_write(&bytes[written..], offset + written as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            len => written += len,
        }
    }
    Ok(())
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
