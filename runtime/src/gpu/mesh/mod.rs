//! A mesh on the GPU: its streams and each level's indices, as ranges of a pooled buffer.

mod page;
mod pool;

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
    task::Poll,
};

use lodestone_formats::{
    Bytes,
    mesh::{self, Stream},
};

pub(crate) use self::page::MeshPlace;
use self::page::{Allocation, MeshShape, NextBuffer};
pub(super) use self::pool::MeshPool;
use super::{Step, Upload, Uploader, unique_number};
use crate::Result;

/// A mesh's decoded vertices and indices; see [`formats::mesh`](crate::formats::mesh) for their layout.
#[derive(Debug)]
pub struct GpuMesh {
    allocation: Allocation,
    /// Where it is for good, once the game has asked. Until then the pool may move it.
    pinned: OnceLock<MeshPlace>,
    /// The streams in the order of [`Stream::ALL`], then each level's indices.
    parts: Vec<MeshPart>,
    finest_lod: usize,
    base_vertices: Vec<u32>,
    revision: u64,
}

/// Where a stream or a level's indices lie, from the start of the mesh's share of a page's region.
#[derive(Clone, Debug)]
struct MeshPart {
    region: usize,
    bytes: Range<u64>,
}

impl GpuMesh {
    /// The buffer, which can be bound for vertices, indices and storage, and copied from. Other
    /// meshes share it, so go by the offsets of [`GpuMesh::stream`] and [`GpuMesh::indices`].
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.pinned().page.raw
    }

    /// One stream, if the mesh has it. It starts at a multiple of 256 bytes.
    pub fn stream(&self, stream: Stream) -> Option<wgpu::BufferSlice<'_>> {
        self.stream_at(self.pinned(), stream)
    }

    /// The indices of one level of detail, if it is resident; 0 is the finest that the mesh has.
    pub fn indices(&self, lod: usize) -> Option<wgpu::BufferSlice<'_>> {
        let part = self.parts[Stream::ALL.len()..].get(lod.checked_sub(self.finest_lod)?)?;
        part.slice(self.pinned())
    }

    /// The finest level of detail that is resident. All coarser ones are too.
    pub fn finest_lod(&self) -> usize {
        self.finest_lod
    }

    /// What to add to a submesh's indices. With every level resident, it is the descriptor's.
    ///
    /// # Panics
    ///
    /// If the mesh has no such submesh.
    pub fn base_vertex(&self, submesh: usize) -> u32 {
        self.base_vertices[submesh]
    }

    /// A number that no other upload has.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Where the mesh is now. That serves for one frame, and leaves the pool free to move it.
    #[cfg(feature = "render")]
    pub(crate) fn place(&self) -> MeshPlace {
        self.allocation.place()
    }

    /// How many bytes into its page's indices those of a resident level start.
    #[cfg(feature = "render")]
    pub(crate) fn index_offset(&self, place: &MeshPlace, lod: usize) -> u64 {
        let part = &self.parts[Stream::ALL.len() + lod - self.finest_lod];
        place.offset(part.region) + part.bytes.start
    }

    pub(crate) fn stream_at<'a>(
        &self,
        place: &'a MeshPlace,
        stream: Stream,
    ) -> Option<wgpu::BufferSlice<'a>> {
        self.parts[stream as usize].slice(place)
    }

    fn pinned(&self) -> &MeshPlace {
        self.pinned.get_or_init(|| self.allocation.pin())
    }
}

impl MeshPart {
    fn range(&self, place: &MeshPlace) -> Range<u64> {
        let start = place.page.regions[self.region].start + place.offset(self.region);
        start + self.bytes.start..start + self.bytes.end
    }

    fn slice<'a>(&self, place: &'a MeshPlace) -> Option<wgpu::BufferSlice<'a>> {
        (!self.bytes.is_empty()).then(|| place.page.raw.slice(self.range(place)))
    }
}

pub(crate) struct MeshUpload {
    /// What is left of each part, which ends where the part does.
    unsent: Vec<Bytes>,
    parts: Vec<MeshPart>,
    shape: MeshShape,
    finest_lod: usize,
    base_vertices: Vec<u32>,
    allocation: Option<Allocation>,
    /// The larger buffer that its page waits for.
    awaited: Option<Arc<NextBuffer>>,
}

impl MeshUpload {
    pub fn new(mesh: &mesh::Mesh, decoded: mesh::Decoded) -> Self {
        let unsent: Vec<_> = decoded.streams.into_iter().chain(decoded.indices).collect();
        // Each vertex stream has a region to itself. The morph deltas and the indices share the last.
        let mut ends = [0; page::REGIONS];
        let parts = unsent.iter().enumerate().map(|(index, bytes)| {
            let region = index.min(page::INDICES);
            let start = ends[region];
            ends[region] += bytes.len() as u64;
            MeshPart { region, bytes: start..ends[region] }
        });
        Self {
            parts: parts.collect(),
            shape: MeshShape::new(mesh, ends),
            unsent,
            finest_lod: decoded.finest_lod,
            base_vertices: decoded.base_vertices,
            allocation: None,
            awaited: None,
        }
    }
}

impl Upload for MeshUpload {
    type Resource = GpuMesh;

    fn gpu_bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes.end - part.bytes.start).sum()
    }

    fn step(&mut self, uploader: &mut Uploader<'_>) -> Result<Step<GpuMesh>> {
        let gpu = uploader.gpu;
        let allocation = match self.allocation.take() {
            Some(allocation) => allocation,
            None => match gpu.meshes.allocate(
                &gpu.device,
                &gpu.queue,
                &self.shape,
                &mut self.awaited,
            )? {
                Poll::Ready(allocation) => allocation,
                Poll::Pending => return Ok(Step::Waiting),
            },
        };
        self.awaited = None;
        // The pool may have moved the mesh since the last step, with what had been written of it.
        let place = allocation.place();
        for (unsent, part) in self.unsent.iter_mut().zip(&self.parts) {
            let offset = part.range(&place).end - unsent.len() as u64;
            let sent = uploader.write_buffer(&place.page.raw, offset, unsent);
            *unsent = unsent.slice(sent..);
            if !unsent.is_empty() {
                self.allocation = Some(allocation);
                return Ok(Step::Pending);
            }
        }
        Ok(Step::Done(GpuMesh {
            allocation,
            pinned: OnceLock::new(),
            parts: self.parts.clone(),
            finest_lod: self.finest_lod,
            base_vertices: std::mem::take(&mut self.base_vertices),
            revision: unique_number(),
        }))
    }
}
