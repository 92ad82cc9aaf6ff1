//! A model whose data is in the file, and whose nodes can be added to it any number of times.

use serde_json::{Value, json};

use crate::document::{Document, Node};

/// Its indices of nodes and skins count from its own first.
#[derive(Default)]
pub(crate) struct Prefab {
    /// The model's own nodes come first, under their own indices.
    pub nodes: Vec<Node>,
    pub skins: Vec<PrefabSkin>,
    pub animations: Vec<PrefabAnimation>,
    /// The nodes that go under an object that shows the model.
    pub roots: Vec<usize>,
    /// The last level of detail that any part of the model has.
    pub coarsest: u32,
    /// One for each [`MeshSwap`](super::MeshSwap) that it was made with.
    pub swapped: Vec<SwappedMesh>,
}

/// A lightmapped mesh.
pub(crate) struct SwappedMesh {
    /// The nodes that show it, at any level of detail.
    pub holders: Vec<usize>,
    /// The `TEXCOORD` that has its lightmap UVs.
    pub uv_set: u8,
}

pub(crate) struct PrefabSkin {
    pub joints: Vec<usize>,
    pub inverse_binds: usize,
}

pub(crate) struct PrefabAnimation {
    pub name: String,
    pub samplers: Vec<Value>,
    pub channels: Vec<Channel>,
    pub extras: Value,
}

pub(crate) struct Channel {
    pub sampler: usize,
    pub node: usize,
    pub path: &'static str,
}

impl Prefab {
    pub fn add(&mut self, node: Node, parent: Option<usize>) -> usize {
        let index = self.nodes.len();
        self.nodes.push(node);
        if let Some(parent) = parent {
            self.nodes[parent].children.push(index);
        }
        index
    }

    /// The nodes, joints and channels that each copy adds to the file.
    pub fn item_count(&self) -> usize {
        let joints = self.skins.iter().map(|skin| skin.joints.len());
        let channels = self.animations.iter().map(|animation| animation.channels.len());
        self.nodes.len() + joints.chain(channels).sum::<usize>()
    }

    /// Adds a copy, whose clips' names start with `prefix`. Returns the index of its first node.
    pub fn place(&self, document: &mut Document, prefix: &str) -> usize {
        let first = document.nodes.len();
        let moved = |nodes: &[usize]| nodes.iter().map(|node| first + node).collect::<Vec<_>>();
        let skins = self.skins.iter().map(|skin| {
            let joints = moved(&skin.joints);
            document
                .push("skins", json!({"joints": joints, "inverseBindMatrices": skin.inverse_binds}))
        });
        let skins: Vec<usize> = skins.collect();
        document.nodes.extend(self.nodes.iter().map(|node| Node {
            children: moved(&node.children),
            coarser: moved(&node.coarser),
            skin: node.skin.map(|skin| skins[skin]),
            ..node.clone()
        }));
        for PrefabAnimation { name, samplers, channels, extras } in &self.animations {
            let channels = channels.iter().map(|Channel { sampler, node, path }| {
                json!({"sampler": sampler, "target": {"node": first + node, "path": path}})
            });
            let (name, channels) = (format!("{prefix}{name}"), channels.collect::<Value>());
            let animation =
                json!({"name": name, "samplers": samplers, "channels": channels, "extras": extras});
            document.push("animations", animation);
        }
        first
    }
}
