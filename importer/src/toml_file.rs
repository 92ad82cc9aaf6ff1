//! Reads TOML as people save it, with errors that show the line.

use std::ops::Range;

use serde::de::DeserializeOwned;

use crate::{Error, Result, suggest};

/// The largest TOML source, in bytes.
const MAX_LEN: usize = 64 << 20;
/// About the most memory that parsing takes for each byte of text.
pub(crate) const EXPANSION: u64 = 64;

/// Refuses a TOML source that is too large, before it is decoded.
pub(crate) fn check_len(bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_LEN {
        let message = format!(
            "it has {} bytes, and a TOML source may have {} MiB",
            bytes.len(),
            MAX_LEN >> 20
        );
        return Err(Error::new("too-large", message).help("split it into smaller files"));
    }
    Ok(())
}

/// The text of a file, without its byte order mark. UTF-16 is what PowerShell's `>` writes.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String> {
    let not_text =
        || Error::new("text-encoding", "the file is not UTF-8 text").help("save it as UTF-8");
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| not_text())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.into()).map_err(|error| {
            let text = String::from_utf8_lossy(rest);
            not_text().at(&text, error.utf8_error().valid_up_to())
        }),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    parse_part(text, 0..text.len())
}

/// Parses `part` of a file's `text` as a document by itself. Errors have the file's line.
pub(crate) fn parse_part<T: DeserializeOwned>(text: &str, part: Range<usize>) -> Result<T> {
    toml::from_str(&text[part.clone()]).map_err(|error| explain_from(text, part.start, &error))
}

/// Turns the parser's error into one with the line and, for an unknown word, the nearest known one.
pub(crate) fn explain(text: &str, error: &toml::de::Error) -> Error {
    explain_from(text, 0, error)
}

fn explain_from(text: &str, offset: usize, error: &toml::de::Error) -> Error {
    let message = error.message();
    // serde words these as "unknown field `a`, expected one of `b`, `c`".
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
