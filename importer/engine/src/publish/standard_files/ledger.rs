//! What the cache folder remembers of a platform's standard files: what each was made from.
//!
//! It spares the next cook from making and hashing them again, and lets `inspect` and the report find
//! the cooked assets in the cache. A cook that lacks it only takes longer.

use std::{fs, path::PathBuf};

use lodestone_formats::BlobHash;
use serde::{Deserialize, Serialize};

use super::manifest::ListedFile;
use crate::{
    Result,
    config::{Config, Platform},
    files::{
        Digest, Stat,
        disk::{self, Durability},
    },
    messages::{IoContext, Warning},
    store::record::{Stored, StoredKind},
};

const MAGIC: &[u8; 8] = b"LODE-FL1";

#[derive(Serialize, Deserialize)]
pub(super) struct Ledger {
    /// Hashes the writers' versions and the settings that they can read.
    pub stamp: Digest,
    /// The hash and the stat of the manifest.
    pub manifest: (Digest, Option<Stat>),
    /// Every cooked asset, sorted by name.
    pub rows: Vec<LedgerRow>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LedgerRow {
    pub name: String,
    pub kind: StoredKind,
    pub blob: Stored,
    /// The position of each dependency's row, and whether it is streamed.
    pub edges: Vec<(u32, bool)>,
    pub file: Option<MadeFile>,
}

/// An asset's file.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MadeFile {
    pub path: String,
    pub extension: String,
    /// Hashes all that it was made from.
    pub key: Digest,
    pub content: Stored,
    /// `None` until it is in its place.
    pub stat: Option<Stat>,
    pub dependencies: Vec<String>,
    /// A JSON object, or nothing.
    pub details: String,
    pub warnings: Vec<Warning>,
}

impl LedgerRow {
    pub fn listed(&self) -> Option<(&str, ListedFile)> {
        let file = self.file.as_ref()?;
        let listed = ListedFile {
            file: file.path.clone(),
            kind: lodestone_formats::Kind::from(self.kind).to_string(),
            hash: BlobHash::from(file.content.hash).to_string(),
            bytes: file.content.len,
            dependencies: file.dependencies.clone(),
            details: serde_json::from_str(&file.details).unwrap_or_default(),
        };
        Some((&self.name, listed))
    }
}

impl Ledger {
    pub fn load(config: &Config, platform: &Platform) -> Option<Self> {
        let bytes = disk::read(&path(config, platform)).ok()?;
        let (hash, body) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        (Digest::of(body).0 == *hash).then(|| postcard::from_bytes(body).ok())?
    }

    pub fn save(&self, config: &Config, platform: &Platform) -> Result<()> {
        let folder = config.folders.cache.join(disk::LEDGERS);
        fs::create_dir_all(&folder).or_cannot("create", &folder)?;
        let body = postcard::to_stdvec(self).expect("the engine's types serialize");
        let parts = [&MAGIC[..], &Digest::of(&body).0, &body];
        disk::replace(&path(config, platform), &parts, Durability::Disposable)
    }

    pub fn remove(config: &Config, platform: &Platform) {
        // One that stays is harmless: it claims only files that have its hashes.
        let _ = disk::remove_file(&path(config, platform));
    }

    pub fn row(&self, name: &str) -> Option<&LedgerRow> {
        let found = self.rows.binary_search_by(|row| row.name.as_str().cmp(name));
        Some(&self.rows[found.ok()?])
    }

    pub fn files(&self) -> impl Iterator<Item = &MadeFile> {
        self.rows.iter().filter_map(|row| row.file.as_ref())
    }
}

fn path(config: &Config, platform: &Platform) -> PathBuf {
    config.folders.cache.join(disk::LEDGERS).join(format!("{}.ledger", platform.name))
}
