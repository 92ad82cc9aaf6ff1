//! Models.

use glam::Mat4;
use lodestone_formats::{AssetId, model};

use super::{LocalTransform, Material, Mesh};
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
        let found = self.dependencies.binary_search_by_key(&id, |handle| handle.id());
        self.dependencies[found.ok()?].typed()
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

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let descriptor = model::Model::from_blob(&cx.blob()?)?;
        let mut rest_transforms: Vec<Mat4> = Vec::with_capacity(descriptor.nodes.len());
        for node in &descriptor.nodes {
            let parent = node.parent.map(|parent| rest_transforms[parent as usize]);
            rest_transforms.push(
                parent.unwrap_or(Mat4::IDENTITY) * LocalTransform::from(node.transform).matrix(),
            );
        }
        Ok(Self {
            meshes: sorted_handles(cx, &descriptor.meshes)?,
            materials: sorted_handles(cx, &descriptor.materials)?,
            dependencies: cx.dependencies().collect(),
            rest_transforms,
            descriptor,
        })
    }
}

fn sorted_handles<T: Asset>(cx: &LoadContext<'_>, parts: &[model::Part]) -> Result<Vec<Handle<T>>> {
    let mut ids: Vec<AssetId> = parts.iter().map(|part| part.asset).collect();
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter().map(|id| cx.dependency(id)).collect()
}
