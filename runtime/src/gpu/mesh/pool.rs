//! Chooses a page for each mesh, and keeps the pages about as large as what they hold.
//!
//! A vertex format has one page for as long as that can grow, because a pass needs another call
//! wherever two meshes in a row lie in different pages.

use std::{
    sync::{Arc, Weak},
    task::{Poll, ready},
};

use super::page::{Allocation, Blocks, MeshShape, NextBuffer, Page, PageFormat};
use crate::{Error, ErrorKind, Result, sync::Mutex};

/// A page is copied when it grows, so a larger one would make for too long a hitch.
const MAX_PAGE_BYTES: u64 = 128 << 20;
/// The room that a page has beyond its share: 4,096 vertices and 64 KiB of indices.
const SPARE: Blocks = [64, 256];

#[derive(Debug)]
pub(crate) struct MeshPool {
    pages: Mutex<Vec<SharedPage>>,
    max_buffer_size: u64,
}

#[derive(Debug)]
struct SharedPage {
    page: Weak<Page>,
    /// The buffer into which it waits to shrink.
    smaller: Option<Arc<NextBuffer>>,
}

impl MeshPool {
    pub fn new(device: &wgpu::Device) -> Self {
        Self { pages: Mutex::default(), max_buffer_size: device.limits().max_buffer_size }
    }

    /// Recycles the room of dropped meshes, and shrinks the pages that are less than half full.
    pub fn begin_frame(&self, device: &wgpu::Device, queue: &wgpu::Queue) {
        self.pages.lock().retain_mut(|SharedPage { page, smaller }| {
            let Some(page) = page.upgrade() else { return false };
            page.begin_frame();
            let (load, format) = (page.load(), page.format);
            if format.bytes(load.capacity) > 2 * format.bytes(sum(load.used, SPARE)) {
                // If the device has no memory for the smaller buffer, the larger one serves on.
                let _ = page.repack(device, queue, with_headroom(load.used), smaller);
            } else {
                *smaller = None;
            }
            true
        });
    }

    /// It is pending while a page waits to grow; see [`Page::repack`] for `awaited`.
    pub(super) fn allocate(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        &MeshShape { format, blocks, is_morphed }: &MeshShape,
        awaited: &mut Option<Arc<NextBuffer>>,
    ) -> Poll<Result<Allocation>> {
        let (size, limit) = (format.bytes(blocks), self.max_buffer_size);
        if size > limit {
            let message = format!(
                "it takes {size} bytes and the device's buffers hold {limit}; \
                 ask for a higher `max_buffer_size`, or split the mesh"
            );
            return Poll::Ready(Err(Error::new(ErrorKind::Device, message)));
        }
        let first_in =
            |page: &Arc<Page>| Poll::Ready(Ok(page.allocate(blocks).expect("a new page has room")));
        if is_morphed || !self.fits(format, blocks.map(|count| count * 8)) {
            return first_in(&Page::new(device, format, blocks));
        }

        let mut pages = self.pages.lock();
        let live = pages.iter().filter_map(|shared| shared.page.upgrade());
        let alike: Vec<_> = live.filter(|page| page.format == format).collect();
        if let Some(allocation) = alike.iter().find_map(|page| page.allocate(blocks)) {
            return Poll::Ready(Ok(allocation));
        }

        // No gap is large enough, so a page closes its gaps and grows.
        let mut pinned = [0; 2];
        for page in &alike {
            let load = page.load();
            let needed = sum(load.used, blocks);
            if load.is_pinned {
                pinned = sum(pinned, load.used);
            } else if self.fits(format, needed) {
                ready!(page.repack(device, queue, with_headroom(needed), awaited))?;
                // A buffer that was asked for by another mesh may be too small for this one.
                return page.allocate(blocks).map_or(Poll::Pending, |room| Poll::Ready(Ok(room)));
            }
        }

        // Pinned pages cannot grow, so each new one is larger, which keeps them few.
        let generous = sum(blocks, pinned.map(|count| count / 4));
        let planned = if self.fits(format, generous) { generous } else { blocks };
        let page = Page::new(device, format, with_headroom(planned));
        pages.push(SharedPage { page: Arc::downgrade(&page), smaller: None });
        first_in(&page)
    }

