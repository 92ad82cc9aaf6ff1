//! A frame from start to end: prepare, shadows, depth, forward, post-processing.

use std::thread;

use wgpu::{LoadOp, StoreOp};

#[cfg(feature = "voxel")]
use super::chunks::Chunks;
use super::{
    DrawList, FrameStats, GpuTimes, RenderError, SceneFormat, SceneTargets, Settings, ShaderError,
    device::Gpu,
    frame::{CAMERA, Frame, FrameResources},
    models::Models,
    occlusion::Drawn,
    pipeline::{Context, Paint, Phase, Pipelines, Program, wgsl},
    post::Post,
    profiler::Profiler,
    targets::{Output, color_attachment, depth_attachment},
    texture_view::TextureView,
    view::Lens,
};
use crate::{Assets, sync::Mutex};

/// Draws [`DrawList`]s. After a lost device, make a new one: it keeps nothing that it cannot remake.
pub struct Renderer {
    settings: Settings,
    gpu: Gpu,
    resources: FrameResources,
    targets: Option<SceneTargets>,
    geometry: Geometry,
    sky: Pipelines<SceneFormat>,
    post: Post,
    texture_view: Option<TextureView>,
    profiler: Profiler,
    stats: FrameStats,
}

/// Everything that has depth.
struct Geometry {
    models: Models,
    #[cfg(feature = "voxel")]
    chunks: Chunks,
}

