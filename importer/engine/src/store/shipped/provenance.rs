//! The file `provenance` in a platform's folder, which says what each blob was made from.
//!
//! It is a magic, the hash of the rest, the version of the records, and a [`Provenance`].
//! A row stays true whichever index is live, because it names its blobs by hash. So the file needs
//! no place in a patch, and need not change in the same step as the build.
//!
//! Both of its lists are in the order of folders, so a cook can take each unchanged folder's [`Piece`]
//! from the last file without decoding it.

use std::{borrow::Cow, fs, io, path::Path};

use lodestone_formats::FormatError;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    config::Quality,
    files::{
        Digest, Stat, build,
        disk::{self, Durability, PROVENANCE},
    },
    store::record::{self, JobRecord, Record},
};

const MAGIC: [u8; 8] = *b"LODE-PRV";
const VERSION: [u8; 4] = record::VERSION.to_le_bytes();

#[derive(Deserialize)]
pub(crate) struct Provenance<'a> {
    pub quality: Quality,
    pub imports: Vec<Row<'a>>,
    /// The jobs behind the shipped assets of the sources that have no row.
    pub other_jobs: Vec<(Digest, JobRecord)>,
}

/// One import.
#[derive(Serialize, Deserialize)]
pub(crate) struct Row<'a> {
    pub name: Cow<'a, str>,
    pub stamp: u64,
    pub content: Digest,
    pub record: Cow<'a, Record>,
}

/// One folder's part of the two lists.
pub(crate) struct Piece<'a> {
    pub extent: Extent,
    lists: [Cow<'a, [u8]>; 2],
}

/// For each list of a [`Piece`], the number of its items and of their bytes.
pub(crate) type Extent = [(usize, usize); 2];

impl Piece<'_> {
    pub fn new(imports: &[Row<'_>], other_jobs: &[(Digest, JobRecord)]) -> Self {
        let lists =
            [imports.iter().fold(Vec::new(), append), other_jobs.iter().fold(Vec::new(), append)];
        let extent = [(imports.len(), lists[0].len()), (other_jobs.len(), lists[1].len())];
        Self { extent, lists: lists.map(Cow::Owned) }
    }
}

/// The file that holds `pieces`.
pub(crate) fn join(quality: Quality, pieces: &[Piece<'_>]) -> Vec<u8> {
    let mut file = append([&MAGIC[..], &[0; 32], &VERSION].concat(), &quality);
    for list in 0..2 {
        let (count, len) = pieces.iter().fold((0, 0), |(count, len), piece| {
            (count + piece.extent[list].0, len + piece.extent[list].1)
        });
        file = append(file, &count);
        file.reserve(len + 16);
        pieces.iter().for_each(|piece| file.extend_from_slice(&piece.lists[list]));
    }
    let (hash, body) = file[MAGIC.len()..].split_at_mut(32);
    hash.copy_from_slice(&Digest::on_pool(body).0);
    file
}

/// The pieces with these extents that [`join`] made `file` of; `None` if it is damaged.
pub(crate) fn split<'f>(file: &'f [u8], extents: &[Extent]) -> Option<Vec<Piece<'f>>> {
    let body = checked_body(file)?.strip_prefix(&VERSION)?;
    let (_, mut rest) = postcard::take_from_bytes::<Quality>(body).ok()?;
    let pieces = extents.iter().map(|&extent| Piece { extent, lists: Default::default() });
    let mut pieces: Vec<_> = pieces.collect();
    for list in 0..2 {
        (_, rest) = postcard::take_from_bytes::<usize>(rest).ok()?;
        for piece in &mut pieces {
            piece.lists[list] = rest.split_off(..piece.extent[list].1)?.into();
        }
    }
    rest.is_empty().then_some(pieces)
}

fn append(bytes: Vec<u8>, value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("the engine's types serialize")
}

/// What follows the hash, if it has that hash.
fn checked_body(file: &[u8]) -> Option<&[u8]> {
    let (hash, body) = file.strip_prefix(&MAGIC)?.split_first_chunk()?;
    (*hash == Digest::on_pool(body).0).then_some(body)
}

/// Makes `file` the folder's provenance. The caller holds the folder's lock.
pub(crate) fn write(folder: &Path, file: &[u8]) -> Result<()> {
    let path = folder.join(PROVENANCE);
    let is_same = stat(folder).is_some_and(|stat| stat.len == file.len() as u64)
        && fs::read(&path).is_ok_and(|old| old == file);
    if is_same { Ok(()) } else { disk::replace(&path, &[file], Durability::Disposable) }
}

pub(crate) fn stat(folder: &Path) -> Option<Stat> {
    Stat::of_path(&folder.join(PROVENANCE))
}

/// `None` if the rows are of another version.
pub(crate) fn read(folder: &Path) -> Result<Option<Provenance<'static>>> {
    let path = folder.join(PROVENANCE);
    let damaged = |cause| build::damaged(&path, FormatError::damaged(cause));
    let file = fs::read(&path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => damaged("the file is missing"),
        _ => Error::io("read", &path, &error),
    })?;
    let body = checked_body(&file).ok_or_else(|| damaged("its content does not have its hash"))?;
    let rows = body.strip_prefix(&VERSION).map(postcard::from_bytes);
    rows.transpose().map_err(|_| damaged("its rows are invalid"))
}
