//! The graph of live assets, behind one lock.
//!
//! Each asset is a node, with an edge to each asset that it needs. A node passes through the
//! [`Phase`]s in order: its edges are read from the index, it waits for their targets, a worker
//! runs its loader, and its value is published once any upload has finished.
//!
//! | Module | Does |
//! |---|---|
//! | `load` | Takes a node from its request to ready or failed |
//! | `queue` | Passes priorities down the edges, and hands workers the most urgent work |
//! | `cycle` | Fails nodes that wait for each other |
//! | `reload` | Restarts the nodes that a new build changes, and swaps their values together |
//! | `altered` | Lays the game's own blobs over the builds |
//! | `derived` | Adds nodes that are computed from others, and are in no build |
//! | `unload` | Cancels and unloads the nodes that nothing refers to |
//! | `report` | Counts progress and statistics |
//! | `core`, `step`, `update` | Own the lock, run one piece of work, and drive the graph between frames |
//! | `slot`, `handle`, `context` | Show a node to handles and to loaders, without the lock |
//!
//! Nothing here recurses, reads a pack or runs a game's code. Walks use explicit stacks, because a
//! chain of assets can be of any length. Values go into `deferred_drops` and are dropped after the
//! lock is released, because a value may hold handles, and dropping a handle takes the lock.

pub(super) mod altered;
pub(super) mod context;
pub(super) mod core;
mod cycle;
pub(super) mod derived;
pub(super) mod handle;
mod load;
mod node;
mod queue;
mod reload;
mod report;
pub(super) mod slot;
pub(super) mod step;
mod unload;
mod update;

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, HashMap, VecDeque},
    hash::{BuildHasherDefault, Hasher},
    sync::Arc,
};

use lodestone_formats::{AssetId, Kind};

use self::{
    altered::Alteration,
    context::Loader,
    derived::Conversion,
    slot::{Status, Value},
};
pub(crate) use self::{
    node::{Content, GameBlob},
    queue::Task,
};
use self::{
    node::{Node, Nodes, Phase},
    queue::Queue,
    report::Totals,
};
use super::{Change, Event, WeakId};
use crate::archive::Mounts;

#[derive(Default)]
pub(crate) struct Graph {
    pub mounts: Arc<Mounts>,
    alterations: HashMap<AssetId, Alteration, BuildHasherDefault<IdHasher>>,
    /// Live assets that have yet to be reloaded for a change in `alterations`.
    newly_altered: BTreeSet<AssetId>,
    loaders: Vec<(Kind, Loader)>,
    conversions: Vec<Conversion>,
    nodes: Nodes,
    by_id: HashMap<AssetId, u32, BuildHasherDefault<IdHasher>>,
    /// The number of nodes in each phase.
    in_phase: [usize; Phase::COUNT],
    /// Nodes whose dependencies have yet to be requested.
    unexpanded: VecDeque<WeakId>,
    /// Nodes that have added an edge to a waiting node, which may have closed a cycle.
    cycle_candidates: Vec<WeakId>,
    queue: Queue,
    /// Nodes whose loaders have returned, and whose uploads have not finished.
    uploading: Vec<WeakId>,
    /// Reloaded nodes whose new values wait until every reload has finished.
    staged: Vec<WeakId>,
    /// How many nodes have a value and are loading another.
    reloading: usize,
    /// Values from [`Assets::replace`](crate::Assets::replace), for the next update.
    replacements: Vec<(WeakId, Value)>,
    /// Nodes that may have lost their last reference.
    orphans: Vec<WeakId>,
    /// Nodes in their grace period, by when they were released.
    unused: BinaryHeap<Reverse<(u64, WeakId)>>,
    totals: Totals,
    pub events: Vec<Event>,
    /// Values to drop once the lock has been released.
    pub deferred_drops: Vec<Value>,
    /// A node that a thread waits for has finished.
    pub wake_waiters: bool,
    /// The number of threads that are blocked in `wait` or `settle`.
    pub waiters: usize,
    pub idle_workers: usize,
    /// Idle workers that have been notified and have yet to wake.
    pub waking_workers: usize,
    /// The last [`Assets`](crate::Assets) has been dropped.
    pub closed: bool,
}

impl Graph {
    pub fn register(&mut self, kind: Kind, loader: Loader) {
        match self.loaders.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, old)) => self.deferred_drops.push(Arc::new(std::mem::replace(old, loader))),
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

    /// Whether the graph is idle, and no value waits to be swapped in.
    pub fn is_settled(&self) -> bool {
        let has_changes = !self.replacements.is_empty() || !self.newly_altered.is_empty();
        self.is_idle() && self.count(Phase::Staged) == 0 && !has_changes
    }

    /// Cancels what has lost its last reference and breaks cycles. It runs before each release of
    /// the lock.
    pub fn restore_invariants(&mut self) {
        self.collect_orphans();
        // When only waiting nodes are left, they wait for each other. A game that keeps the workers
        // busy has its cycles found by the next update instead.
        if !self.cycle_candidates.is_empty() && self.count(Phase::Waiting) == self.pending() {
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

    /// Moves a node to `phase`, and updates the counts and the state that its handles see.
    fn set_phase(&mut self, index: u32, phase: Phase) {
        let node = &mut self.nodes[index];
        let before = std::mem::replace(&mut node.phase, phase);
        self.in_phase[before as usize] -= 1;
        self.in_phase[phase as usize] += 1;
        // During a reload, handles go on seeing the old value as ready.
        if node.has_value {
            self.reloading += usize::from(phase.is_pending());
            self.reloading -= usize::from(before.is_pending());
            return;
        }
        node.slot.set_status(match phase {
            Phase::Unexpanded | Phase::Waiting | Phase::Queued | Phase::Parked => Status::Queued,
            Phase::Loading => Status::Loading,
            Phase::Uploading | Phase::Staged => Status::Uploading,
            Phase::Ready => Status::Ready,
            Phase::Failed => Status::Failed,
        });
        if !phase.is_pending() {
            self.wake_waiters |= std::mem::take(&mut node.awaited);
        }
    }

    /// Reports the failed upload of a ready asset. An asset that still waits for its upload fails
    /// in [`Graph::poll_uploads`] instead.
    pub fn report_failed_upload(&mut self, asset: WeakId, error: crate::Error) {
        if self.nodes.get(asset).is_some_and(|node| node.phase == Phase::Ready) {
            self.emit(asset.index, Change::UploadFailed(error));
        }
    }

    /// Reports that what was made of an asset could not follow its reload.
    #[cfg(feature = "scene")]
    pub fn report_failed_reload(&mut self, asset: WeakId, error: crate::Error) {
        if self.contains(asset) {
            self.emit(asset.index, Change::ReloadFailed(error));
        }
    }

    fn emit(&mut self, index: u32, change: Change) {
        let Node { slot, content, .. } = &self.nodes[index];
        self.events.push(Event { asset: slot.weak, id: slot.id, kind: content.kind, change });
    }
}

/// Takes the first bytes of an id as its hash, since an id is a hash already.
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