impl Renderer {
    /// A renderer with default settings. Fails on GLES, and on a device with very low limits.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, RenderError> {
        let gpu = Gpu::new(device, queue)?;
        Ok(Self {
            settings: Settings::default(),
            resources: FrameResources::new(&gpu),
            targets: None,
            geometry: Geometry {
                models: Models::new(&gpu),
                #[cfg(feature = "voxel")]
                chunks: Chunks::new(&gpu),
            },
            sky: Pipelines::default(),
            post: Post::new(&gpu),
            texture_view: None,
            profiler: Profiler::new(&gpu),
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

    /// What the last frame drew.
    pub fn stats(&self) -> &FrameStats {
        &self.stats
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
        self.render_with(assets, list, encoder, target, |_, _| {})
    }

    /// [`Renderer::render`], with the game's own passes. `own_passes` runs when the scene is drawn
    /// and not yet tone mapped, and may draw into its colour, depth and stencil.
    pub fn render_with(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        own_passes: impl FnOnce(&mut wgpu::CommandEncoder, &SceneTargets),
    ) -> Result<(), RenderError> {
        let output = Output::new(target)?;
        if assets
            .gpu()
            .is_none_or(|it| *it.device() != self.gpu.device)
        {
            return Err(RenderError::NotAttached);
        }
        self.stats = FrameStats::default();
        if let Some(texture) = list.texture {
            let gpu = &self.gpu;
            let viewer = (self.texture_view).get_or_insert_with(|| TextureView::new(gpu));
            let clear = color_attachment(target, LoadOp::Clear(wgpu::Color::BLACK));
            let mut pass = self.profiler.pass(encoder, "texture", Some(clear), None);
            viewer.draw(gpu, &mut pass, texture, self.settings.exposure, output);
            drop(pass);
            self.profiler.end_frame(gpu, encoder, output.size);
            return Ok(());
        }

        let format = SceneFormat::new(&self.gpu, &self.settings);
        let size = output.scaled(&self.gpu, self.settings.render_scale);
        let fitting = (self.targets.take()).filter(|it| it.format == format && it.size == size);
        let mut scene = fitting.unwrap_or_else(|| SceneTargets::new(&self.gpu, format, size));

        let frame = self.prepare(list, format, Lens::new(list.camera, size));
        self.draw_scene(encoder, &frame, &scene);
        scene.clip_from_camera_relative = frame.views[CAMERA].clip_from_world;
        own_passes(encoder, &scene);
        let (gpu, profiler) = (&self.gpu, &mut self.profiler);
        (self.post).draw(gpu, encoder, profiler, &self.settings, &scene, output);

        profiler.end_frame(gpu, encoder, size);
        self.geometry.models.end_frame();
        self.targets = Some(scene);
        Ok(())
    }

    /// Culls, sorts and uploads.
    fn prepare(&mut self, list: &DrawList<'_>, format: SceneFormat, lens: Lens) -> Frame {
        let (gpu, geometry, stats) = (&self.gpu, &mut self.geometry, &mut self.stats);
        let mut lighting = list.lighting.clone();
        let cx = &Context {
            gpu,
            layouts: &self.resources.layouts,
            format,
            paint: Paint::of(self.settings.debug_view),
            stats,
        };
        let placed = geometry.models.resolve(cx, list, &mut lighting);
        let frame = self
            .resources
            .begin(gpu, &self.settings, lens, &lighting, list.time);
        stats.lights = self.resources.clusters.lights.len() as u32;

        #[cfg(feature = "voxel")]
        (geometry.chunks).prepare(gpu, list.world, &frame, &self.settings, stats);
        #[cfg(feature = "voxel")]
        let ambient = &mut |position| geometry.chunks.ambient(list.world?, position);
        #[cfg(not(feature = "voxel"))]
        let ambient = &mut |_| None;
        (geometry.models).prepare(gpu, &placed, &frame, &self.settings, ambient, stats);
        frame
    }

    fn draw_scene(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        frame: &Frame,
        scene: &SceneTargets,
    ) {
        let (geometry, profiler) = (&mut self.geometry, &mut self.profiler);
        let cx = &mut Context {
            gpu: &self.gpu,
            layouts: &self.resources.layouts,
            format: scene.format,
            paint: Paint::of(self.settings.debug_view),
            stats: &mut self.stats,
        };

        geometry.compile(cx, self.settings.has_prepass());

        for view in CAMERA + 1..frame.views.len() {
            let maps = &mut self.resources.shadow_maps;
            let mut pass = maps.begin(cx.gpu, encoder, profiler, view - 1, &frame.views[view]);
            frame.bind_unlit(&mut pass, view);
            geometry.draw(cx, &mut pass, view, Phase::Shadow);
        }

        let mut depth_load = LoadOp::Clear(0.0);
        if self.settings.has_prepass() {
            let depth = |load| Some(depth_attachment(&scene.depth, load, StoreOp::Store));
            let mut pass = profiler.pass(encoder, "depth", None, depth(depth_load));
            frame.bind_unlit(&mut pass, CAMERA);
            depth_load = LoadOp::Load;
            geometry.models.draw(cx, &mut pass, CAMERA, Phase::Prepass);
            if let Some(occlusion) = &mut self.resources.occlusion {
                drop(pass);
                occlusion.draw(cx, encoder, profiler, (frame, scene), Drawn::Models);
                pass = profiler.pass(encoder, "depth", None, depth(depth_load));
                frame.bind_unlit(&mut pass, CAMERA);
            }
            #[cfg(feature = "voxel")]
            geometry.chunks.draw(cx, &mut pass, CAMERA, Phase::Prepass);
            drop(pass);
            if let Some(occlusion) = &mut self.resources.occlusion {
                occlusion.draw(cx, encoder, profiler, (frame, scene), Drawn::Everything);
            }
        }

        // The sky fills whatever nothing else does, but counts are added up.
        let color_load = match cx.paint {
            Paint::Count => LoadOp::Clear(wgpu::Color::BLACK),
            Paint::Light | Paint::Flat => cx.gpu.overwrite(),
        };
        let color = color_attachment(&scene.color, color_load);
        let depth = depth_attachment(&scene.depth, depth_load, StoreOp::Store);
        let mut pass = profiler.pass(encoder, "forward", Some(color), Some(depth));
        frame.bind_lit(&mut pass);
        profiler.count_fragments(&mut pass, |pass| {
            geometry.draw(cx, pass, CAMERA, Phase::Opaque);
        });
        pass.set_pipeline(self.sky.get(cx.format, || sky_pipeline(cx)));
        pass.draw(0..3, 0..1);
        geometry.draw_transparent(cx, &mut pass);
    }
}

impl Geometry {
    /// Compiles the pipelines that the frame lacks side by side, since each can take 100 ms.
    fn compile(&mut self, cx: &Context<'_>, has_prepass: bool) {
        let jobs = self.models.compile_jobs(cx, has_prepass);
        if jobs.is_empty() {
            return;
        }
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let (threads, jobs) = (threads.min(jobs.len()), Mutex::new(jobs));
        let work = || std::iter::from_fn(|| jobs.lock().pop()).for_each(|job| job());
        thread::scope(|scope| {
            for _ in 1..threads {
                // Without the thread, this one does its share.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            #[cfg(feature = "voxel")]
            self.chunks.compile(cx);
            work();
        });
    }

    /// Draws what is opaque or cut out. Models come first because they stand in front of the world.
    fn draw(
        &mut self,
        cx: &mut Context<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        view: usize,
        phase: Phase,
    ) {
        self.models.draw(cx, pass, view, phase);
        #[cfg(feature = "voxel")]
        self.chunks.draw(cx, pass, view, phase);
    }

    /// Draws glass and blended models, furthest first.
    fn draw_transparent(&mut self, cx: &mut Context<'_>, pass: &mut wgpu::RenderPass<'_>) {
        #[cfg(feature = "voxel")]
        while let Some(distance) = self.chunks.furthest_glass() {
            self.models.draw_blended_beyond(cx, pass, distance);
            self.chunks.draw_furthest_glass(cx, pass);
        }
        self.models.draw_blended_beyond(cx, pass, f32::NEG_INFINITY);
    }
}

fn sky_pipeline(cx: &Context<'_>) -> wgpu::RenderPipeline {
    let module = cx.gpu.shader(
        "sky",
        wgsl!("color", "frame", "surroundings", "fullscreen", "sky"),
    );
    Program::fullscreen(&module, "sky", &[&cx.layouts.lit]).for_phase(cx, Phase::Background)
}
