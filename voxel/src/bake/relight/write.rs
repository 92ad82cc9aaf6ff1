//! Writes the chunks whose light changed, and those whose border did.

use std::collections::{BTreeSet, hash_map::Entry};

use lodestone_formats::{
    chunk::{AmbientCube, CHUNK_SIZE, Chunk, Face, NewChunk, Probe, Rgb9e5, SunShare},
    world::{ChunkKey, LightGroup},
};
use rustc_hash::FxHashMap;

use super::{
    Cell, RelightJob, RelightStep, Relit,
    indexed_chunk::FaceLight,
    parse,
    reader::{WorldReader, chunk_of},
    region::{NONE, Region},
    step::Pace,
};
use crate::{Bounds, bounds::three};

const CHUNK: Bounds = Bounds::new([0; 3], [CHUNK_SIZE as i32; 3]);

/// The light on a run of faces, as a chunk stores it. A group is empty while it is black.
#[derive(Clone)]
pub(super) struct FaceLightArrays {
    pub(super) groups: [Vec<Rgb9e5>; LightGroup::COUNT],
    pub(super) sun: Vec<SunShare>,
}

impl FaceLightArrays {
    pub(super) fn black(len: usize) -> Self {
        Self { groups: std::array::from_fn(|_| Vec::new()), sun: vec![SunShare::NONE; len] }
    }

    /// The light on a chunk's own faces.
    fn of(chunk: &Chunk) -> Self {
        let len = chunk.face_count();
        let mut arrays = Self::black(len);
        for (group, values) in LightGroup::all().zip(&mut arrays.groups) {
            values.extend(chunk.light(group).iter().take(len));
        }
        arrays.sun.iter_mut().zip(chunk.sun()).for_each(|(share, &stored)| *share = stored);
        arrays
    }

    fn get(&self, face: usize) -> FaceLight {
        let value = |values: &Vec<Rgb9e5>| values.get(face).copied().unwrap_or_default();
        FaceLight { groups: self.groups.each_ref().map(value), sun: self.sun[face] }
    }

    pub(super) fn set(&mut self, face: usize, light: &FaceLight) {
        self.sun[face] = light.sun;
        for (values, &value) in self.groups.iter_mut().zip(&light.groups) {
            if value != Rgb9e5::BLACK || !values.is_empty() {
                values.resize(self.sun.len(), Rgb9e5::BLACK);
                values[face] = value;
            }
        }
    }

    fn push(&mut self, light: &FaceLight) {
        self.sun.push(SunShare::NONE);
        self.set(self.sun.len() - 1, light);
    }
}

/// A chunk's light, without that of its border.
#[derive(Clone)]
struct ChunkLight {
    faces: FaceLightArrays,
    probes: Vec<Probe>,
    cubes: [Vec<AmbientCube>; LightGroup::COUNT],
}

impl ChunkLight {
    fn of(chunk: &Chunk) -> Self {
        let mut cubes: [Vec<_>; LightGroup::COUNT] = std::array::from_fn(|_| Vec::new());
        for (group, cubes) in LightGroup::all().zip(&mut cubes) {
            cubes.extend(chunk.cubes(group));
            cubes.resize(chunk.probes().len(), AmbientCube::default());
        }
        Self { faces: FaceLightArrays::of(chunk), probes: chunk.probes().to_vec(), cubes }
    }

    fn set_probe(&mut self, number: usize, light: &FaceLight) {
        let (probe, side) = (number / 6, number % 6);
        for (cubes, &value) in self.cubes.iter_mut().zip(&light.groups) {
            cubes[probe][side] = value;
        }
        if side == 0 {
            self.probes[probe].sun = light.sun;
        }
    }
}

