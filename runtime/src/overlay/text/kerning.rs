//! Stands in for shaping in a game that leaves that out: one glyph for each character, from left to
//! right, with the font's kerning of pairs.

use std::ops::Range;

use glam::Vec2;
use read_fonts::{
    ReadError, TableProvider,
    model::Font,
    tables::{
        gpos::{PairPos, PositionSubtables},
        kern::SubtableKind,
    },
    types::{GlyphId, GlyphId16, Tag},
};

use super::{
    Face, Style,
    face::{ShapedGlyph, is_invisible},
};

pub(super) struct Shaper<'a> {
    pub is_right_to_left: bool,
    text: &'a str,
    faces: &'a [Face],
    /// For each face, the subtables of each of its lookups that kern.
    lookups: Vec<Vec<Vec<PairPos<'a>>>>,
}

impl<'a> Shaper<'a> {
    pub fn new(text: &'a str, faces: &'a [Face], _: &Style) -> Self {
        let lookups = faces.iter().map(|face| pair_lookups(&face.font).unwrap_or_default());
        Self { is_right_to_left: false, text, faces, lookups: lookups.collect() }
    }

    /// The glyphs of a line that holds this part of the paragraph.
    pub fn shape(&self, line: Range<usize>) -> Vec<ShapedGlyph> {
        let mut glyphs = Vec::<ShapedGlyph>::new();
        let characters = self.text[line.clone()].char_indices();
        for (at, character) in characters.filter(|&(_, one)| !is_invisible(one)) {
            let mut faces = self.faces.iter().enumerate();
            let found = faces.find_map(|(index, face)| Some((index, face.glyph_of(character)?)));
            let (index, glyph) = found.unwrap_or_default();
            let face = &self.faces[index];
            if let Some(last) = glyphs.last_mut().filter(|last| last.face == index) {
                last.advance += self.kerning(index, last.glyph, glyph) as f32 * face.scale();
            }
            let advance = face.font.glyph_metrics().h_advance(glyph) * face.scale();
            let cluster = line.start + at;
            glyphs.push(ShapedGlyph { face: index, glyph, cluster, advance, offset: Vec2::ZERO });
        }
        glyphs
    }

    /// In the font's units.
    fn kerning(&self, face: usize, left: GlyphId, right: GlyphId) -> i32 {
        if !self.lookups[face].is_empty() {
            let of_lookup = |subtables: &Vec<PairPos<'_>>| {
                subtables.iter().find_map(|pairs| pair_advance(pairs, left, right))
            };
            return self.lookups[face].iter().filter_map(of_lookup).map(i32::from).sum();
        }
        let Ok(kern) = self.faces[face].font.tables().kern() else { return 0 };
        let subtables = kern.subtables().map_while(Result::ok);
        let plain = subtables.filter(|one| one.is_horizontal() && !one.is_cross_stream());
        let values = plain.filter_map(|subtable| match subtable.kind() {
            Ok(SubtableKind::Format0(pairs)) => pairs.kerning(left, right),
            _ => None,
        });
        values.fold(0, i32::saturating_add)
    }
}

/// Those of the `kern` feature in all scripts. A lookup holds pairs of only its own script's glyphs.
fn pair_lookups(font: &Font) -> Result<Vec<Vec<PairPos<'_>>>, ReadError> {
    let gpos = font.tables().gpos()?;
    let (features, lookups) = (gpos.feature_list()?, gpos.lookup_list()?.lookups());
    let mut is_used = vec![false; lookups.len()];
    let records = features.feature_records().iter();
    for record in records.filter(|record| record.feature_tag() == Tag::new(b"kern")) {
        for index in record.feature(features.offset_data())?.lookup_list_indices() {
            if let Some(is_used) = is_used.get_mut(usize::from(index.get())) {
                *is_used = true;
            }
        }
    }
    let mut found = Vec::new();
    for (lookup, _) in lookups.iter().zip(is_used).filter(|(_, is_used)| *is_used) {
        if let PositionSubtables::Pair(subtables) = lookup?.subtables()? {
            found.push(subtables.iter().flatten().collect());
        }
    }
    Ok(found)
}

/// What a subtable adds to the left glyph's advance, if it has the pair.
fn pair_advance(pairs: &PairPos<'_>, left: GlyphId, right: GlyphId) -> Option<i16> {
    let advance = match pairs {
        PairPos::Format1(pairs) => {
            let set = pairs.pair_sets().get(pairs.coverage().ok()?.get(left)? as usize).ok()?;
            let pair = set.find_pair_value_record(GlyphId16::try_from(right).ok()?)?;
            pair.value_record1().x_advance()
        }
        PairPos::Format2(classes) => {
            classes.coverage().ok()?.get(left)?;
            let row = classes.class_def1().ok()?.get(left) as u16;
            let column = classes.class_def2().ok()?.get(right) as u16;
            classes.class_value_records().get(row, column)?[0].x_advance()
        }
        _ => return None,
    };
    Some(advance.unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_classes_and_the_old_table_all_kern() {
        let advances = |file: &'static [u8], text: &str| {
            let font = Font::new(file, 0).unwrap();
            let faces = [Face { font, key: 0, size: 1000.0, is_pixelated: false }];
            let shaper = Shaper::new(text, &faces, &Style::default());
            assert!(!shaper.is_right_to_left);
            Vec::from_iter(shaper.shape(0..text.len()).iter().map(|glyph| glyph.advance))
        };
        let new = include_bytes!("../../../../tests/fonts/boxes.ttf");
        assert_eq!(advances(new, "AV\u{200D}eB"), [500.0, 420.0, 500.0, 610.0]);
        let old = include_bytes!("../../../../tests/fonts/old.ttf");
        assert_eq!(advances(old, "BVA"), [560.0, 620.0, 600.0]);
    }
}
