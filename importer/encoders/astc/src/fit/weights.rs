//! Finds the weights of a grid from the weight that each texel would like.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, round, splat};

use super::{batch::Plane, ladder::WeightLadder};
use crate::format::{MAX_TEXELS, grid::Grid};

/// One plane of weights, which run from 0 to 64.
pub(crate) struct Weights<S: Simd> {
    /// What each texel would like.
    pub targets: Plane<S>,
    /// How much each texel's weight matters: the squared length of its line.
    pub importance: Plane<S>,
    /// The grid.
    pub stored: Plane<S>,
    /// What the decoder gives each texel from the grid. While the grid is being solved, this is how
    /// far each is below its target.
    pub infilled: Plane<S>,
    scratch: Plane<S>,
}

/// Where the least and the greatest weight are put, in steps inward from the ends of the range.
/// Refinement finds only a local minimum, and each start may lead to another.
#[rustfmt::skip]
pub(crate) const STARTS: [[f32; 2]; 16] = [
    [-0.15, -0.15], [-0.5, 0.2], [0.2, -0.5], [-0.5, -0.5], [0.25, 0.25], [-0.15, 0.55],
    [0.55, -0.15], [-0.8, -0.15], [-0.15, -0.8], [0.05, 0.05], [0.9, 0.2], [0.2, 0.9], [-0.9, -0.9],
    [0.6, 0.6], [-0.4, 1.1], [1.1, -0.4],
];

impl<S: Simd> Weights<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = [splat(simd, 0.0); MAX_TEXELS];
        Self { targets: zero, importance: zero, stored: zero, infilled: zero, scratch: zero }
    }

    /// Sets a texel's target and importance, if it is a `member`. Subsets come in order.
    #[inline(always)]
    pub fn want(
        &mut self,
        texel: usize,
        subset: usize,
        member: Lanes<S>,
        target: Lanes<S>,
        importance: Lanes<S>,
    ) {
        if subset == 0 {
            (self.targets[texel], self.importance[texel]) = (target, importance);
        } else {
            let is_member = member.simd_gt(0.0);
            self.targets[texel] = is_member.select(target, self.targets[texel]);
            self.importance[texel] = is_member.select(importance, self.importance[texel]);
        }
    }

    /// Finds the grid that comes nearest to the targets, with no rounding. If `is_even`, all texels
    /// are equally important.
    pub fn solve(&mut self, simd: S, block: [usize; 2], grid: &Grid, is_even: bool) {
        simd.vectorize(
            #[inline(always)]
            || {
                let area = block[0] * block[1];
                // The inverse treats all texels alike. So one that matters less asks for a smaller
                // change from the weight that it has.
                let mut wanted = &self.targets;
                if !is_even {
                    let mut most = splat(simd, 1e-6);
                    for &importance in &self.importance[..area] {
                        most = most.max(importance);
                    }
                    let scale = most.recip();
                    for texel in 0..area {
                        let change = self.targets[texel] - self.infilled[texel];
                        self.infilled[texel] += change * (self.importance[texel] * scale);
                    }
                    wanted = &self.infilled;
                }
                transform(simd, &wanted[..area], block[0], &grid.inverses[0], &mut self.scratch);
                let columns = &self.scratch[..grid.size[0] * block[1]];
                transform(simd, columns, block[1], &grid.inverses[1], &mut self.stored);

                self.infilled[..area].copy_from_slice(&self.targets[..area]);
                for (point, taps) in &grid.points {
                    let weight = self.stored[*point];
                    for tap in taps {
                        self.infilled[usize::from(tap.texel) % MAX_TEXELS] -= weight * tap.share;
                    }
                }
            },
        );
    }

    /// Rounds the grid after [`Self::solve`], by Gauss and Seidel's method: each weight in turn takes
    /// the level that suits the others best, and so makes up for their rounding.
    pub fn settle(&mut self, simd: S, area: usize, grid: &Grid, ladder: &WeightLadder<S>) {
        simd.vectorize(
            #[inline(always)]
            || {
                for (point, taps) in &grid.points {
                    let (mut pull, mut stiffness) = (splat(simd, 0.0), splat(simd, 1e-6));
                    for tap in taps {
                        let texel = usize::from(tap.texel) % MAX_TEXELS;
                        let share = self.importance[texel] * tap.share;
                        pull += share * self.infilled[texel];
                        stiffness += share * tap.share;
                    }
                    let old = self.stored[*point];
                    let new = ladder.nearest(old + pull / stiffness);
                    self.stored[*point] = new;
                    for tap in taps {
                        let texel = usize::from(tap.texel) % MAX_TEXELS;
                        self.infilled[texel] -= (new - old) * tap.share;
                    }
                }
                // The decoder rounds sixteenths, and halves up.
                for (weight, &target) in self.infilled[..area].iter_mut().zip(&self.targets) {
                    *weight = round::<S>(target - *weight + 1.0 / 32.0);
                }
            },
        );
    }

    /// Rounds the targets, for a grid with a weight for each texel.
    #[inline(always)]
    pub fn round_targets(&mut self, area: usize, ladder: &WeightLadder<S>) {
        for texel in 0..area {
            let weight = ladder.nearest(self.targets[texel]);
            (self.stored[texel], self.infilled[texel]) = (weight, weight);
        }
    }
}

