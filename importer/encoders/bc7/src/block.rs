//! A BC7 block as fields, and as its 128 bits.

use crate::{
    Texels,
    partitions::{anchors, members},
};

/// Whether a mode has p-bits. A p-bit is an extra lowest bit that all channels of an endpoint
/// share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PBits {
    None,
    /// One for both endpoints of a subset.
    Shared,
    /// One for each endpoint.
    Each,
    /// One for each endpoint, with this value, which the search may not change. This keeps alpha
    /// exactly 0 or 255.
    Fixed(u8),
}

/// The widths of one mode's fields.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode {
    pub subsets: usize,
    pub partition_bits: u32,
    /// The bits of each colour channel of an endpoint, without the p-bit.
    pub color_bits: u32,
    pub alpha_bits: u32,
    pub p_bit: PBits,
    /// The bits of an index in each plane. Only modes 4 and 5 have a second plane, in which one
    /// channel has indices of its own.
    pub index_bits: [u32; 2],
}

const fn mode(
    subsets: usize,
    partition_bits: u32,
    bits: [u32; 2],
    p_bit: PBits,
    index_bits: [u32; 2],
) -> Mode {
    Mode { subsets, partition_bits, color_bits: bits[0], alpha_bits: bits[1], p_bit, index_bits }
}

/// The specification's table of modes.
pub(crate) const MODES: [Mode; 8] = [
    mode(3, 4, [4, 0], PBits::Each, [3, 0]),
    mode(2, 6, [6, 0], PBits::Shared, [3, 0]),
    mode(3, 6, [5, 0], PBits::None, [2, 0]),
    mode(2, 6, [7, 0], PBits::Each, [2, 0]),
    mode(1, 0, [5, 6], PBits::None, [2, 3]),
    mode(1, 0, [7, 8], PBits::None, [2, 2]),
    mode(1, 0, [7, 7], PBits::Each, [4, 0]),
    mode(2, 6, [5, 5], PBits::Each, [2, 0]),
];

impl Mode {
    /// The stored bits of one channel of an endpoint, without the p-bit.
    pub fn bits(&self, channel: usize) -> u32 {
        if channel < 3 { self.color_bits } else { self.alpha_bits }
    }
}

/// A block with its fields unpacked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Block {
    pub mode: u8,
    /// The number of the partition. In modes 4 and 5 it is instead the rotation, which says what
    /// channel trades places with alpha, plus 4 if colour takes the wider indices.
    pub variant: u8,
    /// Two for each subset, widened to 8 bits. Their channels are in the stored order, before any
    /// rotation is undone.
    pub endpoints: [[[u8; 4]; 2]; 3],
    /// The indices of each plane.
    pub indices: [[u8; 16]; 2],
}

/// The weight of an index, in 64ths.
#[inline]
pub(crate) fn weight(index: u8, bits: u32) -> u32 {
    const WEIGHTS: [&[u8]; 3] = [
        &[0, 21, 43, 64],
        &[0, 9, 18, 27, 37, 46, 55, 64],
        &[0, 4, 9, 13, 17, 21, 26, 30, 34, 38, 43, 47, 51, 55, 60, 64],
    ];
    WEIGHTS[bits as usize - 2][usize::from(index)].into()
}

/// The decoder's interpolation between two endpoints.
#[inline]
pub(crate) fn blend(low: u8, high: u8, weight: u32) -> u8 {
    ((u32::from(low) * (64 - weight) + u32::from(high) * weight + 32) >> 6) as u8
}

/// Widens a value of `bits` bits to 8 as the decoder does, by repeating its top bits below it.
#[inline]
pub(crate) fn widen(value: u32, bits: u32) -> u8 {
    (value << (8 - bits) | value << (8 - bits) >> bits) as u8
}

