//! Keeps the two least of many estimates, in each lane.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, splat};

use crate::fit::endpoints::NEVER;

/// The low bits of an estimate that are given up for its label.
const LABEL_MASK: u32 = (1 << 13) - 1;

/// Estimates with their labels in their lowest bits, so that `min` and `max` sort both at once.
#[derive(Clone, Copy)]
pub(crate) struct Shortlist<S: Simd>([Lanes<S>; 2]);

impl<S: Simd> Shortlist<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self([splat(simd, NEVER); 2])
    }

    /// `estimate` must be positive.
    #[inline(always)]
    pub fn offer(&mut self, estimate: Lanes<S>, label: usize) {
        let key = Lanes::<S>::from_bits(estimate.to_bits() & !LABEL_MASK | label as u32);
        self.0 = [self.0[0].min(key), self.0[1].min(self.0[0].max(key))];
    }

    #[inline(always)]
    pub fn estimate(&self, rank: usize) -> Lanes<S> {
        self.0[rank]
    }

    #[inline(always)]
    pub fn label(&self, rank: usize) -> Bits<S> {
        self.0[rank].to_bits() & LABEL_MASK
    }
}
