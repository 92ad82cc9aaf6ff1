//! The ways of drawing geometry, and the fixed-function state of each.

use wgpu::{BlendFactor, BlendState};

use super::{FrameLayouts, shadows};
use crate::render::{
    device::{
        FrameStats, Gpu, GroupLayout, Program, SceneFormat, blend, color_target, depth_state,
    },
    inputs::{DebugView, Settings},
};

/// A way of drawing geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Depth into a shadow map.
    Shadow,
    /// Depth into the scene.
    Prepass,
    /// Colour and depth into the scene.
    Opaque,
    /// Opaque, with alpha as coverage.
    Cutout,
    /// The sky, wherever nothing opaque was drawn.
    Background,
    /// Premultiplied colour over what is behind.
    Blend,
    /// Multiplies what is behind.
    Filter,
    /// Mixes what is behind towards the pass's blend constant, channel by channel.
    Veil,
}

/// What fragments put into the scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FragmentOutput {
    /// The light that reaches the camera.
    Light,
    /// The same, through the code of the debug views that are not listed here.
    Debug,
    /// For [`DebugView::Flat`].
    Flat,
    /// For [`DebugView::Overdraw`]: each adds one.
    Count,
}

/// What all the pipelines of a frame depend on.
pub(crate) type PipelineStyle = (SceneFormat, FragmentOutput);

/// What a pass needs to draw geometry.
pub(crate) struct DrawContext<'a> {
    pub gpu: &'a Gpu,
    pub layouts: &'a FrameLayouts,
    pub format: SceneFormat,
    pub output: FragmentOutput,
    pub stats: &'a mut FrameStats,
}

impl<'a> DrawContext<'a> {
    pub fn new(
        gpu: &'a Gpu,
        layouts: &'a FrameLayouts,
        settings: &Settings,
        stats: &'a mut FrameStats,
    ) -> Self {
        let output = match settings.debug_view {
            DebugView::Flat => FragmentOutput::Flat,
            DebugView::Overdraw => FragmentOutput::Count,
            DebugView::Off => FragmentOutput::Light,
            _ => FragmentOutput::Debug,
        };
        Self { gpu, layouts, format: SceneFormat::new(gpu, settings), output, stats }
    }

    pub fn style(&self) -> PipelineStyle {
        (self.format, self.output)
    }

    /// The layout of bind group 0 in `phase`.
    pub fn frame_layout(&self, phase: Phase) -> &GroupLayout {
        match phase {
            Phase::Shadow | Phase::Prepass => &self.layouts.unlit,
            _ => &self.layouts.lit,
        }
    }

    /// A pipeline that draws into the scene or a shadow map.
    pub fn pipeline(&self, program: Program<'_>, phase: Phase) -> wgpu::RenderPipeline {
        let scene = self.format;
        let (format, count) = match phase {
            Phase::Shadow => (shadows::FORMAT, 1),
            _ => (scene.depth, scene.samples),
        };
        let writes_depth =
            !matches!(phase, Phase::Background | Phase::Blend | Phase::Filter | Phase::Veil);
        // A cut-out is counted whole, and must not then hide what shows through it.
        let writes_depth =
            writes_depth && (phase, self.output) != (Phase::Cutout, FragmentOutput::Count);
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
            Phase::Veil => color(Some(blend(BlendFactor::Constant, BlendFactor::OneMinusSrc))),
        };
        // Two debug views replace the fragment stage of all that has colour, except the sky.
        let add = blend(BlendFactor::One, BlendFactor::One);
        let (fragment, target) = match (self.output, phase) {
            (_, Phase::Shadow | Phase::Prepass | Phase::Background) => (program.fragment, target),
            (FragmentOutput::Count, _) => (Some("paint_count"), color(Some(add))),
            (FragmentOutput::Flat, Phase::Opaque | Phase::Cutout) => (Some("paint_flat"), target),
            _ => (program.fragment, target),
        };
        let debugging = (self.output != FragmentOutput::Light).then_some(("DEBUGGING", 1.0));
        let constants: Vec<_> = program.constants.iter().copied().chain(debugging).collect();
        let program = Program { fragment, constants: &constants, ..program };
        program.build(self.gpu, target, Some(depth), multisample)
    }
}
