//! The states of one wanted chunk: it is requested, loaded, has its light mixed, and becomes
//! resident.

use std::sync::Arc;

use lodestone_formats::chunk::Chunk;
use lodestone_voxel::Gains;

use super::{
    ChunkState, ResidentChunk,
    resident::{ChunkContent, Clock, Mixing, Premixed},
    tree::TreeNode,
};
use crate::{
    Assets, Error, Handle, Priority,
    residency::tree::{NodeSlot, Shows},
};

/// A node that is wanted. Dropping it cancels whatever is under way.
#[derive(Debug)]
pub(super) struct ChunkSlot {
    request: Option<(Handle<Chunk>, Priority)>,
    /// The version that will replace `resident` once its light is mixed.
    next: Option<Mixing>,
    /// What came with the last edit, until `next` is started.
    pub premixed: Option<Premixed>,
    pub resident: Option<ResidentChunk>,
    /// Whether the node was air when it was last shown, so that nothing need stand in for it.
    was_air: bool,
    /// Whether an edit has changed the node since it was last admitted.
    pub awaits_edit: bool,
    /// The last change of a gain before `resident` was admitted.
    pub gains_serial: u64,
}

impl NodeSlot for ChunkSlot {
    fn shows(&self) -> Shows {
        match (&self.resident, self.was_air) {
            (Some(_), _) => Shows::Content,
            (None, true) => Shows::Empty,
            (None, false) => Shows::Nothing,
        }
    }
}

impl ChunkSlot {
    pub fn new(node: &TreeNode) -> Self {
        Self {
            request: None,
            next: None,
            premixed: None,
            resident: None,
            was_air: node.is_air(),
            awaits_edit: false,
            gains_serial: 0,
        }
    }

    pub fn error(&self) -> Option<Error> {
        self.request.as_ref()?.0.error()
    }

    fn cooked(&self) -> Option<Arc<Chunk>> {
        self.request.as_ref()?.0.get()
    }

    /// Whether it is still to be loaded, or shows an old cook, an old edit or old gains.
    pub fn has_work(&self, node: &TreeNode, gains: &Gains) -> bool {
        let cooked = self.cooked();
        if self.next.is_some() {
            return true;
        }
        if node.cooked.is_some() && cooked.is_none() {
            return self.error().is_none();
        }
        let newest = node.edited.as_ref().map(|(chunk, _)| chunk).or(cooked.as_ref());
        let address = |chunk: &Option<Arc<Chunk>>| chunk.as_ref().map(Arc::as_ptr);
        match (newest, &self.resident) {
            (Some(newest), Some(shown)) => {
                !shown.shows(newest, gains) || address(&shown.cooked) != address(&cooked)
            }
            (newest, shown) => newest.is_some() || shown.is_some(),
        }
    }

    /// Drops what is under way, since an edit has changed `node`. Returns whether the chunk is shown with
    /// other quads than it has now.
    pub fn take_edit(&mut self, node: &TreeNode) -> bool {
        self.next = None;
        let cooked = self.cooked();
        let newest = node.edited.as_ref().map(|(chunk, _)| chunk).or(cooked.as_ref());
        let shown = self.resident.as_ref().map(ResidentChunk::chunk);
        self.awaits_edit = newest.map(Arc::as_ptr) != shown.map(std::ptr::from_ref);
        let quads =
            [newest.map(Arc::as_ref), shown].map(|chunk| chunk.map_or(&[][..], Chunk::quads));
        self.shows() != Shows::Nothing && quads[0] != quads[1]
    }

    /// Moves a load that is under way to its new place in the queue.
    pub fn reprioritize(&mut self, priority: Priority) {
        if let Some((handle, old)) = &mut self.request
            && *old != priority
            && !handle.is_ready()
        {
            handle.set_priority(priority);
            *old = priority;
        }
    }

    /// Requests the chunk or, once it is loaded, has its light mixed.
    ///
    /// A mix under way is left to finish even if the gains have moved on. Otherwise a light that
    /// changes on every frame would never be seen to change. `room` is that of [`Premixed::mixed`].
    pub fn advance(
        &mut self,
        assets: &Assets,
        node: &TreeNode,
        gains: &Gains,
        clock: Clock,
        priority: Priority,
        room: &mut usize,
    ) {
        if let (Some(entry), None) = (node.cooked, &self.request) {
            let handle = assets.load_with_priority(entry.id, priority);
            // Hysteresis does the grace period's job, and does it within the memory budget.
            handle.skip_grace();
            self.request = Some((handle, priority));
        }
        let cooked = self.cooked();
        if self.next.is_some() || (node.cooked.is_some() && cooked.is_none()) {
            return;
        }
        let unedited = || Some((cooked.clone()?, ChunkState::Cooked));
        let Some((chunk, state)) = node.edited.clone().or_else(unedited) else {
            return;
        };
        let content = ChunkContent { key: node.key, chunk, state, gains: *gains };
        let fades = |old: &&ResidentChunk| {
            clock.fade > 0 && old.is_drawn() && (self.awaits_edit || old.fading().is_some())
        };
        let old = self.resident.as_ref().filter(fades);
        self.next =
            Some(match self.premixed.take().and_then(|own| own.mixed(&content, old, room)) {
                Some(mixed) => Mixing::done(content, cooked, mixed),
                None => Mixing::start(assets, content, cooked, old, priority),
            });
    }

    /// The bytes that the renderer will upload, if a new version of `node` is ready for it.
    pub fn ready_bytes(&self, node: &TreeNode) -> Option<u64> {
        match &self.next {
            Some(next) => next.ready_bytes(),
            None => node.is_air().then_some(0),
        }
    }

    /// Replaces what is shown with the version that [`ChunkSlot::ready_bytes`] reported.
    pub fn admit(&mut self, clock: Clock) {
        self.resident = self.next.take().and_then(|next| next.finish(clock));
        (self.was_air, self.awaits_edit) = (self.resident.is_none(), false);
    }
}
