//! Follows a patch's steps over its base, and writes the index that results.

use std::borrow::Cow;

use bytes::Bytes;

use super::{
    MOST_SMALL_BYTES, Patch, Section, most_steps_len,
    steps::{self, Reader, invalid},
};
use crate::{
    AssetId, BlobHash, EdgeKind, FormatError, Index, Kind,
    codec::Codec,
    error::ensure,
    index::{self, Entry, NewAsset},
    pack::{Location, PackInfo, PackWriter},
};

/// The files that a patched build needs besides the packs of its base and of the patch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The new index file.
    pub index: Bytes,
    /// A pack of the small blobs that travelled in the patch's head, if there were any.
    pub pack: Option<(PackInfo, Bytes)>,
}

impl Patch {
    /// The build that the patch makes of `base`, proved to have the identity [`Patch::result`].
    ///
    /// Compare [`Patch::base`] first, to tell a wrong base from a damaged patch.
    pub fn apply(&self, base: &Index) -> Result<Applied, FormatError> {
        ensure(base.identity() == self.base(), "it is for another build")?;
        let most = most_steps_len(self.head.steps.stored.len as usize, base.len());
        let steps = self.section(self.head.steps, most)?;
        let small_blobs = self.section(self.head.small_blobs, MOST_SMALL_BYTES as u64)?;
        let olds: Vec<_> = base.entries().collect::<Result<_, _>>()?;
        let mut packs: Vec<_> = base.packs().collect();
        let mut walk = Walk {
            base,
            olds: &olds,
            steps: Reader(&steps),
            small_blobs: Reader(&small_blobs),
            patch: self,
            first_pack: packs.len() as u32,
            pack_ends: vec![0; self.packs.len()],
            small_pack: None,
            new_blobs: Vec::new(),
            last_twin: 0,
            last_target: 0,
            last_name: Vec::new(),
            assets: Vec::with_capacity(olds.len()),
        };
        walk.run()?;

        packs.extend(self.packs.iter().map(|(info, _)| *info));
        let pack = walk.small_pack.map(PackWriter::finish);
        packs.extend(pack.as_ref().map(|(info, _)| *info));
        let index = Bytes::from(write_index(&walk.assets, &packs, base.codec())?);
        ensure(
            Index::parse(index.clone())?.identity() == self.result(),
            "it does not make the build that it names",
        )?;
        let pack = pack.map(|(info, bytes)| (info, bytes.into()));
        Ok(Applied { index, pack })
    }

    fn section(&self, section: Section, most_len: u64) -> Result<Bytes, FormatError> {
        let len = u64::from(section.len);
        ensure(len <= most_len, "its head is too large")?;
        let codec = Codec::from_tag(section.codec).ok_or_else(invalid)?;
        codec.decode_from(len, 0..len, &self.blob.share(section.stored)?)
    }
}

/// An asset of the new build.
struct Asset<'a> {
    id: AssetId,
    name: Cow<'a, str>,
    kind: Kind,
    blob: Placed,
    edges: Vec<(Target, EdgeKind)>,
}

/// A blob. Packs are numbered through the base's, the patch's and the one of small blobs.
#[derive(Clone, Copy)]
struct Placed {
    hash: BlobHash,
    len: u64,
    location: Location,
}

impl From<&Entry<'_>> for Placed {
    fn from(entry: &Entry<'_>) -> Self {
        Self {
            hash: entry.hash,
            len: entry.len,
            location: entry.location,
        }
    }
}

#[derive(Clone, Copy)]
enum Target {
    Id(AssetId),
    /// It may lie ahead, so it is looked up once all names are known.
    NewRank(u32),
}

struct Walk<'a> {
    base: &'a Index,
    olds: &'a [Entry<'a>],
    steps: Reader<'a>,
    small_blobs: Reader<'a>,
    patch: &'a Patch,
    /// The number of the patch's first pack.
    first_pack: u32,
    pack_ends: Vec<u64>,
    small_pack: Option<PackWriter>,
    new_blobs: Vec<Placed>,
    last_twin: u32,
    last_target: u32,
    last_name: Vec<u8>,
    assets: Vec<Asset<'a>>,
}

impl<'a> Walk<'a> {
    fn run(&mut self) -> Result<(), FormatError> {
        let mut rest = self.olds;
        let mut take = |count: usize| rest.split_off(..count).ok_or_else(invalid);
        while !self.steps.is_at_end() {
            match self.steps.word()? {
                steps::KEEP => {
                    for old in take(self.steps.number()?)? {
                        self.assets.push(Asset {
                            id: old.id,
                            name: old.name.into(),
                            kind: old.kind,
                            blob: old.into(),
                            edges: self.edges_of(old)?,
                        });
                    }
                }
                steps::DROP => _ = take(self.steps.number()?)?,
                steps::REPLACE => self.asset(take(1)?.first())?,
                steps::ADD => self.asset(None)?,
                _ => return Err(invalid()),
            }
        }
        Ok(())
    }

