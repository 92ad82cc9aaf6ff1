//! A frame from start to end: its inputs are prepared, and then its passes are recorded.

#[cfg(feature = "overlay")]
mod with_overlay;

use super::{
    device::{
        Counters, FrameStats, GameTarget, Gpu, GpuTimes, Profiler, RenderError, SceneFormat,
        SceneTargets, ShaderError, Transient, color_attachment, scaled,
    },
    frame::{CAMERA, DrawContext, Frame, FrameResources, Viewport},
    geometry::Geometry,
    inputs::{DrawList, Settings, TextureView},
    passes::{Passes, Recorder, TexturePreview},
};
use crate::{Assets, Handle, Texture};

/// Draws [`DrawList`]s. After a lost device, make a new one: it keeps nothing that it cannot remake.
pub struct Renderer {
    settings: Settings,
    gpu: Gpu,
    resources: FrameResources,
    targets: Option<SceneTargets>,
    /// Whether the game has ever had passes of its own, or lines that read the depth. It stays set, so that
    /// a game which has them in only some calls does not get new targets in each.
    has_own_passes: bool,
    geometry: Geometry,
    passes: Passes,
    texture_preview: Option<TexturePreview>,
    #[cfg(feature = "overlay")]
    overlay: super::overlay::OverlayPass,
    profiler: Profiler,
    counters: Counters,
    /// What the CPU has counted.
    stats: FrameStats,
}

