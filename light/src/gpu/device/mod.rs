//! A device with the solver's pipelines, and the commands that it runs.

mod shaders;
mod submission;
mod timing;
mod turn;

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    task::{Context, Poll, Waker},
    time::Duration,
};

use lodestone_formats::{messages::panic_text, world::LightGroup};
use wgpu::{BufferBindingType, BufferUsages, ErrorFilter};

use self::{submission::MAX_DISPATCHES, timing::Timings};
pub use self::{submission::Submission, timing::StageTime, turn::GpuTurn};
pub(super) use self::{
    submission::{Command, Readback, Threads, Uniforms},
    timing::Kernel,
};

/// The most words in a slab of receivers, unless one batch has more, and in the hits of a run of them.
const MAX_PIECE_WORDS: usize = 1 << 25;

/// The most words in a table of light, unless one group needs more: 512 MiB.
const MAX_TABLE_WORDS: usize = 1 << 27;

/// Stands for a light group that is not being solved.
const NO_ROW: u32 = 0x7f;

/// Why light could not be solved on a GPU.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// The machine has no adapter.
    #[error("no GPU was found: {0}")]
    NoAdapter(String),
    /// The scene does not fit in the device's buffers.
    #[error("it needs a buffer of {} MiB, and the GPU's hold {} MiB", .0 >> 20, .1 >> 20)]
    TooLarge(u64, u64),
    /// The device has refused the work, has run out of memory or is lost.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

impl GpuError {
    pub(super) fn failed(cause: impl fmt::Display) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// The solver's pipelines on one device.
#[derive(Debug)]
pub struct Gpu {
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    layouts: [wgpu::BindGroupLayout; 2],
    voxel_pipelines: Vec<wgpu::ComputePipeline>,
    /// Compiled on first use, since no game needs them.
    mesh_pipelines: OnceLock<Result<Vec<wgpu::ComputePipeline>, GpuError>>,
    /// The most words in one buffer.
    max_words: usize,
    timings: Mutex<Timings>,
}

impl Gpu {
    /// Opens the fastest adapter among the backends that wgpu's environment variables allow.
    pub fn open() -> Result<Arc<Self>, GpuError> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle().with_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            ..Default::default()
        };
        let adapter = now(instance.request_adapter(&options));
        let adapter = adapter.map_err(|error| GpuError::NoAdapter(error.to_string()))?;
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            label: Some("light"),
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        });
        let (device, queue) = now(request).map_err(GpuError::failed)?;
        Self::new(&device, &queue)
    }

    /// Compiles the shaders for `device`, which can take a second.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Arc<Self>, GpuError> {
        if device.adapter_info().backend == wgpu::Backend::Noop {
            return Err(GpuError::failed("it runs no shaders"));
        }
        guard(device, || {
            let [reads, writes] =
                [true, false].map(|read_only| BufferBindingType::Storage { read_only });
            let shared = [BufferBindingType::Uniform, reads, reads, reads, reads, writes, writes];
            let layouts = [&shared[..], &[writes; 2]].map(|buffers| group_layout(device, buffers));
            let limits = device.limits();
            let bytes = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size);
            Ok(Arc::new(Self {
                device: device.clone(),
                queue: queue.clone(),
                voxel_pipelines: shaders::for_voxels(device, &layouts),
                mesh_pipelines: OnceLock::new(),
                layouts,
                max_words: (bytes.min(1 << 31) / 4) as usize,
                timings: Mutex::new(Timings::new()),
            }))
        })
    }

    /// Names the card and its driver. Two with the same name give the same bytes.
    pub fn name(&self) -> String {
        let wgpu::AdapterInfo { name, backend, driver, driver_info, .. } =
            self.device.adapter_info();
        format!("{name} ({backend}, {driver} {driver_info})")
    }

    /// The time that each stage has taken so far.
    pub fn profile(&self) -> Vec<StageTime> {
        self.timings().totals.to_vec()
    }

    /// About how many rays it traces in `time`.
    pub fn rays_in(&self, time: Duration) -> usize {
        (time.as_secs_f64() / self.timings().seconds_a_unit(Kernel::Trace)) as usize
    }

    /// Compiles the kernels for meshes, unless that has been done.
    pub(super) fn mesh_pipelines(&self) -> Result<&[wgpu::ComputePipeline], GpuError> {
        let compile =
            || guard(&self.device, || Ok(shaders::for_meshes(&self.device, &self.layouts)));
        self.mesh_pipelines.get_or_init(compile).as_deref().map_err(GpuError::clone)
    }

    fn pipeline(&self, kernel: Kernel) -> Result<&wgpu::ComputePipeline, GpuError> {
        Ok(match (kernel as usize).checked_sub(Kernel::FIRST_FOR_MESHES) {
            Some(nth) => &self.mesh_pipelines()?[nth],
            None => &self.voxel_pipelines[kernel as usize],
        })
    }

    /// The most words in a slab of receivers, or in the hits of a run of them.
    pub(super) fn piece_words(&self) -> usize {
        self.max_words.min(MAX_PIECE_WORDS)
    }

    /// How many light groups fit in a table of light with this many nodes. It is at least one.
    pub(super) fn max_rows(&self, nodes: usize) -> usize {
        (self.max_words.min(MAX_TABLE_WORDS) / nodes).max(1)
    }

    fn timings(&self) -> MutexGuard<'_, Timings> {
        self.timings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A storage buffer of zeros.
    pub(super) fn storage(&self, words: usize) -> Result<wgpu::Buffer, GpuError> {
        if words > self.max_words {
            return Err(GpuError::TooLarge(4 * words as u64, 4 * self.max_words as u64));
        }
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        Ok(self.buffer(words, usage))
    }

    /// Room for the parameters of one submission.
    pub(super) fn uniforms(&self) -> wgpu::Buffer {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        self.buffer(MAX_DISPATCHES * size_of::<Uniforms>() / 4, usage)
    }

    fn buffer(&self, words: usize, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("light"),
            size: 4 * words.max(1) as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// A storage buffer that holds `pieces` end to end, after `zeros` words of 0.
    pub(super) fn upload(&self, zeros: usize, pieces: &[&[u32]]) -> Result<wgpu::Buffer, GpuError> {
        let len: usize = pieces.iter().map(|piece| piece.len()).sum();
        let buffer = self.storage(zeros + len)?;
        let Some(size) = wgpu::BufferSize::new(4 * len as u64) else { return Ok(buffer) };
        let staging = self.queue.write_buffer_with(&buffer, 4 * zeros as u64, size);
        let (mut staging, mut at) = (staging.ok_or(GpuError::failed("it takes no data"))?, 0);
        for piece in pieces {
            staging.slice(at..at + 4 * piece.len()).copy_from_slice(bytemuck::cast_slice(piece));
            at += 4 * piece.len();
        }
        drop(staging);
        Ok(buffer)
    }

    /// The shaders' first group: four buffers that they read, and two that they write.
    pub(super) fn bind_scene(
        &self,
        uniforms: &wgpu::Buffer,
        buffers: [&wgpu::Buffer; 6],
    ) -> wgpu::BindGroup {
        let size = wgpu::BufferSize::new(size_of::<Uniforms>() as u64);
        let params = wgpu::BufferBinding { buffer: uniforms, offset: 0, size };
        let mut resources = vec![wgpu::BindingResource::Buffer(params)];
        resources.extend(buffers.map(wgpu::Buffer::as_entire_binding));
        self.bind(0, &resources)
    }

    /// The shaders' second group.
    pub(super) fn bind_run(&self, slab: &wgpu::Buffer, hits: &wgpu::Buffer) -> wgpu::BindGroup {
        self.bind(1, &[slab.as_entire_binding(), hits.as_entire_binding()])
    }

    fn bind(&self, group: usize, resources: &[wgpu::BindingResource<'_>]) -> wgpu::BindGroup {
        let entries = resources.iter().cloned().zip(0..);
        let entries = entries.map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("light"),
            layout: &self.layouts[group],
            entries: &entries.collect::<Vec<_>>(),
        })
    }
}

