//! What a game tells the streamer.

use std::time::Duration;

use glam::Vec3;

/// How much of a world is kept loaded.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StreamSettings {
    /// Chunks further than this many metres are not loaded. By default only memory limits them.
    pub view_distance: f32,
    /// In a world that has coarse levels, full detail reaches this many voxels, and each level
    /// twice as far as the one before. The default is 256.
    pub detail_distance: f32,
    /// How many of its own cells a chunk must pass a limit by to be dropped. The default is 16.
    pub hysteresis: f32,
    /// The most bytes that chunks may take, in main and GPU memory together. The furthest give
    /// way first. The default is 512 MiB. They also count against the budget that all assets share.
    pub memory_budget: u64,
    /// Over how many updates an edit's new light fades in. The default is 10.
    pub fade_updates: u8,
    /// Whether edits are meshed and lit. A server that only makes queries can turn this off.
    pub relight: bool,
    /// Where their final light is worked out.
    pub relight_on: RelightOn,
    /// About how much of the GPU's time that may take in each update. The default is 6 ms.
    pub relight_gpu_time: Duration,
}

/// Where the final light of edits is worked out. The workers do whatever a device cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelightOn {
    /// On the attached device, unless its driver runs on the CPU.
    #[default]
    Hardware,
    /// On the attached device, whatever it is.
    Device,
    /// On the workers.
    Workers,
}

impl Default for StreamSettings {
    fn default() -> Self {
        Self {
            view_distance: f32::INFINITY,
            detail_distance: 256.0,
            hysteresis: 16.0,
            memory_budget: 512 << 20,
            fade_updates: 10,
            relight: true,
            relight_on: RelightOn::default(),
            relight_gpu_time: Duration::from_millis(6),
        }
    }
}

/// Chunks within this many degrees of where the camera looks are loaded first.
const HALF_VIEW: f32 = 50.0;

/// Where the camera is and which way it looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    pub(super) position: Vec3,
    forward: Vec3,
    view_height: Option<f32>,
}

/// An orthographic camera, as far as it decides which chunks are wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ParallelView {
    pub forward: Vec3,
    /// The height of its picture, in voxels.
    pub height: f32,
}

impl Viewpoint {
    /// A camera at `position`, in metres. A `forward` of zero favours no direction.
    pub fn new(position: Vec3, forward: Vec3) -> Self {
        Self { position, forward: forward.normalize_or_zero(), view_height: None }
    }

    /// The same for an orthographic camera whose picture is `view_height` metres high. Detail then
    /// goes by that height, and falls off to the sides of the picture.
    #[must_use]
    pub fn orthographic(self, view_height: f32) -> Self {
        Self { view_height: Some(view_height), ..self }
    }

    pub(super) fn parallel_view(&self, voxel_size: f32) -> Option<ParallelView> {
        Some(ParallelView { forward: self.forward, height: self.view_height? / voxel_size })
    }

    /// Whether the cone of view touches a sphere at `offset` from the camera.
    pub(super) fn sees(&self, offset: Vec3, radius: f32) -> bool {
        let along = offset.dot(self.forward);
        let across = (offset - self.forward * along).length();
        let (sin, cos) = HALF_VIEW.to_radians().sin_cos();
        self.forward == Vec3::ZERO || across * cos - along * sin <= radius
    }
}
