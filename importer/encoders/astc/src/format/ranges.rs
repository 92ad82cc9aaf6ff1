//! The ranges that weights and endpoints are stored in, and the integer sequences that hold them.

use std::sync::LazyLock;

/// The integers below `digits << bits`. `digits` is 1, or 3 for a *trit*, or 5 for a *quint*.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    digits: u32,
    bits: u32,
}

/// Every range, from 2 levels to 256. Weights have the first twelve, and endpoints all from
/// [`FIRST_ENDPOINT_RANGE`].
#[rustfmt::skip]
pub(crate) const RANGES: [Range; 21] = {
    const fn range(levels: u32) -> Range {
        Range { digits: levels >> levels.trailing_zeros(), bits: levels.trailing_zeros() }
    }
    [
        range(2), range(3), range(4), range(5), range(6), range(8), range(10), range(12), range(16),
        range(20), range(24), range(32), range(40), range(48), range(64), range(80), range(96),
        range(128), range(160), range(192), range(256),
    ]
};

pub(crate) const WEIGHT_RANGES: usize = 12;
pub(crate) const FIRST_ENDPOINT_RANGE: usize = 4;

/// For each range, the code of each weight from 0 to 64 that it has.
pub(crate) static WEIGHT_CODES: LazyLock<Vec<[u8; 256]>> = LazyLock::new(|| {
    RANGES[..WEIGHT_RANGES].iter().map(|range| range.codes(Range::weight)).collect()
});

/// For each range from [`FIRST_ENDPOINT_RANGE`], the code of each endpoint value that it has.
pub(crate) static ENDPOINT_CODES: LazyLock<Vec<[u8; 256]>> = LazyLock::new(|| {
    RANGES[FIRST_ENDPOINT_RANGE..].iter().map(|range| range.codes(Range::endpoint)).collect()
});

impl Range {
    pub fn levels(self) -> u32 {
        self.digits << self.bits
    }

    /// The bits of a sequence of `count` integers.
    pub fn sequence_len(self, count: usize) -> u32 {
        let count = count as u32;
        count * self.bits
            + match self.digits {
                3 => (8 * count).div_ceil(5),
                5 => (7 * count).div_ceil(3),
                _ => 0,
            }
    }

    /// The integer sequence of `values`, each of which `codes` turns into an integer of this range.
    pub fn sequence(self, values: &[u8], codes: &[u8; 256]) -> u128 {
        match self.digits {
            3 => self.interleave(values, codes, &TRITS, [2, 2, 1, 2, 1]),
            5 => self.interleave(values, codes, &QUINTS, [3, 2, 2]),
            _ => self.interleave(values, codes, &[0], [0; 8]),
        }
    }

    /// The digits of each `N` integers are packed together, and those bits are then dealt out:
    /// `shares[i]` of them follow the plain bits of integer `i`.
    #[inline(always)]
    fn interleave<const N: usize>(
        self,
        values: &[u8],
        codes: &[u8; 256],
        packings: &[u8],
        shares: [u32; N],
    ) -> u128 {
        let (mut sequence, mut start) = (0, 0);
        for values in values.chunks(N) {
            let mut group = [0; N];
            for (code, &value) in group.iter_mut().zip(values) {
                *code = u32::from(codes[usize::from(value)]);
            }
            let digits = group.iter().rfold(0, |sum, code| sum * self.digits + (code >> self.bits));
            let mut packed = u32::from(packings[digits as usize]);
            let (mut word, mut len) = (0, 0);
            for (code, share) in group.into_iter().zip(shares) {
                word |= u64::from(low(code, self.bits) | low(packed, share) << self.bits) << len;
                packed >>= share;
                len += self.bits + share;
            }
            sequence |= u128::from(word) << start;
            start += len;
        }
        sequence
    }

    /// The weight, from 0 to 64, that a code stands for.
    pub fn weight(self, code: u32) -> u32 {
        let high = low(code, self.bits) >> 1;
        let value = match (self.digits, self.bits) {
            (1, _) => self.replicate(code, 6),
            (_, 0) => return code * 64 / (self.digits - 1),
            (3, 1) => self.unscramble(code, 6, 0, 50),
            (5, 1) => self.unscramble(code, 6, 0, 28),
            (3, 2) => self.unscramble(code, 6, high * 0b100_0101, 23),
            (5, 2) => self.unscramble(code, 6, high * 0b100_0010, 13),
            _ => self.unscramble(code, 6, high << 5 | high, 11),
        };
        value + u32::from(value > 32)
    }

