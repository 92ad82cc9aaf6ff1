//! The file `provenance` in a platform's folder, which says what each blob was made from.
//!
//! It is a magic, the hash of the rest, the version of the records, and a [`Provenance`].
//! A row stays true whichever index is live, because it names its blobs by hash. So the file needs
//! no place in a patch, and need not change in the same step as the build.
//!
//! The file may reach players. A source whose record could tell them more than the build does gets
//! no row: it is imported again, and only its jobs are answered from the base.

use std::{borrow::Cow, fs, io, path::Path};

use lodestone_formats::FormatError;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Quality, Result, built,
    content::Digest,
    disk::{self, Durability},
    link::Linked,
    plan::{
        Observed, Plan,
        record::{self, AssetRecord, JobRecord, JobUse, Record},
    },
    scan::Stat,
};

pub(crate) const FILE_NAME: &str = "provenance";
const MAGIC: [u8; 8] = *b"LODE-PRV";
const VERSION: [u8; 4] = record::VERSION.to_le_bytes();

#[derive(Serialize, Deserialize)]
pub(super) struct Provenance<'a> {
    pub quality: Quality,
    pub imports: Vec<Row<'a>>,
    /// The jobs behind the shipped assets of the sources that have no row.
    pub other_jobs: Vec<(Digest, JobRecord)>,
}

/// One import.
#[derive(Serialize, Deserialize)]
pub(super) struct Row<'a> {
    pub name: Cow<'a, str>,
    pub stamp: u64,
    pub content: Digest,
    pub record: Cow<'a, Record>,
}

/// The file for a manifest: a function of sources and settings, like the rest of the build.
pub(crate) fn encode(plan: &Plan<'_>, manifest: &[Linked<'_>], quality: Quality) -> Vec<u8> {
    let mut made = Provenance {
        quality,
        imports: Vec::new(),
        other_jobs: Vec::new(),
    };
    // A copy of the source is the same on every machine, and costs nothing to make again.
    let cooked = plan.done().filter(|(name, entry)| {
        let mut assets = entry.record.assets.iter();
        assets.any(|asset| asset.blob.hash != entry.origin(name).content)
    });
    let mut shipped: Option<foldhash::HashSet<(&str, &str)>> = None;
    for (name, entry) in cooked {
        let shipped = shipped.get_or_insert_with(|| {
            let assets = manifest.iter();
            assets.map(|it| (it.source, &*it.record.part)).collect()
        });
        let is_shipped = |asset: &&AssetRecord| shipped.contains(&(name, &*asset.part));
        let assets = || entry.record.assets.iter().filter(is_shipped);
        if assets().count() < entry.record.assets.len() || may_quote_a_path(&entry.record) {
            made.other_jobs
                .extend(assets().filter_map(AssetRecord::job_result));
            continue;
        }
        let mut record = Cow::Borrowed(&entry.record);
        // A world has many small steps for each chunk, whose results are in no build.
        if !record.jobs.iter().all(JobUse::is_shared) {
            record.to_mut().jobs.retain(JobUse::is_shared);
        }
        let origin = entry.origin(name);
        made.imports.push(Row {
            name: name.into(),
            stamp: origin.stamp,
            content: origin.content,
            record,
        });
    }
    let file = postcard::to_extend(&made, [&MAGIC[..], &[0; 32], &VERSION].concat());
    let mut file = file.expect("the engine's types serialize");
    let (hash, body) = file[MAGIC.len()..].split_at_mut(32);
    hash.copy_from_slice(&Digest::of(body).0);
    file
}

/// Whether a record may hold a path from an author's machine, which is in no source's name: as a
/// look-up that found nothing, or in a warning.
fn may_quote_a_path(record: &Record) -> bool {
    let mut answers = record.inputs.iter().map(|(_, answer)| answer);
    let mut warnings = record.warnings.iter();
    answers.any(|answer| *answer == Observed::Absent)
        || warnings.any(|it| it.message.contains(['/', '\\']))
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
pub(super) fn read(folder: &Path) -> Result<Option<Provenance<'static>>> {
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
