//! Estimates the error of every mode of a layout without fitting it.
//!
//! The error is taken as the sum of five parts: what lies off the lines, what the formats cannot
//! hold of the lines, what a coarse grid cannot hold of the weights, and the rounding of the weights
//! and of the endpoints. Each depends on only a part of the mode, so a mode costs a few additions.
//!
//! The factors were fitted, so that the least estimates pick the best modes of a set of textures.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, round, splat};

use super::{
    formats::{FormatChoice, SubsetCosts},
    shortlist::Shortlist,
};
use crate::{
    fit::{
        batch::{Batch, Plane},
        line::{Line, Moments},
        regression::{Regression, Trend},
        weights::transform,
    },
    format::{
        MAX_SUBSETS, MAX_TEXELS,
        footprint::Footprint,
        modes::{Layout, MAX_MODES, Mode, Selection},
        ranges::{RANGES, WEIGHT_RANGES},
    },
};

/// The most patterns that the grids of one axis lose, and the two that they all keep.
const MAX_PATTERNS: usize = 23;

/// The ranges whose rounding error is measured, where each texel has a weight of its own. Texels that
/// lie in clusters, as in text and cut-outs, can suit a few levels far better than a formula says.
const MEASURED_RANGES: usize = 4;

pub(crate) struct Estimator<S: Simd> {
    /// For each plane, each texel's place along its line.
    places: [Plane<S>; 2],
    half_transformed: Vec<Lanes<S>>,
    transformed: Vec<Lanes<S>>,
    /// For each grid, the error of the weights that it cannot hold, and the share of their rounding
    /// error that it shows.
    grid_errors: Vec<[Lanes<S>; 2]>,
    /// The choices of formats of the last estimate, each with its modes.
    choices: Vec<(FormatChoice<S>, &'static [Mode])>,
    /// For each range of endpoints, the variance of its rounding, directly and with an offset.
    endpoint_noise: [[f32; 2]; RANGES.len()],
    /// What each bit of weights adds to an estimate.
    pub bit_price: f32,
}

/// The error of rounding the weights to each range.
struct WeightErrors<S: Simd> {
    /// On a coarse grid, before its noise gain, and on the full one.
    by_range: [[Lanes<S>; WEIGHT_RANGES]; 2],
    /// The variance along the lines.
    variance: Lanes<S>,
    /// The variance of the channels that reach 0 or 255.
    cramped: Lanes<S>,
}

impl<S: Simd> Estimator<S> {
    #[inline(always)]
    pub fn new(simd: S, footprint: &Footprint) -> Self {
        let zero = splat(simd, 0.0);
        let noise = |levels: u32| {
            let step = 255.0 / (levels - 1) as f32;
            [step, (step / 2.0).max(1.0)].map(|step| step * step / 12.0)
        };
        Self {
            places: [[zero; MAX_TEXELS]; 2],
            half_transformed: vec![zero; 8 * MAX_PATTERNS],
            transformed: vec![zero; MAX_PATTERNS * MAX_PATTERNS],
            grid_errors: vec![[zero; 2]; footprint.grids.len()],
            choices: Vec::new(),
            bit_price: 0.0,
            endpoint_noise: RANGES.map(|range| noise(range.levels())),
        }
    }

    /// The choice of formats and the mode that a label of the last estimate stands for.
    #[inline(always)]
    pub fn resolve(&self, label: u32) -> (&FormatChoice<S>, Mode) {
        let (choice, modes) = &self.choices[label as usize / MAX_MODES];
        (choice, modes[label as usize % MAX_MODES])
    }

