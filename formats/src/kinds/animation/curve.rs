//! One component of a track over one segment: whole numbers, of which any two neighbours can be read
//! without the others.
//!
//! Every fourth key is an *anchor*, stored above the segment's least, in the bits that their range needs. That
//! is the range reduction of Nicholas Frechette's Animation Compression Library. The three keys of the *block*
//! between two anchors are predicted: the middle one by a line, and those at its sides by the parabola through
//! it. Only the differences are stored, at the block's own bit rate, so a hold or a smooth stretch is nearly free.

use super::bits::{BitReader, BitWriter, low_bits};

const BLOCK_INTERVALS: usize = 4;
/// The intervals between keys in a whole segment. The rates of its blocks can be read by one load.
pub(super) const SEGMENT_INTERVALS: usize = 14 * BLOCK_INTERVALS;
/// No key is further from zero, so that two anchors or two differences can be read by one load.
pub(super) const MAX_KEY: i32 = 1 << 23;

const RATE_BITS: u32 = 4;
const MAX_RATE: u32 = (1 << RATE_BITS) - 1;
const RATE_UNIT_BITS: u32 = 2;
const ANCHOR_WIDTH_BITS: u32 = 5;
/// A line predicts worse than a parabola, so a block's middle has this many more bits than its sides.
const MIDDLE_EXTRA_BITS: u32 = 2;

/// Appends the keys of one segment, which are at least one.
pub(super) fn write(bits: &mut BitWriter, keys: &[i32]) {
    if keys.iter().all(|&key| key == keys[0]) {
        bits.put_number(zigzag(keys[0]));
        if keys.len() > 1 {
            bits.put(0, RATE_UNIT_BITS);
        }
        return;
    }
    let blocks = (0..keys.len() - 1).step_by(BLOCK_INTERVALS);
    let blocks: Vec<Block> = blocks.map(|first| Block::of(&keys[first..])).collect();
    let anchors = || blocks.iter().map(|block| block.ends[1]).chain([blocks[0].ends[0]]);
    let least = anchors().fold(i32::MAX, i32::min);
    let anchor_width = bit_len(anchors().fold(least, i32::max) - least);
    // Rates count bits, or pairs of bits if that does not reach.
    let widest = blocks.iter().map(Block::width).fold(1, u32::max);
    let unit = widest.div_ceil(MAX_RATE);

    bits.put_number(zigzag(least));
    bits.put(unit.into(), RATE_UNIT_BITS);
    bits.put(anchor_width.into(), ANCHOR_WIDTH_BITS);
    for block in &blocks {
        bits.put(block.width().div_ceil(unit).into(), RATE_BITS);
    }
    bits.put((blocks[0].ends[0] - least) as u64, anchor_width);
    for block in &blocks {
        bits.put((block.ends[1] - least) as u64, anchor_width);
    }
    for block in &blocks {
        let width = block.width().next_multiple_of(unit);
        bits.put(block.sides[0] as u64, width);
        bits.put(block.middle as u64, width + MIDDLE_EXTRA_BITS);
        bits.put(block.sides[1] as u64, width);
    }
}

