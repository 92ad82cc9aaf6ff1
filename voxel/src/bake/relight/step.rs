//! Long work as a chain of short pieces, so that a caller can share threads and stop at any time.

use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, Waker},
};

use crate::bake::task::for_each_on_threads;

/// A piece of work of a few milliseconds.
pub type Work = Box<dyn FnOnce() + Send>;

/// A loop through a whole region, which stops wherever its [`Pace`] says.
type Task<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Cuts long loops into pieces. In a browser a piece runs within a frame, while threads would only
/// lose time by stopping.
#[derive(Default)]
pub(super) struct Pace {
    nanoseconds: usize,
}

impl Pace {
    const NANOSECONDS_A_PIECE: usize = 500_000;

    /// Counts work by a rough estimate of its time, since there is no clock, and ends the piece once
    /// that is full.
    #[inline(always)]
    pub(super) fn spend(&mut self, nanoseconds: usize) -> impl Future<Output = ()> + use<> {
        self.nanoseconds += nanoseconds;
        let mut is_full =
            cfg!(target_family = "wasm") && self.nanoseconds >= Self::NANOSECONDS_A_PIECE;
        if is_full {
            self.nanoseconds = 0;
        }
        std::future::poll_fn(move |_| {
            if std::mem::take(&mut is_full) { Poll::Pending } else { Poll::Ready(()) }
        })
    }
}

enum TaskState<T> {
    Paused(Task<T>),
    Ended(T),
}

impl<T> TaskState<T> {
    /// Runs one piece.
    fn advance(self) -> Self {
        let Self::Paused(mut task) = self else { return self };
        match task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => Self::Ended(output),
            Poll::Pending => Self::Paused(task),
        }
    }
}

/// What there is to do next. Dropping it cancels the rest.
pub enum RelightStep<T> {
    /// Run all of the work, in any order and on any threads, and then call the function.
    Work(Vec<Work>, Box<dyn FnOnce() -> RelightStep<T> + Send>),
    /// The result.
    Done(T),
}

impl<T: 'static> RelightStep<T> {
    /// A step that runs `work` on each of `inputs`, and then hands `shared` to `next`, with the
    /// outputs in order.
    pub fn fan_out<S, I, O>(
        shared: S,
        inputs: Vec<I>,
        work: fn(&S, I) -> O,
        next: impl FnOnce(S, Vec<O>) -> Self + Send + 'static,
    ) -> Self
    where
        S: Send + Sync + 'static,
        I: Send + 'static,
        O: Send + 'static,
    {
        let outputs: Vec<_> = inputs.iter().map(|_| None).collect();
        let state = Arc::new((shared, Mutex::new(outputs)));
        let pieces = inputs.into_iter().enumerate().map(|(number, input)| {
            let state = state.clone();
            Box::new(move || {
                let output = work(&state.0, input);
                state.1.lock().unwrap_or_else(PoisonError::into_inner)[number] = Some(output);
            }) as Work
        });
        let pieces = pieces.collect();
        let next = move || {
            let (shared, outputs) = Arc::into_inner(state).expect("all work has run");
            let outputs = outputs.into_inner().unwrap_or_else(PoisonError::into_inner);
            next(shared, outputs.into_iter().flatten().collect())
        };
        Self::Work(pieces, Box::new(next))
    }

    /// Runs `tasks` side by side, a piece at a time, and hands their outputs to `next` in order.
    pub(super) fn join<O: Send + 'static>(
        tasks: Vec<impl Future<Output = O> + Send + 'static>,
        next: impl FnOnce(Vec<O>) -> Self + Send + 'static,
    ) -> Self {
        Self::advance_all(
            tasks.into_iter().map(|task| TaskState::Paused(Box::pin(task))).collect(),
            next,
        )
    }

    fn advance_all<O: Send + 'static>(
        tasks: Vec<TaskState<O>>,
        next: impl FnOnce(Vec<O>) -> Self + Send + 'static,
    ) -> Self {
        let after = |(), tasks: Vec<TaskState<O>>| {
            if tasks.iter().any(|task| matches!(task, TaskState::Paused(_))) {
                return Self::advance_all(tasks, next);
            }
            let outputs = tasks.into_iter().filter_map(|task| match task {
                TaskState::Ended(output) => Some(output),
                TaskState::Paused(_) => None,
            });
            next(outputs.collect())
        };
        Self::fan_out((), tasks, |(), task| task.advance(), after)
    }

    /// Runs `task` a piece at a time, starting now, and goes on with the step that it gives.
    pub(super) fn paced(task: impl Future<Output = Self> + Send + 'static) -> Self {
        Self::resume(Box::pin(task))
    }

    fn resume(task: Task<Self>) -> Self {
        match TaskState::Paused(task).advance() {
            TaskState::Ended(step) => step,
            TaskState::Paused(task) => Self::pause(|| Self::resume(task)),
        }
    }

    /// A step that only lets other work come first.
    pub(super) fn pause(next: impl FnOnce() -> Self + Send + 'static) -> Self {
        Self::Work(Vec::new(), Box::new(next))
    }

    /// Runs every step, on this thread and `threads - 1` others.
    pub fn finish(mut self, threads: usize) -> T {
        loop {
            let (work, next) = match self {
                Self::Work(work, next) => (work, next),
                Self::Done(result) => return result,
            };
            for_each_on_threads(threads, work.into_iter(), |work| work());
            self = next();
        }
    }
}

impl<T> fmt::Debug for RelightStep<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Work(work, _) => write!(f, "Work({})", work.len()),
            Self::Done(_) => f.write_str("Done"),
        }
    }
}
