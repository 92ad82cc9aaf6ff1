//! Jobs: the costly steps of imports, each cached by itself and run on the rayon pool.

mod backlog;
mod pending;
mod workers;

use std::time::Duration;

use serde::Serialize;

pub use self::pending::Pending;
pub(crate) use self::{pending::Task, workers::Workers};
use crate::{Result, messages::Warning};

/// A way of running the jobs that imports spawn. A cook runs them all, and a shard only its share.
pub(crate) trait Runner: Sync {
    fn workers(&self) -> &Workers;

    /// Gives a job of the import of `source` its outcome, now or in the background.
    fn run(&self, source: &str, task: Task);

    /// Whether the assets that imports emit are wanted, or only their jobs.
    fn keeps_assets(&self) -> bool;
}

/// A costly step of an import, cached by itself: a pure function from its own fields to bytes.
///
/// The key is the job's serialization. Leave names out of it, and the result survives a rename and
/// is shared by every source that asks for the same work.
pub trait Job: Serialize + Send + 'static {
    /// Tells kinds of job apart in keys and counts.
    const NAME: &'static str;

    /// Raise this whenever the output changes.
    const VERSION: u32;

    /// How it is shared between machines.
    const SHARING: Sharing = Sharing::Split;

    /// About the most memory that `run` needs, in bytes.
    fn memory(&self) -> u64;

    /// About how long `run` takes on one core, for sharing jobs out evenly among shards. Like the
    /// key it must follow from the job alone. By default it grows with [`Job::memory`].
    fn cost(&self) -> Duration {
        Duration::from_nanos(self.memory().saturating_mul(10))
    }

    /// Whether a result that the cache holds under this job's key is the one that `run` would give.
    ///
    /// Override it for a job that leaves a large input out of its key, because only running shows
    /// how much of that input matters. Such a job writes into its result what it used.
    fn accepts(&self, _cached: &[u8]) -> bool {
        true
    }

    /// Does the work, on the cook's rayon pool.
    fn run(self, notes: &mut Notes) -> Result<Vec<u8>>;
}

/// How a kind of [`Job`] is shared between machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sharing {
    /// One shard runs it, and the shared cache keeps its result. In a shard, an import ends where it
    /// [waits](crate::Pending::wait) for such a job, so spawn them all before that.
    Split,
    /// The shared cache keeps its result, and any shard that needs it and finds none runs it. For a
    /// job whose result decides what else the import spawns or requests.
    Cached,
    /// Like `Cached`, but quicker to run than to fetch: it stays out of the shared cache.
    Local,
}

/// Collects a [`Job`]'s warnings, which are cached with its result.
#[derive(Debug, Default)]
pub struct Notes {
    pub(crate) warnings: Vec<Warning>,
}

impl Notes {
    /// Warns the user. `code` is stable and kebab-case, so that a rule can allow it.
    pub fn warn(&mut self, code: &str, message: impl Into<String>) {
        self.warnings.push(Warning { code: code.into(), message: message.into() });
    }
}
