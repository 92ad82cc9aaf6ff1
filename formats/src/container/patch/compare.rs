//! Pairs the assets of two builds by name.

use std::cmp::Ordering;

use crate::{FormatError, Index, index::Entry};

/// What became of one asset between two builds.
#[derive(Clone, Copy, Debug)]
pub enum Difference<'a> {
    /// It has the same kind, blob and dependencies in both. This is its new entry.
    Same(Entry<'a>),
    /// Only the new build has it.
    Added(Entry<'a>),
    /// Only the old build has it.
    Removed(Entry<'a>),
    /// Its kind, its blob or its dependencies differ.
    Changed {
        /// Its old entry.
        old: Entry<'a>,
        /// Its new entry.
        new: Entry<'a>,
    },
}

/// Every asset of either build, in the order of names.
pub fn compare<'a>(old: &'a Index, new: &'a Index) -> Result<Vec<Difference<'a>>, FormatError> {
    let (mut old_entries, mut new_entries) = (old.entries(), new.entries());
    let (mut before, mut after) =
        (old_entries.next().transpose()?, new_entries.next().transpose()?);
    let mut differences = Vec::with_capacity(new.len() as usize);
    loop {
        let difference = match (before, after) {
            (None, None) => return Ok(differences),
            (Some(removed), None) => Difference::Removed(removed),
            (None, Some(added)) => Difference::Added(added),
            (Some(then), Some(now)) => match then.name.cmp(now.name) {
                Ordering::Less => Difference::Removed(then),
                Ordering::Greater => Difference::Added(now),
                Ordering::Equal if is_same((old, &then), (new, &now))? => Difference::Same(now),
                Ordering::Equal => Difference::Changed { old: then, new: now },
            },
        };
        if !matches!(difference, Difference::Added(_)) {
            before = old_entries.next().transpose()?;
        }
        if !matches!(difference, Difference::Removed(_)) {
            after = new_entries.next().transpose()?;
        }
        differences.push(difference);
    }
}

fn is_same(
    (old, then): (&Index, &Entry<'_>),
    (new, now): (&Index, &Entry<'_>),
) -> Result<bool, FormatError> {
    if (then.kind, then.hash, then.edges().len()) != (now.kind, now.hash, now.edges().len()) {
        return Ok(false);
    }
    for (a, b) in then.edges().zip(now.edges()) {
        if a.kind != b.kind || old.get(a.target)?.id != new.get(b.target)?.id {
            return Ok(false);
        }
    }
    Ok(true)
}
