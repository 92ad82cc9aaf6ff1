//! What an import read and made, and the keys under which the cache keeps that.
//!
//! An import's inputs are known only after it has run, so a look-up takes two steps. The
//! [`Origin`] gives the lists of inputs that earlier runs had. The present values of one such list
//! then give the key of a [`Record`].

use lodestone_formats::Kind;
use serde::{Deserialize, Serialize};

use super::{Input, Observed};
use crate::{content::Digest, diagnostic::Warning};

/// Raise this when a type in this file, or the meaning of an input, changes.
pub(crate) const VERSION: u32 = 1;

/// What is known of an import before it runs.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Origin<'a> {
    /// Identifies the importer and its version.
    pub stamp: u64,
    pub name: &'a str,
    pub content: Digest,
}

impl Origin<'_> {
    /// The key of the lists of inputs.
    pub fn lists_key(&self) -> Digest {
        Digest::of_value(&("lists", VERSION, self))
    }

    /// The key of the record for these values of the inputs.
    pub fn record_key(&self, inputs: &[(Input, Observed)]) -> Digest {
        Digest::of_value(&("import", VERSION, self, inputs))
    }
}

/// The result of one import.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Everything that it read, besides its own source.
    pub inputs: Vec<(Input, Observed)>,
    pub assets: Vec<AssetRecord>,
    pub requests: Vec<Request>,
    pub warnings: Vec<Warning>,
    /// The keys of its jobs.
    pub jobs: Vec<Digest>,
}

impl Record {
    /// Removes repeats, and any trace of the order in which threads ran.
    pub fn put_in_order(&mut self) {
        self.assets.sort_by(|a, b| a.part.cmp(&b.part));
        self.assets.dedup();
        self.requests.sort();
        self.requests.dedup();
        self.warnings.sort();
        self.warnings.dedup();
        self.jobs.sort();
    }

    pub fn asset(&self, part: &str) -> Option<&AssetRecord> {
        let position = self
            .assets
            .binary_search_by(|asset| asset.part.as_str().cmp(part));
        Some(&self.assets[position.ok()?])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AssetRecord {
    /// What follows the source's name in the asset's: nothing, or `#` and more.
    pub part: String,
    pub kind: StoredKind,
    pub blob: Stored,
    /// Sorted.
    pub references: Vec<Reference>,
}

/// A blob in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub hash: Digest,
    pub len: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub target: String,
    pub streamed: bool,
    /// The kind that the target must have.
    pub kind: Option<StoredKind>,
}

/// One source's wish for a part of another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Request {
    pub source: String,
    pub part: String,
    pub params: Vec<u8>,
}

/// The result of one job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobRecord {
    pub blob: Stored,
    pub warnings: Vec<Warning>,
}

/// A [`Kind`] as an integer, which is short to store because its high bytes are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StoredKind(u128);

impl From<Kind> for StoredKind {
    fn from(kind: Kind) -> Self {
        Self(bytemuck::cast(kind))
    }
}

impl From<StoredKind> for Kind {
    fn from(kind: StoredKind) -> Self {
        bytemuck::cast(kind.0)
    }
}
