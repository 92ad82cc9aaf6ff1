//! Reads cooked fonts back, for `inspect`, `export`, the report and the `files` layout.

use lodestone_engine::{
    Build, Content, Export, Fact, FileContext, FileWriter, Inspector, Registry, ReportView, Result,
    names::has_ending,
};
use lodestone_formats::{AssetId, Kind, font::Font};
use read_fonts::{FontRef, TableProvider, types::Tag};
use serde_json::{Value, json};

use crate::invalid;

pub(crate) fn register(registry: &mut Registry) {
    registry.inspector(CookedFonts).file_writer(CookedFonts);
}

struct CookedFonts;

impl Inspector for CookedFonts {
    fn kind(&self) -> Kind {
        Kind::FONT
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let blob = build.blob::<Font>(id)?;
        let (font, file) = (blob.deserialize()?, Font::file(&blob)?);
        let tables = FontRef::new(&file).map_err(|error| invalid(error.to_string()))?;
        let has_any =
            |tags: &[&[u8; 4]]| tags.iter().any(|tag| tables.table_data(Tag::new(tag)).is_some());
        let axes = tables.fvar().and_then(|fvar| fvar.axes()).unwrap_or_default();
        let axes = axes.iter().map(|axis| {
            let [min, default, max] =
                [axis.min_value(), axis.default_value(), axis.max_value()].map(|at| at.to_f64());
            json!({ "tag": axis.axis_tag().to_string(), "min": min, "default": default, "max": max })
        });
        let em = tables.head().map_or(0.0, |head| f64::from(head.units_per_em()));
        Ok(json!({
            "family": font.family,
            "style": font.style,
            "glyphs": font.glyphs,
            "source_glyphs": font.source_glyphs,
            "characters": font.characters,
            "format": format_of(&file),
            "color": has_any(&[b"COLR", b"CBDT", b"sbix", b"SVG "]),
            "axes": axes.collect::<Vec<_>>(),
            "pixel_size": font.pixel_side.map(|side| em / f64::from(side)),
        }))
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        match export.extension.as_str() {
            "ttf" | "otf" => Ok(Font::file(&build.blob(id)?)?.into()),
            _ => Err(export.unsupported(Kind::FONT).help("fonts export as .ttf or .otf")),
        }
    }

    fn report(&self) -> Option<ReportView> {
        let view = ReportView::new("Fonts", |build, asset| {
            let font = build.head::<Font>(asset)?.deserialize()?;
            Ok(vec![
                Fact::text("Font", format!("{} {}", font.family, font.style)),
                Fact::count("Characters", font.characters.into()),
                Fact::count("Glyphs", font.glyphs.into()),
                Fact::count("Glyphs in the source", font.source_glyphs.into()),
            ])
        });
        let note = "A rule's `font.text` keeps only the characters that the game shows.";
        Some(view.search_in("Font").note(note))
    }
}

impl FileWriter for CookedFonts {
    fn kind(&self) -> Kind {
        Kind::FONT
    }

    fn version(&self) -> u32 {
        1
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["ttf", "otf", ""]
    }

    fn extension(&self, cx: &FileContext<'_>) -> Result<Option<&'static str>> {
        let name = cx.name(cx.id())?;
        if has_ending(name, ".ttf") || has_ending(name, ".otf") {
            return Ok(Some(""));
        }
        Ok(Some(format_of(&Font::file(&cx.blob(cx.id())?)?)))
    }

    fn write(&self, cx: &FileContext<'_>) -> Result<Content> {
        Ok(Font::file(&cx.blob(cx.id())?)?.into())
    }
}

/// The usual extension for its kind of outlines.
fn format_of(file: &[u8]) -> &'static str {
    if file.starts_with(b"OTTO") { "otf" } else { "ttf" }
}
