//! Drops the packs and cache entries that nothing uses: all of them for `importer gc`, and after a
//! cook those that the cache has no room for.

use super::{Pipeline, shard, state::State};
use crate::{
    Result,
    config::Config,
    files::{build, lock},
    publish,
    store::{
        local::{Cache, Inventory},
        record::JobRecord,
    },
};

/// With no `cache_limit`, a small project may keep this many bytes of earlier results.
const LEAST_HISTORY: u64 = 256 << 20;

/// Trimming copies what is in use, so it waits until one part in this many can be dropped.
const WORTH_A_TRIM: u64 = 16;

/// The bytes that [`Pipeline::gc`] freed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Freed {
    /// Of old builds.
    pub builds: u64,
    /// Of the local cache.
    pub cache: u64,
}

impl Pipeline<'_> {
    /// Deletes all but what the last cook of each platform used, and what a running game has open. It waits
    /// for a running cook, after calling `on_wait`.
    pub fn gc(&self, on_wait: impl Fn()) -> Result<Freed> {
        let config = &self.config;
        let _lock = lock::folder(&config.folders.cache, &on_wait)?;
        let mut builds = 0;
        for platform in &config.platforms {
            let folder = config.output_of(platform);
            if folder.is_dir() {
                let _lock = lock::folder(&folder, &on_wait)?;
                // Without a readable `current` nothing is known to be unused.
                if let Ok(live) = build::read_current(&folder) {
                    builds += publish::sweep(&folder, live)?;
                }
            }
        }

        let of_shards = shard::sweep(&config.folders.cache)?;
        let before = Cache::size_on_disk(&config.folders.cache)?;
        if let Some(inventory) = inventory(config)? {
            let used = inventory.used_bytes();
            inventory.compact(0)?;
            Cache::note_used_bytes(&config.folders.cache, used);
        }
        let cache = before.saturating_sub(Cache::size_on_disk(&config.folders.cache)?) + of_shards;
        Ok(Freed { builds, cache })
    }
}

/// Drops the oldest results that are not in use, if the cache is over its limit. The caller holds
/// the cache folder's lock, and has closed the cache.
pub(super) fn trim(config: &Config) -> Result<()> {
    let history = |used: u64| match config.cache_limit {
        Some(limit) => limit.saturating_sub(used).max(used / WORTH_A_TRIM),
        None => used.max(LEAST_HISTORY),
    };
    let size = Cache::size_on_disk(&config.folders.cache)?;
    let fits = |used: u64| size <= used.saturating_add(history(used));
    // Finding what is in use reads the whole plan, so most cooks go by the last count.
    if fits(Cache::used_bytes_when_noted(&config.folders.cache)) {
        return Ok(());
    }
    let Some(inventory) = inventory(config)? else {
        return Ok(());
    };
    let used = inventory.used_bytes();
    if !fits(used) {
        // Half the room is left free, so that the next cook does not trim again.
        inventory.compact(history(used) / 2)?;
    }
    Cache::note_used_bytes(&config.folders.cache, used);
    Ok(())
}

/// `None` if nothing is known to be unused, as when the first cook was killed.
fn inventory(config: &Config) -> Result<Option<Inventory>> {
    let state = State::load(&config.folders.cache);
    if !state.exists() {
        return Ok(None);
    }
    let cache = Cache::open(&config.folders.cache)?;
    let mut used = foldhash::HashSet::default();
    for platform in &config.platforms {
        used.extend(publish::standard_files::live_blobs(config, platform));
        for (name, entry) in state.all_entries(&platform.name) {
            let origin = entry.origin(&name);
            used.extend([origin.lists_key(), origin.record_key(&entry.record.inputs)]);
            used.extend(entry.record.assets.iter().map(|asset| asset.blob.hash));
            for key in entry.record.jobs.iter().map(|job| job.key) {
                used.insert(key);
                used.extend(cache.get_record::<JobRecord>(key).map(|job| job.blob.hash));
            }
        }
    }
    Ok(Some(cache.into_inventory(used)))
}
