//! Moves light one bounce further along the rays that were traced.
//!
//! This is the gathering iteration of radiosity (Goral et al., "Modeling the Interaction of Light
//! Between Diffuse Surfaces", 1984), with the stored hits in place of form factors. The rays are
//! cosine-weighted, so a receiver's irradiance is just the mean of what its rays hit. Each bounce
//! is a [`gather`] and a [`reflect`], and one more [`gather`] gives the indirect light.

use std::f32::consts::PI;

use lodestone_formats::{
    chunk::{ByGroup, Facing, Rgb9e5, SunShare},
    world::{LightGroup, Sun},
};

use crate::{
    GroupLight,
    rays::{TargetNumbers, Visibility},
    rgb::{self, Rgb},
    three,
};

/// Irradiance from the sky and from the targets, on the first `len` receivers.
///
/// `reflected` gives what the faces of the nth of the [seen blocks](Visibility::seen) reflect of
/// a group. It may be empty for black.
#[inline(always)]
pub fn gather<'a>(
    visibility: &Visibility<'_>,
    len: usize,
    sky: Rgb,
    reflected: impl Fn(usize, LightGroup) -> &'a [Rgb9e5],
) -> GroupLight {
    let mut light = GroupLight::new(len);
    light.add(LightGroup::SKY, &visibility.sky, rgb::scale(sky, PI));
    let mut table = Vec::new();
    for group in LightGroup::all() {
        if (0..visibility.seen.len()).all(|block| reflected(block, group).is_empty()) {
            continue;
        }
        unpack(visibility, |block| reflected(block, group), &mut table);
        let light = light.group_mut(group);
        for_each_sum(
            visibility,
            len,
            &table,
            #[inline(always)]
            |receiver, sum| {
                // A probe's side has half as many rays as a face.
                let rays = visibility.rays >> u32::from(receiver >= visibility.faces);
                rgb::add_scaled(&mut light[receiver], sum, 1.0 / rays as f32);
            },
        );
    }
    light
}

/// Unpacks the light that comes from each target once, since many rays hit each. The unused fourth channel
/// lets one vector instruction add an entry.
#[inline(always)]
pub(crate) fn unpack<'a>(
    visibility: &Visibility<'_>,
    reflected: impl Fn(usize) -> &'a [Rgb9e5],
    table: &mut Vec<[f32; 4]>,
) {
    table.resize(visibility.targets.len(), [0.0; 4]);
    for (block, run) in visibility.runs().enumerate() {
        let light = reflected(block);
        for (value, &face) in table[run.clone()].iter_mut().zip(&visibility.targets[run]) {
            let [r, g, b] = light.get(face as usize).copied().unwrap_or_default().rgb();
            *value = [r, g, b, 0.0];
        }
    }
    // Glass between the receiver and a target filters its light.
    for (value, tint) in table.iter_mut().zip(&*visibility.tints) {
        let [r, g, b] = rgb::mul([value[0], value[1], value[2]], tint.rgb());
        *value = [r, g, b, 0.0];
    }
}

/// Calls `take` with each of the first `len` receivers that has hits, and the sum of `table` over them.
#[inline(always)]
pub(crate) fn for_each_sum(
    visibility: &Visibility<'_>,
    len: usize,
    table: &[[f32; 4]],
    mut take: impl FnMut(usize, Rgb),
) {
    let mut end = 0;
    for (receiver, &count) in visibility.counts.iter().enumerate().take(len) {
        let run = end..end + usize::from(count);
        end = run.end;
        match &visibility.hits {
            _ if count == 0 => {}
            TargetNumbers::Narrow(hits) => take(receiver, sum_of(table, &hits[run])),
            TargetNumbers::Wide(hits) => take(receiver, sum_of(table, &hits[run])),
        }
    }
}

