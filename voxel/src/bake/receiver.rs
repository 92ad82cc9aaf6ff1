//! The places where light is measured, and the rays that they send.

use std::ops::Range;

use lodestone_formats::chunk::Facing;

use super::{
    grids::{Grids, Medium},
    sampling::Seed,
    scene::Site,
};
use crate::{
    Bounds,
    bounds::three,
    rgb::{self, Rgb},
    trace::{Hit, Instructions, Ray, Rays, Tracer},
};

/// Points keep this far from a face's edges, so that rounding never puts one in the wrong cell.
pub(super) const INSET: f32 = 0.02;

/// About this many rays are traced together: enough to fill vectors, few enough to stay in cache.
const BATCH: usize = 1024;

/// Points on a face that look for the sun: no two share a row or a column.
const SUN_POINTS: [[u8; 2]; 8] = [
    [0, 2],
    [1, 5],
    [2, 0],
    [3, 3],
    [4, 6],
    [5, 1],
    [6, 4],
    [7, 7],
];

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
    #[inline(always)]
    pub(super) fn point(&self, s: f32, t: f32) -> [f32; 3] {
        let [depth, first, span] = self.area();
        let [n, u, v] = [depth, first + s * span, first + t * span];
        match self.facing.axes()[0] {
            0 => [n, u, v],
            1 => [v, n, u],
            _ => [u, v, n],
        }
    }

    /// Spreads the origins of the rays from `first_ray` on over it.
    #[inline(always)]
    pub(super) fn scatter_origins(&self, seed: Seed, rays: &mut Rays, first_ray: usize) {
        let ([n, u, v], [depth, first, span]) = (self.facing.axes(), self.area());
        rays.origin[n][first_ray..].fill(depth);
        for (dimension, axis) in [u, v].into_iter().enumerate() {
            for (nth, origin) in rays.origin[axis][first_ray..].iter_mut().enumerate() {
                *origin = first + span * seed.point(nth as u32, dimension);
            }
        }
    }

    /// Where its points lie in its cell: along the normal, then the start and length across it.
    #[inline(always)]
    fn area(&self) -> [f32; 3] {
        match (self.is_probe, self.facing.is_positive()) {
            (true, _) => [0.5, 0.5, 0.0],
            (false, true) => [0.0, INSET, 1.0 - 2.0 * INSET],
            (false, false) => [1.0, INSET, 1.0 - 2.0 * INSET],
        }
    }

    /// Adds its rays towards the sun, all but their lengths. A probe's are those of its first side.
    pub(super) fn aim_at_sun(&self, towards: [f32; 3], cell: u32, rays: &mut Rays) {
        let axis = self.facing.axes()[0];
        let points = match self.is_probe {
            true => usize::from(self.facing == Facing::PosX),
            false if towards[axis] * self.facing.normal()[axis] as f32 > 0.0 => 8,
            false => 0,
        };
        for &[s, t] in &SUN_POINTS[..points] {
            let along = |step: u8| (f32::from(step) + 0.5) / 8.0;
            rays.push(Ray {
                cell,
                origin: self.point(along(s), along(t)),
                direction: towards,
                length: 0.0,
            });
        }
    }

    /// Whether all of `solid` is behind it, so that it sees only sky.
    pub(super) fn looks_away_from(&self, solid: Bounds) -> bool {
        let axis = self.facing.axes()[0];
        match self.facing.is_positive() {
            true => self.cell[axis] >= solid.max[axis],
            false => self.cell[axis] < solid.min[axis],
        }
    }

    /// Its share of `rays`. A probe's side takes half, as an object blends several probes.
    pub(super) fn share(&self, rays: u32) -> usize {
        rays as usize >> u32::from(self.is_probe)
    }
}

/// Gathers rays from receivers and traces them in batches.
pub(super) struct Caster<'a> {
    medium: &'a dyn Medium,
    pub(super) grids: &'a Grids,
    instructions: Instructions,
    rays: Rays,
    tracer: Tracer,
    hits: Vec<Hit>,
    tints: Vec<Rgb>,
}

/// Where one receiver's rays ended.
pub(super) struct Ends<'a> {
    /// The first opaque cell of each.
    pub(super) hits: &'a [Hit],
    /// The filter of the glass that each passed; empty if none did.
    pub(super) tints: &'a [Rgb],
    rays: &'a Rays,
    first: usize,
}

impl Ends<'_> {
    #[inline(always)]
    pub(super) fn ray(&self, ray: usize) -> Ray {
        self.rays.get(self.first + ray)
    }

    #[inline(always)]
    pub(super) fn tint(&self, ray: usize) -> Rgb {
        self.tints.get(ray).copied().unwrap_or(rgb::WHITE)
    }
}

impl<'a> Caster<'a> {
    pub(super) fn new(medium: &'a dyn Medium, instructions: Instructions) -> Self {
        Self {
            medium,
            grids: medium.grids(),
            instructions,
            rays: Rays::default(),
            tracer: Tracer::new(instructions),
            hits: Vec::new(),
            tints: Vec::new(),
        }
    }

    /// Has `aim` add each receiver's rays and a note for each, and traces them. Then hands `collect`
    /// the receiver's number, its rays' ends and their notes.
    ///
    /// What is inlined into the two is compiled for the caster's instructions.
    pub(super) fn cast<T>(
        &mut self,
        receivers: &[Receiver],
        mut aim: impl FnMut(&Receiver, &mut Rays, &mut Vec<T>),
        mut collect: impl FnMut(usize, Ends<'_>, &[T]),
    ) {
        let (mut runs, mut notes) = (Vec::new(), Vec::new());
        self.instructions.run(
            #[inline(always)]
            || {
                for (number, receiver) in receivers.iter().enumerate() {
                    let first = self.rays.len();
                    aim(receiver, &mut self.rays, &mut notes);
                    runs.push((number, first..self.rays.len()));
                    if self.rays.len() < BATCH && number + 1 < receivers.len() {
                        continue;
                    }
                    let grid = &self.grids.filled;
                    self.tracer.trace(grid, &self.rays, &mut self.hits);
                    for (number, run) in runs.drain(..) {
                        collect(number, self.pass_glass(run.clone()), &notes[run]);
                    }
                    self.rays.clear();
                    notes.clear();
                }
            },
        );
    }

    /// Walks one receiver's rays again if they start in glass or stopped at it.
    fn pass_glass(&mut self, run: Range<usize>) -> Ends<'_> {
        let (grids, hits) = (self.grids, &mut self.hits[run.clone()]);
        self.tints.clear();
        if grids.has_glass() && !run.is_empty() {
            let starts_in_glass = grids.is_glass(self.rays.cell[run.start]);
            for (nth, hit) in hits.iter_mut().enumerate() {
                // A miss is in cell 0, which is air.
                if starts_in_glass || grids.is_glass(hit.cell) {
                    self.tints.resize(run.len(), rgb::WHITE);
                    let ray = self.rays.get(run.start + nth);
                    (*hit, self.tints[nth]) = self.medium.through_glass(ray);
                }
            }
        }
        Ends {
            hits,
            tints: &self.tints,
            rays: &self.rays,
            first: run.start,
        }
    }
}

/// Sets the length of the rays from `first` on, which start in `cell`, to where they leave `solid`.
#[inline(always)]
pub(super) fn run_to_sky(solid: Bounds, cell: [i32; 3], rays: &mut Rays, first: usize) {
    rays.length[first..].fill(f32::MAX);
    for (axis, start) in cell.into_iter().enumerate() {
        let (low, high) = (
            (solid.min[axis] - start) as f32,
            (solid.max[axis] - start) as f32,
        );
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
