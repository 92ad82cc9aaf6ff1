//! Finds the names by which one declaration may refer to others.
//!
//! That is every word but the names of attributes, of members, of parameters and of locals. A word
//! that no module declares, such as `return` or `vec3f`, is reported too, and the linker passes over it.

use std::{collections::HashMap, ops::Range};

use crate::tokens::Token;

/// Attributes whose arguments are WGSL's own words, whatever the module declares.
const CONTEXT_ATTRIBUTES: [&str; 3] = ["builtin", "diagnostic", "interpolate"];

/// The local names that are in scope, by the rules in "Declaration and Scope" of the WGSL specification.
#[derive(Default)]
struct Scopes<'a> {
    names: Vec<&'a str>,
    /// How often each is among `names`.
    counts: HashMap<&'a str, usize>,
    /// For each open block, how many of `names` are from outside it.
    blocks: Vec<usize>,
    /// The same for a `for` whose body has not begun. What its header declares ends with that body.
    header: Option<usize>,
    /// Declared, but not yet in scope: a local until its `;`, and parameters until the function's body.
    pending: Vec<&'a str>,
}

impl Scopes<'_> {
    fn has(&self, name: &str) -> bool {
        self.counts.get(name).is_some_and(|&count| count > 0)
    }

    fn admit_pending(&mut self) {
        for name in self.pending.drain(..) {
            *self.counts.entry(name).or_default() += 1;
            self.names.push(name);
        }
    }

    fn open_block(&mut self) {
        self.blocks.push(self.header.take().unwrap_or(self.names.len()));
        self.admit_pending();
    }

    fn close_block(&mut self) {
        let outside = self.blocks.pop().unwrap_or(0).min(self.names.len());
        for name in self.names.drain(outside..) {
            self.counts.entry(name).and_modify(|count| *count -= 1);
        }
    }
}

/// The tokens of each name or path in `tokens`, which are those of one declaration. Its own name is one.
pub(crate) fn uses(tokens: &[Token<'_>], is_struct: bool) -> Vec<Range<usize>> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let after = |from: usize, end: &str| {
        (from..tokens.len()).find(|&at| text(at) == end).map_or(tokens.len(), |at| at + 1)
    };
    let (mut found, mut scopes, mut at) = (Vec::new(), Scopes::default(), 0);
    while let Some(token) = tokens.get(at) {
        let (start, is_in_block) = (at, !scopes.blocks.is_empty());
        at += 1;
        match token.text {
            "@" if CONTEXT_ATTRIBUTES.contains(&text(at)) => at = after(at, ")"),
            "@" | "." if tokens.get(at).is_some_and(Token::is_word) => at += 1,
            "let" | "var" | "const" => {
                if text(at) == "<" {
                    at = after(at, ">");
                }
                if is_in_block {
                    scopes.pending.push(text(at));
                    at += 1;
                }
            }
            "for" => scopes.header = Some(scopes.names.len()),
            ";" => scopes.admit_pending(),
            "{" => scopes.open_block(),
            "}" => scopes.close_block(),
            _ if !token.is_word() => {}
            _ if text(at) == ":" && is_struct => {}
            name if text(at) == ":" && !is_in_block && is_parameter(&tokens[..start]) => {
                scopes.pending.push(name);
            }
            name => {
                while text(at) == "::" && tokens.get(at + 1).is_some_and(Token::is_word) {
                    at += 2;
                }
                if at > start + 1 || !scopes.has(name) {
                    found.push(start..at);
                }
            }
        }
    }
    found
}

/// Whether a name with a type is a parameter, given the tokens before it, which are in no block.
/// Otherwise it is the name of a `var`, a `const` or an `override`.
fn is_parameter(before: &[Token<'_>]) -> bool {
    before.last().is_some_and(|last| !["var", ">", "const", "override"].contains(&last.text))
}
