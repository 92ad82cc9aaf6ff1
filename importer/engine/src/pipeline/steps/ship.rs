//! The last steps of a platform's cook: linking its plan, and publishing the result.

use lodestone_formats::Bytes;

use super::{Cook, Cooked, Planned};
use crate::{
    Error, Result,
    config::Layout,
    files::{
        Build, Stat, disk,
        lock::{self, FolderLock},
    },
    link::{self, Amendment, Linked},
    messages::{Diagnostic, Level},
    pipeline::{
        CookOptions, report,
        state::{Amendable, Summary},
    },
    publish::{self, Kept, Outcome, Published, Publisher, standard_files::FilesOptions},
    store::{local::BLOB_LOST, shipped::provenance},
};

/// What a platform is to ship.
pub(in crate::pipeline) struct Manifest<'p> {
    /// Sorted by name. If it amends the live build, these are only the assets that differ.
    assets: Vec<Linked<'p>>,
    /// The rest of them.
    kept: Option<Kept>,
    /// The lock of the platform's folder, which keeps those in place.
    lock: Option<FolderLock>,
    /// What is known of the build so far.
    amendable: Amendable,
}

impl Cook<'_> {
    /// Links a plan's changes against the live build if it can, and otherwise the whole plan. Adds what
    /// is wrong to `cooked`. Call it on the cook's pool.
    pub fn link<'p>(
        &self,
        planned: &'p Planned<'_>,
        last: &Summary,
        cooked: &mut Cooked,
    ) -> Result<Manifest<'p>> {
        let failures = planned.plan.failures();
        let errors = failures.map(|(name, error)| Diagnostic::error(name, error.clone()));
        cooked.diagnostics.extend(errors);
        let amended = if cooked.has_errors() { None } else { self.link_changes(planned, last)? };
        let manifest = amended.map_or_else(|| self.link_all(planned, cooked), Ok)?;
        cooked.summary.warnings.extend_from_slice(&manifest.amendable.root_warnings);
        Ok(manifest)
    }

    /// `None` if the live build is not the last plan's, or the changes may not fit it.
    fn link_changes<'p>(
        &self,
        Planned { platform, plan, cache, .. }: &'p Planned<'_>,
        last: &Summary,
    ) -> Result<Option<Manifest<'p>>> {
        let folder = self.config.output_of(platform);
        let may_amend = plan.is_carried() && !self.options.compact && folder.is_dir();
        let Some(amendable) = last.amendable.as_ref().filter(|_| may_amend) else {
            return Ok(None);
        };
        let lock = lock::folder(&folder, || self.progress.begin_waiting())?;
        let is_live = last.published.is_live_in(&folder)
            && last.provenance.is_some_and(|stat| provenance::stat(&folder) == Some(stat));
        let live = is_live.then(|| Build::open(&folder).ok()).flatten();
        // Damage that changed no stat must not be copied under a good hash.
        let is_whole = |live: &Build| plan.changes().next().is_none() || live.check_index().is_ok();
        Ok(live.filter(is_whole).and_then(|live| {
            let Amendment { assets, dropped } =
                link::amend(plan, live.index(), platform, self.pipeline.registry, cache)?;
            let (kept, lock) = (Some(Kept { live, dropped }), Some(lock));
            Some(Manifest { assets, kept, lock, amendable: amendable.clone() })
        }))
    }

    /// Gathers the errors, and leaves out what they spoil and what no root reaches.
    fn link_all<'p>(&self, planned: &'p Planned<'_>, cooked: &mut Cooked) -> Result<Manifest<'p>> {
        let (plan, diagnostics) = (&planned.plan, &mut cooked.diagnostics);
        let mut assets = link::manifest(plan)?;
        diagnostics.extend(link::check(&assets, plan, self.tree));
        diagnostics.extend(link::check_nesting(self.pipeline.registry, &assets, &planned.cache));

        let is_partial = self.options.keep_going && diagnostics.iter().any(Diagnostic::is_error);
        if is_partial {
            cooked.left_out = link::keep_complete(&mut assets, diagnostics);
        }
        // The assets of a source that failed are missing, and so would seem to match no root.
        let are_roots_judged = !is_partial && !plan.has_failures();
        let mut amendable = Amendable::default();
        match link::keep_reached(planned.platform, &mut assets) {
            Ok(warnings) if are_roots_judged => amendable.root_warnings = warnings,
            Err(error) if are_roots_judged => diagnostics.push(error),
            _ => {}
        }
        Ok(Manifest { assets, kept: None, lock: None, amendable })
    }

    /// Writes the build, and sets the platform's outcome. Call it on the cook's pool.
    pub fn publish(
        &self,
        planned: &Planned<'_>,
        mut manifest: Manifest<'_>,
        cooked: &mut Cooked,
    ) -> Result<()> {
        let (config, platform) = (self.config, planned.platform);
        let is_empty = manifest.assets.is_empty() && manifest.kept.is_none();
        if self.refuses(&cooked.diagnostics) || (cooked.has_errors() && is_empty) {
            return Ok(());
        }
        let folder = config.output_of(platform);
        let lock = || lock::folder(&folder, || self.progress.begin_waiting());
        let _lock = manifest.lock.take().map_or_else(lock, Ok)?;
        let has_assets = || {
            Build::open(&folder).is_ok_and(|old| !old.index().is_empty())
                || self.files_folder(platform).has_assets()
        };
        if is_empty && has_assets() {
            let (source, folder) = (config.folders.source.display(), folder.display());
            let message = format!("{source} has nothing to cook, so the last build is kept");
            return Err(Error::new("no-sources", message).help(format!(
                "check `source` and `ignore`, and that the folder is mounted and checked out; \
                 for an empty build, delete {folder}"
            )));
        }

        self.progress.begin(format!("publishing {}", platform.name));
        match platform.layout {
            Layout::Packs => self.publish_packs(planned, manifest, cooked)?,
            Layout::Files => self.publish_files(planned, &manifest.assets, cooked)?,
        }

        // The next cook may take the short cut only if the same stats would give this very result.
        let is_repeatable = cooked.outcome != Outcome::Failed
            && !cooked.has_errors()
            && planned.quality == self.quality
            && self.tree.unsettled(self.scanned_at).next().is_none();
        cooked.summary.key = is_repeatable.then_some(self.key);
        cooked.summary.ignored_folders = self.tree.ignored.consulted();
        Ok(())
    }

    /// Writes packs, an index and a provenance, once the folder is locked.
    fn publish_packs(
        &self,
        planned: &Planned<'_>,
        Manifest { assets, kept, mut amendable, .. }: Manifest<'_>,
        cooked: &mut Cooked,
    ) -> Result<()> {
        let (config, platform, has_errors) = (self.config, planned.platform, cooked.has_errors());
        let (summary, diagnostics) = (&mut cooked.summary, &mut cooked.diagnostics);
        let folder = config.output_of(platform);
        self.files_folder(platform).check_free_for_packs()?;
        let old_index_len = kept.as_ref().map(|kept| kept.live.index_len());
        let nothing_known = Published::default();
        let publisher = Publisher {
            folder: &folder,
            codec: platform.codec,
            compact: self.options.compact,
            memory_budget: config.memory_budget,
            cache: &planned.cache,
            last: if self.options.recheck { &nothing_known } else { &summary.published },
        };
        let is_in_budget = |index: &Bytes| {
            let (mut errors, headroom) = match old_index_len {
                Some(len) => {
                    self.over_budget_once_amended(planned, &assets, (len, index), &amendable)?
                }
                None => link::over_budget(config, platform, &assets, index)?,
            };
            amendable.headroom = headroom;
            let is_in_budget = errors.is_empty();
            diagnostics.append(&mut errors);
            Ok(is_in_budget)
        };
        let Some((published, outcome)) = publisher.publish(&assets, kept, is_in_budget)? else {
            return Ok(());
        };
        (summary.published, cooked.outcome) = (published, outcome);
        self.files_folder(platform).remove()?;

        let last_extents = old_index_len.and(Some(&amendable.provenance));
        match self.write_provenance(planned, has_errors, last_extents) {
            Ok(extents) => {
                (summary.provenance, amendable.provenance) = (provenance::stat(&folder), extents)
            }
            Err(error) if error.code() == BLOB_LOST => return Err(error),
            // The build is live and whole, and the next cook tries again.
            Err(error) => diagnostics.push(Diagnostic::new(Level::Warning, "", error)),
        }
        let shipped = planned.shipped.as_ref();
        cooked.reused = shipped.map(|blobs| report::reused(&assets, blobs, planned.quality));
        summary.amendable = (!has_errors).then_some(amendable);
        Ok(())
    }

    /// Writes standard files, once the folder is locked.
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
            let path = self.config.output_of(planned.platform).join(disk::MANIFEST);
            cooked.summary.manifest = Stat::of_path(&path);
        }
        Ok(())
    }

    /// [`link::over_budget`], which adds up the whole build only once the headroom is spent.
    fn over_budget_once_amended(
        &self,
        Planned { platform, plan, .. }: &Planned<'_>,
        changed: &[Linked<'_>],
        (old_len, index): (usize, &Bytes),
        last: &Amendable,
    ) -> Result<(Vec<Diagnostic>, u64)> {
        let config = self.config;
        let left = link::headroom_after(config, platform, changed, (old_len, index), last.headroom);
        if let Some(left) = left {
            return Ok((Vec::new(), left));
        }
        let mut assets = link::manifest(plan)?;
        // The roots reach what they did, and have had their say.
        let _ = link::keep_reached(platform, &mut assets);
        link::over_budget(config, platform, &assets, index)
    }

    /// The caller holds the folder's lock, and has published the build.
    fn write_provenance(
        &self,
        Planned { platform, plan, quality, .. }: &Planned<'_>,
        has_errors: bool,
        last: Option<&publish::Extents>,
    ) -> Result<publish::Extents> {
        if let Some(last) = last.filter(|_| plan.changes().next().is_none()) {
            return Ok(last.clone());
        }
        let folder = self.config.output_of(platform);
        let is_some_left_out = has_errors || platform.roots.is_some();
        let build = is_some_left_out.then(|| Build::open(&folder)).transpose()?;
        let index = build.as_ref().map(Build::index);
        publish::write_provenance(&folder, (self.tree, plan), *quality, index, last)
    }
}
