//! Gives a material's maps two UV transforms, where Bevy has one.
//!
//! A tiled detail map beside an occlusion map that is not tiled is common. The first map's transform
//! goes into the material. The other's goes into the mesh, in the UV channel that the first leaves free.

use std::hash::{Hash, Hasher};

use bevy::{
    math::Affine2,
    mesh::{UvChannel, VertexAttributeValues},
    prelude::*,
};
use lodestone_runtime::formats::material::{Material, Slot, TextureRef};

/// How a map lies on a mesh.
#[derive(Clone, Copy, Default, PartialEq)]
struct Mapping {
    uv_set: u8,
    transform: Affine2,
}

impl Mapping {
    fn of(reference: &TextureRef) -> Self {
        let [u, v] = reference.transform.rows();
        let transform = Affine2::from_cols_array(&[u[0], v[0], u[1], v[1], u[2], v[2]]);
        Self { uv_set: reference.uv_set, transform }
    }
}

impl Hash for Mapping {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.uv_set, self.transform.to_cols_array().map(f32::to_bits)).hash(state);
    }
}

/// What a material's maps read from each of Bevy's two UV channels.
#[derive(Clone, Copy, Hash)]
pub(super) struct UvChannels {
    first: Mapping,
    second: Option<Mapping>,
}

impl UvChannels {
    pub fn of(material: &Material) -> Self {
        let mut mappings = material.textures.iter().flatten().map(Mapping::of);
        let first = mappings.next().unwrap_or_default();
        Self { first, second: mappings.find(|mapping| *mapping != first) }
    }

    pub fn transform(&self) -> Affine2 {
        self.first.transform
    }

    /// `None` for a map that lies in a third way.
    pub fn channel(&self, reference: &TextureRef) -> Option<UvChannel> {
        let mapping = Mapping::of(reference);
        let is_second = Some(mapping) == self.second;
        let channel =
            if (self.first.uv_set == 0) == is_second { UvChannel::Uv1 } else { UvChannel::Uv0 };
        (is_second || mapping == self.first).then_some(channel)
    }

    /// Whether a lightmap can have the second channel. An occlusion map gives way to it.
    pub fn spares_second(material: &Material) -> bool {
        let channels = Self::of(material);
        let slots = Slot::ALL.into_iter().filter(|&slot| slot != Slot::Occlusion);
        let mut mappings = slots.filter_map(|slot| material.texture(slot)).map(Mapping::of);
        mappings.all(|mapping| mapping == channels.first && mapping.uv_set == 0)
    }

    /// Whether a mesh needs [`UvChannels::write_second`].
    pub fn changes_mesh(&self) -> bool {
        self.second.is_some_and(|second| second.transform != self.first.transform)
    }

    /// Writes the UVs that the material's transform turns into those of the second mapping.
    pub fn write_second(&self, mesh: &mut Mesh) {
        let attributes = [Mesh::ATTRIBUTE_UV_0, Mesh::ATTRIBUTE_UV_1];
        let Some(second) = self.second else { return };
        let change = self.first.transform.inverse() * second.transform;
        if let Some(VertexAttributeValues::Float32x2(uvs)) =
            mesh.attribute(attributes[usize::from(second.uv_set)])
            && change.is_finite()
        {
            let uvs: Vec<_> = uvs.iter().map(|&uv| change.transform_point2(uv.into())).collect();
            mesh.insert_attribute(attributes[usize::from(self.first.uv_set == 0)], uvs);
        }
    }
}
