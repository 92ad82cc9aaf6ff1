//! What happens between frames, and on a thread that blocks for assets.

use std::{
    cell::Cell,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use super::{
    core::Core,
    slot::{Slot, Status},
};
use crate::{Result, assets::Event};

thread_local! {
    static UNLOADING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is dropping the values of unloaded assets, and with them their handles.
pub(super) fn is_unloading() -> bool {
    UNLOADING.get()
}

impl Core {
    pub fn update(self: &Arc<Self>) -> Vec<Event> {
        self.frame.fetch_add(1, Relaxed);
        // Unloading comes first, to make room for what is uploaded.
        self.unload(self.grace);
        if let Some(uploads) = &self.uploads {
            uploads.begin_frame();
            if uploads.is_short_of_memory() {
                self.unload(Duration::ZERO);
            }
            uploads.run(self, true);
        }
        let mut graph = self.lock();
        graph.break_cycles();
        graph.swap();
        graph.begin_frame();
        std::mem::take(&mut graph.events)
    }

    /// Unloads what has been unused for `grace`.
    pub fn unload(&self, grace: Duration) {
        let grace = u64::try_from(grace.as_nanos()).unwrap_or(u64::MAX);
        // An asset that never had a handle counts as released at time zero.
        let deadline = self.now().saturating_sub(grace);
        let outer = UNLOADING.replace(true);
        while self.lock().unload_unused(deadline) {}
        UNLOADING.set(outer);
    }

    /// Uploads what is waiting, then sleeps unless `slot` has finished.
    pub(super) fn wait_for(self: &Arc<Self>, slot: &Slot) {
        self.run_uploads(false);
        let mut graph = self.lock();
        if !matches!(slot.status(), Status::Ready | Status::Failed) {
            graph.wake_when_finished(slot.weak);
            graph.wait_for_progress();
        }
    }

    pub fn settle(self: &Arc<Self>) {
        loop {
            self.run_uploads(false);
            self.lock().swap();
            if self.is_settled() {
                return;
            }
            let graph = self.lock();
            if !graph.is_idle() {
                graph.wait_for_progress();
            }
        }
    }

    pub fn is_settled(&self) -> bool {
        // A worker posts to the GPU's table before it reports to the graph. Asking the graph first
        // therefore misses no work that moves from one to the other.
        let settled = self.lock().is_settled();
        settled && self.uploads.as_ref().is_none_or(|uploads| uploads.is_settled())
    }

    pub fn refresh(&self) -> Result<bool> {
        let _mounting = self.mounting.lock();
        let mut mounts = (*self.lock().mounts).clone();
        let (changed, failure) = mounts.refresh();
        if changed {
            self.lock().set_mounts(mounts);
        }
        failure.map_or(Ok(changed), Err)
    }
}
