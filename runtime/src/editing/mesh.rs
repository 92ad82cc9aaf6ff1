//! A mesh as plain arrays.

use std::collections::HashMap;

use glam::{Vec2, Vec3, Vec4};
use lodestone_formats::{
    Aabb, Blob, Bytes, Kind,
    mesh::{self, IndexRange, IndexWidth, Lod, MorphTarget, Stream, Submesh},
};

use super::{Editable, vertices};
use crate::{Error, Mesh, Result};

/// The vertices and triangles of a mesh at full detail.
///
/// Each attribute has a value for every position, or is empty.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EditableMesh {
    /// In the mesh's own space.
    pub positions: Vec<Vec3>,
    /// Without them, those of [`EditableMesh::update_normals`] are stored.
    pub normals: Vec<Vec3>,
    /// With the bitangent's sign in `w`. Without them, a normal map goes by the UVs.
    pub tangents: Vec<Vec4>,
    /// Both UV sets.
    pub uvs: [Vec<Vec2>; 2],
    /// Linear, from 0 to 1.
    pub colors: Vec<Vec4>,
    /// Four joints of the model's skin, each with its weight.
    pub skin: Vec<[(u16, f32); 4]>,
    /// The counter-clockwise triangles of each submesh. A model gives each submesh its material.
    pub submeshes: Vec<Vec<[u32; 3]>>,
    /// Morph targets are kept as they were cooked. They go by the vertices' numbers.
    morph_targets: Vec<MorphTarget>,
    morph_deltas: Bytes,
    /// The lightmap's size and its stored UVs, which are kept while the number of vertices is.
    pub(super) lightmap: Option<([u32; 2], Vec<u32>)>,
}

impl EditableMesh {
    /// A mesh with one submesh.
    pub fn new(positions: Vec<Vec3>, triangles: Vec<[u32; 3]>) -> Self {
        Self { positions, submeshes: vec![triangles], ..Self::default() }
    }

    /// Takes the normals from the triangles; call it after moving vertices. Vertices that have
    /// one position and one normal go on sharing it, so hard edges stay hard and UV seams smooth.
    pub fn update_normals(&mut self) {
        self.normals = self.normals_of_triangles();
    }

    fn normals_of_triangles(&self) -> Vec<Vec3> {
        let mut firsts = HashMap::new();
        let first_alike = |(vertex, position): (usize, &Vec3)| match self.normals.get(vertex) {
            Some(normal) => {
                let key = [position, normal].map(|vector| vector.to_array().map(f32::to_bits));
                *firsts.entry(key).or_insert(vertex)
            }
            None => vertex,
        };
        let shared: Vec<usize> = self.positions.iter().enumerate().map(first_alike).collect();

        // A face counts by its angle at the vertex, so it does not matter how a polygon was split.
        let mut sums = vec![Vec3::ZERO; shared.len()];
        for triangle in self.submeshes.iter().flatten() {
            let corners = triangle.map(|vertex| self.positions.get(vertex as usize).copied());
            let [Some(a), Some(b), Some(c)] = corners else { continue };
            let Some(normal) = (b - a).cross(c - a).try_normalize() else { continue };
            for (vertex, [at, next, last]) in triangle.iter().zip([[a, b, c], [b, c, a], [c, a, b]])
            {
                sums[shared[*vertex as usize]] += normal * (next - at).angle_between(last - at);
            }
        }
        shared.iter().map(|&first| sums[first].normalize_or(Vec3::Y)).collect()
    }

