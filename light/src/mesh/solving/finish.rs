//! Gives each receiver one light, from that of its points.

use glam::Vec3;
use lodestone_formats::chunk::{ByGroup, Rgb9e5, SunShare};

use super::part::{Part, cap};
use crate::{PackedLight, mesh::tracing::Point, rgb};

/// The light on a run of receivers.
#[derive(Clone, Debug, Default)]
pub struct Lit {
    /// Irradiance by group, and the share of the sun that each sees.
    pub light: PackedLight,
    /// What to multiply the sun's shadow map by. It is the tint of the glass where the sun is seen
    /// and a little way into each shadow, so that the map draws the edge, and black elsewhere.
    pub sun_mask: Vec<SunShare>,
    /// The mean of the directions that `light.groups` come from, weighted by irradiance. It is ⅔ of
    /// the normal under an even sky, and of unit length under one lamp.
    pub direction: Vec<Vec3>,
    /// Whether nobody can see it. It is then black, and may take any light.
    pub is_buried: Vec<bool>,
}

impl Lit {
    /// No light on `len` receivers.
    pub(crate) fn black(len: usize) -> Self {
        Self {
            light: PackedLight::black(len),
            sun_mask: vec![SunShare::NONE; len],
            direction: vec![Vec3::ZERO; len],
            is_buried: vec![true; len],
        }
    }

    /// Overwrites the receivers from `first` on.
    pub(crate) fn set(&mut self, first: usize, other: &Self) {
        let run = first..first + other.direction.len();
        self.light.copy(&other.light, run.clone().zip(0..));
        self.sun_mask[run.clone()].copy_from_slice(&other.sun_mask);
        self.direction[run.clone()].copy_from_slice(&other.direction);
        self.is_buried[run].copy_from_slice(&other.is_buried);
    }

    /// The light on the receivers of a part, from the smoothed `groups`, `moments` and `masks` of its
    /// points.
    pub(crate) fn of(
        part: &Part<'_>,
        groups: &ByGroup<Rgb9e5>,
        moments: &[[f32; 4]],
        masks: &[SunShare],
    ) -> Self {
        let (points, sun) = (&part.traced.points, &part.traced.sun);
        let is_black = |point: usize| {
            sun[point].share == SunShare::NONE
                && groups.iter().all(|(_, light)| light[point] == Rgb9e5::BLACK)
        };
        // A hollow that no light enters is the inside of a solid. Any other is a room.
        let is_solid = |point: usize| points[point].has(Point::HOLLOW) && is_black(point);
        let mut chosen = Vec::from_iter(0..part.traced.receivers as usize);
        let mut caps = Vec::new();
        for (number, side) in part.far_sides().filter(|&(number, _)| !is_solid(number)) {
            if is_solid(chosen[side.owner as usize]) {
                chosen[side.owner as usize] = number;
            } else {
                caps.push((number, side));
            }
        }

        let mut moments = moments.to_vec();
        for direct in &part.traced.direct {
            let (sum, moment) = (&mut moments[direct.point as usize], direct.moment);
            let brightness = rgb::brightness(direct.irradiance.rgb());
            *sum = [sum[0] + moment.x, sum[1] + moment.y, sum[2] + moment.z, sum[3] + brightness];
        }
        let direction = |point: usize| match moments[point] {
            [x, y, z, sum] if sum > 0.0 => (Vec3::new(x, y, z) / sum).clamp_length_max(1.0),
            _ => points[point].normal * (2.0 / 3.0),
        };
        let groups = groups.iter().map(|(group, light)| {
            let mut own: Vec<_> = chosen.iter().map(|&point| light[point]).collect();
            for &(number, side) in &caps {
                let mut capped = own[side.owner as usize].rgb();
                cap(&mut capped, side, light[number].rgb());
                own[side.owner as usize] = Rgb9e5::new(capped);
            }
            (group, own)
        });
        let shares = chosen.iter().map(|&point| sun[point].share).collect();
        let mut lit = Self {
            light: PackedLight { groups: groups.collect(), sun: shares },
            sun_mask: chosen.iter().map(|&point| masks[point]).collect(),
            direction: chosen.iter().map(|&point| direction(point)).collect(),
            is_buried: chosen.iter().map(|&point| points[point].has(Point::BURIED)).collect(),
        };
        // The shadow map keeps the sun on its side of a wall, but not as exactly as a sealed room needs.
        for (_, side) in caps.into_iter().filter(|&(number, _)| is_black(number)) {
            lit.light.sun[side.owner as usize] = SunShare::NONE;
            lit.sun_mask[side.owner as usize] = SunShare::NONE;
        }
        lit
    }
}
