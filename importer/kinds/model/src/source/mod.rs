//! The model as it is held in memory: what every reader produces, and every later stage works on.

mod check;
pub(crate) mod clip;
pub(crate) mod errors;
pub(crate) mod geometry;
pub(crate) mod material;
pub(crate) mod names;
pub(crate) mod physics;
pub(crate) mod transform;

use glam::{Mat4, Vec3};
use lodestone_formats::{
    Aabb,
    model::{ModelScene, Node, NodeMesh, Skin},
};

use self::{
    clip::SourceClip,
    geometry::Primitive,
    material::{MaterialDemands, SourceImage, SourceMaterial},
    physics::SourcePhysics,
    transform::matrix,
};

/// A model in metres with Y up. Nodes index `meshes`, `materials` and `skins`, parents first.
///
/// The names of morph targets stay with the mesh. A node has weights only if they differ from its mesh's.
#[derive(Default)]
pub(crate) struct SourceModel {
    pub nodes: Vec<Node>,
    /// The default one first.
    pub scenes: Vec<ModelScene>,
    pub meshes: Vec<SourceMesh>,
    pub materials: Vec<SourceMaterial>,
    pub images: Vec<SourceImage>,
    pub skins: Vec<Skin>,
    pub clips: Vec<SourceClip>,
    pub physics: SourcePhysics,
    pub extras: String,
}

/// A mesh. One without primitives is not cooked, and no node shows it.
#[derive(Default)]
pub(crate) struct SourceMesh {
    pub name: String,
    pub extras: String,
    /// Each has at least one triangle.
    pub primitives: Vec<Primitive>,
    /// The rest weight of each morph target.
    pub weights: Vec<f32>,
    /// The name of each morph target.
    pub target_names: Vec<String>,
}

impl SourceModel {
    /// Each node's matrix in the model, at rest.
    pub fn world_matrices(&self) -> Vec<Mat4> {
        let mut world: Vec<Mat4> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let parent = node.parent.map(|parent| world[parent as usize]);
            world.push(parent.unwrap_or(Mat4::IDENTITY) * matrix(&node.transform));
        }
        world
    }

    /// The nodes that show a mesh, with their indices.
    pub fn shown(&self) -> impl Iterator<Item = (usize, &NodeMesh)> {
        self.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.mesh.as_ref()?)))
    }

    /// The rest weights of the morph targets of what a node shows.
    pub fn weights<'a>(&'a self, shown: &'a NodeMesh) -> &'a [f32] {
        if shown.weights.is_empty() {
            &self.meshes[shown.mesh as usize].weights
        } else {
            &shown.weights
        }
    }

    /// For each node, whether it is one of `nodes` or lies above one.
    pub fn at_or_above(&self, nodes: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut marks = vec![false; self.nodes.len()];
        for node in nodes {
            marks[node] = true;
        }
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                marks[parent as usize] |= marks[index];
            }
        }
        marks
    }

    /// Removes the meshes from the chosen nodes, and empties each mesh that no other node shows.
    /// Returns whether any chosen node had one.
    pub fn remove_meshes(&mut self, is_chosen: impl Fn(usize) -> bool) -> bool {
        let mut only_chosen = vec![None; self.meshes.len()];
        let mut has_removed = false;
        for (index, node) in self.nodes.iter_mut().enumerate() {
            if let Some(shown) = &node.mesh {
                *only_chosen[shown.mesh as usize].get_or_insert(true) &= is_chosen(index);
            }
            has_removed |= node.mesh.take_if(|_| is_chosen(index)).is_some();
        }
        for (mesh, only_chosen) in self.meshes.iter_mut().zip(only_chosen) {
            if only_chosen == Some(true) {
                mesh.primitives.clear();
            }
        }
        has_removed
    }

    /// The vertices and the indices of every drawn copy of these meshes together.
    pub fn size_of_copies<'a>(&self, all: impl Iterator<Item = &'a NodeMesh>) -> (usize, usize) {
        let (mut vertices, mut indices) = (0usize, 0usize);
        for shown in all {
            let copies = shown.instances.len().max(1);
            for primitive in &self.meshes[shown.mesh as usize].primitives {
                vertices = vertices.saturating_add(primitive.vertices.len() * copies);
                indices = indices.saturating_add(primitive.indices.len() * copies);
            }
        }
        (vertices, indices)
    }

    /// For each primitive of each mesh, the sum of the `demands` of the materials that it is drawn with.
    pub fn demands_on_primitives(&self, demands: &[MaterialDemands]) -> Vec<Vec<MaterialDemands>> {
        let mut uses: Vec<Vec<MaterialDemands>> = self
            .meshes
            .iter()
            .map(|mesh| vec![MaterialDemands::default(); mesh.primitives.len()])
            .collect();
        for (_, shown) in self.shown() {
            for (all, &material) in uses[shown.mesh as usize].iter_mut().zip(&shown.materials) {
                all.add(&demands[material as usize]);
            }
        }
        uses
    }

    /// For each node, whether it is in `scene`.
    pub fn in_scene(&self, scene: &ModelScene) -> Vec<bool> {
        let mut inside = vec![false; self.nodes.len()];
        for &root in &scene.roots {
            inside[root as usize] = true;
        }
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(parent) = node.parent {
                inside[index] = inside[parent as usize];
            }
        }
        inside
    }

    /// The matrices that place a node's mesh in the model at rest: one for each joint if it is
    /// skinned, otherwise one for each instance.
    pub fn placements(&self, node: usize, shown: &NodeMesh, world: &[Mat4]) -> Vec<Mat4> {
        if let Some(skin) = shown.skin {
            let skin = &self.skins[skin as usize];
            let joints = skin.joints.iter().zip(&skin.inverse_binds);
            joints
                .map(|(&joint, bind)| world[joint as usize] * Mat4::from_cols_array_2d(bind))
                .collect()
        } else if shown.instances.is_empty() {
            vec![world[node]]
        } else {
            shown.instances.iter().map(|trs| world[node] * matrix(trs)).collect()
        }
    }

    /// The box around the default scene at rest.
    pub fn bounds(&self) -> Aabb {
        /// Up to this many vertices and morph offsets in all are measured one by one; the rest by
        /// their mesh's box.
        const EXACT_VERTICES: usize = 1 << 24;
        let (world, inside) = (self.world_matrices(), self.in_scene(&self.scenes[0]));
        let boxes: Vec<Aabb> = self.meshes.iter().map(SourceMesh::bounds).collect();
        let is_morphed = |weights: &[f32]| weights.iter().any(|&weight| weight != 0.0);
        let morphed: Vec<bool> = self.meshes.iter().map(|mesh| is_morphed(&mesh.weights)).collect();
        let (mut bounds, mut measured) = (Aabb::EMPTY, 0);
        for (node, shown) in self.shown().filter(|&(node, _)| inside[node]) {
            let placements = self.placements(node, shown, &world);
            let mesh = &self.meshes[shown.mesh as usize];
            for copy in copies(shown, &placements) {
                if measured > EXACT_VERTICES {
                    for matrix in copy {
                        let columns = matrix.to_cols_array_2d();
                        bounds = bounds.union(boxes[shown.mesh as usize].transformed(&columns));
                    }
                    continue;
                }
                for primitive in &mesh.primitives {
                    measured += primitive.vertices.len();
                    let mut weights = self.weights(shown);
                    if shown.weights.is_empty() && !morphed[shown.mesh as usize] {
                        weights = &[];
                    } else {
                        measured += primitive.morphs.iter().map(Vec::len).sum::<usize>();
                    }
                    let points = rest_positions(primitive, shown, weights, copy).map(Into::into);
                    bounds = bounds.union(Aabb::around(points));
                }
            }
        }
        bounds
    }
}

