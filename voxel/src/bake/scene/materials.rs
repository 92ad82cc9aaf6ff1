//! A world's materials, for quick look-up by id.

use lodestone_formats::world::{MaterialId, VoxelMaterial};

use crate::bake::task::KeyHasher;

pub(crate) struct Materials {
    /// The materials, after a black one that stands for air and for unknown ids.
    list: Vec<VoxelMaterial>,
    /// For each id, its index in `list`.
    indices: Vec<u16>,
}

impl Materials {
    pub(crate) fn new(materials: &[VoxelMaterial]) -> Self {
        let mut list = vec![VoxelMaterial::matte(MaterialId::AIR, "", [0.0; 3])];
        let mut indices = vec![0; 1 << 16];
        for material in materials {
            indices[usize::from(material.id.0)] = list.len() as u16;
            list.push(material.clone());
        }
        Self { list, indices }
    }

    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub(crate) fn list(&self) -> &[VoxelMaterial] {
        &self.list
    }

    #[inline]
    pub(crate) fn get(&self, id: MaterialId) -> &VoxelMaterial {
        &self.list[usize::from(self.indices[usize::from(id.0)])]
    }

    pub(crate) fn is_glass(&self, id: MaterialId) -> bool {
        self.get(id).glass
    }

    pub(crate) fn emits(&self, id: MaterialId) -> bool {
        self.get(id).group.is_some()
    }

    /// Adds what meshing needs to know of `ids`: which are glass and which emit.
    pub(crate) fn digest_kinds(&self, ids: &[MaterialId], digest: &mut KeyHasher) {
        let kind = |&id| [self.is_glass(id), self.emits(id)].map(u8::from);
        digest.add_all(&ids.iter().map(kind).collect::<Vec<_>>());
    }

    /// Adds what tracing needs to know of `ids`: what they emit and what they let through.
    pub(crate) fn digest_optics(&self, ids: &[MaterialId], digest: &mut KeyHasher) {
        for material in ids.iter().map(|&id| self.get(id)) {
            if let Some(group) = material.group {
                digest.add(&material.id).add(&(group.index() as u8));
                digest.add(&material.emit);
            }
            if material.glass {
                digest.add(&material.id).add(&u8::MAX).add(&material.color);
            }
        }
    }

    /// Adds what a bounce needs to know of `ids`.
    pub(crate) fn digest_colors(&self, ids: &[MaterialId], digest: &mut KeyHasher) {
        digest.add_all(&ids.iter().map(|&id| self.get(id).albedo()).collect::<Vec<_>>());
    }
}
