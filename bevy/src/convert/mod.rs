//! Turns cooked blobs into Bevy's assets.
//!
//! The parts of a source, such as `cart.fbx#material/Wood`, are labeled assets of its path. The
//! textures of materials and the meshes of models are not: they are found by their content, so that equal
//! ones are shared.

mod bake;
mod clip;
mod image;
mod load;
mod material;
mod mesh;
mod tree;
mod uvs;

use bevy::{
    asset::{AssetPath, LoadContext, io::AssetSourceId},
    image::ImageLoaderSettings,
    prelude::*,
};
use lodestone_runtime::{
    AssetInfo, Error, ErrorKind, Kind, Result,
    formats::{Blob, font::Font, shader::Shader, sound::Sound},
    sound,
};

pub(crate) use self::{
    image::{SHARED_TEXTURES, SharedTexture},
    load::{Environment, name_of, named},
};
use self::{
    load::{Load, refusal},
    tree::{model, scene},
};
use crate::{
    Builds, SpriteSheet,
    sprites::{LAYOUT, SHEET},
    version::SceneAsset,
};

pub(crate) fn load_scene(
    environment: &Environment,
    cx: &mut LoadContext<'_>,
) -> Result<SceneAsset> {
    load_path(environment, cx, tree, || SceneAsset::new(World::new()))
}

pub(crate) fn load_material(
    environment: &Environment,
    cx: &mut LoadContext<'_>,
) -> Result<StandardMaterial> {
    load_path(environment, cx, material::convert, default)
}

pub(crate) fn load_clip(
    environment: &Environment,
    cx: &mut LoadContext<'_>,
) -> Result<AnimationClip> {
    load_path(environment, cx, clip::of_own_model, default)
}

pub(crate) fn load_picture(
    environment: &Environment,
    settings: &ImageLoaderSettings,
    cx: &mut LoadContext<'_>,
) -> Result<Image> {
    let with_sprites = |load: &mut Load<'_, '_>, info: &AssetInfo| {
        let sheet = |load: &mut Load<'_, '_>| image::descriptor(load, info).map(SpriteSheet);
        if load.cx.has_labeled_asset(SHEET) {
            load.add(SHEET, sheet)?;
        }
        if load.cx.has_labeled_asset(LAYOUT) {
            load.add(LAYOUT, |load| Ok(sheet(load)?.layout()))?;
        }
        image::picture(load, info, settings)
    };
    load_path(environment, cx, with_sprites, default)
}

/// Whether the builds have an asset or the parts of one at this path.
pub(crate) fn is_cooked(builds: &Builds, path: &AssetPath<'_>) -> bool {
    let (runtime, name) = (&builds.runtime, name_of(path.path()));
    *path.source() == AssetSourceId::Default
        && (runtime.info(&name).is_ok() || runtime.parts(&name).is_ok_and(|all| !all.is_empty()))
}

/// Fails for the kinds that have no counterpart in Bevy.
pub(crate) fn refuse_kind(info: &AssetInfo) -> Result<()> {
    let why = match info.kind {
        Kind::WORLD | Kind::CHUNK => {
            "Bevy cannot draw voxel worlds; cook its `.vox` files as models"
        }
        Kind::CELL | Kind::ID_PAGE => "it is a piece of a streamed scene; load the scene itself",
        Kind::BAKE => "it is baked light, which comes with its scene; load the scene itself",
        Kind::NAVMESH | Kind::NAVMESH_TILE => "a navmesh is no Bevy asset; use `Navmesh::new`",
        _ => return Ok(()),
    };
    Err(refusal(&info.name, why))
}

/// The file that one of Bevy's own loaders, or the game's, reads for an asset.
pub(crate) fn file_bytes(builds: &Builds, info: &AssetInfo) -> Result<Vec<u8>> {
    let reader = builds.runtime.reader(info.id)?;
    Ok(match info.kind {
        Kind::SHADER => Shader::source(&reader.blob()?)?.into(),
        Kind::FONT => Font::file(&reader.blob()?)?.into(),
        Kind::SOUND => sound_file(&reader.blob()?)?,
        _ => reader.bytes()?.into(),
    })
}

/// Bevy panics on a codec that it lacks, and the feature `audio` gives it only Vorbis and WAV.
fn sound_file(blob: &Blob<Sound>) -> Result<Vec<u8>> {
    let file = sound::standard_file(blob)?;
    if cfg!(feature = "audio") && !["ogg", "wav"].contains(&file.extension) {
        return Ok(sound::wav_file(blob)?);
    }
    Ok(file.bytes)
}

/// Makes the asset at the context's path, and then those of its parts that the game has asked for.
fn load_path<A>(
    environment: &Environment,
    cx: &mut LoadContext<'_>,
    convert: impl FnOnce(&mut Load<'_, '_>, &AssetInfo) -> Result<A>,
    placeholder: impl FnOnce() -> A,
) -> Result<A> {
    let (path, mut labels) = (name_of(cx.path().path()), default());
    let mut load = Load { environment, cx, path: &path, labels: &mut labels };
    let mut parts = environment.builds.runtime.parts(&path)?;
    parts.retain(|part| load.cx.has_labeled_asset(load.label(&part.name)));
    let asset = match load.info(&path) {
        Ok(info) => convert(&mut load, &info)?,
        // Only parts were shipped, or the source's own name holds a `#`.
        Err(error) if error.kind() == ErrorKind::NotFound && !parts.is_empty() => placeholder(),
        Err(error) => return Err(error),
    };
    for part in parts {
        let part = load.info(part.id)?;
        add_part(&mut load, &part)?;
    }
    if let Ok(info) = load.info(&path)
        && info.kind == Kind::MODEL
    {
        model::add_wanted_scenes(&mut load, &info)?;
    }
    Ok(asset)
}

fn add_part(load: &mut Load<'_, '_>, part: &AssetInfo) -> Result<()> {
    let label = load.label(&part.name);
    match part.kind {
        Kind::TEXTURE => load.add(&label, |load| image::picture(load, part, &default())),
        Kind::MATERIAL => load.add(&label, |load| material::convert(load, part)),
        Kind::MESH => load.add(&label, |load| mesh::whole(load, part)),
        Kind::COLLISION => load.add(&label, |load| mesh::collision(load, part)),
        Kind::ANIMATION => load.add(&label, |load| clip::of_own_model(load, part)),
        Kind::MODEL | Kind::SCENE => load.add(&label, |load| tree(load, part)),
        _ => refuse_kind(part),
    }
}

fn tree(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<SceneAsset> {
    match info.kind {
        Kind::MODEL => model::convert(load, info, 0),
        Kind::SCENE => scene::convert(load, info),
        kind => {
            let message = format!("{}: it is a {kind}, and not a model or a scene", info.name);
            Err(Error::new(ErrorKind::WrongType, message))
        }
    }
}
