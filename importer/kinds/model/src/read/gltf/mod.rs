//! Reads glTF 2.0 and GLB.
//!
//! The `gltf` crate has the types of the document. Its validator and its accessor readers are
//! not used, since they refuse valid files and panic on some invalid ones: every index is checked where
//! it is followed.

mod accessors;
mod animations;
mod buffers;
mod draco;
mod materials;
mod meshes;
mod nodes;
mod physics;
mod size;
mod winding;

use gltf::json::{self, Index, Root};
use lodestone_engine::{Content, Context, Error, Layout, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::accessors::GltfData;
use crate::{
    normalize::{armature, lights},
    source::{
        SourceModel,
        errors::{check_decoded_size, damaged},
    },
};

/// The `asset.generator` of a glTF whose lights are in the renderer's units, so that none is guessed.
pub const EXACT_LIGHTS: &str = "Lodestone, with exact lights";

/// Extensions that are read. Of those on physics, only the shapes are.
const SUPPORTED: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_collision_shapes",
    "KHR_draco_mesh_compression",
    "KHR_implicit_shapes",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_physics_rigid_bodies",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_texture_dds",
    "OMI_collider",
    "OMI_physics_body",
    "OMI_physics_shape",
];

pub(crate) fn read(cx: &Context<'_>, file: Content) -> Result<SourceModel> {
    let (text, binary) = split(file)?;
    let root = parse(&text, |text| cx.reserve(size::of_document(text)?))?;
    check_extensions(cx, &root)?;
    let views = buffers::read_views(&root, binary, Some(cx))?;
    let data = GltfData::new(&root, views);
    let decoded = size::of_content(&data);
    check_decoded_size(decoded)?;
    cx.reserve(decoded)?;

    let mut model = SourceModel { extras: extras(&root.extras), ..SourceModel::default() };
    materials::read(cx, &data, &mut model)?;
    let mesh_uses = meshes::read(cx, &data, &mut model)?;
    let numbers = nodes::read(cx, &data, &mesh_uses, &mut model)?;
    animations::read(cx, &data, &numbers, &mut model)?;
    physics::read(cx, &root, &numbers, &mut model)?;
    if root.asset.generator.as_deref() != Some(EXACT_LIGHTS) {
        lights::convert_gltf(cx, &mut model, blender_version(&root))?;
    }
    winding::follow_joints(&mut model);
    armature::normalize(&mut model, 1.0);
    Ok(model)
}

/// Reads every accessor of a file that refers to no other. Returns how many are valid.
pub fn read_accessors(file: Content) -> Result<usize> {
    let (text, binary) = split(file)?;
    let root = parse(&text, |_| Ok(()))?;
    let views = buffers::read_views(&root, binary, None)?;
    let data = GltfData::new(&root, views);
    let is_valid = |&index: &Index<json::Accessor>| match data.width(index) {
        Ok(1) => data.indices(index).is_ok() | data.floats::<1>(index).is_ok(),
        Ok(2) => data.floats::<2>(index).is_ok(),
        Ok(3) => data.floats::<3>(index).is_ok(),
        Ok(4) => data.floats::<4>(index).is_ok(),
        _ => data.floats::<16>(index).is_ok(),
    };
    let indices = (0..root.accessors.len() as u32).map(Index::new);
    Ok(indices.filter(is_valid).count())
}

/// The JSON, and a GLB's binary chunk.
fn split(content: Content) -> Result<(Content, Option<Content>)> {
    if !content.starts_with(b"glTF") {
        return Ok((content, None));
    }
    let word = |at: usize| content.get(at..at + 4).map(bytemuck::pod_read_unaligned::<u32>);
    let (Some(version), Some(length)) = (word(4), word(8)) else {
        return Err(damaged("it is cut short inside its header"));
    };
    if version != 2 {
        return Err(wrong_version(&version.to_string()));
    }
    let whole = content.get(..length as usize).filter(|whole| whole.len() >= 20);
    let whole = whole.ok_or_else(|| {
        let found = content.len();
        damaged(format!("it is {found} bytes long and its header says {length}: it was cut short"))
    })?;
    // Chunks of other types may follow, which the crate's reader refuses.
    let chunk = |start: usize, kind: &[u8; 4]| {
        if whole.get(start + 4..start + 8) != Some(kind) {
            return Ok(None);
        }
        let end = (start + 8).saturating_add(word(start).unwrap_or(0) as usize);
        if end > whole.len() {
            return Err(damaged("one of its GLB chunks runs past the end"));
        }
        Ok(Some(content.slice(start + 8..end)))
    };
    let json = chunk(12, b"JSON")?.ok_or_else(|| damaged("its first GLB chunk is not JSON"))?;
    let binary = chunk(20 + json.len(), b"BIN\0")?;
    Ok((json, binary))
}

