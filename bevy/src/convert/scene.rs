//! A scene as a tree of entities. Its models and nested scenes are assets of their own, which Bevy
//! spawns below their objects.

use bevy::prelude::*;
use lodestone_runtime::{
    AssetId, AssetInfo, Result,
    formats::scene::{Cell, Object, Scene},
};

use super::{
    components::{self, Components},
    lights,
    load::{Load, path_of, refusal, transform},
};
use crate::version::{SceneAsset, SceneRoot};

pub(super) fn convert(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<SceneAsset> {
    let scene = load.read(info, Scene::from_blob)?;
    if let Some(world) = scene.world {
        let world = load.info(world)?.name;
        let why = format!("Bevy cannot draw the voxel world {world}; use a scene without `world`");
        return Err(refusal(&info.name, why));
    }
    let mut world = World::new();
    let root = (Name::new(info.name.clone()), Transform::IDENTITY, Visibility::Inherited);
    let root = world.spawn(root).id();
    let mut tree = Tree { world, root, has_camera: false };
    tree.spawn_objects(load, info, &scene.objects)?;

    // Bevy streams nothing, so a streamed scene arrives with all of its cells and no proxy.
    let nodes = scene.cells.iter().flat_map(|cells| &cells.nodes);
    for cell in nodes.filter_map(|node| node.cell) {
        let info = load.info(cell.asset)?;
        let cell = load.read(&info, Cell::from_blob)?;
        let models = cell.models.iter().map(|&model| nested(load, model));
        let models: Vec<_> = models.collect::<Result<_>>()?;
        for prop in &cell.props {
            let model = models[prop.model as usize].clone();
            tree.world.spawn((ChildOf(root), transform(prop.transform), model));
        }
        tree.spawn_objects(load, &info, &cell.objects)?;
    }
    components::check_spawnable(load, &info.name, &tree.world)?;
    Ok(SceneAsset::new(tree.world))
}

struct Tree {
    world: World,
    root: Entity,
    has_camera: bool,
}

impl Tree {
    /// `owner` is the scene or the cell that the objects are stored in.
    fn spawn_objects(
        &mut self,
        load: &mut Load<'_, '_>,
        owner: &AssetInfo,
        objects: &[Object],
    ) -> Result<()> {
        let components = Components::of(owner);
        let mut spawned: Vec<(Entity, bool)> = Vec::with_capacity(objects.len());
        for object in objects {
            let parent = object.parent.map(|parent| spawned[parent as usize]);
            let (parent, is_active) = parent.unwrap_or((self.root, true));
            let is_active = is_active && !object.inactive;
            let mut entity = self.world.spawn((
                Name::new(object.name.clone()),
                (ChildOf(parent), transform(object.transform)),
                if object.inactive { Visibility::Hidden } else { Visibility::Inherited },
            ));
            for id in object.model.into_iter().chain(object.scene) {
                let tree = nested(load, id)?;
                if entity.contains::<SceneRoot>() {
                    entity.with_child(tree);
                } else {
                    entity.insert(tree);
                }
            }
            if let Some(light) = object.light {
                lights::add_light(&mut entity, light);
            }
            if let Some(camera) = object.camera {
                lights::add_camera(&mut entity, camera, is_active && !self.has_camera);
                self.has_camera |= is_active;
            }
            components.insert(load, object, &mut entity)?;
            spawned.push((entity.id(), is_active));
        }
        Ok(())
    }
}

fn nested(load: &mut Load<'_, '_>, id: AssetId) -> Result<SceneRoot> {
    // Only its name is used, so an edit to it does not reload this scene.
    let name = load.environment.builds.runtime.info(id).or_else(|_| load.info(id))?.name;
    Ok(SceneRoot(load.cx.load(path_of(&name))))
}
