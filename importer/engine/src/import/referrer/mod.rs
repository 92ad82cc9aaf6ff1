//! How a kind of file takes part in `importer mv`.

mod encoding;
mod toml_keys;

use std::{iter, ops::Range};

use self::encoding::Encoding;
use crate::{
    Result,
    config::Config,
    files::{Content, names},
    scan::{Located, Tree},
};

/// Finds the references in one kind of file. See [`Registry::references`](crate::Registry::references).
pub type ReferenceFinder = fn(&mut Referrer<'_>) -> Result<()>;

/// A file or a folder that gets another name.
pub(crate) struct Renaming {
    pub from: String,
    pub to: String,
}

impl Renaming {
    /// The new name of a file or a folder, if it moves.
    pub fn apply(&self, name: &str) -> Option<String> {
        let rest = name.strip_prefix(&self.from)?;
        (rest.is_empty() || rest.starts_with('/')).then(|| format!("{}{rest}", self.to))
    }

    pub fn name_after(&self, name: &str) -> String {
        self.apply(name).unwrap_or_else(|| name.into())
    }
}

/// The project before a move.
#[derive(Clone, Copy)]
pub(crate) struct BeforeMove<'a> {
    pub config: &'a Config,
    pub tree: &'a Tree,
    pub renaming: &'a Renaming,
    /// The files that move, sorted.
    pub moved: &'a [&'a str],
}

/// A file whose references may have to change, because it or another file is being moved.
///
/// ```
/// # use lodestone_engine::Registry;
/// # let mut registry = Registry::default();
/// registry.references(&[".dialogue.toml"], |file| file.toml_paths(&["lines.*.voice"]));
/// ```
pub struct Referrer<'a> {
    name: &'a str,
    project: BeforeMove<'a>,
    content: Content,
    encoding: Encoding,
    edits: Vec<(Range<usize>, String)>,
    pub(crate) notes: Vec<String>,
}

/// One replacement in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewrite {
    /// Its line, from 1.
    pub line: usize,
    /// The text that was there.
    pub old: String,
    /// The text that takes its place.
    pub new: String,
}

impl<'a> Referrer<'a> {
    /// Relative paths start at the folder of `name`.
    pub(crate) fn new(name: &'a str, file: &Content, project: BeforeMove<'a>) -> Result<Self> {
        let (encoding, content) = Encoding::decode(file)?;
        Ok(Self { name, project, content, encoding, edits: Vec::new(), notes: Vec::new() })
    }

    /// The file's name before the move.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its bytes, with its own line ends. A byte order mark is left off, and UTF-16 is made UTF-8.
    pub fn content(&self) -> Content {
        self.content.clone()
    }

    /// The name that a file or a folder gets, if it moves.
    pub fn new_name(&self, name: &str) -> Option<String> {
        self.project.renaming.apply(name)
    }

