//! Runs jobs on the pool: each distinct one once, and none whose result is in a store.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Instant,
};

use parking_lot::Mutex;
use rayon::ThreadPool;

use super::{
    Notes, Runner, Task,
    backlog::Backlog,
    pending::{AnyJob, JobOutcome},
};
use crate::{
    Result,
    files::{Content, Digest},
    resources::{Budget, Class, Permit, Progress},
    store::{JobQuery, Stores, Tier, local::Cache, record::JobRecord},
};

/// The most bytes of sources that are in memory only to be looked up in the shared cache.
const LOOK_AHEAD: u64 = 256 << 20;

/// What the imports and jobs of one platform run on.
#[derive(Clone)]
pub(crate) struct Workers {
    pub pool: Arc<ThreadPool>,
    pub stores: Stores,
    pub progress: Arc<Progress>,
    pub budget: Arc<Budget>,
    pub look_ahead: Arc<Budget>,
    backlog: Arc<Backlog>,
    /// The outcome of the last job that was started with each key.
    started: Arc<Mutex<HashMap<Digest, Arc<OnceLock<JobOutcome>>>>>,
}

impl Runner for Workers {
    fn workers(&self) -> &Workers {
        self
    }

    fn run(&self, _: &str, task: Task) {
        // A pool thread that blocked could deadlock, so it waits for nothing and works itself.
        let is_on_pool = self.pool.current_thread_index().is_some();
        if !is_on_pool {
            self.wait_for_twin(&task);
        }
        if self.settle_from(&[Tier::Shipped, Tier::Local], &task) {
            return;
        }
        let shared = self.stores.readable_shared();
        match shared.filter(|_| task.pending.job.is_shared()) {
            Some(_) if is_on_pool && self.settle_from(&[Tier::Shared], &task) => {}
            _ if is_on_pool => self.clone().execute(task, None),
            None => self.queue(task),
            // The importer goes on, so that its jobs are looked up side by side.
            Some(shared) => {
                let (workers, permit) = (self.clone(), self.look_ahead.admit(Class::LookUp, 0));
                shared.spawn(move |_| {
                    if !workers.settle_from(&[Tier::Shared], &task) {
                        workers.queue(task);
                    }
                    drop(permit);
                });
            }
        }
    }

    fn keeps_assets(&self) -> bool {
        true
    }
}

impl Workers {
    pub fn new(
        pool: &Arc<ThreadPool>,
        stores: Stores,
        progress: &Arc<Progress>,
        memory_budget: u64,
    ) -> Self {
        Self {
            budget: Budget::new(memory_budget, pool.current_num_threads()),
            look_ahead: Budget::new(LOOK_AHEAD.min(memory_budget), 1),
            backlog: Arc::default(),
            started: Arc::default(),
            pool: Arc::clone(pool),
            progress: Arc::clone(progress),
            stores,
        }
    }

    /// Waits for the last job with the same key, so that its result is found in the cache.
    fn wait_for_twin(&self, task: &Task) {
        let (key, outcome) = (task.pending.job.key, Arc::clone(&task.pending.outcome));
        let twin = self.started.lock().insert(key, outcome);
        if let Some(twin) = twin {
            twin.wait();
        }
    }

    /// Gives the job its result if one of `tiers` has it, and says whether one had.
    fn settle_from(&self, tiers: &[Tier], task: &Task) -> bool {
        let query = JobQuery {
            key: task.pending.job.key,
            cost: &|| task.job.cost(),
            accepts: &|blob| task.job.accepts(blob),
        };
        let Some(record) = self.stores.fetch_job(tiers, &query) else {
            return false;
        };
        self.progress.add_cached(1);
        let outcome = &task.pending.outcome;
        outcome.get_or_init(|| JobOutcome::Finished(Ok(record)));
        true
    }

    /// Blocks until the budget has room for the job, and hands it to the pool.
    fn queue(&self, task: Task) {
        let (workers, permit) = (self.clone(), self.budget.admit(Class::Job, task.memory()));
        self.backlog.spawn(&self.pool, move || workers.execute(task, Some(permit)));
    }

    fn execute(self, Task { job, pending }: Task, permit: Option<Permit>) {
        let (name, key) = (job.name(), pending.job.key);
        let result = run_into(self.stores.cache(), job, key);
        if let Ok(record) = &result {
            self.progress.add_job(name);
            self.stores.audit.note_run(key, record);
            if let Some(shared) = self.stores.shared.as_ref().filter(|_| pending.job.is_shared()) {
                shared.store_job(key, record, self.stores.cache());
            }
        }
        // The cook may end, and close the stores, as soon as the outcome is set.
        let outcome = Arc::clone(&pending.outcome);
        drop((permit, pending, self));
        outcome.get_or_init(|| JobOutcome::Finished(result));
    }
}

fn run_into(cache: &Cache, job: Box<dyn AnyJob>, key: Digest) -> Result<JobRecord> {
    let (name, mut notes, start) = (job.name(), Notes::default(), Instant::now());
    let blob = job.run(&mut notes)?;
    let hash = Digest::on_pool(&blob);
    let record = JobRecord {
        micros: (start.elapsed().as_micros() as u64).max(1),
        name: name.into(),
        blob: cache.put_blob(&Content::with_hash(blob.into(), hash))?,
        warnings: notes.warnings,
    };
    cache.put_record(key, &record)?;
    cache.flush()?;
    Ok(record)
}
