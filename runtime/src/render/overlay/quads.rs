//! The one shape that an overlay is drawn with, and runs of it that share their textures.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2, Vec4};
use wgpu::{BindingResource, TextureView};

use crate::render::device::{Gpu, GroupLayout};

// What fills a quad, if it is not its plain colour. These are repeated in overlay/quads.wesl.
pub(super) const SPRITE: u32 = 1;
pub(super) const GLYPH: u32 = 1 << 1;
pub(super) const LINE: u32 = 1 << 2;
// How it is read.
pub(super) const NEAREST: u32 = 1 << 3;
pub(super) const OPAQUE: u32 = 1 << 4;
pub(super) const STRAIGHT_ALPHA: u32 = 1 << 5;
pub(super) const ENCODED: u32 = 1 << 6;
pub(super) const GREY: u32 = 1 << 7;
pub(super) const COVERAGE: u32 = 1 << 8;
pub(super) const DEPTH_TESTED: u32 = 1 << 9;

/// Well within the largest buffer of any device.
const QUADS_A_BUFFER: usize = 1 << 20;

/// `Quad` in overlay/quads.wesl. It is made in pixels, and stored in clip space.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Quad {
    pub corner: Vec2,
    /// The two sides that meet at that corner.
    pub across: Vec2,
    pub down: Vec2,
    pub flags: u32,
    /// A sprite's mip, or a line's width.
    pub detail: f32,
    /// At that corner and at the opposite one. A line has its depths in X.
    pub uvs: [Vec2; 2],
    /// The lowest and highest UVs that are read, which keeps out what lies around the picture.
    pub limits: [Vec2; 2],
    /// Multiplied by its alpha.
    pub color: [f32; 4],
}

impl Quad {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![
            0 => Float32x2, 1 => Float32x2, 2 => Float32x2, 3 => Uint32, 4 => Float32,
            5 => Float32x4, 6 => Float32x4, 7 => Float32x4,
        ],
    };

    pub fn upright(corner: Vec2, size: Vec2, color: Vec4) -> Self {
        let (across, down) = (size.with_y(0.0), size.with_x(0.0));
        Self { corner, across, down, color: color.into(), ..Self::zeroed() }
    }

    /// Shows a part of a texture, and reads no nearer to its edges than `inset`.
    pub fn showing(self, uvs: [Vec2; 2], inset: Vec2, flags: u32) -> Self {
        let (low, high) = (uvs[0].min(uvs[1]), uvs[0].max(uvs[1]));
        let middle = low.midpoint(high);
        let limits = [(low + inset).min(middle), (high - inset).max(middle)];
        Self { uvs, limits, flags, ..self }
    }
}

/// The quads of one overlay, in order.
pub(super) struct Quads {
    /// The target's size.
    pub size: Vec2,
    all: Vec<Quad>,
    batches: Vec<Batch>,
}

/// A sprite's texture and a page of glyphs are bound side by side, so text does not end a batch.
struct Batch {
    first: usize,
    images: [Option<TextureView>; 2],
}

impl Quads {
    pub fn new(size: [u32; 2]) -> Self {
        Self { size: UVec2::from(size).as_vec2(), all: Vec::new(), batches: Vec::new() }
    }

    /// Adds a quad, unless it is out of view.
    pub fn push(&mut self, mut quad: Quad, image: Option<&TextureView>) {
        let middle = quad.corner + (quad.across + quad.down) / 2.0;
        let reach = (quad.across.abs() + quad.down.abs() + self.size) / 2.0;
        if !(reach.is_finite() && (middle - self.size / 2.0).abs().cmplt(reach).all()) {
            return;
        }
        let slot = usize::from(quad.flags & GLYPH != 0);
        let fits = |batch: &Batch| {
            image.zip(batch.images[slot].as_ref()).is_none_or(|(new, bound)| new == bound)
        };
        if self.all.len().is_multiple_of(QUADS_A_BUFFER) || !self.batches.last().is_some_and(fits) {
            self.batches.push(Batch { first: self.all.len(), images: [None, None] });
        }
        if let Some((batch, image)) = self.batches.last_mut().zip(image) {
            batch.images[slot].get_or_insert_with(|| image.clone());
        }
        let scale = Vec2::new(2.0, -2.0) / self.size;
        quad.corner = (quad.corner - self.size / 2.0) * scale;
        (quad.across, quad.down) = (quad.across * scale, quad.down * scale);
        self.all.push(quad);
    }

    /// How many quads and draws there are.
    pub fn counts(&self) -> (u32, u32) {
        (self.all.len() as u32, self.batches.len() as u32)
    }

    /// Its buffers are new ones, so that several overlays can be recorded before one submit.
    pub fn draw(
        &self,
        gpu: &Gpu,
        pass: &mut wgpu::RenderPass<'_>,
        layout: &GroupLayout,
        blank: &TextureView,
    ) {
        #[allow(clippy::mutable_key_type, reason = "a view is hashed by its identity")]
        let mut groups = HashMap::new();
        let ends = self.batches.iter().skip(1).map(|next| next.first).chain([self.all.len()]);
        for (batch, end) in self.batches.iter().zip(ends) {
            let first = batch.first % QUADS_A_BUFFER;
            if first == 0 {
                let quads =
                    &self.all[batch.first..self.all.len().min(batch.first + QUADS_A_BUFFER)];
                let usage = wgpu::BufferUsages::VERTEX;
                let buffer = gpu.buffer_of("overlay", bytemuck::cast_slice(quads), usage);
                pass.set_vertex_buffer(0, buffer.slice(..));
            }
            for (index, image) in (1..).zip(&batch.images) {
                let image = image.as_ref().unwrap_or(blank);
                let bind = || layout.bind(gpu, [BindingResource::TextureView(image)]);
                pass.set_bind_group(index, &*groups.entry(image).or_insert_with(bind), &[]);
            }
            pass.draw(0..4, first as u32..(first + end - batch.first) as u32);
        }
    }
}

/// Halves round the same way on both sides of zero, so that a size is the same wherever it lies.
pub(super) fn nearest_pixel(point: Vec2) -> Vec2 {
    (point + 0.5).floor()
}

pub(super) fn premultiplied(color: Vec4) -> Vec4 {
    color.with_w(1.0) * color.w.clamp(0.0, 1.0)
}
