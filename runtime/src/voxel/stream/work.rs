//! Advances the slots that have work, most urgent first and within the upload budget.

use std::sync::atomic::Ordering;

use glam::Vec3;
use lodestone_formats::{chunk::CHUNK_SIZE, world::ChunkKey};

use super::{Pace, VoxelWorld};
use crate::{
    Assets,
    voxel::{Viewpoint, priority::WorldWork, select, tree::Shows},
};

/// How many chunks are worked on at once. The rest are not requested yet, so after a teleport
/// there is little to cancel.
const WINDOW: usize = 256;

/// A chunk out of view waits as if it were this many times as far away.
const OUT_OF_VIEW: f32 = 4.0;

impl VoxelWorld {
    /// Marks the slots as busy that a hot reload may have changed or repaired.
    pub(super) fn follow_reloads(&mut self) {
        // Read before the slots are, so that a reload in between is seen at the next update.
        let reloads = self.assets.core.reloads.load(Ordering::Acquire);
        if std::mem::replace(&mut self.reloads, reloads) != reloads {
            self.busy.clone_from(&self.wanted);
        }
        self.busy.append(&mut self.failed);
    }

    /// Admits the chunks that an edit reshaped, once all are ready. Returns whether it did.
    pub(super) fn admit_reshaped(&mut self, pace: Pace) -> bool {
        let slot = |node: usize| self.slots[node].as_ref();
        let has_work = |&node: &usize| {
            slot(node).is_some_and(|s| s.has_work(&self.tree.nodes[node], &self.gains))
        };
        self.reshaped.retain(has_work);
        let ready =
            self.reshaped.iter().map(|&node| slot(node)?.ready_bytes(&self.tree.nodes[node]));
        let Some(bytes) = ready.sum::<Option<u64>>().filter(|_| !self.reshaped.is_empty()) else {
            return false;
        };
        if pace == Pace::Frame && bytes > upload_budget(&self.assets) {
            // No frame can take them all, so they come one by one.
            self.reshaped.clear();
            return false;
        }
        if !claim(&self.assets, bytes, pace) {
            return false;
        }
        for node in std::mem::take(&mut self.reshaped) {
            self.admit(node);
        }
        true
    }

    /// Advances the most urgent slots. Returns whether a chunk was admitted.
    pub(super) fn work(&mut self, viewpoint: &Viewpoint, eye: Vec3, pace: Pace) -> bool {
        // Order the busy slots by their kind of work, and then by distance.
        self.busy.sort_unstable();
        self.busy.dedup();
        let urgency = |index: usize| {
            let (slot, node) = (self.slots[index].as_ref()?, &self.tree.nodes[index]);
            let work = match slot.shows() {
                _ if !slot.has_work(node, &self.gains) => return None,
                Shows::Nothing if node.key.level == self.tree.coarsest.max(1) => {
                    WorldWork::StandInChunk
                }
                Shows::Nothing => WorldWork::MissingChunk,
                _ if slot.awaits_edit => WorldWork::EditedChunk,
                _ => WorldWork::StaleChunk { since: slot.gains_serial },
            };
            Some((work, cells_away(node.key, viewpoint, eye), index))
        };
        let mut queue: Vec<_> = self.busy.iter().filter_map(|&node| urgency(node)).collect();
        queue.sort_unstable();

        // Start work on the first few, and admit those that are ready while the budget lasts.
        let looked_at = std::mem::take(&mut self.busy);
        let (clock, mut admitted, mut has_budget) = (self.clock(), false, true);
        for (rank, (work, cells, index)) in queue.into_iter().enumerate() {
            let (Some(slot), node) = (&mut self.slots[index], &self.tree.nodes[index]) else {
                continue;
            };
            let priority = work.priority_at(cells);
            slot.reprioritize(priority);
            if rank < WINDOW {
                slot.advance(&self.assets, node, &self.gains, clock, priority);
            }
            if let Some(bytes) = slot.ready_bytes(node).filter(|_| !self.reshaped.contains(&index))
            {
                // After one refusal none is let through, or small far chunks would pass a large near one.
                has_budget = has_budget && claim(&self.assets, bytes, pace);
                if has_budget {
                    self.admit(index);
                    admitted = true;
                }
            }
            let slot = self.slots[index].as_ref();
            if slot.is_some_and(|slot| slot.has_work(&self.tree.nodes[index], &self.gains)) {
                self.busy.push(index);
            }
        }
        // A slot that shows nothing and has no work left has failed.
        self.busy.sort_unstable();
        let has_failed = |node: &usize| {
            self.shows[*node] == Shows::Nothing && self.busy.binary_search(node).is_err()
        };
        self.failed.extend(looked_at.into_iter().filter(has_failed));
        self.stats.pending = self.busy.len();
        admitted
    }

    fn admit(&mut self, node: usize) {
        let clock = self.clock();
        let Some(slot) = &mut self.slots[node] else {
            return;
        };
        self.stats.admitted_bytes += slot.ready_bytes(&self.tree.nodes[node]).unwrap_or(0);
        slot.admit(clock);
        slot.gains_serial = self.gains_serial;
        (self.shows[node], self.drawn[node]) = (slot.shows(), false);
        let fades = slot.resident.as_ref().is_some_and(|chunk| chunk.fading().is_some());
        if fades && !self.fading.contains(&node) {
            self.fading.push(node);
        }
    }

    /// Advances the fades. Returns whether one ended.
    pub(super) fn end_fades(&mut self) -> bool {
        let (clock, count) = (self.clock(), self.fading.len());
        self.fading.retain(|&node| {
            let resident = self.slots[node].as_mut().and_then(|slot| slot.resident.as_mut());
            resident.is_some_and(|chunk| chunk.fade(clock))
        });
        self.fading.len() < count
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

#[cfg(feature = "gpu")]
fn claim(assets: &Assets, bytes: u64, pace: Pace) -> bool {
    bytes == 0 || pace == Pace::Blocking || assets.claim_upload(bytes)
}

#[cfg(not(feature = "gpu"))]
fn claim(_: &Assets, _: u64, _: Pace) -> bool {
    true
}

/// The bytes that a whole frame may upload.
#[cfg(feature = "gpu")]
fn upload_budget(assets: &Assets) -> u64 {
    assets.upload_budget_left().saturating_add(assets.uploaded_bytes())
}

#[cfg(not(feature = "gpu"))]
fn upload_budget(_: &Assets) -> u64 {
    u64::MAX
}
