//! One buffer that holds many meshes of one vertex format.
//!
//! A page has a region for each vertex stream, and one for indices. A mesh has the same vertex
//! numbers in every stream, so a pass binds the page once and tells meshes apart by base vertex.

use std::{
    ops::Range,
    sync::{Arc, OnceLock, Weak},
    task::{Poll, ready},
};

use lodestone_formats::mesh::{self, Stream};
use range_alloc::RangeAllocator;

use crate::{
    Error, ErrorKind, Result,
    gpu::{Verdict, awaiting_verdict},
    sync::Mutex,
};

/// The four vertex streams, in the order of [`Stream::ALL`], and then [`INDICES`].
pub(super) const REGIONS: usize = 5;
pub(super) const INDICES: usize = 4;

/// Room is given out in blocks of this many vertices and this many bytes of indices. Both keep a
/// mesh at a multiple of 256 bytes, the most that any device asks of a storage binding.
const BLOCK_VERTICES: u64 = 64;
const BLOCK_BYTES: u64 = 256;

/// A number of blocks of vertices, and a number of blocks of indices.
pub(super) type Blocks = [u64; 2];

/// The bytes of one block in each region; 0 for a stream that the meshes lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PageFormat([u64; REGIONS]);

impl PageFormat {
    pub fn bytes(self, blocks: Blocks) -> u64 {
        (0..REGIONS).map(|region| self.0[region] * blocks[heap_of(region)]).sum()
    }
}

/// Which of the two kinds of block a region is counted in.
fn heap_of(region: usize) -> usize {
    usize::from(region == INDICES)
}

/// The room that a mesh needs.
#[derive(Clone, Copy, Debug)]
pub(super) struct MeshShape {
    pub format: PageFormat,
    pub blocks: Blocks,
    /// Morph targets name vertices by number, so such a mesh has to start at vertex 0.
    pub is_morphed: bool,
}

impl MeshShape {
    /// `lengths` are the bytes that the mesh has for each region.
    pub fn new(mesh: &mesh::Mesh, lengths: [u64; REGIONS]) -> Self {
        let (mut block_bytes, mut blocks) = ([0; REGIONS], [1; 2]);
        for region in (0..REGIONS).filter(|&region| lengths[region] > 0) {
            block_bytes[region] = match region {
                INDICES => BLOCK_BYTES,
                _ => mesh.stride(Stream::ALL[region]) as u64 * BLOCK_VERTICES,
            };
            let needed = &mut blocks[heap_of(region)];
            *needed = lengths[region].div_ceil(block_bytes[region]).max(*needed);
        }
        Self { format: PageFormat(block_bytes), blocks, is_morphed: mesh.has(Stream::Morphs) }
    }
}

/// A page's buffer. The page gets a new one when it is repacked.
#[derive(Debug)]
pub(crate) struct PageBuffer {
    pub raw: wgpu::Buffer,
    pub(super) regions: [Range<u64>; REGIONS],
    format: PageFormat,
}

impl PageBuffer {
    fn new(device: &wgpu::Device, format: PageFormat, capacity: Blocks) -> Arc<Self> {
        // The indices come first: Mesa 22 ignores an index buffer's offset in an indirect draw.
        let (mut regions, mut size) = <([Range<u64>; REGIONS], u64)>::default();
        for region in (0..REGIONS).rev() {
            regions[region] = size..size + format.0[region] * capacity[heap_of(region)];
            size = regions[region].end;
        }
        use wgpu::BufferUsages as Use;
        let descriptor = wgpu::BufferDescriptor {
            label: Some("meshes"),
            size,
            usage: Use::VERTEX | Use::INDEX | Use::STORAGE | Use::COPY_SRC | Use::COPY_DST,
            mapped_at_creation: false,
        };
        Arc::new(Self { raw: device.create_buffer(&descriptor), regions, format })
    }
}

/// A page's next buffer. It replaces the one in use only after the device has accepted it, which a
/// browser says a frame later. Those who wait for it keep it.
#[derive(Debug)]
pub(super) struct NextBuffer {
    buffer: Arc<PageBuffer>,
    capacity: Blocks,
    verdict: Verdict,
    refusal: OnceLock<String>,
}

