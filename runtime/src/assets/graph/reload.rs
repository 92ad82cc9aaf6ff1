//! Hot reload, and assets that the game makes.
//!
//! A changed asset goes through the same phases as a new one while its handles keep the old value.
//! When the last of them is staged, one update swaps them all.

use std::{
    any::TypeId,
    collections::{HashSet, VecDeque},
    mem::take,
    sync::Arc,
};

use lodestone_formats::{AssetId, Kind};

use super::{
    Graph,
    core::Core,
    node::{Content, Origin, Phase, is_same_asset},
    slot::Value,
};
use crate::{Change, Key, Priority, WeakId, archive::Mounts};

impl Graph {
    /// Switches to other builds, and restarts every node that they change or may repair.
    pub fn set_mounts(&mut self, mounts: Mounts) {
        // Unmapping the old builds can take a while, so it is done after the lock is released.
        let before = std::mem::replace(&mut self.mounts, Arc::new(mounts));
        self.deferred_drops.push(before);
        let indexes: Vec<u32> = self.nodes.iter().map(|node| node.slot.weak.index).collect();
        let changed = indexes.into_iter().filter(|&index| self.relocate(index));
        let changed = changed.collect();
        self.restart(changed);
    }

    /// Points a node at its record in the mounted builds. Returns whether it must load again.
    fn relocate(&mut self, index: u32) -> bool {
        let node = &mut self.nodes[index];
        let failed = node.has_failed();
        let found = self.mounts.find(node.slot.id);
        let same = match (&node.content.origin, &found) {
            (Origin::GameBlob(_) | Origin::Value, _) => return failed,
            (Origin::Missing, None) => return false,
            (Origin::Packed(old), Some(new)) => is_same_asset(old, new).unwrap_or(false),
            _ => false,
        };
        if found.is_none() && node.has_value {
            // A part that the new build has renamed is held only by its old model, and is unloaded
            // with it. That is no failure, so it is reported only if the game holds the part
            // itself.
            let is_asked_for = node.call_sites.iter().any(|(_, count)| count.strong_count() > 0);
            if !is_asked_for && !node.phase.is_pending() {
                node.content.origin = Origin::Missing;
                return false;
            }
        }
        let (content, name) = Content::found(found);
        if let Some(name) = name {
            node.slot.name.get_or_init(|| name);
        }
        if same {
            self.set_content(index, content);
            self.rebind_readers(index);
        } else {
            self.replace_content(index, content);
        }
        failed || !same
    }

    /// Gives a node other bytes. The readers of its old value go on reading the old ones.
    pub(super) fn replace_content(&mut self, index: u32, content: Content) {
        self.set_content(index, content);
        if let Some(attachments) = &mut self.nodes[index].attachments {
            attachments.readers.clear();
        }
    }

    fn set_content(&mut self, index: u32, mut content: Content) {
        let node = &mut self.nodes[index];
        if node.phase.is_pending() {
            self.totals.cancel(node.content.len);
            self.totals.begin(content.len);
        }
        if !content.has_kind() {
            content.kind = node.content.kind;
        }
        node.content = content;
    }

    /// Points the readers that the node's value holds at the node's present content.
    pub(super) fn rebind_readers(&self, index: u32) {
        let node = &self.nodes[index];
        let readers = node.attachments.iter().flat_map(|attachments| &attachments.readers);
        for source in readers.filter_map(|source| source.upgrade()) {
            if let Some((stored, _)) = node.content.stored() {
                *source.write() = stored;
            }
        }
    }

    /// Loads a node again, whether or not it has changed.
    pub fn reload(&mut self, id: WeakId) {
        if let Some(node) = self.nodes.get_mut(id)
            && !matches!(node.content.origin, Origin::Value)
        {
            node.retrying = true;
            self.restart(vec![id.index]);
        }
    }

    /// Starts `changed` anew, with every node whose value was computed from theirs.
    pub(super) fn restart(&mut self, mut changed: Vec<u32>) {
        let mut seen: HashSet<u32> = changed.iter().copied().collect();
        while let Some(index) = changed.pop() {
            let derived = self.derived_dependents(index);
            changed.extend(derived.filter(|&dependent| seen.insert(dependent)));
            self.nodes[index].found_needs.clear();
            self.start(index);
        }
    }