impl Renderer {
    /// A renderer with default settings. Fails on GLES, and on a device with very low limits.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, RenderError> {
        let gpu = Gpu::new(device, queue)?;
        Ok(Self {
            settings: Settings::default(),
            resources: FrameResources::new(&gpu),
            targets: None,
            has_own_passes: false,
            geometry: Geometry::new(&gpu),
            passes: Passes::new(&gpu),
            texture_preview: None,
            #[cfg(feature = "overlay")]
            overlay: super::overlay::OverlayPass::new(&gpu),
            profiler: Profiler::new(&gpu),
            counters: Counters::new(&gpu),
            stats: FrameStats::default(),
            gpu,
        })
    }

    /// How frames are drawn.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Changes how the next frames are drawn.
    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    /// What the last frame drew. Until the GPU has finished that frame, what the GPU culls is counted
    /// as in the latest frame that it had finished. [`wgpu::Device::poll`] can wait for it.
    pub fn stats(&self) -> &FrameStats {
        self.counters.added_to(&self.stats)
    }

    /// The frames that the GPU has finished since the last call, oldest first. A frame is known to
    /// be finished after a later submit or [`wgpu::Device::poll`]. Always empty on a device without
    /// [`wgpu::Features::TIMESTAMP_QUERY`].
    pub fn gpu_times(&mut self) -> Vec<GpuTimes> {
        self.profiler.take_finished(&self.gpu)
    }

    /// The materials' shaders that failed to compile since the last call. Each version of a shader
    /// is reported once.
    pub fn shader_errors(&mut self) -> Vec<ShaderError> {
        self.geometry.models.take_shader_errors()
    }

    /// Records a frame that fills `target`. Submit `encoder` before the next call.
    ///
    /// `target` must view the whole of its texture, in that texture's format. Unorm formats get
    /// sRGB-encoded pixels, whether or not they are sRGB formats; float formats get linear ones.
    pub fn render(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
    ) -> Result<(), RenderError> {
        self.record(assets, list, encoder, target, |_, _| {})
    }

    /// [`Renderer::render`], with the game's own passes. `own_passes` runs when the scene is drawn
    /// and not yet tone mapped, and may draw into its colour, depth and stencil.
    ///
    /// From the first call on, those are kept in memory, which costs a phone's GPU much bandwidth.
    pub fn render_with(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        own_passes: impl FnOnce(&mut wgpu::CommandEncoder, &SceneTargets),
    ) -> Result<(), RenderError> {
        self.has_own_passes = true;
        self.record(assets, list, encoder, target, own_passes)
    }

    fn record(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        own_passes: impl FnOnce(&mut wgpu::CommandEncoder, &SceneTargets),
    ) -> Result<(), RenderError> {
        let target = GameTarget::new(target)?;
        self.check_attached(assets)?;
        #[cfg(feature = "overlay")]
        if let Some(overlay) = list.overlay {
            return self.record_with_overlay(assets, list, overlay, encoder, target, own_passes);
        }
        self.record_scene(assets, list, encoder, target, own_passes)
    }

    fn record_scene(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        encoder: &mut wgpu::CommandEncoder,
        target: GameTarget<'_>,
        own_passes: impl FnOnce(&mut wgpu::CommandEncoder, &SceneTargets),
    ) -> Result<(), RenderError> {
        self.stats = FrameStats::default();
        if let Some(texture) = list.texture {
            self.preview(texture, encoder, target);
            return Ok(());
        }

        let format = SceneFormat::new(&self.gpu, &self.settings);
        let size = scaled(&self.gpu, target.size, self.settings.render_scale);
        let transient = if self.has_own_passes {
            Transient::default()
        } else {
            Transient::new(&self.settings, size, target.size)
        };
        let fits = |scene: &SceneTargets| {
            scene.format == format && scene.size == size && scene.transient == transient
        };
        let fitting = self.targets.take().filter(fits);
        let mut scene =
            fitting.unwrap_or_else(|| SceneTargets::new(&self.gpu, format, size, transient));

        let prepared = self.prepare(assets, list, size);
        let frame = prepared.inspect_err(|_| self.geometry.models.end_frame())?;
        scene.clip_from_camera_relative = frame.views[CAMERA].clip_from_world;
        let (gpu, settings, resources) = (&self.gpu, &self.settings, &self.resources);
        let recorder = &mut Recorder {
            cx: DrawContext::new(gpu, &resources.layouts, settings, &mut self.stats),
            settings,
            frame: &frame,
            scene: &scene,
            shadow_maps: &resources.shadow_maps,
            encoder,
            profiler: &mut self.profiler,
            counters: &mut self.counters,
        };
        self.passes.record(recorder, &mut self.geometry, own_passes, target);

        self.profiler.end_frame(gpu, encoder, size);
        self.counters.end_frame(gpu, encoder, &self.stats);
        self.geometry.models.end_frame();
        self.targets = Some(scene);
        Ok(())
    }

    /// Blocks until the mips and LODs that `list` needs in a target of `size` pixels are on the GPU: for
    /// screenshots, thumbnails and tests. It draws nothing.
    #[cfg(not(target_family = "wasm"))]
    pub fn settle(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        size: [u32; 2],
    ) -> Result<(), RenderError> {
        self.check_attached(assets)?;
        // A model that is not ready yet says what it needs only the second time.
        for _ in 0..2 {
            let stated = self.state_needs(assets, list, size);
            self.geometry.models.end_frame();
            stated?;
            assets.settle();
        }
        Ok(())
    }

    fn check_attached(&self, assets: &Assets) -> Result<(), RenderError> {
        if assets.gpu().is_none_or(|attached| *attached.device() != self.gpu.device) {
            return Err(RenderError::NotAttached);
        }
        assets.note_renderer();
        Ok(())
    }

    fn state_needs(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        size: [u32; 2],
    ) -> Result<(), RenderError> {
        let (gpu, settings, resources) = (&self.gpu, &self.settings, &mut self.resources);
        let mut lighting = list.lighting();
        let draws = self.geometry.models.resolve(gpu, assets, list, &mut lighting)?;
        let mut viewport = Viewport::new(list.camera, scaled(gpu, size, settings.render_scale));
        viewport.occupy(self.geometry.boxes(list));
        let frame = resources.begin(gpu, settings, viewport, &lighting, list.time, None);
        // The counts stay those of the last frame that was drawn.
        let mut uncounted = FrameStats::default();
        let mut cx = DrawContext::new(gpu, &resources.layouts, settings, &mut uncounted);
        self.geometry.state_needs(&mut cx, &draws, &frame, settings)
    }

    /// Culls, sorts and uploads all that the passes will draw.
    fn prepare(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        size: [u32; 2],
    ) -> Result<Frame, RenderError> {
        let (gpu, settings, resources) = (&self.gpu, &self.settings, &mut self.resources);

        // Models may hold lights, and even the sun, so they are looked up before the views are made.
        let mut lighting = list.lighting();
        let draws = self.geometry.models.resolve(gpu, assets, list, &mut lighting)?;

        let mut viewport = Viewport::new(list.camera, size);
        viewport.occupy(self.geometry.boxes(list));
        let baked_lamps =
            self.geometry.models.baked.list_in_view(gpu, &viewport, &mut lighting.lights);
        let occlusion = self.passes.prepare(gpu, settings, size);
        let frame = resources.begin(gpu, settings, viewport, &lighting, list.time, occlusion);
        self.stats.lights = resources.clusters.lights.len() as u32 + baked_lamps;

        let mut cx = DrawContext::new(gpu, &resources.layouts, settings, &mut self.stats);
        self.geometry.prepare(&mut cx, list, &draws, &frame, settings)?;
        Ok(frame)
    }

    fn preview(
        &mut self,
        texture: (&Handle<Texture>, TextureView),
        encoder: &mut wgpu::CommandEncoder,
        target: GameTarget<'_>,
    ) {
        let gpu = &self.gpu;
        let preview = self.texture_preview.get_or_insert_with(|| TexturePreview::new(gpu));
        let clear = color_attachment(target.view, wgpu::LoadOp::Clear(wgpu::Color::BLACK));
        let mut pass = self.profiler.pass(encoder, "texture", Some(clear), None);
        preview.draw(gpu, &mut pass, texture, self.settings.exposure, target);
        drop(pass);
        self.profiler.end_frame(gpu, encoder, target.size);
        self.counters.end_frame(gpu, encoder, &self.stats);
    }
}
