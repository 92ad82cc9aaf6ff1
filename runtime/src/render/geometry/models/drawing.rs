//! Makes calls in a pass, and binds only what the call before has not.

use std::sync::{Arc, OnceLock};

use wgpu::{BufferUsages, IndexFormat, util::DrawIndexedIndirectArgs};

use super::{
    calls::{Call, Calls, Draws},
    indirect::IndirectBuffers,
};
use crate::render::{
    device::{Gpu, GroupLayout, KeptBindGroup},
    frame::DrawContext,
    geometry::instances::{Groups, InstanceHeap},
    materials::{ModelShader, Variant},
};

/// Compiles one pipeline or a few, on any thread.
pub(crate) type CompileJob<'a> = Box<dyn FnOnce() + Send + 'a>;

pub(super) struct Drawing {
    /// Compiled when the first model is drawn.
    standard: OnceLock<ModelShader>,
    /// Stands in for a stream that a mesh lacks. It is read with a stride of zero.
    neutral_vertex: wgpu::Buffer,
    no_morphs: wgpu::BindGroup,
    /// Counts from 0, as far as the largest morphed mesh that has been drawn.
    vertex_numbers: wgpu::Buffer,
    kept_heap: KeptBindGroup,
    heap: Option<wgpu::BindGroup>,
}

impl Drawing {
    pub fn new(gpu: &Gpu, groups: &Groups) -> Self {
        let neutral = bytemuck::bytes_of(&[u32::MAX, u32::MAX, 0, 0]);
        let empty = gpu.buffer("no morph deltas", 16, BufferUsages::STORAGE);
        Self {
            standard: OnceLock::new(),
            neutral_vertex: gpu.buffer_of("neutral vertex", neutral, BufferUsages::VERTEX),
            no_morphs: groups.morph_layout.bind(gpu, [empty.as_entire_binding()]),
            vertex_numbers: vertex_numbers(gpu, 1),
            kept_heap: KeptBindGroup::default(),
            heap: None,
        }
    }

    /// Shaders see the heap three times: as instances, as deformations and as objects. Without `baked` light,
    /// which they then do not read, it also fills that place.
    pub fn bind_heap(
        &mut self,
        gpu: &Gpu,
        groups: &Groups,
        heap: &InstanceHeap,
        baked: Option<wgpu::BindingResource<'_>>,
    ) {
        let resources =
            [None, None, None, baked].map(|other| other.unwrap_or_else(|| heap.binding()));
        self.heap = Some(self.kept_heap.get(gpu, &groups.instance_layout, &resources).clone());
    }

    /// Makes sure that every vertex of the morphed meshes of `calls` has its number.
    pub fn number_vertices(&mut self, gpu: &Gpu, groups: &Groups, calls: &Calls) {
        let meshes = calls.all().map(|call| groups.mesh(&call.piece));
        let morphed = meshes.filter(|mesh| mesh.morphs.is_some());
        let count = morphed.map(|mesh| mesh.descriptor().vertex_count).max().unwrap_or(0);
        if u64::from(count) * 4 > self.vertex_numbers.size() {
            self.vertex_numbers = vertex_numbers(gpu, count);
        }
    }

