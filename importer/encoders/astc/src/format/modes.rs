//! The ways of sharing a block's 128 bits between weights and endpoints.

use super::{
    grid::Grid,
    ranges::{FIRST_ENDPOINT_RANGE, RANGES, WEIGHT_RANGES},
};

/// How a block's texels and channels are divided among lines of colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Layout {
    #[default]
    Single,
    /// One channel has a plane of weights of its own.
    DualPlane,
    TwoSubsets,
    ThreeSubsets,
}

impl Layout {
    pub const ALL: [Self; 4] =
        [Self::Single, Self::DualPlane, Self::TwoSubsets, Self::ThreeSubsets];

    #[inline(always)]
    pub fn subsets(self) -> usize {
        (self as usize).max(1)
    }

    #[inline(always)]
    pub fn planes(self) -> usize {
        1 + usize::from(self == Self::DualPlane)
    }
}

/// What a subset's endpoints hold. The number is that of ASTC's *colour endpoint mode*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Grey = 0,
    GreyAlpha = 4,
    /// One colour, and a factor that darkens it for the other end.
    Scaled = 6,
    Rgb = 8,
    ScaledAlpha = 10,
    Rgba = 12,
}

impl Format {
    /// Those that suit blocks of `channels`: grey, grey with alpha, RGB or RGBA.
    #[inline(always)]
    pub const fn all(channels: usize) -> &'static [Self] {
        use Format::*;
        match channels {
            1 => &[Grey],
            2 => &[Grey, GreyAlpha],
            3 => &[Grey, Scaled, Rgb],
            _ => &[Grey, GreyAlpha, Scaled, Rgb, ScaledAlpha, Rgba],
        }
    }

    /// The pairs of values that it stores.
    #[inline(always)]
    pub fn pairs(self) -> usize {
        self as usize / 4 + 1
    }

    #[inline(always)]
    pub fn has_alpha(self) -> bool {
        matches!(self, Self::GreyAlpha | Self::ScaledAlpha | Self::Rgba)
    }
}

/// The most pairs of endpoint values that a block may have.
pub(crate) const MAX_PAIRS: usize = 9;

/// No [`list`] is longer. That of 8×8 with all its legal modes has under 400.
pub(crate) const MAX_MODES: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mode {
    pub layout: Layout,
    /// An index into the footprint's grids.
    pub grid: u8,
    /// Indices into [`RANGES`].
    pub weight_range: u8,
    pub endpoint_range: u8,
    /// Whether each subset names its own endpoint mode, which takes a few more bits.
    pub is_mixed: bool,
    pub weight_bits: u8,
}

/// Which of a layout's modes are listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Those for subsets of one format, without any that another beats in every respect.
    Uniform,
    /// The same for subsets of different formats.
    Mixed,
    /// Also those that leave bits unused, which compress well.
    Frugal,
}

/// The modes of a layout that have room for `pairs` of endpoint values.
pub(crate) fn list(
    grids: &[Grid],
    layout: Layout,
    pairs: usize,
    selection: Selection,
) -> Vec<Mode> {
    let mut modes = Vec::new();
    for (number, grid) in grids.iter().enumerate() {
        let weights = grid.len() * layout.planes();
        for (weight_range, range) in RANGES[..WEIGHT_RANGES].iter().enumerate() {
            let weight_bits = range.sequence_len(weights);
            let is_legal = weights <= 64
                && (24..=96).contains(&weight_bits)
                && mode_field(grid.size, weight_range, layout).is_some();
            // Subsets keep a coarse grid from being smooth enough to need many levels.
            let is_likely = grid.is_full || layout.subsets() == 1 || range.levels() <= 12;
            if !(is_legal && is_likely) {
                continue;
            }
            // The endpoints' range is not stored: it is the largest that fits in the bits left.
            let endpoint_range = |is_mixed| {
                let used = weight_bits + configuration_bits(layout, is_mixed);
                let fits = |&range: &usize| used + RANGES[range].sequence_len(2 * pairs) <= 128;
                (FIRST_ENDPOINT_RANGE..RANGES.len()).rfind(fits)
            };
            if let Some(range) = endpoint_range(selection == Selection::Mixed) {
                modes.push(Mode {
                    layout,
                    grid: number as u8,
                    weight_range: weight_range as u8,
                    endpoint_range: range as u8,
                    is_mixed: layout.subsets() > 1 && endpoint_range(true) == Some(range),
                    weight_bits: weight_bits as u8,
                });
            }
        }
    }
    assert!(modes.len() <= MAX_MODES);
    let beats = |a: &Mode, b: &Mode| {
        let [ours, theirs] = [a, b].map(|mode| grids[usize::from(mode.grid)].size);
        (a.weight_range >= b.weight_range && a.endpoint_range >= b.endpoint_range)
            && (ours[0] >= theirs[0] && ours[1] >= theirs[1] && a != b)
            && selection != Selection::Frugal
    };
    modes
        .iter()
        .filter(|mode| !modes.iter().rev().any(|other| beats(other, mode)))
        .copied()
        .collect()
}

/// The bits that are neither weights nor endpoints.
pub(super) fn configuration_bits(layout: Layout, is_mixed: bool) -> u32 {
    match layout {
        Layout::Single => 17,
        Layout::DualPlane => 19,
        _ if is_mixed => 25 + 3 * layout.subsets() as u32,
        _ => 29,
    }
}

/// A block's first eleven bits, if they can name this grid of at most 8×8 and this range.
pub(super) fn mode_field(grid: [usize; 2], weight_range: usize, layout: Layout) -> Option<usize> {
    let [width, height] = grid;
    let range = weight_range % 6 + 2;
    let flags = (layout.planes() - 1) << 10 | (weight_range / 6) << 9;
    let size = match grid {
        [4..=7, 2..=5] => (width - 4) << 7 | (height - 2) << 5,
        [8, 2..=5] => (height - 2) << 5 | 0b0100,
        [2..=5, 8] => (width - 2) << 5 | 0b1000,
        [2..=5, 6..=7] => (height - 6) << 7 | (width - 2) << 5 | 0b1100,
        [2..=3, 2..=5] => width << 7 | (height - 2) << 5 | 0b1100,
        // The largest grids take the flags' bits for their height.
        _ => {
            let size = (height - 6) << 9 | 1 << 8 | (width - 6) << 5;
            return (flags == 0).then_some(size | (range & 1) << 4 | (range >> 1) << 2);
        }
    };
    Some(flags | size | (range & 1) << 4 | range >> 1)
}
