//! Shows one texture as it is, in place of all the other passes.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;
use lodestone_formats::texture::{self, Channels, Role, Shape};
use wgpu::{BindingResource, TextureViewDimension};

use crate::{
    Handle, Texture,
    render::{
        device::{GameTarget, Gpu, GroupLayout, Pipelines, Program, bindings},
        shaders,
    },
};

/// `PreviewUniform` in passes/texture_preview.wesl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PreviewUniform {
    coverage: Vec2,
    uv_scale: [f32; 2],
    grid: [u32; 2],
    layers: u32,
    channels: u32,
    alpha: u32,
    holds_light: u32,
    exposure: f32,
    encode_srgb: u32,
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
        texture: &Handle<Texture>,
        exposure: f32,
        output: GameTarget<'_>,
    ) {
        let Some(texture) = texture.get() else { return };
        let Some(resident) = texture.gpu() else {
            return;
        };
        let descriptor = texture.descriptor();
        let (grid, size) = arrange(descriptor);
        let target = Vec2::from(output.size.map(|side| side as f32));
        let zoom = (target / size).min_element();
        let uniform = PreviewUniform {
            coverage: size * zoom / target,
            uv_scale: resident.uv_scale(),
            grid,
            layers: descriptor.layers,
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
        };
        gpu.queue.write_buffer(&self.uniform, 0, bytemuck::bytes_of(&uniform));

        let is_cube = descriptor.shape == Shape::Cube;
        let layers = resident.texture().create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(TextureViewDimension::D2Array),
            base_mip_level: resident.finest_mip() - resident.base_mip(),
            ..Default::default()
        });
        // Enlarged a lot, texels are shown as squares: that is what the viewer came to see.
        let is_sharp = zoom >= 2.0 && !is_cube;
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

/// The columns and rows of pictures, and the size of them all in texels.
fn arrange(descriptor: &texture::Texture) -> ([u32; 2], Vec2) {
    let size = Vec2::from(descriptor.size.map(|side| side as f32));
    if descriptor.shape == Shape::Cube {
        return ([1, 1], size * Vec2::new(4.0, 2.0));
    }
    let columns = (descriptor.layers - 1).isqrt() + 1;
    let grid = [columns, descriptor.layers.div_ceil(columns)];
    (grid, size * Vec2::from(grid.map(|count| count as f32)))
}
