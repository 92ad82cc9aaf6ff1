//! Reads a packet's bits, lowest first.

/// Every read fails once one has passed the end.
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// The next 32 bits, with zeros after the end.
    #[inline]
    pub fn peek(&self) -> u32 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        (word >> (self.position % 8)) as u32
    }

    #[inline]
    pub fn skip(&mut self, count: u32) -> Option<()> {
        self.position += count as usize;
        (self.position <= self.bytes.len() * 8).then_some(())
    }

    /// A number of up to 32 bits.
    pub fn read(&mut self, count: u32) -> Option<usize> {
        let number = u64::from(self.peek()) & ((1 << count) - 1);
        self.skip(count).map(|()| number as usize)
    }

    /// A number that must be below `limit`.
    pub fn index(&mut self, count: u32, limit: usize) -> Option<usize> {
        self.read(count).filter(|&index| index < limit)
    }

    pub fn flag(&mut self) -> Option<bool> {
        Some(self.read(1)? == 1)
    }

    /// A count of `count` bits that is stored less one, and then that many items.
    pub fn list<T>(
        &mut self,
        count: u32,
        mut read: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..=self.read(count)? {
            items.push(read(self)?);
        }
        Some(items)
    }
}

/// How many bits `number` needs: the specification's `ilog`.
pub(super) fn width(number: usize) -> u32 {
    usize::BITS - number.leading_zeros()
}
