//! A clip that is a source of its own, as a file of empty nodes and one animation.

use foldhash::HashMap;
use lodestone_engine::{FileContext, Result, names};
use lodestone_formats::{
    Blob, FormatError, Section, Trs,
    animation::{Clip, DecodedClip},
    model::{Model, Node as ModelNode, Part},
    rkyv,
};
use serde_json::json;

use super::{Prefab, animations};
use crate::document::{Document, Node};

/// The nodes that a clip moves and all above them, at rest, parents first. Other engines bind a clip by
/// the paths of its nodes, and a clip does not depend on its model. So its importer stores these with it.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(crate = lodestone_formats::rkyv)]
pub struct ClipNodes(Vec<ClipNode>);

/// `index` and `parent` count in the model.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(crate = lodestone_formats::rkyv)]
struct ClipNode {
    index: u32,
    parent: Option<u32>,
    name: String,
    transform: Trs,
}

impl Section for ClipNodes {
    const TAG: [u8; 4] = *b"rest";
}

impl ClipNodes {
    /// For a clip whose tracks have the numbers of the nodes of `model`.
    pub fn new(model: &Model, clip: &Clip) -> Self {
        let mut is_needed = vec![false; model.nodes.len()];
        clip.tracks.iter().for_each(|track| is_needed[track.node as usize] = true);
        let mut nodes = Vec::new();
        for (index, node) in model.nodes.iter().enumerate().rev() {
            if is_needed[index] {
                let (parent, name, transform) = (node.parent, node.name.clone(), node.transform);
                parent.inspect(|&parent| is_needed[parent as usize] = true);
                nodes.push(ClipNode { index: index as u32, parent, name, transform });
            }
        }
        nodes.reverse();
        Self(nodes)
    }
}

/// Whether the clip that the file is for has its nodes, as one that is part of a model does not.
pub(crate) fn has_nodes(cx: &FileContext<'_>) -> Result<bool> {
    Ok(cx.blob::<Clip>(cx.id())?.section::<ClipNodes>()?.is_some())
}

/// Writes the clip that the file is for.
pub(crate) fn write(cx: &FileContext<'_>, document: &mut Document) -> Result<()> {
    let blob: Blob<Clip> = cx.blob(cx.id())?;
    let mut clip = DecodedClip::from_blob(&blob)?;
    let (mut model, mut places) = (Model::default(), HashMap::<u32, u32>::default());
    let place = |places: &HashMap<u32, u32>, index| {
        places
            .get(&index)
            .copied()
            .ok_or_else(|| FormatError::damaged("a clip lacks one of its nodes"))
    };
    for node in blob.section()?.map_or_else(Vec::new, |ClipNodes(nodes)| nodes) {
        let parent = node.parent.map(|parent| place(&places, parent)).transpose()?;
        places.insert(node.index, model.nodes.len() as u32);
        model.nodes.push(ModelNode::new(node.name, parent, node.transform));
    }
    for track in &mut clip.tracks {
        track.node = place(&places, track.node)?;
    }
    // A clip of events alone still needs a node to hold still.
    if model.nodes.is_empty() {
        model.nodes.push(ModelNode::default());
    }

    let mut prefab = Prefab::default();
    for node in &model.nodes {
        let parent = node.parent.map(|parent| parent as usize);
        let index = prefab.add(Node::new(&node.name, node.transform), parent);
        prefab.roots.extend(parent.is_none().then_some(index));
    }
    let name = names::stem(names::stem(cx.name(cx.id())?));
    let (part, holders) = (Part::new(name, cx.id()), vec![Vec::new(); model.nodes.len()]);
    prefab.animations.push(animations::write(document, &model, (&part, &clip), &holders));
    prefab.place(document, "");
    document.push("scenes", json!({"nodes": prefab.roots}));
    Ok(())
}
