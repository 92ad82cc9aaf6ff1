//! Text, from a string and its fonts to glyphs in their places.

mod face;
#[cfg(any(test, not(feature = "shaping")))]
mod kerning;
mod layout;
#[cfg(feature = "shaping")]
mod shaping;
mod style;

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
};

use glam::{Vec2, Vec4};

pub use self::style::Align;
use self::style::Style;
pub(crate) use self::{face::Face, layout::Layout};
use crate::{Font, Handle};

/// A string with its fonts and its style. See [`Overlay::text`](super::Overlay::text).
#[derive(Clone, Debug)]
#[must_use]
pub struct Text<'a> {
    string: Cow<'a, str>,
    /// In the order in which they are tried.
    fonts: Vec<&'a Handle<Font>>,
    style: Style,
    pub(crate) color: Vec4,
    pub(crate) anchor: Vec2,
}

impl<'a> Text<'a> {
    /// White text of 16 pixels, which breaks only at its line ends.
    pub fn new(font: &'a Handle<Font>, string: impl Into<Cow<'a, str>>) -> Self {
        let (string, style) = (string.into(), Style::default());
        Self { string, fonts: vec![font], style, color: Vec4::ONE, anchor: Vec2::ZERO }
    }

    /// Sets the pixels in an em. A pixel font takes the nearest whole multiple of its own size.
    pub fn size(mut self, pixels: f32) -> Self {
        self.style.size = pixels;
        self
    }

    /// Sets its colour. A glyph with colours of its own takes only the alpha.
    pub fn color(mut self, color: impl Into<Vec4>) -> Self {
        self.color = color.into();
        self
    }

    /// Adds a font for the characters that those before it lack.
    pub fn fallback(mut self, font: &'a Handle<Font>) -> Self {
        self.fonts.push(font);
        self
    }

    /// Breaks lines so that none is wider than this. Its box is then this wide.
    pub fn wrap(mut self, width: f32) -> Self {
        self.style.wrap = Some(width);
        self
    }

    /// Sets where lines lie in its box.
    pub fn align(mut self, align: Align) -> Self {
        self.style.align = align;
        self
    }

    /// Sets the point of its box that is placed, as a share of the box: `[0.5, 0.5]` is the middle.
    pub fn anchor(mut self, share: impl Into<Vec2>) -> Self {
        self.anchor = share.into();
        self
    }

    /// Multiplies the distance between lines that the first font gives.
    pub fn line_spacing(mut self, factor: f32) -> Self {
        self.style.line_spacing = factor;
        self
    }

    /// Sets an axis of the variable fonts that have it, as in `variation(b"wght", 700.0)`.
    pub fn variation(mut self, axis: &[u8; 4], value: f32) -> Self {
        self.style.variations.push((*axis, value));
        self
    }

    /// Turns an OpenType feature on or off, as in `feature(b"tnum", true)`.
    #[cfg(feature = "shaping")]
    pub fn feature(mut self, feature: &[u8; 4], is_on: bool) -> Self {
        self.style.features.push((*feature, is_on));
        self
    }

    /// Picks the forms that a font has for a language, such as `ja` or `sr`.
    #[cfg(feature = "shaping")]
    pub fn language(mut self, language: impl Into<String>) -> Self {
        self.style.language = language.into();
        self
    }

    /// The width of its widest line and the height of all lines, in pixels. It is zero until the first
    /// font has loaded. This lays the text out, so keep the answer for a long text.
    pub fn measure(&self) -> Vec2 {
        self.lay_out().map_or(Vec2::ZERO, |layout| layout.extent)
    }

    /// `None` until the first font has loaded.
    pub(crate) fn lay_out(&self) -> Option<Layout> {
        let face = |font: &&Handle<Font>| {
            Face::new(&*font.get()?, self.style.size, &self.style.variations)
        };
        let mut faces = vec![face(&self.fonts[0])?];
        faces.extend(self.fonts[1..].iter().filter_map(face));
        // What the others lack may be in a font that is on its way.
        let shows_missing = faces.len() == self.fonts.len();
        Some(Layout::new(&self.string, faces, &self.style, shows_missing))
    }

    /// The same for texts that are laid out alike.
    pub(crate) fn layout_key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.string, &self.style).hash(&mut hasher);
        self.fonts.iter().for_each(|font| font.get().map(|font| font.hash).hash(&mut hasher));
        hasher.finish()
    }
}
