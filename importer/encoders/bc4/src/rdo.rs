//! Rate-distortion optimization: trades error for blocks that an LZ compressor can shrink.
//!
//! Two bytes of endpoints are too few for a match. So a block is offered earlier blocks whole, or their
//! six bytes of indices with new endpoints. It takes the offer with the least `error + λ × bits`, as
//! in Sullivan and Wiegand, "Rate-Distortion Optimization for Video Compression" (1998).
//!
//! zstd gives the bytes that it cannot match a Huffman code, in which frequent ones are shorter. So where
//! bits are dear, a block is also offered endpoints that are multiples of a *pitch*.

use fearless_simd::{i16x16, prelude::*};
use foldhash::{HashMap, HashMapExt};

use crate::{
    Values,
    block::{self, UNIT},
    patterns::Patterns,
};

/// What zstd spends on a byte that it cannot match.
const LITERAL_BITS: f32 = 7.5;

/// Even the best pattern misses about this share of a block's variance.
const LEAST_MISSED_SHARE: f32 = 0.03;

/// The fewest bits of a block that takes an earlier pattern.
const LEAST_PATTERN_BITS: f32 = 30.0;

/// The cheapest way found to store a block.
struct Choice {
    cost: f32,
    bytes: [u8; 8],
    /// How many blocks back its match reaches, or 0 if it has none.
    distance: usize,
}

impl Choice {
    /// Takes an offer if it is cheaper, and says whether it was.
    #[inline(always)]
    fn consider(&mut self, cost: f32, bytes: [u8; 8], distance: usize) -> bool {
        let is_cheaper = cost < self.cost;
        if is_cheaper {
            *self = Self { cost, bytes, distance };
        }
        is_cheaper
    }
}

/// The pitch for a price of a bit. Doubling it saves a fixed number of bits, for four times the error.
pub(crate) fn pitch(lambda: f32) -> u8 {
    1 << [1.0, 4.0, 16.0, 64.0].into_iter().filter(|&least| lambda > least).count()
}

/// An estimate of the bits of a block's endpoints.
#[inline(always)]
fn endpoint_bits([first, second, ..]: [u8; 8], pitch: u8) -> f32 {
    let on_pitch = u8::from(first & (pitch - 1) == 0) + u8::from(second & (pitch - 1) == 0);
    2.0 * (LITERAL_BITS + 0.2) - f32::from(on_pitch) * 0.7 * (pitch.ilog2() + 1) as f32
}

/// An estimate of the bits of a new match at `distance`, if the last one was at `last_distance`.
#[inline(always)]
fn match_bits(distance: usize, last_distance: usize) -> f32 {
    if distance == last_distance { 7.0 } else { 9.0 + distance.ilog2() as f32 }
}

/// `coarse` is the encoding of `blocks` at the [`pitch`] of `lambda`.
/// `neighbours` are the distances to the block on the left and to the one above.
#[inline(always)]
pub(crate) fn optimize<S: Simd>(
    simd: S,
    blocks: &[Values],
    coarse: &[[u8; 8]],
    neighbours: [usize; 2],
    lambda: f32,
    encoded: &mut [[u8; 8]],
) {
    let repeats = Repeat::of_each(encoded);
    let pitch = pitch(lambda);
    let mut patterns = Patterns::new(simd);
    // The last match's distance, and whether it ran to the end of the block before.
    let (mut last_distance, mut is_open) = (0, false);
    for (number, (values, repeat)) in blocks.iter().zip(repeats).enumerate() {
        let target = TargetBlock::new(simd, values);
        // The first of several equal blocks pays for its bytes once, but its error will show in all
        // of them. A flat block stays exact, or a run of matches would tint the whole of a flat area.
        let lambda = if target.variance == 0.0 { 1e-5 } else { lambda / repeat.copies as f32 };
        let mut choice = Choice { cost: f32::MAX, bytes: [0; 8], distance: 0 };
        for bytes in [encoded[number], coarse[number]] {
            let error = target.error(block::levels(simd, &bytes));
            let cost = error + lambda * (6.0 * LITERAL_BITS + endpoint_bits(bytes, pitch));
            choice.consider(cost, bytes, 0);
        }

        // Whole blocks are likely to match where the last match goes on, where an equal block was,
        // and next door.
        for distance in [last_distance, repeat.distance as usize, neighbours[0], neighbours[1]] {
            if (1..=number).contains(&distance) {
                let goes_on = is_open && distance == last_distance;
                let bits = if goes_on { 0.5 } else { match_bits(distance, last_distance) };
                let bytes = encoded[number - distance];
                let error = target.error(block::levels(simd, &bytes));
                choice.consider(error + lambda * bits, bytes, distance);
            }
        }

        // Then look for a pattern, unless the block is too busy for any.
        if target.variance * LEAST_MISSED_SHARE + lambda * LEAST_PATTERN_BITS < choice.cost
            && let Some(slot) = patterns.best(target.offsets)
        {
            let distance = number - patterns.owners[slot] as usize;
            let donor = encoded[number - distance];
            let rate = lambda * match_bits(distance, last_distance);
            let error = target.error(block::levels(simd, &donor));
            let mut is_taken = choice.consider(error + rate, donor, distance);
            for rounding in [1, pitch] {
                let (error, bytes) = target.with_indices_of(simd, donor, rounding);
                let cost = error + rate + lambda * endpoint_bits(bytes, pitch);
                is_taken |= choice.consider(cost, bytes, distance);
            }
            if is_taken {
                patterns.owners[slot] = number as u32;
            }
        }

        // Write the choice. If it has no match, its indices are new, and later blocks may use them.
        encoded[number] = choice.bytes;
        is_open = choice.distance > 0;
        if is_open {
            last_distance = choice.distance;
        } else if block::has_eight_levels(&choice.bytes) {
            patterns.add(block::places(simd, &choice.bytes), number);
        }
    }
}

