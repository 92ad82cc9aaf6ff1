//! Chunks' quads and light on the GPU, pooled so that one call can draw them all.
//!
//! The pool is counted in items of 8 bytes. A chunk takes one run of them:
//!
//! | Items | Holds |
//! |---|---|
//! | 2 | the origin in voxels, as three `i32`; the level and the state in four bits each, then the number of quads |
//! | 1 | the update at which its fade ends; the fade's length, and above its byte the number of corners |
//! | one a quad | the opaque quads by facing, front ones first, then the glass ones |
//! | one a corner | the corner light |
//! | one a corner, during a fade | the light that it fades from |

use std::ops::Range;

use glam::{IVec3, UVec3};
use lodestone_formats::{
    chunk::{Chunk, Facing, Quad},
    world::ChunkKey,
};
use range_alloc::RangeAllocator;
use wgpu::BufferUsages;

use crate::{
    render::device::{Gpu, GroupLayout, bindings},
    voxel::{ChunkState, ResidentChunk},
};

const ITEM: u64 = 8;
const HEADER_ITEMS: u32 = 3;
const FIRST_PAGE_ITEMS: u32 = 1 << 17;
/// 512 MiB. A page is copied when it grows, so a larger one would make for too long a hitch.
const MAX_PAGE_ITEMS: u64 = 1 << 26;

/// The order of a chunk's quads. Floors hide the most, so they are drawn first.
pub(crate) const FACINGS: [Facing; 6] =
    [Facing::PosY, Facing::NegY, Facing::PosX, Facing::NegX, Facing::PosZ, Facing::NegZ];

/// The place of the glass quads, after those of the six facings.
pub(crate) const GLASS: Range<usize> = 6..7;

/// A chunk in the pool.
pub(crate) struct PooledChunk {
    pub page: usize,
    pub items: Range<u32>,
    /// How many of the last items are the light that it fades from.
    fade_items: u32,
    /// Where the opaque quads of each of [`FACINGS`] start, where the glass starts, and where it ends.
    pub quads: [u32; 8],
    /// The lowest and highest corner of the opaque quads, in voxels.
    pub opaque: Option<[IVec3; 2]>,
    pub glass: Option<[IVec3; 2]>,
}

struct Page {
    buffer: wgpu::Buffer,
    bind_group: wgpu::BindGroup,
    free: RangeAllocator<u32>,
}

/// One page doubles until it is as large as a binding may be. Only then does another begin.
pub(crate) struct ChunkPool {
    pub layout: GroupLayout,
    pages: Vec<Page>,
    /// Two triangles for each quad of the largest chunk so far.
    indices: wgpu::Buffer,
}

impl ChunkPool {
    pub fn new(gpu: &Gpu) -> Self {
        let pool = (wgpu::ShaderStages::VERTEX_FRAGMENT, bindings::STORAGE);
        Self {
            layout: GroupLayout::new(gpu, "chunk pool", &[pool]),
            pages: Vec::new(),
            indices: quad_indices(gpu, 1024),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.pages.iter().map(|page| page.buffer.size()).sum()
    }

    pub fn bind(&self, pass: &mut wgpu::RenderPass<'_>, page: usize) {
        pass.set_bind_group(2, &self.pages[page].bind_group, &[]);
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
    }

    /// Uploads a chunk. `None` if it has nothing to draw, or is larger than the device can bind.
    pub fn insert(&mut self, gpu: &Gpu, resident: &ResidentChunk) -> Option<PooledChunk> {
        let (key, chunk, corners) = (resident.key(), resident.chunk(), resident.corners());
        let old = resident.fading().map_or(&[][..], |(old, _)| old);
        let (quads, opaque) = (chunk.quads(), chunk.opaque_quads());
        if quads.is_empty() {
            return None;
        }
        let count = quads.len() as u32;
        let (lit, fade_items) = (corners.len() as u32, old.len() as u32);
        let (page, items) = self.allocate(gpu, HEADER_ITEMS + count + lit + fade_items)?;
        if u64::from(count) * 24 > self.indices.size() {
            self.indices = quad_indices(gpu, count.next_power_of_two());
        }

        let [x, y, z] = key.origin().map(i32::cast_unsigned);
        let (fade_end, fade_length) = resident.fade_end();
        // In the order of the legend of `DebugView::ChunkState`.
        let state = match resident.state() {
            ChunkState::Cooked => 0,
            ChunkState::Draft => 1,
            ChunkState::Relit => 2,
        };
        let (shape, fade) =
            (u32::from(key.level) | state << 4 | count << 8, u32::from(fade_length) | lit << 8);
        let header = [x, y, z, shape, fade_end, fade];
        let (quads, starts) = in_drawing_order(chunk);
        let parts: [&[u8]; 4] = [
            bytemuck::bytes_of(&header),
            bytemuck::cast_slice(&quads),
            bytemuck::cast_slice(corners),
            bytemuck::cast_slice(old),
        ];
        let size = wgpu::BufferSize::new(items.len() as u64 * ITEM)?;
        let (buffer, offset) = (&self.pages[page].buffer, u64::from(items.start) * ITEM);
        if let Some(mut staging) = gpu.queue.write_buffer_with(buffer, offset, size) {
            let mut at = 0;
            for part in parts.into_iter().filter(|part| !part.is_empty()) {
                staging.slice(at..at + part.len()).copy_from_slice(part);
                at += part.len();
            }
        }

        Some(PooledChunk {
            page,
            items,
            fade_items,
            quads: starts,
            opaque: extent(key, opaque),
            glass: extent(key, chunk.glass_quads()),
        })
    }

    pub fn remove(&mut self, pooled: &PooledChunk) {
        self.pages[pooled.page].free.free_range(pooled.items.clone());
    }

    /// Frees the light that a chunk has faded from.
    pub fn end_fade(&mut self, pooled: &mut PooledChunk) {
        let end = pooled.items.end;
        pooled.items.end -= std::mem::take(&mut pooled.fade_items);
        if pooled.items.end < end {
            self.pages[pooled.page].free.free_range(pooled.items.end..end);
        }
    }

    /// Gives the memory of empty pages back.
    pub fn trim(&mut self) {
        while self.pages.pop_if(|page| page.free.is_empty()).is_some() {}
    }

    fn allocate(&mut self, gpu: &Gpu, items: u32) -> Option<(usize, Range<u32>)> {
        let limits = &gpu.limits;
        let largest = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / ITEM;
        let largest = largest.min(MAX_PAGE_ITEMS) as u32;
        if items > largest {
            return None;
        }
        loop {
            for (index, page) in self.pages.iter_mut().enumerate() {
                if let Ok(range) = page.free.allocate_range(items) {
                    return Some((index, range));
                }
            }
            // Nothing has room, so the last page doubles, or else a new one begins.
            let full = self.pages.pop_if(|page| page.free.initial_range().end < largest);
            let size = full.as_ref().map(|page| page.free.initial_range().end * 2);
            let page = self.page(gpu, size.unwrap_or(FIRST_PAGE_ITEMS).min(largest), full);
            self.pages.push(page);
        }
    }

    /// A page of `items`, which takes over what `smaller` holds.
    fn page(&self, gpu: &Gpu, items: u32, smaller: Option<Page>) -> Page {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let buffer = gpu.buffer("chunk pool", u64::from(items) * ITEM, usage);
        let mut free = RangeAllocator::new(0..items);
        if let Some(old) = smaller {
            // Submitted at once: in the frame's encoder, it would overwrite this frame's uploads.
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&old.buffer, 0, &buffer, 0, old.buffer.size());
            gpu.queue.submit([encoder.finish()]);
            free = old.free;
            free.grow_to(items);
        }
        Page { bind_group: self.layout.bind(gpu, [buffer.as_entire_binding()]), buffer, free }
    }
}

