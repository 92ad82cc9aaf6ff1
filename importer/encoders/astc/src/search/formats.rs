//! Estimates what each format of endpoints costs a subset, and lists the ways of combining them.
//! The factors were fitted with those of the other estimates.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, splat};

use crate::{
    fit::{
        batch::{Batch, color_channels, has_alpha},
        endpoints::NEVER,
        regression::{Regression, grey, scale_factor, scaled_color},
    },
    format::{
        MAX_SUBSETS,
        footprint::Footprint,
        modes::{Format, Layout, MAX_PAIRS, Mode, Selection},
    },
};

/// A format for each of some subsets, which may differ from lane to lane, and their error.
#[derive(Clone, Copy)]
pub(crate) struct FormatChoice<S: Simd> {
    /// The formats, as digits in base 16.
    formats: Lanes<S>,
    /// The error of lines that the formats cannot hold.
    pub misfit: Lanes<S>,
    /// What the variance of an endpoint's rounding is multiplied by, for the subsets that store
    /// theirs directly and for those with an offset.
    pub noise: [Lanes<S>; 2],
}

/// One subset in each of [`Format::all`].
#[derive(Clone, Copy)]
pub(crate) struct SubsetCosts<S: Simd>([FormatChoice<S>; 6]);

impl<S: Simd> SubsetCosts<S> {
    #[inline(always)]
    pub fn empty(simd: S) -> Self {
        Self([FormatChoice::none(simd); 6])
    }

    /// `channels` holds the ideal endpoints of a subset of `count` texels.
    #[inline(always)]
    pub fn of<const C: usize>(
        batch: &Batch<S, C>,
        channels: &[Regression<S>; C],
        count: Lanes<S>,
    ) -> Self {
        let zero = splat(batch.simd, 0.0);
        let (mut as_grey, mut as_scaled, mut contraction) = (zero, zero, zero + 1.0);
        if C >= 3 {
            let colors = &channels[..3];
            let grey = grey(channels).ideal;
            let factor =
                scale_factor(colors, [colors[0].ideal[1], colors[1].ideal[1], colors[2].ideal[1]]);
            let mut farthest = zero;
            for (c, channel) in colors.iter().enumerate() {
                let light = scaled_color(channel, factor);
                as_grey += channel.error(grey);
                as_scaled += channel.error([light * factor, light]);
                for end in (0..2).filter(|_| c < 2) {
                    let expanded = channel.ideal[end] * 2.0 - colors[2].ideal[end];
                    farthest = farthest.max((expanded - 127.5).abs());
                }
            }
            // Blue contraction makes red and green finer, if they can be expanded for it.
            contraction = farthest.simd_lt(129.0).select(zero + 0.6, contraction);
        }

        // Every range holds 0 and 255, so endpoints that lie there are not rounded.
        let (mut color_noise, mut alpha_noise, mut longest) = (zero, zero, [zero; 2]);
        for (c, channel) in channels.iter().enumerate() {
            let is_alpha = c == color_channels(C);
            let mut noise = zero;
            for end in channel.ideal {
                noise += (-(end - 127.5).abs() + 127.5).max(0.0).min(1.6) * (0.5 / 1.6);
            }
            *(if is_alpha { &mut alpha_noise } else { &mut color_noise }) +=
                noise * (batch.scale(c) * batch.scale(c));
            let longest = &mut longest[usize::from(is_alpha)];
            *longest = longest.max((channel.ideal[1] - channel.ideal[0]).abs());
        }
        // Opaque formats are only for subsets that are nearly so, which keeps clear blocks clear.
        let alpha = &channels[C - 1];
        let is_faint = (alpha.ideal[0] + alpha.ideal[1]).simd_lt(255.0);
        let as_opaque = is_faint.select(zero + NEVER, alpha.error([zero + 255.0; 2]));

        // The weights make up for the error along a line, so the more lines, the less is left.
        let count = count
            * match batch.layout {
                Layout::Single => 0.33,
                Layout::DualPlane => 0.22,
                _ => 0.45,
            };
        let mut costs = Self::empty(batch.simd);
        for (cost, &format) in costs.0.iter_mut().zip(Format::all(C)) {
            let (misfit, noise) = match format {
                Format::Grey | Format::GreyAlpha => {
                    (as_grey, color_noise * if C == 2 { 0.6 } else { 0.4 })
                }
                Format::Scaled | Format::ScaledAlpha => (as_scaled * 0.9, color_noise),
                Format::Rgb | Format::Rgba => (zero, color_noise * contraction),
            };
            let (misfit, noise, longest) = if format.has_alpha() {
                (misfit, noise + alpha_noise * 1.25, longest[0].max(longest[1]))
            } else if has_alpha(C) {
                (misfit + as_opaque, noise, longest[0])
            } else {
                (misfit, noise, longest[0])
            };
            let has_offset = matches!(format, Format::GreyAlpha | Format::Rgb | Format::Rgba);
            let fits = longest.simd_lt(if has_offset { 32.0 } else { 0.0 });
            *cost = FormatChoice {
                formats: zero + f32::from(format as u8),
                misfit: misfit.max(0.0),
                noise: [fits.select(zero, noise * count), fits.select(noise * count * 1.25, zero)],
            };
        }
        costs
    }

