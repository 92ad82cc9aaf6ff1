//! The modes of a block, other than the solid one.

use crate::{ladder::*, patterns};

pub(crate) struct Mode {
    /// The bits that a block starts with, and how many they are.
    pub code: (u32, u32),
    pub channels: Channels,
    pub layout: ModeLayout,
    pub weight_bits: u32,
    pub ladder: &'static Ladder,
    /// Three modes have no room for BC1's second hint or for ETC1's bias.
    pub has_all_hints: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channels {
    Rgb,
    Rgba,
    /// One value for red, green and blue, and one for alpha.
    GreyAlpha,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ModeLayout {
    OneLine,
    /// One channel has weights of its own.
    DualPlane,
    /// Each subset of one of these patterns has a line.
    Subsets(&'static [u32]),
}

impl Channels {
    /// The channels whose endpoints are stored.
    pub fn stored(self) -> &'static [usize] {
        match self {
            Self::Rgb => &[0, 1, 2],
            Self::Rgba => &[0, 1, 2, 3],
            Self::GreyAlpha => &[0, 3],
        }
    }

    /// How many of a texel's channels each stored one stands for.
    pub fn importance(self) -> [f32; 4] {
        match self {
            Self::Rgb => [1.0, 1.0, 1.0, 0.0],
            Self::Rgba => [1.0; 4],
            Self::GreyAlpha => [3.0, 0.0, 0.0, 1.0],
        }
    }
}

const fn mode(
    code: (u32, u32),
    channels: Channels,
    layout: ModeLayout,
    weight_bits: u32,
    ladder: &'static Ladder,
) -> Mode {
    Mode { code, channels, layout, weight_bits, ladder, has_all_hints: code.1 > 3 }
}

/// The code of mode 8, whose texels are all alike.
pub(crate) const SOLID: (u32, u32) = (0x17, 5);

/// In the order of their numbers.
pub(crate) static MODES: [Mode; 18] = {
    use Channels::{GreyAlpha, Rgb, Rgba};
    use ModeLayout::{DualPlane, OneLine, Subsets};
    use patterns::{HALVES, MERGED_THIRDS, THIRDS};
    [
        mode((0x01, 4), Rgb, OneLine, 4, &LEVELS_192),
        mode((0x35, 6), Rgb, OneLine, 2, &LEVELS_256),
        mode((0x1D, 5), Rgb, Subsets(&HALVES), 3, &LEVELS_16),
        mode((0x03, 5), Rgb, Subsets(&THIRDS), 2, &LEVELS_12),
        mode((0x13, 5), Rgb, Subsets(&HALVES), 2, &LEVELS_40),
        mode((0x0B, 5), Rgb, OneLine, 3, &LEVELS_256),
        mode((0x1B, 5), Rgb, DualPlane, 2, &LEVELS_160),
        mode((0x07, 5), Rgb, Subsets(&MERGED_THIRDS), 2, &LEVELS_40),
        mode((0x0F, 5), Rgba, Subsets(&HALVES), 2, &LEVELS_16),
        mode((0x02, 3), Rgba, OneLine, 4, &LEVELS_48),
        mode((0x00, 2), Rgba, DualPlane, 2, &LEVELS_48),
        mode((0x06, 3), Rgba, OneLine, 3, &LEVELS_192),
        mode((0x1F, 5), Rgba, DualPlane, 1, &LEVELS_256),
        mode((0x0D, 5), Rgba, OneLine, 2, &LEVELS_256),
        mode((0x05, 7), GreyAlpha, OneLine, 4, &LEVELS_256),
        mode((0x15, 6), GreyAlpha, Subsets(&HALVES), 2, &LEVELS_256),
        mode((0x25, 6), GreyAlpha, DualPlane, 2, &LEVELS_256),
        mode((0x09, 4), Rgb, OneLine, 5, &LEVELS_32),
    ]
};

impl Mode {
    pub fn largest_index(&self) -> u8 {
        (1 << self.weight_bits) - 1
    }

    pub fn subsets(&self) -> usize {
        match self.layout {
            ModeLayout::Subsets(patterns) => patterns::subsets(patterns[0]),
            _ => 1,
        }
    }

    pub fn planes(&self) -> usize {
        1 + usize::from(self.layout == ModeLayout::DualPlane)
    }

    /// The bits that name a pattern or the second plane's channel. Beside grey, that is always alpha.
    pub fn variant_bits(&self) -> u32 {
        match self.layout {
            ModeLayout::Subsets(patterns) => patterns.len().ilog2() + 1,
            ModeLayout::DualPlane if self.channels != Channels::GreyAlpha => 2,
            _ => 0,
        }
    }
}
