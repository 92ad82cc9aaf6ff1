//! What an earlier block can offer to a later one, and at what error. Here a SIMD lane is a texel.

use fearless_simd::{f32x16, prelude::*};

use crate::{
    Alpha, Texels,
    block::{Block, PBits, weight, widen},
    search::AlphaClass,
};

pub(crate) type Channels<S> = [f32x16<S>; 4];

/// An earlier block, unpacked for comparison. Channels are in the texel's order, with any rotation
/// undone.
pub(crate) struct Donor<S: Simd> {
    /// What it decodes to.
    pub colors: Channels<S>,
    /// Each texel's first endpoint.
    low: Channels<S>,
    /// The difference to each texel's second endpoint.
    span: Channels<S>,
    /// Projects a texel's offset from `low` to an index.
    to_index: Channels<S>,
    /// For each plane, the highest index that each texel can take. An anchor has only half the
    /// range, because swapping the endpoints would spoil the match.
    max_index: [f32x16<S>; 2],
    /// For each plane, the texels' weights less their mean, scaled to unit length.
    unit_weights: [f32x16<S>; 2],
    /// For each plane, the weight of one step of an index, in 64ths.
    to_weight: [f32; 2],
    /// The channel that is on the second plane, or 4 if there is no second plane.
    separate_channel: usize,
    pub block: Block,
    pub bytes: u128,
    /// The number of the latest block that has these bytes.
    pub number: usize,
}

impl<S: Simd> Donor<S> {
    #[inline(always)]
    pub fn new(simd: S, bytes: u128, number: usize) -> Self {
        let block = Block::unpack(&bytes.to_le_bytes()).unwrap_or_default();
        let (subsets, anchors, fourth) =
            (block.subsets(), block.anchor_bits(), block.fourth_channel());
        let two_planes = block.has_two_planes();
        let zero = f32x16::splat(simd, 0.0);
        // Give each texel the endpoints of its subset, so that subsets need no further thought.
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
        let separate_channel = if two_planes { fourth } else { 4 };

        // Work out for each plane what the offers need, once for all the blocks that meet this
        // donor.
        let (mut max_index, mut unit_weights, mut to_weight, mut to_index) =
            ([zero; 2], [zero; 2], [0.0; 2], span);
        let mut colors = low;
        for (plane, bits) in
            block.index_bits().into_iter().enumerate().take(1 + usize::from(two_planes))
        {
            let last = (1u8 << bits) - 1;
            let mut weights = zero;
            for texel in 0..16 {
                max_index[plane][texel] = (last >> (anchors >> texel & 1)).into();
                weights[texel] = weight(block.indices[plane][texel], bits) as f32;
            }
            to_weight[plane] = 64.0 / f32::from(last);
            let centred = weights - weights.reduce_sum() / 16.0;
            unit_weights[plane] = centred / ((centred * centred).reduce_sum() + 1e-6).sqrt();
            let mut length = zero + 1e-6;
            for c in (0..4).filter(|&c| usize::from(c == separate_channel) == plane) {
                length = span[c].mul_add(span[c], length);
                colors[c] = blend(low[c], span[c], weights);
            }
            for c in (0..4).filter(|&c| usize::from(c == separate_channel) == plane) {
                to_index[c] = span[c] * f32::from(last) / length;
            }
        }
        Self {
            colors,
            low,
            span,
            to_index,
            max_index,
            unit_weights,
            to_weight,
            separate_channel,
            block,
            bytes,
            number,
        }
    }

    /// The error of its endpoints with the nearest indices, and those indices.
    #[inline(always)]
    pub fn with_new_indices(&self, target: &TargetBlock<S>) -> (f32, [f32x16<S>; 2]) {
        let mut indices = [self.max_index[0] * 0.0; 2];
        for c in 0..4 {
            let along = (target.texels[c] - self.low[c]) * self.to_index[c];
            if c == self.separate_channel { indices[1] = along } else { indices[0] += along }
        }
        let mut weights = indices;
        for plane in 0..2 {
            indices[plane] = indices[plane].max(0.0).min(self.max_index[plane]).round_ties_even();
            weights[plane] = (indices[plane] * self.to_weight[plane]).round_ties_even();
        }
        let mut colors = self.low;
        for (c, color) in colors.iter_mut().enumerate() {
            let weights = if c == self.separate_channel { weights[1] } else { weights[0] };
            *color = blend(*color, self.span[c], weights);
        }
        (target.error(&colors), indices)
    }

    /// The error that its indices would leave with ideal endpoints. This is a cheap lower bound for
    /// [`Donor::with_new_endpoints`].
    #[inline(always)]
    pub fn least_error_of_indices(&self, target: &TargetBlock<S>) -> f32 {
        let mut error = target.variance;
        for (c, &offsets) in target.offsets.iter().enumerate() {
            let along =
                (offsets * self.unit_weights[usize::from(c == self.separate_channel)]).reduce_sum();
            error -= along * along;
        }
        error
    }

