//! Reads an SVG's XML, and refuses what is too deep or too long before it is parsed.

use std::{borrow::Cow, io::Read};

use flate2::read::GzDecoder;
use lodestone_engine::{Error, Result, text};
use resvg::usvg::roxmltree::{Document, Node, ParsingOptions};

use crate::decode::errors::damaged;

pub(super) const KIND: &str = "SVG file";

/// The most bytes of text, also once it is unzipped and its entities are expanded.
const MAX_LEN: usize = 64 << 20;
const MAX_ENTITIES: usize = 256;
/// How deep elements may lie in one another, and in those that use them.
pub(super) const MAX_DEPTH: usize = 256;
/// The most elements, with each counted as often as it is used.
pub(super) const MAX_ELEMENTS: u64 = 500_000;

/// The largest coordinate or length.
const MAX_NUMBER: f64 = 1e9;

pub(super) fn too_complex(what: impl Into<String>) -> Error {
    Error::new("svg-too-complex", what.into()).help("simplify it, or export it as PNG")
}

/// The text of a file that may be zipped, or in UTF-16 or Latin-1.
pub(crate) fn text_of(file: &[u8]) -> Result<String> {
    let mut bytes = Cow::from(file);
    if file.starts_with(&[0x1F, 0x8B]) {
        let mut unzipped = Vec::new();
        let read = GzDecoder::new(file).take(MAX_LEN as u64 + 1).read_to_end(&mut unzipped);
        read.map_err(|cause| damaged(KIND, cause))?;
        bytes = unzipped.into();
    }
    if bytes.len() > MAX_LEN {
        return Err(too_complex(format!("it has over {} MiB of text", MAX_LEN >> 20)));
    }
    let declaration = String::from_utf8_lossy(&bytes[..bytes.len().min(100)]).to_lowercase();
    let is_latin = ["iso-8859-1", "windows-1252"].iter().any(|name| declaration.contains(name));
    match text::decode(&bytes) {
        Err(_) if is_latin => Ok(bytes.iter().copied().map(char::from).collect()),
        decoded => Ok(decoded?.into()),
    }
}

pub(crate) fn parse(text: &str) -> Result<Document<'_>> {
    check_markup(text)?;
    let nodes_limit = 4 * MAX_ELEMENTS as u32;
    let options = ParsingOptions { allow_dtd: true, nodes_limit, entity_resolver: None };
    // XML allows nothing before its declaration, but people paste that after an empty line.
    let document = Document::parse_with_options(text.trim_start(), options)
        .map_err(|cause| damaged(KIND, cause))?;
    check_numbers(&document)?;
    Ok(document)
}

/// Shapes are flattened and dashed as they are parsed, which takes hours if one is large enough.
fn check_numbers(document: &Document<'_>) -> Result<()> {
    const GEOMETRY: &str = "d points transform viewBox x y x1 y1 x2 y2 cx cy r rx ry width height \
                            stroke-width stdDeviation radius";
    let attributes = document.descendants().flat_map(|node| node.attributes());
    for attribute in attributes.filter(|one| GEOMETRY.split(' ').any(|name| name == one.name())) {
        // A minus in front of an exponent splits it off, which leaves a number that does not parse.
        let words =
            attribute.value().split(|letter| !matches!(letter, '0'..='9' | '.' | 'e' | 'E' | '+'));
        if words.filter_map(|word| word.parse::<f64>().ok()).any(|number| number > MAX_NUMBER) {
            return Err(too_complex(format!("a number in its `{}` is over 10⁹", attribute.name())));
        }
    }
    Ok(())
}

/// The parser recurses for each level, and expands entities as it goes. So this goes first.
fn check_markup(text: &str) -> Result<()> {
    let (mut depth, mut entities, mut longest_entity) = (0usize, 0, 0);
    let mut rest = text;
    while let Some(start) = rest.find('<') {
        rest = &rest[start..];
        let opaque = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
        if let Some((open, close)) = opaque.into_iter().find(|(open, _)| rest.starts_with(open)) {
            rest = rest[open.len()..].split_once(close).map_or("", |(_, after)| after);
            continue;
        }
        // A tag or a declaration ends at the first bracket that is not in quotes.
        let mut quote = None;
        let len = rest.bytes().skip(1).position(|byte| {
            match quote {
                Some(open) if open == byte => quote = None,
                None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
                _ => {}
            }
            byte == b'<' || (byte == b'>' && quote.is_none())
        });
        let tag;
        (tag, rest) = rest.split_at(len.map_or(rest.len(), |len| len + 1));
        let is_whole = rest.starts_with('>') || (tag.starts_with("<!DOCTYPE") && quote.is_none());
        if !is_whole && !tag.starts_with("<!ENTITY") {
            let error = damaged(KIND, "a tag is never closed");
            return Err(error.at(text, text.len() - rest.len() - tag.len()));
        } else if tag.starts_with("<!ENTITY") {
            if !is_whole || tag.matches('&').count() > tag.matches("&#").count() {
                return Err(too_complex("it has an entity that holds elements or other entities"));
            }
            (entities, longest_entity) = (entities + 1, longest_entity.max(tag.len()));
        } else if tag.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !tag.starts_with("<!") && !tag.ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
    }
    if entities > MAX_ENTITIES || longest_entity.saturating_mul(text.matches('&').count()) > MAX_LEN
    {
        return Err(too_complex("its entities are too many, or expand to too much text"));
    }
    Ok(())
}

pub(super) fn too_deep() -> Error {
    too_complex(format!("its elements lie over {MAX_DEPTH} deep"))
}

/// The `href` of an element, with or without XLink's prefix.
pub(crate) fn href<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == "href").map(|href| href.value())
}
