//! The trace pass: sends every ray of a chunk but those towards the sun, once.
//!
//! The faces that the cosine-weighted rays hit are kept, so that a bounce is only a sum and traces
//! nothing. Each face that is hit at all is listed once, as a *target*, and a hit is stored as the
//! number of its target.

use bytemuck::cast_slice;

use lodestone_formats::{
    BlobHash,
    chunk::{Face, Facing, Rgb9e5, SunShare},
    world::LightGroup,
};

use crate::{
    bake::{
        arrays::{self, Arrays},
        rays::{
            caster::{RayCaster, clip_to_bounds},
            direct::direct_light,
            emitters::Emitters,
            footprint::{self, Footprint},
            interner::KeyInterner,
            receiver::Receiver,
            sampling::Hemisphere,
        },
        scene::{Scene, SceneChunk, grids::Medium},
        settings::Settings,
    },
    bounds::three,
    rgb,
};

/// What one chunk's rays found.
#[derive(Clone, Debug)]
pub(crate) struct TracedRays(pub(crate) Arrays);

/// The targets that each receiver's rays hit, end to end, in the narrowest type that fits.
pub(crate) enum TargetNumbers<'a> {
    Narrow(&'a [u16]),
    Wide(&'a [u32]),
}

impl TracedRays {
    pub(crate) fn make(scene: &Scene, chunk: &SceneChunk, settings: &Settings) -> Vec<u8> {
        let receivers = Receiver::all(chunk);
        let caster = &mut RayCaster::new(scene, settings.instructions);
        let footprint = &mut Footprint::new(scene.chunk_bounds, chunk.position);
        // Shadow rays give the direct light of emitters.
        let near = scene.emitters_near(chunk, settings.reach as i32);
        let emitters = Emitters::new(near, chunk.origin(), settings.reach);
        let direct = direct_light(caster, emitters, chunk.origin(), &receivers, settings).encode();
        // Cosine-weighted rays find the sky, and the faces that light will bounce from.
        let mut visibility =
            Visibility::trace(scene, caster, &receivers, settings.bounce_rays, footprint);
        let targets = visibility.sort_targets(scene, footprint);

        // Hits are most of the output, so they take 16 bits each where that is enough.
        let narrow: Vec<u16>;
        let hits = if targets.faces.len() <= 1 << 16 {
            narrow = visibility.hits.iter().map(|&hit| hit as u16).collect();
            cast_slice(&narrow)
        } else {
            cast_slice(&visibility.hits)
        };
        // The first two arrays let a later bake check whether this result still holds.
        let crossed = footprint.crossed();
        let appearance = scene.appearance(crossed.iter().copied());
        let mut outputs: Vec<&[u8]> = vec![
            appearance.as_bytes(),
            cast_slice(&crossed),
            cast_slice(&targets.seen),
            cast_slice(&targets.faces),
            cast_slice(&targets.tints),
            cast_slice(&visibility.counts),
            hits,
            cast_slice(&visibility.sky),
        ];
        outputs.extend(direct.iter().map(|group| cast_slice::<_, u8>(group)));
        arrays::join(&outputs)
    }

    pub(crate) fn hash(&self) -> BlobHash {
        self.0.hash
    }

    /// The slot of each chunk that holds targets, and how many it holds.
    pub(crate) fn seen(&self) -> &[[u32; 2]] {
        self.0.get(2)
    }

    /// Each target's number among its chunk's faces.
    pub(crate) fn targets(&self) -> &[u32] {
        self.0.get(3)
    }

    /// The tint of the glass in front of each target. It is empty if no ray passed any.
    pub(crate) fn tints(&self) -> &[SunShare] {
        self.0.get(4)
    }

    /// How many hits each receiver has.
    pub(crate) fn counts(&self) -> &[u16] {
        self.0.get(5)
    }

    pub(crate) fn hits(&self) -> TargetNumbers<'_> {
        if self.targets().len() <= 1 << 16 {
            TargetNumbers::Narrow(self.0.get(6))
        } else {
            TargetNumbers::Wide(self.0.get(6))
        }
    }

    /// The share of the open sky's light that each receiver gets.
    pub(crate) fn sky(&self) -> &[Rgb9e5] {
        self.0.get(7)
    }

    /// Direct irradiance from a group's emitters; empty if there is none.
    pub(crate) fn direct(&self, group: LightGroup) -> &[Rgb9e5] {
        self.0.get(8 + group.index())
    }
}

