//! A mesh on the GPU: one buffer with every stream and every level's indices.

use std::ops::Range;

use lodestone_formats::{Bytes, mesh::Stream};

use super::{Step, Upload, Uploader, unique_number};
use crate::{Error, ErrorKind, Result};

/// The largest alignment that any device asks of a storage binding.
const ALIGNMENT: u64 = 256;

/// A mesh's decoded vertices and indices; see [`formats::mesh`](crate::formats::mesh) for their layout.
#[derive(Debug)]
pub struct GpuMesh {
    buffer: wgpu::Buffer,
    /// The streams in the order of [`Stream::ALL`], then each level's indices.
    ranges: Vec<Range<u64>>,
    revision: u64,
}

impl GpuMesh {
    /// The buffer, which can be bound for vertices, indices and storage, and copied from.
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// One stream, if the mesh has it. It starts at a multiple of 256 bytes.
    pub fn stream(&self, stream: Stream) -> Option<wgpu::BufferSlice<'_>> {
        self.slice(stream as usize)
    }

    /// The indices of one level of detail; 0 is the finest.
    pub fn indices(&self, lod: usize) -> Option<wgpu::BufferSlice<'_>> {
        self.slice(lod.checked_add(Stream::ALL.len())?)
    }

    /// A number that no other upload has.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    fn slice(&self, part: usize) -> Option<wgpu::BufferSlice<'_>> {
        let range = self.ranges.get(part).filter(|range| !range.is_empty())?;
        Some(self.buffer.slice(range.clone()))
    }
}

pub(crate) struct MeshUpload {
    /// What is left of each part, which ends where its range does.
    unsent: Vec<Bytes>,
    ranges: Vec<Range<u64>>,
    buffer: Option<wgpu::Buffer>,
}

impl MeshUpload {
    /// `unsent` holds the streams in the order of [`Stream::ALL`], then each level's indices.
    pub fn new(unsent: Vec<Bytes>) -> Self {
        let mut end = 0u64;
        let ranges = unsent.iter().map(|part| {
            let start = match part.len() {
                0 => end,
                _ => end.next_multiple_of(ALIGNMENT),
            };
            end = start + part.len() as u64;
            start..end
        });
        Self { ranges: ranges.collect(), unsent, buffer: None }
    }

    fn create_buffer(&self, uploader: &Uploader<'_>) -> Result<wgpu::Buffer> {
        let (size, limit) = (self.gpu_bytes(), uploader.gpu.max_buffer_size);
        if size > limit {
            let message = format!(
                "it takes {size} bytes and the device's buffers hold {limit}; \
                 ask for a higher `max_buffer_size`, or split the mesh"
            );
            return Err(Error::new(ErrorKind::Device, message));
        }
        use wgpu::BufferUsages as Use;
        Ok(uploader.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some(uploader.name()),
            size,
            usage: Use::VERTEX | Use::INDEX | Use::STORAGE | Use::COPY_SRC | Use::COPY_DST,
            mapped_at_creation: false,
        }))
    }
}

impl Upload for MeshUpload {
    type Resource = GpuMesh;

    fn gpu_bytes(&self) -> u64 {
        self.ranges.last().map_or(0, |range| range.end)
    }

    fn step(&mut self, uploader: &mut Uploader<'_>) -> Result<Step<GpuMesh>> {
        let buffer = match self.buffer.take() {
            Some(buffer) => buffer,
            None => self.create_buffer(uploader)?,
        };
        for (part, range) in self.unsent.iter_mut().zip(&self.ranges) {
            let sent = uploader.write_buffer(&buffer, range.end - part.len() as u64, part);
            *part = part.slice(sent..);
            if !part.is_empty() {
                self.buffer = Some(buffer);
                return Ok(Step::Pending);
            }
        }
        Ok(Step::Done(GpuMesh {
            buffer,
            ranges: std::mem::take(&mut self.ranges),
            revision: unique_number(),
        }))
    }
}
