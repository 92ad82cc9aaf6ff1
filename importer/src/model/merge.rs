//! Joins a model's static parts into one mesh with one submesh for each material.

use std::collections::BTreeMap;

use lodestone_formats::model::{Node, NodeMesh};

use super::{
    check::check_size,
    geometry::Primitive,
    source::{SourceMesh, SourceModel},
};
use crate::Result;

/// Merges what never moves, hides or changes level. The nodes stay, without their meshes.
pub(super) fn merge_static_parts(model: &mut SourceModel) -> Result<()> {
    let nodes = static_nodes(model);
    let world = model.world_matrices();
    let shown = || model.shown().filter(|&(node, _)| nodes[node]);

    let (mut vertices, mut indices) = (0usize, 0usize);
    for (_, shown) in shown() {
        let copies = shown.instances.len().max(1);
        for primitive in &model.meshes[shown.mesh as usize].primitives {
            vertices = vertices.saturating_add(primitive.vertices.len() * copies);
            indices = indices.saturating_add(primitive.indices.len() * copies);
        }
    }
    check_size(vertices, indices).map_err(|error| error.within("`mesh.merge`"))?;

    let mut groups = BTreeMap::<u32, Primitive>::new();
    for (node, shown) in shown() {
        let primitives = &model.meshes[shown.mesh as usize].primitives;
        for matrix in model.placements(node, shown, &world) {
            for (primitive, &material) in primitives.iter().zip(&shown.materials) {
                let mut copy = primitive.clone();
                copy.transform(matrix);
                copy.vertices.influences.clear();
                groups.entry(material).or_default().append(copy);
            }
        }
    }
    if groups.is_empty() {
        return Ok(());
    }

    let mut only_merged = vec![None; model.meshes.len()];
    for (node, &is_static) in model.nodes.iter_mut().zip(&nodes) {
        if let Some(shown) = &node.mesh {
            *only_merged[shown.mesh as usize].get_or_insert(true) &= is_static;
        }
        node.mesh.take_if(|_| is_static);
    }
    for (mesh, only_merged) in model.meshes.iter_mut().zip(only_merged) {
        if only_merged == Some(true) {
            mesh.primitives.clear();
        }
    }
    model.scenes[0].roots.push(model.nodes.len() as u32);
    model.nodes.push(Node {
        name: "merged".into(),
        mesh: Some(NodeMesh {
            mesh: model.meshes.len() as u32,
            materials: groups.keys().copied().collect(),
            ..NodeMesh::default()
        }),
        ..Node::default()
    });
    model.meshes.push(SourceMesh {
        name: "merged".into(),
        primitives: groups.into_values().collect(),
        ..SourceMesh::default()
    });
    Ok(())
}

/// For each node, whether it shows a mesh that can be merged.
fn static_nodes(model: &SourceModel) -> Vec<bool> {
    let mut still = model.in_scene(&model.scenes[0]);
    for root in model.scenes[1..].iter().flat_map(|scene| &scene.roots) {
        still[*root as usize] = false;
    }
    let animated = model.clips.iter().flat_map(|clip| &clip.tracks);
    let joints = model.skins.iter().flat_map(|skin| &skin.joints);
    // Clips from other files can move any joint.
    for node in animated
        .map(|track| track.node)
        .chain(joints.map(|&joint| joint as usize))
    {
        still[node] = false;
    }
    for (index, node) in model.nodes.iter().enumerate() {
        still[index] &= node.parent.is_none_or(|parent| still[parent as usize]);
    }
    let is_plain = |shown: &NodeMesh| shown.skin.is_none() && shown.weights.is_empty();
    let nodes = model.nodes.iter().zip(still);
    nodes
        .map(|(node, still)| {
            still && !node.hidden && node.lod.is_none() && node.mesh.as_ref().is_some_and(is_plain)
        })
        .collect()
}
