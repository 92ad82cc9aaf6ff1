//! Writes an index, from nothing or by amending another.
//!
//! Both give the same bytes for the same assets. An amended index is still a whole new file, but its
//! tables are merged from those of the old one, which are sorted already.

use std::{hint::black_box, ops::Range};

use super::{
    EdgeKind, Index, table,
    tables::{AssetRecord, PackRecord, STREAMED, Tables, join, split},
};
use crate::{
    AssetId, BlobHash, FormatError, Kind, Span,
    blob::write_head,
    codec::Codec,
    file::{FileKind, HEADER_LEN},
    pack::{Location, PackInfo},
};

/// The position of an asset that the new index lacks.
const GONE: u32 = u32::MAX;

/// One asset for [`write()`].
#[derive(Clone, Debug)]
pub struct NewAsset<'a> {
    /// `AssetId::of(name)`.
    pub id: AssetId,
    /// The asset's name.
    pub name: &'a str,
    /// What it is.
    pub kind: Kind,
    /// The hash of the uncompressed blob.
    pub hash: BlobHash,
    /// The length of the uncompressed blob.
    pub len: u64,
    /// Where the blob is stored.
    pub location: Location,
    /// Its dependencies, in the order of their names.
    pub edges: Vec<(AssetId, EdgeKind)>,
}

/// The assets that [`amend`] takes over from an index.
#[derive(Clone, Copy)]
pub struct KeptAssets<'a> {
    /// It must be known to be whole.
    pub index: &'a Index,
    /// The positions of those that it does not take. An edge to one leads to the new asset of its name.
    pub dropped: &'a [u32],
    /// Where a blob that lay at a location lies now.
    pub relocate: &'a dyn Fn(&BlobHash, Location) -> Location,
}

/// The index file for `assets`, whose order does not matter.
///
/// Fails if two assets have one id or an edge has no target.
pub fn write(
    assets: &[NewAsset<'_>],
    packs: &[PackInfo],
    codec: Codec,
) -> Result<Vec<u8>, FormatError> {
    amend(None, assets, packs, codec)
}

/// [`write()`] for `assets` and those that are `kept`.
pub fn amend(
    kept: Option<KeptAssets<'_>>,
    assets: &[NewAsset<'_>],
    packs: &[PackInfo],
    codec: Codec,
) -> Result<Vec<u8>, FormatError> {
    let old = kept.map(|kept| OldTables::of(kept.index)).unwrap_or_default();
    let order = Order::new(&old, kept.map_or(&[], |kept| kept.dropped), assets)?;
    let mut named = NamedTables::new(&old, assets, &order)?;

    let mut payload_len = 0;
    let mut span = |len: usize| {
        payload_len += len;
        // `write_head` refuses tables so long that these casts lose bits.
        Span { offset: (payload_len - len) as u32, len: len as u32 }
    };
    let tables = Tables {
        identity: named.identity.finish(),
        codec: codec.tag(),
        kinds: span(size_of_val(&named.kinds[..])),
        packs: span(packs.len() * size_of::<PackRecord>()),
        assets: span(order.by_id.len() * size_of::<AssetRecord>()),
        by_name: span(size_of_val(&order.by_name[..])),
        edges: span(size_of_val(&named.edges[..])),
        names: span(named.names.len()),
    };
    let head = write_head(&tables, &[], payload_len)?;
    let len = HEADER_LEN + head.len() + payload_len;

    // The file is filled in order, because a copy of it would take as long as all the rest.
    let mut file = Vec::with_capacity(len);
    file.extend(FileKind::Index.header(len as u64));
    file.extend(head);
    file.extend_from_slice(bytemuck::cast_slice(&named.kinds));
    for pack in packs {
        let record = PackRecord { hash: pack.hash, len: split(pack.len) };
        file.extend_from_slice(bytemuck::bytes_of(&record));
    }
    for (&number, &Runs { name, edges, kind }) in order.by_id.iter().zip(&named.runs) {
        let (id, hash, len, location) = match kept.zip(old.records.get(number as usize)) {
            Some((kept, record)) => {
                let location = record.location();
                let location =
                    location.ok_or_else(|| FormatError::damaged("a codec is unknown"))?;
                (record.id, record.hash, join(record.len), (kept.relocate)(&record.hash, location))
            }
            None => {
                let asset = &assets[number as usize - old.records.len()];
                (asset.id, asset.hash, asset.len, asset.location)
            }
        };
        file.extend_from_slice(bytemuck::bytes_of(&AssetRecord {
            id,
            hash,
            name,
            edges,
            kind,
            codec: location.codec.tag(),
            pack: location.pack,
            offset: split(location.offset),
            stored_len: split(location.stored_len),
            len: split(len),
        }));
    }
    for &number in &order.by_name {
        file.extend(order.positions[number as usize].to_le_bytes());
    }
    file.extend_from_slice(bytemuck::cast_slice(&named.edges));
    file.extend_from_slice(&named.names);
    Ok(file)
}

#[derive(Default)]
struct OldTables<'a> {
    kinds: &'a [Kind],
    records: &'a [AssetRecord],
    by_name: &'a [u32],
    edges: &'a [u32],
    names: &'a [u8],
}

impl<'a> OldTables<'a> {
    fn of(index: &'a Index) -> Self {
        Self {
            kinds: table(&index.kinds),
            records: index.records(),
            by_name: table(&index.by_name),
            edges: table(&index.edges),
            names: &index.names,
        }
    }

    fn name(&self, position: u32) -> &'a [u8] {
        &self.names[range(self.records[position as usize].name)]
    }

    /// The position of the asset with this key, or else where it would go.
    fn search(&self, id: u128) -> Result<usize, usize> {
        self.records.binary_search_by_key(&id, |record| key(&record.id))
    }
}

