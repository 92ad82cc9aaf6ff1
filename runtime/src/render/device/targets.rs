//! The textures that a scene is drawn into before it reaches the game's target.

use std::sync::OnceLock;

use wgpu::{LoadOp, StoreOp, TextureFormat, TextureUsages};

use super::{Gpu, RenderError, texture_2d};
use crate::render::inputs::Settings;

/// What a pipeline must match to draw into the scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SceneFormat {
    /// The format of the light, which is linear and not yet exposed.
    pub color: TextureFormat,
    /// The format of the depth, which is 1 at the near plane and 0 at the far one or infinitely far away.
    pub depth: TextureFormat,
    /// Samples a pixel.
    pub samples: u32,
}

impl SceneFormat {
    pub(crate) fn new(gpu: &Gpu, settings: &Settings) -> Self {
        let float_with_stencil = gpu.features.contains(wgpu::Features::DEPTH32FLOAT_STENCIL8);
        Self {
            color: TextureFormat::Rgba16Float,
            depth: match (settings.stencil, float_with_stencil) {
                (false, _) => TextureFormat::Depth32Float,
                (true, true) => TextureFormat::Depth32FloatStencil8,
                (true, false) => TextureFormat::Depth24PlusStencil8,
            },
            samples: if settings.msaa { 4 } else { 1 },
        }
    }
}

/// Which of the scene's targets only the forward pass uses. A tiled GPU keeps those in the tile, and
/// gives them no memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Transient {
    /// The pass then resolves the samples itself.
    pub color: bool,
    pub depth: bool,
}

impl Transient {
    /// For a frame with none of the game's own passes.
    pub fn new(settings: &Settings, size: [u32; 2], target_size: [u32; 2]) -> Self {
        Self {
            color: settings.msaa && !settings.maps_samples(size, target_size),
            depth: !settings.has_prepass(),
        }
    }
}

/// The scene's colour and depth, for a game's own passes: see [`Renderer::render_with`].
///
/// [`Renderer::render_with`]: crate::render::Renderer::render_with
#[derive(Debug)]
#[non_exhaustive]
pub struct SceneTargets {
    /// The light so far.
    pub color: wgpu::TextureView,
    /// The depth of opaque and cut-out surfaces, and the stencil if the settings ask for one.
    pub depth: wgpu::TextureView,
    /// The formats of both.
    pub format: SceneFormat,
    /// Width and height, in pixels.
    pub size: [u32; 2],
    /// Projects a world position less the camera's position.
    pub clip_from_camera_relative: glam::Mat4,
    pub(crate) transient: Transient,
    /// Stands in for a transient `depth`, once a frame makes a depth pyramid.
    occluder_depth: OnceLock<wgpu::TextureView>,
}

impl SceneTargets {
    pub(crate) fn new(
        gpu: &Gpu,
        format: SceneFormat,
        size: [u32; 2],
        transient: Transient,
    ) -> Self {
        Self {
            color: attachment(
                gpu,
                "scene colour",
                size,
                format.color,
                format.samples,
                transient.color,
            ),
            depth: attachment(
                gpu,
                "scene depth",
                size,
                format.depth,
                format.samples,
                transient.depth,
            ),
            format,
            size,
            clip_from_camera_relative: glam::Mat4::IDENTITY,
            transient,
            occluder_depth: OnceLock::new(),
        }
    }

    /// What the passes before the forward one draw their depth into.
    pub(crate) fn stored_depth(&self, gpu: &Gpu) -> &wgpu::TextureView {
        if !self.transient.depth {
            return &self.depth;
        }
        let SceneFormat { depth, samples, .. } = self.format;
        self.occluder_depth
            .get_or_init(|| attachment(gpu, "occluder depth", self.size, depth, samples, false))
    }

    /// That depth without its stencil, as a shader has to read it.
    pub(crate) fn readable_depth(&self, gpu: &Gpu) -> wgpu::TextureView {
        self.stored_depth(gpu).texture().create_view(&wgpu::TextureViewDescriptor {
            aspect: wgpu::TextureAspect::DepthOnly,
            ..Default::default()
        })
    }
}