impl SourceMesh {
    pub fn bounds(&self) -> Aabb {
        Aabb::around(self.positions())
    }

    pub fn positions(&self) -> impl Iterator<Item = [f32; 3]> {
        self.primitives.iter().flat_map(|primitive| primitive.vertices.positions.iter().copied())
    }

    /// One more than the highest joint index; 0 if it is not skinned.
    pub fn joints_used(&self) -> usize {
        let primitives = self.primitives.iter();
        let influences = primitives.flat_map(|primitive| &primitive.vertices.influences);
        let joints = influences.flat_map(|influences| influences.joints);
        joints.max().map_or(0, |joint| usize::from(joint) + 1)
    }
}

/// Splits [`SourceModel::placements`] into the matrices of each drawn copy.
pub(crate) fn copies<'a>(
    shown: &NodeMesh,
    placements: &'a [Mat4],
) -> impl Iterator<Item = &'a [Mat4]> + use<'a> {
    placements.chunks(if shown.skin.is_some() { usize::MAX } else { 1 })
}

/// A primitive's vertices in the model at rest, for one of [`copies`]. Without `weights`, its morph
/// targets are left out.
pub(crate) fn rest_positions(
    primitive: &Primitive,
    shown: &NodeMesh,
    weights: &[f32],
    copy: &[Mat4],
) -> impl Iterator<Item = Vec3> {
    let positions = primitive.vertices.positions.iter().enumerate();
    positions.map(move |(vertex, &position)| {
        let mut position = Vec3::from(position);
        if !weights.is_empty() {
            for delta in primitive.deltas(vertex) {
                position += Vec3::from(delta.position) * weights[delta.target as usize];
            }
        }
        match shown.skin.and(primitive.vertices.influences.get(vertex)) {
            Some(influences) => influences
                .pairs()
                .map(|(joint, weight)| copy[joint].transform_point3(position) * weight)
                .sum(),
            None => copy[0].transform_point3(position),
        }
    })
}
