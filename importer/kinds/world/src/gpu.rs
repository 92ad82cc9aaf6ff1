//! The GPU of `cook --gpu`.

use lodestone_engine::{Error, Result};
use lodestone_voxel::gpu::GpuTurn;

/// Opens this machine's GPU, and gives the name that [`CookOptions::gpu`] takes.
///
/// [`CookOptions::gpu`]: lodestone_engine::CookOptions::gpu
pub fn open_gpu() -> Result<String> {
    Ok(take_turn()?.gpu().name())
}

pub(super) fn take_turn() -> Result<GpuTurn> {
    GpuTurn::take().map_err(|error| {
        Error::new("gpu-unavailable", error.to_string())
            .help("install a driver for Vulkan, Metal or DirectX 12, or cook without `--gpu`")
    })
}
