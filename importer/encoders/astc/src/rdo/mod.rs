//! Rate-distortion optimization: trades error for blocks that an LZ compressor can shrink.
//!
//! A compressor gains only where a run of bytes repeats. A block of one subset starts with its mode
//! and its endpoints, called its *head*, and ends with its weights. Weights are too varied to repeat,
//! but one head can serve many blocks. So each block is offered a new head that leaves bits unused,
//! and the heads of nearby blocks with weights of its own. It takes the offer with the least
//! `error + λ × bits`, as in Sullivan and Wiegand, "Rate-Distortion Optimization for Video
//! Compression" (1998).
//!
//! It does not matter which of two blocks with one head comes first, so blocks are settled in *waves*
//! that are spread evenly over the picture. Each wave is a fair sample, and gets the λ that spends its
//! share of the error. One pass so spends all that is allowed, and no more.

mod heads;
mod offers;

use std::collections::HashMap;

use self::offers::{Family, Offer};
use crate::{
    class::{self, with_simd},
    settings::{Settings, Texel},
};

/// A wave takes one block in sixteen. These are their first blocks, each of which halves a gap.
const WAVES: [usize; 16] = [0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15];

/// A block of a wave, with what it could become.
struct Decision {
    family: usize,
    member: usize,
    /// The error of the block as it is, and how many equal blocks have it.
    error: f32,
    count: f32,
    offers: Vec<Offer>,
}

pub(crate) fn optimize(
    texels: &[Texel],
    settings: Settings,
    decibels: f32,
    errors: &[u32],
    encoded: &mut [[u8; 16]],
) {
    let footprint = settings.footprint();
    let total: u64 = errors.iter().copied().map(u64::from).sum();
    // The margin is for decoders that round alpha a little differently.
    let allowance = total as f64 * (libm::exp10(f64::from(decibels) / 10.0) - 1.0) * 0.99;
    if allowance < 1.0 {
        return;
    }
    // Equal blocks match already, and must stay equal. Only the first is optimized.
    let (mut firsts, mut counts) = (HashMap::new(), vec![0.0; encoded.len()]);
    let mut families: Vec<Family<'_>> = (0..8).map(|family| Family::new(family / 2 + 1)).collect();
    let mut first_equal = Vec::with_capacity(encoded.len());
    for (number, block) in texels.chunks(footprint.area()).enumerate() {
        let first = *firsts.entry(block.as_flattened()).or_insert(number);
        first_equal.push(first);
        counts[first] += 1.0;
        if let Some(channels) = class::channels(block, settings.content).filter(|_| first == number)
        {
            // Clear blocks only share heads with each other, which keeps them clear.
            let is_clear = block.iter().all(|texel| texel[3] == 0);
            families[2 * (channels - 1) + usize::from(is_clear)].push(number, block);
        }
    }

    let members: usize = families.iter().map(|family| family.numbers.len()).sum();
    let mut lambda = (allowance / members.max(1) as f64) as f32 * 0.05;
    let mut spent = 0.0;
    for (wave, first) in WAVES.into_iter().enumerate() {
        let mut decisions = Vec::new();
        for (index, family) in families.iter_mut().enumerate() {
            let members: Vec<u32> =
                (first as u32..family.numbers.len() as u32).step_by(WAVES.len()).collect();
            if members.is_empty() {
                continue;
            }
            let offers = with_simd!(simd => family.offers(simd, &members, settings, lambda));
            decisions.extend(members.into_iter().zip(offers).map(|(member, offers)| {
                let number = family.numbers[member as usize];
                let (error, count) = (errors[number] as f32, counts[number]);
                Decision { family: index, member: member as usize, error, count, offers }
            }));
        }
        // Early waves have few heads to choose from, so they get less to spend.
        let progress = (wave + 1) as f64 / WAVES.len() as f64;
        let share = progress * (1.0 + 0.4 * (progress - 1.0));
        let price = price_that_spends(&decisions, allowance * share - spent, lambda);
        for decision in &decisions {
            if let Some(offer) = decision.choose(price) {
                let family = &mut families[decision.family];
                encoded[family.numbers[decision.member]] = offer.block.pack(footprint);
                family.adopt(decision.member, offer);
                spent += f64::from(decision.added_error(offer));
            }
        }
        // The next wave's offers are made for a price between this wave's guess and its outcome.
        lambda = (lambda * price.max(lambda / 4.0)).sqrt();
    }
    for (number, first) in first_equal.into_iter().enumerate() {
        encoded[number] = encoded[first];
    }
}

impl Decision {
    fn added_error(&self, offer: &Offer) -> f32 {
        (offer.error - self.error) * self.count
    }

    /// The offer that gains most at this price of a bit, if any gains.
    fn choose(&self, lambda: f32) -> Option<&Offer> {
        let (mut best, mut least) = (None, 0.0);
        for offer in &self.offers {
            let cost = self.added_error(offer) - lambda * offer.saved_bits;
            if cost < least {
                (best, least) = (Some(offer), cost);
            }
        }
        best
    }
}

/// The highest price of a bit near `guess` at which a wave adds at most `budget` to the error, found
/// by bisection. A price of zero adds none.
fn price_that_spends(decisions: &[Decision], budget: f64, guess: f32) -> f32 {
    let (mut low, mut high) = (0.0, guess * 4.0);
    for _ in 0..12 {
        let middle = (low + high) / 2.0;
        let added = |decision: &Decision| {
            decision.choose(middle).map(|offer| f64::from(decision.added_error(offer)))
        };
        if decisions.iter().filter_map(added).sum::<f64>() <= budget {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}
