//! What [`Assets::update`](crate::Assets::update) reports.

use lodestone_formats::{AssetId, Kind};

use super::WeakId;
use crate::Error;

/// Something that has happened to an asset since the last update.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The asset; compare it with [`UntypedHandle::weak`](crate::UntypedHandle::weak).
    pub asset: WeakId,
    /// The hash of its name.
    pub id: AssetId,
    /// What it is.
    pub kind: Kind,
    /// What happened.
    pub change: Change,
}

/// The content of an [`Event`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// It has become ready. This comes after the same event for all that it needs.
    Loaded,
    /// It could not be loaded.
    Failed(Error),
    /// Its handles give a new value.
    Reloaded,
    /// Something that it needs, directly or not, was reloaded.
    DependencyReloaded,
    /// A new version could not be loaded, so it keeps its last good value. With [`WeakId::NONE`]
    /// as the asset, a whole new build could not be opened. It also follows `Reloaded` for each part of
    /// a scene or a model that spawned objects could not take, and for which they keep what they had.
    ReloadFailed(Error),
    /// It is ready, but a finer level or its copy for a new device is damaged or could not be
    /// uploaded. It keeps the levels that it has.
    UploadFailed(Error),
    /// It is gone, and its id resolves no more. This comes before the same event for all that it needs.
    Unloaded,
}
