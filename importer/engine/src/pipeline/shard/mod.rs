//! `cook --shard`: one machine's share of the jobs, cooked into the shared cache.
//!
//! Every shard first runs the importers with their costly jobs held back, which gives each the same
//! list of keys and estimates. Each then works out the same split, and runs its part. Shards never
//! talk to each other, and a job that none ran is simply cooked by the cook that links.
//!
//! The imports that wait for cooked assets get a second list. By then most of what they read is in the
//! shared cache.

mod job_list;
mod listing;
mod split;

use std::{path::Path, sync::Arc, time::Duration};

use rayon::prelude::*;

use self::{
    job_list::{JobList, Requester},
    listing::Listing,
};
use super::{CookOptions, Pipeline, Report, Shard, ShardReport, state::State};
use crate::{
    Error, Result,
    files::{Digest, disk, lock},
    import::View,
    jobs::Workers,
    messages::Diagnostic,
    plan::{Pass, Plan},
    resources::Progress,
    scan,
    store::{
        RemoteCache, Stores,
        local::{Cache, Local, Trust},
        shared::Shared,
        shipped::Shipped,
    },
};

/// The folder of the local cache under which shards keep theirs.
const SCRATCH: &str = "shards";

struct PlatformPlan<'a> {
    workers: Workers,
    view: View<'a>,
    plan: Plan<'a>,
}

impl Shard {
    /// Cooks this shard's jobs. It stops early if the shared cache fails, which the caller reports.
    pub(super) fn cook(
        self,
        pipeline: &Pipeline<'_>,
        options: &CookOptions,
        progress: &Arc<Progress>,
        shared: Option<&Arc<Shared>>,
        report: &mut Report,
    ) -> Result<()> {
        let Some(shared) = shared.filter(|shared| shared.can_write()) else {
            let message = "a shard needs a shared cache that it may write to";
            return Err(Error::new(RemoteCache::DIAGNOSTIC_CODE, message));
        };
        // Shards may share one checkout, so each has a local cache of its own.
        let tag = Digest::of_value(&(&options.platforms, options.quality));
        let tag = &blake3::Hash::from_bytes(tag.0).to_hex()[..8];
        let name = format!("{}-of-{}-{tag}", self.index, self.count);
        if !shared.probe(&name) {
            return Ok(());
        }
        let scratch = pipeline.config.folders.cache.join(SCRATCH).join(name);
        let _lock = lock::folder(&scratch, || progress.begin_waiting())?;
        let result = self.run_jobs(pipeline, options, progress, shared, &scratch, report);
        shared.finish();
        result.and(Cache::remove(&scratch))
    }

    fn run_jobs(
        self,
        pipeline: &Pipeline<'_>,
        options: &CookOptions,
        progress: &Arc<Progress>,
        shared: &Arc<Shared>,
        scratch: &Path,
        report: &mut Report,
    ) -> Result<()> {
        let (config, platforms) = (&pipeline.config, pipeline.selected(&options.platforms)?);
        let pool = options.thread_pool()?;
        progress.begin("scanning".into());
        let tree = pool.install(|| scan::scan(config))?;
        let state = State::load(&config.folders.cache);
        state.recall_ignored_hashes(&tree);
        pool.install(|| tree.folders.par_iter().for_each(|folder| state.recall_hashes(folder)));
        drop(state);
        let errors = tree.diagnostics.iter().filter(|found| found.is_error());
        report.diagnostics.extend(errors.cloned());

        // The platforms share one budget, and each has its own base.
        let cache = Arc::new(Cache::open(scratch)?);
        let stores = Stores {
            shipped: None,
            local: Local { cache: Arc::clone(&cache), trust: Trust::Records },
            shared: Some(Arc::clone(shared)),
            audit: Arc::default(),
        };
        let common = Workers::new(&pool, stores, progress, config.memory_budget);
        let mut plans = Vec::new();
        for platform in platforms {
            let (mut workers, base) = (common.clone(), options.base.as_ref());
            workers.stores.shipped = Shipped::open(base, &platform.name, &mut report.diagnostics)?;
            let view = pipeline.view(platform, &tree, options, &workers.stores);
            let plan = pool.install(|| Plan::new(&view, None))?;
            plans.push(PlatformPlan { workers, view, plan });
        }

        let room = config.memory_budget / 2;
        let mut done = self.run_share(&mut plans, Plan::run, room, progress, report)?;
        // Not those of the readers, which may fail here only because they read each other.
        let failures = plans.iter().flat_map(|platform| platform.plan.failures());
        let failures = failures.map(|(name, error)| Diagnostic::error(name, error.clone()));
        report.diagnostics.extend(failures);
        shared.finish();
        done.extend(self.run_share(
            &mut plans,
            Plan::run_readers_on_demand,
            room,
            progress,
            report,
        )?);

        // What ran is on its way already, but not what a killed run of this shard left.
        shared.finish();
        for key in done {
            let cache = Arc::clone(&cache);
            shared.spawn(move |shared| shared.offer_job(key, Duration::ZERO, &cache));
        }
        Ok(())
    }

    /// Lists the jobs that `run` spawns on all platforms, and runs this shard's share. Returns their keys.
    fn run_share<'a>(
        self,
        plans: &mut [PlatformPlan<'a>],
        run: impl Fn(&mut Plan<'a>, &View<'a>, &dyn Pass) -> Result<()>,
        room: u64,
        progress: &Arc<Progress>,
        report: &mut Report,
    ) -> Result<Vec<Digest>> {
        let jobs = JobList::new(room);
        let mut passes = Vec::new();
        for (platform, PlatformPlan { workers, view, plan }) in plans.iter_mut().enumerate() {
            progress.begin(format!("counting the jobs of {}", view.platform.name));
            run(
                plan,
                view,
                passes.push_mut(Listing { workers: workers.clone(), jobs: &jobs, platform }),
            )?;
        }

        // First the jobs that were held, and then those that have to be spawned again.
        let own = jobs.split(self);
        let counts = report.shard.get_or_insert(ShardReport { jobs: 0, of_jobs: 0 });
        counts.jobs += own.count;
        counts.of_jobs += own.of_all_shards;
        progress.add_cached(own.done);
        progress.begin(format!("cooking shard {self}"));
        progress.add_sources(own.held.len());
        for (Requester { platform, source }, task) in own.held {
            if passes[platform].can_store() {
                let _shown = progress.working_on(&source);
                passes[platform].start(&source, task);
            }
        }
        for (pass, PlatformPlan { view, plan, .. }) in passes.iter().zip(plans) {
            plan.reset(|source| {
                let (platform, source) = (pass.platform, source.into());
                own.again.contains(&Requester { platform, source })
            });
            run(plan, view, pass)?;
        }

        let mut done = Vec::new();
        for (source, pending) in jobs.take_started() {
            match pending.result() {
                Ok(_) => done.push(pending.job.key),
                Err(error) => report.diagnostics.push(Diagnostic::error(source, error)),
            }
        }
        Ok(done)
    }
}

/// Deletes what killed shards left under `cache_folder`, and returns the bytes freed.
pub(crate) fn sweep(cache_folder: &Path) -> Result<u64> {
    let mut freed = 0;
    for scratch in disk::list(&cache_folder.join(SCRATCH))? {
        if let Some(_lock) = lock::try_folder(&scratch) {
            freed += Cache::size_on_disk(&scratch)?;
            Cache::remove(&scratch)?;
        }
    }
    Ok(freed)
}
