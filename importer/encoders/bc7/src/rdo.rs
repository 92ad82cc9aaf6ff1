//! Trades error for blocks that an LZ compressor can shrink.
//!
//! A block is its endpoints followed by its indices, and a compressor gains only where a run of
//! bytes repeats. So each block is offered the whole of an earlier block, its endpoints with new
//! indices, or its indices with new endpoints, and takes whichever has the least `error + λ bits`.
//! Here a SIMD lane is a texel.

use std::collections::HashMap;

use fearless_simd::{f32x16, prelude::*};

use crate::{
    Alpha, Texels, Tradeoff,
    block::{Block, Parity, weight, widen},
    search::Class,
};

/// What zstd spends on a byte that it cannot match.
const LITERAL_BITS: f32 = 7.5;

type Channels<S> = [f32x16<S>; 4];

/// An earlier block, laid out for comparison. Channels are in the texel's order.
struct Donor<S: Simd> {
    colors: Channels<S>,
    low: Channels<S>,
    span: Channels<S>,
    /// Projects a texel's offset from `low` to an index.
    to_index: Channels<S>,
    /// By plane. Anchors have half the range.
    most: [f32x16<S>; 2],
    /// By plane: the weights about their mean, at unit length.
    ramps: [f32x16<S>; 2],
    to_weight: [f32; 2],
    /// The channel on the second plane, or 4.
    apart: usize,
    block: Block,
    bytes: u128,
    /// Where it last was.
    place: usize,
}

/// The length in bytes of the endpoints, by mode.
const HEAD_LEN: [u32; 8] = [10, 10, 12, 12, 6, 8, 8, 12];

/// The length in bytes of the indices, for the modes where it is worth a match.
const TAIL_LEN: [u32; 8] = [0, 0, 0, 0, 9, 7, 8, 0];

impl<S: Simd> Donor<S> {
    #[inline(always)]
    fn new(simd: S, bytes: u128, place: usize) -> Self {
        let block = Block::unpack(&bytes.to_le_bytes()).unwrap_or_default();
        let (subsets, anchors, fourth) =
            (block.subsets(), block.anchor_bits(), block.fourth_channel());
        let two_planes = block.has_two_planes();
        let zero = f32x16::splat(simd, 0.0);
        let (mut low, mut span) = ([zero; 4], [zero; 4]);
        for (texel, subset) in subsets.into_iter().enumerate() {
            let [first, second] = block.endpoints[usize::from(subset)];
            for c in 0..4 {
                low[c][texel] = first[c].into();
                span[c][texel] = f32::from(second[c]) - f32::from(first[c]);
            }
        }
        low.swap(fourth, 3);
        span.swap(fourth, 3);
        let apart = if two_planes { fourth } else { 4 };

        let (mut most, mut ramps, mut to_weight, mut to_index) =
            ([zero; 2], [zero; 2], [0.0; 2], span);
        let mut colors = low;
        for (plane, bits) in block
            .index_bits()
            .into_iter()
            .enumerate()
            .take(1 + usize::from(two_planes))
        {
            let last = (1u8 << bits) - 1;
            let mut weights = zero;
            for texel in 0..16 {
                most[plane][texel] = (last >> (anchors >> texel & 1)).into();
                weights[texel] = weight(block.indices[plane][texel], bits) as f32;
            }
            to_weight[plane] = 64.0 / f32::from(last);
            let ramp = weights - weights.reduce_sum() / 16.0;
            ramps[plane] = ramp / ((ramp * ramp).reduce_sum() + 1e-6).sqrt();
            let mut length = zero + 1e-6;
            for c in (0..4).filter(|&c| usize::from(c == apart) == plane) {
                length = span[c].mul_add(span[c], length);
                colors[c] = blend(low[c], span[c], weights);
            }
            for c in (0..4).filter(|&c| usize::from(c == apart) == plane) {
                to_index[c] = span[c] * f32::from(last) / length;
            }
        }
        Self {
            colors,
            low,
            span,
            to_index,
            most,
            ramps,
            to_weight,
            apart,
            block,
            bytes,
            place,
        }
    }

