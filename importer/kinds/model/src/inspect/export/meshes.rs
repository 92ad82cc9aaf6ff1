//! Meshes, decoded from the GPU's streams to floats.

use std::collections::{HashMap, hash_map::Entry};

use bytemuck::pod_read_unaligned;
use lodestone_engine::{Build, Result};
use lodestone_formats::{
    Blob, Bytes, FormatError,
    material::Material,
    mesh::{Frame, IndexWidth, Mesh, MorphTarget, Stream},
    model::{Model, NodeMesh},
};
use serde_json::{Value, json};

use super::document::{Document, Target, extras, present};
use crate::source::geometry::compact;

const VERTICES: Option<Target> = Some(Target::Vertices);

/// Writes each mesh once for each way in which nodes show it.
pub(super) struct MeshWriter<'a> {
    model: &'a Model,
    meshes: Vec<(Blob<Mesh>, Mesh)>,
    materials: Vec<Material>,
    lod: u32,
    /// A primitive without its material, by mesh, submesh, UV sets and whether it is skinned.
    primitives: HashMap<(u32, usize, u8, bool), Option<Value>>,
    written: HashMap<(u32, &'a [u32], bool), usize>,
}

impl<'a> MeshWriter<'a> {
    pub fn new(
        build: &Build,
        model: &'a Model,
        materials: Vec<Material>,
        lod: u32,
    ) -> Result<Self> {
        let mut meshes = Vec::new();
        for part in &model.meshes {
            let blob = build.blob(part.asset)?;
            let mesh = Mesh::from_blob(&blob)?;
            meshes.push((blob, mesh));
        }
        Ok(Self {
            model,
            meshes,
            materials,
            lod,
            primitives: HashMap::new(),
            written: HashMap::new(),
        })
    }

    /// The last level that any mesh has.
    pub fn coarsest(&self) -> u32 {
        self.meshes.iter().map(|(_, mesh)| mesh.lods.len() as u32 - 1).max().unwrap_or(0)
    }

    pub fn write(&mut self, document: &mut Document, shown: &'a NodeMesh) -> Result<usize> {
        let is_skinned = shown.skin.is_some();
        let key = (shown.mesh, shown.materials.as_slice(), is_skinned);
        if let Some(&index) = self.written.get(&key) {
            return Ok(index);
        }
        let (blob, mesh) = &self.meshes[shown.mesh as usize];
        let decoded = DecodedMesh::new(blob, mesh, self.lod)?;
        let mut primitives = Vec::new();
        for (submesh, &material) in (0..mesh.submeshes.len()).zip(&shown.materials) {
            // A set that the mesh lacks reads as zeros, and glTF wants those written out.
            let read_sets = self.materials[material as usize].textures.iter().flatten();
            let uv_sets =
                read_sets.map(|texture| texture.uv_set + 1).fold(mesh.attributes.uv_sets, u8::max);
            let key = (shown.mesh, submesh, uv_sets, is_skinned);
            let primitive = match self.primitives.entry(key) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(decoded.primitive(document, submesh, uv_sets, is_skinned)?)
                }
            };
            if let Some(mut primitive) = primitive.clone() {
                primitive["material"] = material.into();
                primitives.push(primitive);
            }
        }
        let part = &self.model.meshes[shown.mesh as usize];
        let mut custom = extras(&part.extras);
        if shown.target_names.iter().any(|name| !name.is_empty())
            && (custom.is_null() || custom.is_object())
        {
            custom["targetNames"] = json!(shown.target_names);
        }
        let object = json!({"name": part.name, "primitives": primitives, "weights": shown.weights, "extras": custom});
        let index = document.push("meshes", object);
        self.written.insert(key, index);
        Ok(index)
    }
}

struct DecodedMesh<'a> {
    mesh: &'a Mesh,
    streams: Vec<Bytes>,
    /// The triangles of each submesh at one level.
    indices: Vec<Vec<u32>>,
}

impl<'a> DecodedMesh<'a> {
    fn new(blob: &Blob<Mesh>, mesh: &'a Mesh, lod: u32) -> Result<Self, FormatError> {
        let streams =
            Stream::ALL.map(|stream| mesh.decode_stream(stream, blob.share(mesh.span(stream))?));
        let lod = &mesh.lods[(lod as usize).min(mesh.lods.len() - 1)];
        let bytes = mesh.decode_indices(lod, blob.share(lod.indices)?)?;
        let index = |at: u32| match mesh.index_width {
            IndexWidth::U16 => pod_read_unaligned::<u16>(&bytes[at as usize * 2..][..2]).into(),
            IndexWidth::U32 => pod_read_unaligned::<u32>(&bytes[at as usize * 4..][..4]),
        };
        let ranges = lod.ranges.iter();
        Ok(Self {
            mesh,
            streams: streams.into_iter().collect::<Result<_, _>>()?,
            indices: ranges
                .map(|range| (range.first..range.first + range.count).map(index).collect())
                .collect(),
        })
    }