    fn check(&self) -> Result<()> {
        let count = self.positions.len();
        let lens = [
            ("normals", self.normals.len()),
            ("tangents", self.tangents.len()),
            ("uvs[0]", self.uvs[0].len()),
            ("uvs[1]", self.uvs[1].len()),
            ("colors", self.colors.len()),
            ("skin", self.skin.len()),
        ];
        let largest = self.submeshes.iter().flatten().flatten().max();
        let morphed = self.morph_targets.iter().map(|one| one.first_vertex + one.vertex_count);
        let problem = if let Some((name, len)) =
            lens.iter().find(|(_, len)| ![0, count].contains(len))
        {
            format!(
                "`{name}` has {len} values for {count} positions; give it one for each, or none"
            )
        } else if let Some(vertex) = self.positions.iter().position(|place| !place.is_finite()) {
            format!("the position of vertex {vertex} is not finite")
        } else if let Some(index) = largest.filter(|&&index| index as usize >= count) {
            format!("a triangle has vertex {index}, and there are {count} positions")
        } else if largest.is_none() {
            "it has no triangle".into()
        } else if morphed.max().is_some_and(|end| end as usize > count) {
            "its morph targets move vertices that are gone; take out only their triangles".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }

    /// The box around the vertices that each joint moves.
    fn joint_bounds(&self) -> Vec<Aabb> {
        let mut all = Vec::new();
        for (position, influences) in self.positions.iter().zip(&self.skin) {
            for (joint, _) in
                vertices::normalized(*influences).iter().filter(|(_, weight)| *weight > 0)
            {
                let joint = usize::from(*joint);
                all.resize(all.len().max(joint + 1), Aabb::EMPTY);
                all[joint] = all[joint].with(position.to_array());
            }
        }
        all
    }
}

impl Editable for EditableMesh {
    const KIND: Kind = Kind::MESH;
    type Asset = Mesh;

    fn from_blob(blob: Bytes) -> Result<Self> {
        let blob = Blob::parse(blob)?;
        let cooked = mesh::Mesh::from_blob(&blob)?;
        let decoded = cooked.decode_level(0, blob.share(cooked.level_span(0))?)?;
        let mut mesh = Self {
            morph_targets: cooked.morph_targets.clone(),
            morph_deltas: decoded.streams[Stream::Morphs as usize].clone(),
            ..Self::default()
        };
        vertices::unpack(&cooked, &decoded.streams, &mut mesh);

        let width = cooked.index_width.bytes();
        for (range, base) in cooked.lods[0].ranges.iter().zip(&decoded.base_vertices) {
            let index = |nth: u32| {
                let mut bytes = [0; 4];
                let start = (range.first + nth) as usize * width;
                bytes[..width].copy_from_slice(&decoded.indices[0][start..][..width]);
                base.saturating_add(u32::from_le_bytes(bytes))
            };
            let triangles =
                (0..range.count).step_by(3).map(|nth| [nth, nth + 1, nth + 2].map(index));
            mesh.submeshes.push(triangles.collect());
        }
        Ok(mesh)
    }

    fn to_blob(&self) -> Result<Vec<u8>> {
        self.check()?;
        let count = u32::try_from(self.positions.len()).unwrap_or(u32::MAX);
        let mut mesh = mesh::Mesh::default();
        (mesh.vertex_count, mesh.unit) = (count, 1.0);
        mesh.bounds = Aabb::around(self.positions.iter().map(Vec3::to_array));
        mesh.joint_bounds = self.joint_bounds();
        mesh.morph_targets.clone_from(&self.morph_targets);
        if count > u16::MAX.into() {
            mesh.index_width = IndexWidth::U32;
        }

        // Every submesh may use every vertex.
        let (mut lod, mut indices) = (Lod::default(), Vec::new());
        for triangles in &self.submeshes {
            let first = indices.len() as u32;
            indices.extend(triangles.as_flattened());
            lod.ranges.push(IndexRange { first, count: indices.len() as u32 - first });
            mesh.submeshes.push(Submesh::new(0, count));
        }
        lod.index_count = indices.len() as u32;
        mesh.lods = vec![lod];

        let computed = self.normals.is_empty().then(|| self.normals_of_triangles());
        let mut streams =
            vertices::pack(self, computed.as_ref().unwrap_or(&self.normals), &mut mesh);
        streams[Stream::Morphs as usize] =
            self.morph_deltas.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Ok(mesh.write(streams, vec![indices])?)
    }
}
