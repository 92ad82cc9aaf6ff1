//! The paths in model and material files, for `importer mv`.

use std::ops::Range;

use lodestone_engine::{Referrer, Registry, Result, names};
use lodestone_texture::is_image_name;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::obj;

const MATERIAL_KEYS: [&str; 5] =
    ["textures.*", "textures.*.file", "shader.file", "shader.textures.*", "shader.textures.*.file"];

/// What a relative URI cannot hold as it is.
const NOT_IN_URI: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'?').add(b'[').add(b']');

pub(crate) fn register(registry: &mut Registry) {
    registry
        .references(&[".gltf", ".glb"], in_gltf)
        .references(&[".fbx"], in_fbx)
        .references(&[".obj"], obj::references::in_obj)
        .references(&[".mtl"], obj::references::in_mtl)
        .references(&[".material.toml"], |file| file.toml_paths(&MATERIAL_KEYS))
        .references(&[".clip.toml"], |file| file.toml_paths(&["model"]));
}

/// URIs, and the paths in custom properties.
fn in_gltf(file: &mut Referrer<'_>) -> Result<()> {
    let content = file.content();
    let is_binary = content.starts_with(b"glTF");
    let json = match content.get(12..16).filter(|_| is_binary) {
        Some(len) => {
            let after_header = content.get(20..).unwrap_or_default();
            after_header
                .get(..bytemuck::pod_read_unaligned::<u32>(len) as usize)
                .unwrap_or(after_header)
        }
        None => &content[..],
    };
    for (span, is_uri) in strings_with_paths(json) {
        let Ok(old) = serde_json::from_slice::<String>(&json[span.clone()]) else {
            continue;
        };
        let new = if is_uri { new_uri(file, &old) } else { new_property_path(file, &old) };
        match new {
            Some(new) if is_binary => file.cannot_rewrite(&old, &new),
            Some(new) => file.replace(span, serde_json::Value::from(new).to_string()),
            None => {}
        }
    }
    Ok(())
}

fn new_uri(file: &mut Referrer<'_>, uri: &str) -> Option<String> {
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    let is_raw = file.resolve(&decoded).is_none() && file.resolve(uri).is_some();
    let path = file.new_search_path(if is_raw { uri } else { &decoded })?;
    Some(utf8_percent_encode(&path, NOT_IN_URI).to_string())
}

/// A custom property names a file only if it has an ending. As in a cook, its path starts at the file,
/// also after Blender's `//`, or else at the source folder.
fn new_property_path(file: &Referrer<'_>, text: &str) -> Option<String> {
    let text = Some(text.trim()).filter(|text| text.contains('.'))?;
    let (mark, path) = text.strip_prefix("//").map_or(("", text), |path| ("//", path));
    let less_part = path.split('#').next().unwrap_or(path);
    if file.resolve(path).is_some() || file.resolve(less_part).is_some() {
        return Some(format!("{mark}{}", file.new_path(path)?));
    }
    let from_root = path.trim_start_matches("./").trim_start_matches("../");
    file.new_path(&format!("/{from_root}"))
}

/// The strings that are a `uri` or a value within `extras`, with their quotes, and which they are.
fn strings_with_paths(json: &[u8]) -> Vec<(Range<usize>, bool)> {
    /// A longer string is data.
    const MAX_LEN: usize = 4096;
    let (mut found, mut at, mut key) = (Vec::new(), 0, &b""[..]);
    let (mut depth, mut extras_depth) = (0usize, None);
    while let Some(&byte) = json.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'{' | b'[' => {
                depth += 1;
                extras_depth = extras_depth.or((key == b"\"extras\"").then_some(depth));
                key = b"";
            }
            b'}' | b']' => {
                extras_depth.take_if(|extras| *extras == depth);
                (depth, key) = (depth.saturating_sub(1), b"");
            }
            b'"' => {
                while json.get(at).is_some_and(|&byte| byte != b'"') {
                    at += if json[at] == b'\\' { 2 } else { 1 };
                }
                at = (at + 1).min(json.len());
                let text = &json[start..at];
                if json[at..].trim_ascii_start().starts_with(b":") {
                    key = text;
                } else if text.len() < MAX_LEN && !text.starts_with(b"\"data:") {
                    let is_uri = extras_depth.is_none() && key == b"\"uri\"";
                    found.extend((is_uri || extras_depth.is_some()).then_some((start..at, is_uri)));
                }
            }
            _ => {}
        }
    }
    found
}

/// A texture's path follows its key as a counted string in a binary file, and in quotes in a text file.
fn in_fbx(file: &mut Referrer<'_>) -> Result<()> {
    const KEY: &[u8] = b"RelativeFilename";
    let content = file.content();
    let is_binary = content.starts_with(b"Kaydara FBX Binary");
    let starts = content.windows(KEY.len()).enumerate().filter(|(_, bytes)| *bytes == KEY);
    for after in starts.map(|(start, _)| start + KEY.len()) {
        let span = match content[after..] {
            [b'S', a, b, c, d, ..] if is_binary => {
                after + 5..(after + 5).saturating_add(u32::from_le_bytes([a, b, c, d]) as usize)
            }
            [b':', b' ', b'"', ref rest @ ..] => {
                after + 3..after + 3 + rest.iter().take_while(|&&byte| byte != b'"').count()
            }
            _ => continue,
        };
        let old = content.get(span.clone()).and_then(|path| str::from_utf8(path).ok());
        let Some(old) = old.filter(|path| !names::file_name(path).is_empty()) else {
            continue;
        };
        match file.new_search_path(old) {
            Some(new) if is_binary => file.cannot_rewrite(old, &new),
            Some(new) => file.replace(span, new),
            None => {}
        }
    }
    // A custom property may name any other file. An FBX also holds its own name.
    if !file.moved_files().iter().any(|&moved| moved == file.name() || is_image_name(moved)) {
        file.look_for_name_in(&content);
    }
    Ok(())
}
