//! A whole cook, from top to bottom.

mod report;

use std::{
    collections::HashMap,
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

pub use report::{Encoded, Outcome, PlatformReport, Report};

use crate::{
    Diagnostic, Level, Quality, Registry, Result,
    cache::Cache,
    config::{Config, Platform},
    content::Digest,
    disk,
    error::IoContext,
    link,
    plan::{self, Plan, Planner, Trust, View, Workers},
    progress::Progress,
    publish::{self, Published, Publisher},
    scan::{self, Stat, Tree},
    state::{State, Summary},
};

const WAITING: &str = "waiting for another cook";

/// A project, ready to be cooked.
///
/// ```no_run
/// use lodestone_importer::{CookOptions, Pipeline, Registry};
///
/// let registry = Registry::builtin();
/// let report = Pipeline::open("pipeline.toml", &registry)?.cook(&CookOptions::default());
/// assert!(report.is_success());
/// # Ok::<(), lodestone_importer::Error>(())
/// ```
pub struct Pipeline<'r> {
    pub(crate) config: Config,
    pub(crate) registry: &'r Registry,
}

/// The flags of `importer cook`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CookOptions {
    /// The platforms to cook; all if empty.
    pub platforms: Vec<String>,
    /// Overrides the project's quality.
    pub quality: Option<Quality>,
    /// How many threads work; one for each core if `None`.
    pub jobs: Option<NonZeroUsize>,
    /// Fail, and publish nothing, if there is a warning.
    pub deny_warnings: bool,
    /// Lay the packs out as a clean cook would.
    pub compact: bool,
}

impl<'r> Pipeline<'r> {
    /// Reads and checks a `pipeline.toml`.
    pub fn open(config: impl AsRef<Path>, registry: &'r Registry) -> Result<Self> {
        let config = Config::load(config.as_ref(), registry)?;
        Ok(Self { config, registry })
    }

    /// The folder of a platform's build; the first platform's if `platform` is `None`.
    pub fn output(&self, platform: Option<&str>) -> Result<PathBuf> {
        Ok(self.config.output_of(self.config.platform(platform)?))
    }

    /// Brings the builds up to date. Whatever goes wrong is in the report.
    pub fn cook(&self, options: &CookOptions) -> Report {
        self.cook_with(options, &Arc::default())
    }

    pub(crate) fn cook_with(&self, options: &CookOptions, progress: &Arc<Progress>) -> Report {
        let mut report = Report::default();
        if let Err(error) = self.run(options, progress, &mut report) {
            report.diagnostics.push(Diagnostic::error("", error));
        }
        report.cooked = progress.cooked();
        report.cached = progress.cached();
        report.encoded = progress.encoded();
        report.finish();
        report
    }

    pub(crate) fn selected(&self, names: &[String]) -> Result<Vec<&Platform>> {
        for name in names {
            self.config.platform(Some(name))?;
        }
        let all = self.config.platforms.iter();
        Ok(all
            .filter(|it| names.is_empty() || names.contains(&it.name))
            .collect())
    }

    fn run(
        &self,
        options: &CookOptions,
        progress: &Arc<Progress>,
        report: &mut Report,
    ) -> Result<()> {
        let platforms = self.selected(&options.platforms)?;
        let config = &self.config;
        let waiting = || progress.begin(WAITING.into());
        let _lock = disk::lock_folder(&config.cache, waiting)?;
        let scanned_at = file_system_time(&config.cache)?;
        let pool = thread_pool(options.jobs)?;

        progress.begin("scanning".into());
        let (tree, mut state) = pool.join(|| scan::scan(config), || State::load(&config.cache));
        let tree = tree?;
        let quality = options.quality.unwrap_or(config.quality);
        let settings = (config.digest, self.registry.fingerprint(), quality);
        let cook = Cook {
            pipeline: self,
            options,
            progress,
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
}

struct Cook<'a> {
    pipeline: &'a Pipeline<'a>,
    options: &'a CookOptions,
    progress: &'a Arc<Progress>,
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
        let is_idle = last.key == Some(self.key)
            && !self.options.compact
            && last.published.is_live_in(&config.output_of(platform));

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
                (Summary { key: None, ..last }, Outcome::Failed)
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
        let workers = Workers::new(pool, Arc::clone(&cache), progress, config.memory_budget);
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
        result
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
        let ((manifest, link_errors), mut summary) = rayon::join(
            || link::link(plan, self.tree),
            || Summary {
                key: None,
                published: last,
                jobs: plan
                    .done()
                    .map(|(_, entry)| 1 + entry.record.jobs.len())
                    .sum(),
                warnings: report::warnings(config, platform, plan),
                skipped: report::skipped(plan),
            },
        );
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
        let (published, outcome) = publisher.publish(&manifest)?;
        summary.published = published;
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