/// The two orders of the new index. An old asset's *number* is its old position, and the numbers of
/// the new assets follow those.
struct Order {
    by_id: Vec<u32>,
    by_name: Vec<u32>,
    /// The new position for each number.
    positions: Vec<u32>,
    /// The keys and numbers of the new assets, sorted.
    new_ids: Vec<(u128, u32)>,
}

impl Order {
    fn new(
        old: &OldTables<'_>,
        dropped: &[u32],
        assets: &[NewAsset<'_>],
    ) -> Result<Self, FormatError> {
        let old_len = old.records.len() as u32;
        let asset = |number: u32| &assets[(number - old_len) as usize];
        let mut positions = vec![0; old.records.len() + assets.len()];
        dropped.iter().for_each(|&number| positions[number as usize] = GONE);
        let is_kept = |number: u32| positions[number as usize] != GONE;

        // Records are sorted by id, so that a reader finds one by binary search.
        let mut new_ids: Vec<_> = assets.iter().map(|new| key(&new.id)).zip(old_len..).collect();
        new_ids.sort_unstable();
        let among_new = new_ids.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| &pair[0]);
        let is_taken = |id| old.search(id).is_ok_and(|twin| is_kept(twin as u32));
        if let Some(&(_, twin)) = among_new.or(new_ids.iter().find(|&&(id, _)| is_taken(id))) {
            let name = asset(twin).name;
            return Err(FormatError::damaged(format!("two assets are called {name}")));
        }
        let rank = |id| old.search(id).unwrap_or_else(|rank| rank);
        let ranked = new_ids.iter().map(|&(id, number)| (rank(id), number));
        let by_id = merge(0..old_len, ranked, is_kept);

        // A stable sort takes linear time on sorted input, which the importer's is.
        let mut new_names: Vec<u32> = (old_len..).take(assets.len()).collect();
        new_names.sort_by_key(|&number| asset(number).name);
        let ranked = new_names.into_iter().map(|number| {
            let name = asset(number).name.as_bytes();
            (old.by_name.partition_point(|&position| old.name(position) < name), number)
        });
        let by_name = merge(old.by_name.iter().copied(), ranked, is_kept);

        for (position, &number) in (0..).zip(&by_id) {
            positions[number as usize] = position;
        }
        // Edges to an asset that is replaced lead to its successor.
        for &(id, number) in &new_ids {
            if let Ok(replaced) = old.search(id) {
                positions[replaced] = positions[number as usize];
            }
        }
        Ok(Self { by_id, by_name, positions, new_ids })
    }

    fn position_of(&self, old: &OldTables<'_>, id: &AssetId) -> u32 {
        let new = self.new_ids.binary_search_by_key(&key(id), |&(id, _)| id);
        let number = new.map(|new| self.new_ids[new].1 as usize).or_else(|_| old.search(key(id)));
        number.map_or(GONE, |number| self.positions[number])
    }
}

/// The `old` numbers that are kept, with each of the `new` before the old one of its rank.
fn merge(
    old: impl ExactSizeIterator<Item = u32>,
    new: impl ExactSizeIterator<Item = (usize, u32)>,
    is_kept: impl Fn(u32) -> bool,
) -> Vec<u32> {
    let mut merged = Vec::with_capacity(old.len() + new.len());
    let (mut old, mut passed) = (old, 0);
    for (rank, number) in new {
        merged.extend(old.by_ref().take(rank - passed).filter(|&number| is_kept(number)));
        merged.push(number);
        passed = rank;
    }
    merged.extend(old.filter(|&number| is_kept(number)));
    merged
}

/// What follows the order of names, so that it does not depend on how the index came about.
#[derive(Default)]
struct NamedTables {
    kinds: Vec<Kind>,
    names: Vec<u8>,
    edges: Vec<u32>,
    /// By new position.
    runs: Vec<Runs>,
    identity: Identity,
}

