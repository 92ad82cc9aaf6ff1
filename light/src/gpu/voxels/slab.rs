//! Puts receivers on the GPU. A slab is as many as share a buffer, and `rays.wgsl` gives its layout.

use std::{ops::Range, thread};

use lodestone_formats::world::LightGroup;

use crate::{
    Settings,
    gpu::device::{Gpu, GpuError, Readback, guard, row_of},
    rays::{Emitters, Receiver},
    three,
};

/// The lanes of the kernel `direct`, each of which weighs one segment of the clusters.
const LANES: usize = 32;

/// The words in which the kernel `place` describes a face, and a side of a probe.
const RECORD_WORDS: [usize; 2] = [7, 2];

/// The receivers of one chunk, packed for a [`Solver`](super::Solver).
#[derive(Debug)]
pub struct Batch {
    /// The faces, and the sides of probes: each one's cell in the chunk, above its facing.
    places: [Vec<u32>; 2],
    emitters: Vec<u32>,
    clusters: usize,
}

impl Batch {
    /// Packs receivers of the chunk of `emitters`, for a scene with these `groups`.
    pub fn new(receivers: &[Receiver], emitters: &Emitters, groups: &[LightGroup]) -> Self {
        let place = |receiver: &Receiver| {
            let [x, y, z] = three(|axis| (receiver.cell[axis] - emitters.origin[axis] + 1) as u32);
            receiver.facing as u32 | x << 3 | y << 9 | z << 15
        };
        let (faces, probes) = receivers.split_at(receivers.partition_point(|one| !one.is_probe));
        Self {
            places: [faces, probes].map(|receivers| receivers.iter().map(place).collect()),
            emitters: pack(emitters, groups),
            clusters: emitters.clusters.len(),
        }
    }

    /// The room that it takes in a slab.
    fn words(&self, groups: usize) -> usize {
        let own = |kind: usize| self.places[kind].len() * (rows(groups) + RECORD_WORDS[kind] + 1);
        own(0) + own(1) + self.emitters.len() + 5
    }
}

/// The rows of a slab that kernels write.
fn rows(groups: usize) -> usize {
    2 * groups + 4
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

/// Batches on the GPU.
pub struct Batches(pub(super) Vec<Slab>);

impl Batches {
    /// Uploads `batches`, for a scene with this many `groups` and these `settings`.
    pub fn new(
        gpu: &Gpu,
        mut batches: &[Batch],
        groups: usize,
        settings: &Settings,
    ) -> Result<Self, GpuError> {
        let mut shares = Vec::new();
        while !batches.is_empty() {
            let ends = batches.iter().scan(0, |end, batch| {
                *end += batch.words(groups);
                Some(*end)
            });
            let count = ends.take_while(|&end| end <= gpu.piece_words()).count();
            shares.extend(batches.split_off(..count.max(1)));
        }
        // Only a large bake has more than one slab, and each takes the driver tens of milliseconds.
        let upload = |share| guard(&gpu.device, || Slab::new(gpu, groups, settings, share));
        let Some((&first, rest)) = shares.split_first() else { return Ok(Self(Vec::new())) };
        thread::scope(|scope| {
            let rest = Vec::from_iter(rest.iter().map(|&share| scope.spawn(move || upload(share))));
            let rest =
                rest.into_iter().map(|thread| thread.join().expect("`guard` catches panics"));
            [upload(first)].into_iter().chain(rest).collect::<Result<_, _>>().map(Self)
        })
    }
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
    fn new(
        gpu: &Gpu,
        groups: usize,
        settings: &Settings,
        batches: &[Batch],
    ) -> Result<Self, GpuError> {
        let (mut places, mut direct_work) = (vec![[0..0, 0..0]; batches.len()], Vec::new());
        let mut ends = [0; 2];
        for kind in 0..2 {
            let rays = f64::from(settings.shadow_rays >> kind);
            ends[kind] = ends[0];
            for (batch, place) in batches.iter().zip(&mut places) {
                place[kind] = ends[kind]..ends[kind] + batch.places[kind].len() as u32;
                ends[kind] = place[kind].end;
                // Each ray weighs half a segment, and a ray costs as much as twenty weights.
                let weights = batch.clusters as f64 * (1.0 + rays / 64.0);
                if batch.clusters > 0 {
                    direct_work.push((place[kind].clone(), rays + weights / 20.0));
                }
            }
        }
        // A table tells each run of columns where its emitters are.
        let [faces, columns] = ends;
        let records =
            RECORD_WORDS[0] * faces as usize + RECORD_WORDS[1] * (columns - faces) as usize;
        let zeros = rows(groups) * columns as usize + records;
        let mut table = vec![2 * batches.len() as u32];
        for kind in 0..2 {
            let mut list = zeros + columns as usize + 1 + 4 * batches.len();
            for (batch, place) in batches.iter().zip(&places) {
                table.extend([place[kind].end, list as u32]);
                list += batch.emitters.len();
            }
        }
        let own = (0..2).flat_map(|kind| batches.iter().map(move |one| &one.places[kind][..]));
        let emitters = batches.iter().map(|one| &one.emitters[..]);
        let pieces: Vec<_> = own.chain([&table[..]]).chain(emitters).collect();
        let buffer = gpu.upload(zeros, &pieces)?;
        let readback = Readback::new(gpu, &buffer, (groups + 1) * columns as usize);
        Ok(Self { buffer, readback, faces, columns, batches: places, direct_work })
    }
}
