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
use lodestone_formats::scene::{CellTree, Scene};

use self::{flatten::Flattened, octree::Octree};
use crate::{
    placed::PlacedModels,
    read::{Dependencies, StreamSettings},
};

/// Emits the cells and proxies. `scene` gets their tree and the objects that stay, and `edges` what those
/// depend on.
pub(crate) fn cook(
    cx: &mut Context<'_>,
    placed: PlacedModels,
    settings: StreamSettings,
    scene: &mut Scene,
    edges: &mut Dependencies,
) -> Result<()> {
    let Flattened { props, hierarchies } = flatten::flatten(&placed, settings)?;
    let (models, inputs) = placed.into_models();
    hierarchies.iter().for_each(|hierarchy| hierarchy.warn_if_huge(cx));

    let (mut staying, streamed): (Vec<_>, Vec<_>) =
        hierarchies.into_iter().partition(|hierarchy| hierarchy.stays());
    let octree = Octree::new(props, streamed, &models, settings)?;
    let mut nodes = octree.tree_nodes();
    proxies::cook(cx, &octree, &models, inputs, settings, &mut nodes)?;
    let directory = cells::emit(cx, octree, &models, &mut nodes)?;

    staying.sort_by_key(|hierarchy| hierarchy.order);
    scene.objects = cells::join(staying, edges);
    let tree = CellTree::new(cx.name(), settings.cell, settings.distance, nodes);
    cells::emit_id_pages(cx, &tree, directory, &scene.objects)?;
    edges.extend(cells::streamed_edges(cx.name(), &tree));
    scene.cells = Some(tree);
    Ok(())
}
