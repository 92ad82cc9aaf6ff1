//! A scene as a tree of entities. Its models and nested scenes are assets of their own, which Bevy
//! spawns below their objects.

use std::hash::{DefaultHasher, Hash};

use bevy::prelude::*;
use lodestone_runtime::{
    AssetInfo, Result,
    formats::scene::{Cell, Object, ObjectClip, Scene},
};

use super::{
    components::{self, Components},
    lights, look,
};
use crate::{
    convert::load::{Load, refusal, transform},
    placed::{PlayClip, Tint},
    version::{SceneAsset, SceneRoot},
};

pub(in crate::convert) fn convert(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<SceneAsset> {
    let scene = load.read(info, Scene::from_blob)?;
    if let Some(world) = scene.world {
        let world = load.info(world)?.name;
        let why = format!("Bevy cannot draw the voxel world {world}; use a scene without `world`");
        return Err(refusal(&info.name, why));
    }
    let mut world = World::new();
    let root = (Name::new(info.name.clone()), Transform::IDENTITY, Visibility::Inherited);
    let (mut root, mut fingerprint) = (world.spawn(root), DefaultHasher::new());
    info.hash.hash(&mut fingerprint);
    look::add(load, info, &scene, &mut root, &mut fingerprint)?;
    let root = root.id();
    let mut tree = Tree { world, root, has_camera: false };
    tree.spawn_objects(load, info, &scene.objects)?;

    // Bevy streams nothing, so a streamed scene arrives with all of its cells and no proxy.
    let nodes = scene.cells.iter().flat_map(|cells| &cells.nodes);
    for cell in nodes.filter_map(|node| node.cell) {
        let info = load.info(cell.asset)?;
        info.hash.hash(&mut fingerprint);
        let cell = load.read(&info, Cell::from_blob)?;
        let models = cell.models.iter().map(|&model| load.apart(model).map(SceneRoot));
        let models: Vec<_> = models.collect::<Result<_>>()?;
        for prop in &cell.props {
            let model = models[prop.model as usize].clone();
            tree.world.spawn((ChildOf(root), transform(prop.transform), model));
        }
        tree.spawn_objects(load, &info, &cell.objects)?;
    }
    components::check_spawnable(load, &info.name, &tree.world)?;
    Ok(super::finish(tree.world, root, &fingerprint))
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
                let tree = SceneRoot(load.apart(id)?);
                if entity.contains::<SceneRoot>() {
                    entity.with_child(tree);
                } else {
                    entity.insert(tree);
                }
            }
            if let Some(tint) = object.tint {
                entity.insert(Tint(LinearRgba::from_f32_array(tint).into()));
            }
            if let Some(ObjectClip { name, asset, looping, speed, .. }) = object.clip.clone() {
                let clip = asset.map(|id| load.apart(id)).transpose()?;
                entity.insert(PlayClip { name, clip, looping, speed });
            }
            if let Some(light) = object.light {
                lights::add_light(&mut entity, light);
            }
            if let Some(camera) = object.camera {
                lights::add_camera(&mut entity, camera, is_active && !self.has_camera);
                self.has_camera |= is_active;
            }
            components.insert(load, &object.name, &object.components, &mut entity)?;
            spawned.push((entity.id(), is_active));
        }
        Ok(())
    }
}
