//! Chooses what a build's provenance says.
//!
//! The file may reach players. A source whose record could tell them more than the build does gets
//! no row: it is imported again, and only its jobs are answered from the base.

use std::{borrow::Cow, collections::HashMap, path::Path};

use lodestone_formats::{AssetId, Index};
use rayon::prelude::*;

use crate::{
    Result,
    config::Quality,
    files::disk,
    plan::{FolderPlan, Plan},
    scan::Tree,
    store::{
        Observed,
        record::{AssetRecord, JobUse, Record},
        shipped::provenance::{self, Extent, Piece, Row},
    },
};

/// The prefix of each folder that has any rows in a provenance, with how much of the file they are.
pub(crate) type Extents = Vec<(String, Extent)>;

/// Writes the provenance of the build in `folder`: a function of sources and settings, like the rest.
///
/// `index` says which of the plan's assets ship, unless all do. With the extents of the `last` file,
/// only the folders that have changed are looked at. Call it on the cook's pool.
pub(crate) fn write_provenance(
    folder: &Path,
    (tree, plan): (&Tree, &Plan<'_>),
    quality: Quality,
    index: Option<&Index>,
    last: Option<&Extents>,
) -> Result<Extents> {
    let last_file = last.and_then(|_| disk::read(&folder.join(disk::PROVENANCE)).ok());
    let mut last_pieces = last.zip(last_file.as_ref()).and_then(|(last, file)| {
        let (prefixes, extents): (Vec<_>, Vec<_>) = last.iter().map(|(a, b)| (&**a, *b)).unzip();
        Some(HashMap::<_, _>::from_iter(
            prefixes.into_iter().zip(provenance::split(file, &extents)?),
        ))
    });
    let pieces = (0..tree.folders.len()).into_par_iter().map(|position| {
        let is_made = last_pieces.is_none() || plan.has_changed(position);
        is_made.then(|| Ok(piece_of(plan.folder(position)?, index))).transpose()
    });
    let made: Vec<Option<Piece<'_>>> = pieces.collect::<Result<_>>()?;

    let (mut pieces, mut extents) = (Vec::new(), Vec::new());
    for (source_folder, made) in tree.folders.iter().zip(made) {
        let piece = made.or_else(|| last_pieces.as_mut()?.remove(&*source_folder.prefix));
        if let Some(piece) = piece.filter(|piece| piece.extent != Extent::default()) {
            extents.push((source_folder.prefix.clone(), piece.extent));
            pieces.push(piece);
        }
    }
    provenance::write(folder, &provenance::join(quality, &pieces))?;
    Ok(extents)
}

fn piece_of(folder: &FolderPlan<'_>, index: Option<&Index>) -> Piece<'static> {
    let (mut imports, mut other_jobs) = (Vec::new(), Vec::new());
    // A copy of the source is the same on every machine, and costs nothing to make again.
    let cooked = folder.done().filter(|(name, entry)| {
        entry.record.assets.iter().any(|asset| asset.blob.hash != entry.origin(name).content)
    });
    for (name, entry) in cooked {
        let is_shipped = |asset: &&AssetRecord| {
            let id = || AssetId::of(&format!("{name}{}", asset.part));
            index.is_none_or(|index| index.position(id()).is_some())
        };
        let assets = || entry.record.assets.iter().filter(is_shipped);
        if assets().count() < entry.record.assets.len() || may_quote_a_path(&entry.record) {
            other_jobs.extend(assets().filter_map(AssetRecord::job_result));
            continue;
        }
        let mut record = Cow::Borrowed(&entry.record);
        // A world has many small steps for each chunk, whose results are in no build.
        if !record.jobs.iter().all(JobUse::is_shared) {
            record.to_mut().jobs.retain(JobUse::is_shared);
        }
        let origin = entry.origin(name);
        imports.push(Row {
            name: name.into(),
            stamp: origin.stamp,
            content: origin.content,
            record,
        });
    }
    Piece::new(&imports, &other_jobs)
}

/// Whether a record may hold a path from an author's machine, which is in no source's name: as a
/// look-up that found nothing, or in a warning.
fn may_quote_a_path(record: &Record) -> bool {
    let mut answers = record.inputs.iter().map(|(_, answer)| answer);
    let mut warnings = record.warnings.iter();
    answers.any(|answer| *answer == Observed::Absent)
        || warnings.any(|warning| warning.message.contains(['/', '\\']))
}
