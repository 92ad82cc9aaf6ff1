//! Chooses each block's mode: estimates leave a few candidates, and those are fitted.
//!
//! Blocks that lie side by side seldom want the same mode. So before each step, the blocks that need
//! it are sorted into batches that do the same work. That keeps all lanes busy, and a block's bytes
//! never depend on the others in its batch.

pub(crate) mod budget;
pub(crate) mod estimate;
mod formats;
pub(crate) mod shortlist;
pub(crate) mod variants;

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes};

use self::{
    budget::{Pass, SearchBudget},
    estimate::Estimator,
    variants::{PartitionRanker, rank_channels},
};
use crate::{
    fit::{
        candidate::{Candidate, DecodedEnds},
        endpoints::NEVER,
        line::Moments,
        refine::{FitBudget, Fitter},
    },
    format::{block::Block, modes::Layout},
    settings::{Settings, Texel},
};

/// The most candidates that a block keeps.
const MAX_CANDIDATES: usize = 4;

/// A mode becomes a candidate if its estimate is below this many times the least so far.
const REACH: f32 = 1.6;

/// A candidate is fitted if its estimate is below this many times the least error so far.
const DOUBT: f32 = 1.2;

/// What the estimates have found out about a block.
#[derive(Clone)]
struct Prospects {
    /// Candidates with their estimates, best first.
    queue: [(f32, Candidate); MAX_CANDIDATES],
    /// The error that lies off a single line.
    off_line: f32,
    /// The least estimate with several subsets.
    partitioned: f32,
}

/// A block's best fit.
#[derive(Clone)]
pub(crate) struct Found {
    pub block: Block,
    /// Those of the first subset.
    pub ends: DecodedEnds,
    pub error: f32,
    /// The error, and the price of the weights' bits.
    cost: f32,
    candidate: Candidate,
}

struct Search<'a, S: Simd, const C: usize> {
    blocks: &'a [&'a [Texel]],
    budget: &'a SearchBudget,
    fitter: Box<Fitter<S, C>>,
    estimator: Estimator<S>,
    ranker: PartitionRanker<S>,
    prospects: Vec<Prospects>,
    found: Vec<Found>,
}

/// The best fit of each of `blocks`, which all have `C` channels.
pub(crate) fn search<S: Simd, const C: usize>(
    simd: S,
    blocks: &[&[Texel]],
    settings: Settings,
    budget: &SearchBudget,
) -> Vec<Found> {
    let (footprint, nothing) = (settings.footprint(), Candidate::default());
    let prospects =
        Prospects { queue: [(NEVER, nothing); MAX_CANDIDATES], off_line: 0.0, partitioned: NEVER };
    let mut search = Search::<S, C> {
        blocks,
        budget,
        fitter: Fitter::new(simd, settings),
        estimator: Estimator::new(simd, footprint),
        ranker: PartitionRanker::new(simd, footprint),
        prospects: vec![prospects; blocks.len()],
        found: vec![
            Found {
                block: Block::EMPTY,
                ends: [[0; 2]; 4],
                error: NEVER,
                cost: NEVER,
                candidate: nothing
            };
            blocks.len()
        ],
    };
    search.estimator.bit_price = budget.bit_price;
    let mut open: Vec<u32> = (0..blocks.len() as u32).collect();
    for pass in budget.passes.iter().filter(|pass| C > 1 || pass.layout != Layout::DualPlane) {
        let is_wanted = |&number: &u32| search.prospects[number as usize].want(pass);
        let wanted: Vec<u32> = open.iter().copied().filter(is_wanted).collect();
        for numbers in wanted.chunks(Lanes::<S>::LEN) {
            search.propose(pass, numbers);
        }
    }

    // Each fit may rule out the candidates after it, so a block has one fitted at a time.
    for rank in 0..budget.candidates {
        let next = |number: u32| search.prospects[number as usize].queue[rank];
        open.retain(|&number| {
            let Found { error, cost, .. } = search.found[number as usize];
            error > budget.good_enough && next(number).0 < (cost * DOUBT).min(NEVER)
        });
        search.fit(open.iter().map(|&number| next(number).1).collect(), budget.fit);
    }
    if let Some((good_enough, polish)) = budget.polish {
        let open = search.found.iter().filter(|found| found.error > good_enough);
        search.fit(open.map(|found| found.candidate).collect(), polish);
    }
    search.found
}

