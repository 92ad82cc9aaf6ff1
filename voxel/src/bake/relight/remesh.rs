//! Finds the voxels that an edit changes, and makes new meshes that carry the old light.

use std::collections::{BTreeMap, BTreeSet};

use lodestone_formats::{
    chunk::{CHUNK_SIZE, CHUNK_VOLUME, Face, Facing, NewChunk, Rows, voxel_index},
    world::{ChunkKey, MaterialId},
};
use lodestone_light::{PackedLight, three};
use rustc_hash::FxHashMap;

use super::{
    Cell, IndexedChunk, MARGIN, RelightJob,
    indexed_chunk::{is_set, store_light},
    parse,
    reader::chunk_of,
    region::brick_of,
};
use crate::{
    Bounds,
    bake::scene::{block, probes},
    mesh::Padded,
};

/// One chunk's new voxels, and which of them differ.
pub(super) struct ChangedChunk {
    cells: Vec<MaterialId>,
    differs: Box<Rows>,
}

#[derive(Default)]
pub(super) struct Changes(BTreeMap<Cell, ChangedChunk>);

/// The new voxels of the chunk at `position`, or `None` if it exists and is unchanged.
pub(super) fn compare(job: &RelightJob, position: Cell) -> Option<(Cell, ChangedChunk)> {
    let cells = job.before.edited(position)?;
    assert_eq!(cells.len(), CHUNK_VOLUME);
    let indexed = job.before.indexed_chunk(position);
    let old = voxels_of(indexed.as_deref());
    let mut differs = Box::new([0; CHUNK_SIZE * CHUNK_SIZE]);
    let rows = cells.chunks_exact(CHUNK_SIZE).zip(old.chunks_exact(CHUNK_SIZE));
    for (bits, (new, old)) in differs.iter_mut().zip(rows).filter(|(_, (a, b))| a != b) {
        *bits = (0..CHUNK_SIZE).fold(0, |bits, x| bits | u32::from(new[x] != old[x]) << x);
    }
    (indexed.is_none() || cells != old).then_some((position, ChangedChunk { cells, differs }))
}

fn voxels_of(indexed: Option<&IndexedChunk>) -> Vec<MaterialId> {
    let air = || vec![MaterialId::AIR; CHUNK_VOLUME];
    indexed.map_or_else(air, |indexed| indexed.chunk().voxels())
}

impl Changes {
    pub(super) fn new(chunks: impl Iterator<Item = (Cell, ChangedChunk)>) -> Self {
        Self(chunks.collect())
    }

    pub(super) fn contains(&self, voxel: Cell) -> bool {
        let changed = self.0.get(&chunk_of(voxel));
        changed.is_some_and(|changed| is_set(&changed.differs, voxel))
    }

    /// Each row that has changed voxels: where it starts, and a bit for each of them.
    fn rows(&self) -> impl Iterator<Item = (Cell, u32)> {
        self.0.iter().flat_map(|(&position, changed)| {
            let [x, y, z] = ChunkKey::fine(position).origin();
            let rows = (0..).zip(changed.differs.iter()).filter(|(_, row)| **row != 0);
            rows.map(move |(row, &bits)| ([x, y + row % 32, z + row / 32], bits))
        })
    }

    pub(super) fn count(&self) -> usize {
        self.rows().map(|(_, bits)| bits.count_ones() as usize).sum()
    }

    pub(super) fn voxels(&self) -> impl Iterator<Item = Cell> {
        self.rows().flat_map(|([x, y, z], bits)| {
            let set = (0..32).filter(move |step| bits >> step & 1 != 0);
            set.map(move |step| [x + step, y, z])
        })
    }

    /// For each row, the box around its changed voxels.
    fn spans(&self) -> impl Iterator<Item = Bounds> {
        self.rows().map(|([x, y, z], bits)| {
            let (first, end) = (bits.trailing_zeros(), 32 - bits.leading_zeros());
            Bounds::new([x + first as i32, y, z], [x + end as i32, y + 1, z + 1])
        })
    }

    pub(super) fn bounds(&self) -> Bounds {
        self.spans().fold(Bounds::default(), Bounds::union)
    }

