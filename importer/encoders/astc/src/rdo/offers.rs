//! Finds the other ways in which the blocks of a wave could be stored.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, splat, to_float};

use super::heads::Head;
use crate::{
    fit::{batch::Batch, candidate::Candidate, endpoints::NEVER, line::Moments, refine::Fitter},
    format::{block::Block, modes::Layout},
    search::{
        budget::SearchBudget, estimate::Estimator, search, shortlist::Shortlist,
        variants::rank_channels,
    },
    settings::{Effort, Settings, Texel},
};

/// The most heads that are fitted to a block.
const MAX_LISTS: usize = 8;

/// How widely to look for heads.
#[derive(Clone, Copy)]
struct Breadth {
    /// How many members before and after a block may lend it their heads. Each doubling saves
    /// another 0.5 % of the bytes.
    window: usize,
    /// The heads are dealt into this many lists, a power of two, and the best of each is fitted. So
    /// no head is fitted twice, however many blocks have it.
    lists: usize,
}

/// Blocks that may share heads.
pub(super) struct Family<'a> {
    channels: usize,
    /// Each member's place in the picture.
    pub numbers: Vec<usize>,
    blocks: Vec<&'a [Texel]>,
    heads: Vec<Head>,
    /// For each member that is settled and can be matched, an index into `heads`.
    adopted: Vec<Option<u32>>,
}

pub(super) struct Offer {
    pub block: Block,
    pub error: f32,
    /// An estimate of what it saves after compression.
    pub saved_bits: f32,
    head: Option<u32>,
}

/// A head that may suit a member of the wave.
struct Loan {
    candidate: Candidate,
    /// The member's place in the wave, and the settled member that has the head.
    place: usize,
    lender: usize,
}

impl<'a> Family<'a> {
    pub fn new(channels: usize) -> Self {
        Self {
            channels,
            numbers: Vec::new(),
            blocks: Vec::new(),
            heads: Vec::new(),
            adopted: Vec::new(),
        }
    }

    pub fn push(&mut self, number: usize, block: &'a [Texel]) {
        self.numbers.push(number);
        self.blocks.push(block);
        self.adopted.push(None);
    }

    pub fn adopt(&mut self, member: usize, offer: &Offer) {
        self.adopted[member] = offer.head;
    }

    /// The offers for each of `members`, when a bit is worth about `lambda`.
    pub fn offers<S: Simd>(
        &mut self,
        simd: S,
        members: &[u32],
        settings: Settings,
        lambda: f32,
    ) -> Vec<Vec<Offer>> {
        let by_channels =
            [Self::find::<S, 1>, Self::find::<S, 2>, Self::find::<S, 3>, Self::find::<S, 4>];
        by_channels[self.channels - 1](self, simd, members, settings, lambda)
    }

    fn find<S: Simd, const C: usize>(
        &mut self,
        simd: S,
        members: &[u32],
        settings: Settings,
        lambda: f32,
    ) -> Vec<Vec<Offer>> {
        let (footprint, mut fitter) = (settings.footprint(), Fitter::<S, C>::new(simd, settings));

        // Each member gets a new head, which spends no bit on weights that is not worth its price.
        let blocks: Vec<_> = members.iter().map(|&member| self.blocks[member as usize]).collect();
        let budget = SearchBudget::for_heads(settings.effort, footprint.area(), 0.45 * lambda);
        let mut offers = Vec::new();
        for found in search::<S, C>(simd, &blocks, settings, &budget) {
            let head = Head::new::<C>(&found, footprint, fitter.batch.scale(0));
            // Unused bits are zeros, which are cheap. And other blocks may come to use the head.
            let unused = f32::from(found.block.unused_bits()) * 0.6;
            offers.push(vec![Offer {
                block: found.block,
                error: found.error,
                saved_bits: unused + head.as_ref().map_or(0.0, |head| head.saved_bits * 0.1),
                head: head.is_some().then_some(self.heads.len() as u32),
            }]);
            self.heads.extend(head);
        }

        // Estimates choose a few of the heads nearby, and those get weights.
        let (mut loans, mut estimator) = (Vec::new(), Estimator::new(simd, footprint));
        let breadth = match settings.effort {
            Effort::Draft => Breadth { window: 256, lists: 2 },
            Effort::Normal => Breadth { window: 1024, lists: MAX_LISTS },
        };
        for (index, batch) in members.chunks(Lanes::<S>::LEN).enumerate() {
            let lenders = self.rank(&mut fitter.batch, &mut estimator, batch, breadth, lambda);
            for (lane, &number) in batch.iter().enumerate() {
                loans.extend(lenders.iter().filter_map(|lenders| {
                    let lender = lenders[lane] as usize;
                    let Block { mode, variant, .. } = self.head_of(lender)?.block;
                    let candidate = Candidate { number, mode, variant, ..Candidate::default() };
                    Some(Loan { candidate, place: index * Lanes::<S>::LEN + lane, lender })
                }));
            }
        }
        loans.sort_by_key(|loan| loan.candidate.batch_key());
        for alike in loans.chunk_by(|a, b| a.candidate.batch_key() == b.candidate.batch_key()) {
            for batch in alike.chunks(Lanes::<S>::LEN) {
                let candidates: Vec<_> = batch.iter().map(|loan| loan.candidate).collect();
                let heads: Vec<_> =
                    batch.iter().filter_map(|loan| self.head_of(loan.lender)).collect();
                let ends: Vec<_> = heads.iter().map(|head| head.ends).collect();
                let fitted = fitter.fit_weights(&self.blocks, &candidates, &ends);
                for (lane, (loan, head)) in batch.iter().zip(heads).enumerate() {
                    let mut block = head.block;
                    fitted.read_weights(lane, &mut block);
                    let distance = self.numbers[loan.lender]
                        .abs_diff(self.numbers[loan.candidate.number as usize]);
                    offers[loan.place].push(Offer {
                        block,
                        error: fitted.error[lane],
                        saved_bits: head.saved_bits - distance.ilog2() as f32,
                        head: self.adopted[loan.lender],
                    });
                }
            }
        }
        offers
    }

