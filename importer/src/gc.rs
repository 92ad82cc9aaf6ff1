//! Drops the packs and cache entries that nothing uses.

use crate::{
    Pipeline, Result, built, cache::Cache, disk, plan::record::JobRecord, publish, shard,
    state::State,
};

/// The bytes that [`collect`] freed.
pub(crate) struct Freed {
    pub builds: u64,
    pub cache: u64,
}

/// Keeps what the last cook of each platform used, and what a running game has open.
pub(crate) fn collect(pipeline: &Pipeline<'_>, on_wait: impl Fn()) -> Result<Freed> {
    let config = &pipeline.config;
    let _lock = disk::lock_folder(&config.cache, &on_wait)?;
    let mut builds = 0;
    for platform in &config.platforms {
        let folder = config.output_of(platform);
        if folder.is_dir() {
            let _lock = disk::lock_folder(&folder, &on_wait)?;
            // Without a readable `current` nothing is known to be unused.
            if let Ok(live) = built::read_current(&folder) {
                builds += publish::sweep(&folder, live)?;
            }
        }
    }

    let state = State::load(&config.cache);
    let before = Cache::size_on_disk(&config.cache)?;
    // The same goes for the cache without a state, as when the first cook was killed.
    if state.exists() {
        let cache = Cache::open(&config.cache)?;
        let mut keep = Vec::new();
        for (name, entry) in config
            .platforms
            .iter()
            .flat_map(|it| state.all_entries(&it.name))
        {
            let origin = entry.origin(&name);
            keep.extend([origin.lists_key(), origin.record_key(&entry.record.inputs)]);
            keep.extend(entry.record.assets.iter().map(|asset| asset.blob.hash));
            for key in entry.record.jobs.iter().map(|job| job.key) {
                keep.push(key);
                keep.extend(cache.get_record::<JobRecord>(key).map(|job| job.blob.hash));
            }
        }
        cache.retain(&config.cache, keep.into_iter())?;
    }
    let cache = before.saturating_sub(Cache::size_on_disk(&config.cache)?);
    let cache = cache + shard::sweep(&config.cache)?;
    Ok(Freed { builds, cache })
}
