//! Estimates the error that a block would have with another's head, from its moments alone.

use fearless_simd::prelude::*;
use lodestone_lanes::{Lanes, splat};

use crate::{
    fit::{batch::rgba_channel, candidate::DecodedEnds, line::Moments},
    format::{block::Block, footprint::Footprint, modes::Layout, ranges::RANGES},
    search::Found,
};

/// zstd takes no shorter match at the level that packs use.
const SHORTEST_MATCH: u32 = 5;

/// What zstd spends on a byte that it cannot match.
const LITERAL_BITS: f32 = 7.5;

/// What it spends on a match with the block before. Each doubling of the distance adds a bit.
const MATCH_BITS: f32 = 12.0;

/// The mode and the endpoints of a block of one subset.
pub(super) struct Head {
    pub block: Block,
    pub ends: DecodedEnds,
    /// The bits that a match saves, before its distance is paid for.
    pub saved_bits: f32,
    /// The first endpoint. This and all that follows is in the scale of a batch's texels.
    origin: [f32; 4],
    /// One for each plane of weights.
    lines: [HeadLine; 2],
    /// The error of rounding the weights.
    noise: f32,
}

#[derive(Clone, Copy, Default)]
struct HeadLine {
    axis: [f32; 4],
    /// What each entry in the lower half of a scatter matrix adds to the variance along the axis.
    products: [f32; 10],
    half_length: f32,
}

impl Head {
    /// `None` if it is too short to be matched.
    pub fn new<const C: usize>(
        found: &Found,
        footprint: &Footprint,
        grey_scale: f32,
    ) -> Option<Self> {
        let Found { block, ends, .. } = *found;
        let len = (128 - u32::from(block.mode.weight_bits)) / 8;
        if len < SHORTEST_MATCH {
            return None;
        }
        let (mut origin, mut lines) = ([0.0; 4], [HeadLine::default(); 2]);
        for c in 0..C {
            let [low, high] =
                ends[c].map(|end| f32::from(end) * if c == 0 { grey_scale } else { 1.0 });
            let is_apart = block.mode.layout == Layout::DualPlane
                && rgba_channel::<C>(c) == usize::from(block.variant);
            origin[c] = low;
            lines[usize::from(is_apart)].axis[c] = high - low;
        }
        let mut squared_lengths = 0.0;
        for line in &mut lines {
            let squared_length: f32 = line.axis.iter().map(|part| part * part).sum();
            squared_lengths += squared_length;
            line.half_length = squared_length.sqrt() / 2.0;
            let axis = line.axis.map(|part| part / squared_length.sqrt().max(1e-3));
            let pairs = (0..C).flat_map(|row| (0..=row).map(move |column| (row, column)));
            for (product, (row, column)) in line.products.iter_mut().zip(pairs) {
                *product = axis[row] * axis[column] * if row == column { 1.0 } else { 2.0 };
            }
            line.axis = axis;
        }
        let steps = (RANGES[usize::from(block.mode.weight_range)].levels() - 1) as f32;
        let texels = footprint.area() as f32 * footprint.grid(block.mode).noise_gain;
        Some(Self {
            block,
            ends,
            saved_bits: len as f32 * LITERAL_BITS - MATCH_BITS,
            origin,
            lines,
            noise: squared_lengths / (steps * steps) * texels / 12.0,
        })
    }

    /// The error of blocks with this head, but for what its grid loses.
    #[inline(always)]
    pub fn estimate<S: Simd, const C: usize>(
        &self,
        moments: &Moments<S, C>,
        variance: Lanes<S>,
        area: f32,
    ) -> Lanes<S> {
        let zero = splat(variance.token(), 0.0);
        // Start from the distance to the first endpoint, and take off what each line makes up for.
        let (mut offset, mut shift, mut error) = (moments.mean, zero, variance + self.noise);
        for c in 0..C {
            offset[c] -= self.origin[c];
            shift += offset[c] * offset[c];
        }
        for line in &self.lines[..self.block.mode.layout.planes()] {
            let (mut middle, mut along) =
                (offset[0] * line.axis[0], moments.scatter[0][0] * line.products[0]);
            for row in 1..C {
                middle += offset[row] * line.axis[row];
                for column in 0..=row {
                    along +=
                        moments.scatter[row][column] * line.products[row * (row + 1) / 2 + column];
                }
            }
            // Texels that lie beyond an end of the line are clipped. They reach about 1.6
            // standard deviations from their mean, and thin out on the way.
            let reach = (along.abs() * (2.5 / area)).sqrt() - line.half_length;
            let aside = middle - line.half_length;
            let [above, below] = [(reach + aside).max(0.0), (reach - aside).max(0.0)];
            shift += (above * above + below * below) * 0.12 - middle * middle;
            error -= along;
        }
        error + shift * area
    }
}
