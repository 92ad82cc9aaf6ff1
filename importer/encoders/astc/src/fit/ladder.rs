//! Rounds to the levels of a range, which differs from lane to lane, with no table.
//!
//! The levels of each range are symmetric about its middle, and those of the lower half are
//! `⌊k × step + offset⌋` for a step and an offset that were found by search.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, round, splat};

use crate::format::ranges::{FIRST_ENDPOINT_RANGE, RANGES, WEIGHT_RANGES};

#[rustfmt::skip]
const WEIGHT_STEPS: [[f32; 2]; WEIGHT_RANGES] = [
    [64.0, 0.5], [32.0, 0.5], [21.0, 0.5], [16.0, 0.5], [12.5, 0.25], [9.0, 0.5], [7.0, 0.5],
    [5.75, 0.125], [4.25, 0.125], [3.28, 0.08], [2.75, 0.125], [2.0, 0.5],
];

#[rustfmt::skip]
const ENDPOINT_STEPS: [[f32; 2]; RANGES.len() - FIRST_ENDPOINT_RANGE] = [
    [51.0, 0.5], [36.5, 0.25], [28.25, 0.125], [23.2, 0.1], [17.0, 0.5], [13.4, 0.5], [11.045, 0.25],
    [8.25, 0.125], [6.5135, 0.122], [5.41664, 0.2086], [4.0625, 0.03], [3.22222, 0.166],
    [2.686, 0.12], [2.0, 0.5], [1.6, 0.1], [1.33333, 0.167], [1.0, 0.5],
];

/// The levels of one range in each lane. They run from 0 to `TOP`.
#[derive(Clone, Copy)]
pub(crate) struct Ladder<S: Simd, const TOP: u8> {
    pub step: Lanes<S>,
    /// The offset less a half, which turns rounding down into rounding to the nearest.
    offset: Lanes<S>,
    inverse_step: Lanes<S>,
    /// The last `k` of the lower half.
    last: Lanes<S>,
    /// No step fits all of the 96 levels of endpoints: it gives 69 for 70. This is 69 for that range.
    misfit: Lanes<S>,
}

pub(crate) type WeightLadder<S> = Ladder<S, 64>;
pub(crate) type EndpointLadder<S> = Ladder<S, 255>;

impl<S: Simd, const TOP: u8> Ladder<S, TOP> {
    /// `range` gives each lane's index into [`RANGES`].
    #[inline(always)]
    pub fn new(simd: S, range: impl Fn(usize) -> u8) -> Self {
        let [mut step, mut offset, mut last, mut misfit] = [splat(simd, 0.0); 4];
        for lane in 0..Lanes::<S>::LEN {
            let range = usize::from(range(lane));
            let levels = RANGES[range].levels();
            [step[lane], offset[lane]] = match TOP {
                64 => WEIGHT_STEPS[range],
                _ => ENDPOINT_STEPS[range - FIRST_ENDPOINT_RANGE],
            };
            last[lane] = ((levels - 1) / 2) as f32;
            misfit[lane] = if levels == 96 { 69.0 } else { -1.0 };
        }
        Self { step, offset: offset - 0.5, inverse_step: step.recip(), last, misfit }
    }

    /// The level that is nearest to `value`, or all but nearest. It is in the same half of the range.
    #[inline(always)]
    pub fn nearest(&self, value: Lanes<S>) -> Lanes<S> {
        let top = splat(value.token(), TOP.into());
        let mirrored = top - value;
        let k = (value.min(mirrored) - self.offset) * self.inverse_step;
        let mut level = round::<S>(round::<S>(k.max(0.0).min(self.last)) * self.step + self.offset);
        if TOP == 255 {
            level = level.simd_eq(self.misfit).select(splat(value.token(), 70.0), level);
        }
        mirrored.simd_lt(value).select(top - level, level)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fearless_simd::dispatch;

    use super::*;
    use crate::format::ranges::Range;

    fn check<S: Simd, const TOP: u8>(simd: S, range: usize, value: fn(Range, u32) -> u32) {
        let ladder = Ladder::<S, TOP>::new(simd, |_| range as u8);
        let nearest = |value: f32| ladder.nearest(splat(simd, value))[0] as u32;
        let codes = 0..RANGES[range].levels();
        let levels: BTreeSet<_> = codes.map(|code| value(RANGES[range], code)).collect();
        let found: BTreeSet<_> = (-99..3000).map(|tenths| nearest(tenths as f32 / 10.0)).collect();
        assert_eq!(found, levels);
        assert!(levels.iter().all(|&level| nearest(level as f32) == level), "{levels:?}");
    }

    #[test]
    fn each_ladder_has_just_the_levels_of_the_specification() {
        for range in 0..WEIGHT_RANGES {
            dispatch!(lodestone_lanes::level(), simd => check::<_, 64>(simd, range, Range::weight));
        }
        for range in FIRST_ENDPOINT_RANGE..RANGES.len() {
            dispatch!(lodestone_lanes::level(), simd => check::<_, 255>(simd, range, Range::endpoint));
        }
    }
}
