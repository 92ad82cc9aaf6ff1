//! Ranks the partitions of a block, and the channels that could have a plane of their own.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, dot, splat};

use super::{budget::Pass, shortlist::Shortlist};
use crate::{
    fit::{
        batch::{Batch, rgba_channel},
        line::Moments,
    },
    format::{
        footprint::Footprint,
        modes::Layout,
        partitions::{Partition, run_len},
    },
};

/// Ranks channels by how far the others are from a line. A label is a channel of RGBA.
#[inline(always)]
pub(crate) fn rank_channels<S: Simd, const C: usize>(moments: &Moments<S, C>) -> Shortlist<S> {
    let simd = moments.count.token();
    // Of two channels, either will do.
    let first = usize::from(C == 2);
    let mut list = Shortlist::new(simd);
    for apart in first..C {
        // The Frobenius norm stands in for the largest eigenvalue. They are equal for a line.
        let [mut trace, mut squares] = [splat(simd, 0.0); 2];
        for row in (0..C).filter(|&row| row != apart) {
            trace += moments.scatter[row][row];
            for column in (0..C).filter(|&column| column != apart) {
                squares += moments.scatter[row][column] * moments.scatter[row][column];
            }
        }
        list.offer((trace - squares.sqrt()).max(1e-3), rgba_channel::<C>(apart));
    }
    list
}

/// The sums of `z` and of `z²` over some texels, as real and imaginary parts.
type Sums<S> = [Lanes<S>; 4];

#[inline(always)]
fn add<S: Simd>(sums: &mut Sums<S>, other: &Sums<S>) {
    for i in 0..4 {
        sums[i] += other[i];
    }
}

/// Ranks partitions by the error of a line through each subset.
///
/// Nearly all of a block's variance lies in the plane of its first two principal axes, so each texel
/// is taken as a complex number `z` there. With `z` counted from a subset's mean, the variances along
/// and across its line are `(Σ |z|² ± |Σ z²|) / 2`. So the sums of `z` and `z²` are all it takes.
pub(crate) struct PartitionRanker<S: Simd> {
    /// Texels are taken in runs of this many.
    run_len: usize,
    /// For each run, the sums of each choice of its texels. A subset's are one entry of each run.
    sums: Vec<Sums<S>>,
}

impl<S: Simd> PartitionRanker<S> {
    #[inline(always)]
    pub fn new(simd: S, footprint: &Footprint) -> Self {
        let run_len = run_len(footprint.size[0]);
        Self { run_len, sums: vec![[splat(simd, 0.0); 4]; (footprint.area() / run_len) << run_len] }
    }

    /// Ranks some of a layout's partitions. `moments` are those of the whole blocks.
    pub fn rank<const C: usize>(
        &mut self,
        batch: &Batch<S, C>,
        moments: &Moments<S, C>,
        pass: &Pass,
    ) -> Shortlist<S> {
        let simd = batch.simd;
        let whole = simd.vectorize(
            #[inline(always)]
            || self.tabulate(batch, moments),
        );
        let all = batch.footprint.partitions(pass.layout);
        let partitions = &all[..pass.partitions.end.min(all.len())];
        match pass.layout {
            Layout::TwoSubsets => self.scan::<2>(simd, whole, partitions, pass),
            _ => self.scan::<3>(simd, whole, partitions, pass),
        }
    }

    /// Fills the sums. Returns the whole block's sums of `|z|²` and of `z²`.
    #[inline(always)]
    fn tabulate<const C: usize>(
        &mut self,
        batch: &Batch<S, C>,
        moments: &Moments<S, C>,
    ) -> (Lanes<S>, [Lanes<S>; 2]) {
        let (zero, all) = (splat(batch.simd, 0.0), [splat(batch.simd, 1.0); C]);
        // The second axis is the first of what is left without the first.
        let first = moments.axis(&all);
        let (mut rest, along) = (*moments, moments.variance_along(&first));
        for row in 0..C {
            for column in 0..C {
                rest.scatter[row][column] -= along * first[row] * first[column];
            }
        }
        let mut second = rest.axis(&all);
        let overlap = dot::<S, C>(&first, &second);
        for c in 0..C {
            second[c] -= first[c] * overlap;
        }
        let origin = [dot::<S, C>(&moments.mean, &first), dot::<S, C>(&moments.mean, &second)];
        let (mut variance, mut squares) = (zero, [zero; 2]);
        let runs = batch.texels().chunks(self.run_len);
        for (texels, sums) in runs.zip(self.sums.chunks_mut(1 << self.run_len)) {
            for (place, texel) in texels.iter().enumerate() {
                let [u, v] = [
                    dot::<S, C>(texel, &first) - origin[0],
                    dot::<S, C>(texel, &second) - origin[1],
                ];
                let own = [u, v, u * u - v * v, (u + u) * v];
                variance += u * u + v * v;
                squares = [squares[0] + own[2], squares[1] + own[3]];
                let (without, with) = sums.split_at_mut(1 << place);
                for (without, with) in without.iter().zip(with) {
                    for i in 0..4 {
                        with[i] = without[i] + own[i];
                    }
                }
            }
        }
        (variance, squares)
    }

    fn scan<const SUBSETS: usize>(
        &self,
        simd: S,
        (variance, squares): (Lanes<S>, [Lanes<S>; 2]),
        partitions: &[Partition],
        pass: &Pass,
    ) -> Shortlist<S> {
        simd.vectorize(
            #[inline(always)]
            || {
                let (zero, mut list) = (splat(simd, 0.0), Shortlist::new(simd));
                let runs = self.sums.len() >> self.run_len;
                // The share of the variance along a line that its weights are taken to lose.
                let lost = 0.000_375 * (runs * self.run_len) as f32;
                for (number, partition) in partitions.iter().enumerate().skip(pass.partitions.start)
                {
                    let mut rest = [zero, zero, squares[0], squares[1]];
                    let (mut within, mut along) = (variance, zero);
                    for subset in 0..SUBSETS {
                        let mut sums = rest;
                        if subset < SUBSETS - 1 {
                            // Every block has four runs, and spelling those out saves a loop.
                            let (first, others) = partition.runs[subset][..runs].split_at(4);
                            sums = self.sums[usize::from(first[0])];
                            for run in 1..4 {
                                add::<S>(&mut sums, &self.sums[usize::from(first[run])]);
                            }
                            for &entry in others {
                                add::<S>(&mut sums, &self.sums[usize::from(entry)]);
                            }
                            for i in 0..4 {
                                rest[i] -= sums[i];
                            }
                        }
                        let [u, v, real, imaginary] = sums;
                        let [mean_u, mean_v] =
                            [u * partition.shares[subset], v * partition.shares[subset]];
                        within -= mean_u * u + mean_v * v;
                        let real = real - (mean_u * u - mean_v * v);
                        let imaginary = imaginary - (mean_u + mean_u) * v;
                        along += (real * real + imaginary * imaginary).sqrt();
                    }
                    let error = within - along * ((1.0 - lost) / (1.0 + lost));
                    list.offer(error.max(1e-3), number);
                }
                list
            },
        )
    }
}
