//! The chunks that relighting reads: the cooked ones, and over them those that it has made.
//!
//! Workers read cooked chunks straight from the build. So an edit's light does not depend on what
//! is resident, and never waits for the streamer.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    task::Poll,
};

use lodestone_formats::{
    chunk::{CHUNK_VOLUME, Chunk, NewChunk},
    edits::ChunkEdit,
    world::{ChunkKey, MaterialId},
};
use lodestone_voxel::{
    Bounds,
    bake::relight::{IndexedChunk, Relighter, Terrain},
};
use rustc_hash::FxHashMap;

use super::builds_a_chunk;
use crate::{
    Assets, ErrorKind,
    archive::{BlobSource, Mounts},
    sync::Mutex,
    voxel::World,
};

/// How many chunks are kept ready for tracing.
const CACHED_CHUNKS: usize = 512;

/// One state of a world's light. Cloning takes a snapshot.
#[derive(Clone)]
pub(super) struct ChunkStore {
    pub world: Arc<World>,
    pub relighter: Relighter,
    mounts: Arc<Mounts>,
    relit: Arc<FxHashMap<ChunkKey, Arc<Chunk>>>,
    /// The size of what is in `relit`.
    pub bytes: u64,
    cache: Arc<Mutex<ChunkCache>>,
    late: Arc<Mutex<LateChunks>>,
}

/// The cooked chunks for which the source has told one job "not yet".
#[derive(Default)]
struct LateChunks {
    /// They count as air, so that rays go on and find the other chunks that are missing.
    missing: BTreeSet<ChunkKey>,
    /// Kept until the job ends, so that each of its attempts gets further than the last.
    arrived: FxHashMap<ChunkKey, Option<Chunk>>,
}

#[derive(Default)]
struct ChunkCache {
    by_position: FxHashMap<[i32; 3], CachedChunk>,
    uses: u64,
}

struct CachedChunk {
    /// The relit chunk that it wraps; `None` for the cooked one.
    relit: Option<Arc<Chunk>>,
    indexed: Arc<IndexedChunk>,
    last_use: u64,
}

impl ChunkStore {
    pub fn new(assets: &Assets, world: &Arc<World>) -> Self {
        Self {
            world: world.clone(),
            relighter: world.relighter(),
            mounts: assets.core.lock().mounts.clone(),
            relit: Arc::default(),
            bytes: 0,
            cache: Arc::default(),
            late: Arc::default(),
        }
    }

    /// Moves to the builds that are mounted now. Returns whether relit chunks came from chunks that those
    /// builds have changed.
    pub fn follow_builds(&mut self, assets: &Assets, is_in_use: bool) -> bool {
        let mounts = assets.core.lock().mounts.clone();
        if Arc::ptr_eq(&mounts, &self.mounts) {
            return false;
        }
        let old = std::mem::replace(&mut self.mounts, mounts);
        self.cache = Arc::default();
        let hash = |mounts: &Mounts, id| Some(mounts.find(id)?.blob().ok()?.hash);
        let mut ids = self.world.descriptor().chunks.iter().map(|entry| entry.id);
        (is_in_use || !self.relit.is_empty())
            && ids.any(|id| hash(&old, id) != hash(&self.mounts, id))
    }

    pub fn relit(&self, key: ChunkKey) -> Option<&Arc<Chunk>> {
        self.relit.get(&key)
    }

    /// A snapshot that keeps track of the chunks that one job misses.
    pub fn for_job(&self) -> Self {
        Self { late: Arc::default(), ..self.clone() }
    }

    /// Whether a chunk was taken for air, so that what came of it is wrong.
    pub fn has_missed_a_chunk(&self) -> bool {
        !self.late.lock().missing.is_empty()
    }

    /// Asks the source again for the chunks that were missed.
    pub fn fetch_missed_chunks(&self) {
        let LateChunks { missing, arrived } = &mut *self.late.lock();
        missing.retain(|&key| {
            self.read_cooked(key).map(|chunk| arrived.insert(key, chunk)).is_pending()
        });
    }

    /// The places of the full-detail chunks that are relit.
    pub fn fine_positions(&self) -> impl Iterator<Item = [i32; 3]> {
        self.relit.keys().filter(|key| key.level == 0).map(|key| key.position)
    }

    /// Frees the full-detail chunks at these places.
    pub fn evict(&mut self, positions: &[[i32; 3]]) {
        for &position in positions {
            self.set(ChunkKey::fine(position), None);
            self.cache.lock().by_position.remove(&position);
        }
    }

