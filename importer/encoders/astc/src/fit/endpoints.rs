//! Rounds a subset's endpoints to what each format can store.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, Mask, round, splat};

use super::{
    batch::{Color, color_channels, has_alpha},
    ladder::EndpointLadder,
    regression::{Regression, clamp, grey, scale_factor, scaled_color},
};
use crate::format::modes::Format;

/// The error of an encoding that is impossible. Sums of a few stay finite.
pub(crate) const NEVER: f32 = 1e20;

/// An offset reaches 32 levels, and a line that is a little longer may be better off cut short.
const LONGEST_OFFSET: f32 = 36.0;

impl<S: Simd> Regression<S> {
    /// Rounds the two endpoints in turn, so that the second makes up for the first. Returns the two
    /// values and the two endpoints, both in the order in which they are stored.
    ///
    /// With `blue`, which is in that order too, the decoder averages this channel with it.
    #[inline(always)]
    fn round(
        &self,
        ladder: &EndpointLadder<S>,
        coding: Coding,
        blue: Option<[Lanes<S>; 2]>,
    ) -> [[Lanes<S>; 2]; 2] {
        let [first, second] = if coding.is_contracted { [1, 0] } else { [0, 1] };
        let wanted = expand::<S>(self.given(first, clamp::<S>(self.ideal[second])), blue, 0);
        let zero = splat(wanted.token(), 0.0);
        if !coding.is_offset {
            let base = ladder.nearest(wanted);
            let wanted = expand::<S>(self.given(second, contract::<S>(base, blue, 0)), blue, 1);
            return [[base, ladder.nearest(wanted)]; 2];
        }
        // The first value holds the base's low seven bits. The second holds its top bit, and then an
        // offset of six bits. The lowest bit of both is dropped.
        let top = wanted.simd_gt(127.5).select(zero + 128.0, zero);
        let low_bits = ladder.nearest((wanted - top) * 2.0 + 0.5);
        let base = halve::<S>(low_bits) + top;
        let wanted = expand::<S>(self.given(second, contract::<S>(base, blue, 0)), blue, 1);
        let offset = (wanted - base).max(-32.0).min(31.0);
        let is_negative = offset.simd_lt((ladder.step * -0.25).min(-0.5));
        let wrapped = is_negative.select((offset + 64.0).min(63.0), offset.max(0.0));
        let high_bits = ladder.nearest(top + wrapped * 2.0 + 0.5);
        let wrapped = halve::<S>(high_bits - top);
        [
            [low_bits, high_bits],
            [base, base + wrapped.simd_gt(31.5).select(wrapped - 64.0, wrapped)],
        ]
    }
}

/// Half of a whole number, rounded down.
#[inline(always)]
fn halve<S: Simd>(whole: Lanes<S>) -> Lanes<S> {
    round::<S>(whole * 0.5 - 0.25)
}

#[inline(always)]
fn contract<S: Simd>(stored: Lanes<S>, blue: Option<[Lanes<S>; 2]>, end: usize) -> Lanes<S> {
    if let Some(blue) = blue { halve::<S>(stored + blue[end]) } else { stored }
}

#[inline(always)]
fn expand<S: Simd>(wanted: Lanes<S>, blue: Option<[Lanes<S>; 2]>, end: usize) -> Lanes<S> {
    if let Some(blue) = blue { wanted + wanted - blue[end] + 0.5 } else { wanted }
}

/// Two tricks that each give endpoints another bit, where they apply.
#[derive(Clone, Copy)]
struct Coding {
    /// The second endpoint is a small offset from the first.
    is_offset: bool,
    /// *Blue contraction*, for colours near grey. Storing the lighter endpoint first asks for it.
    is_contracted: bool,
}

const DIRECT: Coding = Coding { is_offset: false, is_contracted: false };

/// A subset's endpoints in one format.
#[derive(Clone, Copy)]
pub(crate) struct Endpoints<S: Simd, const C: usize> {
    /// What is stored. The values of alpha are always the last two.
    pub values: [Lanes<S>; 8],
    /// What the decoder makes of them, channel by channel.
    pub ends: [[Lanes<S>; 2]; C],
    /// The format, plus 1 for an offset.
    pub mode: Lanes<S>,
    /// The squared error that rounding adds.
    pub error: Lanes<S>,
}