    /// A job for each pipeline that is not compiled yet, among variants of some materials.
    pub fn compile_jobs<'a>(
        &'a self,
        cx: &'a DrawContext<'_>,
        groups: &'a Groups,
        variants: Vec<(u32, Variant)>,
    ) -> Vec<CompileJob<'a>> {
        let (mut known, mut jobs) = (Vec::new(), Vec::<CompileJob<'a>>::new());
        for (material, variant) in variants {
            let (shader, layouts) = self.shader(cx, groups, material, variant);
            let key = (variant, std::ptr::from_ref(shader));
            if !shader.has(cx, variant) && !known.contains(&key) {
                known.push(key);
                jobs.push(Box::new(move || drop(shader.pipeline(cx, variant, layouts))));
            }
        }
        jobs
    }

    /// Makes `calls`, which are all direct or all indirect. `order` has the direct ones' instances.
    pub fn draw(
        &self,
        cx: &mut DrawContext<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        groups: &Groups,
        calls: &[Call],
        order: &wgpu::Buffer,
        indirect: Option<IndirectBuffers<'_>>,
    ) {
        let Some(first) = calls.first() else { return };
        let indirect = indirect.filter(|_| matches!(first.draws, Draws::Indirect(_)));
        pass.set_bind_group(1, self.heap.as_ref(), &[]);
        pass.set_vertex_buffer(0, indirect.map_or(order, |buffers| buffers.order).slice(..));
        pass.set_vertex_buffer(1, self.vertex_numbers.slice(..));

        let (mut pipeline, mut material, mut morphs, mut streams, mut indices) =
            (None, None, None, None, None);
        for Call { piece, variant, draws } in calls {
            let number = piece.shading.material;
            let (shader, layouts) = self.shader(cx, groups, number, *variant);
            if changes(&mut pipeline, (*variant, std::ptr::from_ref(shader))) {
                pass.set_pipeline(&shader.pipeline(cx, *variant, layouts));
            }
            if variant.reads_material && changes(&mut material, number) {
                pass.set_bind_group(3, &groups.materials[number as usize].bind_group, &[]);
            }
            let mesh = groups.mesh(piece);
            let deltas = mesh.morphs.as_ref().unwrap_or(&self.no_morphs);
            if changes(&mut morphs, std::ptr::from_ref(deltas)) {
                pass.set_bind_group(2, deltas, &[]);
            }
            let page = Arc::as_ptr(&mesh.place.page);
            if changes(&mut streams, (page, variant.streams().len())) {
                for (slot, &stream) in (2..).zip(variant.streams()) {
                    let stored = mesh.place.page_stream(stream);
                    pass.set_vertex_buffer(slot, stored.unwrap_or(self.neutral_vertex.slice(..)));
                }
            }
            if changes(&mut indices, (page, piece.wide_indices)) {
                let format =
                    if piece.wide_indices { IndexFormat::Uint32 } else { IndexFormat::Uint16 };
                pass.set_index_buffer(mesh.place.page_indices(), format);
            }
            match draws {
                Draws::Direct { lod, instances } => {
                    let indices = mesh.indices(piece, usize::from(*lod));
                    pass.draw_indexed(indices, mesh.base_vertex(piece) as i32, instances.clone());
                }
                Draws::Indirect(range) => {
                    let draws = indirect.expect("indirect calls come with their buffers").draws;
                    let offset =
                        u64::from(range.start) * size_of::<DrawIndexedIndirectArgs>() as u64;
                    pass.multi_draw_indexed_indirect(draws, offset, range.len() as u32);
                }
            }
            cx.stats.draws += 1;
        }
    }

    /// The shader of a material's variant, and the layouts of its bind groups 1 to 3.
    fn shader<'a>(
        &'a self,
        cx: &DrawContext<'_>,
        groups: &'a Groups,
        material: u32,
        variant: Variant,
    ) -> (&'a ModelShader, [&'a GroupLayout; 3]) {
        let custom = groups.materials[material as usize].custom.as_ref();
        // Depth alone is the same with any shader that leaves vertices where they are.
        let (shader, layout) = match custom.filter(|_| variant.reads_material) {
            Some(custom) => (&custom.shader, &custom.layout),
            None => {
                let standard = self.standard.get_or_init(|| ModelShader::standard(cx.gpu));
                (standard, &groups.material_cache.layout)
            }
        };
        (shader, [&groups.instance_layout, &groups.morph_layout, layout])
    }
}

fn vertex_numbers(gpu: &Gpu, count: u32) -> wgpu::Buffer {
    let numbers = Vec::from_iter(0..count);
    gpu.buffer_of("vertex numbers", bytemuck::cast_slice(&numbers), BufferUsages::VERTEX)
}

/// Records what is about to be bound, and returns whether something else was.
fn changes<T: Copy + PartialEq>(bound: &mut Option<T>, wanted: T) -> bool {
    bound.replace(wanted) != Some(wanted)
}
