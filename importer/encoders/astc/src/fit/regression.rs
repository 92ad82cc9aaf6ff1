//! The ideal endpoints for given weights, and the error of any others.
//!
//! With the weights fixed, a channel's error is a quadratic form of how far its two endpoints are
//! from the ideal ones. So formats and roundings are compared without looking at a texel.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, splat};

use super::{
    batch::{Batch, Color},
    line::Moments,
};

/// The least-squares fit of one channel to its weights.
#[derive(Clone, Copy)]
pub(crate) struct Regression<S: Simd> {
    pub ideal: [Lanes<S>; 2],
    /// The sums of `(1 − w)²` and of `w²` over the texels.
    squares: [Lanes<S>; 2],
    /// The sum of `w (1 − w)`.
    cross: Lanes<S>,
}

/// How a subset follows one plane of weights, which run from 0 to 1.
#[derive(Clone, Copy)]
pub(crate) struct Trend<S: Simd, const C: usize> {
    pub mean_weight: Lanes<S>,
    /// The variance of the weights, summed over the texels.
    pub variance: Lanes<S>,
    /// How much each channel grows from weight 0 to weight 1.
    pub slopes: Color<S, C>,
}

impl<S: Simd, const C: usize> Trend<S, C> {
    #[inline(always)]
    pub fn flat(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self { mean_weight: zero, variance: zero, slopes: [zero; C] }
    }
}

impl<S: Simd> Regression<S> {
    /// Each channel of a subset, by the trend of its plane.
    #[inline(always)]
    pub fn of_channels<const C: usize>(
        batch: &Batch<S, C>,
        moments: &Moments<S, C>,
        [first, second]: &[Trend<S, C>; 2],
    ) -> [Self; C] {
        let mut channels =
            [Self { ideal: [moments.count; 2], squares: [moments.count; 2], cross: moments.count };
                C];
        for c in 0..C {
            let is_apart = batch.channels[1][c].simd_gt(0.0);
            let high = is_apart.select(second.mean_weight, first.mean_weight);
            let slope = is_apart.select(second.slopes[c], first.slopes[c]);
            // A little more variance keeps the form definite where all weights are equal.
            let variance = is_apart.select(second.variance, first.variance) + 1e-3;
            let (low, start) = (-high + 1.0, moments.mean[c] - slope * high);
            let scale = batch.scale(c);
            let (count, variance) = (moments.count * (scale * scale), variance * (scale * scale));
            channels[c] = Self {
                ideal: [start * scale.recip(), (start + slope) * scale.recip()],
                squares: [count * low * low + variance, count * high * high + variance],
                cross: count * low * high - variance,
            };
        }
        channels
    }

    /// The squared error that these endpoints add.
    #[inline(always)]
    pub fn error(&self, ends: [Lanes<S>; 2]) -> Lanes<S> {
        let [low, high] = [ends[0] - self.ideal[0], ends[1] - self.ideal[1]];
        low * (low * self.squares[0] + high * (self.cross + self.cross))
            + high * high * self.squares[1]
    }

    /// The best value of endpoint `end`, given the `other`.
    #[inline(always)]
    pub fn given(&self, end: usize, other: Lanes<S>) -> Lanes<S> {
        self.ideal[end] - (other - self.ideal[1 - end]) * (self.cross / self.squares[end])
    }
}

#[inline(always)]
pub(crate) fn clamp<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value.max(0.0).min(255.0)
}

/// The grey that fits the colour channels best.
#[inline(always)]
pub(crate) fn grey<S: Simd, const C: usize>(channels: &[Regression<S>; C]) -> Regression<S> {
    let mut grey = channels[0];
    if let [red, green, blue, ..] = channels.as_slice() {
        for end in 0..2 {
            grey.ideal[end] = (red.ideal[end] + green.ideal[end] + blue.ideal[end]) * (1.0 / 3.0);
        }
    }
    grey
}

/// A channel of the lighter colour that fits best, if the darker is `factor` times it.
#[inline(always)]
pub(crate) fn scaled_color<S: Simd>(channel: &Regression<S>, factor: Lanes<S>) -> Lanes<S> {
    let low = channel.squares[0] * factor + channel.cross;
    let high = channel.cross * factor + channel.squares[1];
    let stiffness = (low * factor + high).max(1e-6);
    clamp::<S>((low * channel.ideal[0] + high * channel.ideal[1]) / stiffness)
}

/// The factor that fits best, given the lighter colour.
#[inline(always)]
pub(crate) fn scale_factor<S: Simd>(channels: &[Regression<S>], light: [Lanes<S>; 3]) -> Lanes<S> {
    let (mut along, mut length) = (splat(light[0].token(), 0.0), splat(light[0].token(), 1e-6));
    for c in 0..3 {
        let weight = light[c] * channels[c].squares[0];
        along += weight * channels[c].given(0, light[c]);
        length += weight * light[c];
    }
    (along / length).max(0.0).min(255.0 / 256.0)
}
