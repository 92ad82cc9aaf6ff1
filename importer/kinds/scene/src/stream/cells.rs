//! Emits the cells, and the pages that say which cell has each id.

use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    AssetId, BlobWriter, Descriptor, EdgeKind,
    model::Model,
    scene::{Cell, CellInfo, CellTree, IdPage, LastingId, Object, TreeNode},
};
use lodestone_lightmap::Baked;

use super::{
    flatten::Hierarchy,
    octree::{Contents, Octree},
};
use crate::{
    bake,
    placed::Models,
    read::{self, Dependencies, Dependency},
};

/// Every id in a cell, with that cell's asset.
pub(super) type Directory = Vec<(LastingId, AssetId)>;

/// Emits the cells, and gives them to `nodes`.
pub(super) fn emit(
    cx: &mut Context<'_>,
    octree: Octree,
    models: &Models,
    baked: Option<&Baked>,
    nodes: &mut [TreeNode],
) -> Result<Directory> {
    let mut directory = Vec::new();
    for (node, source) in nodes.iter_mut().zip(octree.nodes) {
        let Some(contents) = source.contents else {
            continue;
        };
        let (cell, mut edges) = cell(contents, models);
        let (name, blob) = (node.key.cell_name(cx.name()), cell.to_blob()?);
        edges.extend(bake::edge(baked, &name));
        let (asset, objects) = (AssetId::of(&name), cell.props.len() + cell.objects.len());
        directory.extend(cell.ids().map(|id| (id, asset)));
        node.cell = Some(CellInfo { asset, objects: objects as u32, bytes: blob.len() as u32 });
        read::add_edges(cx.emit(name, Cell::KIND, blob), edges);
    }
    Ok(directory)
}

fn cell(contents: Contents, models: &Models) -> (Cell, Dependencies) {
    let (mut cell, mut edges) = (Cell::default(), Dependencies::new());
    cell.objects = join(contents.hierarchies, &mut edges);
    cell.props = contents.props;
    for props in cell.props.chunk_by_mut(|a, b| a.model == b.model) {
        let model = models.get(props[0].model);
        props.iter_mut().for_each(|prop| prop.model = cell.models.len() as u32);
        cell.models.push(model.id);
        edges.insert((model.name.clone(), Some(Model::KIND), EdgeKind::Needed));
    }
    (cell, edges)
}

/// The objects of some hierarchies in one list. What they depend on is added to `edges`.
pub(super) fn join(hierarchies: Vec<Hierarchy>, edges: &mut Dependencies) -> Vec<Object> {
    let mut objects = Vec::new();
    for hierarchy in hierarchies {
        let first = objects.len() as u32;
        for mut object in hierarchy.objects {
            object.parent = object.parent.map(|parent| first + parent);
            objects.push(object);
        }
        edges.extend(hierarchy.dependencies);
    }
    objects
}

/// Also makes sure that no two objects have one id, those that are `staying` in the scene included.
pub(super) fn emit_id_pages(
    cx: &mut Context<'_>,
    tree: &CellTree,
    mut directory: Directory,
    staying: &[Object],
) -> Result<()> {
    directory.sort_unstable();
    let mut ids: Vec<_> = directory.iter().map(|&(id, _)| id).collect();
    ids.extend(staying.iter().filter_map(|object| object.id));
    ids.sort();
    if let Some([id, _]) = ids.array_windows().find(|[a, b]| a == b) {
        let error = Error::new("scene-id", format!("two objects happen to have the id {id}"));
        return Err(error.help("rename or move the object that was added last, or give it an `id`"));
    }

    let mut rest = &directory[..];
    for number in 0..tree.page_count() {
        let listed;
        (listed, rest) =
            rest.split_at(rest.partition_point(|&(id, _)| tree.page_number(id) == number));
        let blob = BlobWriter::new().finish(&IdPage::new(listed.iter().copied()))?;
        cx.emit(tree.page_name(number), IdPage::KIND, blob);
    }
    Ok(())
}

/// The scene's edges to all that its tree names.
pub(super) fn streamed_edges(scene: &str, tree: &CellTree) -> impl Iterator<Item = Dependency> {
    let of_nodes = tree.nodes.iter().flat_map(move |node| {
        let proxy = node.proxy.map(|_| node.key.proxy_name(scene, node.cell.is_some()));
        proxy.into_iter().chain(node.cell.map(|_| node.key.cell_name(scene)))
    });
    let pages = (0..tree.page_count()).map(|number| tree.page_name(number));
    of_nodes.chain(pages).map(|name| (name, None, EdgeKind::Streamed))
}
