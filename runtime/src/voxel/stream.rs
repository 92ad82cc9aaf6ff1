//! The streamer: keeps the wanted chunks loaded, most urgent first.

use std::{fmt, sync::Arc};

use glam::Vec3;
use lodestone_formats::{
    chunk::CHUNK_SIZE,
    world::{ChunkKey, LightGroup},
};
use lodestone_voxel::Gains;

use super::{
    ResidentChunk, StreamSettings, Viewpoint, World,
    edit::{Editor, Version},
    resident::{Clock, next_serial},
    select,
    slot::Slot,
    tree::{Shows, Tree},
};
use crate::{Assets, Error, Handle, Priority};

/// How many chunks are worked on at once. The rest are not requested yet, so after a teleport
/// there is little to cancel.
const WINDOW: usize = 256;

/// How many idle chunks an update looks at for a hot reload.
const SCAN: usize = 192;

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
    /// Chunks that are yet to arrive, or to show a new gain, an edit or a recook.
    pub pending: usize,
    /// Chunks whose edits are yet to get their final light.
    pub pending_edits: usize,
    /// The bytes that the wanted chunks take once they are all resident.
    pub memory: u64,
    /// The bytes of the chunks that edits have relit. They are kept however far away they are.
    pub edit_memory: u64,
    /// The bytes that the last update gave the renderer to upload.
    pub admitted_bytes: u64,
}

/// A world whose chunks come and go around a camera.
pub struct VoxelWorld {
    pub(super) assets: Assets,
    handle: Handle<World>,
    world: Option<Arc<World>>,
    settings: StreamSettings,
    gains: Gains,
    pub(super) tree: Tree,
    pub(super) editor: Editor,
    /// By node; `None` unless it is wanted.
    slots: Vec<Option<Box<Slot>>>,
    /// The nodes that have a slot, sorted.
    wanted: Vec<usize>,
    /// The nodes that may have work, in any order and perhaps twice.
    busy: Vec<usize>,
    /// Nodes that an edit has given new meshes. They are admitted together, or a crack would show.
    reshaped: Vec<usize>,
    fading: Vec<usize>,
    /// Where the camera was, in voxels, when `wanted` was chosen.
    planned_at: Option<Vec3>,
    /// The assets' revision, and how many slots are yet to be looked at since it changed.
    scanned_for: u64,
    unscanned: usize,
    next_to_scan: usize,
    /// Counts updates, for fades.
    updates: u32,
    /// A serial from the last change of a gain.
    gains_serial: u64,
    revision: u64,
    stats: StreamStats,
}

