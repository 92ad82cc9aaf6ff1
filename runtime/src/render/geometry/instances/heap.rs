//! The one buffer that holds the records of all instances, static or from the list. Baked light has a second one.

use std::ops::Range;

use range_alloc::RangeAllocator;
use wgpu::BufferUsages;

use crate::render::device::{Gpu, RenderError};

/// The bytes of an instance or an object, and the unit in which room is given out.
pub(crate) const BLOCK: usize = 128;
const FIRST_BLOCKS: u32 = 512;
/// Shaders have 24 bits for the number of an instance.
const MAX_BLOCKS: u64 = 1 << 24;

/// Freed room can be used at once: each frame is submitted before the next one writes.
pub(crate) struct InstanceHeap {
    buffer: wgpu::Buffer,
    free: RangeAllocator<u32>,
    used: u32,
}

impl InstanceHeap {
    pub fn new(gpu: &Gpu) -> Self {
        let free = RangeAllocator::new(0..FIRST_BLOCKS);
        Self { buffer: buffer(gpu, FIRST_BLOCKS), free, used: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.size()
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        self.buffer.as_entire_binding()
    }

    pub fn write(&self, gpu: &Gpu, first_block: u32, bytes: &[u8]) {
        self.write_at(gpu, u64::from(first_block) * BLOCK as u64, bytes);
    }

    pub fn write_at(&self, gpu: &Gpu, offset: u64, bytes: &[u8]) {
        gpu.queue.write_buffer(&self.buffer, offset, bytes);
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// The most bytes that one can have on this device.
    pub fn largest(gpu: &Gpu) -> u64 {
        let limit = gpu.limits.max_storage_buffer_binding_size.min(gpu.limits.max_buffer_size);
        limit.min(MAX_BLOCKS * BLOCK as u64)
    }

    pub fn free(&mut self, blocks: Range<u32>) {
        if !blocks.is_empty() {
            self.used -= blocks.len() as u32;
            self.free.free_range(blocks);
        }
    }

    /// Frees the last frame's list. If nothing else is left, a heap far too large for it is given up.
    pub fn free_list(&mut self, gpu: &Gpu, blocks: Range<u32>) {
        let ample = (blocks.len() as u32).max(FIRST_BLOCKS) * 16;
        self.free(blocks);
        if self.used == 0 && self.free.initial_range().end > ample {
            *self = Self::new(gpu);
        }
    }

    pub fn allocate(&mut self, gpu: &Gpu, bytes: usize) -> Result<Range<u32>, RenderError> {
        let largest = (Self::largest(gpu) / BLOCK as u64) as u32;
        let count = u32::try_from(bytes.div_ceil(BLOCK)).unwrap_or(u32::MAX);
        loop {
            if let Ok(blocks) = self.free.allocate_range(count) {
                self.used += count;
                return Ok(blocks);
            }
            let (capacity, needed) =
                (self.free.initial_range().end, self.used.saturating_add(count));
            if capacity >= largest || needed > largest {
                let [needed, limit] =
                    [needed, largest].map(|blocks| u64::from(blocks) * BLOCK as u64);
                return Err(RenderError::TooManyModels { needed, limit });
            }
            self.grow(gpu, (capacity * 2).max(needed + needed / 4).min(largest));
        }
    }

    fn grow(&mut self, gpu: &Gpu, blocks: u32) {
        let old = std::mem::replace(&mut self.buffer, buffer(gpu, blocks));
        self.free.grow_to(blocks);
        if self.used > 0 {
            // Submitted at once: in the frame's encoder, it would overwrite this frame's uploads.
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&old, 0, &self.buffer, 0, old.size());
            gpu.queue.submit([encoder.finish()]);
        }
    }
}

fn buffer(gpu: &Gpu, blocks: u32) -> wgpu::Buffer {
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    gpu.buffer("instances", u64::from(blocks) * BLOCK as u64, usage)
}
