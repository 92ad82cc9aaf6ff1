//! What differs between two builds.

use std::collections::HashSet;

use lodestone_formats::{
    BlobHash,
    patch::{Difference, compare},
};
use serde::Serialize;

use crate::{Build, Result};

/// `diff --json` prints it. The lists hold names, sorted.
#[derive(Default, Serialize)]
pub(crate) struct Diff<'a> {
    pub old: String,
    pub new: String,
    pub added: Vec<&'a str>,
    pub changed: Vec<&'a str>,
    pub removed: Vec<&'a str>,
    pub unchanged: usize,
    /// The stored size of the blobs that the old build lacks: about what a patch takes.
    pub bytes: u64,
}

impl<'a> Diff<'a> {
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
