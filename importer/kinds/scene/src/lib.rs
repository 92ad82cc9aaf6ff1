//! `*.scene.toml`: places models, lights, cameras and other scenes.
//!
//! A scene holds only ids, so editing a model never recooks the scenes that show it.

mod components;
mod hierarchy;
mod manifest;
mod nesting;
mod pieces;
mod placement;
mod references;

use lodestone_engine::{Build, Context, Importer, Inspector, Registry, Result, text};
use lodestone_formats::{
    AssetId, BlobWriter, Descriptor, EdgeKind, Kind,
    model::Model,
    scene::{Object, Scene},
    world::World,
};
use serde_json::{Value, json};

use self::{
    manifest::ObjectKeys,
    pieces::Piece,
    references::{Dependencies, References},
};

/// About the bytes that an object takes on its way into the blob, besides its text.
const OBJECT_BYTES: u64 = 640;

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry.importer(SceneKind).inspector(SceneKind).nesting(Scene::KIND, nesting::too_large);
}

struct SceneKind;

impl Importer for SceneKind {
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
        let (scene, needs) = read(cx)?;
        let blob = BlobWriter::new().finish(&scene)?;
        drop(scene);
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

fn read(cx: &Context<'_>) -> Result<(Scene, Dependencies)> {
    text::check_toml_len(&cx.content())?;
    let text = cx.text()?;
    let pieces = Piece::all(cx, &text);
    let longest = pieces.iter().map(|piece| piece.range.len()).max();
    let count = text.matches("[[objects]]").count();
    let parsing = longest.unwrap_or(0) as u64 * text::TOML_EXPANSION;
    // Names and components are held as text, as objects and in the blob.
    cx.reserve(parsing + 3 * text.len() as u64 + count as u64 * OBJECT_BYTES)?;

    let mut references = References::new(cx);
    let (mut world, mut objects, mut parents) =
        (None, Vec::with_capacity(count), Vec::with_capacity(count));
    for piece in &pieces {
        let manifest = piece.parse()?;
        world = world.or(references.optional(piece, manifest.world.as_ref(), World::KIND)?);
        for keys in manifest.objects {
            objects.push(object(piece, &mut references, &keys)?);
            parents.push(keys.parent.map(|parent| (parent, piece)));
        }
    }
    let objects = hierarchy::link(&parents, objects)?;
    Ok((Scene::new(world, objects), references.finish()))
}

/// The object without its parent.
fn object(piece: &Piece<'_>, references: &mut References<'_>, keys: &ObjectKeys) -> Result<Object> {
    let light = keys.light.as_ref().map(|keys| placement::light(piece, keys));
    let camera = keys.camera.as_ref().map(|keys| placement::camera(piece, keys));
    let mut object = Object::new(&keys.name, placement::transform(piece, keys)?);
    object.inactive = keys.active == Some(false);
    object.model = references.optional(piece, keys.model.as_ref(), Model::KIND)?;
    object.scene = references.optional(piece, keys.scene.as_ref(), Scene::KIND)?;
    object.light = light.transpose()?;
    object.camera = camera.transpose()?;
    object.components = components::cook(piece, references, &keys.components)?;
    Ok(object)
}

impl Inspector for SceneKind {
    fn kind(&self) -> Kind {
        Scene::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let scene = Scene::from_blob(&build.blob(id)?)?;
        let count =
            |has: fn(&Object) -> bool| scene.objects.iter().filter(|object| has(object)).count();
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
