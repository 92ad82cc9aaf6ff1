//! A whole cook, from top to bottom.

mod build;
mod pipeline;
mod report;
mod unused;
mod warnings;

use std::{
    fs,
    num::NonZeroUsize,
    path::Path,
    sync::{Arc, OnceLock},
};

use rayon::{ThreadPool, ThreadPoolBuilder};

pub use pipeline::{CookOptions, Pipeline};
pub use report::{Encoded, Outcome, PlatformReport, Report, Reused, ShardReport, Transferred};
pub(crate) use unused::UnusedSetting;

use crate::{
    Diagnostic, Level, Quality, Result,
    base::provenance,
    cache::Cache,
    config::Platform,
    content::Digest,
    disk,
    error::IoContext,
    gc,
    plan::{self, Audit, Trust},
    progress::Progress,
    publish,
    remote::Remote,
    scan::{self, Snapshot, Stat, Tree},
    state::{State, Summary},
};
use unused::UnusedSoFar;

pub(crate) const WAITING: &str = "waiting for another cook";

fn run(
    pipeline: &Pipeline<'_>,
    options: &CookOptions,
    progress: &Arc<Progress>,
    remote: Option<&Arc<Remote>>,
    report: &mut Report,
) -> Result<()> {
    let platforms = pipeline.selected(&options.platforms)?;
    let config = &pipeline.config;
    let waiting = || progress.begin(WAITING.into());
    let _lock = disk::lock_folder(&config.cache, waiting)?;
    let scanned_at = file_system_time(&config.cache)?;
    let pool = thread_pool(options.jobs)?;

    progress.begin("scanning".into());
    let (tree, mut state) = pool.join(|| scan::scan(config), || State::load(&config.cache));
    let tree = tree?;
    let quality = options.quality.unwrap_or(config.quality);
    let settings = (config.digest, pipeline.registry.fingerprint(), quality);
    let mut cook = Cook {
        pipeline,
        options,
        progress,
        remote,
        key: Digest::of_value(&(settings, tree.digest())),
        tree: &tree,
        pool: Arc::new(pool),
        cache: OnceLock::new(),
        audit: Arc::new(Audit::new(options.recheck)),
        unused: UnusedSoFar::default(),
        quality,
        scanned_at,
    };
    for platform in platforms {
        cook.platform(platform, &mut state, report);
    }
    report.sources = options.is_watching.then(|| Snapshot::of(&tree, scanned_at));
    let remembered = cook.remember(state);
    // Trimming rewrites the cache's files, so nothing may have them open.
    drop(cook);
    if let Some(remote) = remote {
        remote.finish();
    }
    if let Err(error) = gc::trim(config) {
        (report.diagnostics).push(Diagnostic::new(Level::Warning, "", error));
    }
    remembered
}

struct Cook<'a> {
    pipeline: &'a Pipeline<'a>,
    options: &'a CookOptions,
    progress: &'a Arc<Progress>,
    remote: Option<&'a Arc<Remote>>,
    tree: &'a Tree,
    pool: Arc<ThreadPool>,
    /// Opened by the first platform that has work to do.
    cache: OnceLock<Result<Arc<Cache>>>,
    audit: Arc<Audit>,
    unused: UnusedSoFar,
    quality: Quality,
    /// Hashes the settings and all stats.
    key: Digest,
    scanned_at: i64,
}

/// What became of one platform.
struct Cooked {
    summary: Summary,
    outcome: Outcome,
    /// The assets that `--keep-going` left out although they cooked.
    left_out: usize,
    reused: Option<Reused>,
}

impl Cooked {
    fn new(summary: Summary, outcome: Outcome) -> Self {
        Self {
            summary,
            outcome,
            left_out: 0,
            reused: None,
        }
    }
}