    /// Its indices with the endpoints that suit `target` best, and their error. It must have one
    /// subset.
    #[inline(always)]
    pub fn with_new_endpoints(&self, target: &TargetBlock<S>) -> (f32, Block) {
        let layout = self.block.layout();
        let has_p_bit = u32::from(layout.p_bit != PBits::None);
        let mut weights = [target.texels[0]; 2];
        for (plane, bits) in
            self.block.index_bits().into_iter().enumerate().filter(|&(_, bits)| bits > 0)
        {
            for (texel, &index) in self.block.indices[plane].iter().enumerate() {
                weights[plane][texel] = weight(index, bits) as f32;
            }
        }
        let mut channels = [0, 1, 2, 3];
        channels.swap(self.block.fourth_channel(), 3);
        let mut best = (f32::INFINITY, self.block);
        // The second p-bit shares a byte with the indices, so changing it would shorten the match.
        let high_p_bit = u32::from(self.block.endpoints[0][1][0]) & has_p_bit;
        for low_p_bit in 0..=has_p_bit {
            let (mut block, mut colors) = (self.block, target.texels);
            for (stored, c) in channels.into_iter().enumerate() {
                // Regress the channel on the donor's weights.
                let weights = weights[usize::from(c == self.separate_channel)];
                let mean_weight = weights.reduce_sum() / 16.0;
                let centred = weights - mean_weight;
                let variance = (centred * centred).reduce_sum() + 1e-3;
                let moment = (centred * target.offsets[c]).reduce_sum();
                let nearest = |value: f32, p_bit: u32| {
                    let (bits, last) =
                        (layout.bits(stored) + has_p_bit, (1 << layout.bits(stored)) - 1);
                    let code = (value * ((1 << bits) - 1) as f32 / 255.0 - p_bit as f32)
                        / (1 + has_p_bit) as f32;
                    widen(((code + 0.5) as u32).min(last) << has_p_bit | p_bit, bits)
                };
                // Round the first endpoint, and solve for the second with the first fixed.
                let low = nearest(target.mean[c] - mean_weight * moment / variance, low_p_bit);
                let weight_sum = 16.0 * mean_weight;
                let slope = (weight_sum * (target.mean[c] - f32::from(low)) + moment)
                    / (weight_sum * mean_weight + variance);
                let high = nearest(f32::from(low) + 64.0 * slope, high_p_bit);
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

/// The decoder's interpolation, for all texels at once.
#[inline(always)]
fn blend<S: Simd>(low: f32x16<S>, span: f32x16<S>, weights: f32x16<S>) -> f32x16<S> {
    (span * weights).mul_add(1.0 / 64.0, low + 0.5).floor()
}

/// The texels of the block whose encoding is being chosen.
pub(crate) struct TargetBlock<S: Simd> {
    texels: Channels<S>,
    mean: [f32; 4],
    offsets: Channels<S>,
    variance: f32,
    /// What a squared error in alpha counts for.
    alpha_weight: f32,
}

impl<S: Simd> TargetBlock<S> {
    #[inline(always)]
    pub fn new(simd: S, block: &Texels, alpha: Alpha) -> Self {
        let texels = to_channels(simd, block);
        let (mut mean, mut offsets, mut variance) = ([0.0; 4], texels, 0.0);
        for c in 0..4 {
            mean[c] = texels[c].reduce_sum() / 16.0;
            offsets[c] -= mean[c];
            variance += (offsets[c] * offsets[c]).reduce_sum();
        }
        let alpha_weight = match alpha.class(block) {
            // Unread alpha may be 254, but a tool that shows it should see nothing worse.
            AlphaClass::Rgb => 1.0 / 64.0,
            AlphaClass::Exact(_) => 1e20,
            AlphaClass::Opaque | AlphaClass::Rgba => 1.0,
        };
        Self { texels, mean, offsets, variance, alpha_weight }
    }

    #[inline(always)]
    pub fn error(&self, colors: &Channels<S>) -> f32 {
        let off = colors[3] - self.texels[3];
        let mut sum = off * off * self.alpha_weight;
        for (&color, &texels) in colors.iter().zip(&self.texels).take(3) {
            sum = (color - texels).mul_add(color - texels, sum);
        }
        sum.reduce_sum()
    }
}

/// A block's texels as one vector for each channel.
#[inline(always)]
pub(crate) fn to_channels<S: Simd>(simd: S, block: &Texels) -> Channels<S> {
    let mut channels = [f32x16::splat(simd, 0.0); 4];
    for (texel, color) in block.iter().enumerate() {
        for (channel, &value) in channels.iter_mut().zip(color) {
            channel[texel] = value.into();
        }
    }
    channels
}
