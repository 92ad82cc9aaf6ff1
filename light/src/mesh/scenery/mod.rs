//! The meshes of a level as something else is lit among them: they block light, emit, and reflect
//! what they were baked with.

mod stored;

use std::f32::consts::PI;

use glam::Vec3;
use lodestone_formats::{
    chunk::{ByGroup, Rgb9e5},
    world::LightGroup,
};

use super::{
    bvh::{Aabb, Line},
    level::{Caster, Level},
    sources::{Lamp, LampPicker, ORIGINS, ShadowRay, Viewpoint},
    tracing::{glow, parts_of_square},
};
use crate::{
    rays::{mix, sampling::Hemisphere},
    rgb::{self, Rgb},
};

/// The rays with which the light at a place is guessed.
const GUESS_RAYS: usize = 32;

/// Direct light that is fainter than this gets only the rays of a guess.
const FAINT: f32 = 0.02;

/// Static meshes and lamps, with the light that leaves them.
#[derive(Debug)]
pub struct Scenery {
    level: Level,
    /// For each instance, what each of its receivers reflects.
    reflected: Vec<ByGroup<Rgb9e5>>,
    directions: Vec<Vec3>,
}

impl Scenery {
    fn new(level: Level, reflected: Vec<ByGroup<Rgb9e5>>) -> Self {
        let [mut n, mut u, mut v] = [[0.0; GUESS_RAYS]; 3];
        Hemisphere::new(GUESS_RAYS).lift([1 << 31; 2], 1.0, [&mut n, &mut u, &mut v]);
        let directions = (0..GUESS_RAYS).map(|ray| Vec3::new(u[ray], v[ray], n[ray])).collect();
        Self { level, reflected, directions }
    }

    /// Its meshes and lamps.
    pub fn level(&self) -> &Level {
        &self.level
    }

    /// Its lamps, and others that are about as bright as its emissive triangles. Each of those stands
    /// for triangles that are within `size` of each other.
    pub fn sources(&self, size: f32) -> Vec<Lamp> {
        let (mut lamps, clusters) =
            (self.level.lights.lamps.clone(), &self.level.emitters.clusters);
        let mut pending = Vec::from_iter((!clusters.is_empty()).then_some(0));
        while let Some(index) = pending.pop() {
            let cluster = &clusters[index];
            if cluster.second != 0 && 2.0 * cluster.half_size.max_element() > size {
                pending.extend([index + 1, cluster.second as usize]);
            } else {
                let intensity = [0.5 * cluster.power; 3];
                lamps.push(Lamp::point(cluster.centre, intensity, LightGroup::of_emitter(0)));
            }
        }
        lamps
    }
}

/// A place that is lit among scenery.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    /// Its centre.
    pub position: Vec3,
    /// The side that is lit.
    pub normal: Vec3,
    /// From the centre to the middles of two edges. They are zero for a point.
    pub half_edges: [Vec3; 2],
}

/// Traces lines through scenery. Each thread needs its own.
pub struct SceneryCaster<'a> {
    scenery: &'a Scenery,
    caster: Caster<'a>,
    lamps: LampPicker,
    rays: Vec<ShadowRay>,
}

impl<'a> SceneryCaster<'a> {
    /// For patches within `bounds`.
    pub fn new(scenery: &'a Scenery, bounds: Aabb) -> Self {
        let lamps = LampPicker::new(&scenery.level.lights.lamps, bounds);
        Self { scenery, caster: Caster::new(&scenery.level), lamps, rays: Vec::new() }
    }

    /// The share of light that gets from one end of `line` to the other.
    pub fn transmittance(&mut self, line: Line) -> Rgb {
        self.caster.transmittance(line)
    }

    /// Follows a cosine-weighted ray from a surface with this normal. If it gets to its end, this
    /// gives the tint of the glass on the way. If a mesh stops it, `add` gets the irradiance of each
    /// group that a surface would have if all its rays found the same.
    pub fn follow(
        &mut self,
        line: Line,
        normal: Vec3,
        mut add: impl FnMut(LightGroup, Rgb),
    ) -> Option<Rgb> {
        let (end, tint) = self.caster.follow(line);
        let Some(end) = end else { return Some(tint) };
        let placed = self.caster.placed(&end);
        if let Some((group, radiance)) = glow(placed, &end, line, normal) {
            add(group, rgb::scale(rgb::mul(radiance, tint), PI));
        }
        let receiver =
            placed.receiver(end.place(), end.hit.is_back).filter(|_| !end.hit.is_on_edge)?;
        for (group, reflected) in self.scenery.reflected[end.instance as usize].iter() {
            add(group, rgb::mul(reflected[receiver as usize].rgb(), tint));
        }
        None
    }

    /// Calls `add` with the direct light of lamps and emissive triangles on a patch, by up to about
    /// `rays` rays. `passes` gives the share of light that other things let along a line.
    pub fn direct(
        &mut self,
        patch: &Patch,
        rays: u32,
        mut passes: impl FnMut(Line) -> Rgb,
        mut add: impl FnMut(LightGroup, Rgb),
    ) {
        let Patch { position, normal, half_edges: [u, v] } = *patch;
        let seed = [position, normal]
            .iter()
            .flat_map(Vec3::to_array)
            .fold(0, |seed, c| mix(seed ^ c.to_bits()));
        // No two origins share a row or a column.
        let along = |step: usize| (step % ORIGINS) as f32 * 0.25 - 0.875;
        let origins = std::array::from_fn(|nth| position + u * along(nth) + v * along(3 * nth + 2));
        let from = Viewpoint { position, normal, face: normal, origins, shift: [seed, mix(seed)] };
        for budget in [rays.min(ORIGINS as u32), rays] {
            self.rays.clear();
            self.scenery.level.aim_shadow_rays(
                &mut self.lamps,
                &from,
                budget,
                |_| true,
                &mut self.rays,
            );
            if self.rays.iter().map(|ray| rgb::brightness(ray.irradiance)).sum::<f32>() < FAINT {
                break;
            }
        }
        for ray in &self.rays {
            let tint = passes(ray.line);
            if tint != rgb::BLACK {
                let tint = rgb::mul(tint, self.caster.transmittance(ray.line));
                add(ray.group, rgb::mul(ray.irradiance, tint));
            }
        }
    }

    /// If meshes cut a patch into parts, the point at which to measure it. That lies outside any
    /// solid, so that props have no dark rims, and on the darker side of a wall, so that nothing leaks.
    pub fn pin(&mut self, patch: &Patch) -> Option<Vec3> {
        let parts =
            parts_of_square(&mut self.caster, patch.position, patch.normal, patch.half_edges)?;
        if let [only] = parts[..] {
            return Some(only);
        }
        let guesses =
            parts.into_iter().map(|position| (self.guess_light(position, patch.normal), position));
        guesses.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, position)| position)
    }

    /// The brightness at a point, if all that is not scenery had a brightness of 1.
    fn guess_light(&mut self, position: Vec3, normal: Vec3) -> f32 {
        let (mut sum, (u, v)) = (0.0, normal.any_orthonormal_pair());
        for local in &self.scenery.directions {
            let line = Line::ray(position, u * local.x + v * local.y + normal * local.z);
            let open = self.follow(line, normal, |_, light| sum += rgb::brightness(light));
            sum += open.map_or(0.0, rgb::brightness);
        }
        sum /= GUESS_RAYS as f32;
        let point = Patch { position, normal, half_edges: [Vec3::ZERO; 2] };
        self.direct(
            &point,
            ORIGINS as u32,
            |_| rgb::WHITE,
            |_, light| sum += rgb::brightness(light),
        );
        sum
    }
}