    /// The best modes of the batch's layout, and the error that lies off its lines. `whole` are the
    /// moments of the whole blocks. Estimates that are not below `bound` mean nothing.
    pub fn estimate<const C: usize>(
        &mut self,
        batch: &Batch<S, C>,
        whole: &Moments<S, C>,
        bound: Lanes<S>,
    ) -> (Shortlist<S>, Lanes<S>) {
        let simd = batch.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let (zero, layout) = (splat(simd, 0.0), batch.layout);
                let mut off_lines = zero + 1e-2;
                let mut costs = [SubsetCosts::empty(simd); MAX_SUBSETS];
                let mut errors = WeightErrors {
                    by_range: [[zero; WEIGHT_RANGES]; 2],
                    variance: zero,
                    cramped: zero,
                };
                for subset in 0..layout.subsets() {
                    let moments =
                        if layout.subsets() == 1 { *whole } else { Moments::of(batch, subset) };
                    let mut trends = [Trend::flat(simd); 2];
                    for plane in 0..layout.planes() {
                        let line =
                            Line::of(batch, subset + plane, &moments, &mut self.places[plane]);
                        let (channels, along) =
                            (&batch.channels[plane], moments.variance_along(&line.axis));
                        off_lines += (moments.variance(channels) - along).max(0.0);
                        let places = &self.places[plane][..batch.footprint.area()];
                        errors.add(places, batch.members(subset), moments.count, &line, along);
                        let inverse = line.length.recip();
                        trends[plane].mean_weight = -line.start * inverse;
                        trends[plane].variance = along * inverse * inverse;
                        for c in 0..C {
                            trends[plane].slopes[c] = line.axis[c] * line.length;
                        }
                    }
                    let channels = Regression::of_channels(batch, &moments, &trends);
                    costs[subset] = SubsetCosts::of(batch, &channels, moments.count);
                    // A coarse grid sharpens its weights by overshooting, which a channel that
                    // reaches 0 or 255 has no room for.
                    for c in 0..C {
                        let [low, high] = channels[c].ideal;
                        let is_cramped =
                            (low - 127.5).abs().max((high - 127.5).abs()).simd_gt(126.0);
                        errors.cramped += is_cramped.select(moments.scatter[c][c], zero);
                    }
                }
                if off_lines.simd_ge(bound).all_true() {
                    return (Shortlist::new(simd), off_lines);
                }
                self.choices.clear();
                let selection =
                    if self.bit_price > 0.0 { Selection::Frugal } else { Selection::Uniform };
                FormatChoice::list::<C>(
                    batch.footprint,
                    layout,
                    selection,
                    &costs,
                    &mut self.choices,
                );
                (self.rank(simd, batch.footprint, layout, off_lines, &errors, bound), off_lines)
            },
        )
    }

    /// For each grid, what it loses along the lines of a layout of one subset.
    pub fn grid_losses<const C: usize>(
        &mut self,
        batch: &Batch<S, C>,
        moments: &Moments<S, C>,
    ) -> Vec<Lanes<S>> {
        batch.simd.vectorize(
            #[inline(always)]
            || {
                for plane in 0..batch.layout.planes() {
                    Line::of(batch, plane, moments, &mut self.places[plane]);
                }
            },
        );
        self.measure_grids(batch.simd, batch.footprint, batch.layout);
        self.grid_errors.iter().map(|[lost, _]| *lost).collect()
    }

    /// Adds up the parts for each mode of each choice of formats.
    fn rank(
        &mut self,
        simd: S,
        footprint: &Footprint,
        layout: Layout,
        off_lines: Lanes<S>,
        errors: &WeightErrors<S>,
        bound: Lanes<S>,
    ) -> Shortlist<S> {
        simd.vectorize(
            #[inline(always)]
            || {
                self.measure_grids(simd, footprint, layout);
                // A grid that loses much has less left to round, and its infill blends the rest.
                let shrinking = (errors.variance + 1e-2).recip() * 0.27;
                for ([lost, shown], grid) in self.grid_errors.iter_mut().zip(&footprint.grids) {
                    let blended = 1.0 - grid.noise_gain;
                    *shown = (-*lost * shrinking + 1.0).max(0.0) * (1.0 - 0.5 * blended);
                    *lost = *lost * 0.95 + errors.cramped * (0.01 * blended);
                }
                let full_grid = footprint.grids.len() - 1;
                let mut list = Shortlist::new(simd);
                for (number, (choice, modes)) in self.choices.iter().enumerate() {
                    let least = off_lines + choice.misfit;
                    if least.simd_ge(bound).all_true() {
                        continue;
                    }
                    for (index, mode) in modes.iter().enumerate() {
                        let grid = usize::from(mode.grid);
                        let [lost, shown] = self.grid_errors[grid];
                        let weights = errors.by_range[usize::from(grid == full_grid)]
                            [usize::from(mode.weight_range)];
                        let [direct, with_offset] =
                            self.endpoint_noise[usize::from(mode.endpoint_range)];
                        let endpoints = choice.noise[0] * direct + choice.noise[1] * with_offset;
                        let price = self.bit_price * f32::from(mode.weight_bits);
                        list.offer(
                            (least + lost) + (weights * shown + endpoints) + price,
                            number * MAX_MODES + index,
                        );
                    }
                }
                list
            },
        )
    }

    /// Finds how much of the places each grid loses. A grid loses the patterns that its columns lose
    /// and those that its rows lose, and those that both lose must count once.
    fn measure_grids(&mut self, simd: S, footprint: &Footprint, layout: Layout) {
        simd.vectorize(
            #[inline(always)]
            || {
                let ([width, height], [across, down]) = (footprint.size, &footprint.losses);
                // The energy of the patterns, by the number of columns and of rows that lose them.
                let mut energy = [[splat(simd, 0.0); 9]; 9];
                for places in &self.places[..layout.planes()] {
                    transform(
                        simd,
                        &places[..width * height],
                        width,
                        &across.patterns,
                        &mut self.half_transformed,
                    );
                    let half = &self.half_transformed[..across.patterns.len() * height];
                    transform(simd, half, height, &down.patterns, &mut self.transformed);
                    for (row, &rows) in
                        self.transformed.chunks(across.patterns.len()).zip(&down.lost_by)
                    {
                        for (&value, &columns) in row.iter().zip(&across.lost_by) {
                            energy[rows][columns] += value * value;
                        }
                    }
                }
                // What two weights keep and what they lose make up a whole axis.
                for (error, grid) in self.grid_errors.iter_mut().zip(&footprint.grids) {
                    let [columns, rows] = grid.size;
                    let lost =
                        energy[0][columns] + energy[2][columns] + energy[rows][0] + energy[rows][2];
                    error[0] = (lost - energy[rows][columns]).max(0.0);
                }
            },
        );
    }
}

