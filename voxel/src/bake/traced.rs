//! The second pass: every ray of a chunk but the sun's, traced once.
//!
//! The faces that its cosine rays hit are kept, so that a bounce is only a sum. Each face that is
//! seen at all is listed once, as a *target*, and a hit is a target's number.

use bytemuck::cast_slice;

use lodestone_formats::{
    BlobHash,
    chunk::{Face, Facing, Rgb9e5, SunShare},
    world::LightGroup,
};

use super::{
    Settings,
    direct::direct_light,
    emitters::Emitters,
    footprint::{self, Footprint},
    grids::Medium,
    numbering::Numbering,
    receiver::{Caster, Receiver, run_to_sky},
    sampling::Hemisphere,
    scene::{Scene, Site},
    sections::{self, Sections},
};
use crate::{bounds::three, rgb};

/// What one chunk's rays found.
#[derive(Clone, Debug)]
pub(super) struct Traced(pub(super) Sections);

/// The targets that each receiver's rays hit, end to end, in the narrowest type that fits.
pub(super) enum Hits<'a> {
    Narrow(&'a [u16]),
    Wide(&'a [u32]),
}

impl Traced {
    pub(super) fn make(scene: &Scene, site: &Site, settings: &Settings) -> Vec<u8> {
        let receivers = Receiver::all(site);
        let caster = &mut Caster::new(scene, settings.instructions);
        let footprint = &mut Footprint::new(scene.chunks, site.position);
        let near = scene.emitters_near(site, settings.reach as i32);
        let emitters = Emitters::new(near, site.origin(), settings.reach);
        let direct = direct_light(caster, emitters, site.origin(), &receivers, settings).encode();
        let mut view = View::trace(scene, caster, &receivers, settings.bounce_rays, footprint);
        let targets = view.sort_targets(scene, footprint);

        let narrow: Vec<u16>;
        let hits = if targets.faces.len() <= 1 << 16 {
            narrow = view.hits.iter().map(|&hit| hit as u16).collect();
            cast_slice(&narrow)
        } else {
            cast_slice(&view.hits)
        };
        let crossed = footprint.crossed();
        let appearance = scene.appearance(crossed.iter().copied());
        let mut arrays: Vec<&[u8]> = vec![
            appearance.as_bytes(),
            cast_slice(&crossed),
            cast_slice(&targets.seen),
            cast_slice(&targets.faces),
            cast_slice(&targets.tints),
            cast_slice(&view.counts),
            hits,
            cast_slice(&view.sky),
        ];
        arrays.extend(direct.iter().map(|group| cast_slice::<_, u8>(group)));
        sections::join(&arrays)
    }

    pub(super) fn hash(&self) -> BlobHash {
        self.0.hash
    }

    /// The slot of each chunk that holds targets, and how many it holds.
    pub(super) fn seen(&self) -> &[[u32; 2]] {
        self.0.get(2)
    }

    /// Each target's number among its chunk's faces.
    pub(super) fn targets(&self) -> &[u32] {
        self.0.get(3)
    }

    /// The glass before each target; empty if there is none.
    pub(super) fn tints(&self) -> &[SunShare] {
        self.0.get(4)
    }

    /// How many hits each receiver has.
    pub(super) fn counts(&self) -> &[u16] {
        self.0.get(5)
    }

    pub(super) fn hits(&self) -> Hits<'_> {
        match self.targets().len() <= 1 << 16 {
            true => Hits::Narrow(self.0.get(6)),
            false => Hits::Wide(self.0.get(6)),
        }
    }

    /// The share of the open sky's light that each receiver gets.
    pub(super) fn sky(&self) -> &[Rgb9e5] {
        self.0.get(7)
    }

    /// Direct irradiance from a group's emitters; empty if there is none.
    pub(super) fn direct(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(8 + group.index())
    }
}

/// What the cosine rays saw.
#[derive(Default)]
struct View {
    sky: Vec<Rgb9e5>,
    counts: Vec<u16>,
    hits: Vec<u32>,
    /// Each target's cell, facing and tint.
    numbers: Numbering,
}

