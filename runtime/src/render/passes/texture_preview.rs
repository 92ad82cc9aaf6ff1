//! Shows one texture as it is, in place of all the other passes.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;
use lodestone_formats::texture::{Channels, Role, Shape};
use wgpu::{BindingResource, TextureViewDimension};

use crate::{
    Handle, Texture,
    render::{
        device::{GameTarget, Gpu, GroupLayout, Pipelines, Program, bindings},
        inputs::TextureView,
        shaders,
    },
};

/// `PreviewUniform` in passes/texture_preview.wesl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PreviewUniform {
    corner: Vec2,
    extent: Vec2,
    trim: [Vec2; 2],
    uvs: [Vec2; 2],
    grid: [u32; 2],
    layers: [u32; 2],
    cube_mip: f32,
    channel: u32,
    channels: u32,
    alpha: u32,
    holds_light: u32,
    exposure: f32,
    encode_srgb: u32,
    padding: u32,
}

pub(crate) struct TexturePreview {
    module: wgpu::ShaderModule,
    layout: GroupLayout,
    pipelines: Pipelines<(wgpu::TextureFormat, bool)>,
    uniform: wgpu::Buffer,
    smooth: wgpu::Sampler,
    sharp: wgpu::Sampler,
    no_layers: wgpu::TextureView,
    no_cube: wgpu::TextureView,
}

impl TexturePreview {
    pub fn new(gpu: &Gpu) -> Self {
        let bindings = [
            bindings::UNIFORM,
            bindings::SAMPLER,
            bindings::texture(TextureViewDimension::D2Array),
            bindings::texture(TextureViewDimension::Cube),
        ];
        let size = size_of::<PreviewUniform>() as u64;
        Self {
            module: shaders::compile(gpu, "passes/texture_preview", ""),
            layout: GroupLayout::fragment(gpu, "texture preview", &bindings),
            pipelines: Pipelines::default(),
            uniform: gpu.buffer("texture preview", size, wgpu::BufferUsages::UNIFORM),
            smooth: gpu.linear_sampler(),
            sharp: gpu.device.create_sampler(&Default::default()),
            no_layers: gpu.placeholder(TextureViewDimension::D2Array),
            no_cube: gpu.placeholder(TextureViewDimension::Cube),
        }
    }

    pub fn draw(
        &mut self,
        gpu: &Gpu,
        pass: &mut wgpu::RenderPass<'_>,
        (texture, view): (&Handle<Texture>, TextureView),
        exposure: f32,
        output: GameTarget<'_>,
    ) {
        let Some(texture) = texture.get() else { return };
        let Some(resident) = texture.gpu() else {
            return;
        };
        let descriptor = texture.descriptor();
        let floats = |pair: [u32; 2]| Vec2::from(pair.map(|side| side as f32));
        let (grid, size) = view.arrange(descriptor);
        let (zoom, center) = view.placement(descriptor, output.size);
        let extent = floats(output.size) / zoom;
        // The texture on the GPU may start at a mip that is padded otherwise than mip 0.
        let uv_scale = Vec2::from(resident.uv_scale());
        let (trim, uvs) =
            view.frame.map_or(([Vec2::ZERO, Vec2::ONE], [Vec2::ZERO, uv_scale]), |frame| {
                let start = floats(frame.trim_origin);
                let trim = [start, start + floats(frame.trim_size)].map(|at| at / size);
                let rescale = uv_scale / Vec2::from(descriptor.uv_scale);
                (trim, descriptor.uv_rect(&frame).map(|uv| Vec2::from(uv) * rescale))
            });
        let mip = view.mip.unwrap_or(0).clamp(resident.finest_mip(), descriptor.mip_count() - 1);
        let uniform = PreviewUniform {
            corner: (center - extent / 2.0) / size,
            extent: extent / size,
            trim,
            uvs,
            grid,
            layers: [view.layer.unwrap_or(0), descriptor.layers],
            cube_mip: view.mip.map_or(0, |_| mip - resident.finest_mip()) as f32,
            channel: view.channel.map_or(4, u32::from),
            channels: match descriptor.channels {
                Channels::R => 1,
                Channels::NormalRg => 2,
                Channels::NormalRa => 3,
                _ => 0,
            },
            alpha: if descriptor.role == Role::Color && !descriptor.opaque {
                1 + u32::from(descriptor.premultiplied)
            } else {
                0
            },
            holds_light: (descriptor.srgb || descriptor.role == Role::Hdr).into(),
            exposure,
            encode_srgb: output.needs_encoding().into(),
            padding: 0,
        };
        gpu.queue.write_buffer(&self.uniform, 0, bytemuck::bytes_of(&uniform));

        let is_cube = descriptor.shape == Shape::Cube;
        let layers = resident.texture().create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(TextureViewDimension::D2Array),
            base_mip_level: mip - resident.base_mip(),
            mip_level_count: view.mip.map(|_| 1),
            ..Default::default()
        });
        // Enlarged a lot, texels are shown as squares: that is what the viewer came to see.
        let is_sharp = zoom * (1 << view.mip.map_or(0, |_| mip)) as f32 >= 2.0 && !is_cube;
        let resources = [
            self.uniform.as_entire_binding(),
            BindingResource::Sampler(if is_sharp { &self.sharp } else { &self.smooth }),
            BindingResource::TextureView(if is_cube { &self.no_layers } else { &layers }),
            BindingResource::TextureView(if is_cube { resident.view() } else { &self.no_cube }),
        ];
        pass.set_pipeline(self.pipelines.entry((output.format, is_cube)).or_insert_with(|| {
            let entry = if is_cube { "show_cube" } else { "show_layers" };
            let layouts = [&self.layout];
            Program::fullscreen(&self.module, entry, &layouts).for_image(gpu, output.format, None)
        }));
        pass.set_bind_group(0, &self.layout.bind(gpu, resources), &[]);
        pass.draw(0..3, 0..1);
    }
}
