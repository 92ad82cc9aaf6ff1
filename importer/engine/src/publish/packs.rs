//! Gives each blob of a build its place: where it is, in a copy of what is left of its pack, or in a
//! new pack.

use std::ops::Range;

use lodestone_formats::{
    AssetId, BlobHash, Bytes,
    codec::Codec,
    file::{self, HEADER_LEN},
    index::Entry,
    pack::{self, BLOCK_LEN, Location, PackInfo, PackWriter},
};
use rayon::prelude::*;

use super::{
    Publisher,
    layout::{self, Live},
};
use crate::{
    Result,
    files::{Build, Digest, hash_file, hash_parts},
    store::local::Cache,
};

/// Lays out the packs of one build.
pub(super) struct Packer<'a> {
    publisher: &'a Publisher<'a>,
    old: Option<&'a Build>,
    blobs: Vec<Wanted>,
    by_hash: foldhash::HashMap<BlobHash, u32>,
    /// For each old pack that stays, its new number.
    numbers: Vec<Option<u32>>,
    /// Those that stay, and then the new ones.
    pub packs: Vec<PackInfo>,
}

/// A distinct blob.
struct Wanted {
    hash: BlobHash,
    len: u64,
    /// The first asset that has it.
    id: AssetId,
    /// An asset of the old build that has it in a sound pack.
    old: Option<u32>,
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    /// It has to be fetched and encoded.
    Nowhere,
    /// It lies here in a pack of the old build, and is copied as it is stored there.
    Moving(Location),
    Settled(Location),
}

/// A pack that is not on disk yet.
pub(super) struct NewPack {
    info: PackInfo,
    parts: Vec<Bytes>,
}

impl NewPack {
    pub fn store(&self, publisher: &Publisher<'_>) -> Result<()> {
        let parts: Vec<_> = self.parts.iter().map(|part| &part[..]).collect();
        publisher.write_once(&file::pack_path(self.info.hash), self.info.hash, &parts)
    }
}

impl<'a> Packer<'a> {
    pub fn new(publisher: &'a Publisher<'a>, old: Option<&'a Build>, assets: usize) -> Self {
        let (blobs, mut by_hash) = (Vec::with_capacity(assets), foldhash::HashMap::default());
        by_hash.reserve(assets);
        Self { publisher, old, blobs, by_hash, numbers: Vec::new(), packs: Vec::new() }
    }

    /// Notes that the asset `id` has this blob, and returns the blob's number.
    pub fn want(&mut self, id: AssetId, hash: BlobHash, len: u64) -> u32 {
        *self.by_hash.entry(hash).or_insert_with(|| {
            self.blobs.push(Wanted { hash, len, id, old: None, place: Place::Nowhere });
            self.blobs.len() as u32 - 1
        })
    }

    /// Where a blob lies once [`Packer::pack`] is done.
    pub fn location(&self, blob: u32) -> Location {
        match self.blobs[blob as usize].place {
            Place::Settled(location) => location,
            _ => unreachable!("every blob is in a kept pack or a new one"),
        }
    }

    /// The same for the blob of an asset that is taken over from the old index.
    pub fn relocate(&self, hash: &BlobHash, old: Location) -> Location {
        match self.numbers[old.pack as usize] {
            Some(pack) => Location { pack, ..old },
            None => self.location(self.by_hash[hash]),
        }
    }

