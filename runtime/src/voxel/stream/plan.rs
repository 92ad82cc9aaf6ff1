//! Which nodes have slots, and which are drawn: after a move, an edit or a recook.

use std::sync::Arc;

use glam::Vec3;

use super::VoxelWorld;
use crate::voxel::{World, edit::Version, select, slot::Slot, tree::Shows};

impl VoxelWorld {
    /// Takes up a newly loaded world, keeping the chunks that it still has. True if there was one.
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
            let place = match node.edited.is_some() && node.key.level <= self.tree.coarsest {
                true => Some(self.tree.ensure(node.key)),
                false => self.tree.find(node.key),
            };
            let Some(place) = place else { continue };
            self.tree.set_edited(place, node.edited);
            let new = &self.tree.nodes[place];
            if slot.is_some() && new.cooked.map(|it| it.id) == node.cooked.map(|it| it.id) {
                self.slots.resize_with(self.tree.nodes.len(), || None);
                self.slots[place] = slot;
                self.wanted.push(place);
            }
        }
        self.wanted.sort_unstable();
        let shows =
            |slot: &Option<Box<Slot>>| slot.as_ref().map_or(Shows::Unwanted, |it| it.shows());
        self.shows = self.slots.iter().map(shows).collect();
        let nodes = 0..self.slots.len();
        let is_drawn = |node| self.resident_at(node).is_some_and(|it| it.is_drawn());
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

    /// Makes the slots match what is wanted at `eye`. True if what is drawn may have changed.
    pub(super) fn plan(&mut self, eye: Vec3) -> bool {
        let voxel_size = (self.world.as_ref()).map_or(1.0, |it| it.descriptor().voxel_size);
        self.slots.resize_with(self.tree.nodes.len(), || None);
        self.shows.resize(self.slots.len(), Shows::Unwanted);
        self.drawn.resize(self.slots.len(), false);
        let is_held = |node: usize| self.shows[node] != Shows::Unwanted;
        let wanted = select::wanted(&self.tree, voxel_size, &self.settings, eye, is_held);
        let (mut changed, mut kept) = (false, wanted.iter().peekable());
        for &node in &self.wanted {
            while kept.next_if(|&&it| it < node).is_some() {}
            if kept.peek() != Some(&&node) {
                changed |= self.shows[node] != Shows::Nothing;
                (self.slots[node], self.shows[node]) = (None, Shows::Unwanted);
                self.drawn[node] = false;
            }
        }
        for &node in &wanted {
            if self.shows[node] == Shows::Unwanted {
                let slot = Slot::new(&self.tree.nodes[node]);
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

    /// Hands the slots what the editor has made. True if what is drawn may have changed.
    pub(super) fn publish(&mut self, mut versions: Vec<Version>) -> bool {
        versions.retain(|it| it.chunk.is_some() || self.tree.find(it.key).is_some());
        if versions.is_empty() {
            return false;
        }
        let count = self.tree.nodes.len();
        let nodes: Vec<_> = versions.iter().map(|it| self.tree.ensure(it.key)).collect();
        // New nodes get their slots while they are still air, so that no parent stands in for them.
        let eye = self.planned_at.filter(|_| self.tree.nodes.len() > count);
        let changed = eye.is_some_and(|eye| self.plan(eye));
        for (place, version) in nodes.into_iter().zip(versions) {
            self.tree.set_edited(place, version.chunk);
            let node = &self.tree.nodes[place];
            if let Some(Some(slot)) = self.slots.get_mut(place) {
                self.busy.push(place);
                if slot.take_edit(node) {
                    self.reshaped.push(place);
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
                && let Some(resident) = self.slots[node]
                    .as_mut()
                    .and_then(|it| it.resident.as_mut())
            {
                resident.drawn = drawn[node];
            }
        }
        self.drawn = drawn;
    }
}
