//! The GPU of `cook --gpu`.

use std::sync::Arc;

use lodestone_engine::{Context, Error, Result};
use lodestone_voxel::{bake::Bake, gpu::Gpu};
use parking_lot::{Mutex, MutexGuard};

/// Kept between the cooks of `--watch`, until it fails.
static DEVICE: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);

/// Opens this machine's GPU, and gives the name that [`CookOptions::gpu`] takes.
///
/// [`CookOptions::gpu`]: lodestone_engine::CookOptions::gpu
pub fn open_gpu() -> Result<String> {
    Ok(opened(&mut DEVICE.lock())?.name())
}

fn opened(device: &mut Option<Arc<Gpu>>) -> Result<Arc<Gpu>> {
    let gpu = device.take().map_or_else(Gpu::open, Ok).map_err(|error| {
        Error::new("gpu-unavailable", error.to_string())
            .help("install a driver for Vulkan, Metal or DirectX 12, or cook without `--gpu`")
    })?;
    Ok(device.insert(gpu).clone())
}

/// One bake's use of the GPU. Worlds take turns, since each may fill its memory.
pub(super) struct GpuTurn(MutexGuard<'static, Option<Arc<Gpu>>>);

impl GpuTurn {
    /// Waits for the GPU, and gives it to `bake`.
    pub fn take(cx: &Context<'_>, bake: Bake) -> Result<(Bake, Option<Self>)> {
        let mut device = DEVICE.lock();
        Ok((bake.gpu(opened(&mut device)?, cx.threads()), Some(Self(device))))
    }

    /// Has the next bake open the GPU again, because it may be lost.
    pub fn give_up(mut self) {
        *self.0 = None;
    }
}
