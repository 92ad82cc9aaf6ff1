//! Puts points on the GPU. A slab is as many as share a buffer, and `rays.wgsl` gives its layout.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast, cast_slice};
use glam::Vec3;
use lodestone_formats::{
    chunk::{ByGroup, Rgb9e5},
    world::LightGroup,
};

use crate::{
    gpu::device::{Gpu, GpuError, Readback},
    mesh::{
        Level, Traced,
        tracing::{
            Point,
            direct::{DirectLight, Sunlight},
            traced::bounds_of,
        },
    },
};

// The rows that follow those of the light, as in `rays.wgsl`.
const SUN_SHARE: usize = 0;
const SUN_TINT: usize = 1;
const INDIRECT_MOMENT: usize = 2;
const DIRECT_MOMENT: usize = 6;
const NUMBER: usize = 10;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PointRecord {
    point: Point,
    albedo: Rgb9e5,
    /// 0 unless it is a texel.
    target: u32,
    /// How many points on its first far side is, above a byte that counts them.
    far_sides: u32,
    lamp_list: u32,
}

/// The points of one block, packed for a slab.
pub(super) struct Batch {
    block: usize,
    records: Vec<PointRecord>,
    /// How many lamps reach it, and their numbers.
    lamps: Vec<u32>,
}

impl Batch {
    pub fn new(level: &Level, block: usize, traced: &Traced) -> Self {
        let record = |&point| PointRecord { point, ..PointRecord::zeroed() };
        let (mut records, receivers) =
            (Vec::from_iter(traced.points.iter().map(record)), traced.receivers as usize);
        if let Some((id, first)) = traced.start {
            let placed = level.placed(id);
            let texels = records[..receivers].iter_mut().zip(first..);
            for (record, receiver) in texels.filter(|(record, _)| !record.point.has(Point::BURIED))
            {
                record.albedo = Rgb9e5::new(placed.albedo(receiver));
                record.target = placed.first_target + receiver;
            }
        }
        let mut first = traced.receivers;
        for sides in traced.points[receivers..].chunk_by(|a, b| a.owner == b.owner) {
            let (owner, count) = (sides[0].owner, sides.len() as u32);
            records[owner as usize].far_sides = (first - owner) << 8 | count;
            first += count;
        }
        let (bounds, all) = (bounds_of(&traced.points), (0..).zip(&level.lights.lamps));
        let mut lamps = Vec::from_iter(
            all.filter(|(_, lamp)| lamp.bounds().meets(bounds)).map(|(number, _)| number),
        );
        lamps.insert(0, lamps.len() as u32);
        Self { block, records, lamps }
    }

    pub fn point_count(&self) -> usize {
        self.records.len()
    }

    /// The room that it takes in a slab with this many groups.
    pub fn words(&self, groups: usize) -> usize {
        self.records.len() * (rows(groups) + size_of::<PointRecord>() / 4) + self.lamps.len()
    }
}

/// The rows of a slab that kernels write.
fn rows(groups: usize) -> usize {
    4 * groups + NUMBER + 1
}

/// Some batches in one buffer.
pub(super) struct Slab {
    pub buffer: wgpu::Buffer,
    pub readback: Readback,
    pub columns: u32,
    /// The most lamps that reach one batch.
    pub lamps: u32,
    /// The block of each batch, and its columns.
    pub blocks: Vec<(usize, Range<usize>)>,
    groups: usize,
}

/// What the solves of all groups have found for the points of one block.
pub(super) struct BlockLight<'a> {
    pub traced: &'a mut Traced,
    pub groups: &'a mut ByGroup<Rgb9e5>,
    /// Those of the rays over the hemisphere.
    pub moments: &'a mut [[f32; 4]],
}

impl Slab {
    pub fn new(gpu: &Gpu, groups: usize, mut batches: Vec<Batch>) -> Result<Self, GpuError> {
        let columns: usize = batches.iter().map(Batch::point_count).sum();
        let (zeros, mut blocks, mut first) = (rows(groups) * columns, Vec::new(), 0);
        let mut list = zeros + columns * size_of::<PointRecord>() / 4;
        for batch in &mut batches {
            batch.records.iter_mut().for_each(|record| record.lamp_list = list as u32);
            blocks.push((batch.block, first..first + batch.records.len()));
            (first, list) = (first + batch.records.len(), list + batch.lamps.len());
        }
        let records = batches.iter().map(|batch| cast_slice(&batch.records));
        let pieces: Vec<_> = records.chain(batches.iter().map(|batch| &batch.lamps[..])).collect();
        let buffer = gpu.upload(zeros, &pieces)?;
        Ok(Self {
            readback: Readback::new(gpu, &buffer, (groups + NUMBER) * columns),
            buffer,
            columns: columns as u32,
            lamps: batches.iter().map(|batch| batch.lamps[0]).max().unwrap_or(0),
            blocks,
            groups,
        })
    }

    /// Tells each column its number among all points, given that of each block's first.
    pub fn number(&self, gpu: &Gpu, firsts: &[u32]) {
        let own = |(block, columns): &(usize, Range<usize>)| {
            firsts[*block]..firsts[*block] + columns.len() as u32
        };
        let numbers: Vec<_> = self.blocks.iter().flat_map(own).collect();
        let offset = 4 * (self.groups + NUMBER) as u64 * u64::from(self.columns);
        gpu.queue.write_buffer(&self.buffer, offset, cast_slice(&numbers));
    }

    /// Adds the results of a solve of `groups` in these columns to the light of their block.
    pub fn read(
        &self,
        columns: Range<usize>,
        groups: &[LightGroup],
        to: BlockLight<'_>,
    ) -> Result<(), GpuError> {
        self.readback.read(|words| {
            let row = |row: usize| &words[row * self.columns as usize..][columns.clone()];
            for (nth, &group) in groups.iter().enumerate() {
                if row(nth).iter().any(|&word| word != 0) {
                    *to.groups.get_mut(group) = cast_slice(row(nth)).to_vec();
                }
            }
            let own = |word: usize| row(groups.len() + word);
            let sun = own(SUN_SHARE).iter().zip(own(SUN_TINT));
            to.traced.sun = sun
                .map(|(&share, &tint)| Sunlight { share: cast(share), tint: cast(tint) })
                .collect();
            for part in 0..4 {
                for (moment, &word) in to.moments.iter_mut().zip(own(INDIRECT_MOMENT + part)) {
                    moment[part] += f32::from_bits(word);
                }
            }
            // Only the direction of direct light is still needed, so one grey entry stands for all groups.
            let [x, y, z, sums] =
                [0, 1, 2, 3].map(|part| cast_slice::<_, f32>(own(DIRECT_MOMENT + part)));
            let lit = (0..columns.len()).filter(|&point| sums[point] > 0.0);
            to.traced.direct.extend(lit.map(|point| DirectLight {
                point: point as u32,
                irradiance: Rgb9e5::new([sums[point]; 3]),
                moment: Vec3::new(x[point], y[point], z[point]),
                ..DirectLight::zeroed()
            }));
        })
    }
}
