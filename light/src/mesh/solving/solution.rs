//! Runs the bounces and the filters, one light group after another, and keeps their result.

use std::{collections::BTreeMap, f32::consts::PI};

use lodestone_formats::{
    chunk::{ByGroup, Rgb9e5},
    world::LightGroup,
};

use super::{
    finish::Lit,
    network::Network,
    part::Part,
    threads::{ForEach, each, map},
};
use crate::{
    PackedLight,
    mesh::{
        bvh::Line,
        input::{Effort, Placed},
        level::{Caster, Level, SKY_TARGET},
        tracing::{Fan, Traced},
    },
    rgb::{self, Rgb},
};

/// The passes of the blur over the directions of indirect light.
const DIRECTION_PASSES: u32 = 3;

/// The light on the receivers of the instance that has this id, if it
/// [is given](crate::mesh::Instance::is_given). Without any it is black.
pub type Given<'a> = dyn Fn(u64) -> Option<&'a PackedLight> + 'a;

/// The light of a level.
#[derive(Debug)]
pub struct Solution {
    texels: BTreeMap<u64, Lit>,
    cubes: Vec<Lit>,
}

impl Solution {
    /// Solves blocks that were traced in `level` with this effort. A texel that none of them holds is
    /// black. The result does not depend on the threads.
    pub fn new(
        level: &Level,
        traced: &[Traced],
        given: &Given<'_>,
        effort: &Effort,
        for_each: &ForEach<'_>,
    ) -> Self {
        let (effort, parts) = (effort.clamped(), parts_of(level, traced, for_each));
        let network = Network::new(level, &parts, for_each);
        let given = given_instances(level, given);

        let mut groups = vec![ByGroup::default(); parts.len()];
        let mut brightness = vec![0.0; level.target_count as usize];
        for group in groups_of(level, traced, &given) {
            let mut light = map(for_each, parts.len(), |nth| parts[nth].direct(group));
            // Each bounce reads what the one before has reflected.
            let mut leaving = fixed_light(level, &given, group, for_each);
            for _ in 0..effort.bounces {
                let reflect = |nth: usize| parts[nth].reflect(group, &light[nth], &leaving);
                for (part, reflected) in parts.iter().zip(map(for_each, parts.len(), reflect)) {
                    leaving[part.first_target.unwrap_or(0)..][..reflected.len()]
                        .copy_from_slice(&reflected);
                }
            }
            each(for_each, &mut light, |nth, light| parts[nth].receive(light, &leaving));
            for (sum, leaving) in brightness.iter_mut().zip(leaving) {
                *sum += rgb::brightness(leaving.rgb());
            }

            let mut light = light.concat();
            network.denoise(&mut light, effort.smoothing, for_each);
            each(for_each, &mut groups, |nth, groups| {
                let own = light[parts[nth].points()].iter();
                let own: Vec<_> = own.map(|&[r, g, b, _]| Rgb9e5::new([r, g, b])).collect();
                if own.iter().any(|&value| value != Rgb9e5::BLACK) {
                    *groups.get_mut(group) = own;
                }
            });
        }

        let moments =
            |nth: usize| parts[nth].moments(&mut Fan::new(effort.bounce_rays), &brightness);
        let moments = map(for_each, parts.len(), moments).concat();
        Self::finish(level, &parts, &network, (groups, moments), &given, for_each)
    }

