//! What only the last cook knows: times, warnings, and the sources that were read or left out.

use std::collections::{BTreeMap, BTreeSet};

use lodestone_engine::{History, JobTime, Result};
use lodestone_formats::index::Entry;
use serde::Serialize;

/// How many of the slowest jobs are listed.
const MOST_JOBS: usize = 2000;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CookHistory {
    /// The slowest first.
    jobs: Vec<JobTime>,
    /// For each kind of job, how many there are and their seconds in all.
    job_totals: BTreeMap<String, (usize, f64)>,
    warnings: Vec<WarningRow>,
    /// Sources of which no root reaches any asset, with their uncompressed size.
    left_out: Vec<(String, u64)>,
    /// Groups of sources with the same bytes, each as the rank of its first asset.
    same_files: Vec<Vec<usize>>,
    /// Files that the import of another source read.
    read: BTreeSet<String>,
    /// How many files of each extension no importer took.
    skipped: BTreeMap<String, usize>,
}

#[derive(Serialize)]
struct WarningRow {
    code: String,
    source: String,
    message: String,
}

impl CookHistory {
    /// Also gives each of `entries` the length of its source's name, in `source_lens`.
    pub fn new(
        cook: &History<'_>,
        entries: &[Entry<'_>],
        source_lens: &mut [Option<usize>],
        on_wait: impl FnOnce(),
    ) -> Result<Self> {
        let warnings = cook.warnings().map(|warning| WarningRow {
            code: warning.code().into(),
            source: warning.source().into(),
            message: warning.cause().into(),
        });
        let mut facts =
            Self { warnings: warnings.collect(), skipped: cook.skipped(), ..Self::default() };

        let mut by_content = BTreeMap::<_, Vec<_>>::new();
        for import in cook.imports() {
            let source = import.source();
            let rank_of = |name: &str| entries.binary_search_by(|entry| entry.name.cmp(name)).ok();
            let ranks: Vec<_> = import.assets().filter_map(|(name, _)| rank_of(&name)).collect();
            for &rank in &ranks {
                source_lens[rank] = Some(source.len());
            }
            if let Some(&first) = ranks.first() {
                let hash = *import.source_hash().as_bytes();
                by_content.entry(hash).or_default().push(first);
            } else if cook.has_roots() {
                let bytes = import.assets().map(|(_, len)| len).sum();
                facts.left_out.push((source.into(), bytes));
            }
            let others = import.files_read().filter(|&name| name != source);
            facts.read.extend(others.map(String::from));
        }
        facts.same_files = by_content.into_values().filter(|same| same.len() > 1).collect();
        facts.same_files.iter_mut().for_each(|same| same.sort_unstable());

        for job in cook.job_times(on_wait)? {
            let (count, total) = facts.job_totals.entry(job.kind.clone()).or_default();
            (*count, *total) = (*count + 1, *total + job.seconds);
            facts.jobs.push(job);
        }
        facts.jobs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        facts.jobs.truncate(MOST_JOBS);
        Ok(facts)
    }
}
