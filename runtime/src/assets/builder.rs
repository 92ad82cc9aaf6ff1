//! Settings that are fixed when an [`Assets`] is made.

use std::{path::Path, sync::Arc, time::Duration};

use super::{Assets, Core, workers::Threads};
use crate::{Result, source::Folder};

/// Makes an [`Assets`]; see [`Assets::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct AssetsBuilder {
    workers: Option<usize>,
    grace: Duration,
    watch: bool,
    verify_hashes: bool,
    #[cfg(feature = "gpu")]
    upload_budget: u64,
    #[cfg(feature = "gpu")]
    gpu_memory_budget: u64,
}

impl Default for AssetsBuilder {
    fn default() -> Self {
        Self {
            workers: None,
            grace: Duration::from_secs(2),
            watch: false,
            verify_hashes: false,
            #[cfg(feature = "gpu")]
            upload_budget: crate::gpu::DEFAULT_UPLOAD_BUDGET,
            #[cfg(feature = "gpu")]
            gpu_memory_budget: u64::MAX,
        }
    }
}

impl AssetsBuilder {
    /// The number of worker threads, at least one. Default: one less than the cores, from 2 to 8.
    pub fn workers(mut self, workers: usize) -> Self {
        self.workers = Some(workers.max(1));
        self
    }

    /// How long an asset stays loaded after its last handle is dropped. Default: 2 seconds.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Whether a thread looks for newly cooked builds and hot reloads them. Default: no.
    pub fn watch(mut self, watch: bool) -> Self {
        self.watch = watch;
        self
    }

    /// Whether each blob is checked against its hash before it is loaded. Default: no.
    ///
    /// Descriptors are always validated. This also catches damage to texels and vertices, at the
    /// cost of reading every blob whole.
    pub fn verify_hashes(mut self, verify: bool) -> Self {
        self.verify_hashes = verify;
        self
    }

    /// See [`Assets::set_upload_budget`].
    #[cfg(feature = "gpu")]
    pub fn upload_budget(mut self, bytes: u64) -> Self {
        self.upload_budget = bytes;
        self
    }

    /// See [`Assets::set_gpu_memory_budget`].
    #[cfg(feature = "gpu")]
    pub fn gpu_memory_budget(mut self, bytes: u64) -> Self {
        self.gpu_memory_budget = bytes;
        self
    }

    /// Starts the workers and mounts one platform's folder.
    pub fn open(self, folder: impl AsRef<Path>) -> Result<Assets> {
        let assets = self.build();
        assets.mount(Folder::new(folder))?;
        Ok(assets)
    }

    /// Starts the workers, with no build mounted.
    ///
    /// # Panics
    ///
    /// If the system refuses to start a thread.
    pub fn build(self) -> Assets {
        let workers = self.workers.unwrap_or_else(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            (cores - 1).clamp(2, 8)
        });
        let core = Arc::new(Core::new(self.grace, self.verify_hashes));
        let threads = Threads::start(&core, workers, self.watch).expect("cannot start a thread");
        let assets = Assets {
            core,
            _threads: Arc::new(threads),
        };
        #[cfg(feature = "gpu")]
        {
            assets.set_upload_budget(self.upload_budget);
            assets.set_gpu_memory_budget(self.gpu_memory_budget);
        }
        crate::kinds::register_builtin(&assets);
        assets
    }
}
