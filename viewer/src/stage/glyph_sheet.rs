//! Shows a font: a few lines of text, and under them a grid of all its glyphs.

use lodestone_runtime::{
    Font, Handle,
    glam::{UVec2, Vec2, vec2},
    overlay::{Overlay, Text, srgb},
};

const MARGIN: f32 = 20.0;
const CELL: f32 = 64.0;
const GLYPH_SIZE: f32 = 36.0;
/// The sizes of the lines of text, and the height that they take together.
const SAMPLE_SIZES: [f32; 3] = [40.0, 24.0, 14.0];
const SAMPLES_HEIGHT: f32 = 150.0;
const PANGRAM: &str = "The quick brown fox jumps over the lazy dog";

pub struct GlyphSheet {
    pub font: Handle<Font>,
    /// The rows that have been scrolled away.
    pub scrolled: f32,
}

impl GlyphSheet {
    pub fn overlay(&self, size: [u32; 2]) -> Overlay<'_> {
        let mut overlay = Overlay::new();
        overlay.background(srgb(0x17191E));
        let Some(font) = self.font.get() else { return overlay };
        let (sample, ink) = (sample_of(&font), srgb(0xE8EAEE));
        let mut top = MARGIN;
        for pixels in SAMPLE_SIZES {
            let text = Text::new(&self.font, sample.clone()).size(pixels).color(ink);
            overlay.text(text, [MARGIN, top]);
            top += pixels * 1.5;
        }

        let grid = grid_in(size);
        let first = self.first_glyph(grid);
        for glyph in (first..font.descriptor().glyphs).take((grid.x * (grid.y + 1)) as usize) {
            let cell = UVec2::new((glyph - first) % grid.x, (glyph - first) / grid.x);
            let corner = vec2(MARGIN, SAMPLES_HEIGHT) + cell.as_vec2() * CELL;
            let origin = corner + vec2(0.18, 0.7) * CELL;
            overlay.rect(corner, Vec2::splat(CELL - 2.0), srgb(0x22252C));
            overlay.rect(corner.with_y(origin.y), [CELL - 2.0, 1.0], srgb(0x343946));
            overlay.glyph(&self.font, glyph, origin, GLYPH_SIZE, ink);
        }
        overlay
    }

    /// Scrolls down, as far as there are glyphs.
    pub fn scroll(&mut self, rows: f32, size: [u32; 2]) {
        self.scrolled =
            (self.scrolled + rows).clamp(0.0, self.last_first_row(grid_in(size)) as f32);
    }

    /// Names the glyph at a pixel, and its characters.
    pub fn describe(&self, pixel: Vec2, size: [u32; 2]) -> Option<String> {
        let (font, grid) = (self.font.get()?, grid_in(size));
        let cell = (pixel - vec2(MARGIN, SAMPLES_HEIGHT)) / CELL;
        let cell =
            (cell.min_element() >= 0.0 && cell.x < grid.x as f32).then(|| cell.as_uvec2())?;
        let glyph = self.first_glyph(grid) + cell.y * grid.x + cell.x;
        let characters = font.characters().filter(|&(_, own)| own == glyph).take(8);
        let codes: String =
            characters.map(|(one, _)| format!(", U+{:04X}", u32::from(one))).collect();
        (glyph < font.descriptor().glyphs).then(|| format!("Glyph {glyph}{codes}"))
    }

    fn first_glyph(&self, grid: UVec2) -> u32 {
        (self.scrolled as u32).min(self.last_first_row(grid)) * grid.x
    }

    fn last_first_row(&self, grid: UVec2) -> u32 {
        let glyphs = self.font.get().map_or(0, |font| font.descriptor().glyphs);
        glyphs.div_ceil(grid.x).saturating_sub(grid.y)
    }
}

/// The columns and the whole rows that fit into a picture.
fn grid_in(size: [u32; 2]) -> UVec2 {
    let room = UVec2::from(size).as_vec2() - vec2(2.0 * MARGIN, SAMPLES_HEIGHT);
    (room / CELL).as_uvec2().max(UVec2::ONE)
}

/// A pangram if the font has its letters, and otherwise its own first characters.
fn sample_of(font: &Font) -> String {
    let own = || font.characters().map(|(character, _)| character);
    if PANGRAM.chars().all(|letter| own().take(256).any(|one| one == letter)) {
        return PANGRAM.into();
    }
    let letters: String = own().filter(|one| one.is_alphabetic()).take(40).collect();
    if letters.len() > 2 {
        letters
    } else {
        own().filter(|one| !one.is_control()).take(40).collect()
    }
}
