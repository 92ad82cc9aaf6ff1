//! Cuts a scene that has `stream` into cells, and gives each cell and each group of cells a proxy.
//!
//! | Module | Holds |
//! |---|---|
//! | `inputs` | reading the cooked assets of other sources |
//! | `look` | its sky, sun, fog and exposure, with those of nested scenes |
//! | `models` | what placing a model needs to know of it |
//! | `ids` | the lasting ids of one file's objects |
//! | `prefabs` | the scene and all that it nests |
//! | `flatten` | their objects as props and whole hierarchies, in the scene's space |
//! | `octree` | the cell that each of those belongs to, and the groups of cells |
//! | `appearance` | the meshes and materials that a proxy is made from |
//! | `proxies` | the proxies' jobs and assets |
//! | `cells` | the assets of cells and of pages of ids |

mod appearance;
mod cells;
mod flatten;
mod ids;
mod inputs;
mod look;
mod models;
mod octree;
mod prefabs;
mod proxies;

use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Descriptor,
    scene::{CellTree, Scene},
    world::World,
};

use self::{flatten::Flattened, octree::Octree, prefabs::Prefabs};
use crate::read::{self, Dependencies, StreamSettings};

pub(crate) fn cook(
    cx: &mut Context<'_>,
    scene: Scene,
    dependencies: Dependencies,
    settings: StreamSettings,
) -> Result<()> {
    let world = dependencies.iter().filter(|(_, kind, _)| *kind == Some(World::KIND));
    let mut edges: Dependencies = world.cloned().collect();
    let look = look::with_nested(cx, &scene, &dependencies, &mut edges)?;
    let prefabs = Prefabs::load(cx, scene.objects, &dependencies)?;
    let Flattened { props, hierarchies } = flatten::flatten(&prefabs, settings)?;
    let models = prefabs.into_models();
    hierarchies.iter().for_each(|hierarchy| hierarchy.warn_if_huge(cx));

    let (mut staying, streamed): (Vec<_>, Vec<_>) =
        hierarchies.into_iter().partition(|hierarchy| hierarchy.stays());
    let octree = Octree::new(props, streamed, &models, settings)?;
    let mut nodes = octree.tree_nodes();
    proxies::cook(cx, &octree, &models, settings, &mut nodes)?;
    let directory = cells::emit(cx, octree, &models, &mut nodes)?;

    staying.sort_by_key(|hierarchy| hierarchy.order);
    let mut scene = Scene::new(scene.world, cells::join(staying, &mut edges));
    let tree = CellTree::new(cx.name(), settings.cell, settings.distance, nodes);
    cells::emit_id_pages(cx, &tree, directory, &scene.objects)?;
    edges.extend(cells::streamed_edges(cx.name(), &tree));
    (scene.cells, scene.look) = (Some(tree), look);
    read::add_edges(cx.emit(cx.name(), Scene::KIND, scene.to_blob()?), edges);
    Ok(())
}
