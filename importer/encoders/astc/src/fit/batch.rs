//! A block in each SIMD lane, and how its texels and channels are divided among lines.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, splat, to_float};

use crate::{
    format::{MAX_SUBSETS, MAX_TEXELS, footprint::Footprint, modes::Layout},
    settings::{Content, Settings, Texel},
};

/// One number for each texel, or for each weight, of each block.
pub(crate) type Plane<S> = [Lanes<S>; MAX_TEXELS];

/// The channels that blocks use: 1 for grey, 2 for grey and alpha, 3 for RGB and 4 for RGBA.
pub(crate) type Color<S, const C: usize> = [Lanes<S>; C];

/// The channel of RGBA that is channel `c` of a [`Color`].
#[inline(always)]
pub(crate) fn rgba_channel<const C: usize>(c: usize) -> usize {
    if C == 2 { 3 * c } else { c }
}

/// The channels of a [`Color`] that are not alpha.
pub(crate) const fn color_channels(channels: usize) -> usize {
    if channels < 3 { 1 } else { 3 }
}

/// Whether the last channel of a [`Color`] is alpha.
pub(crate) const fn has_alpha(channels: usize) -> bool {
    color_channels(channels) < channels
}

pub(crate) struct Batch<S: Simd, const C: usize> {
    pub simd: S,
    pub footprint: &'static Footprint,
    pub content: Content,
    /// What the first channel is multiplied by, so that plain distances measure the error. A grey
    /// stands for three channels.
    grey_scale: f32,
    texels: [Color<S, C>; MAX_TEXELS],
    pub layout: Layout,
    /// For each subset, 1 for its texels and 0 for the others.
    members: [Plane<S>; MAX_SUBSETS],
    /// For each plane of weights, 1 for its channels and 0 for the others.
    pub channels: [Color<S, C>; 2],
}

impl<S: Simd, const C: usize> Batch<S, C> {
    #[inline(always)]
    pub fn new(simd: S, settings: Settings) -> Self {
        let (zero, content) = (splat(simd, 0.0), settings.content);
        Self {
            simd,
            footprint: settings.footprint(),
            content,
            grey_scale: if C < 3 && content != Content::Normal { 3f32.sqrt() } else { 1.0 },
            texels: [[zero; C]; MAX_TEXELS],
            layout: Layout::Single,
            members: [[zero; MAX_TEXELS]; MAX_SUBSETS],
            channels: [[zero; C]; 2],
        }
    }

    /// What channel `c` of the texels has been multiplied by.
    #[inline(always)]
    pub fn scale(&self, c: usize) -> f32 {
        if C < 3 && c == 0 { self.grey_scale } else { 1.0 }
    }

    #[inline(always)]
    pub fn texels(&self) -> &[Color<S, C>] {
        &self.texels[..self.footprint.area()]
    }

    #[inline(always)]
    pub fn members(&self, subset: usize) -> &Plane<S> {
        &self.members[subset]
    }

    /// How many lines the layout has: one for each subset, or one for each plane.
    #[inline(always)]
    pub fn lines(&self) -> usize {
        self.layout.subsets() * self.layout.planes()
    }

    /// The subset and the plane of a line.
    #[inline(always)]
    pub fn line(&self, line: usize) -> (usize, usize) {
        if self.layout == Layout::DualPlane { (0, line) } else { (line, 0) }
    }

    /// Transposes the texels that `block` gives for each lane.
    #[inline(always)]
    pub fn load<'a>(&mut self, block: impl Fn(usize) -> &'a [Texel]) {
        let area = self.footprint.area();
        // The members are about to be replaced, so their room holds the words meanwhile.
        let words = &mut self.members[0][..area];
        for lane in 0..Lanes::<S>::LEN {
            for (word, &texel) in words.iter_mut().zip(block(lane)) {
                word[lane] = f32::from_le_bytes(texel);
            }
        }
        for texel in 0..area {
            let word = self.members[0][texel].to_bits();
            for c in 0..C {
                let value = to_float::<S>(word >> (8 * rgba_channel::<C>(c) as u32) & 255);
                self.texels[texel][c] = value * self.scale(c);
            }
        }
    }

    /// Divides the blocks by a layout, with each lane's channel of RGBA or partition in `variants`.
    #[inline(always)]
    pub fn divide(&mut self, layout: Layout, variants: Bits<S>) {
        let (zero, one) = (splat(self.simd, 0.0), splat(self.simd, 1.0));
        let area = self.footprint.area();
        self.layout = layout;
        self.channels = [[one; C], [zero; C]];
        if layout == Layout::DualPlane {
            for c in 0..C {
                self.channels[1][c] =
                    variants.simd_eq(rgba_channel::<C>(c) as u32).select(one, zero);
                self.channels[0][c] = one - self.channels[1][c];
            }
        }
        if layout.subsets() == 1 {
            return self.members[0][..area].fill(one);
        }
        let partitions = self.footprint.partitions(layout);
        for subset in 0..layout.subsets() {
            let mut halves = [variants; 2];
            for lane in 0..Lanes::<S>::LEN {
                let bits = partitions[variants[lane] as usize].members[subset];
                (halves[0][lane], halves[1][lane]) = (bits as u32, (bits >> 32) as u32);
            }
            for (members, mut bits) in self.members[subset][..area].chunks_mut(32).zip(halves) {
                for member in members {
                    *member = (bits & 1).simd_eq(0).select(zero, one);
                    bits >>= 1;
                }
            }
        }
    }
}
