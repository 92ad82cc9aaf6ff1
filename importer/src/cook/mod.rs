//! A whole cook, from top to bottom.

mod pipeline;
mod report;

use std::{
    collections::HashMap,
    fs,
    num::NonZeroUsize,
    path::Path,
    sync::{Arc, OnceLock},
};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

pub use pipeline::{CookOptions, Pipeline};
pub use report::{Encoded, Outcome, PlatformReport, Report, ShardReport, Transferred};

use crate::{
    Diagnostic, Level, Quality, Result,
    base::{Base, provenance},
    cache::Cache,
    config::Platform,
    content::Digest,
    disk,
    error::IoContext,
    link,
    plan::{self, Plan, Planner, Trust, View, Workers},
    progress::Progress,
    publish::{self, Published, Publisher},
    remote::Remote,
    scan::{self, Stat, Tree},
    ship,
    state::{State, Summary},
};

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
    let cook = Cook {
        pipeline,
        options,
        progress,
        remote,
        key: Digest::of_value(&(settings, tree.digest())),
        tree: &tree,
        pool: Arc::new(pool),
        cache: OnceLock::new(),
        quality,
        scanned_at,
    };
    for platform in platforms {
        cook.platform(platform, &mut state, report);
    }
    cook.remember(state)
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
    quality: Quality,
    /// Hashes the settings and all stats.
    key: Digest,
    scanned_at: i64,
}

