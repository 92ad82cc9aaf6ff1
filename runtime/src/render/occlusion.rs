//! Ambient occlusion from the depth buffer, at half size and with no history.
//!
//! Each texel searches a few directions for its horizon, after Bavoil and Sainz, "Image-Space
//! Horizon-Based Ambient Occlusion". The directions repeat every 4×4 texels, and a blur of that
//! size removes the pattern. Voxels have baked how they shade each other, so on them only models
//! count.

use wgpu::{BindingResource, BindingType, TextureFormat, TextureSampleType};

use super::{
    SceneTargets,
    bindings::Layout,
    device::{Gpu, texture_2d},
    frame::{CAMERA, Frame},
    pipeline::{Context, Pipelines, Program, wgsl},
    profiler::Profiler,
    targets::color_attachment,
};

/// What the depth buffer holds so far.
#[derive(Clone, Copy)]
pub(super) enum Drawn {
    Models,
    Everything,
}

pub(super) struct Occlusion {
    /// Metres ahead of the camera, by [`Drawn`].
    depths: [wgpu::TextureView; 2],
    noisy: wgpu::TextureView,
    /// The share of ambient light that arrives, and the depth at which that was found.
    pub result: wgpu::TextureView,
    size: [u32; 2],
    images: Layout,
    /// For a depth buffer with one sample, and with several.
    depth_buffers: [Layout; 2],
    pipelines: Pipelines<(&'static str, bool)>,
}

/// One of the passes of occlusion.wgsl.
struct Step<'a> {
    entry: &'static str,
    from: &'a [&'a wgpu::TextureView],
    to: &'a wgpu::TextureView,
}

impl Occlusion {
    /// Images for a scene of `size`. It takes over the pipelines of `old`.
    pub fn fitted(gpu: &Gpu, old: Option<Self>, size: [u32; 2]) -> Self {
        let pipelines = match old {
            Some(old) if old.size == size => return old,
            old => old.map(|it| it.pipelines).unwrap_or_default(),
        };
        let image = |format| {
            let descriptor = texture_2d("occlusion", size.map(|side| side.div_ceil(2)), format);
            let texture = gpu.device.create_texture(&descriptor);
            texture.create_view(&Default::default())
        };
        let texture = |sample_type, multisampled| BindingType::Texture {
            sample_type,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled,
        };
        let unfiltered = texture(TextureSampleType::Float { filterable: false }, false);
        let depth = |multisampled| [texture(TextureSampleType::Depth, multisampled)];
        Self {
            depths: [TextureFormat::R32Float; 2].map(image),
            noisy: image(TextureFormat::Rg16Float),
            result: image(TextureFormat::Rg16Float),
            size,
            images: Layout::fragment(gpu, "occlusion", &[unfiltered; 2]),
            depth_buffers: [false, true].map(|it| Layout::fragment(gpu, "depth", &depth(it))),
            pipelines,
        }
    }

    /// Copies the scene's depth as it is now. Once everything is drawn, also finds the occlusion.
    pub fn draw(
        &mut self,
        cx: &Context<'_>,
        encoder: &mut wgpu::CommandEncoder,
        profiler: &mut Profiler,
        (frame, scene): (&Frame, &SceneTargets),
        drawn: Drawn,
    ) {
        let depth = (scene.depth.texture()).create_view(&wgpu::TextureViewDescriptor {
            aspect: wgpu::TextureAspect::DepthOnly,
            ..Default::default()
        });
        let [models, everything] = &self.depths;
        let steps = [
            Step {
                entry: "copy_depth",
                from: &[&depth],
                to: &self.depths[drawn as usize],
            },
            Step {
                entry: "find_horizons",
                from: &[everything, models],
                to: &self.noisy,
            },
            Step {
                entry: "blur",
                from: &[everything, &self.noisy],
                to: &self.result,
            },
        ];
        let count = match drawn {
            Drawn::Models => 1,
            Drawn::Everything => steps.len(),
        };
        let multisampled = scene.format.samples > 1;
        for Step { entry, from, to } in steps.into_iter().take(count) {
            let layout = match from.len() {
                1 => &self.depth_buffers[usize::from(multisampled)],
                _ => &self.images,
            };
            let pipeline = self.pipelines.get((entry, multisampled), || {
                let depth_type = match multisampled {
                    true => "alias DepthBuffer = texture_depth_multisampled_2d;",
                    false => "alias DepthBuffer = texture_depth_2d;",
                };
                let source = wgsl!("color", "frame", "fullscreen", "occlusion");
                let module = cx.gpu.shader(entry, &[source, depth_type].concat());
                let layouts = [&cx.layouts.unlit, layout];
                let program = Program::fullscreen(&module, entry, &layouts);
                program.for_image(cx.gpu, to.texture().format(), None)
            });
            let target = color_attachment(to, cx.gpu.overwrite());
            let mut pass = profiler.pass(encoder, "occlusion", Some(target), None);
            pass.set_pipeline(pipeline);
            frame.bind_unlit(&mut pass, CAMERA);
            let sources = from.iter().map(|it| BindingResource::TextureView(it));
            pass.set_bind_group(1, &layout.bind(cx.gpu, sources), &[]);
            pass.draw(0..3, 0..1);
        }
    }
}
