//! What a cook saw of the sources, small enough to keep and compare with a later scan.

use super::{Consulted, Tree};
use crate::files::{Digest, SourceHashes};

pub(crate) struct Snapshot {
    digest: Digest,
    consulted: Consulted,
    /// Files whose stats may not show a change, with the hash that the cook relied on.
    unsettled: Vec<(String, Option<SourceHashes>)>,
}

impl Snapshot {
    /// `scanned_at` is the file system's time before any file of `tree` was read.
    pub fn of(tree: &Tree, scanned_at: i64) -> Self {
        let unsettled = tree.unsettled(scanned_at);
        let unsettled = unsettled.map(|file| (file.name.clone(), file.sure_hash()));
        Self {
            digest: tree.digest(),
            consulted: tree.ignored.consulted(),
            unsettled: unsettled.collect(),
        }
    }

    /// Whether a later scan found the same.
    pub fn matches(&self, tree: &Tree) -> bool {
        let hash = |name| tree.file(name).and_then(|(folder, file)| folder.hash(file));
        self.digest == tree.digest()
            && tree.ignored.are_unchanged(&self.consulted)
            && self.unsettled.iter().all(|(name, then)| hash(name) == *then)
    }
}
