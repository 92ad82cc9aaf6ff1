//! Traces the rays of many receivers in batches, and through glass.

use std::ops::Range;

use super::receiver::Receiver;
use crate::{
    Bounds, Grids, Medium,
    rgb::{self, Rgb},
    trace::{Hit, Instructions, Ray, Rays, Tracer},
};

/// About this many rays are traced together: enough to fill vectors, few enough to stay in cache.
const BATCH: usize = 1024;

/// Gathers rays from receivers and traces them in batches.
pub struct RayCaster<'a> {
    medium: &'a dyn Medium,
    pub(crate) grids: &'a Grids,
    pub(crate) bounds: Bounds,
    instructions: Instructions,
    rays: Rays,
    tracer: Tracer,
    hits: Vec<Hit>,
    tints: Vec<Rgb>,
}

/// Where one receiver's rays ended.
pub(crate) struct RayEnds<'a> {
    /// The first opaque cell of each.
    pub(crate) hits: &'a [Hit],
    /// The tint of the glass that each ray passed. It is empty if none passed any.
    pub(crate) tints: &'a [Rgb],
    rays: &'a Rays,
    first: usize,
}

impl RayEnds<'_> {
    #[inline(always)]
    pub(crate) fn ray(&self, ray: usize) -> Ray {
        self.rays.get(self.first + ray)
    }

    #[inline(always)]
    pub(crate) fn tint(&self, ray: usize) -> Rgb {
        self.tints.get(ray).copied().unwrap_or(rgb::WHITE)
    }
}

impl<'a> RayCaster<'a> {
    /// A caster that traces through `medium`.
    pub fn new(medium: &'a dyn Medium, instructions: Instructions) -> Self {
        Self {
            medium,
            grids: medium.grids(),
            bounds: medium.bounds(),
            instructions,
            rays: Rays::default(),
            tracer: Tracer::new(instructions),
            hits: Vec::new(),
            tints: Vec::new(),
        }
    }

    /// Traces the rays of `receivers`.
    ///
    /// `aim` adds one receiver's rays, and a payload for each. Once they are traced, `collect` gets
    /// the receiver's number, where its rays ended, and their payloads. Whatever is inlined into
    /// the two closures is compiled for the caster's instruction set.
    pub(crate) fn cast<T>(
        &mut self,
        receivers: &[Receiver],
        mut aim: impl FnMut(&Receiver, &mut Rays, &mut Vec<T>),
        mut collect: impl FnMut(usize, RayEnds<'_>, &[T]),
    ) {
        let (mut runs, mut payloads) = (Vec::new(), Vec::new());
        self.instructions.run(
            #[inline(always)]
            || {
                for (number, receiver) in receivers.iter().enumerate() {
                    let first = self.rays.len();
                    aim(receiver, &mut self.rays, &mut payloads);
                    runs.push((number, first..self.rays.len()));
                    if self.rays.len() < BATCH && number + 1 < receivers.len() {
                        continue;
                    }
                    let grid = &self.grids.filled;
                    self.tracer.trace(grid, &self.rays, &mut self.hits);
                    for (number, run) in runs.drain(..) {
                        collect(number, self.pass_glass(run.clone()), &payloads[run]);
                    }
                    self.rays.clear();
                    payloads.clear();
                }
            },
        );
    }

    /// The fast tracer stops at any filled cell. This walks the few rays again that stopped at
    /// glass, or that start in it.
    fn pass_glass(&mut self, run: Range<usize>) -> RayEnds<'_> {
        let (grids, hits) = (self.grids, &mut self.hits[run.clone()]);
        self.tints.clear();
        if grids.has_glass() && !run.is_empty() {
            let starts_in_glass = grids.is_glass(self.rays.cell[run.start]);
            for (nth, hit) in hits.iter_mut().enumerate() {
                // A miss has the cell 0, which is air, so it needs no test of its own.
                if starts_in_glass || grids.is_glass(hit.cell) {
                    self.tints.resize(run.len(), rgb::WHITE);
                    let ray = self.rays.get(run.start + nth);
                    (*hit, self.tints[nth]) = self.medium.through_glass(ray);
                }
            }
        }
        RayEnds { hits, tints: &self.tints, rays: &self.rays, first: run.start }
    }
}

/// Sets the length of the rays from `first` on, which start in `cell`, to where they leave `solid`.
#[inline(always)]
pub(crate) fn clip_to_bounds(solid: Bounds, cell: [i32; 3], rays: &mut Rays, first: usize) {
    rays.length[first..].fill(f32::MAX);
    for (axis, start) in cell.into_iter().enumerate() {
        let (low, high) = ((solid.min[axis] - start) as f32, (solid.max[axis] - start) as f32);
        let along = rays.origin[axis][first..].iter().zip(&rays.direction[axis][first..]);
        for (length, (origin, &direction)) in rays.length[first..].iter_mut().zip(along) {
            let gap = if direction < 0.0 { origin - low } else { high - origin };
            let exit = gap / direction.abs();
            *length = if exit < *length { exit } else { *length };
        }
    }
}
