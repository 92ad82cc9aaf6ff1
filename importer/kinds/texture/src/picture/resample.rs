//! Separable resampling that knows about wrapping, linear light and coverage.
//!
//! The resizing crates cannot filter across a tiling edge.

use std::f64::consts::PI;

use glam::Vec4;
use lodestone_formats::texture::Wrap;
use rayon::prelude::*;

use super::{Picture, Space, Texel};

/// Output rows a task. Neighbouring tasks both filter the few source rows that they share, so bands
/// are narrow only where threads would be idle. The result is the same.
const BAND: std::ops::RangeInclusive<usize> = 8..=64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernel {
    /// Reaches no further than the texel, so pixel art stays hard and sprites stay apart.
    Box,
    /// Never negative. Ringing would put halos round a sun and holes beside a cut-out's edge.
    Tent,
    /// Sharp with little ringing, for mips, where ringing would build up.
    CatmullRom,
    /// The sharpest, for the one resampling of a top mip.
    Lanczos,
}

impl Kernel {
    fn radius(self) -> f64 {
        match self {
            Self::Box => 0.5,
            Self::Tent => 1.0,
            Self::CatmullRom => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    fn weight(self, x: f64) -> f64 {
        let sinc = |x: f64| libm::sin(PI * x) / (PI * x);
        match self {
            Self::Box => 1.0,
            Self::Tent => 1.0 - x,
            Self::CatmullRom if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::CatmullRom => ((-0.5 * x + 2.5) * x - 4.0) * x + 2.0,
            Self::Lanczos if x < 1e-9 => 1.0,
            Self::Lanczos => sinc(x) * sinc(x / 3.0),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Resampler {
    pub kernel: Kernel,
    pub wrap: [Wrap; 2],
    pub space: Space,
}

/// The source texel that `index` stands for on an axis of `len`.
pub(crate) fn wrapped(index: i64, len: u32, wrap: Wrap) -> usize {
    let len = i64::from(len);
    let inside = match wrap {
        _ if (0..len).contains(&index) => index,
        Wrap::Clamp => index.clamp(0, len - 1),
        Wrap::Repeat => index.rem_euclid(len),
        Wrap::Mirror => {
            let folded = index.rem_euclid(2 * len);
            folded.min(2 * len - 1 - folded)
        }
    };
    inside as usize
}

/// For each output texel of one axis, its first source texel and `taps` weights.
struct Weights {
    first: Vec<i64>,
    weights: Vec<f32>,
    taps: usize,
}

impl Weights {
    fn new(from: u32, to: u32, kernel: Kernel, wrap: Wrap) -> Self {
        let step = f64::from(from) / f64::from(to);
        let scale = step.max(1.0);
        let radius = if from == to { 0.5 } else { kernel.radius() * scale };
        let taps = (2.0 * radius).ceil() as usize;
        let mut first = Vec::with_capacity(to as usize);
        let mut weights = Vec::with_capacity(to as usize * taps);
        for index in 0..to {
            let centre = (f64::from(index) + 0.5) * step;
            // At a clamped edge the kernel is cut on both sides alike. Repeating the edge texel
            // instead would overweight it and shift gradients.
            let reach = match wrap {
                Wrap::Clamp => radius.min(centre).min(f64::from(from) - centre).max(0.5),
                _ => radius,
            };
            let start = (centre - radius + 0.5).floor() as i64;
            let weight = |tap: usize| match (start as f64 + tap as f64 + 0.5 - centre).abs() {
                distance if distance <= reach + 1e-9 => kernel.weight(distance / scale),
                _ => 0.0,
            };
            let sum: f64 = (0..taps).map(weight).sum();
            first.push(start);
            weights.extend((0..taps).map(|tap| (weight(tap) / sum) as f32));
        }
        Self { first, weights, taps }
    }

    /// For a row of `len` with `taps` extra values at each end: the extra places that are read, each
    /// with the place in the row that it repeats.
    fn margins(&self, len: u32, wrap: Wrap) -> Vec<(usize, usize)> {
        let taps = self.taps as i64;
        let outside =
            (self.first[0]..0).chain(i64::from(len)..self.first[self.first.len() - 1] + taps);
        outside.map(|x| ((x + taps) as usize, wrapped(x, len, wrap) + self.taps)).collect()
    }

    fn of(&self, index: usize) -> &[f32] {
        &self.weights[index * self.taps..][..self.taps]
    }
}

impl Resampler {
    pub fn resample<S: Texel, D: Texel>(&self, source: &Picture<S>, size: [u32; 2]) -> Picture<D> {
        let [across, down] = [0, 1]
            .map(|axis| Weights::new(source.size[axis], size[axis], self.kernel, self.wrap[axis]));
        let margins = across.margins(source.size[0], self.wrap[0]);
        let mut output = Picture::zeroed(size);
        let width = output.width();
        let band_rows = size[1] as usize / (2 * rayon::current_num_threads());
        let band_rows = band_rows.clamp(*BAND.start(), *BAND.end());
        let bands = output.texels.par_chunks_mut(width * band_rows).enumerate();
        bands.for_each(|(band, rows)| {
            // Each source row is filtered across once, and each output row is a weighted sum of those.
            let mut loaded = vec![Vec4::ZERO; source.width() + 2 * across.taps];
            // The last `taps` source rows, already narrowed.
            let mut ring = vec![Vec4::ZERO; width * down.taps];
            let slot = |y: i64| y.rem_euclid(down.taps as i64) as usize * width;
            let mut next = i64::MIN;
            let mut sum = vec![Vec4::ZERO; width];
            for (y, out) in (band * band_rows..).zip(rows.chunks_mut(width)) {
                let window = down.first[y]..down.first[y] + down.taps as i64;
                for row in next.max(window.start)..window.end {
                    let texels = source.row(wrapped(row, source.size[1], self.wrap[1]));
                    S::load(texels, self.space, &mut loaded[across.taps..][..texels.len()]);
                    margins.iter().for_each(|&(place, inside)| loaded[place] = loaded[inside]);
                    narrow(&loaded, &across, &mut ring[slot(row)..][..width]);
                }
                next = window.end;
                sum.fill(Vec4::ZERO);
                for (row, &weight) in window.zip(down.of(y)) {
                    for (sum, &value) in sum.iter_mut().zip(&ring[slot(row)..][..width]) {
                        *sum += value * weight;
                    }
                }
                D::store(&sum, self.space, out);
            }
        });
        output
    }
}

/// Filters one row, which has `taps` extra values at each end.
fn narrow(values: &[Vec4], across: &Weights, out: &mut [Vec4]) {
    let taps = across.taps;
    let each = across.first.iter().zip(across.weights.chunks_exact(taps));
    for (out, (&first, weights)) in out.iter_mut().zip(each) {
        let window = &values[(first + taps as i64) as usize..][..taps];
        let mut sum = Vec4::ZERO;
        for (&value, &weight) in window.iter().zip(weights) {
            sum += value * weight;
        }
        *out = sum;
    }
}
