//! Streams a tree in which a coarse node stands in for its children: chunks, or proxies over cells.
//!
//! The owner says how large each refinement is on screen, and how one node is loaded. The streamer
//! bids for the memory, orders the requests, admits them within the upload budget, and chooses
//! nodes to draw that leave no hole.

mod select;

use std::sync::atomic::Ordering::Acquire;

pub(crate) use self::select::{Refinement, Shows, Tree};
use super::table::memory::Share;
use crate::{Assets, Priority, assets::Pace};

/// How many nodes are worked on at once. The rest are not requested yet, so after a teleport there
/// is little to cancel.
const WINDOW: usize = 256;

/// The state of a wanted node. Dropping it must cancel whatever is under way.
pub(crate) trait NodeSlot {
    fn shows(&self) -> Shows;
}

/// How the nodes of one tree are loaded.
pub(crate) trait NodeWork<S> {
    /// The lowest goes first.
    type Order: Ord;

    /// The place of a node's work among the tree's and among all loads, or `None` if it has none.
    fn urgency(&self, node: usize, slot: &S) -> Option<(Self::Order, Priority)>;

    /// Moves what is under way to `priority`, and with `may_start` begins the next stage. Returns
    /// the bytes that the node will upload, once it is ready to be admitted.
    fn advance(
        &mut self,
        node: usize,
        slot: &mut S,
        priority: Priority,
        may_start: bool,
    ) -> Option<u64>;

    /// Shows what [`NodeWork::advance`] reported as ready.
    fn admit(&mut self, node: usize, slot: &mut S);
}

/// What a tree may take, apart from what the shared budget grants it.
#[derive(Clone, Copy)]
pub(crate) struct TreeBudget {
    pub priority: Priority,
    /// A limit of the owner's own, on `fixed` and the nodes together.
    pub limit: u64,
    /// Memory that the owner holds besides its nodes.
    pub fixed: u64,
}

pub(crate) struct TreeStreamer<S> {
    assets: Assets,
    /// Names its share of the memory budget.
    share: u64,
    granted: usize,
    reached_limit: bool,
    /// By node; `None` unless it is wanted.
    slots: Vec<Option<Box<S>>>,
    shows: Vec<Shows>,
    /// By node: what its slot was last told of being drawn.
    drawn: Vec<Option<bool>>,
    /// The nodes that have a slot, sorted.
    wanted: Vec<usize>,
    /// The nodes that may have work, in any order and perhaps twice.
    busy: Vec<usize>,
    /// The nodes that failed to load, which a recook may bring back.
    failed: Vec<usize>,
    /// The assets' count of reloads when the slots were last looked at.
    reloads: u64,
}

