//! Alternates between weights and endpoints, and keeps each lane's best.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, Mask, dot, round, splat};

use super::{
    batch::{Batch, Plane},
    candidate::{Candidate, DecodedEnds, Fitted},
    endpoints::{Endpoints, NEVER, round_endpoints},
    ladder::{EndpointLadder, WeightLadder},
    line::{Line, Moments},
    regression::{Regression, Trend},
    weights::{STARTS, Weights, align},
};
use crate::{
    format::{MAX_SUBSETS, MAX_TEXELS, grid::Grid, modes::Mode},
    settings::{Content, Settings, Texel},
};

/// How hard to look for a candidate's best endpoints and weights.
#[derive(Clone, Copy)]
pub(crate) struct FitBudget {
    /// How many of [`STARTS`] to choose from.
    pub starts: usize,
    /// How often to find the endpoints and then the weights.
    pub rounds: usize,
}

/// Fits batches of candidates. It is large, so one is kept for all of them.
pub(crate) struct Fitter<S: Simd, const C: usize> {
    pub batch: Batch<S, C>,
    planes: [Weights<S>; 2],
    endpoints: [Endpoints<S, C>; MAX_SUBSETS],
    /// The best of the last fit: its squared error, its endpoints and its interleaved grids.
    error: Lanes<S>,
    best_endpoints: [Endpoints<S, C>; MAX_SUBSETS],
    best_weights: Plane<S>,
}

impl<S: Simd, const C: usize> Fitter<S, C> {
    #[inline(never)]
    pub fn new(simd: S, settings: Settings) -> Box<Self> {
        Box::new(Self {
            batch: Batch::new(simd, settings),
            planes: [Weights::new(simd), Weights::new(simd)],
            endpoints: [Endpoints::impossible(simd); MAX_SUBSETS],
            error: splat(simd, NEVER),
            best_endpoints: [Endpoints::impossible(simd); MAX_SUBSETS],
            best_weights: [splat(simd, 0.0); MAX_TEXELS],
        })
    }

    /// Loads the blocks of candidates. Spare lanes repeat the last.
    fn load(&mut self, blocks: &[&[Texel]], candidates: &[Candidate]) {
        self.batch.simd.vectorize(
            #[inline(always)]
            || {
                let at = |lane: usize| &candidates[lane.min(candidates.len() - 1)];
                self.batch.load(|lane| blocks[at(lane).number as usize]);
                let variants = Bits::<S>::from_fn(self.batch.simd, |lane| at(lane).variant.into());
                self.batch.divide(candidates[0].mode.layout, variants);
                self.error = splat(self.batch.simd, NEVER);
            },
        );
    }