impl Cook<'_> {
    fn platform(&self, platform: &Platform, state: &mut State, report: &mut Report) {
        let config = &self.pipeline.config;
        let found = self.tree.diagnostics.iter().filter(|it| {
            it.level() == Level::Error || !config.rules.allows(it.source(), platform, it.code())
        });
        let mut diagnostics: Vec<_> = found.cloned().collect();
        let last = state.summary(&platform.name).cloned().unwrap_or_default();
        let folder = config.output_of(platform);
        let to_fill = self.remote.and_then(|remote| remote.writable_identity());
        let is_idle = last.key == Some(self.key)
            && !self.options.compact
            && self.options.base.is_none()
            && (to_fill.is_none() || to_fill == last.shared_with)
            && last.published.is_live_in(&folder)
            && last.provenance.is_some()
            && last.provenance == provenance::stat(&folder);

        let (summary, outcome) = if is_idle {
            self.progress.add_cached(last.jobs);
            diagnostics.extend(warnings_of(&last));
            let is_refused = self.refuses(&diagnostics);
            (
                last,
                if is_refused {
                    Outcome::Failed
                } else {
                    Outcome::UpToDate
                },
            )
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
            .unwrap_or_else(|error| {
                diagnostics.push(Diagnostic::error("", error));
                (
                    Summary {
                        key: None,
                        shared_with: None,
                        ..last
                    },
                    Outcome::Failed,
                )
            })
        };

        let is_built = outcome != Outcome::Failed;
        report.diagnostics.append(&mut diagnostics);
        report.skipped.extend(summary.skipped.clone());
        report.platforms.push(PlatformReport {
            name: platform.name.clone(),
            outcome,
            assets: if is_built {
                summary.published.assets
            } else {
                0
            },
            bytes: if is_built {
                summary.published.bytes()
            } else {
                0
            },
        });
        state.set_summary(&platform.name, summary);
    }

    /// Plans, links and publishes.
    fn build(
        &self,
        platform: &Platform,
        state: &mut State,
        trust: Trust,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(Summary, Outcome)> {
        let (config, tree) = (&self.pipeline.config, self.tree);
        self.progress.begin(format!("cooking {}", platform.name));
        let cache = self.open_cache(state)?;
        let (pool, progress) = (Arc::clone(&self.pool), Arc::clone(self.progress));
        let mut workers = Workers::new(pool, Arc::clone(&cache), progress, config.memory_budget);
        workers.remote = self.remote.cloned();
        if let Some(folder) = &self.options.base {
            workers.base = Base::open(folder, &platform.name, diagnostics)?;
        }
        let view = View {
            config,
            registry: self.pipeline.registry,
            tree,
            platform,
            quality: self.quality,
            uses: HashMap::new(),
        };
        let planner = Planner {
            workers: &workers,
            state,
            trust,
        };
        let plan = planner.plan(&view)?;
        cache.flush()?;
        // The base may be the folder that is about to be swept.
        drop(workers);
        let shared_with = self.share(&plan, &cache, state.summary(&platform.name));

        let last = state
            .summary(&platform.name)
            .map(|last| last.published.clone());
        // Much of publishing is the work of one thread, so the plan is noted down beside it.
        let (result, ()) = self.pool.join(
            || {
                self.publish(
                    platform,
                    &plan,
                    &cache,
                    last.unwrap_or_default(),
                    diagnostics,
                )
            },
            || state.set_plan(&platform.name, tree, &plan, self.scanned_at),
        );
        // Freeing a large plan takes long enough to be worth sharing out.
        self.pool
            .install(|| plan.folders.into_par_iter().for_each(drop));
        result.map(|(summary, outcome)| {
            let summary = Summary {
                shared_with,
                ..summary
            };
            (summary, outcome)
        })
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
        (remote.problem().is_none() && plan.failures().next().is_none()).then_some(identity)
    }

    fn publish(
        &self,
        platform: &Platform,
        plan: &Plan<'_>,
        cache: &Cache,
        last: Published,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(Summary, Outcome)> {
        let config = &self.pipeline.config;
        let ((mut manifest, mut link_errors), mut summary) = rayon::join(
            || link::link(plan, self.tree),
            || Summary {
                key: None,
                published: last,
                provenance: None,
                shared_with: None,
                jobs: plan
                    .done()
                    .map(|(_, entry)| 1 + entry.record.jobs.len())
                    .sum(),
                warnings: report::warnings(config, platform, plan),
                skipped: report::skipped(plan),
            },
        );
        // The assets of a source that failed are missing, and so would seem to match no root.
        if plan.failures().next().is_none() {
            match ship::keep_reached(platform, &mut manifest) {
                Ok(warnings) => summary.warnings.extend(warnings),
                Err(error) => link_errors.push(error),
            }
        }
        diagnostics.extend(warnings_of(&summary));
        diagnostics.extend(
            plan.failures()
                .map(|(name, error)| Diagnostic::error(name, error.clone())),
        );
        diagnostics.extend(link_errors);
        if self.refuses(diagnostics) {
            return Ok((summary, Outcome::Failed));
        }

        let folder = config.output_of(platform);
        let _lock = disk::lock_folder(&folder, || self.progress.begin(WAITING.into()))?;
        self.progress.begin(format!("publishing {}", platform.name));
        let publisher = Publisher {
            folder: &folder,
            codec: platform.codec,
            compact: self.options.compact,
            cache,
            last: &summary.published,
        };
        let is_in_budget = |index: &_| {
            diagnostics.extend(ship::over_budget(config, platform, &manifest, index)?);
            Ok(!self.refuses(diagnostics))
        };
        let (published, made_from) = rayon::join(
            || publisher.publish(&manifest, is_in_budget),
            || provenance::encode(plan, &manifest),
        );
        let (published, outcome) = published?;
        if outcome == Outcome::Failed {
            return Ok((summary, outcome));
        }
        summary.published = published;
        match provenance::write(&folder, &made_from) {
            Ok(()) => summary.provenance = provenance::stat(&folder),
            // The build is live and whole, and the next cook tries again.
            Err(error) => diagnostics.push(Diagnostic::new(Level::Warning, "", error)),
        }
        // A file that could change again without a new stat rules the short cut out next time.
        let mut read = self.tree.files().filter(|file| file.hash.get().is_some());
        let is_settled = read.all(|file| file.stat.is_settled_at(self.scanned_at));
        summary.key = is_settled.then_some(self.key);
        Ok((summary, outcome))
    }

    fn refuses(&self, diagnostics: &[Diagnostic]) -> bool {
        diagnostics
            .iter()
            .any(|it| it.level() == Level::Error || self.options.deny_warnings)
    }

    fn open_cache(&self, state: &State) -> Result<Arc<Cache>> {
        let opened = self.cache.get_or_init(|| {
            self.pool.install(|| state.recall_hashes(self.tree));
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
        let (sealed, saved) = self
            .pool
            .join(|| cache.seal(), || state.save(self.tree, &platforms));
        sealed.and(saved)
    }
}

fn warnings_of(summary: &Summary) -> impl Iterator<Item = Diagnostic> {
    let warnings = summary.warnings.iter();
    warnings.map(|(source, warning)| Diagnostic::warning(source, warning))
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