impl<S: Simd> WeightErrors<S> {
    /// Adds a line of `count` members, with this `variance` along it.
    #[inline(always)]
    fn add<const C: usize>(
        &mut self,
        places: &[Lanes<S>],
        members: &Plane<S>,
        count: Lanes<S>,
        line: &Line<S, C>,
        variance: Lanes<S>,
    ) {
        let mut misses = [splat(count.token(), 0.0); MEASURED_RANGES];
        let inverse = line.length.recip();
        for (&place, &member) in places.iter().zip(members) {
            let share = (place - line.start) * inverse * member;
            for (range, sum) in misses.iter_mut().enumerate() {
                let level = share * (range + 1) as f32;
                let miss = level - round::<S>(level);
                *sum += miss * miss;
            }
        }
        self.variance += variance;
        let squared_length = line.length * line.length;
        // Levels spread over the whole line leave a twelfth of a step squared. A few levels do better
        // by ignoring the outliers, and then the variance says more.
        let spread = squared_length * count * (1.0 / 12.0);
        for (range, levels) in RANGES[..WEIGHT_RANGES].iter().enumerate() {
            let levels = levels.levels() as f32;
            let modelled = spread * (0.355 / ((levels + 0.1) * (levels + 0.1)))
                + variance * (0.473 / (levels * levels));
            let mut full = modelled;
            if let Some(&misses) = misses.get(range) {
                let measured = misses * squared_length * (0.95 / ((levels - 1.0) * (levels - 1.0)));
                full = measured.min(modelled) * 0.95 + modelled * 0.05;
            }
            self.by_range[0][range] += modelled;
            self.by_range[1][range] += full * 0.84;
        }
    }
}
