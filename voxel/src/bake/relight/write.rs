//! Writes the chunks whose light changed, and those whose border did.

use std::{collections::BTreeSet, sync::Arc};

use lodestone_formats::{
    chunk::{Chunk, Face, NewChunk},
    world::ChunkKey,
};
use lodestone_light::{PackedLight, three};
use rustc_hash::FxHashMap;

use super::{
    Cell, RelightJob, Relit,
    growth::LitPart,
    indexed_chunk::store_light,
    parse,
    reader::{WorldReader, chunk_of},
    region::Region,
};
use crate::{Bounds, bake::passes::finish::beyond_edges};

/// Writes the light of the region's parts into its chunks, which ends the relight.
pub(super) async fn chunks(region: &Arc<Region>, parts: Vec<LitPart>) -> Relit {
    // Lay each part's new light over the old light of its chunk.
    let lay_over = move |region: &Region, position: Cell| {
        let own = &region.chunks[&position].parts;
        let mut light = region.parts[own[0]].indexed.light().clone();
        for &part in own {
            let numbers = region.parts[part].numbers.iter().map(|&number| number as usize);
            light.copy(&parts[part].light, numbers.zip(0..));
        }
        (position, light)
    };
    let positions = Vec::from_iter(region.chunks.keys().copied());
    let lit = FxHashMap::from_iter(region.map(positions, lay_over).await);

    // The region holds every face that came or went, so only chunks within a brick of it can have a
    // changed border.
    let around = |&brick: &Cell| Bounds::of_cell(brick).grow(1).blocks(4).cells();
    let mut positions: BTreeSet<_> = region.bricks.iter().flat_map(around).collect();
    positions.extend(region.job.remeshed.keys());
    positions.retain(|&position| region.job.may_write(position));
    let work =
        move |region: &Region, position| Some((position, write(&region.job, &lit, position)?));
    let chunks = region.map(Vec::from_iter(positions), work).await;
    let chunks = chunks.into_iter().flatten().collect();
    Relit { chunks, faces: region.weights.len(), is_rough: region.is_rough, is_from_gpu: false }
}

/// The chunk at `position`, if it differs from before the edit.
fn write(job: &RelightJob, lit: &FxHashMap<Cell, PackedLight>, position: Cell) -> Option<Chunk> {
    let mut reader = WorldReader::new(job);
    let indexed = reader.indexed_chunk(position)?.clone();
    let (chunk, origin) = (indexed.chunk(), ChunkKey::fine(position).origin());
    let voxel_of = |face: &Face| three(|a| origin[a] + face.cell()[a]);

    // The border is the faces of neighbouring chunks that touch this one's. It gets their newest light.
    let mut border = beyond_edges(chunk.opaque_quads());
    border.retain(|face| reader.face((voxel_of(face), face.facing())).is_some());
    let own = lit.get(&position).unwrap_or_else(|| indexed.light());
    let mut light = PackedLight::black(own.sun.len() + border.len());
    light.copy(own, (0..own.sun.len()).map(|number| (number, number)));
    for (face, to) in border.iter().zip(own.sun.len()..) {
        let (owner, from) = reader.face((voxel_of(face), face.facing()))?;
        let newest = lit.get(&chunk_of(voxel_of(face))).unwrap_or_else(|| owner.light());
        light.copy(newest, std::iter::once((to, from as usize)));
    }

    let mut new = NewChunk {
        opaque: chunk.opaque_quads().to_vec(),
        glass: chunk.glass_quads().to_vec(),
        border,
        probes: chunk.probes().to_vec(),
        ..NewChunk::default()
    };
    store_light(&mut new, &light);
    let blob = new.to_blob_with_voxels_of(chunk).expect("a chunk is far below 4 GiB");
    let old = job.before.indexed_chunk(position);
    old.is_none_or(|old| *old.chunk().blob().bytes() != blob).then(|| parse(blob))
}
