//! A scene's look: its sky, sun, fog and exposure.

// rkyv makes a public helper for each enum, and leaves its named fields undocumented.
#![allow(missing_docs)]

use std::collections::{HashSet, VecDeque};

use rkyv::{Archive, Deserialize, Serialize};

use super::Scene;
use crate::{AssetId, Blob, BlobWriter, FormatError, Section, error::ensure, world::Sun};

/// What surrounds a scene's objects. A part is `None` where the scene does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Look {
    /// What lies behind everything, and lights it from all sides.
    pub sky: Option<Sky>,
    /// It takes the place of any directional light.
    pub sun: Option<Sun>,
    /// What fills the air.
    pub fog: Option<Fog>,
    /// Multiplies all light before the tone map.
    pub exposure: Option<f32>,
}

impl Section for Look {
    const TAG: [u8; 4] = *b"look";
}

/// Light from infinitely far away.
// A variant that is added at the end, and is no larger than these, leaves stored looks as they are.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Sky {
    /// The same radiance in every direction.
    Color([f32; 3]),
    /// A picture.
    Environment {
        /// A cube texture that is prefiltered for lighting. It is a needed dependency of the scene.
        map: AssetId,
        /// Multiplies the map's radiance.
        intensity: f32,
        /// Radians by which the map is turned about +Y, counter-clockwise as seen from above.
        rotation: f32,
    },
}

/// Even fog. Of the light from `d` metres away it passes `exp(-density × d)`, and adds the rest of its own.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Fog {
    /// Its radiance. Without one it is lit by the sky.
    pub color: Option<[f32; 3]>,
    /// For each metre.
    pub density: f32,
}

impl Look {
    /// This look, with the parts of `other` where it has none.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            sky: self.sky.or(other.sky),
            sun: self.sun.or(other.sun),
            fog: self.fog.or(other.fog),
            exposure: self.exposure.or(other.exposure),
        }
    }

    /// The texture of its sky, if that is a picture.
    pub fn environment(&self) -> Option<AssetId> {
        match self.sky? {
            Sky::Environment { map, .. } => Some(map),
            Sky::Color(_) => None,
        }
    }

    pub(super) fn read(blob: &Blob<Scene>) -> Result<Self, FormatError> {
        let look: Self = blob.section()?.unwrap_or_default();
        ensure(look.is_valid(), "a scene's sky, sun, fog or exposure is invalid")?;
        Ok(look)
    }

    pub(super) fn add_section(&self, writer: &mut BlobWriter) -> Result<(), FormatError> {
        if *self == Self::default() { Ok(()) } else { writer.add_section(self) }
    }

    fn is_valid(&self) -> bool {
        let is_amount = |value: f32| (0.0..=f32::MAX).contains(&value);
        let is_light = |color: [f32; 3]| color.into_iter().all(is_amount);
        let is_sky = |sky| match sky {
            Sky::Color(color) => is_light(color),
            Sky::Environment { intensity, rotation, .. } => {
                is_amount(intensity) && rotation.is_finite()
            }
        };
        let is_sun = |sun: Sun| {
            let length: f32 = sun.direction.iter().map(|part| part * part).sum();
            is_light(sun.color) && (length - 1.0).abs() < 0.01
        };
        self.sky.is_none_or(is_sky)
            && self.sun.is_none_or(is_sun)
            && self.fog.is_none_or(|fog| is_amount(fog.density) && fog.color.is_none_or(is_light))
            && self.exposure.is_none_or(is_amount)
    }
}

impl Scene {
    /// The look that the scene is drawn with. Each part that it lacks comes from the first scene that has
    /// it, of those that its active objects nest, the least deep first. `load` gives each of them once.
    pub fn look_with_nested<S: AsRef<Self>, E>(
        &self,
        mut load: impl FnMut(AssetId) -> Result<S, E>,
    ) -> Result<Look, E> {
        let (mut look, mut seen) = (self.look, HashSet::new());
        let mut queue = VecDeque::from_iter(self.active_nested().filter(|&id| seen.insert(id)));
        while let Some(id) = queue.pop_front() {
            let nested = load(id)?;
            look = look.or(nested.as_ref().look);
            queue.extend(nested.as_ref().active_nested().filter(|&id| seen.insert(id)));
        }
        Ok(look)
    }

    fn active_nested(&self) -> impl Iterator<Item = AssetId> {
        let mut is_active = Vec::with_capacity(self.objects.len());
        self.objects.iter().filter_map(move |object| {
            let is_shown =
                !object.inactive && object.parent.is_none_or(|parent| is_active[parent as usize]);
            is_active.push(is_shown);
            object.scene.filter(|_| is_shown)
        })
    }
}

impl AsRef<Self> for Scene {
    fn as_ref(&self) -> &Self {
        self
    }
}
