//! Cosine-weighted rays, which find the sky and the faces that light will bounce from.
//!
//! What they hit is kept, so that a bounce is only a sum and traces nothing. Each face that is hit
//! at all is listed once, as a *target*, and a hit is stored as the number of its target.

use std::{borrow::Cow, ops::Range};

use lodestone_formats::chunk::{Facing, Rgb9e5, SunShare};

use super::{
    caster::{RayCaster, clip_to_bounds},
    interner::KeyInterner,
    receiver::Receiver,
    sampling::Hemisphere,
};
use crate::{Surroundings, rgb};

/// The tint of a ray that passed no glass.
pub(crate) const CLEAR: u32 = 0x00ff_ffff;

/// A flag beside the facing in a target's key: the ray hit outside the medium, and the key holds
/// an index into the list of such voxels.
const FAR: u32 = 8;

/// What a run of receivers sees. It may borrow its arrays from a cache.
#[derive(Debug)]
pub struct Visibility<'a> {
    /// The rays that each face sent.
    pub rays: u32,
    /// How many of the receivers are faces. The sides of probes follow those.
    pub faces: usize,
    /// Each [block](Surroundings::locate) that holds targets, and how many it holds.
    pub seen: Cow<'a, [[u32; 2]]>,
    /// Each target's number in its block.
    pub targets: Cow<'a, [u32]>,
    /// The tint of the glass in front of each target. It is empty if no ray passed any.
    pub tints: Cow<'a, [SunShare]>,
    /// How many hits each receiver has.
    pub counts: Cow<'a, [u16]>,
    /// The targets that each receiver's rays hit, end to end.
    pub hits: TargetNumbers<'a>,
    /// The share of the open sky's light that each receiver gets.
    pub sky: Cow<'a, [Rgb9e5]>,
}

/// Hits are most of a solve's memory, so they take 16 bits each where that is enough.
#[derive(Debug)]
pub enum TargetNumbers<'a> {
    /// For up to 2¹⁶ targets.
    Narrow(Cow<'a, [u16]>),
    /// For more.
    Wide(Cow<'a, [u32]>),
}

impl TargetNumbers<'_> {
    /// Their stored form.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Narrow(hits) => bytemuck::cast_slice(hits),
            Self::Wide(hits) => bytemuck::cast_slice(hits),
        }
    }
}

