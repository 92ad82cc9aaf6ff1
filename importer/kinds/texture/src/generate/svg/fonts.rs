//! Gives an SVG's text the fonts of the project, and notes what they lack.

use std::{collections::BTreeSet, sync::Arc};

use lodestone_engine::{Content, Notes};
use parking_lot::Mutex;
use resvg::usvg::{
    Font, FontFamily, FontResolver, FontStyle,
    fontdb::{Database, Family, ID, Query, Source, Style, Weight},
};

pub(super) fn database(files: &[Content]) -> Arc<Database> {
    let mut database = Database::new();
    for file in files {
        database.load_font_source(Source::Binary(Arc::new(file.clone())));
    }
    Arc::new(database)
}

/// What the text has asked for in vain.
#[derive(Default)]
pub(super) struct FontLog {
    /// Each family, with the one that stood in for it.
    families: Mutex<BTreeSet<(String, Option<String>)>>,
    characters: Mutex<BTreeSet<char>>,
}

impl FontLog {
    pub fn resolver(&self) -> FontResolver<'_> {
        let usual_fallback = FontResolver::default_fallback_selector();
        FontResolver {
            select_font: Box::new(|font, database| self.select(font, database)),
            select_fallback: Box::new(move |character, tried, database| {
                let found = usual_fallback(character, tried, database);
                self.characters.lock().extend(found.is_none().then_some(character));
                found
            }),
        }
    }

    fn select(&self, font: &Font, database: &Database) -> Option<ID> {
        let names =
            || database.faces().flat_map(|face| &face.families).map(|(name, _)| name.as_str());
        let query = |name: &str| {
            let style =
                if font.style() == FontStyle::Normal { Style::Normal } else { Style::Italic };
            let (families, weight) = (&[Family::Name(name)], Weight(font.weight()));
            database.query(&Query { families, weight, style, ..Query::default() })
        };
        let mut wanted = font.families().iter().filter_map(|family| match family {
            FontFamily::Named(name) if !name.is_empty() => Some(name.as_str()),
            _ => None,
        });
        // Illustrator gives a face's PostScript name for its family.
        let found = wanted.clone().find_map(|wanted| {
            let by_family = names().find(|name| name.eq_ignore_ascii_case(wanted)).and_then(query);
            by_family
                .or_else(|| Some(database.faces().find(|face| face.post_script_name == wanted)?.id))
        });
        found.or_else(|| {
            // Any font is what `sans-serif` and its like ask for.
            let (wanted, stand_in) = (wanted.next(), names().next());
            if wanted.is_some() || stand_in.is_none() {
                let missing = (wanted.unwrap_or("a font").into(), stand_in.map(String::from));
                self.families.lock().insert(missing);
            }
            query(stand_in?)
        })
    }

    pub fn report(self, notes: &mut Notes) {
        const REMEDY: &str = "put the font beside it or in `fonts/`, name it with `drawing = { fonts = […] }`, \
                              or turn the text into paths";
        for (family, stand_in) in self.families.into_inner() {
            let outcome = stand_in.map_or("left out".into(), |other| format!("drawn in {other}"));
            let message = format!(
                "its text needs {family}, which was not found, so it is {outcome}; {REMEDY}"
            );
            notes.warn("svg-font-missing", message);
        }
        let characters = self.characters.into_inner();
        if !characters.is_empty() {
            let named = characters
                .iter()
                .take(20)
                .map(|&one| format!("{one:?} (U+{:04X})", u32::from(one)));
            let message = format!("no font has {}; {REMEDY}", Vec::from_iter(named).join(", "));
            notes.warn("svg-font-missing", message);
        }
    }
}
