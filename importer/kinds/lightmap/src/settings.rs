//! A scene's `bake` table, and an object's `reflection_probe`.

use std::{fmt::Display, ops::RangeInclusive};

use lodestone_engine::Quality;
use lodestone_light::mesh::Effort;
use serde::{Deserialize, Serialize};

/// Unless a scene says, ambient cubes stand this many metres apart, but within these numbers of texels.
const CUBE_SPACING: f32 = 2.0;
const TEXELS_BETWEEN_CUBES: [f32; 2] = [8.0, 32.0];

/// The sides that a probe's picture may have.
const RESOLUTIONS: [u32; 4] = [32, 64, 128, 256];

/// The keys of a scene's `bake` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { texel = 0.25 }")]
struct Keys {
    texel: Option<f32>,
    rays: Option<u32>,
    bounces: Option<u32>,
    cube_spacing: Option<f32>,
    auto_probes: Option<bool>,
    probe_resolution: Option<u32>,
    lamp_groups: Vec<String>,
}

/// How a scene is baked. It deserializes from a scene's `bake` table, checked.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub struct Settings {
    pub(crate) texel: f32,
    rays: Option<u32>,
    pub(crate) bounces: Option<u32>,
    pub(crate) cube_spacing: f32,
    pub(crate) auto_probes: bool,
    pub(crate) probe_resolution: Option<u32>,
    pub(crate) lamp_groups: Vec<String>,
}

impl TryFrom<Keys> for Settings {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        let texel = within("bake.texel", keys.texel.unwrap_or(0.25), 0.001..=1000.0, " metres")?;
        let [least, most] = TEXELS_BETWEEN_CUBES.map(|texels| texels * texel);
        let cube_spacing = keys.cube_spacing.unwrap_or(CUBE_SPACING.clamp(least, most));
        let spacings = 2.0 * texel..=256.0 * texel;
        Ok(Self {
            texel,
            rays: keys.rays.map(|rays| within("bake.rays", rays, 16..=4096, "")).transpose()?,
            bounces: keys
                .bounces
                .map(|count| within("bake.bounces", count, 0..=32, ""))
                .transpose()?,
            cube_spacing: within(
                "bake.cube_spacing",
                cube_spacing,
                spacings,
                " metres with this `texel`",
            )?,
            auto_probes: keys.auto_probes.unwrap_or(true),
            probe_resolution: resolution("bake.probe_resolution", keys.probe_resolution)?,
            lamp_groups: keys.lamp_groups,
        })
    }
}

impl Settings {
    /// The scene's `rays` are those of `normal`, and the other qualities take their share of them.
    pub(crate) fn effort(&self, quality: Quality) -> Effort {
        let mut effort = quality.pick(Effort::draft(), Effort::normal(), Effort::best());
        if let Some(rays) = self.rays {
            let scaled = |own: u32| (own * rays / Effort::normal().bounce_rays).clamp(16, 4096);
            (effort.bounce_rays, effort.shadow_rays) =
                (scaled(effort.bounce_rays), scaled(effort.shadow_rays));
        }
        Effort { bounces: self.bounces.unwrap_or(effort.bounces), ..effort }
    }
}

/// The keys of an object's `reflection_probe`, as they are written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { size = [8, 3, 6] }, or {}")]
struct ProbeKeys {
    size: Option<[f32; 3]>,
    resolution: Option<u32>,
}

/// A reflection probe that an author has placed. It deserializes from an object's `reflection_probe`, checked.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "ProbeKeys")]
pub struct ProbeSettings {
    /// The box around its place. Without one, the room is measured.
    pub(crate) size: Option<[f32; 3]>,
    pub(crate) resolution: Option<u32>,
}

impl TryFrom<ProbeKeys> for ProbeSettings {
    type Error = String;

    fn try_from(keys: ProbeKeys) -> Result<Self, String> {
        for side in keys.size.into_iter().flatten() {
            within("reflection_probe.size", side, 0.01..=100_000.0, " metres")?;
        }
        let resolution = resolution("reflection_probe.resolution", keys.resolution)?;
        Ok(Self { size: keys.size, resolution })
    }
}

fn within<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
    unit: &str,
) -> Result<T, String> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(format!("`{key}` is {value}, and must be from {} to {}{unit}", range.start(), range.end()))
}

fn resolution(key: &str, side: Option<u32>) -> Result<Option<u32>, String> {
    match side {
        Some(side) if !RESOLUTIONS.contains(&side) => {
            Err(format!("`{key}` is {side}, and must be 32, 64, 128 or 256"))
        }
        _ => Ok(side),
    }
}
