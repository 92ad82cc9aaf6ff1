//! Folds the diagnostics of one cause into one message, with a count and examples.

use std::{
    collections::{HashMap, HashSet},
    fmt::{self, Write as _},
    hash::Hash,
};

use lodestone_engine::{Diagnostic, Plain, SETTINGS_FILE};

use super::counted;

/// Up to this many files, or things that a warning names, are all listed.
const LISTED_WHOLE: usize = 10;
/// Of more files than that, this many serve as examples.
const EXAMPLES: usize = 3;
/// A warning about this many different things is a habit of an exporter or a pack, and one cause.
const HABIT: usize = 4;

/// The diagnostics of one cause.
pub(super) struct Message<'a> {
    /// Each variant holds those that say the same. Only a habit has more than one.
    variants: Vec<Vec<&'a Diagnostic>>,
}

/// The messages, in the order of each one's first diagnostic.
pub(super) fn messages(diagnostics: &[Diagnostic]) -> Vec<Message<'_>> {
    let same = group(diagnostics, |one| (one.level(), one.code(), one.cause_key()));
    let alike = group(same.into_iter().enumerate(), |(position, variant)| {
        let first = variant[0];
        // Each error, and each mistake in the settings, needs its own remedy.
        if first.is_error() || first.source() == SETTINGS_FILE {
            Err(*position)
        } else {
            Ok((first.code(), Wording::of(first.cause()).pattern))
        }
    });
    let mut messages = Vec::new();
    for variants in alike {
        if variants.len() < HABIT {
            messages.extend(variants.into_iter().map(|(at, only)| (at, vec![only])));
        } else {
            let position = variants[0].0;
            let variants = variants.into_iter().map(|(_, variant)| variant);
            messages.push((position, variants.collect()));
        }
    }
    messages.sort_by_key(|&(position, _)| position);
    messages.into_iter().map(|(_, variants)| Message { variants }).collect()
}

impl<'a> Message<'a> {
    pub fn all(&self) -> impl Iterator<Item = &'a Diagnostic> {
        self.variants.iter().flatten().copied()
    }

    /// Whether it would name every one of its diagnostics.
    pub fn is_short(&self) -> bool {
        self.all().count() <= LISTED_WHOLE
    }

    pub fn first(&self) -> &'a Diagnostic {
        self.variants[0][0]
    }

    /// The lines that follow the first diagnostic, with the count and the examples.
    pub fn others(&self) -> String {
        let count = self.all().count();
        if count == 1 {
            return String::new();
        }
        let files: HashSet<_> = self.all().map(Diagnostic::source).collect();
        let mut text = format!("\n  {count} times in {}", counted(files.len(), "file"));
        let is_whole = match self.variants.as_slice() {
            [only] => list_files(&mut text, only),
            _ => self.list_variants(&mut text),
        };
        if !is_whole {
            text.push_str("\n  `cook --json` lists them all");
        }
        text
    }

    /// Returns whether that names every diagnostic.
    fn list_variants(&self, text: &mut String) -> bool {
        // Top folders take turns, so that one fault in the user's own files is not lost in a pack's.
        let mut turns = HashMap::new();
        let mut variants: Vec<_> = self.variants.iter().collect();
        variants.sort_by_cached_key(|variant| {
            let folder = variant[0].source().split_once('/').map(|(top, _)| top);
            let turn = turns.entry(folder).or_insert(0);
            *turn += 1;
            *turn
        });
        let shown = &variants[1..variants.len().min(LISTED_WHOLE)];
        text.push_str(", also:");
        for variant in shown {
            let first = variant[0];
            let _ = write!(text, "\n    {}", place(first));
            let names = Wording::of(first.cause()).names.join(", ");
            if !names.is_empty() {
                let _ = write!(text, ": {}", Plain(&names));
            }
            if variant.len() > 1 {
                let _ = write!(text, " ({} times)", variant.len());
            }
        }
        self.all().count() == shown.len() + 1
    }
}

/// Returns whether that names every diagnostic.
fn list_files(text: &mut String, same: &[&Diagnostic]) -> bool {
    let is_whole = same.len() <= LISTED_WHOLE;
    let shown = if is_whole { same } else { &same[..=EXAMPLES] };
    text.push_str(", also:");
    for diagnostic in &shown[1..] {
        let _ = write!(text, "\n    {}", place(diagnostic));
        if diagnostic.cause() != same[0].cause() {
            let _ = write!(text, ": {}", Plain(diagnostic.cause()));
        }
    }
    is_whole
}

fn place(diagnostic: &Diagnostic) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let source = diagnostic.source();
        write!(f, "{}", Plain(source))?;
        match diagnostic.line() {
            Some((file, line)) if file == source => write!(f, ":{line}"),
            _ => Ok(()),
        }
    })
}

/// A warning, split into what it always says and what differs from file to file.
struct Wording<'a> {
    /// The letters of the rest, which leaves out numbers too.
    pattern: String,
    /// The part that a job was for, text in double quotes, and file names in backticks.
    names: Vec<&'a str>,
}

impl<'a> Wording<'a> {
    fn of(cause: &'a str) -> Self {
        let is_part = |label: &str| label.contains('/') && !label.contains(['"', '`']);
        let labelled = cause.split_once(": ").filter(|(label, _)| is_part(label));
        let mut names = Vec::from_iter(labelled.map(|(part, _)| part));
        let mut rest = labelled.map_or(cause, |(_, rest)| rest);
        let mut pattern = String::new();
        while let Some(start) = rest.find(['"', '`']) {
            let (plain, quoted) = rest.split_at(start);
            let (quoted, after) = quoted.split_at(len_of_quote(quoted));
            pattern.push_str(plain);
            if quoted.starts_with('`') && !quoted.contains(['.', '/']) {
                pattern.push_str(quoted);
            } else if !names.contains(&quoted) {
                names.push(quoted);
            }
            rest = after;
        }
        pattern.push_str(rest);
        pattern.retain(char::is_alphabetic);
        Self { pattern, names }
    }
}

/// The length of the quote that `text` starts with, marks included.
fn len_of_quote(text: &str) -> usize {
    // A name may hold the mark itself, so the quote ends only where no word goes on.
    let ends = text.match_indices(&text[..1]).skip(1).map(|(at, _)| at + 1);
    let mut ends = ends.filter(|&end| {
        !text[end..].starts_with(|next: char| next.is_alphanumeric() || next == '"')
    });
    ends.next().unwrap_or(text.len())
}

/// Groups by key, in the order of each group's first item.
fn group<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(item);
    }
    groups
}
