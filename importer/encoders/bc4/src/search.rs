//! Finds the endpoints of a batch of blocks, one in each 32-bit lane.
//!
//! The error has many local minima, so the search tries many ramps, and makes a try cheap. A ramp's
//! levels are evenly spaced. Folding the number line about its middle, and twice more about the middle
//! of what is left, lays all of them on one point, and a texel's distance from that point is its
//! error. That takes no index and no division, and fits in 16 bits, so a lane holds two texels.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, Mask, TWO_TO_THE_23, round, splat, to_float};

use crate::Values;

/// How far inside the least and the greatest value to put the endpoints, in 256ths of their range. Each
/// mirrored pair is the one that helped most on photographs, given those before it. Those far outside
/// leave a level unused, which suits some blocks better.
#[rustfmt::skip]
pub(crate) const STARTS: [[i16; 2]; 32] = [
    [0, 12], [12, 0], [-8, 8], [8, -8], [8, 12], [12, 8], [-36, 8], [8, -36],
    [-4, 16], [16, -4], [4, 8], [8, 4], [0, 4], [4, 0], [-28, 0], [0, -28],
    [-8, 0], [0, -8], [4, 16], [16, 4], [-12, 12], [12, -12], [-44, 4], [4, -44],
    [-44, -40], [-40, -44], [0, 20], [20, 0], [-4, 8], [8, -4], [-28, 8], [8, -28],
];

/// How much to try.
#[derive(Clone, Copy)]
pub(crate) struct SearchBudget {
    /// The first few of [`STARTS`].
    pub starts: &'static [[i16; 2]],
    /// How many times to try the neighbours of the best ramp so far.
    pub refinements: u32,
    /// A power of two that endpoints are multiples of, except near 255.
    pub pitch: i16,
}

/// Two numbers for each block: two of its texels, or one number twice.
type Pairs<S> = <S as Simd>::i16s;

/// One squared error for each block, at the scale of its [`RampSearch`].
type Errors<S> = <S as Simd>::i32s;

/// A ramp for each block.
#[derive(Clone, Copy)]
struct Ramp<S: Simd> {
    low: Pairs<S>,
    high: Pairs<S>,
    error: Errors<S>,
}

/// The search for a ramp of `LEVELS` levels, which is 8 or 6.
struct RampSearch<S: Simd, const LEVELS: i16> {
    /// The texels times [`Self::SCALE`].
    texels: [Pairs<S>; 8],
    /// Each texel's distance from 0 or 255, at the same scale.
    from_extremes: [Pairs<S>; 8],
    pitch: i16,
    best: Ramp<S>,
}

#[inline(always)]
pub(crate) fn encode<S: Simd>(
    simd: S,
    blocks: &[Values],
    budget: SearchBudget,
    output: &mut [[u8; 8]],
) {
    let batches = blocks.chunks(Lanes::<S>::LEN).zip(output.chunks_mut(Lanes::<S>::LEN));
    for (blocks, output) in batches {
        let rows = load(simd, blocks);
        let mut texels = [Pairs::<S>::splat(simd, 0); 8];
        for (pairs, &row) in texels.as_chunks_mut::<2>().0.iter_mut().zip(&rows) {
            *pairs = [(row & 0x00FF_00FF).bitcast(), (row >> 8 & 0x00FF_00FF).bitcast()];
        }
        let [least, most] = bounds::<S>(&texels, &texels);
        let eight = RampSearch::<S, 8>::run(&texels, least, most, budget);
        let mut words = pack::<S, 8>(&rows, &eight);

        // The ramp of six has 0 and 255 for free, so it need not reach the texels near them.
        let margin = (most - least) >> 3;
        let far_margin = -margin + 255;
        let has_extremes = least.simd_le(margin) | most.simd_ge(far_margin);
        let has_extremes: Errors<S> = has_extremes.to_vector().bitcast();
        let wants_six = has_extremes.simd_ne(0) & eight.error.simd_gt(0);
        if wants_six.any_true() {
            let (mut above, mut below) = (texels, texels);
            for pair in 0..8 {
                let is_inside = texels[pair].simd_gt(margin) & texels[pair].simd_lt(far_margin);
                above[pair] = is_inside.select(texels[pair], most);
                below[pair] = is_inside.select(texels[pair], least);
            }
            let [least, most] = bounds::<S>(&above, &below);
            let six = RampSearch::<S, 6>::run(&texels, least.min(most), most, budget);
            // The two count their errors in 10ths and in 14ths.
            let [six_error, eight_error]: [Lanes<S>; 2] =
                [six.error.to_float(), eight.error.to_float()];
            let is_better: Mask<S> = wants_six & (six_error * 1.96).simd_lt(eight_error);
            if is_better.any_true() {
                for (kept, word) in words.iter_mut().zip(pack::<S, 6>(&rows, &six)) {
                    *kept = Select::<Bits<S>>::select(is_better, word, *kept);
                }
            }
        }
        for (lane, (block, bytes)) in blocks.iter().zip(output).enumerate() {
            // Equal endpoints need no interpolation, in which GPUs differ.
            *bytes = if *block == [block[0]; 16] {
                [block[0], block[0], 0, 0, 0, 0, 0, 0]
            } else {
                (u64::from(words[1][lane]) << 32 | u64::from(words[0][lane])).to_le_bytes()
            };
        }
    }
}

/// One word for each row of each block. Spare lanes are zero.
#[inline(always)]
fn load<S: Simd>(simd: S, blocks: &[Values]) -> [Bits<S>; 4] {
    let mut rows = [Bits::<S>::splat(simd, 0); 4];
    for (lane, block) in blocks.iter().enumerate() {
        for (row, &bytes) in rows.iter_mut().zip(block.as_chunks().0) {
            row[lane] = u32::from_le_bytes(bytes);
        }
    }
    rows
}

