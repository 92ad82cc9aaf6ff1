//! Fonts. A source is unpacked to one OpenType file, checked, and cut down to the characters that a
//! rule wants.
//!
//! Whatever is kept must shape as it did in the source. A font for which that cannot be promised is kept
//! whole, with a warning.

mod closure;
mod inspect;
mod outlines;
mod settings;
mod strings;
mod subset;
mod tables;
mod unpack;
mod validate;
mod wanted;

use std::collections::BTreeSet;

use lodestone_engine::{Content, Context, Error, Importer, Registry, Result};
use lodestone_formats::{Descriptor, font::Font};
use read_fonts::types::NameId;

use crate::{settings::FontRule, validate::Face};

/// The most bytes that a font may have, packed or unpacked.
const MAX_LEN: u64 = 128 << 20;

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    // A font names no file. Those that it reads are in its rule, where `importer mv` rewrites them.
    registry.importer(Fonts).rule::<FontRule>().references(Fonts.suffixes(), |_| Ok(()));
    inspect::register(registry);
}

struct Fonts;

impl Importer for Fonts {
    fn name(&self) -> &'static str {
        "font"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".ttf", ".otf", ".woff", ".woff2", ".ttc", ".otc"]
    }

    fn check_len(&self, _: &str, len: u64) -> Result<()> {
        check_len(len)
    }

    fn has_jobs(&self) -> bool {
        false
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let rule: FontRule = cx.rule()?;
        let warn = &mut |code: &str, message: String| cx.warn(code, message);
        // The unpacked file, a face or a subset of it, and the blob.
        cx.reserve(3 * unpack::expected_len(&cx.content()))?;
        let face = Face::open(unpack::unpack(cx.content(), rule.face, warn)?, warn)?;
        let wanted = wanted::characters(cx, &rule, &face)?;
        let blob = cook(&face, wanted.as_ref(), warn)?;
        cx.emit(cx.name(), Font::KIND, blob);
        Ok(())
    }
}

/// Takes a warning's code and message.
type Warn<'a> = &'a mut dyn FnMut(&str, String);

/// Cooks a font file with no project, for the fuzzer. It keeps the characters of `text`, if there is one.
#[doc(hidden)]
pub fn cook_alone(file: Content, text: Option<&str>) -> Result<Vec<u8>> {
    let warn = &mut |_: &str, _: String| ();
    let face = Face::open(unpack::unpack(file, None, warn)?, warn)?;
    cook(&face, text.map(|text| text.chars().collect()).as_ref(), warn)
}

fn cook(source: &Face, wanted: Option<&BTreeSet<char>>, warn: Warn<'_>) -> Result<Vec<u8>> {
    let subset = wanted.and_then(|wanted| {
        let subset = subset::subset(source, wanted);
        let whole = |reason| warn("font-not-subset", format!("it is kept whole, since {reason}"));
        subset.map_err(whole).ok()
    });
    let face = subset.as_ref().unwrap_or(source);
    outlines::check(face, source.has_true_checksums, warn)?;

    let mut font = Font::default();
    font.family = source.name([NameId::TYPOGRAPHIC_FAMILY_NAME, NameId::FAMILY_NAME]);
    font.style = source.name([NameId::TYPOGRAPHIC_SUBFAMILY_NAME, NameId::SUBFAMILY_NAME]);
    (font.glyphs, font.source_glyphs) = (face.font.num_glyphs(), source.font.num_glyphs());
    font.characters = face.font.charmap().unicodes().count() as u32;
    font.pixel_side = outlines::pixel_side(source);
    Ok(font.to_blob(&face.file)?)
}

fn check_len(len: u64) -> Result<()> {
    if len > MAX_LEN {
        let message = format!("it has {len} bytes, and a font may have {} MiB", MAX_LEN >> 20);
        return Err(Error::new("too-large", message).help("split it into several fonts"));
    }
    Ok(())
}

fn invalid(cause: impl Into<String>) -> Error {
    Error::new("font-invalid", cause).help("get the font again, or export it again")
}
