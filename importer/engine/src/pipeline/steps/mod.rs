//! The steps of a cook, in the order in which `cook` takes them. Those from the link on are in `ship`.

mod ship;

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use rayon::ThreadPool;

use super::{
    CookOptions, Pipeline, PlatformReport, Report, Reused,
    state::{Recall, State, Summary},
    warnings::{
        self, Tally,
        unused::{self, UnusedSoFar},
    },
};
use crate::{
    Error, Result,
    config::{Config, Layout, Platform, Quality},
    files::{Digest, Stat, disk},
    import::View,
    jobs::Workers,
    messages::{Diagnostic, Level},
    plan::Plan,
    publish::{Outcome, standard_files::FilesFolder},
    resources::{LOOK_UPS, Progress},
    scan::Tree,
    store::{
        Audit, Stores,
        local::{BLOB_LOST, Cache, Local, Trust},
        shared::Shared,
        shipped::{Shipped, provenance},
    },
};

/// What all platforms of a cook have in common.
pub(super) struct Cook<'a> {
    pipeline: &'a Pipeline<'a>,
    config: &'a Config,
    options: &'a CookOptions,
    progress: &'a Arc<Progress>,
    shared: Option<&'a Arc<Shared>>,
    pool: &'a Arc<ThreadPool>,
    tree: &'a Tree,
    /// The file system's time before any file of `tree` was read.
    scanned_at: i64,
    /// Opened by the first platform that has work to do.
    cache: OnceLock<Result<Arc<Cache>>>,
    audit: Arc<Audit>,
    quality: Quality,
    /// Hashes the settings and all stats.
    key: Digest,
}

/// A platform whose sources have all been imported, or have failed.
pub(super) struct Planned<'a> {
    platform: &'a Platform,
    pub plan: Plan<'a>,
    quality: Quality,
    cache: Arc<Cache>,
    /// The blobs of the base, if there is one.
    shipped: Option<HashSet<Digest>>,
}

/// What became of one platform.
pub(super) struct Cooked {
    pub summary: Summary,
    pub diagnostics: Vec<Diagnostic>,
    outcome: Outcome,
    /// The assets that `--keep-going` left out although they cooked.
    left_out: usize,
    reused: Option<Reused>,
}

impl<'a> Cook<'a> {
    pub fn new(
        pipeline: &'a Pipeline<'a>,
        options: &'a CookOptions,
        progress: &'a Arc<Progress>,
        shared: Option<&'a Arc<Shared>>,
        pool: &'a Arc<ThreadPool>,
        tree: &'a Tree,
        scanned_at: i64,
    ) -> Self {
        let config = &pipeline.config;
        let quality = options.quality.unwrap_or(config.quality);
        let settings = (config.digest, pipeline.registry.fingerprint(), quality, &options.gpu);
        Self {
            pipeline,
            config,
            options,
            progress,
            shared,
            pool,
            tree,
            scanned_at,
            cache: OnceLock::new(),
            audit: Arc::new(Audit::new(options.recheck)),
            quality,
            key: Digest::of_value(&(settings, tree.digest())),
        }
    }

    /// How the platform's last cook ended. A few of its results are looked for in the shared cache,
    /// which counts as unfilled if it has evicted any.
    pub fn last_summary(&self, state: &State, platform: &Platform) -> Summary {
        let mut last = state.summary(&platform.name).cloned().unwrap_or_default();
        if let Some(shared) = self.shared
            && last.shared_with.is_some()
            && last.shared_with == shared.writable_identity()
        {
            let sample = state.some_entries(&platform.name, LOOK_UPS);
            let imports = sample.iter().map(|(name, entry)| entry.as_import(name));
            if shared.has_lost_any(&imports.collect::<Vec<_>>()) {
                last.shared_with = None;
            }
        }
        last
    }

