//! What differs between two builds.

use std::collections::HashSet;

use lodestone_formats::{
    BlobHash,
    patch::{Difference, compare},
};
use serde::Serialize;

use crate::{Result, files::Build};

/// What differs between two builds. `diff --json` prints it, and its lists hold names, sorted.
#[derive(Default, Serialize)]
#[non_exhaustive]
pub struct Diff<'a> {
    /// The identity of the old build.
    pub old: String,
    /// The identity of the new build.
    pub new: String,
    /// The assets that only the new build has.
    pub added: Vec<&'a str>,
    /// The assets that differ.
    pub changed: Vec<&'a str>,
    /// The assets that only the old build has.
    pub removed: Vec<&'a str>,
    /// How many assets are the same.
    pub unchanged: usize,
    /// The stored size of the blobs that the old build lacks: about what a patch takes.
    pub bytes: u64,
}

impl<'a> Diff<'a> {
    /// Compares the indexes of two builds.
    pub fn between(old: &'a Build, new: &'a Build) -> Result<Self> {
        old.check_index()?;
        new.check_index()?;
        let (old, new) = (old.index(), new.index());
        let hashes = old.entries().map(|entry| Ok(entry?.hash));
        let mut known: HashSet<BlobHash> = hashes.collect::<Result<_>>()?;
        let mut diff = Self {
            old: old.identity().to_string(),
            new: new.identity().to_string(),
            ..Self::default()
        };
        for difference in compare(old, new)? {
            let (list, entry) = match difference {
                Difference::Same(_) => {
                    diff.unchanged += 1;
                    continue;
                }
                Difference::Added(entry) => (&mut diff.added, entry),
                Difference::Changed { new, .. } => (&mut diff.changed, new),
                Difference::Removed(entry) => (&mut diff.removed, entry),
            };
            list.push(entry.name);
            if known.insert(entry.hash) {
                diff.bytes += entry.location.stored_len;
            }
        }
        Ok(diff)
    }
}
