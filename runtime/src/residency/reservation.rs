//! Memory that is taken outside the table, and that must still count in its budget.

use std::sync::{Arc, Weak};

use super::table::memory::Share;
use crate::{Assets, assets::Core};

/// Counts some bytes that cannot give way, until it is dropped.
#[derive(Default)]
pub(crate) struct Reservation {
    core: Weak<Core>,
    share: u64,
    bytes: u64,
}

impl Reservation {
    pub fn set(&mut self, assets: &Assets, bytes: u64) {
        if self.bytes == bytes && (bytes == 0 || self.core.as_ptr() == Arc::as_ptr(&assets.core)) {
            return;
        }
        *self = Self { core: Arc::downgrade(&assets.core), share: Share::new_number(), bytes };
        let share = Share { fixed: bytes, ..Share::default() };
        assets.core.residency().table().set_share(self.share, Some(share));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(core) = self.core.upgrade() {
            core.residency().table().set_share(self.share, None);
        }
    }
}
