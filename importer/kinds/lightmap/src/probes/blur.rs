//! Blurs an octahedral map for each roughness.
//!
//! This is the first sum of Karis, "Real Shading in Unreal Engine 4". All probes of a size have the same
//! weights, so those are listed once, and the sum is exact where sampling would be noisy.

use glam::{Vec3, Vec4};
use lodestone_formats::bake::ReflectionProbe;
use rayon::prelude::*;

/// A lobe is cut off where it has fallen to this share of its peak.
const FAINTEST: f32 = 0.004;

/// No level is read at more or fewer texels across than these.
const SOURCE_SIDES: [u32; 2] = [16, 64];

/// The weights for the levels of probes of one size.
pub(crate) struct Blur {
    size: u32,
    /// For each level after the first.
    levels: Vec<LevelWeights>,
}

struct LevelWeights {
    /// The side of the reduced map that it reads.
    source_side: u32,
    /// For each of its texels, those that it reads and their weights.
    taps: Vec<Vec<(u32, f32)>>,
}

/// The direction of each texel of a map, row by row.
pub(super) fn directions(side: u32) -> impl Iterator<Item = Vec3> {
    (0..side * side)
        .map(move |nth| ReflectionProbe::direction([nth % side, nth / side], side).into())
}

impl Blur {
    pub fn new(size: u32) -> Self {
        let levels = (1..ReflectionProbe::LEVELS).map(|level| {
            let (side, roughness) =
                (size >> level, level as f32 / (ReflectionProbe::LEVELS - 1) as f32);
            // The narrowest lobe needs a finer map than the others.
            let source_side = side.clamp(SOURCE_SIDES[0], SOURCE_SIDES[1] >> u32::from(level > 1));
            let source: Vec<(Vec3, f32)> =
                directions(source_side).zip(solid_angles(source_side)).collect();
            let normals: Vec<Vec3> = directions(side).collect();
            let taps = normals.par_iter().map(|&normal| lobe(normal, roughness, &source)).collect();
            LevelWeights { source_side, taps }
        });
        Self { size, levels: levels.collect() }
    }

    /// All levels, of which the first is `sharp`.
    pub fn levels(&self, sharp: Vec<Vec4>) -> Vec<Vec<Vec4>> {
        let blurred = self.levels.iter().map(|LevelWeights { source_side, taps }| {
            let source = reduced(&sharp, self.size, *source_side);
            let sum = |taps: &Vec<(u32, f32)>| {
                taps.iter().map(|&(nth, weight)| source[nth as usize] * weight).sum()
            };
            taps.iter().map(sum).collect()
        });
        let mut levels: Vec<Vec<Vec4>> = blurred.collect();
        levels.insert(0, sharp);
        levels
    }
}

/// What each texel of a map counts for. Those on its edge have twins on the same edge.
fn solid_angles(side: u32) -> impl Iterator<Item = f32> {
    (0..).zip(directions(side)).map(move |(nth, direction): (u32, Vec3)| {
        let share = |at: u32| if at == 0 || at == side - 1 { 0.5 } else { 1.0 };
        let stretch = direction.abs().element_sum();
        stretch * stretch * stretch * share(nth % side) * share(nth / side)
    })
}

/// The weights of GGX for an eye that looks along `normal`.
fn lobe(normal: Vec3, roughness: f32, source: &[(Vec3, f32)]) -> Vec<(u32, f32)> {
    let alpha_squared = (roughness * roughness) * (roughness * roughness);
    let taps = (0..).zip(source).filter_map(|(nth, &(light, solid_angle))| {
        let cosine = normal.dot(light);
        // The squared cosine of the half vector follows from that of the light.
        let falloff = alpha_squared / ((1.0 + cosine) / 2.0 * (alpha_squared - 1.0) + 1.0);
        let share = falloff * falloff * cosine;
        (share > FAINTEST).then_some((nth, share * solid_angle))
    });
    let mut taps: Vec<(u32, f32)> = taps.collect();
    let total: f32 = taps.iter().map(|(_, weight)| weight).sum();
    taps.iter_mut().for_each(|(_, weight)| *weight /= total);
    taps
}

/// A smaller map, each of whose texels is the mean of those that are nearest to it.
fn reduced(map: &[Vec4], side: u32, to: u32) -> Vec<Vec4> {
    let nearest: Vec<u32> =
        (0..side).map(|at| (2 * at * (to - 1) + side - 1) / (2 * (side - 1))).collect();
    let mut sums = vec![(Vec4::ZERO, 0.0); (to * to) as usize];
    for (row, y) in map.chunks(side as usize).zip(&nearest) {
        for (&value, x) in row.iter().zip(&nearest) {
            let (sum, count) = &mut sums[(y * to + x) as usize];
            (*sum, *count) = (*sum + value, *count + 1.0);
        }
    }
    sums.into_iter().map(|(sum, count)| sum / count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At a roughness of 1 the lobe is the cosine, and a sky over black ground gives (1 + y) / 2.
    #[test]
    fn the_last_level_is_the_light_of_a_matte_surface() {
        let sky = directions(64).map(|direction| Vec4::splat(f32::from(direction.y > 0.0)));
        let levels = Blur::new(64).levels(sky.collect());
        for (found, normal) in levels[4].iter().zip(directions(4)) {
            assert!((found.x - (1.0 + normal.y) / 2.0).abs() < 0.03, "{found} for {normal}");
        }
    }
}