/// Parses the JSON, if `admit` allows the memory that this takes.
fn parse(json: &[u8], admit: impl FnOnce(&[u8]) -> Result<()>) -> Result<Root> {
    // Some exporters write names in a legacy code page, or pad the chunk with zeros.
    let (text, ..) = encoding_rs::UTF_8.decode(json);
    let text = text.trim_end_matches('\0');
    admit(text.as_bytes())?;
    let mut document: Value = serde_json::from_str(text)
        .map_err(|error| damaged(format!("it is neither GLB nor valid JSON: {error}")))?;
    match document["asset"]["version"].as_str() {
        Some(version) if version.starts_with('2') => {}
        Some(version) => return Err(wrong_version(version)),
        None => return Err(damaged("it is not glTF: it has no `asset.version`")),
    }

    make_whole_numbers_integers(&mut document);
    // The crate requires these, and the format does not.
    for scene in objects(document.get_mut("scenes")) {
        scene.entry("nodes").or_insert(json!([]));
    }
    for animation in objects(document.get_mut("animations")) {
        for channel in objects(animation.get_mut("channels")) {
            if let Some(target) = channel.get_mut("target").and_then(Value::as_object_mut) {
                animations::resolve_pointer(target);
            }
        }
    }
    serde_path_to_error::deserialize(document)
        .map_err(|error| damaged(format!("it is not valid glTF: {error}")))
}

/// glTF lets an integer be written as `4.0` or `4e0`, and serde does not. The parser limits the depth,
/// and with it this recursion.
fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let is_whole = |float: &f64| float.fract() == 0.0 && (0.0..1e15).contains(float);
            if let Some(whole) = number.as_f64().filter(is_whole) {
                *number = (whole as u64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => {
            // Custom data reaches the game as it was written.
            for (_, field) in fields.iter_mut().filter(|(key, _)| *key != "extras") {
                make_whole_numbers_integers(field);
            }
        }
        _ => {}
    }
}

fn objects(list: Option<&mut Value>) -> impl Iterator<Item = &mut Map<String, Value>> {
    let items = list.and_then(Value::as_array_mut).into_iter().flatten();
    items.filter_map(Value::as_object_mut)
}

fn wrong_version(version: &str) -> Error {
    Error::new("gltf-version", format!("it is glTF {version}, and only glTF 2 is read"))
        .help("export it again as glTF 2.0")
}

fn check_extensions(cx: &Context<'_>, root: &Root) -> Result<()> {
    let unsupported = |name: &&String| !SUPPORTED.contains(&name.as_str());
    // These change how a surface or a scene is lit, and leave the data as it is.
    let is_cosmetic = |name: &&String| name.contains("_materials_") || name.contains("_lights_");
    let mut required = root.extensions_required.iter().filter(unsupported);
    if let Some(name) = required.find(|name| !is_cosmetic(name)) {
        let message = format!("it requires the extension {name}, which is not supported");
        return Err(
            Error::new("extension-required", message).help("export it without that extension")
        );
    }
    let named = root.extensions_used.iter().chain(&root.extensions_required);
    let mut ignored: Vec<&String> = named.filter(unsupported).filter(is_cosmetic).collect();
    let on_materials = root.materials.iter().filter_map(|material| material.extensions.as_ref());
    ignored.extend(on_materials.flat_map(|extensions| extensions.others.keys()));
    ignored.retain(|name| !materials::is_layer(name) || cx.layout() != Layout::Files);
    ignored.sort();
    ignored.dedup();
    for name in ignored {
        let message = if materials::is_layer(name) {
            format!(
                "the extension {name} is cooked, but the built-in renderer draws only the core \
                 glTF values; allow this warning if Bevy or a renderer of your own draws it"
            )
        } else {
            format!("the extension {name} is not supported, so the core glTF values are used")
        };
        cx.warn("extension-ignored", message);
    }
    Ok(())
}

/// The version of Blender's exporter, if that wrote the file. From 3.2 it is Blender's own.
fn blender_version(root: &Root) -> Option<[u32; 2]> {
    let version = root.asset.generator.as_deref()?.strip_prefix("Khronos glTF Blender I/O v")?;
    let mut numbers = version.split('.').map(str::parse);
    Some([numbers.next()?.ok()?, numbers.next()?.ok()?])
}

/// The item at `index` of a list of `kind`s.
fn get<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    let count = list.len();
    let missing = || damaged(format!("{kind} index {index} is out of range: there are {count}"));
    list.get(index).ok_or_else(missing)
}

/// Like [`get`], for the crate's typed indices.
fn follow<'a, T>(list: &'a [T], index: Index<T>, kind: &str) -> Result<&'a T> {
    get(list, index.value(), kind)
}

/// The extension called `name`, among those that the crate has no type for.
fn extension<T: DeserializeOwned>(
    others: Option<&Map<String, Value>>,
    name: &str,
) -> Result<Option<T>> {
    let value = others.and_then(|others| others.get(name));
    let parsed = value.map(serde_path_to_error::deserialize).transpose();
    parsed.map_err(|error| damaged(format!("its {name} is invalid: {error}")))
}

/// A value that the crate has compared with those that the format allows.
fn allowed<T: Clone>(value: &json::validation::Checked<T>, what: &str) -> Result<T> {
    match value {
        json::validation::Checked::Valid(value) => Ok(value.clone()),
        json::validation::Checked::Invalid => {
            Err(damaged(format!("its {what} is not one that glTF defines")))
        }
    }
}

fn extras(extras: &json::Extras) -> String {
    extras.as_ref().map_or("", |raw| raw.get()).into()
}

fn name(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or_default()
}
