//! Turns a placement of a model into the meshes that it shows, each with its transform and its box.

use std::sync::Arc;

use glam::{Affine3A, Mat4, Quat, Vec3, Vec3A};
use lodestone_formats::{
    AssetId, Trs, mesh,
    model::{self, GroupLevel},
};

use super::{part::Part, records::Cullable};
use crate::{animation::Pose, render::frame::Bounds};

/// What the renderer remembers of a model's default scene.
pub(crate) struct KnownModel {
    pub(super) nodes: Vec<ShownNode>,
    lights: Vec<(usize, model::Light)>,
    rest: Pose,
    /// Where it takes its light from. That is the rest pose's box, so that it does not swing with the limbs.
    pub bounds: Bounds,
    /// How many instances one placement has.
    pub instance_count: usize,
}

/// A node that shows a mesh.
pub(crate) struct ShownNode {
    pub part: Arc<Part>,
    mesh: AssetId,
    index: usize,
    skin: Option<usize>,
    copies: Vec<Affine3A>,
    level: Option<GroupLevel>,
    casts_shadow: bool,
    at_rest: NodePose,
}

/// What a pose does to a node's mesh as a whole.
#[derive(Clone, Copy)]
struct NodePose {
    in_model: Affine3A,
    /// Under its morph targets and joints.
    bounds: Bounds,
    /// The most that a joint enlarges it.
    scale: f32,
    mirrored: bool,
}

/// One instance.
#[derive(Clone, Copy)]
pub(crate) struct PlacedMesh<'a> {
    pub(super) node: &'a ShownNode,
    /// The node's, or a lightmapped one in its place.
    pub part: &'a Arc<Part>,
    /// In the mesh's space, as it is posed.
    pub bounds: Bounds,
    /// Whether it has the shape that a bake has seen.
    is_rigid: bool,
    pub(super) pose: &'a Pose,
    /// From the mesh to the world, less the placement's origin.
    pub(super) transform: Affine3A,
    pub mirrored: bool,
    pub cullable: Cullable,
}

impl KnownModel {
    pub(super) fn new(model: &model::Model, nodes: Vec<ShownNode>, rest: Pose) -> Self {
        let scene = model.scene_nodes(0).filter(|(_, node)| !node.hidden);
        Self {
            lights: scene.filter_map(|(index, node)| Some((index, node.light?))).collect(),
            bounds: Bounds::new(model.bounds.min, model.bounds.max),
            instance_count: nodes.iter().map(|node| node.copies.len().max(1)).sum(),
            nodes,
            rest,
        }
    }

    /// Each light, with the matrix from it to the model.
    pub fn lights<'a>(
        &'a self,
        pose: Option<&'a Pose>,
    ) -> impl Iterator<Item = (&'a model::Light, Mat4)> {
        let pose = pose.unwrap_or(&self.rest);
        let shown = self.lights.iter().filter(|(node, _)| !pose.is_hidden(*node));
        shown.map(|(node, light)| (light, pose.matrices()[*node]))
    }

    /// Calls `each` with every instance of one placement. Those that are not finite are left out.
    pub fn place<'a>(
        &'a self,
        transform: &Affine3A,
        posed: Option<&'a Pose>,
        casts_shadow: bool,
        mut each: impl FnMut(PlacedMesh<'a>),
    ) {
        // The origin stays apart until the camera's position has been taken from it, so that a
        // node's small offset is not rounded to the precision of a far place.
        let origin = Vec3::from(transform.translation);
        let turned = Affine3A { translation: Vec3A::ZERO, ..*transform };
        let pose = posed.unwrap_or(&self.rest);
        for node in self.nodes.iter().filter(|node| !pose.is_hidden(node.index)) {
            let node_pose = posed.map_or(node.at_rest, |pose| node.posed(pose));
            let casts_shadow = casts_shadow && node.casts_shadow;
            let is_rigid = node.skin.is_none()
                && (!node.part.is_deformed()
                    || pose.weights(node.index) == self.rest.weights(node.index));
            let mut add = |transform: Affine3A| {
                let bounds = node_pose.bounds.transformed(&transform);
                let scale = largest_scale(&transform) * node_pose.scale;
                let mut cullable = Cullable::new(origin, &bounds, scale, casts_shadow);
                if let Some(level) = node.level {
                    let group = pose.matrices()[level.group as usize].w_axis.truncate();
                    let [near, far] = [level.near, level.far].map(|at| at * largest_scale(&turned));
                    cullable.show_within(turned.transform_point3(group), near..far);
                }
                let mirrored = (transform.matrix3.determinant() < 0.0) != node_pose.mirrored;
                if (bounds.centre + bounds.half + Vec3A::from(origin)).is_finite() {
                    let (part, bounds) = (&node.part, node_pose.bounds);
                    each(PlacedMesh {
                        node,
                        part,
                        bounds,
                        is_rigid,
                        pose,
                        transform,
                        mirrored,
                        cullable,
                    });
                }
            };
            let placed = turned * node_pose.in_model;
            if node.copies.is_empty() {
                add(placed);
            }
            node.copies.iter().for_each(|copy| add(placed * *copy));
        }
    }
}

