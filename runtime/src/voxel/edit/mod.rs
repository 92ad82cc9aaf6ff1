//! Changing a world's voxels while the game runs.
//!
//! An edit is written to the [`Edits`] at once, where queries see it. Workers then make what is
//! drawn from the cooked chunks and the edits; see `schedule`.

pub(super) mod brush;
#[cfg(all(feature = "gpu", not(target_family = "wasm")))]
mod device;
mod eviction;
mod job;
mod refine;
mod schedule;
mod store;

use std::sync::Arc;

use glam::Vec3;
use lodestone_formats::{
    chunk::CHUNK_SIZE,
    edits::{ChunkEdit, Edits},
    world::{MaterialId, VoxelMaterial},
};
use lodestone_voxel::{Bounds, Gains};

pub(super) use self::schedule::ChunkUpdate;
use self::schedule::EditSchedule;
use super::{StreamSettings, World, tree::ChunkTree};
use crate::Assets;

/// Whether an edit makes a chunk where none was cooked. Inserted air needs one for its ambient
/// cubes. Digging in the open does not.
pub(super) fn builds_a_chunk(edit: &ChunkEdit) -> bool {
    edit.is_whole() || edit.runs().any(|(_, id)| id != MaterialId::AIR)
}

/// A world's edits, and the work of showing them.
#[derive(Default)]
pub(super) struct Editor {
    pub edits: Edits,
    /// The world's extent, and the chunks that anything but air was written in.
    pub extent: Bounds,
    /// `None` until the world has loaded.
    schedule: Option<EditSchedule>,
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub device: device::RelightDevice,
}

impl Editor {
    /// Forgets all light that was worked out, and starts on every edit again.
    pub fn restart(&mut self, assets: &Assets, world: &Arc<World>, tree: &ChunkTree) {
        self.extent = Bounds::new(world.descriptor().min, world.descriptor().max);
        self.schedule = Some(EditSchedule::new(assets, world, tree));
        self.relight_differences(world, &Edits::default());
    }

    /// Starts on the chunks whose edits are not those of `old`.
    pub fn relight_differences(&mut self, world: &World, old: &Edits) {
        self.edits.follow_materials(world.descriptor());
        let removed = old.chunks().filter(|(at, _)| self.edits.chunk(*at).is_none());
        for (position, edit) in self.edits.chunks().chain(removed) {
            if self.edits.chunk(position) == old.chunk(position) {
                continue;
            }
            let space = Bounds::of_cell(position).scale(CHUNK_SIZE as i32);
            if edit.runs().any(|(_, material)| material != MaterialId::AIR) {
                self.extent = self.extent.union(space);
            }
            if let Some(schedule) = &mut self.schedule {
                schedule.touch(position, space, || true);
            }
        }
    }

    /// Lays what `paint` gives for each chunk that `bounds` touches over the edits. `solids` are the
    /// materials in it, other than air.
    pub fn paint(
        &mut self,
        bounds: Bounds,
        solids: &[&VoxelMaterial],
        paint: impl Fn([i32; 3]) -> ChunkEdit,
    ) {
        for position in bounds.blocks(CHUNK_SIZE as i32).cells() {
            let old = self.edits.chunk(position).cloned().unwrap_or_default();
            let painted = paint(position);
            let new = painted.over(&old);
            if new == *old {
                continue;
            }
            let space = Bounds::of_cell(position).scale(CHUNK_SIZE as i32);
            if let Some(schedule) = &mut self.schedule {
                let undoes = || old.over(&painted) != new;
                schedule.touch(position, bounds.intersect(space), undoes);
            }
            if !solids.is_empty() {
                self.extent = self.extent.union(space);
            }
            self.edits.set_chunk(position, new);
            for material in solids {
                self.edits.set_name(material.id, &material.name);
            }
        }
    }

    /// Follows the attached device and the settings, and gives that device this frame's work.
    #[cfg_attr(any(not(feature = "gpu"), target_family = "wasm"), allow(unused_variables))]
    pub fn use_device(&mut self, assets: &Assets, settings: &StreamSettings) {
        if let Some(schedule) = self.schedule.as_mut().filter(|schedule| !schedule.is_idle()) {
            #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
            schedule.relighter_mut().set_gpu(self.device.choose(assets, settings));
            schedule.submit();
        }
    }

    /// How many times a GPU has given edits their final light.
    pub fn gpu_refines(&self) -> u64 {
        self.schedule.as_ref().map_or(0, |schedule| schedule.gpu_refines)
    }

    /// Starts what is due, and gives what workers have finished. `eye` is in voxels.
    pub fn update(
        &mut self,
        assets: &Assets,
        tree: &ChunkTree,
        eye: Vec3,
        gains: &Gains,
    ) -> Vec<ChunkUpdate> {
        let Some(schedule) = &mut self.schedule else {
            return Vec::new();
        };
        let updates = schedule.update(assets, &self.edits, self.extent, eye, gains);
        if let Some(world) = schedule.outdated_world(assets) {
            self.restart(assets, &world, tree);
            return Vec::new();
        }
        updates
    }

    /// Whether edits have relit any chunk, evicted or not.
    pub fn has_relit_chunks(&self) -> bool {
        self.schedule.as_ref().is_some_and(EditSchedule::has_relit_chunks)
    }

    /// Says that the wanted full-detail chunks lie within `radius` of `eye`, in voxels.
    pub fn set_detailed_sphere(&mut self, eye: Vec3, radius: f32) {
        if let Some(schedule) = &mut self.schedule {
            schedule.set_detailed_sphere(eye, radius);
        }
    }

    /// Drops the relit chunks that are well outside that sphere, and returns their places.
    pub fn evict_far_chunks(&mut self) -> Vec<[i32; 3]> {
        self.schedule.as_mut().map(EditSchedule::evict_far_chunks).unwrap_or_default()
    }

    pub fn is_idle(&self) -> bool {
        self.schedule.as_ref().is_none_or(EditSchedule::is_idle)
    }

    /// The chunks that wait for their final light, and the bytes of those that have it.
    pub fn stats(&self) -> (usize, u64) {
        self.schedule.as_ref().map_or((0, 0), EditSchedule::stats)
    }
}
