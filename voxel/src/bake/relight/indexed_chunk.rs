//! A finished chunk, with the tables that let a relight trace through it and look up its faces.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use lodestone_formats::{
    chunk::{Chunk, Face, NewChunk, Rows, SunShare},
    world::MaterialId,
};
use lodestone_light::{FaceIndex, PackedLight};

use super::Cell;
use crate::bake::scene::materials::Materials;

/// A chunk as a relight reads it. Its tables are made on first use, and take up to about as much
/// memory as the chunk.
pub struct IndexedChunk {
    chunk: Chunk,
    materials: Arc<Materials>,
    bits: OnceLock<Occupancy>,
    faces: OnceLock<FaceTable>,
    light: OnceLock<PackedLight>,
    emitters: OnceLock<Vec<(Face, MaterialId)>>,
}

/// A chunk's filled cells and its glass, as bits.
pub(super) struct Occupancy {
    pub(super) filled: Box<Rows>,
    pub(super) glass: Option<Box<Rows>>,
    /// No cell is filled at this height or above.
    pub(super) top: i32,
}

/// A chunk's opaque faces, in the order of their light.
pub(super) struct FaceTable {
    pub(super) list: Vec<Face>,
    pub(super) materials: Vec<MaterialId>,
    pub(super) index: FaceIndex,
}

/// Whether the bit of `cell` is set. Its coordinates are taken modulo 32.
#[inline]
pub(super) fn is_set(rows: &Rows, [x, y, z]: Cell) -> bool {
    rows[(y & 31 | (z & 31) << 5) as usize] >> (x & 31) & 1 != 0
}

impl IndexedChunk {
    pub(super) fn new(chunk: Chunk, materials: Arc<Materials>) -> Self {
        Self {
            chunk,
            materials,
            bits: OnceLock::new(),
            faces: OnceLock::new(),
            light: OnceLock::new(),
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

    pub(super) fn is_opaque(&self, cell: Cell) -> bool {
        let Occupancy { filled, glass, .. } = self.bits();
        is_set(filled, cell) && !glass.as_ref().is_some_and(|glass| is_set(glass, cell))
    }

    #[inline]
    pub(super) fn faces(&self) -> &FaceTable {
        self.faces.get_or_init(|| {
            let count = self.chunk.face_count();
            let (mut list, mut materials) = (Vec::with_capacity(count), Vec::with_capacity(count));
            for quad in self.chunk.opaque_quads() {
                quad.faces().for_each(|face| list.push(face));
                materials.resize(list.len(), quad.material());
            }
            FaceTable { index: FaceIndex::new(&list), list, materials }
        })
    }

    /// The light on its receivers: its faces, and then the six sides of each probe.
    pub(super) fn light(&self) -> &PackedLight {
        self.light.get_or_init(|| {
            let (chunk, faces) = (&self.chunk, self.chunk.face_count());
            let mut sun = chunk.sun().to_vec();
            sun.resize(faces, SunShare::NONE);
            for probe in chunk.probes() {
                sun.push(probe.sun);
                sun.extend([SunShare::NONE; 5]);
            }
            let groups = chunk.groups().map(|group| {
                let mut values = chunk.light(group).to_vec();
                values.resize(faces, Default::default());
                values.extend(chunk.cubes(group).as_flattened());
                values.resize(sun.len(), Default::default());
                (group, values)
            });
            PackedLight { groups: groups.collect(), sun }
        })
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

/// The reverse of [`IndexedChunk::light`]. In `light`, the chunk's border follows its probes.
pub(super) fn store_light(chunk: &mut NewChunk, light: &PackedLight) {
    let border = light.sun.len() - chunk.border.len();
    let faces = border - 6 * chunk.probes.len();
    chunk.sun = [&light.sun[..faces], &light.sun[border..]].concat();
    for (probe, sides) in chunk.probes.iter_mut().zip(light.sun[faces..].chunks(6)) {
        probe.sun = sides[0];
    }
    for (group, values) in light.groups.iter() {
        *chunk.light.get_mut(group) = [&values[..faces], &values[border..]].concat();
        *chunk.cubes.get_mut(group) = values[faces..border].as_chunks().0.to_vec();
    }
}

impl fmt::Debug for IndexedChunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IndexedChunk").field(self.chunk.blob()).finish()
    }
}
