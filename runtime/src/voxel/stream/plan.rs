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
            let new = &mut self.tree.nodes[place];
            new.edited = node.edited;
            if slot.is_some() && new.cooked.map(|it| it.id) == node.cooked.map(|it| it.id) {
                self.slots.resize_with(self.tree.nodes.len(), || None);
                self.slots[place] = slot;
                self.wanted.push(place);
            }
        }
        self.wanted.sort_unstable();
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
        let is_held = |node: usize| self.slots[node].is_some();
        let wanted = select::wanted(&self.tree, voxel_size, &self.settings, eye, is_held);
        let (mut changed, mut kept) = (false, wanted.iter().peekable());
        for &node in &self.wanted {
            while kept.next_if(|&&it| it < node).is_some() {}
            if kept.peek() != Some(&&node) {
                changed |= self.slots[node]
                    .take()
                    .is_some_and(|it| it.shows() != Shows::Nothing);
            }
        }
        (self.stats.wanted, self.stats.memory) = (0, 0);
        for &place in &wanted {
            let node = &self.tree.nodes[place];
            self.stats.wanted += usize::from(!node.is_air());
            self.stats.memory += node.memory_cost();
            if self.slots[place].is_none() {
                self.slots[place] = Some(Box::new(Slot::new(node)));
                self.busy.push(place);
                changed |= node.is_air();
            }
        }
        self.wanted = wanted;
        self.planned_at = Some(eye);
        changed
    }

    /// Hands the slots what the editor has made. True if what is drawn may have changed.
    pub(super) fn publish(&mut self, mut versions: Vec<Version>) -> bool {
        versions.retain(|it| it.chunk.is_some() || self.tree.find(it.key).is_some());
        let count = self.tree.nodes.len();
        let nodes: Vec<_> = versions.iter().map(|it| self.tree.ensure(it.key)).collect();
        // New nodes get their slots while they are still air, so that no parent stands in for them.
        let eye = self.planned_at.filter(|_| self.tree.nodes.len() > count);
        let changed = eye.is_some_and(|eye| self.plan(eye));
        for (place, version) in nodes.into_iter().zip(versions) {
            let node = &mut self.tree.nodes[place];
            node.edited = version.chunk;
            if let Some(Some(slot)) = self.slots.get_mut(place) {
                self.busy.push(place);
                if slot.take_edit(node) {
                    self.reshaped.push(place);
                }
            }
        }
        changed
    }

    pub(super) fn choose_drawn(&mut self) {
        let slot = |node| self.slots.get(node).and_then(Option::as_ref);
        let drawn = (self.tree).drawn(|node| slot(node).map_or(Shows::Unwanted, |it| it.shows()));
        self.stats.resident = 0;
        for (nodes, is_drawn) in [(&self.wanted, false), (&drawn, true)] {
            for &node in nodes {
                if let Some(resident) = self.slots[node]
                    .as_mut()
                    .and_then(|it| it.resident.as_mut())
                {
                    resident.drawn = is_drawn;
                    self.stats.resident += usize::from(!is_drawn);
                }
            }
        }
    }
}