impl Visibility<'_> {
    /// Sends `rays` from each face, and half as many from each side of a probe.
    pub fn trace(
        caster: &mut RayCaster<'_>,
        surroundings: &mut impl Surroundings,
        receivers: &[Receiver],
        rays: u32,
    ) -> Self {
        let (grid, bounds) = (&caster.grids.filled, caster.bounds);
        let patterns = [rays, rays / 2].map(|count| Hemisphere::new(count as usize));
        let (mut sky, mut counts, mut hits) = (Vec::new(), Vec::new(), Vec::new());
        // A key holds the cell in bits 0..32, the facing in bits 32..40, and the tint above that.
        let key = |cell: u32, facing: u32, tint: u32| {
            u64::from(tint << 8 | facing) << 32 | u64::from(cell)
        };
        let (mut numbers, mut far) = (KeyInterner::default(), Vec::new());
        let (mut keys, mut misses) = (vec![0; rays as usize], vec![0; rays as usize]);
        let has_meshes = surroundings.meshes().is_some();
        caster.cast(
            receivers,
            #[inline(always)]
            |receiver, rays, payloads| {
                if has_meshes || !receiver.faces_away_from(bounds) {
                    let (first, pattern) = (rays.len(), &patterns[usize::from(receiver.is_probe)]);
                    pattern.aim(receiver, grid.index(receiver.cell), rays);
                    clip_to_bounds(bounds, receiver.cell, rays, first);
                    payloads.resize(rays.len(), ());
                }
            },
            #[inline(always)]
            |number, ends, _| {
                // Each ray is written as a hit and as a miss, and only one is counted, because a
                // branch here would be unpredictable.
                let (mut found, mut missed) = (0, 0);
                for (ray, &hit) in ends.hits.iter().enumerate() {
                    let mut tint = ends.tints.get(ray).copied();
                    if let (Some(meshes), Some(cell)) = (surroundings.meshes(), hit.cell()) {
                        let end = Some((grid.cell(cell), grid.facing(hit)));
                        tint = meshes.follow(number, ends.ray(ray), end, ends.tint(ray));
                        if tint.is_none() {
                            continue;
                        }
                    }
                    let tint = tint.map_or(CLEAR, |tint| bytemuck::cast(SunShare::new(tint)));
                    keys[found] = key(hit.cell, grid.facing(hit) as u32, tint);
                    misses[missed] = ray;
                    found += usize::from(hit.cell().is_some());
                    missed += usize::from(hit.cell().is_none());
                }
                let mut open = rgb::BLACK;
                for &ray in &misses[..missed] {
                    let start = receivers[number].cell;
                    let (end, mut tint) = surroundings.follow(start, ends.ray(ray), ends.tint(ray));
                    if let Some(meshes) = surroundings.meshes() {
                        let Some(whole) = meshes.follow(number, ends.ray(ray), end, tint) else {
                            continue;
                        };
                        tint = whole;
                    }
                    match (end, tint) {
                        (None, tint) => rgb::add_scaled(&mut open, tint, 1.0),
                        (Some((voxel, facing)), tint) => {
                            let tint = bytemuck::cast(SunShare::new(tint));
                            keys[found] = key(far.len() as u32, FAR | facing as u32, tint);
                            found += 1;
                            far.push(voxel);
                        }
                    }
                }
                numbers.number(&keys[..found], &mut hits);
                counts.push(found as u16);
                // A receiver that sent no rays faces away from the whole world, and sees only sky.
                sky.push(Rgb9e5::new(match ends.hits.len() {
                    0 => rgb::WHITE,
                    rays => rgb::scale(open, 1.0 / rays as f32),
                }));
            },
        );

        let located = numbers.keys().iter().zip(0u32..).map(|(&key, number)| {
            let (cell, flags) = (key as u32, (key >> 32) as u32);
            let voxel = if flags & FAR == 0 { grid.cell(cell) } else { far[cell as usize] };
            let [block, face] = surroundings.locate((voxel, Facing::ALL[flags as usize & 7]));
            (u64::from(block) << 32 | u64::from(face), flags >> 8, number)
        });
        Self {
            rays,
            faces: receivers.partition_point(|receiver| !receiver.is_probe),
            sky: sky.into(),
            ..Self::of_hits(located.collect(), &hits, counts)
        }
    }

    /// Hits alone, with no sky. `located` has each target's block above its number in that, its tint,
    /// and the number that `hits` know it by.
    pub(crate) fn of_hits(
        mut located: Vec<(u64, u32, u32)>,
        hits: &[u32],
        counts: Vec<u16>,
    ) -> Self {
        // Renumber the targets block by block, so that a bounce reads each block's light in order.
        located.sort_unstable_by_key(|&(place, tint, number)| {
            u128::from(place) << 64 | u128::from(tint) << 32 | u128::from(number)
        });
        let mut renumbered = vec![0; located.len()];
        for (&(_, _, old), new) in located.iter().zip(0u32..) {
            renumbered[old as usize] = new;
        }
        let hits = hits.iter().map(|&hit| renumbered[hit as usize]);
        let blocks = located.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32);
        let tinted =
            if located.iter().any(|target| target.1 != CLEAR) { &located[..] } else { &[] };
        Self {
            rays: 0,
            faces: 0,
            seen: blocks.map(|run| [(run[0].0 >> 32) as u32, run.len() as u32]).collect(),
            targets: located.iter().map(|target| target.0 as u32).collect(),
            tints: tinted.iter().map(|target| bytemuck::cast(target.1)).collect(),
            counts: counts.into(),
            hits: if located.len() <= 1 << 16 {
                TargetNumbers::Narrow(hits.map(|hit| hit as u16).collect())
            } else {
                TargetNumbers::Wide(hits.collect())
            },
            sky: Cow::default(),
        }
    }

    /// Where the targets of each seen block lie.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.seen.iter().scan(0, |end, &[_, count]| {
            *end += count as usize;
            Some(*end - count as usize..*end)
        })
    }
}
