//! The chunks that one chunk's rays may have crossed. Its tracing depends on no others.

use lodestone_formats::chunk::CHUNK_SIZE;

use crate::{Bounds, bounds::three, trace::Ray};

/// Following each ray would cost as much as tracing it. So only the chunks where rays end are
/// noted, and the volume that the home chunk sweeps on its way to each is taken as crossed.
pub(super) struct Footprint {
    chunks: Bounds,
    home: [i32; 3],
    ends: Vec<bool>,
}

impl Footprint {
    pub(super) fn new(chunks: Bounds, home: [i32; 3]) -> Self {
        Self {
            chunks,
            home,
            ends: vec![false; chunks.volume() as usize],
        }
    }

    /// Notes a ray that ended in `voxel`.
    #[inline(always)]
    pub(super) fn end_at(&mut self, voxel: [i32; 3]) {
        let Bounds { min, max } = self.chunks;
        let [x, y, z] = three(|a| (voxel[a] >> 5).max(min[a]).min(max[a] - 1) - min[a]);
        self.ends[((z * (max[1] - min[1]) + y) * (max[0] - min[0]) + x) as usize] = true;
    }

    /// Notes a ray from `cell` that ran its whole length.
    #[inline]
    pub(super) fn escape(&mut self, cell: [i32; 3], ray: Ray) {
        // A ray ends on a side of the world, so it is stopped just inside.
        let length = (ray.length - 0.01).max(0.0);
        // The bias makes the cast round down.
        const BIAS: i32 = 1 << 14;
        let end = |a: usize| ray.origin[a] + ray.direction[a] * length + BIAS as f32;
        self.end_at(three(|a| cell[a] + end(a) as i32 - BIAS));
    }

    /// The slots of the crossed chunks, in order.
    pub(super) fn crossed(&self) -> Vec<u32> {
        let mut crossed = vec![false; self.ends.len()];
        let ends = self.chunks.cells().zip(&self.ends).filter(|(_, end)| **end);
        for (end, _) in ends {
            let path = three(|a| end[a] - self.home[a]);
            let steps = path.iter().fold(1, |most, c| most.max(c.abs()));
            let between = Bounds::of_cell(self.home).union(Bounds::of_cell(end));
            let at = |step: i32| {
                let size = CHUNK_SIZE as i32;
                let corner = three(|a| self.home[a] * size + path[a] * size * step / steps);
                Bounds::new(corner, corner.map(|c| c + size))
            };
            for step in 0..steps {
                // Two voxels cover rounding, here and in the rays.
                let swept = at(step)
                    .union(at(step + 1))
                    .grow(2)
                    .blocks(CHUNK_SIZE as i32);
                for position in swept.intersect(between).cells() {
                    if let Some(slot) = self.chunks.index_of(position) {
                        crossed[slot] = true;
                    }
                }
            }
        }
        (0..crossed.len() as u32)
            .filter(|&slot| crossed[slot as usize])
            .collect()
    }
}
