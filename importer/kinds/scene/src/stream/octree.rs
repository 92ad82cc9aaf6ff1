//! Sorts props and hierarchies into cells, and cells into groups up to one root.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use glam::Vec3;
use lodestone_engine::{Error, Result};
use lodestone_formats::{
    Aabb,
    scene::{LastingId, NodeKey, Prop, TreeNode},
};
use lodestone_lightmap::Owner;

use super::flatten::Hierarchy;
use crate::{
    placed::{Models, affine},
    read::StreamSettings,
};

/// The most cells in a scene. Each makes about four assets, and a node in the scene's blob.
const MAX_CELLS: usize = 1 << 16;

/// A cell takes objects up to this many times its side, so that a tile of just its size is not too large.
const SLACK: f32 = 1.25;

/// Its nodes are in the order of [`CellTree::nodes`](lodestone_formats::scene::CellTree::nodes).
pub(super) struct Octree {
    pub nodes: Vec<OctreeNode>,
}

pub(super) struct OctreeNode {
    pub key: NodeKey,
    bounds: Aabb,
    pub children: Range<u32>,
    /// Set for a leaf.
    pub contents: Option<Contents>,
}

/// What a cell has, in an order that does not depend on the file's.
#[derive(Default)]
pub(super) struct Contents {
    pub props: Vec<Prop>,
    pub hierarchies: Vec<Hierarchy>,
    bounds: Aabb,
}

/// A node before it has its index.
struct Branch {
    key: NodeKey,
    bounds: Aabb,
    children: Vec<Branch>,
    contents: Option<Contents>,
}

impl Octree {
    pub fn new(
        props: Vec<Prop>,
        hierarchies: Vec<Hierarchy>,
        models: &Models,
        settings: StreamSettings,
    ) -> Result<Self> {
        let mut cells = BTreeMap::new();
        for prop in props {
            let bounds = models.get(prop.model).bounds_at(affine(prop.transform));
            cell_for(&mut cells, bounds, settings.cell)?.props.push(prop);
        }
        for hierarchy in hierarchies {
            cell_for(&mut cells, hierarchy.bounds, settings.cell)?.hierarchies.push(hierarchy);
        }
        for contents in cells.values_mut() {
            contents.props.sort_unstable_by_key(|prop| (prop.model, prop.id));
            contents.hierarchies.sort_unstable_by_key(|hierarchy| hierarchy.objects[0].id);
        }

        // Breadth first, so that each node's children follow one another.
        let mut queue = std::collections::VecDeque::from_iter(root(cells));
        let mut nodes = Vec::new();
        while let Some(Branch { key, bounds, children, contents }) = queue.pop_front() {
            let first = (nodes.len() + 1 + queue.len()) as u32;
            nodes.push(OctreeNode {
                key,
                bounds,
                children: first..first + children.len() as u32,
                contents,
            });
            queue.extend(children);
        }
        Ok(Self { nodes })
    }

    /// The name of the cell that has each object.
    pub fn owners(&self, scene: &str) -> HashMap<LastingId, Owner> {
        let mut owners = HashMap::default();
        for node in &self.nodes {
            let Some(Contents { props, hierarchies, .. }) = &node.contents else { continue };
            let objects = hierarchies.iter().flat_map(|hierarchy| &hierarchy.objects);
            let ids =
                props.iter().map(|prop| prop.id).chain(objects.filter_map(|object| object.id));
            let name = Owner::from(node.key.cell_name(scene));
            owners.extend(ids.map(|id| (id, name.clone())));
        }
        owners
    }

    /// The nodes without their cells and proxies.
    pub fn tree_nodes(&self) -> Vec<TreeNode> {
        let nodes = self.nodes.iter();
        nodes.map(|node| TreeNode::new(node.key, node.bounds, node.children.clone())).collect()
    }
}

fn cell_for(
    cells: &mut BTreeMap<NodeKey, Contents>,
    bounds: Aabb,
    cell: f32,
) -> Result<&mut Contents> {
    let centre = Vec3::from(bounds.min).midpoint(bounds.max.into());
    let mut key = NodeKey::containing(centre.into(), cell);
    while Vec3::from(bounds.size()).max_element() > SLACK * side(key, cell) {
        key = key.parent();
    }
    if cells.len() == MAX_CELLS && !cells.contains_key(&key) {
        let message = format!("with `stream.cell = {cell}` it has more than {MAX_CELLS} cells");
        return Err(Error::new("stream-too-fine", message).help("raise `cell`, which is in metres"));
    }
    let contents = cells.entry(key).or_default();
    contents.bounds = contents.bounds.union(bounds);
    Ok(contents)
}

/// The side of a node's cube in metres.
pub(super) fn side(key: NodeKey, cell: f32) -> f32 {
    cell * (1u64 << key.level) as f32
}

/// Groups cells a level at a time. A node that is alone in the next cube goes up as it is.
fn root(cells: BTreeMap<NodeKey, Contents>) -> Option<Branch> {
    let mut cells = cells.into_iter().peekable();
    let mut tops: Vec<(NodeKey, Branch)> = Vec::new();
    for level in 0.. {
        while let Some((key, contents)) = cells.next_if(|(key, _)| key.level == level) {
            let bounds = contents.bounds;
            tops.push((
                key,
                Branch { key, bounds, children: Vec::new(), contents: Some(contents) },
            ));
        }
        if tops.len() <= 1 && cells.peek().is_none() {
            break;
        }
        let mut cubes = BTreeMap::<_, Vec<_>>::new();
        for (key, branch) in tops.drain(..) {
            cubes.entry(key.parent()).or_default().push(branch);
        }
        tops.extend(cubes.into_iter().map(|(key, mut children)| {
            if children.len() == 1 {
                return (key, children.remove(0));
            }
            let bounds = children.iter().map(|child| child.bounds).fold(Aabb::EMPTY, Aabb::union);
            (key, Branch { key, bounds, children, contents: None })
        }));
    }
    tops.pop().map(|(_, root)| root)
}
