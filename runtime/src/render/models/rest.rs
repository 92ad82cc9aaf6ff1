//! A model as it stands when nothing animates it.

use glam::Mat4;

use crate::Model;

pub(super) struct Pose {
    matrices: Vec<Mat4>,
    joints: Vec<Vec<Mat4>>,
    weights: Vec<Vec<f32>>,
}

impl Pose {
    pub fn new(model: &Model) -> Self {
        let (descriptor, matrices) = (model.descriptor(), model.rest_transforms());
        let joint = |(&node, bind)| matrices[node as usize] * Mat4::from_cols_array_2d(bind);
        let joints = (descriptor.skins.iter()).map(|skin| {
            skin.joints
                .iter()
                .zip(&skin.inverse_binds)
                .map(joint)
                .collect()
        });
        let weights = (descriptor.nodes.iter())
            .map(|node| node.mesh.iter().flat_map(|it| it.weights.clone()).collect());
        Self {
            matrices: matrices.to_vec(),
            joints: joints.collect(),
            weights: weights.collect(),
        }
    }

    pub fn matrices(&self) -> &[Mat4] {
        &self.matrices
    }

    pub fn joint_matrices(&self, skin: usize) -> &[Mat4] {
        &self.joints[skin]
    }

    pub fn weights(&self, node: usize) -> &[f32] {
        &self.weights[node]
    }
}
