//! What a program asks of a cook.

use std::{fmt, num::NonZeroUsize, path::PathBuf, str::FromStr, sync::Arc, thread};

use rayon::ThreadPool;

use crate::{
    Error, Result,
    config::Quality,
    resources::threads,
    store::shared::{Client, RemoteCache, Shared},
};

/// The flags of `importer cook`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CookOptions {
    /// The platforms to cook; all if empty.
    pub platforms: Vec<String>,
    /// Overrides the project's quality.
    pub quality: Option<Quality>,
    /// How many threads work; one for each core if `None`.
    pub jobs: Option<NonZeroUsize>,
    /// Fail, and publish nothing, if there is a warning.
    pub deny_warnings: bool,
    /// Publish whatever cooked and needs nothing that failed. The report is still no success.
    pub keep_going: bool,
    /// Trust no stat, no cache and no base: cook everything, and report and replace each cached
    /// result that differs.
    pub recheck: bool,
    /// Lay the packs out as a clean cook would.
    pub compact: bool,
    /// A cache to share with other machines.
    pub remote_cache: Option<RemoteCache>,
    /// Only cook this share of the jobs into `remote_cache`, and publish nothing.
    pub shard: Option<Shard>,
    /// A shipped build whose blobs are kept wherever their inputs have not changed: a platform's
    /// folder, or a folder of those. The platform is cooked at its quality.
    pub base: Option<PathBuf>,
    /// Lets importers use a GPU, which this names together with its driver. What they cook with it
    /// is cached under that name.
    pub gpu: Option<String>,
}

impl CookOptions {
    pub(super) fn thread_pool(&self) -> Result<Arc<ThreadPool>> {
        threads::pool("job", self.jobs.map_or(0, NonZeroUsize::get)).map(Arc::new)
    }

    pub(super) fn shared_cache(&self) -> Option<Arc<Shared>> {
        let address = self.remote_cache.clone()?;
        let threads = self.jobs.or_else(|| thread::available_parallelism().ok());
        let client = match self.shard {
            Some(_) => Client::Shard,
            None if self.recheck => Client::Recheck,
            None => Client::Cook(threads.map_or(1, NonZeroUsize::get)),
        };
        Some(Arc::new(Shared::new(address, client)))
    }
}

/// One of several equal shares of a cook, written `I/N` with `I` from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) index: u16,
    pub(super) count: u16,
}

impl Shard {
    /// Shard `index` of `count`; `None` unless `index` is below `count`.
    pub fn new(index: u16, count: u16) -> Option<Self> {
        (index < count).then_some(Self { index, count })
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
