//! Stands in for a target that cannot blend in linear light.
//!
//! A GPU blends the numbers that a target holds, and in a plain unorm target those are sRGB levels. So the
//! frame is drawn into a float image instead, and that is copied out at the end.

use wgpu::{BindingResource, TextureFormat, TextureSampleType};

use crate::render::{
    device::{GameTarget, Gpu, GroupLayout, Pipelines, Program, bindings, color_attachment},
    shaders,
};

const FORMAT: TextureFormat = TextureFormat::Rgba16Float;

#[derive(Default)]
pub(crate) struct Canvas {
    image: Option<wgpu::TextureView>,
    program: Option<(wgpu::ShaderModule, GroupLayout)>,
    pipelines: Pipelines<(&'static str, TextureFormat)>,
}

impl Canvas {
    /// The image to draw into in place of `target`, if that needs one.
    pub fn image_for(&mut self, gpu: &Gpu, target: GameTarget<'_>) -> Option<wgpu::TextureView> {
        if target.format.is_srgb() || target.format == FORMAT {
            return None;
        }
        self.image
            .take_if(|image| [image.texture().width(), image.texture().height()] != target.size);
        Some(self.image.get_or_insert_with(|| gpu.image("canvas", target.size, FORMAT)).clone())
    }

    /// Copies a picture into that image or out of it, so that it looks the same.
    pub fn copy(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        from: GameTarget<'_>,
        to: GameTarget<'_>,
    ) {
        let (module, layout) = &*self.program.get_or_insert_with(|| {
            let texels = bindings::texels(TextureSampleType::Float { filterable: false }, false);
            (
                shaders::compile(gpu, "overlay/canvas", ""),
                GroupLayout::fragment(gpu, "canvas", &[texels]),
            )
        });
        let entry = match (from.needs_encoding(), to.needs_encoding()) {
            (true, _) => "decode_texel",
            (_, true) => "encode_texel",
            _ => "copy_texel",
        };
        let pipeline = self.pipelines.entry((entry, to.format)).or_insert_with(|| {
            Program::fullscreen(module, entry, &[layout]).for_image(gpu, to.format, None)
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("canvas"),
            color_attachments: &[Some(color_attachment(to.view, gpu.overwrite()))],
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &layout.bind(gpu, [BindingResource::TextureView(from.view)]), &[]);
        pass.draw(0..3, 0..1);
    }
}
