//! Cuts a scene that has `stream` into cells, and gives each cell and each group of cells a proxy.
//!
//! | Module | Holds |
//! |---|---|
//! | `flatten` | the placed objects as props and whole hierarchies, in the scene's space |
//! | `octree` | the cell that each of those belongs to, and the groups of cells |
//! | `appearance` | the meshes and materials that a proxy is made from |
//! | `proxies` | the proxies' jobs and assets |
//! | `cells` | the assets of cells and of pages of ids |

mod appearance;
mod cells;
mod flatten;
mod octree;
mod proxies;

use lodestone_engine::{Context, Result};
use lodestone_formats::scene::{CellTree, Scene, TreeNode};
use lodestone_lightmap::{Baked, PendingBake};

use self::{flatten::Flattened, octree::Octree};
use crate::{
    bake::Gathered,
    placed::PlacedModels,
    read::{Dependencies, StreamSettings},
};

/// Emits the cells and proxies, with any baked light. `scene` gets their tree and the objects that stay, and `edges` what those
/// depend on.
pub(crate) fn cook(
    cx: &mut Context<'_>,
    placed: PlacedModels,
    settings: StreamSettings,
    bake: Option<(Gathered, lodestone_lightmap::Settings)>,
    scene: &mut Scene,
    edges: &mut Dependencies,
) -> Result<Option<Baked>> {
    if let Some(nested) = placed.baked_nested().filter(|_| bake.is_none()) {
        let message = format!(
            "cells cannot keep the baked light of `{nested}`; give this scene a `bake` too"
        );
        cx.warn("bake-lost", message);
    }
    let Flattened { props, hierarchies } = flatten::flatten(&placed, settings)?;
    let (models, mut inputs) = placed.into_models();
    hierarchies.iter().for_each(|hierarchy| hierarchy.warn_if_huge(cx));

    let (mut staying, streamed): (Vec<_>, Vec<_>) =
        hierarchies.into_iter().partition(|hierarchy| hierarchy.stays());
    let octree = Octree::new(props, streamed, &models, settings)?;
    let mut nodes = octree.tree_nodes();
    // A shard's import ends where it first waits for a proxy, so the bake's jobs start before that.
    let pending = bake.map(|(gathered, settings)| {
        PendingBake::start(cx, &mut inputs, gathered.in_cells(&octree.owners(cx.name())), settings)
    });
    let pending = pending.transpose()?;
    let proxies = proxies::make(cx, &octree, &models, inputs, settings, &mut nodes)?;
    let finish = |pending: PendingBake| pending.finish(cx, proxies::meshes(&proxies)?);
    let mut baked = pending.map(finish).transpose()?;
    proxies::emit(cx, proxies, baked.as_ref())?;
    let directory = cells::emit(cx, octree, &models, baked.as_ref(), &mut nodes)?;
    if let Some(baked) = &mut baked {
        let bytes = |owner: String| baked.part(&owner).map_or(0, |part| part.working_bytes);
        let of_node = |node: &TreeNode| {
            let of_cell = node.cell.map_or(0, |_| bytes(node.key.cell_name(cx.name())));
            [of_cell, bytes(node.key.proxy_name(cx.name(), node.cell.is_some()))]
        };
        baked.scene.node_bytes = nodes.iter().map(of_node).collect();
    }

    staying.sort_by_key(|hierarchy| hierarchy.order);
    scene.objects = cells::join(staying, edges);
    let tree = CellTree::new(cx.name(), settings.cell, settings.distance, nodes);
    cells::emit_id_pages(cx, &tree, directory, &scene.objects)?;
    edges.extend(cells::streamed_edges(cx.name(), &tree));
    scene.cells = Some(tree);
    Ok(baked)
}
