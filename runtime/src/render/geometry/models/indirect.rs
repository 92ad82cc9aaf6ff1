//! Lays out the tables from which the GPU culls instances and writes their draws.
//!
//! model/culling.wesl describes the tables. wgpu checks each indirect draw on the CPU and again on
//! the GPU, so a piece gets draws only in the views that may see its group, and no more of them than
//! the group has instances.

use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use wgpu::{BufferUsages, ShaderStages, util::DrawIndexedIndirectArgs};

use super::calls::{Call, Calls, Draws, InstanceList};
use crate::render::{
    device::{DynamicBuffer, Gpu, GroupLayout, KeptBindGroup, bindings, compute_pipeline},
    frame::{CAMERA, CullStage, DrawContext},
    geometry::instances::{BANDS, Groups, InstanceHeap, InstanceRun, Sight},
    shaders,
};

/// Instances in a tile, which is one word of each row of bits.
const TILE: u32 = 32;
/// A dispatch continues along z after this many workgroups.
const DISPATCH_WIDTH: u32 = 1 << 15;
/// In place of a piece's first draw, in a list that leaves it out.
const NO_DRAW: u32 = u32::MAX;

const HEADER_WORDS: usize = size_of::<TableHeader>() / 4;
const TILE_WORDS: usize = 3;
const GROUP_WORDS: usize = size_of::<GroupRecord>() / 4;

/// `Tables` in the shader, up to its words.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TableHeader {
    eye: Vec3,
    tolerance: f32,
    pixel_angle: f32,
    shadow_error: f32,
    needs_all_depth: u32,
    tile_count: u32,
    group_count: u32,
    list_count: u32,
    list_instances: u32,
    list_words: u32,
    orthographic_distance: f32,
}

/// `Group` in the shader.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GroupRecord {
    first_tile: u32,
    tile_count: u32,
    first_place: u32,
    first_word: u32,
    views: u32,
    moves_vertices: u32,
    finest_lod: u32,
    lod_count: u32,
    draw_count: u32,
    levels_at: u32,
    piece_count: u32,
    pieces_at: u32,
}

/// What laying out the tables keeps track of for each group.
#[derive(Clone, Copy, Zeroable)]
struct GroupLayoutState {
    record: GroupRecord,
    instances: u32,
    has_statics: bool,
    /// Where its next tile and its next piece go.
    next_tile: u32,
    next_piece: u32,
}

/// What the culling shader has written for the passes.
#[derive(Clone, Copy)]
pub(super) struct IndirectBuffers<'a> {
    pub order: &'a wgpu::Buffer,
    pub draws: &'a wgpu::Buffer,
}

/// A frame that the GPU culls.
struct CullingJob {
    header: TableHeader,
    bind_group: wgpu::BindGroup,
    triangles: u64,
}

pub(super) struct IndirectCalls {
    layout: GroupLayout,
    /// For each stage, one that marks instances and one that lists them.
    pipelines: OnceLock<[[wgpu::ComputePipeline; 2]; 2]>,
    states: Vec<GroupLayoutState>,
    /// The header, and then the tables.
    words: Vec<u32>,
    tables: DynamicBuffer,
    bits: DynamicBuffer,
    order: DynamicBuffer,
    draws: DynamicBuffer,
    bind_group: KeptBindGroup,
    job: Option<CullingJob>,
}

impl IndirectCalls {
    pub fn new(gpu: &Gpu) -> Self {
        let mut entries = [(ShaderStages::COMPUTE, bindings::WRITABLE); 5];
        entries[0].1 = bindings::STORAGE;
        let storage = |label, usage| DynamicBuffer::new(gpu, label, BufferUsages::STORAGE | usage);
        Self {
            layout: GroupLayout::new(gpu, "model culling", &entries),
            pipelines: OnceLock::new(),
            bind_group: KeptBindGroup::default(),
            states: Vec::new(),
            words: Vec::new(),
            tables: storage("culling tables", BufferUsages::empty()),
            bits: storage("culling bits", BufferUsages::empty()),
            order: storage("culled instances", BufferUsages::VERTEX),
            draws: storage("culled draws", BufferUsages::INDIRECT),
            job: None,
        }
    }

