//! All that has depth: culled, sorted into draw calls and uploaded, for the passes to draw.

mod baked;
#[cfg(feature = "voxel")]
mod chunks;
mod instances;
mod models;
mod statics;

use std::thread;

#[cfg(feature = "voxel")]
use self::{chunks::Chunks, statics::AmbientLight};
use self::{
    instances::Sight,
    models::{Models, ResolvedDraw},
};
use crate::{
    render::{
        device::{Gpu, RenderError},
        frame::{Bounds, CullStage, DrawContext, Frame, Phase},
        inputs::{Ambient, DrawList, Settings},
    },
    sync::Mutex,
};

pub(crate) struct Geometry {
    pub models: Models,
    #[cfg(feature = "voxel")]
    pub chunks: Chunks,
}

impl Geometry {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            models: Models::new(gpu),
            #[cfg(feature = "voxel")]
            chunks: Chunks::new(gpu),
        }
    }

    /// Boxes in the world around all that `list` shows, once its models have been resolved.
    pub fn boxes(&self, list: &DrawList<'_>) -> impl Iterator<Item = Bounds> {
        let models = list.models.iter().filter_map(|draw| {
            let bounds = draw.model.get()?.descriptor().bounds;
            let transform = glam::Affine3A::from_mat4(draw.transform);
            Some(Bounds::new(bounds.min, bounds.max).transformed(&transform))
        });
        #[cfg(feature = "voxel")]
        let models = models.chain(list.world.and_then(|world| {
            let (min, max) = world.world()?.bounds();
            Some(Bounds::new(min, max))
        }));
        models.chain(self.models.statics.boxes())
    }

    /// Finds what each of the frame's views sees, and uploads what is needed to draw it.
    #[cfg_attr(not(feature = "voxel"), expect(unused_variables))]
    pub fn prepare(
        &mut self,
        cx: &mut DrawContext<'_>,
        list: &DrawList<'_>,
        draws: &[ResolvedDraw<'_>],
        frame: &Frame,
        settings: &Settings,
    ) -> Result<(), RenderError> {
        let sight = Sight::new(frame, settings);
        // Chunks come first, because models are lit by their baked light.
        #[cfg(feature = "voxel")]
        {
            self.chunks.prepare(cx.gpu, list.world, frame, settings, cx.stats);
            let light = list.world.map(|world| AmbientLight {
                at: Box::new(|position| world.ambient(position).map(Ambient::from)),
                expired: self.chunks.expired_light(world),
                is_settled: world.is_settled(),
                open_sky: self.models.baked.open_sky,
            });
            let ambient = &mut |position| self.chunks.ambient(list.world?, position);
            self.models.prepare(cx, draws, &sight, settings, ambient, light)?;
        }
        #[cfg(not(feature = "voxel"))]
        self.models.prepare(cx, draws, &sight, settings, &mut |_| None, None)?;
        self.compile(cx, settings.has_prepass());
        Ok(())
    }

    /// Says which levels the frame's models need, for a frame that is not drawn.
    pub fn state_needs(
        &mut self,
        cx: &mut DrawContext<'_>,
        draws: &[ResolvedDraw<'_>],
        frame: &Frame,
        settings: &Settings,
    ) -> Result<(), RenderError> {
        self.models.state_needs(cx, draws, &Sight::new(frame, settings))
    }

    /// Compiles the pipelines that the frame lacks side by side, since each can take 100 ms.
    fn compile(&mut self, cx: &DrawContext<'_>, has_prepass: bool) {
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

    /// About how many triangles the GPU has to cull. With none, [`Self::cull`] is not called.
    pub fn cullable_triangles(&self) -> u64 {
        #[cfg(feature = "voxel")]
        let chunks = self.chunks.triangles();
        #[cfg(not(feature = "voxel"))]
        let chunks = 0;
        chunks + self.models.cullable_triangles()
    }

    /// Dispatches the culling shaders of one stage. Group 0 is bound.
    pub fn cull(
        &mut self,
        cx: &DrawContext<'_>,
        pass: &mut wgpu::ComputePass<'_>,
        stage: CullStage,
    ) {
        self.models.cull(cx, pass, stage);
        #[cfg(feature = "voxel")]
        self.chunks.cull(cx, pass, stage);
    }

    /// Draws what is opaque or cut out. Models come first because they stand in front of the world.
    #[cfg_attr(not(feature = "voxel"), expect(unused_variables))]
    pub fn draw(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        view: usize,
        phase: Phase,
    ) {
        self.models.draw(cx, pass, view);
        #[cfg(feature = "voxel")]
        self.chunks.draw(cx, pass, view, phase);
    }
}
