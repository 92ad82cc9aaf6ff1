//! Finds out whether a scene or a world has no light at all.

use std::collections::HashSet;

use lodestone_runtime::{
    AssetId, Assets, Model, Result, Scene,
    formats::{
        model,
        scene::{self, Cell, Object},
    },
    voxel::World,
};

/// Whether a world has no sky, no sun and no voxel that glows.
pub fn is_dark_world(world: &World) -> bool {
    let world = world.descriptor();
    let glows = world.materials.iter().any(|material| material.group.is_some());
    !glows && world.sun.is_none() && world.sky == [0.0; 3]
}

/// Whether a scene has no sky, no sun, no baked glow and no light that is switched on, apart from those of its world.
///
/// Cells count whether or not they are loaded, so the answer does not change as the camera moves. What
/// cannot be read may hold a light.
pub fn is_dark_scene(assets: &Assets, scene: &Scene) -> bool {
    let look = scene.look();
    let glows = look.baked_light().iter().any(|baked| !baked.descriptor().lights.is_empty());
    let look = look.descriptor();
    let mut search = LightSearch { assets, seen: HashSet::new(), scenes: Vec::new() };
    !glows
        && look.sky.is_none()
        && look.sun.is_none()
        && search.finds(scene.descriptor()).is_ok_and(|found| !found)
}

/// Reads each model, nested scene and cell at most once, until it meets a light.
struct LightSearch<'a> {
    assets: &'a Assets,
    seen: HashSet<AssetId>,
    /// Nested scenes that are still to be read.
    scenes: Vec<AssetId>,
}

impl LightSearch<'_> {
    fn finds(&mut self, outermost: &scene::Scene) -> Result<bool> {
        if self.in_objects(&outermost.objects)? {
            return Ok(true);
        }
        while let Some(id) = self.scenes.pop() {
            let nested = self.assets.load::<Scene>(id).try_get()?;
            if self.in_objects(&nested.descriptor().objects)? {
                return Ok(true);
            }
        }
        let nodes = outermost.cells.iter().flat_map(|tree| &tree.nodes);
        for info in nodes.filter_map(|node| node.cell) {
            let cell = Cell::from_blob(&self.assets.reader(info.asset)?.blob()?)?;
            if self.in_objects(&cell.objects)? || self.in_models(cell.models)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn in_objects(&mut self, objects: &[Object]) -> Result<bool> {
        let mut is_active = Vec::with_capacity(objects.len());
        for object in objects {
            let has_active_parent = object.parent.is_none_or(|parent| is_active[parent as usize]);
            is_active.push(has_active_parent && !object.inactive);
            if is_active[is_active.len() - 1] {
                if object.light.is_some() || self.in_models(object.model)? {
                    return Ok(true);
                }
                self.scenes.extend(object.scene.filter(|&id| self.seen.insert(id)));
            }
        }
        Ok(false)
    }

    fn in_models(&mut self, models: impl IntoIterator<Item = AssetId>) -> Result<bool> {
        for id in models.into_iter().filter(|&id| self.seen.insert(id)) {
            // The pieces of a model that is shown as a scene are in no build.
            let has_light = match self.assets.find::<Model>(id).and_then(|live| live.get()) {
                Some(live) => has_light(live.descriptor()),
                None => has_light(&model::Model::from_blob(&self.assets.reader(id)?.blob()?)?),
            };
            if has_light {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn has_light(model: &model::Model) -> bool {
    model.scene_nodes(0).any(|(_, node)| node.light.is_some() && !node.hidden)
}
