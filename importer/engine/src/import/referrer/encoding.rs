//! Takes a file to UTF-8 and back, so that a rewritten file is saved as it was.

use crate::{
    Result,
    files::{Content, text},
};

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    /// UTF-8, a legacy code page or binary data, whose bytes all stay as they are.
    Unmarked,
    MarkedUtf8,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn decode(file: &Content) -> Result<(Self, Content)> {
        let utf16 = match **file {
            [0xef, 0xbb, 0xbf, ..] => return Ok((Self::MarkedUtf8, file.slice(3..))),
            [0xff, 0xfe, ..] => Self::Utf16Le,
            [0xfe, 0xff, ..] => Self::Utf16Be,
            _ => return Ok((Self::Unmarked, file.clone())),
        };
        Ok((utf16, text::decode(file)?.into_owned().into_bytes().into()))
    }

    pub fn encode(self, text: Vec<u8>) -> Vec<u8> {
        let to_bytes = match self {
            Self::Unmarked => return text,
            Self::MarkedUtf8 => return ["\u{feff}".as_bytes(), &text].concat(),
            Self::Utf16Le => u16::to_le_bytes,
            Self::Utf16Be => u16::to_be_bytes,
        };
        format!("\u{feff}{}", String::from_utf8_lossy(&text))
            .encode_utf16()
            .flat_map(to_bytes)
            .collect()
    }
}