    /// The error of its endpoints with the nearest indices, and those indices.
    #[inline(always)]
    fn with_new_indices(&self, target: &Target<S>) -> (f32, [f32x16<S>; 2]) {
        let mut indices = [self.most[0] * 0.0; 2];
        for c in 0..4 {
            let along = (target.texels[c] - self.low[c]) * self.to_index[c];
            match c == self.apart {
                true => indices[1] = along,
                false => indices[0] += along,
            }
        }
        let mut weights = indices;
        for plane in 0..2 {
            indices[plane] = indices[plane]
                .max(0.0)
                .min(self.most[plane])
                .round_ties_even();
            weights[plane] = (indices[plane] * self.to_weight[plane]).round_ties_even();
        }
        let mut colors = self.low;
        for (c, color) in colors.iter_mut().enumerate() {
            *color = blend(
                *color,
                self.span[c],
                if c == self.apart {
                    weights[1]
                } else {
                    weights[0]
                },
            );
        }
        (target.error(&colors), indices)
    }

    /// The error that its indices would leave with ideal endpoints.
    #[inline(always)]
    fn error_of_ramps(&self, target: &Target<S>) -> f32 {
        let mut error = target.variance;
        for (c, &offsets) in target.offsets.iter().enumerate() {
            let along = (offsets * self.ramps[usize::from(c == self.apart)]).reduce_sum();
            error -= along * along;
        }
        error
    }

    /// Its indices with the endpoints that suit `target`. It must have one subset.
    #[inline(always)]
    fn with_new_endpoints(&self, target: &Target<S>) -> (f32, Block) {
        let layout = self.block.layout();
        let has_parity = u32::from(layout.parity != Parity::None);
        let mut weights = [target.texels[0]; 2];
        for (plane, bits) in self
            .block
            .index_bits()
            .into_iter()
            .enumerate()
            .filter(|&(_, bits)| bits > 0)
        {
            for (texel, &index) in self.block.indices[plane].iter().enumerate() {
                weights[plane][texel] = weight(index, bits) as f32;
            }
        }
        let mut channels = [0, 1, 2, 3];
        channels.swap(self.block.fourth_channel(), 3);
        let mut best = (f32::INFINITY, self.block);
        // The second parity bit shares a byte with the indices, so it stays.
        let high_parity = u32::from(self.block.endpoints[0][1][0]) & has_parity;
        for low_parity in 0..=has_parity {
            let (mut block, mut colors) = (self.block, target.texels);
            for (stored, c) in channels.into_iter().enumerate() {
                let weights = weights[usize::from(c == self.apart)];
                let mean_weight = weights.reduce_sum() / 16.0;
                let ramp = weights - mean_weight;
                let variance = (ramp * ramp).reduce_sum() + 1e-3;
                let moment = (ramp * target.offsets[c]).reduce_sum();
                let nearest = |value: f32, parity: u32| {
                    let (bits, last) = (
                        layout.bits(stored) + has_parity,
                        (1 << layout.bits(stored)) - 1,
                    );
                    let code = (value * ((1 << bits) - 1) as f32 / 255.0 - parity as f32)
                        / (1 + has_parity) as f32;
                    widen(((code + 0.5) as u32).min(last) << has_parity | parity, bits)
                };
                let low = nearest(target.mean[c] - mean_weight * moment / variance, low_parity);
                let pull = 16.0 * mean_weight;
                let slope = (pull * (target.mean[c] - f32::from(low)) + moment)
                    / (pull * mean_weight + variance);
                let high = nearest(f32::from(low) + 64.0 * slope, high_parity);
                [block.endpoints[0][0][stored], block.endpoints[0][1][stored]] = [low, high];
                let low = weights * 0.0 + f32::from(low);
                colors[c] = blend(low, -low + f32::from(high), weights);
            }
            let error = target.error(&colors);
            if error < best.0 {
                best = (error, block);
            }
        }
        best
    }
}

#[inline(always)]
fn blend<S: Simd>(low: f32x16<S>, span: f32x16<S>, weights: f32x16<S>) -> f32x16<S> {
    (span * weights).mul_add(1.0 / 64.0, low + 0.5).floor()
}

