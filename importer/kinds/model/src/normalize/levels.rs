//! Makes LOD groups of the nodes that are named as levels, such as `Rock_LOD0` and `Rock_LOD1`.

use std::collections::{BTreeMap, HashMap, HashSet};

use glam::{Mat4, Vec3};
use lodestone_formats::{
    Aabb, Trs,
    model::{GroupLevel, Node},
};

use super::markers::{self, LevelName};
use crate::source::{SourceMesh, SourceModel};

/// A node that is named as a level, and has a mesh at or below it.
struct LevelNode {
    node: usize,
    name: LevelName,
    /// The first scene that it is in.
    scene: usize,
    /// The nearest node above it that is no level itself.
    holder: Option<u32>,
    /// A copy of an object keeps the name of its mesh, so that name proves less than the node's.
    is_named_by_mesh: bool,
}

/// Where a node stands among the levels.
#[derive(Clone, Copy)]
struct NodePlace {
    /// The first scene that it is in.
    scene: usize,
    /// The nearest node above it that is no level itself.
    holder: Option<u32>,
    /// The number of the level that it is, or lies in.
    level: Option<u32>,
}

pub(crate) fn group_by_name(model: &mut SourceModel) {
    let (mut members, places) = find_members(model, &HashMap::new());
    if members.is_empty() {
        return;
    }
    let unsuffixed = unsuffixed_levels(model, &members, &places);
    if !unsuffixed.is_empty() {
        members = find_members(model, &unsuffixed).0;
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
        let is_visible = |member: &&LevelNode| !model.nodes[member.node].hidden;
        let visible = group.iter().filter(is_visible);
        let visible: Vec<u32> = visible.map(|member| member.name.number).collect();
        for member in group.iter().filter(|_| !visible.is_empty()) {
            unhidden[member.node] = !visible.contains(&member.name.number);
        }
    }
    // What hangs below a level belongs to it, unless it is a level itself.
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

/// The nodes that are levels, and the place of every node. `unsuffixed` names more of them.
fn find_members(
    model: &SourceModel,
    unsuffixed: &HashMap<usize, LevelName>,
) -> (Vec<LevelNode>, Vec<NodePlace>) {
    let has_mesh = model.at_or_above(model.shown().map(|(node, _)| node));
    let mut scenes = vec![usize::MAX; model.nodes.len()];
    for (number, scene) in model.scenes.iter().enumerate().rev() {
        for &root in &scene.roots {
            scenes[root as usize] = number;
        }
    }
    let (mut members, mut places) = (Vec::new(), Vec::<NodePlace>::new());
    let mut is_member = vec![false; model.nodes.len()];
    for (index, node) in model.nodes.iter().enumerate() {
        let parent = node.parent.map(|parent| parent as usize);
        let mut place = match parent {
            Some(parent) if is_member[parent] => places[parent],
            Some(parent) => NodePlace { holder: node.parent, ..places[parent] },
            None => NodePlace { scene: scenes[index], holder: None, level: None },
        };
        let own = markers::level(&node.name).or_else(|| unsuffixed.get(&index).cloned());
        let is_named_by_mesh = own.is_none();
        // Inside a level that is named as one, the name of a mesh means nothing.
        let is_free =
            place.level.is_none() || parent.is_some_and(|parent| unsuffixed.contains_key(&parent));
        let name = own.or_else(|| markers::level(mesh_name(model, node)?).filter(|_| is_free));
        if let Some(name) = name
            && has_mesh[index]
            && node.lod.is_none()
            && place.level != Some(name.number)
        {
            (is_member[index], place.level) = (true, Some(name.number));
            members.push(LevelNode {
                node: index,
                name,
                scene: place.scene,
                holder: place.holder,
                is_named_by_mesh,
            });
        }
        places.push(place);
    }
    (members, places)
}

fn mesh_name<'a>(model: &'a SourceModel, node: &Node) -> Option<&'a str> {
    Some(&model.meshes[node.mesh.as_ref()?.mesh as usize].name)
}

