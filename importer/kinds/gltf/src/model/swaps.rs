//! Puts lightmapped meshes in the place of a model's own.

use std::collections::BTreeMap;

use lodestone_formats::{
    AssetId, Trs,
    model::{Model, Node, NodeMesh, Part},
};

/// A mesh to show in place of one instance of a node's. Several may share that place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MeshSwap {
    pub node: usize,
    /// 0 if the node has no instances.
    pub instance: usize,
    pub mesh: AssetId,
}

/// Appends a node for each swap, in order, below the node whose mesh it stands for. So each has custom data
/// of its own, and the author's nodes keep their indices.
pub(super) fn apply(model: &mut Model, swaps: &[MeshSwap]) {
    let mut numbers = BTreeMap::new();
    for swap in swaps {
        let owner = &model.nodes[swap.node];
        let Some(shown) = &owner.mesh else { continue };
        let number = *numbers.entry(swap.mesh).or_insert_with(|| {
            let mut part: Part = model.meshes[shown.mesh as usize].clone();
            part.asset = swap.mesh;
            model.meshes.push(part);
            model.meshes.len() as u32 - 1
        });
        let place = shown.instances.get(swap.instance).copied().unwrap_or(Trs::IDENTITY);
        let mut own = NodeMesh::new(number, shown.materials.clone());
        own.no_shadows = shown.no_shadows;
        let mut node = Node::new("", Some(swap.node as u32), place);
        (node.hidden, node.lod, node.mesh) = (owner.hidden, owner.lod, Some(own));
        model.nodes.push(node);
    }

    for of_node in swaps.chunk_by(|a, b| a.node == b.node) {
        let mesh = &mut model.nodes[of_node[0].node].mesh;
        let Some(shown) = mesh else { continue };
        let mut instances = 0..;
        shown.instances.retain(|_| {
            let instance = instances.next();
            of_node.binary_search_by_key(&instance, |swap| Some(swap.instance)).is_err()
        });
        if shown.instances.is_empty() {
            *mesh = None;
        }
    }
}
