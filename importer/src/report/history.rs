//! What only the last cook knows: times, warnings, and the sources that were read or left out.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lodestone_formats::index::Entry;
use serde::Serialize;

use crate::{
    Result,
    cache::Cache,
    config::{Config, Platform},
    disk,
    plan::{Input, record::JobRecord},
    state::State,
};

/// How many of the slowest jobs are listed.
const MOST_JOBS: usize = 2000;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct History {
    /// The slowest first.
    jobs: Vec<Job>,
    /// For each kind of job, how many there are and their seconds in all.
    job_totals: BTreeMap<String, (usize, f64)>,
    warnings: Vec<Warning>,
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
struct Job {
    kind: String,
    /// The asset that it made, or else its source.
    name: String,
    seconds: f64,
}

#[derive(Serialize)]
struct Warning {
    code: String,
    source: String,
    message: String,
}

/// The history, and for each of `entries` the length of its source's name.
pub(super) fn read(
    config: &Config,
    platform: &Platform,
    entries: &[Entry<'_>],
    on_wait: impl FnOnce(),
) -> Result<(Option<History>, Vec<Option<usize>>)> {
    let mut source_lens = vec![None; entries.len()];
    if !config.cache.is_dir() {
        return Ok((None, source_lens));
    }
    let _lock = disk::lock_folder(&config.cache, on_wait)?;
    let state = State::load(&config.cache);
    let Some(summary) = state.summary(&platform.name) else {
        return Ok((None, source_lens));
    };
    let warnings = summary.warnings.iter().map(|(source, warning)| Warning {
        code: warning.code.clone(),
        source: source.clone(),
        message: warning.message.clone(),
    });
    let mut history = History {
        warnings: warnings.collect(),
        skipped: summary.skipped.clone(),
        ..History::default()
    };

    let cache = Cache::open(&config.cache)?;
    let mut by_content = Vec::new();
    let mut seen_jobs = HashSet::new();
    for (source, entry) in state.all_entries(&platform.name) {
        let record = &entry.record;
        let mut first_shipped = None;
        for asset in &record.assets {
            let name = format!("{source}{}", asset.part);
            if let Ok(rank) = entries.binary_search_by(|entry| entry.name.cmp(&name)) {
                source_lens[rank] = Some(source.len());
                first_shipped.get_or_insert(rank);
            }
        }
        for (input, _) in &record.inputs {
            if let Input::File(name) = input
                && *name != source
            {
                history.read.insert(name.clone());
            }
        }

        let parts = record.assets.iter().rev();
        let parts: BTreeMap<_, _> = parts.map(|it| (it.blob.hash, it.part.as_str())).collect();
        for key in record.jobs.iter().map(|job| job.key) {
            let job = seen_jobs.insert(key).then(|| cache.get_record(key));
            if let Some(JobRecord {
                name, micros, blob, ..
            }) = job.flatten()
            {
                let part = parts.get(&blob.hash).copied().unwrap_or_default();
                history.add_job(name, format!("{source}{part}"), micros as f64 / 1e6);
            }
        }
        if let Some(rank) = first_shipped {
            by_content.push((entry.origin(&source).content, rank));
        } else if platform.roots.is_some() {
            let bytes = record.assets.iter().map(|asset| asset.blob.len).sum();
            history.left_out.push((source, bytes));
        }
    }
    by_content.sort_unstable();
    let groups = by_content.chunk_by(|a, b| a.0 == b.0);
    let groups = groups.filter(|group| group.len() > 1);
    let groups = groups.map(|group| group.iter().map(|&(_, rank)| rank).collect());
    history.same_files = groups.collect();
    history.jobs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    history.jobs.truncate(MOST_JOBS);
    Ok((Some(history), source_lens))
}

impl History {
    fn add_job(&mut self, kind: String, name: String, seconds: f64) {
        // The result of a whole import may have come from elsewhere, with nothing known of its jobs.
        if kind.is_empty() {
            return;
        }
        let total = self.job_totals.entry(kind.clone()).or_default();
        *total = (total.0 + 1, total.1 + seconds);
        self.jobs.push(Job {
            kind,
            name,
            seconds,
        });
    }
}