impl<S: Simd, const C: usize> Endpoints<S, C> {
    #[inline(always)]
    pub fn impossible(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self { values: [zero; 8], ends: [[zero; 2]; C], mode: zero, error: zero + NEVER }
    }

    #[inline(always)]
    pub fn take(&mut self, lanes: Mask<S>, other: &Self) {
        for i in 0..8 {
            self.values[i] = lanes.select(other.values[i], self.values[i]);
        }
        for (kept, &end) in self.ends.as_flattened_mut().iter_mut().zip(other.ends.as_flattened()) {
            *kept = lanes.select(end, *kept);
        }
        self.mode = lanes.select(other.mode, self.mode);
        self.error = lanes.select(other.error, self.error);
    }

    /// Endpoint `end`, in the scale of a batch's texels.
    #[inline(always)]
    pub fn color(&self, end: usize, grey_scale: f32) -> Color<S, C> {
        let mut color = [self.ends[0][end] * grey_scale; C];
        for c in 1..C {
            color[c] = self.ends[c][end];
        }
        color
    }
}

/// The best endpoints in each lane's format: those that are stored directly, and those with an offset.
pub(crate) fn round_endpoints<S: Simd, const C: usize>(
    simd: S,
    channels: &[Regression<S>; C],
    formats: Lanes<S>,
    ladder: &EndpointLadder<S>,
) -> [Endpoints<S, C>; 2] {
    simd.vectorize(
        #[inline(always)]
        || {
            let is_grey_alpha = is_format::<S>(formats, Format::GreyAlpha);
            let is_rgba = is_format::<S>(formats, Format::Rgba);
            let mut rounder = Rounder {
                channels,
                ladder,
                formats,
                has_alpha: is_grey_alpha | is_format::<S>(formats, Format::ScaledAlpha) | is_rgba,
                best: [Endpoints::impossible(simd); 2],
            };
            // Neither trick can add a bit to values that have all eight.
            let is_coarse = ladder.step.simd_gt(1.0);
            let mut may_offset = is_coarse;
            for channel in channels {
                may_offset &= (channel.ideal[1] - channel.ideal[0]).abs().simd_lt(LONGEST_OFFSET);
            }
            let is_grey = is_format::<S>(formats, Format::Grey) | is_grey_alpha;
            rounder.try_grey(is_grey, false);
            if has_alpha(C) {
                rounder.try_grey(is_grey_alpha & may_offset, true);
            }
            if C >= 3 {
                let is_rgb = is_format::<S>(formats, Format::Rgb) | is_rgba;
                rounder.try_scaled(!(is_grey | is_rgb));
                rounder.try_rgb(is_rgb, DIRECT);
                rounder.try_rgb(is_rgb & is_coarse, Coding { is_contracted: true, ..DIRECT });
                rounder.try_rgb(is_rgb & may_offset, Coding { is_offset: true, ..DIRECT });
                rounder
                    .try_rgb(is_rgb & may_offset, Coding { is_offset: true, is_contracted: true });
            }
            rounder.best
        },
    )
}

#[inline(always)]
fn is_format<S: Simd>(formats: Lanes<S>, format: Format) -> Mask<S> {
    formats.simd_eq(f32::from(format as u8))
}

struct Rounder<'a, S: Simd, const C: usize> {
    channels: &'a [Regression<S>; C],
    ladder: &'a EndpointLadder<S>,
    formats: Lanes<S>,
    has_alpha: Mask<S>,
    /// Without an offset, and with one.
    best: [Endpoints<S, C>; 2],
}

