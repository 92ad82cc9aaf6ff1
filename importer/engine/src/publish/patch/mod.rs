//! Compares two builds, writes the patch between them and applies one to a folder.

mod apply;
mod diff;

use std::{
    io::{Seek, Write},
    path::Path,
};

use lodestone_formats::patch::{self, PREAMBLE_LEN};

pub use self::{apply::apply, diff::Diff};
use crate::{
    Result,
    files::{
        Build,
        disk::{self, Durability},
    },
    messages::IoContext,
};

/// Writes the patch from `old` to `new`, and returns its length.
pub fn write(old: &Build, new: &Build, path: &Path) -> Result<u64> {
    old.check_index()?;
    new.check_index()?;
    let mut len = PREAMBLE_LEN as u64;
    disk::replace_with(path, Durability::Synced, |file| {
        file.write_all(&[0; PREAMBLE_LEN]).or_cannot("write", path)?;
        let preamble = patch::make(
            old.index(),
            new.index(),
            |entry| new.stored(entry),
            |bytes| {
                len += bytes.len() as u64;
                file.write_all(bytes).or_cannot("write", path)
            },
        )?;
        let written = file.rewind().and_then(|()| file.write_all(&preamble));
        written.or_cannot("write", path)
    })?;
    Ok(len)
}
