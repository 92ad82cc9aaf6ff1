//! The values that an endpoint can have, by ASTC's rules of unquantization.

/// A range of `base << bits` levels. A level's code is its digit in that base, above its plain bits.
pub(crate) struct Ladder {
    pub bits: u32,
    /// 1, or 3 for a trit, or 5 for a quint.
    pub base: u32,
    /// By code.
    pub values: [u8; 256],
    /// By value: the code of the nearest level, of the next below it and of the next above it.
    pub nearest: [u8; 256],
    pub below: [u8; 256],
    pub above: [u8; 256],
}

pub(crate) static LEVELS_12: Ladder = Ladder::new(2, 3);
pub(crate) static LEVELS_16: Ladder = Ladder::new(4, 1);
pub(crate) static LEVELS_32: Ladder = Ladder::new(5, 1);
pub(crate) static LEVELS_40: Ladder = Ladder::new(3, 5);
pub(crate) static LEVELS_48: Ladder = Ladder::new(4, 3);
pub(crate) static LEVELS_64: Ladder = Ladder::new(6, 1);
pub(crate) static LEVELS_160: Ladder = Ladder::new(5, 5);
pub(crate) static LEVELS_192: Ladder = Ladder::new(6, 3);
pub(crate) static LEVELS_256: Ladder = Ladder::new(8, 1);

impl Ladder {
    const fn new(bits: u32, base: u32) -> Self {
        let (mut values, mut codes) = ([0; 256], [None; 256]);
        let mut code = 0;
        while code < base << bits {
            let value = unquantize(code, bits, base);
            (values[code as usize], codes[value as usize]) = (value, Some(code as u8));
            code += 1;
        }
        // Every range has 0 and 255, so these searches end.
        let (mut nearest, mut below, mut above) = ([0; 256], [0; 256], [0; 256]);
        let mut value: usize = 0;
        while value < 256 {
            let (mut lower, mut upper) = (value.saturating_sub(1), value + (value < 255) as usize);
            while codes[lower].is_none() {
                lower -= 1;
            }
            while codes[upper].is_none() {
                upper += 1;
            }
            (below[value], above[value]) = (codes[lower].unwrap(), codes[upper].unwrap());
            nearest[value] = match codes[value] {
                Some(code) => code,
                None if value - lower <= upper - value => below[value],
                None => above[value],
            };
            value += 1;
        }
        Self { bits, base, values, nearest, below, above }
    }

    pub fn value(&self, code: u8) -> u8 {
        self.values[usize::from(code)]
    }

    /// The level that is nearest to `value`.
    pub fn snap(&self, value: f32) -> u8 {
        self.value(self.nearest[usize::from((value + 0.5) as u8)])
    }
}

const fn unquantize(code: u32, bits: u32, base: u32) -> u8 {
    if base == 1 {
        return (code << (8 - bits) | code >> (2 * bits - 8)) as u8;
    }
    // The lowest bit mirrors the value, and the others are spread over nine bits.
    let (digit, rest) = (code >> bits, (code & ((1 << bits) - 1)) >> 1);
    let mirror = if code & 1 == 1 { 511 } else { 0 };
    let (step, spread) = match bits {
        2 => (93, rest * 0b1_0001_0110),
        3 => (26, rest << 7 | rest << 1 | rest >> 1),
        4 => (22, rest << 6 | rest),
        5 => (6, rest << 5 | rest >> 3),
        _ => (5, rest << 4 | rest >> 4),
    };
    (mirror & 0x80 | ((digit * step + spread) ^ mirror) >> 2) as u8
}
