//! A font at one size, and at one place on its axes.

use std::hash::{DefaultHasher, Hash, Hasher};

use glam::Vec2;
use read_fonts::{
    model,
    types::{GlyphId, Tag},
};

use crate::Font;

/// Larger text is drawn at this size.
const MAX_SIZE: f32 = 16384.0;

pub(crate) struct Face {
    pub font: model::Font,
    /// The same for faces whose glyphs look alike.
    pub key: u64,
    /// The pixels in an em.
    pub size: f32,
    /// Whether its glyphs are made of pixels, and so lie only on whole ones.
    pub is_pixelated: bool,
}

/// A glyph of a line, in pixels. Lines list them from left to right.
pub(super) struct ShapedGlyph {
    /// Its place among the text's faces.
    pub face: usize,
    pub glyph: GlyphId,
    /// Where its characters start in the paragraph.
    pub cluster: usize,
    pub advance: f32,
    /// From the pen, with Y down.
    pub offset: Vec2,
}

impl Face {
    /// `None` if `size` is not above zero.
    pub fn new(font: &Font, size: f32, variations: &[([u8; 4], f32)]) -> Option<Self> {
        let size = (size > 0.0).then(|| size.min(MAX_SIZE))?;
        let mut instance = font.tables.clone();
        if !variations.is_empty() {
            let axes = variations.iter().map(|(axis, value)| (Tag::new(axis), *value));
            instance = instance.instance_builder().variations(axes).build();
        }
        let whole = pixel_sizes(font).filter(|own| size >= 0.75 * own);
        let whole = whole.map(|own| own * (size / own - 0.5).ceil());
        let whole = whole.min_by(|a, b| (a - size).abs().total_cmp(&(b - size).abs()));
        let size = whole.unwrap_or(size);

        let mut hasher = DefaultHasher::new();
        (font.hash, size.to_bits(), instance.normalized_coords()).hash(&mut hasher);
        Some(Self { font: instance, key: hasher.finish(), size, is_pixelated: whole.is_some() })
    }

    /// The pixels in one of the font's units.
    pub fn scale(&self) -> f32 {
        self.size / f32::from(self.font.units_per_em())
    }

    pub fn glyph_of(&self, character: impl Into<u32>) -> Option<GlyphId> {
        self.font.charmap().map_unicode(character).filter(|&glyph| glyph != GlyphId::NOTDEF)
    }

    /// The pixels from the top of a line to its baseline, and to the next line's top.
    pub fn line(&self) -> [f32; 2] {
        let line = self.font.metrics().h_line().map(|line| {
            [line.ascender, line.descender, line.line_gap]
                .map(|units| units.to_f64() as f32 * self.scale())
        });
        let line = line.filter(|[above, below, _]| above > below);
        let [above, below, gap] = line.unwrap_or([0.8 * self.size, -0.2 * self.size, 0.0]);
        [above + gap / 2.0, above - below + gap]
    }

    /// The advance of a glyph that is only a bitmap, which has one of its own at each size.
    pub fn bitmap_advance(&self, glyph: GlyphId) -> Option<f32> {
        if !(cfg!(feature = "color-fonts") && self.is_pixelated) {
            return None;
        }
        let bitmap = self.pixel_strike()?.get(glyph)?;
        Some(bitmap.h_advance()? as f32 * self.size / f32::from(bitmap.ppem()))
    }

    #[cfg(feature = "color-fonts")]
    pub fn has_only_bitmaps(&self) -> bool {
        mono_strikes(&self.font).next().is_some()
    }

    /// The largest set of bitmaps that makes this size when it is enlarged a whole number of times.
    pub fn pixel_strike(&self) -> Option<model::glyph::bitmap::Strike<'_>> {
        let strikes = mono_strikes(&self.font);
        let fitting = strikes.filter(|strike| self.size % f32::from(strike.ppem()) == 0.0);
        fitting.max_by_key(|strike| strike.ppem())
    }
}

/// The sizes at which one of the font's pixels is one of the target's.
fn pixel_sizes(font: &Font) -> impl Iterator<Item = f32> {
    let em = f32::from(font.tables.units_per_em());
    let side = font.descriptor().pixel_side.filter(|&side| side > 0);
    let strikes = mono_strikes(&font.tables).map(|strike| f32::from(strike.ppem()));
    side.map(|side| em / f32::from(side)).into_iter().chain(strikes.filter(|&size| size > 0.0))
}

/// The sizes of a font that has only bitmaps of one colour. Beside outlines, those are mere hints.
fn mono_strikes(font: &model::Font) -> impl Iterator<Item = model::glyph::bitmap::Strike<'_>> {
    // Some tools give such a font an outline for its missing glyph alone.
    let has_outlines = || {
        let letter = font.charmap().unicodes().find(|&(code, _)| code > 0x20);
        let outline = letter.and_then(|(_, glyph)| font.outline_glyphs().get(glyph));
        outline.is_some_and(|outline| outline.extents().is_ok_and(|extents| extents.width != 0.0))
    };
    let order = model::glyph::GlyphSourceOrder::MONO_BITMAPS;
    let strikes = cfg!(feature = "color-fonts").then(|| font.bitmap_strikes_with(order));
    let strikes = strikes.filter(|strikes| !strikes.is_empty() && !has_outlines());
    strikes.into_iter().flat_map(|strikes| strikes.iter())
}

/// Whether it only joins, directs or varies the characters around it.
pub(super) fn is_invisible(character: char) -> bool {
    matches!(
        u32::from(character),
        0xAD | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x206F | 0xFE00..=0xFE0F | 0xFEFF | 0xE0000..=0xE0FFF
    )
}
