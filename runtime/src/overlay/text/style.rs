//! All that decides where a text's glyphs lie, beside its string and its fonts.

use std::hash::{Hash, Hasher};

/// Where the lines of a text lie in its box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Align {
    /// On the left, or on the right in a paragraph that starts with a right-to-left letter.
    #[default]
    Start,
    /// On the left.
    Left,
    /// In the middle.
    Center,
    /// On the right.
    Right,
}

#[derive(Clone, Debug)]
pub(super) struct Style {
    pub size: f32,
    pub wrap: Option<f32>,
    pub align: Align,
    pub line_spacing: f32,
    pub variations: Vec<([u8; 4], f32)>,
    pub features: Vec<([u8; 4], bool)>,
    pub language: String,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            size: 16.0,
            wrap: None,
            align: Align::Start,
            line_spacing: 1.0,
            variations: Vec::new(),
            features: Vec::new(),
            language: String::new(),
        }
    }
}

impl Hash for Style {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { size, wrap, align, line_spacing, variations, features, language } = self;
        let lengths = [Some(*size), *wrap, Some(*line_spacing)].map(|one| one.map(f32::to_bits));
        (lengths, align, features, language).hash(hasher);
        variations.iter().for_each(|(axis, value)| (axis, value.to_bits()).hash(hasher));
    }
}
