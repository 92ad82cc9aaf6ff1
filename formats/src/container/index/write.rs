//! Writes an index.

use super::{
    EdgeKind,
    tables::{AssetRecord, PackRecord, STREAMED, Tables, split},
};
use crate::{
    AssetId, BlobHash, BlobWriter, FormatError, Kind,
    blob::prepend,
    codec::Codec,
    file::{FileKind, HEADER_LEN},
    pack::{Location, PackInfo},
};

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

/// The index file for `assets`, whose order does not matter.
///
/// Fails if two assets have one id or an edge has no target.
pub fn write(
    assets: &[NewAsset<'_>],
    packs: &[PackInfo],
    codec: Codec,
) -> Result<Vec<u8>, FormatError> {
    // Records are sorted by id, so that a reader finds one by binary search.
    let key = |id: &AssetId| u128::from_be_bytes(*id.as_bytes());
    let mut by_id: Vec<_> = assets.iter().map(|asset| key(&asset.id)).zip(0u32..).collect();
    by_id.sort_unstable();
    if let Some(pair) = by_id.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let name = assets[pair[0].1 as usize].name;
        return Err(FormatError::damaged(format!("two assets are called {name}")));
    }
    let mut positions = vec![0; assets.len()];
    for (position, &(_, asset)) in (0u32..).zip(&by_id) {
        positions[asset as usize] = position;
    }

    // Names, edges and the identity follow the order of names, so they do not depend on the order
    // of `assets`. A stable sort takes linear time on sorted input, which the importer's is.
    let mut name_order: Vec<_> = (0..assets.len()).collect();
    name_order.sort_by_key(|&asset| assets[asset].name);
    let mut kinds: Vec<Kind> = Vec::new();
    let (mut names, mut edges) = (Vec::new(), Vec::new());
    let mut records = vec![<AssetRecord as bytemuck::Zeroable>::zeroed(); assets.len()];
    let mut identity = Identity::default();
    for &number in &name_order {
        let asset = &assets[number];
        identity.add(asset);
        let kind = kinds.iter().position(|&kind| kind == asset.kind);
        let kind = kind.unwrap_or_else(|| {
            kinds.push(asset.kind);
            kinds.len() - 1
        });
        // `BlobWriter::finish` refuses tables so long that these casts lose bits.
        records[positions[number] as usize] = AssetRecord {
            id: asset.id,
            hash: asset.hash,
            name: [names.len() as u32, asset.name.len() as u32],
            edges: [edges.len() as u32, asset.edges.len() as u32],
            kind: u16::try_from(kind)
                .map_err(|_| FormatError::TooLarge("over 65,536 kinds".into()))?,
            codec: asset.location.codec.tag(),
            pack: asset.location.pack,
            offset: split(asset.location.offset),
            stored_len: split(asset.location.stored_len),
            len: split(asset.len),
        };
        names.extend_from_slice(asset.name.as_bytes());
        for (target, kind) in &asset.edges {
            let found = by_id.binary_search_by_key(&key(target), |&(id, _)| id);
            let position = found.map_err(|_| {
                FormatError::damaged(format!("{} depends on a missing asset", asset.name))
            })? as u32;
            edges.push(match kind {
                EdgeKind::Needed => position,
                EdgeKind::Streamed => position | STREAMED,
            });
        }
    }

    let by_name: Vec<u32> = name_order.iter().map(|&asset| positions[asset]).collect();
    let packs = packs.iter().map(|pack| PackRecord { hash: pack.hash, len: split(pack.len) });
    let mut blob = BlobWriter::new();
    let tables = Tables {
        identity: identity.finish(),
        codec: codec.tag(),
        kinds: blob.push(&kinds),
        packs: blob.push(&packs.collect::<Vec<_>>()),
        assets: blob.push(&records),
        by_name: blob.push(&by_name),
        edges: blob.push(&edges),
        names: blob.push(&names),
    };
    let blob = blob.finish(&tables)?;
    let header = FileKind::Index.header((HEADER_LEN + blob.len()) as u64);
    Ok(prepend(&header, blob))
}

/// Hashes what a build holds, leaving out where it is stored.
#[derive(Default)]
struct Identity {
    hasher: blake3::Hasher,
    /// blake3 is several times faster on long inputs.
    pending: Vec<u8>,
}

impl Identity {
    fn add(&mut self, asset: &NewAsset<'_>) {
        self.pending.extend_from_slice(asset.id.as_bytes());
        self.pending.extend_from_slice(bytemuck::bytes_of(&asset.kind));
        self.pending.extend_from_slice(asset.hash.as_bytes());
        self.pending.extend((asset.edges.len() as u32).to_le_bytes());
        for (target, kind) in &asset.edges {
            self.pending.extend_from_slice(target.as_bytes());
            self.pending.push(u8::from(*kind == EdgeKind::Streamed));
        }
        if self.pending.len() >= 1 << 16 {
            self.hasher.update(&self.pending);
            self.pending.clear();
        }
    }

    fn finish(mut self) -> [u8; 32] {
        self.hasher.update(&self.pending).finalize().into()
    }
}