    #[inline(always)]
    fn head_of(&self, member: usize) -> Option<&Head> {
        Some(&self.heads[(*self.adopted.get(member)?)? as usize])
    }

    /// For each list, each lane's best lender within the window, or a number that is no member.
    fn rank<S: Simd, const C: usize>(
        &self,
        batch: &mut Batch<S, C>,
        estimator: &mut Estimator<S>,
        members: &[u32],
        breadth: Breadth,
        lambda: f32,
    ) -> [Bits<S>; MAX_LISTS] {
        let (simd, window) = (batch.simd, breadth.window);
        simd.vectorize(
            #[inline(always)]
            || {
                let member = |lane: usize| members[lane.min(members.len() - 1)] as usize;
                batch.load(|lane| self.blocks[member(lane)]);
                batch.divide(Layout::Single, Bits::<S>::splat(simd, 0));
                let moments = Moments::of(batch, 0);
                let variance = moments.variance(&batch.channels[0]);
                // What a grid loses is taken to be the same for any head as for the block's own lines.
                let single = estimator.grid_losses(batch, &moments);
                let mut grid_losses = [single.clone(), single];
                if C > 1 {
                    batch.divide(Layout::DualPlane, rank_channels(&moments).label(0));
                    grid_losses[1] = estimator.grid_losses(batch, &moments);
                }

                let own = Lanes::<S>::from_fn(simd, |lane| member(lane) as f32);
                let numbers = Lanes::<S>::from_fn(simd, |lane| self.numbers[member(lane)] as f32);
                let first = member(0).saturating_sub(window);
                let end = self.blocks.len().min(member(Lanes::<S>::LEN) + window + 1);
                let mut lists = [Shortlist::new(simd); MAX_LISTS];
                for lender in first..end {
                    let Some(index) = self.adopted[lender] else { continue };
                    let head = &self.heads[index as usize];
                    let lost = grid_losses[head.block.mode.layout as usize]
                        [usize::from(head.block.mode.grid)];
                    let error =
                        head.estimate(&moments, variance, batch.footprint.area() as f32) + lost;
                    // A float's exponent is the logarithm of the distance, plus 127. With one more,
                    // this is the bits of the whole block.
                    let distance = (numbers - self.numbers[lender] as f32).to_bits() >> 23 & 255;
                    let bits = to_float::<S>(distance) + (1.0 - head.saved_bits);
                    let is_near = (own - lender as f32).abs().simd_le(window as f32);
                    let cost = is_near.select(error.max(0.0) + bits * lambda, splat(simd, NEVER));
                    lists[index as usize & (breadth.lists - 1)].offer(cost, lender - first);
                }
                let mut lenders = [Bits::<S>::splat(simd, u32::MAX); MAX_LISTS];
                for (lenders, list) in lenders.iter_mut().zip(&lists) {
                    let is_found = list.estimate(0).simd_lt(NEVER / 2.0);
                    *lenders =
                        Select::<Bits<S>>::select(is_found, list.label(0) + first as u32, *lenders);
                }
                lenders
            },
        )
    }
}
