//! The shapes of edits, as runs of voxels in a chunk. Places are in voxels.

use std::ops::Range;

use glam::DVec3;
use lodestone_formats::{
    chunk::{CHUNK_SIZE, voxel_index},
    edits::ChunkEdit,
    world::{MAX_COORDINATE, MaterialId},
};
use lodestone_voxel::Bounds;

pub(in crate::voxel) struct Ball {
    /// Counted from the centre of voxel 0.
    centre: DVec3,
    radius: f64,
}

impl Ball {
    /// `None` unless the radius is 0 or more and the ball is within the allowed space.
    pub fn new(centre: DVec3, radius: f64) -> Option<Self> {
        let limit = DVec3::splat(MAX_COORDINATE.into());
        let is_valid = radius >= 0.0 && (centre.abs() + radius).cmple(limit).all();
        is_valid.then(|| Self { centre: centre - 0.5, radius })
    }

    pub fn bounds(&self) -> Bounds {
        let min = (self.centre - self.radius).ceil().as_ivec3();
        let max = (self.centre + self.radius).floor().as_ivec3() + 1;
        Bounds::new(min.into(), max.into())
    }

    pub fn paint(&self, chunk: [i32; 3], material: MaterialId) -> ChunkEdit {
        paint_rows(self.bounds(), chunk, material, |y, z| {
            let (y, z) = (f64::from(y) - self.centre.y, f64::from(z) - self.centre.z);
            let left = self.radius * self.radius - y * y - z * z;
            if left < 0.0 {
                return 0..0;
            }
            let (x, half) = (self.centre.x, left.sqrt());
            (x - half).ceil() as i32..(x + half).floor() as i32 + 1
        })
    }
}

pub(in crate::voxel) fn paint_box(
    bounds: Bounds,
    chunk: [i32; 3],
    material: MaterialId,
) -> ChunkEdit {
    paint_rows(bounds, chunk, material, |_, _| bounds.min[0]..bounds.max[0])
}

/// The part in `chunk` of a shape within `bounds`. `span` gives its X for each Y and Z.
fn paint_rows(
    bounds: Bounds,
    chunk: [i32; 3],
    material: MaterialId,
    span: impl Fn(i32, i32) -> Range<i32>,
) -> ChunkEdit {
    let Bounds { min, max } = bounds.intersect(Bounds::of_cell(chunk).scale(CHUNK_SIZE as i32));
    let mut edit = ChunkEdit::default();
    for z in min[2]..max[2] {
        for y in min[1]..max[1] {
            let span = span(y, z);
            let span = span.start.max(min[0])..span.end.min(max[0]);
            let first = voxel_index([span.start, y, z].map(i32::cast_unsigned));
            edit.push(first..first + span.len(), material);
        }
    }
    edit
}

/// All of a chunk's voxels.
pub(in crate::voxel) fn whole(voxels: &[MaterialId]) -> ChunkEdit {
    let (mut edit, mut first) = (ChunkEdit::default(), 0);
    for run in voxels.chunk_by(|a, b| a == b) {
        edit.push(first..first + run.len(), run[0]);
        first += run.len();
    }
    edit
}
