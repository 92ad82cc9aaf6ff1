//! Cancelling, the grace period and unloading.

use std::{
    cmp::Reverse,
    collections::btree_map::Entry,
    mem::take,
    sync::{Arc, atomic::Ordering::*},
};

use super::{
    Graph,
    node::Phase,
    slot::{Slot, Status},
};
use crate::{Change, WeakId};

impl Graph {
    /// Takes note that the last handle to the node has been dropped.
    pub fn release(&mut self, id: WeakId) {
        // Another thread may have asked for it again before we had the lock.
        if let Some(node) = self.nodes.get_mut(id)
            && node.slot.handles.load(Acquire) == 0
            && !node.pinned
        {
            node.own_priority = None;
            self.lower_priority(id.index);
            self.orphans.push(id);
        }
    }

    pub fn set_pinned(&mut self, id: WeakId, pinned: bool) {
        if let Some(node) = self.nodes.get_mut(id) {
            node.pinned = pinned;
        }
    }

    /// Removes the edges from `dependent` to `targets`.
    pub(super) fn unlink(&mut self, dependent: u32, targets: Vec<u32>) {
        for &target in &targets {
            let node = &mut self.nodes[target];
            if let Entry::Occupied(mut link) = node.dependents.entry(dependent) {
                link.get_mut().count -= 1;
                link.get_mut().awaited = false;
                if link.get().count == 0 {
                    link.remove();
                    self.orphans.push(node.slot.weak);
                }
            }
        }
        for target in targets {
            self.lower_priority(target);
        }
    }

    /// Cancels the unreferenced nodes that have no value, and starts the others' grace periods.
    pub(super) fn collect_orphans(&mut self) {
        while let Some(id) = self.orphans.pop() {
            let Some(node) = self.nodes.get_mut(id) else {
                continue;
            };
            // A running loader cannot be stopped. The node comes back here when it has returned.
            if node.is_referenced() || node.phase == Phase::Loading {
                continue;
            }
            if !node.has_value {
                // What it has loaded so far may soon be asked for again, so that gets a full grace
                // period.
                let now = node.slot.core.now();
                for &need in &self.nodes[id.index].needs {
                    self.nodes[need].slot.released_at.store(now, Relaxed);
                }
                self.remove(id.index);
            } else if !std::mem::replace(&mut node.in_grace, true) {
                let released_at = node.slot.released_at.load(Relaxed);
                self.unused.push(Reverse((released_at, id)));
            }
        }
    }

    /// Unloads what was last released before `deadline`, dependents first. Returns whether it
    /// unloaded anything, in which case dropping those values may release more.
    pub fn unload_unused(&mut self, deadline: u64) -> bool {
        // A scene that has just been asked for may need what the last scene left, and its edges are
        // not known yet.
        if self.count(Phase::Unexpanded) > 0 {
            return false;
        }
        let mut unloaded = false;
        while let Some(&Reverse((queued_at, id))) = self.unused.peek()
            && queued_at <= deadline
        {
            self.unused.pop();
            let Some(node) = self.nodes.get_mut(id) else {
                continue;
            };
            node.in_grace = false;
            // It may have been used again since it was queued. If so, it starts over as an orphan.
            let is_due = node.slot.released_at.load(Relaxed) <= deadline;
            if is_due && !node.is_referenced() && node.phase != Phase::Loading {
                node.slot.core.revision.fetch_add(1, Release);
                self.emit(id.index, Change::Unloaded);
                self.remove(id.index);
                unloaded = true;
            } else {
                self.orphans.push(id);
            }
            self.collect_orphans();
        }
        unloaded
    }

    /// Takes the node and its edges out of the graph.
    fn remove(&mut self, index: u32) {
        let node = &mut self.nodes[index];
        let mut needs = take(&mut node.needs);
        needs.append(&mut node.previous_needs);
        self.unlink(index, needs);
        let node = self.nodes.remove(index);
        self.by_id.remove(&node.slot.id);
        self.in_phase[node.phase as usize] -= 1;
        if node.phase.is_pending() {
            self.totals.cancel(node.content.len);
            self.reloading -= usize::from(node.has_value);
        }
        if node.has_value {
            self.totals.remove(node.resident);
        }
        let mut content = node.slot.content.write();
        self.deferred_drops.extend(content.staged.take());
        self.deferred_drops.extend(content.value.take());
        node.slot.set_status(Status::Queued);
    }

    /// Every node's slot, dependents before what they need.
    pub fn slots_in_unloading_order(&self) -> Vec<Arc<Slot>> {
        let mut visited = std::collections::HashSet::new();
        let mut order = Vec::new();
        // A node is listed when the walk returns to it from all its dependents.
        let roots = self.nodes.iter().map(|node| (node.slot.weak.index, false));
        let mut stack: Vec<_> = roots.collect();
        while let Some((index, returning)) = stack.pop() {
            let node = &self.nodes[index];
            if returning {
                order.push(node.slot.clone());
            } else if visited.insert(index) {
                stack.push((index, true));
                stack.extend(node.dependents.keys().map(|&dependent| (dependent, false)));
            }
        }
        order
    }
}
