//! `KHR_draco_mesh_compression`.

use std::collections::BTreeMap;

use draco_core::{DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use gltf::json::{Accessor, mesh::Primitive};
use lodestone_engine::Result;
use lodestone_formats::mesh::{MAX_INDICES, MAX_VERTICES};
use serde::Deserialize;

use super::{
    accessors::{GltfData, Normalization},
    extension,
};
use crate::source::errors::damaged;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extension {
    buffer_view: usize,
    attributes: BTreeMap<String, u32>,
}

/// A primitive's decoded stream.
pub(super) struct Draco {
    mesh: Mesh,
    attributes: BTreeMap<String, u32>,
}

impl Draco {
    /// `None` if the primitive is not compressed.
    pub fn decode(data: &GltfData<'_>, primitive: &Primitive) -> Result<Option<Self>> {
        let others = primitive.extensions.as_ref().map(|extensions| &extensions.others);
        let Some(extension) = extension::<Extension>(others, "KHR_draco_mesh_compression")? else {
            return Ok(None);
        };
        let mut limits = DecodeLimits::default();
        limits.max_points = MAX_VERTICES.into();
        limits.max_faces = (MAX_INDICES / 3).into();
        let mut buffer = DecoderBuffer::new(data.view(extension.buffer_view)?).with_limits(limits);
        let mut mesh = Mesh::new();
        MeshDecoder::new()
            .decode(&mut buffer, &mut mesh)
            .map_err(|error| damaged(format!("its Draco data is invalid: {error}")))?;
        Ok(Some(Self { mesh, attributes: extension.attributes }))
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh.faces().iter().flatten().map(|point| point.0).collect()
    }

    /// The attribute called `semantic`; `None` if that one is not compressed.
    pub fn floats<const N: usize>(
        &self,
        semantic: &str,
        accessor: &Accessor,
    ) -> Result<Option<Vec<[f32; N]>>> {
        let Some(&id) = self.attributes.get(semantic) else {
            return Ok(None);
        };
        let attribute = self.mesh.attribute_by_unique_id(id);
        let attribute =
            attribute.ok_or_else(|| damaged(format!("its Draco data lacks {semantic}")))?;
        let mut values = attribute.read_f32s(self.mesh.num_points(), N);
        if !matches!(attribute.data_type(), DataType::Float32 | DataType::Float64) {
            let scale = Normalization::of(accessor)?;
            values.iter_mut().for_each(|value| *value = scale.apply(*value));
        }
        Ok(Some(values.as_chunks().0.to_vec()))
    }
}
