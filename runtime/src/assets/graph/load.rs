//! From a request to a ready or failed asset.

use std::{
    any::TypeId,
    mem::take,
    panic::Location,
    sync::{Arc, atomic::Ordering::*},
    task::Poll,
};

use lodestone_formats::{AssetId, BlobHash, EdgeKind, Kind};

use super::{
    Graph,
    context::{Attachments, Loader},
    core::Core,
    node::{Content, Node, Origin, Phase},
    slot::{Slot, Value},
};
use crate::{
    Change, Error, ErrorKind, Key, Priority, Result, UntypedHandle, WeakId,
    archive::{Archive, BlobSource},
};

/// Everything that a worker needs to run a loader without the lock.
pub(crate) struct LoadJob {
    pub slot: Arc<Slot>,
    pub loader: Loader,
    pub stored: BlobSource,
    pub kind: Kind,
    pub hash: BlobHash,
    pub len: u64,
    pub needs: Vec<Arc<Slot>>,
    pub is_held_whole: bool,
}

/// What a loader made.
pub(crate) struct Loaded {
    pub value: Value,
    pub attachments: Attachments,
}

impl Graph {
    /// The node of `key`, which is added and started if it is not in the graph. If the asset does
    /// not load as the type `wanted`, the error is its kind.
    pub fn request(
        &mut self,
        core: &Arc<Core>,
        key: Key<'_>,
        id: AssetId,
        wanted: Option<TypeId>,
        priority: Priority,
    ) -> Result<u32, Kind> {
        self.request_as_stored(core, key, id, wanted, priority).or_else(|kind| {
            let converted =
                wanted.and_then(|wanted| self.convert(core, (id, kind), wanted, priority));
            let id = converted.ok_or(kind)?;
            self.request_as_stored(core, id.into(), id, wanted, priority)
        })
    }

    fn request_as_stored(
        &mut self,
        core: &Arc<Core>,
        key: Key<'_>,
        id: AssetId,
        wanted: Option<TypeId>,
        priority: Priority,
    ) -> Result<u32, Kind> {
        if let Some(&index) = self.by_id.get(&id) {
            self.check_type(&self.nodes[index].content, wanted)?;
            let own = self.nodes[index].own_priority;
            let priority = own.map_or(priority, |own| own.max(priority));
            self.set_priority(self.nodes[index].slot.weak, priority);
            self.nodes[index].hold_whole();
            return Ok(index);
        }
        let (content, name) = self.locate(id, None);
        self.check_type(&content, wanted)?;
        let name = name.or_else(|| matches!(key, Key::Name(_)).then(|| key.to_string().into()));
        let index = self.insert(core, id, name, content, priority);
        self.nodes[index].own_priority = Some(priority);
        self.nodes[index].hold_whole();
        self.start(index);
        Ok(index)
    }

    fn check_type(&self, content: &Content, wanted: Option<TypeId>) -> Result<(), Kind> {
        match wanted.zip(self.loader(content.kind)) {
            Some((wanted, loader)) if wanted != loader.value_type => Err(content.kind),
            _ => Ok(()),
        }
    }

    /// A new handle, counted against the place in the game that asked for it.
    pub fn handle(&mut self, index: u32, site: &'static Location<'static>) -> UntypedHandle {
        let node = &mut self.nodes[index];
        UntypedHandle::new(node.slot.clone(), Some(node.site(site)))
    }

    pub fn contains(&self, id: WeakId) -> bool {
        self.nodes.get(id).is_some()
    }

    pub fn find(&self, id: AssetId) -> Option<WeakId> {
        Some(self.nodes[*self.by_id.get(&id)?].slot.weak)
    }

    /// Asks for waiters to be woken when the node is ready or has failed.
    pub fn wake_when_finished(&mut self, id: WeakId) {
        if let Some(node) = self.nodes.get_mut(id) {
            node.awaited = true;
        }
    }

    /// Starts a failed node again, and with it those of its dependencies that failed.
    pub fn retry(&mut self, core: &Arc<Core>, id: WeakId) {
        if self.nodes.get(id).is_some_and(Node::has_failed) {
            self.nodes[id.index].retrying = true;
            self.start(id.index);
            self.expand(core, Self::EXPANSION_STEP);
        }
    }

