//! The lines of OBJ and MTL files, as programs on any system and in any locale write them.
//!
//! They stay bytes. Names are often in a legacy code page, and need only match each other.

use std::borrow::Cow;

use lodestone_engine::text;

/// A line that is not empty.
#[derive(Clone, Copy)]
pub(super) struct Statement<'a> {
    /// As written, in any case.
    pub keyword: &'a [u8],
    /// What follows the keyword, trimmed.
    pub rest: &'a [u8],
}

impl Statement<'_> {
    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword.as_bytes())
    }

    /// The line on which it stands in `text`, from 1.
    pub fn line_in(&self, text: &[u8]) -> usize {
        let before = &text[..self.keyword.as_ptr().addr() - text.as_ptr().addr()];
        let count = |end: u8| before.iter().filter(|&&byte| byte == end).count();
        1 + count(b'\n').max(count(b'\r'))
    }
}

/// The file in UTF-8 if it is Unicode text, and otherwise as it is.
pub(super) fn decode(file: &[u8]) -> Cow<'_, [u8]> {
    match text::decode(file) {
        Ok(Cow::Owned(text)) => text.into_bytes().into(),
        Ok(Cow::Borrowed(text)) => text.as_bytes().into(),
        Err(_) => file.into(),
    }
}

pub(super) fn statements(text: &[u8]) -> impl Iterator<Item = Statement<'_>> {
    let lines = text.split(|&byte| byte == b'\n' || byte == b'\r');
    let lines = lines.map(trim).filter(|line| !line.is_empty());
    lines.map(|line| {
        let end = (1..line.len()).find(|&at| space_len(&line[at..]) > 0);
        let (keyword, rest) = line.split_at(end.unwrap_or(line.len()));
        let rest = trim(rest);
        Statement { keyword, rest }
    })
}

/// The bytes of the space that `text` starts with, or 0. Text from a web page has no-break spaces.
fn space_len(text: &[u8]) -> usize {
    match text {
        [b' ' | b'\t' | 0x0c | 0xa0, ..] => 1,
        [0xc2, 0xa0, ..] => 2,
        // The typographic spaces, the ideographic one, and the byte order mark of a joined file.
        [0xe2, 0x80, 0x80..=0x8b | 0xaf, ..] | [0xe3, 0x80, 0x80, ..] | [0xef, 0xbb, 0xbf, ..] => 3,
        _ => 0,
    }
}

fn trim(mut text: &[u8]) -> &[u8] {
    while let len @ 1.. = space_len(text) {
        text = &text[len..];
    }
    while let [rest @ .., 0xc2, 0xa0] = text.trim_ascii_end() {
        text = rest;
    }
    text.trim_ascii_end()
}

/// The words before any comment. A no-break space in a legacy code page has been decoded as U+FFFD.
pub(super) fn words(numbers: &str) -> impl Iterator<Item = &str> {
    let numbers = numbers.split('#').next().unwrap_or_default();
    let words = numbers.split(|c: char| c.is_whitespace() || c == char::REPLACEMENT_CHARACTER);
    words.filter(|word| !word.is_empty())
}

/// The comments at the top of a file, in which exporters name themselves.
pub(super) fn heading(text: &[u8]) -> String {
    let comments = statements(text).take_while(|line| line.keyword.starts_with(b"#"));
    let words = comments.take(8).flat_map(|line| [line.keyword, line.rest]);
    String::from_utf8_lossy(&words.collect::<Vec<_>>().join(&b' ')).into_owned()
}

/// The name or path in `rest`, without quotes or a comment. `Material #25` is a name, so a comment
/// starts only at a `#` that stands alone.
pub(super) fn name(rest: &[u8]) -> &[u8] {
    let comment = rest.windows(3).position(|three| {
        three[0].is_ascii_whitespace() && three[1] == b'#' && three[2].is_ascii_whitespace()
    });
    match rest[..comment.unwrap_or(rest.len())].trim_ascii() {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => inner,
        name => name,
    }
}

/// A number, which may have a decimal comma, or a comma after it.
pub(super) fn number(word: &str) -> Option<f64> {
    let value: f64 = word.trim_end_matches(',').replacen(',', ".", 1).parse().ok()?;
    value.is_finite().then_some(value)
}
