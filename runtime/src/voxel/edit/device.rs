//! Decides whether the attached device lights edits.

use std::{sync::Arc, time::Duration};

use lodestone_voxel::{
    bake::relight::RelightGpu,
    gpu::{Gpu, StageTime},
};

use crate::{
    Assets,
    voxel::{RelightOn, StreamSettings},
};

/// Whatever the settings say, no submission is planned to be longer. Drivers reset a GPU that is
/// busy with one for a second or two.
const MAX_TIME: Duration = Duration::from_millis(16);

/// The solver on the last device that was attached.
#[derive(Default)]
pub(in crate::voxel) struct RelightDevice(Option<Attached>);

struct Attached {
    epoch: u64,
    is_hardware: bool,
    solver: Arc<RelightGpu>,
}

impl RelightDevice {
    /// The GPU for the relights that start now, and its time for each frame.
    pub fn choose(
        &mut self,
        assets: &Assets,
        settings: &StreamSettings,
    ) -> Option<(Arc<RelightGpu>, Duration)> {
        // With no workers, the game's own thread would have to wait for the GPU.
        let gpu = assets.gpu().filter(|_| assets.core.settings.work_time.is_none())?;
        self.0.take_if(|attached| attached.epoch != gpu.epoch());
        let attached = self.0.get_or_insert_with(|| Attached {
            epoch: gpu.epoch(),
            is_hardware: gpu.device().adapter_info().device_type != wgpu::DeviceType::Cpu,
            solver: RelightGpu::new(move || Gpu::new(gpu.device(), gpu.queue())),
        });
        let is_wanted = match settings.relight_on {
            RelightOn::Hardware => attached.is_hardware,
            RelightOn::Device => true,
            RelightOn::Workers => false,
        };
        is_wanted.then(|| (attached.solver.clone(), settings.relight_gpu_time.min(MAX_TIME)))
    }

    pub fn profile(&self) -> Vec<StageTime> {
        self.0.as_ref().map(|attached| attached.solver.profile()).unwrap_or_default()
    }
}
