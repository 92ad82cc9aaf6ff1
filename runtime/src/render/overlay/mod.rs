//! Draws an [`Overlay`]: turns its items into quads, and draws runs of those with one call each.

mod canvas;
mod glyph_cache;
mod lines;
mod quads;
mod sprites;
mod text;

use std::collections::HashMap;

use wgpu::{BindingResource, LoadOp, TextureFormat, TextureSampleType};

use self::{
    canvas::Canvas,
    quads::{Quad, Quads, premultiplied},
    text::TextCache,
};
use crate::{
    overlay::{Item, Overlay},
    render::{
        device::{GameTarget, Gpu, GroupLayout, Program, SceneTargets, bindings, color_attachment},
        frame::Viewport,
        shaders,
    },
};

/// What the last overlay took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverlayStats {
    /// Rectangles, glyphs, lines and parts of sprites in view.
    pub quads: u32,
    /// Draw calls. A new one starts at each change of texture.
    pub draws: u32,
    /// Items whose asset has not loaded, or has no such sprite, tag or cell.
    pub left_out: u32,
    /// Bytes of GPU memory that hold glyphs.
    pub glyph_memory: u64,
}

/// The scene that an overlay's lines lie in.
#[derive(Clone, Copy)]
pub(crate) struct LineScene<'a> {
    pub viewport: Viewport,
    pub targets: &'a SceneTargets,
}

pub(crate) struct OverlayPass {
    pub stats: OverlayStats,
    pub canvas: Canvas,
    texts: TextCache,
    image_layout: GroupLayout,
    /// By the target's format, and by whether the depth has several samples.
    pipelines: HashMap<(TextureFormat, bool), (wgpu::RenderPipeline, GroupLayout)>,
    sampler: wgpu::Sampler,
    blank: wgpu::TextureView,
}

impl OverlayPass {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            stats: OverlayStats::default(),
            canvas: Canvas::default(),
            texts: TextCache::default(),
            image_layout: GroupLayout::fragment(gpu, "overlay image", &[bindings::TEXTURE]),
            pipelines: HashMap::new(),
            sampler: gpu.linear_sampler(),
            blank: gpu.placeholder(wgpu::TextureViewDimension::D2),
        }
    }

    /// `target` must blend in linear light.
    pub fn record(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        overlay: &Overlay<'_>,
        scene: Option<LineScene<'_>>,
        target: GameTarget<'_>,
    ) {
        let quads = self.gather(gpu, overlay, scene, target.size);
        let depth = scene.filter(|_| overlay.reads_depth());
        let depth = depth.map(|scene| scene.targets.readable_depth(gpu));
        let is_multisampled = depth.as_ref().is_some_and(|view| view.texture().sample_count() > 1);
        let (pipeline, layout) = self
            .pipelines
            .entry((target.format, is_multisampled))
            .or_insert_with(|| compile(gpu, &self.image_layout, target.format, is_multisampled));

        let load = overlay.background.map_or(LoadOp::Load, |color| {
            let [r, g, b, a] = premultiplied(color).as_dvec4().to_array();
            LoadOp::Clear(wgpu::Color { r, g, b, a })
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("overlay"),
            color_attachments: &[Some(color_attachment(target.view, load))],
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        let depth = BindingResource::TextureView(depth.as_ref().unwrap_or(&self.blank));
        pass.set_bind_group(
            0,
            &layout.bind(gpu, [BindingResource::Sampler(&self.sampler), depth]),
            &[],
        );
        quads.draw(gpu, &mut pass, &self.image_layout, &self.blank);
    }

    fn gather(
        &mut self,
        gpu: &Gpu,
        overlay: &Overlay<'_>,
        scene: Option<LineScene<'_>>,
        size: [u32; 2],
    ) -> Quads {
        let mut quads = Quads::new(size);
        let projector = scene.map(|scene| lines::Projector::new(&scene.viewport, size));
        let mut left_out = 0;
        self.texts.begin_frame();
        for item in &overlay.items {
            let added = match *item {
                Item::Rect { corner, size, color } => {
                    let [from, to] = [corner, corner + size].map(quads::nearest_pixel);
                    quads.push(Quad::upright(from, to - from, premultiplied(color)), None);
                    Some(())
                }
                Item::Sprite(ref sprite) => sprites::add(&mut quads, sprite),
                Item::Text(ref text, position) => self.texts.add(gpu, &mut quads, text, position),
                Item::Glyph { font, glyph, origin, size, color } => {
                    self.texts.add_glyph(gpu, &mut quads, font, glyph, (origin, size), color)
                }
                Item::Line(ref line) => projector.as_ref().map(|one| one.add(&mut quads, line)),
            };
            left_out += u32::from(added.is_none());
        }
        let glyph_memory = self.texts.end_frame();
        let (count, draws) = quads.counts();
        self.stats = OverlayStats { quads: count, draws, left_out, glyph_memory };
        quads
    }
}

fn compile(
    gpu: &Gpu,
    image_layout: &GroupLayout,
    format: TextureFormat,
    is_multisampled: bool,
) -> (wgpu::RenderPipeline, GroupLayout) {
    let depth = bindings::texels(TextureSampleType::Float { filterable: false }, is_multisampled);
    let layout = GroupLayout::fragment(gpu, "overlay", &[bindings::SAMPLER, depth]);
    let kind = if is_multisampled { "texture_multisampled_2d" } else { "texture_2d" };
    let options = format!("alias SceneDepth = {kind}<f32>;");
    let program = Program {
        label: "overlay",
        module: &shaders::compile(gpu, "overlay/quads", &options),
        layouts: &[&layout, image_layout, image_layout],
        vertex: "place_quad",
        fragment: Some("shade_quad"),
        constants: &[],
        buffers: &[Some(Quad::LAYOUT)],
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
    };
    let blend = wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING;
    (program.for_image(gpu, format, Some(blend)), layout)
}
