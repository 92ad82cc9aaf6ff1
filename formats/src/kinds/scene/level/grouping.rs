//! Finds the nodes of a level that must stay together, by union-find.

use std::collections::BTreeMap;

use crate::model::{Model, Node, PieceCutter};

/// The nodes that become one object.
pub(super) struct NodeGroup {
    /// The node that gives the object its name, place and properties. Its parent is no member.
    pub anchor: u32,
    /// Sorted.
    pub members: Vec<u32>,
    /// Whether no clip can move any member.
    pub is_rigid: bool,
}

/// Each node's way to the first node of its set.
struct Sets(Vec<u32>);

impl Sets {
    fn first(&mut self, mut node: u32) -> u32 {
        while self.0[node as usize] != node {
            self.0[node as usize] = self.0[self.0[node as usize] as usize];
            node = self.0[node as usize];
        }
        node
    }

    fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}

/// The groups of the default scene, in the order of their anchors.
pub(super) fn groups(model: &Model, cutter: &PieceCutter<'_>, shapes: &[u64]) -> Vec<NodeGroup> {
    let moves = moving_nodes(model);
    let mut sets = Sets((0..model.nodes.len() as u32).collect());
    let mut keeps_children = vec![false; model.nodes.len()];
    let mut skin_users = vec![None; model.skins.len()];
    for (index, node) in model.scene_nodes(0) {
        let skin = node.mesh.as_ref().and_then(|shown| shown.skin);
        let holder = node.parent.filter(|&parent| {
            keeps_children[parent as usize] || is_split_off(model, cutter, node, parent)
        });
        // A collider with components is a trigger, and one in another's piece stays there.
        let owner = node.keys.as_ref().and_then(|keys| keys.collider_of);
        let owner = owner.filter(|_| holder.is_none() && node.components.is_empty());
        let twin = skin.map(|skin| *skin_users[skin as usize].get_or_insert(index as u32));
        let partners = [holder, owner, twin, node.lod.map(|lod| lod.group)];
        partners.iter().flatten().for_each(|&partner| sets.join(index as u32, partner));
        keeps_children[index] = moves[index] || partners.iter().any(Option::is_some);
    }
    for (skin, user) in model.skins.iter().zip(skin_users) {
        let Some(user) = user else {
            continue;
        };
        skin.joints.iter().for_each(|&joint| sets.join(user, joint));
        // An armature is the character, unless it is a folder that holds other things too.
        let top = skin.joints.iter().min();
        if let Some(armature) = top.and_then(|&joint| model.nodes[joint as usize].parent) {
            let character = sets.first(user);
            if cutter.children(armature).iter().all(|&child| sets.first(child) == character) {
                sets.join(user, armature);
            }
        }
    }

    let mut members = BTreeMap::<u32, Vec<u32>>::new();
    for (index, node) in model.scene_nodes(0) {
        // A collider that has given its shape to its owner would only be one more node to spawn.
        let is_spent = node.keys.as_ref().is_some_and(|keys| keys.collider_of.is_some())
            && shapes.get(index).is_none_or(|&shape| shape == 0)
            && node.components.is_empty()
            && node.mesh.is_none()
            && cutter.children(index as u32).is_empty()
            && !moves[index];
        if !is_spent {
            members.entry(sets.first(index as u32)).or_default().push(index as u32);
        }
    }
    let group = |members: Vec<u32>| NodeGroup {
        anchor: anchor(model, &members),
        is_rigid: !members.iter().any(|&node| moves[node as usize]),
        members,
    };
    let mut groups: Vec<NodeGroup> = members.into_values().map(group).collect();
    groups.sort_unstable_by_key(|group| group.anchor);
    groups
}

/// For each node, whether it is a joint, is moved by a clip, or asks for one.
fn moving_nodes(model: &Model) -> Vec<bool> {
    // A model that does not say which nodes its clips move may move any.
    let is_unknown = !model.clips.is_empty() && model.clip_nodes.is_empty();
    let plays = |node: &Node| {
        node.keys
            .as_ref()
            .is_some_and(|keys| keys.clip.is_some() && keys.model.is_none() && keys.scene.is_none())
    };
    let mut moves: Vec<bool> = model.nodes.iter().map(|node| is_unknown || plays(node)).collect();
    let joints = model.skins.iter().flat_map(|skin| &skin.joints);
    for &node in model.clip_nodes.iter().flatten().chain(joints) {
        moves[node as usize] = true;
    }
    moves
}

/// Whether a node only holds the mesh of its parent, as optimizers and FBX's pivots make it.
fn is_split_off(model: &Model, cutter: &PieceCutter<'_>, node: &Node, parent: u32) -> bool {
    let is_anonymous = node.name.is_empty() && node.components.is_empty() && node.keys.is_none();
    is_anonymous
        && node.mesh.as_ref().is_some_and(|shown| shown.instances.len() <= 1)
        && node.light.is_none()
        && node.camera.is_none()
        && model.nodes[parent as usize].mesh.is_none()
        && matches!(*cutter.children(parent), [only] if cutter.children(only).is_empty())
}

/// Of the topmost members, the one that an author would call the thing itself.
fn anchor(model: &Model, members: &[u32]) -> u32 {
    let is_top = |&&node: &&u32| {
        model.nodes[node as usize].parent.is_none_or(|at| members.binary_search(&at).is_err())
    };
    let rank = |&&node: &&u32| {
        let node = &model.nodes[node as usize];
        (
            node.keys.as_ref().is_some_and(|keys| keys.is_collider),
            node.lod.map_or(0, |lod| lod.level),
            node.components.is_empty() && node.keys.is_none(),
            node.mesh.as_ref().is_some_and(|shown| shown.skin.is_some()),
            &node.name,
        )
    };
    *members.iter().filter(is_top).min_by_key(rank).expect("the first member has no parent in it")
}
