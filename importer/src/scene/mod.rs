//! `*.scene.toml`: places models, lights, cameras and other scenes.
//!
//! A scene holds only ids, so editing a model never recooks the scenes that show it.

mod components;
mod hierarchy;
mod manifest;
mod placement;
mod references;

use lodestone_formats::{
    AssetId, BlobWriter, Descriptor, EdgeKind, Kind,
    model::Model,
    scene::{Object, Scene},
    world::World,
};
use serde_json::{Value, json};

use self::{
    manifest::{Manifest, ObjectKeys},
    references::References,
};
use crate::{Build, Context, Importer, Inspector, Registry, Result};

pub(crate) fn register(registry: &mut Registry) {
    registry.importer(Scenes).inspector(Scenes);
}

struct Scenes;

impl Importer for Scenes {
    fn name(&self) -> &'static str {
        "scene"
    }

    fn version(&self) -> u32 {
        3
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".scene.toml"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let manifest: Manifest = cx.toml()?;
        let mut references = References::new(cx);
        let world = references.optional(manifest.world.as_ref(), World::KIND)?;
        let objects = manifest.objects.iter();
        let objects = objects.map(|keys| object(cx, &mut references, keys));
        let objects = hierarchy::link(cx, &manifest.objects, objects.collect::<Result<_>>()?)?;
        let needs = references.finish();

        let blob = BlobWriter::new().finish(&Scene { world, objects })?;
        let scene = cx.emit(cx.name(), Scene::KIND, blob);
        for (name, kind, edge) in needs {
            match kind {
                _ if edge == EdgeKind::Streamed => scene.streams(name),
                Some(kind) => scene.needs_kind(name, kind),
                None => scene.needs(name),
            };
        }
        Ok(())
    }
}

/// The object without its parent.
fn object(cx: &Context<'_>, references: &mut References<'_>, keys: &ObjectKeys) -> Result<Object> {
    let light = keys.light.as_ref().map(|it| placement::light(cx, it));
    let camera = keys.camera.as_ref().map(|it| placement::camera(cx, it));
    Ok(Object {
        name: keys.name.clone(),
        parent: None,
        transform: placement::transform(cx, keys)?,
        inactive: keys.active == Some(false),
        model: references.optional(keys.model.as_ref(), Model::KIND)?,
        scene: references.optional(keys.scene.as_ref(), Scene::KIND)?,
        light: light.transpose()?,
        camera: camera.transpose()?,
        components: components::cook(cx, references, &keys.components)?,
    })
}

impl Inspector for Scenes {
    fn kind(&self) -> Kind {
        Scene::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let scene = Scene::from_blob(&build.blob(id)?)?;
        let count = |has: fn(&Object) -> bool| scene.objects.iter().filter(|it| has(it)).count();
        let world = scene.world.map(|id| build.entry(id)).transpose()?;
        Ok(json!({
            "world": world.map(|entry| entry.name),
            "objects": scene.objects.len(),
            "models": count(|object| object.model.is_some()),
            "scenes": count(|object| object.scene.is_some()),
            "lights": count(|object| object.light.is_some()),
            "cameras": count(|object| object.camera.is_some()),
        }))
    }
}
