//! What a cook has to say when it is done.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use crate::{
    config::Quality, files::Digest, link::Linked, messages::Diagnostic, publish::Outcome,
    resources::Progress, store::Transferred,
};

/// The result of a cook. `cook --json` prints it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Imports and jobs that really ran.
    pub cooked: usize,
    /// Imports and jobs whose result was known.
    pub cached: usize,
    /// Files with an error. Errors that concern no one file count as one.
    pub failed: usize,
    /// The textures and meshes among the jobs that ran.
    pub encoded: Encoded,
    /// Errors and warnings, each once however many platforms have it.
    pub diagnostics: Vec<Diagnostic>,
    /// How many files of each extension were neither cooked nor read by another source.
    pub skipped: BTreeMap<String, usize>,
    /// What became of each platform.
    pub platforms: Vec<PlatformReport>,
    /// What came from and went to the shared cache, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<Transferred>,
    /// A shard's share. It publishes nothing, so it reports no platforms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardReport>,
}

/// How the jobs were split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ShardReport {
    /// The jobs that fell to this shard, cached or not.
    pub jobs: usize,
    /// The jobs of all shards. Shards that differ in this had different sources or settings.
    pub of_jobs: usize,
}

/// How many textures and meshes were encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Encoded {
    /// Jobs with the [name](crate::Job::NAME) `texture`.
    pub texture: usize,
    /// Jobs with the name `mesh`.
    pub mesh: usize,
}

/// What became of one platform.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlatformReport {
    /// The platform's name.
    pub name: String,
    /// Whether it has a new build.
    pub outcome: Outcome,
    /// The assets in its build; zero if it failed.
    pub assets: usize,
    /// The size of its build on disk; zero if it failed.
    pub bytes: u64,
    /// With `keep_going`, the assets that cooked and are not in its build, because they need one
    /// that failed.
    #[serde(skip_serializing_if = "is_zero")]
    pub left_out: usize,
    /// What its build has in common with the base, if one was used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Reused>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// How much of a build is as it was shipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reused {
    /// The assets whose blob the base has.
    pub assets: usize,
    /// The size of those blobs, uncompressed.
    pub bytes: u64,
    /// The size of all blobs, uncompressed.
    pub of_bytes: u64,
    /// The quality of the base, at which the platform was cooked.
    pub quality: Quality,
}

impl Report {
    /// The report of a cook that could not start.
    pub fn of_failure(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        let mut report = Self::default();
        report.diagnostics.extend(diagnostics);
        report.finish(&Progress::default());
        report
    }

    /// Whether every platform is cooked and published.
    pub fn is_success(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
            && self.platforms.iter().all(|platform| platform.outcome != Outcome::Failed)
    }

    /// Takes the counts, removes repeated diagnostics and puts errors last, where they are seen.
    pub(super) fn finish(&mut self, progress: &Progress) {
        (self.cooked, self.cached) = (progress.cooked(), progress.cached());
        self.encoded =
            Encoded { texture: progress.jobs_named("texture"), mesh: progress.jobs_named("mesh") };
        let mut seen = HashSet::new();
        self.diagnostics.retain(|one| seen.insert((one.source().to_owned(), one.message())));
        self.diagnostics.sort_by(|a, b| (a.level(), a.source()).cmp(&(b.level(), b.source())));
        let errors = self.diagnostics.iter().filter(|one| one.is_error());
        self.failed = errors.map(Diagnostic::source).collect::<BTreeSet<_>>().len();
    }
}

/// How much of a manifest has the blobs of a shipped build.
pub(super) fn reused(
    manifest: &[Linked<'_>],
    shipped: &HashSet<Digest>,
    quality: Quality,
) -> Reused {
    let blobs = || manifest.iter().map(|asset| asset.record.blob);
    let kept = blobs().filter(|blob| shipped.contains(&blob.hash));
    let distinct: HashMap<_, _> = blobs().map(|blob| (blob.hash, blob.len)).collect();
    let distinct_kept = distinct.iter().filter(|(hash, _)| shipped.contains(hash));
    Reused {
        assets: kept.count(),
        bytes: distinct_kept.map(|(_, len)| len).sum(),
        of_bytes: distinct.values().sum(),
        quality,
    }
}