    /// Fits a batch of candidates, which have one [`Candidate::batch_key`].
    pub fn fit(
        &mut self,
        blocks: &[&[Texel]],
        candidates: &[Candidate],
        budget: FitBudget,
    ) -> Fitted<S> {
        self.load(blocks, candidates);
        let simd = self.batch.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let at = |lane: usize| &candidates[lane.min(candidates.len() - 1)];
                let grid = self.batch.footprint.grid(at(0).mode);
                let subsets = self.batch.layout.subsets();
                let weight_ladder = WeightLadder::new(simd, |lane| at(lane).mode.weight_range);
                let ladder = EndpointLadder::new(simd, |lane| at(lane).mode.endpoint_range);
                let is_mixed =
                    Bits::<S>::from_fn(simd, |lane| at(lane).mode.is_mixed.into()).simd_eq(1);
                let mut formats = [splat(simd, 0.0); MAX_SUBSETS];
                let mut moments = [Moments::empty(simd); MAX_SUBSETS];
                for subset in 0..subsets {
                    formats[subset] =
                        Lanes::<S>::from_fn(simd, |lane| at(lane).formats[subset].into());
                    moments[subset] = Moments::of(&self.batch, subset);
                }
                self.start(&moments, grid, &weight_ladder, &STARTS[..budget.starts]);
                for _ in 0..budget.rounds {
                    self.find_endpoints(&moments, &formats, &ladder, is_mixed);
                    self.find_weights(grid, &weight_ladder);
                }
            },
        );
        self.best(candidates[0].mode)
    }

    /// Fits only the weights of a batch of candidates with one subset, to the endpoints in `ends`.
    pub fn fit_weights(
        &mut self,
        blocks: &[&[Texel]],
        candidates: &[Candidate],
        ends: &[DecodedEnds],
    ) -> Fitted<S> {
        self.load(blocks, candidates);
        let simd = self.batch.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let last = candidates.len() - 1;
                for lane in 0..Lanes::<S>::LEN {
                    let ends = ends[lane.min(last)];
                    for (kept, &end) in self.endpoints[0]
                        .ends
                        .as_flattened_mut()
                        .iter_mut()
                        .zip(ends.as_flattened())
                    {
                        kept[lane] = end.into();
                    }
                }
                let ladder =
                    WeightLadder::new(simd, |lane| candidates[lane.min(last)].mode.weight_range);
                self.find_weights(self.batch.footprint.grid(candidates[0].mode), &ladder);
            },
        );
        self.best(candidates[0].mode)
    }

    /// Takes the first weights from the texels' places along their principal axes.
    #[inline(always)]
    fn start(
        &mut self,
        moments: &[Moments<S, C>; MAX_SUBSETS],
        grid: &Grid,
        ladder: &WeightLadder<S>,
        starts: &[[f32; 2]],
    ) {
        let batch = &self.batch;
        let (simd, area) = (batch.simd, batch.footprint.area());
        for line in 0..batch.lines() {
            let (subset, plane) = batch.line(line);
            let (weights, members) = (&mut self.planes[plane], batch.members(subset));
            let Line { start, length, .. } =
                Line::of(batch, line, &moments[subset], &mut weights.stored);
            // A full grid lets each subset's weights be aligned by themselves.
            let [scale, offset] = if grid.is_full {
                align(simd, &weights.stored[..area], members, ladder, starts)
            } else {
                let scale = splat(simd, 64.0) / length;
                [scale, -start * scale]
            };
            for texel in 0..area {
                let target = weights.stored[texel] * scale + offset;
                weights.want(texel, subset, members[texel], target, length * length);
            }
        }
        for weights in &mut self.planes[..batch.layout.planes()] {
            if grid.is_full {
                weights.round_targets(area, ladder);
                continue;
            }
            weights.infilled[..area].fill(splat(simd, 32.0));
            weights.solve(simd, batch.footprint.size, grid, batch.layout.subsets() == 1);
            let all = [splat(simd, 1.0); MAX_TEXELS];
            let [scale, offset] = align(simd, &weights.stored[..grid.len()], &all, ladder, starts);
            for weight in &mut weights.stored[..grid.len()] {
                *weight = *weight * scale + offset;
            }
            for texel in 0..area {
                weights.targets[texel] = weights.targets[texel] * scale + offset;
                weights.infilled[texel] *= scale;
            }
            weights.settle(simd, area, grid, ladder);
        }
    }

    /// Finds the storable endpoints that fit the weights best.
    #[inline(always)]
    fn find_endpoints(
        &mut self,
        moments: &[Moments<S, C>; MAX_SUBSETS],
        formats: &[Lanes<S>; MAX_SUBSETS],
        ladder: &EndpointLadder<S>,
        is_mixed: Mask<S>,
    ) {
        let (simd, subsets) = (self.batch.simd, self.batch.layout.subsets());
        let mut with_offsets = self.endpoints;
        let mut gain = splat(simd, 0.0);
        for subset in 0..subsets {
            let channels = self.regress(subset, &moments[subset]);
            [self.endpoints[subset], with_offsets[subset]] =
                round_endpoints(simd, &channels, formats[subset], ladder);
            gain += self.endpoints[subset].error - with_offsets[subset].error;
        }
        // Unless the modes may be mixed, either all subsets have offsets or none has.
        for (direct, with_offset) in self.endpoints[..subsets].iter_mut().zip(&with_offsets) {
            let gain = is_mixed.select(direct.error - with_offset.error, gain);
            direct.take(gain.simd_gt(0.0), with_offset);
        }
    }

    /// Regresses each channel of a subset on the weights of its plane.
    #[inline(always)]
    fn regress(&self, subset: usize, moments: &Moments<S, C>) -> [Regression<S>; C] {
        let (batch, zero) = (&self.batch, splat(self.batch.simd, 0.0));
        let mut trends = [Trend::flat(batch.simd); 2];
        for (trend, weights) in trends.iter_mut().zip(&self.planes[..batch.layout.planes()]) {
            let (mut sum, mut squares, mut products) = (zero, zero, [zero; C]);
            let texels = batch.texels().iter().zip(batch.members(subset));
            for ((texel, &member), &weight) in texels.zip(&weights.infilled) {
                let weight = weight * member;
                sum += weight;
                squares += weight * weight;
                for c in 0..C {
                    products[c] += weight * (texel[c] - moments.mean[c]);
                }
            }
            let mean = sum / moments.count;
            let variance = (squares - sum * mean).max(0.0);
            let inverse = splat(batch.simd, 64.0) / (variance + 0.5);
            (trend.mean_weight, trend.variance) = (mean * (1.0 / 64.0), variance * (1.0 / 4096.0));
            for c in 0..C {
                trend.slopes[c] = products[c] * inverse;
            }
        }
        Regression::of_channels(batch, moments, &trends)
    }

    /// Finds the weights for `self.endpoints`, and keeps both in the lanes where they are the best
    /// so far.
    fn find_weights(&mut self, grid: &Grid, ladder: &WeightLadder<S>) {
        let simd = self.batch.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let (footprint, layout) = (self.batch.footprint, self.batch.layout);
                for line in 0..self.batch.lines() {
                    self.project(line);
                }
                for weights in &mut self.planes[..layout.planes()] {
                    if grid.is_full {
                        weights.round_targets(footprint.area(), ladder);
                    } else {
                        weights.solve(simd, footprint.size, grid, layout.subsets() == 1);
                        weights.settle(simd, footprint.area(), grid, ladder);
                    }
                }
                let mut error = splat(simd, 0.0);
                for line in 0..self.batch.lines() {
                    error += self.measure(line);
                }
                let is_better = error.simd_lt(self.error);
                self.error = self.error.min(error);
                for subset in 0..layout.subsets() {
                    self.best_endpoints[subset].take(is_better, &self.endpoints[subset]);
                }
                for (plane, weights) in self.planes[..layout.planes()].iter().enumerate() {
                    for (point, &weight) in weights.stored[..grid.len()].iter().enumerate() {
                        let best =
                            &mut self.best_weights[(point * layout.planes() + plane) % MAX_TEXELS];
                        *best = is_better.select(weight, *best);
                    }
                }
            },
        );
    }

    /// Gives each texel of a line the target that lies nearest to it between the endpoints.
    #[inline(always)]
    fn project(&mut self, line: usize) {
        let batch = &self.batch;
        let (subset, plane) = batch.line(line);
        let first = self.endpoints[subset].color(0, batch.scale(0));
        let mut span = self.endpoints[subset].color(1, batch.scale(0));
        for c in 0..C {
            span[c] = (span[c] - first[c]) * batch.channels[plane][c];
        }
        let importance = dot::<S, C>(&span, &span);
        // A short line could put targets so far off that floats would lose their sixteenths.
        let scale = splat(batch.simd, 64.0) / importance.max(1.0);
        for part in &mut span {
            *part *= scale;
        }
        // Equal endpoints get the middle weight, from which the next round can move them apart.
        let origin =
            importance.simd_gt(0.0).select(dot::<S, C>(&first, &span), splat(batch.simd, -32.0));
        for (number, (texel, &member)) in
            batch.texels().iter().zip(batch.members(subset)).enumerate()
        {
            let target = dot::<S, C>(texel, &span) - origin;
            self.planes[plane].want(number, subset, member, target, importance);
        }
    }

    /// The exact squared error of a line's texels and channels.
    #[inline(always)]
    fn measure(&self, line: usize) -> Lanes<S> {
        let (batch, zero) = (&self.batch, splat(self.batch.simd, 0.0));
        let (subset, plane) = batch.line(line);
        // The decoder widens the endpoints to 16 bits, mixes them, and keeps the top 8. Each number
        // here is exact in a float.
        let (gain, bias) = match batch.content {
            Content::Srgb => (1.0, 1.0 / 512.0),
            _ => (257.0 / 256.0, 1.0 / 512.0 - 0.5 + 1.0 / 32_768.0),
        };
        let (mut base, mut step, mut errors) = ([zero; C], [zero; C], [zero; C]);
        for (c, &[low, high]) in self.endpoints[subset].ends.iter().enumerate() {
            (base[c], step[c]) = (low * gain + bias, (high - low) * (gain / 64.0));
        }
        let texels = batch.texels().iter().zip(batch.members(subset));
        for ((texel, &member), &weight) in texels.zip(&self.planes[plane].infilled) {
            for c in 0..C {
                let miss = round::<S>(step[c] * weight + base[c]) * batch.scale(c) - texel[c];
                errors[c] += miss * miss * member;
            }
        }
        dot::<S, C>(&errors, &batch.channels[plane])
    }

    /// The best of the last fit, whose grid is that of `mode`.
    fn best(&self, mode: Mode) -> Fitted<S> {
        self.batch.simd.vectorize(
            #[inline(always)]
            || {
                let layout = self.batch.layout;
                let words = (self.batch.footprint.grid(mode).len() * layout.planes()).div_ceil(4);
                let weights = &self.best_weights.as_chunks().0[..words];
                Fitted::new(self.error, &self.best_endpoints[..layout.subsets()], weights)
            },
        )
    }
}