/// For each block, the least of `lows` and the greatest of `highs`.
#[inline(always)]
fn bounds<S: Simd>(lows: &[Pairs<S>; 8], highs: &[Pairs<S>; 8]) -> [Pairs<S>; 2] {
    let (mut least, mut most) = (lows[0], highs[0]);
    for pair in 1..8 {
        (least, most) = (least.min(lows[pair]), most.max(highs[pair]));
    }
    [least.min(swapped::<S>(least)), most.max(swapped::<S>(most))]
}

#[inline(always)]
fn swapped<S: Simd>(pairs: Pairs<S>) -> Pairs<S> {
    let words: Bits<S> = pairs.bitcast();
    (words << 16 | words >> 16).bitcast()
}

impl<S: Simd, const LEVELS: i16> RampSearch<S, LEVELS> {
    /// At this scale, half of the step between two levels is the span between the endpoints.
    const SCALE: i16 = 2 * (LEVELS - 1);

    /// The best ramp that is found for texels that lie from `least` to `most`.
    #[inline(always)]
    fn run(
        texels: &[Pairs<S>; 8],
        least: Pairs<S>,
        most: Pairs<S>,
        budget: SearchBudget,
    ) -> Ramp<S> {
        let error = Errors::<S>::splat(least.token(), i32::MAX);
        let best = Ramp { low: least, high: most, error };
        let mut search =
            Self { texels: *texels, from_extremes: *texels, pitch: budget.pitch, best };
        for (scaled, distance) in search.texels.iter_mut().zip(&mut search.from_extremes) {
            *scaled *= Self::SCALE;
            *distance = scaled.min(-*scaled + 255 * Self::SCALE);
        }
        search.offer(least, most);
        if search.best.error.simd_eq(0).all_true() {
            return search.best;
        }
        let range = most - least;
        for &[low, high] in budget.starts {
            search.offer(least + ((range * low + 128) >> 8), most - ((range * high + 128) >> 8));
        }
        // The starts lie further apart the wider the range, so close in by ever shorter moves.
        let mut stride = (range + 32) >> 6;
        for _ in 0..budget.refinements {
            stride = stride.max(budget.pitch);
            let Ramp { low, high, .. } = search.best;
            search.offer(low - stride, high);
            search.offer(low + stride, high);
            let Ramp { low, high, .. } = search.best;
            search.offer(low, high - stride);
            search.offer(low, high + stride);
            stride >>= 1;
        }
        search.best
    }

    /// Takes these endpoints in the lanes where they are the best so far.
    #[inline(always)]
    fn offer(&mut self, low: Pairs<S>, high: Pairs<S>) {
        let low = (low + (self.pitch - 1) / 2) & -self.pitch;
        let high = (high + self.pitch / 2) & -self.pitch;
        // A ramp of one level a step is exact already, so none is narrower.
        let low = low.max(0).min(256 - LEVELS);
        let high = high.max(low + ((LEVELS + self.pitch - 2) & -self.pitch)).min(255);
        let (middle, span) = ((low + high) * (LEVELS - 1), high - low);
        let mut error = Errors::<S>::splat(low.token(), 0);
        for pair in 0..8 {
            // The levels lie at odd multiples of the span from the middle.
            let from_middle = (self.texels[pair] - middle).abs();
            let distance = if LEVELS == 8 {
                ((from_middle - span * 4).abs() - span * 2).abs() - span
            } else {
                let distance = ((from_middle - span * 3).abs() - span).abs() - span;
                distance.abs().min(self.from_extremes[pair])
            };
            error += distance.pairwise_dot_product(distance);
        }
        let better = error.simd_lt(self.best.error);
        self.best.error = self.best.error.min(error);
        for (kept, end) in [(&mut self.best.low, low), (&mut self.best.high, high)] {
            *kept = Select::<Errors<S>>::select(better, end.bitcast(), kept.bitcast()).bitcast();
        }
    }
}

/// Gives each texel its nearest level, and returns the two words of each block.
#[inline(always)]
fn pack<S: Simd, const LEVELS: i16>(rows: &[Bits<S>; 4], ramp: &Ramp<S>) -> [Bits<S>; 2] {
    let simd = ramp.low.token();
    let [low, high] = [ramp.low.bitcast::<Bits<S>>() & 255, ramp.high.bitcast::<Bits<S>>() & 255];
    let [first, second] = if LEVELS == 8 { [high, low] } else { [low, high] };
    let (start, last) = (to_float::<S>(first), f32::from(LEVELS - 1));
    let step = (to_float::<S>(second) - start) / last;
    let per_step = step.recip();
    // Eight indices make 24 bits.
    let mut halves = [Bits::<S>::splat(simd, 0); 2];
    for texel in 0..16 {
        let value = to_float::<S>(rows[texel / 4] >> (8 * (texel % 4)) as u32 & 255);
        let place = round::<S>(((value - start) * per_step).max(0.0).min(last));
        // The endpoints are indices 0 and 1, and the levels between them follow.
        let mut index = place.simd_eq(last).select(splat(simd, 1.0), place + place.min(1.0));
        if LEVELS == 6 {
            let distance = (place * step + start - value).abs();
            index = value.simd_le(distance).select(splat(simd, 6.0), index);
            index = (-value + 255.0).simd_le(distance).select(splat(simd, 7.0), index);
        }
        halves[texel / 8] |= ((index + TWO_TO_THE_23).to_bits() & 7) << (3 * (texel % 8)) as u32;
    }
    [first | second << 8 | halves[0] << 16, halves[0] >> 16 | halves[1] << 8]
}
