//! Writes a manifest out as a platform's build.
//!
//! Published files never change. Packs are synced, then the index, and only then is `current`
//! renamed into place, so a crash at any point leaves the last good build and a running game keeps
//! the files that it mapped.
//!
//! No pack outlives one of its blobs. The others are copied to a new pack as they are stored, and
//! new blobs go into a pack of their own, so that the next edit of the same asset copies little.
//!
//! A build is given either whole, or as the assets that differ from the live one. Then only the packs
//! that those touch are looked at, and the index is amended.

mod layout;
mod packs;
pub mod patch;
mod provenance;
pub(crate) mod standard_files;
mod sweep;

use std::{
    fs,
    path::{Path, PathBuf},
};

use lodestone_formats::{
    AssetId, BlobHash, Bytes, FileHash,
    codec::Codec,
    file,
    index::{self, KeptAssets, NewAsset},
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::packs::Packer;
pub(crate) use self::{
    provenance::{Extents, write_provenance},
    sweep::sweep,
};
use crate::{
    Result,
    files::{
        Build, Stat, build,
        disk::{self, Durability},
        hash_file, lock,
    },
    link::Linked,
    messages::IoContext,
    store::local::Cache,
};

/// Whether a platform has a new build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// A new build is live.
    Published,
    /// The build was already right.
    UpToDate,
    /// Nothing was published; the last good build is still in place.
    Failed,
}

/// What a cook left in a platform's folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Published {
    index: [u8; 16],
    /// The index and the packs, sorted by path. A file whose stat is unchanged need not be hashed.
    files: Vec<(String, Stat)>,
    pub assets: usize,
    /// The size of its standard files, which their own ledger lists.
    standard_bytes: u64,
}

impl Published {
    pub fn of_standard_files(assets: usize, standard_bytes: u64) -> Self {
        Self { assets, standard_bytes, ..Self::default() }
    }

    /// Whether `folder` still holds exactly this build.
    pub fn is_live_in(&self, folder: &Path) -> bool {
        build::read_current(folder).is_ok_and(|live| *live.as_bytes() == self.index)
            && self.files.iter().all(|(path, _)| self.is_untouched(folder, path))
    }

    pub fn bytes(&self) -> u64 {
        self.standard_bytes + self.files.iter().map(|(_, stat)| stat.len).sum::<u64>()
    }

    /// Deletes what an older build or a killed cook has left beside this build, unless a game still
    /// has it open. Where there is nothing, no lock is taken.
    pub fn sweep_leftovers(&self, folder: &Path, on_wait: impl FnOnce()) -> Result<()> {
        let paths = [disk::list(folder)?, disk::list(&folder.join(file::PACKS))?].concat();
        let is_data = |path: &&PathBuf| {
            let mut extensions = ["index", "pack", disk::UNFINISHED].into_iter();
            extensions.any(|extension| disk::has_extension(path, extension))
        };
        if paths.iter().filter(is_data).count() > self.files.len() {
            let _lock = lock::folder(folder, on_wait)?;
            sweep(folder, build::read_current(folder)?)?;
        }
        Ok(())
    }

    fn is_untouched(&self, folder: &Path, path: &str) -> bool {
        let known = self.files.binary_search_by(|(known, _)| known.as_str().cmp(path));
        known.is_ok_and(|known| Stat::of_path(&folder.join(path)) == Some(self.files[known].1))
    }
}

/// Publishes to one folder. Use it on the cook's pool, with the folder's lock held.
pub(crate) struct Publisher<'a> {
    pub folder: &'a Path,
    pub codec: Codec,
    /// Lay the packs out from the content alone, whatever is there.
    pub compact: bool,
    pub memory_budget: u64,
    pub cache: &'a Cache,
    pub last: &'a Published,
}

/// The assets of a build that are taken over from the live one.
pub(crate) struct Kept {
    /// The build of [`Publisher::last`]. Its index is whole.
    pub live: Build,
    /// The positions of those of its assets that are not taken, sorted.
    pub dropped: Vec<u32>,
}

/// A build whose files are all on disk.
struct Written {
    index: FileHash,
    published: Published,
    has_new_packs: bool,
}

