//! Where a model's nodes are, and the weights of its morph targets.

use std::sync::Arc;

use glam::Mat4;
use lodestone_formats::{Aabb, mesh::Mesh, model::Model};

use super::{LocalTransform, rig::Rig};

/// One placed copy of a model, posed.
///
/// Change it by sampling clips, blending or setting local transforms. Then call [`Pose::update`] once,
/// before reading matrices or drawing. Nodes and skins are numbered as in the model's descriptor.
#[derive(Clone, Debug)]
pub struct Pose {
    rig: Arc<Rig>,
    locals: Vec<LocalTransform>,
    weights: Vec<f32>,
    matrices: Vec<Mat4>,
    joint_matrices: Vec<Mat4>,
    /// Nodes that the game has hidden; usually none.
    hidden: Vec<usize>,
}

impl Pose {
    /// The rest pose of `model`. Cloning a pose is cheaper than making another.
    pub fn new(model: &Model) -> Self {
        let rig = Rig::new(model);
        let mut pose = Self {
            locals: rig.rest.clone(),
            weights: rig.rest_weights.clone(),
            matrices: vec![Mat4::IDENTITY; rig.rest.len()],
            joint_matrices: vec![Mat4::IDENTITY; rig.joints.len()],
            hidden: Vec::new(),
            rig: Arc::new(rig),
        };
        pose.update();
        pose
    }

    /// Whether the pose has the nodes and skins of `model`. After a hot reload it may not.
    pub fn fits(&self, model: &Model) -> bool {
        let joint_counts = model.skins.iter().map(|skin| skin.joints.len());
        self.locals.len() == model.nodes.len()
            && joint_counts.eq(self.rig.skins.iter().map(|joints| joints.len()))
    }

    /// Goes back to the rest pose.
    pub fn reset(&mut self) {
        self.locals.copy_from_slice(&self.rig.rest);
        self.weights.copy_from_slice(&self.rig.rest_weights);
    }

    /// The node called `name`. A namespace such as `mixamorig:` may be left out or differ.
    pub fn node(&self, name: &str) -> Option<usize> {
        self.rig.names.find(name)
    }

    /// The matrix from the bone called `name` to the model, for attaching things to it.
    pub fn bone(&self, name: &str) -> Option<Mat4> {
        self.node(name).map(|node| self.matrices[node])
    }

    /// Each node's place relative to its parent.
    pub fn locals(&self) -> &[LocalTransform] {
        &self.locals
    }

    /// The same, to be changed: to turn a head, say.
    pub fn locals_mut(&mut self) -> &mut [LocalTransform] {
        &mut self.locals
    }

    /// The weights of a node's morph targets; none if it has no such targets.
    pub fn weights(&self, node: usize) -> &[f32] {
        &self.weights[self.rig.weights.get(node).cloned().unwrap_or_default()]
    }

    /// The same, to be changed.
    pub fn weights_mut(&mut self, node: usize) -> &mut [f32] {
        &mut self.weights[self.rig.weights.get(node).cloned().unwrap_or_default()]
    }

    /// Hides the meshes and lights of a node and of those below it, or shows them again. Sampling,
    /// blending and [`Pose::reset`] leave this alone.
    pub fn set_hidden(&mut self, node: usize, hidden: bool) {
        self.hidden.retain(|&other| other != node);
        self.hidden.extend(hidden.then_some(node));
    }

    /// Whether [`Pose::set_hidden`] has hidden the node or one above it.
    pub fn is_hidden(&self, node: usize) -> bool {
        !self.hidden.is_empty() && self.ancestry(node).any(|above| self.hidden.contains(&above))
    }

