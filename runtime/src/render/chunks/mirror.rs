//! Keeps the pool equal to what a [`VoxelWorld`] says is resident.
//!
//! The world admits chunks within the upload budget, so whatever it lists is uploaded at once. The
//! two can never disagree about a chunk and leave a hole.

use glam::IVec3;
use lodestone_formats::world::ChunkKey;
use rustc_hash::FxHashMap;

use super::store::{Store, Stored};
use crate::{
    render::{KEPT_FRAMES, device::Gpu},
    voxel::VoxelWorld,
};

/// A run of quads of one chunk, with what culling needs.
#[derive(Clone, Copy)]
pub(super) struct Drawn {
    /// The lowest and highest corner, in voxels.
    pub extent: [IVec3; 2],
    pub page: usize,
    pub header: u32,
    /// As [`Stored::quads`].
    pub quads: [u32; 8],
}

struct Entry {
    key: ChunkKey,
    stored: Option<Stored>,
    listed: bool,
}

pub(super) struct Mirror {
    pub store: Store,
    /// The chunks to draw that have opaque quads, in the order of their keys.
    pub opaque: Vec<Drawn>,
    pub glass: Vec<Drawn>,
    by_serial: FxHashMap<u64, Entry>,
    revision: Option<u64>,
    frames_without_world: u32,
}

/// What one update did.
#[derive(Default)]
pub(super) struct Changes {
    /// Chunks that came, went or were replaced.
    pub keys: Vec<ChunkKey>,
    pub uploaded_bytes: u64,
}

impl Mirror {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            store: Store::new(gpu),
            opaque: Vec::new(),
            glass: Vec::new(),
            by_serial: FxHashMap::default(),
            revision: None,
            frames_without_world: 0,
        }
    }

    pub fn update(&mut self, gpu: &Gpu, world: Option<&VoxelWorld>) -> Changes {
        let mut changes = Changes::default();
        self.frames_without_world = match world {
            Some(_) => 0,
            None => self.frames_without_world.saturating_add(1),
        };
        // A game may draw something else, such as an inventory, between two frames of its world.
        if (1..=KEPT_FRAMES).contains(&self.frames_without_world) {
            return changes;
        }
        let revision = world.map(VoxelWorld::revision);
        if std::mem::replace(&mut self.revision, revision) == revision {
            return changes;
        }
        let resident = || world.into_iter().flat_map(VoxelWorld::resident);

        // Free first, so that what arrives can take the room of what it replaces.
        for chunk in resident() {
            if let Some(entry) = self.by_serial.get_mut(&chunk.serial()) {
                entry.listed = true;
                if let (Some(stored), None) = (&mut entry.stored, chunk.fading()) {
                    self.store.end_fade(stored);
                }
            }
        }
        let is_gone = |_: &u64, entry: &mut Entry| !std::mem::take(&mut entry.listed);
        for (_, entry) in self.by_serial.extract_if(is_gone) {
            changes.keys.push(entry.key);
            if let Some(stored) = &entry.stored {
                self.store.remove(stored);
            }
        }

        self.opaque.clear();
        self.glass.clear();
        for chunk in resident() {
            let entry = self.by_serial.entry(chunk.serial()).or_insert_with(|| {
                let key = chunk.key();
                changes.keys.push(key);
                changes.uploaded_bytes += chunk.upload_bytes();
                Entry {
                    key,
                    stored: self.store.insert(gpu, chunk),
                    listed: false,
                }
            });
            if let Some(stored) = entry.stored.as_ref().filter(|_| chunk.is_drawn()) {
                let drawn = |extent| Drawn {
                    extent,
                    page: stored.page,
                    header: stored.items.start,
                    quads: stored.quads,
                };
                self.opaque.extend(stored.opaque.map(drawn));
                self.glass.extend(stored.glass.map(drawn));
            }
        }
        self.store.trim();
        changes
    }
}