    pub fn buffers(&self) -> IndirectBuffers<'_> {
        IndirectBuffers { order: &self.order.raw, draws: &self.draws.raw }
    }

    /// About how many triangles may be in view. It is zero only if there is nothing to cull.
    pub fn triangles(&self) -> u64 {
        self.job.as_ref().map_or(0, |job| job.triangles.max(1))
    }

    pub fn end_frame(&mut self) {
        self.job = None;
    }

    /// Uploads the tables for the runs of the list and of the statics, and adds the solid calls.
    pub fn fill(
        &mut self,
        gpu: &Gpu,
        groups: &Groups,
        sight: &Sight<'_>,
        (listed, statics): (&[InstanceRun], &[InstanceRun]),
        heap: &InstanceHeap,
        calls: &mut Calls,
    ) {
        let runs =
            listed.iter().map(|run| (run, false)).chain(statics.iter().map(|run| (run, true)));
        self.states.clear();
        self.states.resize(groups.all.len(), GroupLayoutState::zeroed());
        for (run, is_static) in runs.clone() {
            let state = &mut self.states[run.key as usize];
            state.record.tile_count += run.count.div_ceil(TILE);
            state.instances += run.count;
            state.has_statics |= is_static;
        }
        let mut header = TableHeader {
            eye: sight.eye,
            tolerance: sight.tolerance,
            pixel_angle: sight.frame.viewport.pixel_angle(),
            shadow_error: sight.shadow_error(),
            needs_all_depth: sight.needs_all_depth.into(),
            tile_count: self.states.iter().map(|state| state.record.tile_count).sum(),
            group_count: groups.all.len() as u32,
            list_count: calls.solid.len() as u32,
            list_instances: 0,
            list_words: 0,
            orthographic_distance: sight.frame.viewport.orthographic_distance.unwrap_or(0.0),
        };
        let triangles = self.write_groups(groups, &mut header);
        self.words[..HEADER_WORDS].copy_from_slice(bytemuck::cast_slice(&[header]));
        runs.for_each(|(run, is_static)| self.write_tiles(run, is_static));
        let draw_count = self.write_pieces(groups, calls);

        let lists = u64::from(header.list_count);
        self.tables.write(gpu, &self.words);
        self.bits.reserve(gpu, u64::from(header.list_words) * (lists + u64::from(BANDS) - 1) * 4);
        self.order.reserve(gpu, u64::from(header.list_instances) * lists * 4);
        self.draws
            .reserve(gpu, u64::from(draw_count) * size_of::<DrawIndexedIndirectArgs>() as u64);
        let [tables, bits, order, draws] =
            [&self.tables, &self.bits, &self.order, &self.draws].map(DynamicBuffer::binding);
        let resources = [tables, heap.binding(), bits, order, draws];
        let bind_group = self.bind_group.get(gpu, &self.layout, &resources).clone();
        self.job = Some(CullingJob { header, bind_group, triangles });
    }

    /// Whether this frame is the first that needs [`Self::pipelines`].
    pub fn lacks_pipelines(&self) -> bool {
        self.job.is_some() && self.pipelines.get().is_none()
    }

    pub fn pipelines(&self, cx: &DrawContext<'_>) -> &[[wgpu::ComputePipeline; 2]; 2] {
        self.pipelines.get_or_init(|| {
            let module = shaders::compile(cx.gpu, "model/culling", "");
            let layouts = [&cx.layouts.culling, &self.layout];
            let compile = |entry| compute_pipeline(cx.gpu, &module, entry, &layouts);
            [["mark_early", "list_early"], ["mark_late", "list_late"]]
                .map(|stage| stage.map(compile))
        })
    }

    pub fn cull(&self, cx: &DrawContext<'_>, pass: &mut wgpu::ComputePass<'_>, stage: CullStage) {
        let Some(CullingJob { header, bind_group, .. }) = &self.job else { return };
        let [early, late] = self.pipelines(cx);
        let ([mark, list], lists) = match stage {
            CullStage::Early => (early, 1),
            CullStage::Late => (late, header.list_count - 1),
        };
        pass.set_bind_group(1, bind_group, &[]);
        for (pipeline, count, height) in
            [(mark, header.tile_count, 1), (list, header.group_count, lists)]
        {
            pass.set_pipeline(pipeline);
            pass.dispatch_workgroups(
                count.min(DISPATCH_WIDTH),
                height,
                count.div_ceil(DISPATCH_WIDTH),
            );
        }
    }

    /// Writes the groups and their levels, and leaves room for their tiles and their pieces. Returns
    /// the triangles that the camera could see of them.
    fn write_groups(&mut self, groups: &Groups, header: &mut TableHeader) -> u64 {
        let words = &mut self.words;
        let groups_at = HEADER_WORDS + header.tile_count as usize * TILE_WORDS;
        words.clear();
        words.resize(groups_at + groups.all.len() * GROUP_WORDS, 0);
        let (mut tiles, mut triangles) = (0, 0);
        for (index, (group, state)) in groups.all.iter().zip(&mut self.states).enumerate() {
            let levels_at = (words.len() - HEADER_WORDS) as u32;
            let (levels, finest_lod) = (groups.levels(group), u32::from(group.finest_lod()));
            words.extend(group.lod_errors().iter().map(|error| error.to_bits()));
            words.extend(levels.iter().flat_map(|level| [level.triangles, level.pieces]));
            let (lod_count, tile_count) = (group.lod_count() as u32, state.record.tile_count);
            state.record = GroupRecord {
                first_tile: tiles,
                tile_count,
                first_place: header.list_instances,
                first_word: header.list_words,
                views: group.views.bits(),
                moves_vertices: group.moves_vertices.into(),
                finest_lod,
                lod_count,
                draw_count: state.instances.min(lod_count - finest_lod),
                levels_at,
                piece_count: group.mesh.as_ref().map_or(0, |mesh| mesh.solid_pieces),
                pieces_at: (words.len() - HEADER_WORDS) as u32,
            };
            (state.next_tile, state.next_piece) = (tiles, state.record.pieces_at);
            let piece_words = 1 + header.list_count + 2 * lod_count;
            words.resize(words.len() + (state.record.piece_count * piece_words) as usize, NO_DRAW);
            words[groups_at + index * GROUP_WORDS..][..GROUP_WORDS]
                .copy_from_slice(bytemuck::cast_slice(&[state.record]));

            // A group that no view sees only has its levels picked, and needs no room in the lists.
            tiles += tile_count;
            if let Some(finest) = levels.get(finest_lod as usize) {
                header.list_instances += state.instances;
                header.list_words += tile_count * lod_count;
                if group.views.contains(CAMERA) {
                    triangles += u64::from(finest.triangles) * u64::from(state.instances);
                }
            }
        }
        triangles
    }

    fn write_tiles(&mut self, run: &InstanceRun, is_static: bool) {
        let next = &mut self.states[run.key as usize].next_tile;
        for first in (0..run.count).step_by(TILE as usize) {
            let about = run.key << 7 | u32::from(is_static) << 6 | (run.count - first).min(TILE);
            let tile = [run.first_instance + first, run.first_cullable + first, about];
            self.words[HEADER_WORDS + *next as usize * TILE_WORDS..][..TILE_WORDS]
                .copy_from_slice(&tile);
            *next += 1;
        }
    }

    /// Gives each piece its draws in each list, joins those into calls, and returns their number.
    fn write_pieces(&mut self, groups: &Groups, calls: &mut Calls) -> u32 {
        let lists = calls.solid.len();
        let mut placed = Vec::with_capacity(groups.solid_pieces.len());
        let (mut last_state, mut state_number) = (None, 0);
        for piece in &groups.solid_pieces {
            let (state, mesh) = (&mut self.states[piece.group as usize], groups.mesh(piece));
            let (at, lod_count) =
                (HEADER_WORDS + state.next_piece as usize, state.record.lod_count as usize);
            state.next_piece += (1 + lists + 2 * lod_count) as u32;
            self.words[at] = mesh.base_vertex(piece);
            for lod in 0..lod_count {
                let indices = mesh.indices(piece, lod);
                self.words[at + 1 + lists + 2 * lod..][..2]
                    .copy_from_slice(&[indices.len() as u32, indices.start]);
            }
            // Neighbours that differ only in their meshes need the same state in every pass.
            let pass_state =
                Some((piece.shading, piece.wide_indices, Arc::as_ptr(&mesh.place.page)));
            state_number += u32::from(std::mem::replace(&mut last_state, pass_state) != pass_state);
            placed.push((at, state_number));
        }

        let mut end = 0;
        for (list, calls) in InstanceList::all(calls.views()).zip(&mut calls.solid) {
            let mut joined_state = None;
            for (piece, &(at, state_number)) in groups.solid_pieces.iter().zip(&placed) {
                let state = &self.states[piece.group as usize];
                // The list's instances have no history, so the early pass has drawn them all.
                let is_needed = list != InstanceList::LATE || state.has_statics;
                if state.record.views >> list.view() & 1 == 0 || !is_needed {
                    continue;
                }
                if joined_state != Some(state_number) {
                    let Some(variant) = list.variant(groups, piece.shading) else { continue };
                    joined_state = Some(state_number);
                    let call = Call { piece: *piece, variant, draws: Draws::Indirect(end..end) };
                    if !calls.last().is_some_and(|last| can_join(groups, last, &call)) {
                        calls.push(call);
                    }
                }
                self.words[at + 1 + list.0] = end;
                end += state.record.draw_count;
                if let Some(Call { draws: Draws::Indirect(draws), .. }) = calls.last_mut() {
                    draws.end = end;
                }
            }
        }
        end
    }
}

/// Whether two calls bind the same things. Depth alone does not depend on the material.
fn can_join(groups: &Groups, a: &Call, b: &Call) -> bool {
    a.variant == b.variant
        && (a.piece.shading.material == b.piece.shading.material || !a.variant.reads_material)
        && a.piece.wide_indices == b.piece.wide_indices
        && Arc::ptr_eq(&groups.mesh(&a.piece).place.page, &groups.mesh(&b.piece).place.page)
}
