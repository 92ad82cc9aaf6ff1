//! Finds the nodes that each clip moves, by which a piece of the model knows its clips.
//!
//! Exporters key every object in every take, so a track that only holds its node at rest does not count.

use std::collections::BTreeSet;

use glam::{Vec3, Vec4};
use lodestone_engine::Result;
use lodestone_formats::{
    Blob,
    animation::{ClipReader, Property},
};

use crate::source::{SourceModel, clip::distance};

/// A value within this of the rest pose, in its own unit, is at rest.
const AT_REST: f32 = 1e-3;

/// For each clip's blob, its nodes in order.
pub(super) fn of_clips<'a>(
    model: &SourceModel,
    blobs: impl Iterator<Item = &'a Vec<u8>>,
) -> Result<Vec<Vec<u32>>> {
    let (mut keyed, mut moved) = (Vec::new(), Vec::new());
    for blob in blobs {
        let clip = ClipReader::new(Blob::parse(blob.clone())?)?;
        let targets: Vec<u32> = clip.targets().into_iter().map(|(_, node)| node).collect();
        let mut nodes: BTreeSet<u32> =
            clip.moving_targets().map(|target| targets[target]).collect();
        clip.sample(0.0, |target, property, value| {
            if !is_at_rest(model, targets[target], property, value.into()) {
                nodes.insert(targets[target]);
            }
        });
        keyed.push(targets);
        moved.push(nodes);
    }

    // A skeleton is never torn, so its topmost bones stand for the rest, which keeps the lists short.
    let mut is_bone = vec![model.meshes.is_empty(); model.nodes.len()];
    model
        .skins
        .iter()
        .flat_map(|skin| &skin.joints)
        .for_each(|&joint| is_bone[joint as usize] = true);
    let moved_by_any: BTreeSet<u32> = moved.iter().flatten().copied().collect();
    let lists = moved.into_iter().zip(keyed).map(|(mut nodes, keyed)| {
        // A clip such as `Closed` is the rest pose of what the others move.
        if nodes.is_empty() {
            nodes.extend(keyed.into_iter().filter(|node| moved_by_any.contains(node)));
        }
        let is_covered = |node: u32| {
            let parent = model.nodes[node as usize].parent.filter(|parent| nodes.contains(parent));
            is_bone[node as usize] && parent.is_some_and(|parent| is_bone[parent as usize])
        };
        nodes.iter().copied().filter(|&node| !is_covered(node)).collect()
    });
    Ok(lists.collect())
}

fn is_at_rest(model: &SourceModel, node: u32, property: Property, value: Vec4) -> bool {
    let node = &model.nodes[node as usize];
    let (rest, value) = match property {
        Property::Translation => {
            (Vec3::from(node.transform.translation).extend(0.0), value.with_w(0.0))
        }
        Property::Scale => (Vec3::from(node.transform.scale).extend(0.0), value.with_w(0.0)),
        Property::Weight(target) => {
            let weights = node.mesh.as_ref().map(|shown| model.weights(shown));
            let rest = weights.and_then(|weights| weights.get(target as usize));
            (Vec4::X * rest.unwrap_or(&value.x), Vec4::X * value.x)
        }
        _ => (node.transform.rotation.into(), value),
    };
    distance(property, rest, value) <= AT_REST.max(rest.abs().max_element() * f32::EPSILON * 8.0)
}
