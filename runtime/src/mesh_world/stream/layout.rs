//! One version of a scene's tree, numbered for the streamer.
//!
//! The scene's nodes keep their numbers, and stand for their proxies. The cell of a leaf is that
//! leaf's one child, and has its number plus the count of nodes.

use std::sync::Arc;

use glam::Vec3;
use lodestone_formats::{
    AssetId,
    scene::{CellTree, NodeKey, TreeNode},
};
use rustc_hash::FxHashMap;

use crate::{
    Scene,
    kinds::Cell,
    mesh_world::{resolve::distance_to, scenery::Batches},
};

/// What a node is known by from one recook to the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NodeName {
    Group(NodeKey),
    Leaf(NodeKey),
    Cell(NodeKey),
}

pub(in crate::mesh_world) struct Layout {
    pub scene: Arc<Scene>,
    /// The objects that no cell has, and the batches of those.
    pub always_there: Arc<Cell>,
    pub own_batches: Arc<Batches>,
    parents: Vec<Option<u32>>,
    numbers: FxHashMap<NodeName, usize>,
}

impl Layout {
    /// `None` unless the scene is streamed.
    pub fn new(scene: Arc<Scene>) -> Option<Self> {
        let always_there = scene.always_there()?.clone();
        let mut layout = Self {
            own_batches: Batches::of_cell(always_there.clone()).into(),
            parents: vec![None; 2 * scene.descriptor().cells.as_ref()?.nodes.len()],
            numbers: FxHashMap::default(),
            always_there,
            scene,
        };
        for node in 0..layout.tree().nodes.len() {
            layout.numbers.insert(layout.name(node), node);
            for child in layout.children(node) {
                layout.parents[child] = Some(node as u32);
                layout.numbers.insert(layout.name(child), child);
            }
        }
        Some(layout)
    }

    pub fn tree(&self) -> &CellTree {
        self.scene.descriptor().cells.as_ref().expect("a layout is of a streamed scene")
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn is_cell(&self, node: usize) -> bool {
        node >= self.len() / 2
    }

    /// The scene's node, which for a cell is its leaf.
    pub fn node(&self, node: usize) -> &TreeNode {
        &self.tree().nodes[node % (self.len() / 2)]
    }

    pub fn children(&self, node: usize) -> std::ops::Range<usize> {
        let (own, cell) = (self.node(node), node + self.len() / 2);
        if self.is_cell(node) {
            0..0
        } else if own.cell.is_some() {
            cell..cell + 1
        } else {
            own.children.start as usize..own.children.end as usize
        }
    }

    /// The node's cell, or its proxy if it has one and those are wanted.
    pub fn asset(&self, node: usize, proxies: bool) -> Option<AssetId> {
        let own = self.node(node);
        if self.is_cell(node) {
            Some(own.cell?.asset)
        } else {
            Some(own.proxy.filter(|_| proxies)?.model)
        }
    }

    /// What the bakes of a cell or of a proxy take, apart from their textures and meshes.
    pub fn bake_bytes(&self, node: usize) -> u64 {
        let bake = self.scene.descriptor().bake.as_ref();
        let both = bake.and_then(|bake| bake.node_bytes.get(node % (self.len() / 2)));
        both.map_or(0, |both| both[usize::from(!self.is_cell(node))].into())
    }

    pub fn parent_distance(&self, node: usize, viewpoints: &[Vec3]) -> Option<f32> {
        Some(distance_to(self.node(self.parents[node]? as usize).bounds, viewpoints))
    }

    /// The cell of the finest level whose cube has `position`.
    pub fn cell_at(&self, position: Vec3) -> Option<usize> {
        self.find(NodeName::Cell(NodeKey::containing(position.into(), self.tree().cell_size)))
    }

    pub(super) fn name(&self, node: usize) -> NodeName {
        let own = self.node(node);
        if self.is_cell(node) {
            NodeName::Cell(own.key)
        } else if own.cell.is_some() {
            NodeName::Leaf(own.key)
        } else {
            NodeName::Group(own.key)
        }
    }

    pub(super) fn find(&self, name: NodeName) -> Option<usize> {
        self.numbers.get(&name).copied()
    }
}
