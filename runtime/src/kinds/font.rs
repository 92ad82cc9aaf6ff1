//! Fonts.

use std::fmt;

use lodestone_formats::{Bytes, font};

use crate::{LoadContext, Result};

/// An OpenType font, for the overlay or for any other text library.
pub struct Font {
    descriptor: font::Font,
    file: Bytes,
    #[cfg(feature = "overlay")]
    pub(crate) tables: read_fonts::model::Font,
    /// Caches of layouts and glyphs go by this, so they follow a reload.
    #[cfg(feature = "overlay")]
    pub(crate) hash: lodestone_formats::BlobHash,
}

impl Font {
    /// Its names and its counts of glyphs and characters.
    pub fn descriptor(&self) -> &font::Font {
        &self.descriptor
    }

    /// A `.ttf` or `.otf` file. In an uncompressed, mapped build it is a slice of the mapping.
    pub fn file(&self) -> &Bytes {
        &self.file
    }

    /// Each character that it has, with the number of its glyph.
    #[cfg(feature = "overlay")]
    pub fn characters(&self) -> impl Iterator<Item = (char, u32)> {
        let mapped = self.tables.charmap().unicodes();
        mapped.filter_map(|(code, glyph)| Some((char::from_u32(code)?, glyph.to_u32())))
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let blob = cx.blob::<font::Font>()?;
        let file = font::Font::file(&blob)?;
        Ok(Self {
            #[cfg(feature = "overlay")]
            tables: open(&file)?,
            #[cfg(feature = "overlay")]
            hash: cx.hash(),
            descriptor: blob.deserialize()?,
            file,
        })
    }
}

#[cfg(feature = "overlay")]
fn open(file: &Bytes) -> Result<read_fonts::model::Font> {
    let shared: std::sync::Arc<dyn AsRef<[u8]> + Send + Sync> = std::sync::Arc::new(file.clone());
    let font = read_fonts::model::Font::new(shared, 0).filter(|font| font.units_per_em() > 0);
    font.ok_or_else(|| crate::Error::invalid("its OpenType file cannot be read"))
}

impl fmt::Debug for Font {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.descriptor.fmt(f)
    }
}
