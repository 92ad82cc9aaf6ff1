//! Puts receivers on the GPU. A slab is as many as share a buffer, and `rays.wgsl` gives its layout.

use std::ops::Range;

use lodestone_formats::world::LightGroup;

use super::{
    Gpu, GpuError,
    scene::{LoadedScene, Params, row_of},
    submission::Readback,
};
use crate::{
    rays::{Emitters, Receiver},
    three,
};

/// The lanes of the kernel `direct`, each of which weighs one segment of the clusters.
const LANES: usize = 32;

/// The words that describe a face, and a side of a probe.
const RECORD_WORDS: [usize; 2] = [7, 2];

/// The receivers of one chunk, packed for a [`Solver`](super::Solver).
#[derive(Debug)]
pub struct Batch {
    /// The faces, and the sides of probes.
    records: [Vec<u32>; 2],
    emitters: Vec<u32>,
    clusters: usize,
}

impl Batch {
    pub(super) fn new(
        scene: &LoadedScene,
        groups: &[LightGroup],
        receivers: &[Receiver],
        mut faces: impl Iterator<Item = (u32, [Option<([i32; 3], u32)>; 4])>,
        emitters: &Emitters,
    ) -> Self {
        let node = |voxel: [i32; 3], number: u32| {
            let place = scene.chunks.index_of(three(|axis| voxel[axis] >> 5));
            scene.nodes[place.expect("a face is in the scene")].start + number
        };
        let Params { grid_min, row_stride, slab_stride, .. } = scene.params;
        let mut records = [Vec::with_capacity(RECORD_WORDS[0] * receivers.len()), Vec::new()];
        for receiver in receivers {
            let [x, y, z] = three(|axis| (receiver.cell[axis] - grid_min[axis]) as u32);
            let words = &mut records[usize::from(receiver.is_probe)];
            words.extend([x + y * row_stride + z * slab_stride, receiver.facing as u32]);
            if let Some((number, neighbours)) = faces.next() {
                let own = node(receiver.voxel(), number);
                words.push(own);
                words
                    .extend(neighbours.map(|one| one.map_or(own, |(at, number)| node(at, number))));
            }
        }
        Self { records, emitters: pack(emitters, groups), clusters: emitters.clusters.len() }
    }

    /// How many faces it has, and how many sides of probes.
    fn counts(&self) -> [usize; 2] {
        [0, 1].map(|kind| self.records[kind].len() / RECORD_WORDS[kind])
    }

    /// The room that it takes in a slab.
    pub(super) fn words(&self, params: &Params) -> usize {
        let columns: usize = self.counts().iter().sum();
        columns * rows(params) + self.records[0].len() + self.records[1].len() + self.emitters.len()
    }
}

/// The rows of a slab that kernels write.
fn rows(params: &Params) -> usize {
    2 * params.rows as usize + 4
}

/// The length of a segment, the origin, eight fields of each cluster, and four words of each emitter.
fn pack(emitters: &Emitters, groups: &[LightGroup]) -> Vec<u32> {
    let segment = emitters.clusters.len().div_ceil(LANES);
    let mut words = vec![segment as u32];
    words.extend(emitters.origin.map(|c| c as u32));
    let first_emitter = 4 + 8 * LANES * segment;
    words.resize(first_emitter, 0);
    for (nth, cluster) in emitters.clusters.iter().enumerate() {
        let (members, [x, y, z]) = (&cluster.members, cluster.centre);
        let row = row_of(groups, emitters.list[members.start as usize].group);
        let floats = [x, y, z, cluster.radius, cluster.brightness].map(f32::to_bits);
        let start = first_emitter as u32 + 4 * members.start;
        let integers = [row << 3 | cluster.facing as u32, start, members.len() as u32];
        // The nth clusters of all segments lie side by side, since the lanes read them together.
        let place = nth % segment * LANES + nth / segment;
        for (field, word) in floats.into_iter().chain(integers).enumerate() {
            words[4 + field * LANES * segment + place] = word;
        }
    }
    for emitter in &emitters.list {
        let [x, y, z] = three(|a| (emitter.centre[a] - 0.5 * emitter.normal[a] + 512.0) as u32);
        words.push(x | y << 10 | z << 20);
        words.extend(emitter.radiance.map(f32::to_bits));
    }
    words
}

/// Some batches in one buffer. Its columns are all their faces, and then all their sides of probes.
pub(super) struct Slab {
    pub buffer: wgpu::Buffer,
    pub readback: Readback,
    pub faces: u32,
    pub columns: u32,
    /// For each batch, the columns of its faces and those of its sides of probes.
    pub batches: Vec<[Range<u32>; 2]>,
    /// Runs of columns that have emitters within reach, with the work of lighting one column.
    pub direct_work: Vec<(Range<u32>, f64)>,
}

impl Slab {
    pub fn new(gpu: &Gpu, params: &Params, batches: &mut [Batch]) -> Result<Self, GpuError> {
        let (mut places, mut direct_work) = (vec![[0..0, 0..0]; batches.len()], Vec::new());
        let mut ends = [0; 2];
        for kind in 0..2 {
            let rays = f64::from(params.shadow_rays >> kind);
            ends[kind] = ends[0];
            for (batch, place) in batches.iter().zip(&mut places) {
                place[kind] = ends[kind]..ends[kind] + batch.counts()[kind] as u32;
                ends[kind] = place[kind].end;
                // Each ray weighs half a segment, and a ray costs as much as twenty weights.
                let weights = batch.clusters as f64 * (1.0 + rays / 64.0);
                if batch.clusters > 0 {
                    direct_work.push((place[kind].clone(), rays + weights / 20.0));
                }
            }
        }
        // Tell each receiver where its emitters are.
        let [faces, columns] = ends;
        let zeros = rows(params) * columns as usize;
        let mut list =
            zeros + batches.iter().flat_map(|one| &one.records).map(Vec::len).sum::<usize>();
        for batch in &mut *batches {
            for (records, len) in batch.records.iter_mut().zip(RECORD_WORDS) {
                records.chunks_mut(len).for_each(|record| record[1] |= (list as u32) << 3);
            }
            list += batch.emitters.len();
        }
        let batches = &*batches;
        let records = (0..2).flat_map(|kind| batches.iter().map(move |one| &one.records[kind][..]));
        let pieces: Vec<_> = records.chain(batches.iter().map(|one| &one.emitters[..])).collect();
        let buffer = gpu.upload(zeros, &pieces)?;
        let readback = Readback::new(gpu, &buffer, (params.rows as usize + 1) * columns as usize);
        Ok(Self { buffer, readback, faces, columns, batches: places, direct_work })
    }
}