    /// The endpoint value, from 0 to 255, that a code stands for.
    pub fn endpoint(self, code: u32) -> u32 {
        let high = low(code, self.bits) >> 1;
        let (base, stride) = match (self.digits, self.bits) {
            (1, _) => return self.replicate(code, 8),
            (3, 1) => (0, 204),
            (5, 1) => (0, 113),
            (3, 2) => (high * 0b1_0001_0110, 93),
            (5, 2) => (high * 0b1_0000_1100, 54),
            (3, 3) => (high << 7 | high << 2 | high, 44),
            (5, 3) => (high << 7 | high << 1 | high >> 1, 26),
            (3, 4) => (high << 6 | high, 22),
            (5, 4) => (high << 6 | high >> 1, 13),
            (3, 5) => (high << 5 | high >> 2, 11),
            (5, 5) => (high << 5 | high >> 3, 6),
            _ => (high << 4 | high >> 4, 5),
        };
        self.unscramble(code, 8, base, stride)
    }

    /// Widens a code to `width` bits by repeating it.
    fn replicate(self, code: u32, width: u32) -> u32 {
        let copies = width.div_ceil(self.bits);
        (0..copies).fold(0, |wide, _| wide << self.bits | code) >> (copies * self.bits - width)
    }

    /// Widens a code with a trit or a quint to `width` bits. Its lowest bit mirrors the value into
    /// the upper half. The specification calls `base` B and `stride` C.
    fn unscramble(self, code: u32, width: u32, base: u32, stride: u32) -> u32 {
        let value = ((code >> self.bits) * stride + base) >> 2;
        if code & 1 == 0 { value } else { (1 << width) - 1 - value }
    }

    fn codes(self, value: fn(Self, u32) -> u32) -> [u8; 256] {
        let mut codes = [0; 256];
        for code in 0..self.levels() {
            codes[value(self, code) as usize] = code as u8;
        }
        codes
    }
}

fn low(value: u32, bits: u32) -> u32 {
    value & ((1 << bits) - 1)
}

/// The bits from `high` down to `low`.
const fn field(value: usize, high: u32, low: u32) -> usize {
    value >> low & ((2 << (high - low)) - 1)
}

/// The eight bits of five trits, by their number in base 3. The specification only says how to
/// unpack them, so this unpacks every byte. Of two that are alike it keeps the smaller, since a
/// sequence that ends early drops the high bits.
const TRITS: [u8; 243] = {
    let (mut table, mut packed) = ([0; 243], 256);
    while packed > 0 {
        packed -= 1;
        let (rest, t3, t4) = match (field(packed, 4, 2), field(packed, 6, 5)) {
            (7, _) => (field(packed, 7, 5) << 2 | field(packed, 1, 0), 2, 2),
            (_, 3) => (field(packed, 4, 0), packed >> 7, 2),
            (_, t3) => (field(packed, 4, 0), t3, packed >> 7),
        };
        let (t0, t1, t2) = match (field(rest, 1, 0), field(rest, 3, 2)) {
            (3, 3) => (2, rest >> 4, 2),
            (3, t0) => (t0, rest >> 4, 2),
            (t0, 3) => (t0, 2, 2),
            (t0, t1) => (t0, t1, rest >> 4),
        };
        table[t0 + 3 * t1 + 9 * t2 + 27 * t3 + 81 * t4] = packed as u8;
    }
    table
};

/// The seven bits of three quints, by their number in base 5, found as for [`TRITS`].
const QUINTS: [u8; 125] = {
    let (mut table, mut packed) = ([0; 125], 128);
    while packed > 0 {
        packed -= 1;
        let (middle, top) = (field(packed, 4, 3), field(packed, 6, 5));
        let (first, second, q2) = match (field(packed, 2, 0), top) {
            (6, 0) => (5, 4, middle),
            (7, 0) => (5, 4, 4),
            (6 | 7, _) => ((3 - top) << 1 | packed & 1, middle, 4),
            (first, _) => (first, middle, top),
        };
        let (q0, q1) = if first == 5 { (second, 4) } else { (first, second) };
        table[q0 + 5 * q1 + 25 * q2] = packed as u8;
    }
    table
};
