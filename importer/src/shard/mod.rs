//! `cook --shard`: one machine's share of the jobs, cooked into the shared cache.
//!
//! Every shard first runs the importers with their costly jobs held back, which gives each the same
//! list of keys and estimates. Each then works out the same split, and runs its part. Shards never
//! talk to each other, and a job that none ran is simply cooked by the cook that links.

mod census;
mod split;

use std::{collections::HashMap, fmt, path::Path, str::FromStr, sync::Arc, time::Duration};

use rayon::ThreadPool;

pub(crate) use census::{Asker, Census};

use crate::{
    CookOptions, Diagnostic, Error, Level, Pipeline, Report, Result, ShardReport,
    base::Base,
    cache::Cache,
    config::Platform,
    content::Digest,
    cook, disk,
    plan::{Planner, Trust, View, Workers},
    progress::Progress,
    remote::Remote,
    scan,
    state::State,
};

/// The folder of the local cache under which shards keep theirs.
const SCRATCH: &str = "shards";

/// One of several equal shares of a cook, written `I/N` with `I` from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u16,
    count: u16,
}

impl Shard {
    /// Shard `index` of `count`; `None` unless `index` is below `count`.
    pub fn new(index: u16, count: u16) -> Option<Self> {
        (index < count).then_some(Self { index, count })
    }

    fn index(self) -> usize {
        self.index.into()
    }

    fn count(self) -> usize {
        self.count.into()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/');
        let shard = numbers.and_then(|(i, n)| Self::new(i.parse().ok()?, n.parse().ok()?));
        shard.ok_or_else(|| {
            Error::new("shard-invalid", "a shard is I/N, with I from 0 to N - 1")
                .help("the eight shards of a cook are 0/8 to 7/8")
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Cooks one shard.
pub(crate) struct ShardCook<'a> {
    pub pipeline: &'a Pipeline<'a>,
    pub options: &'a CookOptions,
    pub progress: &'a Arc<Progress>,
    pub remote: &'a Arc<Remote>,
    pub shard: Shard,
}

impl ShardCook<'_> {
    /// Stops early if the shared cache fails, which the caller reports.
    pub fn run(&self, report: &mut Report) -> Result<()> {
        let platforms = self.pipeline.selected(&self.options.platforms)?;
        // Shards may share one checkout, so they cannot take turns at its cache.
        let tag = Digest::of_value(&(
            &self.options.platforms,
            self.options.quality.map(|q| q as u8),
        ));
        let tag = &blake3::Hash::from_bytes(tag.0).to_hex()[..8];
        let name = format!("{}-of-{}-{tag}", self.shard.index, self.shard.count);
        if !self.remote.probe(&name) {
            return Ok(());
        }
        let scratch = self.pipeline.config.cache.join(SCRATCH).join(name);
        let _lock = disk::lock_folder(&scratch, || self.progress.begin(cook::WAITING.into()))?;
        let pool = Arc::new(cook::thread_pool(self.options.jobs)?);
        let result = self.cook(&platforms, &scratch, pool, report);
        self.remote.finish();
        result.and(Cache::remove(&scratch))
    }

    fn cook(
        &self,
        platforms: &[&Platform],
        scratch: &Path,
        pool: Arc<ThreadPool>,
        report: &mut Report,
    ) -> Result<()> {
        let (config, progress) = (&self.pipeline.config, self.progress);
        progress.begin("scanning".into());
        let tree = pool.install(|| scan::scan(config))?;
        pool.install(|| State::load(&config.cache).recall_hashes(&tree));
        let found = tree.diagnostics.iter().cloned();
        (report.diagnostics).extend(found.filter(|it| it.level() == Level::Error));

        let census = Arc::new(Census::new(config.memory_budget / 2));
        let cache = Arc::new(Cache::open(scratch)?);
        let mut common = Workers::new(pool, cache, Arc::clone(progress), config.memory_budget);
        common.remote = Some(Arc::clone(self.remote));
        common.census = Some(Arc::clone(&census));
        let no_state = State::load(scratch);
        let planner = |workers| Planner {
            workers,
            state: &no_state,
            trust: Trust::Records,
        };
        let mut all_workers = HashMap::new();
        for platform in platforms {
            let mut workers = common.clone();
            if let Some(folder) = &self.options.base {
                workers.base = Base::open(folder, &platform.name, &mut report.diagnostics)?;
            }
            all_workers.insert(platform.name.as_str(), workers);
        }

        let mut plans = Vec::new();
        for &platform in platforms {
            progress.begin(format!("counting the jobs of {}", platform.name));
            let workers = &all_workers[platform.name.as_str()];
            let view = View {
                config,
                registry: self.pipeline.registry,
                tree: &tree,
                platform,
                quality: workers.quality_or(self.options.quality.unwrap_or(config.quality)),
                uses: HashMap::new(),
            };
            let plan = planner(workers).plan(&view)?;
            plans.push((view, plan));
        }

        let part = census.split(self.shard);
        report.shard = Some(ShardReport {
            jobs: part.own_jobs,
            of_jobs: part.all_jobs,
        });
        progress.add_cached(part.done_jobs);
        progress.begin(format!("cooking shard {}", self.shard));
        progress.add_sources(part.held.len());
        for (asker, start) in part.held {
            if self.remote.can_write() {
                let _shown = progress.working_on(&asker.source);
                census.note_start(asker.clone(), start(&all_workers[asker.platform.as_str()]));
            }
        }
        for (view, mut plan) in plans {
            let platform = view.platform.name.as_str();
            let again = part.again.iter().filter(|it| it.platform == platform);
            let again = again.map(|asker| asker.source.as_str()).collect();
            planner(&all_workers[platform]).plan_again(&view, &mut plan, &again)?;
            let failures = plan.failures();
            let failures = failures.map(|(name, error)| Diagnostic::error(name, error.clone()));
            report.diagnostics.extend(failures);
        }

        let mut done = Vec::new();
        for (source, job) in census.take_started() {
            match job.outcome() {
                Ok(_) => done.push(job.key()),
                Err(error) => report.diagnostics.push(Diagnostic::error(source, error)),
            }
        }
        // What ran is on its way already, but not what a killed run of this shard left.
        self.remote.finish();
        for key in done {
            let cache = Arc::clone(&common.cache);
            self.remote
                .spawn(move |it| it.offer_job(key, Duration::ZERO, &cache));
        }
        Ok(())
    }
}

/// Deletes what killed shards left under `cache_folder`, and returns the bytes freed.
pub(crate) fn sweep(cache_folder: &Path) -> Result<u64> {
    let mut freed = 0;
    for scratch in disk::list(&cache_folder.join(SCRATCH))? {
        if let Some(_lock) = disk::try_lock_folder(&scratch) {
            freed += Cache::size_on_disk(&scratch)?;
            Cache::remove(&scratch)?;
        }
    }
    Ok(freed)
}