impl<S: Simd, const C: usize> Search<'_, S, C> {
    /// Adds the best modes of a pass to the queues of a batch of blocks.
    fn propose(&mut self, pass: &Pass, numbers: &[u32]) {
        let (simd, budget) = (self.fitter.batch.simd, self.budget);
        simd.vectorize(
            #[inline(always)]
            || {
                let batch = &mut self.fitter.batch;
                let number = |lane: usize| numbers[lane.min(numbers.len() - 1)] as usize;
                batch.load(|lane| self.blocks[number(lane)]);
                let mut variants = Bits::<S>::splat(simd, 0);
                batch.divide(Layout::Single, variants);
                let whole = Moments::of(batch, 0);
                let ranked = match pass.layout {
                    Layout::Single => None,
                    Layout::DualPlane => Some(rank_channels(&whole)),
                    _ => Some(self.ranker.rank(batch, &whole, pass)),
                };
                for rank in 0..pass.variants {
                    if let Some(ranked) = &ranked {
                        variants = ranked.label(rank);
                        batch.divide(pass.layout, variants);
                    }
                    let bound = Lanes::<S>::from_fn(simd, |lane| {
                        (self.prospects[number(lane)].queue[0].0 * REACH).min(NEVER / 2.0)
                    });
                    let (modes, off_line) = self.estimator.estimate(batch, &whole, bound);
                    for (lane, &number) in numbers.iter().enumerate() {
                        let prospects = &mut self.prospects[number as usize];
                        if pass.layout == Layout::Single {
                            prospects.off_line = off_line[lane];
                        }
                        for place in 0..budget.candidates.min(2) {
                            // A label may have moved its estimate a little, so stay clear of the bound.
                            let estimate = modes.estimate(place)[lane];
                            if estimate < bound[lane] * 0.998 {
                                let (choice, mode) =
                                    self.estimator.resolve(modes.label(place)[lane]);
                                let (formats, variant) =
                                    (choice.formats(lane), variants[lane] as u16);
                                prospects.insert(
                                    estimate,
                                    Candidate { number, mode, formats, variant },
                                    budget.candidates,
                                );
                            }
                        }
                    }
                }
            },
        );
    }

    /// Fits candidates, and keeps those that beat their blocks' best.
    fn fit(&mut self, mut candidates: Vec<Candidate>, budget: FitBudget) {
        // A batch skips the formats that none of its lanes has, so they are sorted too.
        candidates.sort_unstable_by_key(|candidate| {
            let ([layout, grid], [first, second, _]) = (candidate.batch_key(), candidate.formats);
            u32::from_be_bytes([layout, grid, first, second])
        });
        for alike in candidates.chunk_by(|a, b| a.batch_key() == b.batch_key()) {
            for batch in alike.chunks(Lanes::<S>::LEN) {
                let best = self.fitter.fit(self.blocks, batch, budget);
                for (lane, &candidate) in batch.iter().enumerate() {
                    let found = &mut self.found[candidate.number as usize];
                    let cost = best.error[lane]
                        + self.budget.bit_price * f32::from(candidate.mode.weight_bits);
                    if cost < found.cost {
                        (found.error, found.cost, found.candidate) =
                            (best.error[lane], cost, candidate);
                        found.ends = best.ends(lane);
                        best.read(lane, &candidate, &mut found.block);
                    }
                }
            }
        }
    }
}

impl Prospects {
    /// Whether a pass is likely to find something better.
    fn want(&self, pass: &Pass) -> bool {
        let best = self.queue[0].0;
        best > pass.good_enough
            && self.off_line >= best * pass.off_line_share
            && pass.margin.is_none_or(|margin| self.partitioned <= best * margin)
    }

    #[inline(always)]
    fn insert(&mut self, estimate: f32, candidate: Candidate, len: usize) {
        if candidate.mode.layout.subsets() > 1 {
            self.partitioned = self.partitioned.min(estimate);
        }
        let mut entry = (estimate, candidate);
        for kept in &mut self.queue[..len] {
            if entry.0 < kept.0 {
                std::mem::swap(kept, &mut entry);
            }
        }
    }
}
