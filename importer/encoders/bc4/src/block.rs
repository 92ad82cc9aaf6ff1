//! What a block's bits stand for.

use fearless_simd::{i16x16, prelude::*, u8x32, u16x16, u64x4};

/// Levels are counted in 35ths, in which those of both ramps are whole.
pub(crate) const UNIT: i16 = 35;

/// The level of each index above the second endpoint on the ramp of eight, in sevenths of the span.
const SEVENTHS: [i16; 8] = [7, 0, 6, 5, 4, 3, 2, 1];

/// The level of each index above the first endpoint on the ramp of six, in fifths of the span.
const FIFTHS: [i16; 8] = [0, 5, 1, 2, 3, 4, 0, 0];

#[inline(always)]
pub(crate) fn has_eight_levels(block: &[u8; 8]) -> bool {
    block[0] > block[1]
}

/// The level of each index, in [`UNIT`]s.
#[inline(always)]
pub(crate) fn ramp(block: &[u8; 8]) -> [i16; 8] {
    let [first, second] = [i16::from(block[0]), i16::from(block[1])];
    let mut ramp = [0; 8];
    if has_eight_levels(block) {
        for (level, sevenths) in ramp.iter_mut().zip(SEVENTHS) {
            *level = UNIT * second + 5 * (first - second) * sevenths;
        }
    } else {
        for (level, fifths) in ramp.iter_mut().zip(FIFTHS) {
            *level = UNIT * first + 7 * (second - first) * fifths;
        }
        [ramp[6], ramp[7]] = [0, 255 * UNIT];
    }
    ramp
}

/// Each texel's level, in [`UNIT`]s.
#[inline(always)]
pub(crate) fn levels<S: Simd>(simd: S, block: &[u8; 8]) -> i16x16<S> {
    look_up(simd, block, ramp(block))
}

/// Each texel's place on the ramp of eight, from 0 at the lower endpoint to 7.
#[inline(always)]
pub(crate) fn places<S: Simd>(simd: S, block: &[u8; 8]) -> i16x16<S> {
    look_up(simd, block, SEVENTHS)
}

/// The entry of `table` for each texel's index.
#[inline(always)]
fn look_up<S: Simd>(simd: S, block: &[u8; 8], table: [i16; 8]) -> i16x16<S> {
    // For each texel, the two bytes that hold its index, and the factor that moves it to their top.
    let (bytes, factors) = const {
        let (mut bytes, mut factors, mut texel) = ([0; 32], [0; 16], 0);
        while texel < 16 {
            let bit = 16 + 3 * texel;
            (bytes[2 * texel], bytes[2 * texel + 1]) = (bit as u8 / 8, bit as u8 / 8 + 1);
            factors[texel] = 1 << (13 - bit % 8);
            texel += 1;
        }
        (bytes, factors)
    };
    let copies: u16x16<S> = u64x4::splat(simd, u64::from_le_bytes(*block)).bitcast();
    let pairs = copies.swizzle_dyn_within_blocks(u8x32::simd_from(simd, bytes));
    let indices = (pairs * u16x16::simd_from(simd, factors)) >> 13;
    let table = i16x16::block_splat(table.simd_into(simd));
    table.swizzle_dyn_within_blocks((indices * 0x0202 + 0x0100).to_bytes())
}
