//! One thread's view of the edited world: its chunks, its faces, and single rays of any length.

use std::{ops::Range, sync::Arc};

use lodestone_formats::{
    chunk::{CHUNK_SIZE, Facing},
    world::{ChunkKey, MaterialId},
};
use lodestone_light::{
    VoxelFace,
    rgb::{self, Rgb},
    three,
};
use rustc_hash::FxHashMap;

use super::{Cell, IndexedChunk, RelightJob, indexed_chunk::is_set};
use crate::Bounds;

/// A ray that gets this many voxels far sees the sky.
const FARTHEST: f32 = 2048.0;

/// A ray from `origin`, which is counted from the lowest corner of the voxel `start`.
#[derive(Clone, Copy)]
pub(crate) struct LongRay {
    pub(super) start: Cell,
    pub(super) origin: [f32; 3],
    pub(super) direction: [f32; 3],
}

pub(super) struct WorldReader<'a> {
    pub(super) job: &'a RelightJob,
    cache: FxHashMap<Cell, Option<Arc<IndexedChunk>>>,
}

/// The position of the chunk that holds a voxel.
#[inline]
pub(super) fn chunk_of(voxel: Cell) -> Cell {
    three(|axis| voxel[axis] >> 5)
}

impl<'a> WorldReader<'a> {
    pub(super) fn new(job: &'a RelightJob) -> Self {
        Self { job, cache: FxHashMap::default() }
    }

    #[inline]
    pub(super) fn indexed_chunk(&mut self, position: Cell) -> Option<&Arc<IndexedChunk>> {
        let job = self.job;
        let find =
            || job.remeshed.get(&position).cloned().or_else(|| job.before.indexed_chunk(position));
        self.cache.entry(position).or_insert_with(find).as_ref()
    }

    /// The chunk of a face, and its number there.
    pub(super) fn face(&mut self, (cell, facing): VoxelFace) -> Option<(&IndexedChunk, u32)> {
        let indexed = self.indexed_chunk(chunk_of(cell))?;
        Some((indexed, indexed.faces().index.find(cell, facing)?))
    }

    /// The emissive faces of the chunks that a box of voxels touches, in the order of a bake.
    pub(super) fn emitters(&mut self, voxels: Bounds) -> Vec<(VoxelFace, MaterialId)> {
        let mut found = Vec::new();
        let chunks = voxels.blocks(CHUNK_SIZE as i32);
        for position in chunks.intersect(self.job.solid.blocks(CHUNK_SIZE as i32)).cells() {
            let origin = ChunkKey::fine(position).origin();
            for &(face, id) in
                self.indexed_chunk(position).map_or(&[][..], |indexed| indexed.emitters())
            {
                found.push(((three(|a| origin[a] + face.cell()[a]), face.facing()), id));
            }
        }
        found
    }

    /// Follows a part of `line` to the first opaque face, and multiplies `tint` by the glass on the way.
    pub(super) fn pass_glass(
        &mut self,
        line: LongRay,
        part: Range<f32>,
        mut tint: Rgb,
    ) -> (Option<VoxelFace>, Rgb) {
        let materials = &self.job.lighting.materials;
        let (mut last, mut is_past) = (None::<(Cell, MaterialId)>, false);
        // The ray starts a little way back, where rounding cannot put it past a wall.
        let end = self.walk(line, (part.start - 2.0).max(0.0), |cell, glass, distance| {
            is_past = distance > part.end;
            let Some(glass) = glass.filter(|_| !is_past) else {
                return true;
            };
            let touches =
                |from: Cell| three(|a| cell[a].abs_diff(from[a])).iter().sum::<u32>() == 1;
            let is_same_run = last.is_some_and(|(from, id)| id == glass && touches(from));
            if !is_same_run && distance > part.start - 0.01 {
                tint = rgb::mul(tint, materials.get(glass).color);
            }
            last = Some((cell, glass));
            false
        });
        (end.filter(|_| !is_past), tint)
    }

