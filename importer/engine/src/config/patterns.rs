//! Patterns of names, as roots and a rule's `match` have them.

use globset::{Glob, GlobBuilder};

use super::pattern_index::PatternIndex;
use crate::{Error, Result, files::names};

/// Patterns match in exact case, except that `*.png` also takes `WOOD.PNG`, as the importer does.
pub(crate) struct Patterns(PatternIndex);

/// One pattern, with the folder that holds all that it can match.
pub(crate) struct NamePattern {
    /// As [`Patterns::normalized`] gives it.
    pub text: String,
    matcher: Patterns,
}

impl NamePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let matcher = Patterns::new(vec![Patterns::glob(pattern)?])?;
        Ok(Self { text: Patterns::normalized(pattern), matcher })
    }

    /// The prefix of that folder.
    pub fn base_of(text: &str) -> &str {
        names::prefix(&text[..text.find(['*', '?', '[', '{']).unwrap_or(text.len())])
    }

    pub fn matches(&self, name: &str) -> bool {
        !self.matcher.matching(name).is_empty()
    }
}

impl Patterns {
    pub(super) fn glob(pattern: &str) -> Result<Glob> {
        Self::compile(&Self::normalized(pattern), pattern)
    }

    /// The pattern as it is matched against names.
    fn normalized(pattern: &str) -> String {
        let mut text = names::normalize(pattern).replace('\\', "/");
        if text.ends_with('/') {
            text.push_str("**");
        }
        text.trim_start_matches("./").trim_start_matches('/').into()
    }

    /// `pattern` is how the user wrote `glob`.
    pub(super) fn compile(glob: &str, pattern: &str) -> Result<Glob> {
        let mut builder = GlobBuilder::new(glob);
        let glob = builder.literal_separator(true).backslash_escape(true);
        glob.build().map_err(|error| {
            let message = format!("`{pattern}` is no pattern: {}", error.kind());
            Error::new("config-invalid", message)
                .help("write a literal `[`, `{`, `*` or `?` inside brackets, as in `[[]`")
        })
    }

    pub(super) fn new(globs: Vec<Glob>) -> Result<Self> {
        PatternIndex::new(&globs).map(Self)
    }

    /// The positions of the patterns that match, in order.
    pub fn matching(&self, name: &str) -> Vec<usize> {
        let mut positions = self.0.matches(name);
        if let Some((stem, extension)) = name.rsplit_once('.')
            && extension.bytes().any(|byte| byte.is_ascii_uppercase())
            && !extension.contains('/')
        {
            positions.extend(self.0.matches(&format!("{stem}.{}", extension.to_ascii_lowercase())));
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}
