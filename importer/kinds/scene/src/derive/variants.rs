//! The models that `node`, `material` and `shadows` ask for.

use std::{collections::BTreeMap, ops::Range};

use lodestone_engine::{Context, Error, Result, names, suggest};
use lodestone_formats::{
    AssetId, Kind,
    model::{Model, NodeLookup, Part, PieceCutter},
};

use super::source::{MeshBounds, SourceModel};
use crate::{
    inputs::Inputs,
    read::{Dependency, Variant},
};

/// How many nodes an error lists.
const LISTED: usize = 6;

/// Emits the models, and returns the scene's edges to them.
pub(super) fn cook(
    cx: &mut Context<'_>,
    inputs: &mut Inputs,
    variants: &BTreeMap<Variant, (String, Range<usize>)>,
) -> Result<Vec<Dependency>> {
    let (mut edges, mut bounds) = (Vec::new(), MeshBounds::default());
    let variants: Vec<_> = variants.iter().collect();
    for of_model in variants.chunk_by(|a, b| a.0.model == b.0.model) {
        let (first, (_, span)) = of_model[0];
        let source = SourceModel::read(cx, inputs, AssetId::of(&first.model));
        let source = source.map_err(|error| cx.error_at(span.clone(), error))?;
        let cutter = PieceCutter::new(&source.model);
        for (variant, (name, span)) in of_model {
            if let Some(wanted) = &variant.node {
                let node = find_node(&source, wanted);
                let node = node.map_err(|error| cx.error_at(span.clone(), error))?;
                let mut piece = bounds.lend(cx, inputs, |bounds| cutter.piece(node, bounds))?;
                restyle(&mut piece.model, variant, inputs);
                source.emit_piece(cx, inputs, name, piece)?;
            } else {
                // Its nodes keep their numbers, so it shares the colliders too.
                let mut model = source.model.clone();
                model.nodes.iter_mut().for_each(|node| node.keys = None);
                restyle(&mut model, variant, inputs);
                source.emit_model(cx, inputs, name, &model)?;
            }
            edges.push(inputs.need(AssetId::of(name), Kind::MODEL)?);
        }
    }
    Ok(edges)
}

fn restyle(model: &mut Model, variant: &Variant, inputs: &mut Inputs) {
    if let Some(material) = &variant.material {
        let label = names::file_name(material);
        let label = label.strip_suffix(".material.toml").unwrap_or(label);
        model.replace_materials(Part::new(label, inputs.add_name(material)));
    }
    if let Some(casts) = variant.shadows {
        model.set_shadows(casts);
    }
}

fn find_node(source: &SourceModel, wanted: &str) -> Result<u32> {
    let (file, model) = (&source.name, &source.model);
    let found = match model.find_node(wanted) {
        Ok(node) => return Ok(node),
        Err(NodeLookup::Ambiguous(found)) => found,
        Err(NodeLookup::Missing) => return Err(missing_node(source, wanted)),
    };
    let mut paths: Vec<_> = found.iter().take(LISTED).map(|&node| path(model, node)).collect();
    let message = format!("`{file}` has {} nodes called `{wanted}`", found.len());
    paths.retain(|path| model.find_node(path).is_ok());
    let help = if paths.is_empty() {
        "give the node a name of its own in the model".into()
    } else {
        format!("name its parents too, as in `{}`", paths.join("` or `"))
    };
    Err(Error::new("node-ambiguous", message).help(help))
}

fn missing_node(SourceModel { name, model, .. }: &SourceModel, wanted: &str) -> Error {
    let named = || model.nodes.iter().filter(|node| !node.name.is_empty());
    // Authoring programs show the names of meshes beside those of objects.
    let shows_it = named().find(|node| {
        node.mesh.as_ref().is_some_and(|shown| model.meshes[shown.mesh as usize].name == wanted)
    });
    let help = if let Some(node) = shows_it {
        format!("that is the name of a mesh; did you mean `{}`, which shows it?", node.name)
    } else {
        let some = named().filter(|node| node.mesh.is_some()).take(LISTED);
        let some: Vec<&str> = some.map(|node| &*node.name).collect();
        let otherwise = match some.join("`, `") {
            list if list.is_empty() => "none of its meshes is on a node with a name".into(),
            list => format!("among its nodes are `{list}`"),
        };
        suggest::did_you_mean(wanted, named().map(|node| &*node.name), &otherwise)
    };
    Error::new("node-not-found", format!("`{name}` has no node called `{wanted}`")).help(help)
}

/// A node's name behind those of all its parents.
fn path(model: &Model, node: u32) -> String {
    let line = std::iter::successors(Some(node), |&at| model.nodes[at as usize].parent);
    let names: Vec<&str> = line.map(|at| &*model.nodes[at as usize].name).collect();
    names.iter().rev().flat_map(|name| ["/", name]).collect()
}
