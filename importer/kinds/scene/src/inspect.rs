//! What `inspect` and the report say of scenes, cells and pages of ids.

use std::collections::BTreeMap;

use foldhash::HashSet;
use lodestone_engine::{Build, Error, Export, Fact, Inspector, Registry, ReportView, Result};
use lodestone_formats::{
    AssetId, Descriptor, Kind,
    index::Entry,
    scene::{Cell, CellTree, IdPage, Object, Scene},
};
use serde_json::{Value, json};

pub(crate) fn register(registry: &mut Registry) {
    registry.inspector(SceneInspector).inspector(CellInspector).inspector(IdPageInspector);
}

fn count(objects: &[Object], has: fn(&Object) -> bool) -> usize {
    objects.iter().filter(|object| has(object)).count()
}

/// How many objects have each component.
fn components(objects: &[Object]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for component in objects.iter().flat_map(|object| &object.components) {
        *counts.entry(component.name.as_str()).or_default() += 1;
    }
    counts
}

struct SceneInspector;

impl Inspector for SceneInspector {
    fn kind(&self) -> Kind {
        Scene::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let scene = Scene::from_blob(&build.blob(id)?)?;
        let world = scene.world.map(|id| build.entry(id)).transpose()?;
        let models: HashSet<_> = scene.objects.iter().filter_map(|object| object.model).collect();
        let mut fields = json!({
            "world": world.map(|entry| entry.name),
            "objects": scene.objects.len(),
            "models": count(&scene.objects, |object| object.model.is_some()),
            "scenes": count(&scene.objects, |object| object.scene.is_some()),
            "lights": count(&scene.objects, |object| object.light.is_some()),
            "cameras": count(&scene.objects, |object| object.camera.is_some()),
            "distinct_models": models.len(),
            "tinted": count(&scene.objects, |object| object.tint.is_some()),
            "animated": count(&scene.objects, |object| object.clip.is_some()),
            "components": components(&scene.objects),
        });
        let look =
            scene.look_with_nested(|id| Ok::<_, Error>(Scene::from_blob(&build.blob(id)?)?))?;
        let look = lodestone_gltf::describe_look(&look, |id| Ok(build.entry(id)?.name))?;
        for (key, value) in look.as_object().into_iter().flatten() {
            fields[key] = value.clone();
        }
        if let Some(tree) = &scene.cells {
            fields["stream"] = describe_tree(tree);
        }
        if let Some(bake) = &scene.bake {
            let name = build.entry(id)?.name;
            let nodes = scene.cells.iter().flat_map(|tree| &tree.nodes);
            let of_nodes = nodes.flat_map(|node| {
                let cell = node.cell.map(|_| node.key.cell_name(name));
                cell.into_iter().chain([node.key.proxy_name(name, node.cell.is_some())])
            });
            fields["bake"] = lodestone_lightmap::describe_bakes(build, name, bake, of_nodes)?;
        }
        Ok(fields)
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        lodestone_gltf::export(build, id, export)
    }
}

fn describe_tree(tree: &CellTree) -> Value {
    let mut nodes: Vec<_> = tree.nodes.iter().collect();
    nodes.sort_by_key(|node| node.key.level);
    let levels = nodes.chunk_by(|a, b| a.key.level == b.key.level).map(|nodes| {
        let proxies = || nodes.iter().filter_map(|node| node.proxy);
        json!({
            "level": nodes[0].key.level,
            "cells": nodes.iter().filter_map(|node| node.cell).count(),
            "proxies": proxies().count(),
            "triangles": proxies().map(|proxy| u64::from(proxy.triangles)).sum::<u64>(),
            "gpu_bytes": proxies().map(|proxy| u64::from(proxy.gpu_bytes)).sum::<u64>(),
            "error": short(proxies().map(|proxy| proxy.error).fold(0.0, f32::max)),
        })
    });
    let cells = || tree.nodes.iter().filter_map(|node| node.cell);
    let bounds = tree.nodes.first().map(|root| root.bounds);
    json!({
        "cell": short(tree.cell_size),
        "distance": short(tree.distance),
        "cells": cells().count(),
        "objects": cells().map(|cell| u64::from(cell.objects)).sum::<u64>(),
        "bounds": bounds.map(|all| json!({"min": all.min.map(short), "max": all.max.map(short)})),
        "levels": levels.collect::<Vec<_>>(),
    })
}

/// By way of its shortest text, so that 0.1 is not shown as 0.10000000149.
fn short(value: f32) -> Option<f64> {
    value.to_string().parse().ok()
}

struct CellInspector;

impl Inspector for CellInspector {
    fn kind(&self) -> Kind {
        Cell::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let cell = Cell::from_blob(&build.blob(id)?)?;
        Ok(json!({
            "props": cell.props.len(),
            "objects": cell.objects.len(),
            "lights": count(&cell.objects, |object| object.light.is_some()),
            "components": components(&cell.objects),
        }))
    }

    fn report(&self) -> Option<ReportView> {
        let note = "A prop is only a model at a place. Any other object takes longer to load.";
        Some(ReportView::new("Cells", cell_facts).note(note))
    }
}

fn cell_facts(build: &Build, entry: &Entry<'_>) -> Result<Vec<Fact>> {
    let cell = Cell::from_blob(&build.blob(entry.id)?)?;
    let counts = [("Props", cell.props.len()), ("Other objects", cell.objects.len())];
    Ok(counts.map(|(label, count)| Fact::count(label, count as u64)).into())
}

struct IdPageInspector;

impl Inspector for IdPageInspector {
    fn kind(&self) -> Kind {
        IdPage::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        Ok(json!({ "ids": IdPage::from_blob(&build.blob(id)?)?.ids().len() }))
    }
}