    /// `None` if the submesh has vanished at this level.
    fn primitive(
        &self,
        document: &mut Document,
        submesh: usize,
        uv_sets: u8,
        is_skinned: bool,
    ) -> Result<Option<Value>> {
        let (mesh, mut indices) = (self.mesh, self.indices[submesh].clone());
        let range = mesh.submeshes[submesh];
        match indices.iter().max() {
            None => return Ok(None),
            Some(&last) if last >= range.vertex_count => {
                return Err(FormatError::damaged("an index is out of range").into());
            }
            Some(_) => {}
        }
        let mut order = compact(&mut indices, range.vertex_count as usize);
        order.iter_mut().for_each(|vertex| *vertex += range.base_vertex);

        let frames = self
            .read(Stream::Surface, &order, |bytes| Frame::unpack(pod_read_unaligned(&bytes[..4])));
        let positions =
            self.read(Stream::Positions, &order, |bytes| mesh.position_grid.decode(bytes));
        let normals: Vec<_> = frames.iter().map(|frame| frame.normal).collect();
        let mut attributes = json!({
            "POSITION": document.accessor(&positions, VERTICES),
            "NORMAL": document.accessor(&normals, VERTICES),
        });
        if mesh.attributes.tangents {
            let tangents: Vec<_> = frames.iter().map(|frame| frame.tangent).collect();
            attributes["TANGENT"] = document.accessor(&tangents, VERTICES).into();
        }
        let places = [(Stream::Surface, 4), (Stream::Extra, 8)];
        for (set, (stream, offset)) in places.into_iter().enumerate().take(uv_sets.into()) {
            let uvs = if mesh.has(stream) {
                self.read(stream, &order, |bytes| mesh.uv_grids[set].decode(&bytes[offset..]))
            } else {
                vec![[0.0; 2]; order.len()]
            };
            attributes[format!("TEXCOORD_{set}")] = document.accessor(&uvs, VERTICES).into();
        }
        if mesh.attributes.colors {
            let colors = self.read(Stream::Extra, &order, |bytes| shares(&bytes[..8]));
            attributes["COLOR_0"] = document.accessor(&colors, VERTICES).into();
        }
        if is_skinned && mesh.has(Stream::Skin) {
            let joints = self
                .read(Stream::Skin, &order, |bytes| pod_read_unaligned::<[u16; 4]>(&bytes[..8]));
            let weights = self.read(Stream::Skin, &order, |bytes| shares(&bytes[8..]));
            attributes["JOINTS_0"] = document.accessor(&joints, VERTICES).into();
            attributes["WEIGHTS_0"] = document.accessor(&weights, VERTICES).into();
        }
        let targets: Vec<Value> =
            mesh.morph_targets.iter().map(|target| self.target(document, target, &order)).collect();
        let indices = match order.len() {
            ..=65535 => document.accessor(
                &indices.iter().map(|&index| [index as u16]).collect::<Vec<_>>(),
                Some(Target::Indices),
            ),
            _ => document.accessor(indices.as_chunks::<1>().0, Some(Target::Indices)),
        };
        Ok(Some(present(json!({"attributes": attributes, "indices": indices, "targets": targets}))))
    }

    fn target(&self, document: &mut Document, target: &MorphTarget, order: &[u32]) -> Value {
        let (deltas, _) = self.streams[Stream::Morphs as usize].as_chunks::<12>();
        let deltas = &deltas[target.first_delta as usize..][..target.vertex_count as usize];
        let mut write = |first: usize, scale: f32| {
            let offset = |&vertex: &u32| {
                let delta = deltas.get(vertex.wrapping_sub(target.first_vertex) as usize);
                let stored: [i16; 6] = delta.map_or([0; 6], |bytes| pod_read_unaligned(bytes));
                std::array::from_fn(|axis| f32::from(stored[first + axis]) / 32767.0 * scale)
            };
            document.accessor(&order.iter().map(offset).collect::<Vec<[f32; 3]>>(), VERTICES)
        };
        json!({"POSITION": write(0, target.position_scale), "NORMAL": write(3, MorphTarget::NORMAL_SCALE)})
    }

    fn read<T>(&self, stream: Stream, order: &[u32], decode: impl Fn(&[u8]) -> T) -> Vec<T> {
        let (bytes, stride) = (&self.streams[stream as usize], self.mesh.stride(stream));
        order.iter().map(|&vertex| decode(&bytes[vertex as usize * stride..][..stride])).collect()
    }
}

fn shares(bytes: &[u8]) -> [f32; 4] {
    pod_read_unaligned::<[u16; 4]>(bytes).map(|value| f32::from(value) / 65535.0)
}
