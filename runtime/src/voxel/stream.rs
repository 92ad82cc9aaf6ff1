//! The streamer: keeps the wanted chunks loaded, most urgent first.

use std::{collections::BTreeMap, fmt, sync::Arc};

use glam::Vec3;
use lodestone_formats::{
    chunk::{CHUNK_SIZE, Chunk},
    world::{ChunkKey, LightGroup},
};
use lodestone_voxel::Gains;

use super::{
    ResidentChunk, StreamSettings, Viewpoint, World, select,
    slot::{Slot, next_serial},
};
use crate::{Assets, Error, Handle, Priority};

/// How many chunks are worked on at once. The rest are not requested yet, so after a teleport
/// there is little to cancel.
const WINDOW: usize = 256;

/// The wanted set is worked out again when the camera has moved this many voxels.
const REPLAN_DISTANCE: f32 = 4.0;

/// A chunk out of view waits as if it were this many times as far away.
const OUT_OF_VIEW: f32 = 4.0;

/// Counts of a [`VoxelWorld`]'s chunks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamStats {
    /// Chunks that should be loaded.
    pub wanted: usize,
    /// Chunks that can be drawn and queried.
    pub resident: usize,
    /// Chunks that are yet to arrive, or to show a new gain or a recook.
    pub pending: usize,
    /// The bytes that the wanted chunks take once they are all resident.
    pub memory: u64,
    /// The bytes that the last update gave the renderer to upload.
    pub admitted_bytes: u64,
}

/// A world whose chunks come and go around a camera.
pub struct VoxelWorld {
    assets: Assets,
    handle: Handle<World>,
    world: Option<Arc<World>>,
    settings: StreamSettings,
    gains: Gains,
    /// By place in the world's list of chunks.
    slots: BTreeMap<usize, Slot>,
    /// Where the camera was, in voxels, when `slots` was chosen.
    planned_at: Option<Vec3>,
    /// The assets' revision when it was last seen that no slot had work.
    idle_at: Option<u64>,
    /// A serial from the last change of a gain.
    gains_serial: u64,
    revision: u64,
    stats: StreamStats,
}

/// The order of work: first by class, then by distance in the chunk's own cells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Urgency(Class, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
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
            Class::StandIn => Priority(500 - steps),
            Class::Missing => Priority(-steps),
            Class::Stale { .. } => Priority(-500 - steps),
        }
    }
}

impl VoxelWorld {
    /// Streams `world`, which need not have loaded yet. No chunk is requested before the first
    /// [`update`](Self::update).
    pub fn new(assets: &Assets, world: Handle<World>) -> Self {
        Self {
            assets: assets.clone(),
            world: world.get(),
            handle: world,
            settings: StreamSettings::default(),
            gains: Gains::default(),
            slots: BTreeMap::new(),
            planned_at: None,
            idle_at: None,
            gains_serial: 0,
            revision: next_serial(),
            stats: StreamStats::default(),
        }
    }

    /// The world's handle, which tells why it failed to load.
    pub fn handle(&self) -> &Handle<World> {
        &self.handle
    }

    /// The world that the resident chunks belong to, once it has loaded.
    pub fn world(&self) -> Option<&Arc<World>> {
        self.world.as_ref()
    }

    /// How much is kept loaded.
    pub fn settings(&self) -> &StreamSettings {
        &self.settings
    }

    /// Changes the settings, from the next update on.
    pub fn settings_mut(&mut self) -> &mut StreamSettings {
        self.planned_at = None;
        &mut self.settings
    }

    /// The brightness of each light group.
    pub fn gains(&self) -> &Gains {
        &self.gains
    }

    /// Scales a light, where 1 is as it was authored. Find its group with [`World::light_group`].
    ///
    /// The chunks that it reaches are mixed again on workers, and keep their old light until then.
    pub fn set_gain(&mut self, group: LightGroup, gain: f32) {
        let before = self.gains;
        self.gains.set(group, gain);
        if self.gains != before {
            self.idle_at = None;
            self.revision = next_serial();
            self.gains_serial = self.revision;
        }
    }

    /// Requests, admits and drops chunks. Call it once a frame, after [`Assets::update`].
    pub fn update(&mut self, viewpoint: Viewpoint) {
        self.stats.admitted_bytes = 0;
        self.step(viewpoint, claim_upload);
    }

    /// Blocks until every wanted chunk is resident or has failed, whatever the upload budget.
    pub fn settle(&mut self, viewpoint: Viewpoint) {
        self.stats.admitted_bytes = 0;
        self.planned_at = None;
        loop {
            self.assets.settle();
            self.step(viewpoint, |_, _| true);
            if self.stats.pending == 0 {
                return;
            }
        }
    }

    /// Whether the last update left nothing to wait for.
    pub fn is_settled(&self) -> bool {
        match self.world {
            Some(_) => self.planned_at.is_some() && self.idle_at.is_some(),
            None => self.handle.error().is_some(),
        }
    }

    /// The chunks that a renderer should hold, sorted by key.
    pub fn resident(&self) -> impl Iterator<Item = &ResidentChunk> {
        self.slots.values().flat_map(|slot| &slot.resident)
    }

    /// Changes whenever the resident chunks, the gains or the world do. No two worlds share one.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Counts, as of the last update.
    pub fn stats(&self) -> StreamStats {
        self.stats
    }

    /// Why wanted chunks failed to load. A coarser level stands in for them where there is one.
    pub fn errors(&self) -> impl Iterator<Item = Error> {
        self.slots.values().filter_map(Slot::error)
    }

