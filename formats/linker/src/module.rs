//! Splits a module into its imports, its directives and its declarations.
//!
//! Only brackets and semicolons are looked at. All other mistakes are left to the WGSL compiler.

use std::{collections::HashMap, ops::Range};

use crate::{
    ModulePath, Place,
    tokens::{Token, tokens},
    uses::uses,
};

const DIRECTIVES: [&str; 3] = ["diagnostic", "enable", "requires"];
const NAMED_DECLARATIONS: [&str; 6] = ["alias", "const", "fn", "override", "struct", "var"];
const STAGES: [&str; 5] = ["compute", "fragment", "mesh", "task", "vertex"];

/// A mistake, and the offset of the byte that it is at.
pub(crate) type Mistake = (String, usize);

pub(crate) struct Module {
    pub path: ModulePath,
    pub text: String,
    /// The offset of each line feed.
    line_ends: Vec<usize>,
    /// In the order of the text.
    pub imports: Vec<Import>,
    pub directives: Vec<Range<usize>>,
    pub declarations: Vec<Declaration>,
    /// What each name means outside functions.
    pub names: HashMap<String, Meaning>,
}

/// A position in [`Module::imports`] or in [`Module::declarations`].
#[derive(Clone, Copy)]
pub(crate) enum Meaning {
    Imported(usize),
    Declared(usize),
}

/// One item or module that is imported.
pub(crate) struct Import {
    pub path: ModulePath,
    pub offset: usize,
}

pub(crate) struct Declaration {
    pub bytes: Range<usize>,
    /// A `const_assert` has none.
    pub name: Option<String>,
    pub is_named_by_pipelines: bool,
    /// The bytes of each name or path in it that may mean a declaration.
    pub uses: Vec<Range<usize>>,
}

impl Module {
    pub fn parse(path: ModulePath, text: &str) -> Result<Self, Mistake> {
        let mut module = Self {
            path,
            text: text.into(),
            line_ends: text.match_indices('\n').map(|(offset, _)| offset).collect(),
            imports: Vec::new(),
            directives: Vec::new(),
            declarations: Vec::new(),
            names: HashMap::new(),
        };
        let tokens = tokens(text);
        if let Some(comment) = tokens.last().filter(|last| last.text.starts_with("/*")) {
            return Err(("this comment has no `*/`".into(), comment.start));
        }
        for statement in statements(&tokens) {
            let first = statement[0];
            let import = statement.iter().find(|token| token.text == "import");
            if first.text == "import" && module.declarations.is_empty() {
                module.add_imports(statement)?;
            } else if let Some(import) = import {
                let message = match statement {
                    [at, name, ..] if at.text == "@" && module.declarations.is_empty() => {
                        format!("an import cannot have the attribute `@{}`", name.text)
                    }
                    _ => "`import` must stand before all declarations".into(),
                };
                return Err((message, import.start));
            } else if DIRECTIVES.contains(&first.text) {
                module.directives.push(bytes(statement));
            } else if first.text != ";" {
                module.add_declaration(statement)?;
            }
        }
        Ok(module)
    }

    pub fn place(&self, offset: usize) -> Place {
        Place {
            module: self.path.clone(),
            line: self.line_ends.partition_point(|&end| end < offset),
        }
    }

