//! Streams of bits, lowest first.

/// The zeros that end a stream, so that any of its bits can be read by one load of eight bytes.
pub(super) const PADDING: usize = 8;
/// The bits that give a number's length.
const LENGTH_BITS: u32 = 5;

#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    len: usize,
}

impl BitWriter {
    /// The number of bits.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Appends the low `width` bits of `value`, which are at most 56.
    pub fn put(&mut self, value: u64, width: u32) {
        let start = self.len / 8;
        self.bytes.resize(start + 8, 0);
        let word = u64::from(self.bytes[start]) | low_bits(value, width) << (self.len % 8);
        self.bytes[start..].copy_from_slice(&word.to_le_bytes());
        self.len += width as usize;
    }

    /// Appends a number below 2³¹: its length in bits, then all of those but the highest.
    pub fn put_number(&mut self, number: u32) {
        let len = u32::BITS - number.leading_zeros();
        self.put(len.into(), LENGTH_BITS);
        self.put(number.into(), len.saturating_sub(1));
    }

    /// Goes on to a whole byte, and returns its place.
    pub fn align(&mut self) -> usize {
        self.len = self.len.next_multiple_of(8);
        self.len / 8
    }

    pub fn finish(mut self) -> Vec<u8> {
        let end = self.align();
        self.bytes.resize(end + PADDING, 0);
        self.bytes
    }
}

/// Reads zeros beyond the end, so nothing that the bits say can take it out of bounds.
pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    pub position: u64,
}

impl<'a> BitReader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], first_byte: u32) -> Self {
        Self { bytes, position: u64::from(first_byte) * 8 }
    }

    /// At least 57 bits from `position` on.
    #[inline]
    pub fn word_at(&self, position: u64) -> u64 {
        let start = (position / 8) as usize;
        let word = self.bytes.get(start..start.wrapping_add(8)).and_then(<[u8]>::first_chunk);
        word.map_or(0, |&word| u64::from_le_bytes(word) >> (position % 8))
    }

    /// What [`BitWriter::put_number`] wrote.
    #[inline]
    pub fn take_number(&mut self) -> u32 {
        self.take_number_and_peek().0
    }

    /// The same, with at least 22 of the bits that follow it.
    #[inline]
    pub fn take_number_and_peek(&mut self) -> (u32, u64) {
        let word = self.word_at(self.position);
        let len = low_bits(word, LENGTH_BITS) as u32;
        let stored = len.saturating_sub(1);
        self.position += u64::from(LENGTH_BITS + stored);
        let word = word >> LENGTH_BITS;
        ((low_bits(word, stored) | 1 << len >> 1) as u32, word >> stored)
    }

    /// The place of the first byte that is untouched.
    pub fn next_byte(&self) -> u64 {
        self.position.div_ceil(8)
    }
}

#[inline]
pub(super) fn low_bits(word: u64, width: u32) -> u64 {
    word & ((1 << width) - 1)
}