/// The block that is being chosen.
struct Target<S: Simd> {
    texels: Channels<S>,
    mean: [f32; 4],
    offsets: Channels<S>,
    variance: f32,
    /// What a squared error in alpha counts for.
    alpha_weight: f32,
}

impl<S: Simd> Target<S> {
    #[inline(always)]
    fn new(simd: S, block: &Texels, alpha: Alpha) -> Self {
        let texels = spread(simd, block);
        let (mut mean, mut offsets, mut variance) = ([0.0; 4], texels, 0.0);
        for c in 0..4 {
            mean[c] = texels[c].reduce_sum() / 16.0;
            offsets[c] -= mean[c];
            variance += (offsets[c] * offsets[c]).reduce_sum();
        }
        let alpha_weight = match alpha.class(block) {
            // Unread alpha may be 254, but a tool that shows it should see nothing worse.
            Class::Rgb => 1.0 / 64.0,
            Class::Exact(_) => 1e20,
            Class::Opaque | Class::Rgba => 1.0,
        };
        Self {
            texels,
            mean,
            offsets,
            variance,
            alpha_weight,
        }
    }

    #[inline(always)]
    fn error(&self, colors: &Channels<S>) -> f32 {
        let off = colors[3] - self.texels[3];
        let mut sum = off * off * self.alpha_weight;
        for (&color, &texels) in colors.iter().zip(&self.texels).take(3) {
            sum = (color - texels).mul_add(color - texels, sum);
        }
        sum.reduce_sum()
    }
}

#[inline(always)]
fn spread<S: Simd>(simd: S, block: &Texels) -> Channels<S> {
    let mut channels = [f32x16::splat(simd, 0.0); 4];
    for (texel, color) in block.iter().enumerate() {
        for (channel, &value) in channels.iter_mut().zip(color) {
            channel[texel] = value.into();
        }
    }
    channels
}

/// The cheapest way found to store a block.
struct Choice {
    cost: f32,
    bytes: u128,
    /// The donor's position in the window, and whether the match runs to the block's end.
    from: Option<(usize, bool)>,
}

/// The state of the compressor that prices a match.
#[derive(Clone, Copy, Default)]
struct LastMatch {
    /// In blocks.
    distance: usize,
    is_open: bool,
}

impl LastMatch {
    /// The bits of a block of which `len` bytes match at `distance`.
    #[inline(always)]
    fn bits(self, distance: usize, len: u32, at_start: bool) -> f32 {
        let matching = match distance == self.distance {
            true if self.is_open && at_start => 0.5,
            true => 9.0,
            false => 14.0 + distance.ilog2() as f32,
        };
        matching + (16 - len) as f32 * LITERAL_BITS
    }
}

#[inline(always)]
pub(crate) fn optimize<S: Simd>(
    simd: S,
    blocks: &[Texels],
    columns: usize,
    alpha: Alpha,
    tradeoff: Tradeoff,
    encoded: &mut [[u8; 16]],
) {
    let Tradeoff { lambda, window } = tradeoff;
    // For each encoding: how many blocks have it, and where the latest was.
    let mut twins: HashMap<[u8; 16], (f32, Option<usize>)> = HashMap::new();
    for &bytes in encoded.iter() {
        twins.entry(bytes).or_default().0 += 1.0;
    }
    let mut window = Window {
        simd,
        capacity: window.max(8),
        donors: Vec::new(),
        keys: Vec::new(),
        used: Vec::new(),
    };
    let mut last = LastMatch::default();
    for (place, block) in blocks.iter().enumerate() {
        let target = Target::new(simd, block, alpha);
        let own = encoded[place];
        let (count, twin) = twins.get_mut(&own).expect("every encoding was counted");
        // What repeats is paid for once and seen every time.
        let lambda = if twin.is_none() {
            lambda / *count
        } else {
            lambda
        };
        let own_error = target.error(&spread(simd, &crate::decode(&own)));
        let mut choice = Choice {
            cost: own_error + lambda * 16.0 * LITERAL_BITS,
            bytes: u128::from_le_bytes(own),
            from: None,
        };
        let run = place
            .checked_sub(last.distance)
            .filter(|&from| from < place);
        let above = [columns + 1, columns, columns - 1]
            .map(|back| place.checked_sub(back).filter(|&from| from < place));
        let likely = [run, twin.replace(place)]
            .into_iter()
            .chain(above)
            .flatten();
        for (rank, from) in likely.enumerate() {
            let index = window.admit(u128::from_le_bytes(encoded[from]), from, place);
            let donor = &window.donors[index];
            let cost = target.error(&donor.colors) + lambda * last.bits(place - from, 16, true);
            if cost < choice.cost {
                window.donors[index].place = from;
                choice = Choice {
                    cost,
                    bytes: window.donors[index].bytes,
                    from: Some((index, true)),
                };
            }
            // Flat areas are most of many textures, and nothing can beat this.
            if rank == 0 && choice.cost <= own_error + lambda {
                break;
            }
        }
        if choice.cost > own_error + lambda * 12.0 {
            window.search(&target, place, last, lambda, &mut choice);
        }
        last.is_open = false;
        if let Some((index, is_open)) = choice.from {
            last = LastMatch {
                distance: place - window.donors[index].place,
                is_open,
            };
            window.used[index] = place;
        }
        encoded[place] = choice.bytes.to_le_bytes();
        let index = window.admit(choice.bytes, place, place);
        window.donors[index].place = place;
    }
}

