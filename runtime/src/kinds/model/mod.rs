//! Models.

mod derived;

use std::sync::Arc;

use glam::{Mat4, Vec3};
use lodestone_formats::{Aabb, AssetId, collision::Colliders, model};

use super::{CollisionMesh, LocalTransform, Material, Mesh};
use crate::{Asset, Handle, LoadContext, Result, UntypedHandle};

/// A tree of nodes, with handles to the meshes, materials and clips that it uses.
#[derive(Debug)]
pub struct Model {
    descriptor: model::Model,
    rest_transforms: Vec<Mat4>,
    /// Each of these three is sorted by id.
    meshes: Vec<Handle<Mesh>>,
    materials: Vec<Handle<Material>>,
    dependencies: Vec<UntypedHandle>,
    /// Those of a piece that was cut at run time, which are no asset.
    piece_colliders: Option<Arc<Colliders>>,
}

/// A mesh that a model shows, for a renderer of the game's own; see [`Model::parts`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelPart<'a> {
    /// The index of the node that shows it.
    pub node: usize,
    /// From the node's space to the model's, in the rest pose.
    pub transform: Mat4,
    /// The mesh.
    pub mesh: &'a Handle<Mesh>,
    /// The material of each submesh.
    pub materials: Vec<&'a Handle<Material>>,
    /// Its skin, morph weights and instances.
    pub shown: &'a model::NodeMesh,
}

/// Where a camera is and how finely it sees; see [`Model::want`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eye {
    position: Vec3,
    /// The pixels that a metre covers at a distance of one metre.
    focal_length: f32,
    /// Whether it covers them at any distance.
    is_orthographic: bool,
}

impl Eye {
    /// A camera whose vertical field of view of `fov_y` radians spans `height` pixels.
    pub fn new(position: Vec3, fov_y: f32, height: u32) -> Self {
        let focal_length = height as f32 / (2.0 * (fov_y / 2.0).tan());
        Self { position, focal_length, is_orthographic: false }
    }

    /// An orthographic camera whose picture of `height` pixels is `view_height` metres high.
    pub fn orthographic(view_height: f32, height: u32) -> Self {
        let focal_length = height as f32 / view_height;
        Self { position: Vec3::ZERO, focal_length, is_orthographic: true }
    }

    /// The pixels that a metre covers at the nearest point of a box under `transform`.
    fn pixels_per_metre(&self, bounds: Aabb, transform: Mat4) -> f32 {
        if self.is_orthographic {
            return self.focal_length;
        }
        let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
        let centre = transform.transform_point3((min + max) / 2.0);
        let half = transform.abs().transform_vector3((max - min) / 2.0);
        self.focal_length / ((self.position - centre).abs() - half).max(Vec3::ZERO).length()
    }
}

impl Model {
    /// The nodes, skins and bounds.
    pub fn descriptor(&self) -> &model::Model {
        &self.descriptor
    }

    /// A mesh that the descriptor names.
    pub fn mesh(&self, id: AssetId) -> Option<&Handle<Mesh>> {
        let found = self.meshes.binary_search_by_key(&id, |mesh| mesh.id());
        Some(&self.meshes[found.ok()?])
    }

    /// A material that the descriptor names.
    pub fn material(&self, id: AssetId) -> Option<&Handle<Material>> {
        let found = self.materials.binary_search_by_key(&id, |handle| handle.id());
        Some(&self.materials[found.ok()?])
    }

    /// Any asset that the model needs, such as a clip or its collision mesh.
    pub fn dependency<T: Asset>(&self, id: AssetId) -> Option<Handle<T>> {
        self.untyped_dependency(id)?.typed()
    }

    /// Its collision shapes, if it has any. This also serves a model that was derived at run time, whose
    /// descriptor may name no asset for them.
    pub fn colliders(&self) -> Option<Arc<Colliders>> {
        let Some(cooked) = self.descriptor.collision else {
            return self.piece_colliders.clone();
        };
        Some(self.dependency::<CollisionMesh>(cooked)?.get()?.colliders().clone())
    }

    /// The index of the first node with this name.
    pub fn find_node(&self, name: &str) -> Option<usize> {
        let mut nodes = self.descriptor.nodes.iter();
        nodes.position(|node| node.name == name)
    }

    /// For each node, the matrix from its space to the model's in the rest pose.
    pub fn rest_transforms(&self) -> &[Mat4] {
        &self.rest_transforms
    }

