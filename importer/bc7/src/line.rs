//! Fits one line of colours to some of a block's texels, for a block in each SIMD lane.
//!
//! The principal axis gives the first indices. Endpoints and indices then improve each other in
//! turn. Endpoints are rounded one after the other, the second making up for the first (Babai's
//! nearest plane), which matters most where they have few bits.

// Small symmetric matrices read best by row and column.
#![allow(clippy::needless_range_loop)]

use fearless_simd::prelude::*;

use crate::block::Parity;

/// One number for each block.
pub(crate) type Lanes<S> = <S as Simd>::f32s;

/// One number for each texel of each block.
pub(crate) type Plane<S> = [Lanes<S>; 16];

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f32) -> Lanes<S> {
    Lanes::<S>::splat(simd, value)
}

/// The nearest whole number. Adding 1.5 × 2²³ leaves no bits for a fraction, on any instruction set.
#[inline(always)]
pub(crate) fn round<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value + MAGIC - MAGIC
}

const MAGIC: f32 = 12_582_912.0;

#[inline(always)]
pub(crate) fn round_product<S: Simd>(a: Lanes<S>, b: f32) -> Lanes<S> {
    a.mul_add(b, MAGIC) - MAGIC
}

/// What a line may be made of, and how hard to look for it.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Without the parity bit.
    pub endpoint_bits: u32,
    pub parity: Parity,
    pub index_bits: u32,
    pub rounds: u32,
    /// Also try the first endpoint a step either way.
    pub wide: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Line<S: Simd, const C: usize> {
    /// Widened to 8 bits.
    pub ends: [[Lanes<S>; C]; 2],
    /// Meaningless for texels that are not members.
    pub indices: Plane<S>,
    pub error: Lanes<S>,
}

/// The members of a subset, about their mean.
pub(crate) struct Subset<'a, S: Simd, const C: usize> {
    simd: S,
    texels: &'a [Plane<S>; C],
    /// 1 for a member, else 0.
    members: &'a Plane<S>,
    count: Lanes<S>,
    mean: [Lanes<S>; C],
    /// Zero for other texels.
    offsets: [Plane<S>; C],
}

/// The best line for a set of indices.
pub(crate) fn fit<S: Simd, const C: usize>(
    simd: S,
    texels: &[Plane<S>; C],
    members: &Plane<S>,
    start: Option<&Plane<S>>,
    rules: Rules,
) -> Line<S, C> {
    simd.vectorize(
        #[inline(always)]
        || {
            let subset = Subset::new(simd, texels, members);
            let mut indices = match start {
                Some(indices) => *indices,
                None => subset.along_axis(rules),
            };
            let mut best = Line {
                ends: [subset.mean; 2],
                indices,
                error: splat(simd, f32::MAX),
            };
            for _ in 0..rules.rounds {
                let ends = subset.solve(&indices, rules);
                let error = subset.assign(&ends, rules, &mut indices);
                let better = error.simd_lt(best.error);
                if better.all_false() {
                    break;
                }
                best.error = better.select(error, best.error);
                for (best, &end) in best
                    .ends
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(ends.as_flattened())
                {
                    *best = better.select(end, *best);
                }
                for (best, &index) in best.indices.iter_mut().zip(&indices) {
                    *best = better.select(index, *best);
                }
            }
            best
        },
    )
}

impl<'a, S: Simd, const C: usize> Subset<'a, S, C> {
    #[inline(always)]
    fn new(simd: S, texels: &'a [Plane<S>; C], members: &'a Plane<S>) -> Self {
        let zero = splat(simd, 0.0);
        let (mut count, mut mean) = (zero, [zero; C]);
        for texel in 0..16 {
            count += members[texel];
            for c in 0..C {
                mean[c] = texels[c][texel].mul_add(members[texel], mean[c]);
            }
        }
        let mut offsets = *texels;
        for c in 0..C {
            mean[c] /= count;
            for texel in 0..16 {
                offsets[c][texel] = (texels[c][texel] - mean[c]) * members[texel];
            }
        }
        Self {
            simd,
            texels,
            members,
            count,
            mean,
            offsets,
        }
    }

