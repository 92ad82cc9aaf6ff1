//! Point, spot and directional lights, as KHR_lights_punctual defines them.

use glam::Vec3;
use lodestone_formats::{BlobHash, world::LightGroup};

use super::{ORIGINS, ShadowRay, Viewpoint, weight_of_pick};
use crate::{
    mesh::bvh::{Aabb, Line},
    rays::{sampling::systematic, unit},
    rgb::{self, Rgb},
};

/// A light that has no surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lamp {
    /// Where it shines.
    pub shape: LampShape,
    /// Where it is.
    pub position: Vec3,
    /// The way that its light travels; of unit length.
    pub direction: Vec3,
    /// The irradiance on a surface that faces it, at a distance of 1.
    pub intensity: Rgb,
    /// The distance at which it has faded out. It may be infinite.
    pub range: f32,
    /// Nothing within this distance casts a shadow, so that it can shine out of a bulb.
    pub radius: f32,
    /// The group of its light.
    pub group: LightGroup,
}

/// Where a lamp shines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LampShape {
    /// In one direction, from infinitely far.
    Directional,
    /// In every direction.
    Point,
    /// In a cone.
    Spot {
        /// The cosine of the angle at which it starts to fade.
        cos_inner: f32,
        /// The cosine of the angle at which it is gone.
        cos_outer: f32,
    },
}

impl Lamp {
    /// A point light with no limit to its range.
    pub fn point(position: Vec3, intensity: Rgb, group: LightGroup) -> Self {
        let (shape, direction) = (LampShape::Point, Vec3::NEG_Y);
        Self { shape, position, direction, intensity, range: f32::INFINITY, radius: 0.0, group }
    }

    /// The line from `origin` to it, and the share of its intensity that would arrive.
    #[inline]
    pub fn seen_from(&self, origin: Vec3) -> (Line, f32) {
        if self.shape == LampShape::Directional {
            return (Line::ray(origin, -self.direction), 1.0);
        }
        let mut line = Line::between(origin, self.position);
        let squared = (line.length * line.length).max(1e-4);
        let reached = squared / (self.range * self.range);
        let mut share = (1.0 - reached * reached).max(0.0) / squared;
        if let LampShape::Spot { cos_inner, cos_outer } = self.shape {
            let cosine = -line.direction.dot(self.direction);
            let cone = ((cosine - cos_outer) / (cos_inner - cos_outer).max(1e-3)).clamp(0.0, 1.0);
            share *= cone * cone;
        }
        // A lamp that is placed exactly on a wall must not be hidden by it.
        line.length = (line.length * (1.0 - 1e-5) - self.radius).max(0.0);
        (line, share)
    }

    /// The box that its light stays in.
    pub fn bounds(&self) -> Aabb {
        let range = if self.shape == LampShape::Directional { f32::INFINITY } else { self.range };
        Aabb::around([self.position]).grow(range)
    }

    pub(crate) fn hash(&self) -> BlobHash {
        let shape = match self.shape {
            LampShape::Directional => [0.0; 3],
            LampShape::Point => [1.0; 3],
            LampShape::Spot { cos_inner, cos_outer } => [2.0, cos_inner, cos_outer],
        };
        let rest = [self.range, self.radius, self.group.index() as f32];
        let numbers = [shape, self.position.into(), self.direction.into(), self.intensity, rest];
        BlobHash::of(bytemuck::bytes_of(&numbers))
    }
}

/// Shares out the shadow rays of receivers among the lamps that reach them.
pub(crate) struct LampPicker {
    lamps: Vec<Lamp>,
    weights: Vec<f32>,
    picks: Vec<u32>,
}

impl LampPicker {
    /// For receivers within `bounds`.
    pub(crate) fn new(lamps: &[Lamp], bounds: Aabb) -> Self {
        let lamps = lamps.iter().filter(|lamp| lamp.bounds().meets(bounds)).copied().collect();
        Self { lamps, weights: Vec::new(), picks: Vec::new() }
    }

    /// Adds up to `budget` rays.
    pub(crate) fn aim(&mut self, from: &Viewpoint, budget: u32, rays: &mut Vec<ShadowRay>) {
        // The brightest lamps may be behind a wall, so the root leaves rays for the others.
        let weigh = |lamp: &Lamp| {
            let (line, share) = lamp.seen_from(from.position);
            (share * from.cosine(line.direction) * rgb::brightness(lamp.intensity)).sqrt()
        };
        self.weights.clear();
        self.weights.extend(self.lamps.iter().map(weigh));
        // A third of the rays is shared out evenly, so that a few dozen lamps all get some.
        let shining = self.weights.iter().filter(|&&weight| weight > 0.0).count();
        let floor = 0.5 * self.weights.iter().sum::<f32>() / shining as f32;
        self.weights.iter_mut().filter(|weight| **weight > 0.0).for_each(|weight| *weight += floor);
        let stride = self.weights.iter().sum::<f32>() / budget as f32;
        if !stride.is_normal() {
            return;
        }
        systematic(&self.weights, stride, unit(from.shift[0]), budget as usize, &mut self.picks);
        for picks in self.picks.chunk_by(|a, b| a == b) {
            let (lamp, expected) =
                (&self.lamps[picks[0] as usize], self.weights[picks[0] as usize] / stride);
            // Rounding can leave the last ray on a lamp of no weight.
            if expected == 0.0 {
                continue;
            }
            // More rays than origins would repeat each other. The light is that at the centre, and
            // only the shadow is averaged, so a lamp that is close to a surface makes no noise.
            let count = picks.len().min(ORIGINS);
            let (line, share) = lamp.seen_from(from.position);
            let share =
                share * from.cosine(line.direction) * weight_of_pick(expected, count as u32);
            let first = (from.shift[1] >> 29) as usize + picks[0] as usize;
            rays.extend((0..count).map(|nth| ShadowRay {
                line: lamp.seen_from(from.origins[(first + 3 * nth) % ORIGINS]).0,
                irradiance: rgb::scale(lamp.intensity, share),
                group: lamp.group,
                is_random: expected < 1.0,
            }));
        }
    }
}
