//! Cosine-weighted rays, which find the sky and the texels that light will bounce from.
//!
//! The first quarter of a point's rays is itself an even pattern. Bounces use only those, since
//! their noise is averaged away by the rays that follow. The last gather uses all.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use lodestone_formats::{chunk::Rgb9e5, world::LightGroup};

use super::{hits::key, point::Point};
use crate::{
    mesh::{
        bvh::Line,
        input::Placed,
        level::{Caster, Crossing, SKY_TARGET},
        sources::{ORIGINS, share_of_shadow_rays},
    },
    rays::sampling::Hemisphere,
    rgb::{self, Rgb},
};

/// The emitted light that a ray has found, and that shadow rays do not count.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Glow {
    pub(crate) point: u32,
    pub(crate) ray: u16,
    pub(crate) group: u16,
    pub(crate) radiance: Rgb9e5,
}

/// The radiance that a ray from a surface with this normal finds emitted at its end, and that shadow
/// rays do not count.
#[inline]
pub(crate) fn glow(
    placed: &Placed,
    end: &Crossing,
    line: Line,
    normal: Vec3,
) -> Option<(LightGroup, Rgb)> {
    let hit = end.hit;
    let material = placed.emits.then(|| placed.material(hit.triangle))?;
    if !material.emits() || hit.is_on_edge || hit.is_back && !material.is_double_sided {
        return None;
    }
    let cosines = line.direction.dot(normal) * line.direction.dot(placed.face(hit.triangle));
    let geometry = cosines.abs() / (hit.distance * hit.distance);
    let share = 1.0 - share_of_shadow_rays(placed, hit.triangle, geometry);
    (share > 0.0).then(|| (material.group, rgb::scale(placed.emission(end.place()), share)))
}

/// The rays of one point at a time.
pub(crate) struct Fan {
    pub(crate) pattern: Hemisphere,
    /// The x, y and z of each direction, in the order of the pattern.
    directions: [Vec<f32>; 3],
    origins: [Vec3; ORIGINS],
    /// The rays for bounces are every fourth of the pattern, from this one on.
    first: usize,
}

impl Fan {
    /// `rays` is a multiple of four.
    pub(crate) fn new(rays: u32) -> Self {
        Self {
            pattern: Hemisphere::new(rays as usize),
            directions: std::array::from_fn(|_| vec![0.0; rays as usize]),
            origins: [Vec3::ZERO; ORIGINS],
            first: 0,
        }
    }

    /// How many rays for bounces a point sends, and how many others.
    pub(crate) fn counts(&self, point: &Point) -> [usize; 2] {
        let quarter = self.directions[0].len() / 4;
        let [sends_any, sends_all] =
            [Point::BURIED, Point::BURIED | Point::SHUT_IN].map(|flags| !point.has(flags));
        [quarter * usize::from(sends_any), 3 * quarter * usize::from(sends_all)]
    }

    /// Makes these the rays of `point`.
    #[inline(always)]
    pub(crate) fn aim(&mut self, point: &Point) {
        let (n, face) = (point.normal, point.face);
        // Neighbours must share their axes, for their patterns to fill each other's gaps.
        let along = (point.steps[0] - n * n.dot(point.steps[0])).try_normalize();
        let u = along.unwrap_or_else(|| n.any_orthonormal_pair().0);
        let (v, [xs, ys, zs]) = (n.cross(u), &mut self.directions);
        self.pattern.lift(point.shift, 1.0, [zs, xs, ys]);
        for ((x, y), z) in xs.iter_mut().zip(ys).zip(zs) {
            // A normal that leans can send a ray into its own triangle, which mirrors it.
            let direction = u * *x + v * *y + n * *z;
            let height = direction.dot(face);
            let depth = if height < 0.0 { height } else { 0.0 };
            [*x, *y, *z] = (direction - face * (2.0 * depth)).to_array();
        }
        self.origins = point.origins();
        self.first = (point.shift[0].wrapping_add(point.shift[1]) >> 30) as usize;
    }

    /// Whether the dot product of any of their directions with `axis` is at least `least`.
    #[inline(always)]
    pub(super) fn any_along(&self, axis: Vec3, least: f32) -> bool {
        let [xs, ys, zs] = &self.directions;
        let dots = xs.iter().zip(ys).zip(zs).map(|((&x, &y), &z)| axis.dot(Vec3::new(x, y, z)));
        dots.map(|dot| u32::from(dot >= least)).sum::<u32>() > 0
    }

    /// The `ray`th of them.
    #[inline(always)]
    pub(crate) fn line(&self, ray: usize) -> Line {
        let quarter = self.directions[0].len() / 4;
        let round = (1..4).map(|round| usize::from(ray >= round * quarter)).sum::<usize>();
        let step = ray - round * quarter;
        let nth = 4 * step + (self.first + round) % 4;
        let [x, y, z] = &self.directions;
        Line::ray(self.origins[(step + 2 * round) % ORIGINS], Vec3::new(x[nth], y[nth], z[nth]))
    }

    /// Traces a ray of the point that has the number `number`. Returns its [`key`].
    pub(super) fn trace(
        &self,
        caster: &mut Caster<'_>,
        (number, point): (usize, &Point),
        ray: usize,
        glows: &mut Vec<Glow>,
    ) -> u64 {
        let line = self.line(ray);
        let (end, tint) = caster.follow(line);
        let Some(end) = end else {
            return key(SKY_TARGET + caster.level.lights.sky.cell(line.direction), tint);
        };
        if let Some((group, radiance)) = glow(caster.placed(&end), &end, line, point.normal) {
            let (group, radiance) = (group.index() as u16, Rgb9e5::new(rgb::mul(radiance, tint)));
            glows.push(Glow { point: number as u32, ray: ray as u16, group, radiance });
        }
        key(caster.target(&end), tint)
    }
}
