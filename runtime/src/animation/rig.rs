//! What a pose needs to know about its model.

use std::{collections::HashMap, ops::Range};

use glam::Mat4;
use lodestone_formats::{animation::bone_name, model::Model};

use super::LocalTransform;

/// A model's node tree and skins, shared by all copies of a pose.
#[derive(Debug)]
pub(super) struct Rig {
    pub parents: Vec<Option<u32>>,
    pub rest: Vec<LocalTransform>,
    pub rest_weights: Vec<f32>,
    /// For each node, its place among all morph weights.
    pub weights: Vec<Range<usize>>,
    /// Each joint's node and inverse bind matrix, a skin at a time.
    pub joints: Vec<(usize, Mat4)>,
    /// For each skin, its place among all joints.
    pub skins: Vec<Range<usize>>,
    pub names: Names,
}

impl Rig {
    pub fn new(model: &Model) -> Self {
        let mut rig = Self {
            parents: model.nodes.iter().map(|node| node.parent).collect(),
            rest: model.nodes.iter().map(|node| node.transform.into()).collect(),
            rest_weights: Vec::new(),
            weights: Vec::new(),
            joints: Vec::new(),
            skins: Vec::new(),
            names: Names::new(model),
        };
        for node in &model.nodes {
            let first = rig.rest_weights.len();
            rig.rest_weights.extend(node.mesh.iter().flat_map(|shown| &shown.weights));
            rig.weights.push(first..rig.rest_weights.len());
        }
        for skin in &model.skins {
            let first = rig.joints.len();
            let joints = skin.joints.iter().zip(&skin.inverse_binds);
            rig.joints.extend(
                joints.map(|(&node, bind)| (node as usize, Mat4::from_cols_array_2d(bind))),
            );
            rig.skins.push(first..rig.joints.len());
        }
        rig
    }
}

/// Finds nodes by name.
#[derive(Debug, Default)]
pub(super) struct Names {
    exact: HashMap<Box<str>, usize>,
    bare: HashMap<Box<str>, usize>,
}

impl Names {
    pub fn new(model: &Model) -> Self {
        let mut names = Self::default();
        // A mesh often has the name of the bone that moves it, and then the bone is meant.
        let joints = model.skins.iter().flat_map(|skin| &skin.joints).map(|&joint| joint as usize);
        for index in joints.chain(0..model.nodes.len()) {
            let name = model.nodes[index].name.as_str();
            if !name.is_empty() {
                names.exact.entry(name.into()).or_insert(index);
                names.bare.entry(bone_name(name).into()).or_insert(index);
            }
        }
        names
    }

    /// The node called `name`, or else one whose name differs from it only in its namespace.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).or_else(|| self.bare.get(bone_name(name))).copied()
    }
}
