//! The bounce pass: moves light one bounce further along the rays that were traced.
//!
//! This is the gathering iteration of radiosity (Goral et al., "Modeling the Interaction of Light
//! Between Diffuse Surfaces", 1984), with the stored hits in place of form factors. The rays are
//! cosine-weighted, so a receiver's irradiance is just the mean of what its rays hit.
//! [`Bounce::reflect`] runs once for each bounce, and [`Bounce::receive`] once at the end.

use std::f32::consts::PI;

use bytemuck::cast_slice;
use lodestone_formats::{
    chunk::{Rgb9e5, SunShare},
    world::{LightGroup, Sun},
};

use super::{
    sun::Sunlight,
    trace::{TargetNumbers, TracedRays},
};
use crate::{
    bake::{
        arrays::{self, Arrays},
        group_light::GroupLight,
        scene::{materials::Materials, surface::Surface},
    },
    rgb::{self, Rgb},
};

/// One chunk's inputs to a bounce.
pub(crate) struct Bounce {
    pub(crate) surface: Surface,
    pub(crate) traced: TracedRays,
    /// What [`Bounce::reflect`] gave in the last round, for each chunk that this one's rays hit. It
    /// is empty in the first round.
    pub(crate) seen: Vec<Arrays>,
    pub(crate) rays: u32,
    pub(crate) sky: Rgb,
    pub(crate) sun: Option<(Sun, Sunlight)>,
}

impl Bounce {
    /// The light that each face reflects, as one array for each group. Emission is left out,
    /// because shadow rays have counted it.
    #[inline(always)]
    pub(crate) fn reflect(&self, materials: &Materials) -> Vec<u8> {
        let faces = self.surface.faces();
        // Add up all that arrives: from the sky and other faces, from emitters, and from the sun.
        let mut light = self.indirect(faces.len());
        for group in LightGroup::all() {
            light.add(group, self.traced.direct(group), rgb::WHITE);
        }
        if let Some((sun, sunlight)) = &self.sun {
            let sunlit = faces.iter().zip(sunlight.shares()).enumerate();
            for (index, (face, share)) in sunlit.filter(|(_, (_, s))| **s != SunShare::NONE) {
                let cosine = sun.direction[face.facing().axes()[0]].abs();
                let sum = &mut light.group_mut(LightGroup::SUN)[index];
                rgb::add_scaled(sum, rgb::mul(sun.color, share.rgb()), cosine);
            }
        }
        // A face reflects the share of it that its albedo says.
        let of_faces = self.surface.materials();
        light.filter(|face| materials.get(of_faces[face]).albedo());
        arrays::join(&light.encode().each_ref().map(|group| cast_slice(group)))
    }

    /// The light that arrives at each receiver, for [`ReceivedLight`].
    #[inline(always)]
    pub(crate) fn receive(&self) -> Vec<u8> {
        let indirect = self.indirect(self.surface.receiver_count()).encode();
        let indirect = indirect.iter().map(|group| cast_slice(group));
        let direct = LightGroup::all().map(|group| cast_slice(self.traced.direct(group)));
        let shares = self.sun.as_ref().map(|(_, sunlight)| sunlight.shares());
        let sun = [cast_slice(shares.unwrap_or_default())];
        arrays::join(&indirect.chain(direct).chain(sun).collect::<Vec<_>>())
    }

    /// Irradiance from the sky and from other faces, on the first `len` receivers.
    #[inline(always)]
    fn indirect(&self, len: usize) -> GroupLight {
        let mut light = GroupLight::new(len);
        light.add(LightGroup::SKY, self.traced.sky(), rgb::scale(self.sky, PI));
        let mut table = Vec::new();
        for group in LightGroup::all() {
            if self.seen.iter().all(|seen| seen.get::<Rgb9e5>(group.index()).is_empty()) {
                continue;
            }
            self.read_targets(group, &mut table);
            match self.traced.hits() {
                TargetNumbers::Narrow(hits) => self.gather(hits, &table, light.group_mut(group)),
                TargetNumbers::Wide(hits) => self.gather(hits, &table, light.group_mut(group)),
            }
        }
        light
    }

    /// Fills `table` with the light that leaves each target. It is unpacked once here, since many
    /// rays hit each. The unused fourth channel lets one vector instruction add an entry.
    #[inline(always)]
    fn read_targets(&self, group: LightGroup, table: &mut Vec<[f32; 4]>) {
        let (targets, mut start) = (self.traced.targets(), 0);
        table.resize(targets.len(), [0.0; 4]);
        for (&[_, count], seen) in self.traced.seen().iter().zip(&self.seen) {
            let (light, run) = (seen.get::<Rgb9e5>(group.index()), start..start + count as usize);
            start = run.end;
            for (value, &face) in table[run.clone()].iter_mut().zip(&targets[run]) {
                let [r, g, b] = light.get(face as usize).copied().unwrap_or_default().rgb();
                *value = [r, g, b, 0.0];
            }
        }
        // Glass between the receiver and a target filters its light.
        for (value, tint) in table.iter_mut().zip(self.traced.tints()) {
            let [r, g, b] = rgb::mul([value[0], value[1], value[2]], tint.rgb());
            *value = [r, g, b, 0.0];
        }
    }

    /// Adds to each receiver the mean of `table` over its rays.
    #[inline(always)]
    fn gather<T: Copy + Into<u32>>(&self, mut hits: &[T], table: &[[f32; 4]], light: &mut [Rgb]) {
        let faces = self.surface.faces().len();
        for (receiver, (value, &count)) in light.iter_mut().zip(self.traced.counts()).enumerate() {
            if count == 0 {
                continue;
            }
            let own;
            (own, hits) = hits.split_at(count.into());
            // A probe's side has half as many rays as a face.
            let rays = self.rays >> u32::from(receiver >= faces);
            rgb::add_scaled(value, rgb::sum_of(table, own), 1.0 / rays as f32);
        }
    }
}

/// The light on each receiver of a chunk, before smoothing. An array is empty if it is black.
#[derive(Clone, Debug)]
pub(crate) struct ReceivedLight(pub(crate) Arrays);

impl ReceivedLight {
    pub(crate) fn indirect(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(group.index())
    }

    pub(crate) fn direct(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(LightGroup::COUNT + group.index())
    }

    pub(crate) fn sun(&self) -> &[SunShare] {
        self.0.get(2 * LightGroup::COUNT)
    }
}
