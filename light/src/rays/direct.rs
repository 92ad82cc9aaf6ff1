//! Direct light from emissive faces, by shadow rays (next-event estimation).
//!
//! Each receiver picks emitters in proportion to the light that they would give it, and sends a ray
//! to a point on each. A ray that arrives adds the emitter's radiance times the geometry term,
//! divided by the chance of the pick.

use std::f32::consts::PI;

use lodestone_formats::world::LightGroup;

use super::{
    caster::RayCaster,
    emitters::{Emitters, dot, falloff},
    receiver::{INSET, Receiver},
    sampling::PatternShift,
};
use crate::{GroupLight, Settings, Surroundings, bounds::three, rgb, trace::Rays};

/// The form factors of two unit squares at a right angle that share an edge, and that share only a
/// corner. Sampling would be too noisy where the distance goes to zero.
const SHARED_EDGE: f32 = 0.200_04;
const SHARED_CORNER: f32 = 0.040_59;

/// A ray ends this far before its emitter, so that it does not hit the emitter itself. It is less
/// than `INSET`, so the part that is left out lies in the open cell in front of the emitter.
const GAP: f32 = 0.01;

/// The light that a shadow ray adds if nothing blocks it.
#[derive(Clone, Copy)]
struct Contribution {
    irradiance: [f32; 3],
    group: LightGroup,
}

/// The emitters that one receiver's rays go to, as a structure of arrays.
struct EmitterSamples {
    centre: [Vec<f32>; 3],
    normal: [Vec<f32>; 3],
    /// At first the inverse of the chance of the pick. [`EmitterSamples::aim`] turns it into the irradiance
    /// for a radiance of 1.
    weight: Vec<f32>,
}

/// The direct irradiance on each receiver, all of which lie in the chunk of `emitters`.
pub fn direct_light(
    caster: &mut RayCaster<'_>,
    surroundings: &mut impl Surroundings,
    mut emitters: Emitters,
    receivers: &[Receiver],
    settings: &Settings,
) -> GroupLight {
    let mut light = GroupLight::new(receivers.len());
    if emitters.list.is_empty() {
        return light;
    }
    let (grid, origin) = (&caster.grids.filled, emitters.origin);
    let array = |_| vec![0.0; settings.shadow_rays as usize];
    let mut samples =
        EmitterSamples { centre: three(array), normal: three(array), weight: array(0) };
    caster.cast(
        receivers,
        #[inline(always)]
        |receiver, rays, contributions| {
            // Pick an emitter for each ray, and aim the ray at it.
            let (pattern_shift, count) =
                (PatternShift::of(receiver), receiver.ray_count(settings.shadow_rays));
            let cell = three(|axis| (receiver.cell[axis] - origin[axis]) as f32);
            let middle = receiver.point(0.5, 0.5);
            let centre = three(|axis| cell[axis] + middle[axis]);
            let found = emitters.pick(
                receiver,
                centre,
                count,
                pattern_shift.spread,
                |ray, emitter, weight| {
                    for (axis, start) in cell.into_iter().enumerate() {
                        samples.centre[axis][ray] = emitter.centre[axis] - start;
                        samples.normal[axis][ray] = emitter.normal[axis];
                    }
                    samples.weight[ray] = weight;
                    contributions
                        .push(Contribution { irradiance: emitter.radiance, group: emitter.group });
                },
            );
            if found {
                let first = rays.len();
                rays.add(count, grid.index(receiver.cell));
                samples.aim(receiver, pattern_shift, settings.reach as f32, rays, first);
                for (contribution, &weight) in
                    contributions[first..].iter_mut().zip(&samples.weight)
                {
                    contribution.irradiance = rgb::scale(contribution.irradiance, weight);
                }
            }
        },
        #[inline(always)]
        |receiver, ends, contributions| {
            // Add up the rays that arrive. Emitters are sorted by group, so each group is one run.
            let (mut group, mut sum) = (LightGroup::SKY, rgb::BLACK);
            let mut flush = |group, sum| {
                if sum != rgb::BLACK {
                    rgb::add_scaled(&mut light.group_mut(group)[receiver], sum, 1.0);
                }
            };
            for (ray, (hit, contribution)) in ends.hits.iter().zip(contributions).enumerate() {
                if contribution.group != group {
                    flush(group, sum);
                    (group, sum) = (contribution.group, rgb::BLACK);
                }
                let (arrives, mut tint) = (hit.cell().is_none(), ends.tint(ray));
                if let Some(meshes) = surroundings.meshes().filter(|_| arrives) {
                    let ray = ends.ray(ray);
                    tint = rgb::mul(tint, meshes.transmittance(receiver, ray, Some(ray.length)));
                }
                rgb::add_scaled(
                    &mut sum,
                    rgb::mul(contribution.irradiance, tint),
                    f32::from(arrives),
                );
            }
            flush(group, sum);
        },
    );
    light
}

