//! A wide blur of the scene, from a chain of ever smaller images and back.
//!
//! The filters are those of Bjørge's "Bandwidth-Efficient Rendering" (dual filtering). There is no
//! threshold and no history: the glow holds the same light as the scene, only spread out.

use wgpu::{BindingResource, BlendFactor, LoadOp};

use super::Recorder;
use crate::render::{
    device::{Gpu, GroupLayout, Program, bindings, blend, color_attachment},
    shaders,
};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;
/// The chain ends before an image has fewer rows than this, so the glow's width is about the same
/// share of the picture at any resolution.
const FEWEST_ROWS: u32 = 8;
const MAX_LEVELS: usize = 9;
/// The share of each level that comes from the wider blur below it.
const SPREAD: f64 = 0.7;

pub(crate) struct Bloom {
    layout: GroupLayout,
    sampler: wgpu::Sampler,
    down: wgpu::RenderPipeline,
    up: wgpu::RenderPipeline,
    levels: Vec<wgpu::TextureView>,
    size: [u32; 2],
}

impl Bloom {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shaders::compile(gpu, "passes/bloom", "");
        let layout = GroupLayout::fragment(gpu, "bloom", &[bindings::TEXTURE, bindings::SAMPLER]);
        let mix = blend(BlendFactor::Constant, BlendFactor::OneMinusConstant);
        Self {
            down: Program::fullscreen(&module, "down", &[&layout]).for_image(gpu, FORMAT, None),
            up: Program::fullscreen(&module, "up", &[&layout]).for_image(gpu, FORMAT, Some(mix)),
            layout,
            sampler: gpu.linear_sampler(),
            levels: Vec::new(),
            size: [0; 2],
        }
    }

    /// Blurs `scene`, and returns the result at half its size.
    pub fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        scene: &wgpu::TextureView,
    ) -> &wgpu::TextureView {
        let gpu = recorder.cx.gpu;
        self.resize(gpu, [scene.texture().width(), scene.texture().height()]);
        let mut filter = |pipeline, from, to, load| {
            let resources =
                [BindingResource::TextureView(from), BindingResource::Sampler(&self.sampler)];
            let mut pass = recorder.begin("bloom", Some(color_attachment(to, load)), None);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &self.layout.bind(gpu, resources), &[]);
            pass.set_blend_constant(wgpu::Color { r: SPREAD, g: SPREAD, b: SPREAD, a: SPREAD });
            pass.draw(0..3, 0..1);
        };
        // Each level is a blur of the one before it, at half the size.
        let larger = std::iter::once(scene).chain(&self.levels);
        for (from, to) in larger.zip(&self.levels) {
            filter(&self.down, from, to, gpu.overwrite());
        }
        // On the way back up, each is mixed with the wider blur below it.
        for pair in self.levels.windows(2).rev() {
            filter(&self.up, &pair[1], &pair[0], LoadOp::Load);
        }
        &self.levels[0]
    }

    fn resize(&mut self, gpu: &Gpu, size: [u32; 2]) {
        if self.size == size {
            return;
        }
        let half = |size: [u32; 2]| size.map(|side| side.div_ceil(2));
        let next = |&size: &[u32; 2]| Some(half(size)).filter(|next| next[1] >= FEWEST_ROWS);
        let sizes = std::iter::successors(Some(half(size)), next).take(MAX_LEVELS);
        self.levels = sizes.map(|size| gpu.image("bloom", size, FORMAT)).collect();
        self.size = size;
    }
}
