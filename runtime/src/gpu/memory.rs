//! Chooses the mips that each texture keeps, so that all fit the device and the memory budget.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::Priority;

/// The sizes that a texture can have.
pub(super) struct Ladder {
    /// One for each mip that it could start at, finest first.
    pub rungs: Vec<Rung>,
    /// The coarsest that memory pressure may force it to.
    pub coarsest: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Rung {
    /// The memory of that mip and all coarser ones.
    pub bytes: u64,
    /// The longer side, in texels.
    pub side: u32,
}

impl Ladder {
    /// The finest level that a device with this size limit takes, or else the last.
    pub fn finest_within(&self, max_side: u32) -> u32 {
        let fitting = self.rungs.iter().position(|rung| rung.side <= max_side);
        fitting.unwrap_or(self.rungs.len() - 1) as u32
    }

    pub fn bytes(&self, level: u32) -> u64 {
        self.rungs[level as usize].bytes
    }
}

/// One texture's part in a plan.
pub(super) struct Candidate<'a> {
    pub ladder: &'a Ladder,
    pub priority: Priority,
    pub level: u32,
}

/// Drops one mip at a time, from the largest texture of the lowest priority, until `excess` bytes
/// are saved or no mip can go.
///
/// The result depends only on the candidates and their order, so a texture does not swing between
/// two sizes while nothing else changes.
pub(super) fn drop_mips(candidates: &mut [Candidate<'_>], mut excess: u64) {
    let rank = |candidate: &Candidate<'_>, number: usize| {
        let bytes = candidate.ladder.bytes(candidate.level);
        (candidate.level < candidate.ladder.coarsest).then_some((
            Reverse(candidate.priority),
            bytes,
            number,
        ))
    };
    let ranks = candidates.iter().enumerate();
    let mut victims: BinaryHeap<_> =
        ranks.filter_map(|(number, candidate)| rank(candidate, number)).collect();
    while excess > 0
        && let Some((_, bytes, number)) = victims.pop()
    {
        let candidate = &mut candidates[number];
        candidate.level += 1;
        let saved = bytes.saturating_sub(candidate.ladder.bytes(candidate.level));
        excess = excess.saturating_sub(saved);
        victims.extend(rank(candidate, number));
    }
}