/// What a block's encoding has in common with others.
#[derive(Clone, Copy)]
struct Repeat {
    /// How far back the last equal one is, or 0.
    distance: u32,
    /// For the first of some equal ones, how many they are. For the others it is 1.
    copies: u32,
}

impl Repeat {
    fn of_each(encoded: &[[u8; 8]]) -> Vec<Self> {
        let mut repeats = vec![Self { distance: 0, copies: 1 }; encoded.len()];
        let mut seen = HashMap::with_capacity(encoded.len());
        for (number, &bytes) in (0u32..).zip(encoded) {
            let (first, latest) = seen.entry(u64::from_le_bytes(bytes)).or_insert((number, number));
            repeats[*first as usize].copies += u32::from(*first != number);
            repeats[number as usize].distance = number - std::mem::replace(latest, number);
        }
        repeats
    }
}

/// The values of the block whose encoding is being chosen.
struct TargetBlock<S: Simd> {
    values: i16x16<S>,
    /// The values less their mean, rounded.
    offsets: i16x16<S>,
    mean: f32,
    /// The sum of the squares of the exact offsets.
    variance: f32,
}

impl<S: Simd> TargetBlock<S> {
    #[inline(always)]
    fn new(simd: S, block: &Values) -> Self {
        let values = i16x16::from_fn(
            simd,
            #[inline(always)]
            |texel| block[texel].into(),
        );
        let sum = values.reduce_sum();
        let squares = values.pairwise_dot_product(values).reduce_sum();
        let variance = (16 * squares - i32::from(sum).pow(2)) as f32 / 16.0;
        Self { values, offsets: values - (sum + 8) / 16, mean: f32::from(sum) / 16.0, variance }
    }

    #[inline(always)]
    fn error(&self, levels: i16x16<S>) -> f32 {
        let misses = self.values * UNIT - levels;
        misses.pairwise_dot_product(misses).reduce_sum() as f32 * (1.0 / f32::from(UNIT * UNIT))
    }

    /// The indices of `donor`, which has eight levels, with the multiples of `pitch` that suit these
    /// values best as endpoints; and their error.
    #[inline(always)]
    fn with_indices_of(&self, simd: S, mut donor: [u8; 8], pitch: u8) -> (f32, [u8; 8]) {
        // Regress the values on the places.
        let places = block::places(simd, &donor);
        let mean_place = f32::from(places.reduce_sum()) / 16.0;
        let spread = f32::from((places * places).reduce_sum()) - 16.0 * mean_place * mean_place;
        let moment = f32::from((places * self.values).reduce_sum()) - 16.0 * mean_place * self.mean;
        // Round the span, and then place the ramp so that the means agree.
        let nearest = |value: f32| (value + 0.5 * f32::from(pitch)) as u8 & !(pitch - 1);
        let span = nearest(7.0 * moment / spread).max(pitch);
        let step = f32::from(span) / 7.0;
        let low = nearest(self.mean - step * mean_place).min(255 - span);
        let bias = f32::from(low) + step * mean_place - self.mean;
        [donor[0], donor[1]] = [low + span, low];
        (self.variance + step * (step * spread - 2.0 * moment) + 16.0 * bias * bias, donor)
    }
}
