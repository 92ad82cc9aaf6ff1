//! The `ignore` list, whose patterns mean what they do in a `.gitignore` in the source folder.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use globset::Glob;

use super::Patterns;
use crate::{Error, Result, files::names, messages::Place};

pub(crate) struct Ignore {
    /// Each pattern as it was written, and where.
    written: Vec<(String, Place)>,
    globs: Patterns,
    /// In step with `globs`.
    meanings: Vec<Meaning>,
}

#[derive(Clone, Copy)]
struct Meaning {
    /// The position in `written`.
    pattern: usize,
    is_negated: bool,
    is_for_folders: bool,
}

/// Which patterns have matched something in one cook.
pub(crate) struct IgnoreMatches(Vec<AtomicBool>);

impl IgnoreMatches {
    /// The positions of those patterns.
    pub fn positions(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&pattern| self.0[pattern].load(Relaxed)).collect()
    }

    pub fn add(&self, pattern: usize) {
        self.0[pattern].store(true, Relaxed);
    }
}

impl Ignore {
    pub fn new(written: Vec<(String, Place)>) -> Result<Self> {
        let last_negation = written.iter().rposition(|(text, _)| text.starts_with('!'));
        let (mut globs, mut meanings) = (Vec::new(), Vec::new());
        for (pattern, (text, place)) in written.iter().enumerate() {
            let compile = |glob: &str| -> Result<Glob, Error> {
                Patterns::compile(glob, text).map_err(|error| error.placed(place))
            };
            let line = with_forward_slashes(&names::normalize(text));
            let body = line.strip_prefix('!').unwrap_or(&line);
            let meaning = Meaning {
                pattern,
                is_negated: line.starts_with('!'),
                is_for_folders: body.ends_with('/'),
            };
            // A slash before the end ties a pattern to the source folder. Others match at any depth.
            let body = body.trim_end_matches('/');
            let glob = if body.contains('/') {
                body.trim_start_matches("./").trim_start_matches('/').into()
            } else {
                format!("**/{body}")
            };
            if body.is_empty() {
                continue;
            }
            globs.push(compile(&glob)?);
            meanings.push(meaning);

            // `wip/**` leaves nothing of `wip` unless a later `!` brings something back, so the
            // folder itself can be passed over.
            let emptied = glob.strip_suffix("/**").or(glob.strip_suffix("/*"));
            if let Some(folder) = emptied
                && !meaning.is_for_folders
                && last_negation.is_none_or(|negation| negation < pattern)
            {
                globs.push(compile(folder)?);
                meanings.push(Meaning { is_for_folders: true, ..meaning });
            }
        }
        Ok(Self { written, globs: Patterns::new(globs)?, meanings })
    }

    pub fn no_matches(&self) -> IgnoreMatches {
        IgnoreMatches(self.written.iter().map(|_| false.into()).collect())
    }

    /// Whether a file or folder is ignored, given that no folder above it is. The last match wins.
    pub fn excludes(&self, name: &str, is_folder: bool, matches: &IgnoreMatches) -> bool {
        if self.meanings.is_empty() {
            return false;
        }
        let mut is_excluded = false;
        for glob in self.globs.matching(name) {
            let meaning = self.meanings[glob];
            if is_folder || !meaning.is_for_folders {
                matches.0[meaning.pattern].store(true, Relaxed);
                is_excluded = !meaning.is_negated;
            }
        }
        is_excluded
    }

    /// The pattern by which [`Ignore::excludes`] holds, as it was written.
    pub fn pattern_against(&self, name: &str, is_folder: bool) -> Option<&str> {
        let meanings = self.globs.matching(name).into_iter().map(|glob| self.meanings[glob]);
        let last = meanings.rev().find(|meaning| is_folder || !meaning.is_for_folders)?;
        (!last.is_negated).then(|| self.written[last.pattern].0.as_str())
    }

    /// The patterns that have matched nothing, with their places.
    pub fn unmatched(&self, matches: &IgnoreMatches) -> Vec<&(String, Place)> {
        let patterns = self.written.iter().zip(&matches.0);
        let unmatched = patterns.filter(|(_, has_matched)| !has_matched.load(Relaxed));
        unmatched.map(|(pattern, _)| pattern).collect()
    }
}

/// Takes `props\wip` and `wip\*` for paths as Windows writes them, and drops trailing spaces. Any
/// other backslash escapes the next character, as it does for git.
fn with_forward_slashes(pattern: &str) -> String {
    let mut line = String::new();
    let mut kept_len = 0;
    let mut letters = pattern.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            line.push(letter);
        } else if let Some(escaped) = letters.next_if(|&next| "!# ?[]{}".contains(next)) {
            line.extend(['\\', escaped]);
        } else {
            line.push('/');
        }
        if letter != ' ' {
            kept_len = line.len();
        }
    }
    line.truncate(kept_len);
    line
}