    /// Adds a node that has not been started.
    pub(super) fn insert(
        &mut self,
        core: &Arc<Core>,
        id: AssetId,
        name: Option<Box<str>>,
        content: Content,
        priority: Priority,
    ) -> u32 {
        let index = self.nodes.insert(|weak| {
            let mut slot = Slot::new(core, weak, id, content.kind);
            slot.name = name.map(Into::into).unwrap_or_default();
            slot.priority = priority.0.into();
            Node::new(Arc::new(slot), content)
        });
        self.by_id.insert(id, index);
        self.in_phase[Phase::Failed as usize] += 1;
        index
    }

    /// Begins an attempt to load the node from its content, abandoning any that is under way.
    pub(super) fn start(&mut self, index: u32) {
        let node = &mut self.nodes[index];
        // A running loader cannot be stopped, so `finish_job` starts the node when it returns.
        if node.phase == Phase::Loading {
            node.result_is_stale = true;
            return;
        }
        // Forget the result of the last attempt.
        node.reload_failed = false;
        let mut content = node.slot.content.write();
        self.deferred_drops.extend(content.staged.take());
        content.error = None;
        if !node.has_value {
            content.kind = node.content.kind;
        }
        drop(content);
        if !node.phase.is_pending() {
            node.requested_at = node.slot.core.now();
            self.totals.begin(node.content.len);
        }
        // The edges are read anew, since the content may have changed. The old edges keep their
        // targets loaded meanwhile, but no longer block the node.
        self.unexpanded.push_back(node.slot.weak);
        node.blockers = 0;
        let needs = take(&mut node.needs);
        node.previous_needs.extend(&needs);
        for target in needs {
            let link = self.nodes[target].dependents.get_mut(&index);
            link.expect("an edge has two ends").awaited = false;
        }
        self.set_phase(index, Phase::Unexpanded);
    }

    /// How many nodes to expand in one hold of the lock.
    pub const EXPANSION_STEP: usize = 256;

    /// Requests the dependencies of up to `limit` nodes. The index has the whole graph, so this
    /// runs ahead of the loaders and progress soon knows its total.
    pub fn expand(&mut self, core: &Arc<Core>, limit: usize) {
        for _ in 0..limit {
            let Some(id) = self.unexpanded.pop_front() else {
                break;
            };
            if self.nodes.get(id).is_none_or(|node| node.phase != Phase::Unexpanded) {
                continue;
            }
            match self.request_needs(core, id.index) {
                Err(error) => self.fail(id.index, error),
                Ok(()) if self.nodes[id.index].blockers == 0 => self.enqueue(id.index),
                Ok(()) => self.set_phase(id.index, Phase::Waiting),
            }
            self.nodes[id.index].retrying = false;
        }
    }

    /// Adds an edge to each asset that the node needs.
    fn request_needs(&mut self, core: &Arc<Core>, index: u32) -> Result<()> {
        let node = &self.nodes[index];
        if node.content.has_kind() && self.loader(node.content.kind).is_none() {
            let message = format!(
                "no loader is registered for its kind, {}; add one with `Assets::register`, \
                 or enable the runtime's feature for it",
                node.content.kind
            );
            return Err(Error::new(ErrorKind::NoLoader, message));
        }
        match &node.content.origin {
            Origin::Packed(packed) => {
                if packed.entry()?.edges().len() == 0 {
                    return Ok(());
                }
                let packed = packed.clone();
                let edges = packed.entry()?.edges();
                for edge in edges.filter(|edge| edge.kind == EdgeKind::Needed) {
                    let id = packed.archive.entry(edge.target)?.id;
                    self.request_need(core, index, id, Some((&packed.archive, edge.target)))?;
                }
                Ok(())
            }
            Origin::GameBlob(game_blob) => {
                let game_blob = game_blob.clone();
                let found = take(&mut self.nodes[index].found_needs);
                let mut needs = game_blob.needs.iter().chain(&found);
                needs.try_for_each(|&id| self.request_need(core, index, id, None))
            }
            Origin::Missing | Origin::Value => {
                Err(self.mounts.unknown(match node.slot.name.get() {
                    Some(name) => Key::Name(name),
                    None => Key::Id(node.slot.id),
                }))
            }
        }
    }