impl EmitterSamples {
    /// Points the rays from `first` on, each from a point of the receiver to one of its emitter.
    #[inline(always)]
    fn aim(
        &mut self,
        receiver: &Receiver,
        pattern_shift: PatternShift,
        reach: f32,
        rays: &mut Rays,
        first: usize,
    ) {
        receiver.scatter_origins(pattern_shift, rays, first);
        // Slices of one length spare the loop below its bounds checks, so that it is vectorised.
        let len = rays.len() - first;
        let [x, y, z] = three(|axis| &self.centre[axis][..len]);
        let [nx, ny, nz] = three(|axis| &self.normal[axis][..len]);
        let [ox, oy, oz] = three(|axis| &rays.origin[axis][first..][..len]);
        let [dx, dy, dz] = &mut rays.direction;
        let [dx, dy, dz] =
            [&mut dx[first..][..len], &mut dy[first..][..len], &mut dz[first..][..len]];
        let (lengths, weights) = (&mut rays.length[first..][..len], &mut self.weight[..len]);

        let (middle, facing) = (receiver.point(0.5, 0.5), receiver.facing.normal());
        let facing = three(|axis| facing[axis] as f32);
        // Faces that share an edge or a corner are told by the squared distance of their centres. A
        // probe touches no face.
        let [edge, corner] = if receiver.is_probe { [-1.0; 2] } else { [0.5, 1.5] };
        for i in 0..len {
            // Choose a point on the emitter. The two cyclic shifts of its normal are the axes of
            // its face.
            let across =
                |dimension| (pattern_shift.point(i as u32, dimension) - 0.5) * (1.0 - 2.0 * INSET);
            let (s, t) = (across(2), across(3));
            let path = [
                x[i] + s * ny[i] + t * nz[i] - ox[i],
                y[i] + s * nz[i] + t * nx[i] - oy[i],
                z[i] + s * nx[i] + t * ny[i] - oz[i],
            ];
            let squared = dot(path, path);
            let (length, apart) =
                (squared.sqrt(), [x[i] - middle[0], y[i] - middle[1], z[i] - middle[2]]);
            let (inverse, apart) = (1.0 / length, dot(apart, apart));
            let direction = rgb::scale(path, inverse);
            let cosines = [dot(direction, facing), -dot(direction, [nx[i], ny[i], nz[i]])];
            // The geometry term, or the exact form factor where the two faces touch.
            let mut geometry = cosines[0] * cosines[1] * inverse * inverse;
            geometry = if (apart - edge).abs() < 0.01 { PI * SHARED_EDGE } else { geometry };
            geometry = if (apart - corner).abs() < 0.01 { PI * SHARED_CORNER } else { geometry };
            let weight = geometry * falloff(apart, reach) * weights[i];
            // A ray that can bring nothing is given no length.
            let contributes = (cosines[0] > 0.0) & (weight > 0.0) & (cosines[1] > 0.0);
            [dx[i], dy[i], dz[i]] = direction;
            lengths[i] = if contributes { length - GAP } else { 0.0 };
            weights[i] = if contributes { weight } else { 0.0 };
        }
    }
}
