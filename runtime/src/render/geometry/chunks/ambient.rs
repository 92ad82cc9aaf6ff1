//! Remembers the baked light where models stand, because finding it traces rays.

use std::hash::BuildHasher;

use glam::{IVec3, Vec3};
use lodestone_formats::{chunk::CHUNK_SIZE, world::ChunkKey};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{
    render::{frame::Bounds, inputs::Ambient},
    voxel::VoxelWorld,
};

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
    /// The fine chunks that have changed in this frame, and whether all light has.
    changed: Vec<IVec3>,
    has_all_changed: bool,
}

impl AmbientCache {
    pub fn begin_frame(&mut self) {
        if self.samples.len() > std::mem::take(&mut self.lookups) + SLACK {
            self.samples.retain(|_, sample| sample.frame == self.frame);
        }
        self.frame += 1;
        self.stale_lookups = 0;
        self.changed.clear();
        self.has_all_changed = false;
    }

    pub fn expire_all(&mut self) {
        self.has_all_changed = true;
        self.samples.values_mut().for_each(|sample| sample.is_stale = true);
    }

    /// Marks what may have been read from these chunks.
    pub fn expire_around(&mut self, changed: &[ChunkKey]) {
        let fine = changed.iter().filter(|key| key.level == 0);
        self.changed.extend(fine.map(|key| IVec3::from(key.position)));
        if self.samples.is_empty() || self.changed.is_empty() {
            return;
        }
        let steps = (0..27).map(|step| IVec3::new(step % 3, step / 3 % 3, step / 9) - 1);
        let around = |&chunk: &IVec3| steps.clone().map(move |step| chunk + step);
        let near: FxHashSet<_> = self.changed.iter().flat_map(around).collect();
        for sample in self.samples.values_mut() {
            sample.is_stale |= near.contains(&sample.chunk);
        }
    }

    /// The boxes, in metres, in which this frame has expired the light.
    pub fn expired(&self, voxel_size: f32) -> Vec<Bounds> {
        if self.has_all_changed {
            return vec![Bounds::new(Vec3::MIN / 2.0, Vec3::MAX / 2.0)];
        }
        let corner = |chunk: IVec3| chunk.as_vec3() * CHUNK_SIZE as f32 * voxel_size;
        self.changed
            .iter()
            .map(|&chunk| Bounds::new(corner(chunk - 1), corner(chunk + 2)))
            .collect()
    }

    /// `None` where the world's light is not loaded.
    pub fn get(&mut self, world: &VoxelWorld, position: Vec3) -> Option<Ambient> {
        let voxel_size = world.world()?.descriptor().voxel_size;
        let find = || {
            let voxel = (position / voxel_size).floor().as_ivec3();
            AmbientSample {
                light: world.ambient(position).map(Ambient::from),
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