#[derive(Default)]
struct Targets {
    seen: Vec<[u32; 2]>,
    faces: Vec<u32>,
    tints: Vec<SunShare>,
}

/// The tint of a ray that passed no glass.
pub(super) const CLEAR: u32 = 0x00ff_ffff;

impl View {
    fn trace(
        scene: &Scene,
        caster: &mut Caster<'_>,
        receivers: &[Receiver],
        count: u32,
        footprint: &mut Footprint,
    ) -> Self {
        let grid = &scene.grids().filled;
        let patterns = [count, count / 2].map(|count| Hemisphere::new(count as usize));
        let mut view = Self::default();
        let mut keys = vec![0; count as usize];
        caster.cast(
            receivers,
            #[inline(always)]
            |receiver, rays, exits| {
                if !receiver.looks_away_from(scene.solid) {
                    let (first, pattern) = (rays.len(), &patterns[usize::from(receiver.is_probe)]);
                    pattern.aim(receiver, grid.index(receiver.cell), rays);
                    run_to_sky(scene.solid, receiver.cell, rays, first);
                    footprint::exits(scene.chunks, receiver.cell, rays, first, exits);
                }
            },
            #[inline(always)]
            |_, ends, exits| {
                let (mut sky, mut found) = (rgb::BLACK, 0);
                for (ray, (&hit, &exit)) in ends.hits.iter().zip(exits).enumerate() {
                    let escaped = hit.cell().is_none();
                    footprint.end_in(exit, escaped);
                    rgb::add_scaled(&mut sky, ends.tint(ray), f32::from(escaped));
                    let tint = ends.tints.get(ray).map(|&tint| SunShare::new(tint));
                    let look = tint.map_or(CLEAR, bytemuck::cast) << 8 | grid.facing(hit) as u32;
                    keys[found] = u64::from(look) << 32 | u64::from(hit.cell);
                    found += usize::from(!escaped);
                }
                view.numbers.number(&keys[..found], &mut view.hits);
                view.counts.push(found as u16);
                view.sky.push(Rgb9e5::new(match exits.len() {
                    0 => rgb::WHITE,
                    rays => rgb::scale(sky, 1.0 / rays as f32),
                }));
            },
        );
        view
    }

    /// Renumbers the targets chunk by chunk, so that a bounce reads each chunk's light in order.
    fn sort_targets(&mut self, scene: &Scene, footprint: &mut Footprint) -> Targets {
        let grid = &scene.grids().filled;
        let located = (0u32..).zip(self.numbers.keys()).map(|(number, &key)| {
            let (voxel, look) = (grid.cell(key as u32), (key >> 32) as u32);
            let slot = scene.slot_of(voxel);
            footprint.end_in(slot, true);
            let face = Face::new(three(|a| voxel[a] & 31), Facing::ALL[look as usize & 7]);
            let place = u64::from(slot) << 32;
            (
                place | u64::from(bytemuck::cast::<_, u32>(face)),
                look >> 8,
                number,
            )
        });
        let mut located: Vec<_> = located.collect();
        located
            .sort_unstable_by_key(|&(place, tint, _)| u128::from(place) << 32 | u128::from(tint));

        let mut targets = Targets::default();
        let mut renumbered = vec![0; located.len()];
        for in_chunk in located.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32) {
            let slot = (in_chunk[0].0 >> 32) as u32;
            let site = scene.in_slot(slot as usize).expect("a hit is in a chunk");
            let faces = scene.sites[site].surface.faces();
            targets.seen.push([slot, in_chunk.len() as u32]);
            for &(place, _, number) in in_chunk {
                let face = faces.binary_search(&bytemuck::cast(place as u32));
                renumbered[number as usize] = targets.faces.len() as u32;
                (targets.faces).push(face.expect("a ray enters a voxel by an exposed face") as u32);
            }
        }
        if located.iter().any(|&(_, tint, _)| tint != CLEAR) {
            targets.tints = located.iter().map(|t| bytemuck::cast(t.1)).collect();
        }
        for hit in &mut self.hits {
            *hit = renumbered[*hit as usize];
        }
        targets
    }
}