/// The sum of the entries that `hits` name in `table`.
#[inline(always)]
fn sum_of<T: Copy + Into<u32>>(table: &[[f32; 4]], hits: &[T]) -> Rgb {
    // Four sums, so that no addition waits for the last.
    let mut sums = [[0.0; 4]; 4];
    let add = |sum: &mut [f32; 4], hit: T| {
        let target = table[hit.into() as usize];
        (0..4).for_each(|channel| sum[channel] += target[channel]);
    };
    let (fours, rest) = hits.as_chunks::<4>();
    for hits in fours {
        (0..4).for_each(|nth| add(&mut sums[nth], hits[nth]));
    }
    rest.iter().for_each(|&hit| add(&mut sums[0], hit));
    // Keeping all four channels alive lets each sum stay in one vector.
    let [a, b, c, d] = std::hint::black_box(sums);
    three(|i| (a[i] + b[i]) + (c[i] + d[i]))
}

/// What faces reflect of `light` and of their shares of the sun. `faces` has the facing and the
/// albedo of each. Emission is left out, because shadow rays have counted it.
#[inline(always)]
pub fn reflect(
    mut light: GroupLight,
    sun: Option<Sun>,
    shares: &[SunShare],
    faces: &[(Facing, Rgb)],
) -> ByGroup<Rgb9e5> {
    if let Some(sun) = sun {
        let sunlit = faces.iter().zip(shares).enumerate();
        for (nth, (&(facing, _), &share)) in sunlit.filter(|(_, (_, s))| **s != SunShare::NONE) {
            let sum = &mut light.group_mut(LightGroup::SUN)[nth];
            rgb::add_scaled(sum, sunlight(sun, facing, share), 1.0);
        }
    }
    for (_, values) in light.groups.iter_mut() {
        for (value, &(_, albedo)) in values.iter_mut().zip(faces) {
            *value = rgb::mul(*value, albedo);
        }
    }
    light.encode()
}

/// The irradiance of direct sunlight on a face.
#[inline]
pub fn sunlight(sun: Sun, facing: Facing, share: SunShare) -> Rgb {
    rgb::scale(rgb::mul(sun.color, share.rgb()), sun.direction[facing.axes()[0]].abs())
}

/// The part of the `stored` light of faces that a solve of all `bounces` has after `finished` of
/// them, if each bounce keeps `reflectance` of the one before.
///
/// Faces that are not being solved hold all their bounces in one sum. If they passed all of that
/// on from the start, the others would get more bounces than a bake gives, and be too bright.
pub fn lend(
    stored: &ByGroup<Rgb9e5>,
    len: usize,
    reflectance: Rgb,
    finished: u32,
    bounces: u32,
) -> GroupLight {
    let mut light = GroupLight::new(len);
    for (group, stored) in stored.iter() {
        // The sun's stored light has bounced at least once.
        let direct = u32::from(group != LightGroup::SUN);
        let share = reflectance.map(|kept| {
            let left = |orders| (0..orders + direct).fold(1.0, |left, _| left * kept);
            (1.0 - left(finished)) / (1.0 - left(bounces))
        });
        light.add(group, stored, share);
    }
    light
}

/// The reverse of [`gather`]: how much of two quantities that each face sends out lands on each
/// target. Visibility is symmetric, so this needs no new ray.
pub fn scatter(visibility: &Visibility<'_>, sent: &[[f32; 2]]) -> Vec<[f32; 2]> {
    let (mut landed, mut end) = (vec![[0.0; 2]; visibility.targets.len()], 0);
    for (sent, &count) in sent.iter().zip(&*visibility.counts) {
        let run = end..end + usize::from(count);
        end = run.end;
        let per_ray = sent.map(|sent| sent / visibility.rays as f32);
        let add = |hit: usize| (0..2).for_each(|kind| landed[hit][kind] += per_ray[kind]);
        match &visibility.hits {
            _ if per_ray == [0.0; 2] => {}
            TargetNumbers::Narrow(hits) => hits[run].iter().map(|&hit| hit.into()).for_each(add),
            TargetNumbers::Wide(hits) => hits[run].iter().map(|&hit| hit as usize).for_each(add),
        }
    }
    for (landed, tint) in landed.iter_mut().zip(&*visibility.tints) {
        *landed = landed.map(|landed| landed * rgb::brightness(tint.rgb()));
    }
    landed
}
