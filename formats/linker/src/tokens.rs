//! Cuts WGSL into tokens, as finely as finding its names takes.

use std::ops::Range;

/// A word, a number, `::` or any other single character.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    /// Its offset in the module.
    pub start: usize,
}

impl Token<'_> {
    /// Whether it is a name or a keyword.
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| is_in_word(first) && !first.is_ascii_digit())
    }

    pub fn bytes(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// The tokens of `text`, without its comments. One that is left open is the last token.
pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let (len, is_token) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find(ends_line).unwrap_or(rest.len()), false),
            [b'/', b'*', ..] => {
                block_comment_len(rest.as_bytes()).map_or((rest.len(), true), |len| (len, false))
            }
            [b':', b':', ..] => (2, true),
            // A sign in an exponent cuts a number in two, and the rest of it is then a number too.
            [b'0'..=b'9', ..] => (len_while(rest, |next| is_in_word(next) || next == '.'), true),
            _ if is_in_word(first) => (len_while(rest, is_in_word), true),
            _ => (first.len_utf8(), !is_blank(first)),
        };
        if is_token {
            tokens.push(Token { text: &rest[..len], start });
        }
        start += len;
    }
    tokens
}

/// Outside comments, WGSL has characters beyond ASCII only in names and as blanks.
pub(crate) fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii() && !is_blank(letter)
}

fn is_blank(letter: char) -> bool {
    ends_line(letter) || matches!(letter, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

fn ends_line(letter: char) -> bool {
    matches!(letter, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn len_while(text: &str, holds: impl Fn(char) -> bool) -> usize {
    text.find(|letter| !holds(letter)).unwrap_or(text.len())
}

/// Block comments nest. `None` if it is left open.
fn block_comment_len(text: &[u8]) -> Option<usize> {
    let (mut depth, mut len) = (1, 2);
    while depth > 0 && len < text.len() {
        match text[len..] {
            [b'/', b'*', ..] => (depth, len) = (depth + 1, len + 2),
            [b'*', b'/', ..] => (depth, len) = (depth - 1, len + 2),
            _ => len += 1,
        }
    }
    (depth == 0).then_some(len)
}
