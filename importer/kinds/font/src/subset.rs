//! Cuts a font down to some characters. skera does that for the tables that it knows, and this takes
//! care of the others.

use std::collections::{BTreeSet, HashMap};

use read_fonts::{
    FontRef, TableProvider,
    collections::IntSet,
    types::{GlyphId, Tag},
};
use skera::{Plan, SubsetFlags};
use skrifa::MetadataProvider;
use write_fonts::FontBuilder;

use crate::{closure::with_stand_ins, tables, validate::Face};

/// Tables whose rules make glyphs that cannot be foreseen here.
const UNFOLLOWED: [&[u8; 4]; 3] = [b"morx", b"mort", b"VARC"];
/// Tables that hold glyphs' numbers and that skera cannot rewrite. They are kept as they are.
const NUMBERED: [&[u8; 4]; 5] = [b"EBDT", b"EBLC", b"EBSC", b"SVG ", b"kerx"];
/// Tables that hold none, and that skera would drop or copy anyway.
const UNNUMBERED: [&[u8; 4]; 6] = [b"gasp", b"fpgm", b"prep", b"VDMX", b"meta", b"trak"];

/// The subset, or why there can be none.
pub(crate) fn subset(source: &Face, wanted: &BTreeSet<char>) -> Result<Face, String> {
    // Apple's rules are only an alternative where there are OpenType's too.
    let unfollowed = UNFOLLOWED.into_iter().find(|tag| source.has_table(tag));
    if let Some(tag) = unfollowed.filter(|&tag| tag == b"VARC" || !source.has_table(b"GSUB")) {
        return Err(format!("its `{}` table cannot be cut down", Tag::new(tag)));
    }
    // skera panics on a character whose glyph is not there. Selectors have none, and are wanted too.
    let mut wanted = with_stand_ins(source, wanted);
    wanted.retain(|&one| {
        source.has_character(one) || source.font.charmap().map_unicode(one).is_none()
    });
    let file = cut(source, &wanted)?;

    // skera leaves out a table that it fails to read, so what it gives is checked.
    let face = Face::open(file.into(), &mut |_, _| ());
    let face = face.map_err(|error| format!("its subset is no font: {}", error.message()))?;
    match wanted.iter().find(|&&one| source.has_character(one) && !face.has_character(one)) {
        Some(&lost) => Err(format!("its subset would lack U+{:04X}", u32::from(lost))),
        None => Ok(face),
    }
}

fn cut(source: &Face, wanted: &BTreeSet<char>) -> Result<Vec<u8>, String> {
    let font = FontRef::new(&source.file).map_err(|error| error.to_string())?;
    let remapped = with_plain_cmap(source, &font, wanted);
    let font =
        &remapped.as_deref().map_or(Ok(font), FontRef::new).map_err(|error| error.to_string())?;
    let mut kept: Vec<_> = NUMBERED.into_iter().filter(|tag| source.has_table(tag)).collect();
    if source.has_blank_outlines() {
        kept.extend([b"glyf", b"head", b"loca"]);
    }
    let pairs = font.kern().ok().map(|kern| tables::kerning_pairs(&kern));
    if pairs == Some(None) {
        kept.push(b"kern");
    }
    // All names stay, the licence among them, and so do all scripts and features.
    let mut flags = SubsetFlags::SUBSET_FLAGS_NOTDEF_OUTLINE
        | SubsetFlags::SUBSET_FLAGS_GLYPH_NAMES
        | SubsetFlags::SUBSET_FLAGS_NAME_LEGACY
        | SubsetFlags::SUBSET_FLAGS_NO_BIDI_CLOSURE;
    if !kept.is_empty() {
        flags |=
            SubsetFlags::SUBSET_FLAGS_RETAIN_GIDS | SubsetFlags::SUBSET_FLAGS_RETAIN_NUM_GLYPHS;
    }
    let codes = wanted.iter().map(|&one| u32::from(one)).collect();
    let (no_glyphs, signature) = (IntSet::empty(), IntSet::from([Tag::new(b"DSIG")]));
    let (tags, names, languages) = (IntSet::all(), IntSet::all(), IntSet::all());
    let mut plan =
        Plan::new(&no_glyphs, &codes, font, flags, &signature, &tags, &tags, &names, &languages);
    plan.set_no_subset_tables(&kept.into_iter().chain(UNNUMBERED).map(Tag::new).collect());
    let file = skera::subset_font(font, &plan).map_err(|error| error.to_string())?;

    let numbers: HashMap<GlyphId, GlyphId> = plan.old_to_new_glyph_mapping().collect();
    let subset = FontRef::new(&file).map_err(|error| error.to_string())?;
    let mut builder = FontBuilder::new();
    if let Some(pairs) = pairs.flatten() {
        builder.add_raw(Tag::new(b"kern"), tables::kern(&pairs, &numbers));
    }
    // It writes none from some formats of subtable, or where no character is left.
    if subset.cmap().is_err() {
        let kept = plan.unicode_to_old_glyph_mapping();
        let glyphs = kept.filter_map(|(code, old)| Some((code, *numbers.get(&old)?)));
        builder.add_raw(Tag::new(b"cmap"), tables::cmap(&glyphs.collect()));
    }
    // HarfBuzz 6 draws no glyph of a font whose charset ends exactly where its table does.
    if let Some(outlines) = subset.table_data(Tag::new(b"CFF ")) {
        builder.add_raw(Tag::new(b"CFF "), [outlines.as_bytes(), &[0; 2]].concat());
    }
    Ok(builder.copy_missing_tables(subset).build())
}

/// The font with a new `cmap`, if skera would misread its own: one for symbols or for an old encoding,
/// or one that lists glyphs which are not there.
fn with_plain_cmap(source: &Face, font: &FontRef<'_>, wanted: &BTreeSet<char>) -> Option<Vec<u8>> {
    let (own, count) = (font.charmap(), source.font.num_glyphs());
    if own.has_map() && !own.is_symbol() && own.mappings().all(|(_, glyph)| glyph.to_u32() < count)
    {
        return None;
    }
    let charmap = source.font.charmap();
    let glyphs = wanted.iter().filter_map(|&one| Some((one.into(), charmap.map_unicode(one)?)));
    let mut builder = FontBuilder::new();
    builder.add_raw(Tag::new(b"cmap"), tables::cmap(&glyphs.collect()));
    Some(builder.copy_missing_tables(font.clone()).build())
}
