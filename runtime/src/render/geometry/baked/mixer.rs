//! Decodes a page, sums its light groups by their gains, and packs the result into the store.
//!
//! It draws into an image and copies that, since a device may have no compute shaders.

use bytemuck::{Pod, Zeroable};
use lodestone_formats::{
    AssetId,
    bake::{Gains, LightGroup, Page},
};
use wgpu::{BindingResource, TextureViewDimension::D2Array};

use crate::{
    Bake,
    render::{
        device::{Gpu, GroupLayout, Program, bindings, color_attachment, texture_2d},
        geometry::instances::InstanceHeap,
        shaders,
    },
};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rg32Uint;

/// Where the frame's sun may shine. The numbers are those of baked/mixing.wesl.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SunRule {
    /// Where the bake has let it.
    Baked,
    /// It is not the baked sun, so it is only kept out of the places that no daylight reaches.
    WhereDaylit,
    /// The bake had no sun, and says nothing of one.
    Everywhere,
}

/// All that a summed page depends on.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mix {
    pub gains: Gains,
    pub sun: SunRule,
}

impl Mix {
    pub fn differs_in(&self, page: &Page, other: &Self) -> bool {
        let differs = |group| self.gains.get(group) != other.gains.get(group);
        self.sun != other.sun || page.layers.iter().any(|layer| differs(layer.group))
    }
}

/// Where a page lies in the store.
pub(super) struct PageLayout {
    /// The mask of each layer and then the sun's; 0 for one that has every bit.
    pub masks: Vec<u32>,
    pub texels: u32,
    /// Its width, its height, and the texels from one row to the next.
    pub size: [u32; 3],
}

/// `Mixing` in baked/mixing.wesl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MixingUniform {
    layer_count: u32,
    shading_layers: u32,
    sun_mask: u32,
    sun_rule: u32,
    width: u32,
    padding: [u32; 3],
}

/// `Layer` there. They follow the rest.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LayerUniform {
    factor: f32,
    stops: f32,
    mask: u32,
    is_daylight: u32,
}

pub(super) struct Mixer {
    layout: GroupLayout,
    pipeline: wgpu::RenderPipeline,
    no_texture: wgpu::TextureView,
}

impl Mixer {
    pub fn new(gpu: &Gpu) -> Self {
        let layers = bindings::texture(D2Array);
        let entries = [bindings::UNIFORM, layers, layers, bindings::STORAGE];
        let layout = GroupLayout::fragment(gpu, "page", &entries);
        let module = shaders::compile(gpu, "baked/mixing", "");
        let pipeline =
            Program::fullscreen(&module, "mix_page", &[&layout]).for_image(gpu, FORMAT, None);
        Self { layout, pipeline, no_texture: gpu.placeholder(D2Array) }
    }

    /// Mixes one of a bake's pages. Their textures must be on the GPU.
    pub fn mix(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        heap: &InstanceHeap,
        (bake, number): (&Bake, usize),
        stored: &PageLayout,
        mix: &Mix,
    ) {
        let page = &bake.descriptor().pages[number];
        let texture = |id: Option<AssetId>| bake.texture(id?)?.gpu();
        let (light, shading) = (texture(page.light), texture(page.shading));
        // In a probe's page the sun's place is taken by the sky's share, which holds under any sun.
        let has_probes = bake.descriptor().probes.iter().any(|probe| probe.page as usize == number);
        let head = MixingUniform {
            layer_count: page.layers.len() as u32,
            shading_layers: shading
                .as_ref()
                .map_or(0, |shading| shading.texture().depth_or_array_layers()),
            sun_mask: stored.masks[page.layers.len()],
            sun_rule: if has_probes { SunRule::Baked } else { mix.sun } as u32,
            width: page.size[0],
            padding: [0; 3],
        };
        let mut bytes = bytemuck::bytes_of(&head).to_vec();
        for (layer, &mask) in page.layers.iter().zip(&stored.masks) {
            bytes.extend(bytemuck::bytes_of(&LayerUniform {
                factor: (layer.scale * mix.gains.get(layer.group)).min(f32::MAX),
                stops: layer.stops,
                mask,
                is_daylight: (layer.group <= LightGroup::SUN).into(),
            }));
        }
        bytes.resize(size_of::<MixingUniform>() + LightGroup::COUNT * size_of::<LayerUniform>(), 0);
        let uniform = gpu.buffer_of("page", &bytes, wgpu::BufferUsages::UNIFORM);
        let as_layers =
            wgpu::TextureViewDescriptor { dimension: Some(D2Array), ..Default::default() };
        let [light, shading] = [light, shading].map(|resident| {
            resident.map_or_else(
                || self.no_texture.clone(),
                |one| one.texture().create_view(&as_layers),
            )
        });
        let [light, shading] = [&light, &shading].map(BindingResource::TextureView);
        let bind_group =
            self.layout.bind(gpu, [uniform.as_entire_binding(), light, shading, heap.binding()]);

        let mut descriptor = texture_2d("mixed page", page.size, FORMAT);
        descriptor.usage |= wgpu::TextureUsages::COPY_SRC;
        let image = gpu.device.create_texture(&descriptor);
        let view = image.create_view(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color_attachment(
                &view,
                wgpu::LoadOp::Clear(Default::default()),
            ))],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        let layout = wgpu::TexelCopyBufferLayout {
            offset: u64::from(stored.texels) * 8,
            bytes_per_row: Some(stored.size[2] * 8),
            rows_per_image: None,
        };
        let target = wgpu::TexelCopyBufferInfo { buffer: heap.buffer(), layout };
        encoder.copy_texture_to_buffer(image.as_image_copy(), target, image.size());
    }
}
