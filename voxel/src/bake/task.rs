//! The units of work of a bake, and what runs them.

use std::{convert::Infallible, fmt, num::NonZeroUsize, sync::Mutex, time::Duration};

use bytemuck::NoUninit;
use lodestone_formats::{BlobHash, Bytes};

/// Goes into every task's key. Raise it whenever a pass would give other bytes.
pub const VERSION: u32 = 5;

/// A task's output, with its hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// The bytes that [`Task::run`] gave.
    pub bytes: Bytes,
    /// [`BlobHash::of`] them.
    pub hash: BlobHash,
}

impl From<Vec<u8>> for Output {
    fn from(bytes: Vec<u8>) -> Self {
        Self { hash: BlobHash::of(&bytes), bytes: bytes.into() }
    }
}

/// What a pass over the chunks does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// Finds faces, quads and the places of ambient cubes.
    Mesh,
    /// Traces every ray but the sun's. Most of a bake's time goes here.
    Trace,
    /// Traces the rays towards the sun.
    Sun,
    /// Carries light one bounce further along the traced rays.
    Bounce,
    /// Smooths the light and writes a chunk.
    Finish,
    /// Writes a chunk of a coarser level.
    Coarsen,
}

type Check = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// One pass over one chunk.
///
/// An earlier output can be used in place of running it if it was made under the same
/// [key](Task::key) and the task [accepts](Task::accepts) it.
pub struct Task {
    key: BlobHash,
    memory: u64,
    cost: Duration,
    work: Box<dyn FnOnce() -> Vec<u8> + Send + Sync>,
    check: Option<Check>,
}

impl Task {
    pub(super) fn new(
        key: &KeyHasher,
        memory: usize,
        work: impl FnOnce() -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        Self {
            key: key.finish(),
            memory: memory as u64 + (1 << 20),
            cost: Duration::from_millis(1),
            work: Box::new(work),
            check: None,
        }
    }

    /// Sets the test that an earlier output with the same key must pass to be used.
    pub(super) fn check(mut self, check: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        self.check = Some(Box::new(check));
        self
    }

    /// Adds the time that this many rays take to its cost.
    pub(super) fn tracing(mut self, rays: usize) -> Self {
        self.cost += Duration::from_nanos(150 * rays as u64);
        self
    }

    /// A hash of the inputs that are known before it runs.
    pub fn key(&self) -> BlobHash {
        self.key
    }

    /// Whether the chunks that an earlier run's rays crossed are still the same.
    pub fn accepts(&self, earlier: &[u8]) -> bool {
        self.check.as_ref().is_none_or(|check| check(earlier))
    }

    /// Roughly the most bytes that it holds while it runs.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// Roughly how long it takes, for sharing tasks out among machines.
    pub fn cost(&self) -> Duration {
        self.cost
    }

    /// Does the work.
    pub fn run(self) -> Vec<u8> {
        (self.work)()
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Task({})", self.key)
    }
}

/// Runs tasks, on whatever threads and through whatever cache it likes.
pub trait Runner {
    /// Why it may give up.
    type Error;

    /// The outputs of `tasks`, in their order. The tasks do not depend on each other.
    fn run(&mut self, pass: Pass, tasks: Vec<Task>) -> Result<Vec<Output>, Self::Error>;
}

/// Runs every task, on this many threads.
#[derive(Clone, Copy, Debug)]
pub struct Threads(pub usize);

impl Default for Threads {
    /// One thread for each core.
    fn default() -> Self {
        Self(std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
    }
}

impl Runner for Threads {
    type Error = Infallible;

    fn run(&mut self, _: Pass, tasks: Vec<Task>) -> Result<Vec<Output>, Infallible> {
        Ok(map_on_threads(self.0, tasks, |task| task.run().into()))
    }
}

/// Calls `run` with each input, on this thread and up to `threads - 1` others.
///
/// The runtime links this crate and has threads of its own, so no thread pool is linked for this.
pub(super) fn map_on_threads<I: Send, O: Send>(
    threads: usize,
    inputs: Vec<I>,
    run: impl Fn(I) -> O + Sync,
) -> Vec<O> {
    let extra_threads = threads.min(inputs.len()).saturating_sub(1);
    let mut outputs = Vec::from_iter(inputs.iter().map(|_| None));
    let queue = Mutex::new(inputs.into_iter().zip(&mut outputs));
    let next = || queue.lock().ok()?.next();
    let drain = || std::iter::from_fn(next).for_each(|(input, output)| *output = Some(run(input)));
    std::thread::scope(|scope| {
        for _ in 0..extra_threads {
            scope.spawn(drain);
        }
        drain();
    });
    outputs.into_iter().flatten().collect()
}

/// Hashes plain values into a key.
#[derive(Clone)]
pub(super) struct KeyHasher(Vec<u8>);

impl KeyHasher {
    pub(super) fn new(purpose: &str) -> Self {
        let mut digest = Self(Vec::new());
        digest.add(&VERSION).add_all(purpose.as_bytes());
        digest
    }

    pub(super) fn add<T: NoUninit>(&mut self, value: &T) -> &mut Self {
        self.0.extend_from_slice(bytemuck::bytes_of(value));
        self
    }

    pub(super) fn add_all<T: NoUninit>(&mut self, values: &[T]) -> &mut Self {
        self.add(&(values.len() as u32));
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        self
    }

    /// Adds an input that may be absent.
    pub(super) fn add_some(&mut self, hash: Option<BlobHash>) -> &mut Self {
        self.add_all(hash.as_slice())
    }

    pub(super) fn finish(&self) -> BlobHash {
        BlobHash::of(&self.0)
    }
}