    /// The direction of most variance, at no particular length, by power iteration.
    #[inline(always)]
    fn axis(&self) -> [Lanes<S>; C] {
        if C == 1 {
            return [splat(self.simd, 1.0); C];
        }
        let zero = splat(self.simd, 0.0);
        let mut covariance = [[zero; C]; C];
        for texel in 0..16 {
            for row in 0..C {
                for column in 0..=row {
                    let [a, b] = [self.offsets[row][texel], self.offsets[column][texel]];
                    covariance[row][column] = a.mul_add(b, covariance[row][column]);
                }
            }
        }
        let mut largest = zero;
        let mut axis = [zero; C];
        for row in 0..C {
            for column in row + 1..C {
                covariance[row][column] = covariance[column][row];
            }
            let is_larger = covariance[row][row].simd_gt(largest);
            largest = largest.max(covariance[row][row]);
            for c in 0..C {
                axis[c] = is_larger.select(covariance[row][c], axis[c]);
            }
        }
        // Three steps from at most 2¹⁸ stay far inside a float's range.
        for _ in 0..3 {
            let mut next = [zero; C];
            for row in 0..C {
                next[row] = dot::<S, C>(&covariance[row], &axis);
            }
            axis = next;
        }
        axis
    }

    /// Indices that spread the members evenly between the two extremes.
    #[inline(always)]
    fn along_axis(&self, rules: Rules) -> Plane<S> {
        let axis = self.axis();
        let zero = splat(self.simd, 0.0);
        let (mut places, mut least, mut most) = ([zero; 16], zero, zero);
        for (texel, place) in places.iter_mut().enumerate() {
            *place = self.project(texel, &axis, zero);
            least = least.min(*place);
            most = most.max(*place);
        }
        let (scale, start) = self.spread(most - least, least, rules);
        for place in &mut places {
            *place = round::<S>(place.mul_add(scale, start));
        }
        places
    }

    /// The factor and the term that turn a place on a line into an index.
    ///
    /// A line of no length takes an inner index, from which two unequal endpoints can reach a colour
    /// that neither can be rounded to.
    #[inline(always)]
    fn spread(&self, length: Lanes<S>, start: Lanes<S>, rules: Rules) -> (Lanes<S>, Lanes<S>) {
        let last = last_index(rules);
        let has_length = length.simd_gt(1e-4);
        let scale = has_length.select(splat(self.simd, last) / length, splat(self.simd, 0.0));
        (
            scale,
            has_length.select(-start * scale, splat(self.simd, last / 3.0)),
        )
    }

    #[inline(always)]
    fn project(&self, texel: usize, axis: &[Lanes<S>; C], mut sum: Lanes<S>) -> Lanes<S> {
        for (offsets, &along) in self.offsets.iter().zip(axis) {
            sum = offsets[texel].mul_add(along, sum);
        }
        sum
    }

    /// The storable endpoints that fit `indices` best, by least squares.
    #[inline(always)]
    fn solve(&self, indices: &Plane<S>, rules: Rules) -> [[Lanes<S>; C]; 2] {
        let zero = splat(self.simd, 0.0);
        let (mut sum, mut squares, mut moments) = (zero, zero, [zero; C]);
        for (texel, &index) in indices.iter().enumerate() {
            let weight = round_product::<S>(index, 64.0 / last_index(rules)) * self.members[texel];
            sum += weight;
            squares = weight.mul_add(weight, squares);
            for (moment, offsets) in moments.iter_mut().zip(&self.offsets) {
                *moment = weight.mul_add(offsets[texel], *moment);
            }
        }
        for moment in &mut moments {
            *moment *= 1.0 / 64.0;
        }
        let fit = Regression::<S, C> {
            count: self.count,
            mean: self.mean,
            mean_weight: sum / (self.count * 64.0),
            variance: (squares - sum * sum / self.count)
                .max(0.0)
                .mul_add(1.0 / 4096.0, 1e-4),
            moments,
        };
        fit.round(self.simd, rules)
    }

    /// Gives each texel the nearest index, and returns the members' exact squared error.
    #[inline(always)]
    fn assign(&self, ends: &[[Lanes<S>; C]; 2], rules: Rules, indices: &mut Plane<S>) -> Lanes<S> {
        let zero = splat(self.simd, 0.0);
        let (mut span, mut first, mut base, mut step) =
            ([zero; C], [zero; C], [zero; C], [zero; C]);
        for c in 0..C {
            span[c] = ends[1][c] - ends[0][c];
            first[c] = ends[0][c] - self.mean[c];
            // The decoder rounds halves up, and `round` to even.
            base[c] = ends[0][c] + 1.0 / 256.0;
            step[c] = span[c] * (1.0 / 64.0);
        }
        let (scale, start) =
            self.spread(dot::<S, C>(&span, &span), dot::<S, C>(&first, &span), rules);
        for along in &mut span {
            *along *= scale;
        }
        let last = last_index(rules);
        let mut error = zero;
        for (texel, index) in indices.iter_mut().enumerate() {
            *index = round::<S>(self.project(texel, &span, start).max(0.0).min(last));
            let weight = round_product::<S>(*index, 64.0 / last);
            let mut miss = zero;
            for c in 0..C {
                let off = round::<S>(step[c].mul_add(weight, base[c])) - self.texels[c][texel];
                miss = off.mul_add(off, miss);
            }
            error = miss.mul_add(self.members[texel], error);
        }
        error
    }
}

