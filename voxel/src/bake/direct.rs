//! Direct light from emissive faces, by shadow rays.

use std::f32::consts::PI;

use lodestone_formats::world::LightGroup;

use super::{
    Field, Settings,
    emitters::{Emitters, dot, fade},
    receiver::{Caster, INSET, Receiver},
    sampling::Seed,
};
use crate::{bounds::three, rgb, trace::Rays};

/// The form factors of two unit squares at a right angle that share an edge, and that share only a
/// corner. Sampling would be too noisy where the distance goes to zero.
const SHARED_EDGE: f32 = 0.200_04;
const SHARED_CORNER: f32 = 0.040_59;

/// A ray ends this far before its emitter. It is less than `INSET`, so that the part left out lies
/// in the open cell before the emitter.
const GAP: f32 = 0.01;

/// What a ray brings if it arrives.
#[derive(Clone, Copy)]
struct Load {
    irradiance: [f32; 3],
    group: LightGroup,
}

/// The emitter of each of one receiver's rays, one array for each number.
struct Picks {
    centre: [Vec<f32>; 3],
    normal: [Vec<f32>; 3],
    /// At first how many emitters it stands for; then its irradiance for a radiance of 1.
    weight: Vec<f32>,
}

/// The direct irradiance on each receiver of the chunk whose lowest voxel is `origin`.
pub(super) fn direct_light(
    caster: &mut Caster<'_>,
    mut emitters: Emitters,
    origin: [i32; 3],
    receivers: &[Receiver],
    settings: &Settings,
) -> Field {
    let mut light = Field::new(receivers.len());
    if emitters.list.is_empty() {
        return light;
    }
    let grid = &caster.grids.filled;
    let array = |_| vec![0.0; settings.shadow_rays as usize];
    let mut picks = Picks {
        centre: three(array),
        normal: three(array),
        weight: array(0),
    };
    caster.cast(
        receivers,
        #[inline(always)]
        |receiver, rays, loads| {
            let (seed, count) = (Seed::of(receiver), receiver.share(settings.shadow_rays));
            let cell = three(|axis| (receiver.cell[axis] - origin[axis]) as f32);
            let middle = receiver.point(0.5, 0.5);
            let centre = three(|axis| cell[axis] + middle[axis]);
            let found = emitters.pick(
                receiver,
                centre,
                count,
                seed.spread,
                |ray, emitter, weight| {
                    for (axis, start) in cell.into_iter().enumerate() {
                        picks.centre[axis][ray] = emitter.centre[axis] - start;
                        picks.normal[axis][ray] = emitter.normal[axis];
                    }
                    picks.weight[ray] = weight;
                    loads.push(Load {
                        irradiance: emitter.radiance,
                        group: emitter.group,
                    });
                },
            );
            if found {
                let first = rays.len();
                rays.add(count, grid.index(receiver.cell));
                picks.aim(receiver, seed, settings.reach as f32, rays, first);
                for (load, &weight) in loads[first..].iter_mut().zip(&picks.weight) {
                    load.irradiance = rgb::scale(load.irradiance, weight);
                }
            }
        },
        #[inline(always)]
        |receiver, ends, loads| {
            let (mut group, mut sum) = (LightGroup::SKY, rgb::BLACK);
            let mut flush = |group, sum| {
                if sum != rgb::BLACK {
                    rgb::add_scaled(&mut light.group_mut(group)[receiver], sum, 1.0);
                }
            };
            for (ray, (hit, load)) in ends.hits.iter().zip(loads).enumerate() {
                if load.group != group {
                    flush(group, sum);
                    (group, sum) = (load.group, rgb::BLACK);
                }
                let arrives = f32::from(hit.cell().is_none());
                rgb::add_scaled(&mut sum, rgb::mul(load.irradiance, ends.tint(ray)), arrives);
            }
            flush(group, sum);
        },
    );
    light
}

impl Picks {
    /// Points the rays from `first` on, each from a point of the receiver to one of its emitter.
    #[inline(always)]
    fn aim(&mut self, receiver: &Receiver, seed: Seed, reach: f32, rays: &mut Rays, first: usize) {
        receiver.scatter_origins(seed, rays, first);
        let len = rays.len() - first;
        let [x, y, z] = three(|axis| &self.centre[axis][..len]);
        let [nx, ny, nz] = three(|axis| &self.normal[axis][..len]);
        let [ox, oy, oz] = three(|axis| &rays.origin[axis][first..][..len]);
        let [dx, dy, dz] = &mut rays.direction;
        let [dx, dy, dz] = [
            &mut dx[first..][..len],
            &mut dy[first..][..len],
            &mut dz[first..][..len],
        ];
        let (lengths, weights) = (&mut rays.length[first..][..len], &mut self.weight[..len]);

        let (middle, facing) = (receiver.point(0.5, 0.5), receiver.facing.normal());
        let facing = three(|axis| facing[axis] as f32);
        // The squared distances of the centres of faces that touch. A probe touches nothing.
        let [edge, corner] = if receiver.is_probe {
            [-1.0; 2]
        } else {
            [0.5, 1.5]
        };
        for i in 0..len {
            let across = |dimension| (seed.point(i as u32, dimension) - 0.5) * (1.0 - 2.0 * INSET);
            let (s, t) = (across(2), across(3));
            // The cyclic shifts of an emitter's normal lie in its face.
            let path = [
                x[i] + s * ny[i] + t * nz[i] - ox[i],
                y[i] + s * nz[i] + t * nx[i] - oy[i],
                z[i] + s * nx[i] + t * ny[i] - oz[i],
            ];
            let squared = dot(path, path);
            let (length, apart) = (
                squared.sqrt(),
                [x[i] - middle[0], y[i] - middle[1], z[i] - middle[2]],
            );
            let (inverse, apart) = (1.0 / length, dot(apart, apart));
            let direction = rgb::scale(path, inverse);
            let cosines = [
                dot(direction, facing),
                -dot(direction, [nx[i], ny[i], nz[i]]),
            ];
            let mut geometry = cosines[0] * cosines[1] * inverse * inverse;
            geometry = if (apart - edge).abs() < 0.01 {
                PI * SHARED_EDGE
            } else {
                geometry
            };
            geometry = if (apart - corner).abs() < 0.01 {
                PI * SHARED_CORNER
            } else {
                geometry
            };
            let weight = geometry * fade(apart, reach) * weights[i];
            // A ray that can bring nothing is given no length.
            let counts = (cosines[0] > 0.0) & (weight > 0.0) & (cosines[1] > 0.0);
            [dx[i], dy[i], dz[i]] = direction;
            lengths[i] = if counts { length - GAP } else { 0.0 };
            weights[i] = if counts { weight } else { 0.0 };
        }
    }
}
