//! Voxel chunks: culled by box and by facing, and drawn from one pool with few calls.

mod ambient;
mod mirror;
mod palette;
mod pool;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};
use wgpu::{BufferUsages, ShaderStages, util::DrawIndexedIndirectArgs};

use self::{
    ambient::AmbientCache,
    mirror::{ChunkDraw, ChunkMirror},
    palette::Palette,
    pool::{FACINGS, GLASS},
};
use crate::{
    render::{
        device::{DynamicBuffer, FrameStats, Gpu, GroupLayout, Pipelines, Program, bindings},
        frame::{Bounds, CAMERA, DrawContext, Eye, Frame, Phase, PipelineStyle, ViewSet},
        inputs::{Ambient, Settings},
        shaders,
    },
    voxel::VoxelWorld,
};

/// In voxels. Further chunks are small on screen, so that their order alone hides nearly as much as
/// a prepass would, and they hold most of the quads.
const PREPASS_REACH: f32 = 64.0;

/// `WorldUniform` in chunk.wesl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct WorldUniform {
    eye_voxel: IVec3,
    voxel_size: f32,
    eye_fraction: Vec3,
    clock: u32,
}

/// Draws in a row that read one page of the pool.
struct DrawRun {
    page: usize,
    /// A range of [`Chunks::draws`].
    draws: Range<usize>,
}

