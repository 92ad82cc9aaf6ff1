//! Draws the depth of the casters into each shadow map.

use glam::Vec2;
use wgpu::{LoadOp, StoreOp};

use super::Recorder;
use crate::render::{
    device::{Program, depth_attachment, depth_state},
    frame::{Phase, View},
    geometry::Geometry,
    shaders,
};

#[derive(Default)]
pub(crate) struct Shadows {
    /// Clears a part of a map.
    eraser: Option<wgpu::RenderPipeline>,
}

impl Shadows {
    pub fn record(&mut self, recorder: &mut Recorder<'_>, geometry: &mut Geometry) {
        let (frame, maps) = (recorder.frame, recorder.shadow_maps);
        for ((index, view), map) in frame.views.shadows().zip(&maps.layers) {
            let mut pass = self.begin(recorder, map, view);
            frame.bind_unlit(&mut pass, index);
            geometry.draw(&mut recorder.cx, &mut pass, index, Phase::Shadow);
        }
    }

    /// Begins the pass of one map, limited to the part that `view` uses, and with that part cleared.
    fn begin(
        &mut self,
        recorder: &mut Recorder<'_>,
        map: &wgpu::TextureView,
        view: &View,
    ) -> wgpu::RenderPass<'static> {
        let (gpu, texture) = (recorder.cx.gpu, map.texture());
        let texels = |corner: Vec2| (corner * Vec2::new(0.5, -0.5) + 0.5) * texture.width() as f32;
        let [a, b] = view.used.map(texels);
        let (low, high) = (a.min(b).floor().as_uvec2(), a.max(b).ceil().as_uvec2());
        let is_whole = view.used == [Vec2::NEG_ONE, Vec2::ONE];
        let load = if is_whole { LoadOp::Clear(0.0) } else { gpu.overwrite() };
        let depth = depth_attachment(map, load, StoreOp::Store);
        let mut pass = recorder.begin("shadows", None, Some(depth));
        pass.set_scissor_rect(low.x, low.y, high.x - low.x, high.y - low.y);
        // A clear ignores the scissor, so a part is erased by drawing the furthest depth over it.
        if load == LoadOp::Load {
            pass.set_pipeline(self.eraser.get_or_insert_with(|| {
                let module = shaders::compile(gpu, "fullscreen", "");
                let depth = depth_state(texture.format(), true, wgpu::CompareFunction::Always);
                let program = Program::fullscreen(&module, "erase shadows", &[]);
                let program = Program { fragment: None, ..program };
                program.build(gpu, None, Some(depth), Default::default())
            }));
            pass.draw(0..3, 0..1);
        }
        pass
    }
}