    /// The visible meshes of the default scene, with the finest level of each artist's LOD group.
    pub fn parts(&self) -> impl Iterator<Item = ModelPart<'_>> {
        let nodes = self.descriptor.scene_nodes(0);
        nodes
            .filter(|(_, node)| !node.hidden && node.lod.is_none_or(|lod| lod.level == 0))
            .filter_map(|(index, _)| self.part(index))
    }

    /// The mesh that one node shows, hidden or not.
    pub fn part(&self, node: usize) -> Option<ModelPart<'_>> {
        let descriptor = &self.descriptor;
        let shown = descriptor.nodes.get(node)?.mesh.as_ref()?;
        let material = |&number: &u32| self.material(descriptor.materials[number as usize].asset);
        Some(ModelPart {
            node,
            transform: self.rest_transforms[node],
            mesh: self.mesh(descriptor.meshes[shown.mesh as usize].asset)?,
            materials: shown.materials.iter().map(material).collect::<Option<_>>()?,
            shown,
        })
    }

    /// Tells the runtime that a renderer of the game's own draws the model here, so that its meshes
    /// and textures keep only the levels that `eye` needs. Call it each frame for each placement,
    /// whether or not that is in view: then a turn loads nothing.
    ///
    /// A mesh may then lack its fine LODs; see `GpuMesh::finest_lod`.
    pub fn want(&self, transform: Mat4, eye: Eye) {
        let scale = |matrix: Mat4| {
            let axes = [matrix.x_axis, matrix.y_axis, matrix.z_axis];
            Vec3::from(axes.map(|axis| axis.truncate().length())).max_element()
        };
        for part in (0..self.descriptor.nodes.len()).filter_map(|node| self.part(node)) {
            let Some(mesh) = part.mesh.get() else { continue };
            // Joints and instances may put a mesh anywhere within the model.
            let pixels_per_unit = if part.shown.skin.is_some() || !part.shown.instances.is_empty() {
                let metres = scale(transform) * mesh.descriptor().unit;
                metres * eye.pixels_per_metre(self.descriptor.bounds, transform)
            } else {
                let placed = transform * part.transform;
                scale(placed) * eye.pixels_per_metre(mesh.descriptor().bounds, placed)
            };
            mesh.want(pixels_per_unit);
            for (submesh, material) in part.materials.iter().enumerate() {
                if let Some(material) = material.get() {
                    material.want(&mesh, submesh, pixels_per_unit);
                }
            }
        }
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let descriptor = model::Model::from_blob(&cx.blob()?)?;
        Ok(Self {
            meshes: sorted_handles(cx, &descriptor.meshes)?,
            materials: sorted_handles(cx, &descriptor.materials)?,
            dependencies: cx.dependencies().collect(),
            rest_transforms: rest_transforms(&descriptor),
            piece_colliders: None,
            descriptor,
        })
    }

    /// A model that was derived from this one. It has no other parts than this one's, and `material`.
    pub(super) fn share(
        &self,
        descriptor: model::Model,
        material: Option<&Handle<Material>>,
        piece_colliders: Option<Arc<Colliders>>,
    ) -> Self {
        let other = |id: AssetId| material.filter(|material| material.id() == id);
        let meshes = sorted_ids(descriptor.meshes.iter().map(|part| part.asset));
        let materials = sorted_ids(descriptor.materials.iter().map(|part| part.asset));
        let all = sorted_ids(descriptor.parts().map(|(id, _)| id));
        let any = |id| self.untyped_dependency(id).or(other(id).map(|material| &**material));
        Self {
            meshes: meshes.filter_map(|id| self.mesh(id)).cloned().collect(),
            materials: materials
                .filter_map(|id| self.material(id).or(other(id)))
                .cloned()
                .collect(),
            dependencies: all.filter_map(any).cloned().collect(),
            rest_transforms: rest_transforms(&descriptor),
            piece_colliders,
            descriptor,
        }
    }

    /// The assets that it needs. A proxy's bake is among them.
    #[cfg(feature = "mesh-world")]
    pub(crate) fn dependencies(&self) -> &[UntypedHandle] {
        &self.dependencies
    }

    pub(super) fn untyped_dependency(&self, id: AssetId) -> Option<&UntypedHandle> {
        let found = self.dependencies.binary_search_by_key(&id, |handle| handle.id());
        Some(&self.dependencies[found.ok()?])
    }
}

fn rest_transforms(descriptor: &model::Model) -> Vec<Mat4> {
    let mut all: Vec<Mat4> = Vec::with_capacity(descriptor.nodes.len());
    for node in &descriptor.nodes {
        let parent = node.parent.map_or(Mat4::IDENTITY, |parent| all[parent as usize]);
        all.push(parent * LocalTransform::from(node.transform).matrix());
    }
    all
}

fn sorted_handles<T: Asset>(cx: &LoadContext<'_>, parts: &[model::Part]) -> Result<Vec<Handle<T>>> {
    sorted_ids(parts.iter().map(|part| part.asset)).map(|id| cx.dependency(id)).collect()
}

fn sorted_ids(ids: impl Iterator<Item = AssetId>) -> std::vec::IntoIter<AssetId> {
    let mut ids: Vec<AssetId> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter()
}
