//! Models: from the draw list to instanced draw calls.
//!
//! Each frame, [`resolve`] looks up every distinct model once, [`cull`] turns each placement into
//! the pieces that some view sees, and this module sorts those into batches and draws them.

mod cull;
mod materials;
mod resolve;
mod variant;

use std::ops::Range;

use glam::Vec3;
use lodestone_formats::{material::Alpha, mesh::IndexWidth};
use wgpu::{BufferUsages, ShaderStages};

pub(super) use self::cull::Ambient;
use self::{
    cull::{Culler, Piece},
    resolve::{Placed, Resolver},
    variant::{Faces, Variant, Variants},
};
use super::{
    DrawList, FrameStats,
    bindings::{self, FrameBuffer, Layout},
    device::Gpu,
    draw_list::{Lighting, Surroundings},
    frame::{CAMERA, Frame, MAX_VIEWS},
    pipeline::{Context, Phase},
};

/// Pieces that differ only in their instance, drawn with one call.
struct Batch {
    piece: Piece,
    /// A range of [`Models::order`].
    instances: Range<u32>,
}

pub(super) struct Models {
    resolver: Resolver,
    culler: Culler,
    variants: Variants,
    layout: Layout,
    instances: FrameBuffer,
    deformations: FrameBuffer,
    objects: FrameBuffer,
    /// The instance of each piece of each batch.
    order: FrameBuffer,
    bind_group: Option<wgpu::BindGroup>,
    /// What each view sees that is opaque or cut out.
    batches: [Vec<Batch>; MAX_VIEWS],
    /// What blends, furthest last.
    blended: Vec<Batch>,
}

impl Models {
    pub fn new(gpu: &Gpu) -> Self {
        let stages = [
            ShaderStages::VERTEX,
            ShaderStages::VERTEX,
            ShaderStages::FRAGMENT,
        ];
        let storage = stages.map(|stage| (stage, bindings::STORAGE));
        Self {
            resolver: Resolver::new(gpu),
            culler: Culler::default(),
            variants: Variants::new(gpu),
            layout: Layout::new(gpu, "instances", &storage),
            instances: FrameBuffer::new(gpu, "instances", BufferUsages::STORAGE),
            deformations: FrameBuffer::new(gpu, "joints and morphs", BufferUsages::STORAGE),
            objects: FrameBuffer::new(gpu, "objects", BufferUsages::STORAGE),
            order: FrameBuffer::new(gpu, "instance order", BufferUsages::VERTEX),
            bind_group: None,
            batches: Default::default(),
            blended: Vec::new(),
        }
    }

