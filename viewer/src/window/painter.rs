//! Draws the panels, around a picture that the renderer has drawn.

use egui::{ClippedPrimitive, TextureId, TextureOptions, TexturesDelta, epaint::ImageDelta};
use egui_wgpu::{Renderer, RendererOptions, ScreenDescriptor};
use lodestone_runtime::{render::Offscreen, wgpu};

use crate::graphics::Graphics;

/// The scene's picture, which is the first texture that each [`Painter`] registers.
pub const PICTURE: TextureId = TextureId::User(0);

pub struct Painter {
    renderer: Renderer,
    /// Kept, so that a frame in which only the panels change does not draw the scene.
    picture: Offscreen,
}

impl Painter {
    pub fn new(graphics: &Graphics, format: wgpu::TextureFormat) -> Self {
        let device = &graphics.device;
        let options = RendererOptions {
            // It would make the picture differ from a screenshot.
            dithering: false,
            ..RendererOptions::default()
        };
        let mut renderer = Renderer::new(device, format, options);
        let picture = Offscreen::new(device, 1, 1);
        renderer.register_native_texture(device, picture.view(), wgpu::FilterMode::Nearest);
        Self { renderer, picture }
    }

    /// Uploads the glyphs that a lost device took with it.
    pub fn restore_glyphs(&mut self, graphics: &Graphics, context: &egui::Context) {
        if context.cumulative_pass_nr() > 0 {
            let atlas = context.fonts(|fonts| fonts.image());
            let atlas = ImageDelta::full(atlas, TextureOptions::LINEAR);
            let Graphics { device, queue, .. } = graphics;
            self.renderer.update_texture(device, queue, TextureId::default(), &atlas);
        }
    }

    pub fn update_textures(&mut self, graphics: &Graphics, mut changes: TexturesDelta) {
        for (&id, deltas) in &changes.set {
            for delta in deltas {
                self.renderer.update_texture(&graphics.device, &graphics.queue, id, delta);
            }
        }
        changes.free.iter().for_each(|id| self.renderer.free_texture(id));
        changes.clear();
    }

    /// The target for the scene, made anew if it has another size.
    pub fn picture(&mut self, graphics: &Graphics, size: [u32; 2]) -> &wgpu::TextureView {
        if size_of(self.picture.view()) != size {
            let (device, filter) = (&graphics.device, wgpu::FilterMode::Nearest);
            self.picture = Offscreen::new(device, size[0], size[1]);
            let view = self.picture.view();
            self.renderer.update_egui_texture_from_wgpu_texture(device, view, filter, PICTURE);
        }
        self.picture.view()
    }

    pub fn paint(
        &mut self,
        graphics: &Graphics,
        meshes: &[ClippedPrimitive],
        pixels_per_point: f32,
        target: &wgpu::TextureView,
    ) {
        // egui's renderer panics on a lost device.
        if graphics.is_lost() {
            return;
        }
        let Graphics { device, queue, .. } = graphics;
        let screen = ScreenDescriptor { size_in_pixels: size_of(target), pixels_per_point };
        let mut encoder = device.create_command_encoder(&Default::default());
        let uploads = self.renderer.update_buffers(device, queue, &mut encoder, meshes, &screen);
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("panels"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        self.renderer.render(&mut pass.forget_lifetime(), meshes, &screen);
        queue.submit(uploads.into_iter().chain([encoder.finish()]));
    }
}

fn size_of(view: &wgpu::TextureView) -> [u32; 2] {
    [view.texture().width(), view.texture().height()]
}
