//! Models: from the draw list and its statics to instanced draw calls.
//!
//! [`listed`] turns the list's placements into instances, beside the statics' that are uploaded
//! already. Then either the GPU culls them all and [`indirect`] makes a few calls, or the CPU does
//! and [`direct`] makes one for each piece and level. Both draw the same things in the same order.

mod calls;
mod direct;
mod drawing;
mod indirect;
mod listed;

use glam::Vec3;

pub(crate) use self::listed::ResolvedDraw;
use self::{
    calls::{Call, Calls, InstanceList, blended_variants},
    direct::DirectCalls,
    drawing::{CompileJob, Drawing},
    indirect::IndirectCalls,
    listed::ListedModels,
};
use super::{
    baked::BakedScenes,
    instances::{Catalog, Groups, InstanceHeap, InstanceRun, Needs, Sight, VisibleInstance},
    statics::{AmbientLight, Gathered, StaticMirror},
};
use crate::{
    Assets,
    render::{
        device::{Gpu, RenderError, ShaderError},
        frame::{CAMERA, CullStage, DrawContext},
        inputs::{Ambient, DrawList, Lighting, Settings},
    },
};

/// A list with fewer triangles in view is drawn sooner than the GPU could cull it.
const FEW_TRIANGLES: u64 = 4096;

pub(crate) struct Models {
    catalog: Catalog,
    heap: InstanceHeap,
    listed: ListedModels,
    pub(super) statics: StaticMirror,
    pub baked: BakedScenes,
    groups: Groups,
    need_rounds: u32,
    runs: Vec<InstanceRun>,
    seen: Vec<VisibleInstance>,
    calls: Calls,
    direct: DirectCalls,
    /// On a device that can cull, and can start an indirect draw at any instance.
    indirect: Option<IndirectCalls>,
    drawing: Drawing,
}

