//! The language in which a patch edits an index.
//!
//! Steps walk the base's assets in the order of names, and an asset's *rank* is its place in that
//! order. Numbers are LEB128; a *jump* is the zigzagged distance from the last jump of its sort, so
//! that runs repeat and compress away.
//!
//! ```text
//! step  = KEEP count | DROP count | REPLACE asset | ADD asset name
//! asset = kind[16] blob edge* END
//! blob  = OWN | BASE jump-to-a-rank | EARLIER blobs-back | SMALL len
//!       | PACKED hash[32] len stored-len codec pack gap
//! edge  = KEEP count | DROP count | ADD jump-to-a-new-rank streamed
//! name  = AFTER shared-len text | RENAMED cut-len text
//! ```
//!
//! `AFTER` puts the start of the last added name before the text. `RENAMED` follows a `BASE` blob, and
//! puts the end of that asset's name after the text, so a moved folder costs next to nothing.

use crate::FormatError;

pub const END: u8 = 0;
pub const KEEP: u8 = 1;
pub const DROP: u8 = 2;
pub const REPLACE: u8 = 3;
pub const ADD: u8 = 4;
pub const OWN: u8 = 5;
pub const BASE: u8 = 6;
pub const EARLIER: u8 = 7;
pub const SMALL: u8 = 8;
pub const PACKED: u8 = 9;
pub const AFTER: u8 = 10;
pub const RENAMED: u8 = 11;

#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    /// A `KEEP` or `DROP` that may still grow.
    run: Option<(u8, u64)>,
}

impl Writer {
    /// Keeps or drops one more item.
    pub fn run(&mut self, word: u8) {
        match &mut self.run {
            Some((last, count)) if *last == word => *count += 1,
            _ => {
                self.end_run();
                self.run = Some((word, 1));
            }
        }
    }

    pub fn word(&mut self, word: u8) -> &mut Self {
        self.end_run();
        self.bytes(&[word])
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn number(&mut self, mut number: u64) -> &mut Self {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes(&[number as u8])
    }

    pub fn jump(&mut self, last: &mut u32, to: u32) -> &mut Self {
        let distance = i64::from(to) - i64::from(std::mem::replace(last, to));
        self.number(((distance << 1) ^ (distance >> 63)) as u64)
    }

    pub fn text(&mut self, text: &[u8]) -> &mut Self {
        self.number(text.len() as u64).bytes(text)
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_run();
        self.bytes
    }

    fn end_run(&mut self) {
        if let Some((word, count)) = self.run.take() {
            self.bytes(&[word]).number(count);
        }
    }
}

pub(super) use crate::cursor::Cursor as Reader;

impl<'a> Reader<'a> {
    pub fn word(&mut self) -> Result<u8, FormatError> {
        Ok(self.bytes(1)?[0])
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T, FormatError> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.word()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return T::try_from(number).map_err(|_| invalid());
            }
        }
        Err(invalid())
    }

    pub fn jump(&mut self, last: &mut u32) -> Result<u32, FormatError> {
        let zigzag: u64 = self.number()?;
        let distance = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
        *last = u32::try_from(distance.saturating_add((*last).into())).map_err(|_| invalid())?;
        Ok(*last)
    }

    pub fn text(&mut self) -> Result<&'a [u8], FormatError> {
        let len = self.number()?;
        self.bytes(len)
    }
}

pub fn invalid() -> FormatError {
    FormatError::damaged("its steps do not fit its base")
}
