//! The fixed-function state of each way of drawing, and pipelines built on first use.

use std::{collections::HashMap, hash::Hash};

use wgpu::{BlendComponent, BlendFactor, BlendOperation, BlendState};

use super::{
    DebugView, FrameStats, SceneFormat, bindings::Layout, device::Gpu, frame::FrameLayouts, shadows,
};

/// Files of `shaders/`, one after another: WGSL has no `include`.
macro_rules! wgsl {
    ($($file:literal),+) => {
        concat!($(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/src/render/shaders/",
            $file,
            ".wgsl"
        ))),+)
    };
}
pub(super) use wgsl;

/// A way of drawing geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    /// Depth into a shadow map.
    Shadow,
    /// Depth into the scene.
    Prepass,
    Opaque,
    /// Opaque, with alpha as coverage.
    Cutout,
    /// The sky, wherever nothing opaque was drawn.
    Background,
    /// Premultiplied colour over what is behind.
    Blend,
    /// Multiplies what is behind.
    Filter,
}

/// What fragments put into the scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Paint {
    Light,
    /// For [`DebugView::Flat`].
    Flat,
    /// For [`DebugView::Overdraw`]: each adds one.
    Count,
}

impl Paint {
    pub fn of(view: DebugView) -> Self {
        match view {
            DebugView::Flat => Self::Flat,
            DebugView::Overdraw => Self::Count,
            _ => Self::Light,
        }
    }
}

/// What all the pipelines of a frame depend on.
pub(super) type Style = (SceneFormat, Paint);

/// What a pass needs to draw geometry.
pub(super) struct Context<'a> {
    pub gpu: &'a Gpu,
    pub layouts: &'a FrameLayouts,
    pub format: SceneFormat,
    pub paint: Paint,
    pub stats: &'a mut FrameStats,
}

impl Context<'_> {
    pub fn style(&self) -> Style {
        (self.format, self.paint)
    }

    /// The layout of bind group 0 in `phase`.
    pub fn frame_layout(&self, phase: Phase) -> &Layout {
        match phase {
            Phase::Shadow | Phase::Prepass => &self.layouts.unlit,
            _ => &self.layouts.lit,
        }
    }
}

/// The shader half of a pipeline.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    pub label: &'a str,
    pub module: &'a wgpu::ShaderModule,
    /// What the names of the entry points start with in `module`.
    pub prefix: &'a str,
    pub layouts: &'a [&'a Layout],
    pub vertex: &'a str,
    pub fragment: Option<&'a str>,
    pub constants: &'a [(&'a str, f64)],
    pub buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    pub primitive: wgpu::PrimitiveState,
}

