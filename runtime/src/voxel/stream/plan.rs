//! Which nodes have slots, and which are drawn: after a move, an edit or a recook.

use std::sync::Arc;

use glam::Vec3;
use lodestone_formats::world::ChunkKey;

use super::VoxelWorld;
use crate::{
    residency::tree::{Shows, Tree, TreeBudget},
    voxel::{World, edit::ChunkUpdate, select, slot::ChunkSlot, tree::TreeNode},
};

impl VoxelWorld {
    /// Switches to a newly loaded world, if there is one, and keeps the chunks that it still has.
    pub(super) fn follow_recook(&mut self) -> bool {
        let is_new =
            |world: &Arc<World>| self.world.as_ref().is_none_or(|w| !Arc::ptr_eq(w, world));
        let Some(world) = self.handle.get().filter(is_new) else {
            return false;
        };
        let old = std::mem::replace(&mut self.tree, world.tree.clone());
        // An edited chunk is shown until the edits have been lit on the new world.
        for node in old.nodes.iter().filter(|node| node.edited.is_some()) {
            if node.key.level <= self.tree.coarsest {
                let index = self.tree.ensure(node.key);
                self.tree.set_edited(index, node.edited.clone());
            }
        }
        self.streamer.move_to(&self.tree, |node, _| {
            let id = |node: &TreeNode| node.cooked.map(|entry| entry.id);
            let node = &old.nodes[node];
            self.tree.find(node.key).filter(|&new| id(&self.tree.nodes[new]) == id(node))
        });
        self.fading = self.streamer.wanted().to_vec();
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
        let (tree, settings) = (&self.tree, &self.settings);
        let view = (eye, self.parallel_view);
        let budget = TreeBudget {
            priority: self.handle.priority(),
            limit: settings.memory_budget,
            fixed: self.stats.edit_memory,
        };
        let changed = self.streamer.plan(
            tree,
            budget,
            |step, is_held| select::size_on_screen(tree, voxel_size, settings, view, step, is_held),
            |node| ChunkSlot::new(&tree.nodes[node]),
        );
        if self.editor.has_relit_chunks() {
            let keys = self.streamer.wanted().iter().map(|&node| tree.nodes[node].key);
            let distances = keys.filter(|key| key.level == 0).map(|key| select::distance(key, eye));
            self.editor.set_detailed_sphere(eye, distances.fold(0.0, f32::max));
        }
        self.planned_at = Some(eye);
        self.count_wanted();
        changed
    }

    /// Counts the relit chunks against the budget, and drops the far ones when memory is short.
    /// Returns whether what is drawn may have changed.
    pub(super) fn fit_relit_chunks(&mut self) -> bool {
        if self.editor.has_relit_chunks() && self.streamer.is_short_of_memory() {
            for position in self.editor.evict_far_chunks() {
                let node = self.tree.find(ChunkKey::fine(position));
                node.into_iter().for_each(|node| self.tree.evict_edited(node));
            }
        }
        let counted = self.stats.edit_memory;
        (self.stats.pending_edits, self.stats.edit_memory) = self.editor.stats();
        let eye = self.planned_at.filter(|_| self.stats.edit_memory != counted);
        eye.is_some_and(|eye| self.plan(eye))
    }

    fn count_wanted(&mut self) {
        let costs = self.streamer.wanted().iter().map(|&node| self.tree.bytes(node));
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
            if let Some(slot) = self.streamer.slot_mut(index) {
                slot.premixed = update.premixed;
                if slot.take_edit(node) {
                    self.reshaped.push(index);
                }
                self.streamer.mark_busy(index);
            }
        }
        self.count_wanted();
        changed
    }

    pub(super) fn choose_drawn(&mut self) {
        self.streamer.choose_drawn(&self.tree, |_, slot, is_drawn| {
            if let Some(resident) = &mut slot.resident {
                resident.drawn = is_drawn;
            }
        });
        let shown = self.streamer.wanted().iter().map(|&node| self.streamer.shows(node));
        self.stats.resident = shown.filter(|&shows| shows == Shows::Content).count();
    }
}
