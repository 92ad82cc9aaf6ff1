//! Voxel chunks: mirrored in a pool, culled in pieces on the GPU, and drawn with one call a pass.

mod ambient;
mod direct;
mod lists;
mod mirror;
mod palette;
mod pieces;
mod pool;

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};
use wgpu::{BufferUsages, ShaderStages};

use self::{
    ambient::AmbientCache,
    direct::DirectDraws,
    lists::{List, ListPipelines, PieceLists},
    mirror::{ChunkDraw, ChunkMirror},
    palette::Palette,
    pieces::GLASS,
    pool::ITEM,
};
use crate::{
    render::{
        device::{FrameStats, Gpu, GroupLayout, Pipelines, Program, bindings},
        frame::{Bounds, CAMERA, CullStage, DrawContext, Frame, Phase, PipelineStyle},
        inputs::{Ambient, Settings},
        shaders,
    },
    voxel::VoxelWorld,
};

/// In voxels. Further chunks are small on screen, so that drawing their depth first costs more than
/// it saves.
const OCCLUDER_REACH: u32 = 192;
/// Chunks are sorted from the middle of a cell of this many voxels, and again when the camera leaves it.
const SORT_CELL: i32 = 16;

/// `WorldUniform` in chunk/world.wesl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct WorldUniform {
    eye_voxel: IVec3,
    voxel_size: f32,
    eye_fraction: Vec3,
    clock: u32,
}

/// All that the order of the chunks and the size of their lists depend on, besides the chunks.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Arrangement {
    /// In voxels, as is the reach.
    eye: IVec3,
    occluder_reach: u32,
    views: usize,
}

/// The opaque chunks in one page of the pool.
#[derive(Default)]
struct PageChunks {
    /// Nearest first, so that the depth test rejects most of the rest.
    chunks: Vec<ChunkDraw>,
    /// How many of the first are drawn into the depth passes.
    occluders: usize,
    /// Without these, the CPU culls.
    lists: Option<PieceLists>,
    direct: DirectDraws,
}

pub(crate) struct Chunks {
    mirror: ChunkMirror,
    palette: Option<Palette>,
    ambient: AmbientCache,
    layout: GroupLayout,
    uniform: wgpu::Buffer,
    /// `None` in a frame without a world.
    bind_group: Option<wgpu::BindGroup>,
    module: Option<wgpu::ShaderModule>,
    pipelines: Pipelines<(Phase, PipelineStyle, bool)>,
    list_pipelines: Option<ListPipelines>,
    arrangement: Option<Arrangement>,
    pages: Vec<PageChunks>,
    /// The opaque triangles of all pages.
    triangles: u64,
    /// Glass in view that is not drawn yet, with its distance, furthest last.
    glass: Vec<(f32, ChunkDraw)>,
}

impl Chunks {
    pub fn new(gpu: &Gpu) -> Self {
        let layers = bindings::texture(wgpu::TextureViewDimension::D2Array);
        let entries = [
            (ShaderStages::VERTEX, bindings::UNIFORM),
            (ShaderStages::FRAGMENT, bindings::STORAGE),
            (ShaderStages::FRAGMENT, layers),
            (ShaderStages::FRAGMENT, bindings::SAMPLER),
        ];
        Self {
            mirror: ChunkMirror::new(gpu),
            palette: None,
            ambient: AmbientCache::default(),
            layout: GroupLayout::new(gpu, "world", &entries),
            uniform: gpu.buffer("world", size_of::<WorldUniform>() as u64, BufferUsages::UNIFORM),
            bind_group: None,
            module: None,
            pipelines: Pipelines::default(),
            list_pipelines: None,
            arrangement: None,
            pages: Vec::new(),
            triangles: 0,
            glass: Vec::new(),
        }
    }

