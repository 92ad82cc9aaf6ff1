//! Where the results of a cook came from and, under `--recheck`, which cached ones were wrong.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use super::{
    Tier,
    record::{JobRecord, Record},
};
use crate::{
    Error,
    files::Digest,
    messages::{Diagnostic, Level},
};

/// One is shared by all platforms of a cook.
#[derive(Default)]
pub(crate) struct Audit {
    /// Whether cached results are only compared with, and never taken.
    pub is_recheck: bool,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    /// Where each job's result first came from; `None` if the job ran.
    jobs: HashMap<Digest, Option<Tier>>,
    /// Where the imports that this cook has copied into the local cache came from, by their keys.
    adopted: HashMap<Digest, Tier>,
    /// Under `--recheck`, the results that the stores have for the jobs that are about to run.
    doubted: HashMap<Digest, Vec<(Tier, JobRecord)>>,
    wrong_jobs: HashMap<Digest, Vec<Tier>>,
    /// Sources and their parts that have not been reported yet.
    wrong_assets: BTreeSet<(String, String, Tier)>,
}

impl Audit {
    pub fn new(is_recheck: bool) -> Self {
        Self { is_recheck, ..Self::default() }
    }

    /// Whether a job's result from `tier` is to be used. Either way it is noted.
    pub(super) fn takes_job(&self, key: Digest, tier: Tier, result: &JobRecord) -> bool {
        let mut findings = self.findings.lock();
        // Even a recheck need not run a job that several sources share for each of them.
        let has_run = tier == Tier::Local && findings.jobs.contains_key(&key);
        if self.is_recheck && !has_run {
            findings.doubted.entry(key).or_default().push((tier, result.clone()));
            return false;
        }
        findings.jobs.entry(key).or_insert(Some(tier));
        true
    }

    /// Notes that a job has run, and which stored results it has proved wrong.
    pub fn note_run(&self, key: Digest, result: &JobRecord) {
        let mut findings = self.findings.lock();
        findings.jobs.insert(key, None);
        for (tier, stored) in findings.doubted.remove(&key).unwrap_or_default() {
            if (stored.blob, &stored.warnings) != (result.blob, &result.warnings) {
                findings.wrong_jobs.entry(key).or_default().push(tier);
            }
        }
    }

    pub fn tier_of_job(&self, key: Digest) -> Option<Tier> {
        *self.findings.lock().jobs.get(&key)?
    }

    /// Where an import that was found in `tier` came from. One in the local cache may have been fetched
    /// for an earlier platform.
    pub(super) fn first_tier_of_import(&self, key: Digest, tier: Tier) -> Tier {
        let adopted = &mut self.findings.lock().adopted;
        if tier != Tier::Local {
            adopted.insert(key, tier);
        }
        adopted.get(&key).copied().unwrap_or(tier)
    }

    /// Notes the assets of an import whose jobs had wrong results. A job that makes no asset counts
    /// for the source.
    pub fn compare_jobs(&self, source: &str, record: &Record) {
        let assets = record.assets.iter();
        let parts = assets.filter_map(|asset| Some((asset.job.as_ref()?.key, &*asset.part)));
        let parts: HashMap<_, _> = parts.collect();
        let findings = &mut *self.findings.lock();
        for job in &record.jobs {
            let part = parts.get(&job.key).copied().unwrap_or_default();
            let tiers = findings.wrong_jobs.get(&job.key).into_iter().flatten();
            let wrong = tiers.map(|&tier| (source.into(), part.into(), tier));
            findings.wrong_assets.extend(wrong);
        }
    }

    /// Notes the assets in which `cached` differs from `cooked`. Returns whether the two agree.
    pub fn compare_imports(
        &self,
        source: &str,
        cooked: &Record,
        cached: &Record,
        tier: Tier,
    ) -> bool {
        let assets = cooked.assets.iter().chain(&cached.assets);
        let mut parts: Vec<&str> = assets.map(|asset| &*asset.part).collect();
        parts.retain(|part| {
            let pair = cooked.asset(part).zip(cached.asset(part));
            !pair.is_some_and(|(cooked, cached)| cooked.is_same(cached))
        });
        let says_the_same =
            cooked.warnings == cached.warnings && cooked.requests == cached.requests;
        if parts.is_empty() && !says_the_same {
            parts.push("");
        }
        let wrong = parts.iter().map(|&part| (source.into(), part.into(), tier));
        self.findings.lock().wrong_assets.extend(wrong);
        parts.is_empty()
    }

    /// A warning for each wrong result that has been found since the last call.
    pub fn take_warnings(&self, can_write_shared: bool) -> Vec<Diagnostic> {
        let wrong = std::mem::take(&mut self.findings.lock().wrong_assets);
        let warnings = wrong.into_iter().map(|(source, part, tier)| {
            let place = tier.name();
            let outcome = if tier == Tier::Shared && !can_write_shared {
                "it stays there until `--recheck` runs with the right to write"
            } else {
                "it has been replaced"
            };
            let message = format!("{place} had another result for \"{source}{part}\"; {outcome}");
            let warning = Error::new("cache-mismatch", message).help(
                "textures from another family of CPUs differ harmlessly; otherwise look for an \
                 importer that changed without a new version, or a writer that is not to be trusted",
            );
            Diagnostic::new(Level::Warning, source, warning)
        });
        warnings.collect()
    }
}
