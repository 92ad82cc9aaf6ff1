//! Averages the samples of each pixel, for the passes that read the scene as a plain image.

use super::Recorder;
use crate::render::device::color_attachment;

#[derive(Default)]
pub(crate) struct Resolve {
    image: Option<wgpu::TextureView>,
}

impl Resolve {
    /// Returns the scene's light with one sample a pixel.
    pub fn record(&mut self, recorder: &mut Recorder<'_>) -> wgpu::TextureView {
        let (gpu, scene) = (recorder.cx.gpu, recorder.scene);
        if scene.format.samples == 1 {
            return scene.color.clone();
        }
        let size = scene.color.texture().size();
        self.image.take_if(|image| image.texture().size() != size);
        let new = || gpu.image("resolved scene", scene.size, scene.format.color);
        let image = self.image.get_or_insert_with(new);
        let mut color = color_attachment(&scene.color, wgpu::LoadOp::Load);
        color.resolve_target = Some(image);
        drop(recorder.begin("resolve", Some(color), None));
        image.clone()
    }
}
