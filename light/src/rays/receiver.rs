//! The places where light is measured, and the rays that they send.

use lodestone_formats::chunk::{Face, Facing, Probe};

use super::sampling::PatternShift;
use crate::{
    Bounds,
    bounds::three,
    trace::{Ray, Rays},
};

/// Points keep this far from a face's edges, so that rounding never puts one in the wrong cell.
pub(crate) const INSET: f32 = 0.02;

/// The points of a face that send rays to the sun, on an 8×8 grid. No two share a row or a column
/// (N-rooks sampling), so a straight shadow edge gets eight levels.
const SUN_POINTS: [[u8; 2]; 8] = [[0, 2], [1, 5], [2, 0], [3, 3], [4, 6], [5, 1], [6, 4], [7, 7]];

/// A place where light is measured: a face, or one side of a probe.
#[derive(Clone, Copy, Debug)]
pub struct Receiver {
    /// The open voxel that its rays start in.
    pub cell: [i32; 3],
    /// The side of the light that it measures.
    pub facing: Facing,
    /// A probe measures at the centre of its voxel. A face measures all over itself.
    pub is_probe: bool,
}

impl Receiver {
    /// The receivers of the chunk at `origin`: its faces, and then the six sides of each probe.
    pub fn all(origin: [i32; 3], faces: &[Face], probes: &[Probe]) -> Vec<Self> {
        let faces = faces.iter().map(|face| {
            let (cell, facing) = (face.cell(), face.facing());
            let cell = three(|a| origin[a] + cell[a] + facing.normal()[a]);
            Self { cell, facing, is_probe: false }
        });
        let sides = probes.iter().flat_map(|probe| {
            let cell = three(|a| origin[a] + i32::from(probe.cell[a]));
            Facing::ALL.map(|facing| Self { cell, facing, is_probe: true })
        });
        faces.chain(sides).collect()
    }

    /// The voxel that it belongs to: the one behind a face, or the one that a probe stands in.
    #[inline]
    pub fn voxel(&self) -> [i32; 3] {
        three(|a| self.cell[a] - i32::from(!self.is_probe) * self.facing.normal()[a])
    }

    /// The point of its cell for `s` and `t` from 0 to 1.
    #[inline(always)]
    pub(crate) fn point(&self, s: f32, t: f32) -> [f32; 3] {
        let [depth, first, span] = self.area();
        let [n, u, v] = [depth, first + s * span, first + t * span];
        match self.facing.axes()[0] {
            0 => [n, u, v],
            1 => [v, n, u],
            _ => [u, v, n],
        }
    }

    /// Spreads the origins of the rays from `first_ray` on evenly over its area.
    #[inline(always)]
    pub(crate) fn scatter_origins(
        &self,
        pattern_shift: PatternShift,
        rays: &mut Rays,
        first_ray: usize,
    ) {
        let ([n, u, v], [depth, first, span]) = (self.facing.axes(), self.area());
        rays.origin[n][first_ray..].fill(depth);
        for (dimension, axis) in [u, v].into_iter().enumerate() {
            for (nth, origin) in rays.origin[axis][first_ray..].iter_mut().enumerate() {
                *origin = first + span * pattern_shift.point(nth as u32, dimension);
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

    /// Adds its rays towards the sun, and leaves their lengths to the caller. A face that is turned
    /// away sends none. A probe sends one, which counts as belonging to its first side.
    pub(crate) fn aim_at_sun(&self, towards: [f32; 3], cell: u32, rays: &mut Rays) {
        let axis = self.facing.axes()[0];
        let points = if self.is_probe {
            usize::from(self.facing == Facing::PosX)
        } else if towards[axis] * self.facing.normal()[axis] as f32 > 0.0 {
            SUN_POINTS.len()
        } else {
            0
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
    pub(crate) fn faces_away_from(&self, solid: Bounds) -> bool {
        let axis = self.facing.axes()[0];
        if self.facing.is_positive() {
            self.cell[axis] >= solid.max[axis]
        } else {
            self.cell[axis] < solid.min[axis]
        }
    }

    /// How many rays it sends if a face sends `rays`. The side of a probe sends half as many,
    /// because an object blends several probes.
    pub fn ray_count(&self, rays: u32) -> usize {
        rays as usize >> u32::from(self.is_probe)
    }
}