    /// Whether one page may hold this much, with headroom.
    fn fits(&self, format: PageFormat, blocks: Blocks) -> bool {
        format.bytes(with_headroom(blocks)) <= MAX_PAGE_BYTES.min(self.max_buffer_size)
    }
}

fn with_headroom(blocks: Blocks) -> Blocks {
    sum(blocks.map(|count| count + count / 3), SPARE)
}

fn sum(a: Blocks, b: Blocks) -> Blocks {
    [a[0] + b[0], a[1] + b[1]]
}

#[cfg(test)]
mod tests {
    use lodestone_formats::mesh;

    use super::*;

    struct Bench {
        device: wgpu::Device,
        queue: wgpu::Queue,
        pool: MeshPool,
    }

    impl Bench {
        fn new() -> Self {
            let (device, queue) = wgpu::Device::noop(&Default::default());
            Self { pool: MeshPool::new(&device), device, queue }
        }

        /// A mesh of 3 × `kibibytes`: that much of positions, of surface and of indices.
        fn add(&self, kibibytes: u64) -> Allocation {
            let lengths = [1, 1, 0, 0, 1].map(|has| has * kibibytes * 1024);
            let shape = MeshShape::new(&mesh::Mesh::default(), lengths);
            let room = self.pool.allocate(&self.device, &self.queue, &shape, &mut None);
            let Poll::Ready(room) = room else { panic!("a native device answers at once") };
            room.unwrap()
        }

        fn frame(&self) {
            self.pool.begin_frame(&self.device, &self.queue);
        }

        fn page_sizes(&self) -> Vec<u64> {
            let pages = self.pool.pages.lock();
            let size = |page: Arc<Page>| page.format.bytes(page.load().capacity) / 1024;
            pages.iter().filter_map(|shared| shared.page.upgrade()).map(size).collect()
        }
    }

    #[test]
    fn meshes_that_come_and_go_share_one_page_of_at_most_twice_their_size() {
        let (bench, mut random) = (Bench::new(), fastrand::Rng::with_seed(1));
        let mut meshes = Vec::new();
        for frame in 0..900 {
            let count = if frame < 600 { 200 } else { 10 };
            let size = random.u64(1..20);
            meshes.push((bench.add(size), 3 * size));
            while meshes.len() > count {
                meshes.swap_remove(random.usize(..meshes.len()));
            }
            bench.frame();
            bench.frame();
            let held: u64 = meshes.iter().map(|(_, size)| size).sum();
            let [size] = bench.page_sizes()[..] else { panic!("one page is enough") };
            assert!((held..=2 * (held + 128)).contains(&size), "{size} KiB for {held}");
        }
        meshes.clear();
        assert_eq!(bench.page_sizes(), [0; 0]);
    }

    #[test]
    fn freed_room_is_used_again_only_after_a_whole_frame() {
        let bench = Bench::new();
        let (gone, _kept) = (bench.add(1), bench.add(1));
        drop(gone);
        let mut added = Vec::new();
        let at_start = [(); 3].map(|()| {
            let place = added.push_mut(bench.add(1)).place();
            bench.frame();
            place.offset(0) == 0
        });
        assert_eq!(at_start, [false, false, true]);
    }

    #[test]
    fn a_mesh_that_the_game_has_bound_stays_where_it_is() {
        let bench = Bench::new();
        let first = bench.add(1);
        let pinned = first.pin();
        let _others: Vec<_> = (0..100).map(|_| bench.add(20)).collect();
        assert!(Arc::ptr_eq(&first.place().page, &pinned.page));
        assert_eq!(bench.page_sizes().len(), 2);
    }
}
