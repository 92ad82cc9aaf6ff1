//! Rate-distortion optimization: trades error for blocks that an LZ compressor can shrink.
//!
//! A compressor gains only where a run of bytes repeats, and a block is its endpoints followed by
//! its indices. So each block is offered three things of each earlier block, called a *donor*: the
//! whole block, its endpoints with new indices, or its indices with new endpoints. It takes the
//! offer with the least `error + λ × bits`, as in Sullivan and Wiegand, "Rate-Distortion
//! Optimization for Video Compression" (1998).

use std::collections::HashMap;

use fearless_simd::prelude::*;

use crate::{
    Alpha, Texels, Tradeoff,
    donor::{Donor, TargetBlock, to_channels},
};

/// What zstd spends on a byte that it cannot match.
const LITERAL_BITS: f32 = 7.5;

/// For each mode, the whole bytes before its indices.
const ENDPOINT_BYTES: [u32; 8] = [10, 10, 12, 12, 6, 8, 8, 12];

/// For each mode, the bytes of its indices; 0 for modes with several subsets, whose indices are too
/// short to be worth a match.
const INDEX_BYTES: [u32; 8] = [0, 0, 0, 0, 9, 7, 8, 0];

/// The cheapest way found to store a block.
struct Choice {
    cost: f32,
    bytes: u128,
    /// The donor's index in the window, and whether the match runs to the end of the block.
    from: Option<(usize, bool)>,
}

/// The compressor's last match, which makes the next one cheaper if it has the same distance.
#[derive(Clone, Copy, Default)]
struct LastMatch {
    /// How many blocks back it reached.
    distance: usize,
    /// Whether it ran to the end of the block before, so that it can simply go on.
    is_open: bool,
}

impl LastMatch {
    /// An estimate of the compressed bits of a block of which `len` bytes match at `distance`.
    /// `at_start` says whether those are the block's first bytes.
    #[inline(always)]
    fn bits(self, distance: usize, len: u32, at_start: bool) -> f32 {
        let matching = if distance != self.distance {
            // zstd codes a new offset, whose length grows with the distance.
            14.0 + distance.ilog2() as f32
        } else if self.is_open && at_start {
            // The last match only grows longer.
            0.5
        } else {
            // A new match can repeat the last offset.
            9.0
        };
        matching + (16 - len) as f32 * LITERAL_BITS
    }
}

#[inline(always)]
pub(crate) fn optimize<S: Simd>(
    simd: S,
    blocks: &[Texels],
    columns: usize,
    alpha: Alpha,
    tradeoff: Tradeoff,
    encoded: &mut [[u8; 16]],
) {
    let Tradeoff { lambda, window } = tradeoff;
    // For each encoding, count the blocks that have it, and note the latest of them.
    let mut repeats: HashMap<[u8; 16], (f32, Option<usize>)> = HashMap::new();
    for &bytes in encoded.iter() {
        repeats.entry(bytes).or_default().0 += 1.0;
    }
    let mut window = DonorWindow {
        simd,
        capacity: window.max(8),
        donors: Vec::new(),
        keys: Vec::new(),
        used: Vec::new(),
    };
    let mut last = LastMatch::default();
    for (number, block) in blocks.iter().enumerate() {
        let target = TargetBlock::new(simd, block, alpha);
        let own = encoded[number];
        let (count, latest_equal) = repeats.get_mut(&own).expect("every encoding was counted");
        // The first of several equal blocks pays for its bytes once, but its error will show in all
        // of them.
        let lambda = if latest_equal.is_none() { lambda / *count } else { lambda };
        // The choice to beat is the block's own encoding, with no match.
        let own_error = target.error(&to_channels(simd, &crate::decode(&own)));
        let mut choice = Choice {
            cost: own_error + lambda * 16.0 * LITERAL_BITS,
            bytes: u128::from_le_bytes(own),
            from: None,
        };
        // First try the whole blocks that are likely to match: the one that continues the last
        // match, the last equal block, and the three above.
        let run = number.checked_sub(last.distance).filter(|&from| from < number);
        let above = [columns + 1, columns, columns - 1]
            .map(|back| number.checked_sub(back).filter(|&from| from < number));
        let likely = [run, latest_equal.replace(number)].into_iter().chain(above).flatten();
        for (rank, from) in likely.enumerate() {
            let index = window.admit(u128::from_le_bytes(encoded[from]), from, number);
            let donor = &window.donors[index];
            let cost = target.error(&donor.colors) + lambda * last.bits(number - from, 16, true);
            if cost < choice.cost {
                window.donors[index].number = from;
                choice =
                    Choice { cost, bytes: window.donors[index].bytes, from: Some((index, true)) };
            }
            // Continuing a match is almost free, so nothing can beat it here. This makes flat areas
            // fast.
            if rank == 0 && choice.cost <= own_error + lambda {
                break;
            }
        }
        // A new match costs over 12 bits, so the window is searched only if that could still win.
        if choice.cost > own_error + lambda * 12.0 {
            window.search(&target, number, last, lambda, &mut choice);
        }
        // Write the choice, and make it a donor for later blocks.
        last.is_open = false;
        if let Some((index, is_open)) = choice.from {
            last = LastMatch { distance: number - window.donors[index].number, is_open };
            window.used[index] = number;
        }
        encoded[number] = choice.bytes.to_le_bytes();
        let index = window.admit(choice.bytes, number, number);
        window.donors[index].number = number;
    }
}

