//! The mesh pass: finds everything in a chunk that receives light.

use bytemuck::cast_slice;
use lodestone_formats::{
    BlobHash,
    chunk::{Face, Facing, Probe, Quad},
    world::MaterialId,
};
use lodestone_light::three;

use super::{block::Block, materials::Materials, probes};
use crate::{
    bake::arrays::{self, Arrays},
    mesh::Padded,
};

/// A chunk's faces, quads and probes.
///
/// Later passes keep one value for each *receiver*: each face, and then each probe's six sides.
#[derive(Clone, Debug)]
pub(crate) struct Surface(pub(crate) Arrays);

impl Surface {
    /// Meshes `block`, given its neighbours in the order of the facings.
    pub(crate) fn make(
        block: &Block,
        around: &[Option<Block>; 6],
        materials: &Materials,
    ) -> Vec<u8> {
        let beyond = |cell: [u32; 3], facing: Facing| {
            let next = three(|a| cell[a].wrapping_add_signed(facing.normal()[a]));
            let neighbour = around[facing as usize].as_ref();
            neighbour.map_or(MaterialId::AIR, |block| block.chunk.voxel(next))
        };
        let padded = Padded::new(&block.chunk.voxels(), beyond, |id| materials.is_glass(id));
        let faces = padded.faces();
        let of_faces: Vec<_> = faces.iter().map(|f| padded.material(f.cell())).collect();
        let emitters: Vec<u32> = (0..faces.len() as u32)
            .filter(|&face| materials.emits(of_faces[face as usize]))
            .collect();
        arrays::join(&[
            cast_slice(&faces),
            cast_slice(&of_faces),
            cast_slice(&emitters),
            cast_slice(&padded.opaque_quads()),
            cast_slice(&padded.glass_quads()),
            cast_slice(&probes::place(&padded)),
        ])
    }

    pub(crate) fn hash(&self) -> BlobHash {
        self.0.hash
    }

    /// The opaque faces, sorted.
    pub(crate) fn faces(&self) -> &[Face] {
        self.0.get(0)
    }

    /// Each face's material.
    pub(crate) fn materials(&self) -> &[MaterialId] {
        self.0.get(1)
    }

    /// The numbers of the faces that emit.
    pub(crate) fn emitters(&self) -> &[u32] {
        self.0.get(2)
    }

    pub(crate) fn opaque_quads(&self) -> &[Quad] {
        self.0.get(3)
    }

    pub(crate) fn glass_quads(&self) -> &[Quad] {
        self.0.get(4)
    }

    pub(crate) fn probes(&self) -> &[Probe] {
        self.0.get(5)
    }

    pub(crate) fn receiver_count(&self) -> usize {
        self.faces().len() + 6 * self.probes().len()
    }
}