    /// The names of the files that move.
    pub fn moved_files(&self) -> &'a [&'a str] {
        self.project.moved
    }

    /// The existing file that `path` means, as [`Context::resolve`](crate::Context::resolve) reads it
    /// but in any case.
    pub fn resolve(&self, path: &str) -> Option<String> {
        let name = names::join(self.name, path);
        match self.project.tree.locate(&name) {
            Located::Found => Some(name),
            Located::WrongCase(real) => Some(real),
            Located::Missing => None,
        }
    }

    /// What `path` must become, if it means a file or a `#part` of one and would no longer do so.
    /// It stays relative, or keeps its leading `/`.
    pub fn new_path(&self, path: &str) -> Option<String> {
        let (target, cut) = self.resolve_with_part(path)?;
        Some(self.respell(&path[..cut], &target)? + &path[cut..])
    }

    /// Like [`Referrer::new_path`], for a path whose file is searched for by name if it is not there.
    pub fn new_search_path(&mut self, path: &str) -> Option<String> {
        if self.resolve(path).is_some() {
            return self.new_path(path);
        }
        let BeforeMove { config, tree, renaming, .. } = self.project;
        let own_name = |name: &str| names::normalize(names::file_name(name)).to_lowercase();
        let namesakes = tree.with_stem(config, &names::normalize(names::stem(path)));
        let namesakes: Vec<_> = namesakes.names.iter().filter(|&name| name != self.name).collect();
        let exact: Vec<_> =
            namesakes.iter().filter(|name| own_name(name) == own_name(path)).collect();

        // The search goes on finding a file that keeps its own name.
        let renamed =
            namesakes.iter().find(|name| own_name(&renaming.name_after(name)) != own_name(name))?;
        match exact[..] {
            [only] if only == renamed => self.respell("", renamed),
            _ if exact.is_empty() || exact.contains(&renamed) => {
                self.note(format!(
                    "it asks for \"{path}\", which may have been found as \"{renamed}\""
                ));
                None
            }
            _ => None,
        }
    }

    /// Puts `text` in the place of `span` of the [content](Referrer::content). Spans must not overlap.
    pub fn replace(&mut self, span: Range<usize>, text: impl Into<String>) {
        self.edits.push((span, text.into()));
    }

    /// Tells the user of a reference that has to be changed by hand, as one in a binary file does.
    pub fn cannot_rewrite(&mut self, old: &str, new: &str) {
        self.note(format!("change \"{old}\" to \"{new}\""));
    }

    /// Tells the user if `data`, whose format is not known, holds the name of what is moved.
    pub fn look_for_name_in(&mut self, data: &[u8]) {
        let own_name = names::file_name(&self.project.renaming.from);
        let is_folder = self.project.moved != [self.project.renaming.from.as_str()];
        let wanted = if is_folder { format!("{own_name}/") } else { own_name.into() };
        if aho_corasick::AhoCorasick::new([&wanted]).is_ok_and(|search| search.is_match(data)) {
            self.note(format!("it holds the text \"{wanted}\", which may be a reference"));
        }
    }

    /// Tells the user of anything else that the move changes for this file.
    pub fn note(&mut self, message: impl Into<String>) {
        self.notes.push(message.into());
    }

    /// The replacements, and the file with them in its own encoding. `None` if there are none.
    pub(crate) fn rewritten(&mut self) -> Option<(Vec<Rewrite>, Vec<u8>)> {
        self.edits.sort_by_key(|(span, _)| span.start);
        let (mut rewrites, mut text, mut done, mut line) = (Vec::new(), Vec::new(), 0, 1);
        for (span, new) in self.edits.drain(..) {
            let (Some(before), Some(old)) =
                (self.content.get(done..span.start), self.content.get(span.clone()))
            else {
                continue;
            };
            line += before.iter().filter(|&&byte| byte == b'\n').count();
            text.extend_from_slice(before);
            text.extend_from_slice(new.as_bytes());
            rewrites.push(Rewrite { line, old: String::from_utf8_lossy(old).into(), new });
            done = span.end;
        }
        rewrites.first()?;
        text.extend_from_slice(&self.content[done..]);
        Some((rewrites, self.encoding.encode(text)))
    }

    /// The file, and where its path ends. A `#` starts a part, unless it belongs to a name.
    fn resolve_with_part(&self, path: &str) -> Option<(String, usize)> {
        let mut cuts = iter::once(path.len()).chain(path.rmatch_indices('#').map(|(cut, _)| cut));
        cuts.find_map(|cut| Some((self.resolve(&path[..cut])?, cut)))
    }

    /// The path to `target` after the move, in the style of `written`. `None` if that still leads there.
    fn respell(&self, written: &str, target: &str) -> Option<String> {
        let renaming = self.project.renaming;
        renaming.apply(target).or_else(|| renaming.apply(self.name))?;
        let (base, target) = (renaming.name_after(self.name), renaming.name_after(target));
        if !written.is_empty() && names::join(&base, written) == target {
            return None;
        }
        let mut path = if written.starts_with(['/', '\\']) {
            format!("/{target}")
        } else {
            names::relative(&base, &target)
        };
        if written.starts_with("./") && !path.starts_with('.') {
            path.insert_str(0, "./");
        }
        let has_backslashes = written.contains('\\') && !written.contains('/');
        Some(if has_backslashes { path.replace('/', "\\") } else { path })
    }
}
