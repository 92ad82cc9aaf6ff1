//! From the scene's light to the game's target: resolve, bloom, exposure and the tone map.

use bytemuck::{Pod, Zeroable};
use wgpu::{BindingResource, LoadOp};

use super::{
    DebugView, SceneTargets, Settings, ToneMap,
    bindings::{self, Layout},
    bloom::Bloom,
    device::{Gpu, texture_2d},
    pipeline::{Pipelines, Program, wgsl},
    profiler::Profiler,
    targets::{Output, color_attachment},
};

/// `Post` in tone_map.wgsl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Uniform {
    exposure: f32,
    bloom: f32,
    curve: u32,
    encode_srgb: u32,
    palette: [[u8; 4]; 8],
}

pub(super) struct Post {
    module: wgpu::ShaderModule,
    layout: Layout,
    samples_layout: Layout,
    pipelines: Pipelines<(wgpu::TextureFormat, bool)>,
    uniform: wgpu::Buffer,
    sampler: wgpu::Sampler,
    black: wgpu::TextureView,
    resolved: Option<wgpu::TextureView>,
    bloom: Option<Bloom>,
}

impl Post {
    pub fn new(gpu: &Gpu) -> Self {
        use bindings::{SAMPLER, TEXTURE, UNIFORM};
        let samples = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: false },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: true,
        };
        let size = size_of::<Uniform>() as u64;
        Self {
            module: gpu.shader("tone map", wgsl!("color", "fullscreen", "tone_map")),
            layout: Layout::fragment(gpu, "tone map", &[UNIFORM, SAMPLER, TEXTURE, TEXTURE]),
            samples_layout: Layout::fragment(gpu, "scene samples", &[samples]),
            pipelines: Pipelines::default(),
            uniform: gpu.buffer("tone map", size, wgpu::BufferUsages::UNIFORM),
            sampler: gpu.linear_sampler(),
            black: gpu.placeholder(wgpu::TextureViewDimension::D2),
            resolved: None,
            bloom: None,
        }
    }

    pub fn draw(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        profiler: &mut Profiler,
        settings: &Settings,
        scene: &SceneTargets,
        output: Output<'_>,
    ) {
        let uniform = Uniform::new(settings, output);
        let bytes = bytemuck::bytes_of(&uniform);
        gpu.queue.write_buffer(&self.uniform, 0, bytes);

        // Averaging before the tone map would let one bright sample whiten its whole pixel, and
        // leave the edges of lamps jagged. So samples are mapped one by one when sizes allow.
        let by_sample = scene.format.samples > 1 && scene.size == output.size;
        let has_bloom = uniform.bloom > 0.0;
        let resolved = if scene.format.samples == 1 {
            scene.color.clone()
        } else if has_bloom || !by_sample {
            self.resolve(gpu, encoder, profiler, scene)
        } else {
            self.black.clone()
        };
        let glow = if has_bloom {
            let bloom = self.bloom.get_or_insert_with(|| Bloom::new(gpu));
            bloom.draw(gpu, encoder, profiler, &resolved)
        } else {
            &self.black
        };

        let pipeline = self.pipelines.get((output.format, by_sample), || {
            let layouts = [&self.layout, &self.samples_layout];
            let program = match by_sample {
                true => Program::fullscreen(&self.module, "map_samples", &layouts),
                false => Program::fullscreen(&self.module, "map_pixels", &layouts[..1]),
            };
            program.for_image(gpu, output.format, None)
        });
        let resources = [
            self.uniform.as_entire_binding(),
            BindingResource::Sampler(&self.sampler),
            BindingResource::TextureView(&resolved),
            BindingResource::TextureView(glow),
        ];
        let target = color_attachment(output.view, gpu.overwrite());
        let mut pass = profiler.pass(encoder, "tone map", Some(target), None);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.layout.bind(gpu, resources), &[]);
        if by_sample {
            let samples = [BindingResource::TextureView(&scene.color)];
            pass.set_bind_group(1, &self.samples_layout.bind(gpu, samples), &[]);
        }
        pass.draw(0..3, 0..1);
    }

    fn resolve(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        profiler: &mut Profiler,
        scene: &SceneTargets,
    ) -> wgpu::TextureView {
        let size = scene.color.texture().size();
        self.resolved.take_if(|it| it.texture().size() != size);
        let resolved = self.resolved.get_or_insert_with(|| {
            let descriptor = texture_2d("resolved scene", scene.size, scene.format.color);
            let texture = gpu.device.create_texture(&descriptor);
            texture.create_view(&Default::default())
        });
        let mut target = color_attachment(&scene.color, LoadOp::Load);
        target.resolve_target = Some(resolved);
        drop(profiler.pass(encoder, "resolve", Some(target), None));
        resolved.clone()
    }
}

impl Uniform {
    fn new(settings: &Settings, output: Output<'_>) -> Self {
        let view = settings.debug_view;
        let plain = Self {
            exposure: 1.0,
            bloom: 0.0,
            curve: if view == DebugView::Overdraw { 2 } else { 0 },
            palette: view.palette(),
            encode_srgb: output.needs_encoding().into(),
        };
        if !view.is_lit() {
            return plain;
        }
        Self {
            exposure: settings.exposure,
            bloom: settings.bloom.clamp(0.0, 1.0),
            curve: (settings.tone_map == ToneMap::Neutral).into(),
            ..plain
        }
    }
}
