//! Waits out other programs that have a file open.
//!
//! Windows refuses to open, replace or delete a file that a scanner or an indexer has open, or that
//! is about to be deleted. That lasts a moment, so these functions try again. Other systems never
//! refuse for this reason, and there each is one plain call.

use std::{
    fs::{self, File, OpenOptions},
    io,
    path::Path,
    thread,
    time::Duration,
};

const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;
const LOCK_VIOLATION: i32 = 33;
const DELETE_PENDING: i32 = 303;
const USER_MAPPED_FILE: i32 = 1224;

/// How long to go on trying after each kind of refusal.
#[derive(Clone, Copy)]
struct Patience {
    busy: Duration,
    denied: Duration,
}

/// A game may be waiting, and a scan may meet many files that really are protected.
const TO_OPEN: Patience =
    Patience { busy: Duration::from_secs(1), denied: Duration::from_millis(100) };
/// A scanner may read all of a pack that has just been written, and giving up fails a cook.
const TO_CHANGE: Patience =
    Patience { busy: Duration::from_secs(5), denied: Duration::from_secs(5) };

/// Whether `error` says that another program has the file open.
pub fn is_busy(error: &io::Error) -> bool {
    let codes = [SHARING_VIOLATION, LOCK_VIOLATION, DELETE_PENDING, USER_MAPPED_FILE];
    cfg!(windows) && error.raw_os_error().is_some_and(|code| codes.contains(&code))
}

/// Whether `error` may say so: Windows' "access denied" has that meaning among others.
pub fn may_be_busy(error: &io::Error) -> bool {
    is_busy(error) || is_denied(error)
}

/// Opens a file to read.
pub fn open(path: &Path) -> io::Result<File> {
    open_with(File::options().read(true), path)
}

/// Opens a file as `options` say.
pub fn open_with(options: &OpenOptions, path: &Path) -> io::Result<File> {
    retry(TO_OPEN, || options.open(path))
}

/// Renames `from` over `to`.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    retry(TO_CHANGE, || fs::rename(from, to)).map_err(|error| true_cause(error, to))
}

/// Deletes a file.
pub fn remove_file(path: &Path) -> io::Result<()> {
    retry(TO_CHANGE, || fs::remove_file(path)).map_err(|error| true_cause(error, path))
}

fn retry<T>(patience: Patience, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let mut waited = Duration::ZERO;
    loop {
        match attempt() {
            Err(error) if is_busy(&error) && waited < patience.busy => {}
            Err(error) if is_denied(&error) && waited < patience.denied => {}
            result => return result,
        }
        let pause = (waited / 2).clamp(Duration::from_millis(1), Duration::from_millis(100));
        thread::sleep(pause);
        waited += pause;
    }
}

/// Windows also denies access to a file that is being deleted, and to a rename over an open file.
fn is_denied(error: &io::Error) -> bool {
    cfg!(windows) && error.raw_os_error() == Some(ACCESS_DENIED)
}

/// Tells a file that is open from one that is protected, by asking to have it alone.
fn true_cause(error: io::Error, path: &Path) -> io::Error {
    let mut options = File::options();
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0);
    let probe = is_denied(&error).then(|| options.read(true).open(path).err());
    probe.flatten().filter(is_busy).unwrap_or(error)
}
