//! One asset's place in the graph, and the generational table of them.

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut},
    panic::Location,
    sync::{Arc, Weak, atomic::Ordering::Acquire},
};

use lodestone_formats::{AssetId, BlobHash, Bytes, EdgeKind, Kind};

use super::{
    context::{AdmittedResource, Attachments, Loader},
    slot::Slot,
};
use crate::{
    Priority, Result, WeakId,
    archive::{BlobSource, BuildAsset},
};

/// The steps of one attempt to load an asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// Its dependencies have yet to be requested.
    Unexpanded,
    /// Some of its dependencies are not ready.
    Waiting,
    /// It waits for a worker.
    Queued,
    /// Its source did not have the bytes yet, and is asked again after the next update.
    Parked,
    /// A worker is running its loader.
    Loading,
    /// Its value waits for an upload to the GPU.
    Uploading,
    /// Its new value waits for the other reloads, so that all are swapped in together.
    Staged,
    Ready,
    Failed,
}

impl Phase {
    pub const COUNT: usize = Self::Failed as usize + 1;

    /// Whether an attempt is under way.
    pub fn is_pending(self) -> bool {
        self < Self::Staged
    }
}

/// What an asset is loaded from.
#[derive(Clone)]
pub(crate) struct Content {
    pub kind: Kind,
    pub len: u64,
    pub origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Origin {
    /// No build has it.
    Missing,
    Packed(BuildAsset),
    /// A blob from the game.
    GameBlob(Arc<GameBlob>),
    /// A finished value from the game.
    Value,
}

/// A blob from [`Assets::add_blob`](crate::Assets::add_blob), or the empty one of a derived asset.
pub(crate) struct GameBlob {
    pub bytes: Bytes,
    pub hash: BlobHash,
    pub needs: Vec<AssetId>,
    /// What makes a derived asset, in place of its kind's loader.
    pub loader: Option<Loader>,
}

impl Content {
    const NO_KIND: Kind = Kind::new("");

    pub fn value() -> Self {
        Self { kind: Kind::new("run-time"), len: 0, origin: Origin::Value }
    }

    pub fn game_blob(kind: Kind, game_blob: GameBlob) -> Self {
        Self {
            kind,
            len: game_blob.bytes.len() as u64,
            origin: Origin::GameBlob(Arc::new(game_blob)),
        }
    }

    /// The content of what [`Mounts::find`](crate::archive::Mounts::find) found, and its name.
    pub fn found(packed: Option<BuildAsset>) -> (Self, Option<Box<str>>) {
        // A damaged record fails again, with its error, when the node is expanded.
        let entry = packed.as_ref().and_then(|packed| packed.entry().ok());
        let (kind, len) = entry.map_or((Self::NO_KIND, 0), |entry| (entry.kind, entry.len));
        let name = entry.map(|entry| entry.name.into());
        let origin = packed.map_or(Origin::Missing, Origin::Packed);
        (Self { kind, len, origin }, name)
    }

    pub fn has_kind(&self) -> bool {
        self.kind != Self::NO_KIND
    }

    /// The loader of a derived asset.
    pub fn own_loader(&self) -> Option<&Loader> {
        match &self.origin {
            Origin::GameBlob(game_blob) => game_blob.loader.as_ref(),
            _ => None,
        }
    }

    pub fn stored(&self) -> Option<(BlobSource, BlobHash)> {
        match &self.origin {
            Origin::Packed(packed) => {
                Some((BlobSource::Packed(packed.clone()), packed.blob().ok()?.hash))
            }
            Origin::GameBlob(game_blob) => {
                Some((BlobSource::Memory(game_blob.bytes.clone()), game_blob.hash))
            }
            Origin::Missing | Origin::Value => None,
        }
    }
}

/// Whether loading from `a` and from `b` gives the same asset.
pub(super) fn is_same_asset(a: &BuildAsset, b: &BuildAsset) -> Result<bool> {
    let needs = |packed: &BuildAsset| packed.targets(EdgeKind::Needed);
    let (first, second) = (a.entry()?, b.entry()?);
    Ok(first.hash == second.hash && first.kind == second.kind && needs(a)? == needs(b)?)
}

/// An edge, as its target sees it.
#[derive(Default)]
pub(super) struct BackEdge {
    /// How often the dependent lists the target, in `needs` and `previous_needs`.
    pub count: u32,
    /// The dependent counts the target among its `blockers`.
    pub awaited: bool,
}

pub(super) struct Node {
    pub slot: Arc<Slot>,
    pub content: Content,
    pub phase: Phase,
    /// Handles see a value. If `phase` is pending too, the node is being reloaded.
    pub has_value: bool,
    /// The kind and length of that value's blob.
    pub resident: (Kind, u64),
    /// The targets of its edges in the latest attempt.
    pub needs: Vec<u32>,
    /// The targets of earlier attempts. They are kept until this attempt ends, because the old
    /// value uses them and the new one probably will.
    pub previous_needs: Vec<u32>,
    /// What the loader of a derived asset has found that it needs, for its next attempt only.
    pub found_needs: Vec<AssetId>,
    pub dependents: BTreeMap<u32, BackEdge>,
    /// How many of `needs` are not ready.
    pub blockers: u32,
    /// The priority that the game asked for, if it holds the asset itself.
    pub own_priority: Option<Priority>,
    /// The ticket of its latest entry in the queue. Entries with another ticket are skipped.
    pub ticket: u64,
    pub requested_at: u64,
    pub attachments: Option<Box<Attachments>>,
    /// The places in the game that asked for it, each with a count of its handles.
    pub call_sites: Vec<(&'static Location<'static>, Weak<()>)>,
    pub pinned: bool,
    /// It has an entry in the graph's `unused`.
    pub in_grace: bool,
    /// Its content changed while its loader ran, so the loader's result must be thrown away.
    pub result_is_stale: bool,
    /// Its last reload failed, so its value is older than its content.
    pub reload_failed: bool,
    /// This attempt also retries dependencies that have failed.
    pub retrying: bool,
    /// The game, or an asset that states no needs, has asked for it, so it needs every level.
    pub is_held_whole: bool,
    /// A thread waits for it.
    pub awaited: bool,
}

impl Node {
    /// A node that counts as failed until its first attempt starts.
    pub fn new(slot: Arc<Slot>, content: Content) -> Self {
        Self {
            slot,
            resident: (content.kind, 0),
            content,
            phase: Phase::Failed,
            has_value: false,
            needs: Vec::new(),
            previous_needs: Vec::new(),
            found_needs: Vec::new(),
            dependents: BTreeMap::new(),
            blockers: 0,
            own_priority: None,
            ticket: 0,
            requested_at: 0,
            attachments: None,
            call_sites: Vec::new(),
            pinned: false,
            in_grace: false,
            result_is_stale: false,
            reload_failed: false,
            retrying: false,
            is_held_whole: false,
            awaited: false,
        }
    }