    /// Decides which old packs stay, and which of the other blobs can be copied. With `dropped`, the
    /// old assets at all other positions are wanted too.
    pub fn reuse(&mut self, dropped: Option<&[u32]>) {
        let (Some(old), publisher) = (self.old, self.publisher) else {
            return;
        };
        let index = old.index();
        let packs: Vec<_> = index.packs().collect();
        let is_affected = match dropped {
            Some(dropped) => self.affected_packs(old, dropped),
            None => vec![true; packs.len()],
        };
        let is_usable = packs.par_iter().zip(&is_affected).map(|(pack, &is_affected)| {
            is_affected && publisher.is_sound(&file::pack_path(pack.hash), pack.hash)
        });
        let is_usable: Vec<bool> = is_usable.collect();

        // Find out what is still wanted of each pack that is affected.
        let positions = (0..)
            .zip(index.blobs())
            .filter(|&(_, (.., pack))| is_affected.get(pack as usize) == Some(&true));
        let entries = positions.filter_map(|(position, _)| index.get(position).ok());
        let mut live = Vec::from_iter(is_affected.iter().map(|is| is.then(Live::default)));
        for entry in entries {
            let is_kept = dropped.is_some_and(|all| all.binary_search(&entry.position).is_err());
            let blob = if is_kept {
                Some(self.want(entry.id, entry.hash, entry.len))
            } else {
                self.by_hash.get(&entry.hash).copied()
            };
            let Entry { location, len, .. } = entry;
            if let Some(blob) = blob.map(|blob| &mut self.blobs[blob as usize])
                && let Some(live) = &mut live[location.pack as usize]
                && is_usable[location.pack as usize]
                && blob.old.is_none()
            {
                (blob.old, blob.place) = (Some(entry.position), Place::Moving(location));
                live.add(len, entry.blob().checksums_len() + location.stored_len);
            }
        }

        let is_laid_out_anew = publisher.compact || index.codec() != publisher.codec;
        let keep = layout::packs_to_keep(&packs, &live);
        let fates = (0..packs.len()).into_par_iter().map(|number| {
            let Some(live) = live[number] else {
                return Fate::Stays;
            };
            let is_of_use = !is_laid_out_anew && !live.is_empty();
            match is_of_use.then(|| old.pack(number as u32)) {
                // A pack of release 0.1 is written again, so that its blobs gain checksums.
                Some(Ok(bytes)) if !pack::has_checksums(&bytes) => Fate::Goes,
                Some(Ok(_)) if keep[number] => Fate::Stays,
                // Damage that changed no stat must not be copied under a good hash.
                Some(Ok(bytes)) if hash_file(&bytes) == packs[number].hash => Fate::IsCopied,
                _ => Fate::Goes,
            }
        });
        let fates: Vec<Fate> = fates.collect();
        for (pack, fate) in packs.into_iter().zip(&fates) {
            let stays = *fate == Fate::Stays;
            self.numbers.push(stays.then_some(self.packs.len() as u32));
            self.packs.extend(stays.then_some(pack));
        }
        for blob in &mut self.blobs {
            let Place::Moving(location) = blob.place else {
                continue;
            };
            if let Some(pack) = self.numbers[location.pack as usize] {
                blob.place = Place::Settled(Location { pack, ..location });
            } else if fates[location.pack as usize] == Fate::Goes {
                blob.place = Place::Nowhere;
            }
        }
    }

    /// Packs the blobs that have no place yet. The last packs are returned and not stored, so that the
    /// caller can write the index while it waits for the disk.
    pub fn pack(&mut self) -> Result<Vec<NewPack>> {
        let (mut moving, mut new) = (Vec::new(), Vec::new());
        for (number, blob) in self.blobs.iter().enumerate() {
            match blob.place {
                Place::Nowhere => new.push(number),
                Place::Moving(from) => moving.push((from.pack, from.offset, blob.len, number)),
                Place::Settled(_) => {}
            }
        }
        moving.sort_unstable();
        let moving: Vec<_> = moving.into_iter().map(|(.., number)| number).collect();
        let moving = layout::divide(&moving, |blob| self.blobs[blob].len);
        let new = layout::cut(&new, |blob: usize| (self.blobs[blob].id, self.blobs[blob].len));

        let spliced = moving.par_iter().map(|members| self.splice(members));
        let spliced = spliced.collect::<Result<_>>()?;
        let mut unstored = self.settle(&moving, spliced);

        // Two packs at once let one be synced while the other is filled. Each is in memory twice: as
        // its blobs, and as a file.
        let lens = new.iter().map(|members| members.iter().map(|&blob| self.blobs[blob].len).sum());
        let do_two_fit = lens.max().is_none_or(|len: u64| 4 * len <= self.publisher.memory_budget);
        let mut batches = new.chunks(if do_two_fit { 2 } else { 1 }).peekable();
        while let Some(batch) = batches.next() {
            let is_last = batches.peek().is_none();
            let filled = batch.par_iter().map(|members| {
                let (mut pack, locations) = self.fill(members)?;
                if !is_last {
                    pack.store(self.publisher)?;
                    pack.parts.clear();
                }
                Ok((pack, locations))
            });
            let filled = filled.collect::<Result<_>>()?;
            unstored.extend(self.settle(batch, filled).into_iter().filter(|_| is_last));
        }
        Ok(unstored)
    }

