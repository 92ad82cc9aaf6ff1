//! Writes a manifest out as a platform's build.
//!
//! Published files never change. Packs are synced, then the index, and only then is `current`
//! renamed into place, so a crash at any point leaves the last good build and a running game keeps
//! the files that it mapped.
//!
//! No pack outlives one of its blobs. The others are copied to a new pack as they are stored, and
//! new blobs go into a pack of their own, so that the next edit of the same asset copies little.

mod layout;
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
    index::{self, NewAsset},
    pack::{self, BLOCK_LEN, Location, PackInfo, PackWriter},
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::{provenance::provenance_of, sweep::sweep};
use crate::{
    Result,
    files::{
        Build, Digest, Stat, build,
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

/// A distinct blob of the manifest.
struct Wanted {
    hash: BlobHash,
    len: u64,
    /// The first asset that has it.
    id: AssetId,
    /// An asset of the old build that has it in a sound pack.
    old: Option<u32>,
    /// Whether it is copied from that pack as it is stored there.
    is_moved: bool,
    location: Option<Location>,
}

impl Publisher<'_> {
    /// Returns what is live afterwards, and whether that is new.
    ///
    /// `accepts` sees the finished index, and can still refuse the build, which gives `None`.
    pub fn publish(
        &self,
        manifest: &[Linked<'_>],
        accepts: impl FnOnce(&Bytes) -> Result<bool>,
    ) -> Result<Option<(Published, Outcome)>> {
        let packs_folder = self.folder.join(file::PACKS);
        fs::create_dir_all(&packs_folder).or_cannot("create", &packs_folder)?;
        let old = Build::open(self.folder)
            .ok()
            .filter(|old| self.is_sound(&file::index_path(old.index_hash()), old.index_hash()));
        let ids: Vec<_> = manifest.par_iter().map(|asset| AssetId::of(&asset.name)).collect();
        let mut blobs = Vec::with_capacity(manifest.len());
        let mut by_hash = foldhash::HashMap::default();
        by_hash.reserve(manifest.len());
        let blob_of = manifest.iter().zip(&ids).map(|(asset, &id)| {
            let hash = BlobHash::from(asset.record.blob.hash);
            *by_hash.entry(hash).or_insert_with(|| {
                let len = asset.record.blob.len;
                blobs.push(Wanted { hash, len, id, old: None, is_moved: false, location: None });
                blobs.len() as u32 - 1
            })
        });
        let blob_of: Vec<u32> = blob_of.collect();

        let mut packs = match &old {
            Some(old) => self.reuse(old, &by_hash, &mut blobs),
            None => Vec::new(),
        };
        let kept_packs = packs.len();
        self.write_packs(old.as_ref(), &mut blobs, &mut packs)?;
        // Packs that are written for an unchanged index take the place of damaged ones.
        let has_mended = !self.compact && packs.len() > kept_packs;
        if packs.len() > kept_packs {
            disk::sync_folder(&packs_folder)?;
        }

        let assets = (manifest, &ids, &blob_of).into_par_iter().map(|(asset, &id, &blob)| {
            let blob = &blobs[blob as usize];
            NewAsset {
                id,
                name: &asset.name,
                kind: asset.record.kind.into(),
                hash: blob.hash,
                len: blob.len,
                location: blob.location.expect("every blob is in a kept pack or a new one"),
                edges: asset.edges(),
            }
        });
        let index = index::write(&assets.collect::<Vec<_>>(), &packs, self.codec)?;
        let index = Bytes::from(index);
        if !accepts(&index)? {
            // This takes the new packs away again. With no live build, no index has this name.
            match build::read_current(self.folder) {
                Ok(live) => sweep(self.folder, live)?,
                Err(error) if error.code() == "no-build" => sweep(self.folder, FileHash::of(&[]))?,
                Err(_) => 0,
            };
            return Ok(None);
        }
        let hash = hash_file(&index);
        let is_new = old.is_none_or(|old| old.index_hash() != hash);
        if is_new {
            self.write_once(&file::index_path(hash), hash, &index)?;
            make_live(self.folder, hash)?;
        }
        sweep(self.folder, hash)?;

        let paths = packs.iter().map(|pack| file::pack_path(pack.hash));
        let files = paths.chain([file::index_path(hash)]).map(|path| {
            let stat = Stat::of_path(&self.folder.join(&path));
            (path, stat.unwrap_or(bytemuck::Zeroable::zeroed()))
        });
        let mut files: Vec<_> = files.collect();
        files.sort_by(|a, b| a.0.cmp(&b.0));
        let published =
            Published { index: *hash.as_bytes(), files, assets: manifest.len(), standard_bytes: 0 };
        let outcome = if is_new || has_mended { Outcome::Published } else { Outcome::UpToDate };
        Ok(Some((published, outcome)))
    }

    /// Gives the blobs that can stay where they are their location, and returns their packs.
    fn reuse(
        &self,
        old: &Build,
        by_hash: &foldhash::HashMap<BlobHash, u32>,
        blobs: &mut [Wanted],
    ) -> Vec<PackInfo> {
        let index = old.index();
        let packs: Vec<_> = index.packs().collect();
        let sound =
            packs.par_iter().map(|pack| self.is_sound(&file::pack_path(pack.hash), pack.hash));
        let sound: Vec<bool> = sound.collect();
        let mut live = vec![layout::Live::default(); packs.len()];
        let found = (0..index.len()).into_par_iter().filter_map(|position| {
            let entry = index.get(position).ok()?;
            let blob = *by_hash.get(&entry.hash)?;
            sound[entry.location.pack as usize].then_some((blob, position, entry.blob()))
        });
        for (blob, position, packed) in found.collect_vec_list().into_iter().flatten() {
            let location = packed.location;
            let blob = &mut blobs[blob as usize];
            if blob.old.is_none() {
                blob.old = Some(position);
                blob.location = Some(location);
                live[location.pack as usize].add(packed.checksums_len() + location.stored_len);
            }
        }

        if self.compact || index.codec() != self.codec {
            blobs.iter_mut().for_each(|blob| blob.location = None);
            return Vec::new();
        }

        // A pack of release 0.1 is written again, so that its blobs gain checksums.
        let keep = layout::packs_to_keep(&packs, &live).into_par_iter().enumerate();
        let keep = keep.map(|(number, keep)| {
            keep && old.pack(number as u32).is_ok_and(|bytes| pack::has_checksums(&bytes))
        });
        let keep: Vec<bool> = keep.collect();
        // Damage that changed no stat must not be copied under a good hash.
        let can_be_copied = (0..packs.len()).into_par_iter().map(|number| {
            let is_whole = |bytes: Bytes| hash_file(&bytes) == packs[number].hash;
            !keep[number] && !live[number].is_empty() && old.pack(number as u32).is_ok_and(is_whole)
        });
        let can_be_copied: Vec<bool> = can_be_copied.collect();
        let mut kept = Vec::new();
        let numbers = packs.iter().zip(keep).map(|(&pack, keep)| {
            keep.then(|| {
                kept.push(pack);
                kept.len() as u32 - 1
            })
        });
        let numbers: Vec<Option<u32>> = numbers.collect();
        for blob in blobs {
            blob.is_moved = blob.location.is_some_and(|old| can_be_copied[old.pack as usize]);
            blob.location = blob.location.and_then(|location| {
                let pack = numbers[location.pack as usize]?;
                Some(Location { pack, ..location })
            });
        }
        kept
    }

    /// Writes the blobs that have no location yet.
    fn write_packs(
        &self,
        old: Option<&Build>,
        blobs: &mut [Wanted],
        packs: &mut Vec<PackInfo>,
    ) -> Result<()> {
        let homeless = (0..blobs.len()).filter(|&blob| blobs[blob].location.is_none());
        let (moved, new): (Vec<_>, Vec<_>) = homeless.partition(|&blob| blobs[blob].is_moved);
        let cut = |members| layout::cut(members, |blob: usize| (blobs[blob].id, blobs[blob].len));
        let cuts = [cut(&moved), cut(&new)].concat();
        // Two packs at once let one be synced while the other is filled. Each is in memory twice: as
        // its blobs, and as a file.
        let lens = cuts.iter().map(|members| members.iter().map(|&blob| blobs[blob].len).sum());
        let do_two_fit = lens.max().is_none_or(|len: u64| 4 * len <= self.memory_budget);
        for batch in cuts.chunks(if do_two_fit { 2 } else { 1 }) {
            let written = batch.par_iter().map(|members| self.write_pack(old, blobs, members));
            let written: Vec<_> = written.collect::<Result<_>>()?;
            for (members, (info, locations)) in batch.iter().zip(written) {
                let pack = packs.len() as u32;
                packs.push(info);
                for (&blob, location) in members.iter().zip(locations) {
                    blobs[blob].location = Some(Location { pack, ..location });
                }
            }
        }
        Ok(())
    }

    fn write_pack(
        &self,
        old: Option<&Build>,
        blobs: &[Wanted],
        members: &[usize],
    ) -> Result<(PackInfo, Vec<Location>)> {
        let stored = members.par_iter().map(|&blob| self.stored(old, &blobs[blob]));
        let stored: Vec<(Codec, Bytes)> = stored.collect::<Result<_>>()?;
        let room = stored.iter().map(|(_, bytes)| bytes.len() + 32).sum::<usize>();
        let checksums = members.iter().map(|&blob| blobs[blob].len / BLOCK_LEN * 4).sum::<u64>();
        let mut pack = PackWriter::with_capacity(room + checksums as usize);
        let locations = members.iter().zip(stored).map(|(&blob, (codec, bytes))| {
            pack.push(blobs[blob].hash, blobs[blob].len, codec, &bytes).location
        });
        let locations = locations.collect();
        let (info, bytes) = pack.finish_with(hash_file);
        self.write_once(&file::pack_path(info.hash), info.hash, &bytes)?;
        Ok((info, locations))
    }

    /// A blob as a pack holds it.
    fn stored(&self, old: Option<&Build>, blob: &Wanted) -> Result<(Codec, Bytes)> {
        match old.zip(blob.old).filter(|_| blob.is_moved) {
            Some((old, position)) => {
                let entry = old.index().get(position)?;
                Ok((entry.location.codec, old.stored(&entry)?))
            }
            None => Ok(self.codec.encode(self.fetch(old, blob)?)),
        }
    }

    fn fetch(&self, old: Option<&Build>, blob: &Wanted) -> Result<Bytes> {
        let from_old = || {
            let (old, position) = old.zip(blob.old)?;
            old.read(&old.index().get(position).ok()?).ok()
        };
        let cached = self
            .cache
            .get_checked_by(blob.hash.into(), Digest::on_pool)
            .map(|content| content.bytes());
        cached.or_else(from_old).ok_or_else(Cache::blob_lost)
    }

    /// Writes a file that is named by its hash. A sound one is left alone, because a reader may
    /// hold its lock.
    fn write_once(&self, path: &str, hash: FileHash, bytes: &[u8]) -> Result<()> {
        if self.is_sound(path, hash) {
            Ok(())
        } else {
            disk::replace(&self.folder.join(path), &[bytes], Durability::Synced)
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
