//! The `font` table of a rule.

use std::{fmt, ops::RangeInclusive};

use lodestone_engine::RuleSettings;
use serde::{
    Deserialize, Deserializer,
    de::{self, IntoDeserializer, value::SeqAccessDeserializer},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FontRule {
    pub characters: Option<String>,
    pub ranges: OneOrMore<CodePoints>,
    /// Files, folders and patterns, from the source folder.
    pub text: OneOrMore<String>,
    /// Which font of a collection is cooked.
    pub face: Option<u32>,
}

impl RuleSettings for FontRule {
    const SECTION: &'static str = "font";
    const PATTERN_KEYS: &'static [&'static str] = &["text", "text.*"];
}

/// A string, or an array of them.
pub(crate) struct OneOrMore<T>(pub Vec<T>);

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for OneOrMore<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, or an array of strings")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        T::deserialize(text.into_deserializer()).map(|one| Self(vec![one]))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Self)
    }
}

/// Ranges as CSS writes them, such as `U+20-7E, U+4??`, or one from a character to another: `a-z`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CodePoints(pub Vec<RangeInclusive<u32>>);

impl TryFrom<String> for CodePoints {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let ranges = match text.chars().collect::<Vec<_>>()[..] {
            [first, '-', last] => Some(vec![first.into()..=last.into()]),
            _ => text.split(',').map(hexadecimal_range).collect(),
        };
        let is_valid = |range: &RangeInclusive<u32>| !range.is_empty() && *range.end() <= 0x10_FFFF;
        let ranges = ranges.filter(|ranges| ranges.iter().all(is_valid));
        ranges.map(Self).ok_or_else(|| {
            format!("`{text}` is no range of characters; write one as \"U+0020-007E\" or \"a-z\"")
        })
    }
}

fn hexadecimal_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').or(text.split_once("..")).unwrap_or((text, text));
    let number = |end: &str, wildcard: &str| {
        let digits = end.trim().to_lowercase().replace('?', wildcard);
        u32::from_str_radix(digits.trim_start_matches("u+").trim_start_matches("0x"), 16).ok()
    };
    Some(number(first, "0")?..=number(last, "f")?)
}
