//! The sums over the rays of one block.

use std::{f32::consts::PI, ops::Range, sync::OnceLock};

use glam::Vec3;
use lodestone_formats::{chunk::Rgb9e5, world::LightGroup};

use crate::{
    bounce,
    mesh::{
        level::Level,
        tracing::{Fan, Point, Traced},
    },
    rays::TargetNumbers,
    rgb::{self, Rgb},
    three,
};

/// The relative error that is assumed for a point which has only one set of rays.
pub(crate) const SHUT_IN_ERROR: f32 = 0.1;

/// Rays hit a texel only within half a texel of its centre, so none from a far side of less weight does.
pub(crate) const HIT_WEIGHT: f32 = 0.2;

/// A traced block in a solve.
pub(crate) struct Part<'a> {
    level: &'a Level,
    pub(crate) traced: &'a Traced,
    /// The number of its first point among those of all parts.
    pub(crate) first_point: usize,
    /// The target that its first receiver is, unless it is of cubes.
    pub(crate) first_target: Option<usize>,
    /// The albedo of each texel, from the first bounce on.
    albedo: OnceLock<Vec<Rgb>>,
    /// For each set of its rays, the targets that each seen block is.
    blocks: [Vec<Range<usize>>; 2],
}

/// Lowers the light of a texel to what is fit to show on a far side of it. There it may be half as
/// bright again as is right, so that noise alone lowers nothing.
pub(crate) fn cap(light: &mut Rgb, far_side: &Point, there: Rgb) {
    let most = rgb::scale(there, 1.0 + 0.5 / far_side.weight);
    *light = three(|channel| light[channel].min(most[channel]));
}

impl<'a> Part<'a> {
    pub(crate) fn new(level: &'a Level, traced: &'a Traced, first_point: usize) -> Self {
        Self {
            level,
            traced,
            first_point,
            first_target: traced
                .start
                .map(|(id, first)| (level.placed(id).first_target + first) as usize),
            albedo: OnceLock::new(),
            blocks: traced.hits.each_ref().map(|hits| hits.blocks(level)),
        }
    }

    pub(crate) fn points(&self) -> Range<usize> {
        self.first_point..self.first_point + self.traced.points.len()
    }

