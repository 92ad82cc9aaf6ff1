//! What must not allocate.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    time::Duration,
};

use lodestone_runtime::{Archive, Kind, Model, formats::MemoryBuild, source::Folder};

use crate::{fixture::*, samples, sources::write_build};

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
    static FREED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator as it is.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        FREED.set(FREED.get() + layout.size());
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The bytes that `run` allocates on this thread.
pub fn allocated_by(run: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    run();
    ALLOCATED.get() - before
}

/// The bytes that `run` frees on this thread.
#[cfg(feature = "sound")]
pub fn freed_by(run: impl FnOnce()) -> usize {
    let before = FREED.get();
    run();
    FREED.get() - before
}

/// The bytes that this thread has allocated, less those that it has freed.
#[cfg(feature = "sound")]
pub fn live_bytes() -> isize {
    ALLOCATED.get().wrapping_sub(FREED.get()) as isize
}

#[test]
fn an_idle_update_allocates_nothing() {
    let mut build = MemoryBuild::new();
    for number in 0..50 {
        samples::add_prop(&mut build, &number.to_string(), samples::rgba(4, number));
    }
    let (assets, _) = open(serial().grace(Duration::from_secs(3600)), &build);
    #[cfg(feature = "gpu")]
    crate::gpu::attach_noop(&assets);
    let mut props: Vec<_> =
        (0..50).map(|number| assets.load::<Model>(&number.to_string())).collect();
    assets.settle();
    props.truncate(25);
    assert!(allocated_by(|| drop(assets.update().clone())) > 0);
    let frames = allocated_by(|| {
        for _ in 0..100 {
            assert!(assets.update().is_empty() && assets.is_settled());
            assert!(props.iter().all(|prop| prop.clone().get().is_some()));
        }
    });
    assert_eq!(frames, 0);
}

#[test]
fn opening_a_build_and_reading_a_mapped_blob_copy_nothing() {
    let mut build = MemoryBuild::new();
    for number in 0..5000 {
        build.add(&number.to_string(), Kind::RAW, "", &[]);
    }
    build.add("film", Kind::RAW, vec![7; 1 << 20], &[]);
    let folder = tempfile::tempdir().unwrap();
    write_build(&build, folder.path());
    let bytes = allocated_by(|| {
        let archive = Archive::open(Folder::new(&folder)).unwrap();
        assert_eq!(archive.read("film").unwrap().len(), 1 << 20);
    });
    assert!(bytes < 8192, "{bytes}");
}
