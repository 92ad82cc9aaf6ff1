//! What the renderer asks of a device, and the handle that its passes share.

use std::task::Poll;

use wgpu::Features;

use super::RenderError;
use crate::gpu::awaiting_verdict;

/// A device request with everything that `adapter` has and that Lodestone can use: compressed
/// texture formats, GPU timers, indirect draws, and the adapter's largest textures and buffers.
///
/// None of it is required. A game that builds its own request may take any subset.
pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
    let useful = crate::gpu::wanted_features(adapter)
        | Features::TIMESTAMP_QUERY
        | Features::PIPELINE_STATISTICS_QUERY
        | Features::INDIRECT_FIRST_INSTANCE
        | Features::DEPTH32FLOAT_STENCIL8;
    wgpu::DeviceDescriptor {
        label: Some("lodestone"),
        required_features: adapter.features() & useful,
        required_limits: adapter.limits(),
        ..Default::default()
    }
}

/// The game's device and queue.
pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub features: Features,
    pub limits: wgpu::Limits,
    /// The anisotropy of samplers that filter linearly.
    pub anisotropy: u16,
    /// Whether it can cull: it has indirect draws, and compute shaders with WebGPU's default limits.
    pub culls: bool,
    /// Whether its rasterizer may round vertices to 1/16 pixel, where most have 1/256.
    #[cfg(feature = "voxel")]
    pub has_coarse_grid: bool,
    /// Whether it may draw in tiles, as the GPUs of phones and Macs do.
    may_tile: bool,
}

impl Gpu {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, RenderError> {
        let (info, limits) = (device.adapter_info(), device.limits());
        check(info.backend, &info.name, &limits)?;
        Ok(Self {
            device: device.clone(),
            queue: queue.clone(),
            features: device.features(),
            culls: can_cull(device, &limits),
            limits,
            // Software rasterizers filter anisotropically at several times the cost, and blur.
            anisotropy: match info.device_type {
                wgpu::DeviceType::Cpu => 1,
                _ => 8,
            },
            #[cfg(feature = "voxel")]
            has_coarse_grid: has_coarse_grid(&info),
            may_tile: !matches!(
                info.device_type,
                wgpu::DeviceType::DiscreteGpu | wgpu::DeviceType::Cpu
            ),
        })
    }

    /// How to start a pass that draws over all that will be read. Clearing spares a tiled GPU from
    /// loading the old pixels, but on some others it costs as much as drawing.
    pub fn overwrite<T: Default>(&self) -> wgpu::LoadOp<T> {
        if self.may_tile { wgpu::LoadOp::Clear(T::default()) } else { wgpu::LoadOp::Load }
    }

    pub fn shader(&self, label: &str, source: &str) -> wgpu::ShaderModule {
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(label),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        })
    }

    pub fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage: usage | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    /// A texture that one pass draws into and another reads.
    pub fn image(
        &self,
        label: &'static str,
        size: [u32; 2],
        format: wgpu::TextureFormat,
    ) -> wgpu::TextureView {
        let texture = self.device.create_texture(&texture_2d(label, size, format));
        texture.create_view(&Default::default())
    }

    /// A buffer that holds `bytes`. Unlike `create_buffer_init`, it survives a lost device.
    pub fn buffer_of(&self, label: &str, bytes: &[u8], usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let buffer = self.buffer(label, bytes.len() as u64, usage);
        self.queue.write_buffer(&buffer, 0, bytes);
        buffer
    }

    /// A sampler that filters linearly and clamps.
    pub fn linear_sampler(&self) -> wgpu::Sampler {
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        })
    }

    /// A black texture of one texel a layer, for bindings that a frame does not read.
    pub fn placeholder(&self, dimension: wgpu::TextureViewDimension) -> wgpu::TextureView {
        let layers = match dimension {
            wgpu::TextureViewDimension::Cube => 6,
            _ => 1,
        };
        let mut descriptor = texture_2d("placeholder", [1, 1], wgpu::TextureFormat::Rgba8Unorm);
        descriptor.size.depth_or_array_layers = layers;
        descriptor.usage = wgpu::TextureUsages::TEXTURE_BINDING;
        let texture = self.device.create_texture(&descriptor);
        texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(dimension),
            ..Default::default()
        })
    }
}

/// Describes a texture that can be drawn into and read.
pub(crate) fn texture_2d(
    label: &'static str,
    [width, height]: [u32; 2],
    format: wgpu::TextureFormat,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    }
}

/// Vulkan and WebGPU promise only four sub-pixel bits, and wgpu does not tell how many there are.
/// Direct3D demands eight, and the makers of desktop GPUs have them under any API.
#[cfg(feature = "voxel")]
fn has_coarse_grid(info: &wgpu::AdapterInfo) -> bool {
    const NVIDIA: u32 = 0x10DE;
    const AMD: u32 = 0x1002;
    const INTEL: u32 = 0x8086;
    const LAVAPIPE: u32 = 0x1_0005;
    info.backend != wgpu::Backend::Dx12 && ![NVIDIA, AMD, INTEL, LAVAPIPE].contains(&info.vendor)
}

fn can_cull(device: &wgpu::Device, limits: &wgpu::Limits) -> bool {
    let has_compute = limits.max_storage_buffers_per_shader_stage >= 8
        && limits.max_storage_textures_per_shader_stage >= 4
        && limits.max_compute_invocations_per_workgroup >= 256
        && limits.max_compute_workgroup_size_x.min(limits.max_compute_workgroup_size_y) >= 256
        && limits.max_compute_workgroup_storage_size >= 16_000
        && limits.max_compute_workgroups_per_dimension >= 65_535;
    // Only an adapter says whether it draws indirectly. A device that does not refuses such a buffer.
    let indirect = wgpu::BufferDescriptor {
        label: None,
        size: 0,
        usage: wgpu::BufferUsages::INDIRECT,
        mapped_at_creation: false,
    };
    // A browser answers later, but always has indirect draws.
    let (_, verdict) = awaiting_verdict(device, || device.create_buffer(&indirect));
    has_compute && !matches!(verdict.poll(), Poll::Ready(Some(_)))
}

fn check(backend: wgpu::Backend, adapter: &str, limits: &wgpu::Limits) -> Result<(), RenderError> {
    if backend == wgpu::Backend::Gl {
        return Err(RenderError::Gles { adapter: adapter.into() });
    }
    let used = [
        ("max_bind_groups", limits.max_bind_groups, 4),
        ("max_storage_buffers_per_shader_stage", limits.max_storage_buffers_per_shader_stage, 4),
        ("max_sampled_textures_per_shader_stage", limits.max_sampled_textures_per_shader_stage, 8),
    ];
    match used.into_iter().find(|(_, found, needed)| found < needed) {
        Some((limit, found, needed)) => {
            Err(RenderError::Limit { limit, found: found.into(), needed: needed.into() })
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gles_is_refused_by_name_with_a_remedy() {
        let error = check(wgpu::Backend::Gl, "Mali-400", &wgpu::Limits::default()).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("Mali-400") && message.contains("Vulkan, Metal or DX12"));
    }

    #[test]
    fn default_limits_are_enough_and_webgl_limits_are_not() {
        let with = |limits| check(wgpu::Backend::Vulkan, "any", &limits);
        assert!(with(wgpu::Limits::default()).is_ok());
        let error = with(wgpu::Limits::downlevel_webgl2_defaults()).unwrap_err();
        assert!(error.to_string().contains("max_storage_buffers"));
    }
}