    pub fn is_referenced(&self) -> bool {
        self.pinned || !self.dependents.is_empty() || self.slot.handles.load(Acquire) > 0
    }

    /// Whether its last attempt failed, with or without a value to keep.
    pub fn has_failed(&self) -> bool {
        self.phase == Phase::Failed || self.reload_failed
    }

    /// Whether its value was computed from its dependencies' values, and must be reloaded with
    /// them.
    pub fn is_derived(&self) -> bool {
        self.attachments.as_ref().is_some_and(|attachments| attachments.derived)
    }

    /// What a sink holds of its newest value.
    pub fn resources(&self) -> impl Iterator<Item = Arc<dyn AdmittedResource>> {
        let attachments = self.attachments.iter();
        attachments.flat_map(|attachments| &attachments.resources).filter_map(Weak::upgrade)
    }

    pub fn hold_whole(&mut self) {
        self.is_held_whole = true;
        self.resources().for_each(|resource| resource.hold_whole());
    }

    /// The counter for handles that are made at `location`.
    pub fn site(&mut self, location: &'static Location<'static>) -> Arc<()> {
        self.call_sites.retain(|(_, count)| count.strong_count() > 0);
        let known = self.call_sites.iter().find(|(site, _)| *site == location);
        known.and_then(|(_, count)| count.upgrade()).unwrap_or_else(|| {
            let count = Arc::new(());
            self.call_sites.reserve_exact(1);
            self.call_sites.push((location, Arc::downgrade(&count)));
            count
        })
    }
}

/// Nodes by index. Indexing a vacant one is a bug in the graph; ids from outside go through `get`.
#[derive(Default)]
pub(super) struct Nodes {
    nodes: Vec<Option<Box<Node>>>,
    /// The generation of the last node at each index. Checking an id here spares two cache misses.
    generations: Vec<u32>,
    /// The id that each vacant index will be given next.
    vacant: Vec<WeakId>,
}

impl Nodes {
    pub fn insert(&mut self, make: impl FnOnce(WeakId) -> Node) -> u32 {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.nodes.push(None);
            self.generations.push(0);
            WeakId { index: (self.nodes.len() - 1) as u32, generation: 0 }
        });
        self.generations[id.index as usize] = id.generation;
        self.nodes[id.index as usize] = Some(Box::new(make(id)));
        id.index
    }

    pub fn remove(&mut self, index: u32) -> Box<Node> {
        let node = self.nodes[index as usize].take().expect("a live node");
        // An index that has used up its generations is never used again.
        if let Some(generation) = node.slot.weak.generation.checked_add(1) {
            self.vacant.push(WeakId { index, generation });
        }
        node
    }

    pub fn get(&self, id: WeakId) -> Option<&Node> {
        let node = self.nodes.get(id.index as usize)?.as_deref()?;
        (self.generations[id.index as usize] == id.generation).then_some(node)
    }

    pub fn get_mut(&mut self, id: WeakId) -> Option<&mut Node> {
        let node = self.nodes.get_mut(id.index as usize)?.as_deref_mut()?;
        (self.generations[id.index as usize] == id.generation).then_some(node)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter_map(Option::as_deref)
    }
}

impl Index<u32> for Nodes {
    type Output = Node;

    fn index(&self, index: u32) -> &Node {
        self.nodes[index as usize].as_ref().expect("a live node")
    }
}

impl IndexMut<u32> for Nodes {
    fn index_mut(&mut self, index: u32) -> &mut Node {
        self.nodes[index as usize].as_mut().expect("a live node")
    }
}
