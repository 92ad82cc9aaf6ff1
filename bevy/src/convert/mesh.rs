//! Meshes as Bevy's, which have one material and one level of detail each.

use std::{cell::OnceCell, collections::HashMap, hash::BuildHasher, ops::Range};

use bevy::{
    asset::RenderAssetUsages,
    math::bounding::Aabb3d,
    mesh::{
        Indices, PrimitiveTopology, VertexAttributeValues,
        morph::{MAX_MORPH_WEIGHTS, MorphAttributes},
        skinning::{JointIndex, SkinnedMeshBounds},
    },
    platform::hash::FixedHasher,
    prelude::*,
};
use bytemuck::pod_read_unaligned;
use lodestone_runtime::{
    AssetInfo, Result,
    formats::{
        FormatError,
        collision::Colliders,
        mesh::{self, Decoded, Frame, IndexWidth, MorphTarget, Stream},
        model::NodeMesh,
    },
};

use super::{
    load::{Load, named, refusal},
    uvs::UvChannels,
};
use crate::shared_meshes::MeshKey;

/// A cooked mesh with its streams decoded.
struct Source {
    cooked: mesh::Mesh,
    decoded: Decoded,
    /// Of every vertex. The levels share their vertices, and these are slow to unpack.
    frames: OnceCell<Vec<Frame>>,
}

/// What a node spawns to show a mesh.
pub(super) struct Pieces {
    pub cooked: mesh::Mesh,
    /// For each level and each submesh, its mesh, unless it has no triangles there.
    pub levels: Vec<Vec<Option<Handle<Mesh>>>>,
}

/// Finds or makes the mesh of each submesh at each level. Bevy needs a mesh to have joints exactly if
/// its entity has a skin. `channels` has those of each of the model's materials that changes a mesh.
pub(super) fn pieces(
    load: &Load<'_, '_>,
    info: &AssetInfo,
    shown: &NodeMesh,
    channels: &HashMap<u32, UvChannels>,
) -> Result<Pieces> {
    let (has_skin, target_names) = (shown.skin.is_some(), &shown.target_names);
    let (source, mut levels) = (Source::read(load, info)?, Vec::new());
    for (lod, level) in source.cooked.lods.iter().enumerate() {
        let piece = |(submesh, range): (usize, &mesh::IndexRange)| {
            let changed = shown.materials.get(submesh).and_then(|number| channels.get(number));
            let variant = FixedHasher.hash_one((has_skin, target_names, changed));
            let make = || {
                let mesh = source.convert(lod, submesh..submesh + 1, has_skin, target_names);
                let mut mesh = mesh.map_err(|error| named(&info.name, &error.into()))?;
                if let Some(channels) = changed {
                    channels.write_second(&mut mesh);
                }
                Ok(mesh)
            };
            let key = MeshKey { blob: info.hash, submesh, lod, variant };
            (range.count > 0).then(|| load.environment.meshes.get_or_make(key, make)).transpose()
        };
        levels.push(level.ranges.iter().enumerate().map(piece).collect::<Result<_>>()?);
    }
    Ok(Pieces { cooked: source.cooked, levels })
}

/// The pieces of a mesh that a bake draws in place of a model's.
pub(super) fn lightmapped(load: &Load<'_, '_>, info: &AssetInfo) -> Result<Pieces> {
    pieces(load, info, &NodeMesh::default(), &HashMap::new())
}