/// Whether a step keeps to a frame's limits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    Frame,
    Blocking,
}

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
    /// Streams `world`, which need not have loaded yet. No chunk is requested before the first
    /// [`update`](Self::update).
    pub fn new(assets: &Assets, world: Handle<World>) -> Self {
        let mut new = Self {
            assets: assets.clone(),
            world: None,
            handle: world,
            settings: StreamSettings::default(),
            gains: Gains::default(),
            tree: Tree::default(),
            editor: Editor::default(),
            slots: Vec::new(),
            wanted: Vec::new(),
            busy: Vec::new(),
            reshaped: Vec::new(),
            fading: Vec::new(),
            planned_at: None,
            scanned_for: 0,
            unscanned: 0,
            next_to_scan: 0,
            updates: 0,
            gains_serial: 0,
            revision: next_serial(),
            stats: StreamStats::default(),
        };
        new.follow_recook();
        new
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
            self.busy.clone_from(&self.wanted);
            self.revision = next_serial();
            self.gains_serial = self.revision;
        }
    }

    /// Requests, admits and drops chunks. Call it once a frame, after [`Assets::update`].
    pub fn update(&mut self, viewpoint: Viewpoint) {
        self.stats.admitted_bytes = 0;
        self.updates = self.updates.wrapping_add(1);
        self.step(viewpoint, Pace::Frame);
    }

    /// Blocks until every wanted chunk is resident or has failed, and every edit has its final
    /// light. It ignores the upload budget, and skips fades.
    pub fn settle(&mut self, viewpoint: Viewpoint) {
        self.stats.admitted_bytes = 0;
        self.planned_at = None;
        loop {
            self.assets.settle();
            self.updates = self.updates.wrapping_add(u8::MAX.into());
            self.step(viewpoint, Pace::Blocking);
            if self.is_idle() {
                return;
            }
        }
    }

    /// Whether there is nothing to wait for: no chunk, no edit and no fade.
    pub fn is_settled(&self) -> bool {
        match self.world {
            Some(_) => self.planned_at.is_some() && self.is_idle(),
            None => self.handle.error().is_some(),
        }
    }

    /// The chunks that a renderer should hold, in an order that does not depend on timing.
    pub fn resident(&self) -> impl Iterator<Item = &ResidentChunk> {
        self.wanted
            .iter()
            .filter_map(|&node| self.resident_at(node))
    }

    /// Changes whenever the resident chunks, the gains or the world do. No two worlds share one.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Counts, as of the last update.
    pub fn stats(&self) -> StreamStats {
        self.stats
    }

    /// Why wanted chunks failed to load, and which materials of the edits the world lacks. A
    /// coarser level stands in for such a chunk where there is one, and such a material is black.
    pub fn errors(&self) -> impl Iterator<Item = Error> {
        let slots = self.wanted.iter().flat_map(|&node| &self.slots[node]);
        (slots.filter_map(|slot| slot.error())).chain(self.unknown_materials())
    }

    pub(super) fn resident_at(&self, node: usize) -> Option<&ResidentChunk> {
        self.slots.get(node)?.as_ref()?.resident.as_ref()
    }

    /// The time that fades are measured in.
    pub(crate) fn clock(&self) -> Clock {
        Clock {
            now: self.updates,
            fade: self.settings.fade_updates,
        }
    }

    fn is_idle(&self) -> bool {
        let edits_wait = self.settings.relight && !self.editor.is_idle();
        self.busy.is_empty() && self.fading.is_empty() && self.unscanned == 0 && !edits_wait
    }

    fn step(&mut self, viewpoint: Viewpoint, pace: Pace) {
        let mut changed = self.follow_recook();
        let Some(voxel_size) = self.world.as_ref().map(|it| it.descriptor().voxel_size) else {
            return;
        };
        let eye = viewpoint.position / voxel_size;
        let has_moved = |from: Vec3| from.distance(eye) >= REPLAN_DISTANCE;
        if eye.is_finite() && self.planned_at.is_none_or(has_moved) {
            changed |= self.plan(eye);
        }
        changed |= self.end_fades();
        changed |= self.admit_reshaped(pace);
        if self.settings.relight && self.reshaped.is_empty() {
            let versions = self.editor.update(&self.assets, &self.tree, eye);
            changed |= self.publish(versions);
        }
        self.scan(pace);
        changed |= self.work(&viewpoint, eye, pace);
        (self.stats.pending_edits, self.stats.edit_memory) = self.editor.stats();
        if changed {
            self.choose_drawn();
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
        let old = std::mem::replace(&mut self.tree, world.tree.clone());
        let mut old_slots = std::mem::take(&mut self.slots);
        old_slots.resize_with(old.nodes.len(), || None);
        self.wanted.clear();
        for (node, slot) in old.nodes.into_iter().zip(old_slots) {
            // An edited chunk is shown until the edits have been lit on the new world.
            let place = match node.edited.is_some() && node.key.level <= self.tree.coarsest {
                true => Some(self.tree.ensure(node.key)),
                false => self.tree.find(node.key),
            };
            let Some(place) = place else { continue };
            let new = &mut self.tree.nodes[place];
            new.edited = node.edited;
            if slot.is_some() && new.cooked.map(|it| it.id) == node.cooked.map(|it| it.id) {
                self.slots.resize_with(self.tree.nodes.len(), || None);
                self.slots[place] = slot;
                self.wanted.push(place);
            }
        }
        self.wanted.sort_unstable();
        self.busy.clone_from(&self.wanted);
        self.fading.clone_from(&self.wanted);
        self.reshaped.clear();
        // A recook may number the emitters differently, and a gain belongs to the name.
        if let Some(old) = &self.world {
            let before = std::mem::take(&mut self.gains);
            for (name, group) in world.light_groups() {
                let gain = old.light_group(name).map_or(1.0, |old| before.get(old));
                self.gains.set(group, gain);
            }
        }
        self.editor.restart(&self.assets, &world, &self.tree);
        self.world = Some(world);
        self.planned_at = None;
        true
    }

    /// Makes the slots match what is wanted at `eye`. True if what is drawn may have changed.
    fn plan(&mut self, eye: Vec3) -> bool {
        let voxel_size = (self.world.as_ref()).map_or(1.0, |it| it.descriptor().voxel_size);
        self.slots.resize_with(self.tree.nodes.len(), || None);
        let is_held = |node: usize| self.slots[node].is_some();
        let wanted = select::wanted(&self.tree, voxel_size, &self.settings, eye, is_held);
        let (mut changed, mut kept) = (false, wanted.iter().peekable());
        for &node in &self.wanted {
            while kept.next_if(|&&it| it < node).is_some() {}
            if kept.peek() != Some(&&node) {
                changed |= self.slots[node]
                    .take()
                    .is_some_and(|it| it.shows() != Shows::Nothing);
            }
        }
        (self.stats.wanted, self.stats.memory) = (0, 0);
        for &place in &wanted {
            let node = &self.tree.nodes[place];
            self.stats.wanted += usize::from(!node.is_air());
            self.stats.memory += node.memory_cost();
            if self.slots[place].is_none() {
                self.slots[place] = Some(Box::new(Slot::new(node)));
                self.busy.push(place);
                changed |= node.is_air();
            }
        }
        self.wanted = wanted;
        self.planned_at = Some(eye);
        changed
    }

    /// Hands the slots what the editor has made. True if what is drawn may have changed.
    fn publish(&mut self, mut versions: Vec<Version>) -> bool {
        versions.retain(|it| it.chunk.is_some() || self.tree.find(it.key).is_some());
        let count = self.tree.nodes.len();
        let nodes: Vec<_> = versions.iter().map(|it| self.tree.ensure(it.key)).collect();
        // New nodes get their slots while they are still air, so that no parent stands in for them.
        let eye = self.planned_at.filter(|_| self.tree.nodes.len() > count);
        let changed = eye.is_some_and(|eye| self.plan(eye));
        for (place, version) in nodes.into_iter().zip(versions) {
            let node = &mut self.tree.nodes[place];
            node.edited = version.chunk;
            if let Some(Some(slot)) = self.slots.get_mut(place) {
                self.busy.push(place);
                if slot.take_edit(node) {
                    self.reshaped.push(place);
                }
            }
        }
        changed
    }

    /// Looks for chunks that were hot reloaded, a few on each frame.
    fn scan(&mut self, pace: Pace) {
        // Read before the slots are, so that a reload in between is seen at the next update.
        let revision = self.assets.revision();
        if std::mem::replace(&mut self.scanned_for, revision) != revision {
            self.unscanned = self.wanted.len();
        }
        let count = match pace {
            Pace::Frame => self.unscanned.min(SCAN),
            Pace::Blocking => self.unscanned,
        };
        self.unscanned -= count;
        let (before, after) = (self.wanted).split_at(self.next_to_scan.min(self.wanted.len()));
        for &node in after.iter().chain(before).take(count) {
            let slot = self.slots[node].as_ref();
            if slot.is_some_and(|slot| slot.has_work(&self.tree.nodes[node], &self.gains)) {
                self.busy.push(node);
            }
        }
        self.next_to_scan = (before.len() + count) % self.wanted.len().max(1);
    }

    /// Admits the chunks that an edit reshaped, once all are ready. True if it did.
    fn admit_reshaped(&mut self, pace: Pace) -> bool {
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
    fn work(&mut self, viewpoint: &Viewpoint, eye: Vec3, pace: Pace) -> bool {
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

        self.busy.clear();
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
        let fades = slot
            .resident
            .as_ref()
            .is_some_and(|it| it.fading().is_some());
        if fades && !self.fading.contains(&node) {
            self.fading.push(node);
        }
    }

    /// Moves the fades on. True if one ended.
    fn end_fades(&mut self) -> bool {
        let (clock, count) = (self.clock(), self.fading.len());
        self.fading.retain(|&node| {
            let resident = self.slots[node]
                .as_mut()
                .and_then(|it| it.resident.as_mut());
            resident.is_some_and(|it| it.fade(clock))
        });
        self.fading.len() < count
    }

    fn choose_drawn(&mut self) {
        let slot = |node| self.slots.get(node).and_then(Option::as_ref);
        let drawn = (self.tree).drawn(|node| slot(node).map_or(Shows::Unwanted, |it| it.shows()));
        self.stats.resident = 0;
        for (nodes, is_drawn) in [(&self.wanted, false), (&drawn, true)] {
            for &node in nodes {
                if let Some(resident) = self.slots[node]
                    .as_mut()
                    .and_then(|it| it.resident.as_mut())
                {
                    resident.drawn = is_drawn;
                    self.stats.resident += usize::from(!is_drawn);
                }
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
