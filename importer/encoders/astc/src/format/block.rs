//! A block's fields, and their place among its 128 bits.

use super::{
    MAX_SUBSETS, MAX_TEXELS,
    footprint::Footprint,
    modes::{Format, Layout, MAX_PAIRS, Mode, configuration_bits, mode_field},
    ranges::{ENDPOINT_CODES, FIRST_ENDPOINT_RANGE, RANGES, WEIGHT_CODES},
};

#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub mode: Mode,
    /// The channel of the second plane, from 0 for red, or an index into the footprint's partitions.
    pub variant: u16,
    /// For each subset, its [`Format`], plus 1 if the second endpoint is an offset from the first.
    pub endpoint_modes: [u8; MAX_SUBSETS],
    /// Each subset's endpoint values, from 0 to 255. Those of alpha are always the last two.
    pub values: [[u8; 8]; MAX_SUBSETS],
    /// From 0 to 64, with two planes interleaved.
    pub weights: [u8; MAX_TEXELS],
}

impl Block {
    pub const EMPTY: Self = Self {
        mode: Mode {
            layout: Layout::Single,
            grid: 0,
            weight_range: 0,
            endpoint_range: 0,
            is_mixed: false,
            weight_bits: 0,
        },
        variant: 0,
        endpoint_modes: [0; MAX_SUBSETS],
        values: [[0; 8]; MAX_SUBSETS],
        weights: [0; MAX_TEXELS],
    };

    pub fn pack(&self, footprint: &Footprint) -> [u8; 16] {
        let Mode { layout, weight_range, .. } = self.mode;
        let (grid, range) = (footprint.grid(self.mode), usize::from(weight_range));
        let field = mode_field(grid.size, range, layout).expect("only legal modes are listed");
        let mut bits = (field | (layout.subsets() - 1) << 11) as u128;

        // The weights grow down from the last bit, and a few more fields lie just below them.
        let weights = &self.weights[..grid.len() * layout.planes()];
        bits |= RANGES[range].sequence(weights, &WEIGHT_CODES[range]).reverse_bits();
        let below_weights = 128 - u32::from(self.mode.weight_bits);
        if layout == Layout::DualPlane {
            bits |= u128::from(self.variant) << (below_weights - 2);
        }

        let first_mode = u128::from(self.endpoint_modes[0]);
        if layout.subsets() == 1 {
            return (bits | first_mode << 13 | self.endpoints() << 17).to_le_bytes();
        }
        bits |= u128::from(footprint.partitions(layout)[usize::from(self.variant)].seed) << 13;
        if self.mode.is_mixed {
            let (field, overflow) = (self.mixed_modes(), 3 * layout.subsets() as u32 - 4);
            bits |= (field & 63) << 23 | (field >> 6) << (below_weights - overflow);
        } else {
            bits |= first_mode << 25;
        }
        (bits | self.endpoints() << 29).to_le_bytes()
    }

    /// The bits that hold nothing.
    pub fn unused_bits(&self) -> u8 {
        let Mode { layout, endpoint_range, is_mixed, weight_bits, .. } = self.mode;
        let modes = &self.endpoint_modes[..layout.subsets()];
        let pairs: usize = modes.iter().map(|mode| usize::from(mode / 4 + 1)).sum();
        let endpoint_bits = RANGES[usize::from(endpoint_range)].sequence_len(2 * pairs);
        128 - weight_bits - (configuration_bits(layout, is_mixed) + endpoint_bits) as u8
    }

    /// Names the lower of two classes of modes, then each subset's class, then its mode in that class.
    fn mixed_modes(&self) -> u128 {
        let modes = &self.endpoint_modes[..self.mode.layout.subsets()];
        let lower = modes.iter().fold(2, |lower, mode| lower.min(mode / 4));
        let mut field = u128::from(lower + 1);
        for (subset, mode) in modes.iter().enumerate() {
            field |= u128::from(mode / 4 - lower) << (2 + subset);
            field |= u128::from(mode % 4) << (2 + modes.len() + 2 * subset);
        }
        field
    }

    fn endpoints(&self) -> u128 {
        let (mut all, mut len) = ([0; 2 * MAX_PAIRS + 8], 0);
        let subsets = self.values.iter().zip(self.endpoint_modes).take(self.mode.layout.subsets());
        for (values, mode) in subsets {
            all[len..][..8].copy_from_slice(values);
            len += 2 * usize::from(mode / 4 + 1);
            if Format::all(4).iter().any(|&format| format.has_alpha() && format as u8 == mode & !1)
            {
                all[len - 2..len].copy_from_slice(&values[6..]);
            }
        }
        let range = usize::from(self.mode.endpoint_range);
        RANGES[range].sequence(&all[..len], &ENDPOINT_CODES[range - FIRST_ENDPOINT_RANGE])
    }
}

/// A block of one colour, which ASTC calls a *void extent*. It makes no claim about its neighbours.
pub(crate) fn solid(color: [u8; 4]) -> [u8; 16] {
    let mut bytes = [0xFF; 16];
    bytes[..2].copy_from_slice(&[0xFC, 0xFD]);
    bytes[8..].copy_from_slice(color.map(|value| [value; 2]).as_flattened());
    bytes
}
