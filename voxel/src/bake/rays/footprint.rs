//! Finds the chunks that one chunk's rays may have crossed. A cached result of tracing stays valid
//! for as long as those chunks look the same.

use lodestone_formats::chunk::CHUNK_SIZE;

use crate::{
    Bounds,
    bounds::three,
    trace::{Rays, truncate},
};

/// For each ray from `first` on, appends the slot in `chunks` of the chunk where it would leave the
/// world. The rays start in `cell`.
#[inline(always)]
pub(crate) fn exits(
    chunks: Bounds,
    cell: [i32; 3],
    rays: &Rays,
    first: usize,
    slots: &mut Vec<u32>,
) {
    slots.resize(rays.len(), 0);
    for axis in (0..3).rev() {
        let count = chunks.size()[axis];
        let start = (cell[axis] - chunks.min[axis] * CHUNK_SIZE as i32) as f32;
        let along = rays.origin[axis][first..].iter().zip(&rays.direction[axis][first..]);
        let rays = along.zip(&rays.length[first..]);
        for (slot, ((origin, direction), &length)) in slots[first..].iter_mut().zip(rays) {
            // A ray ends on a side of the world, so it is stopped just inside.
            let length = if length > 0.01 { length - 0.01 } else { 0.0 };
            let end = (start + origin + direction * length) / CHUNK_SIZE as f32;
            *slot = *slot * count + truncate(end, 0.0, (count - 1) as f32) as u32;
        }
    }
}

/// The chunks where rays from the chunk `home` have ended.
///
/// Following each ray would cost as much as tracing it. So the whole volume that `home` sweeps on
/// its way to each of these chunks is taken as crossed.
pub(crate) struct Footprint {
    chunks: Bounds,
    home: [i32; 3],
    ends: Vec<bool>,
}

impl Footprint {
    pub(crate) fn new(chunks: Bounds, home: [i32; 3]) -> Self {
        Self { chunks, home, ends: vec![false; chunks.volume() as usize] }
    }

    /// Notes a ray that ended in the chunk in `slot`, if `ended` is true.
    #[inline(always)]
    pub(crate) fn end_in(&mut self, slot: u32, ended: bool) {
        self.ends[slot as usize] |= ended;
    }

    /// The slots of the crossed chunks, in order.
    pub(crate) fn crossed(&self) -> Vec<u32> {
        let mut crossed = vec![false; self.ends.len()];
        let ends = self.chunks.cells().zip(&self.ends).filter(|(_, end)| **end);
        for (end, _) in ends {
            // Move a box the size of a chunk from home to the end, by at most a chunk a step.
            let path = three(|a| end[a] - self.home[a]);
            let steps = path.iter().fold(1, |most, c| most.max(c.abs()));
            let between = Bounds::of_cell(self.home).union(Bounds::of_cell(end));
            let at = |step: i32| {
                let size = CHUNK_SIZE as i32;
                let corner = three(|a| self.home[a] * size + path[a] * size * step / steps);
                Bounds::new(corner, corner.map(|c| c + size))
            };
            for step in 0..steps {
                // A margin of two voxels covers rounding, here and in the rays.
                let swept = at(step).union(at(step + 1)).grow(2).blocks(CHUNK_SIZE as i32);
                for position in swept.intersect(between).cells() {
                    if let Some(slot) = self.chunks.index_of(position) {
                        crossed[slot] = true;
                    }
                }
            }
        }
        (0..crossed.len() as u32).filter(|&slot| crossed[slot as usize]).collect()
    }
}