impl<S: Simd, const C: usize> Rounder<'_, S, C> {
    #[inline(always)]
    fn try_grey(&mut self, lanes: Mask<S>, is_offset: bool) {
        if lanes.all_false() {
            return;
        }
        let coding = Coding { is_offset, ..DIRECT };
        let [values, ends] = grey(self.channels).round(self.ladder, coding, None);
        let mut endpoints = Endpoints::<S, C>::impossible(values[0].token());
        endpoints.values[..2].copy_from_slice(&values);
        endpoints.ends[..color_channels(C)].fill([ends[0], clamp::<S>(ends[1])]);
        self.offer(lanes, coding, &mut endpoints);
    }

    #[inline(always)]
    fn try_scaled(&mut self, lanes: Mask<S>) {
        if lanes.all_false() {
            return;
        }
        let channels = self.channels.as_slice();
        let mut endpoints = Endpoints::<S, C>::impossible(self.formats.token());
        // Alternate between the factor and the colour, and round each the last time.
        let mut light = [channels[0].ideal[1], channels[1].ideal[1], channels[2].ideal[1]];
        let factor = scale_factor(channels, light);
        for c in 0..3 {
            light[c] = self.ladder.nearest(scaled_color(&channels[c], factor));
        }
        // The decoder rounds the darker colour down, by half a level on average.
        let bias = splat(factor.token(), 384.0) / (light[0] + light[1] + light[2] + 3.0);
        let factor = self.ladder.nearest(scale_factor(channels, light) * 256.0 + bias);
        for c in 0..3 {
            let dark = round::<S>(light[c] * factor * (1.0 / 256.0) - 255.0 / 512.0);
            endpoints.values[c] = light[c];
            endpoints.ends[c] = [dark, light[c]];
        }
        endpoints.values[3] = factor;
        self.offer(lanes, DIRECT, &mut endpoints);
    }

    #[inline(always)]
    fn try_rgb(&mut self, lanes: Mask<S>, coding: Coding) {
        if lanes.all_false() {
            return;
        }
        let channels = self.channels.as_slice();
        let mut endpoints = Endpoints::<S, C>::impossible(self.formats.token());
        let blue = channels[2].round(self.ladder, coding, None);
        let toward = coding.is_contracted.then_some(blue[1]);
        let red = channels[0].round(self.ladder, coding, toward);
        let green = channels[1].round(self.ladder, coding, toward);
        let mut rise = splat(self.formats.token(), 0.0);
        for (c, [values, stored]) in [red, green, blue].into_iter().enumerate() {
            endpoints.values[2 * c..][..2].copy_from_slice(&values);
            rise += stored[1] - stored[0];
            let toward = toward.filter(|_| c < 2);
            let ends = [contract::<S>(stored[0], toward, 0), contract::<S>(stored[1], toward, 1)];
            endpoints.ends[c] = decoded::<S>(ends, coding);
        }
        // The decoder contracts if, and only if, the second endpoint is the darker.
        let is_reversed = rise.simd_lt(0.0);
        if coding.is_contracted {
            return self.offer(lanes & is_reversed, coding, &mut endpoints);
        }
        if coding.is_offset {
            return self.offer(lanes & !is_reversed, coding, &mut endpoints);
        }
        // Every block needs one coding that is legal, so this one is turned round if it has to be.
        // The weights will follow.
        self.offer(lanes, coding, &mut endpoints);
        let (best, is_reversed) = (&mut self.best[0], lanes & is_reversed);
        if is_reversed.any_true() {
            for pair in best.values.as_chunks_mut().0.iter_mut().chain(&mut best.ends) {
                *pair =
                    [is_reversed.select(pair[1], pair[0]), is_reversed.select(pair[0], pair[1])];
            }
        }
    }

    /// Adds alpha to a colour, and keeps the result in those of `lanes` where it is the best so far.
    #[inline(always)]
    fn offer(&mut self, lanes: Mask<S>, coding: Coding, endpoints: &mut Endpoints<S, C>) {
        let zero = splat(self.formats.token(), 0.0);
        if has_alpha(C) {
            let [values, ends] = self.channels[C - 1].round(self.ladder, coding, None);
            endpoints.values[6..].copy_from_slice(&values);
            for (kept, end) in endpoints.ends[C - 1].iter_mut().zip(decoded::<S>(ends, coding)) {
                *kept = self.has_alpha.select(end, zero + 255.0);
            }
        }
        endpoints.mode = self.formats + f32::from(u8::from(coding.is_offset));
        endpoints.error = zero;
        for c in 0..C {
            endpoints.error += self.channels[c].error(endpoints.ends[c]);
        }
        let best = &mut self.best[usize::from(coding.is_offset)];
        best.take(lanes & endpoints.error.simd_lt(best.error), endpoints);
    }
}

/// The endpoints for weights 0 and 64, from those in the order in which they are stored.
#[inline(always)]
fn decoded<S: Simd>([first, second]: [Lanes<S>; 2], coding: Coding) -> [Lanes<S>; 2] {
    let second = if coding.is_offset { clamp::<S>(second) } else { second };
    if coding.is_contracted { [second, first] } else { [first, second] }
}
