//! Long work as a chain of short pieces, so that a caller can share threads and stop at any time.
//!
//! The work is written as a future that hands pieces to its [`Workers`]. It needs no executor: each
//! step polls it once.

use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker},
};

use crate::bake::task::map_on_threads;

/// A piece of work of a few milliseconds.
pub type Work = Box<dyn FnOnce() + Send>;

/// What there is to do next. Dropping it cancels the rest.
pub enum RelightStep<T> {
    /// Run all of the work, in any order and on any threads, and then call the function.
    Work(Vec<Work>, Box<dyn FnOnce() -> RelightStep<T> + Send>),
    /// Run the work, which hands the GPU one frame's share, on the thread that draws and in its next
    /// frame. Then call the function, on any thread.
    Submit(Work, Box<dyn FnOnce() -> RelightStep<T> + Send>),
    /// The result.
    Done(T),
}

impl<T: 'static> RelightStep<T> {
    /// The first step of the future that `task` gives.
    pub fn start<F: Future<Output = T> + Send + 'static>(task: impl FnOnce(Workers) -> F) -> Self {
        let workers = Workers(Arc::default());
        Self::resume(Box::pin(task(workers.clone())), workers)
    }

    fn resume(mut task: Pin<Box<dyn Future<Output = T> + Send>>, workers: Workers) -> Self {
        if let Poll::Ready(result) = task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return Self::Done(result);
        }
        let Posted { work, submission } = std::mem::take(&mut *lock(&workers.0));
        let next = Box::new(|| Self::resume(task, workers));
        match submission {
            Some(submission) => Self::Submit(submission, next),
            None => Self::Work(work, next),
        }
    }

    /// Goes on with the steps that `next` makes of the result.
    pub fn and_then<U: 'static>(
        self,
        next: impl FnOnce(T) -> RelightStep<U> + Send + 'static,
    ) -> RelightStep<U> {
        match self {
            Self::Work(work, rest) => RelightStep::Work(work, Box::new(|| rest().and_then(next))),
            Self::Submit(work, rest) => {
                RelightStep::Submit(work, Box::new(|| rest().and_then(next)))
            }
            Self::Done(result) => next(result),
        }
    }

    /// Runs every step, on this thread and `threads - 1` others.
    pub fn finish(mut self, threads: usize) -> T {
        loop {
            let (work, next) = match self {
                Self::Work(work, next) => (work, next),
                Self::Submit(work, next) => (vec![work], next),
                Self::Done(result) => return result,
            };
            map_on_threads(threads, work, |work| work());
            self = next();
        }
    }
}

impl<T> fmt::Debug for RelightStep<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Work(work, _) => write!(f, "Work({})", work.len()),
            Self::Submit(..) => f.write_str("Submit"),
            Self::Done(_) => f.write_str("Done"),
        }
    }
}

/// Whoever runs the steps of a task, as the task sees them.
#[derive(Clone)]
pub struct Workers(Arc<Mutex<Posted>>);

/// What the next step is to run.
#[derive(Default)]
struct Posted {
    work: Vec<Work>,
    submission: Option<Work>,
}

impl Workers {
    /// Runs `work` on each of `inputs` as one step, and gives the outputs in order. By then it has
    /// been dropped, with all that it shared.
    pub async fn map<I: Send + 'static, O: Send + 'static>(
        &self,
        inputs: Vec<I>,
        work: impl Fn(I) -> O + Send + Sync + 'static,
    ) -> Vec<O> {
        let outputs = Arc::new(Mutex::new(Vec::from_iter(inputs.iter().map(|_| None))));
        let work = Arc::new(work);
        for (number, input) in inputs.into_iter().enumerate() {
            let (work, outputs) = (work.clone(), outputs.clone());
            lock(&self.0).work.push(Box::new(move || {
                let output = work(input);
                lock(&outputs)[number] = Some(output);
            }));
        }
        end_step(true).await;
        lock(&outputs).drain(..).flatten().collect()
    }

    /// Runs `work` as a [`RelightStep::Submit`].
    pub async fn submit<O: Send + 'static>(&self, work: impl FnOnce() -> O + Send + 'static) -> O {
        let output = Arc::new(Mutex::new(None));
        let shared = output.clone();
        lock(&self.0).submission = Some(Box::new(move || *lock(&shared) = Some(work())));
        end_step(true).await;
        lock(&output).take().expect("a step's work runs before the next step")
    }

    /// Lets other work come first.
    pub async fn pause(&self) {
        end_step(true).await;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn end_step(mut is_due: bool) -> impl Future<Output = ()> {
    std::future::poll_fn(
        move |_| {
            if std::mem::take(&mut is_due) { Poll::Pending } else { Poll::Ready(()) }
        },
    )
}

/// Cuts long loops into steps. In a browser a step runs within a frame, while threads would only
/// lose time by stopping.
#[derive(Default)]
pub(super) struct Pace {
    nanoseconds: usize,
}

impl Pace {
    const NANOSECONDS_A_STEP: usize = 500_000;

    /// Counts work by a rough estimate of its time, since there is no clock, and ends the step once
    /// that is full.
    #[inline(always)]
    pub(super) fn spend(&mut self, nanoseconds: usize) -> impl Future<Output = ()> + use<> {
        self.nanoseconds += nanoseconds;
        let is_full = cfg!(target_family = "wasm") && self.nanoseconds >= Self::NANOSECONDS_A_STEP;
        if is_full {
            self.nanoseconds = 0;
        }
        end_step(is_full)
    }
}