impl<S: NodeSlot> TreeStreamer<S> {
    pub fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            share: Share::new_number(),
            granted: 0,
            reached_limit: false,
            slots: Vec::new(),
            shows: Vec::new(),
            drawn: Vec::new(),
            wanted: Vec::new(),
            busy: Vec::new(),
            failed: Vec::new(),
            reloads: 0,
        }
    }

    /// The nodes that have a slot, sorted.
    pub fn wanted(&self) -> &[usize] {
        &self.wanted
    }

    pub fn slot(&self, node: usize) -> Option<&S> {
        self.slots.get(node)?.as_deref()
    }

    #[cfg(feature = "voxel")]
    pub fn slot_mut(&mut self, node: usize) -> Option<&mut S> {
        self.slots.get_mut(node)?.as_deref_mut()
    }

    #[cfg(feature = "voxel")]
    pub fn shows(&self, node: usize) -> Shows {
        *self.shows.get(node).unwrap_or(&Shows::Unwanted)
    }

    /// How many nodes had work left after the last [`work`](Self::work), or may have some now.
    pub fn pending(&self) -> usize {
        self.busy.len()
    }

    /// Has the next [`work`](Self::work) look at a node again.
    #[cfg(feature = "voxel")]
    pub fn mark_busy(&mut self, node: usize) {
        self.busy.push(node);
    }

    pub fn mark_all_busy(&mut self) {
        self.busy.clone_from(&self.wanted);
    }

    /// Whether others have taken or freed memory, so that the tree should be planned again.
    pub fn has_new_grant(&self) -> bool {
        self.assets.core.residency().table().granted(self.share).0 != self.granted
    }

    /// Whether it, or any other user of the memory budget, has less than it wants.
    pub fn is_short_of_memory(&self) -> bool {
        self.reached_limit || self.assets.core.residency().table().granted(self.share).1
    }

    /// Makes the slots match what is wanted. Returns whether what is drawn may have changed.
    ///
    /// `size` gives a refinement's size on screen in pixels, or `None` if it is not needed. For
    /// hysteresis it is told whether that refinement is held now. Those of infinite size are kept
    /// whatever the shared budget, since a hole is worse than any lack of detail.
    pub fn plan(
        &mut self,
        tree: &impl Tree,
        budget: TreeBudget,
        size: impl Fn(Refinement, bool) -> Option<f32>,
        mut new_slot: impl FnMut(usize) -> S,
    ) -> bool {
        self.resize(tree.node_count());
        // List the refinements in order of size, and take as many as the shared budget grants.
        let is_held = |step: Refinement| {
            step.nodes(tree).next().is_some_and(|node| self.slots[node].is_some())
        };
        let limit = budget.limit.saturating_sub(budget.fixed);
        let (steps, mut bids, reached_limit) =
            select::refinements(tree, limit, |step| size(step, is_held(step)));
        let kept = bids.iter().take_while(|bid| bid.size == f32::INFINITY).count();
        let fixed = budget.fixed + bids.drain(..kept).map(|bid| bid.bytes).sum::<u64>();
        let share = Share { priority: budget.priority, fixed, granted: bids.len(), bids };
        let mut table = self.assets.core.residency().table();
        table.set_share(self.share, Some(share));
        (self.granted, self.reached_limit) = (table.granted(self.share).0, reached_limit);
        drop(table);
        let wanted = select::nodes_of(tree, &steps[..kept + self.granted]);

        // Drop the slots that are no longer wanted, which cancels their loads, and add the new ones.
        let (mut changed, mut kept) = (false, wanted.iter().peekable());
        for &node in &self.wanted {
            while kept.next_if(|&&other| other < node).is_some() {}
            if kept.peek() != Some(&&node) {
                changed |= self.shows[node] != Shows::Nothing;
                (self.slots[node], self.shows[node], self.drawn[node]) =
                    (None, Shows::Unwanted, None);
            }
        }
        for &node in &wanted {
            if self.slots[node].is_none() {
                let slot = new_slot(node);
                self.shows[node] = slot.shows();
                changed |= slot.shows() != Shows::Nothing;
                self.slots[node] = Some(Box::new(slot));
                self.busy.push(node);
            }
        }
        self.wanted = wanted;
        changed
    }

    /// Moves the slots to the numbers of a new tree, and drops those that `renumber` gives none.
    /// Plan again afterwards.
    pub fn move_to(
        &mut self,
        tree: &impl Tree,
        mut renumber: impl FnMut(usize, &mut S) -> Option<usize>,
    ) {
        let mut old = std::mem::take(&mut self.slots);
        self.shows.clear();
        self.drawn.clear();
        self.failed.clear();
        self.resize(tree.node_count());
        self.wanted.retain_mut(|node| {
            let Some(mut slot) = old[*node].take() else { return false };
            let Some(new) = renumber(*node, &mut slot) else { return false };
            (*node, self.shows[new]) = (new, slot.shows());
            self.slots[new] = Some(slot);
            true
        });
        self.wanted.sort_unstable();
        self.mark_all_busy();
    }

    /// Advances the most urgent slots. Returns whether a node was admitted.
    pub fn work(&mut self, work: &mut impl NodeWork<S>, pace: Pace) -> bool {
        // This is read before the slots are, so that a reload in between is seen at the next update.
        let reloads = self.assets.core.reloads.load(Acquire);
        if std::mem::replace(&mut self.reloads, reloads) != reloads {
            self.mark_all_busy();
        }
        self.busy.append(&mut self.failed);
        self.busy.sort_unstable();
        self.busy.dedup();
        let looked_at = std::mem::take(&mut self.busy);
        let urgency = |&node: &usize| Some((work.urgency(node, self.slot(node)?)?, node));
        let mut queue: Vec<_> = looked_at.iter().filter_map(urgency).collect();
        queue.sort_unstable();

        // Start work on the first few, and admit those that are ready while the budget lasts.
        let (mut admitted, mut has_budget) = (false, true);
        for (rank, ((_, priority), node)) in queue.into_iter().enumerate() {
            let Some(slot) = self.slots[node].as_deref_mut() else { continue };
            if let Some(bytes) = work.advance(node, slot, priority, rank < WINDOW) {
                // After one refusal none is let through, or small far nodes would pass a large near one.
                has_budget = has_budget && self.claim(bytes, pace);
                if has_budget {
                    self.admit(work, node);
                    admitted = true;
                }
            }
            if self.slot(node).is_some_and(|slot| work.urgency(node, slot).is_some()) {
                self.busy.push(node);
            }
        }
        // A slot that shows nothing and has no work left has failed.
        self.busy.sort_unstable();
        let has_failed = |node: &usize| {
            self.shows[*node] == Shows::Nothing && self.busy.binary_search(node).is_err()
        };
        self.failed.extend(looked_at.into_iter().filter(has_failed));
        admitted
    }

    /// Admits ready nodes of `bytes` in all in one frame, if it has the budget. Returns `None` if no
    /// frame could.
    #[cfg(feature = "voxel")]
    pub fn admit_together(
        &mut self,
        work: &mut impl NodeWork<S>,
        nodes: &[usize],
        bytes: u64,
        pace: Pace,
    ) -> Option<bool> {
        if pace == Pace::Frame && bytes > self.assets.core.residency().table().frame_uploads() {
            return None;
        }
        let is_granted = self.claim(bytes, pace);
        if is_granted {
            nodes.iter().for_each(|&node| self.admit(work, node));
        }
        Some(is_granted)
    }

    /// Chooses the nodes that show each place once. `set_drawn` is called for each slot that is
    /// new, has been admitted, or has changed between drawn and not.
    pub fn choose_drawn(
        &mut self,
        tree: &impl Tree,
        mut set_drawn: impl FnMut(usize, &mut S, bool),
    ) {
        let mut nodes = Vec::new();
        for root in tree.roots() {
            select::cover(tree, root, &self.shows, &mut nodes);
        }
        let mut drawn = vec![false; self.slots.len()];
        nodes.into_iter().for_each(|node| drawn[node] = true);
        for &node in &self.wanted {
            if self.drawn[node].replace(drawn[node]) != Some(drawn[node])
                && let Some(slot) = &mut self.slots[node]
            {
                set_drawn(node, slot, drawn[node]);
            }
        }
    }

    fn admit(&mut self, work: &mut impl NodeWork<S>, node: usize) {
        if let Some(slot) = &mut self.slots[node] {
            work.admit(node, slot);
            (self.shows[node], self.drawn[node]) = (slot.shows(), None);
        }
    }

    fn claim(&self, bytes: u64, pace: Pace) -> bool {
        bytes == 0 || pace != Pace::Frame || self.assets.claim_upload(bytes)
    }

    fn resize(&mut self, nodes: usize) {
        self.slots.resize_with(nodes, || None);
        self.shows.resize(nodes, Shows::Unwanted);
        self.drawn.resize(nodes, None);
    }
}

impl<S> Drop for TreeStreamer<S> {
    fn drop(&mut self) {
        self.assets.core.residency().table().set_share(self.share, None);
    }
}
