//! Fits a line of colours to one subset of a block, for a block in each SIMD lane.
//!
//! Projecting the texels onto their principal axis gives the first indices. Then two steps
//! alternate, as in Lloyd's algorithm: least squares gives the best endpoints for the indices, and
//! each texel takes the nearest index between those endpoints.

// Small symmetric matrices read best by row and column.
#![allow(clippy::needless_range_loop)]

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, Mask, TWO_TO_THE_23, dot, round, splat};

use crate::endpoints::{EndpointFormat, EndpointGrid, Regression};

/// One number for each texel of each block.
pub(crate) type Plane<S> = [Lanes<S>; 16];

/// The decoder rounds halves up, and [`round`] rounds them to even. Its values are multiples of
/// 1/64, so adding this smaller amount first makes the two agree.
const HALF_UP: f32 = 1.0 / 256.0;

/// What a mode can store of a line, and how hard to look for the best one.
#[derive(Clone, Copy)]
pub(crate) struct FitSettings {
    pub endpoints: EndpointFormat,
    pub index_bits: u32,
    /// How many of [`STARTS`] to try.
    pub starts: usize,
    /// The most refinements from each start.
    pub rounds: u32,
    /// Whether to also try each endpoint one step higher and one step lower.
    pub polish: bool,
}

/// A fit of `C` channels in each lane, and its squared error.
#[derive(Clone, Copy)]
pub(crate) struct Line<S: Simd, const C: usize> {
    /// The two endpoints, widened to 8 bits.
    pub ends: [[Lanes<S>; C]; 2],
    /// Each texel's index. Those of texels outside the subset mean nothing.
    pub indices: Plane<S>,
    pub error: Lanes<S>,
}

/// The texels of one subset, which are called its members.
pub(crate) struct Subset<'a, S: Simd, const C: usize> {
    simd: S,
    texels: &'a [Plane<S>; C],
    /// 1 for a member, and 0 for any other texel.
    members: &'a Plane<S>,
    count: Lanes<S>,
    /// In sixteenths, so that an offset has 12 bits, and its product with 12 more is exact.
    mean: [Lanes<S>; C],
    /// Each member's difference from the mean, and 0 for any other texel.
    offsets: [Plane<S>; C],
}

impl<S: Simd, const C: usize> Line<S, C> {
    /// Takes `other` in the lanes of `better`.
    #[inline(always)]
    fn take(&mut self, better: Mask<S>, other: &Self) {
        self.error = better.select(other.error, self.error);
        for (kept, &end) in self.ends.as_flattened_mut().iter_mut().zip(other.ends.as_flattened()) {
            *kept = better.select(end, *kept);
        }
        for (kept, &index) in self.indices.iter_mut().zip(&other.indices) {
            *kept = better.select(index, *kept);
        }
    }
}

/// The first indices of the two extreme texels, counted inward from the ends of the line.
/// Refinement finds only a local minimum, and each start may lead to another.
const STARTS: [[f32; 2]; 7] =
    [[0.0, 0.0], [0.9, 0.0], [0.0, 0.9], [0.5, 0.5], [-0.4, -0.4], [1.9, 0.0], [0.0, 1.9]];

