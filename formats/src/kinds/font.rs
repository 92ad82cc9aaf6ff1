//! A font: one OpenType file, validated and perhaps subset, with what tools show of it.

use bytes::Bytes;
use rkyv::{Archive, Deserialize, Serialize};

use crate::{Blob, BlobWriter, Descriptor, FormatError, Kind, Span};

/// Describes a cooked font.
#[derive(Clone, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Font {
    /// The family that its designer named, such as `Noto Sans`.
    pub family: String,
    /// Its style within the family, such as `Bold Italic`.
    pub style: String,
    /// How many glyphs it has.
    pub glyphs: u32,
    /// How many characters it maps to them.
    pub characters: u32,
    /// How many glyphs its source had.
    pub source_glyphs: u32,
    /// If its outlines are made of square pixels, their side in the font's units.
    pub pixel_side: Option<u16>,
    /// A `.ttf` or `.otf` file with one face.
    pub file: Span,
}

impl Descriptor for Font {
    const KIND: Kind = Kind::FONT;
    const VERSION: u32 = 1;
}

impl Font {
    /// The blob that holds this description and `file`.
    pub fn to_blob(mut self, file: &[u8]) -> Result<Vec<u8>, FormatError> {
        let mut blob = BlobWriter::new();
        self.file = blob.push(file);
        blob.finish(&self)
    }

    /// The OpenType file in `blob`, which is not copied.
    pub fn file(blob: &Blob<Self>) -> Result<Bytes, FormatError> {
        blob.share(blob.descriptor().file)
    }
}
