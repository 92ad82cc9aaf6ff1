//! One platform that has work to do: plan, link, choose what ships, and publish.

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

use super::{Cook, Cooked, Outcome, WAITING, report, unused, warnings};
use crate::{
    Build, Diagnostic, Error, Level, Quality, Result,
    base::{Base, provenance},
    cache::Cache,
    config::Platform,
    content::Digest,
    disk,
    link::{self, Linked},
    plan::{Plan, Planner, Trust, View, Workers},
    publish::{Published, Publisher},
    ship,
    state::{State, Summary},
};

/// A platform whose sources have all been imported, or have failed.
struct Planned<'a> {
    platform: &'a Platform,
    plan: &'a Plan<'a>,
    quality: Quality,
    cache: &'a Cache,
}

impl Cook<'_> {
    pub(super) fn build(
        &self,
        platform: &Platform,
        state: &mut State,
        trust: Trust,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Cooked> {
        let (config, tree) = (&self.pipeline.config, self.tree);
        self.progress.begin(format!("cooking {}", platform.name));
        let cache = self.open_cache(state)?;
        let (pool, progress) = (Arc::clone(&self.pool), Arc::clone(self.progress));
        let mut workers = Workers::new(pool, Arc::clone(&cache), progress, config.memory_budget);
        workers.remote = self.remote.cloned();
        workers.audit = Arc::clone(&self.audit);
        // A base is a cache too, so a recheck does not trust it.
        if let Some(folder) = self.options.base.as_ref().filter(|_| !self.options.recheck) {
            workers.base = Base::open(folder, &platform.name, diagnostics)?;
        }
        let view = View {
            config,
            registry: self.pipeline.registry,
            tree,
            platform,
            quality: workers.quality_or(self.quality),
            uses: HashMap::new(),
        };
        let planner = Planner {
            workers: &workers,
            state,
            trust,
        };
        let plan = planner.plan(&view)?;
        cache.flush()?;
        // The base may be the folder that is about to be swept, so it is closed here.
        let shipped = workers.base.as_ref().map(|base| base.blob_hashes());
        drop(workers);
        let shared_with = self.share(&plan, &cache, state.summary(&platform.name));
        if self.options.recheck {
            let can_write = self.remote.is_some_and(|remote| remote.can_write());
            diagnostics.extend(self.audit.take_warnings(can_write));
            diagnostics.extend(warnings::of_unseen_changes(state, tree));
        }

        let last = state.summary(&platform.name);
        let last = last.map(|last| last.published.clone()).unwrap_or_default();
        let planned = Planned {
            platform,
            plan: &plan,
            quality: view.quality,
            cache: &cache,
        };
        let link_and_publish = || {
            let (manifest, mut cooked) = self.link(&planned, last, diagnostics);
            cooked.summary.shared_with = shared_with;
            cooked.outcome = self.publish(&planned, &manifest, &mut cooked.summary, diagnostics)?;
            let shipped = shipped.filter(|_| cooked.outcome != Outcome::Failed);
            cooked.reused = shipped.map(|blobs| report::reused(&manifest, &blobs, view.quality));
            Ok(cooked)
        };
        // Much of publishing is the work of one thread, so the plan is noted down beside it.
        let note_plan = || state.set_plan(&platform.name, tree, &plan, self.scanned_at);
        let (cooked, ()) = self.pool.join(link_and_publish, note_plan);
        // Freeing a large plan takes long enough to be worth sharing out.
        self.pool
            .install(|| plan.folders.into_par_iter().for_each(drop));
        cooked
    }

    /// Gives the shared cache the results that it may lack. Returns its identity if it took them all.
    fn share(&self, plan: &Plan<'_>, cache: &Cache, last: Option<&Summary>) -> Option<Digest> {
        let remote = self.remote?;
        let identity = remote.writable_identity()?;
        let entries: Vec<_> = match last.and_then(|last| last.shared_with) == Some(identity) {
            true => plan.new_entries().collect(),
            false => plan.done().collect(),
        };
        if !entries.is_empty() {
            self.progress.begin("filling the shared cache".into());
            remote.finish();
            remote.in_parallel(|| {
                entries
                    .par_iter()
                    .with_max_len(1)
                    .for_each(|(name, entry)| {
                        remote.offer_import(entry.origin(name), &entry.record, cache);
                    });
            });
        }
        // The last result of a source that fails now stays in the plan, and has not been offered.
        (!remote.has_failed() && plan.failures().next().is_none()).then_some(identity)
    }

    /// The assets to ship, and the platform's result if nothing is published.
    fn link<'p>(
        &self,
        &Planned {
            platform,
            plan,
            cache,
            ..
        }: &Planned<'p>,
        last: Published,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> (Vec<Linked<'p>>, Cooked) {
        let config = &self.pipeline.config;
        let summarize = || {
            let (mut warnings, allowed) = warnings::of_plan(config, platform, self.tree, plan);
            let (certain, unused) = unused::find(config, platform, plan, &allowed, &warnings);
            warnings.extend(certain);
            warnings.extend(unused::of_platform(
                config,
                self.pipeline.registry,
                platform,
            ));
            let jobs = plan.done().map(|(_, entry)| 1 + entry.record.jobs.len());
            Summary {
                published: last,
                jobs: jobs.sum(),
                skipped: report::skipped(plan),
                warnings,
                unused,
                ..Summary::default()
            }
        };
        let ((mut manifest, link_errors), summary) =
            rayon::join(|| link::link(plan, self.tree), summarize);
        let mut cooked = Cooked::new(summary, Outcome::Failed);
        let failures = plan.failures();
        diagnostics.extend(failures.map(|(name, error)| Diagnostic::error(name, error.clone())));
        diagnostics.extend(link_errors);
        diagnostics.extend(self.pipeline.registry.check_nesting(&manifest, cache));

        let is_partial = self.options.keep_going && diagnostics.iter().any(Diagnostic::is_error);
        if is_partial {
            cooked.left_out = ship::keep_complete(&mut manifest, diagnostics);
        }
        // The assets of a source that failed are missing, and so would seem to match no root.
        let are_roots_judged = !is_partial && plan.failures().next().is_none();
        match ship::keep_reached(platform, &mut manifest) {
            Ok(warnings) if are_roots_judged => cooked.summary.warnings.extend(warnings),
            Err(error) if are_roots_judged => diagnostics.push(error),
            _ => {}
        }
        diagnostics.extend(self.warnings_of(platform, &cooked.summary));
        (manifest, cooked)
    }

    fn publish(
        &self,
        planned: &Planned<'_>,
        manifest: &[Linked<'_>],
        summary: &mut Summary,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Outcome> {
        let (config, platform) = (&self.pipeline.config, planned.platform);
        let has_errors = diagnostics.iter().any(Diagnostic::is_error);
        if self.refuses(diagnostics) || (has_errors && manifest.is_empty()) {
            return Ok(Outcome::Failed);
        }
        let folder = config.output_of(platform);
        let _lock = disk::lock_folder(&folder, || self.progress.begin(WAITING.into()))?;
        if manifest.is_empty() && Build::open(&folder).is_ok_and(|old| !old.index().is_empty()) {
            let (source, folder) = (config.source.display(), folder.display());
            let message = format!("{source} has nothing to cook, so the last build is kept");
            return Err(Error::new("no-sources", message).help(format!(
                "check `source` and `ignore`, and that the folder is mounted and checked out; \
                 for an empty build, delete {folder}"
            )));
        }

        self.progress.begin(format!("publishing {}", platform.name));
        let nothing_known = Published::default();
        let publisher = Publisher {
            folder: &folder,
            codec: platform.codec,
            compact: self.options.compact,
            cache: planned.cache,
            last: if self.options.recheck {
                &nothing_known
            } else {
                &summary.published
            },
        };
        let is_in_budget = |index: &_| {
            let mut errors = ship::over_budget(config, platform, manifest, index)?;
            let is_in_budget = errors.is_empty();
            diagnostics.append(&mut errors);
            Ok(is_in_budget)
        };
        let (published, made_from) = rayon::join(
            || publisher.publish(manifest, is_in_budget),
            || provenance::encode(planned.plan, manifest, planned.quality),
        );
        let (published, outcome) = published?;
        if outcome == Outcome::Failed {
            return Ok(outcome);
        }
        summary.published = published;
        match provenance::write(&folder, &made_from) {
            Ok(()) => summary.provenance = provenance::stat(&folder),
            // The build is live and whole, and the next cook tries again.
            Err(error) => diagnostics.push(Diagnostic::new(Level::Warning, "", error)),
        }
        // The next cook may take the short cut only if the same stats would give this very result.
        let is_repeatable = !has_errors
            && planned.quality == self.quality
            && self.tree.unsettled(self.scanned_at).next().is_none();
        summary.key = is_repeatable.then_some(self.key);
        summary.ignored_folders = self.tree.ignored.consulted();
        Ok(outcome)
    }
}
