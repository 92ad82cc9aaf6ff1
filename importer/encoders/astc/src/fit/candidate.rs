//! What goes into a fit, and what comes out of it.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, TWO_TO_THE_23, splat, to_word};

use super::endpoints::Endpoints;
use crate::format::{MAX_SUBSETS, MAX_TEXELS, block::Block, modes::Mode};

/// One way to encode one block, before it is fitted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Candidate {
    /// Which block it is for.
    pub number: u32,
    pub mode: Mode,
    /// Each subset's format.
    pub formats: [u8; MAX_SUBSETS],
    /// As in [`Block`].
    pub variant: u16,
}

impl Candidate {
    /// Candidates can be fitted together if this is equal.
    pub fn batch_key(&self) -> [u8; 2] {
        [self.mode.layout as u8, self.mode.grid]
    }
}

/// The decoded endpoints of a subset, channel by channel.
pub(crate) type DecodedEnds = [[u8; 2]; 4];

/// A batch's blocks. Reading one lane of a vector is slow, so each word holds four values.
pub(crate) struct Fitted<S: Simd> {
    /// Their squared errors.
    pub error: Lanes<S>,
    weights: [Bits<S>; MAX_TEXELS / 4],
    /// How many of those are in use.
    words: usize,
    /// For each subset, its eight values and then its mode.
    endpoints: [[Bits<S>; 3]; MAX_SUBSETS],
    /// The decoded endpoints of the first subset.
    ends: [Bits<S>; 2],
}

impl<S: Simd> Fitted<S> {
    /// `weights` is rounded up to a multiple of four.
    #[inline(always)]
    pub fn new<const C: usize>(
        error: Lanes<S>,
        subsets: &[Endpoints<S, C>],
        weights: &[[Lanes<S>; 4]],
    ) -> Self {
        let zero = splat(error.token(), 0.0);
        let mut ends = [zero; 8];
        ends[..2 * C].copy_from_slice(subsets[0].ends.as_flattened());
        let mut fitted = Self {
            error,
            weights: [zero.to_bits(); MAX_TEXELS / 4],
            words: weights.len(),
            endpoints: [[zero.to_bits(); 3]; MAX_SUBSETS],
            ends: to_words::<S>(&ends),
        };
        for (word, four) in fitted.weights.iter_mut().zip(weights) {
            *word = to_word::<S>(four);
        }
        for (words, subset) in fitted.endpoints.iter_mut().zip(subsets) {
            let [low, high] = to_words::<S>(&subset.values);
            *words = [low, high, (subset.mode + TWO_TO_THE_23).to_bits()];
        }
        fitted
    }

    /// Makes `block` the one that was fitted in `lane`.
    #[inline(always)]
    pub fn read(&self, lane: usize, candidate: &Candidate, block: &mut Block) {
        (block.mode, block.variant) = (candidate.mode, candidate.variant);
        self.read_weights(lane, block);
        for (subset, [low, high, mode]) in self.endpoints.iter().enumerate() {
            block.values[subset] =
                (u64::from(high[lane]) << 32 | u64::from(low[lane])).to_le_bytes();
            block.endpoint_modes[subset] = mode[lane] as u8;
        }
    }

    #[inline(always)]
    pub fn read_weights(&self, lane: usize, block: &mut Block) {
        for (bytes, word) in
            block.weights.as_chunks_mut().0.iter_mut().zip(&self.weights[..self.words])
        {
            *bytes = word[lane].to_le_bytes();
        }
    }

    /// Those of the first subset.
    #[inline(always)]
    pub fn ends(&self, lane: usize) -> DecodedEnds {
        let [[a, b, c, d], [e, f, g, h]] = self.ends.map(|word| word[lane].to_le_bytes());
        [[a, b], [c, d], [e, f], [g, h]]
    }
}

#[inline(always)]
fn to_words<S: Simd>(bytes: &[Lanes<S>; 8]) -> [Bits<S>; 2] {
    let halves = bytes.as_chunks().0;
    [to_word::<S>(&halves[0]), to_word::<S>(&halves[1])]
}
