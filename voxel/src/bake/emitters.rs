//! Direct light from emissive faces: shadow rays to those that matter most.

use std::f32::consts::PI;

use lodestone_formats::{chunk::Facing, world::LightGroup};

use super::{
    Field, Settings,
    receiver::{Caster, Receiver},
    sampling::{Seed, unit},
    scene::{Scene, Site},
};
use crate::{
    rgb::{self, Rgb},
    trace::{Ray, Rays},
};

/// The form factors of two unit squares at a right angle that share an edge, and that share only a
/// corner. Sampling would be too noisy where the distance goes to zero.
const SHARED_EDGE: f32 = 0.200_04;
const SHARED_CORNER: f32 = 0.040_59;

/// A ray ends this far before its emitter. It is less than `INSET`, so that the part left out lies
/// in the open cell before the emitter.
const GAP: f32 = 0.01;

/// One emissive face. Positions are counted from the site's origin.
struct Emitter {
    /// As a receiver, it gives the points on the face.
    face: Receiver,
    centre: [f32; 3],
    radiance: Rgb,
    group: LightGroup,
}

/// The emitters that may light one layer of receivers, one array for each number.
#[derive(Default)]
struct Candidates {
    layer: Option<(Facing, i32, bool)>,
    emitter: Vec<u32>,
    /// Along the receivers' normal, `u` and `v`.
    centre: [Vec<f32>; 3],
    normal: [Vec<f32>; 3],
    /// Brightness times height over the receivers.
    strength: Vec<f32>,
    weights: Vec<f32>,
}

/// The direct irradiance on each receiver.
pub(super) fn direct_light(
    caster: &mut Caster<'_>,
    site: &Site,
    receivers: &[Receiver],
    settings: &Settings,
) -> Field {
    let mut light = Field::new(receivers.len());
    let mut sampler = Sampler {
        emitters: emitters_near(caster.scene, site, settings.reach),
        candidates: Candidates::default(),
        origin: site.origin(),
        reach: settings.reach as f32,
    };
    if sampler.emitters.is_empty() {
        return light;
    }
    let grid = &caster.scene.grids().filled;
    caster.cast(
        receivers,
        |receiver, rays, notes| {
            let count = receiver.share(settings.shadow_rays);
            sampler.aim(receiver, grid.index(receiver.cell), count, rays, notes);
        },
        |receiver, rays, caster, notes| {
            caster.for_each_end(rays, |ray, hit, tint| {
                if hit.cell().is_none() {
                    let (group, irradiance) = notes[ray];
                    let irradiance = rgb::mul(irradiance, tint.unwrap_or(rgb::WHITE));
                    rgb::add_scaled(&mut light.group_mut(group)[receiver], irradiance, 1.0);
                }
            });
        },
    );
    light
}

fn emitters_near(scene: &Scene, site: &Site, reach: u32) -> Vec<Emitter> {
    let origin = site.origin();
    let mut emitters = Vec::new();
    for other in scene.near(site, reach as i32).map(|i| &scene.sites[i]) {
        let (faces, materials) = (other.surface.faces(), other.surface.materials());
        for &index in other.surface.emitters() {
            let (face, corner) = (faces[index as usize], other.origin());
            let material = scene.materials.get(materials[index as usize]);
            let normal = face.facing().normal();
            let face = Receiver {
                cell: [0, 1, 2].map(|a| corner[a] - origin[a] + face.cell()[a] + normal[a]),
                facing: face.facing(),
                is_probe: false,
            };
            let centre = [0, 1, 2].map(|a| face.cell[a] as f32 + 0.5 - 0.5 * normal[a] as f32);
            let outside = centre.map(|c| (-c).max(c - 32.0).max(0.0));
            if dot(outside, outside) < (reach * reach) as f32 {
                emitters.extend(material.group.map(|group| Emitter {
                    face,
                    centre,
                    radiance: material.emit,
                    group,
                }));
            }
        }
    }
    // Samples are spread evenly along this list, so neighbours in space should be neighbours in it.
    emitters.sort_by_cached_key(|emitter| (emitter.group, morton(emitter.face.cell)));
    emitters
}

fn morton(cell: [i32; 3]) -> u32 {
    let bit = |bit: usize| ((cell[bit % 3] + 512) as u32 >> (bit / 3) & 1) << bit;
    (0..30).map(bit).sum()
}

struct Sampler {
    emitters: Vec<Emitter>,
    candidates: Candidates,
    origin: [i32; 3],
    reach: f32,
}

