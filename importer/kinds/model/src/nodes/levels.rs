//! Makes LOD groups of the nodes that are named as levels, such as `Rock_LOD0` and `Rock_LOD1`.

use std::collections::BTreeMap;

use glam::{Mat4, Vec3};
use lodestone_formats::{
    Aabb, Trs,
    model::{GroupLevel, Node},
};

use super::markers::{self, LevelName};
use crate::source::{SourceMesh, SourceModel};

/// A node that is named as a level, and has a mesh at or below it.
struct Member {
    node: usize,
    name: LevelName,
    /// The first scene that it is in.
    scene: usize,
    /// The nearest node above it that is no level itself.
    holder: Option<u32>,
    /// A copy of an object keeps the name of its mesh, so that name proves less than the node's.
    is_named_by_mesh: bool,
}

pub(crate) fn group_by_name(model: &mut SourceModel) {
    let members = members(model);
    if members.is_empty() {
        return;
    }
    let (world, boxes) = (model.world_matrices(), boxes(model));
    let groups = groups(members, &world);
    let mut marked = vec![false; model.nodes.len()];
    for group in &groups {
        mark(model, group, &world, &boxes);
        for member in group {
            marked[member.node] = true;
        }
    }

    // Artists hide the levels that they are not working on, without meaning them to be left out.
    let mut unhidden = vec![false; marked.len()];
    for group in &groups {
        let is_visible = |member: &&Member| !model.nodes[member.node].hidden;
        let visible = group.iter().filter(is_visible);
        let visible: Vec<u32> = visible.map(|member| member.name.number).collect();
        for member in group.iter().filter(|_| !visible.is_empty()) {
            unhidden[member.node] = !visible.contains(&member.name.number);
        }
    }
    for index in 0..marked.len() {
        if let Some(parent) = model.nodes[index].parent.filter(|_| !marked[index]) {
            unhidden[index] = unhidden[parent as usize];
            model.nodes[index].lod = model.nodes[index].lod.or(model.nodes[parent as usize].lod);
        }
        model.nodes[index].hidden &= !unhidden[index];
    }
}

/// Where a level ends if its file does not say: when the group is a fifth of the screen high, and then
/// at twice the distance for each further level.
pub(crate) fn default_far(near: f32, bounds: &Aabb) -> f32 {
    (near * 2.0).max(radius(bounds) * 8.0)
}

pub(crate) fn radius(bounds: &Aabb) -> f32 {
    Vec3::from(bounds.size()).length() / 2.0
}

/// For each node, the box in the model around the meshes at and below it.
pub(crate) fn boxes(model: &SourceModel) -> Vec<Aabb> {
    let world = model.world_matrices();
    let of_meshes: Vec<Aabb> = model.meshes.iter().map(SourceMesh::bounds).collect();
    let mut boxes = vec![Aabb::EMPTY; model.nodes.len()];
    for (node, shown) in model.shown() {
        for matrix in model.placements(node, shown, &world) {
            let placed = of_meshes[shown.mesh as usize].transformed(&matrix.to_cols_array_2d());
            boxes[node] = boxes[node].union(placed);
        }
    }
    for (index, node) in model.nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            boxes[parent as usize] = boxes[parent as usize].union(boxes[index]);
        }
    }
    boxes
}

fn members(model: &SourceModel) -> Vec<Member> {
    let has_mesh = model.at_or_above(model.shown().map(|(node, _)| node));
    let mut scenes = vec![usize::MAX; model.nodes.len()];
    for (number, scene) in model.scenes.iter().enumerate().rev() {
        for &root in &scene.roots {
            scenes[root as usize] = number;
        }
    }
    let mut members = Vec::new();
    // For each node: the level that it lies in, and the holder of its children.
    let mut within: Vec<(Option<u32>, Option<u32>)> = Vec::with_capacity(model.nodes.len());
    for (index, node) in model.nodes.iter().enumerate() {
        let parent = node.parent.map(|parent| parent as usize);
        let (outer, holder) = parent.map_or((None, None), |parent| within[parent]);
        scenes[index] = scenes[parent.unwrap_or(index)];
        let own = markers::level(&node.name);
        let is_named_by_mesh = own.is_none();
        let of_mesh = || markers::level(&model.meshes[node.mesh.as_ref()?.mesh as usize].name);
        let name = own.or_else(|| of_mesh().filter(|_| outer.is_none()));
        match name
            .filter(|name| has_mesh[index] && node.lod.is_none() && outer != Some(name.number))
        {
            Some(name) => {
                within.push((Some(name.number), holder));
                members.push(Member {
                    node: index,
                    name,
                    scene: scenes[index],
                    holder,
                    is_named_by_mesh,
                });
            }
            None => within.push((outer, Some(index as u32))),
        }
    }
    members
}

