//! Changes the sample rate with a Kaiser-windowed sinc, and keeps loops seamless.
//!
//! Two things would make a loop click. The filter reaches past the loop's ends, so there it is given the
//! loop's other end. And the loop seldom lasts a whole number of new frames, so its last frames are
//! played a little faster or slower, until it does. Everywhere else, time is exact.

use std::{f64::consts::PI, ops::Range, sync::OnceLock};

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::Audio;

/// The filter's length, in frames of the lower rate. With this window it rejects 90 dB.
const FILTER_FRAMES: f64 = 64.0;
const KAISER_BETA: f64 = 9.0;

/// Where the filter passes half, as a share of the lower rate. It is flat up to 0.43.
const CUTOFF: f64 = 0.475;

/// Sums are kept apart in this many lanes, which every processor adds in the same order.
const LANES: usize = 16;

/// About how many places between two frames have a filter of their own.
const PHASES: u64 = 4096;

/// A loop gains or loses up to half a frame over this many, which is under a cent of pitch.
const WARP_FRAMES: u32 = 1024;

/// The frames that one thread makes at a time.
const BATCH: usize = 1 << 12;

impl Audio {
    pub fn resample(&mut self, sample_rate: u32) {
        if sample_rate == self.sample_rate {
            return;
        }
        let frames = self.frames() as u32;
        let step = f64::from(self.sample_rate) / f64::from(sample_rate);
        let scaled = |frame: u32| (f64::from(frame) / step).round() as u32;

        // A game may loop a sound that names no loop.
        let old_loop = self.loop_frames.clone().or_else(|| self.ends_meet().then_some(0..frames));
        let old_loop = old_loop.unwrap_or(0..0);
        let start = scaled(old_loop.start);
        let end = start + scaled(old_loop.len() as u32).max(u32::from(!old_loop.is_empty()));
        let len = if old_loop.end == frames { end } else { scaled(frames).max(end).max(1) };
        let lag = old_loop.len() as f64 - f64::from(end - start) * step;
        let warp_len = f64::from((end - start).clamp(1, WARP_FRAMES));
        let time_of = |frame: u32| {
            let warped = 1.0 - f64::from(end.saturating_sub(frame)) / warp_len;
            f64::from(frame) * step + lag * warped.max(0.0)
        };

        let filter = Filter::new(self.sample_rate, sample_rate);
        let mut channels: Vec<_> = self.channels.iter().map(|_| vec![0.0; len as usize]).collect();
        let mut parts: Vec<_> =
            channels.iter_mut().map(|channel| channel.chunks_mut(BATCH)).collect();
        let next_batch = || parts.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>();
        let batches: Vec<_> = std::iter::from_fn(next_batch).collect();
        batches.into_par_iter().enumerate().for_each(|(number, batch)| {
            // Where each frame lies in the source is worked out once for all channels.
            let frames = ((number * BATCH) as u32..).take(batch[0].len());
            let window = |frame| filter.at(time_of(frame), (start..end).contains(&frame));
            let windows: Vec<_> = frames.map(window).collect();
            for (source, samples) in self.channels.iter().zip(batch) {
                dispatch!(Level::new(), simd => convolve(simd, source, &old_loop, &windows, samples));
            }
        });
        self.channels = channels;
        self.sample_rate = sample_rate;
        self.loop_frames = self.loop_frames.as_ref().map(|_| start..end);
    }

    /// Whether the sound bends no more from its last frames to its first than it does on each side.
    fn ends_meet(&self) -> bool {
        const NEAR: usize = 32;
        let bend = |samples: &[f32]| {
            let bends =
                samples.windows(3).map(|three| (three[0] - 2.0 * three[1] + three[2]).abs());
            bends.fold(0.0, f32::max)
        };
        let meets = |channel: &Vec<f32>| {
            let (head, tail) = (&channel[..NEAR], &channel[channel.len() - NEAR..]);
            let seam = bend(&[&tail[NEAR - 2..], &head[..2]].concat());
            seam <= 2.0 * bend(head).min(bend(tail)) + 1e-4
        };
        self.frames() >= NEAR && self.channels.iter().all(meets)
    }
}