/// Texels against their weights. For a first endpoint `e` and a span `d`, a channel's squared error is
/// `count (e + mean_weight d − mean)² + variance d² − 2 moment d`, plus a constant.
struct Regression<S: Simd, const C: usize> {
    count: Lanes<S>,
    mean: [Lanes<S>; C],
    mean_weight: Lanes<S>,
    variance: Lanes<S>,
    moments: [Lanes<S>; C],
}

impl<S: Simd, const C: usize> Regression<S, C> {
    #[inline(always)]
    fn round(&self, simd: S, rules: Rules) -> [[Lanes<S>; C]; 2] {
        let parities: &[[f32; 2]] = match rules.parity {
            Parity::None | Parity::Fixed(0) => &[[0.0; 2]],
            Parity::Fixed(_) => &[[1.0; 2]],
            Parity::Shared => &[[0.0; 2], [1.0; 2]],
            Parity::Each => &[[0.0; 2], [1.0; 2], [0.0, 1.0], [1.0, 0.0]],
        };
        let nudges: &[f32] = if rules.wide {
            &[0.0, -1.0, 1.0]
        } else {
            &[0.0]
        };
        let grid = Grid::new(rules);
        let pull = self.count * self.mean_weight;
        let give = pull.mul_add(self.mean_weight, self.variance).recip();
        let (mut slopes, mut ideal) = (self.moments, self.mean);
        let inverse = self.variance.recip();
        for c in 0..C {
            slopes[c] *= inverse;
            ideal[c] -= self.mean_weight * slopes[c];
        }

        let (mut best, mut least) = ([self.mean; 2], splat(simd, f32::MAX));
        for &[low_parity, high_parity] in parities {
            let (mut ends, mut total) = (best, splat(simd, 0.0));
            for c in 0..C {
                let mut least = splat(simd, f32::MAX);
                for &nudge in nudges {
                    let low = grid.nearest::<S>(ideal[c], low_parity, nudge);
                    let shortfall = self.mean[c] - low;
                    let wanted = pull.mul_add(shortfall, self.moments[c]).mul_add(give, low);
                    let high = grid.nearest::<S>(wanted, high_parity, 0.0);
                    let shift = self.mean_weight.mul_sub(high - low, shortfall);
                    let tilt = high - low - slopes[c];
                    let error = (self.count * shift).mul_add(shift, self.variance * tilt * tilt);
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
struct Grid {
    /// 2 where the lowest bit is a parity bit, else 1.
    stride: f32,
    last: f32,
    to_code: f32,
    /// Widening repeats the top bits, which is a multiplication by this, rounded down.
    to_byte: f32,
}

impl Grid {
    #[inline(always)]
    fn new(rules: Rules) -> Self {
        let extra = u32::from(rules.parity != Parity::None);
        let codes = (1 << (rules.endpoint_bits + extra)) as f32;
        let stride = (1 + extra) as f32;
        Self {
            stride,
            last: ((1 << rules.endpoint_bits) - 1) as f32,
            to_code: (codes - 1.0) / 255.0 / stride,
            to_byte: 256.0 / codes * (1.0 + 1.0 / codes),
        }
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, value: Lanes<S>, parity: f32, nudge: f32) -> Lanes<S> {
        let code = value.mul_add(self.to_code, nudge - parity * 0.5);
        let code = round::<S>(code.max(0.0).min(self.last));
        round::<S>(code.mul_add(self.stride * self.to_byte, parity * self.to_byte - 0.499))
    }
}

#[inline(always)]
fn last_index(rules: Rules) -> f32 {
    ((1 << rules.index_bits) - 1) as f32
}

#[inline(always)]
pub(crate) fn dot<S: Simd, const C: usize>(a: &[Lanes<S>; C], b: &[Lanes<S>; C]) -> Lanes<S> {
    let mut sum = a[0] * b[0];
    for c in 1..C {
        sum = a[c].mul_add(b[c], sum);
    }
    sum
}