fn attachment(
    gpu: &Gpu,
    label: &'static str,
    size: [u32; 2],
    format: TextureFormat,
    samples: u32,
    is_transient: bool,
) -> wgpu::TextureView {
    let mut descriptor = texture_2d(label, size, format);
    descriptor.sample_count = samples;
    if is_transient {
        // Not every browser knows this usage.
        let is_native = gpu.device.adapter_info().backend != wgpu::Backend::BrowserWebGpu;
        descriptor.usage = TextureUsages::RENDER_ATTACHMENT;
        descriptor.usage.set(TextureUsages::TRANSIENT_ATTACHMENT, is_native);
    }
    gpu.device.create_texture(&descriptor).create_view(&Default::default())
}

pub(crate) fn color_attachment(
    view: &wgpu::TextureView,
    load: LoadOp<wgpu::Color>,
) -> wgpu::RenderPassColorAttachment<'_> {
    wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations { load, store: StoreOp::Store },
    }
}

pub(crate) fn depth_attachment(
    view: &wgpu::TextureView,
    load: LoadOp<f32>,
    store: StoreOp,
) -> wgpu::RenderPassDepthStencilAttachment<'_> {
    let stencil = wgpu::Operations { load: LoadOp::Clear(0), store };
    let has_stencil = view.texture().format().has_stencil_aspect();
    wgpu::RenderPassDepthStencilAttachment {
        view,
        depth_ops: Some(wgpu::Operations { load, store }),
        stencil_ops: has_stencil.then_some(stencil),
    }
}

/// The game's target.
#[derive(Clone, Copy)]
pub(crate) struct GameTarget<'a> {
    pub view: &'a wgpu::TextureView,
    pub format: TextureFormat,
    pub size: [u32; 2],
}

impl<'a> GameTarget<'a> {
    pub fn new(view: &'a wgpu::TextureView) -> Result<Self, RenderError> {
        let texture = view.texture();
        let attachment = wgpu::TextureUsages::RENDER_ATTACHMENT;
        if !texture.usage().contains(attachment) {
            return Err(RenderError::Target("give it `RENDER_ATTACHMENT` usage"));
        }
        if texture.sample_count() != 1 {
            return Err(RenderError::Target("give it one sample a pixel"));
        }
        let sample_type = texture.format().sample_type(None, None);
        if !matches!(sample_type, Some(wgpu::TextureSampleType::Float { .. })) {
            return Err(RenderError::Target("give it a unorm or float colour format"));
        }
        Ok(Self { view, format: texture.format(), size: [texture.width(), texture.height()] })
    }

    /// Whether the shader must encode sRGB. An sRGB format does so itself, and floats stay linear.
    pub fn needs_encoding(&self) -> bool {
        use TextureFormat as F;
        let is_half = matches!(self.format, F::R16Float | F::Rg16Float | F::Rgba16Float);
        let is_single = matches!(self.format, F::R32Float | F::Rg32Float | F::Rgba32Float);
        !(self.format.is_srgb() || is_half || is_single || self.format == F::Rg11b10Ufloat)
    }
}

/// The size at which the scene is drawn for a target of `size`.
pub(crate) fn scaled(gpu: &Gpu, size: [u32; 2], scale: f32) -> [u32; 2] {
    let scaled = |side: u32| (side as f32 * scale.clamp(0.25, 2.0)).round() as u32;
    let largest = gpu.limits.max_texture_dimension_2d;
    size.map(|side| scaled(side).clamp(1, largest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phones_samples_have_no_memory_at_any_render_scale() {
        let (device, queue) = wgpu::Device::noop(&Default::default());
        let gpu = Gpu::new(&device, &queue).unwrap();
        let are_transient = |settings: Settings, size| {
            let transient = Transient::new(&settings, size, [64; 2]);
            let scene = SceneTargets::new(&gpu, SceneFormat::new(&gpu, &settings), size, transient);
            [scene.color, scene.depth]
                .map(|view| view.texture().usage().contains(TextureUsages::TRANSIENT_ATTACHMENT))
        };
        assert_eq!(are_transient(Settings::mobile(), [48; 2]), [true; 2]);
        assert_eq!(are_transient(Settings::mobile(), [64; 2]), [true; 2]);
        assert_eq!(are_transient(Settings::default(), [64; 2]), [false; 2]);
    }
}