    /// The resident chunk at a place in the world's list.
    pub(super) fn chunk_at(&self, index: usize) -> Option<&Chunk> {
        Some(self.slots.get(&index)?.resident.as_ref()?.chunk())
    }

    fn step(&mut self, viewpoint: Viewpoint, claim: impl Fn(&Assets, u64) -> bool) {
        let mut changed = self.follow_recook();
        let Some(world) = self.world.clone() else {
            return;
        };
        let eye = viewpoint.position / world.descriptor().voxel_size;
        let has_moved = |from: Vec3| from.distance(eye) >= REPLAN_DISTANCE;
        if eye.is_finite() && self.planned_at.is_none_or(has_moved) {
            changed |= self.plan(&world, eye);
        }
        // Read before the slots are, so that a reload in between is seen at the next update.
        let assets_revision = self.assets.revision();
        if self.idle_at != Some(assets_revision) {
            changed |= self.work(&world, &viewpoint, eye, claim);
            self.idle_at = (self.stats.pending == 0).then_some(assets_revision);
        }
        if changed {
            self.choose_drawn(&world);
            self.stats.resident = self.resident().count();
            self.revision = next_serial();
        }
    }

    /// Takes up a newly loaded world, keeping the chunks that it still has. True if there was one.
    fn follow_recook(&mut self) -> bool {
        let is_new =
            |world: &Arc<World>| self.world.as_ref().is_none_or(|w| !Arc::ptr_eq(w, world));
        let Some(world) = self.handle.get().filter(is_new) else {
            return false;
        };
        let slots = std::mem::take(&mut self.slots).into_values();
        self.slots = slots
            .filter_map(|mut slot| {
                let index = world.index_of(slot.entry.key)?;
                let old = std::mem::replace(&mut slot.entry, world.descriptor().chunks[index]);
                (old.id == slot.entry.id).then_some((index, slot))
            })
            .collect();
        // A recook may number the emitters differently, and a gain belongs to the name.
        if let Some(old) = &self.world {
            let before = std::mem::take(&mut self.gains);
            for (name, group) in world.light_groups() {
                let gain = old.light_group(name).map_or(1.0, |old| before.get(old));
                self.gains.set(group, gain);
            }
        }
        self.world = Some(world);
        self.planned_at = None;
        true
    }

    /// Makes the slots match what is wanted at `eye`. True if a resident chunk was dropped.
    fn plan(&mut self, world: &World, eye: Vec3) -> bool {
        let is_held = |index| self.slots.contains_key(&index);
        let wanted = select::wanted(world, &self.settings, eye, is_held);
        let chunks = &world.descriptor().chunks;
        let mut old = std::mem::take(&mut self.slots);
        let mut slot = |index| {
            old.remove(&index)
                .unwrap_or_else(|| Slot::new(chunks[index]))
        };
        self.slots = wanted.iter().map(|&index| (index, slot(index))).collect();
        self.stats.wanted = wanted.len();
        self.stats.memory = (wanted.iter().map(|&i| select::memory_cost(&chunks[i]))).sum();
        self.planned_at = Some(eye);
        self.idle_at = None;
        old.values().any(|slot| slot.resident.is_some())
    }

    /// Moves the most urgent slots on. True if a chunk was admitted.
    fn work(
        &mut self,
        world: &World,
        viewpoint: &Viewpoint,
        eye: Vec3,
        claim: impl Fn(&Assets, u64) -> bool,
    ) -> bool {
        let mut queue: Vec<_> = (self.slots.iter_mut())
            .filter(|(_, slot)| slot.has_work(&self.gains))
            .map(|(&index, slot)| {
                let key = slot.entry.key;
                let class = match &slot.resident {
                    Some(_) => Class::Stale {
                        since: slot.gains_serial,
                    },
                    None if key.level > 0 && world.tree.is_root(index) => Class::StandIn,
                    None => Class::Missing,
                };
                (Urgency(class, cells_away(key, viewpoint, eye)), slot)
            })
            .collect();
        queue.sort_unstable_by_key(|(urgency, slot)| (*urgency, slot.entry.key));

        self.stats.pending = queue.len();
        let (mut admitted, mut has_budget) = (false, true);
        for (rank, (urgency, slot)) in queue.into_iter().enumerate() {
            slot.reprioritize(urgency.priority());
            if rank < WINDOW {
                slot.advance(&self.assets, &self.gains, urgency.priority());
            }
            let Some(bytes) = slot.ready_bytes() else {
                continue;
            };
            // After one refusal none is let through, or small far chunks would pass a large near one.
            has_budget = has_budget && (bytes == 0 || claim(&self.assets, bytes));
            if has_budget {
                slot.admit();
                slot.gains_serial = self.gains_serial;
                self.stats.admitted_bytes += bytes;
                self.stats.pending -= usize::from(!slot.has_work(&self.gains));
                admitted = true;
            }
        }
        admitted
    }

    fn choose_drawn(&mut self, world: &World) {
        let drawn = world.tree.drawn(|index| self.chunk_at(index).is_some());
        for (index, slot) in &mut self.slots {
            if let Some(resident) = &mut slot.resident {
                resident.drawn = drawn.binary_search(index).is_ok();
            }
        }
    }
}

impl fmt::Debug for VoxelWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VoxelWorld")
            .field("name", &self.handle.name())
            .field("stats", &self.stats)
            .finish_non_exhaustive()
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
fn claim_upload(assets: &Assets, bytes: u64) -> bool {
    assets.claim_upload(bytes)
}

#[cfg(not(feature = "gpu"))]
fn claim_upload(_: &Assets, _: u64) -> bool {
    true
}
