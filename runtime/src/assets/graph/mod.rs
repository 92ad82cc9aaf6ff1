//! The graph of live assets, behind one lock.
//!
//! An asset passes through the [`Phase`]s in order. Nothing here recurses, reads a pack or runs a
//! game's code: walks use explicit stacks, and values are put in `trash` to be dropped after the
//! lock is released, since a value may hold handles and dropping a handle takes the lock.

mod cycle;
mod load;
mod node;
mod queue;
mod reload;
mod report;
mod unload;

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, VecDeque},
    hash::{BuildHasherDefault, Hasher},
    sync::Arc,
};

use lodestone_formats::{AssetId, Kind};

pub(crate) use self::{
    load::{Job, Loaded},
    node::{Content, Made},
    queue::Work,
};
use self::{
    node::{Node, Nodes, Phase},
    queue::Queue,
    report::Totals,
};
use super::{
    Change, Event, WeakId,
    context::Loader,
    slot::{Status, Value},
};
use crate::archive::Mounts;

#[derive(Default)]
pub(crate) struct Graph {
    pub mounts: Arc<Mounts>,
    loaders: Vec<(Kind, Loader)>,
    nodes: Nodes,
    by_id: HashMap<AssetId, u32, BuildHasherDefault<IdHasher>>,
    /// The number of nodes in each phase.
    in_phase: [usize; Phase::COUNT],
    /// Nodes whose dependencies have yet to be requested.
    unexpanded: VecDeque<WeakId>,
    /// Nodes that may have closed a cycle.
    suspects: Vec<WeakId>,
    queue: Queue,
    uploading: Vec<WeakId>,
    /// Reloads that wait for the rest of theirs.
    staged: Vec<WeakId>,
    /// How many nodes have a value and are loading another.
    reloading: usize,
    replacements: Vec<(WeakId, Value)>,
    /// Nodes that may have lost their last reference.
    orphans: Vec<WeakId>,
    /// Nodes in their grace period, by when they were released.
    unused: BinaryHeap<Reverse<(u64, WeakId)>>,
    totals: Totals,
    pub events: Vec<Event>,
    pub trash: Vec<Value>,
    /// A node that a thread waits for has finished.
    pub wake_waiters: bool,
    pub waiters: usize,
    pub idle_workers: usize,
    /// Idle workers that have been notified and have yet to wake.
    pub waking_workers: usize,
    pub closed: bool,
}

impl Graph {
    pub fn register(&mut self, kind: Kind, loader: Loader) {
        match self.loaders.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, old)) => self.trash.push(Arc::new(std::mem::replace(old, loader))),
            None => self.loaders.push((kind, loader)),
        }
    }

    pub fn loader(&self, kind: Kind) -> Option<&Loader> {
        let found = self.loaders.iter().find(|(known, _)| *known == kind);
        found.map(|(_, loader)| loader)
    }

    /// Whether workers have nothing to do and no asset waits for its upload.
    pub fn is_idle(&self) -> bool {
        self.pending() == 0 && self.queue.unfinished_tasks == 0
    }

    /// Whether, besides, no value waits to be swapped in.
    pub fn is_settled(&self) -> bool {
        self.is_idle() && self.count(Phase::Staged) == 0 && self.replacements.is_empty()
    }

    /// Restores the graph's invariants before the lock is released.
    pub fn tidy(&mut self) {
        self.collect_orphans();
        // When only waiting nodes are left, they wait for each other. A game that keeps the workers
        // busy has its cycles found by the next update instead.
        if !self.suspects.is_empty() && self.count(Phase::Waiting) == self.pending() {
            self.break_cycles();
            self.collect_orphans();
        }
    }

    fn count(&self, phase: Phase) -> usize {
        self.in_phase[phase as usize]
    }

    fn pending(&self) -> usize {
        self.in_phase[..Phase::Staged as usize].iter().sum()
    }

    fn set_phase(&mut self, index: u32, phase: Phase) {
        let node = &mut self.nodes[index];
        let before = std::mem::replace(&mut node.phase, phase);
        self.in_phase[before as usize] -= 1;
        self.in_phase[phase as usize] += 1;
        if node.live {
            self.reloading += usize::from(phase.is_pending());
            self.reloading -= usize::from(before.is_pending());
            return;
        }
        node.slot.set_status(match phase {
            Phase::Unexpanded | Phase::Waiting | Phase::Queued => Status::Queued,
            Phase::Loading => Status::Loading,
            Phase::Uploading | Phase::Staged => Status::Uploading,
            Phase::Ready => Status::Ready,
            Phase::Failed => Status::Failed,
        });
        if !phase.is_pending() {
            self.wake_waiters |= std::mem::take(&mut node.awaited);
        }
    }

    /// Tells a ready asset's users. One that waits for the upload fails through its gate instead.
    #[cfg(feature = "gpu")]
    pub fn report_failed_upload(&mut self, asset: WeakId, error: crate::Error) {
        if self
            .nodes
            .get(asset)
            .is_some_and(|node| node.phase == Phase::Ready)
        {
            self.emit(asset.index, Change::UploadFailed(error));
        }
    }

    fn emit(&mut self, index: u32, change: Change) {
        let Node { slot, content, .. } = &self.nodes[index];
        self.events.push(Event {
            asset: slot.weak,
            id: slot.id,
            kind: content.kind,
            change,
        });
    }
}

/// Ids are hashes already.
#[derive(Default)]
struct IdHasher(u64);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        if let Some(word) = bytes.first_chunk() {
            self.0 ^= u64::from_le_bytes(*word);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
