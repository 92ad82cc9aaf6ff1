//! Keeps a pool thread from starting a job on top of the one that it is in.
//!
//! A thread that waits for a piece of its job takes any other work of the pool. If that is a whole job,
//! the first cannot go on until the second has ended, and nor can a job whose piece the thread was
//! running. With many jobs most are soon buried so, and their threads idle.

use std::{cell::Cell, collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use rayon::ThreadPool;

type Work = Box<dyn FnOnce() + Send>;

thread_local! {
    static IS_IN_JOB: Cell<bool> = const { Cell::new(false) };
}

/// The jobs that a busy thread has left for the next one that is free.
#[derive(Default)]
pub(super) struct Backlog(Mutex<State>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Work>,
    /// The threads that are in a job. Each empties `waiting` before it leaves.
    busy_threads: usize,
}

impl Backlog {
    /// Runs `work`, which must not panic, on the pool.
    pub fn spawn(self: &Arc<Self>, pool: &ThreadPool, work: impl FnOnce() + Send + 'static) {
        let backlog = Arc::clone(self);
        pool.spawn(move || backlog.start(Box::new(work)));
    }

    fn start(&self, work: Work) {
        let mut state = self.0.lock();
        if IS_IN_JOB.get() {
            // Beside a few long jobs it would wait for long, while other threads are free.
            if 2 * state.busy_threads > rayon::current_num_threads() {
                return state.waiting.push_back(work);
            }
            drop(state);
            return work();
        }
        IS_IN_JOB.set(true);
        state.busy_threads += 1;
        state.waiting.push_back(work);
        while let Some(work) = state.waiting.pop_front() {
            drop(state);
            work();
            state = self.0.lock();
        }
        state.busy_threads -= 1;
        IS_IN_JOB.set(false);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_job_that_waits_is_not_buried_under_the_next() {
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let (backlog, (sender, ended)) = (Arc::new(Backlog::default()), mpsc::channel());
        let (same_pool, same_backlog) = (Arc::clone(&pool), Arc::clone(&backlog));
        backlog.spawn(&pool, move || {
            let second = sender.clone();
            same_backlog.spawn(&same_pool, move || second.send("second").unwrap());
            assert_eq!(rayon::yield_now(), Some(rayon::Yield::Executed));
            sender.send("first").unwrap();
        });
        assert_eq!(ended.iter().collect::<Vec<_>>(), ["first", "second"]);
    }
}