    /// Its far sides, each with its number among its points.
    pub(crate) fn far_sides(&self) -> impl Iterator<Item = (usize, &'a Point)> + use<'a> {
        self.traced.points.iter().enumerate().skip(self.traced.receivers as usize)
    }

    /// The mean over a point's rays and its error, from their `sums` over the two sets.
    ///
    /// The usual variance of a mean would be far too high for rays as even as these. But the first set is
    /// an even pattern by itself, so how far it is out tells how far all are.
    fn mean(&self, point: usize, [coarse, fine]: [Rgb; 2]) -> [f32; 4] {
        let [few, more] =
            self.traced.hits.each_ref().map(|hits| f32::from(hits.visibility.counts[point]));
        let [r, g, b] = three(|channel| (coarse[channel] + fine[channel]) / (few + more).max(1.0));
        let (all, first) = (rgb::brightness([r, g, b]), rgb::brightness(coarse) / few.max(1.0));
        [r, g, b, if more > 0.0 { (first - all) / 3f32.sqrt() } else { SHUT_IN_ERROR * all }]
    }

    /// The light of a group that comes to each point straight from emitters, and its error.
    pub(crate) fn direct(&self, group: LightGroup) -> Vec<[f32; 4]> {
        let mut light = vec![[0.0; 4]; self.traced.points.len()];
        for glows in self.traced.glows.chunk_by(|a, b| a.point == b.point) {
            let (point, mut sums) = (glows[0].point as usize, [rgb::BLACK; 2]);
            for glow in glows.iter().filter(|glow| usize::from(glow.group) == group.index()) {
                let set = usize::from(glow.ray >= self.traced.hits[0].visibility.counts[point]);
                rgb::add_scaled(&mut sums[set], glow.radiance.rgb(), PI);
            }
            light[point] = self.mean(point, sums);
        }
        for direct in self.traced.direct.iter().filter(|one| one.group as usize == group.index()) {
            let ([r, g, b], sum) = (direct.irradiance.rgb(), &mut light[direct.point as usize]);
            *sum = [sum[0] + r, sum[1] + g, sum[2] + b, sum[3] + direct.error];
        }
        light
    }

    /// For each point, the sum of what one set of its rays hits in `leaving`.
    #[inline(always)]
    fn sums(&self, set: usize, leaving: &[Rgb9e5]) -> Vec<Rgb> {
        let (mut sums, mut table) = (vec![rgb::BLACK; self.traced.points.len()], Vec::new());
        let (visibility, blocks) = (&self.traced.hits[set].visibility, &self.blocks[set]);
        bounce::unpack(visibility, |block| &leaving[blocks[block].clone()], &mut table);
        bounce::for_each_sum(visibility, sums.len(), &table, |point, sum| sums[point] = sum);
        sums
    }

    /// What each texel reflects of a group, given its `direct` light and what is `leaving` each target.
    pub(crate) fn reflect(
        &self,
        group: LightGroup,
        direct: &[[f32; 4]],
        leaving: &[Rgb9e5],
    ) -> Vec<Rgb9e5> {
        let Some((id, first)) = self.traced.start else { return Vec::new() };
        let albedo = self.albedo.get_or_init(|| {
            let placed = self.level.placed(id);
            (first..first + self.traced.receivers).map(|receiver| placed.albedo(receiver)).collect()
        });
        self.level.instructions.run(
            #[inline(always)]
            || {
                let (sums, counts) =
                    (self.sums(0, leaving), &self.traced.hits[0].visibility.counts);
                let mut light: Vec<_> = direct.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
                for ((light, sum), &count) in light.iter_mut().zip(sums).zip(&**counts) {
                    rgb::add_scaled(light, sum, 1.0 / f32::from(count.max(1)));
                }
                if group == LightGroup::SUN {
                    let points = self.traced.points.iter().zip(&self.traced.sun);
                    for (light, (point, sun)) in light.iter_mut().zip(points) {
                        rgb::add_scaled(
                            light,
                            self.level.sunlight(point.normal, sun.share.rgb()),
                            1.0,
                        );
                    }
                }
                for (number, side) in self.far_sides().filter(|(_, side)| side.weight > HIT_WEIGHT)
                {
                    let there = light[number];
                    cap(&mut light[side.owner as usize], side, there);
                }
                let texels = light.into_iter().zip(albedo);
                texels.map(|(light, &albedo)| Rgb9e5::new(rgb::mul(light, albedo))).collect()
            },
        )
    }

    /// Adds what all of each point's rays find `leaving` the targets to its `light`, whose error becomes
    /// its variance.
    pub(crate) fn receive(&self, light: &mut [[f32; 4]], leaving: &[Rgb9e5]) {
        let (coarse, fine) = self.level.instructions.run(
            #[inline(always)]
            || (self.sums(0, leaving), self.sums(1, leaving)),
        );
        for (point, light) in light.iter_mut().enumerate() {
            let mean = self.mean(point, [coarse[point], fine[point]]);
            let [r, g, b, error] = std::array::from_fn(|channel| light[channel] + mean[channel]);
            *light = [r, g, b, error * error];
        }
    }

    /// The `brightness` that comes from each target of a set of its rays.
    fn brightness_of_targets(&self, set: usize, brightness: &[f32]) -> Vec<f32> {
        let visibility = &self.traced.hits[set].visibility;
        let mut table = Vec::with_capacity(visibility.targets.len());
        for (block, run) in self.blocks[set].iter().zip(visibility.runs()) {
            let targets = visibility.targets[run].iter();
            table.extend(targets.map(|&target| brightness[block.start + target as usize]));
        }
        for (value, tint) in table.iter_mut().zip(&*visibility.tints) {
            *value *= rgb::brightness(tint.rgb());
        }
        table
    }

    /// For each point, the mean over its rays of their direction times the `brightness` of the targets
    /// that they find, and then of that brightness alone.
    pub(crate) fn moments(&self, fan: &mut Fan, brightness: &[f32]) -> Vec<[f32; 4]> {
        let tables = [0, 1].map(|set| self.brightness_of_targets(set, brightness));
        let (mut found, mut firsts, mut glows) =
            (Vec::new(), [0; 2], self.traced.glows.iter().peekable());
        let moments = self.traced.points.iter().enumerate().map(|(number, point)| {
            found.clear();
            for (set, table) in tables.iter().enumerate() {
                let visibility = &self.traced.hits[set].visibility;
                let run = firsts[set]..firsts[set] + usize::from(visibility.counts[number]);
                firsts[set] = run.end;
                match &visibility.hits {
                    TargetNumbers::Narrow(hits) => {
                        found.extend(hits[run].iter().map(|&hit| table[hit as usize]))
                    }
                    TargetNumbers::Wide(hits) => {
                        found.extend(hits[run].iter().map(|&hit| table[hit as usize]))
                    }
                }
            }
            while let Some(glow) = glows.next_if(|glow| glow.point as usize == number) {
                found[usize::from(glow.ray)] += PI * rgb::brightness(glow.radiance.rgb());
            }
            let (mut moment, mut sum) = (Vec3::ZERO, 0.0);
            self.level.instructions.run(
                #[inline(always)]
                || {
                    fan.aim(point);
                    for (ray, &brightness) in found.iter().enumerate() {
                        moment += fan.line(ray).direction * brightness;
                        sum += brightness;
                    }
                },
            );
            [moment.x, moment.y, moment.z, sum].map(|sum| sum / found.len().max(1) as f32)
        });
        moments.collect()
    }
}
