//! Exposes the scene's light, adds its glow, and tone maps it into the game's target.

use bytemuck::{Pod, Zeroable};
use wgpu::BindingResource;

use super::Recorder;
use crate::render::{
    device::{GameTarget, Gpu, GroupLayout, KeptBindGroup, Pipelines, Program, bindings},
    inputs::{DebugView, Settings, ToneMap},
    shaders,
};

/// `ToneMapUniform` in passes/tone_map.wesl.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct ToneMapUniform {
    exposure: f32,
    bloom: f32,
    /// 0 clamps, 1 is the neutral curve, and 2 looks counts up in the palette.
    curve: u32,
    encode_srgb: u32,
    palette: [[u8; 4]; 8],
}

pub(crate) struct ToneMapper {
    module: wgpu::ShaderModule,
    layout: GroupLayout,
    samples_layout: GroupLayout,
    pipelines: Pipelines<(wgpu::TextureFormat, bool)>,
    uniform: wgpu::Buffer,
    /// What `uniform` holds.
    written: Option<ToneMapUniform>,
    bind_groups: [KeptBindGroup; 2],
    sampler: wgpu::Sampler,
    black: wgpu::TextureView,
}

impl ToneMapper {
    pub fn new(gpu: &Gpu) -> Self {
        use bindings::{SAMPLER, TEXTURE, UNIFORM};
        let samples = bindings::texels(wgpu::TextureSampleType::Float { filterable: false }, true);
        let size = size_of::<ToneMapUniform>() as u64;
        Self {
            module: shaders::compile(gpu, "passes/tone_map", ""),
            layout: GroupLayout::fragment(gpu, "tone map", &[UNIFORM, SAMPLER, TEXTURE, TEXTURE]),
            samples_layout: GroupLayout::fragment(gpu, "scene samples", &[samples]),
            pipelines: Pipelines::default(),
            uniform: gpu.buffer("tone map", size, wgpu::BufferUsages::UNIFORM),
            written: None,
            bind_groups: Default::default(),
            sampler: gpu.linear_sampler(),
            black: gpu.placeholder(wgpu::TextureViewDimension::D2),
        }
    }

    /// `pixels` is the resolved scene, which is not needed if the samples are mapped one by one.
    pub fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        pixels: Option<&wgpu::TextureView>,
        glow: Option<&wgpu::TextureView>,
        target: GameTarget<'_>,
    ) {
        let (gpu, scene) = (recorder.cx.gpu, recorder.scene);
        let uniform = ToneMapUniform::new(recorder.settings, recorder.frame.exposure, target);
        if self.written.replace(uniform) != Some(uniform) {
            gpu.queue.write_buffer(&self.uniform, 0, bytemuck::bytes_of(&uniform));
        }

        let by_sample = recorder.settings.maps_samples(scene.size, target.size);
        let pipeline = self.pipelines.entry((target.format, by_sample)).or_insert_with(|| {
            let layouts = [&self.layout, &self.samples_layout];
            let program = if by_sample {
                Program::fullscreen(&self.module, "map_samples", &layouts)
            } else {
                Program::fullscreen(&self.module, "map_pixels", &layouts[..1])
            };
            program.for_image(gpu, target.format, None)
        });
        let resources = [
            self.uniform.as_entire_binding(),
            BindingResource::Sampler(&self.sampler),
            BindingResource::TextureView(pixels.unwrap_or(&self.black)),
            BindingResource::TextureView(glow.unwrap_or(&self.black)),
        ];
        let mut pass = recorder.begin_overwriting("tone map", target.view);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, self.bind_groups[0].get(gpu, &self.layout, &resources), &[]);
        if by_sample {
            let samples = [BindingResource::TextureView(&scene.color)];
            pass.set_bind_group(
                1,
                self.bind_groups[1].get(gpu, &self.samples_layout, &samples),
                &[],
            );
        }
        pass.draw(0..3, 0..1);
    }
}

impl ToneMapUniform {
    fn new(settings: &Settings, exposure: f32, target: GameTarget<'_>) -> Self {
        let view = settings.debug_view;
        let plain = Self {
            exposure: 1.0,
            bloom: 0.0,
            curve: if view == DebugView::Overdraw { 2 } else { 0 },
            palette: view.palette(),
            encode_srgb: target.needs_encoding().into(),
        };
        if !view.is_lit() {
            return plain;
        }
        Self {
            exposure: settings.exposure * exposure,
            bloom: settings.bloom_share(),
            curve: (settings.tone_map == ToneMap::Neutral).into(),
            ..plain
        }
    }
}
