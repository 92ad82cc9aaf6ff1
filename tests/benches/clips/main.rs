//! The size of a character's clips and the time of a pose, beside float keys and gltfpack.
//!
//! `GLTFPACK` names the program (default `gltfpack`). It needs `LODESTONE_CORPUS`.

#[path = "../../tests/clips/cooked.rs"]
mod cooked;
mod peer;
#[path = "../../tests/clips/reference.rs"]
mod reference;

use std::{
    alloc::{GlobalAlloc, Layout, System},
    fs,
    hint::black_box,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Instant,
};

use lodestone_runtime::animation::{AnimationClip, Pose};
use lodestone_testkit::{
    bench::{Figure, has_corpus, heading, median, percentile},
    corpus,
};

use self::{cooked::Cooked, reference::Reference};

/// The Knight's clips as release 0.1 cooks them, at the default error.
const FLOAT_BYTES: f64 = 1_643_100.0;
const MOMENTS: usize = 200;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator as it is.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn main() {
    if !has_corpus("Clips") {
        return;
    }
    let reference = Reference::new(&fs::read(corpus("game/characters/Knight.glb")).unwrap());
    let packed = Cooked::new(&reference.glb, "");
    heading("The Knight's 76 clips, within 1 mm");
    let errors = packed.errors(&reference, MOMENTS);
    Figure::new("Worst error", percentile(errors, 1.0) * 1e3, "mm").at_most(1.0);
    Figure::new(
        "In memory, with the heap",
        (packed.bytes() + heap_bytes(&packed)) as f64 / 1e3,
        "KB",
    )
    .over("the blobs of release 0.1", FLOAT_BYTES / 1e3)
    .at_most(0.25);
    Figure::new("After zstd", packed.stored_bytes as f64 / 1e3, "KB").record();
    let [ours, floats] = pose_microseconds([&packed, &Cooked::new(&reference.glb, "error = 0")]);
    Figure::new("Sampling a pose", ours, "µs").over("float keys", floats).at_most(1.0);

    for options in ["-cz", "-cz -ar 16 -at 24"] {
        compare(&reference, options);
    }
}

/// Errors are made equal for the middle clip, so that a few which gltfpack spoils do not flatter Lodestone.
fn compare(reference: &Reference, options: &str) {
    let theirs = peer::pack(&reference.glb, options);
    // With no error allowed, the importer only decodes gltfpack's keys.
    let their_errors = Cooked::new(&theirs.glb, "error = 0").errors(reference, MOMENTS);
    let (goal, mut bound) = (median(their_errors.clone()), 0.001);
    let (ours, errors) = loop {
        let ours = Cooked::new(&reference.glb, &format!("error = {bound:.7}"));
        let errors = ours.errors(reference, MOMENTS);
        let ratio = goal / median(errors.clone());
        // The first cook only tells how the bound relates to the measured error.
        if ratio >= 1.0 && bound != 0.001 {
            break (ours, errors);
        }
        bound *= ratio * 0.98;
    };
    heading(&format!("Beside `gltfpack {options}`, with `error = {bound:.4}`"));
    for (what, share) in [("Error of the middle clip", 0.5), ("Error of the worst clip", 1.0)] {
        let [ours, theirs] =
            [&errors, &their_errors].map(|all| percentile(all.clone(), share) * 1e3);
        Figure::new(what, ours, "mm").over("gltfpack", theirs).at_most(1.0);
    }
    let size = || Figure::new("After zstd", ours.stored_bytes as f64 / 1e3, "KB");
    size()
        .over("its keys and their JSON", (theirs.key_bytes + theirs.json_bytes) as f64 / 1e3)
        .at_most(1.0);
    size().over("its keys alone", theirs.key_bytes as f64 / 1e3).record();
}

/// What loading the clips leaves allocated.
fn heap_bytes(cooked: &Cooked) -> usize {
    let before = LIVE_BYTES.load(Relaxed);
    let load =
        |(clip, blob): (&AnimationClip, _)| AnimationClip::from_blob(clip.name(), blob).unwrap();
    let clips: Vec<_> = cooked.clips.iter().zip(cooked.blobs.iter().cloned()).map(load).collect();
    black_box(&clips);
    LIVE_BYTES.load(Relaxed) - before
}

/// The mean over all clips, each played at 60 frames a second. Each clip counts with its best round.
fn pose_microseconds(cooks: [&Cooked; 2]) -> [f64; 2] {
    const FRAMES: u32 = 60;
    let count = cooks[0].clips.len();
    let mut best = [vec![f64::MAX; count], vec![f64::MAX; count]];
    for _ in 0..15 {
        for (cooked, best) in cooks.iter().zip(&mut best) {
            let mut pose = Pose::new(&cooked.model);
            for (clip, best) in cooked.clips.iter().zip(best) {
                let bound = clip.with_looping(true).bind(&cooked.model).unwrap();
                let start = Instant::now();
                for frame in 0..FRAMES {
                    bound.sample(frame as f32 / 60.0 + 0.003, black_box(&mut pose));
                }
                *best = best.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(FRAMES));
            }
        }
    }
    best.map(|all| all.iter().sum::<f64>() / count as f64)
}