    /// The bricks within [`MARGIN`] of a changed voxel.
    pub(super) fn bricks_around(&self) -> Vec<Cell> {
        let mut boxes: Vec<_> = self.spans().map(|span| span.grow(MARGIN).blocks(8)).collect();
        boxes.dedup();
        let bricks: BTreeSet<_> = boxes.into_iter().flat_map(Bounds::cells).collect();
        bricks.into_iter().collect()
    }
}

/// The chunks whose faces may differ: those with a changed voxel inside, or touching a side.
pub(super) fn reshaped(job: &RelightJob) -> Vec<Cell> {
    let mut beside = BTreeSet::from_iter(job.unlit.iter().copied());
    for span in job.changes.spans() {
        for facing in Facing::ALL {
            let shifted = span.shift(facing.normal()).blocks(CHUNK_SIZE as i32);
            beside.extend([shifted.min, shifted.max.map(|c| c - 1)]);
        }
    }
    beside.retain(|&position| job.before.indexed_chunk(position).is_some());
    beside.extend(job.changes.0.keys());
    beside.into_iter().collect()
}

pub(super) struct RemeshedChunk {
    pub(super) position: Cell,
    /// The new chunk. It has no border yet, and its new faces and probes are black.
    pub(super) indexed: IndexedChunk,
    /// The bricks of the probes that were not there before.
    pub(super) new_probes: Vec<Cell>,
}

/// Meshes the chunk at `position` as the edit leaves it.
pub(super) fn remesh(job: &RelightJob, position: Cell) -> RemeshedChunk {
    // Mesh the new voxels against the new voxels of the six neighbours.
    let old = job.before.indexed_chunk(position);
    let changed = job.changes.0.get(&position);
    let voxels = changed.map_or_else(|| voxels_of(old.as_deref()), |changed| changed.cells.clone());
    let around = Facing::ALL.map(|facing| {
        let next = three(|a| position[a] + facing.normal()[a]);
        (job.changes.0.get(&next), job.before.indexed_chunk(next))
    });
    let beyond = |cell: [u32; 3], facing: Facing| {
        let next = three(|a| cell[a].wrapping_add_signed(facing.normal()[a]));
        match &around[facing as usize] {
            (Some(changed), _) => changed.cells[voxel_index(next)],
            (None, Some(indexed)) => indexed.chunk().voxel(next),
            (None, None) => MaterialId::AIR,
        }
    };
    let padded = Padded::new(&voxels, beyond, |id| job.lighting.materials.is_glass(id));
    let (opaque, probes) = (padded.opaque_quads(), probes::place(&padded));

    // A face that was there before keeps its light, since most lie outside the region.
    let faces = opaque.iter().flat_map(|quad| quad.faces());
    let find = |face: Face| old.as_ref()?.faces().index.find(face.cell(), face.facing());
    let mut was: Vec<_> = faces.map(|face| Some(find(face)? as usize)).collect();

    // So does a probe. A new one has no light to keep, so its brick must join the region.
    let old_probes = old.iter().flat_map(|old| {
        let cells = old.chunk().probes().iter().map(|probe| probe.cell);
        cells.zip((old.chunk().face_count()..).step_by(6))
    });
    let by_cell: FxHashMap<_, _> = old_probes.collect();
    let (origin, mut new_probes) = (ChunkKey::fine(position).origin(), Vec::new());
    for probe in &probes {
        let first = by_cell.get(&probe.cell);
        was.extend((0..6).map(|side| Some(first? + side)));
        if first.is_none() {
            new_probes.push(brick_of(three(|a| origin[a] + i32::from(probe.cell[a]))));
        }
    }

    let mut light = PackedLight::black(was.len());
    if let Some(old) = &old {
        light.copy(
            old.light(),
            was.iter().enumerate().filter_map(|(to, from)| Some((to, (*from)?))),
        );
    }
    let glass = padded.glass_quads();
    let mut chunk = NewChunk { voxels, opaque, glass, probes, ..NewChunk::default() };
    store_light(&mut chunk, &light);
    RemeshedChunk {
        position,
        indexed: job.lighting.indexed_chunk(parse(block::write(&chunk))),
        new_probes,
    }
}
