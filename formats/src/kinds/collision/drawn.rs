//! The colliders of a model that has none of its own: what it draws from close by.

use std::sync::Arc;

use bytemuck::pod_read_unaligned;
use glam::{Mat4, Vec3};

use super::{
    Colliders, Geometry, Shape, TriangleMesh,
    colliders::{matrix, rest_matrices},
};
use crate::{
    Aabb, AssetId, FormatError,
    mesh::{Decoded, IndexWidth, Mesh, Stream},
    model::Model,
};

/// A cooked mesh as a collider, for [`Colliders::of_drawn`]. Cloning shares the triangles.
#[derive(Clone, Debug)]
pub struct DrawnMesh {
    geometry: Arc<Geometry>,
    joint_bounds: Vec<Aabb>,
}

impl DrawnMesh {
    /// The finest level of `mesh`, from what [`Mesh::decode_level`] gave for level 0.
    pub fn new(mesh: &Mesh, decoded: &Decoded) -> Result<Self, FormatError> {
        let positions = &decoded.streams[Stream::Positions as usize];
        let positions = positions.chunks_exact(mesh.stride(Stream::Positions));
        let vertices: Vec<[f32; 3]> = positions.map(|at| mesh.position_grid.decode(at)).collect();
        let mut indices = Vec::new();
        for (submesh, range) in mesh.submeshes.iter().zip(&mesh.lods[0].ranges) {
            let stored = decoded.indices[0].chunks_exact(mesh.index_width.bytes());
            indices.extend(stored.skip(range.first as usize).take(range.count as usize).map(
                |at| {
                    submesh.base_vertex.saturating_add(match mesh.index_width {
                        IndexWidth::U16 => pod_read_unaligned::<u16>(at).into(),
                        IndexWidth::U32 => pod_read_unaligned(at),
                    })
                },
            ));
        }
        let geometry = Geometry::Mesh(TriangleMesh::new(vertices, indices.as_chunks().0)?).into();
        Ok(Self { geometry, joint_bounds: mesh.joint_bounds.clone() })
    }
}

impl Colliders {
    /// What a model without colliders collides by: a mesh shape for each mesh that it shows at full
    /// detail. A skinned mesh is a box on each of its joints, so that it follows a pose.
    ///
    /// `read` is called once for each mesh that is shown.
    pub fn of_drawn<E>(
        model: &Model,
        mut read: impl FnMut(AssetId) -> Result<DrawnMesh, E>,
    ) -> Result<Self, E> {
        let (rest, mut shapes) = (rest_matrices(model), Vec::new());
        let mut add = |node: usize, geometry: Arc<Geometry>, in_node: Mat4| {
            let shape = Shape {
                node: Some(node as u32),
                node_name: model.nodes[node].name.clone(),
                in_node: in_node.to_cols_array_2d(),
                in_model: (rest[node] * in_node).to_cols_array_2d(),
                ..Shape::new(geometry)
            };
            shapes
                .extend((shape.geometry.is_valid() && shape.bounds().is_finite()).then_some(shape));
        };
        let mut meshes: Vec<Option<DrawnMesh>> = vec![None; model.meshes.len()];
        for (index, node) in model.scene_nodes(0) {
            let is_drawn = !node.hidden && node.lod.is_none_or(|lod| lod.level == 0);
            let Some(shown) = node.mesh.as_ref().filter(|_| is_drawn) else { continue };
            let mesh = match &mut meshes[shown.mesh as usize] {
                Some(mesh) => mesh,
                none => none.insert(read(model.meshes[shown.mesh as usize].asset)?),
            };
            if let Some(skin) = shown.skin.map(|skin| &model.skins[skin as usize]) {
                let joints = skin.joints.iter().zip(&skin.inverse_binds).zip(&mesh.joint_bounds);
                for ((&joint, bind), bounds) in joints.filter(|(_, bounds)| !bounds.is_empty()) {
                    let half = Vec3::from(bounds.size()) / 2.0;
                    let centre = Mat4::from_translation(Vec3::from(bounds.min) + half);
                    let half_size = half.max(Vec3::splat(half.max_element() * 1e-3)).into();
                    let in_joint = Mat4::from_cols_array_2d(bind) * centre;
                    add(joint as usize, Geometry::Box { half_size }.into(), in_joint);
                }
            } else if shown.instances.is_empty() {
                add(index, mesh.geometry.clone(), Mat4::IDENTITY);
            } else {
                for instance in &shown.instances {
                    add(index, mesh.geometry.clone(), matrix(instance));
                }
            }
        }
        Ok(Self::new(shapes, Vec::new()))
    }
}
