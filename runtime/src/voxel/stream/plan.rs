//! Which nodes have slots, and which are drawn: after a move, an edit or a recook.

use std::sync::Arc;

use glam::Vec3;

use super::VoxelWorld;
use crate::voxel::{World, edit::ChunkUpdate, select, slot::ChunkSlot, tree::Shows};

impl VoxelWorld {
    /// Switches to a newly loaded world, if there is one, and keeps the chunks that it still has.
    pub(super) fn follow_recook(&mut self) -> bool {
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
            let index = if node.edited.is_some() && node.key.level <= self.tree.coarsest {
                Some(self.tree.ensure(node.key))
            } else {
                self.tree.find(node.key)
            };
            let Some(index) = index else { continue };
            self.tree.set_edited(index, node.edited);
            let new = &self.tree.nodes[index];
            if slot.is_some()
                && new.cooked.map(|entry| entry.id) == node.cooked.map(|entry| entry.id)
            {
                self.slots.resize_with(self.tree.nodes.len(), || None);
                self.slots[index] = slot;
                self.wanted.push(index);
            }
        }
        self.wanted.sort_unstable();
        let shows = |slot: &Option<Box<ChunkSlot>>| {
            slot.as_ref().map_or(Shows::Unwanted, |slot| slot.shows())
        };
        self.shows = self.slots.iter().map(shows).collect();
        let nodes = 0..self.slots.len();
        let is_drawn = |node| self.resident_at(node).is_some_and(|chunk| chunk.is_drawn());
        self.drawn = nodes.map(is_drawn).collect();
        self.failed.clear();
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

    /// Makes the slots match what is wanted at `eye`. Returns whether what is drawn may have changed.
    pub(super) fn plan(&mut self, eye: Vec3) -> bool {
        let voxel_size = self.world.as_ref().map_or(1.0, |world| world.descriptor().voxel_size);
        self.slots.resize_with(self.tree.nodes.len(), || None);
        self.shows.resize(self.slots.len(), Shows::Unwanted);
        self.drawn.resize(self.slots.len(), false);
        let is_held = |node: usize| self.shows[node] != Shows::Unwanted;
        let wanted = select::wanted(&self.tree, voxel_size, &self.settings, eye, is_held);
        let (mut changed, mut kept) = (false, wanted.iter().peekable());
        for &node in &self.wanted {
            while kept.next_if(|&&other| other < node).is_some() {}
            if kept.peek() != Some(&&node) {
                changed |= self.shows[node] != Shows::Nothing;
                (self.slots[node], self.shows[node]) = (None, Shows::Unwanted);
                self.drawn[node] = false;
            }
        }
        for &node in &wanted {
            if self.shows[node] == Shows::Unwanted {
                let slot = ChunkSlot::new(&self.tree.nodes[node]);
                self.shows[node] = slot.shows();
                self.slots[node] = Some(Box::new(slot));
                self.busy.push(node);
                changed |= self.tree.memory_cost(node) == 0;
            }
        }
        self.wanted = wanted;
        self.planned_at = Some(eye);
        self.count_wanted();
        changed
    }

    fn count_wanted(&mut self) {
        let costs = self.wanted.iter().map(|&node| self.tree.memory_cost(node));
        let add = |(count, bytes), cost| (count + usize::from(cost > 0), bytes + cost);
        (self.stats.wanted, self.stats.memory) = costs.fold((0, 0), add);
    }

    /// Hands the slots what the editor has made. Returns whether what is drawn may have changed.
    pub(super) fn publish(&mut self, mut updates: Vec<ChunkUpdate>) -> bool {
        updates.retain(|update| update.chunk.is_some() || self.tree.find(update.key).is_some());
        if updates.is_empty() {
            return false;
        }
        let count = self.tree.nodes.len();
        let nodes: Vec<_> = updates.iter().map(|update| self.tree.ensure(update.key)).collect();
        // New nodes get their slots while they are still air, so that no parent stands in for them.
        let eye = self.planned_at.filter(|_| self.tree.nodes.len() > count);
        let changed = eye.is_some_and(|eye| self.plan(eye));
        for (index, update) in nodes.into_iter().zip(updates) {
            self.tree.set_edited(index, update.chunk);
            let node = &self.tree.nodes[index];
            if let Some(Some(slot)) = self.slots.get_mut(index) {
                self.busy.push(index);
                if slot.take_edit(node) {
                    self.reshaped.push(index);
                }
            }
        }
        self.count_wanted();
        changed
    }

    pub(super) fn choose_drawn(&mut self) {
        let mut drawn = vec![false; self.drawn.len()];
        for node in self.tree.drawn(&self.shows) {
            drawn[node] = true;
        }
        self.stats.resident = 0;
        for &node in &self.wanted {
            self.stats.resident += usize::from(self.shows[node] == Shows::Chunk);
            if drawn[node] != self.drawn[node]
                && let Some(resident) =
                    self.slots[node].as_mut().and_then(|slot| slot.resident.as_mut())
            {
                resident.drawn = drawn[node];
            }
        }
        self.drawn = drawn;
    }
}
