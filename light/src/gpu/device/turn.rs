//! The GPU that the bakes of one process share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Gpu, GpuError};

/// Kept from one bake to the next, until it fails.
static SHARED: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);

/// One bake's use of this machine's GPU. Bakes take turns, since each may fill its memory.
#[derive(Debug)]
pub struct GpuTurn {
    gpu: Arc<Gpu>,
    shared: MutexGuard<'static, Option<Arc<Gpu>>>,
}

impl GpuTurn {
    /// Waits for the GPU, and [opens](Gpu::open) it if need be.
    pub fn take() -> Result<Self, GpuError> {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let gpu = shared.take().map_or_else(Gpu::open, Ok)?;
        Ok(Self { gpu: shared.insert(gpu).clone(), shared })
    }

    /// The GPU.
    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// Has the next bake open the GPU again, because it may be lost.
    pub fn give_up(mut self) {
        *self.shared = None;
    }
}
