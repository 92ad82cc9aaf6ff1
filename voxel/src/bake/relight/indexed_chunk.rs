//! A finished chunk, with the tables that let a relight trace through it and look up its faces.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use bytemuck::cast_slice;
use lodestone_formats::{
    Bytes,
    chunk::{Chunk, Face, Facing, Rgb9e5, Rows, SunShare},
    world::{LightGroup, MaterialId},
};
use rustc_hash::FxHashMap;

use super::Cell;
use crate::bake::scene::materials::Materials;

/// A chunk as a relight reads it. Its tables are made on first use, and take up to about as much
/// memory as the chunk.
pub struct IndexedChunk {
    chunk: Chunk,
    materials: Arc<Materials>,
    /// The chunk's arrays of light, kept here so that a look-up need not find them in the blob.
    sun: Bytes,
    groups: Vec<(LightGroup, Bytes)>,
    bits: OnceLock<Occupancy>,
    faces: OnceLock<FxHashMap<Face, (u32, MaterialId)>>,
    emitters: OnceLock<Vec<(Face, MaterialId)>>,
}

/// A chunk's filled cells and its glass, as bits.
pub(super) struct Occupancy {
    pub(super) filled: Box<Rows>,
    pub(super) glass: Option<Box<Rows>>,
    /// No cell is filled at this height or above.
    pub(super) top: i32,
}

/// The light on one face, as it is stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FaceLight {
    pub(super) groups: [Rgb9e5; LightGroup::COUNT],
    pub(super) sun: SunShare,
}

impl Default for FaceLight {
    fn default() -> Self {
        Self { groups: [Rgb9e5::BLACK; LightGroup::COUNT], sun: SunShare::NONE }
    }
}

impl FaceLight {
    /// A bit for each group that is not black.
    #[inline]
    pub(super) fn lit_groups(&self) -> u64 {
        let groups = self.groups.iter().enumerate();
        let lit =
            groups.fold(0, |lit, (nth, value)| lit | u64::from(*value != Rgb9e5::BLACK) << nth);
        lit | u64::from(self.sun != SunShare::NONE) << LightGroup::SUN.index()
    }
}

/// Whether the bit of `cell` is set. Its coordinates are taken modulo 32.
#[inline]
pub(super) fn is_set(rows: &Rows, [x, y, z]: Cell) -> bool {
    rows[(y & 31 | (z & 31) << 5) as usize] >> (x & 31) & 1 != 0
}

impl IndexedChunk {
    pub(super) fn new(chunk: Chunk, materials: Arc<Materials>) -> Self {
        let share = |array: &[u8]| chunk.blob().bytes().slice_ref(array);
        let groups = LightGroup::all().map(|group| (group, share(cast_slice(chunk.light(group)))));
        Self {
            sun: share(cast_slice(chunk.sun())),
            groups: groups.filter(|(_, light)| !light.is_empty()).collect(),
            chunk,
            materials,
            bits: OnceLock::new(),
            faces: OnceLock::new(),
            emitters: OnceLock::new(),
        }
    }

    /// The chunk.
    pub fn chunk(&self) -> &Chunk {
        &self.chunk
    }

    pub(super) fn bits(&self) -> &Occupancy {
        self.bits.get_or_init(|| {
            let is_glass = |id| self.materials.is_glass(id);
            let has_glass = self.chunk.palette().iter().any(|&id| is_glass(id));
            let filled = self.chunk.rows(|id| id != MaterialId::AIR);
            let is_filled = |&y: &usize| filled[y..].iter().step_by(32).any(|&row| row != 0);
            Occupancy {
                top: (0..32).rfind(is_filled).map_or(0, |y| y as i32 + 1),
                glass: has_glass.then(|| self.chunk.rows(is_glass)),
                filled,
            }
        })
    }

    /// Its opaque faces in the order of their light, with their materials.
    pub(super) fn faces(&self) -> impl Iterator<Item = (Face, MaterialId)> {
        let quads = self.chunk.opaque_quads().iter();
        quads.flat_map(|quad| quad.faces().map(|face| (face, quad.material())))
    }

    /// The number and the material of a face. The coordinates of `cell` are taken modulo 32.
    #[inline]
    pub(super) fn find(&self, cell: Cell, facing: Facing) -> Option<(u32, MaterialId)> {
        let table = self.faces.get_or_init(|| {
            let mut table = FxHashMap::default();
            table.reserve(self.chunk.face_count());
            self.faces().for_each(|(face, material)| {
                table.insert(face, (table.len() as u32, material));
            });
            table
        });
        let [x, y, z] = cell;
        table.get(&Face::new([x & 31, y & 31, z & 31], facing)).copied()
    }

    /// The light on the face with this number.
    pub(super) fn light(&self, face: u32) -> FaceLight {
        let word = |array: &Bytes| {
            let bytes = array.get(4 * face as usize..4 * face as usize + 4);
            bytes.map_or(0, bytemuck::pod_read_unaligned::<u32>)
        };
        let mut light = FaceLight { sun: bytemuck::cast(word(&self.sun)), ..FaceLight::default() };
        for (group, array) in &self.groups {
            light.groups[group.index()] = bytemuck::cast(word(array));
        }
        light
    }

    /// Its emissive faces, sorted.
    pub(super) fn emitters(&self) -> &[(Face, MaterialId)] {
        self.emitters.get_or_init(|| {
            let quads = self.chunk.opaque_quads().iter();
            let mut faces: Vec<_> = quads
                .filter(|quad| self.materials.emits(quad.material()))
                .flat_map(|quad| quad.faces().map(|face| (face, quad.material())))
                .collect();
            faces.sort_unstable();
            faces
        })
    }
}

impl fmt::Debug for IndexedChunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IndexedChunk").field(self.chunk.blob()).finish()
    }
}