/// The sets of members that replace one another. Each has at least two levels.
fn groups(members: Vec<Member>, world: &[Mat4]) -> Vec<Vec<Member>> {
    let (mut loose, named): (Vec<_>, Vec<_>) =
        (members.into_iter()).partition(|member| member.is_named_by_mesh);
    let mut groups = Vec::new();
    for siblings in split(named, |member| (member.scene, member.holder)) {
        if !has_levels(&siblings) {
            loose.extend(siblings);
            continue;
        }
        // `Tree_LOD0`, `Tree_LOD1` and `Billboard_LOD2` are one thing under two names.
        let first = finest(&siblings);
        let things = split(siblings, |member| member.name.base.clone());
        if (things.iter()).any(|thing| !has_levels(thing) && finest(thing) > first) {
            groups.push(things.into_iter().flatten().collect());
            continue;
        }
        for thing in things {
            // `.001` marks a copy with levels of its own, and `_Icosphere` only the level's mesh.
            let first = finest(&thing);
            let copies = split(thing, |member| member.name.tail.clone());
            if copies.iter().all(|copy| finest(copy) == first) {
                groups.extend(copies);
            } else {
                groups.push(copies.into_iter().flatten().collect());
            }
        }
    }
    // Without a common holder, levels are one thing only if they stand in one place.
    groups.extend(split(loose, |member| {
        let millimetres = (world[member.node].w_axis * 1000.0).round().as_i64vec4();
        let place = millimetres.to_array();
        (member.scene, member.name.base.clone(), place)
    }));
    groups.retain(|group| has_levels(group));
    groups
}

fn split<K: Ord>(members: Vec<Member>, key: impl Fn(&Member) -> K) -> Vec<Vec<Member>> {
    let mut parts = BTreeMap::<K, Vec<Member>>::new();
    for member in members {
        parts.entry(key(&member)).or_default().push(member);
    }
    parts.into_values().collect()
}

fn finest(members: &[Member]) -> Option<u32> {
    members.iter().map(|member| member.name.number).min()
}

fn has_levels(members: &[Member]) -> bool {
    (members.iter()).any(|member| member.name.number != members[0].name.number)
}

/// Gives each member of a group its level and its distances.
fn mark(model: &mut SourceModel, group: &[Member], world: &[Mat4], boxes: &[Aabb]) {
    let mut order: Vec<&Member> = group.iter().collect();
    order.sort_by_key(|member| member.name.number);
    let levels: Vec<&[&Member]> = order
        .chunk_by(|a, b| a.name.number == b.name.number)
        .collect();
    let full_detail = levels[0].iter().map(|member| boxes[member.node]);
    let bounds = full_detail.fold(Aabb::EMPTY, Aabb::union);
    let origin = origin_node(model, order[0].node, world, &bounds);
    let mut near = 0.0;
    for (level, members) in levels.iter().enumerate() {
        let is_last = level + 1 == levels.len();
        let far = if is_last {
            f32::INFINITY
        } else {
            default_far(near, &bounds)
        };
        for member in *members {
            model.nodes[member.node].lod = Some(GroupLevel {
                group: origin,
                level: level as u32,
                near,
                far,
            });
        }
        near = far;
    }
}

/// The node that distances are measured from: `first`, or a new child of it at the middle of `bounds`
/// if its own origin is far from there, as every origin in an OBJ may be.
fn origin_node(model: &mut SourceModel, first: usize, world: &[Mat4], bounds: &Aabb) -> u32 {
    let middle = Vec3::from(bounds.min).midpoint(bounds.max.into());
    let offset = world[first].inverse().transform_point3(middle);
    if world[first].w_axis.truncate().distance(middle) <= 2.0 * radius(bounds)
        || !offset.is_finite()
    {
        return first as u32;
    }
    let transform = Trs {
        translation: offset.into(),
        ..Trs::IDENTITY
    };
    model
        .nodes
        .push(Node::new("", Some(first as u32), transform));
    model.nodes.len() as u32 - 1
}
