//! Remembers the baked light where models stand, because finding it traces rays.

use std::collections::{HashMap, HashSet};

use glam::{IVec3, Vec3};
use lodestone_formats::world::ChunkKey;

use crate::{render::models::Ambient, voxel::VoxelWorld};

/// Positions that may be kept beyond those in use. A moving model leaves one behind every frame.
const SLACK: usize = 4096;

struct Sample {
    light: Option<Ambient>,
    chunk: IVec3,
    frame: u64,
}

#[derive(Default)]
pub(super) struct AmbientCache {
    samples: HashMap<[u32; 3], Sample>,
    frame: u64,
    lookups: usize,
}

impl AmbientCache {
    pub fn begin_frame(&mut self) {
        if self.samples.len() > std::mem::take(&mut self.lookups) + SLACK {
            self.samples.retain(|_, sample| sample.frame == self.frame);
        }
        self.frame += 1;
    }

    pub fn clear(&mut self) {
        self.samples.clear();
    }

    /// Forgets what may have been read from these chunks.
    pub fn forget_around(&mut self, changed: &[ChunkKey]) {
        if self.samples.is_empty() {
            return;
        }
        let steps = (0..27).map(|step| IVec3::new(step % 3, step / 3 % 3, step / 9) - 1);
        let fine = changed.iter().filter(|key| key.level == 0);
        let near: HashSet<_> = fine
            .flat_map(|key| steps.clone().map(|step| IVec3::from(key.position) + step))
            .collect();
        self.samples.retain(|_, it| !near.contains(&it.chunk));
    }

    /// `None` where the world's light is not loaded.
    pub fn get(&mut self, world: &VoxelWorld, position: Vec3) -> Option<Ambient> {
        let voxel_size = world.world()?.descriptor().voxel_size;
        let entry = self.samples.entry(position.to_array().map(f32::to_bits));
        let sample = entry.or_insert_with(|| {
            let voxel = (position / voxel_size).floor().as_ivec3();
            Sample {
                light: world.ambient(position).map(|found| Ambient {
                    cube: found.cube,
                    sun: found.sun,
                }),
                chunk: ChunkKey::containing(voxel.into()).0.position.into(),
                frame: 0,
            }
        });
        sample.frame = self.frame;
        self.lookups += 1;
        sample.light
    }
}