    /// Adds one edge, and its target if that is new. `hint` is the target's position in the
    /// dependent's own build, which spares a search of that index.
    fn request_need(
        &mut self,
        core: &Arc<Core>,
        dependent: u32,
        id: AssetId,
        hint: Option<(&Archive, u32)>,
    ) -> Result<()> {
        // Find the target or add it. A retry also restarts a target that has failed.
        let priority = self.priority(dependent);
        let retrying = self.nodes[dependent].retrying;
        let (target, start) = match self.by_id.get(&id) {
            Some(&target) => (target, retrying && self.nodes[target].has_failed()),
            None => {
                let (content, name) = self.locate(id, hint);
                (self.insert(core, id, name, content, priority), true)
            }
        };
        if start {
            self.nodes[target].retrying = retrying;
            self.start(target);
        }

        // Renderers state the needs of what models, materials and bakes use, and of nothing else. A derived
        // asset only reads descriptors.
        let content = &self.nodes[dependent].content;
        if ![Kind::MODEL, Kind::MATERIAL, Kind::BAKE].contains(&content.kind)
            && content.own_loader().is_none()
        {
            self.nodes[target].hold_whole();
        }

        // A failed target fails the dependent, and a pending one blocks it.
        let node = &mut self.nodes[target];
        if node.phase == Phase::Failed {
            let cause = node.slot.error().unwrap_or_else(Error::closed);
            return Err(Error::needs(self.nodes[dependent].slot.name(), cause));
        }
        let link = node.dependents.entry(dependent).or_default();
        link.count += 1;
        let blocks = node.phase.is_pending() && !link.awaited;
        link.awaited |= blocks;
        // Only an edge to a node that is waiting already can close a cycle.
        if node.phase == Phase::Waiting || target == dependent {
            self.cycle_candidates.push(self.nodes[dependent].slot.weak);
        }
        self.nodes[dependent].blockers += u32::from(blocks);
        self.nodes[dependent].needs.push(target);
        self.raise_priority(target, priority);
        Ok(())
    }

    /// Copies out what a worker needs to run the loader of a queued node.
    pub(super) fn begin_job(&mut self, index: u32) -> Option<LoadJob> {
        let node = &self.nodes[index];
        let loader = node.content.own_loader().or(self.loader(node.content.kind));
        let found = node.content.stored().zip(loader);
        let Some(((stored, hash), loader)) = found else {
            self.fail(index, Error::invalid("its record in the index has no kind"));
            return None;
        };
        let needs = node.needs.iter();
        let job = LoadJob {
            slot: node.slot.clone(),
            loader: loader.clone(),
            stored,
            kind: node.content.kind,
            hash,
            len: node.content.len,
            needs: needs.map(|&need| self.nodes[need].slot.clone()).collect(),
            is_held_whole: node.is_held_whole,
        };
        self.set_phase(index, Phase::Loading);
        Some(job)
    }

    /// Takes a loader's result. A node is never removed while its loader runs.
    pub fn finish_job(&mut self, id: WeakId, result: Result<Loaded>) {
        let index = id.index;
        let Some(node) = self.nodes.get_mut(id) else {
            return self.deferred_drops.extend(result.map(|loaded| loaded.value));
        };
        // Its last handle may have been dropped while the loader ran.
        self.orphans.push(id);
        if take(&mut node.result_is_stale) {
            self.deferred_drops.extend(result.map(|loaded| loaded.value));
            // `start` leaves a node alone while it is `Loading`.
            self.set_phase(index, Phase::Queued);
            return self.start(index);
        }
        let Loaded { value, attachments } = match result {
            Ok(loaded) => loaded,
            Err(error) if error.kind() == ErrorKind::NotYet => return self.park(id),
            Err(error) => return self.fail(index, error),
        };
        node.slot.content.write().staged = Some(value);
        let Attachments { resources, readers, derived } = &attachments;
        // Most assets have no attachments, and their nodes need no allocation for them.
        let is_plain = resources.is_empty() && readers.is_empty() && !derived;
        node.attachments = (!is_plain).then(|| Box::new(attachments));
        if node.is_held_whole {
            node.hold_whole();
        }
        // A new build with the same blob may have been mounted while the loader ran.
        self.rebind_readers(index);
        if !self.finish_if_uploaded(index) {
            self.set_phase(index, Phase::Uploading);
            self.uploading.push(id);
        }
    }

    /// Marks each node ready, or failed, once its uploads have finished.
    pub fn poll_uploads(&mut self) {
        let mut uploading = take(&mut self.uploading);
        uploading.retain(|&id| {
            let waits = |node: &Node| node.phase == Phase::Uploading;
            self.nodes.get(id).is_some_and(waits) && !self.finish_if_uploaded(id.index)
        });
        self.uploading = uploading;
    }