    /// Reads `import a::{b, c::d as e};` as `a::b`, and `a::c::d` under the name `e`.
    fn add_imports(&mut self, statement: &[Token<'_>]) -> Result<(), Mistake> {
        // For each open brace, how many of `words` are before it.
        let (mut words, mut braces) = (Vec::new(), Vec::new());
        let mut rest = &statement[1..];
        loop {
            let next =
                |nth: usize| rest.get(nth).or(statement.last()).map_or("", |token| token.text);
            let is_word = |nth: usize| rest.get(nth).is_some_and(Token::is_word);
            let is_after_path = words.len() > braces.last().copied().unwrap_or(0);
            let taken = match next(0) {
                ";" if braces.is_empty() && !is_after_path => return Ok(()),
                word if is_word(0) && next(1) == "::" => {
                    words.push(word);
                    2
                }
                word if is_word(0) => {
                    let name = if next(1) == "as" && is_word(2) { 2 } else { 0 };
                    words.push(word);
                    self.add_import(&words, rest[name])?;
                    words.truncate(braces.last().copied().unwrap_or(0));
                    name + 1
                }
                "{" => {
                    braces.push(words.len());
                    1
                }
                "}" if !is_after_path && !braces.is_empty() => {
                    braces.pop();
                    words.truncate(braces.last().copied().unwrap_or(0));
                    1
                }
                "," if !is_after_path && !braces.is_empty() => 1,
                _ => 0,
            };
            // A name must be the last of its path.
            let ends_path = is_word(0) && next(1) != "::" || next(0) == "}";
            if taken == 0
                || taken >= rest.len()
                || ends_path && ![",", "}", ";"].contains(&next(taken))
            {
                let message =
                    "this import is malformed; write it as `import package::a::{b, c as d};`";
                return Err((message.into(), statement[0].start));
            }
            rest = &rest[taken..];
        }
    }

    fn add_import(&mut self, words: &[&str], name: Token<'_>) -> Result<(), Mistake> {
        let path = self.follow(words, name.start)?;
        let meaning = Meaning::Imported(self.imports.len());
        if let Some(Meaning::Imported(earlier)) = self.names.insert(name.text.into(), meaning)
            && self.imports[earlier].path != path
        {
            return Err((
                format!("`{}` is imported twice; rename one with `as`", name.text),
                name.start,
            ));
        }
        self.imports.push(Import { path, offset: name.start });
        Ok(())
    }

    /// What a path that starts with no imported name means here.
    pub fn follow(&self, words: &[&str], offset: usize) -> Result<ModulePath, Mistake> {
        let leaves = || (format!("`{}` leaves the package", words.join("::")), offset);
        self.path.follow(words).ok_or_else(leaves)
    }

    fn add_declaration(&mut self, statement: &[Token<'_>]) -> Result<(), Mistake> {
        let keyword = statement.iter().position(|token| NAMED_DECLARATIONS.contains(&token.text));
        let (attributes, rest) = statement.split_at(keyword.unwrap_or(statement.len()));
        let name = match rest {
            [_, open, ..] if open.text == "<" => {
                rest.iter().skip_while(|token| token.text != ">").nth(1)
            }
            _ => rest.get(1),
        };
        let name = name.filter(|name| name.is_word());
        if let Some(name) = name {
            let meaning = Meaning::Declared(self.declarations.len());
            let problem =
                self.names.insert(name.text.into(), meaning).map(|earlier| match earlier {
                    Meaning::Imported(_) => "both imported and declared here",
                    Meaning::Declared(_) => "declared twice",
                });
            if let Some(problem) = problem {
                return Err((format!("`{}` is {problem}", name.text), name.start));
            }
        }
        let is_entry_point =
            attributes.windows(2).any(|pair| pair[0].text == "@" && STAGES.contains(&pair[1].text));
        let keyword = rest.first().map_or("", |token| token.text);
        let uses = uses(statement, keyword == "struct").into_iter();
        self.declarations.push(Declaration {
            bytes: bytes(statement),
            name: name.map(|name| name.text.into()),
            is_named_by_pipelines: is_entry_point || keyword == "override",
            uses: uses.map(|tokens| bytes(&statement[tokens])).collect(),
        });
        Ok(())
    }
}

/// Each ends at a `;` or a `}` that is in no block. An import ends only at its `;`.
fn statements<'t, 'a>(mut rest: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    std::iter::from_fn(move || {
        let (is_import, mut depth) = (rest.first()?.text == "import", 0usize);
        let last = rest.iter().position(|token| {
            match token.text {
                "{" if !is_import => depth += 1,
                "}" if !is_import => depth = depth.saturating_sub(1),
                _ => return token.text == ";" && depth == 0,
            }
            depth == 0
        });
        rest.split_off(..last.map_or(rest.len(), |last| last + 1))
    })
}

/// From the start of the first token to the end of the last.
fn bytes(tokens: &[Token<'_>]) -> Range<usize> {
    tokens[0].start..tokens[tokens.len() - 1].bytes().end
}
