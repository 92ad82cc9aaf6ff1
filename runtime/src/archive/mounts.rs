//! Builds laid over each other: the last that has an asset supplies it.

use std::{collections::BTreeMap, fmt, sync::Arc};

use lodestone_formats::{AssetId, BlobHash, EdgeKind, Kind, index::Entry, pack::PackedBlob};

use super::Archive;
use crate::{Error, Result};

/// An asset's name or its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key<'a> {
    /// The path under the source folder, and the part after a `#`.
    Name(&'a str),
    /// The hash of the name.
    Id(AssetId),
}

impl Key<'_> {
    /// The id that this key stands for.
    pub fn id(self) -> AssetId {
        match self {
            Self::Name(name) => AssetId::of(name),
            Self::Id(id) => id,
        }
    }
}

impl<'a, S: AsRef<str> + ?Sized> From<&'a S> for Key<'a> {
    fn from(name: &'a S) -> Self {
        Self::Name(name.as_ref())
    }
}

impl From<AssetId> for Key<'_> {
    fn from(id: AssetId) -> Self {
        Self::Id(id)
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Id(id) => write!(f, "asset {id}"),
        }
    }
}

/// Identifies a mounted build, for [`Assets::unmount`](crate::Assets::unmount).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MountId(u32);

/// What a build says of an asset, without loading it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AssetInfo {
    /// Its name.
    pub name: String,
    /// Its id.
    pub id: AssetId,
    /// What it is.
    pub kind: Kind,
    /// The hash of its uncompressed blob.
    pub hash: BlobHash,
    /// The length of its uncompressed blob.
    pub bytes: u64,
    /// The assets that load before it.
    pub needs: Vec<AssetId>,
    /// The assets that ship with it and load on demand.
    pub streams: Vec<AssetId>,
}

/// An asset's record in one build.
#[derive(Clone)]
pub(crate) struct BuildAsset {
    pub archive: Arc<Archive>,
    pub position: u32,
    /// Copied from the record while that is in the CPU's cache. `None` if the record is damaged.
    blob: Option<PackedBlob>,
}

impl BuildAsset {
    fn new(archive: Arc<Archive>, position: u32) -> Self {
        Self { blob: archive.entry(position).ok().map(|entry| entry.blob()), archive, position }
    }

    pub fn blob(&self) -> Result<PackedBlob> {
        self.blob.map_or_else(|| self.entry().map(|entry| entry.blob()), Ok)
    }

    pub fn entry(&self) -> Result<Entry<'_>> {
        self.archive.entry(self.position)
    }

    /// The assets at the ends of its edges of one kind.
    pub fn targets(&self, kind: EdgeKind) -> Result<Vec<AssetId>> {
        let edges = self.entry()?.edges().filter(|edge| edge.kind == kind);
        edges.map(|edge| Ok(self.archive.entry(edge.target)?.id)).collect()
    }

    pub fn info(&self) -> Result<AssetInfo> {
        let entry = self.entry()?;
        Ok(AssetInfo {
            name: entry.name.to_owned(),
            id: entry.id,
            kind: entry.kind,
            hash: entry.hash,
            bytes: entry.len,
            needs: self.targets(EdgeKind::Needed)?,
            streams: self.targets(EdgeKind::Streamed)?,
        })
    }
}

/// The mounted builds, first to last.
#[derive(Clone, Default)]
pub(crate) struct Mounts {
    builds: Vec<(MountId, Arc<Archive>)>,
    next_id: u32,
}

impl Mounts {
    pub fn push(&mut self, archive: Archive) -> MountId {
        let id = MountId(self.next_id);
        self.next_id += 1;
        self.builds.push((id, Arc::new(archive)));
        id
    }

    pub fn remove(&mut self, id: MountId) {
        self.builds.retain(|(mounted, _)| *mounted != id);
    }

    /// Moves each mount to its source's live build. Returns whether any moved, and the first
    /// failure; a mount that fails stays as it was.
    pub fn refresh(&mut self) -> (bool, Option<Error>) {
        let (mut changed, mut failure) = (false, None);
        for (_, archive) in &mut self.builds {
            match archive.successor() {
                Ok(Some(successor)) => {
                    *archive = Arc::new(successor);
                    changed = true;
                }
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        (changed, failure)
    }

    pub fn find(&self, id: AssetId) -> Option<BuildAsset> {
        self.find_with_hint(id, None)
    }

    /// [`Mounts::find`] for the target of an edge, whose position in its own build is known.
    pub fn find_with_hint(&self, id: AssetId, hint: Option<(&Archive, u32)>) -> Option<BuildAsset> {
        self.builds.iter().rev().find_map(|(_, archive)| {
            let position = match hint {
                Some((own, position)) if std::ptr::eq(own, &**archive) => position,
                _ => archive.index().position(id)?,
            };
            Some(BuildAsset::new(archive.clone(), position))
        })
    }

    /// The error for an asset that [`Mounts::find`] does not find.
    pub fn unknown(&self, key: Key<'_>) -> Error {
        let indexes = self.builds.iter().map(|(_, archive)| archive.index().clone());
        Error::unknown(&key.to_string(), indexes.collect())
    }

    pub fn with_prefix(&self, prefix: &str, kind: Option<Kind>) -> Result<Vec<AssetInfo>> {
        let mut found = BTreeMap::new();
        for (_, archive) in &self.builds {
            for entry in archive.index().with_prefix(prefix) {
                let entry =
                    entry.map_err(|error| archive.error(archive.reader.index_error(error)))?;
                if kind.is_none_or(|kind| kind == entry.kind) {
                    found.insert(entry.name, (archive, entry.position));
                } else {
                    found.remove(entry.name);
                }
            }
        }
        let info = |(archive, position): (&Arc<Archive>, u32)| {
            BuildAsset::new(archive.clone(), position).info()
        };
        found.into_values().map(info).collect()
    }
}
