//! Counts the memory of resources and of trees, and shares the one budget among them.

use std::collections::BTreeMap;

use lodestone_formats::Kind;

use super::{Table, entry::TableEntry, needs::Wanted};
use crate::{
    KindStats, Priority,
    assets::Pace,
    residency::plan::{self, Bid, Bidder},
};

/// While memory is short, a moving camera gets a new plan only once in this many frames.
const PLAN_INTERVAL: u64 = 8;

/// A level that is resident counts as this many times as large, so that two things of about one
/// size do not take turns at it.
const INCUMBENCY: f32 = 1.25;

/// A resource that has not been mentioned for this many frames, while others were, is no longer drawn.
const FORGOTTEN_FRAMES: u64 = 60;

/// What nobody speaks of counts as this many pixels, over the root of its bytes. So the largest
/// gives way first, and 2048² of BC7 ranks with a thing that fills the screen.
const UNSTATED_SIZE: f32 = (1 << 22) as f32;

/// A tree's part of the budget.
#[derive(Default)]
pub(in crate::residency) struct Share {
    pub priority: Priority,
    /// The bytes that it cannot give up.
    pub fixed: u64,
    pub bids: Vec<Bid>,
    /// How many of the bids it may take.
    pub granted: usize,
}

impl Share {
    fn bytes(&self, bids: usize) -> u64 {
        self.fixed + self.bids[..bids].iter().map(|bid| bid.bytes).sum::<u64>()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum PlanState {
    #[default]
    Current,
    /// Sizes on screen or priorities have changed.
    Ageing,
    Stale,
}

#[derive(Default)]
pub(super) struct Memory {
    pub budget: u64,
    /// What the sink holds of each kind: published and incoming.
    pub kinds: Vec<KindStats>,
    /// What all resources would take with no budget.
    resources_want: u64,
    shares: BTreeMap<u64, Share>,
    /// What the trees would take with no budget, and what they may take.
    shares_want: u64,
    shares_have: u64,
    /// The last plan could not grant everything.
    pub is_short: bool,
    state: PlanState,
    planned_in: u64,
    planned_priorities: u64,
}

impl Memory {
    pub fn in_sink(&self) -> u64 {
        self.kinds.iter().map(|row| row.gpu_bytes).sum()
    }

    pub fn used(&self) -> u64 {
        self.in_sink() + self.shares_have
    }

    pub fn wanted(&self) -> u64 {
        self.resources_want + self.shares_want
    }

    /// Replaces the old by the new size of what one resource holds, and of what it wants.
    pub fn replace(&mut self, kind: Kind, held: [u64; 2], wanted: [u64; 2]) {
        if held[0] != held[1] {
            let row = KindStats::of(&mut self.kinds, kind);
            row.gpu_bytes = row.gpu_bytes - held[0] + held[1];
            row.count = row.count - usize::from(held[0] > 0) + usize::from(held[1] > 0);
        }
        if wanted[0] != wanted[1] {
            self.resources_want = self.resources_want - wanted[0] + wanted[1];
            self.state = PlanState::Stale;
        }
    }

    pub fn note_movement(&mut self) {
        self.state = self.state.max(PlanState::Ageing);
    }

    pub fn follow_priorities(&mut self, changes: u64) {
        if std::mem::replace(&mut self.planned_priorities, changes) != changes {
            self.note_movement();
        }
    }

    fn count_shares(&mut self) {
        self.shares_want = self.shares.values().map(|share| share.bytes(share.bids.len())).sum();
        self.shares_have = self.shares.values().map(|share| share.bytes(share.granted)).sum();
    }
}

impl Table {
    pub fn set_memory_budget(&mut self, bytes: u64) {
        (self.memory.budget, self.memory.state) = (bytes, PlanState::Stale);
    }

    /// Decides anew what each resource and tree may have, if anything that bears on it has changed.
    pub(super) fn plan(&mut self, pace: Pace) {
        let memory = &mut self.memory;
        let is_due = pace != Pace::Frame || self.frame >= memory.planned_in + PLAN_INTERVAL;
        if memory.state == PlanState::Current || (memory.state == PlanState::Ageing && !is_due) {
            return;
        }
        (memory.state, memory.planned_in) = (PlanState::Current, self.frame);
        let is_short = memory.wanted() > memory.budget;
        // While everything fits, no entry need be looked at.
        if !std::mem::replace(&mut memory.is_short, is_short) && !is_short {
            return;
        }

        // Set aside what cannot give way, and collect a bid for each level above that.
        let mut fixed: u64 = memory.shares.values().map(|share| share.fixed).sum();
        let (mut bids, mut ladders) = (Vec::new(), Vec::new());
        for (&serial, entry) in self.entries.iter().filter(|(_, entry)| entry.is_taken) {
            let first = bids.len();
            bids.extend(entry.bids(self.last_stating_frame));
            let optional: u64 = bids[first..].iter().map(|bid| bid.bytes).sum();
            fixed += entry.wanted_bytes().saturating_sub(optional);
            if let Some(resource) = entry.resource.upgrade()
                && (bids.len() > first || entry.granted > 0)
            {
                ladders.push((serial, resource.priority(), first..bids.len()));
            }
        }
        let of_ladders = ladders.iter().map(|(_, priority, own)| (*priority, &bids[own.clone()]));
        let of_trees = memory.shares.values().map(|share| (share.priority, &share.bids[..]));
        let bidders = of_ladders.chain(of_trees).map(|(priority, bids)| Bidder { priority, bids });
        let granted = plan::grant(&Vec::from_iter(bidders), memory.budget.saturating_sub(fixed));

        for (share, &granted) in memory.shares.values_mut().zip(&granted[ladders.len()..]) {
            share.granted = granted;
        }
        memory.count_shares();
        for ((serial, _, own), granted) in ladders.into_iter().zip(granted) {
            let is_whole = granted == own.len();
            self.change(serial, |entry| {
                entry.granted = if is_whole { 0 } else { entry.floor() - granted as u32 };
            });
        }
    }
}

#[cfg(any(feature = "voxel", feature = "mesh-world", feature = "render"))]
impl Share {
    /// A number for [`Table::set_share`] that no other call gets.
    pub fn new_number() -> u64 {
        use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
        static NEXT: AtomicU64 = AtomicU64::new(0);
        NEXT.fetch_add(1, Relaxed)
    }
}

#[cfg(any(feature = "voxel", feature = "mesh-world", feature = "render"))]
impl Table {
    /// Replaces or removes a tree's share, and plans at once.
    pub fn set_share(&mut self, number: u64, share: Option<Share>) {
        match share {
            Some(share) => self.memory.shares.insert(number, share),
            None => self.memory.shares.remove(&number),
        };
        self.memory.count_shares();
        self.memory.state = PlanState::Stale;
        self.plan(Pace::Wait);
    }

    /// How many of a tree's bids are granted, and whether anyone lacks memory.
    #[cfg(any(feature = "voxel", feature = "mesh-world"))]
    pub fn granted(&self, number: u64) -> (usize, bool) {
        let share = self.memory.shares.get(&number);
        (share.map_or(0, |share| share.granted), self.memory.is_short)
    }
}

impl TableEntry {
    /// A bid for each level that it wants above its floor, coarsest first.
    fn bids(&self, last_stating_frame: u64) -> impl Iterator<Item = Bid> {
        let (size, needed) = match self.wanted {
            Wanted::Stated(stated) if stated.frame + FORGOTTEN_FRAMES < last_stating_frame => {
                (0.0, 0)
            }
            Wanted::Stated(stated) => {
                (stated.planned_size, self.ladder.level_for(stated.need.detail))
            }
            _ => (UNSTATED_SIZE / (self.ladder.bytes(0) as f32).sqrt(), 0),
        };
        (self.wanted_level()..self.floor()).rev().map(move |level| {
            // A level that only hysteresis keeps goes before any that is needed.
            let size = level.checked_sub(needed).map_or(0.0, |steps| size * (steps as f32).exp2());
            let is_resident = self.resident.is_some_and(|resident| resident <= level);
            Bid {
                size: if is_resident { size * INCUMBENCY } else { size },
                bytes: self.ladder.bytes(level).saturating_sub(self.ladder.bytes(level + 1)),
            }
        })
    }
}