    /// For each old pack, whether an amendment could change it or use it: it may lose a blob, hold a
    /// wanted one, or be merged.
    fn affected_packs(&self, old: &Build, dropped: &[u32]) -> Vec<bool> {
        let index = old.index();
        let mut is_affected = vec![false; index.packs().len()];
        let mut lens = vec![0; is_affected.len()];
        for (hash, len, pack) in index.blobs() {
            is_affected[pack as usize] |= self.by_hash.contains_key(hash);
            lens[pack as usize] += len;
        }
        for entry in dropped.iter().filter_map(|&position| index.get(position).ok()) {
            is_affected[entry.location.pack as usize] = true;
        }
        for ((pack, len), is_affected) in index.packs().zip(lens).zip(&mut is_affected) {
            *is_affected |= layout::is_small(&pack, len);
        }
        is_affected
    }

    /// Adds packs to the build, each with the locations of its members.
    fn settle(&mut self, cuts: &[Vec<usize>], made: Vec<(NewPack, Vec<Location>)>) -> Vec<NewPack> {
        let packs = cuts.iter().zip(made).map(|(members, (made, locations))| {
            let pack = self.packs.len() as u32;
            self.packs.push(made.info);
            for (&blob, location) in members.iter().zip(locations) {
                self.blobs[blob].place = Place::Settled(Location { pack, ..location });
            }
            made
        });
        packs.collect()
    }

    /// A pack made of runs of the old ones, which are not copied until it is stored. A blob's checksums
    /// do not depend on where it lies.
    fn splice(&self, members: &[usize]) -> Result<(NewPack, Vec<Location>)> {
        let old = self.old.expect("blobs move from an old build");
        let (mut runs, mut locations) = (Vec::<(u32, Range<u64>)>::new(), Vec::new());
        let mut len = HEADER_LEN as u64;
        for blob in members.iter().map(|&blob| &self.blobs[blob]) {
            let Place::Moving(from) = blob.place else { unreachable!("these blobs are moving") };
            let checksums_len = pack::checksums_len(from.codec, blob.len);
            let place = from.offset.saturating_sub(checksums_len)..from.range().end;
            match runs.last_mut() {
                Some((pack, run))
                    if (*pack, run.end.next_multiple_of(16)) == (from.pack, place.start) =>
                {
                    run.end = place.end;
                }
                _ => runs.push((from.pack, place)),
            }
            let offset = len.next_multiple_of(16) + checksums_len;
            locations.push(Location { offset, ..from });
            len = offset + from.stored_len;
        }
        let (mut parts, mut padding) = (vec![Bytes::copy_from_slice(&pack::header(len))], 0);
        for (pack, run) in runs {
            let run = old.pack(pack)?.slice(run.start as usize..run.end as usize);
            parts.push(Bytes::from_static(&[0; 16]).slice(..padding));
            padding = run.len().next_multiple_of(16) - run.len();
            parts.push(run);
        }
        Ok((NewPack { info: PackInfo { hash: hash_parts(&parts), len }, parts }, locations))
    }

    /// A pack of blobs that are fetched and encoded.
    fn fill(&self, members: &[usize]) -> Result<(NewPack, Vec<Location>)> {
        let members: Vec<_> = members.iter().map(|&blob| &self.blobs[blob]).collect();
        let stored =
            members.par_iter().map(|blob| Ok(self.publisher.codec.encode(self.fetch(blob)?)));
        let stored: Vec<(Codec, Bytes)> = stored.collect::<Result<_>>()?;
        let room = stored.iter().map(|(_, bytes)| bytes.len() + 32).sum::<usize>();
        let checksums = members.iter().map(|blob| blob.len / BLOCK_LEN * 4).sum::<u64>();
        let mut pack = PackWriter::with_capacity(room + checksums as usize);
        let locations = members
            .iter()
            .zip(stored)
            .map(|(blob, (codec, bytes))| pack.push(blob.hash, blob.len, codec, &bytes).location);
        let locations = locations.collect();
        let (info, bytes) = pack.finish_with(hash_file);
        Ok((NewPack { info, parts: vec![bytes.into()] }, locations))
    }

    fn fetch(&self, blob: &Wanted) -> Result<Bytes> {
        let from_old = || {
            let (old, position) = self.old.zip(blob.old)?;
            old.read(&old.index().get(position).ok()?).ok()
        };
        let cached = self.publisher.cache.get_checked_by(blob.hash.into(), Digest::on_pool);
        cached.map(|content| content.bytes()).or_else(from_old).ok_or_else(Cache::blob_lost)
    }
}

/// What becomes of an old pack.
#[derive(PartialEq, Eq)]
enum Fate {
    Stays,
    /// What is still wanted of it is copied to a new pack.
    IsCopied,
    /// What is still wanted of it is packed as if it were new.
    Goes,
}
