//! The section that holds the fields which a model's descriptor leaves out.

use rkyv::{Archive, Deserialize, Serialize};

use super::{Component, Model, Node, NodeKeys, properties};
use crate::{Blob, BlobWriter, FormatError, Section, error::ensure};

#[derive(Default, PartialEq, Archive, Serialize, Deserialize)]
struct ModelDetails {
    /// After the index of each node that has any.
    nodes: Vec<(u32, NodeDetails)>,
    never_collides: bool,
    clip_nodes: Vec<Vec<u32>>,
    equal_meshes: Vec<u32>,
    clip_targets: Option<Vec<(u32, u32)>>,
}

impl Section for ModelDetails {
    const TAG: [u8; 4] = *b"dtls";
}

#[derive(Default, PartialEq, Archive, Serialize, Deserialize)]
struct NodeDetails {
    components: Vec<Component>,
    keys: Option<Box<NodeKeys>>,
    no_shadows: bool,
    light_shadows: Option<bool>,
}

impl NodeDetails {
    fn of(node: &Node) -> Self {
        Self {
            components: node.components.clone(),
            keys: node.keys.clone(),
            no_shadows: node.mesh.as_ref().is_some_and(|shown| shown.no_shadows),
            light_shadows: node.light.and_then(|light| light.shadows),
        }
    }
}

pub(super) fn add_section(model: &Model, writer: &mut BlobWriter) -> Result<(), FormatError> {
    let nodes = (0..).zip(model.nodes.iter().map(NodeDetails::of));
    let details = ModelDetails {
        nodes: nodes.filter(|(_, details)| *details != NodeDetails::default()).collect(),
        never_collides: model.never_collides,
        clip_nodes: model.clip_nodes.clone(),
        equal_meshes: model.equal_meshes.clone(),
        clip_targets: model.clip_targets.clone(),
    };
    if details == ModelDetails::default() { Ok(()) } else { writer.add_section(&details) }
}

/// Gives a deserialized model the fields from its blob's section, and checks them.
pub(super) fn complete(model: &mut Model, blob: &Blob<Model>) -> Result<(), FormatError> {
    let Some(ModelDetails { nodes, never_collides, clip_nodes, equal_meshes, clip_targets }) =
        blob.section()?
    else {
        return Ok(());
    };
    let count = model.nodes.len();
    let is_node = |node: u32| (node as usize) < count;
    let are_valid = |keys: &NodeKeys| {
        keys.collider_of.is_none_or(is_node)
            && properties::are_finite(keys.tint, keys.clip.as_ref())
    };
    ensure(
        nodes.iter().all(|(at, node)| is_node(*at) && node.keys.as_deref().is_none_or(are_valid))
            && [0, model.clips.len()].contains(&clip_nodes.len())
            && clip_nodes.iter().flatten().all(|&node| is_node(node))
            && [0, model.meshes.len()].contains(&equal_meshes.len())
            && equal_meshes.iter().all(|&mesh| (mesh as usize) < model.meshes.len())
            && clip_targets.iter().flatten().all(|&(_, node)| is_node(node)),
        "a model's details are invalid",
    )?;
    for (index, details) in nodes {
        let node = &mut model.nodes[index as usize];
        (node.components, node.keys) = (details.components, details.keys);
        if let Some(shown) = &mut node.mesh {
            shown.no_shadows = details.no_shadows;
        }
        if let Some(light) = &mut node.light {
            light.shadows = details.light_shadows;
        }
    }
    (model.clip_nodes, model.equal_meshes) = (clip_nodes, equal_meshes);
    (model.never_collides, model.clip_targets) = (never_collides, clip_targets);
    Ok(())
}