impl Sampler {
    /// Adds `count` rays, spread over the emitters by the light that each would give if nothing
    /// were in the way. Each ray's note is the light that it brings if it arrives.
    fn aim(
        &mut self,
        receiver: &Receiver,
        start: u32,
        count: usize,
        rays: &mut Rays,
        notes: &mut Vec<(LightGroup, Rgb)>,
    ) {
        let cell = [0, 1, 2].map(|axis| (receiver.cell[axis] - self.origin[axis]) as f32);
        let middle = receiver.point(0.5, 0.5);
        let centre = [0, 1, 2].map(|axis| cell[axis] + middle[axis]);
        self.choose_candidates(receiver, centre);
        let total = self.weigh(receiver.facing.axes().map(|axis| centre[axis]));
        if total <= 0.0 {
            return;
        }

        let (seed, normal) = (
            Seed::of(receiver),
            receiver.facing.normal().map(|c| c as f32),
        );
        let (stride, offset) = (total / count as f32, unit(seed.spread[0]));
        let (mut nth, mut passed) = (0, 0.0);
        let Candidates {
            emitter, weights, ..
        } = &self.candidates;
        for (&emitter, &weight) in emitter.iter().zip(weights) {
            passed += weight;
            if (nth as f32 + offset) * stride >= passed {
                continue;
            }
            let emitter = &self.emitters[emitter as usize];
            let apart = [0, 1, 2].map(|axis| emitter.centre[axis] - centre[axis]);
            let apart = dot(apart, apart);
            let share = fade(apart, self.reach) * stride / weight;
            let touching = match (receiver.is_probe, apart) {
                (false, 0.5) => Some(PI * SHARED_EDGE),
                (false, 1.5) => Some(PI * SHARED_CORNER),
                _ => None,
            };
            let facing = emitter.face.facing.normal().map(|c| c as f32);
            let corner = [0, 1, 2].map(|axis| emitter.face.cell[axis] as f32 - cell[axis]);
            while (nth as f32 + offset) * stride < passed {
                let origin = receiver.point(seed.point(nth, 0), seed.point(nth, 1));
                let target = emitter.face.point(seed.point(nth, 2), seed.point(nth, 3));
                nth += 1;
                let path = [0, 1, 2].map(|axis| corner[axis] + target[axis] - origin[axis]);
                let length = dot(path, path).sqrt();
                let inverse = 1.0 / length;
                let direction = rgb::scale(path, inverse);
                let cosines = dot(direction, normal) * -dot(direction, facing);
                let geometry = touching.unwrap_or(cosines * inverse * inverse);
                if geometry > 0.0 {
                    notes.push((
                        emitter.group,
                        rgb::scale(emitter.radiance, geometry * share),
                    ));
                    rays.push(Ray {
                        cell: start,
                        origin,
                        direction,
                        length: length - GAP,
                    });
                }
            }
        }
    }

    /// Keeps the emitters in front of the receiver's layer. Faces come layer by layer.
    fn choose_candidates(&mut self, receiver: &Receiver, centre: [f32; 3]) {
        let axes = receiver.facing.axes();
        let layer = Some((receiver.facing, receiver.cell[axes[0]], receiver.is_probe));
        let chosen = &mut self.candidates;
        if std::mem::replace(&mut chosen.layer, layer) == layer {
            return;
        }
        chosen.emitter.clear();
        chosen.strength.clear();
        (chosen.centre.iter_mut().chain(&mut chosen.normal)).for_each(Vec::clear);
        let sign = receiver.facing.normal()[axes[0]] as f32;
        // Half of an emitter that is level with a probe is above its horizon.
        let lift = if receiver.is_probe { 0.125 } else { 0.0 };
        for (index, emitter) in self.emitters.iter().enumerate() {
            let height = (emitter.centre[axes[0]] - centre[axes[0]]) * sign + lift;
            if height <= 0.0 || height >= self.reach || emitter.face.facing == receiver.facing {
                continue;
            }
            chosen.emitter.push(index as u32);
            (chosen.strength).push(height * dot(emitter.radiance, rgb::WHITE));
            for (slot, axis) in axes.into_iter().enumerate() {
                chosen.centre[slot].push(emitter.centre[axis]);
                chosen.normal[slot].push(emitter.face.facing.normal()[axis] as f32);
            }
        }
    }

    /// Weighs each candidate for a receiver at `centre`, in its own axes. Returns the sum.
    fn weigh(&mut self, centre: [f32; 3]) -> f32 {
        let chosen = &mut self.candidates;
        let len = chosen.strength.len();
        chosen.weights.resize(len, 0.0);
        let [x, y, z] = chosen.centre.each_ref().map(|array| &array[..len]);
        let [nx, ny, nz] = chosen.normal.each_ref().map(|array| &array[..len]);
        let (weights, strength) = (&mut chosen.weights[..len], &chosen.strength[..len]);
        for i in 0..len {
            let back = [centre[0] - x[i], centre[1] - y[i], centre[2] - z[i]];
            let (apart, height) = (dot(back, back), dot(back, [nx[i], ny[i], nz[i]]));
            let height = if height > 0.0 { height } else { 0.0 };
            weights[i] = strength[i] * height * fade(apart, self.reach) / (apart * apart + 0.1);
        }
        weights.iter().sum()
    }
}

/// 1 up to half of `reach`, then smoothly down to 0 at `reach`.
#[inline]
fn fade(distance_squared: f32, reach: f32) -> f32 {
    let x = (reach * reach - distance_squared) * (1.0 / (0.75 * reach * reach));
    let x = if x < 1.0 { x } else { 1.0 };
    let x = if x > 0.0 { x } else { 0.0 };
    x * x * (3.0 - 2.0 * x)
}

#[inline]
fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
