//! The ways of dividing a block that both ASTC and BC7 have, in the specification's order.
//!
//! A pattern holds two bits for each texel, from the lowest: the number of its subset.

/// Two subsets in both formats.
#[rustfmt::skip]
pub(crate) const HALVES: [u32; 30] = [
    0x5050_5050, 0x4040_4040, 0x0101_0101, 0x5450_5040, 0x0515_1555, 0x5554_5450,
    0x0001_0515, 0x0105_1555, 0x5040_0000, 0x0000_0105, 0x5554_4000, 0x0115_5555,
    0x0000_0115, 0x0000_5555, 0x5555_5500, 0x0055_5555, 0x5555_1501, 0x4054_5555,
    0x0040_5054, 0x0000_4050, 0x1505_0100, 0x5054_5555, 0x1505_0501, 0x0040_4050,
    0x5054_5455, 0x1414_1414, 0x5500_0055, 0x1111_1111, 0x0055_0055, 0x0514_5041,
];

/// Three subsets in both.
#[rustfmt::skip]
pub(crate) const THIRDS: [u32; 11] = [
    0xA5A5_0000, 0xAA00_5555, 0xAA00_0055, 0x0000_AA55, 0x2525_2525, 0x9494_9494,
    0x5858_5858, 0x5656_0202, 0x9292_9292, 0x55AA_0055, 0xA050_50A0,
];

/// Two subsets in ASTC, which are three in BC7.
#[rustfmt::skip]
pub(crate) const MERGED_THIRDS: [u32; 19] = [
    0x0000_5500, 0x1010_1010, 0x0001_0505, 0x5050_4000, 0x5500_5555, 0x0404_0404,
    0x5555_5040, 0x5050_5054, 0x0550_0005, 0x0000_5454, 0x1515_0000, 0x0500_0005,
    0x0000_5054, 0x5555_4000, 0x1455_5555, 0x0105_0505, 0x0101_5555, 0x0105_1450,
    0x0000_5455,
];

pub(crate) fn subsets(pattern: u32) -> usize {
    2 + usize::from(pattern & 0xAAAA_AAAA != 0)
}

pub(crate) fn subset_of(pattern: u32, texel: usize) -> usize {
    (pattern >> (2 * texel) & 3) as usize
}
