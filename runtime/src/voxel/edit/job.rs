//! Runs a chain of steps on the workers, a few milliseconds at a time and in turn with loads.
//!
//! If a step lacks chunks that the source does not have yet, the job waits for all of them and then
//! starts again. No other job is disturbed.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering},
};

use lodestone_voxel::bake::relight::{RelightStep, Work};

use super::store::ChunkStore;
use crate::{Assets, Priority, sync::Mutex, voxel::priority::WorldWork};

/// Work under way. Dropping it cancels what has not begun.
pub(super) struct WorkerJob<T> {
    result: Arc<Mutex<Option<T>>>,
    running: Weak<Running<T>>,
    /// What waits for the next frame.
    submission: Arc<Mutex<Option<Work>>>,
}

/// Held by the job's tasks, and so by none once it has ended.
struct Running<T> {
    assets: Assets,
    priority: Priority,
    result: Weak<Mutex<Option<T>>>,
    submission: Weak<Mutex<Option<Work>>>,
    store: ChunkStore,
    first_step: Box<dyn Fn() -> RelightStep<T> + Send + Sync>,
}

impl<T: Default + Send + 'static> WorkerJob<T> {
    /// `store` is from [`ChunkStore::for_job`], and is the one that the steps read.
    pub fn start(
        assets: &Assets,
        work: WorldWork,
        store: ChunkStore,
        first_step: impl Fn() -> RelightStep<T> + Send + Sync + 'static,
    ) -> Self {
        let step = first_step();
        let (result, submission) = (Arc::default(), Arc::default());
        let running = Arc::new(Running {
            assets: assets.clone(),
            priority: work.priority(),
            result: Arc::downgrade(&result),
            submission: Arc::downgrade(&submission),
            store,
            first_step: Box::new(first_step),
        });
        let job = Self { result, running: Arc::downgrade(&running), submission };
        running.run(step);
        job
    }

    /// Hands the GPU the job's next share of work, if it has one ready.
    pub fn submit(&self) {
        let submission = self.submission.lock().take();
        submission.into_iter().for_each(|submit| submit());
    }

    pub fn has_ended(&self) -> bool {
        self.running.strong_count() == 0
    }

    /// What an ended job gave. If a step panicked, the panic hook has said so, and this is empty.
    pub fn result(self) -> T {
        self.result.lock().take().unwrap_or_default()
    }
}

impl<T: Send + 'static> Running<T> {
    fn run(self: Arc<Self>, step: RelightStep<T>) {
        if self.store.has_missed_a_chunk() {
            return self.start_again();
        }
        let (mut work, next) = match step {
            RelightStep::Work(work, next) => (work, next),
            // The job has no task meanwhile, so `Assets::settle` does not wait for a frame.
            RelightStep::Submit(submit, next) => {
                if let Some(submission) = self.submission.upgrade() {
                    *submission.lock() = Some(Box::new(move || {
                        submit();
                        self.run(RelightStep::Work(Vec::new(), next));
                    }));
                }
                return;
            }
            RelightStep::Done(done) => {
                if let Some(result) = self.result.upgrade() {
                    *result.lock() = Some(done);
                }
                return;
            }
        };
        if work.is_empty() {
            work.push(Box::new(|| ()));
        }
        let rest = Arc::new((AtomicUsize::new(work.len()), Mutex::default()));
        *rest.1.lock() = Some(next);
        for work in work {
            let (running, rest) = (self.clone(), rest.clone());
            self.assets.spawn(self.priority, move || {
                if running.result.strong_count() == 0 {
                    return;
                }
                work();
                // Whoever finishes last goes on.
                if rest.0.fetch_sub(1, Ordering::AcqRel) == 1 {
                    let next = rest.1.lock().take();
                    if running.store.has_missed_a_chunk() {
                        running.start_again();
                    } else if let Some(next) = next {
                        running.run(next());
                    }
                }
            });
        }
    }

    /// Asks for the missed chunks at each update, until they are there or the job is cancelled.
    fn start_again(self: Arc<Self>) {
        let (assets, priority) = (self.assets.clone(), self.priority);
        let task = move || {
            if self.result.strong_count() == 0 {
                return;
            }
            self.store.fetch_missed_chunks();
            if self.store.has_missed_a_chunk() {
                self.start_again();
            } else {
                let step = (self.first_step)();
                self.run(step);
            }
        };
        assets.core.lock().park_task(priority, Box::new(task));
    }
}
