//! Chooses what a build's provenance says.
//!
//! The file may reach players. A source whose record could tell them more than the build does gets
//! no row: it is imported again, and only its jobs are answered from the base.

use std::borrow::Cow;

use crate::{
    config::Quality,
    link::Linked,
    plan::Plan,
    store::{
        Observed,
        record::{AssetRecord, JobUse, Record},
        shipped::provenance::{Provenance, Row},
    },
};

/// The file for a manifest: a function of sources and settings, like the rest of the build.
pub(crate) fn provenance_of(plan: &Plan<'_>, manifest: &[Linked<'_>], quality: Quality) -> Vec<u8> {
    let mut made = Provenance { quality, imports: Vec::new(), other_jobs: Vec::new() };
    // A copy of the source is the same on every machine, and costs nothing to make again.
    let cooked = plan.done().filter(|(name, entry)| {
        entry.record.assets.iter().any(|asset| asset.blob.hash != entry.origin(name).content)
    });
    let mut shipped: Option<foldhash::HashSet<(&str, &str)>> = None;
    for (name, entry) in cooked {
        let shipped = shipped.get_or_insert_with(|| {
            manifest.iter().map(|asset| (asset.source, &*asset.record.part)).collect()
        });
        let is_shipped = |asset: &&AssetRecord| shipped.contains(&(name, &*asset.part));
        let assets = || entry.record.assets.iter().filter(is_shipped);
        if assets().count() < entry.record.assets.len() || may_quote_a_path(&entry.record) {
            made.other_jobs.extend(assets().filter_map(AssetRecord::job_result));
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
    made.to_bytes()
}

/// Whether a record may hold a path from an author's machine, which is in no source's name: as a
/// look-up that found nothing, or in a warning.
fn may_quote_a_path(record: &Record) -> bool {
    let mut answers = record.inputs.iter().map(|(_, answer)| answer);
    let mut warnings = record.warnings.iter();
    answers.any(|answer| *answer == Observed::Absent)
        || warnings.any(|warning| warning.message.contains(['/', '\\']))
}
