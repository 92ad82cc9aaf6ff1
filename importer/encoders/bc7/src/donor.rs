//! The endpoints of an earlier block, tried on a later one. Here a SIMD lane is a texel.

use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};

use crate::{Alpha, Texels, block::Block, search::AlphaClass};

type Channels<S> = [f32x16<S>; 4];

/// A block of one subset, unpacked for comparison. Channels are in the texel's order, with any rotation
/// undone.
pub(crate) struct Donor {
    pub block: Block,
    /// The first endpoint.
    pub low: [f32; 4],
    /// The difference to the second endpoint.
    pub span: [f32; 4],
    /// Projects a texel's offset from `low` to an index.
    to_index: [f32; 4],
    /// For each plane, the highest index.
    pub last_index: [f32; 2],
    /// The channel that is on the second plane, if there is one.
    pub separate_channel: Option<usize>,
}

impl Donor {
    #[inline(always)]
    pub fn new(block: Block) -> Self {
        let [mut low, mut high] = block.endpoints[0].map(|end| end.map(f32::from));
        low.swap(block.fourth_channel(), 3);
        high.swap(block.fourth_channel(), 3);
        let span = [0, 1, 2, 3].map(|c| high[c] - low[c]);
        let separate_channel = block.has_two_planes().then(|| block.fourth_channel());
        let plane = |c: usize| usize::from(Some(c) == separate_channel);
        let last_index = block.index_bits().map(|bits| ((1 << bits.max(1)) - 1) as f32);
        let mut lengths = [1e-6; 2];
        for c in 0..4 {
            lengths[plane(c)] += span[c] * span[c];
        }
        let to_index = [0, 1, 2, 3].map(|c| span[c] * last_index[plane(c)] / lengths[plane(c)]);
        Self { block, low, span, to_index, last_index, separate_channel }
    }

    /// The error of its endpoints with the nearest indices, and those indices.
    #[inline(always)]
    pub fn with_new_indices<S: Simd>(&self, target: &TargetBlock<S>) -> (f32, [f32x16<S>; 2]) {
        let zero = f32x16::splat(target.texels[0].token(), 0.0);
        let mut indices = [zero; 2];
        for c in 0..4 {
            let along = (target.texels[c] - self.low[c]) * self.to_index[c];
            if Some(c) == self.separate_channel { indices[1] = along } else { indices[0] += along }
        }
        // The anchor has only half the range, because swapping the endpoints would spoil the match.
        let mut share = [1.0; 16];
        share[0] = 0.49;
        let share = f32x16::simd_from(zero.token(), share);
        let mut weights = indices;
        for (plane, last) in self.last_index.into_iter().enumerate() {
            indices[plane] = indices[plane].max(0.0).min(share * last).round_ties_even();
            weights[plane] = (indices[plane] * (64.0 / last)).round_ties_even();
        }
        // This is the decoder's interpolation.
        let mut colors = [zero; 4];
        for (c, color) in colors.iter_mut().enumerate() {
            let weights = if Some(c) == self.separate_channel { weights[1] } else { weights[0] };
            *color = weights.mul_add(self.span[c] / 64.0, self.low[c] + 0.5).floor();
        }
        (target.error_of_channels(&colors), indices)
    }
}

/// The texels of the block whose encoding is being chosen.
pub(crate) struct TargetBlock<S: Simd> {
    pub texels: Channels<S>,
    /// What a squared error in alpha counts for.
    alpha_weight: f32,
}

impl<S: Simd> TargetBlock<S> {
    #[inline(always)]
    pub fn new(simd: S, block: &Texels, alpha: Alpha) -> Self {
        let alpha_weight = match alpha.class(block) {
            // Unread alpha may be 254, but a tool that shows it should see nothing worse.
            AlphaClass::Rgb => 1.0 / 64.0,
            AlphaClass::Exact(_) => 1e20,
            AlphaClass::Opaque | AlphaClass::Rgba => 1.0,
        };
        Self { texels: to_channels(simd, block), alpha_weight }
    }

    #[inline(always)]
    pub fn error(&self, colors: &Texels) -> f32 {
        self.error_of_channels(&to_channels(self.texels[0].token(), colors))
    }

    #[inline(always)]
    fn error_of_channels(&self, colors: &Channels<S>) -> f32 {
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
fn to_channels<S: Simd>(simd: S, block: &Texels) -> Channels<S> {
    let mut words = u32x16::splat(simd, 0);
    for (word, &texel) in words.iter_mut().zip(block) {
        *word = u32::from_le_bytes(texel);
    }
    let mut channels = [f32x16::splat(simd, 0.0); 4];
    for (shift, channel) in [0, 8, 16, 24].into_iter().zip(&mut channels) {
        *channel = (words >> shift & 255).bitcast::<i32x16<S>>().to_float();
    }
    channels
}
