//! Which objects have changed, for what a game keeps in step with them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{ObjectId, Objects};

/// The latest changes, each of which has a revision.
pub(super) struct ChangeLog {
    first_revision: u64,
    ids: Vec<ObjectId>,
}

impl Default for ChangeLog {
    /// Each log counts from far beyond the last, so that one's revision means nothing to another.
    fn default() -> Self {
        static LOGS: AtomicU64 = AtomicU64::new(1);
        Self { first_revision: LOGS.fetch_add(1 << 40, Relaxed), ids: Vec::new() }
    }
}

impl ChangeLog {
    /// It forgets all once reading it would cost more than looking at each of `object_count`.
    pub fn add(&mut self, id: ObjectId, object_count: usize) {
        if self.ids.len() >= 2 * object_count + 1024 {
            self.first_revision = self.revision();
            self.ids.clear();
        }
        self.ids.push(id);
    }

    fn revision(&self) -> u64 {
        self.first_revision.wrapping_add(self.ids.len() as u64)
    }
}

/// Changes.
impl Objects {
    /// A number that rises with each change that [`Objects::changed_since`] lists.
    pub fn revision(&self) -> u64 {
        self.changes.revision()
    }

    /// The objects that have been spawned, moved in the world, switched, posed, given another look or
    /// destroyed since a [revision](Self::revision), for a mirror such as a physics engine's. They may
    /// repeat, and moves are listed from the next update on.
    ///
    /// `None` if the revision is of other objects, or so old that looking at every object costs less.
    pub fn changed_since(&self, revision: u64) -> Option<&[ObjectId]> {
        let first = revision.wrapping_sub(self.changes.first_revision);
        self.changes.ids.get(usize::try_from(first).ok()?..)
    }
}
