//! Direct light from emissive faces: shadow rays to those that matter most.

use std::f32::consts::PI;

use lodestone_formats::{chunk::Facing, world::LightGroup};

use super::{
    Field, Settings,
    receiver::{Caster, INSET, Receiver},
    sampling::{Seed, unit},
    scene::{Scene, Site},
};
use crate::{
    bounds::three,
    rgb::{self, Rgb},
    trace::Rays,
};

/// The form factors of two unit squares at a right angle that share an edge, and that share only a
/// corner. Sampling would be too noisy where the distance goes to zero.
const SHARED_EDGE: f32 = 0.200_04;
const SHARED_CORNER: f32 = 0.040_59;

/// The squared distances between such squares' centres, times the span of a face's points. That
/// span is 0 for a probe, which touches nothing.
const EDGE_APART: f32 = 0.5 * (1.0 - 2.0 * INSET);
const CORNER_APART: f32 = 1.5 * (1.0 - 2.0 * INSET);

/// A ray ends this far before its emitter. It is less than `INSET`, so that the part left out lies
/// in the open cell before the emitter.
const GAP: f32 = 0.01;

/// One emissive face. Positions are counted from the site's origin.
struct Emitter {
    facing: Facing,
    normal: [f32; 3],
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
    let emitters = emitters_near(caster.scene, site, settings.reach);
    let mut sampler = Sampler {
        emitters: &emitters,
        picks: Vec::new(),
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
                let (emitter, irradiance) = notes[ray];
                if hit.cell().is_none() {
                    let Emitter {
                        radiance, group, ..
                    } = emitters[emitter as usize];
                    let radiance = rgb::mul(radiance, tint.unwrap_or(rgb::WHITE));
                    rgb::add_scaled(&mut light.group_mut(group)[receiver], radiance, irradiance);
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
            let (cell, normal) = (face.cell(), face.facing().normal().map(|c| c as f32));
            let centre =
                three(|a| (corner[a] - origin[a] + cell[a]) as f32 + 0.5 + 0.5 * normal[a]);
            let outside = centre.map(|c| (-c).max(c - 32.0).max(0.0));
            if dot(outside, outside) < (reach * reach) as f32 {
                emitters.extend(material.group.map(|group| Emitter {
                    facing: face.facing(),
                    normal,
                    centre,
                    radiance: material.emit,
                    group,
                }));
            }
        }
    }
    // Samples are spread evenly along this list, so neighbours in space should be neighbours in it.
    emitters.sort_by_cached_key(|emitter| (emitter.group, morton(emitter.centre)));
    emitters
}

fn morton(point: [f32; 3]) -> u32 {
    let bit = |bit: usize| ((point[bit % 3] + 512.0) as u32 >> (bit / 3) & 1) << bit;
    (0..30).map(bit).sum()
}

struct Sampler<'a> {
    emitters: &'a [Emitter],
    candidates: Candidates,
    origin: [i32; 3],
    reach: f32,
    /// Each ray's candidate.
    picks: Vec<u32>,
}