    /// `None` puts the cooked chunk back.
    pub fn set(&mut self, key: ChunkKey, chunk: Option<Arc<Chunk>>) {
        let size = |chunk: &Option<Arc<Chunk>>| {
            chunk.as_ref().map_or(0, |chunk| chunk.blob().bytes().len() as u64)
        };
        self.bytes += size(&chunk);
        let relit = Arc::make_mut(&mut self.relit);
        self.bytes -= size(&match chunk {
            Some(chunk) => relit.insert(key, chunk),
            None => relit.remove(&key),
        });
    }

    /// The newest chunk at `key`. This may read from the disk.
    pub fn chunk(&self, key: ChunkKey) -> Option<Chunk> {
        let relit = self.relit(key).map(|chunk| Chunk::clone(chunk));
        relit.or_else(|| self.cooked(key))
    }

    fn cooked(&self, key: ChunkKey) -> Option<Chunk> {
        if let Some(arrived) = self.late.lock().arrived.get(&key) {
            return arrived.clone();
        }
        let Poll::Ready(chunk) = self.read_cooked(key) else {
            self.late.lock().missing.insert(key);
            return None;
        };
        chunk
    }

    fn read_cooked(&self, key: ChunkKey) -> Poll<Option<Chunk>> {
        let Some(entry) = self.world.descriptor().chunk(key) else { return Poll::Ready(None) };
        let blob = self.mounts.find(entry.id).map(|found| BlobSource::Packed(found).read(None));
        if matches!(&blob, Some(Err(error)) if error.kind() == ErrorKind::NotYet) {
            return Poll::Pending;
        }
        // The streamer reports a damaged chunk. Here it is a black block, which leaks no light.
        Poll::Ready(blob.and_then(|blob| Chunk::parse(blob.ok()?).ok()).or_else(|| {
            let mut ids = (1..=u16::MAX).map(MaterialId);
            let black = ids.find(|&id| self.world.descriptor().material(id).is_none());
            let block = NewChunk {
                voxels: vec![black.filter(|_| entry.voxels > 0)?; CHUNK_VOLUME],
                ..NewChunk::default()
            };
            Chunk::parse(block.to_blob().ok()?).ok()
        }))
    }

    fn indexed_chunk(&self, position: [i32; 3]) -> Option<Arc<IndexedChunk>> {
        let key = ChunkKey::fine(position);
        let relit = self.relit(key);
        if relit.is_none() {
            self.world.descriptor().chunk(key)?;
        }
        {
            let cache = &mut *self.cache.lock();
            cache.uses += 1;
            if let Some(cached) = cache.by_position.get_mut(&position)
                && cached.relit.as_ref().map(Arc::as_ptr) == relit.map(Arc::as_ptr)
            {
                cached.last_use = cache.uses;
                return Some(cached.indexed.clone());
            }
        }
        let indexed = Arc::new(self.relighter.indexed_chunk(self.chunk(key)?));
        let cache = &mut *self.cache.lock();
        if cache.by_position.len() >= CACHED_CHUNKS {
            let mut uses: Vec<_> =
                cache.by_position.values().map(|cached| cached.last_use).collect();
            let oldest_kept = *uses.select_nth_unstable(CACHED_CHUNKS / 4).1;
            cache.by_position.retain(|_, cached| cached.last_use > oldest_kept);
        }
        let cached =
            CachedChunk { relit: relit.cloned(), indexed: indexed.clone(), last_use: cache.uses };
        cache.by_position.insert(position, cached);
        Some(indexed)
    }
}

/// A store, and the edits of some chunks as they were when a job began.
pub(super) struct EditSnapshot {
    pub store: ChunkStore,
    pub edits: BTreeMap<[i32; 3], Arc<ChunkEdit>>,
    /// Those of the chunks that were evicted, and so have lost the light of all edits.
    pub unlit: BTreeSet<[i32; 3]>,
    pub extent: Bounds,
}

impl EditSnapshot {
    pub fn positions(&self) -> Vec<[i32; 3]> {
        self.edits.keys().copied().collect()
    }
}

impl Terrain for EditSnapshot {
    fn extent(&self) -> Bounds {
        self.extent
    }

    fn indexed_chunk(&self, position: [i32; 3]) -> Option<Arc<IndexedChunk>> {
        self.store.indexed_chunk(position)
    }

    fn is_unlit(&self, position: [i32; 3]) -> bool {
        self.unlit.contains(&position)
    }

    fn edited(&self, position: [i32; 3]) -> Option<Vec<MaterialId>> {
        let edit = self.edits.get(&position)?;
        let key = ChunkKey::fine(position);
        let mut voxels = match self.store.cooked(key) {
            Some(cooked) => cooked.voxels(),
            None if self.store.relit(key).is_some() => vec![MaterialId::AIR; CHUNK_VOLUME],
            None if builds_a_chunk(edit) => vec![MaterialId::AIR; CHUNK_VOLUME],
            None => return None,
        };
        for (cells, material) in edit.runs() {
            voxels[cells].fill(material);
        }
        Some(voxels)
    }
}
