//! The two passes that send rays, and how their results are cached.
//!
//! The sun has a pass of its own, so that turning it keeps the far larger results of the other.

use bytemuck::cast_slice;
use lodestone_formats::{
    chunk::{Rgb9e5, SunShare},
    world::LightGroup,
};
use lodestone_light::{
    Settings,
    rays::{RayCaster, TargetNumbers, Visibility, direct_light, sun_shares},
};

use crate::bake::{
    arrays::Arrays,
    scene::{Scene, SceneChunk, footprint::Footprint, surface::Surface},
};

/// What one chunk's rays to emitters and over the hemisphere found.
#[derive(Clone, Debug)]
pub(crate) struct TracedRays(pub(crate) Arrays);

impl TracedRays {
    pub(crate) fn make(scene: &Scene, chunk: &SceneChunk, settings: &Settings) -> Vec<u8> {
        let receivers = chunk.receivers();
        let caster = &mut RayCaster::new(scene, settings.instructions);
        let footprint = &mut Footprint::new(scene, chunk.position);
        let emitters = scene.emitters_near(chunk, settings.reach);
        let direct = direct_light(caster, footprint, emitters, &receivers, settings).encode();
        let visibility = Visibility::trace(caster, footprint, &receivers, settings.bounce_rays);
        let mut outputs = vec![
            cast_slice(&visibility.seen),
            cast_slice(&visibility.targets),
            cast_slice(&visibility.tints),
            cast_slice(&visibility.counts),
            visibility.hits.as_bytes(),
            cast_slice(&visibility.sky),
        ];
        outputs.extend(LightGroup::all().map(|group| cast_slice::<_, u8>(&direct[group])));
        footprint.join(&outputs)
    }

    pub(crate) fn visibility(&self, surface: &Surface, rays: u32) -> Visibility<'_> {
        let targets = self.0.get(3);
        Visibility {
            rays,
            faces: surface.faces().len(),
            seen: self.0.get(2).into(),
            targets: targets.into(),
            tints: self.0.get(4).into(),
            counts: self.0.get(5).into(),
            hits: if targets.len() <= 1 << 16 {
                TargetNumbers::Narrow(self.0.get(6).into())
            } else {
                TargetNumbers::Wide(self.0.get(6).into())
            },
            sky: self.0.get(7).into(),
        }
    }

    /// Direct irradiance from a group's emitters; empty if there is none.
    pub(crate) fn direct(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(8 + group.index())
    }
}

/// What one chunk's rays towards the sun found.
#[derive(Clone, Debug)]
pub(crate) struct Sunlight(pub(crate) Arrays);

impl Sunlight {
    /// `direction` is the way that the light travels.
    pub(crate) fn make(
        scene: &Scene,
        chunk: &SceneChunk,
        settings: &Settings,
        direction: [f32; 3],
    ) -> Vec<u8> {
        let caster = &mut RayCaster::new(scene, settings.instructions);
        let footprint = &mut Footprint::new(scene, chunk.position);
        let shares = sun_shares(caster, footprint, &chunk.receivers(), direction);
        footprint.join(&[cast_slice(&shares)])
    }

    /// The share of the sun's light that each receiver gets.
    pub(crate) fn shares(&self) -> &[SunShare] {
        self.0.get(2)
    }
}
