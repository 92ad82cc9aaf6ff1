//! Codebooks: Huffman codes for numbers and for vectors. Section 3 of the specification.

use super::bits::{Bits, width};

/// Codewords of up to this length are found in one step.
const SHORT_BITS: u32 = 8;

pub(super) struct Codebook {
    pub dimensions: usize,
    /// The numbers of the entries that have a codeword. A *symbol* is a place in this list.
    entries: Vec<u32>,
    /// A vector for each symbol, if the book has any.
    vectors: Vec<f32>,
    /// In order: each codeword from the top bit down, its symbol (24 bits) and its length (8).
    codewords: Vec<u64>,
    /// The symbol and the length for each value of the next bits, or 0 if the codeword is longer.
    short: Vec<u32>,
}

impl Codebook {
    /// `budget` is how many entries and floats all books may still have. A few bits can ask for billions.
    pub fn read(bits: &mut Bits<'_>, budget: &mut usize) -> Option<Self> {
        if bits.read(24)? != 0x56_4342 {
            return None;
        }
        let (dimensions, count) = (bits.read(16)?, bits.read(24)?);
        *budget = budget.checked_sub(count)?;
        let mut book = Self {
            dimensions,
            entries: Vec::new(),
            vectors: Vec::new(),
            codewords: Vec::new(),
            short: vec![0; 1 << SHORT_BITS],
        };
        book.assign_codewords(&read_lengths(bits, count)?)?;
        match bits.read(4)? {
            0 => {}
            kind @ (1 | 2) if dimensions > 0 => {
                *budget = budget.checked_sub(book.entries.len().checked_mul(dimensions)?)?;
                book.read_vectors(bits, count, kind == 1)?;
            }
            _ => return None,
        }
        Some(book)
    }

    /// Each entry in turn gets the lowest codeword of its length that is free.
    fn assign_codewords(&mut self, lengths: &[u8]) -> Option<()> {
        // At most one subtree is free at each depth, and the deeper ones come first.
        let mut free = [None; 33];
        free[0] = Some(0u32);
        for (entry, &length) in (0..).zip(lengths).filter(|&(_, &length)| length > 0) {
            let length = usize::from(length);
            let depth = (0..=length).rev().find(|&depth| free[depth].is_some())?;
            let codeword = free[depth].take()?;
            for (below, sibling) in (depth + 1..).zip(&mut free[depth + 1..=length]) {
                *sibling = Some(codeword | 1 << (32 - below));
            }

            let meaning = (self.entries.len() << 8 | length) as u32;
            self.entries.push(entry);
            self.codewords.push(u64::from(codeword) << 32 | u64::from(meaning));
            if length <= SHORT_BITS as usize {
                let places = self.short[codeword.reverse_bits() as usize..].iter_mut();
                places.step_by(1 << length).for_each(|place| *place = meaning);
            }
        }
        self.codewords.sort_unstable();
        Some(())
    }

    /// In a lattice, the digits of an entry's number choose its values from one short list.
    fn read_vectors(&mut self, bits: &mut Bits<'_>, count: usize, is_lattice: bool) -> Option<()> {
        let (least, step) = (float(bits.read(32)?), float(bits.read(32)?));
        let (value_bits, is_cumulative) = (bits.read(4)? as u32 + 1, bits.flag()?);
        let dimensions = self.dimensions;
        let value_count = if is_lattice {
            let fits =
                |side: &usize| side.checked_pow(dimensions as u32).is_some_and(|n| n <= count);
            (1..).take_while(fits).count()
        } else {
            count.checked_mul(dimensions)?
        };
        let mut values = Vec::new();
        for _ in 0..value_count {
            values.push(bits.read(value_bits)? as f32 * step + least);
        }

        for &entry in &self.entries {
            let (mut digits, mut before) = (entry as usize, 0.0);
            for dimension in 0..dimensions {
                let in_list = entry as usize * dimensions + dimension;
                let value =
                    values[if is_lattice { digits % value_count } else { in_list }] + before;
                self.vectors.push(value);
                digits /= value_count;
                before = if is_cumulative { value } else { 0.0 };
            }
        }
        Some(())
    }

    pub fn has_vectors(&self) -> bool {
        self.dimensions > 0 && self.vectors.len() / self.dimensions == self.entries.len()
    }

    #[inline]
    fn symbol(&self, bits: &mut Bits<'_>) -> Option<usize> {
        let next = bits.peek();
        let mut meaning = self.short[next as usize % (1 << SHORT_BITS)];
        if meaning == 0 {
            let from_top = u64::from(next.reverse_bits());
            let after = self.codewords.partition_point(|codeword| codeword >> 32 <= from_top);
            meaning = *self.codewords[..after].last()? as u32;
        }
        bits.skip(meaning & 0xFF).map(|()| meaning as usize >> 8)
    }

    pub fn number(&self, bits: &mut Bits<'_>) -> Option<usize> {
        self.symbol(bits).map(|symbol| self.entries[symbol] as usize)
    }

    /// The book must [have vectors](Self::has_vectors).
    #[inline]
    pub fn vector(&self, bits: &mut Bits<'_>) -> Option<&[f32]> {
        self.symbol(bits).map(|symbol| &self.vectors[symbol * self.dimensions..][..self.dimensions])
    }
}

/// The length of each entry's codeword, which is 0 for one that is not used.
fn read_lengths(bits: &mut Bits<'_>, count: usize) -> Option<Vec<u8>> {
    let mut lengths = Vec::new();
    let is_ordered = bits.flag()?;
    if is_ordered {
        let mut length = bits.read(5)? as u8 + 1;
        while lengths.len() < count {
            let left = count - lengths.len();
            let run = bits.index(width(left), left + 1).filter(|_| length <= 32)?;
            lengths.resize(lengths.len() + run, length);
            length += 1;
        }
    } else {
        let is_sparse = bits.flag()?;
        for _ in 0..count {
            let is_used = !is_sparse || bits.flag()?;
            lengths.push(if is_used { bits.read(5)? as u8 + 1 } else { 0 });
        }
    }
    Some(lengths)
}

/// Vorbis's own float: a sign, 10 bits of exponent and 21 of mantissa.
fn float(bits: usize) -> f32 {
    let (sign, exponent, mantissa) =
        (bits as u64 >> 31, (bits as u64 >> 21) & 0x3FF, bits & 0x1F_FFFF);
    let scale = f64::from_bits(sign << 63 | (exponent + 1023 - 788) << 52);
    (mantissa as f64 * scale) as f32
}