/// An asset's places in the [`NamedTables`].
#[derive(Clone, Copy, Default)]
struct Runs {
    name: [u32; 2],
    edges: [u32; 2],
    kind: u16,
}

impl NamedTables {
    fn new(
        old: &OldTables<'_>,
        assets: &[NewAsset<'_>],
        order: &Order,
    ) -> Result<Self, FormatError> {
        let mut tables = Self { runs: vec![Runs::default(); order.by_id.len()], ..Self::default() };
        tables
            .names
            .reserve(old.names.len() + assets.iter().map(|new| new.name.len()).sum::<usize>());
        for numbers in order.by_name.chunks(64) {
            // In this order the old records lie far apart, and memory serves many at once as quickly
            // as one.
            let records = numbers.iter().filter_map(|&number| old.records.get(number as usize));
            black_box(records.fold(0, |sum, one| sum ^ u16::from(one.id.as_bytes()[0]) ^ one.kind));

            for &number in numbers {
                let position = order.positions[number as usize];
                if let Some(record) = old.records.get(number as usize) {
                    let edges = old.edges[range(record.edges)].iter().map(|&edge| {
                        let target = (edge & !STREAMED) as usize;
                        (&old.records[target].id, order.positions[target], edge & STREAMED != 0)
                    });
                    let content = (&record.id, old.kinds[usize::from(record.kind)], &record.hash);
                    tables.add(position, old.name(number), content, edges)?;
                } else {
                    let asset = &assets[number as usize - old.records.len()];
                    let edges = asset.edges.iter().map(|(target, kind)| {
                        (target, order.position_of(old, target), *kind == EdgeKind::Streamed)
                    });
                    let content = (&asset.id, asset.kind, &asset.hash);
                    tables.add(position, asset.name.as_bytes(), content, edges)?;
                }
            }
        }
        Ok(tables)
    }

    /// Adds the next asset by name. Each of its `edges` is the target's id and position, and whether it
    /// is streamed.
    fn add<'e>(
        &mut self,
        position: u32,
        name: &[u8],
        (id, kind, hash): (&AssetId, Kind, &BlobHash),
        edges: impl ExactSizeIterator<Item = (&'e AssetId, u32, bool)>,
    ) -> Result<(), FormatError> {
        let number = self.kinds.iter().position(|&known| known == kind).unwrap_or_else(|| {
            self.kinds.push(kind);
            self.kinds.len() - 1
        });
        self.runs[position as usize] = Runs {
            name: [self.names.len() as u32, name.len() as u32],
            edges: [self.edges.len() as u32, edges.len() as u32],
            kind: u16::try_from(number)
                .map_err(|_| FormatError::TooLarge("over 65,536 kinds".into()))?,
        };
        self.names.extend_from_slice(name);
        self.identity.add_asset(id, kind, hash, edges.len() as u32);
        for (target, position, is_streamed) in edges {
            if position == GONE {
                let name = String::from_utf8_lossy(name);
                return Err(FormatError::damaged(format!("{name} depends on a missing asset")));
            }
            self.edges.push(if is_streamed { position | STREAMED } else { position });
            self.identity.add_edge(target, is_streamed);
        }
        Ok(())
    }
}

/// Hashes what a build holds, leaving out where it is stored.
#[derive(Default)]
struct Identity {
    hasher: blake3::Hasher,
    /// blake3 is several times faster on long inputs, and fastest on whole powers of two.
    pending: Vec<u8>,
}

impl Identity {
    const RUN_LEN: usize = 1 << 16;

    fn add_asset(&mut self, id: &AssetId, kind: Kind, hash: &BlobHash, edges: u32) {
        if self.pending.len() >= Self::RUN_LEN {
            let whole_runs = self.pending.len() / Self::RUN_LEN * Self::RUN_LEN;
            self.hasher.update(&self.pending[..whole_runs]);
            self.pending.drain(..whole_runs);
        }
        self.pending.extend_from_slice(id.as_bytes());
        self.pending.extend_from_slice(bytemuck::bytes_of(&kind));
        self.pending.extend_from_slice(hash.as_bytes());
        self.pending.extend(edges.to_le_bytes());
    }

    fn add_edge(&mut self, target: &AssetId, is_streamed: bool) {
        self.pending.extend_from_slice(target.as_bytes());
        self.pending.push(is_streamed.into());
    }

    fn finish(&mut self) -> [u8; 32] {
        self.hasher.update(&self.pending).finalize().into()
    }
}

fn key(id: &AssetId) -> u128 {
    u128::from_be_bytes(*id.as_bytes())
}

fn range([start, len]: [u32; 2]) -> Range<usize> {
    start as usize..start as usize + len as usize
}
