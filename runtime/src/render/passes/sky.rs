//! Draws the sky wherever nothing opaque was drawn.

use super::Recorder;
use crate::render::{
    device::{Pipelines, Program, SceneFormat},
    frame::Phase,
    shaders,
};

#[derive(Default)]
pub(crate) struct Sky {
    pipelines: Pipelines<SceneFormat>,
}

impl Sky {
    pub fn draw(&mut self, Recorder { cx, .. }: &Recorder<'_>, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_pipeline(self.pipelines.entry(cx.format).or_insert_with(|| {
            let module = shaders::compile(cx.gpu, "passes/sky", "");
            let layouts = [&cx.layouts.lit];
            cx.pipeline(Program::fullscreen(&module, "sky", &layouts), Phase::Background)
        }));
        pass.draw(0..3, 0..1);
    }
}