    /// Whether the stats alone show that the last cook's build is still right.
    pub fn is_idle(&self, platform: &Platform, last: &Summary) -> bool {
        let folder = self.config.output_of(platform);
        let to_fill = self.shared.and_then(|shared| shared.writable_identity());
        let is_live = || match platform.layout {
            Layout::Files => {
                last.manifest == Stat::of_path(&folder.join(disk::MANIFEST))
                    && self.files_folder(platform).is_untouched()
            }
            Layout::Packs => {
                last.published.is_live_in(&folder)
                    && last.provenance.is_some()
                    && last.provenance == provenance::stat(&folder)
            }
        };
        last.key == Some(self.key)
            && !self.options.compact
            && !self.options.recheck
            && self.options.base.is_none()
            && (to_fill.is_none() || to_fill == last.shared_with)
            && is_live()
            && self.tree.ignored.are_unchanged(&last.ignored_folders)
    }

    /// Keeps the last build, and deletes any older one that a game has closed since.
    pub fn keep(
        &self,
        platform: &Platform,
        last: &Summary,
        unused: &UnusedSoFar,
        cooked: &mut Cooked,
    ) -> Result<()> {
        self.progress.add_cached(last.jobs);
        let folder = self.config.output_of(platform);
        let on_wait = || self.progress.begin_waiting();
        if platform.layout == Layout::Packs {
            last.published.sweep_leftovers(&folder, on_wait)?;
        }
        cooked.summary = last.clone();
        self.add_warnings(platform, unused, cooked);
        if !self.refuses(&cooked.diagnostics) {
            cooked.outcome = Outcome::UpToDate;
        }
        Ok(())
    }

    /// Opens the stores of a platform that has work to do.
    pub fn workers(
        &self,
        platform: &Platform,
        state: &State,
        trust: Trust,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Workers> {
        let cache = self.cache.get_or_init(|| {
            if !self.options.recheck {
                state.recall_ignored_hashes(self.tree);
            }
            Cache::open(&self.config.folders.cache).map(Arc::new)
        });
        let cache = cache.clone()?;
        // A base is a cache too, so a recheck does not trust it.
        let base = self.options.base.as_ref().filter(|_| !self.options.recheck);
        let stores = Stores {
            shipped: Shipped::open(base, &platform.name, diagnostics)?,
            local: Local { cache, trust },
            shared: self.shared.cloned(),
            audit: Arc::clone(&self.audit),
        };
        let memory = self.config.memory_budget;
        Ok(Workers::new(self.pool, stores, self.progress, memory))
    }

    /// How much of the last cook's knowledge a plan may use unchecked.
    pub fn recall(&self, trust: Trust) -> Recall {
        if self.options.recheck {
            Recall::Nothing
        } else if self.options.base.is_some() || trust == Trust::Nothing {
            Recall::Hashes
        } else {
            Recall::Plan
        }
    }

    /// Ends the imports. The base is closed here, because it may be the folder that is swept next.
    pub fn close_stores<'p>(
        &self,
        workers: Workers,
        view: &View<'p>,
        plan: Plan<'p>,
    ) -> Result<Planned<'p>> {
        let stores = workers.stores;
        stores.cache().flush()?;
        if let Some((_, lost)) = plan.failures().find(|(_, error)| error.code() == BLOB_LOST)
            && stores.local.trust == Trust::Records
        {
            return Err(lost.clone());
        }
        Ok(Planned {
            platform: view.platform,
            plan,
            quality: view.quality,
            cache: stores.local.cache,
            shipped: stores.shipped.map(|shipped| shipped.blob_hashes()),
        })
    }

    /// Gives the shared cache the results that it may lack. Returns its identity if it took them all.
    pub fn share(&self, planned: &Planned<'_>, last: &Summary) -> Result<Option<Digest>> {
        let identity = self.shared.and_then(|shared| shared.writable_identity());
        let (Some((shared, identity)), plan) = (self.shared.zip(identity), &planned.plan) else {
            return Ok(None);
        };
        let entries: Vec<_> = if last.shared_with == Some(identity) {
            plan.new_entries().collect()
        } else {
            self.pool.install(|| plan.load_all())?;
            plan.done().collect()
        };
        if !entries.is_empty() {
            self.progress.begin("filling the shared cache".into());
            let imports = entries.iter().map(|(name, entry)| entry.as_import(name));
            shared.offer_imports(&imports.collect::<Vec<_>>(), &planned.cache);
        }
        // The last result of a source that fails now stays in the plan, and has not been offered.
        Ok((!shared.has_failed() && !plan.has_failures()).then_some(identity))
    }

    /// Under `--recheck`, a warning for each result and each hash that was wrong.
    pub fn findings_of_recheck(&self, state: &State) -> Vec<Diagnostic> {
        if !self.options.recheck {
            return Vec::new();
        }
        let can_write = self.shared.is_some_and(|shared| shared.can_write());
        let mut found = self.audit.take_warnings(can_write);
        found.extend(warnings::of_unseen_changes(state.changed_unseen(self.tree)));
        found
    }

    /// What the next cook needs to repeat this one's report, while the last build is still live.
    pub fn summarize(
        &self,
        Planned { platform, plan, .. }: &Planned<'_>,
        tally: Tally,
        last: &Summary,
        shared_with: Option<Digest>,
    ) -> Summary {
        let (config, schema) = (self.config, &self.pipeline.registry.schema);
        let (jobs, skipped) = (tally.steps, tally.skipped());
        self.progress.add_cached(jobs - plan.checked_steps());
        let (mut warnings, unused) =
            warnings::of_plan(config, platform, self.tree, tally, plan.has_failures());
        warnings.extend(unused::of_platform(config, schema, platform));
        let published = last.published.clone();
        Summary { published, jobs, skipped, shared_with, warnings, unused, ..Summary::default() }
    }

    /// Saves the state if any platform had work to do, and closes the stores.
    pub fn save(self, state: State) -> Result<()> {
        if let Some(shared) = self.shared {
            shared.finish();
        }
        let Some(Ok(cache)) = self.cache.get() else {
            return Ok(());
        };
        let platforms: Vec<_> = self.pipeline.platforms().collect();
        let save =
            || state.save(self.tree, &platforms, self.recall(Trust::Records), self.scanned_at);
        let (sealed, saved) = self.pool.join(|| cache.seal(), save);
        sealed.and(saved)
    }

    /// Adds the summary's warnings to the diagnostics.
    pub fn add_warnings(&self, platform: &Platform, unused: &UnusedSoFar, cooked: &mut Cooked) {
        let unused = unused.everywhere(self.config, platform, &cooked.summary.unused);
        let warnings = cooked.summary.warnings.iter().chain(&unused);
        let warnings = warnings.map(|(source, warning)| Diagnostic::warning(source, warning));
        cooked.diagnostics.extend(warnings);
    }

    fn files_folder<'p>(&'p self, platform: &'p Platform) -> FilesFolder<'p> {
        FilesFolder { config: self.config, registry: self.pipeline.registry, platform }
    }

    /// Whether these diagnostics keep a build from being published.
    fn refuses(&self, diagnostics: &[Diagnostic]) -> bool {
        diagnostics.iter().any(|diagnostic| match diagnostic.level() {
            Level::Error => !self.options.keep_going,
            Level::Warning => self.options.deny_warnings,
        })
    }
}

