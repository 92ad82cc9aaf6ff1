//! The plain values that describe a request: its priority, its state and its weak id.

use crate::Error;

/// Which requests are served first: the higher ones. Equal ones go in the order of asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(pub i32);

impl Priority {
    /// For what may be wanted later.
    pub const LOW: Self = Self(-1000);
    /// The priority of [`Assets::load`](crate::Assets::load).
    pub const NORMAL: Self = Self(0);
    /// For what the player is waiting for.
    pub const HIGH: Self = Self(1000);
}

/// How far an asset has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum State {
    /// It waits for its dependencies or for a worker.
    Queued,
    /// Its loader is running.
    Loading,
    /// It waits for its turn in the upload budget.
    Uploading,
    /// It can be used, as can all that it needs. It stays so during a hot reload.
    Ready,
    /// It could not be loaded; see [`UntypedHandle::retry`](crate::UntypedHandle::retry).
    Failed(Error),
}

/// Names a loaded asset without keeping it loaded.
///
/// Once the asset is unloaded, [`Assets::resolve`](crate::Assets::resolve) gives nothing for this id
/// ever again, even when the same asset is loaded anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WeakId {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl WeakId {
    /// An id that never resolves.
    pub const NONE: Self = Self::from_bits(u64::MAX);

    /// The id as one integer, for scripts and foreign code.
    pub const fn to_bits(self) -> u64 {
        (self.generation as u64) << 32 | self.index as u64
    }

    /// The inverse of [`WeakId::to_bits`]. Any integer is safe to pass.
    pub const fn from_bits(bits: u64) -> Self {
        Self { index: bits as u32, generation: (bits >> 32) as u32 }
    }
}
