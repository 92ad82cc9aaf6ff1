use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use lodestone_runtime::{
    Assets, Error, Handle, Priority, UntypedHandle, WeakId, formats::MemoryBuild,
    source::MemorySource,
};

use crate::fixture::{NOTE, live_names};

const ASSETS: usize = 300;
const THREADS: usize = 4;
const CALLS: usize = 1_000_000;

/// What the loaders have seen.
struct Ledger {
    loading: Vec<AtomicBool>,
    overlaps: AtomicUsize,
    early: AtomicUsize,
    made: AtomicUsize,
    dropped: AtomicUsize,
}

struct Counted {
    number: usize,
    _needs: Vec<UntypedHandle>,
    ledger: Arc<Ledger>,
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.ledger.dropped.fetch_add(1, SeqCst);
    }
}

/// A random graph in which assets need later ones. An odd seed makes a few of them fail.
fn graph(seed: u64) -> MemoryBuild {
    let (mut build, mut rng) = (MemoryBuild::new(), fastrand::Rng::with_seed(seed));
    for number in 0..ASSETS {
        let count = if number + 1 < ASSETS { rng.usize(0..3) } else { 0 };
        let needs: Vec<_> = (0..count).map(|_| rng.usize(number + 1..ASSETS).to_string()).collect();
        let needs: Vec<_> = needs.iter().map(String::as_str).collect();
        let fails = seed % 2 == 1 && rng.u8(0..40) == 0;
        build.add(&number.to_string(), NOTE, vec![u8::from(fails)], &needs);
    }
    build
}

fn play(assets: &Assets, source: &MemorySource, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut held: Vec<Option<(usize, Handle<Counted>)>> = vec![None; 24];
    let mut weak = (WeakId::NONE, String::new());
    for _ in 0..CALLS / THREADS {
        let (number, place) = (rng.usize(0..ASSETS), rng.usize(0..held.len()));
        let priority = Priority(rng.i32(-2..3));
        match (rng.u32(0..10_000), &held[place]) {
            (0..2, _) => {
                source.publish(&graph(rng.u64(0..4))).unwrap();
                assets.refresh().unwrap();
            }
            (2..100, _) => drop(assets.update()),
            (100..600, _) => drop(assets.reload(&number.to_string())),
            (600..650, Some((number, handle))) => match handle.wait() {
                Ok(value) => assert_eq!(value.number, *number),
                Err(_) => handle.retry(),
            },
            (650..1000, Some((_, handle))) => {
                let earlier = std::mem::replace(&mut weak, (handle.weak(), handle.name().into()));
                assert!(assets.resolve(earlier.0).is_none_or(|handle| handle.name() == earlier.1));
            }
            (1000..3000, Some((_, handle))) => handle.set_priority(priority),
            (3000..7000, Some(_)) => held[place] = None,
            _ => {
                let handle = assets.load_with_priority(&number.to_string(), priority);
                held[place] = Some((number, handle));
            }
        }
    }
}

#[test]
fn a_million_random_calls_from_several_threads_leave_nothing_behind() {
    let ledger = Arc::new(Ledger {
        loading: (0..ASSETS).map(|_| AtomicBool::new(false)).collect(),
        overlaps: 0.into(),
        early: 0.into(),
        made: 0.into(),
        dropped: 0.into(),
    });
    let assets = Assets::builder().workers(3).grace(Duration::from_micros(300)).build();
    let shared = ledger.clone();
    assets.register(NOTE, move |cx| {
        let number: usize = cx.name().parse().unwrap();
        let overlaps = shared.loading[number].swap(true, SeqCst);
        shared.overlaps.fetch_add(overlaps.into(), SeqCst);
        let needs: Vec<_> = cx.dependencies().collect();
        let early = needs.iter().filter(|need| !need.is_ready()).count();
        shared.early.fetch_add(early, SeqCst);
        let fails = cx.bytes()?[0] == 1;
        shared.loading[number].store(false, SeqCst);
        if fails {
            return Err(Error::invalid("as planned"));
        }
        shared.made.fetch_add(1, SeqCst);
        Ok(Counted { number, _needs: needs, ledger: shared.clone() })
    });
    let source = MemorySource::new();
    source.publish(&graph(0)).unwrap();
    assets.mount(source.clone()).unwrap();

    thread::scope(|scope| {
        for seed in 0..THREADS as u64 {
            let (assets, source) = (&assets, &source);
            scope.spawn(move || play(assets, source, seed));
        }
    });
    assets.settle();
    // A worker may still be dropping an outdated value, and with it some handles.
    crate::fixture::eventually(|| {
        assets.unload_unused();
        live_names(&assets).is_empty() && ledger.made.load(SeqCst) == ledger.dropped.load(SeqCst)
    });
    let stats = assets.stats();
    assert_eq!(stats.queued + stats.loading + stats.ready + stats.failed, 0);
    assert!(stats.kinds.is_empty() && stats.loads > 10_000, "{stats:?}");
    assert_eq!(assets.progress().done, assets.progress().total);
    assert_eq!(ledger.overlaps.load(SeqCst), 0, "an asset was loaded twice at once");
    assert_eq!(ledger.early.load(SeqCst), 0, "a loader ran before its dependencies");
}