/// A chunk's quads as the pool holds them, and [`PooledChunk::quads`].
fn in_drawing_order(chunk: &Chunk) -> (Vec<Quad>, [u32; 8]) {
    let opaque = chunk.opaque_quads();
    let (mut quads, mut starts) = (Vec::with_capacity(chunk.quads().len()), [0; 8]);
    for (place, facing) in FACINGS.into_iter().enumerate() {
        let first = opaque.partition_point(|quad| quad.facing() < facing);
        let run = opaque[first..].iter().take_while(|quad| quad.facing() == facing);
        quads.extend(run);
        // They are cooked in rising layers, and the front of a facing is the same from anywhere.
        if facing.is_positive() {
            quads[starts[place] as usize..].reverse();
        }
        starts[place + 1] = quads.len() as u32;
    }
    quads.extend(chunk.glass_quads());
    starts[7] = quads.len() as u32;
    (quads, starts)
}

fn quad_indices(gpu: &Gpu, quads: u32) -> wgpu::Buffer {
    let triangles = |quad: u32| [0, 1, 3, 0, 3, 2].map(|corner| quad * 4 + corner);
    let indices: Vec<_> = (0..quads).map(triangles).collect();
    gpu.buffer_of("quad indices", bytemuck::cast_slice(&indices), BufferUsages::INDEX)
}

/// The box around the voxels that `quads` cover.
fn extent(key: ChunkKey, quads: &[Quad]) -> Option<[IVec3; 2]> {
    let corners = |quad: &Quad| {
        let [_, u, v] = quad.facing().axes();
        let mut size = UVec3::ONE;
        [size[u], size[v]] = quad.size();
        let low = UVec3::from(quad.cell());
        [low, low + size]
    };
    let cells = quads.iter().map(corners).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    Some(cells.map(|cell| IVec3::from(key.origin()) + cell.as_ivec3() * key.cell_size()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pool_doubles_up_to_the_binding_limit_and_then_adds_pages() {
        let mut request = wgpu::DeviceDescriptor::default();
        request.required_limits.max_storage_buffer_binding_size = 4 << 20;
        let (device, queue) = wgpu::Device::noop(&request);
        let gpu = Gpu::new(&device, &queue).unwrap();
        let mut pool = ChunkPool::new(&gpu);
        let mebibyte = FIRST_PAGE_ITEMS;
        let places = [(); 5].map(|()| {
            let (page, items) = pool.allocate(&gpu, mebibyte).unwrap();
            (page, items.start / mebibyte, pool.bytes() >> 20)
        });
        assert_eq!(places, [(0, 0, 1), (0, 1, 2), (0, 2, 4), (0, 3, 4), (1, 0, 5)]);
        assert_eq!(pool.allocate(&gpu, 5 * mebibyte), None);
    }
}
