//! A block, and its 128 bits: the mode, the hints, the variant, the endpoints and the weights.

use crate::{
    Texels,
    modes::{Channels, MODES, Mode, ModeLayout, SOLID},
    patterns::subset_of,
};

#[derive(Clone)]
pub(crate) struct Block {
    pub mode: &'static Mode,
    /// The number of its pattern, or the channel of its second plane.
    pub variant: usize,
    /// By subset, end and channel: values on the mode's ladder.
    pub endpoints: [[[u8; 4]; 2]; 3],
    /// By plane and texel.
    pub indices: [[u8; 16]; 2],
}

/// What a transcoder should do for the formats that cannot express the block.
pub(crate) struct Hints {
    /// Whether BC1 may take the endpoints and the weights, and whether it may take the weights alone.
    pub bc1: [bool; 2],
    pub etc1: Etc1Hint,
    /// ETC2's alpha: the multiplier, above the number of the table.
    pub eac: u8,
}

#[derive(Clone, Copy)]
pub(crate) struct Etc1Hint {
    /// Whether the halves are the top and the bottom.
    pub flip: bool,
    pub differential: bool,
    /// For each half.
    pub tables: [usize; 2],
    pub bias: usize,
}

/// The whole ETC1 block for a solid colour.
#[derive(Clone, Copy, Default)]
pub(crate) struct SolidHint {
    pub differential: bool,
    pub table: u32,
    /// From the darkest modifier.
    pub selector: u32,
    pub base: [u32; 3],
}

/// Fields follow each other from the lowest bit.
#[derive(Default)]
struct Bits {
    bits: u128,
    len: u32,
}

impl Bits {
    fn put(&mut self, value: u32, len: u32) {
        self.bits |= u128::from(value) << self.len;
        self.len += len;
    }

    fn take(&mut self, len: u32) -> u32 {
        self.len += len;
        (self.bits >> (self.len - len)) as u32 & ((1 << len) - 1)
    }
}

fn starts_with(bits: u128, (code, len): (u32, u32)) -> bool {
    Bits { bits, len: 0 }.take(len) == code
}

pub(crate) fn pack_solid(color: [u8; 4], hint: SolidHint) -> [u8; 16] {
    let mut bits = Bits::default();
    bits.put(SOLID.0, SOLID.1);
    bits.put(u32::from_le_bytes(color), 32);
    bits.put(hint.differential.into(), 1);
    bits.put(hint.table, 3);
    bits.put(hint.selector, 2);
    hint.base.into_iter().for_each(|base| bits.put(base, 5));
    bits.bits.to_le_bytes()
}

pub(crate) fn solid_color(bits: u128) -> Option<[u8; 4]> {
    starts_with(bits, SOLID).then(|| ((bits >> SOLID.1) as u32).to_le_bytes())
}

/// How many of the trits or quints of endpoints are stored as one number.
fn bundle_len(base: u32) -> usize {
    if base == 3 { 5 } else { 3 }
}

fn bundle_bits(base: u32, digits: usize) -> u32 {
    u32::BITS - (base.pow(digits as u32) - 1).leading_zeros()
}

/// From 0 to 64: the index repeated to six bits, with the upper half moved up by one.
fn weight(index: u8, bits: u32) -> u32 {
    let six = (64 * u32::from(index) / ((1 << bits) - 1)).min(63);
    six + u32::from(six > 32)
}

impl Block {
    pub fn new(mode: &'static Mode, variant: usize) -> Self {
        Self { mode, variant, endpoints: [[[255; 4]; 2]; 3], indices: [[0; 16]; 2] }
    }

    pub fn pattern(&self) -> u32 {
        match self.mode.layout {
            ModeLayout::Subsets(patterns) => patterns[self.variant],
            _ => 0,
        }
    }

    pub fn plane_of(&self, channel: usize) -> usize {
        usize::from(self.mode.planes() == 2 && channel == self.variant)
    }

    /// The bits of a texel's index. The first of each subset is an anchor, whose top bit is left out.
    fn index_bits(&self) -> [u32; 16] {
        let (pattern, mut seen) = (self.pattern(), [false; 3]);
        std::array::from_fn(|texel| {
            let is_anchor = !std::mem::replace(&mut seen[subset_of(pattern, texel)], true);
            self.mode.weight_bits - u32::from(is_anchor)
        })
    }

    /// Turns around each line whose anchor has its top bit set. The texels stay as they are.
    pub fn clear_anchors(&mut self) {
        let (pattern, largest) = (self.pattern(), self.mode.largest_index());
        for (anchor, bits) in self.index_bits().into_iter().enumerate() {
            let subset = subset_of(pattern, anchor);
            for plane in 0..self.mode.planes() {
                if self.indices[plane][anchor] >> bits == 0 {
                    continue;
                }
                for texel in (0..16).filter(|&texel| subset_of(pattern, texel) == subset) {
                    self.indices[plane][texel] = largest - self.indices[plane][texel];
                }
                for channel in 0..4 {
                    if self.plane_of(channel) == plane {
                        let [low, high] = &mut self.endpoints[subset];
                        std::mem::swap(&mut low[channel], &mut high[channel]);
                    }
                }
            }
        }
    }

