//! The streamer: keeps the wanted chunks loaded, most urgent first.

mod editing;
mod plan;
mod work;

use std::{fmt, sync::Arc};

use glam::Vec3;
use lodestone_formats::world::{LightGroup, MaterialId};
use lodestone_voxel::Gains;

pub use self::editing::EditError;
use super::{
    ResidentChunk, StreamSettings, Viewpoint, World,
    edit::Editor,
    resident::{Clock, next_serial},
    settings::ParallelView,
    slot::ChunkSlot,
    tree::ChunkTree,
};
use crate::{
    Assets, Error, ErrorKind, Handle, Progress, Result, Scene,
    assets::Pace,
    residency::tree::{Shows, Tree, TreeStreamer},
};

/// The wanted set is worked out again when the camera has moved this many voxels.
const REPLAN_DISTANCE: f32 = 4.0;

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
    /// How many times the device has given edits their final light, since the world was last loaded
    /// or cleared of edits.
    pub gpu_relights: u64,
    /// The bytes that the wanted chunks take once they are all resident.
    pub memory: u64,
    /// The bytes of the chunks that edits have relit. They count against the memory budget.
    pub edit_memory: u64,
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
    pub(super) tree: ChunkTree,
    editor: Editor,
    streamer: TreeStreamer<ChunkSlot>,
    /// Nodes that an edit has given new meshes. They are admitted together, or a crack would show.
    reshaped: Vec<usize>,
    fading: Vec<usize>,
    /// Where the camera was, in voxels, when the wanted chunks were chosen.
    planned_at: Option<Vec3>,
    parallel_view: Option<ParallelView>,
    /// Counts updates, for fades.
    updates: u32,
    /// A serial from the last change of a gain.
    gains_serial: u64,
    revision: u64,
    stats: StreamStats,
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
            tree: ChunkTree::default(),
            editor: Editor::default(),
            streamer: TreeStreamer::new(assets),
            reshaped: Vec::new(),
            fading: Vec::new(),
            planned_at: None,
            parallel_view: None,
            updates: 0,
            gains_serial: 0,
            revision: next_serial(),
            stats: StreamStats::default(),
        };
        new.follow_recook();
        new
    }

    /// Streams the world that a scene stands in. It fails unless the scene is ready and has one.
    ///
    /// It follows recooks of that world, but not a scene that is reloaded to name another.
    pub fn of_scene(assets: &Assets, scene: &Handle<Scene>) -> Result<Self> {
        let world = scene.try_get()?.world().and_then(|world| world.typed());
        let lacks =
            || Error::new(ErrorKind::NotFound, "it names no `world`").of_asset(scene.name());
        Ok(Self::new(assets, world.ok_or_else(lacks)?))
    }

    /// The world's handle, which tells why it failed to load.
    pub fn handle(&self) -> &Handle<World> {
        &self.handle
    }

    /// The world that the resident chunks belong to, once it has loaded.
    pub fn world(&self) -> Option<&Arc<World>> {
        self.world.as_ref()
    }

    /// The material called `name`, for edits. `None` if there is none, or the world has not loaded.
    pub fn material(&self, name: &str) -> Option<MaterialId> {
        Some(self.world()?.descriptor().material_named(name)?.id)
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
            self.streamer.mark_all_busy();
            self.revision = next_serial();
            self.gains_serial = self.revision;
        }
    }

    /// Requests, admits and drops chunks. Call it once a frame, after [`Assets::update`].
    pub fn update(&mut self, viewpoint: impl Into<Viewpoint>) {
        let viewpoint = viewpoint.into();
        self.stats.admitted_bytes = 0;
        self.updates = self.updates.wrapping_add(1);
        self.step(viewpoint, Pace::Frame);
    }

    /// Blocks until every wanted chunk is resident or has failed, and every edit has its final
    /// light. It ignores the upload budget, and skips fades.
    #[cfg(not(target_family = "wasm"))]
    pub fn settle(&mut self, viewpoint: impl Into<Viewpoint>) {
        let viewpoint = viewpoint.into();
        self.stats.admitted_bytes = 0;
        self.planned_at = None;
        loop {
            self.assets.settle();
            self.updates = self.updates.wrapping_add(u8::MAX.into());
            self.step(viewpoint, Pace::Settle);
            if self.is_idle() {
                return;
            }
        }
    }

    /// Whether there is nothing to wait for: no chunk, no edit and no fade. What has failed is not
    /// waited for, so look at [`errors`](Self::errors) then.
    pub fn is_settled(&self) -> bool {
        match self.world {
            Some(_) => self.planned_at.is_some() && self.is_idle(),
            None => self.handle.error().is_some(),
        }
    }

    /// For a loading screen: the wanted chunks that have arrived or failed, by the memory that they
    /// take. It rises while the camera stands still, and is whole only when the world is settled.
    pub fn progress(&self) -> Progress {
        let mut progress = Progress::default();
        for &node in self.streamer.wanted() {
            let bytes = self.tree.bytes(node);
            let has_failed = || self.streamer.slot(node).is_some_and(|slot| slot.error().is_some());
            let is_done = self.streamer.shows(node) != Shows::Nothing || has_failed();
            progress.total += usize::from(bytes > 0);
            progress.total_bytes += bytes;
            if is_done {
                progress.done += usize::from(bytes > 0);
                progress.done_bytes += bytes;
            }
        }
        // The world itself is the last thing to be done.
        progress.total += 1;
        if self.is_settled() {
            (progress.done, progress.done_bytes) = (progress.total, progress.total_bytes);
        }
        progress
    }

    /// The chunks that a renderer should hold, in an order that does not depend on timing.
    pub fn resident(&self) -> impl Iterator<Item = &ResidentChunk> {
        self.streamer.wanted().iter().filter_map(|&node| self.resident_at(node))
    }

    /// Changes whenever the resident chunks, the gains or the world do. No two worlds share one.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Counts, as of the last update.
    pub fn stats(&self) -> StreamStats {
        self.stats
    }

    /// The time that each stage of relighting has taken on the device, for benchmarks.
    #[doc(hidden)]
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub fn relight_profile(&self) -> Vec<lodestone_voxel::gpu::StageTime> {
        self.editor.device.profile()
    }

    /// Why the world or wanted chunks failed to load, and how the edits do not fit the world. A
    /// coarser level stands in for a chunk where there is one, and a missing material is black.
    pub fn errors(&self) -> impl Iterator<Item = Error> {
        let slots = self.streamer.wanted().iter().filter_map(|&node| self.streamer.slot(node));
        let chunks = slots.filter_map(|slot| slot.error());
        let own = self.handle.error().into_iter();
        own.chain(chunks).chain(self.edit_mismatches())
    }

    pub(super) fn resident_at(&self, node: usize) -> Option<&ResidentChunk> {
        self.streamer.slot(node)?.resident.as_ref()
    }

    /// The time that fades are measured in.
    pub(crate) fn clock(&self) -> Clock {
        Clock { now: self.updates, fade: self.settings.fade_updates }
    }

    fn is_idle(&self) -> bool {
        let edits_wait = self.settings.relight && !self.editor.is_idle();
        self.streamer.pending() == 0 && self.fading.is_empty() && !edits_wait
    }

    fn step(&mut self, viewpoint: Viewpoint, pace: Pace) {
        let mut changed = self.follow_recook();
        let Some(voxel_size) = self.world.as_ref().map(|world| world.descriptor().voxel_size)
        else {
            return;
        };
        let eye = viewpoint.position / voxel_size;
        let parallel_view = viewpoint.parallel_view(voxel_size);
        if std::mem::replace(&mut self.parallel_view, parallel_view) != parallel_view {
            self.planned_at = None;
        }
        let has_moved = |from: Vec3| from.distance(eye) >= REPLAN_DISTANCE;
        if eye.is_finite()
            && (self.planned_at.is_none_or(has_moved) || self.streamer.has_new_grant())
        {
            changed |= self.plan(eye);
        }
        changed |= self.end_fades();
        changed |= self.admit_reshaped(&viewpoint, eye, pace);
        if self.settings.relight {
            self.editor.use_device(&self.assets, &self.settings);
        }
        if self.settings.relight && self.reshaped.is_empty() {
            let updates = self.editor.update(&self.assets, &self.tree, eye, &self.gains);
            changed |= self.publish(updates);
            self.stats.gpu_relights = self.editor.gpu_refines();
        }
        changed |= self.fit_relit_chunks();
        changed |= self.work(&viewpoint, eye, pace);
        if changed {
            self.choose_drawn();
            self.revision = next_serial();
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
