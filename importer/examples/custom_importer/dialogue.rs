//! Cooks `*.dialogue.toml`: spoken lines, each with a voice file, wrapped to fit a text box.
//!
//! ```toml
//! [[lines]]
//! text = "Mind the third rail."
//! voice = "/audio/rail.ogg"
//! ```
//!
//! A rule sets the width of the box: `dialogue = { width = 32 }`.

use lodestone_importer::{
    Context, Error, Importer, Registry, Result, RuleSettings,
    formats::{AssetId, BlobWriter, Descriptor, Kind},
};
use serde::Deserialize;

pub fn register(registry: &mut Registry) {
    registry.importer(DialogueImporter).rule::<DialogueRule>();
    // `importer mv` then keeps these paths right.
    registry.references(&[".dialogue.toml"], |file| file.toml_paths(&["lines.*.voice"]));
}

/// What the game loads. Share this type with the game, and register a loader for its kind there.
#[derive(Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Dialogue {
    pub lines: Vec<Line>,
}

#[derive(Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Line {
    pub rows: Vec<String>,
    pub voice: AssetId,
}

impl Descriptor for Dialogue {
    const KIND: Kind = Kind::new("dialogue");
    const VERSION: u32 = 1;
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    lines: Vec<SourceLine>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceLine {
    text: toml::Spanned<String>,
    voice: String,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DialogueRule {
    width: usize,
}

impl Default for DialogueRule {
    fn default() -> Self {
        Self { width: 40 }
    }
}

impl RuleSettings for DialogueRule {
    const SECTION: &'static str = "dialogue";
}

struct DialogueImporter;

impl Importer for DialogueImporter {
    fn name(&self) -> &'static str {
        "dialogue"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".dialogue.toml"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        // Asking for the rule makes it an input: a new width cooks the dialogue again.
        let DialogueRule { width } = cx.rule()?;
        let (mut lines, mut voices) = (Vec::new(), Vec::new());
        for line in cx.toml::<Source>()?.lines {
            let rows = wrap(line.text.get_ref(), width);
            let rows = rows.map_err(|error| cx.error_at(line.text.span(), error))?;
            let voice = cx.resolve(&line.voice)?;
            lines.push(Line { rows, voice: AssetId::of(&voice) });
            voices.push(voice);
        }

        let blob = BlobWriter::new().finish(&Dialogue { lines })?;
        let asset = cx.emit(cx.name(), Dialogue::KIND, blob);
        for voice in voices {
            // The cook fails if it is missing, and the runtime loads it before the dialogue.
            asset.needs_kind(voice, Kind::RAW);
        }
        Ok(())
    }
}

fn wrap(text: &str, width: usize) -> Result<Vec<String>> {
    let mut rows: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let len = word.chars().count();
        match rows.last_mut() {
            _ if len > width => {
                let message = format!("`{word}` does not fit a box of {width} letters");
                return Err(Error::new("word-too-long", message).help("raise `dialogue.width`"));
            }
            Some(row) if row.chars().count() + 1 + len <= width => *row += &format!(" {word}"),
            _ => rows.push(word.into()),
        }
    }
    Ok(rows)
}
