//! What the streamer does for one chunk, and how urgent that is.

use glam::Vec3;
use lodestone_formats::{chunk::CHUNK_SIZE, world::ChunkKey};
use lodestone_voxel::Gains;

use super::VoxelWorld;
use crate::{
    Assets, Priority,
    assets::Pace,
    residency::tree::{NodeSlot, NodeWork, Shows, TreeStreamer},
    voxel::{
        Viewpoint, priority::WorldWork, resident::Clock, select, slot::ChunkSlot, tree::ChunkTree,
    },
};

/// A chunk out of view waits as if it were this many times as far away.
const OUT_OF_VIEW: f32 = 4.0;

/// The most corners whose fades an update blends itself, which takes about half a millisecond.
const BLENDED_CORNERS: usize = 1 << 15;

struct ChunkWork<'a> {
    assets: &'a Assets,
    tree: &'a ChunkTree,
    gains: &'a Gains,
    gains_serial: u64,
    clock: Clock,
    viewpoint: &'a Viewpoint,
    eye: Vec3,
    /// The nodes that wait to be admitted together.
    reshaped: &'a [usize],
    fading: &'a mut Vec<usize>,
    admitted_bytes: &'a mut u64,
    /// How many more corners it may blend.
    room: usize,
}

impl NodeWork<ChunkSlot> for ChunkWork<'_> {
    type Order = (WorldWork, u32);

    fn urgency(&self, node: usize, slot: &ChunkSlot) -> Option<(Self::Order, Priority)> {
        let node = &self.tree.nodes[node];
        let work = match slot.shows() {
            _ if !slot.has_work(node, self.gains) => return None,
            Shows::Nothing if node.key.level == self.tree.coarsest.max(1) => {
                WorldWork::StandInChunk
            }
            Shows::Nothing => WorldWork::MissingChunk,
            _ if slot.awaits_edit => WorldWork::EditedChunk,
            _ => WorldWork::StaleChunk { since: slot.gains_serial },
        };
        let cells = cells_away(node.key, self.viewpoint, self.eye);
        Some(((work, cells), work.priority_at(cells)))
    }

    fn advance(
        &mut self,
        index: usize,
        slot: &mut ChunkSlot,
        priority: Priority,
        may_start: bool,
    ) -> Option<u64> {
        let node = &self.tree.nodes[index];
        slot.reprioritize(priority);
        if may_start {
            slot.advance(self.assets, node, self.gains, self.clock, priority, &mut self.room);
        }
        slot.ready_bytes(node).filter(|_| !self.reshaped.contains(&index))
    }

    fn admit(&mut self, node: usize, slot: &mut ChunkSlot) {
        *self.admitted_bytes += slot.ready_bytes(&self.tree.nodes[node]).unwrap_or(0);
        slot.admit(self.clock);
        slot.gains_serial = self.gains_serial;
        let fades = slot.resident.as_ref().is_some_and(|chunk| chunk.fading().is_some());
        if fades && !self.fading.contains(&node) {
            self.fading.push(node);
        }
    }
}

impl VoxelWorld {
    /// Admits the chunks that an edit reshaped, once all are ready. Returns whether it did.
    pub(super) fn admit_reshaped(&mut self, viewpoint: &Viewpoint, eye: Vec3, pace: Pace) -> bool {
        let slot = |node: usize| self.streamer.slot(node);
        let has_work = |&node: &usize| {
            slot(node).is_some_and(|slot| slot.has_work(&self.tree.nodes[node], &self.gains))
        };
        self.reshaped.retain(has_work);
        let ready =
            self.reshaped.iter().map(|&node| slot(node)?.ready_bytes(&self.tree.nodes[node]));
        let Some(bytes) = ready.sum::<Option<u64>>().filter(|_| !self.reshaped.is_empty()) else {
            return false;
        };
        let (streamer, mut work) = self.chunk_work(viewpoint, eye);
        let nodes = work.reshaped;
        let admitted = streamer.admit_together(&mut work, nodes, bytes, pace);
        // If no frame can take them all, they come one by one.
        if admitted != Some(false) {
            self.reshaped.clear();
        }
        admitted == Some(true)
    }

    /// Advances the most urgent slots. Returns whether a chunk was admitted.
    pub(super) fn work(&mut self, viewpoint: &Viewpoint, eye: Vec3, pace: Pace) -> bool {
        let (streamer, mut work) = self.chunk_work(viewpoint, eye);
        let admitted = streamer.work(&mut work, pace);
        self.stats.pending = self.streamer.pending();
        admitted
    }

    /// Advances the fades. Returns whether one ended.
    pub(super) fn end_fades(&mut self) -> bool {
        let (clock, count) = (self.clock(), self.fading.len());
        self.fading.retain(|&node| {
            let resident = self.streamer.slot_mut(node).and_then(|slot| slot.resident.as_mut());
            resident.is_some_and(|chunk| chunk.fade(clock))
        });
        self.fading.len() < count
    }

    fn chunk_work<'a>(
        &'a mut self,
        viewpoint: &'a Viewpoint,
        eye: Vec3,
    ) -> (&'a mut TreeStreamer<ChunkSlot>, ChunkWork<'a>) {
        let work = ChunkWork {
            clock: self.clock(),
            assets: &self.assets,
            tree: &self.tree,
            gains: &self.gains,
            gains_serial: self.gains_serial,
            viewpoint,
            eye,
            reshaped: &self.reshaped,
            fading: &mut self.fading,
            admitted_bytes: &mut self.stats.admitted_bytes,
            room: BLENDED_CORNERS,
        };
        (&mut self.streamer, work)
    }
}

/// How far away a chunk counts as, in its own cells.
fn cells_away(key: ChunkKey, viewpoint: &Viewpoint, eye: Vec3) -> u32 {
    let (centre, half) = select::extent(key);
    let cells = select::distance(key, eye) / key.cell_size() as f32;
    if viewpoint.sees(centre - eye, half * 3f32.sqrt()) {
        cells as u32
    } else {
        (cells * OUT_OF_VIEW) as u32 + CHUNK_SIZE as u32
    }
}