pub(crate) struct Chunks {
    mirror: ChunkMirror,
    palette: Option<Palette>,
    ambient: AmbientCache,
    layout: GroupLayout,
    uniform: wgpu::Buffer,
    bind_group: Option<wgpu::BindGroup>,
    module: Option<wgpu::ShaderModule>,
    pipelines: Pipelines<(Phase, PipelineStyle, bool)>,
    draws: Vec<DrawIndexedIndirectArgs>,
    /// How many of the first draws, which are the camera's nearest, the prepass makes.
    prepass_draws: usize,
    /// The same draws, on a device that can start an indirect draw at any instance.
    indirect: Option<DynamicBuffer>,
    /// The runs of each view.
    runs: Vec<Vec<DrawRun>>,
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
        let is_indirect = gpu.features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE);
        Self {
            mirror: ChunkMirror::new(gpu),
            palette: None,
            ambient: AmbientCache::default(),
            layout: GroupLayout::new(gpu, "world", &entries),
            uniform: gpu.buffer("world", size_of::<WorldUniform>() as u64, BufferUsages::UNIFORM),
            bind_group: None,
            module: None,
            pipelines: Pipelines::default(),
            draws: Vec::new(),
            prepass_draws: 0,
            indirect: is_indirect
                .then(|| DynamicBuffer::new(gpu, "chunk draws", BufferUsages::INDIRECT)),
            runs: Vec::new(),
            glass: Vec::new(),
        }
    }

    /// Brings the pool up to date with `world`, and lists the draws of each view.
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
        stats.chunk_memory = self.mirror.pool.bytes();
        self.ambient.begin_frame();
        self.ambient.expire_around(&changes.keys);
        self.draws.clear();
        self.prepass_draws = 0;
        self.runs.clear();
        self.runs.resize_with(frame.views.len(), Vec::new);
        self.bind_group = None;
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
        let palette = Palette::updated(gpu, old_palette, loaded, gains);
        let resources = std::iter::once(self.uniform.as_entire_binding());
        self.bind_group = Some(self.layout.bind(gpu, resources.chain(palette.resources())));
        self.palette = Some(palette);

        self.cull_opaque(frame, &uniform, stats);
        if settings.has_ambient_occlusion() {
            self.prepass_draws = self.draws.len();
        }
        self.cull_glass(frame, &uniform, stats);
        if let Some(indirect) = &mut self.indirect {
            indirect.write(gpu, &self.draws);
        }
    }

    /// The baked light at a position in metres, where it is loaded.
    pub fn ambient(&mut self, world: &VoxelWorld, position: Vec3) -> Option<Ambient> {
        self.ambient.get(world, position)
    }

    /// Compiles the costliest pipeline ahead of its use, if this frame needs it.
    pub fn compile(&mut self, cx: &DrawContext<'_>) {
        if !self.runs[CAMERA].is_empty() {
            self.pipeline(cx, Phase::Opaque);
        }
    }

    /// Draws the opaque quads that `view` sees.
    pub fn draw(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        view: usize,
        phase: Phase,
    ) {
        let end = match phase {
            Phase::Prepass => self.prepass_draws,
            _ => self.draws.len(),
        };
        if self.runs[view].is_empty() || end == 0 {
            return;
        }
        self.bind(cx, pass, phase);
        for DrawRun { page, draws } in &self.runs[view] {
            let draws = draws.start..draws.end.min(end);
            if draws.is_empty() {
                continue;
            }
            self.mirror.pool.bind(pass, *page);
            if let Some(indirect) = &self.indirect {
                let offset = draws.start * size_of::<DrawIndexedIndirectArgs>();
                pass.multi_draw_indexed_indirect(&indirect.raw, offset as u64, draws.len() as u32);
                cx.stats.draws += 1;
            } else {
                for draw in &self.draws[draws] {
                    draw_directly(cx, pass, draw);
                }
            }
        }
    }

    /// The distance of the next glass to draw.
    pub fn furthest_glass(&self) -> Option<f32> {
        self.glass.last().map(|(distance, _)| *distance)
    }

    pub fn draw_furthest_glass(
        &mut self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
    ) {
        let Some((_, chunk)) = self.glass.pop() else {
            return;
        };
        let glows = self.palette.as_ref().is_some_and(|palette| palette.glass_glows);
        self.mirror.pool.bind(pass, chunk.page);
        // Glass first tints what is behind it, and then adds its own light.
        for phase in [Phase::Filter].into_iter().chain(glows.then_some(Phase::Blend)) {
            self.bind(cx, pass, phase);
            draw_directly(cx, pass, &arguments(&chunk, GLASS));
        }
    }

    fn cull_opaque(&mut self, frame: &Frame, uniform: &WorldUniform, stats: &mut FrameStats) {
        let chunks = &self.mirror.opaque;
        let mut in_any = Vec::new();
        for chunk in chunks {
            let bounds = uniform.bounds(chunk);
            let views = frame.views.seeing(&bounds);
            if views != ViewSet::NONE {
                in_any.push((chunk, bounds, views));
            }
        }
        for (index, (view, runs)) in frame.views.iter().zip(&mut self.runs).enumerate() {
            let mut seen: Vec<_> =
                in_any.iter().filter(|(_, _, views)| views.contains(index)).collect();
            // Nearest first, so that the depth test rejects most of the rest.
            seen.sort_by_cached_key(|(_, bounds, _)| {
                let distance = match view.eye {
                    Eye::At(_) => bounds.distance(),
                    Eye::Towards(sun) => -bounds.centre.dot(sun.into()),
                };
                (distance / uniform.voxel_size) as i32
            });
            if index == CAMERA {
                stats.chunks = seen.len() as u32;
            }
            // Each chunk adds a draw for each run of facings that can face the eye.
            let first = self.draws.len();
            for (chunk, bounds, _) in seen {
                let (start, page) = (self.draws.len(), chunk.page);
                let facings = facing_ranges(view.eye, bounds);
                let draws = facings.map(|facings| arguments(chunk, facings));
                self.draws.extend(draws.filter(|draw| draw.index_count > 0));
                if index == CAMERA && bounds.distance() < PREPASS_REACH * uniform.voxel_size {
                    self.prepass_draws = self.draws.len();
                }
                match runs.last_mut() {
                    Some(run) if run.page == page => run.draws.end = self.draws.len(),
                    _ => runs.push(DrawRun { page, draws: start..self.draws.len() }),
                }
            }
            let indices = self.draws[first..].iter().map(|draw| draw.index_count);
            let triangles = indices.map(u64::from).sum::<u64>() / 3;
            match index {
                CAMERA => stats.triangles += triangles,
                _ => stats.shadow_triangles += triangles,
            }
        }
    }

    fn cull_glass(&mut self, frame: &Frame, uniform: &WorldUniform, stats: &mut FrameStats) {
        for chunk in &self.mirror.glass {
            let bounds = uniform.bounds(chunk);
            if frame.views[CAMERA].sees(&bounds) {
                self.glass.push((bounds.centre.length(), *chunk));
                stats.triangles += u64::from(arguments(chunk, GLASS).index_count / 3);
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
            let compile = || shaders::compile(cx.gpu, "chunk", "const GLOSSY = false;");
            let (vertex, fragment) = match phase {
                Phase::Shadow => ("exact_position", None),
                Phase::Prepass => ("sealed_position", None),
                Phase::Filter => ("exact_vertex", Some("tint_glass")),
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
                constants: &[("TEXTURED", is_textured.into())],
                buffers: &[],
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

/// The runs of [`FACINGS`] that have a front side towards `eye` somewhere in `bounds`.
fn facing_ranges(eye: Eye, bounds: &Bounds) -> impl Iterator<Item = Range<usize>> {
    let (ahead, reach) = match eye {
        Eye::At(position) => (position - Vec3::from(bounds.centre), bounds.half.into()),
        Eye::Towards(direction) => (direction, Vec3::ZERO),
    };
    let is_seen = move |place: usize| {
        let facing = FACINGS[place] as usize;
        let (axis, sign) = (facing / 2, [1.0, -1.0][facing % 2]);
        ahead[axis] * sign + reach[axis] > 0.0
    };
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = (next..6).find(|&facing| is_seen(facing))?;
        next = (start..6).find(|&facing| !is_seen(facing)).unwrap_or(6);
        Some(start..next)
    })
}

/// The draw of the opaque quads of a range of [`FACINGS`], or of the [`GLASS`].
fn arguments(chunk: &ChunkDraw, facings: Range<usize>) -> DrawIndexedIndirectArgs {
    let (first, end) = (chunk.quads[facings.start], chunk.quads[facings.end]);
    DrawIndexedIndirectArgs {
        index_count: end.saturating_sub(first) * 6,
        instance_count: 1,
        first_index: first * 6,
        base_vertex: 0,
        first_instance: chunk.header,
    }
}

fn draw_directly(
    cx: &mut DrawContext<'_>,
    pass: &mut wgpu::RenderPass<'_>,
    draw: &DrawIndexedIndirectArgs,
) {
    let indices = draw.first_index..draw.first_index + draw.index_count;
    pass.draw_indexed(indices, 0, draw.first_instance..draw.first_instance + 1);
    cx.stats.draws += 1;
}