impl Models {
    pub fn new(gpu: &Gpu) -> Self {
        let gpu_culls = gpu.culls && gpu.features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE);
        let groups = Groups::new(gpu);
        Self {
            catalog: Catalog::new(gpu),
            heap: InstanceHeap::new(gpu),
            listed: ListedModels::default(),
            statics: StaticMirror::new(gpu_culls),
            baked: BakedScenes::default(),
            need_rounds: 0,
            runs: Vec::new(),
            seen: Vec::new(),
            calls: Calls::default(),
            direct: DirectCalls::new(gpu),
            indirect: gpu_culls.then(|| IndirectCalls::new(gpu)),
            drawing: Drawing::new(gpu, &groups),
            groups,
        }
    }

    /// Finds the list's models that are ready, uploads new statics, and adds the lights of both.
    pub fn resolve<'a>(
        &mut self,
        gpu: &Gpu,
        assets: &Assets,
        list: &'a DrawList<'a>,
        lighting: &mut Lighting<'_>,
    ) -> Result<Vec<ResolvedDraw<'a>>, RenderError> {
        self.catalog.begin_frame(assets);
        self.heap.free_list(gpu, std::mem::take(&mut self.listed.blocks));
        let draws = listed::resolve(&mut self.catalog, &list.models, lighting);
        self.baked.begin_frame(gpu, assets, list, lighting);
        self.groups.has_bake = !self.baked.is_empty();
        self.groups.glows = self.baked.glows().collect();
        self.statics.update(
            gpu,
            assets,
            list,
            (&mut self.catalog, &mut self.heap, &self.baked),
            lighting,
        )?;
        lighting.scale_sun();
        Ok(draws)
    }

    /// Lists the frame's calls, and says which levels it needs. A voxel world's light comes from
    /// `ambient` for the list's models, and from `light` for the statics.
    pub fn prepare(
        &mut self,
        cx: &mut DrawContext<'_>,
        draws: &[ResolvedDraw<'_>],
        sight: &Sight<'_>,
        settings: &Settings,
        ambient: &mut dyn FnMut(Vec3) -> Option<Ambient>,
        light: Option<AmbientLight<'_>>,
    ) -> Result<(), RenderError> {
        let (listed_runs, listed_seen) = self.gather(cx, draws, sight, ambient, light)?;
        let Self { heap, groups, runs, seen, calls, .. } = self;
        groups.solid_pieces.sort_unstable();

        // The GPU counts only statics, so that the list's counts are known at once.
        let triangles = direct::count(groups, sight, &seen[..listed_seen], cx.stats);
        let is_worth_it =
            runs.len() > listed_runs || (settings.occlusion_culling && triangles >= FEW_TRIANGLES);
        calls.reset(sight.frame.views.len());
        self.direct.clear();
        match self.indirect.as_mut().filter(|_| is_worth_it) {
            Some(indirect) => {
                indirect.fill(cx.gpu, groups, sight, runs.split_at(listed_runs), heap, calls)
            }
            None => {
                direct::count(groups, sight, &seen[listed_seen..], cx.stats);
                self.direct.fill_solid(groups, sight, seen, calls);
            }
        }
        self.direct.fill_blended(groups, seen, calls, cx.stats);
        self.direct.upload(cx.gpu);

        let is_custom = |material: u32| groups.materials[material as usize].custom.is_some();
        cx.stats.animated = calls.all().any(|call| is_custom(call.piece.shading.material));
        cx.stats.instance_memory = heap.bytes();
        cx.stats.baked_memory = self.baked.bytes();
        self.drawing.bind_heap(cx.gpu, groups, heap, self.baked.binding());
        self.drawing.number_vertices(cx.gpu, groups, calls);
        Ok(())
    }

    /// Says which levels the frame needs, and lists no calls.
    pub fn state_needs(
        &mut self,
        cx: &mut DrawContext<'_>,
        draws: &[ResolvedDraw<'_>],
        sight: &Sight<'_>,
    ) -> Result<(), RenderError> {
        self.gather(cx, draws, sight, &mut |_| None, None).map(drop)
    }

    /// About how many triangles the GPU has to cull.
    pub fn cullable_triangles(&self) -> u64 {
        self.indirect.as_ref().map_or(0, IndirectCalls::triangles)
    }

    pub fn cull(&self, cx: &DrawContext<'_>, pass: &mut wgpu::ComputePass<'_>, stage: CullStage) {
        if let Some(indirect) = &self.indirect {
            indirect.cull(cx, pass, stage);
        }
    }

    /// Draws the depth of the occluders of one stage.
    pub fn draw_depth(
        &self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        stage: CullStage,
    ) {
        self.draw_calls(cx, pass, self.calls.of(InstanceList::depth(stage)));
    }

    /// Draws what `view` sees that is opaque or cut out.
    pub fn draw(&self, cx: &mut DrawContext<'_>, pass: &mut wgpu::RenderPass<'_>, view: usize) {
        self.draw_calls(cx, pass, self.calls.of(InstanceList::of_view(view)));
    }

    /// Draws the blended pieces beyond `distance` that are not drawn yet, furthest first.
    pub fn draw_blended_beyond(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        distance: f32,
    ) {
        let calls = self.calls.take_blended_beyond(distance);
        self.draw_calls(cx, pass, &self.calls.blended[calls]);
    }

    /// Jobs for the pipelines that are not compiled yet. They cover what is out of view too, so that
    /// a turn compiles nothing.
    pub fn compile_jobs<'a>(
        &'a self,
        cx: &'a DrawContext<'_>,
        has_prepass: bool,
    ) -> Vec<CompileJob<'a>> {
        let groups = &self.groups;
        let shadows = (self.calls.views() > 1).then_some(InstanceList::of_view(CAMERA + 1));
        let lists =
            [shadows, has_prepass.then_some(InstanceList::EARLY), Some(InstanceList::FORWARD)];
        let mut variants = Vec::new();
        for &shading in &groups.shadings {
            let of_material = |variant| (shading.material, variant);
            if groups.materials[shading.material as usize].traits.blends {
                variants.extend(blended_variants(groups, shading).map(of_material));
            } else {
                let solid = lists.iter().flatten().filter_map(|list| list.variant(groups, shading));
                variants.extend(solid.map(of_material));
            }
        }
        let mut jobs = self.drawing.compile_jobs(cx, groups, variants);
        if let Some(indirect) = self.indirect.as_ref().filter(|indirect| indirect.lacks_pipelines())
        {
            jobs.push(Box::new(|| _ = indirect.pipelines(cx)));
        }
        jobs
    }

    pub fn take_shader_errors(&mut self) -> Vec<ShaderError> {
        std::mem::take(&mut self.groups.material_cache.shaders.errors)
    }

    /// Lets go of the frame's assets, so that they can be unloaded.
    pub fn end_frame(&mut self) {
        self.groups.end_frame();
        self.baked.end_frame();
        if let Some(indirect) = &mut self.indirect {
            indirect.end_frame();
        }
    }

    /// States the frame's needs and collects its instances. The list's come first, and this returns
    /// how many of the runs and of the seen ones they are.
    fn gather(
        &mut self,
        cx: &DrawContext<'_>,
        draws: &[ResolvedDraw<'_>],
        sight: &Sight<'_>,
        ambient: &mut dyn FnMut(Vec3) -> Option<Ambient>,
        in_world: Option<AmbientLight<'_>>,
    ) -> Result<(usize, usize), RenderError> {
        let Self { heap, groups, runs, seen, baked, .. } = self;
        let baked = &*baked;
        let mut needs = Needs::new(&mut self.need_rounds);
        self.statics.add_needs(sight, &mut needs);
        needs.state(sight);

        runs.clear();
        seen.clear();
        let mut gathered = Gathered { groups, runs, seen };
        let mut needs = Needs::new(&mut self.need_rounds);
        self.listed.gather(
            cx,
            (draws, &mut needs),
            sight,
            heap,
            (baked, ambient),
            &mut gathered,
        )?;
        needs.state(sight);
        let listed = (gathered.runs.len(), gathered.seen.len());
        let light = if baked.is_empty() {
            in_world
        } else {
            Some(AmbientLight::of_scenes(baked, in_world))
        };
        self.statics.gather(cx, sight, heap, light.as_ref(), &mut gathered);
        Ok(listed)
    }

    fn draw_calls(
        &self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        calls: &[Call],
    ) {
        let indirect = self.indirect.as_ref().map(IndirectCalls::buffers);
        self.drawing.draw(cx, pass, &self.groups, calls, self.direct.order(), indirect);
    }
}