/// The best line through the texels for which `members` is 1.
pub(crate) fn fit<S: Simd, const C: usize>(
    simd: S,
    texels: &[Plane<S>; C],
    members: &Plane<S>,
    settings: FitSettings,
) -> Line<S, C> {
    simd.vectorize(
        #[inline(always)]
        || {
            let subset = Subset::new(simd, texels, members);
            let positions = subset.along_axis();
            let mut best: Line<S, C> =
                Line { ends: [subset.mean; 2], indices: positions, error: splat(simd, f32::MAX) };
            let mut line = best;
            // From each start, alternate between endpoints and indices while a lane improves.
            for &[low, high] in &STARTS[..settings.starts] {
                for (index, &position) in line.indices.iter_mut().zip(&positions) {
                    *index = round::<S>(position * (last_index(settings) - low - high) + low);
                }
                let mut improves = Mask::<S>::splat(simd, true);
                for _ in 0..settings.rounds {
                    line.ends = subset.solve(&line.indices, settings);
                    line.error = subset.assign(&line.ends, settings, &mut line.indices);
                    improves &= line.error.simd_lt(best.error);
                    if improves.all_false() {
                        break;
                    }
                    best.take(improves, &line);
                }
            }
            if settings.polish {
                subset.polish(&mut best, settings);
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
            mean[c] = round::<S>(mean[c] * 16.0 / count) * (1.0 / 16.0);
            for texel in 0..16 {
                offsets[c][texel] = (texels[c][texel] - mean[c]) * members[texel];
            }
        }
        Self { simd, texels, members, count, mean, offsets }
    }

    /// The direction of most variance, at no particular length, by power iteration.
    #[inline(always)]
    fn axis(&self) -> [Lanes<S>; C] {
        if C == 1 {
            return [splat(self.simd, 1.0); C];
        }
        let zero = splat(self.simd, 0.0);
        // The covariance is symmetric, so only its lower half is summed.
        let mut covariance = [[zero; C]; C];
        for texel in 0..16 {
            for row in 0..C {
                for column in 0..=row {
                    let [a, b] = [self.offsets[row][texel], self.offsets[column][texel]];
                    covariance[row][column] = a.mul_add(b, covariance[row][column]);
                }
            }
        }
        // Start from the row of the channel that varies most, which is seldom far from the axis.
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
        // Entries are at most 2¹⁸, so three steps stay inside a float's range with no normalizing.
        for _ in 0..3 {
            let mut next = [zero; C];
            for row in 0..C {
                next[row] = dot::<S, C>(&covariance[row], &axis);
            }
            axis = next;
        }
        axis
    }

    /// Each member's position along the principal axis, from 0 at one extreme to 1 at the other.
    #[inline(always)]
    fn along_axis(&self) -> Plane<S> {
        let mut axis = self.axis();
        for along in &mut axis {
            *along = to_12_bits::<S>(*along);
        }
        let zero = splat(self.simd, 0.0);
        let (mut positions, mut least, mut most) = ([zero; 16], zero, zero);
        for (texel, position) in positions.iter_mut().enumerate() {
            *position = self.project(texel, &axis, zero);
            least = least.min(*position);
            most = most.max(*position);
        }
        let (scale, start) = self.index_mapping(most - least, least, 1.0);
        for position in &mut positions {
            *position = *position * scale + start;
        }
        positions
    }

    /// The scale and the offset that map a line of this `start` and `length` to the range from 0 to
    /// `last`.
    ///
    /// A line of no length maps to a third of that range. There, two unequal endpoints can mix a
    /// colour that no single endpoint can be rounded to.
    #[inline(always)]
    fn index_mapping(&self, length: Lanes<S>, start: Lanes<S>, last: f32) -> (Lanes<S>, Lanes<S>) {
        let has_length = length.simd_gt(1e-4);
        let scale = has_length.select(splat(self.simd, last) / length, splat(self.simd, 0.0));
        let third = splat(self.simd, last / 3.0);
        (scale, has_length.select(-start * scale, third))
    }

    /// Tries each channel's endpoints one step either way, and keeps the pair with the least exact
    /// error. Least squares cannot see the decoder's rounding, which is most of the error in a
    /// smooth block.
    #[inline(always)]
    fn polish(&self, line: &mut Line<S, C>, settings: FitSettings) {
        let grid = EndpointGrid::new(settings.endpoints);
        let mut weights = line.indices;
        for weight in &mut weights {
            *weight = to_weight::<S>(*weight, last_index(settings)) * (1.0 / 64.0);
        }
        line.error = splat(self.simd, 0.0);
        for c in 0..C {
            // With the indices fixed the channels are independent, so each tries its own nine
            // pairs.
            let highs = grid.around::<S>(line.ends[1][c]);
            let mut least = splat(self.simd, f32::MAX);
            for low in grid.around::<S>(line.ends[0][c]) {
                let mut errors = [splat(self.simd, 0.0); 3];
                for texel in 0..16 {
                    let base = low + HALF_UP - self.texels[c][texel];
                    for (error, &high) in errors.iter_mut().zip(&highs) {
                        let difference = round::<S>((high - low).mul_add(weights[texel], base));
                        *error = (difference * self.members[texel]).mul_add(difference, *error);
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
        // The moved endpoints may suit other indices better.
        let mut reassigned = *line;
        reassigned.error = self.assign(&line.ends, settings, &mut reassigned.indices);
        line.take(reassigned.error.simd_lt(line.error), &reassigned);
    }

    /// Adds to `sum` the dot product of a texel's offset with `axis`, which has 12 bits.
    #[inline(always)]
    fn project(&self, texel: usize, axis: &[Lanes<S>; C], mut sum: Lanes<S>) -> Lanes<S> {
        for (offsets, &along) in self.offsets.iter().zip(axis) {
            sum = offsets[texel].mul_add(along, sum);
        }
        sum
    }

    /// The storable endpoints that fit `indices` best, by least squares.
    #[inline(always)]
    fn solve(&self, indices: &Plane<S>, settings: FitSettings) -> [[Lanes<S>; C]; 2] {
        let zero = splat(self.simd, 0.0);
        // Regress each channel on the texels' interpolation weights, which are counted in 64ths.
        let (mut sum, mut squares, mut moments) = (zero, zero, [zero; C]);
        for (texel, &index) in indices.iter().enumerate() {
            let weight = to_weight::<S>(index, last_index(settings)) * self.members[texel];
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
            variance: (squares - sum * sum / self.count).max(0.0).mul_add(1.0 / 4096.0, 1e-4),
            moments,
        };
        fit.round(self.simd, settings.endpoints, settings.polish)
    }

    /// Gives each texel the nearest index, and returns the members' exact squared error.
    #[inline(always)]
    fn assign(
        &self,
        ends: &[[Lanes<S>; C]; 2],
        settings: FitSettings,
        indices: &mut Plane<S>,
    ) -> Lanes<S> {
        let zero = splat(self.simd, 0.0);
        let (mut span, mut first, mut base, mut step) =
            ([zero; C], [zero; C], [zero; C], [zero; C]);
        for c in 0..C {
            span[c] = ends[1][c] - ends[0][c];
            first[c] = ends[0][c] - self.mean[c];
            base[c] = ends[0][c] + HALF_UP;
            step[c] = span[c] * (1.0 / 64.0);
        }
        // Scale the line so that projecting a texel onto it gives the texel's index.
        let last = last_index(settings);
        let (scale, start) =
            self.index_mapping(dot::<S, C>(&span, &span), dot::<S, C>(&first, &span), last);
        for along in &mut span {
            *along = to_12_bits::<S>(*along * scale);
        }
        // Round each projection, and measure the colour that the decoder would give for it.
        let mut error = zero;
        for (texel, index) in indices.iter_mut().enumerate() {
            *index = round::<S>(self.project(texel, &span, start).max(0.0).min(last));
            let weight = to_weight::<S>(*index, last);
            let mut texel_error = zero;
            for c in 0..C {
                let difference =
                    round::<S>(step[c].mul_add(weight, base[c])) - self.texels[c][texel];
                texel_error = difference.mul_add(difference, texel_error);
            }
            error = texel_error.mul_add(self.members[texel], error);
        }
        error
    }
}

/// The weight of an index, in 64ths. The product is never near a half, so it rounds to the same
/// whole number whether or not the addition is fused.
#[inline(always)]
fn to_weight<S: Simd>(index: Lanes<S>, last: f32) -> Lanes<S> {
    index.mul_add(64.0 / last, TWO_TO_THE_23) - TWO_TO_THE_23
}

/// Drops all but the highest 12 bits of each number.
#[inline(always)]
fn to_12_bits<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    Lanes::<S>::from_bits(value.to_bits() & !0xFFF)
}

#[inline(always)]
fn last_index(settings: FitSettings) -> f32 {
    ((1 << settings.index_bits) - 1) as f32
}
