//! Rounds a pair of endpoints to values that a mode can store.
//!
//! Rounding both on their own would add their errors. Here the first is rounded, and the second is then
//! solved again to make up for it: the nearest-plane method of Babai, "On Lovász' Lattice Reduction and
//! the Nearest Lattice Point Problem" (1986). It matters most in the modes whose endpoints have few bits.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, round, round_product, splat};

use crate::block::PBits;

/// What a mode stores of each channel of an endpoint.
#[derive(Clone, Copy)]
pub(crate) struct EndpointFormat {
    /// The number of bits, without the p-bit.
    pub bits: u32,
    pub p_bit: PBits,
}

/// The sums of a linear regression of a subset's texels on their weights, which run from 0 to 1.
///
/// For a first endpoint `e` and a span `d` to the second, a channel's squared error is `count (e +
/// mean_weight d − mean)² + variance d² − 2 moment d`, plus a constant.
pub(crate) struct Regression<S: Simd, const C: usize> {
    pub count: Lanes<S>,
    pub mean: [Lanes<S>; C],
    pub mean_weight: Lanes<S>,
    pub variance: Lanes<S>,
    pub moments: [Lanes<S>; C],
}

impl<S: Simd, const C: usize> Regression<S, C> {
    /// The storable endpoints with about the least error.
    #[inline(always)]
    pub fn round(&self, simd: S, format: EndpointFormat, polish: bool) -> [[Lanes<S>; C]; 2] {
        let p_bit_pairs: &[[f32; 2]] = match format.p_bit {
            PBits::None | PBits::Fixed(0) => &[[0.0; 2]],
            PBits::Fixed(_) => &[[1.0; 2]],
            PBits::Shared => &[[0.0; 2], [1.0; 2]],
            PBits::Each => &[[0.0; 2], [1.0; 2], [0.0, 1.0], [1.0, 0.0]],
        };
        let nudges: &[f32] = if polish { &[0.0, -1.0, 1.0] } else { &[0.0] };
        let grid = EndpointGrid::new(format);
        // Solve for the endpoints with no rounding. `coupling` is how far the first must move to
        // make up for a move of the second.
        let weight_sum = self.count * self.mean_weight;
        let inverse_squares = (weight_sum * self.mean_weight + self.variance).recip();
        let (mut slopes, mut ideal) = (self.moments, self.mean);
        let inverse = self.variance.recip();
        let rest = -self.mean_weight + 1.0;
        let coupling =
            (weight_sum * rest - self.variance) / (self.count * rest * rest + self.variance);
        for c in 0..C {
            slopes[c] *= inverse;
            ideal[c] -= self.mean_weight * slopes[c];
            // If the second endpoint is out of range, the first makes up for that too.
            let high = ideal[c] + slopes[c];
            ideal[c] += (high - high.max(0.0).min(255.0)) * coupling;
        }

        // All channels share the p-bits, so each choice of those is tried on all, and the least
        // total wins.
        let (mut best, mut least) = ([self.mean; 2], splat(simd, f32::MAX));
        for &[low_p_bit, high_p_bit] in p_bit_pairs {
            let (mut ends, mut total) = (best, splat(simd, 0.0));
            for c in 0..C {
                let mut least = splat(simd, f32::MAX);
                for &nudge in nudges {
                    // Round the first endpoint, solve for the second with the first fixed, and
                    // round that.
                    let low = grid.nearest::<S>(ideal[c], low_p_bit, nudge);
                    let shortfall = self.mean[c] - low;
                    let wanted = (weight_sum * shortfall + self.moments[c]) * inverse_squares + low;
                    let high = grid.nearest::<S>(wanted, high_p_bit, 0.0);
                    // The error that rounding adds: that of the mean, and that of the slope.
                    let mean_error = self.mean_weight * (high - low) - shortfall;
                    let slope_error = high - low - slopes[c];
                    let error = self.count * mean_error * mean_error
                        + self.variance * slope_error * slope_error;
                    let better = error.simd_lt(least);
                    least = least.min(error);
                    ends[0][c] = better.select(low, ends[0][c]);
                    ends[1][c] = better.select(high, ends[1][c]);
                }
                total += least;
            }
            let better = total.simd_lt(least);
            least = least.min(total);
            for (best, &end) in best.as_flattened_mut().iter_mut().zip(ends.as_flattened()) {
                *best = better.select(end, *best);
            }
        }
        best
    }
}

/// The 8-bit values that an endpoint's channel can take.
pub(crate) struct EndpointGrid {
    /// The step between codes with the same p-bit: 2 if there is a p-bit, and otherwise 1.
    stride: f32,
    /// The highest code, without the p-bit.
    last: f32,
    /// Turns an 8-bit value into a code without the p-bit.
    to_code: f32,
    /// Turns a code with its p-bit into an 8-bit value. Repeating the top bits equals multiplying
    /// by this and rounding down.
    to_byte: f32,
}

impl EndpointGrid {
    /// A value and its two neighbours with the same p-bit. A neighbour that is out of range is
    /// replaced by the value.
    #[inline(always)]
    pub fn around<S: Simd>(&self, value: Lanes<S>) -> [Lanes<S>; 3] {
        let code = round_product::<S>(value, self.to_code * self.stride);
        let mut values = [value; 3];
        for (neighbour, step) in values[1..].iter_mut().zip([-self.stride, self.stride]) {
            let moved = round::<S>((code + step).mul_add(self.to_byte, -0.499));
            *neighbour = (moved.simd_ge(0.0) & moved.simd_le(255.0)).select(moved, value);
        }
        values
    }

    #[inline(always)]
    pub fn new(format: EndpointFormat) -> Self {
        let extra = u32::from(format.p_bit != PBits::None);
        let codes = (1 << (format.bits + extra)) as f32;
        let stride = (1 + extra) as f32;
        Self {
            stride,
            last: ((1 << format.bits) - 1) as f32,
            to_code: (codes - 1.0) / 255.0 / stride,
            to_byte: 256.0 / codes * (1.0 + 1.0 / codes),
        }
    }

    /// The storable value with this p-bit that is nearest to `value`, moved by `nudge` steps.
    #[inline(always)]
    fn nearest<S: Simd>(&self, value: Lanes<S>, p_bit: f32, nudge: f32) -> Lanes<S> {
        let code = value * self.to_code + (nudge - p_bit * 0.5);
        let code = round::<S>(code.max(0.0).min(self.last));
        round::<S>(code.mul_add(self.stride * self.to_byte, p_bit * self.to_byte - 0.499))
    }
}