    /// The subset, the end and the channel of each stored endpoint, in their order.
    fn endpoint_places(&self) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let channels = self.mode.channels.stored();
        let of_subset = move |subset| {
            channels.iter().flat_map(move |&channel| [0, 1].map(|end| (subset, end, channel)))
        };
        (0..self.mode.subsets()).flat_map(of_subset)
    }

    pub fn pack(&self, hints: &Hints) -> u128 {
        let (mode, ladder, mut bits) = (self.mode, self.mode.ladder, Bits::default());
        bits.put(mode.code.0, mode.code.1);
        bits.put(hints.bc1[0].into(), 1);
        if mode.has_all_hints {
            bits.put(hints.bc1[1].into(), 1);
        }
        bits.put(hints.etc1.flip.into(), 1);
        bits.put(hints.etc1.differential.into(), 1);
        hints.etc1.tables.into_iter().for_each(|table| bits.put(table as u32, 3));
        if mode.has_all_hints {
            bits.put(hints.etc1.bias as u32, 5);
        }
        if mode.channels != Channels::Rgb {
            bits.put(hints.eac.into(), 8);
        }
        if mode.variant_bits() > 0 {
            bits.put(self.variant as u32, mode.variant_bits());
        }

        let (mut codes, mut count) = ([0; 18], 0);
        for (subset, end, channel) in self.endpoint_places() {
            codes[count] = ladder.nearest[usize::from(self.endpoints[subset][end][channel])].into();
            count += 1;
        }
        for bundle in codes[..count].chunks(bundle_len(ladder.base)) {
            let digits = bundle.iter().rev().map(|code: &u32| code >> ladder.bits);
            let number = digits.fold(0, |number, digit| number * ladder.base + digit);
            bits.put(number, bundle_bits(ladder.base, bundle.len()));
        }
        for code in &codes[..count] {
            bits.put(code & ((1 << ladder.bits) - 1), ladder.bits);
        }
        for (texel, len) in self.index_bits().into_iter().enumerate() {
            let planes = &self.indices[..mode.planes()];
            planes.iter().for_each(|indices| bits.put(indices[texel].into(), len));
        }
        bits.bits
    }

    pub fn unpack(bits: u128) -> Option<Self> {
        let mode = MODES.iter().find(|mode| starts_with(bits, mode.code))?;
        let hint_bits =
            9 + 6 * u32::from(mode.has_all_hints) + 8 * u32::from(mode.channels != Channels::Rgb);
        let (ladder, mut bits) = (mode.ladder, Bits { bits, len: mode.code.1 + hint_bits });
        let variant = bits.take(mode.variant_bits()) as usize;
        let mut block = match mode.layout {
            ModeLayout::Subsets(patterns) if variant >= patterns.len() => return None,
            ModeLayout::DualPlane if mode.channels == Channels::GreyAlpha => Self::new(mode, 3),
            _ => Self::new(mode, variant),
        };

        let mut digits = [0; 18];
        for bundle in digits[..block.endpoint_places().count()].chunks_mut(bundle_len(ladder.base))
        {
            let mut number = bits.take(bundle_bits(ladder.base, bundle.len()));
            for digit in bundle {
                (*digit, number) = (number % ladder.base, number / ladder.base);
            }
        }
        for ((subset, end, channel), digit) in block.endpoint_places().zip(digits) {
            let code = digit << ladder.bits | bits.take(ladder.bits);
            block.endpoints[subset][end][channel] = ladder.value(code as u8);
        }
        for (texel, len) in block.index_bits().into_iter().enumerate() {
            let planes = &mut block.indices[..mode.planes()];
            planes.iter_mut().for_each(|indices| indices[texel] = bits.take(len) as u8);
        }
        Some(block)
    }

    pub fn decode(&self) -> Texels {
        let (pattern, is_grey) = (self.pattern(), self.mode.channels == Channels::GreyAlpha);
        std::array::from_fn(|texel| {
            let [low, high] = self.endpoints[subset_of(pattern, texel)];
            let weights =
                [0, 1].map(|plane| weight(self.indices[plane][texel], self.mode.weight_bits));
            let [red, green, blue, alpha] = [0, 1, 2, 3].map(|channel| {
                // ASTC blends in 16 bits, and the top eight are kept.
                let weight = weights[self.plane_of(channel)];
                let blend =
                    u32::from(low[channel]) * (64 - weight) + u32::from(high[channel]) * weight;
                ((257 * blend + 32) >> 14) as u8
            });
            if is_grey { [red, red, red, alpha] } else { [red, green, blue, alpha] }
        })
    }
}
