//! The ambient cubes of a static batch, which follow a voxel world's edits and any gains.
//!
//! Finding a cube traces rays, so only those that are stale and in view are renewed.

use glam::Vec3;

use crate::render::{
    device::Gpu,
    frame::{Bounds, CAMERA},
    geometry::{
        baked::BakedScenes,
        instances::{InstanceHeap, Lattice, Object, Sight},
    },
    inputs::Ambient,
};

/// While the world is still changing, renewals are spread over this many frames. A dig among
/// hundreds of props would otherwise cost a frame.
const SPREAD: u64 = 10;

/// The ambient light of this frame, from a voxel world or from baked scenes.
pub(crate) struct AmbientLight<'a> {
    /// The light at a position in metres, where it is loaded.
    pub at: Box<dyn Fn(Vec3) -> Option<Ambient> + 'a>,
    /// The boxes in which it may differ from the last frame's.
    pub expired: Vec<Bounds>,
    pub is_settled: bool,
    /// The light where `at` finds none.
    pub open_sky: Ambient,
}

impl<'a> AmbientLight<'a> {
    /// The light of baked scenes, and beyond their cubes that of a voxel world.
    pub fn of_scenes(baked: &'a BakedScenes, in_world: Option<Self>) -> Self {
        let of_world = in_world.iter().flat_map(|light| &light.expired);
        Self {
            expired: baked.expired.iter().chain(of_world).copied().collect(),
            is_settled: in_world.as_ref().is_none_or(|light| light.is_settled),
            open_sky: baked.open_sky,
            at: Box::new(move |at| baked.ambient(at, &mut |at| (in_world.as_ref()?.at)(at))),
        }
    }
}

struct LitPlacement {
    lattice: Lattice,
    /// Its first object, counted from the batch's.
    object: usize,
    /// Round its meshes.
    bounds: Bounds,
    /// The frame by which it has to be renewed, if it is stale.
    due: Option<u64>,
}

#[derive(Default)]
pub(super) struct BatchLight {
    pub first_object: u32,
    /// A copy of the heap's.
    pub objects: Vec<Object>,
    placements: Vec<LitPlacement>,
    /// Round the placements' lattices.
    extent: Option<Bounds>,
    has_stale: bool,
}

impl BatchLight {
    /// Adds a mesh within `bounds`, whose lattice starts at `object`. The meshes of one lattice come in a row.
    pub fn push(&mut self, lattice: &Lattice, object: usize, bounds: Bounds) {
        if let Some(last) = self.placements.last_mut().filter(|last| last.object == object) {
            last.bounds = last.bounds.union(&bounds);
            return;
        }
        let points = lattice.bounds();
        self.extent = Some(self.extent.map_or(points, |extent| extent.union(&points)));
        self.placements.push(LitPlacement { lattice: *lattice, object, bounds, due: Some(0) });
        self.has_stale = true;
    }

    pub fn is_empty(&self) -> bool {
        self.placements.is_empty()
    }

    pub fn forget(&mut self) {
        self.placements.iter_mut().for_each(|placement| placement.due = Some(0));
        self.has_stale = true;
    }

    pub fn expire(&mut self, boxes: &[Bounds], frame: u64) {
        let Some(extent) = &self.extent else { return };
        let near: Vec<_> = boxes.iter().filter(|expired| expired.touches(extent)).collect();
        if near.is_empty() {
            return;
        }
        for (index, placement) in (0..).zip(&mut self.placements) {
            let points = placement.lattice.bounds();
            if placement.due.is_none() && near.iter().any(|expired| expired.touches(&points)) {
                placement.due = Some(frame + index % SPREAD);
                self.has_stale = true;
            }
        }
    }

    /// `whole` is the box round the batch.
    pub fn renew(
        &mut self,
        gpu: &Gpu,
        heap: &InstanceHeap,
        light: &AmbientLight<'_>,
        sight: &Sight<'_>,
        whole: &Bounds,
        frame: u64,
    ) {
        let in_view =
            |bounds: &Bounds| sight.frame.views[CAMERA].sees(&bounds.relative_to(sight.eye));
        if !self.has_stale || !in_view(whole) {
            return;
        }
        self.has_stale = false;
        let mut renewed = None;
        for LitPlacement { lattice, object, bounds, due } in &mut self.placements {
            let Some(by_frame) = *due else { continue };
            if (by_frame > frame && !light.is_settled) || !in_view(bounds) {
                self.has_stale = true;
                continue;
            }
            *due = None;
            lattice.fill(&mut self.objects[*object..], &light.open_sky, &mut |at| (light.at)(at));
            let first = renewed.map_or(*object, |(first, _)| first);
            renewed = Some((first, *object + lattice.object_count()));
        }
        if let Some((first, end)) = renewed {
            let bytes = bytemuck::cast_slice(&self.objects[first..end]);
            heap.write(gpu, self.first_object + first as u32, bytes);
        }
    }
}
