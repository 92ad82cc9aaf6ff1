//! Finds and replaces the names in WGSL text.

use std::ops::Range;

use wgsl_parse::lexer::{Lexer, Token};

/// The bytes of each name in `text`, together with the path before it, as in `package::sky::SUN`.
pub(crate) fn paths(text: &str) -> Vec<Range<usize>> {
    let mut paths: Vec<Range<usize>> = Vec::new();
    let mut is_continued = false;
    // At each `<` the lexer would parse ahead, to tell a template from a comparison.
    let text = text.replace('<', " ");
    for (start, token, end) in Lexer::new(&text).flatten() {
        let is_part = matches!(
            token,
            Token::Ident(_)
                | Token::ReservedWord(_)
                | Token::KwPackage
                | Token::KwSuper
                | Token::KwSelf
        );
        match paths.last_mut() {
            Some(path) if is_part && is_continued => path.end = end,
            _ if is_part => paths.push(start..end),
            _ => {}
        }
        is_continued = token == Token::SymColonColon;
    }
    paths
}

/// `source`, with each name replaced by its counterpart in `printed`, which is the same declaration
/// as `wesl` prints it. That text itself will not do: it has other lines, `- -x` becomes `--x`, and
/// hexadecimal floats change their value.
pub(crate) fn with_names_of(source: &str, printed: &str) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (old, new) in paths(source).into_iter().zip(paths(printed)) {
        text += &source[copied..old.start];
        text += &printed[new];
        copied = old.end;
    }
    text + &source[copied..]
}

/// `text` with each hexadecimal number cut to its leading `0`, and every other byte in its place.
/// `wesl` cannot read one like `0x1p-8f`, and needs the value of none.
pub(crate) fn without_hex_digits(text: &str) -> String {
    let (mut before, mut is_in_number) = ([' '; 2], false);
    let blank = |c: char| {
        let [earlier, last] = before;
        before = [last, c];
        is_in_number = match c {
            'x' | 'X' => last == '0' && !(earlier.is_alphanumeric() || earlier == '_'),
            '+' | '-' => is_in_number && matches!(last, 'p' | 'P'),
            _ => is_in_number && (c.is_ascii_alphanumeric() || c == '.'),
        };
        if is_in_number { ' ' } else { c }
    };
    text.chars().map(blank).collect()
}
