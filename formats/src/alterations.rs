//! The assets that a game has made or altered, and the file that saves them.
//!
//! Each is a whole blob in the cooked format, so it does not depend on the asset that it replaces.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 0..32 | the [common header](crate::file), with the magic `LODE-ALT` |
//! | 4 | the number of assets |
//! | for each, by name | the length of its name (4), the name in UTF-8, its [`Kind`] (16), the length of its blob (8), and the blob |
//! | the last 16 | the start of the blake3 hash of all that comes before |

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{
    FormatError, Kind, aligned,
    error::ensure,
    file::FileKind,
    saved::{self, push_text, read_text},
};

/// Blobs by name, which take the place of a build's. Cloning shares the blobs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alterations(BTreeMap<String, (Kind, Bytes)>);

impl Alterations {
    /// Whether it has no asset.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds or replaces an asset that needs no other.
    pub fn insert(&mut self, name: impl Into<String>, kind: Kind, blob: Bytes) {
        self.0.insert(name.into(), (kind, blob));
    }

    /// Takes an asset out. Returns whether it was there.
    pub fn remove(&mut self, name: &str) -> bool {
        self.0.remove(name).is_some()
    }

    /// Each asset's name, kind and blob, in the order of names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Kind, &Bytes)> {
        self.0.iter().map(|(name, (kind, blob))| (name.as_str(), *kind, blob))
    }

    /// The content of a saved file. Equal alterations give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::from((self.0.len() as u32).to_le_bytes());
        for (name, kind, blob) in self.iter() {
            push_text(&mut bytes, name);
            bytes.extend(bytemuck::bytes_of(&kind));
            bytes.extend((blob.len() as u64).to_le_bytes());
            bytes.extend_from_slice(blob);
        }
        saved::seal(FileKind::Alterations, &bytes)
    }

    /// Reads what [`Alterations::to_bytes`] gave. Any bytes are safe to pass: the result is an error
    /// or takes memory in proportion to them. Each blob is checked when it is loaded.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut rest = saved::open(FileKind::Alterations, bytes)?;
        let mut alterations = Self::default();
        for _ in 0..rest.value::<u32>()? {
            let (name, kind) = (read_text(&mut rest)?, rest.value()?);
            let last = alterations.0.keys().next_back();
            ensure(last.is_none_or(|last| last.as_str() < name), "assets are out of order")?;
            let len = rest.value::<u64>()?.try_into().unwrap_or(usize::MAX);
            alterations.insert(name, kind, aligned(Bytes::copy_from_slice(rest.bytes(len)?)));
        }
        ensure(rest.is_at_end(), "there are bytes after the last asset")?;
        Ok(alterations)
    }
}