    /// The node, its parent, and so on.
    fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        let parent = |&node: &usize| Some((*self.rig.parents.get(node)?)? as usize);
        std::iter::successors(Some(node), parent)
    }

    /// Moves `share` of the way to `other`, a pose of the same model.
    pub fn blend(&mut self, other: &Self, share: f32) {
        for node in 0..self.locals.len() {
            self.blend_node(other, share, node);
        }
    }

    /// Like [`Pose::blend`], for the node `root` and those below it: an upper body, say.
    pub fn blend_branch(&mut self, other: &Self, share: f32, root: usize) {
        for node in root..self.locals.len() {
            if self.ancestry(node).find(|&above| above <= root) == Some(root) {
                self.blend_node(other, share, node);
            }
        }
    }

    fn blend_node(&mut self, other: &Self, share: f32, node: usize) {
        if let Some(target) = other.locals.get(node) {
            self.locals[node] = self.locals[node].mix(target, share);
        }
        for (weight, target) in self.weights_mut(node).iter_mut().zip(other.weights(node)) {
            *weight += (target - *weight) * share;
        }
    }

    /// Computes the matrices from the local transforms.
    pub fn update(&mut self) {
        for (node, (local, parent)) in self.locals.iter().zip(&self.rig.parents).enumerate() {
            self.matrices[node] = match *parent {
                Some(parent) => self.matrices[parent as usize] * local.matrix(),
                None => local.matrix(),
            };
        }
        for (matrix, &(node, bind)) in self.joint_matrices.iter_mut().zip(&self.rig.joints) {
            *matrix = self.matrices[node] * bind;
        }
    }

    /// For each node, the matrix from its space to the model's.
    pub fn matrices(&self) -> &[Mat4] {
        &self.matrices
    }

    /// For each joint of a skin, the matrix from the mesh's space to the model's.
    pub fn joint_matrices(&self, skin: usize) -> &[Mat4] {
        &self.joint_matrices[self.rig.skins.get(skin).cloned().unwrap_or_default()]
    }

    /// A box in the model's space that holds `mesh` as `node` shows it in this pose, with its skin,
    /// morph targets and instances. Cull by this, not by the mesh's own bounds.
    pub fn mesh_bounds(&self, model: &Model, node: usize, mesh: &Mesh) -> Aabb {
        let place = |(bounds, matrix): (&Aabb, Mat4)| {
            mesh.morphed_bounds(*bounds, self.weights(node)).transformed(&matrix.to_cols_array_2d())
        };
        // A skinned vertex is a weighted mean of points in its joints' boxes.
        let joints = if self.skin(model, node).is_some() { &mesh.joint_bounds[..] } else { &[] };
        let boxes =
            joints.iter().chain(std::iter::repeat(&mesh.bounds).take_while(|_| joints.is_empty()));
        boxes.zip(self.placements(model, node)).map(place).fold(Aabb::EMPTY, Aabb::union)
    }

    /// The most that this pose enlarges any part of a node's mesh. Multiply a level of detail's error
    /// by it.
    pub fn lod_scale(&self, model: &Model, node: usize) -> f32 {
        let axes = self
            .placements(model, node)
            .flat_map(|matrix| [matrix.x_axis, matrix.y_axis, matrix.z_axis]);
        axes.map(|axis| axis.truncate().length_squared()).fold(0.0, f32::max).sqrt()
    }

    fn skin(&self, model: &Model, node: usize) -> Option<usize> {
        Some(model.nodes.get(node)?.mesh.as_ref()?.skin? as usize)
    }

    /// The matrices that place a node's mesh: its joints', its instances' or its own.
    fn placements(&self, model: &Model, node: usize) -> impl Iterator<Item = Mat4> {
        let skin = self.skin(model, node);
        let joints = skin.map_or(&[][..], |skin| self.joint_matrices(skin));
        let own = self.matrices.get(node).copied().filter(|_| skin.is_none());
        let shown = model.nodes.get(node).and_then(|node| node.mesh.as_ref());
        let instances = shown.map_or(&[][..], |shown| &shown.instances);
        let instanced =
            instances.iter().filter_map(move |&at| Some(own? * LocalTransform::from(at).matrix()));
        joints.iter().copied().chain(instanced).chain(own.filter(|_| instances.is_empty()))
    }
}