impl<'a> PlacedMesh<'a> {
    /// The mesh, unless it is skinned or its morph weights have been changed.
    pub fn rigid_mesh(&self) -> Option<AssetId> {
        self.is_rigid.then_some(self.node.mesh)
    }

    /// From the mesh to the world.
    pub fn to_world(self) -> Affine3A {
        let translation = self.transform.translation + Vec3A::from(self.cullable.origin());
        Affine3A { translation, ..self.transform }
    }

    /// The same instance of another part, which may be only a piece of the mesh.
    pub fn showing(mut self, part: &'a Arc<Part>) -> Self {
        if !part.is_deformed() {
            self.cullable.set_bounds(&part.bounds.transformed(&self.transform));
        }
        Self { part, ..self }
    }
}

impl ShownNode {
    pub(super) fn new(model: &model::Model, index: usize, part: Arc<Part>, rest: &Pose) -> Self {
        let node = &model.nodes[index];
        let skin = node.mesh.as_ref().and_then(|shown| shown.skin);
        let copies = node.mesh.iter().flat_map(|shown| &shown.instances);
        let mesh = node.mesh.as_ref().map_or(0, |shown| shown.mesh as usize);
        let mut shown = Self {
            mesh: model.meshes[mesh].asset,
            index,
            skin: skin.filter(|_| part.vertices.skinned).map(|skin| skin as usize),
            copies: copies.map(affine).collect(),
            level: node.lod,
            casts_shadow: node.mesh.as_ref().is_some_and(|shown| !shown.no_shadows),
            at_rest: NodePose::rigid(part.bounds),
            part,
        };
        shown.at_rest = shown.posed(rest);
        shown
    }

    /// Its joints' matrices and its morph weights.
    pub(super) fn deformation<'a>(&self, pose: &'a Pose) -> (&'a [Mat4], &'a [f32]) {
        (self.skin.map_or(&[][..], |skin| pose.joint_matrices(skin)), pose.weights(self.index))
    }

    fn posed(&self, pose: &Pose) -> NodePose {
        let mut posed = NodePose::rigid(self.part.bounds);
        if self.part.is_deformed()
            && let Some(mesh) = self.part.mesh.upgrade()
        {
            let (joints, weights) = self.deformation(pose);
            posed = NodePose::deformed(mesh.descriptor(), joints, weights);
        }
        // Joints place a skinned mesh by themselves.
        if self.skin.is_none() {
            posed.in_model = Affine3A::from_mat4(pose.matrices()[self.index]);
        }
        posed
    }
}

impl NodePose {
    fn rigid(bounds: Bounds) -> Self {
        Self { in_model: Affine3A::IDENTITY, bounds, scale: 1.0, mirrored: false }
    }

    fn deformed(mesh: &mesh::Mesh, joints: &[Mat4], weights: &[f32]) -> Self {
        let morphed = |bounds| {
            let bounds = mesh.morphed_bounds(bounds, weights);
            Bounds::new(bounds.min, bounds.max)
        };
        let moving = joints.iter().zip(&mesh.joint_bounds);
        let moved = moving.filter(|(_, bounds)| !bounds.is_empty());
        let by_joint = moved.map(|(&joint, &bounds)| {
            let joint = Affine3A::from_mat4(joint);
            Self {
                scale: largest_scale(&joint),
                mirrored: joint.matrix3.determinant() < 0.0,
                ..Self::rigid(morphed(bounds).transformed(&joint))
            }
        });
        let together = by_joint.reduce(|all, next| Self {
            bounds: all.bounds.union(&next.bounds),
            scale: all.scale.max(next.scale),
            ..all
        });
        together.unwrap_or_else(|| Self::rigid(morphed(mesh.bounds)))
    }
}

fn affine(trs: &Trs) -> Affine3A {
    let rotation = Quat::from_array(trs.rotation);
    Affine3A::from_scale_rotation_translation(trs.scale.into(), rotation, trs.translation.into())
}

fn largest_scale(transform: &Affine3A) -> f32 {
    let matrix = transform.matrix3;
    let squares = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis.length_squared());
    Vec3::from(squares).max_element().sqrt()
}