/// The keys at both ends of `interval`, in a segment of one or more `intervals`. It leaves `bits` after the curve.
#[inline(always)]
pub(super) fn read(bits: &mut BitReader<'_>, intervals: usize, interval: usize) -> [i32; 2] {
    let (least, word) = bits.take_number_and_peek();
    let (least, unit) = (unzigzag(least), low_bits(word, RATE_UNIT_BITS) as u32);
    bits.position += u64::from(RATE_UNIT_BITS);
    if unit == 0 {
        return [least; 2];
    }
    let blocks = intervals.div_ceil(BLOCK_INTERVALS) as u32;
    let (block, key) = ((interval / BLOCK_INTERVALS) as u32, (interval % BLOCK_INTERVALS) as u32);
    let anchor_width = low_bits(word >> RATE_UNIT_BITS, ANCHOR_WIDTH_BITS) as u32;
    let first_rate = bits.position + u64::from(ANCHOR_WIDTH_BITS);
    let rates = bits.word_at(first_rate);
    let anchors = first_rate + u64::from(RATE_BITS * blocks);
    let differences = anchors + u64::from((blocks + 1) * anchor_width);
    let block_start = |block: u32| {
        let widths = sum_of_nibbles(low_bits(rates, RATE_BITS * block)) * unit;
        differences + u64::from(3 * widths + MIDDLE_EXTRA_BITS * block)
    };
    bits.position = block_start(blocks);

    let word = bits.word_at(anchors + u64::from(block * anchor_width));
    let ends = [word, word >> anchor_width].map(|word| low_bits(word, anchor_width) as i32);
    // Any two neighbours need the middle and one side, and those lie together.
    let width = low_bits(rates >> (RATE_BITS * block), RATE_BITS) as u32 * unit;
    let (is_late, middle_width) = (key >= 2, width + MIDDLE_EXTRA_BITS);
    let word = bits.word_at(block_start(block) + u64::from(if is_late { width } else { 0 }));
    let [middle, side] = if is_late { [word, word >> middle_width] } else { [word >> width, word] };
    let (middle, side) = (signed(middle, middle_width), signed(side, width));
    [key, key + 1].map(|key| {
        let side = if key % 2 == 1 { side } else { 0 };
        least.wrapping_add(predict(ends, middle, key as i32)).wrapping_add(side)
    })
}

/// The key of a curve that has only one.
#[inline(always)]
pub(super) fn read_only_key(bits: &mut BitReader<'_>) -> i32 {
    unzigzag(bits.take_number())
}

/// Five keys, as two anchors and the differences from what those predict.
struct Block {
    ends: [i32; 2],
    middle: i32,
    sides: [i32; 2],
}

impl Block {
    /// From the first five of `keys`. If there are fewer, they go on in a line.
    fn of(keys: &[i32]) -> Self {
        let last = BLOCK_INTERVALS.min(keys.len() - 1);
        let (first, rise) = (keys[0], keys[last] - keys[0]);
        let at = |key: usize| match keys.get(key) {
            Some(&value) => value,
            None => first + rise * key as i32 / last as i32,
        };
        let ends = [first, at(BLOCK_INTERVALS)];
        let middle = at(2) - predict(ends, 0, 2);
        let side =
            |key: usize| if key > last { 0 } else { at(key) - predict(ends, middle, key as i32) };
        Self { ends, middle, sides: [side(1), side(3)] }
    }

    /// The bits that each side gets.
    fn width(&self) -> u32 {
        let needs = |value: i32| if value == 0 { 0 } else { bit_len(value ^ value >> 31) + 1 };
        let for_middle = needs(self.middle).saturating_sub(MIDDLE_EXTRA_BITS);
        for_middle.max(needs(self.sides[0])).max(needs(self.sides[1]))
    }
}

/// Key 0 to 4 of the parabola that passes `middle` above the line between `ends`. Only damage makes it wrap.
#[inline]
fn predict([start, end]: [i32; 2], middle: i32, key: i32) -> i32 {
    let slope = end.wrapping_sub(start).wrapping_add(middle.wrapping_mul(4 - key));
    start.wrapping_add(slope.wrapping_mul(key).wrapping_add(2) >> 2)
}

#[inline]
fn sum_of_nibbles(nibbles: u64) -> u32 {
    const BYTES: u64 = u64::MAX / 0xFF;
    let pairs = (nibbles & (BYTES * 0xF)) + (nibbles >> 4 & (BYTES * 0xF));
    (pairs.wrapping_mul(BYTES) >> 56) as u32
}

/// The low `width` bits as a number in two's complement.
#[inline]
fn signed(word: u64, width: u32) -> i32 {
    let sign = 1 << width >> 1;
    (low_bits(word, width) ^ sign).wrapping_sub(sign) as i32
}

fn bit_len(value: i32) -> u32 {
    i32::BITS - value.leading_zeros()
}

fn zigzag(value: i32) -> u32 {
    (value << 1 ^ value >> 31) as u32
}

#[inline]
fn unzigzag(number: u32) -> i32 {
    (number >> 1) as i32 ^ -((number & 1) as i32)
}