impl Sampler<'_> {
    /// Adds `count` rays, spread over the emitters by the light that each would give if nothing
    /// were in the way. Each ray's note is its emitter, and the irradiance for a radiance of 1.
    fn aim(
        &mut self,
        receiver: &Receiver,
        start: u32,
        count: usize,
        rays: &mut Rays,
        notes: &mut Vec<(u32, f32)>,
    ) {
        let axes = receiver.facing.axes();
        let cell = three(|slot| (receiver.cell[axes[slot]] - self.origin[axes[slot]]) as f32);
        let [depth, first, span] = receiver.area();
        let centre = [cell[0] + depth, cell[1] + 0.5, cell[2] + 0.5];
        self.choose_candidates(receiver, centre[0]);
        let total = self.weigh(centre);
        if total <= 0.0 {
            return;
        }
        let (seed, stride) = (Seed::of(receiver), total / count as f32);
        self.pick(count, stride, unit(seed.spread[0]));

        // From here on, vectors are along the receiver's normal, `u` and `v`.
        let chosen = &self.candidates;
        let sign = receiver.facing.normal()[axes[0]] as f32;
        for (nth, picks) in (0..).step_by(LANES).zip(self.picks[..count].chunks(LANES)) {
            let pick = |lane: usize| picks[lane.min(picks.len() - 1)] as usize;
            let picks_of = [pick(0), pick(1), pick(2), pick(3)];
            let read = |array: &[f32]| lanes(|lane| array[picks_of[lane]]);
            let point = |dimension| lanes(|lane| seed.point(nth + lane as u32, dimension));
            let (s, t) = (point(0), point(1));
            let origin = [
                [depth; LANES],
                lanes(|i| first + span * s[i]),
                lanes(|i| first + span * t[i]),
            ];
            let apart = three(|a| {
                let at = read(&chosen.centre[a]);
                lanes(|i| at[i] - centre[a])
            });
            let normal = three(|a| read(&chosen.normal[a]));

            // A cyclic shift of an emitter's normal lies in its face.
            let (s, t) = (point(2), point(3));
            let path = three(|a| {
                let (along_s, along_t) = (normal[(a + 1) % 3], normal[(a + 2) % 3]);
                lanes(|i| {
                    let across = along_s[i] * (s[i] - 0.5) + along_t[i] * (t[i] - 0.5);
                    apart[a][i] + (centre[a] - cell[a]) - origin[a][i]
                        + across * (1.0 - 2.0 * INSET)
                })
            });
            let dot = |a: &[Lanes; 3], b: &[Lanes; 3]| {
                lanes(|i| a[0][i] * b[0][i] + a[1][i] * b[1][i] + a[2][i] * b[2][i])
            };
            let (squared, leaving, apart) =
                (dot(&path, &path), dot(&path, &normal), dot(&apart, &apart));
            let length = lanes(|i| squared[i].sqrt());
            let weight = read(&chosen.weights);
            let irradiance = lanes(|i| {
                let geometry = match apart[i] * span {
                    EDGE_APART => PI * SHARED_EDGE,
                    CORNER_APART => PI * SHARED_CORNER,
                    _ => sign * path[0][i] * -leaving[i] / (squared[i] * squared[i]),
                };
                geometry * fade(apart[i], self.reach) * stride / weight[i]
            });

            let used = picks.len();
            for (slot, axis) in axes.into_iter().enumerate() {
                append(&mut rays.origin[axis], origin[slot], used);
                append(
                    &mut rays.direction[axis],
                    lanes(|i| path[slot][i] / length[i]),
                    used,
                );
            }
            // A ray that can bring nothing is given no length.
            let counts = lanes(|i| irradiance[i] > 0.0 && weight[i] > 0.0);
            append(
                &mut rays.length,
                lanes(|i| if counts[i] { length[i] - GAP } else { 0.0 }),
                used,
            );
            append(&mut rays.cell, [start; LANES], used);
            let note = |i: usize| {
                (
                    chosen.emitter[picks_of[i]],
                    if counts[i] { irradiance[i] } else { 0.0 },
                )
            };
            append(notes, lanes(note), used);
        }
    }

    /// Keeps the emitters in front of the receiver's layer. Faces come layer by layer.
    fn choose_candidates(&mut self, receiver: &Receiver, plane: f32) {
        let axes = receiver.facing.axes();
        let layer = Some((receiver.facing, receiver.cell[axes[0]], receiver.is_probe));
        let chosen = &mut self.candidates;
        if std::mem::replace(&mut chosen.layer, layer) == layer {
            return;
        }
        let sign = receiver.facing.normal()[axes[0]] as f32;
        // Half of an emitter that is level with a probe is above its horizon.
        let lift = if receiver.is_probe { 0.125 } else { 0.0 };
        let height = |emitter: &Emitter| (emitter.centre[axes[0]] - plane) * sign + lift;
        chosen.emitter.resize(self.emitters.len(), 0);
        let mut kept = 0;
        for (index, emitter) in self.emitters.iter().enumerate() {
            let in_front = (height(emitter) > 0.0) & (height(emitter) < self.reach);
            chosen.emitter[kept] = index as u32;
            kept += usize::from(in_front & (emitter.facing != receiver.facing));
        }
        chosen.emitter.truncate(kept);
        let kept = || (chosen.emitter.iter()).map(|&index| &self.emitters[index as usize]);
        chosen.strength.clear();
        (chosen.strength).extend(kept().map(|e| height(e) * dot(e.radiance, rgb::WHITE)));
        for (slot, axis) in axes.into_iter().enumerate() {
            chosen.centre[slot].clear();
            chosen.centre[slot].extend(kept().map(|emitter| emitter.centre[axis]));
            chosen.normal[slot].clear();
            chosen.normal[slot].extend(kept().map(|emitter| emitter.normal[axis]));
        }
    }

    /// Weighs each candidate for a receiver at `centre`, in its own axes. Returns the sum.
    fn weigh(&mut self, centre: [f32; 3]) -> f32 {
        let chosen = &mut self.candidates;
        let len = chosen.strength.len();
        chosen.weights.resize(len, 0.0);
        let [x, y, z] = three(|slot| &chosen.centre[slot][..len]);
        let [nx, ny, nz] = three(|slot| &chosen.normal[slot][..len]);
        let (weights, strength) = (&mut chosen.weights[..len], &chosen.strength[..len]);
        let reach = self.reach;
        for i in 0..len {
            let back = [centre[0] - x[i], centre[1] - y[i], centre[2] - z[i]];
            let (apart, height) = (dot(back, back), dot(back, [nx[i], ny[i], nz[i]]));
            let height = if height > 0.0 { height } else { 0.0 };
            weights[i] = strength[i] * height * fade(apart, reach) / (apart * apart + 0.1);
        }
        let (whole, rest) = weights.as_chunks::<LANES>();
        let sums = (whole.iter()).fold([0.0; LANES], |sums, next| lanes(|i| sums[i] + next[i]));
        sums.iter().chain(rest).sum()
    }

    /// Lays the weights end to end, and picks the candidate at every `stride` from `offset` strides.
    fn pick(&mut self, count: usize, stride: f32, offset: f32) {
        self.picks.clear();
        self.picks.resize(count + 1, 0);
        // Each candidate claims the first ray after its start, and keeps it if no later one does.
        let (mut passed, inverse) = (0.0, 1.0 / stride);
        for (candidate, &weight) in self.candidates.weights.iter().enumerate() {
            let ray = (passed * inverse + offset) as i32 as usize;
            self.picks[ray.min(count)] = candidate as u32;
            passed += weight;
        }
        let mut last = 0;
        for pick in &mut self.picks {
            last = last.max(*pick);
            *pick = last;
        }
    }
}

/// Rays are made this many at a time, which the compiler turns into vectors.
const LANES: usize = 4;

type Lanes = [f32; LANES];

#[inline(always)]
fn lanes<T>(value: impl Fn(usize) -> T) -> [T; LANES] {
    [value(0), value(1), value(2), value(3)]
}

#[inline(always)]
fn append<T: Copy>(array: &mut Vec<T>, values: [T; LANES], used: usize) {
    array.extend_from_slice(&values);
    array.truncate(array.len() - (LANES - used));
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