/// The nodes that are level 0 without saying so: `Rock`, beside or above a `Rock_LOD1` that has no
/// `Rock_LOD0`.
fn unsuffixed_levels(
    model: &SourceModel,
    members: &[LevelNode],
    places: &[NodePlace],
) -> HashMap<usize, LevelName> {
    // A name is matched by its stem and by what follows it, so that `Rock.001` goes with
    // `Rock_LOD1.001` and `Rock_Moss` does not go with `Rock_LOD1`.
    let mut finest = HashMap::new();
    for member in members {
        let (name, separator) = (&member.name, member.name.tail.chars().next());
        let key = (member.scene, member.holder, name.stem(), separator);
        let known = finest.entry(key).or_insert(name);
        *known = std::cmp::min_by_key(*known, name, |name| name.number);
    }
    finest.retain(|_, name| name.number > 0);
    let mesh_named = members.iter().filter(|member| member.is_named_by_mesh);
    let mesh_named: HashSet<&str> = mesh_named.map(|member| &*member.name.base).collect();

    let outside_levels = model.shown().map(|(node, _)| node);
    let outside_levels = outside_levels.filter(|&node| places[node].level.is_none());
    let has_mesh = model.at_or_above(outside_levels);
    let mut unsuffixed = HashMap::new();
    for (index, node) in model.nodes.iter().enumerate() {
        if !has_mesh[index] || finest.is_empty() {
            continue;
        }
        let (place, itself) = (places[index], Some(index as u32));
        let level_zero = |holder: Option<u32>, stem: &str, tail: &str| {
            let coarser = finest.get(&(place.scene, holder, stem, tail.chars().next()))?;
            Some(LevelName { base: coarser.base.clone(), number: 0, tail: tail.into() })
        };
        let by_name = |name: &str| {
            markers::splits(&name.to_ascii_lowercase()).find_map(|(stem, tail)| {
                level_zero(place.holder, stem, tail).or_else(|| level_zero(itself, stem, tail))
            })
        };
        // Children that are called only `LOD1` and `LOD2` are the levels of their parent's mesh.
        let by_children = || node.mesh.as_ref().and(level_zero(itself, "", ""));
        let by_mesh = || {
            let mesh = mesh_name(model, node)?;
            by_name(mesh).filter(|name| mesh_named.contains(name.base.as_str()))
        };
        let name = by_name(&node.name).or_else(by_children).or_else(by_mesh);
        unsuffixed.extend(name.map(|name| (index, name)));
    }
    unsuffixed
}

/// The sets of members that replace one another. Each has at least two levels.
fn groups(members: Vec<LevelNode>, world: &[Mat4]) -> Vec<Vec<LevelNode>> {
    let (mut loose, named): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|member| member.is_named_by_mesh);
    let mut groups = Vec::new();
    for siblings in split(named, |member| (member.scene, member.holder)) {
        if !has_levels(&siblings) {
            loose.extend(siblings);
            continue;
        }
        // `Tree_LOD0`, `Tree_LOD1` and `Billboard_LOD2` are one thing under two names.
        let first = finest(&siblings);
        let things = split(siblings, |member| member.name.base.clone());
        if things.iter().any(|thing| !has_levels(thing) && finest(thing) > first) {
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

fn split<K: Ord>(members: Vec<LevelNode>, key: impl Fn(&LevelNode) -> K) -> Vec<Vec<LevelNode>> {
    let mut parts = BTreeMap::<K, Vec<LevelNode>>::new();
    for member in members {
        parts.entry(key(&member)).or_default().push(member);
    }
    parts.into_values().collect()
}

fn finest(members: &[LevelNode]) -> Option<u32> {
    members.iter().map(|member| member.name.number).min()
}

fn has_levels(members: &[LevelNode]) -> bool {
    members.iter().any(|member| member.name.number != members[0].name.number)
}

/// Gives each member of a group its level and its distances.
fn mark(model: &mut SourceModel, group: &[LevelNode], world: &[Mat4], boxes: &[Aabb]) {
    let mut order: Vec<&LevelNode> = group.iter().collect();
    order.sort_by_key(|member| member.name.number);
    let levels: Vec<&[&LevelNode]> =
        order.chunk_by(|a, b| a.name.number == b.name.number).collect();
    let full_detail = levels[0].iter().map(|member| boxes[member.node]);
    let bounds = full_detail.fold(Aabb::EMPTY, Aabb::union);
    let origin = origin_node(model, order[0].node, world, &bounds);
    let mut near = 0.0;
    for (level, members) in levels.iter().enumerate() {
        let is_last = level + 1 == levels.len();
        let far = if is_last { f32::INFINITY } else { default_far(near, &bounds) };
        for member in *members {
            model.nodes[member.node].lod =
                Some(GroupLevel { group: origin, level: level as u32, near, far });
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
    let transform = Trs { translation: offset.into(), ..Trs::IDENTITY };
    model.nodes.push(Node::new("", Some(first as u32), transform));
    model.nodes.len() as u32 - 1
}