impl NextBuffer {
    fn new(device: &wgpu::Device, format: PageFormat, capacity: Blocks) -> Arc<Self> {
        let (buffer, verdict) =
            awaiting_verdict(device, || PageBuffer::new(device, format, capacity));
        Arc::new(Self { buffer, capacity, verdict, refusal: OnceLock::new() })
    }

    fn poll(&self) -> Poll<Result<()>> {
        if let Some(error) = ready!(self.verdict.poll()) {
            self.refusal.get_or_init(|| format!("the GPU device refused it: {error}"));
        }
        let refusal = self.refusal.get().map(|text| Error::new(ErrorKind::Device, text.clone()));
        Poll::Ready(refusal.map_or(Ok(()), Err))
    }
}

/// Where a mesh is.
#[derive(Debug)]
pub(crate) struct MeshPlace {
    pub page: Arc<PageBuffer>,
    first: Blocks,
}

impl MeshPlace {
    /// From the start of a region to the mesh's share of it, in bytes.
    pub(super) fn offset(&self, region: usize) -> u64 {
        self.page.format.0[region] * self.first[heap_of(region)]
    }
}

#[cfg(feature = "render")]
impl MeshPlace {
    /// The number that the mesh's first vertex has in the page.
    pub fn first_vertex(&self) -> u32 {
        (self.first[0] * BLOCK_VERTICES) as u32
    }

    /// One vertex stream of all the page's meshes, if they have it.
    pub fn page_stream(&self, stream: Stream) -> Option<wgpu::BufferSlice<'_>> {
        let region = &self.page.regions[stream as usize];
        (!region.is_empty()).then(|| self.page.raw.slice(region.clone()))
    }

    /// The indices of all the page's meshes.
    pub fn page_indices(&self) -> wgpu::BufferSlice<'_> {
        self.page.raw.slice(self.page.regions[INDICES].clone())
    }
}

/// Its meshes own it, so a page goes with the last of them.
#[derive(Debug)]
pub(super) struct Page {
    pub format: PageFormat,
    contents: Mutex<PageContents>,
    /// The slots whose meshes were dropped since the last frame began.
    dropped: Mutex<Vec<usize>>,
}

#[derive(Debug)]
struct PageContents {
    buffer: Arc<PageBuffer>,
    next: Weak<NextBuffer>,
    free: [RangeAllocator<u64>; 2],
    /// The blocks of each mesh. A vacant slot has none.
    slots: Vec<[Range<u64>; 2]>,
    vacant: Vec<usize>,
    /// The slots that were dropped in the frame before, which commands that the game has yet to
    /// submit may still read.
    cooling: Vec<usize>,
    used: Blocks,
    /// Whether the game has been given the buffer, which must then stay.
    is_pinned: bool,
}

/// How full a page is.
pub(super) struct PageLoad {
    pub used: Blocks,
    pub capacity: Blocks,
    pub is_pinned: bool,
}

impl Page {
    pub fn new(device: &wgpu::Device, format: PageFormat, capacity: Blocks) -> Arc<Self> {
        let contents = PageContents {
            buffer: PageBuffer::new(device, format, capacity),
            next: Weak::new(),
            free: capacity.map(|blocks| RangeAllocator::new(0..blocks)),
            slots: Vec::new(),
            vacant: Vec::new(),
            cooling: Vec::new(),
            used: [0; 2],
            is_pinned: false,
        };
        Arc::new(Self { format, contents: Mutex::new(contents), dropped: Mutex::default() })
    }

    pub fn load(&self) -> PageLoad {
        let contents = self.contents.lock();
        PageLoad {
            used: contents.used,
            capacity: contents.free.each_ref().map(|free| free.initial_range().end),
            is_pinned: contents.is_pinned,
        }
    }

    pub fn allocate(self: &Arc<Self>, blocks: Blocks) -> Option<Allocation> {
        let contents = &mut *self.contents.lock();
        let vertices = contents.free[0].allocate_range(blocks[0]).ok()?;
        let Ok(indices) = contents.free[1].allocate_range(blocks[1]) else {
            contents.free[0].free_range(vertices);
            return None;
        };
        let slot = contents.vacant.pop().unwrap_or_else(|| {
            contents.slots.push(Default::default());
            contents.slots.len() - 1
        });
        contents.slots[slot] = [vertices, indices];
        contents.used = [0, 1].map(|heap| contents.used[heap] + blocks[heap]);
        Some(Allocation { page: self.clone(), slot })
    }

