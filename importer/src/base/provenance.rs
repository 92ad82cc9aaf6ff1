//! The file `provenance` in a platform's folder, which says what each blob was made from.
//!
//! It is a magic, the hash of the rest, the version of the records, and a [`Row`] for each source.
//! A row stays true whichever index is live, because it names its blobs by hash. So the file needs
//! no place in a patch, and need not change in the same step as the build.

use std::{borrow::Cow, collections::HashSet, fs, io, path::Path};

use lodestone_formats::FormatError;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result, built,
    content::Digest,
    disk::{self, Durability},
    link::Linked,
    plan::{
        Plan,
        record::{self, JobUse, Record},
    },
    scan::Stat,
};

pub(crate) const FILE_NAME: &str = "provenance";
const MAGIC: [u8; 8] = *b"LODE-PRV";
const VERSION: [u8; 4] = record::VERSION.to_le_bytes();

/// One import.
#[derive(Serialize, Deserialize)]
pub(super) struct Row<'a> {
    pub name: Cow<'a, str>,
    pub stamp: u64,
    pub content: Digest,
    pub record: Cow<'a, Record>,
}

/// The file for a manifest: a function of sources and settings, like the rest of the build.
pub(crate) fn encode(plan: &Plan<'_>, manifest: &[Linked<'_>]) -> Vec<u8> {
    let rows = plan.done().filter_map(|(name, entry)| {
        let origin = entry.origin(name);
        // A copy of the source is the same on every machine, and costs nothing to make again.
        let mut assets = entry.record.assets.iter();
        assets.find(|asset| asset.blob.hash != origin.content)?;
        let mut record = Cow::Borrowed(&entry.record);
        // A world has many small steps for each chunk, whose results are in no build.
        if !record.jobs.iter().all(JobUse::is_shared) {
            record.to_mut().jobs.retain(JobUse::is_shared);
        }
        Some(Row {
            name: name.into(),
            stamp: origin.stamp,
            content: origin.content,
            record,
        })
    });
    let mut rows: Vec<_> = rows.collect();
    if !rows.is_empty() {
        let shipped: HashSet<_, foldhash::fast::RandomState> =
            manifest.iter().map(|asset| asset.source).collect();
        rows.retain(|row| shipped.contains(&*row.name));
    }
    let file = postcard::to_extend(&rows, [&MAGIC[..], &[0; 32], &VERSION].concat());
    let mut file = file.expect("the engine's types serialize");
    let (hash, body) = file[MAGIC.len()..].split_at_mut(32);
    hash.copy_from_slice(&Digest::of(body).0);
    file
}

/// Makes `file` the folder's provenance. The caller holds the folder's lock.
pub(crate) fn write(folder: &Path, file: &[u8]) -> Result<()> {
    let path = folder.join(FILE_NAME);
    let is_same = stat(folder).is_some_and(|stat| stat.len == file.len() as u64)
        && fs::read(&path).is_ok_and(|old| old == file);
    match is_same {
        true => Ok(()),
        false => disk::replace(&path, &[file], Durability::Disposable),
    }
}

pub(crate) fn stat(folder: &Path) -> Option<Stat> {
    Stat::of_path(&folder.join(FILE_NAME))
}

/// Checks that the folder's provenance is there and whole, whichever importer wrote it.
pub(crate) fn verify(folder: &Path) -> Result<()> {
    read(folder).map(drop)
}

/// `None` if the rows are of another version.
pub(super) fn read(folder: &Path) -> Result<Option<Vec<Row<'static>>>> {
    let path = folder.join(FILE_NAME);
    let damaged = |cause| built::damaged(&path, FormatError::damaged(cause));
    let file = fs::read(&path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => damaged("the file is missing"),
        _ => Error::io("read", &path, &error),
    })?;
    let parts = file
        .strip_prefix(&MAGIC)
        .and_then(<[u8]>::split_first_chunk);
    let whole = parts.filter(|(hash, body)| **hash == Digest::of(body).0);
    let (_, body) = whole.ok_or_else(|| damaged("its content does not have its hash"))?;
    let rows = body.strip_prefix(&VERSION).map(postcard::from_bytes);
    rows.transpose()
        .map_err(|_| damaged("its rows are invalid"))
}
