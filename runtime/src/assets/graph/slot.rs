//! The part of an asset that its handles read without the graph's lock.

use std::{
    any::Any,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU32, AtomicU64, Ordering::*},
    },
};

use lodestone_formats::{AssetId, Kind};

use super::core::Core;
use crate::{
    Error,
    assets::{State, WeakId},
    sync::RwLock,
};

/// A loaded asset of any type.
pub(crate) type Value = Arc<dyn Any + Send + Sync>;

/// [`State`] without its error, to fit an atomic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Queued,
    Loading,
    Uploading,
    Ready,
    Failed,
}

pub(crate) struct Slot {
    pub core: Arc<Core>,
    pub weak: WeakId,
    pub id: AssetId,
    /// Unset while an asset that was asked for by id is in no build.
    pub name: OnceLock<Box<str>>,
    /// Rises from zero only under the graph's lock, or while an edge keeps the asset alive.
    pub handles: AtomicU32,
    /// When a handle was last dropped, on the core's clock.
    pub released_at: AtomicU64,
    pub skips_grace: AtomicBool,
    /// The frame of the last `get`.
    pub last_used: AtomicU64,
    pub version: AtomicU32,
    /// The highest priority among its own and its dependents'.
    pub priority: AtomicI32,
    status: AtomicU8,
    pub content: RwLock<SlotContent>,
}

pub(crate) struct SlotContent {
    pub kind: Kind,
    /// What handles see.
    pub value: Option<Value>,
    /// Loaded, but waiting for its upload or for the rest of a hot reload.
    pub staged: Option<Value>,
    pub error: Option<Error>,
}

impl Slot {
    pub fn new(core: &Arc<Core>, weak: WeakId, id: AssetId, kind: Kind) -> Self {
        Self {
            last_used: AtomicU64::new(core.frame.load(Relaxed)),
            core: core.clone(),
            weak,
            id,
            name: OnceLock::new(),
            handles: AtomicU32::new(0),
            released_at: AtomicU64::new(0),
            skips_grace: AtomicBool::new(false),
            version: AtomicU32::new(0),
            priority: AtomicI32::new(0),
            status: AtomicU8::new(Status::Queued as u8),
            content: RwLock::new(SlotContent { kind, value: None, staged: None, error: None }),
        }
    }

    pub fn name(&self) -> &str {
        self.name.get().map_or("(unnamed)", |name| name)
    }

    pub fn status(&self) -> Status {
        use Status::*;
        [Queued, Loading, Uploading, Ready, Failed][usize::from(self.status.load(Acquire))]
    }

    pub fn set_status(&self, status: Status) {
        self.status.store(status as u8, Release);
    }

    pub fn set_failed(&self, error: Error) {
        self.content.write().error = Some(error);
        self.set_status(Status::Failed);
    }

    pub fn state(&self) -> State {
        match self.status() {
            Status::Queued => State::Queued,
            Status::Loading => State::Loading,
            Status::Uploading => State::Uploading,
            Status::Ready => State::Ready,
            // A retry may have begun since the status was read.
            Status::Failed => self.error().map_or(State::Queued, State::Failed),
        }
    }

    pub fn error(&self) -> Option<Error> {
        self.content.read().error.clone()
    }
}
