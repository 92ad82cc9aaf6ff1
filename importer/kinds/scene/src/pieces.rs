//! Cuts a scene's text into pieces that are parsed one at a time.
//!
//! Parsing TOML takes about sixty times the size of the text in memory, and the parsed objects only a
//! few times. So a large scene is never parsed whole.

use std::ops::Range;

use lodestone_engine::{Context, Error, Result, text};
use toml_parser::{Source, lexer::TokenKind};

use super::manifest::SceneManifest;

/// A piece ends at the first object after this many bytes.
const PIECE_LEN: usize = 64 << 10;

/// Whole objects, and in the first piece the keys before them.
pub(super) struct Piece<'a> {
    pub cx: &'a Context<'a>,
    whole: &'a str,
    pub range: Range<usize>,
}

impl<'a> Piece<'a> {
    pub fn all(cx: &'a Context<'a>, whole: &'a str) -> Vec<Self> {
        let mut ends = vec![0];
        // The lexer knows a line break from one inside a string.
        for token in Source::new(whole).lex() {
            let end = token.span().end();
            if token.kind() == TokenKind::Newline
                && end - ends[ends.len() - 1] >= PIECE_LEN
                && whole[end..].trim_start_matches([' ', '\t']).starts_with("[[objects]]")
            {
                ends.push(end);
            }
        }
        ends.push(whole.len());
        let piece = |&[start, end]: &[usize; 2]| Self { cx, whole, range: start..end };
        ends.array_windows().map(piece).collect()
    }

    pub fn parse(&self) -> Result<SceneManifest> {
        text::parse_toml_part(self.whole, self.range.clone())
    }

    /// Points `error` at the line of the file that holds `span` of this piece.
    pub fn error_at(&self, span: Range<usize>, error: Error) -> Error {
        error.at(self.whole, self.range.start + span.start)
    }
}