/// All submeshes as one mesh, at full detail.
pub(super) fn whole(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<Mesh> {
    let source = Source::read(load, info)?;
    let mesh = source.convert(0, 0..source.cooked.submeshes.len(), true, &[]);
    mesh.map_err(|error| named(&info.name, &error.into()))
}

/// A collision mesh as positions and indices, which is what physics crates make colliders of.
pub(super) fn collision(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<Mesh> {
    load.read(info, |blob| {
        let (points, corners) = Colliders::from_blob(blob)?.surface().unwrap_or_default();
        let positions = points.into_owned();
        Ok(triangles(Indices::U32(corners.into_owned().into_flattened()))
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions))
    })
}

fn triangles(indices: Indices) -> Mesh {
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
        .with_inserted_indices(indices)
}

impl Source {
    fn read(load: &Load<'_, '_>, info: &AssetInfo) -> Result<Self> {
        let source = load.read(info, |blob| {
            let cooked = mesh::Mesh::from_blob(blob)?;
            let stored = cooked.level_span(0);
            let decoded = cooked.decode_level(0, blob.share(stored)?)?;
            Ok(Self { cooked, decoded, frames: OnceCell::new() })
        })?;
        load.environment.check_is_current(info)?;
        let targets = source.cooked.morph_targets.len();
        if targets > MAX_MORPH_WEIGHTS {
            let why = format!("it has {targets} morph targets, and Bevy takes {MAX_MORPH_WEIGHTS}");
            return Err(refusal(&info.name, why + "; split the mesh"));
        }
        Ok(source)
    }

    fn convert(
        &self,
        lod: usize,
        submeshes: Range<usize>,
        has_skin: bool,
        target_names: &[String],
    ) -> Result<Mesh, FormatError> {
        // A coarse level uses only the start of its submesh's vertices, so the rest are left out.
        let indices = self.indices(lod, submeshes)?;
        let (low, high) = (indices.iter().min(), indices.iter().max());
        let (&first, &last) =
            low.zip(high).ok_or(FormatError::damaged("a mesh has no triangles"))?;
        let indices = indices.iter().map(|index| index - first);
        let mut mesh = triangles(if last - first < u16::MAX.into() {
            Indices::U16(indices.map(|index| index as u16).collect())
        } else {
            Indices::U32(indices.collect())
        });
        let vertices = first as usize..last as usize + 1;
        self.add_surface(&mut mesh, &vertices);
        if has_skin && self.cooked.has(Stream::Skin) {
            self.add_skin(&mut mesh, &vertices);
        }
        if !self.cooked.morph_targets.is_empty() {
            mesh.set_morph_targets(self.morph_deltas(&vertices));
            if target_names.len() == self.cooked.morph_targets.len() {
                mesh.set_morph_target_names(target_names.to_vec());
            }
        }
        Ok(mesh)
    }

    /// The indices of some submeshes, counted from the mesh's first vertex.
    fn indices(&self, lod: usize, submeshes: Range<usize>) -> Result<Vec<u32>, FormatError> {
        let (width, mut indices) = (self.cooked.index_width, Vec::new());
        for number in submeshes {
            let (submesh, range) =
                (self.cooked.submeshes[number], self.cooked.lods[lod].ranges[number]);
            let stored = self.decoded.indices[lod].chunks_exact(width.bytes());
            for bytes in stored.skip(range.first as usize).take(range.count as usize) {
                let index = match width {
                    IndexWidth::U16 => pod_read_unaligned::<u16>(bytes).into(),
                    IndexWidth::U32 => pod_read_unaligned::<u32>(bytes),
                };
                if index >= submesh.vertex_count {
                    return Err(FormatError::damaged("an index is out of range"));
                }
                indices.push(submesh.base_vertex + index);
            }
        }
        Ok(indices)
    }

    /// What `read` makes of each vertex's bytes in `stream`.
    fn column<T>(
        &self,
        stream: Stream,
        vertices: &Range<usize>,
        read: impl Fn(&[u8]) -> T,
    ) -> Vec<T> {
        let stride = self.cooked.stride(stream);
        let bytes = &self.decoded.streams[stream as usize];
        bytes[vertices.start * stride..vertices.end * stride]
            .chunks_exact(stride)
            .map(read)
            .collect()
    }

    fn add_surface(&self, mesh: &mut Mesh, vertices: &Range<usize>) {
        let mesh::Mesh { position_grid, uv_grids, attributes, .. } = &self.cooked;
        let positions =
            self.column(Stream::Positions, vertices, |bytes| position_grid.decode(bytes));
        mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, positions);
        let frame = |bytes: &[u8]| Frame::unpack(pod_read_unaligned(&bytes[..4]));
        let all = 0..self.cooked.vertex_count as usize;
        let frames = &self.frames.get_or_init(|| self.column(Stream::Surface, &all, frame))
            [vertices.clone()];
        let normals: Vec<_> = frames.iter().map(|frame| frame.normal).collect();
        mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, normals);
        if attributes.tangents {
            let tangents: Vec<_> = frames.iter().map(|frame| frame.tangent).collect();
            mesh.insert_attribute(Mesh::ATTRIBUTE_TANGENT, tangents);
        }
        let is_lightmapped = self.cooked.lightmap_size.is_some();
        if attributes.uv_sets > 0 || is_lightmapped {
            let uvs =
                self.column(Stream::Surface, vertices, |bytes| uv_grids[0].decode(&bytes[4..]));
            mesh.insert_attribute(Mesh::ATTRIBUTE_UV_0, uvs);
        }
        if is_lightmapped {
            let uv = |bytes: &[u8]| {
                let stored: [u16; 2] = pod_read_unaligned(&bytes[bytes.len() - 4..]);
                stored.map(|unorm| f32::from(unorm) / 65535.0)
            };
            mesh.insert_attribute(Mesh::ATTRIBUTE_UV_1, self.column(Stream::Surface, vertices, uv));
        } else if attributes.uv_sets > 1 {
            let uvs = self.column(Stream::Extra, vertices, |bytes| uv_grids[1].decode(&bytes[8..]));
            mesh.insert_attribute(Mesh::ATTRIBUTE_UV_1, uvs);
        }
        if attributes.colors {
            mesh.insert_attribute(
                Mesh::ATTRIBUTE_COLOR,
                self.column(Stream::Extra, vertices, unorms),
            );
        }
    }

    fn add_skin(&self, mesh: &mut Mesh, vertices: &Range<usize>) {
        let joints = self.column(Stream::Skin, vertices, |bytes| pod_read_unaligned(&bytes[..8]));
        mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, VertexAttributeValues::Uint16x4(joints));
        let weights = self.column(Stream::Skin, vertices, |bytes| unorms(&bytes[8..]));
        mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, weights);

        // Every piece gets the whole mesh's bounds, so that all change level at the same distance.
        let mut bounds = SkinnedMeshBounds::default();
        let ones = [1.0; MAX_MORPH_WEIGHTS];
        for (joint, &around) in (0..=u16::MAX).zip(&self.cooked.joint_bounds) {
            if !around.is_empty() {
                let around = self.cooked.morphed_bounds(around, &ones);
                bounds.aabbs.push(Aabb3d { min: around.min.into(), max: around.max.into() }.into());
                bounds.aabb_index_to_joint_index.push(JointIndex(joint));
            }
        }
        mesh.set_skinned_mesh_bounds(Some(bounds));
    }

    /// A delta for each vertex, one target after the other.
    fn morph_deltas(&self, vertices: &Range<usize>) -> Vec<MorphAttributes> {
        let stream = &self.decoded.streams[Stream::Morphs as usize];
        let delta = |target: &MorphTarget, vertex: usize| {
            let number = vertex.checked_sub(target.first_vertex as usize)?;
            let number = (number < target.vertex_count as usize).then_some(number)?;
            let bytes = &stream[(target.first_delta as usize + number) * 12..][..12];
            let [position, normal] = pod_read_unaligned::<[[i16; 3]; 2]>(bytes)
                .map(|snorms| Vec3::from(snorms.map(|snorm| f32::from(snorm) / 32767.0)));
            let (position, normal) =
                (position * target.position_scale, normal * MorphTarget::NORMAL_SCALE);
            Some(MorphAttributes::new(position, normal, Vec3::ZERO))
        };
        let pairs = self.cooked.morph_targets.iter();
        let pairs = pairs.flat_map(|target| vertices.clone().map(move |vertex| (target, vertex)));
        pairs.map(|(target, vertex)| delta(target, vertex).unwrap_or_default()).collect()
    }
}

fn unorms(bytes: &[u8]) -> [f32; 4] {
    pod_read_unaligned::<[u16; 4]>(&bytes[..8]).map(|unorm| f32::from(unorm) / 65535.0)
}