    /// Ends the node's attempt unless an upload is still under way. Returns whether it ended.
    fn finish_if_uploaded(&mut self, index: u32) -> bool {
        let node = &self.nodes[index];
        // A reloaded texture waits for all the mips that it needs, or the picture would blur for a moment.
        let unfinished = node
            .resources()
            .map(|resource| resource.poll(node.has_value))
            .find(|poll| !matches!(poll, Poll::Ready(Ok(()))));
        if matches!(unfinished, Some(Poll::Pending)) {
            return false;
        }
        match unfinished {
            Some(Poll::Ready(Err(error))) => self.fail(index, error),
            _ => self.succeed(index),
        }
        true
    }

    /// Ends the node's attempt in success. A first value is published at once, and a reload is
    /// staged.
    fn succeed(&mut self, index: u32) {
        let node = &self.nodes[index];
        let latency = node.slot.core.now().saturating_sub(node.requested_at);
        self.totals.succeed(node.content.len, latency);
        if node.has_value {
            self.staged.push(node.slot.weak);
            self.set_phase(index, Phase::Staged);
        } else {
            self.publish(index);
        }
        self.unblock_dependents(index);
    }

    /// Makes the staged value the one that handles see.
    pub(super) fn publish(&mut self, index: u32) {
        let node = &mut self.nodes[index];
        let mut content = node.slot.content.write();
        let value = content.staged.take();
        self.deferred_drops.extend(std::mem::replace(&mut content.value, value));
        (content.kind, content.error) = (node.content.kind, None);
        drop(content);
        node.reload_failed = false;
        // Count the new value in place of the old one, and let caches know of the change.
        let resident = (node.content.kind, node.content.len);
        let before = std::mem::replace(&mut node.resident, resident);
        self.totals.add(resident);
        let change = if node.has_value {
            self.totals.remove(before);
            node.slot.version.fetch_add(1, Release);
            node.slot.core.reloads.fetch_add(1, Release);
            Change::Reloaded
        } else {
            Change::Loaded
        };
        node.slot.core.revision.fetch_add(1, Release);
        // The old value is gone, so what only it needed can go too.
        let previous_needs = take(&mut node.previous_needs);
        self.set_phase(index, Phase::Ready);
        self.nodes[index].has_value = true;
        self.unlink(index, previous_needs);
        self.emit(index, change);
    }

    /// Queues each dependent for which this node was the last that it waited for.
    fn unblock_dependents(&mut self, index: u32) {
        let mut dependents = take(&mut self.nodes[index].dependents);
        for (&dependent, link) in &mut dependents {
            if take(&mut link.awaited) {
                self.nodes[dependent].blockers -= 1;
                if self.nodes[dependent].blockers == 0 {
                    self.enqueue(dependent);
                }
            }
        }
        self.nodes[index].dependents = dependents;
    }

    /// Ends the node's attempt in failure, and those of all that wait for it.
    pub(super) fn fail(&mut self, index: u32, error: Error) {
        let mut failures = vec![(index, error)];
        while let Some((index, error)) = failures.pop() {
            let node = &mut self.nodes[index];
            if !node.phase.is_pending() {
                continue;
            }
            // Give up what this attempt has gathered.
            let error = error.of_asset(node.slot.name());
            self.totals.end(node.content.len);
            self.deferred_drops.extend(node.slot.content.write().staged.take());
            self.orphans.push(node.slot.weak);
            node.blockers = 0;
            let (needs, previous_needs) = (take(&mut node.needs), take(&mut node.previous_needs));
            self.unlink(index, needs);

            let node = &mut self.nodes[index];
            if node.has_value {
                // A failed reload keeps its last good value, so its dependents can go on with that.
                (node.needs, node.reload_failed) = (previous_needs, true);
                self.set_phase(index, Phase::Ready);
                self.emit(index, Change::ReloadFailed(error));
                self.unblock_dependents(index);
                continue;
            }
            // A node with no value fails every dependent that waits for it.
            node.slot.content.write().error = Some(error.clone());
            self.unlink(index, previous_needs);
            self.set_phase(index, Phase::Failed);
            let dependents = self.nodes[index].dependents.iter();
            for (&dependent, _) in dependents.filter(|(_, link)| link.awaited) {
                let name = self.nodes[dependent].slot.name();
                failures.push((dependent, Error::needs(name, error.clone())));
            }
            self.emit(index, Change::Failed(error));
        }
    }
}
