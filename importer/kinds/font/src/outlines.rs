//! Reads the glyphs' outlines, to find damage and to tell a pixel font.

use lodestone_engine::{Error, Result};
use read_fonts::{
    model::glyph::outline::{DrawMemory, DrawOptions, PathSink},
    types::GlyphId,
};

use crate::{Warn, invalid, validate::Face};

/// A large Chinese font has about 6 million. Glyphs that reuse each other can have billions.
const MAX_SEGMENTS: u64 = 50_000_000;
/// With fewer letters, a font could be made of boxes by chance.
const MIN_PIXEL_LETTERS: usize = 10;
const MAX_PIXELS_AN_EM: u16 = 64;

/// What the outlines that were drawn into it have in common.
#[derive(Default)]
struct Survey {
    segments: u64,
    pen: [f32; 2],
    has_slopes: bool,
    /// The greatest common divisor of all coordinates.
    grid: u32,
}

impl Survey {
    /// Whether the glyph could be read.
    fn add(&mut self, face: &Face, glyph: GlyphId) -> bool {
        let outline = face.font.outline_glyphs().get(glyph);
        outline.is_some_and(|outline| {
            outline.draw(&DrawOptions::new(), DrawMemory::Scratch, self).is_ok()
        })
    }
}

impl PathSink for Survey {
    fn move_to(&mut self, x: f32, y: f32) {
        (self.pen, self.segments) = ([x, y], self.segments + 1);
        if !self.has_slopes {
            let coordinates = [x, y].map(|coordinate| coordinate.abs().round() as u32);
            self.grid = coordinates.into_iter().fold(self.grid, greatest_common_divisor);
        }
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.has_slopes |= x != self.pen[0] && y != self.pen[1];
        self.move_to(x, y);
    }

    fn quad_to(&mut self, _: f32, _: f32, x: f32, y: f32) {
        self.has_slopes = true;
        self.move_to(x, y);
    }

    fn curve_to(&mut self, _: f32, _: f32, _: f32, _: f32, x: f32, y: f32) {
        self.quad_to(x, y, x, y);
    }

    fn close(&mut self) {}
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Draws every glyph. A few broken ones in a file that is as its maker saved it are only a warning,
/// since other programs draw the rest of such a font too.
pub(crate) fn check(face: &Face, has_true_checksums: bool, warn: Warn<'_>) -> Result<()> {
    let (mut survey, mut broken) = (Survey::default(), Vec::new());
    let count = if face.has_blank_outlines() { 0 } else { face.font.outline_glyphs().len() };
    for glyph in 0..count {
        if !survey.add(face, glyph.into()) {
            broken.push(glyph);
        }
        if survey.segments > MAX_SEGMENTS {
            let message = format!("its outlines have over {MAX_SEGMENTS} segments");
            return Err(Error::new("too-large", message).help("keep fewer characters with a rule"));
        }
        if broken.len() as u32 > count / 20 * u32::from(has_true_checksums) {
            return Err(invalid(format!("the outline of glyph {} is damaged", broken[0])));
        }
    }
    if let Some(first) = broken.first() {
        let count = broken.len();
        warn("font-glyph", format!("{count} of its glyphs cannot be drawn; the first is {first}"));
    }
    Ok(())
}

/// The side of a pixel in the font's units, if its first letters and digits are made of square pixels.
pub(crate) fn pixel_side(face: &Face) -> Option<u16> {
    let is_letter = |code: u32| char::from_u32(code).is_some_and(char::is_alphanumeric);
    let letters = face.font.charmap().unicodes().filter(|&(code, _)| is_letter(code));
    let mut survey = Survey::default();
    let read = letters.take(62).filter(|&(_, glyph)| survey.add(face, glyph)).count();
    let side = u16::try_from(survey.grid).ok().filter(|&side| side > 0)?;
    let is_coarse = face.font.units_per_em() / side <= MAX_PIXELS_AN_EM;
    (read >= MIN_PIXEL_LETTERS && !survey.has_slopes && is_coarse).then_some(side)
}
