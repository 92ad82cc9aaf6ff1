//! Counts that a cook keeps, and that another thread can show while it runs.

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

#[derive(Default)]
pub(crate) struct Progress {
    cooked: AtomicUsize,
    cached: AtomicUsize,
    textures: AtomicUsize,
    meshes: AtomicUsize,
    now: Mutex<Activity>,
}

/// What a cook is doing at one moment.
#[derive(Clone, Default)]
pub(crate) struct Activity {
    /// Such as "cooking desktop".
    pub stage: String,
    pub sources: usize,
    pub sources_done: usize,
    /// The sources that are being imported, oldest first.
    pub working_on: Vec<String>,
}

/// Shows a source as being imported until it is dropped.
pub(crate) struct Working<'a>(&'a Progress, &'a str);

impl Progress {
    pub fn begin(&self, stage: String) {
        *self.now() = Activity {
            stage,
            ..Activity::default()
        };
    }

    pub fn add_sources(&self, count: usize) {
        self.now().sources += count;
    }

    pub fn working_on<'a>(&'a self, source: &'a str) -> Working<'a> {
        self.now().working_on.push(source.into());
        Working(self, source)
    }

    pub fn add_import(&self) {
        self.cooked.fetch_add(1, Relaxed);
    }

    pub fn add_job(&self, name: &str) {
        self.cooked.fetch_add(1, Relaxed);
        match name {
            "texture" => self.textures.fetch_add(1, Relaxed),
            "mesh" => self.meshes.fetch_add(1, Relaxed),
            _ => 0,
        };
    }

    pub fn add_cached(&self, count: usize) {
        self.cached.fetch_add(count, Relaxed);
    }

    /// Takes back what was counted as cached since then, before a plan is made again.
    pub fn reset_cached(&self, count: usize) {
        self.cached.store(count, Relaxed);
    }

    pub fn activity(&self) -> Activity {
        self.now().clone()
    }

    pub fn cooked(&self) -> usize {
        self.cooked.load(Relaxed)
    }

    pub fn cached(&self) -> usize {
        self.cached.load(Relaxed)
    }

    pub fn encoded(&self) -> crate::Encoded {
        crate::Encoded {
            texture: self.textures.load(Relaxed),
            mesh: self.meshes.load(Relaxed),
        }
    }

    fn now(&self) -> MutexGuard<'_, Activity> {
        self.now.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        let mut now = self.0.now();
        now.sources_done += 1;
        now.working_on.retain(|source| source != self.1);
    }
}