/// What the cosine rays saw.
#[derive(Default)]
struct Visibility {
    sky: Vec<Rgb9e5>,
    counts: Vec<u16>,
    hits: Vec<u32>,
    /// Numbers the targets. A key holds the cell in bits 0..32, the facing in bits 32..40, and the
    /// tint above that.
    numbers: KeyInterner,
}

#[derive(Default)]
struct Targets {
    seen: Vec<[u32; 2]>,
    faces: Vec<u32>,
    tints: Vec<SunShare>,
}

/// The tint of a ray that passed no glass.
pub(crate) const CLEAR: u32 = 0x00ff_ffff;

impl Visibility {
    fn trace(
        scene: &Scene,
        caster: &mut RayCaster<'_>,
        receivers: &[Receiver],
        count: u32,
        footprint: &mut Footprint,
    ) -> Self {
        let grid = &scene.grids().filled;
        let patterns = [count, count / 2].map(|count| Hemisphere::new(count as usize));
        let mut visibility = Self::default();
        let mut keys = vec![0; count as usize];
        caster.cast(
            receivers,
            #[inline(always)]
            |receiver, rays, exits| {
                if !receiver.faces_away_from(scene.solid) {
                    let (first, pattern) = (rays.len(), &patterns[usize::from(receiver.is_probe)]);
                    pattern.aim(receiver, grid.index(receiver.cell), rays);
                    clip_to_bounds(scene.solid, receiver.cell, rays, first);
                    footprint::exits(scene.chunk_bounds, receiver.cell, rays, first, exits);
                }
            },
            #[inline(always)]
            |_, ends, exits| {
                // A ray that escapes adds sky, and one that hits adds a key. Both are written for
                // every ray and only one is counted, because a branch here would be unpredictable.
                let (mut sky, mut found) = (rgb::BLACK, 0);
                for (ray, (&hit, &exit)) in ends.hits.iter().zip(exits).enumerate() {
                    let escaped = hit.cell().is_none();
                    footprint.end_in(exit, escaped);
                    rgb::add_scaled(&mut sky, ends.tint(ray), f32::from(escaped));
                    let tint = ends.tints.get(ray).map(|&tint| SunShare::new(tint));
                    let tint_and_facing =
                        tint.map_or(CLEAR, bytemuck::cast) << 8 | grid.facing(hit) as u32;
                    keys[found] = u64::from(tint_and_facing) << 32 | u64::from(hit.cell);
                    found += usize::from(!escaped);
                }
                visibility.numbers.number(&keys[..found], &mut visibility.hits);
                visibility.counts.push(found as u16);
                // A receiver that sent no rays faces away from the whole world, and sees only sky.
                visibility.sky.push(Rgb9e5::new(match exits.len() {
                    0 => rgb::WHITE,
                    rays => rgb::scale(sky, 1.0 / rays as f32),
                }));
            },
        );
        visibility
    }

    /// Renumbers the targets chunk by chunk, so that a bounce reads each chunk's light in order.
    fn sort_targets(&mut self, scene: &Scene, footprint: &mut Footprint) -> Targets {
        let grid = &scene.grids().filled;
        // Turn each key into a chunk and a face of it, and sort by those.
        let located = (0u32..).zip(self.numbers.keys()).map(|(number, &key)| {
            let (voxel, tint_and_facing) = (grid.cell(key as u32), (key >> 32) as u32);
            let slot = scene.slot_of(voxel);
            footprint.end_in(slot, true);
            let face =
                Face::new(three(|a| voxel[a] & 31), Facing::ALL[tint_and_facing as usize & 7]);
            let place = u64::from(slot) << 32;
            (place | u64::from(bytemuck::cast::<_, u32>(face)), tint_and_facing >> 8, number)
        });
        let mut located: Vec<_> = located.collect();
        located
            .sort_unstable_by_key(|&(place, tint, _)| u128::from(place) << 32 | u128::from(tint));

        // Look each face up among its chunk's faces, which gives the index of its light.
        let mut targets = Targets::default();
        let mut renumbered = vec![0; located.len()];
        for in_chunk in located.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32) {
            let slot = (in_chunk[0].0 >> 32) as u32;
            let chunk = scene.in_slot(slot as usize).expect("a hit is in a chunk");
            let faces = scene.chunks[chunk].surface.faces();
            targets.seen.push([slot, in_chunk.len() as u32]);
            for &(place, _, number) in in_chunk {
                let face = faces.binary_search(&bytemuck::cast(place as u32));
                renumbered[number as usize] = targets.faces.len() as u32;
                targets.faces.push(face.expect("a ray enters a voxel by an exposed face") as u32);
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
