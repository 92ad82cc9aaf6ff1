//! One wanted chunk's way to the screen: requested, loaded, mixed, resident.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering},
};

use lodestone_formats::{
    chunk::{Chunk, Corner},
    world::{ChunkEntry, ChunkKey, LightGroup},
};
use lodestone_voxel::{Gains, corner_light};

use crate::{Assets, Error, Handle, Priority};

/// A number that is greater than any given before in this process.
pub(super) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A chunk that is ready to draw and to query.
#[derive(Debug)]
pub struct ResidentChunk {
    serial: u64,
    key: ChunkKey,
    chunk: Arc<Chunk>,
    gains: Gains,
    corners: Arc<OnceLock<Vec<Corner>>>,
    pub(super) drawn: bool,
}

impl ResidentChunk {
    /// Names this version of the chunk's data within the process. A new gain or a recook gives
    /// a new serial.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Its level and place.
    pub fn key(&self) -> ChunkKey {
        self.key
    }

    /// False while another level shows this space.
    pub fn is_drawn(&self) -> bool {
        self.drawn
    }

    /// Its quads and voxels.
    pub fn chunk(&self) -> &Chunk {
        &self.chunk
    }

    /// The light at the corners of its opaque quads, with the gains applied.
    pub fn corners(&self) -> &[Corner] {
        self.corners.get().map_or(&[], Vec::as_slice)
    }

    /// Starts mixing `chunk`'s light on a worker. Dropping the result cancels that.
    fn mix(
        key: ChunkKey,
        chunk: Arc<Chunk>,
        gains: Gains,
        assets: &Assets,
        priority: Priority,
    ) -> Self {
        let corners = Arc::new(OnceLock::new());
        if chunk.corner_count() == 0 {
            corners.get_or_init(Vec::new);
        } else {
            let (corners, chunk) = (Arc::downgrade(&corners), Arc::downgrade(&chunk));
            assets.spawn(priority, move || {
                if let (Some(corners), Some(chunk)) = (corners.upgrade(), chunk.upgrade()) {
                    corners.get_or_init(|| corner_light(&chunk, &gains));
                }
            });
        }
        Self {
            serial: next_serial(),
            key,
            chunk,
            gains,
            corners,
            drawn: false,
        }
    }

    fn is_lit_by(&self, gains: &Gains) -> bool {
        let agrees = |group| self.gains.get(group) == gains.get(group);
        self.gains == *gains
            || LightGroup::all().all(|group| agrees(group) || self.chunk.light(group).is_empty())
    }
}

/// A chunk that is wanted. Dropping it cancels whatever is under way.
#[derive(Debug)]
pub(super) struct Slot {
    pub entry: ChunkEntry,
    request: Option<(Handle<Chunk>, Priority)>,
    /// The version that will replace `resident` once its light is mixed.
    next: Option<ResidentChunk>,
    pub resident: Option<ResidentChunk>,
    /// The last change of a gain before `resident` was admitted.
    pub gains_serial: u64,
}

impl Slot {
    pub fn new(entry: ChunkEntry) -> Self {
        Self {
            entry,
            request: None,
            next: None,
            resident: None,
            gains_serial: 0,
        }
    }

    pub fn error(&self) -> Option<Error> {
        self.request.as_ref()?.0.error()
    }

    /// Whether it is still to be loaded, or shows an old cook or old gains.
    pub fn has_work(&self, gains: &Gains) -> bool {
        let Some((handle, _)) = &self.request else {
            return true;
        };
        match (handle.get(), &self.resident) {
            _ if self.next.is_some() => true,
            (Some(chunk), Some(shown)) => {
                !Arc::ptr_eq(&chunk, &shown.chunk) || !shown.is_lit_by(gains)
            }
            (Some(_), None) => true,
            (None, _) => handle.error().is_none(),
        }
    }

    /// Moves a load that is under way to its new place in the queue.
    pub fn reprioritize(&mut self, priority: Priority) {
        if let Some((handle, old)) = &mut self.request
            && *old != priority
        {
            handle.set_priority(priority);
            *old = priority;
        }
    }

    /// Requests the chunk or, once it is loaded, has its light mixed.
    ///
    /// A mix under way is left to finish even if the gains have moved on. Otherwise a light that
    /// changes on every frame would never be seen to change.
    pub fn advance(&mut self, assets: &Assets, gains: &Gains, priority: Priority) {
        let (handle, _) = self.request.get_or_insert_with(|| {
            let handle = assets.load_with_priority(self.entry.id, priority);
            // Hysteresis does the grace period's job, and does it within the memory budget.
            handle.skip_grace();
            (handle, priority)
        });
        if self.next.is_none()
            && let Some(chunk) = handle.get()
        {
            let key = self.entry.key;
            self.next = Some(ResidentChunk::mix(key, chunk, *gains, assets, priority));
        }
    }

    /// The bytes that the renderer will upload, if a new version is ready for it.
    pub fn ready_bytes(&self) -> Option<u64> {
        let next = self.next.as_ref()?;
        next.corners.get().map(|_| next.chunk.gpu_bytes() as u64)
    }

    /// Replaces what is shown with the version that [`Slot::ready_bytes`] reported.
    pub fn admit(&mut self) {
        self.resident = self.next.take();
    }
}
