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

/// The decoder rounds 64ths with halves up, and [`round`] with halves to even. This makes them agree.
const HALF_UP: f32 = 1.0 / 256.0;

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
    /// How many of [`STARTS`] to try.
    pub starts: usize,
    /// The most refinements from each start.
    pub rounds: u32,
    /// Also try endpoints a step either way.
    pub polish: bool,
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

impl<S: Simd, const C: usize> Line<S, C> {
    /// Takes `other` in the lanes where it is better, and says whether there were any.
    #[inline(always)]
    fn keep_better(&mut self, other: &Self) -> bool {
        let better = other.error.simd_lt(self.error);
        if better.all_false() {
            return false;
        }
        self.error = self.error.min(other.error);
        let ends = self.ends.as_flattened_mut().iter_mut();
        for (kept, &end) in ends.zip(other.ends.as_flattened()) {
            *kept = better.select(end, *kept);
        }
        for (kept, &index) in self.indices.iter_mut().zip(&other.indices) {
            *kept = better.select(index, *kept);
        }
        true
    }
}

/// Where the two extreme texels start, in indices inward from the line's ends. Refinement only finds
/// a local minimum, and which one depends on this.
const STARTS: [[f32; 2]; 7] = [
    [0.0, 0.0],
    [0.9, 0.0],
    [0.0, 0.9],
    [0.5, 0.5],
    [-0.4, -0.4],
    [1.9, 0.0],
    [0.0, 1.9],
];

/// The best line through the texels for which `members` is 1.
pub(crate) fn fit<S: Simd, const C: usize>(
    simd: S,
    texels: &[Plane<S>; C],
    members: &Plane<S>,
    rules: Rules,
) -> Line<S, C> {
    simd.vectorize(
        #[inline(always)]
        || {
            let subset = Subset::new(simd, texels, members);
            let places = subset.along_axis();
            let mut best = Line {
                ends: [subset.mean; 2],
                indices: places,
                error: splat(simd, f32::MAX),
            };
            let mut line = best;
            for &[low, high] in &STARTS[..rules.starts] {
                for (index, &place) in line.indices.iter_mut().zip(&places) {
                    *index = round::<S>(place.mul_add(last_index(rules) - low - high, low));
                }
                for _ in 0..rules.rounds {
                    line.ends = subset.solve(&line.indices, rules);
                    line.error = subset.assign(&line.ends, rules, &mut line.indices);
                    if !best.keep_better(&line) {
                        break;
                    }
                }
            }
            if rules.polish {
                subset.polish(&mut best, rules);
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

    /// Each member's place between the two extremes, from 0 to 1.
    #[inline(always)]
    fn along_axis(&self) -> Plane<S> {
        let axis = self.axis();
        let zero = splat(self.simd, 0.0);
        let (mut places, mut least, mut most) = ([zero; 16], zero, zero);
        for (texel, place) in places.iter_mut().enumerate() {
            *place = self.project(texel, &axis, zero);
            least = least.min(*place);
            most = most.max(*place);
        }
        let (scale, start) = self.spread(most - least, least, 1.0);
        for place in &mut places {
            *place = place.mul_add(scale, start);
        }
        places
    }

    /// The factor and the term that map a line from `start` on to the range from 0 to `last`.
    ///
    /// A line of no length maps to a third of the way, from where two unequal endpoints can reach a
    /// colour that neither can be rounded to.
    #[inline(always)]
    fn spread(&self, length: Lanes<S>, start: Lanes<S>, last: f32) -> (Lanes<S>, Lanes<S>) {
        let has_length = length.simd_gt(1e-4);
        let scale = has_length.select(splat(self.simd, last) / length, splat(self.simd, 0.0));
        let third = splat(self.simd, last / 3.0);
        (scale, has_length.select(-start * scale, third))
    }

    /// Tries each channel's endpoints a step either way, by their exact error. Least squares cannot
    /// see the decoder's rounding, which is most of the error in a smooth block.
    #[inline(always)]
    fn polish(&self, line: &mut Line<S, C>, rules: Rules) {
        let grid = Grid::new(rules);
        let mut weights = line.indices;
        for weight in &mut weights {
            *weight = round_product::<S>(*weight, 64.0 / last_index(rules)) * (1.0 / 64.0);
        }
        line.error = splat(self.simd, 0.0);
        for c in 0..C {
            let highs = grid.around::<S>(line.ends[1][c]);
            let mut least = splat(self.simd, f32::MAX);
            for low in grid.around::<S>(line.ends[0][c]) {
                let mut errors = [splat(self.simd, 0.0); 3];
                for texel in 0..16 {
                    let base = low + HALF_UP - self.texels[c][texel];
                    for (error, &high) in errors.iter_mut().zip(&highs) {
                        let off = round::<S>((high - low).mul_add(weights[texel], base));
                        *error = (off * self.members[texel]).mul_add(off, *error);
                    }
                }
                for (error, high) in errors.into_iter().zip(highs) {
                    let better = error.simd_lt(least);
                    least = least.min(error);
                    line.ends[0][c] = better.select(low, line.ends[0][c]);
                    line.ends[1][c] = better.select(high, line.ends[1][c]);
                }
            }
            line.error += least;
        }
        let mut reassigned = *line;
        reassigned.error = self.assign(&line.ends, rules, &mut reassigned.indices);
        line.keep_better(&reassigned);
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
            base[c] = ends[0][c] + HALF_UP;
            step[c] = span[c] * (1.0 / 64.0);
        }
        let last = last_index(rules);
        let (scale, start) =
            self.spread(dot::<S, C>(&span, &span), dot::<S, C>(&first, &span), last);
        for along in &mut span {
            *along *= scale;
        }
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
        let nudges: &[f32] = if rules.polish {
            &[0.0, -1.0, 1.0]
        } else {
            &[0.0]
        };
        let grid = Grid::new(rules);
        let pull = self.count * self.mean_weight;
        let give = pull.mul_add(self.mean_weight, self.variance).recip();
        let (mut slopes, mut ideal) = (self.moments, self.mean);
        let inverse = self.variance.recip();
        let rest = -self.mean_weight + 1.0;
        let coupling =
            pull.mul_sub(rest, self.variance) / (self.count * rest).mul_add(rest, self.variance);
        for c in 0..C {
            slopes[c] *= inverse;
            ideal[c] -= self.mean_weight * slopes[c];
            // If the second endpoint is out of range, the first makes up for that too.
            let high = ideal[c] + slopes[c];
            ideal[c] = (high - high.max(0.0).min(255.0)).mul_add(coupling, ideal[c]);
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
    /// A value and its two neighbours of the same parity. Past the range, the value stands in.
    #[inline(always)]
    fn around<S: Simd>(&self, value: Lanes<S>) -> [Lanes<S>; 3] {
        let code = round_product::<S>(value, self.to_code * self.stride);
        let mut values = [value; 3];
        for (neighbour, step) in values[1..].iter_mut().zip([-self.stride, self.stride]) {
            let moved = round::<S>((code + step).mul_add(self.to_byte, -0.499));
            *neighbour = (moved.simd_ge(0.0) & moved.simd_le(255.0)).select(moved, value);
        }
        values
    }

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
