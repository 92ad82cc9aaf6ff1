//! Reads text and TOML as people save them, with errors that show the line.

use std::{borrow::Cow, ops::Range};

use serde::de::DeserializeOwned;

use crate::{Error, Result, messages::suggest};

/// The largest TOML source, in bytes.
const MAX_TOML_LEN: usize = 64 << 20;

/// About the most memory that parsing TOML takes for each byte of text.
pub const TOML_EXPANSION: u64 = 64;

/// The text of a file in UTF-8, or in the UTF-16 that its byte order mark names, less that mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let error = Error::new("text-encoding", "the file is not UTF-8 text");
        let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        return Err(error.help("save it as UTF-8").at(&text, offset));
    }
    Ok(text)
}

/// Refuses a TOML source that is too large, before it is decoded.
pub fn check_toml_len(bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_TOML_LEN {
        let message = format!(
            "it has {} bytes, and a TOML source may have {} MiB",
            bytes.len(),
            MAX_TOML_LEN >> 20
        );
        return Err(Error::new("too-large", message).help("split it into smaller files"));
    }
    Ok(())
}

/// Parses a TOML document. An error has the line and, for an unknown key, the nearest known one.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    parse_toml_part(text, 0..text.len())
}

/// Parses `part` of a file's `text` as a document by itself. An error has the file's line.
pub fn parse_toml_part<T: DeserializeOwned>(text: &str, part: Range<usize>) -> Result<T> {
    toml::from_str(&text[part.clone()]).map_err(|error| explain_from(text, part.start, &error))
}

/// Turns the parser's error into one with the line and, for an unknown word, the nearest known one.
pub(crate) fn explain(text: &str, error: &toml::de::Error) -> Error {
    explain_from(text, 0, error)
}

fn explain_from(text: &str, offset: usize, error: &toml::de::Error) -> Error {
    let message = error.message();
    // serde gives the known names only as text: "unknown field `a`, expected one of `b`, `c`".
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let explained = match quoted.split_first() {
        Some((key, known)) if message.starts_with("unknown field") => unknown_key(key, known),
        Some((value, known)) if message.starts_with("unknown variant") => {
            Error::new("toml-value", format!("unknown value `{value}`"))
                .help(suggest::one_of(value, known))
        }
        _ => Error::new("toml-invalid", message.trim_end()),
    };
    match error.span() {
        Some(span) => explained.at(text, offset + span.start),
        None => explained,
    }
}

pub(crate) fn unknown_key(key: &str, known: &[&str]) -> Error {
    let error = Error::new("toml-key", format!("unknown key `{key}`"));
    match known {
        [] => error.help("remove it"),
        _ => error.help(suggest::one_of(key, known)),
    }
}
