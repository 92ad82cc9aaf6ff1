//! Moves the busy slots on, most urgent first and within the upload budget.

use std::sync::atomic::Ordering;

use glam::Vec3;
use lodestone_formats::{chunk::CHUNK_SIZE, world::ChunkKey};

use super::{Pace, VoxelWorld};
use crate::{
    Assets, Priority,
    voxel::{Viewpoint, select, tree::Shows},
};

/// How many chunks are worked on at once. The rest are not requested yet, so after a teleport
/// there is little to cancel.
const WINDOW: usize = 256;

/// A chunk out of view waits as if it were this many times as far away.
const OUT_OF_VIEW: f32 = 4.0;

/// The order of work: first by class, then by distance in the chunk's own cells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Urgency(Class, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// Shown, but without the mesh or the light of an edit.
    Edited,
    /// A coarse chunk that stands in for all below it.
    StandIn,
    Missing,
    /// Shown, but out of date. Those that have waited longest go first, so that near chunks do
    /// not starve far ones while a gain keeps changing.
    Stale {
        since: u64,
    },
}

impl Urgency {
    fn priority(self) -> Priority {
        // Steps of half a chunk, so that a moving camera seldom reorders the queue.
        let steps = (self.1 / 16).min(400) as i32;
        match self.0 {
            Class::Edited => Priority(950 - steps),
            Class::StandIn => Priority(500 - steps),
            Class::Missing => Priority(-steps),
            Class::Stale { .. } => Priority(-500 - steps),
        }
    }
}

impl VoxelWorld {
    /// Has the slots that a hot reload may have changed looked at.
    pub(super) fn follow_reloads(&mut self) {
        // Read before the slots are, so that a reload in between is seen at the next update.
        let reloads = self.assets.core.reloads.load(Ordering::Acquire);
        if std::mem::replace(&mut self.reloads, reloads) != reloads {
            self.busy.clone_from(&self.wanted);
        }
        self.busy.append(&mut self.failed);
    }

    /// Admits the chunks that an edit reshaped, once all are ready. True if it did.
    pub(super) fn admit_reshaped(&mut self, pace: Pace) -> bool {
        let slot = |node: usize| self.slots[node].as_ref();
        let has_work =
            |&it: &usize| slot(it).is_some_and(|s| s.has_work(&self.tree.nodes[it], &self.gains));
        self.reshaped.retain(has_work);
        let ready = self
            .reshaped
            .iter()
            .map(|&node| slot(node)?.ready_bytes(&self.tree.nodes[node]));
        let Some(bytes) = ready
            .sum::<Option<u64>>()
            .filter(|_| !self.reshaped.is_empty())
        else {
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

    /// Moves the most urgent slots on. True if a chunk was admitted.
    pub(super) fn work(&mut self, viewpoint: &Viewpoint, eye: Vec3, pace: Pace) -> bool {
        self.busy.sort_unstable();
        self.busy.dedup();
        let urgency = |place: usize| {
            let (slot, node) = (self.slots[place].as_ref()?, &self.tree.nodes[place]);
            let class = match slot.shows() {
                _ if !slot.has_work(node, &self.gains) => return None,
                Shows::Nothing if node.key.level == self.tree.coarsest.max(1) => Class::StandIn,
                Shows::Nothing => Class::Missing,
                _ if slot.awaits_edit => Class::Edited,
                _ => Class::Stale {
                    since: slot.gains_serial,
                },
            };
            Some((Urgency(class, cells_away(node.key, viewpoint, eye)), place))
        };
        let mut queue: Vec<_> = self.busy.iter().filter_map(|&it| urgency(it)).collect();
        queue.sort_unstable();

        let looked_at = std::mem::take(&mut self.busy);
        let (clock, mut admitted, mut has_budget) = (self.clock(), false, true);
        for (rank, (urgency, place)) in queue.into_iter().enumerate() {
            let (Some(slot), node) = (&mut self.slots[place], &self.tree.nodes[place]) else {
                continue;
            };
            slot.reprioritize(urgency.priority());
            if rank < WINDOW {
                slot.advance(&self.assets, node, &self.gains, clock, urgency.priority());
            }
            if let Some(bytes) = slot
                .ready_bytes(node)
                .filter(|_| !self.reshaped.contains(&place))
            {
                // After one refusal none is let through, or small far chunks would pass a large near one.
                has_budget = has_budget && claim(&self.assets, bytes, pace);
                if has_budget {
                    self.admit(place);
                    admitted = true;
                }
            }
            let slot = self.slots[place].as_ref();
            if slot.is_some_and(|slot| slot.has_work(&self.tree.nodes[place], &self.gains)) {
                self.busy.push(place);
            }
        }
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
        let fades = slot
            .resident
            .as_ref()
            .is_some_and(|it| it.fading().is_some());
        if fades && !self.fading.contains(&node) {
            self.fading.push(node);
        }
    }

    /// Moves the fades on. True if one ended.
    pub(super) fn end_fades(&mut self) -> bool {
        let (clock, count) = (self.clock(), self.fading.len());
        self.fading.retain(|&node| {
            let resident = self.slots[node]
                .as_mut()
                .and_then(|it| it.resident.as_mut());
            resident.is_some_and(|it| it.fade(clock))
        });
        self.fading.len() < count
    }
}

/// How far away a chunk counts as, in its own cells.
fn cells_away(key: ChunkKey, viewpoint: &Viewpoint, eye: Vec3) -> u32 {
    let (centre, half) = select::extent(key);
    let cells = select::distance(key, eye) / key.cell_size() as f32;
    match viewpoint.sees(centre - eye, half * 3f32.sqrt()) {
        true => cells as u32,
        false => (cells * OUT_OF_VIEW) as u32 + CHUNK_SIZE as u32,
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
    (assets.upload_budget_left()).saturating_add(assets.uploaded_bytes())
}

#[cfg(not(feature = "gpu"))]
fn upload_budget(_: &Assets) -> u64 {
    u64::MAX
}
