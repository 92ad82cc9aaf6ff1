//! Cuts a scene's text into pieces that are parsed one at a time.
//!
//! Parsing TOML takes about sixty times the size of the text in memory, and the parsed objects only a
//! few times. So a large scene is never parsed whole, whether it has `[[objects]]` or `objects = [..]`.

use std::ops::Range;

use lodestone_engine::{Context, Error, Result, text};
use toml_parser::{Source, lexer::TokenKind};

use super::manifest::SceneManifest;

/// A piece ends at the first object after this many bytes.
const PIECE_LEN: usize = 64 << 10;

/// What makes a document of a piece that starts, or ends, within `objects = [..]`.
const OPENING: &str = "objects=[";
const CLOSING: &str = "]";

/// Whole objects, and any other keys that lie among them.
pub(super) struct Piece<'a> {
    pub cx: &'a Context<'a>,
    whole: &'a str,
    pub range: Range<usize>,
    opening: &'static str,
    closing: &'static str,
}

impl<'a> Piece<'a> {
    /// The pieces, and about how many objects they have.
    pub fn all(cx: &'a Context<'a>, whole: &'a str) -> Result<(Vec<Self>, usize)> {
        let mut pieces = Vec::new();
        let mut piece = Self { cx, whole, range: 0..whole.len(), opening: "", closing: "" };
        let (mut depth, mut line_start, mut count) = (0usize, 0, 1);
        let (mut is_in_array, mut is_past_header) = (false, false);
        // The lexer knows a line break or a bracket from one inside a string.
        for token in Source::new(whole).lex() {
            let (start, end) = (token.span().start(), token.span().end());
            let (mut opening, mut closing) = ("", "");
            let is_before_object = match token.kind() {
                TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                    if depth == 0 {
                        let before = whole[line_start..start].trim();
                        is_past_header |= before.is_empty();
                        is_in_array = !is_past_header
                            && token.kind() == TokenKind::LeftSquareBracket
                            && before.strip_suffix('=').map(str::trim_end) == Some("objects");
                    }
                    depth += 1;
                    false
                }
                TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                    depth = depth.saturating_sub(1);
                    false
                }
                TokenKind::Comma => {
                    (opening, closing) = (OPENING, CLOSING);
                    is_in_array && depth == 1
                }
                TokenKind::Newline if depth == 0 => {
                    line_start = end;
                    starts_with_object(&whole[end..])
                }
                _ => false,
            };
            count += usize::from(is_before_object);
            if is_before_object && end - piece.range.start >= PIECE_LEN {
                pieces.push(Self { range: piece.range.start..end, closing, ..piece });
                (piece.range.start, piece.opening) = (end, opening);
            }
        }
        pieces.push(piece);
        for piece in &pieces {
            let checked = text::check_toml_len(whole[piece.range.clone()].as_bytes());
            checked.map_err(|error| error.within("one object").at(whole, piece.range.start))?;
        }
        Ok((pieces, count))
    }

    pub fn parse(&self) -> Result<SceneManifest> {
        let document = [self.opening, &self.whole[self.range.clone()], self.closing].concat();
        text::parse_toml_part(&document, self.whole, self.offset())
    }

    /// Points `error` at the line of the file that holds `span` of this piece.
    pub fn error_at(&self, span: Range<usize>, error: Error) -> Error {
        error.at(self.whole, self.offset() + span.start)
    }

    /// Where `span` of this piece lies in the file.
    pub fn in_file(&self, span: Range<usize>) -> Range<usize> {
        self.offset() + span.start..self.offset() + span.end
    }

    /// Where the parsed document would start in the file.
    fn offset(&self) -> usize {
        self.range.start - self.opening.len()
    }
}

fn starts_with_object(text: &str) -> bool {
    let after = |text, word| str::trim_start_matches(text, [' ', '\t']).strip_prefix(word);
    ["[[", "objects", "]]"].into_iter().try_fold(text, after).is_some()
}
