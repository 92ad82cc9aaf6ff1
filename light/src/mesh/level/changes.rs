//! What differs between two states of a level, and which rays that can touch.

use std::collections::BTreeSet;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::Vec3;
use lodestone_formats::BlobHash;

use super::Level;
use crate::{arrays, mesh::bvh::Aabb};

/// An instance or a lamp.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Stamp {
    hash: BlobHash,
    bounds: Aabb,
    /// 1 for an instance that emits.
    emits: u32,
}

/// All that the rays of a level depend on, in a few dozen bytes for each instance and lamp. The
/// colours of opaque surfaces, of the sun and of a uniform sky are no part of it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    instances: Vec<Stamp>,
    lamps: Vec<Stamp>,
    towards_sun: Vec<Vec3>,
    sky_cells: u32,
    bright_sky: BlobHash,
}

impl Snapshot {
    /// The state of `level`.
    pub fn of(level: &Level) -> Self {
        let instances = level.instances.iter().map(|placed| Stamp {
            hash: placed.hash(),
            bounds: placed.bounds,
            emits: placed.emits.into(),
        });
        // Each of several equal lamps counts, so they are told apart by their rank.
        let lamps = level.lights.lamps.chunk_by(|a, b| a == b).flat_map(|equal| {
            equal.iter().zip(0u32..).map(|(lamp, rank)| Stamp {
                hash: BlobHash::of(&[lamp.hash().as_bytes(), bytes_of(&rank)].concat()),
                bounds: lamp.bounds(),
                emits: 0,
            })
        });
        Self {
            instances: instances.collect(),
            lamps: lamps.collect(),
            towards_sun: level.towards_sun().into_iter().collect(),
            sky_cells: level.lights.sky.cells.len() as u32,
            bright_sky: level.lights.sky.hash(),
        }
    }

    /// A hash of the instances that a ray within `bounds` can meet.
    pub fn hash_within(&self, bounds: Aabb) -> BlobHash {
        let met = self.instances.iter().filter(|stamp| stamp.bounds.meets(bounds));
        BlobHash::of(cast_slice(&Vec::from_iter(met.map(|stamp| stamp.hash))))
    }

    /// Its stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        arrays::join(&[
            cast_slice(&self.instances),
            cast_slice(&self.lamps),
            cast_slice(&self.towards_sun),
            bytes_of(&self.sky_cells),
            bytes_of(&self.bright_sky),
        ])
    }

    /// Reads what [`Snapshot::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Self {
            instances: arrays::copy(bytes, 0)?,
            lamps: arrays::copy(bytes, 1)?,
            towards_sun: arrays::copy(bytes, 2)?,
            sky_cells: arrays::copy(bytes, 3)?.pop()?,
            bright_sky: arrays::copy(bytes, 4)?.pop()?,
        })
    }
}

/// What differs between two snapshots.
#[derive(Clone, Debug)]
pub struct Changes {
    /// Where instances have been or have come to be.
    pub(crate) instances: Vec<Aabb>,
    /// The same for the light of lamps.
    pub(crate) lamps: Vec<Aabb>,
    /// Whether an emissive triangle or a bright part of the sky differs, which shifts every pick.
    pub(crate) has_other_emitters: bool,
    pub(crate) has_other_sun: bool,
    /// Whether the sky has changed between a colour and a map.
    pub(crate) has_other_sky_cells: bool,
}

impl Changes {
    /// From `earlier` to `now`.
    pub fn between(earlier: &Snapshot, now: &Snapshot) -> Self {
        let instances = differing(&earlier.instances, &now.instances);
        let bounds = |stamps: &[Stamp]| {
            stamps.iter().map(|stamp| stamp.bounds).filter(|bounds| !bounds.is_empty()).collect()
        };
        Self {
            has_other_emitters: instances.iter().any(|stamp| stamp.emits != 0)
                || earlier.bright_sky != now.bright_sky,
            instances: bounds(&instances),
            lamps: bounds(&differing(&earlier.lamps, &now.lamps)),
            has_other_sun: earlier.towards_sun != now.towards_sun,
            has_other_sky_cells: earlier.sky_cells != now.sky_cells,
        }
    }

    /// Whether every ray would end as it did.
    pub fn is_empty(&self) -> bool {
        let Self { instances, lamps, has_other_emitters, has_other_sun, has_other_sky_cells } =
            self;
        instances.is_empty()
            && lamps.is_empty()
            && !(has_other_emitters | has_other_sun | has_other_sky_cells)
    }
}

/// The stamps that only one of the lists has.
fn differing(a: &[Stamp], b: &[Stamp]) -> Vec<Stamp> {
    let only_in = |own: &[Stamp], other: &[Stamp]| {
        let other: BTreeSet<_> = other.iter().map(|stamp| stamp.hash).collect();
        own.iter().filter(|stamp| !other.contains(&stamp.hash)).copied().collect::<Vec<_>>()
    };
    [only_in(a, b), only_in(b, a)].concat()
}
