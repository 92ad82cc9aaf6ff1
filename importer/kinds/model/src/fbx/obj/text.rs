//! The lines of OBJ and MTL files, as programs on any system and in any locale write them.
//!
//! They stay bytes. Names are often in a legacy code page, and need only match each other.

use std::borrow::Cow;

use lodestone_engine::{Result, text};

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

/// A file without its byte order mark, and in UTF-8 if it had one.
pub(super) fn without_bom(file: &[u8]) -> Result<Cow<'_, [u8]>> {
    Ok(match file {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => text::decode(file)?.into_owned().into_bytes().into(),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest.into(),
    })
}

pub(super) fn statements(text: &[u8]) -> impl Iterator<Item = Statement<'_>> {
    let lines = text.split(|&byte| byte == b'\n' || byte == b'\r');
    let lines = lines
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty());
    lines.map(|line| {
        let end = line.iter().position(u8::is_ascii_whitespace);
        let (keyword, rest) = line.split_at(end.unwrap_or(line.len()));
        let rest = rest.trim_ascii();
        Statement { keyword, rest }
    })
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
    let value: f64 = word
        .trim_end_matches(',')
        .replacen(',', ".", 1)
        .parse()
        .ok()?;
    value.is_finite().then_some(value)
}
