//! The characters that a rule asks for, and those of them that the font lacks.

use std::collections::BTreeSet;

use lodestone_engine::{Context, Error, Located, Result, text};
use unicode_normalization::UnicodeNormalization;

use crate::{
    closure::{add_spellings, is_invisible},
    settings::FontRule,
    strings,
    validate::Face,
};

const MAX_TEXT_LEN: usize = 64 << 20;
/// A warning names no more characters than this.
const MOST_NAMED: usize = 100;

/// `None` if the rule asks for no subset.
pub(crate) fn characters(
    cx: &Context<'_>,
    rule: &FontRule,
    face: &Face,
) -> Result<Option<BTreeSet<char>>> {
    if rule.characters.is_none() && rule.ranges.0.is_empty() && rule.text.0.is_empty() {
        return Ok(None);
    }
    let mut wanted = BTreeSet::new();
    for range in rule.ranges.0.iter().flat_map(|ranges| &ranges.0) {
        let characters = range.clone().filter_map(char::from_u32);
        wanted.extend(characters.filter(|&one| face.has_character(one) || is_invisible(one)));
    }
    if let Some(characters) = &rule.characters {
        add_spellings(characters, &mut wanted);
        warn_of_missing(cx, face, characters, "its rule's `characters`");
    }

    let mut files = BTreeSet::new();
    for entry in &rule.text.0 {
        files.extend(files_of(cx, entry).map_err(|error| error.within("font.text"))?);
    }
    for name in files {
        let bytes = cx.read_text(&name).map_err(|error| error.within("font.text"))?;
        if bytes.len() > MAX_TEXT_LEN {
            let message = format!("`{name}` has over {} MiB of text", MAX_TEXT_LEN >> 20);
            return Err(Error::new("too-large", message).help("split it into smaller files"));
        }
        let text = text::decode(&bytes).map_err(|error| error.in_file(&name))?;
        // A game may show more than the values, so all is kept, as written and as meant.
        add_spellings(&text, &mut wanted);
        add_spellings(&strings::unescaped(&text), &mut wanted);
        warn_of_missing(cx, face, &strings::shown(&name, &text), &format!("`{name}`"));
    }
    Ok(Some(wanted))
}

/// The files that an entry of `text` stands for: one, all in a folder, or those that match a pattern.
fn files_of(cx: &Context<'_>, entry: &str) -> Result<Vec<String>> {
    let name = cx.resolve_from("", entry)?;
    if cx.locate(&name) == Located::Found {
        return Ok(vec![name]);
    }
    let is_pattern = name.contains(['*', '?', '[', '{']);
    let files = cx.glob(&if is_pattern { name.clone() } else { format!("{name}/") })?;
    if !files.is_empty() {
        Ok(files)
    } else if is_pattern {
        Err(Error::new("file-not-found", format!("no file matches `{entry}`"))
            .help("a pattern starts at the source folder, and only `**` crosses a `/`"))
    } else {
        // Reading it gives the error, with the nearest name.
        Ok(vec![name])
    }
}

fn warn_of_missing(cx: &Context<'_>, face: &Face, text: &str, user: &str) {
    let mut missing: BTreeSet<char> = text.nfc().collect();
    // A shaper takes a character as it is written, or composed, or in its parts.
    missing.retain(|&one| {
        let is_blank = one.is_whitespace() && face.has_character(' ');
        let has_parts = || [one].into_iter().nfd().all(|part| face.has_character(part));
        !(is_invisible(one) || is_blank || face.has_character(one) || has_parts())
    });
    if !missing.is_empty() {
        let written: BTreeSet<char> = text.chars().collect();
        for one in written.into_iter().filter(|&one| face.has_character(one)) {
            for same in [one].into_iter().nfc() {
                missing.remove(&same);
            }
        }
    }
    if missing.is_empty() {
        return;
    }
    let named = missing.iter().take(MOST_NAMED);
    let named: Vec<_> = named.map(|&one| format!("`{one}` (U+{:04X})", u32::from(one))).collect();
    let more = match missing.len() - named.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    cx.warn(
        "font-missing-character",
        format!("it lacks {}{more}, used in {user}", named.join(", ")),
    );
}