/// The scale and the offset that bring the members of `values` closest to a ladder's levels, of
/// those that `starts` give. The endpoints will undo both, so only the rounding counts.
pub(crate) fn align<S: Simd>(
    simd: S,
    values: &[Lanes<S>],
    members: &Plane<S>,
    ladder: &WeightLadder<S>,
    starts: &[[f32; 2]],
) -> [Lanes<S>; 2] {
    simd.vectorize(
        #[inline(always)]
        || {
            let zero = splat(simd, 0.0);
            let (mut count, mut sum) = (zero, zero);
            let (mut least, mut most) = (splat(simd, 1e6), splat(simd, -1e6));
            for (&value, &member) in values.iter().zip(members) {
                let is_member = member.simd_gt(0.0);
                least = is_member.select(least.min(value), least);
                most = is_member.select(most.max(value), most);
                count += member;
                sum += value * member;
            }
            let (mean, inverse_span) = (sum / count, (most - least + 1e-2).recip());
            // With few levels, a whole step is too far to move an end.
            let step = ladder.step.min(28.0);
            let (mut best, mut most_explained) = ([zero; 2], splat(simd, -1.0));
            for &[low, high] in starts {
                let scale = (step * -(low + high) + 64.0) * inverse_span;
                let offset = step * low + (scale * 0.5e-2 - least * scale);
                if starts.len() == 1 {
                    return [scale, offset];
                }
                // Regress the values on their levels.
                let (mut sum, mut squares, mut products) = (zero, zero, zero);
                for (&value, &member) in values.iter().zip(members) {
                    let level = ladder.nearest(value * scale + offset) * member;
                    sum += level;
                    squares += level * level;
                    products += level * (value - mean);
                }
                let explained = products * products / (squares - sum * sum / count + 0.1);
                let is_better = explained.simd_gt(most_explained);
                most_explained = most_explained.max(explained);
                best = [is_better.select(scale, best[0]), is_better.select(offset, best[1])];
            }
            best
        },
    )
}

/// Multiplies each row of `input`, which is `len` long, by `matrix`. The output is transposed, so a
/// second call works along the other axis.
pub(crate) fn transform<S: Simd>(
    simd: S,
    input: &[Lanes<S>],
    len: usize,
    matrix: &[[f32; 8]],
    output: &mut [Lanes<S>],
) {
    simd.vectorize(
        #[inline(always)]
        || match len {
            4 => transform_rows::<S, 4>(input.as_chunks().0, matrix, output),
            5 => transform_rows::<S, 5>(input.as_chunks().0, matrix, output),
            6 => transform_rows::<S, 6>(input.as_chunks().0, matrix, output),
            _ => transform_rows::<S, 8>(input.as_chunks().0, matrix, output),
        },
    );
}

#[inline(always)]
fn transform_rows<S: Simd, const N: usize>(
    rows: &[[Lanes<S>; N]],
    matrix: &[[f32; 8]],
    output: &mut [Lanes<S>],
) {
    for (factors, output) in matrix.iter().zip(output.chunks_exact_mut(rows.len())) {
        for (row, output) in rows.iter().zip(output) {
            let mut sum = row[0] * factors[0];
            for i in 1..N {
                sum += row[i] * factors[i];
            }
            *output = sum;
        }
    }
}