    /// Brings the pool up to date with `world`, and culls what the GPU will not.
    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        world: Option<&VoxelWorld>,
        frame: &Frame,
        settings: &Settings,
        stats: &mut FrameStats,
    ) {
        let changes = self.mirror.update(gpu, world);
        stats.uploaded_bytes = changes.uploaded_bytes;
        self.ambient.begin_frame();
        self.ambient.expire_around(&changes.keys);
        self.arrangement.take_if(|_| changes.any);
        self.pages.resize_with(self.mirror.pool.pages(), PageChunks::default);
        stats.chunk_memory = self.bytes();
        let old_group = self.bind_group.take();
        let old_palette = self.palette.take();
        let Some((loaded, gains)) = world.and_then(|world| Some((world.world()?, world.gains())))
        else {
            return;
        };
        if !old_palette.as_ref().is_some_and(|palette| palette.is_of(loaded, gains)) {
            self.ambient.expire_all();
        }

        let (eye, voxel_size) = (frame.viewport.camera.position, loaded.descriptor().voxel_size);
        let uniform =
            WorldUniform::new(eye, voxel_size, world.map_or(0, |world| world.clock().now));
        gpu.queue.write_buffer(&self.uniform, 0, bytemuck::bytes_of(&uniform));
        let old_table = old_palette.as_ref().map(|palette| palette.table.clone());
        let palette = Palette::updated(gpu, old_palette, loaded, gains);
        let resources = std::iter::once(self.uniform.as_entire_binding());
        let bind = || self.layout.bind(gpu, resources.chain(palette.resources()));
        let is_kept = old_table.as_ref() == Some(&palette.table);
        self.bind_group = Some(old_group.filter(|_| is_kept).unwrap_or_else(bind));
        self.palette = Some(palette);

        // To an orthographic camera, far chunks are as large as near ones.
        let all_occlude =
            settings.has_ambient_occlusion() || frame.viewport.orthographic_distance.is_some();
        let arrangement = Arrangement {
            eye: (uniform.eye_voxel & !(SORT_CELL - 1)) + SORT_CELL / 2,
            occluder_reach: if all_occlude { u32::MAX } else { OCCLUDER_REACH },
            views: frame.views.len(),
        };
        if self.arrangement.replace(arrangement) != Some(arrangement) {
            self.arrange(gpu, arrangement);
            stats.chunk_memory = self.bytes();
        }
        for page in self.pages.iter_mut().filter(|page| page.lists.is_none()) {
            page.direct =
                DirectDraws::new(&page.chunks, page.occluders, &frame.views, &uniform, stats);
        }
        self.cull_glass(frame, &uniform, stats);
    }

    /// The opaque triangles that this frame has to cull.
    pub fn triangles(&self) -> u64 {
        if self.bind_group.is_some() { self.triangles } else { 0 }
    }

    /// The baked light at a position in metres, where it is loaded.
    pub fn ambient(&mut self, world: &VoxelWorld, position: Vec3) -> Option<Ambient> {
        self.ambient.get(world, position)
    }

    /// The boxes, in metres, in which the baked light may differ from the last frame's.
    pub fn expired_light(&self, world: &VoxelWorld) -> Vec<Bounds> {
        self.ambient.expired(world.world().map_or(0.0, |loaded| loaded.descriptor().voxel_size))
    }

    /// Compiles the costliest pipeline ahead of its use, if this frame needs it.
    pub fn compile(&mut self, cx: &DrawContext<'_>) {
        if self.triangles() > 0 {
            self.pipeline(cx, Phase::Opaque);
        }
    }

    pub fn cull(
        &mut self,
        cx: &DrawContext<'_>,
        pass: &mut wgpu::ComputePass<'_>,
        stage: CullStage,
    ) {
        if self.triangles() == 0 {
            return;
        }
        let pipelines = self.list_pipelines.get_or_insert_with(|| ListPipelines::new(cx));
        for (index, page) in self.pages.iter_mut().enumerate() {
            if let Some(lists) = &mut page.lists {
                let inputs = [&self.uniform, self.mirror.pool.buffer(index)];
                lists.cull(cx.gpu, pass, pipelines, inputs, stage);
            }
        }
    }

    /// Draws the depth of the occluders that `stage` has listed.
    pub fn draw_depth(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        stage: CullStage,
    ) {
        self.draw_list(cx, pass, List::Depth(stage), Phase::Prepass);
    }

    /// Draws the opaque quads that `view` sees.
    pub fn draw(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        view: usize,
        phase: Phase,
    ) {
        self.draw_list(cx, pass, List::View(view), phase);
    }

    /// The distance of the next glass to draw.
    pub fn furthest_glass(&self) -> Option<f32> {
        self.glass.last().map(|(distance, _)| *distance)
    }

    pub fn draw_furthest_glass(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        fog: Option<Vec3>,
    ) {
        let Some((_, chunk)) = self.glass.pop() else {
            return;
        };
        let glows = self.palette.as_ref().is_some_and(|palette| palette.glass_glows);
        self.mirror.pool.bind(pass, chunk.page);
        // Glass tints what is behind it, gets back the fog in front of it, and then adds its own light.
        let veil = fog.map(|fog| {
            let [r, g, b] = fog.as_dvec3().into();
            pass.set_blend_constant(wgpu::Color { r, g, b, a: 1.0 });
            Phase::Veil
        });
        for phase in
            [Some(Phase::Filter), veil, glows.then_some(Phase::Blend)].into_iter().flatten()
        {
            self.bind(cx, pass, phase);
            self.mirror.pool.draw(pass, chunk.page, &[chunk.run(GLASS).0]);
            cx.stats.draws += 1;
        }
    }

    fn bytes(&self) -> u64 {
        let lists = self.pages.iter().filter_map(|page| page.lists.as_ref());
        self.mirror.pool.bytes() + lists.map(PieceLists::bytes).sum::<u64>()
    }

    /// Sorts the chunks of each page, and hands them to the GPU.
    fn arrange(&mut self, gpu: &Gpu, Arrangement { eye, occluder_reach, views }: Arrangement) {
        let distance = |chunk: &ChunkDraw| {
            let [low, high] = chunk.extent.map(|corner| corner.as_vec3() - eye.as_vec3());
            low.max(-high).max(Vec3::ZERO).length() as u32
        };
        let opaque = &self.mirror.opaque;
        let mut order: Vec<_> = opaque.iter().map(distance).zip(0u32..).collect();
        order.sort_unstable();
        for page in &mut self.pages {
            page.chunks.clear();
            page.occluders = 0;
        }
        self.triangles = 0;
        for (distance, index) in order {
            let chunk = &opaque[index as usize];
            let page = &mut self.pages[chunk.page];
            page.chunks.push(*chunk);
            page.occluders += usize::from(distance <= occluder_reach);
            self.triangles += chunk.run(0..GLASS.start).1;
        }
        for page in &mut self.pages {
            let old = page.lists.take();
            page.lists = PieceLists::new(gpu, old, &page.chunks, page.occluders, views);
        }
    }

    fn draw_list(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        list: List,
        phase: Phase,
    ) {
        if self.triangles() == 0 {
            return;
        }
        self.bind(cx, pass, phase);
        for (index, page) in self.pages.iter().enumerate() {
            self.mirror.pool.bind(pass, index);
            if let Some(lists) = &page.lists {
                lists.draw(pass, list);
                cx.stats.draws += 1;
            } else {
                let runs = page.direct.runs(list);
                self.mirror.pool.draw(pass, index, runs);
                cx.stats.draws += runs.len() as u32;
            }
        }
    }

    fn cull_glass(&mut self, frame: &Frame, uniform: &WorldUniform, stats: &mut FrameStats) {
        for chunk in &self.mirror.glass {
            let bounds = uniform.bounds(chunk);
            if frame.views[CAMERA].sees(&bounds) {
                self.glass.push((frame.viewport.ray_length(bounds.centre), *chunk));
                stats.triangles += chunk.run(GLASS).1;
            }
        }
        self.glass.sort_by(|a, b| a.0.total_cmp(&b.0));
    }

    fn bind(&mut self, cx: &DrawContext<'_>, pass: &mut wgpu::RenderPass<'_>, phase: Phase) {
        pass.set_pipeline(self.pipeline(cx, phase));
        pass.set_bind_group(1, self.bind_group.as_ref(), &[]);
    }

    fn pipeline(&mut self, cx: &DrawContext<'_>, phase: Phase) -> &wgpu::RenderPipeline {
        let is_textured = self.palette.as_ref().is_some_and(Palette::is_textured);
        self.pipelines.entry((phase, cx.style(), is_textured)).or_insert_with(|| {
            let compile = || shaders::compile(cx.gpu, "chunk/shading", "const GLOSSY = false;");
            let (vertex, fragment) = match phase {
                Phase::Shadow => ("exact_position", None),
                Phase::Prepass => ("sealed_position", None),
                Phase::Filter => ("exact_vertex", Some("tint_glass")),
                Phase::Veil => ("exact_vertex", Some("veil_glass")),
                Phase::Blend => ("exact_vertex", Some("glow_glass")),
                _ => ("sealed_vertex", Some("shade_solid")),
            };
            let pool = &self.mirror.pool.layout;
            let program = Program {
                label: "chunks",
                module: self.module.get_or_insert_with(compile),
                layouts: &[cx.frame_layout(phase), &self.layout, pool],
                vertex,
                fragment,
                constants: &[
                    ("TEXTURED", is_textured.into()),
                    ("COARSE_GRID", cx.gpu.has_coarse_grid.into()),
                ],
                buffers: &[Some(wgpu::VertexBufferLayout {
                    array_stride: ITEM,
                    step_mode: wgpu::VertexStepMode::Instance,
                    attributes: &wgpu::vertex_attr_array![0 => Uint32x2],
                })],
                primitive: wgpu::PrimitiveState {
                    cull_mode: Some(wgpu::Face::Back),
                    ..Default::default()
                },
            };
            cx.pipeline(program, phase)
        })
    }
}

impl WorldUniform {
    fn new(eye: Vec3, voxel_size: f32, clock: u32) -> Self {
        let eye = eye.as_dvec3() / f64::from(voxel_size);
        // The limit keeps differences from overflowing, however far the camera flies.
        let whole = eye.floor().map(|value| value.clamp(-1e9, 1e9));
        Self {
            eye_voxel: whole.as_ivec3(),
            voxel_size,
            eye_fraction: (eye - whole).as_vec3(),
            clock,
        }
    }

    fn bounds(&self, chunk: &ChunkDraw) -> Bounds {
        let from_eye = |voxel: IVec3| (voxel - self.eye_voxel).as_vec3() - self.eye_fraction;
        let [min, max] = chunk.extent.map(|corner| from_eye(corner) * self.voxel_size);
        Bounds::new(min, max)
    }
}
