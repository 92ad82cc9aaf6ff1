//! Reads a folder of standard files back: its manifest, and the cooked assets that it was made from.

use std::path::{Path, PathBuf};

use lodestone_formats::{
    AssetId, EdgeKind, FileHash, FormatError,
    codec::Codec,
    file,
    index::{self, NewAsset},
    pack::{Location, PackInfo},
};
use rayon::prelude::*;

use super::{
    ledger::Ledger,
    manifest::{self, Found, ListedFile, Listing},
    ownership::hash_of,
    staging,
};
use crate::{
    Error, Result,
    config::{Config, Platform},
    files::{Build, Digest, build, disk, lock, names},
    messages::{Diagnostic, suggest},
    store::local::Cache,
};

/// The folder of a platform with `layout = "files"`, as its manifest describes it.
pub struct StandardFiles {
    folder: PathBuf,
    listing: Listing,
    manifest_hash: Digest,
}

impl StandardFiles {
    /// Whether `folder` has no build of packs, and has a manifest that the importer may have written.
    pub fn are_in(folder: &Path) -> bool {
        let has_manifest =
            || matches!(manifest::read(folder), Ok((Found::Manifest(_) | Found::Damaged(_), _)));
        !folder.join(file::CURRENT).exists() && (has_manifest() || staging::is_interrupted(folder))
    }

    /// Reads the manifest. If a cook was killed while it moved files into place, that is finished first.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        if staging::is_interrupted(&folder) {
            let _lock = lock::folder(&folder, || {})?;
            staging::recover(&folder)?;
        }
        match manifest::read(&folder)? {
            (Found::Manifest(listing), bytes) => {
                Ok(Self { folder, listing, manifest_hash: Digest::of(&bytes) })
            }
            (Found::Damaged(cause), _) => {
                Err(build::damaged(&folder.join(disk::MANIFEST), FormatError::damaged(cause)))
            }
            (Found::Nothing | Found::Foreign, _) => {
                let message =
                    format!("there is no build of standard files in {}", folder.display());
                Err(Error::new("no-build", message).help("run `importer cook`"))
            }
        }
    }

    /// Each asset that has a file, in the order of names.
    pub fn assets(&self) -> impl ExactSizeIterator<Item = (&str, &ListedFile)> {
        self.listing.iter().map(|(name, listed)| (name.as_str(), listed))
    }

    /// The asset called `name`. If it has no file, the error suggests the nearest that has.
    pub fn find(&self, name: &str) -> Result<(&str, &ListedFile)> {
        let name = names::normalize(name);
        let found = self.listing.get_key_value(&*name);
        found.map(|(name, listed)| (name.as_str(), listed)).ok_or_else(|| {
            let names = self.assets().map(|(name, _)| name);
            let help = suggest::did_you_mean(&name, names, "`importer list` shows all assets");
            Error::new("unknown-asset", format!("there is no asset `{name}`")).help(help)
        })
    }

    /// Whether the file at `path`, which starts at the folder, is the manifest or one that it lists.
    pub fn has_file(&self, path: &Path) -> bool {
        path == disk::MANIFEST || self.listing.values().any(|listed| path == &*listed.file)
    }

    /// Everything that is wrong with the files. The user's own files beside them are not looked at.
    pub fn verify(&self) -> Vec<Diagnostic> {
        let errors = self
            .listing
            .par_iter()
            .filter_map(|(name, listed)| Some(Diagnostic::error(name, self.check(listed).err()?)));
        errors.collect()
    }

    fn check(&self, listed: &ListedFile) -> Result<()> {
        let path = self.folder.join(&listed.file);
        let damaged = |path: &Path, cause| Err(build::damaged(path, FormatError::damaged(cause)));
        if !path.is_file() {
            return damaged(&path, "the file is missing");
        }
        if hash_of(&path)? != listed.hash {
            return damaged(&path, "its content does not have the hash in the manifest");
        }
        let has_len = path.metadata().is_ok_and(|found| found.len() == listed.bytes);
        if !has_len || !listed.dependencies.iter().all(|name| self.listing.contains_key(name)) {
            return damaged(&self.folder.join(disk::MANIFEST), "the asset's entry is wrong");
        }
        Ok(())
    }
}

/// The cooked assets that a platform's files were made from, read from the cache. An asset's stored
/// length is that of its file, or zero. It waits for a running cook, after calling `on_wait`.
pub(crate) fn cooked_build(
    config: &Config,
    platform: &Platform,
    on_wait: impl FnOnce(),
) -> Result<Build> {
    let not_cached = || {
        let message = "the cache does not hold the assets that these files were made from";
        Error::new("not-cached", message).help("run `importer cook`")
    };
    let _lock = lock::folder(&config.folders.cache, on_wait)?;
    let files = StandardFiles::open(config.output_of(platform))?;
    let ledger = Ledger::load(config, platform);
    let ledger = ledger.filter(|ledger| ledger.manifest.0 == files.manifest_hash);
    let rows = ledger.ok_or_else(not_cached)?.rows;

    let ids: Vec<_> = rows.iter().map(|row| AssetId::of(&row.name)).collect();
    let assets = rows.iter().zip(&ids).map(|(row, &id)| {
        let stored_len = row.file.as_ref().map_or(0, |file| file.content.len);
        let edges = row.edges.iter().map(|&(target, is_streamed)| {
            (ids[target as usize], if is_streamed { EdgeKind::Streamed } else { EdgeKind::Needed })
        });
        NewAsset {
            id,
            name: &row.name,
            kind: row.kind.into(),
            hash: row.blob.hash.into(),
            len: row.blob.len,
            // Only with a codec may the two lengths differ. Nothing is read from this place.
            location: Location { pack: 0, offset: 0, stored_len, codec: Codec::Zstd },
            edges: edges.collect(),
        }
    });
    let everywhere = PackInfo { hash: FileHash::of(&[]), len: u64::MAX };
    let index = index::write(&assets.collect::<Vec<_>>(), &[everywhere], Codec::Zstd)?;
    // Entries never move in an open segment and are checked by hash, so reading needs no lock.
    let cache = Cache::open(&config.folders.cache)?;
    Build::of_blobs(files.folder, index, move |hash| {
        Ok(cache.get(hash.into()).ok_or_else(not_cached)?.bytes())
    })
}