impl Cook<'_> {
    fn platform(&mut self, platform: &Platform, state: &mut State, report: &mut Report) {
        let config = &self.pipeline.config;
        let mut diagnostics = warnings::of_folders(config, platform, self.tree);
        if let Some(remote) = self.remote {
            remote.notice_eviction(state, &platform.name);
        }
        let last = state.summary(&platform.name).cloned().unwrap_or_default();
        let cooked = if self.is_idle(platform, &last) {
            self.keep(platform, last.clone(), &mut diagnostics)
        } else {
            let (found, cached) = (diagnostics.len(), self.progress.cached());
            match self.build(platform, state, Trust::Records, &mut diagnostics) {
                Err(error) if error.code() == publish::BLOB_LOST => {
                    diagnostics.truncate(found);
                    self.progress.reset_cached(cached);
                    self.build(platform, state, Trust::Nothing, &mut diagnostics)
                }
                result => result,
            }
        };
        let cooked = cooked.unwrap_or_else(|error| {
            diagnostics.push(Diagnostic::error("", error));
            let summary = Summary {
                key: None,
                shared_with: None,
                unused: Vec::new(),
                ..last
            };
            Cooked::new(summary, Outcome::Failed)
        });

        let summary = cooked.summary;
        let live = Some(&summary.published).filter(|_| cooked.outcome != Outcome::Failed);
        report.diagnostics.append(&mut diagnostics);
        report.skipped.extend(summary.skipped.clone());
        report.platforms.push(PlatformReport {
            name: platform.name.clone(),
            outcome: cooked.outcome,
            assets: live.map_or(0, |build| build.assets),
            bytes: live.map_or(0, |build| build.bytes()),
            left_out: cooked.left_out,
            base: cooked.reused,
        });
        self.unused.add(platform, &summary.unused);
        state.set_summary(&platform.name, summary);
    }

    /// Whether the stats alone show that the last cook's build is still right.
    fn is_idle(&self, platform: &Platform, last: &Summary) -> bool {
        let folder = self.pipeline.config.output_of(platform);
        let to_fill = self.remote.and_then(|remote| remote.writable_identity());
        last.key == Some(self.key)
            && !self.options.compact
            && !self.options.recheck
            && self.options.base.is_none()
            && (to_fill.is_none() || to_fill == last.shared_with)
            && last.published.is_live_in(&folder)
            && last.provenance.is_some()
            && last.provenance == provenance::stat(&folder)
            && self.tree.ignored.are_unchanged(&last.ignored_folders)
    }

    /// Keeps the last build, and deletes any older one that a game has let go of since.
    fn keep(
        &self,
        platform: &Platform,
        last: Summary,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Cooked> {
        self.progress.add_cached(last.jobs);
        diagnostics.extend(self.warnings_of(platform, &last));
        let folder = self.pipeline.config.output_of(platform);
        let waiting = || self.progress.begin(WAITING.into());
        last.published.sweep_leftovers(&folder, waiting)?;
        let outcome = if self.refuses(diagnostics) {
            Outcome::Failed
        } else {
            Outcome::UpToDate
        };
        Ok(Cooked::new(last, outcome))
    }

    fn warnings_of(&self, platform: &Platform, summary: &Summary) -> Vec<Diagnostic> {
        let config = &self.pipeline.config;
        let unused = self.unused.everywhere(config, platform, &summary.unused);
        let warnings = summary.warnings.iter().chain(&unused);
        let warnings = warnings.map(|(source, warning)| Diagnostic::warning(source, warning));
        warnings.collect()
    }

    /// Whether these diagnostics keep a build from being published.
    fn refuses(&self, diagnostics: &[Diagnostic]) -> bool {
        diagnostics.iter().any(|diagnostic| {
            if diagnostic.is_error() {
                !self.options.keep_going
            } else {
                self.options.deny_warnings
            }
        })
    }

    fn open_cache(&self, state: &State) -> Result<Arc<Cache>> {
        let opened = self.cache.get_or_init(|| {
            if !self.options.recheck {
                self.pool.install(|| state.recall_hashes(self.tree));
            }
            Cache::open(&self.pipeline.config.cache).map(Arc::new)
        });
        opened.clone()
    }

    fn remember(&self, state: State) -> Result<()> {
        let Some(Ok(cache)) = self.cache.get() else {
            return Ok(());
        };
        let platforms = self.pipeline.config.platforms.iter();
        let platforms: Vec<_> = platforms.map(|platform| platform.name.as_str()).collect();
        let save = || state.save(self.tree, &platforms, self.scanned_at);
        let (sealed, saved) = self.pool.join(|| cache.seal(), save);
        sealed.and(saved)
    }
}

pub(crate) fn thread_pool(jobs: Option<NonZeroUsize>) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(0, NonZeroUsize::get))
        .thread_name(|number| format!("job-{number}"))
        .stack_size(plan::STACK_SIZE);
    builder.build().map_err(plan::no_thread)
}

/// The time that a file written now would get, which may lag the system's clock.
fn file_system_time(cache_folder: &Path) -> Result<i64> {
    let path = cache_folder.join("clock");
    fs::File::create(&path).or_cannot("write", &path)?;
    Ok(Stat::of_path(&path).map_or(0, |stat| stat.modified))
}
