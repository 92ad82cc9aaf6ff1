//! Reads a `*.scene.toml` into objects, and checks all that can be checked without other assets.

mod appearance;
mod components;
mod hierarchy;
mod look;
mod manifest;
mod pieces;
mod placement;
mod references;

use foldhash::HashSet;
use lodestone_engine::{Context, Error, Layout, Result, text};
use lodestone_formats::{
    Descriptor,
    scene::{Component, LastingId, Object, Scene},
    world::World,
};

pub(crate) use self::{
    appearance::{Derivations, Variant},
    placement::{MAX_REACH, StreamSettings},
    references::{Dependencies, Dependency, add_edges},
};
use self::{look::LookReader, manifest::ObjectKeys, pieces::Piece, references::References};

/// The largest scene file, in bytes.
const MAX_FILE_LEN: u64 = 512 << 20;

/// About the bytes that an object takes on its way into the blob, besides its text.
pub(crate) const OBJECT_BYTES: u64 = 640;

/// What the names of a scene's parts start with that are model files as nested scenes.
pub(crate) const LEVEL_PREFIX: &str = "level/";

/// The component that holds an object's key of this name. An editor's custom property can so set it too.
pub(crate) const PROBE_COMPONENT: &str = "reflection_probe";

pub(crate) struct SceneFile {
    pub scene: Scene,
    pub dependencies: Dependencies,
    pub derivations: Derivations,
    pub stream: Option<StreamSettings>,
    pub navmesh: Option<lodestone_navmesh::Settings>,
    pub bake: Option<lodestone_lightmap::Settings>,
    /// The file of its own sky's picture.
    pub sky_file: Option<String>,
}

pub(crate) fn check_len(len: u64) -> Result<()> {
    if len > MAX_FILE_LEN {
        let message =
            format!("it has {len} bytes, and a scene may have {} MiB", MAX_FILE_LEN >> 20);
        return Err(Error::new("too-large", message).help("split it into nested scenes"));
    }
    Ok(())
}

pub(crate) fn scene_file(cx: &mut Context<'_>) -> Result<SceneFile> {
    let content = cx.content();
    let text = text::decode(&content)?;
    let (pieces, count) = Piece::all(cx, &text)?;
    let longest = pieces.iter().map(|piece| piece.range.len()).max();
    let parsing = longest.unwrap_or(0) as u64 * text::TOML_EXPANSION;
    // Names and components are held as text, as objects and in the blob.
    cx.reserve(parsing + 3 * text.len() as u64 + count as u64 * OBJECT_BYTES)?;

    let (mut references, mut derivations) = (References::new(cx), Derivations::default());
    let (mut world, mut stream, mut ids) = (None, None, HashSet::default());
    let (mut look, mut navmesh, mut bake) = (LookReader::default(), None, None);
    let (mut objects, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for piece in &pieces {
        let manifest = piece.parse()?;
        if let Some(keys) = &manifest.stream {
            // Other engines get the whole scene as one file, and have no use for cells and proxies.
            stream = Some(placement::stream(piece, keys)?).filter(|_| cx.layout() != Layout::Files);
            // Before the other pieces are parsed, since the import starts again.
            cx.wait_for_assets()?;
        }
        if manifest.navmesh.is_some() {
            navmesh = manifest.navmesh;
            cx.wait_for_assets()?;
        }
        if manifest.bake.is_some() {
            bake.clone_from(&manifest.bake);
            cx.wait_for_assets()?;
        }
        world = world.or(references.optional(piece, manifest.world.as_ref(), World::KIND)?);
        look.read(piece, &manifest)?;
        for keys in manifest.objects {
            let mut object = object(piece, &mut references, &keys)?;
            derivations.read(piece, &mut references, &keys, &mut object)?;
            object.id = id(piece, &keys, &mut ids)?;
            objects.push(object);
            parents.push(keys.parent.map(|parent| (parent, piece)));
        }
        if !derivations.is_empty() {
            cx.wait_for_assets()?;
        }
    }
    let mut scene = Scene::new(world, hierarchy::link(&parents, objects)?);
    let mut dependencies = references.finish();
    let sky_file = look.picture.clone();
    look.finish(cx, &mut scene, &mut dependencies)?;
    Ok(SceneFile { scene, dependencies, derivations, stream, navmesh, bake, sky_file })
}

/// The object without its parent, its id and what it shows.
fn object(piece: &Piece<'_>, references: &mut References<'_>, keys: &ObjectKeys) -> Result<Object> {
    let light = keys.light.as_ref().map(|keys| placement::light(piece, keys));
    let camera = keys.camera.as_ref().map(|keys| placement::camera(piece, keys));
    let mut object = Object::new(&keys.name, placement::transform(piece, keys)?);
    object.inactive = keys.active == Some(false);
    object.is_static = keys.is_static;
    object.light = light.transpose()?;
    object.camera = camera.transpose()?;
    object.components = components::cook(piece, references, &keys.components)?;
    if let Some(probe) = &keys.reflection_probe {
        let probe =
            Component { name: PROBE_COMPONENT.into(), json: serde_json::json!(probe).to_string() };
        object.components.retain(|component| component.name != PROBE_COMPONENT);
        let place = object.components.partition_point(|component| component.name < probe.name);
        object.components.insert(place, probe);
    }
    Ok(object)
}

fn id(
    piece: &Piece<'_>,
    keys: &ObjectKeys,
    taken: &mut HashSet<LastingId>,
) -> Result<Option<LastingId>> {
    let Some(key) = &keys.id else {
        return Ok(None);
    };
    let id = LastingId::named(key.as_ref());
    if !taken.insert(id) {
        let error = Error::new("scene-id", format!("an earlier object has the id `{key}`"));
        return Err(piece.error_at(key.span(), error.help("give each object an `id` of its own")));
    }
    Ok(Some(id))
}
