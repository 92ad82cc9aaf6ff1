//! `assets_manager` loads on the caller's thread, so the parents are split between two.

use std::{borrow::Cow, path::Path, thread, time::Instant};

use assets_manager::{
    Asset, AssetCache, BoxedError, FileAsset, SharedString,
    source::{FileSystem, Source},
};

use crate::{Outcome, THREADS, measure::touch};

struct Leaf {
    _bytes: Vec<u8>,
    sum: u64,
}

impl FileAsset for Leaf {
    const EXTENSION: &'static str = "leaf";

    fn from_bytes(bytes: Cow<'_, [u8]>) -> Result<Self, BoxedError> {
        Ok(Self { sum: touch(&bytes), _bytes: bytes.into_owned() })
    }
}

/// The sum of its leaves, which stay in the cache.
struct Parent(u64);

impl Asset for Parent {
    fn load(cache: &AssetCache, id: &SharedString) -> Result<Self, BoxedError> {
        let source = cache.source();
        let content = source.read(id, "parent")?;
        let mut sum = 0;
        for leaf in std::str::from_utf8(content.as_ref())?.lines() {
            sum += cache.load::<Leaf>(leaf.trim_end_matches(".leaf"))?.read().sum;
        }
        Ok(Self(sum))
    }
}

pub fn load(folder: &Path, parents: &[String]) -> Outcome {
    let start = Instant::now();
    let cache = AssetCache::without_hot_reloading(FileSystem::new(folder).unwrap());
    let load = |name: &String| {
        let parent = cache.load::<Parent>(name.trim_end_matches(".parent"));
        parent.unwrap().read().0
    };
    let sum = thread::scope(|scope| {
        let shares = parents.chunks(parents.len().div_ceil(THREADS));
        let threads = shares.map(|share| scope.spawn(|| share.iter().map(load).sum::<u64>()));
        let threads: Vec<_> = threads.collect();
        threads.into_iter().map(|it| it.join().unwrap()).sum()
    });
    (start.elapsed(), sum)
}
