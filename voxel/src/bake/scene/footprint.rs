//! Finds the chunks that one chunk's rays may have crossed. A cached result of tracing stays valid
//! for as long as those chunks look the same.

use lodestone_formats::chunk::CHUNK_SIZE;
use lodestone_light::{Surroundings, VoxelFace, rgb::Rgb, three, trace::Ray};

use super::Scene;
use crate::{Bounds, bake::arrays};

/// The chunks where rays from the chunk `home` have ended.
///
/// Following each ray would cost as much as tracing it. So the whole volume that `home` sweeps on
/// its way to each of these chunks is taken as crossed.
pub(crate) struct Footprint<'a> {
    scene: &'a Scene,
    chunks: Bounds,
    home: [i32; 3],
    ends: Vec<bool>,
}

impl Surroundings for Footprint<'_> {
    /// Around a whole world there is only sky.
    #[inline(always)]
    fn follow(&mut self, start: [i32; 3], ray: Ray, tint: Rgb) -> (Option<VoxelFace>, Rgb) {
        // A ray ends on a side of the world, so it is stopped just inside.
        let length = if ray.length > 0.01 { ray.length - 0.01 } else { 0.0 };
        let Bounds { min, max } = self.chunks;
        let slot = [2, 1, 0].into_iter().fold(0, |slot, a| {
            let (count, start) = (max[a] - min[a], start[a] - min[a] * CHUNK_SIZE as i32);
            let end = (start as f32 + ray.origin[a] + ray.direction[a] * length) as i32;
            slot * count + (end >> 5).min(count - 1).max(0)
        });
        self.ends[slot as usize] = true;
        (None, tint)
    }

    fn locate(&mut self, (voxel, facing): VoxelFace) -> [u32; 2] {
        let slot = self.scene.slot_of(voxel);
        self.ends[slot as usize] = true;
        let chunk = self.scene.in_slot(slot as usize).expect("a hit is in a chunk");
        let face = self.scene.chunks[chunk].index().find(voxel, facing);
        [slot, face.expect("a ray enters a voxel by an exposed face")]
    }

    fn note_shadow(&mut self, voxel: [i32; 3]) {
        self.ends[self.scene.slot_of(voxel) as usize] = true;
    }
}

impl<'a> Footprint<'a> {
    pub(crate) fn new(scene: &'a Scene, home: [i32; 3]) -> Self {
        let chunks = scene.chunk_bounds;
        Self { scene, chunks, home, ends: vec![false; chunks.volume() as usize] }
    }

    /// Joins a pass's `outputs` behind the two arrays that [`Scene::is_unchanged_since`] checks.
    pub(crate) fn join(&self, outputs: &[&[u8]]) -> Vec<u8> {
        let crossed = self.crossed();
        let appearance = self.scene.appearance(crossed.iter().copied());
        arrays::join(&[&[appearance.as_bytes(), bytemuck::cast_slice(&crossed)], outputs].concat())
    }

    /// The slots of the crossed chunks, in order.
    fn crossed(&self) -> Vec<u32> {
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
