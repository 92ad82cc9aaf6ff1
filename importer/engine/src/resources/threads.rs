//! Starts threads, and keeps a panic on one from ending the cook.

use std::{
    fmt::Display,
    panic::{self, AssertUnwindSafe},
};

use lodestone_formats::messages::panic_text;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// Parsers recurse, and some files nest deeply.
pub(crate) const STACK_SIZE: usize = 16 << 20;

/// A pool of `count` threads, or of one for each core if that is 0.
pub(crate) fn pool(name: &'static str, count: usize) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new()
        .num_threads(count)
        .thread_name(move |number| format!("{name}-{number}"))
        .stack_size(STACK_SIZE);
    builder.build().map_err(cannot_start)
}

pub(crate) fn cannot_start(error: impl Display) -> Error {
    Error::new("io", format!("cannot start a thread: {error}")).help("pass a lower `--jobs`")
}

/// Turns a panic into the failure of one source.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = format!("the importer panicked: {}", panic_text(&*payload));
        Err(Error::new("importer-panic", message)
            .help("this is a bug in the importer; please report it with this file"))
    })
}
