//! The places where light is measured, and the rays that they send.

use std::ops::Range;

use lodestone_formats::chunk::Facing;

use super::scene::{Scene, Site};
use crate::{
    bounds::three,
    rgb::{self, Rgb},
    trace::{Hit, Instructions, Rays, Tracer},
};

/// Points keep this far from a face's edges, so that rounding never puts one in the wrong cell.
pub(super) const INSET: f32 = 0.02;

/// About this many rays are traced together: enough to fill vectors, few enough to stay in cache.
const BATCH: usize = 1024;

/// A face, or one side of a probe.
#[derive(Clone, Copy)]
pub(super) struct Receiver {
    /// The open voxel that its rays start in.
    pub(super) cell: [i32; 3],
    pub(super) facing: Facing,
    /// A probe measures at the centre of its voxel. A face measures all over itself.
    pub(super) is_probe: bool,
}

impl Receiver {
    /// A site's faces, and then the six sides of each of its probes.
    pub(super) fn all(site: &Site) -> Vec<Self> {
        let origin = site.origin();
        let faces = site.surface.faces().iter().map(|face| Self {
            cell: three(|a| origin[a] + face.cell()[a] + face.facing().normal()[a]),
            facing: face.facing(),
            is_probe: false,
        });
        let sides = site.surface.probes().iter().flat_map(|probe| {
            Facing::ALL.map(|facing| Self {
                cell: three(|a| origin[a] + i32::from(probe.cell[a])),
                facing,
                is_probe: true,
            })
        });
        faces.chain(sides).collect()
    }

    /// The point of its cell for `s` and `t` from 0 to 1.
    #[inline]
    pub(super) fn point(&self, s: f32, t: f32) -> [f32; 3] {
        let [depth, first, span] = self.area();
        from_frame(self.facing, [depth, first + s * span, first + t * span])
    }

    /// Where its points lie in its cell: along the normal, then the start and length across it.
    #[inline]
    pub(super) fn area(&self) -> [f32; 3] {
        match (self.is_probe, self.facing.is_positive()) {
            (true, _) => [0.5, 0.5, 0.0],
            (false, true) => [0.0, INSET, 1.0 - 2.0 * INSET],
            (false, false) => [1.0, INSET, 1.0 - 2.0 * INSET],
        }
    }

    /// Its share of `rays`. A probe's side takes half, as an object blends several probes.
    pub(super) fn share(&self, rays: u32) -> usize {
        rays as usize >> u32::from(self.is_probe)
    }
}

/// From a facing's normal, `u` and `v` axes to x, y and z.
#[inline]
pub(super) fn from_frame(facing: Facing, [n, u, v]: [f32; 3]) -> [f32; 3] {
    match facing.axes()[0] {
        0 => [n, u, v],
        1 => [v, n, u],
        _ => [u, v, n],
    }
}

/// Gathers rays from receivers and traces them in batches.
pub(super) struct Caster<'a> {
    pub(super) scene: &'a Scene,
    pub(super) rays: Rays,
    tracer: Tracer,
    hits: Vec<Hit>,
}

impl<'a> Caster<'a> {
    pub(super) fn new(scene: &'a Scene, instructions: Instructions) -> Self {
        Self {
            scene,
            rays: Rays::default(),
            tracer: Tracer::new(instructions),
            hits: Vec::new(),
        }
    }

    /// Has `aim` add each receiver's rays, traces them, and hands `collect` the receiver's number,
    /// the numbers of its rays, the caster, and any notes that `aim` made of the batch's rays.
    pub(super) fn cast<T>(
        &mut self,
        receivers: &[Receiver],
        mut aim: impl FnMut(&Receiver, &mut Rays, &mut Vec<T>),
        mut collect: impl FnMut(usize, Range<usize>, &Self, &[T]),
    ) {
        let (mut ends, mut notes) = (Vec::new(), Vec::new());
        for (number, receiver) in receivers.iter().enumerate() {
            aim(receiver, &mut self.rays, &mut notes);
            ends.push(self.rays.len());
            if self.rays.len() < BATCH && number + 1 < receivers.len() {
                continue;
            }
            let grid = &self.scene.grids().filled;
            self.tracer.trace(grid, &self.rays, &mut self.hits);
            let mut start = 0;
            for (number, end) in (number + 1 - ends.len()..).zip(ends.drain(..)) {
                collect(number, start..end, self, &notes);
                start = end;
            }
            self.rays.clear();
            notes.clear();
        }
    }

    /// Calls `visit` with each ray's number, its first opaque hit, and the glass's filter if it
    /// met any.
    #[inline]
    pub(super) fn for_each_end(
        &self,
        rays: Range<usize>,
        mut visit: impl FnMut(usize, Hit, Option<Rgb>),
    ) {
        let grids = self.scene.grids();
        let Some(&start) = self.rays.cell[rays.clone()].first() else {
            return;
        };
        let starts_in_glass = grids.is_glass(start);
        for (ray, &hit) in rays.clone().zip(&self.hits[rays]) {
            if starts_in_glass || (grids.is_glass(hit.cell) && hit.cell().is_some()) {
                let (hit, tint) = self.scene.through_glass(self.rays.get(ray));
                visit(ray, hit, (tint != rgb::WHITE).then_some(tint));
            } else {
                visit(ray, hit, None);
            }
        }
    }
}

/// Sets the length of the rays from `first` on, which start in `cell`, to where they leave the
/// world.
pub(super) fn run_to_sky(scene: &Scene, cell: [i32; 3], rays: &mut Rays, first: usize) {
    rays.length.truncate(first);
    rays.length.resize(rays.cell.len(), f32::MAX);
    for (axis, start) in cell.into_iter().enumerate() {
        let [low, high] = [scene.solid.min, scene.solid.max].map(|c| (c[axis] - start) as f32);
        let along = (rays.origin[axis][first..].iter()).zip(&rays.direction[axis][first..]);
        for (length, (origin, &direction)) in rays.length[first..].iter_mut().zip(along) {
            let gap = if direction < 0.0 {
                origin - low
            } else {
                high - origin
            };
            let exit = gap / direction.abs();
            *length = if exit < *length { exit } else { *length };
        }
    }
}
