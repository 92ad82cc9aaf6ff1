//! The third pass, run once for each bounce: light moves along the rays that were traced.

use std::f32::consts::PI;

use bytemuck::cast_slice;
use lodestone_formats::{
    chunk::{Rgb9e5, SunShare},
    world::{LightGroup, Sun},
};

use super::{
    Field, Materials,
    sections::{self, Sections},
    sunlight::Sunlight,
    surface::Surface,
    traced::{Hits, Traced},
};
use crate::rgb::{self, Rgb};

/// One chunk's inputs to a bounce.
pub(super) struct Bounce {
    pub(super) surface: Surface,
    pub(super) traced: Traced,
    /// What [`Bounce::reflect`] last gave for each chunk that is seen; none at first.
    pub(super) seen: Vec<Sections>,
    pub(super) rays: u32,
    pub(super) sky: Rgb,
    pub(super) sun: Option<(Sun, Sunlight)>,
}

impl Bounce {
    /// The light that leaves each face, emission aside: an array for each group.
    #[inline(always)]
    pub(super) fn reflect(&self, materials: &Materials) -> Vec<u8> {
        let faces = self.surface.faces();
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
        let of_faces = self.surface.materials();
        light.filter(|face| materials.get(of_faces[face]).albedo());
        sections::join(&light.encode().each_ref().map(|group| cast_slice(group)))
    }

    /// The light that arrives at each receiver, for [`Received`].
    #[inline(always)]
    pub(super) fn receive(&self) -> Vec<u8> {
        let indirect = self.indirect(self.surface.receiver_count()).encode();
        let indirect = indirect.iter().map(|group| cast_slice(group));
        let direct = LightGroup::all().map(|group| cast_slice(self.traced.direct(group)));
        let shares = self.sun.as_ref().map(|(_, sunlight)| sunlight.shares());
        let sun = [cast_slice(shares.unwrap_or_default())];
        sections::join(&indirect.chain(direct).chain(sun).collect::<Vec<_>>())
    }

    /// Irradiance from the sky and from other faces, on the first `len` receivers.
    #[inline(always)]
    fn indirect(&self, len: usize) -> Field {
        let mut light = Field::new(len);
        light.add(LightGroup::SKY, self.traced.sky(), rgb::scale(self.sky, PI));
        let mut table = Vec::new();
        for group in LightGroup::all() {
            if (self.seen.iter()).all(|seen| seen.get::<Rgb9e5>(group.index()).is_empty()) {
                continue;
            }
            self.read_targets(group, &mut table);
            match self.traced.hits() {
                Hits::Narrow(hits) => self.gather(hits, &table, light.group_mut(group)),
                Hits::Wide(hits) => self.gather(hits, &table, light.group_mut(group)),
            }
        }
        light
    }

    /// Fills `table` with the light that leaves each target. A fourth channel suits vectors.
    #[inline(always)]
    fn read_targets(&self, group: LightGroup, table: &mut Vec<[f32; 4]>) {
        let (targets, mut start) = (self.traced.targets(), 0);
        table.resize(targets.len(), [0.0; 4]);
        for (&[_, count], seen) in self.traced.seen().iter().zip(&self.seen) {
            let (light, run) = (
                seen.get::<Rgb9e5>(group.index()),
                start..start + count as usize,
            );
            start = run.end;
            for (value, &face) in table[run.clone()].iter_mut().zip(&targets[run]) {
                let [r, g, b] = light.get(face as usize).copied().unwrap_or_default().rgb();
                *value = [r, g, b, 0.0];
            }
        }
        for (value, tint) in table.iter_mut().zip(self.traced.tints()) {
            let [r, g, b] = rgb::mul([value[0], value[1], value[2]], tint.rgb());
            *value = [r, g, b, 0.0];
        }
    }

    #[inline(always)]
    fn gather<T: Copy + Into<u32>>(&self, mut hits: &[T], table: &[[f32; 4]], light: &mut [Rgb]) {
        let faces = self.surface.faces().len();
        for (receiver, (value, &count)) in light.iter_mut().zip(self.traced.counts()).enumerate() {
            if count == 0 {
                continue;
            }
            let own;
            (own, hits) = hits.split_at(count.into());
            let rays = self.rays >> u32::from(receiver >= faces);
            rgb::add_scaled(value, rgb::sum_of(table, own), 1.0 / rays as f32);
        }
    }
}

/// The light on each receiver of a chunk, before smoothing. An array is empty if it is black.
#[derive(Clone, Debug)]
pub(super) struct Received(pub(super) Sections);

impl Received {
    pub(super) fn indirect(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(group.index())
    }

    pub(super) fn direct(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(LightGroup::COUNT + group.index())
    }

    pub(super) fn sun(&self) -> &[SunShare] {
        self.0.get(2 * LightGroup::COUNT)
    }
}