impl Publisher<'_> {
    /// Publishes `assets` and those that are `kept`. Returns what is live afterwards, and whether that
    /// is new.
    ///
    /// `accepts` sees the finished index, and can still refuse the build, which gives `None`.
    pub fn publish(
        &self,
        assets: &[Linked<'_>],
        kept: Option<Kept>,
        accepts: impl FnOnce(&Bytes) -> Result<bool> + Send,
    ) -> Result<Option<(Published, Outcome)>> {
        let packs_folder = self.folder.join(file::PACKS);
        fs::create_dir_all(&packs_folder).or_cannot("create", &packs_folder)?;
        let (old, dropped) = match kept {
            Some(Kept { live, dropped }) => (Some(live), Some(dropped)),
            None => (Build::open(self.folder).ok().filter(|old| old.check_index().is_ok()), None),
        };
        let old_hash = old.as_ref().map(Build::index_hash);
        let written = match (old_hash, dropped.as_deref()) {
            (Some(index), Some([])) if assets.is_empty() => {
                Some(Written { index, published: self.last.clone(), has_new_packs: false })
            }
            (_, dropped) => self.write(assets, old.as_ref(), dropped, accepts)?,
        };
        // While it is open, the old build is not swept.
        drop(old);
        let Some(Written { index, published, has_new_packs }) = written else {
            // This takes the new packs away again. With no live build, no index has this name.
            match build::read_current(self.folder) {
                Ok(live) => sweep(self.folder, live)?,
                Err(error) if error.code() == "no-build" => sweep(self.folder, FileHash::of(&[]))?,
                Err(_) => 0,
            };
            return Ok(None);
        };
        let is_new = old_hash != Some(index);
        if is_new {
            make_live(self.folder, index)?;
        }
        sweep(self.folder, index)?;
        // Packs that are written for an unchanged index take the place of damaged ones.
        let has_mended = has_new_packs && !self.compact;
        Ok(Some((
            published,
            if is_new || has_mended { Outcome::Published } else { Outcome::UpToDate },
        )))
    }

    /// Writes and syncs the packs and the index that the folder lacks.
    fn write(
        &self,
        assets: &[Linked<'_>],
        old: Option<&Build>,
        dropped: Option<&[u32]>,
        accepts: impl FnOnce(&Bytes) -> Result<bool> + Send,
    ) -> Result<Option<Written>> {
        let ids: Vec<_> = assets.par_iter().map(|asset| AssetId::of(&asset.name)).collect();
        let mut packer = Packer::new(self, old, assets.len());
        let blobs = assets.iter().zip(&ids).map(|(asset, &id)| {
            packer.want(id, asset.record.blob.hash.into(), asset.record.blob.len)
        });
        let blobs: Vec<u32> = blobs.collect();
        packer.reuse(dropped);
        let kept_packs = packer.packs.len();
        let unstored = packer.pack()?;
        let has_new_packs = packer.packs.len() > kept_packs;

        let store_packs = || {
            unstored.par_iter().try_for_each(|pack| pack.store(self))?;
            if has_new_packs { disk::sync_folder(&self.folder.join(file::PACKS)) } else { Ok(()) }
        };
        let store_index = || -> Result<Option<FileHash>> {
            let new = (assets, &ids, &blobs).into_par_iter().map(|(asset, &id, &blob)| NewAsset {
                id,
                name: &asset.name,
                kind: asset.record.kind.into(),
                hash: asset.record.blob.hash.into(),
                len: asset.record.blob.len,
                location: packer.location(blob),
                edges: asset.edges(),
            });
            let relocate = &|hash: &BlobHash, location| packer.relocate(hash, location);
            let kept = old.zip(dropped);
            let kept =
                kept.map(|(old, dropped)| KeptAssets { index: old.index(), dropped, relocate });
            let index = index::amend(kept, &new.collect::<Vec<_>>(), &packer.packs, self.codec)?;
            let index = Bytes::from(index);
            if !accepts(&index)? {
                return Ok(None);
            }
            let hash = hash_file(&index);
            self.write_once(&file::index_path(hash), hash, &[&index])?;
            Ok(Some(hash))
        };
        // Until `current` names it, an index may be on disk before its packs.
        let (index, stored) = rayon::join(store_index, store_packs);
        let Some(index) = stored.and(index)? else {
            return Ok(None);
        };

        let paths = packer.packs.iter().map(|pack| file::pack_path(pack.hash));
        let files = paths.chain([file::index_path(index)]).map(|path| {
            let stat = Stat::of_path(&self.folder.join(&path));
            (path, stat.unwrap_or(bytemuck::Zeroable::zeroed()))
        });
        let mut files: Vec<_> = files.collect();
        files.sort_by(|a, b| a.0.cmp(&b.0));
        let kept =
            old.zip(dropped).map_or(0, |(old, gone)| old.index().len() as usize - gone.len());
        let published = Published {
            index: *index.as_bytes(),
            files,
            assets: kept + assets.len(),
            standard_bytes: 0,
        };
        Ok(Some(Written { index, published, has_new_packs }))
    }

    /// Writes a file that is named by its hash. A sound one is left alone, because a reader may
    /// hold its lock.
    fn write_once(&self, path: &str, hash: FileHash, parts: &[&[u8]]) -> Result<()> {
        if self.is_sound(path, hash) {
            Ok(())
        } else {
            disk::replace(&self.folder.join(path), parts, Durability::Synced)
        }
    }

    fn is_sound(&self, path: &str, hash: FileHash) -> bool {
        let mapped = || disk::map(&disk::open(&self.folder.join(path))?);
        self.last.is_untouched(self.folder, path)
            || mapped().is_ok_and(|bytes| hash_file(&bytes) == hash)
    }
}

/// Makes `current` name an index that has been written and synced.
pub(crate) fn make_live(folder: &Path, index: FileHash) -> Result<()> {
    disk::sync_folder(folder)?;
    let current = folder.join(file::CURRENT);
    disk::replace(&current, &[&file::write_current(index)], Durability::Synced)?;
    disk::sync_folder(folder)
}