/// The blocks that were most recently written or borrowed from.
struct Window<S: Simd> {
    simd: S,
    capacity: usize,
    donors: Vec<Donor<S>>,
    /// Each donor's bytes, packed closely for searching.
    keys: Vec<u128>,
    /// When each was last of use.
    used: Vec<usize>,
}

impl<S: Simd> Window<S> {
    /// The position of a block, which replaces the longest unused if it is new.
    #[inline(always)]
    fn admit(&mut self, bytes: u128, place: usize, now: usize) -> usize {
        if let Some(index) = self.keys.iter().position(|&key| key == bytes) {
            self.used[index] = now;
            return index;
        }
        let donor = Donor::new(self.simd, bytes, place);
        if self.donors.len() < self.capacity {
            self.keys.push(bytes);
            self.used.push(now);
            self.donors.push(donor);
            return self.donors.len() - 1;
        }
        let oldest = (0..self.donors.len())
            .min_by_key(|&index| self.used[index])
            .unwrap_or(0);
        (self.keys[oldest], self.used[oldest]) = (bytes, now);
        self.donors[oldest] = donor;
        oldest
    }

    #[inline(always)]
    fn search(
        &self,
        target: &Target<S>,
        place: usize,
        last: LastMatch,
        lambda: f32,
        choice: &mut Choice,
    ) {
        for (index, donor) in self.donors.iter().enumerate() {
            let (distance, mode) = (place - donor.place, usize::from(donor.block.mode));
            let cost = target.error(&donor.colors) + lambda * last.bits(distance, 16, true);
            if cost < choice.cost {
                *choice = Choice {
                    cost,
                    bytes: donor.bytes,
                    from: Some((index, true)),
                };
            }

            let rate = lambda * last.bits(distance, HEAD_LEN[mode], true);
            if rate < choice.cost {
                let (error, indices) = donor.with_new_indices(target);
                if error + rate < choice.cost {
                    let mut block = donor.block;
                    for (bytes, indices) in block.indices.iter_mut().zip(indices) {
                        *bytes = indices.to_array().map(|index| index as u8);
                    }
                    let bytes = u128::from_le_bytes(block.pack());
                    *choice = Choice {
                        cost: error + rate,
                        bytes,
                        from: Some((index, false)),
                    };
                }
            }

            let rate = lambda * last.bits(distance, TAIL_LEN[mode], false);
            if TAIL_LEN[mode] > 0
                && rate < choice.cost
                && donor.error_of_ramps(target) + rate < choice.cost
            {
                let (error, block) = donor.with_new_endpoints(target);
                if error + rate < choice.cost {
                    let bytes = u128::from_le_bytes(block.pack());
                    *choice = Choice {
                        cost: error + rate,
                        bytes,
                        from: Some((index, true)),
                    };
                }
            }
        }
    }
}