    /// The dependents that must load again when this node's value changes.
    fn derived_dependents(&self, index: u32) -> impl Iterator<Item = u32> {
        let dependents = self.nodes[index].dependents.keys().copied();
        dependents.filter(|&dependent| {
            // A dependent that has yet to finish may be reading the old value now, or be about to.
            let node = &self.nodes[dependent];
            node.is_derived()
                || matches!(
                    node.phase,
                    Phase::Waiting | Phase::Queued | Phase::Parked | Phase::Loading
                )
        })
    }

    /// Adds a finished value.
    pub fn add_value(&mut self, core: &Arc<Core>, id: AssetId, name: &str, value: Value) -> u32 {
        let index = self.insert(core, id, Some(name.into()), Content::value(), Priority::NORMAL);
        self.nodes[index].slot.content.write().staged = Some(value);
        self.publish(index);
        index
    }

    /// Adds an asset that loads from the game's own blob, or reloads a live one from it.
    pub fn add_blob(&mut self, core: &Arc<Core>, name: &str, content: Content) -> u32 {
        let id = AssetId::of(name);
        let index = match self.by_id.get(&id) {
            Some(&index) => index,
            None => self.insert(core, id, Some(name.into()), content.clone(), Priority::NORMAL),
        };
        self.replace_content(index, content);
        self.hold_live_needs(index);
        let node = &mut self.nodes[index];
        node.own_priority.get_or_insert_default();
        node.hold_whole();
        self.restart(vec![index]);
        index
    }

    /// The kind whose loader makes `value_type`, if there is one. If `key` is live as another type,
    /// the error is its kind.
    pub fn kind_for(&self, key: Key<'_>, value_type: TypeId) -> Result<Option<Kind>, Kind> {
        let live = self.by_id.get(&key.id()).map(|&index| &self.nodes[index]);
        let live = live.map(|node| node.content.kind);
        if let Some(kind) = live
            && let Some(loader) = self.loader(kind)
        {
            return (loader.value_type == value_type).then_some(live).ok_or(kind);
        }
        let found = self.loaders.iter().find(|(_, loader)| loader.value_type == value_type);
        Ok(found.map(|(kind, _)| *kind))
    }

    pub fn replace(&mut self, id: WeakId, value: Value) {
        self.replacements.push((id, value));
    }

    /// Publishes the staged reloads once all have finished, and then the values from the game.
    pub fn swap(&mut self) {
        let mut swapped = VecDeque::new();
        // Staged values appear together, so that no frame shows a new model with old textures.
        if self.reloading == 0 {
            for id in take(&mut self.staged) {
                if self.nodes.get(id).is_some_and(|node| node.phase == Phase::Staged) {
                    self.publish(id.index);
                    swapped.push_back(id.index);
                }
            }
        }
        for (id, value) in take(&mut self.replacements) {
            match self.nodes.get(id) {
                None => self.deferred_drops.push(value),
                // The attempt that is under way would overwrite the replacement, so that waits.
                Some(node) if node.phase < Phase::Ready => self.replacements.push((id, value)),
                Some(node) => {
                    node.slot.content.write().staged = Some(value);
                    self.publish(id.index);
                    swapped.push_back(id.index);
                    self.restart(self.derived_dependents(id.index).collect());
                }
            }
        }
        if !swapped.is_empty() {
            self.notify_dependents(swapped);
        }
        if self.reloading == 0 && !self.newly_altered.is_empty() {
            self.take_up_alterations();
        }
    }

    /// Sends one [`Change::DependencyReloaded`] to each node that needs a changed one, nearest
    /// first.
    fn notify_dependents(&mut self, mut changed: VecDeque<u32>) {
        let mut notified: HashSet<u32> = changed.iter().copied().collect();
        while let Some(index) = changed.pop_front() {
            let dependents: Vec<u32> = self.nodes[index].dependents.keys().copied().collect();
            for dependent in dependents {
                if self.nodes[dependent].has_value && notified.insert(dependent) {
                    self.emit(dependent, Change::DependencyReloaded);
                    changed.push_back(dependent);
                }
            }
        }
    }
}
