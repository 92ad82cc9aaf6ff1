//! Checks the tables of an OpenType file. Fonts in use break many small rules, so this asks only for
//! what drawing text needs.

use std::sync::Arc;

use lodestone_engine::{Content, Result};
use read_fonts::{
    FontRef, ReadError, TableProvider,
    model::Font,
    tables::compute_checksum,
    types::{NameId, Tag},
};

use crate::{Warn, check_len, invalid};

/// A font file whose tables can be read. Its outlines are checked apart, since a subset needs few.
pub(crate) struct Face {
    pub file: Content,
    pub font: Font,
    pub has_true_checksums: bool,
}

impl Face {
    pub fn open(file: Content, warn: Warn<'_>) -> Result<Self> {
        let incomplete = || invalid("its list of tables is damaged or cut short");
        let tables = FontRef::new(&file).map_err(|_| incomplete())?;
        check_directory(&tables)?;
        check_tables(&tables)?;

        let bytes: Arc<dyn AsRef<[u8]> + Send + Sync> = Arc::new(file.clone());
        let font = Font::new(bytes, 0).ok_or_else(incomplete)?;
        if font.outline_glyphs().is_empty() && font.bitmap_strikes().is_empty() {
            return Err(invalid("it has no outlines or bitmaps that can be read"));
        }
        let altered = altered_table(&tables);
        if let Some(tag) = altered {
            let message =
                format!("its `{tag}` table does not match its checksum, and may be damaged");
            warn("font-checksum", message);
        }
        Ok(Self { file, font, has_true_checksums: altered.is_none() })
    }

    /// This reads the file's directory, since `Font::tables` finds no table by its tag.
    fn table_len(&self, tag: &[u8; 4]) -> Option<usize> {
        Some(FontRef::new(&self.file).ok()?.table_data(Tag::new(tag))?.len())
    }

    pub fn has_table(&self, tag: &[u8; 4]) -> bool {
        self.table_len(tag).is_some()
    }

    /// Tools give a font that has only bitmaps a `glyf` table with nothing in it.
    pub fn has_blank_outlines(&self) -> bool {
        self.table_len(b"glyf") == Some(0) && !self.font.bitmap_strikes().is_empty()
    }

    pub fn has_character(&self, character: char) -> bool {
        let glyph = self.font.charmap().map_unicode(character);
        glyph.is_some_and(|glyph| (1..self.font.num_glyphs()).contains(&glyph.to_u32()))
    }

    /// The first of these names that it has.
    pub fn name(&self, ids: [NameId; 2]) -> String {
        let name = ids.into_iter().find_map(|id| self.font.names().get(id)?.english_or_first());
        name.map_or_else(String::new, |name| name.name().to_string())
    }
}

/// Checks that each table lies in the file.
pub(crate) fn check_directory(font: &FontRef<'_>) -> Result<()> {
    let (directory, file_len) = (font.table_directory(), font.data().len() as u64);
    if directory.table_records().len() != usize::from(directory.num_tables()) {
        return Err(invalid("its list of tables is cut short"));
    }
    let mut total = 0;
    for record in directory.table_records().iter().filter(|record| record.length() > 0) {
        if u64::from(record.offset()) + u64::from(record.length()) > file_len {
            let tag = record.tag();
            return Err(invalid(format!("it is cut short, or damaged: `{tag}` runs past its end")));
        }
        total += u64::from(record.length());
    }
    // Tables may overlap, and each is read.
    check_len(total)
}

fn check_tables(font: &FontRef<'_>) -> Result<()> {
    let explain = |tag: &str, error| match error {
        ReadError::TableIsMissing(_) => invalid(format!("it has no `{tag}` table")),
        _ => invalid(format!("its `{tag}` table is damaged")),
    };
    let require = |tag, is_sound: bool| {
        if is_sound { Ok(()) } else { Err(explain(tag, ReadError::OutOfBounds)) }
    };
    let head = font.head().map_err(|error| explain("head", error))?;
    require("head", (16..=16384).contains(&head.units_per_em()))?;
    let glyphs = font.maxp().map_err(|error| explain("maxp", error))?.num_glyphs();
    require("maxp", glyphs > 0)?;
    font.hhea().map_err(|error| explain("hhea", error))?;
    let advances = font.hmtx().map_err(|error| explain("hmtx", error))?.h_metrics();
    require("hmtx", !advances.is_empty())?;
    let cmap = font.cmap().map_err(|error| explain("cmap", error))?;
    let mut maps = cmap.encoding_records().iter();
    require("cmap", maps.any(|record| record.subtable(cmap.offset_data()).is_ok()))?;

    // A shaper would pass over damage in these, and lose kerning or ligatures with no word.
    let substitutions = font.gsub().and_then(|gsub| {
        let lookups = gsub.lookup_list()?.lookups();
        lookups.iter().try_for_each(|lookup| lookup?.subtables().map(drop))
    });
    let positions = font.gpos().and_then(|gpos| {
        let lookups = gpos.lookup_list()?.lookups();
        lookups.iter().try_for_each(|lookup| lookup?.subtables().map(drop))
    });
    for (tag, read) in [("GSUB", substitutions), ("GPOS", positions)] {
        let is_absent = matches!(read, Err(ReadError::TableIsMissing(_) | ReadError::NullOffset));
        require(tag, read.is_ok() || is_absent)?;
    }
    Ok(())
}

/// The first table that is not what the list of tables says. Many tools get the sum of `head` wrong,
/// since that holds a sum itself.
fn altered_table(font: &FontRef<'_>) -> Option<Tag> {
    let mut records = font.table_directory().table_records().iter();
    let altered = records.find(|record| {
        let table = font.table_data(record.tag()).filter(|_| record.tag() != Tag::new(b"head"));
        table.is_some_and(|table| compute_checksum(table.as_bytes()) != record.checksum())
    });
    altered.map(|record| record.tag())
}
