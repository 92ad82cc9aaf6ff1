//! Direct light, by shadow rays to lamps, to emissive triangles, to the bright sky and to the sun.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use lodestone_formats::chunk::{Rgb9e5, SunShare};

use super::point::Point;
use crate::{
    mesh::{
        bvh::{Aabb, Line},
        level::{Caster, Level},
        sources::{Cluster, LampPicker, ORIGINS, ShadowRay},
    },
    rgb,
};

/// The direct light of one group on one point.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct DirectLight {
    pub(crate) point: u32,
    pub(crate) group: u32,
    pub(crate) irradiance: Rgb9e5,
    /// How far its brightness is from what half of its rays would give. Its square is about the variance.
    pub(crate) error: f32,
    /// The sum of the directions that it comes from, each times its brightness.
    pub(crate) moment: Vec3,
}

/// The shadow rays of one point at a time.
pub(super) struct ShadowRays {
    lamps: LampPicker,
    budget: u32,
    pub(super) rays: Vec<ShadowRay>,
}

impl ShadowRays {
    /// For points within `bounds`.
    pub(super) fn new(level: &Level, bounds: Aabb, budget: u32) -> Self {
        Self { lamps: LampPicker::new(&level.lights.lamps, bounds), budget, rays: Vec::new() }
    }

    /// Makes these the rays of `point`.
    pub(super) fn aim(&mut self, level: &Level, point: &Point) {
        self.aim_some(level, point, |_| true);
    }

    /// The same, without those to clusters of emissive triangles that are not `wanted`.
    pub(super) fn aim_some(
        &mut self,
        level: &Level,
        point: &Point,
        wanted: impl Fn(&Cluster) -> bool,
    ) {
        self.rays.clear();
        if !point.has(Point::BURIED) {
            let budget = if point.has(Point::SHUT_IN) { self.budget / 4 } else { self.budget };
            let from = point.viewpoint();
            level.aim_shadow_rays(&mut self.lamps, &from, budget, wanted, &mut self.rays);
            level.lights.sky.aim(&from, budget / 2, &mut self.rays);
        }
    }

    /// Traces them, and adds each group that reaches the point with this number to `lights`.
    pub(super) fn trace(
        &mut self,
        caster: &mut Caster<'_>,
        point: usize,
        lights: &mut Vec<DirectLight>,
    ) {
        self.rays.sort_by_key(|ray| ray.group);
        for rays in self.rays.chunk_by(|a, b| a.group == b.group) {
            let (mut sum, mut moment) = (rgb::BLACK, Vec3::ZERO);
            let (mut error, mut random) = (0.0, 0u32);
            for ray in rays {
                let arriving = rgb::mul(ray.irradiance, caster.transmittance(ray.line));
                let brightness = rgb::brightness(arriving);
                rgb::add_scaled(&mut sum, arriving, 1.0);
                moment += ray.line.direction * brightness;
                if ray.is_random {
                    // These halves, those of Thue and Morse, have the same origins and no trend between them.
                    error += if random.count_ones() % 2 == 0 { brightness } else { -brightness };
                    random += 1;
                }
            }
            let irradiance = Rgb9e5::new(sum);
            if irradiance != Rgb9e5::BLACK {
                let (point, group) = (point as u32, rays[0].group.index() as u32);
                lights.push(DirectLight { point, group, irradiance, error, moment });
            }
        }
    }
}

/// How much of the sun a point sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Sunlight {
    /// The mean over all of its rays.
    pub(crate) share: SunShare,
    /// The mean over those that are not blocked.
    pub(crate) tint: SunShare,
}

/// The rays from a point to the sun. A cube sends one whichever way its side faces.
pub(super) fn sun_lines(level: &Level, point: &Point) -> impl Iterator<Item = Line> + use<> {
    let towards = level.towards_sun().filter(|_| !point.has(Point::BURIED));
    let count = match towards {
        Some(_) if point.face == Vec3::ZERO => 1,
        Some(towards) if towards.dot(point.face) > 0.0 => ORIGINS,
        _ => 0,
    };
    let origins = point.origins().into_iter().take(count);
    origins.map(move |origin| Line::ray(origin, towards.unwrap_or_default()))
}

pub(super) fn sunlight(caster: &mut Caster<'_>, point: &Point) -> Sunlight {
    let (mut sum, mut count, mut open) = (rgb::BLACK, 0.0f32, 0.0f32);
    for line in sun_lines(caster.level, point) {
        let tint = caster.transmittance(line);
        rgb::add_scaled(&mut sum, tint, 1.0);
        count += 1.0;
        open += f32::from(tint != rgb::BLACK);
    }
    let [share, tint] =
        [count, open].map(|rays| SunShare::new(rgb::scale(sum, 1.0 / rays.max(1.0))));
    Sunlight { share, tint }
}