impl<'a> Program<'a> {
    /// One triangle over the whole target, from fullscreen.wgsl.
    pub fn fullscreen(
        module: &'a wgpu::ShaderModule,
        fragment: &'a str,
        layouts: &'a [&'a Layout],
    ) -> Self {
        Self {
            label: fragment,
            module,
            prefix: "",
            layouts,
            vertex: "fullscreen",
            fragment: Some(fragment),
            constants: &[],
            buffers: &[],
            primitive: wgpu::PrimitiveState::default(),
        }
    }

    /// A pipeline that draws into the scene or a shadow map.
    pub fn for_phase(&self, cx: &Context<'_>, phase: Phase) -> wgpu::RenderPipeline {
        let scene = cx.format;
        let (format, count) = match phase {
            Phase::Shadow => (shadows::FORMAT, 1),
            _ => (scene.depth, scene.samples),
        };
        let writes_depth = !matches!(phase, Phase::Background | Phase::Blend | Phase::Filter);
        // A cut-out is counted whole, and must not then hide what shows through it.
        let writes_depth = writes_depth && (phase, cx.paint) != (Phase::Cutout, Paint::Count);
        let depth = depth_state(format, writes_depth, wgpu::CompareFunction::GreaterEqual);
        let multisample = wgpu::MultisampleState {
            count,
            alpha_to_coverage_enabled: phase == Phase::Cutout && count > 1,
            ..Default::default()
        };
        let color = |blend| Some(color_target(scene.color, blend));
        let target = match phase {
            Phase::Shadow | Phase::Prepass => None,
            Phase::Opaque | Phase::Cutout | Phase::Background => color(None),
            Phase::Blend => color(Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING)),
            Phase::Filter => color(Some(blend(BlendFactor::Zero, BlendFactor::Src))),
        };
        let add = blend(BlendFactor::One, BlendFactor::One);
        let (fragment, target) = match (cx.paint, phase) {
            (_, Phase::Shadow | Phase::Prepass | Phase::Background) => (self.fragment, target),
            (Paint::Count, _) => (Some("paint_count"), color(Some(add))),
            (Paint::Flat, Phase::Opaque | Phase::Cutout) => (Some("paint_flat"), target),
            (Paint::Flat | Paint::Light, _) => (self.fragment, target),
        };
        Self { fragment, ..*self }.build(cx.gpu, target, Some(depth), multisample)
    }

    /// A pipeline that draws into a plain image.
    pub fn for_image(
        &self,
        gpu: &Gpu,
        format: wgpu::TextureFormat,
        blend: Option<BlendState>,
    ) -> wgpu::RenderPipeline {
        let target = color_target(format, blend);
        self.build(gpu, Some(target), None, wgpu::MultisampleState::default())
    }

    /// A pipeline that sets depth to that of its vertices, whatever it was.
    pub fn for_erasing(&self, gpu: &Gpu, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
        let depth = depth_state(format, true, wgpu::CompareFunction::Always);
        let program = Self {
            fragment: None,
            ..*self
        };
        program.build(gpu, None, Some(depth), wgpu::MultisampleState::default())
    }

    fn build(
        &self,
        gpu: &Gpu,
        target: Option<wgpu::ColorTargetState>,
        depth_stencil: Option<wgpu::DepthStencilState>,
        multisample: wgpu::MultisampleState,
    ) -> wgpu::RenderPipeline {
        let layouts: Vec<_> = self.layouts.iter().map(|it| Some(&it.raw)).collect();
        let layout = gpu
            .device
            .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: Some(self.label),
                bind_group_layouts: &layouts,
                immediate_size: 0,
            });
        let options = wgpu::PipelineCompilationOptions {
            constants: self.constants,
            ..Default::default()
        };
        let named = |entry| format!("{}{entry}", self.prefix);
        let (vertex, fragment) = (named(self.vertex), self.fragment.map(named));
        let targets: Vec<_> = target.into_iter().map(Some).collect();
        gpu.device
            .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(self.label),
                layout: Some(&layout),
                vertex: wgpu::VertexState {
                    module: self.module,
                    entry_point: Some(&vertex),
                    compilation_options: options.clone(),
                    buffers: self.buffers,
                },
                primitive: self.primitive,
                depth_stencil,
                multisample,
                fragment: fragment.as_deref().map(|entry_point| wgpu::FragmentState {
                    module: self.module,
                    entry_point: Some(entry_point),
                    compilation_options: options,
                    targets: &targets,
                }),
                multiview_mask: None,
                cache: None,
            })
    }
}

/// Adds the new colour and the old, each times its factor.
pub(super) fn blend(src_factor: BlendFactor, dst_factor: BlendFactor) -> BlendState {
    BlendState {
        color: BlendComponent {
            src_factor,
            dst_factor,
            operation: BlendOperation::Add,
        },
        alpha: BlendComponent::REPLACE,
    }
}

fn depth_state(
    format: wgpu::TextureFormat,
    writes: bool,
    compare: wgpu::CompareFunction,
) -> wgpu::DepthStencilState {
    wgpu::DepthStencilState {
        format,
        depth_write_enabled: Some(writes),
        depth_compare: Some(compare),
        stencil: wgpu::StencilState::default(),
        bias: wgpu::DepthBiasState::default(),
    }
}

fn color_target(format: wgpu::TextureFormat, blend: Option<BlendState>) -> wgpu::ColorTargetState {
    wgpu::ColorTargetState {
        format,
        blend,
        write_mask: wgpu::ColorWrites::ALL,
    }
}

/// Pipelines by key. Only the variants that a game draws are ever compiled.
pub(super) struct Pipelines<K>(HashMap<K, wgpu::RenderPipeline>);

impl<K> Default for Pipelines<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Hash + Eq> Pipelines<K> {
    pub fn get(
        &mut self,
        key: K,
        build: impl FnOnce() -> wgpu::RenderPipeline,
    ) -> &wgpu::RenderPipeline {
        self.0.entry(key).or_insert_with(build)
    }
}