/// The row that a group has in the tables of a solve of `groups`.
pub(super) fn row_of(groups: &[LightGroup], group: LightGroup) -> u32 {
    groups.iter().position(|&one| one == group).map_or(NO_ROW, |row| row as u32)
}

/// How many bits a hit has for each channel of its tint, beside the number of one of `nodes`.
pub(super) fn tint_bits(nodes: u32) -> u32 {
    ((nodes - 1).leading_zeros() / 3).min(8)
}

fn group_layout(device: &wgpu::Device, buffers: &[BufferBindingType]) -> wgpu::BindGroupLayout {
    let entries = buffers.iter().zip(0..).map(|(&ty, binding)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: ty == BufferBindingType::Uniform,
            min_binding_size: None,
        },
        count: None,
    });
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some("light"),
        entries: &entries.collect::<Vec<_>>(),
    })
}

/// Runs `work`, and keeps the device's errors from a game's own handler, which by default panics.
/// wgpu also panics when a device that it polls has been lost.
pub(super) fn guard<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> Result<T, GpuError>,
) -> Result<T, GpuError> {
    let filters = [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory];
    let scopes = filters.map(|filter| device.push_error_scope(filter));
    let result = catch_unwind(AssertUnwindSafe(work));
    let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| now(scope.pop())).collect();
    match errors.first() {
        Some(error) => Err(GpuError::failed(error)),
        None => result.unwrap_or_else(|panic| Err(GpuError::failed(panic_text(&*panic)))),
    }
}

/// Outside a browser, wgpu's futures are ready at once.
fn now<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a native device answers at once"),
    }
}
