//! Remembers the baked light where models stand, because finding it traces rays.

use std::hash::BuildHasher;

use glam::{IVec3, Vec3};
use lodestone_formats::world::ChunkKey;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{render::inputs::Ambient, voxel::VoxelWorld};

/// Positions that may be kept beyond those in use. A moving model leaves one behind every frame.
const SLACK: usize = 4096;

/// While the world is still changing, a frame renews this many stale samples, and of the rest one in
/// `SPREAD`. A dig among hundreds of props would otherwise cost a frame.
const AT_ONCE: usize = 8;
const SPREAD: u64 = 10;

struct AmbientSample {
    light: Option<Ambient>,
    chunk: IVec3,
    /// When it was last asked for.
    frame: u64,
    is_stale: bool,
}

#[derive(Default)]
pub(crate) struct AmbientCache {
    samples: FxHashMap<[u32; 3], AmbientSample>,
    frame: u64,
    lookups: usize,
    stale_lookups: usize,
}

impl AmbientCache {
    pub fn begin_frame(&mut self) {
        if self.samples.len() > std::mem::take(&mut self.lookups) + SLACK {
            self.samples.retain(|_, sample| sample.frame == self.frame);
        }
        self.frame += 1;
        self.stale_lookups = 0;
    }

    pub fn expire_all(&mut self) {
        self.samples.values_mut().for_each(|sample| sample.is_stale = true);
    }

    /// Marks what may have been read from these chunks.
    pub fn expire_around(&mut self, changed: &[ChunkKey]) {
        if self.samples.is_empty() || changed.is_empty() {
            return;
        }
        let steps = (0..27).map(|step| IVec3::new(step % 3, step / 3 % 3, step / 9) - 1);
        let fine = changed.iter().filter(|key| key.level == 0);
        let near: FxHashSet<_> = fine
            .flat_map(|key| steps.clone().map(|step| IVec3::from(key.position) + step))
            .collect();
        for sample in self.samples.values_mut() {
            sample.is_stale |= near.contains(&sample.chunk);
        }
    }

    /// `None` where the world's light is not loaded.
    pub fn get(&mut self, world: &VoxelWorld, position: Vec3) -> Option<Ambient> {
        let voxel_size = world.world()?.descriptor().voxel_size;
        let find = || {
            let voxel = (position / voxel_size).floor().as_ivec3();
            AmbientSample {
                light: world
                    .ambient(position)
                    .map(|found| Ambient { cube: found.cube, sun: found.sun }),
                chunk: ChunkKey::containing(voxel.into()).0.position.into(),
                frame: 0,
                is_stale: false,
            }
        };
        let key = position.to_array().map(f32::to_bits);
        let sample = self.samples.entry(key).or_insert_with(find);
        if sample.is_stale {
            self.stale_lookups += 1;
            let has_turn = (FxBuildHasher.hash_one(key) % SPREAD) == self.frame % SPREAD;
            let was_shown = sample.frame + 1 == self.frame;
            if has_turn || !was_shown || self.stale_lookups <= AT_ONCE || world.is_settled() {
                *sample = find();
            }
        }
        sample.frame = self.frame;
        self.lookups += 1;
        sample.light
    }
}
