//! The bounce pass: [`Bounce::reflect`] runs once for each bounce, and [`Bounce::receive`] once at
//! the end.

use bytemuck::cast_slice;
use lodestone_formats::{
    chunk::{Rgb9e5, SunShare},
    world::{LightGroup, Sun},
};
use lodestone_light::{
    GroupLight, bounce,
    rgb::{self, Rgb},
};

use super::trace::{Sunlight, TracedRays};
use crate::bake::{
    arrays::{self, Arrays},
    scene::{materials::Materials, surface::Surface},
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
    pub(crate) sun: Option<Sun>,
    pub(crate) sunlight: Option<Sunlight>,
}

impl Bounce {
    /// The light that each face reflects, as one array for each group.
    #[inline(always)]
    pub(crate) fn reflect(&self, materials: &Materials) -> Vec<u8> {
        let faces = self.surface.faces().iter().zip(self.surface.materials());
        let faces: Vec<_> =
            faces.map(|(face, &id)| (face.facing(), materials.get(id).albedo())).collect();
        let mut light = self.indirect(faces.len());
        for group in LightGroup::all() {
            light.add(group, self.traced.direct(group), rgb::WHITE);
        }
        let reflected = bounce::reflect(light, self.sun, self.shares(), &faces);
        let groups = LightGroup::all().map(|group| cast_slice(&reflected[group]));
        arrays::join(&groups.collect::<Vec<_>>())
    }

    /// The light that arrives at each receiver, for [`ReceivedLight`].
    #[inline(always)]
    pub(crate) fn receive(&self) -> Vec<u8> {
        let indirect = self.indirect(self.surface.receiver_count()).encode();
        ReceivedLight::pack(self.shares(), |group| [&indirect[group], self.traced.direct(group)])
    }

    fn shares(&self) -> &[SunShare] {
        self.sunlight.as_ref().map_or(&[], Sunlight::shares)
    }

    #[inline(always)]
    fn indirect(&self, len: usize) -> GroupLight {
        let visibility = self.traced.visibility(&self.surface, self.rays);
        bounce::gather(&visibility, len, self.sky, |nth, group| {
            self.seen.get(nth).map_or(&[], |seen| seen.get(group.index()))
        })
    }
}

/// The light on each receiver of a chunk, before smoothing. An array is empty if it is black.
#[derive(Clone, Debug)]
pub(crate) struct ReceivedLight(pub(crate) Arrays);

impl ReceivedLight {
    /// `light` gives a group's indirect and direct light.
    pub(crate) fn pack<'a>(
        sun: &'a [SunShare],
        light: impl Fn(LightGroup) -> [&'a [Rgb9e5]; 2],
    ) -> Vec<u8> {
        let mut all = vec![cast_slice(sun)];
        all.extend(LightGroup::all().flat_map(light).map(cast_slice::<_, u8>));
        arrays::join(&all)
    }

    pub(crate) fn sun(&self) -> &[SunShare] {
        self.0.get(0)
    }

    pub(crate) fn indirect(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(1 + 2 * group.index())
    }

    pub(crate) fn direct(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(2 + 2 * group.index())
    }
}
