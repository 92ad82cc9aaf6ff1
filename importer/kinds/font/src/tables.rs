//! Writes the tables that skera leaves out of some subsets.

use std::collections::{BTreeMap, HashMap};

use read_fonts::{
    tables::kern::{Kern, SubtableKind},
    types::GlyphId,
};

/// The most pairs whose subtable's length fits 16 bits.
const MAX_PAIRS: usize = 10_920;

/// By how much each pair of glyphs moves apart.
pub(crate) type KerningPairs = BTreeMap<[GlyphId; 2], i16>;

/// `None` if the table holds more than lists of horizontal pairs.
pub(crate) fn kerning_pairs(kern: &Kern<'_>) -> Option<KerningPairs> {
    let mut all = KerningPairs::new();
    for subtable in kern.subtables() {
        let subtable = subtable.ok()?;
        let is_plain =
            subtable.is_horizontal() && !subtable.is_cross_stream() && !subtable.is_variable();
        let (true, Ok(SubtableKind::Format0(list))) = (is_plain, subtable.kind()) else {
            return None;
        };
        // A list that could not be read in full shows as an empty one.
        if list.pairs().len() != usize::from(list.n_pairs()) {
            return None;
        }
        for pair in list.pairs() {
            let sum = all.entry([pair.left.get().into(), pair.right.get().into()]).or_default();
            *sum = sum.saturating_add(pair.value.get());
        }
    }
    Some(all)
}

/// A `kern` table with the pairs of which both glyphs have new `numbers`.
pub(crate) fn kern(pairs: &KerningPairs, numbers: &HashMap<GlyphId, GlyphId>) -> Vec<u8> {
    let number = |glyph| Some(numbers.get(glyph)?.to_u32() as u16);
    // New numbers are in the order of the old, so the pairs stay sorted.
    let kept = pairs.iter().filter_map(|([left, right], &value)| {
        Some([number(left)?, number(right)?, value.cast_unsigned()])
    });
    let kept: Vec<_> = kept.collect();
    let mut words = vec![0, kept.len().div_ceil(MAX_PAIRS) as u16];
    for list in kept.chunks(MAX_PAIRS) {
        const HORIZONTAL: u16 = 1;
        let (count, halvings) = (list.len() as u16, list.len().ilog2() as u16);
        let searched = 6 << halvings;
        words.extend([0, 14 + 6 * count, HORIZONTAL, count, searched, halvings]);
        words.push(6 * count - searched);
        words.extend(list.as_flattened());
    }
    words.into_iter().flat_map(u16::to_be_bytes).collect()
}

/// A `cmap` table with one subtable: of format 12, for Windows' full Unicode, with a group for each character.
pub(crate) fn cmap(glyphs: &BTreeMap<u32, GlyphId>) -> Vec<u8> {
    let count = glyphs.len() as u32;
    let header = [1, 3 << 16 | 10, 12, 12 << 16, 16 + 12 * count, 0, count];
    let groups = glyphs.iter().flat_map(|(&code, glyph)| [code, code, glyph.to_u32()]);
    header.into_iter().chain(groups).flat_map(u32::to_be_bytes).collect()
}