/// Writes the region's light into its chunks, which ends the relight.
pub(super) async fn chunks(job: RelightJob, region: &Region) -> RelightStep<Relit> {
    let (mut reader, mut pace) = (WorldReader::new(&job), Pace::default());
    // Lay each member's new light over the old light of its chunk.
    let mut lit = FxHashMap::default();
    for (member, light) in region.members.iter().zip(&region.light) {
        pace.spend(100).await;
        let own = match lit.entry(member.chunk) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                // A terrain that has lost a chunk meanwhile has no use for the result.
                let Some(indexed) = reader.indexed_chunk(member.chunk) else { continue };
                new.insert(ChunkLight::of(indexed.chunk()))
            }
        };
        match member.node {
            NONE => own.set_probe(member.number as usize, light),
            _ => own.faces.set(member.number as usize, light),
        }
    }
    // The region holds every face that came or went, so only chunks within a brick of it can have a
    // changed border.
    let around = |&brick: &Cell| Bounds::of_cell(brick).grow(1).blocks(4).cells();
    let mut positions: BTreeSet<_> = region.bricks.iter().flat_map(around).collect();
    positions.extend(job.remeshed.keys());
    positions.retain(|&position| job.may_write(position));

    let faces = region.members.iter().filter(|member| member.node != NONE).count();
    let work =
        |(job, lit): &(RelightJob, _), position| Some((position, write(job, lit, position)?));
    let positions = positions.into_iter().collect();
    RelightStep::fan_out((job, lit), positions, work, move |(job, _), chunks| {
        let chunks = chunks.into_iter().flatten().collect();
        RelightStep::Done(Relit { chunks, faces, is_rough: job.is_rough() })
    })
}

/// The chunk at `position`, if it differs from before the edit.
fn write(job: &RelightJob, lit: &FxHashMap<Cell, ChunkLight>, position: Cell) -> Option<Chunk> {
    let mut reader = WorldReader::new(job);
    let indexed = reader.indexed_chunk(position)?.clone();
    let (chunk, origin) = (indexed.chunk(), ChunkKey::fine(position).origin());
    let mut own = lit.get(&position).map_or_else(|| ChunkLight::of(chunk), ChunkLight::clone);

    // Append the border: the faces of neighbouring chunks that touch this one's, with their newest
    // light.
    let mut border = Vec::new();
    for face in beyond_edges(chunk) {
        let cell = three(|a| origin[a] + face.cell()[a]);
        let Some(owner) = reader.indexed_chunk(chunk_of(cell)) else {
            continue;
        };
        if let Some((number, _)) = owner.find(cell, face.facing()) {
            own.faces.push(&match lit.get(&chunk_of(cell)) {
                Some(lit) => lit.faces.get(number as usize),
                None => owner.light(number),
            });
            border.push(face);
        }
    }

    let new = NewChunk {
        voxels: Vec::new(),
        opaque: chunk.opaque_quads().to_vec(),
        glass: chunk.glass_quads().to_vec(),
        border,
        sun: own.faces.sun,
        light: LightGroup::all().zip(own.faces.groups).collect(),
        probes: own.probes,
        cubes: LightGroup::all().zip(own.cubes).collect(),
    };
    let blob = new.to_blob_with_voxels_of(chunk).expect("a chunk is far below 4 GiB");
    let old = job.before.indexed_chunk(position);
    old.is_none_or(|old| *old.chunk().blob().bytes() != blob).then(|| parse(blob))
}

/// The places outside a chunk where a face would share a corner with one of its own, sorted.
fn beyond_edges(chunk: &Chunk) -> Vec<Face> {
    let mut places = Vec::new();
    for quad in chunk.opaque_quads() {
        let [n, u, v] = quad.facing().axes();
        let (cell, [width, height]) = (quad.cell().map(|c| c as i32), quad.size());
        let mut around = Bounds::of_cell(cell).grow(1);
        (around.min[n], around.max[n]) = (cell[n], cell[n] + 1);
        around.max[u] += width as i32 - 1;
        around.max[v] += height as i32 - 1;
        if CHUNK.union(around) != CHUNK {
            let outside = around.cells().filter(|&cell| !CHUNK.contains(cell));
            places.extend(outside.map(|cell| Face::new(cell, quad.facing())));
        }
    }
    places.sort_unstable();
    places.dedup();
    places
}
