//! Decides which level of each asset is in memory, and brings it there.
//!
//! An asset has a ladder of levels: a texture's mips, a mesh's LODs. A world is a tree of them:
//! coarse chunks over fine ones, proxies over cells. Level 0 is always the finest.
//!
//! - Users say how large a thing is on screen, and that gives the level that it needs. What nobody
//!   speaks of gets every level.
//! - One plan fits all needs into the memory budget. What is smallest on screen gives way first.
//! - Levels are read, checked and decoded in the queue that loads assets, coarse levels first.
//! - Each update admits what is ready into a [`Sink`], within the upload budget.
//!
//! Nothing here starts a thread, reads a clock or waits: time is counted in updates. The feature
//! `gpu` has the sink for `wgpu`, and another engine can attach its own.

mod ladder;
mod mailbox;
mod plan;
#[cfg(feature = "render")]
mod reservation;
mod resource;
mod sink;
mod table;
#[cfg(any(feature = "voxel", feature = "mesh-world"))]
pub(crate) mod tree;
mod upload_budget;

use std::{any::Any, sync::Arc};

use lodestone_formats::Kind;

pub(crate) use self::ladder::{Ladder, Rung};
#[cfg(feature = "render")]
pub(crate) use self::reservation::Reservation;
use self::table::Residency;
pub use self::{
    resource::Resident,
    sink::{Allowance, Level, Sink, Step, Stored, Transfer},
};
use crate::{
    Assets,
    assets::{Admission, Core},
};

/// A millisecond or two of copying, and 480 MiB a second at 60 frames.
pub(crate) const DEFAULT_UPLOAD_BUDGET: u64 = 8 << 20;

/// The layer that [`Core::residency`] gives back.
pub(crate) fn new_admission() -> Box<dyn Admission> {
    Box::new(Residency::default())
}

impl Core {
    fn residency(&self) -> &Residency {
        let residency = (&*self.admission as &dyn Any).downcast_ref();
        residency.expect("the builder calls `new_admission`")
    }
}

/// Levels and budgets.
impl Assets {
    /// Sends textures and meshes to `sink` from now on, in place of any earlier one. An asset is
    /// then ready only once its coarse levels are in the sink.
    pub fn attach_sink(&self, sink: impl Sink) {
        self.core.residency().set_sink(&self.core, Some(Arc::new(sink)));
    }

    /// Drops every GPU resource and the device or sink, as when a phone suspends the game.
    pub fn detach_gpu(&self) {
        self.core.residency().set_sink(&self.core, None);
    }

    /// The attached sink, if it has this type.
    pub fn sink<S: Sink>(&self) -> Option<Arc<S>> {
        let sink: Arc<dyn Any + Send + Sync> = self.core.residency().sink()?;
        sink.downcast().ok()
    }

    /// Drops the GPU resources of one kind, and uploads none of it until
    /// [`Assets::restore_gpu_resources`] or until another device is attached.
    pub fn drop_gpu_resources(&self, kind: Kind) {
        self.core.residency().withhold(&self.core, kind, true);
    }

    /// Uploads the resources of one kind again.
    pub fn restore_gpu_resources(&self, kind: Kind) {
        self.core.residency().withhold(&self.core, kind, false);
    }

    /// Promises that every model will be drawn by a renderer that says what it needs. A model's
    /// meshes and textures then stay coarse until it has, even in [`Assets::settle`].
    ///
    /// Without this, a model that is loaded but not drawn gets every level, and gives the needless
    /// ones up once it is drawn.
    pub fn expect_needs(&self) {
        self.core.residency().expect_needs();
    }

    /// Notes that a renderer states its needs, though it may have nothing to draw yet.
    #[cfg(feature = "render")]
    pub(crate) fn note_renderer(&self) {
        self.core.residency().note_speaker();
    }

    /// Sets how many bytes a frame may upload. Default: 8 MiB.
    ///
    /// A larger asset spans several frames. A frame uploads at least one row of a texture.
    pub fn set_upload_budget(&self, bytes: u64) {
        self.core.residency().table().uploads.per_frame = bytes;
    }

    /// The bytes that this frame may still upload.
    pub fn upload_budget_left(&self) -> u64 {
        self.core.residency().table().uploads.left()
    }

    /// The bytes uploaded or claimed since this frame's update began.
    pub fn uploaded_bytes(&self) -> u64 {
        self.core.residency().table().uploads.used
    }

    /// Takes `bytes` of this frame's budget for an upload of the game's own. Call it after the update.
    ///
    /// If it returns false, try again next frame: room is then kept for the claim, up to half the
    /// budget or as much as the claim needs. A claim larger than the whole budget gets a frame to
    /// itself. With no device attached, every claim is granted.
    pub fn claim_upload(&self, bytes: u64) -> bool {
        self.core.residency().table().claim(bytes)
    }

    /// Sets how much memory textures, meshes, chunks and cells may use together. Default: no limit.
    ///
    /// Above it, unused assets are unloaded without their grace period. Then fine levels go: those
    /// of lowest priority first, and among them what is smallest on screen. The coarsest levels
    /// always stay, even if they alone exceed the budget.
    pub fn set_gpu_memory_budget(&self, bytes: u64) {
        self.core.residency().table().set_memory_budget(bytes);
    }
}