    /// Puts the light of the points together: that of each part by group, and the moments of all.
    pub(crate) fn finish(
        level: &Level,
        parts: &[Part<'_>],
        network: &Network,
        (mut groups, mut moments): (Vec<ByGroup<Rgb9e5>>, Vec<[f32; 4]>),
        given: &[(&Placed, &PackedLight)],
        for_each: &ForEach<'_>,
    ) -> Self {
        network.close_seams(parts, &mut groups, for_each);
        network.blur(&mut moments, DIRECTION_PASSES, for_each);
        let mut masks =
            parts.iter().flat_map(|part| &part.traced.sun).map(|sun| sun.tint).collect();
        network.widen(&mut masks, for_each);
        let finished = map(for_each, parts.len(), |nth| {
            let points = parts[nth].points();
            Lit::of(&parts[nth], &groups[nth], &moments[points.clone()], &masks[points])
        });

        let solved = level.instances().filter(|(instance, _)| !instance.is_given);
        let black = solved.map(|(one, _)| (one.id, Lit::black(one.receiver_count() as usize)));
        let given = given.iter().map(|&(placed, light)| {
            (placed.instance.id, Lit { light: light.clone(), ..Lit::default() })
        });
        let mut solution = Self { texels: black.chain(given).collect(), cubes: Vec::new() };
        for (part, lit) in parts.iter().zip(finished) {
            match part.traced.start {
                Some((id, first)) => {
                    solution.texels.entry(id).or_default().set(first as usize, &lit)
                }
                None => solution.cubes.push(lit),
            }
        }
        solution
    }

    /// The light on the receivers of an instance. One whose light was given has only [`Lit::light`].
    pub fn texels(&self, instance: u64) -> Option<&Lit> {
        self.texels.get(&instance)
    }

    /// The light of each block of cubes, in the order in which they were given.
    pub fn cubes(&self) -> &[Lit] {
        &self.cubes
    }

    /// Calls `add` with each part of the radiance that is seen along `line`, and its group. Surfaces
    /// are matte. Direct sunlight on them counts as [`LightGroup::SUN`], and the sun itself is not seen.
    pub fn radiance(
        &self,
        caster: &mut Caster<'_>,
        line: Line,
        mut add: impl FnMut(LightGroup, Rgb),
    ) {
        let (level, sight) = (caster.level, caster.cast(line));
        let mut add = |group, radiance| {
            let radiance = rgb::mul(radiance, sight.tint);
            if radiance != rgb::BLACK {
                add(group, radiance);
            }
        };
        let Some(surface) = sight.surface else {
            return add(LightGroup::SKY, level.lights.sky.radiance(line.direction));
        };
        add(surface.group, surface.emission);
        if let (Some(lit), Some(receiver)) = (self.texels(surface.instance), surface.receiver) {
            let (reflectance, receiver) = (rgb::scale(surface.albedo, 1.0 / PI), receiver as usize);
            let sunlight = level.sunlight(surface.normal, lit.light.sun[receiver].rgb());
            add(LightGroup::SUN, rgb::mul(sunlight, reflectance));
            for (group, light) in lit.light.groups.iter() {
                add(group, rgb::mul(light[receiver].rgb(), reflectance));
            }
        }
    }
}

pub(crate) fn parts_of<'a>(
    level: &'a Level,
    traced: &'a [Traced],
    for_each: &ForEach<'_>,
) -> Vec<Part<'a>> {
    let firsts =
        traced.iter().scan(0, |end, one| Some(std::mem::replace(end, *end + one.points.len())));
    let firsts: Vec<_> = firsts.collect();
    map(for_each, traced.len(), |nth| Part::new(level, &traced[nth], firsts[nth]))
}

pub(crate) fn given_instances<'a, 'b>(
    level: &'a Level,
    given: &Given<'b>,
) -> Vec<(&'a Placed, &'b PackedLight)> {
    let wanted = level.instances.iter().filter(|placed| placed.instance.is_given);
    wanted.filter_map(|placed| Some((placed, given(placed.instance.id)?))).collect()
}

/// The groups that have any light.
fn groups_of(
    level: &Level,
    traced: &[Traced],
    given: &[(&Placed, &PackedLight)],
) -> Vec<LightGroup> {
    let mut is_lit = [false; LightGroup::COUNT];
    is_lit[LightGroup::SKY.index()] = level.lights.sky.cells.iter().any(|&cell| cell != rgb::BLACK);
    is_lit[LightGroup::SUN.index()] = level.lights.sun.is_some();
    for traced in traced {
        traced.direct.iter().for_each(|direct| is_lit[direct.group as usize] = true);
        traced.glows.iter().for_each(|glow| is_lit[usize::from(glow.group)] = true);
    }
    for (group, _) in given.iter().flat_map(|(_, light)| light.groups.iter()) {
        is_lit[group.index()] = true;
    }
    LightGroup::all().filter(|group| is_lit[group.index()]).collect()
}

/// What leaves each target of a group before the first bounce, as the irradiance on a surface that
/// sees nothing else.
pub(crate) fn fixed_light(
    level: &Level,
    given: &[(&Placed, &PackedLight)],
    group: LightGroup,
    for_each: &ForEach<'_>,
) -> Vec<Rgb9e5> {
    let mut leaving = vec![Rgb9e5::BLACK; level.target_count as usize];
    if group == LightGroup::SKY {
        for (leaving, &cell) in
            leaving[SKY_TARGET as usize..].iter_mut().zip(&level.lights.sky.cells)
        {
            *leaving = Rgb9e5::new(rgb::scale(cell, PI));
        }
    }
    let reflected = map(for_each, given.len(), |nth| {
        let (placed, light) = given[nth];
        let is_lit = group == LightGroup::SUN || !light.groups[group].is_empty();
        let receivers = 0..if is_lit { placed.instance.receiver_count() } else { 0 };
        let reflected = |receiver| Rgb9e5::new(level.reflected(placed, receiver, light, group));
        receivers.map(reflected).collect::<Vec<_>>()
    });
    for ((placed, _), reflected) in given.iter().zip(reflected) {
        leaving[placed.first_target as usize..][..reflected.len()].copy_from_slice(&reflected);
    }
    leaving
}