    /// In each lane, the format of so many pairs of values that fits best.
    #[inline(always)]
    fn best_with<const C: usize>(&self, pairs: usize) -> FormatChoice<S> {
        let mut best = FormatChoice::impossible(self.0[0].misfit.token());
        for (cost, format) in self.0.iter().zip(Format::all(C)) {
            if format.pairs() == pairs {
                best.keep_better(cost);
            }
        }
        best
    }
}

impl<S: Simd> FormatChoice<S> {
    #[inline(always)]
    fn none(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self { formats: zero, misfit: zero, noise: [zero; 2] }
    }

    #[inline(always)]
    fn impossible(simd: S) -> Self {
        Self { misfit: splat(simd, NEVER), ..Self::none(simd) }
    }

    /// Each subset's format in one lane.
    #[inline(always)]
    pub fn formats(&self, lane: usize) -> [u8; MAX_SUBSETS] {
        let digits = self.formats[lane] as u32;
        [0, 4, 8].map(|shift| (digits >> shift & 15) as u8)
    }

    /// Adds the choice of one more subset.
    #[inline(always)]
    fn add(&mut self, subset: usize, other: &Self) {
        self.formats += other.formats * (1 << (4 * subset)) as f32;
        self.misfit += other.misfit;
        self.noise = [self.noise[0] + other.noise[0], self.noise[1] + other.noise[1]];
    }

    #[inline(always)]
    fn keep_better(&mut self, other: &Self) {
        let is_better = other.misfit.simd_lt(self.misfit);
        self.formats = is_better.select(other.formats, self.formats);
        self.misfit = self.misfit.min(other.misfit);
        for (kept, &noise) in self.noise.iter_mut().zip(&other.noise) {
            *kept = is_better.select(noise, *kept);
        }
    }

    /// Lists the choices for all subsets together, each with the modes that have room for it.
    #[inline(always)]
    pub fn list<const C: usize>(
        footprint: &'static Footprint,
        layout: Layout,
        selection: Selection,
        costs: &[SubsetCosts<S>; MAX_SUBSETS],
        choices: &mut Vec<(Self, &'static [Mode])>,
    ) {
        let (simd, subsets) = (costs[0].0[0].misfit.token(), layout.subsets());
        for (index, format) in Format::all(C).iter().enumerate() {
            let mut choice = Self::none(simd);
            for (subset, costs) in costs[..subsets].iter().enumerate() {
                choice.add(subset, &costs.0[index]);
            }
            choices.push((choice, footprint.modes(layout, subsets * format.pairs(), selection)));
        }
        if subsets == 1 {
            return;
        }
        // Mixed formats may differ by one pair of values. For each total, find which subsets should
        // have the longer.
        for pairs in subsets + 1..(subsets * C).min(MAX_PAIRS + 1) {
            // Only RGBA has two formats of one length.
            if pairs % subsets == 0 && C < 4 {
                continue;
            }
            let mut best = Self::impossible(simd);
            for longer in
                (0..1usize << subsets).filter(|set| set.count_ones() as usize == pairs % subsets)
            {
                let mut choice = Self::none(simd);
                for (subset, costs) in costs[..subsets].iter().enumerate() {
                    choice.add(
                        subset,
                        &costs.best_with::<C>(pairs / subsets + (longer >> subset & 1)),
                    );
                }
                best.keep_better(&choice);
            }
            choices.push((best, footprint.modes(layout, pairs, Selection::Mixed)));
        }
    }
}
