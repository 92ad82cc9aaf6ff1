//! Which nodes are named as collision shapes, and which a rule names.

use std::collections::{BTreeMap, HashSet};

use lodestone_engine::Context;
use lodestone_formats::model::Node;

use crate::{
    normalize::markers::{self, Collider},
    rules::{MeshRule, collision::CollisionRule},
    source::SourceModel,
};

/// The name that makes a node a shape.
#[derive(Clone, Copy)]
pub(super) struct Marked<'a> {
    pub collider: Collider<'a>,
    /// The node itself or, for one that an exporter split off unnamed, the node that it came from.
    pub home: usize,
}

pub(super) fn mesh_name<'a>(model: &'a SourceModel, node: &Node) -> Option<&'a str> {
    Some(&model.meshes[node.mesh.as_ref()?.mesh as usize].name)
}

/// The parent, if what is said of that holds for this node too. What hangs below a mesh is a thing of its
/// own, unless an exporter split it off unnamed.
pub(super) fn group_of(model: &SourceModel, node: &Node) -> Option<usize> {
    let parent = node.parent? as usize;
    (model.nodes[parent].mesh.is_none() || node.name.is_empty()).then_some(parent)
}

/// For each node, the part that its name, its group's or its mesh's gives it.
pub(super) fn marked(model: &SourceModel) -> Vec<Option<Marked<'_>>> {
    let mut all: Vec<Option<Marked<'_>>> = Vec::with_capacity(model.nodes.len());
    for (index, node) in model.nodes.iter().enumerate() {
        let by = |name| Some(Marked { collider: markers::collider(name)?, home: index });
        let of_group = || {
            let group = all[group_of(model, node)?]?;
            Some(Marked { home: if node.name.is_empty() { group.home } else { index }, ..group })
        };
        all.push(by(&node.name).or_else(of_group).or_else(|| by(mesh_name(model, node)?)));
    }
    all
}

/// The first shape's name, if every shape could be an ordinary part such as a pistol's `USP_Slide`.
///
/// One shape that is surely meant shows that the author knows the convention. That is one with a
/// suffix or with `UCX_`, which abbreviates nothing else, or one that names another node or the file.
pub(super) fn doubtful_name<'a>(
    file: &str,
    model: &'a SourceModel,
    marked: &[Option<Marked<'_>>],
) -> Option<&'a str> {
    let (mut shapes, mut others) = (Vec::new(), Vec::new());
    for (node, marked) in model.nodes.iter().zip(marked) {
        let mut names = std::iter::once(node.name.as_str()).chain(mesh_name(model, node));
        match marked {
            Some(_) => shapes.extend(names.find(|name| markers::collider(name).is_some())),
            None => others.extend(names),
        }
    }
    let first = *shapes.first()?;
    let others = others.into_iter().chain([file, ""]);
    let subjects: HashSet<String> = others.map(markers::subject).collect();
    let is_doubtful = |name: &&str| {
        markers::shape_prefix(name).is_some_and(|(prefix, rest)| {
            let mut stems = markers::splits(rest).map(|(stem, _)| markers::subject(stem));
            prefix != "UCX_" && !stems.any(|stem| subjects.contains(&stem))
        })
    };
    shapes.iter().all(is_doubtful).then_some(first)
}

/// For each node, the entry other than `*` that names it, its mesh or its group. The longest wins.
pub(super) fn by_rule<'a>(
    cx: &Context<'_>,
    model: &SourceModel,
    table: &'a BTreeMap<String, CollisionRule>,
) -> Vec<Option<&'a CollisionRule>> {
    let mut entries: Vec<_> = table.iter().filter(|(pattern, _)| *pattern != "*").collect();
    entries.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.replace('*', "").len()));
    let mut is_used = vec![false; entries.len()];
    let mut all: Vec<Option<&CollisionRule>> = Vec::with_capacity(model.nodes.len());
    for node in &model.nodes {
        let mut by = |name: &str| {
            let mut first = None;
            for ((pattern, rule), is_used) in entries.iter().zip(&mut is_used) {
                if matches(pattern, name) || matches(pattern, markers::without_copy_number(name)) {
                    *is_used = true;
                    first = first.or(Some(*rule));
                }
            }
            first
        };
        let own = by(&node.name).or(mesh_name(model, node).and_then(&mut by));
        all.push(own.or_else(|| all[group_of(model, node)?]));
    }

    // The engine warns of an entry that is not among these, and suggests the nearest.
    const SUGGESTED_NAMES: usize = 256;
    let used = entries.iter().zip(is_used).filter(|(_, is_used)| *is_used);
    let names = model.nodes.iter().take(SUGGESTED_NAMES).map(|node| node.name.as_str());
    let known = used.map(|((pattern, _), _)| pattern.as_str()).chain(names).chain(["*"]);
    cx.rule_names::<MeshRule>("collision", known);
    all
}

/// Whether `name` is `pattern`, in which `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let after =
        |rest| middle.split('*').try_fold(rest, |rest: &str, word| Some(rest.split_once(word)?.1));
    between.and_then(after).is_some()
}
