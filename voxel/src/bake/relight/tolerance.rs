//! Whether a change of light can be seen.
//!
//! Daylight and lamplight are judged apart, since a game may turn either down.

use lodestone_formats::{chunk::Facing, world::LightGroup};
use lodestone_light::{PackedLight, bounce, rgb::brightness};

use super::RelightJob;

/// The brightness of daylight and of lamplight.
pub(super) type LightLevels = [f32; 2];

/// The levels on the `nth` face of `light`, direct sunlight included.
pub(super) fn levels(
    job: &RelightJob,
    facing: Facing,
    light: &PackedLight,
    nth: usize,
) -> LightLevels {
    let sunlight = job.lighting.sun.map(|sun| bounce::sunlight(sun, facing, light.sun[nth]));
    let mut levels = [sunlight.map_or(0.0, brightness), 0.0];
    for (group, values) in light.groups.iter() {
        levels[usize::from(group > LightGroup::SUN)] += brightness(values[nth].rgb());
    }
    levels
}

/// The changes on a brick's faces, each counted in the change that is just visible there: about
/// three levels of 255 on mid grey.
#[derive(Clone, Copy, Default)]
pub(super) struct BrickChange {
    sum: LightLevels,
    pub(super) faces: f32,
}

impl BrickChange {
    /// The change on one face that has these `levels`.
    pub(super) fn of(change: LightLevels, levels: LightLevels) -> Self {
        let sum = [0, 1].map(|kind| {
            let level = levels[kind] + 0.1 * levels[1 - kind];
            change[kind] / (0.045 * level + 0.018 * level.sqrt() + 0.0005)
        });
        Self { sum, faces: 1.0 }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.sum = [0, 1].map(|kind| self.sum[kind] + other.sum[kind]);
        self.faces += other.faces;
    }

    /// The mean change, so above 1 is visible. Changes keep their signs, so noise cancels. The sum
    /// is spread over at least `least_faces`, so that one face cannot decide.
    pub(super) fn score(&self, least_faces: f32) -> f32 {
        self.sum[0].abs().max(self.sum[1].abs()) / self.faces.max(least_faces)
    }
}