    /// Follows `line` from the distance `from` on, and returns the face at which it stops. The cell
    /// at `from` cannot stop it.
    ///
    /// `stops` is asked about each filled cell, and gets the cell, its material if it is glass, and
    /// the distance. Like the rays of a bake, this is the walk of Amanatides and Woo, which moves
    /// from cell to cell through shared faces.
    pub(super) fn walk(
        &mut self,
        line: LongRay,
        from: f32,
        mut stops: impl FnMut(Cell, Option<MaterialId>, f32) -> bool,
    ) -> Option<VoxelFace> {
        let (rises, end) =
            (three(|a| line.direction[a] >= 0.0), line.length_in(self.job.solid) + 0.5);
        let between = three(|a| 1.0 / line.direction[a].abs());

        let mut cell = if from > 0.0 { line.cell_at(from) } else { line.start };
        let (mut entered, mut distance) = (None, from);
        while distance < end {
            let position = chunk_of(cell);
            let indexed = self.indexed_chunk(position);
            let lowest = if rises[1] { cell[1] & 31 } else { 0 };
            let Some(indexed) = indexed.filter(|indexed| lowest < indexed.bits().top) else {
                // Nothing lies ahead in this chunk, so jump to where the line leaves it.
                let last = three(|a| position[a] * 32 + if rises[a] { 31 } else { 0 });
                let exits = line.exits(last);
                let axis = least(exits);
                let there = line.cell_at(exits[axis]);
                cell = three(|a| there[a].clamp(cell[a].min(last[a]), cell[a].max(last[a])));
                cell[axis] = last[axis] + if rises[axis] { 1 } else { -1 };
                (entered, distance) = (Some(axis), exits[axis]);
                continue;
            };
            // Step through the chunk, always across the nearest wall.
            let (bits, mut exits) = (indexed.bits(), line.exits(cell));
            loop {
                if is_set(&bits.filled, cell)
                    && let Some(axis) = entered
                {
                    let is_glass = bits.glass.as_ref().is_some_and(|rows| is_set(rows, cell));
                    let glass = is_glass.then(|| indexed.chunk().voxel(cell.map(|c| c as u32)));
                    if stops(cell, glass, distance) {
                        return Some((cell, Facing::ALL[2 * axis + usize::from(rises[axis])]));
                    }
                }
                let axis = least(exits);
                (entered, distance) = (Some(axis), exits[axis]);
                cell[axis] += if rises[axis] { 1 } else { -1 };
                exits[axis] += between[axis];
                if cell[axis] >> 5 != position[axis] {
                    break;
                }
            }
        }
        None
    }
}

impl LongRay {
    /// The distance at which it leaves the box of `solid` voxels, or gives up.
    #[inline]
    pub(super) fn length_in(&self, solid: Bounds) -> f32 {
        let outermost =
            three(|a| if self.direction[a] >= 0.0 { solid.max[a] - 1 } else { solid.min[a] });
        self.exits(outermost).into_iter().fold(FARTHEST, f32::min)
    }

    /// The distances at which it passes the far walls of `cell`.
    #[inline]
    fn exits(&self, cell: Cell) -> [f32; 3] {
        three(|a| {
            let wall = cell[a] - self.start[a] + i32::from(self.direction[a] > 0.0);
            if self.direction[a] == 0.0 {
                f32::INFINITY
            } else {
                (wall as f32 - self.origin[a]) / self.direction[a]
            }
        })
    }

    #[inline]
    pub(super) fn cell_at(&self, distance: f32) -> Cell {
        three(|a| {
            // `floor` would be a call into the C library.
            let offset = self.origin[a] + self.direction[a] * distance;
            self.start[a] + offset as i32 - i32::from(offset < offset as i32 as f32)
        })
    }
}

#[inline(always)]
fn least([x, y, z]: [f32; 3]) -> usize {
    let y_or_z = 1 + usize::from(z < y);
    std::hint::select_unpredictable((x <= y) & (x <= z), 0, y_or_z)
}