    /// Frees the room of the meshes that were dropped before the last frame began.
    pub fn begin_frame(&self) {
        let dropped = std::mem::take(&mut *self.dropped.lock());
        let contents = &mut *self.contents.lock();
        for slot in std::mem::replace(&mut contents.cooling, dropped) {
            for (heap, blocks) in std::mem::take(&mut contents.slots[slot]).into_iter().enumerate()
            {
                contents.used[heap] -= blocks.end - blocks.start;
                contents.free[heap].free_range(blocks);
            }
            contents.vacant.push(slot);
        }
    }

    /// Moves the meshes, with no gaps between them, to a new buffer that has room for them all.
    /// Commands that were recorded before keep the old one. A pinned page stays as it is.
    ///
    /// While this is pending, `awaited` holds the buffer. That may be one of another capacity, which
    /// an earlier call asked for.
    pub fn repack(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        capacity: Blocks,
        awaited: &mut Option<Arc<NextBuffer>>,
    ) -> Poll<Result<()>> {
        let mut contents = self.contents.lock();
        if contents.is_pinned {
            return Poll::Ready(Ok(()));
        }
        let next = contents.next.upgrade();
        let next = next.unwrap_or_else(|| NextBuffer::new(device, self.format, capacity));
        contents.next = Arc::downgrade(awaited.insert(next.clone()));
        let verdict = ready!(next.poll());
        *awaited = None;
        verdict?;
        contents.next = Weak::new();
        let (new, capacity) = (&next.buffer, next.capacity);
        // Meshes may have come while the device was asked.
        if (0..2).any(|heap| contents.used[heap] > capacity[heap]) {
            return Poll::Ready(Ok(()));
        }
        let old = std::mem::replace(&mut contents.buffer, new.clone());
        let mut encoder = device.create_command_encoder(&Default::default());
        for heap in 0..2 {
            let (moves, end) = pack(contents.slots.iter_mut().map(|slot| &mut slot[heap]));
            contents.free[heap] = RangeAllocator::new(0..capacity[heap]);
            contents.free[heap].allocate_range(end).expect("the capacity covers what is used");
            for region in (0..REGIONS).filter(|&region| heap_of(region) == heap) {
                let block = self.format.0[region];
                for (from, to) in moves.iter().filter(|_| block > 0) {
                    let source = old.regions[region].start + from.start * block;
                    let target = new.regions[region].start + to * block;
                    let size = (from.end - from.start) * block;
                    encoder.copy_buffer_to_buffer(&old.raw, source, &new.raw, target, size);
                }
            }
        }
        // A submit runs the game's callbacks, which must not find the page locked.
        drop(contents);
        queue.submit([encoder.finish()]);
        Poll::Ready(Ok(()))
    }
}

/// Closes the gaps between `ranges`. Returns each run of neighbours with its new start, and the end.
fn pack<'a>(ranges: impl Iterator<Item = &'a mut Range<u64>>) -> (Vec<(Range<u64>, u64)>, u64) {
    let mut ranges: Vec<_> = ranges.filter(|range| range.start < range.end).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut moves, mut end) = (Vec::<(Range<u64>, u64)>::new(), 0);
    for range in ranges {
        match moves.last_mut() {
            Some((run, _)) if run.end == range.start => run.end = range.end,
            _ => moves.push((range.clone(), end)),
        }
        *range = end..end + (range.end - range.start);
        end = range.end;
    }
    (moves, end)
}

/// A mesh's room in a page, which is given back when this is dropped.
#[derive(Debug)]
pub(super) struct Allocation {
    page: Arc<Page>,
    slot: usize,
}

impl Allocation {
    pub fn place(&self) -> MeshPlace {
        let contents = self.page.contents.lock();
        let first = contents.slots[self.slot].each_ref().map(|blocks| blocks.start);
        MeshPlace { page: contents.buffer.clone(), first }
    }

    /// The place, after which no mesh of the page is moved again.
    pub fn pin(&self) -> MeshPlace {
        self.page.contents.lock().is_pinned = true;
        self.place()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.page.dropped.lock().push(self.slot);
    }
}
