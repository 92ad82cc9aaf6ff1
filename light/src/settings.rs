//! How much work a bake does.

use std::ops::RangeInclusive;

use lodestone_formats::world::Effort;

use crate::trace::Instructions;

/// The effort of a bake. Values outside the stated ranges are clamped to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Rays from each face to emitters, in [`Settings::RAYS`].
    pub shadow_rays: u32,
    /// Rays from each face for the sky and for bounces, in [`Settings::RAYS`].
    pub bounce_rays: u32,
    /// How many times light is reflected, in [`Settings::BOUNCES`].
    pub bounces: u32,
    /// How many times the indirect light is blurred, in [`Settings::SMOOTHING`].
    pub smoothing: u32,
    /// How far an emitter's direct light goes, in voxels, in [`Settings::REACH`]. It is exact up to
    /// half of this, and then fades out.
    pub reach: u32,
    /// What the work is done with. It changes only the speed.
    pub instructions: Instructions,
}

impl Settings {
    /// The allowed counts of rays.
    pub const RAYS: RangeInclusive<u32> = 8..=4096;
    /// The allowed counts of bounces.
    pub const BOUNCES: RangeInclusive<u32> = 0..=16;
    /// The allowed counts of blurs.
    pub const SMOOTHING: RangeInclusive<u32> = 0..=12;
    /// The allowed reaches.
    pub const REACH: RangeInclusive<u32> = 4..=256;

    /// For a quick look: 16 + 16 rays and two bounces.
    pub fn draft() -> Self {
        Self::with(16, 2)
    }

    /// 64 + 64 rays and three bounces.
    pub fn normal() -> Self {
        Self::with(64, 3)
    }

    /// For shipping: 256 + 256 rays and five bounces.
    pub fn best() -> Self {
        Self::with(256, 5)
    }

    fn with(rays: u32, bounces: u32) -> Self {
        Self {
            shadow_rays: rays,
            bounce_rays: rays,
            bounces,
            smoothing: 4,
            reach: 32,
            instructions: Instructions::default(),
        }
    }

    /// These settings, within their ranges.
    pub fn clamped(self) -> Self {
        let clamp = |value: u32, to: RangeInclusive<u32>| value.clamp(*to.start(), *to.end());
        Self {
            shadow_rays: clamp(self.shadow_rays, Self::RAYS),
            bounce_rays: clamp(self.bounce_rays, Self::RAYS),
            bounces: clamp(self.bounces, Self::BOUNCES),
            smoothing: clamp(self.smoothing, Self::SMOOTHING),
            reach: clamp(self.reach, Self::REACH),
            instructions: self.instructions,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::normal()
    }
}

impl From<Settings> for Effort {
    fn from(settings: Settings) -> Self {
        Self {
            shadow_rays: settings.shadow_rays,
            bounce_rays: settings.bounce_rays,
            bounces: settings.bounces,
            smoothing: settings.smoothing,
            reach: settings.reach,
        }
    }
}

impl From<Effort> for Settings {
    fn from(effort: Effort) -> Self {
        let settings = Self {
            shadow_rays: effort.shadow_rays,
            bounce_rays: effort.bounce_rays,
            bounces: effort.bounces,
            smoothing: effort.smoothing,
            reach: effort.reach,
            instructions: Instructions::default(),
        };
        settings.clamped()
    }
}