impl Cooked {
    /// A platform that has failed, unless it is published later.
    pub fn new(diagnostics: Vec<Diagnostic>) -> Self {
        let summary = Summary::default();
        Self { summary, diagnostics, outcome: Outcome::Failed, left_out: 0, reused: None }
    }

    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Fails it with an error of no one source. The next cook takes no short cut.
    pub fn abort(&mut self, last: Summary, error: Error) {
        self.diagnostics.push(Diagnostic::error("", error));
        self.summary =
            Summary { key: None, amendable: None, shared_with: None, unused: Vec::new(), ..last };
        (self.outcome, self.left_out) = (Outcome::Failed, 0);
    }

    /// Adds the platform to `report`, and returns what is left to remember.
    pub fn into_report(mut self, platform: &Platform, report: &mut Report) -> Summary {
        let live = Some(&self.summary.published).filter(|_| self.outcome != Outcome::Failed);
        report.diagnostics.append(&mut self.diagnostics);
        report.skipped.extend(self.summary.skipped.clone());
        report.platforms.push(PlatformReport {
            name: platform.name.clone(),
            outcome: self.outcome,
            assets: live.map_or(0, |build| build.assets),
            bytes: live.map_or(0, |build| build.bytes()),
            left_out: self.left_out,
            base: self.reused,
        });
        self.summary
    }
}