/// The donors: the blocks that were most recently written or matched.
struct DonorWindow<S: Simd> {
    simd: S,
    capacity: usize,
    donors: Vec<Donor<S>>,
    /// Each donor's bytes, packed closely for searching.
    keys: Vec<u128>,
    /// The number of the block at which each was last used.
    used: Vec<usize>,
}

impl<S: Simd> DonorWindow<S> {
    /// The index of the donor with these bytes. A new one replaces the least recently used.
    #[inline(always)]
    fn admit(&mut self, bytes: u128, number: usize, now: usize) -> usize {
        if let Some(index) = self.keys.iter().position(|&key| key == bytes) {
            self.used[index] = now;
            return index;
        }
        let donor = Donor::new(self.simd, bytes, number);
        if self.donors.len() < self.capacity {
            self.keys.push(bytes);
            self.used.push(now);
            self.donors.push(donor);
            return self.donors.len() - 1;
        }
        let oldest = (0..self.donors.len()).min_by_key(|&index| self.used[index]).unwrap_or(0);
        (self.keys[oldest], self.used[oldest]) = (bytes, now);
        self.donors[oldest] = donor;
        oldest
    }

    /// Improves `choice` with the three offers of every donor.
    #[inline(always)]
    fn search(
        &self,
        target: &TargetBlock<S>,
        number: usize,
        last: LastMatch,
        lambda: f32,
        choice: &mut Choice,
    ) {
        for (index, donor) in self.donors.iter().enumerate() {
            // The whole block.
            let (distance, mode) = (number - donor.number, usize::from(donor.block.mode));
            let cost = target.error(&donor.colors) + lambda * last.bits(distance, 16, true);
            if cost < choice.cost {
                *choice = Choice { cost, bytes: donor.bytes, from: Some((index, true)) };
            }

            // Its endpoints, with new indices.
            let rate = lambda * last.bits(distance, ENDPOINT_BYTES[mode], true);
            if rate < choice.cost {
                let (error, indices) = donor.with_new_indices(target);
                if error + rate < choice.cost {
                    let mut block = donor.block;
                    for (bytes, indices) in block.indices.iter_mut().zip(indices) {
                        *bytes = indices.to_array().map(|index| index as u8);
                    }
                    let bytes = u128::from_le_bytes(block.pack());
                    *choice = Choice { cost: error + rate, bytes, from: Some((index, false)) };
                }
            }

            // Its indices, with new endpoints.
            let rate = lambda * last.bits(distance, INDEX_BYTES[mode], false);
            if INDEX_BYTES[mode] > 0
                && rate < choice.cost
                && donor.least_error_of_indices(target) + rate < choice.cost
            {
                let (error, block) = donor.with_new_endpoints(target);
                if error + rate < choice.cost {
                    let bytes = u128::from_le_bytes(block.pack());
                    *choice = Choice { cost: error + rate, bytes, from: Some((index, true)) };
                }
            }
        }
    }
}
