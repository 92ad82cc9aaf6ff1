//! The steps of a cook, in the order in which `cook` takes them.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use rayon::ThreadPool;

use super::{
    CookOptions, Pipeline, PlatformReport, Report, Reused, report,
    state::{State, Summary},
    warnings::{
        self,
        unused::{self, UnusedSoFar},
    },
};
use crate::{
    Error, Result,
    config::{Config, Layout, Platform, Quality},
    files::{Build, Digest, lock},
    import::View,
    jobs::Workers,
    link::{self, Linked},
    messages::{Diagnostic, Level},
    plan::Plan,
    publish::{
        self, Outcome, Published, Publisher,
        standard_files::{FilesFolder, FilesOptions},
    },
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
    /// The file system's time before `tree` was listed.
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
    plan: &'a Plan<'a>,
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
        let settings = (config.digest, pipeline.registry.fingerprint(), quality);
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
            let sample = fastrand::choose_multiple(state.all_entries(&platform.name), LOOK_UPS);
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
            Layout::Files => self.files_folder(platform).is_untouched(),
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
                self.pool.install(|| state.recall_hashes(self.tree));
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

    /// Ends the imports. The base is closed here, because it may be the folder that is swept next.
    pub fn close_stores<'p>(
        &self,
        workers: Workers,
        view: &View<'p>,
        plan: &'p Plan<'p>,
    ) -> Result<Planned<'p>> {
        let stores = workers.stores;
        stores.cache().flush()?;
        let mut failures = plan.failures().map(|(_, error)| error);
        if let Some(lost) = failures.find(|error| error.code() == BLOB_LOST)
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
    pub fn share(&self, planned: &Planned<'_>, last: &Summary) -> Option<Digest> {
        let (shared, plan) = (self.shared?, planned.plan);
        let identity = shared.writable_identity()?;
        let entries: Vec<_> = if last.shared_with == Some(identity) {
            plan.new_entries().collect()
        } else {
            plan.done().collect()
        };
        if !entries.is_empty() {
            self.progress.begin("filling the shared cache".into());
            let imports = entries.iter().map(|(name, entry)| entry.as_import(name));
            shared.offer_imports(&imports.collect::<Vec<_>>(), &planned.cache);
        }
        // The last result of a source that fails now stays in the plan, and has not been offered.
        (!shared.has_failed() && !plan.has_failures()).then_some(identity)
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
        &Planned { platform, plan, .. }: &Planned<'_>,
        last: &Summary,
        shared_with: Option<Digest>,
    ) -> Summary {
        let (config, schema) = (self.config, &self.pipeline.registry.schema);
        let (mut warnings, allowed) = warnings::of_plan(config, platform, self.tree, plan);
        let (certain, unused) = unused::find(config, platform, plan, &allowed, &warnings);
        warnings.extend(certain);
        warnings.extend(unused::of_platform(config, schema, platform));
        Summary {
            published: last.published.clone(),
            jobs: plan.done().map(|(_, entry)| entry.record.steps()).sum(),
            skipped: report::skipped(plan),
            shared_with,
            warnings,
            unused,
            ..Summary::default()
        }
    }

    /// Gathers the errors, and leaves out what they spoil and what no root reaches.
    pub fn choose<'p>(
        &self,
        planned: &Planned<'_>,
        (mut manifest, link_errors): (Vec<Linked<'p>>, Vec<Diagnostic>),
        unused: &UnusedSoFar,
        cooked: &mut Cooked,
    ) -> Vec<Linked<'p>> {
        let (registry, diagnostics) = (self.pipeline.registry, &mut cooked.diagnostics);
        let failures = planned.plan.failures();
        diagnostics.extend(failures.map(|(name, error)| Diagnostic::error(name, error.clone())));
        diagnostics.extend(link_errors);
        diagnostics.extend(link::check_nesting(registry, &manifest, &planned.cache));

        let is_partial = self.options.keep_going && diagnostics.iter().any(Diagnostic::is_error);
        if is_partial {
            cooked.left_out = link::keep_complete(&mut manifest, diagnostics);
        }
        // The assets of a source that failed are missing, and so would seem to match no root.
        let are_roots_judged = !is_partial && !planned.plan.has_failures();
        match link::keep_reached(planned.platform, &mut manifest) {
            Ok(warnings) if are_roots_judged => cooked.summary.warnings.extend(warnings),
            Err(error) if are_roots_judged => diagnostics.push(error),
            _ => {}
        }
        self.add_warnings(planned.platform, unused, cooked);
        manifest
    }

    /// Writes the build and its provenance, and sets the platform's outcome.
    pub fn publish(
        &self,
        planned: &Planned<'_>,
        manifest: &[Linked<'_>],
        cooked: &mut Cooked,
    ) -> Result<()> {
        let (config, platform) = (self.config, planned.platform);
        let (summary, diagnostics) = (&mut cooked.summary, &mut cooked.diagnostics);
        let has_errors = diagnostics.iter().any(Diagnostic::is_error);
        if self.refuses(diagnostics) || (has_errors && manifest.is_empty()) {
            return Ok(());
        }
        let folder = config.output_of(platform);
        let _lock = lock::folder(&folder, || self.progress.begin_waiting())?;
        let has_assets = || {
            Build::open(&folder).is_ok_and(|old| !old.index().is_empty())
                || self.files_folder(platform).has_assets()
        };
        if manifest.is_empty() && has_assets() {
            let (source, folder) = (config.folders.source.display(), folder.display());
            let message = format!("{source} has nothing to cook, so the last build is kept");
            return Err(Error::new("no-sources", message).help(format!(
                "check `source` and `ignore`, and that the folder is mounted and checked out; \
                 for an empty build, delete {folder}"
            )));
        }

        self.progress.begin(format!("publishing {}", platform.name));
        if platform.layout == Layout::Files {
            return self.publish_files(planned, manifest, cooked);
        }
        let nothing_known = Published::default();
        let publisher = Publisher {
            folder: &folder,
            codec: platform.codec,
            compact: self.options.compact,
            memory_budget: config.memory_budget,
            cache: &planned.cache,
            last: if self.options.recheck { &nothing_known } else { &summary.published },
        };
        let is_in_budget = |index: &_| {
            let mut errors = link::over_budget(config, platform, manifest, index)?;
            let is_in_budget = errors.is_empty();
            diagnostics.append(&mut errors);
            Ok(is_in_budget)
        };
        let (published, made_from) = rayon::join(
            || publisher.publish(manifest, is_in_budget),
            || publish::provenance_of(planned.plan, manifest, planned.quality),
        );
        let Some((published, outcome)) = published? else {
            return Ok(());
        };
        (summary.published, cooked.outcome) = (published, outcome);
        self.files_folder(platform).remove()?;
        match provenance::write(&folder, &made_from) {
            Ok(()) => summary.provenance = provenance::stat(&folder),
            // The build is live and whole, and the next cook tries again.
            Err(error) => diagnostics.push(Diagnostic::new(Level::Warning, "", error)),
        }
        let shipped = planned.shipped.as_ref();
        cooked.reused = shipped.map(|blobs| report::reused(manifest, blobs, planned.quality));
        self.allow_short_cut(planned, has_errors, summary);
        Ok(())
    }

    /// [`Cook::publish`] for standard files, once the folder is locked.
    fn publish_files(
        &self,
        planned: &Planned<'_>,
        manifest: &[Linked<'_>],
        cooked: &mut Cooked,
    ) -> Result<()> {
        let &CookOptions { keep_going, deny_warnings, recheck, .. } = self.options;
        let options = FilesOptions { keep_going, deny_warnings, recheck };
        let folder = self.files_folder(planned.platform);
        let report = folder.publish(manifest, &planned.cache, options)?;
        let warnings = report.warnings.iter();
        cooked.diagnostics.extend(warnings.map(|(source, one)| Diagnostic::warning(source, one)));
        cooked.diagnostics.extend(report.errors);
        cooked.summary.warnings.extend(report.warnings);
        cooked.outcome = report.outcome;
        if report.outcome != Outcome::Failed {
            cooked.left_out += report.left_out;
            cooked.summary.published = Published::of_standard_files(report.assets, report.bytes);
            let has_errors = cooked.diagnostics.iter().any(Diagnostic::is_error);
            self.allow_short_cut(planned, has_errors, &mut cooked.summary);
        }
        Ok(())
    }

    /// The next cook may take the short cut only if the same stats would give this very result.
    fn allow_short_cut(&self, planned: &Planned<'_>, has_errors: bool, summary: &mut Summary) {
        let is_repeatable = !has_errors
            && planned.quality == self.quality
            && self.tree.unsettled(self.scanned_at).next().is_none();
        summary.key = is_repeatable.then_some(self.key);
        summary.ignored_folders = self.tree.ignored.consulted();
    }

    fn files_folder<'p>(&'p self, platform: &'p Platform) -> FilesFolder<'p> {
        FilesFolder { config: self.config, registry: self.pipeline.registry, platform }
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
        let save = || state.save(self.tree, &platforms, self.scanned_at);
        let (sealed, saved) = self.pool.join(|| cache.seal(), save);
        sealed.and(saved)
    }

    fn add_warnings(&self, platform: &Platform, unused: &UnusedSoFar, cooked: &mut Cooked) {
        let unused = unused.everywhere(self.config, platform, &cooked.summary.unused);
        let warnings = cooked.summary.warnings.iter().chain(&unused);
        let warnings = warnings.map(|(source, warning)| Diagnostic::warning(source, warning));
        cooked.diagnostics.extend(warnings);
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

    /// Fails it with an error of no one source. The next cook takes no short cut.
    pub fn abort(&mut self, last: Summary, error: Error) {
        self.diagnostics.push(Diagnostic::error("", error));
        self.summary = Summary { key: None, shared_with: None, unused: Vec::new(), ..last };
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