    /// Finds the list's models that are ready, and adds the lights that they hold.
    pub fn resolve<'a>(
        &mut self,
        gpu: &Gpu,
        list: &'a DrawList<'a>,
        lighting: &mut Lighting<'_>,
    ) -> Vec<Placed<'a>> {
        let placed = self.resolver.resolve(gpu, &list.models);
        if !matches!(lighting.surroundings, Surroundings::Studio) {
            for placed in &placed {
                let model = &self.resolver.models[placed.model];
                for (node, light) in &model.lights {
                    let in_model = model.pose_for(placed.draw).matrices()[*node];
                    lighting.place(light, placed.draw.transform * in_model);
                }
            }
        }
        placed
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        placed: &[Placed<'_>],
        frame: &Frame,
        lod_error: f32,
        ambient: &mut dyn FnMut(Vec3) -> Option<Ambient>,
        stats: &mut FrameStats,
    ) {
        let culler = &mut self.culler;
        culler.cull(&self.resolver, placed, frame, lod_error, ambient);
        self.instances.write(gpu, &culler.instances);
        self.deformations.write(gpu, &culler.deformations);
        self.objects.write(gpu, &culler.objects);
        let buffers = [&self.instances, &self.deformations, &self.objects];
        self.bind_group = Some(self.layout.bind(gpu, buffers.map(FrameBuffer::binding)));

        let mut order = Vec::new();
        let nearest_first = |a: &Piece, b: &Piece| a.distance.total_cmp(&b.distance);
        (culler.solid).sort_by(|a, b| a.key.cmp(&b.key).then(nearest_first(a, b)));
        for (view, batches) in self.batches.iter_mut().enumerate() {
            let seen = culler.solid.iter().filter(|it| it.views >> view & 1 == 1);
            *batches = batch(seen, &mut order);
        }
        culler.blended.sort_by(|a, b| nearest_first(b, a));
        self.blended = batch(culler.blended.iter(), &mut order);
        self.blended.reverse();
        self.order.write(gpu, &order);

        let triangles = |batch: &Batch| {
            u64::from(self.indices(&batch.piece).len() as u32 / 3) * batch.instances.len() as u64
        };
        let shown = || self.batches[CAMERA].iter().chain(&self.blended);
        let casting = self.batches[CAMERA + 1..].iter().flatten();
        stats.instances += shown().map(|it| it.instances.len() as u32).sum::<u32>();
        stats.triangles += shown().map(triangles).sum::<u64>();
        stats.shadow_triangles += casting.map(triangles).sum::<u64>();
    }

    /// Draws what `view` sees that is opaque or cut out.
    pub fn draw(
        &mut self,
        cx: &mut Context<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        view: usize,
        phase: Phase,
    ) {
        let batches = std::mem::take(&mut self.batches[view]);
        let mut bound = Bound::default();
        for batch in &batches {
            let key = batch.piece.key;
            let material = self.resolver.materials[key.material as usize].descriptor();
            let phase = match (phase, key.cutout) {
                (Phase::Prepass, true) => continue,
                (Phase::Opaque, true) => Phase::Cutout,
                _ => phase,
            };
            // A lone leaf or sheet casts a shadow whichever side faces the light.
            let faces = match material.double_sided || phase == Phase::Shadow {
                true => Faces::Both,
                false => Faces::Front,
            };
            self.draw_batch(cx, pass, batch, phase, faces, &mut bound);
        }
        self.batches[view] = batches;
    }

    /// Draws the blended pieces beyond `distance` that are not drawn yet, furthest first.
    pub fn draw_blended_beyond(
        &mut self,
        cx: &mut Context<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        distance: f32,
    ) {
        let mut bound = Bound::default();
        while let Some(batch) = self.blended.pop_if(|it| it.piece.distance > distance) {
            let material = self.resolver.materials[batch.piece.key.material as usize].descriptor();
            debug_assert_eq!(material.alpha, Alpha::Blend);
            // Back faces first: that is the right order for anything convex.
            if material.double_sided {
                self.draw_batch(cx, pass, &batch, Phase::Blend, Faces::Back, &mut bound);
            }
            self.draw_batch(cx, pass, &batch, Phase::Blend, Faces::Front, &mut bound);
        }
    }

    /// Lets go of the frame's assets, so that they can be unloaded.
    pub fn end_frame(&mut self) {
        self.resolver.end_frame();
    }

    fn indices(&self, piece: &Piece) -> Range<u32> {
        let mesh = self.resolver.meshes[piece.key.mesh as usize].descriptor();
        let range = mesh.lods[piece.key.lod as usize].ranges[piece.key.submesh as usize];
        range.first..range.first + range.count
    }

    fn draw_batch(
        &mut self,
        cx: &mut Context<'_>,
        pass: &mut wgpu::RenderPass<'_>,
        batch: &Batch,
        phase: Phase,
        faces: Faces,
        bound: &mut Bound,
    ) {
        let key = batch.piece.key;
        let mesh = &self.resolver.meshes[key.mesh as usize];
        let variant = Variant::new(phase, key.cutout, key.vertices, faces, key.mirrored);
        if bound.variant.is_none() {
            pass.set_bind_group(1, self.bind_group.as_ref(), &[]);
            pass.set_vertex_buffer(0, self.order.raw.slice(..));
        }
        if bound.variant.replace(variant) != Some(variant) {
            let layouts = [
                &self.layout,
                &self.resolver.morph_layout,
                self.resolver.material_layout(),
            ];
            pass.set_pipeline(self.variants.pipeline(cx, variant, layouts));
        }
        if variant.reads_material() && bound.material.replace(key.material) != Some(key.material) {
            let material = &self.resolver.materials[key.material as usize];
            pass.set_bind_group(3, &material.bind_group, &[]);
        }
        if bound.mesh.replace(key.mesh) != Some(key.mesh) {
            pass.set_bind_group(2, &mesh.morphs, &[]);
            for (slot, stream) in (1..).zip(variant::STREAMS) {
                let stored = mesh.resident.stream(stream);
                pass.set_vertex_buffer(slot, stored.unwrap_or(self.variants.neutral()));
            }
        }
        let descriptor = mesh.descriptor();
        let Some(indices) = mesh.resident.indices(key.lod as usize) else {
            return;
        };
        let format = match descriptor.index_width {
            IndexWidth::U16 => wgpu::IndexFormat::Uint16,
            IndexWidth::U32 => wgpu::IndexFormat::Uint32,
        };
        pass.set_index_buffer(indices, format);
        let base_vertex = descriptor.submeshes[key.submesh as usize].base_vertex as i32;
        let instances = batch.instances.clone();
        pass.draw_indexed(self.indices(&batch.piece), base_vertex, instances);
        cx.stats.draws += 1;
    }
}

/// What a pass has bound, so that batches in a row need not bind it again.
#[derive(Default)]
struct Bound {
    variant: Option<Variant>,
    material: Option<u32>,
    mesh: Option<u32>,
}

/// Joins pieces in a row that have one key, and appends their instances to `order`.
fn batch<'a>(pieces: impl Iterator<Item = &'a Piece>, order: &mut Vec<u32>) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    for piece in pieces {
        let at = order.len() as u32;
        order.push(piece.instance);
        match batches.last_mut() {
            Some(last) if last.piece.key == piece.key => last.instances.end += 1,
            _ => batches.push(Batch {
                piece: *piece,
                instances: at..at + 1,
            }),
        }
    }
    batches
}