/// How one new frame is made of the source's.
struct Window<'a> {
    first: i64,
    taps: &'a [[f32; LANES]],
    /// Whether it sees the loop repeated for ever. Otherwise there is silence beyond the source's ends.
    is_in_loop: bool,
}

#[inline(always)]
fn convolve<S: Simd>(
    simd: S,
    source: &[f32],
    looped: &Range<u32>,
    windows: &[Window<'_>],
    resampled: &mut [f32],
) {
    let (whole, looped) = (0..source.len() as i64, i64::from(looped.start)..i64::from(looped.end));
    let mut at_edge = Vec::new();
    for (sample, &Window { first, taps, is_in_loop }) in resampled.iter_mut().zip(windows) {
        let frames = first..first + (taps.len() * LANES) as i64;
        let known = if is_in_loop { &looped } else { &whole };
        let samples = if known.start <= frames.start && frames.end <= known.end {
            &source[frames.start as usize..frames.end as usize]
        } else {
            let wrapped =
                |at: i64| known.start + (at - known.start).rem_euclid(known.end - known.start);
            let is_heard = |at: i64| is_in_loop || known.contains(&at);
            at_edge.clear();
            at_edge.extend(
                frames.map(|at| if is_heard(at) { source[wrapped(at) as usize] } else { 0.0 }),
            );
            &at_edge
        };
        let mut sums = f32x16::splat(simd, 0.0);
        for (samples, taps) in samples.as_chunks::<LANES>().0.iter().zip(taps) {
            sums += f32x16::from_slice(simd, samples) * f32x16::from_slice(simd, taps);
        }
        let (low, high) = sums.split();
        let (low, high) = (low + high).split();
        let [a, b, c, d] = *(low + high);
        *sample = (a + c) + (b + d);
    }
}

struct Filter {
    taps: usize,
    /// In cycles for each frame of the source.
    cutoff: f64,
    /// The taps for each phase. The usual pairs of rates need few of them, so they are made on demand.
    rows: Vec<OnceLock<Vec<[f32; LANES]>>>,
}

impl Filter {
    fn new(from: u32, to: u32) -> Self {
        // With a multiple of the phases that come up, each of those is exact.
        let (mut divisor, mut rest) = (from, to);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let needed = u64::from(to / divisor);
        let phases = if needed <= PHASES { PHASES / needed * needed } else { PHASES };
        let share = (f64::from(to) / f64::from(from)).min(1.0);
        Self {
            taps: ((FILTER_FRAMES / share) as usize).next_multiple_of(LANES),
            cutoff: CUTOFF * share,
            rows: (0..phases).map(|_| OnceLock::new()).collect(),
        }
    }

    /// The window for `time`, which is in frames of the source.
    fn at(&self, time: f64, is_in_loop: bool) -> Window<'_> {
        let phases = self.rows.len() as i64;
        let ticks = (time * phases as f64 + 0.5) as i64;
        let (frame, phase) = (ticks.div_euclid(phases), ticks.rem_euclid(phases) as usize);
        let taps = self.rows[phase].get_or_init(|| self.row(phase));
        Window { first: frame + 1 - self.taps as i64 / 2, taps, is_in_loop }
    }

    fn row(&self, phase: usize) -> Vec<[f32; LANES]> {
        let reach = (self.taps / 2) as f64;
        let tap = |place: usize| {
            let distance = place as f64 + 1.0 - reach - phase as f64 / self.rows.len() as f64;
            let (angle, share) = (2.0 * PI * self.cutoff * distance, distance / reach);
            let sinc = if angle == 0.0 { 1.0 } else { libm::sin(angle) / angle };
            sinc * bessel_i0(KAISER_BETA * (1.0 - share * share).sqrt())
        };
        // Each phase passes a constant as it is.
        let taps: Vec<f64> = (0..self.taps).map(tap).collect();
        let sum: f64 = taps.iter().sum();
        taps.as_chunks().0.iter().map(|lanes| lanes.map(|tap| (tap / sum) as f32)).collect()
    }
}

/// The modified Bessel function of order 0, by its series, for arguments of up to 9.
fn bessel_i0(x: f64) -> f64 {
    let quarter_square = x * x / 4.0;
    (1..=18).rev().fold(1.0, |rest, k| 1.0 + rest * (quarter_square / f64::from(k * k)))
}