impl Block {
    pub fn layout(&self) -> &'static Mode {
        &MODES[usize::from(self.mode)]
    }

    pub fn has_two_planes(&self) -> bool {
        matches!(self.mode, 4 | 5)
    }

    /// The texel's channel that is stored in alpha's place.
    pub fn fourth_channel(&self) -> usize {
        if self.has_two_planes() { usize::from(self.variant + 3) % 4 } else { 3 }
    }

    /// The width of the indices of colour, and of alpha's own.
    pub fn index_bits(&self) -> [u32; 2] {
        let [first, second] = self.layout().index_bits;
        if self.planes_are_swapped() { [second, first] } else { [first, second] }
    }

    fn planes_are_swapped(&self) -> bool {
        self.mode == 4 && self.variant >= 4
    }

    /// Each texel's subset.
    pub fn subsets(&self) -> [u8; 16] {
        let [_, second, third] = members(self.layout().subsets, self.variant.into());
        std::array::from_fn(|texel| ((second >> texel & 1) + 2 * (third >> texel & 1)) as u8)
    }

    /// A bit for each subset's anchor: the texel whose index is stored without its highest bit.
    pub fn anchor_bits(&self) -> u16 {
        let anchors = anchors(self.layout().subsets, self.variant.into());
        anchors.iter().fold(0, |bits, anchor| bits | 1 << anchor)
    }

    /// The exact encoding of one colour.
    ///
    /// Mode 5 has only 7 bits for a colour endpoint, but for every byte there is a pair of
    /// endpoints that gives it at index 1. Its alpha has 8 bits, and needs no such pair.
    pub fn solid(color: [u8; 4]) -> Self {
        static ENDS: std::sync::LazyLock<[[u8; 2]; 256]> = std::sync::LazyLock::new(|| {
            let mut table = [[0; 2]; 256];
            // Closer pairs come later, and so replace pairs that are further apart.
            for (apart, low) in (0..4).rev().flat_map(|apart| (0..128).map(move |low| (apart, low)))
            {
                for high in [low - apart, low + apart].map(|high: i32| high.clamp(0, 127)) {
                    let ends = [low, high].map(|end| widen(end as u32, 7));
                    table[usize::from(blend(ends[0], ends[1], weight(1, 2)))] = ends;
                }
            }
            table
        });
        let mut block = Self { mode: 5, indices: [[1; 16], [0; 16]], ..Self::default() };
        block.endpoints[0] = [0, 1].map(|end| {
            let [r, g, b, _] = color.map(|value| ENDS[usize::from(value)][end]);
            [r, g, b, color[3]]
        });
        block
    }

    pub fn decode(&self) -> Texels {
        let (subsets, bits) = (self.subsets(), self.index_bits());
        let (last_plane, fourth) = (usize::from(self.has_two_planes()), self.fourth_channel());
        std::array::from_fn(|texel| {
            let [low, high] = self.endpoints[usize::from(subsets[texel])];
            let weights =
                [0, last_plane].map(|plane| weight(self.indices[plane][texel], bits[plane]));
            let mut color = [0, 1, 2, 3].map(|c| blend(low[c], high[c], weights[c / 3]));
            color.swap(fourth, 3);
            color
        })
    }

    /// An anchor's highest index bit is not stored, and reads as 0. Where it is 1, this swaps the
    /// subset's endpoints and inverts its indices, which decodes to the same colours.
    fn orient(&mut self) {
        let layout = self.layout();
        let members = members(layout.subsets, self.variant.into());
        let anchors = anchors(layout.subsets, self.variant.into());
        let planes = if self.has_two_planes() { [0..3, 3..4] } else { [0..4, 0..0] };
        for (plane, (channels, bits)) in planes.into_iter().zip(self.index_bits()).enumerate() {
            let last = (1u8 << bits) - 1;
            for subset in 0..layout.subsets {
                if bits == 0 || self.indices[plane][usize::from(anchors[subset])] <= last / 2 {
                    continue;
                }
                let [low, high] = &mut self.endpoints[subset];
                low[channels.clone()].swap_with_slice(&mut high[channels.clone()]);
                for (texel, index) in self.indices[plane].iter_mut().enumerate() {
                    *index ^= last * (members[subset] >> texel & 1) as u8;
                }
            }
        }
    }

    pub fn pack(mut self) -> [u8; 16] {
        self.orient();
        let layout = self.layout();
        let (mut packed, mut len) = (0u128, 0);
        let mut put = |value: u64, bits: u32| {
            packed |= u128::from(value) << len;
            len += bits;
        };
        // The mode is the position of the lowest set bit.
        put(1 << self.mode, u32::from(self.mode) + 1);
        put(self.variant.into(), self.variant_bits());
        // Endpoints are stored channel by channel, and their p-bits after them.
        let ends = self.endpoints[..layout.subsets].as_flattened();
        for channel in 0..4 {
            let bits = layout.bits(channel);
            let values = ends.iter().rev().map(|end| u64::from(end[channel]) >> (8 - bits));
            put(values.fold(0, |all, value| all << bits | value), bits * ends.len() as u32);
        }
        if layout.p_bit != PBits::None {
            let step = if layout.p_bit == PBits::Shared { 2 } else { 1 };
            for end in ends.iter().step_by(step) {
                put((end[0] >> (7 - layout.color_bits) & 1).into(), 1);
            }
        }
        // The indices come last, with one bit less for each anchor.
        let anchors = self.anchor_bits();
        for (plane, bits) in self.stored_planes() {
            let (mut all, mut all_bits) = (0, 0);
            for (texel, &index) in self.indices[plane].iter().enumerate() {
                all |= u64::from(index) << all_bits;
                all_bits += bits - u32::from(anchors >> texel & 1);
            }
            put(all, all_bits);
        }
        packed.to_le_bytes()
    }

    /// The fields of a stored block, or `None` for the reserved mode.
    pub fn unpack(bytes: &[u8; 16]) -> Option<Self> {
        let mut packed = u128::from_le_bytes(*bytes);
        let mode = bytes[0].trailing_zeros();
        let layout = MODES.get(mode as usize)?;
        let mut take = |bits: u32| {
            let value = packed as u32 & ((1 << bits) - 1);
            packed >>= bits;
            value
        };
        // The fields come in the order in which `pack` puts them.
        take(mode + 1);
        let mut block = Self { mode: mode as u8, ..Self::default() };
        block.variant = take(block.variant_bits()) as u8;
        let ends = block.endpoints[..layout.subsets].as_flattened_mut();
        for channel in 0..4 {
            for end in ends.iter_mut() {
                end[channel] = take(layout.bits(channel)) as u8;
            }
        }
        // Append the p-bits, and widen to 8 bits. A mode with no alpha is opaque.
        let extra = u32::from(layout.p_bit != PBits::None);
        let mut p_bit = 0;
        for (index, end) in ends.iter_mut().enumerate() {
            if layout.p_bit != PBits::Shared || index % 2 == 0 {
                p_bit = take(extra);
            }
            for (channel, value) in end.iter_mut().enumerate() {
                *value = match layout.bits(channel) {
                    0 => 255,
                    bits => widen(u32::from(*value) << extra | p_bit, bits + extra),
                };
            }
        }
        let anchors = block.anchor_bits();
        for (plane, bits) in block.stored_planes() {
            for (texel, index) in block.indices[plane].iter_mut().enumerate() {
                *index = take(bits - u32::from(anchors >> texel & 1)) as u8;
            }
        }
        Some(block)
    }

    fn variant_bits(&self) -> u32 {
        match self.mode {
            4 => 3,
            5 => 2,
            _ => self.layout().partition_bits,
        }
    }

    /// Each plane of indices and its width, in the order that they are stored.
    fn stored_planes(&self) -> impl Iterator<Item = (usize, u32)> + use<> {
        let first = usize::from(self.planes_are_swapped());
        let planes = [first, 1 - first].into_iter().zip(self.layout().index_bits);
        planes.filter(|&(_, bits)| bits > 0)
    }
}