    fn asset(&mut self, old: Option<&'a Entry<'a>>) -> Result<(), FormatError> {
        let kind = self.steps.value()?;
        let mut twin = None;
        let blob = match self.steps.word()? {
            steps::OWN => old.ok_or_else(invalid)?.into(),
            steps::BASE => {
                let rank = self.steps.jump(&mut self.last_twin)?;
                twin = self.olds.get(rank as usize);
                twin.ok_or_else(invalid)?.into()
            }
            steps::EARLIER => {
                let number = self.new_blobs.len().checked_sub(self.steps.number()?);
                let blob = number.and_then(|number| self.new_blobs.get(number));
                *blob.ok_or_else(invalid)?
            }
            steps::SMALL => self.small_blob()?,
            steps::PACKED => self.packed_blob()?,
            _ => return Err(invalid()),
        };
        let edges = self.edges(old)?;
        let name = match old {
            Some(old) => Cow::Borrowed(old.name),
            None => Cow::Owned(self.name(twin)?),
        };
        self.assets.push(Asset {
            id: AssetId::of(&name),
            name,
            kind,
            blob,
            edges,
        });
        Ok(())
    }

    fn small_blob(&mut self) -> Result<Placed, FormatError> {
        let bytes = self.small_blobs.bytes(self.steps.number()?)?;
        let len = bytes.len() as u64;
        let location = Location {
            pack: self.first_pack + self.pack_ends.len() as u32,
            offset: self.small_pack.get_or_insert_default().push(bytes),
            stored_len: len,
            codec: Codec::None,
        };
        Ok(*self.new_blobs.push_mut(Placed {
            hash: BlobHash::of(bytes),
            len,
            location,
        }))
    }

    fn packed_blob(&mut self) -> Result<Placed, FormatError> {
        let steps = &mut self.steps;
        let (hash, len, stored_len) = (steps.value()?, steps.number()?, steps.number()?);
        let codec = Codec::from_tag(steps.number()?).ok_or_else(invalid)?;
        let pack: u32 = steps.number()?;
        let end = self.pack_ends.get_mut(pack as usize).ok_or_else(invalid)?;
        let location = Location {
            pack: self.first_pack + pack,
            offset: end.saturating_add(steps.number()?),
            stored_len,
            codec,
        };
        *end = location.range().end;
        let fits = *end <= self.patch.packs[pack as usize].0.len;
        ensure(
            fits && (codec != Codec::None || stored_len == len),
            "a blob does not fit its pack",
        )?;
        Ok(*self.new_blobs.push_mut(Placed {
            hash,
            len,
            location,
        }))
    }

    fn edges_of(&self, old: &Entry<'_>) -> Result<Vec<(Target, EdgeKind)>, FormatError> {
        old.edges()
            .map(|edge| Ok((Target::Id(self.base.get(edge.target)?.id), edge.kind)))
            .collect()
    }

    fn edges(&mut self, old: Option<&Entry<'_>>) -> Result<Vec<(Target, EdgeKind)>, FormatError> {
        let old_edges = old.map_or(Ok(Vec::new()), |old| self.edges_of(old))?;
        let mut rest = old_edges.as_slice();
        let mut take = |count: usize| rest.split_off(..count).ok_or_else(invalid);
        let mut edges = Vec::new();
        loop {
            match self.steps.word()? {
                steps::END => return Ok(edges),
                steps::KEEP => edges.extend(take(self.steps.number()?)?),
                steps::DROP => _ = take(self.steps.number()?)?,
                steps::ADD => {
                    let target = Target::NewRank(self.steps.jump(&mut self.last_target)?);
                    edges.push(match self.steps.number::<u8>()? {
                        0 => (target, EdgeKind::Needed),
                        _ => (target, EdgeKind::Streamed),
                    });
                }
                _ => return Err(invalid()),
            }
        }
    }

    fn name(&mut self, twin: Option<&Entry<'_>>) -> Result<String, FormatError> {
        let parts = match self.steps.word()? {
            steps::AFTER => {
                let shared = usize::from(self.steps.number::<u8>()?);
                let start = self.last_name.get(..shared).ok_or_else(invalid)?;
                [start, self.steps.text()?]
            }
            steps::RENAMED => {
                let cut: usize = self.steps.number()?;
                let end = twin.and_then(|twin| twin.name.as_bytes().get(cut..));
                [self.steps.text()?, end.ok_or_else(invalid)?]
            }
            _ => return Err(invalid()),
        };
        self.last_name = parts.concat();
        String::from_utf8(self.last_name.clone()).map_err(|_| invalid())
    }
}

/// Lists only the `packs` that are still used, so that the others can be deleted.
fn write_index(
    assets: &[Asset<'_>],
    packs: &[PackInfo],
    codec: Codec,
) -> Result<Vec<u8>, FormatError> {
    let mut used = Vec::new();
    let mut numbers = vec![None; packs.len()];
    let new_assets = assets.iter().map(|asset| {
        let Placed {
            hash,
            len,
            location,
        } = asset.blob;
        let pack = *numbers[location.pack as usize].get_or_insert_with(|| {
            used.push(packs[location.pack as usize]);
            used.len() as u32 - 1
        });
        let edges = asset.edges.iter().map(|&(target, kind)| match target {
            Target::Id(id) => Ok((id, kind)),
            Target::NewRank(rank) => Ok((assets.get(rank as usize).ok_or_else(invalid)?.id, kind)),
        });
        Ok(NewAsset {
            id: asset.id,
            name: &asset.name,
            kind: asset.kind,
            hash,
            len,
            location: Location { pack, ..location },
            edges: edges.collect::<Result<_, FormatError>>()?,
        })
    });
    let new_assets: Vec<_> = new_assets.collect::<Result<_, FormatError>>()?;
    index::write(&new_assets, &used, codec)
}
