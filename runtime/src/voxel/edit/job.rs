//! Runs a chain of steps on the workers, a few milliseconds at a time and in turn with loads.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering},
};

use lodestone_voxel::bake::relight::RelightStep;

use crate::{Assets, Priority, sync::Mutex, voxel::priority::WorldWork};

/// Work under way. Dropping it cancels what has not begun.
pub(super) struct WorkerJob<T> {
    result: Arc<Mutex<Option<T>>>,
    running: Weak<Running<T>>,
}

/// Held by the job's tasks, and so by none once it has ended.
struct Running<T> {
    assets: Assets,
    priority: Priority,
    result: Weak<Mutex<Option<T>>>,
}

impl<T: Default + Send + 'static> WorkerJob<T> {
    pub fn start(assets: &Assets, work: WorldWork, step: RelightStep<T>) -> Self {
        let result = Arc::default();
        let running = Arc::new(Running {
            assets: assets.clone(),
            priority: work.priority(),
            result: Arc::downgrade(&result),
        });
        let job = Self { result, running: Arc::downgrade(&running) };
        running.run(step);
        job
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
        let (mut work, next) = match step {
            RelightStep::Work(work, next) => (work, next),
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
                    if let Some(next) = next {
                        running.run(next());
                    }
                }
            });
        }
    }
}
