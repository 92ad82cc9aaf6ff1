//! The line of colours that fits a subset best, before anything is rounded.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, dot, splat};

use super::batch::{Batch, Color, Plane, color_channels};

/// The first two moments of a subset's texels.
#[derive(Clone, Copy)]
pub(crate) struct Moments<S: Simd, const C: usize> {
    pub count: Lanes<S>,
    pub mean: Color<S, C>,
    /// The sums of the products of the texels' differences from the mean.
    pub scatter: [Color<S, C>; C],
}

impl<S: Simd, const C: usize> Moments<S, C> {
    #[inline(always)]
    pub fn empty(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self { count: zero, mean: [zero; C], scatter: [[zero; C]; C] }
    }

    #[inline(always)]
    pub fn of(batch: &Batch<S, C>, subset: usize) -> Self {
        let zero = splat(batch.simd, 0.0);
        let (mut count, mut mean) = (zero, [zero; C]);
        for (texel, &member) in batch.texels().iter().zip(batch.members(subset)) {
            count += member;
            for c in 0..C {
                mean[c] += texel[c] * member;
            }
        }
        for sum in &mut mean {
            *sum /= count;
        }
        // The matrix is symmetric, so only its lower half is summed.
        let mut scatter = [[zero; C]; C];
        for (texel, &member) in batch.texels().iter().zip(batch.members(subset)) {
            let mut offset = [zero; C];
            for row in 0..C {
                offset[row] = (texel[row] - mean[row]) * member;
                for column in 0..=row {
                    scatter[row][column] += offset[row] * offset[column];
                }
            }
        }
        for row in 0..C {
            for column in row + 1..C {
                scatter[row][column] = scatter[column][row];
            }
        }
        Self { count, mean, scatter }
    }

    /// The variance of the channels for which `channels` is 1, summed over the texels.
    #[inline(always)]
    pub fn variance(&self, channels: &Color<S, C>) -> Lanes<S> {
        let mut sum = self.scatter[0][0] * channels[0];
        for c in 1..C {
            sum += self.scatter[c][c] * channels[c];
        }
        sum
    }

    /// The variance along a unit vector, summed over the texels.
    #[inline(always)]
    pub fn variance_along(&self, axis: &Color<S, C>) -> Lanes<S> {
        let mut pulled = *axis;
        for c in 0..C {
            pulled[c] = dot::<S, C>(&self.scatter[c], axis);
        }
        dot::<S, C>(&pulled, axis)
    }

    /// The unit vector of most variance among `channels`, by power iteration. It points from dark to
    /// light, which is the order in which ASTC stores endpoints.
    #[inline(always)]
    pub fn axis(&self, channels: &Color<S, C>) -> Color<S, C> {
        if C == 1 {
            return *channels;
        }
        let zero = splat(self.count.token(), 0.0);
        // Start from the row of the channel that varies most, which is seldom far from the axis.
        let scale = (self.variance(channels).abs() + 1e-2).recip();
        let (mut matrix, mut largest, mut axis) = (self.scatter, zero, [zero; C]);
        for row in 0..C {
            for column in 0..C {
                matrix[row][column] *= scale * channels[row] * channels[column];
            }
            // This gives an axis to a subset of one colour too.
            matrix[row][row] += channels[row] * 0.01;
            let is_larger = matrix[row][row].simd_gt(largest);
            largest = largest.max(matrix[row][row]);
            for c in 0..C {
                axis[c] = is_larger.select(matrix[row][c], axis[c]);
            }
        }
        for _ in 0..3 {
            let last = axis;
            for c in 0..C {
                axis[c] = dot::<S, C>(&matrix[c], &last);
            }
        }
        let mut brightness = zero;
        for &part in &axis[..color_channels(C)] {
            brightness += part;
        }
        let scale = (dot::<S, C>(&axis, &axis) + 1e-24).sqrt().recip();
        let scale = brightness.simd_lt(0.0).select(-scale, scale);
        for part in &mut axis {
            *part *= scale;
        }
        axis
    }
}

/// The stretch of a subset's principal axis that its texels cover.
#[derive(Clone, Copy)]
pub(crate) struct Line<S: Simd, const C: usize> {
    pub axis: Color<S, C>,
    /// Where it starts along the axis, counted from the mean.
    pub start: Lanes<S>,
    pub length: Lanes<S>,
}

impl<S: Simd, const C: usize> Line<S, C> {
    /// Finds one of a batch's lines. Each member's place along it, counted from the mean, goes into
    /// `places`.
    #[inline(always)]
    pub fn of(
        batch: &Batch<S, C>,
        line: usize,
        moments: &Moments<S, C>,
        places: &mut Plane<S>,
    ) -> Self {
        let (subset, plane) = batch.line(line);
        let axis = moments.axis(&batch.channels[plane]);
        let origin = dot::<S, C>(&moments.mean, &axis);
        let [mut least, mut most] = [splat(batch.simd, 0.0); 2];
        for ((texel, &member), kept) in batch.texels().iter().zip(batch.members(subset)).zip(places)
        {
            let place = (dot::<S, C>(texel, &axis) - origin) * member;
            (least, most) = (least.min(place), most.max(place));
            *kept = if subset == 0 { place } else { *kept + place };
        }
        // A line of no length would have no weights, so every line is a little longer.
        Self { axis, start: least - 0.01, length: most - least + 0.02 }
    }
}
