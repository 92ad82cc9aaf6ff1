//! Joins a model's static parts into one mesh with one submesh for each material.

use std::collections::BTreeMap;

use glam::Vec3;
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Trs,
    model::{Node, NodeMesh},
};

use crate::source::{SourceMesh, SourceModel, errors::check_size, geometry::Primitive};

/// Parts this many metres from the origin are merged about a point of their own, to keep their detail.
const FAR: f32 = 4096.0;

/// Merges what never moves, hides or changes level. The nodes stay, without their meshes.
pub(crate) fn merge_static_parts(cx: &Context<'_>, model: &mut SourceModel) -> Result<()> {
    let nodes = static_nodes(model);
    let world = model.world_matrices();
    let shown = || model.shown().filter(|&(node, _)| nodes[node]);

    let (vertices, indices) = model.size_of_copies(shown().map(|(_, shown)| shown));
    check_size(vertices, indices).map_err(|error| error.within("`mesh.merge`"))?;

    cx.reserve(vertices as u64 * 80 + indices as u64 * 4)?;
    let first = shown().next().map(|(node, shown)| model.placements(node, shown, &world)[0]);
    let origin = first.map(|matrix| matrix.w_axis.truncate().round());
    let origin = origin.filter(|at| at.length() > FAR).unwrap_or(Vec3::ZERO);

    // Each drawn copy is moved into the model's space, and joins the others of its material.
    let mut groups = BTreeMap::<u32, Primitive>::new();
    for (node, shown) in shown() {
        let primitives = &model.meshes[shown.mesh as usize].primitives;
        for mut matrix in model.placements(node, shown, &world) {
            matrix.w_axis -= origin.extend(0.0);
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

    model.remove_meshes(|node| nodes[node]);
    model.scenes[0].roots.push(model.nodes.len() as u32);
    let transform = Trs { translation: origin.into(), ..Trs::IDENTITY };
    let mut node = Node::new("merged", None, transform);
    node.mesh = Some(NodeMesh::new(model.meshes.len() as u32, groups.keys().copied().collect()));
    model.nodes.push(node);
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
    for node in animated.map(|track| track.node).chain(joints.map(|&joint| joint as usize)) {
        still[node] = false;
    }
    for (index, node) in model.nodes.iter().enumerate() {
        still[index] &= node.parent.is_none_or(|parent| still[parent as usize]);
    }
    let is_plain = |shown: &NodeMesh| {
        shown.skin.is_none() && model.weights(shown).is_empty() && !shown.no_shadows
    };
    let nodes = model.nodes.iter().zip(still);
    nodes
        .map(|(node, still)| {
            still && !node.hidden && node.lod.is_none() && node.mesh.as_ref().is_some_and(is_plain)
        })
        .collect()
}
