//! Makes a GLB of an export, with the project's names in place of the numbers of its inputs.

use lodestone_engine::{Content, Context, Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{export, inputs::Inputs};

/// What the script says of the inputs, by their numbers.
#[derive(Deserialize)]
struct Report {
    used: Vec<usize>,
    /// Linked data that its library lacks.
    missing: Vec<(usize, String)>,
    /// Codes and messages.
    warnings: Vec<(String, String)>,
}

/// Where a node's object came from.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Origin {
    /// The file that holds the object itself.
    owner: usize,
    /// The library with an `object` that has the same mesh and materials.
    library: Option<usize>,
    object: String,
}

pub(crate) fn assemble(cx: &Context<'_>, exported: &Content, inputs: &Inputs) -> Result<Vec<u8>> {
    let (text, binary) = export::split(exported);
    cx.reserve(24 * text.len() as u64 + 2 * binary.len() as u64)?;
    let mut gltf: Map<String, Value> = serde_json::from_slice(text).map_err(export::unusable)?;
    let report = gltf.remove("report").unwrap_or_default();
    let report: Report = serde_json::from_value(report).map_err(export::unusable)?;
    if let Some((file, linked)) = report
        .missing
        .iter()
        .find_map(|(number, linked)| Some((inputs.files.get(*number)?, linked)))
    {
        return Err(file.lacks(linked));
    }
    report
        .used
        .iter()
        .filter_map(|&number| inputs.files.get(number))
        .for_each(|file| file.report(cx));
    report.warnings.into_iter().for_each(|(code, message)| cx.warn(&code, message));

    let name_of = |number: usize| inputs.files.get(number)?.name.as_deref();
    for image in items(&mut gltf, "images") {
        if let Some(name) =
            image.remove("input").and_then(|number| name_of(number.as_u64()? as usize))
        {
            let uri = format!("/{}", utf8_percent_encode(name, NON_ALPHANUMERIC));
            image.insert("uri".into(), uri.into());
        }
    }
    for node in items(&mut gltf, "nodes") {
        let has_mesh = node.contains_key("mesh");
        let Some(extras) = node.get_mut("extras").and_then(Value::as_object_mut) else {
            continue;
        };
        let origin = extras.shift_remove("lodestone_origin").map(serde_json::from_value::<Origin>);
        let origin = origin.transpose().map_err(export::unusable)?.unwrap_or_default();
        let owner = name_of(origin.owner).unwrap_or(cx.name());
        extras.values_mut().for_each(|value| anchor_paths(cx, owner, value));
        let library = origin.library.and_then(name_of);
        if let Some(source) = library.filter(|source| has_mesh && cx.is_source(source)) {
            let link = json!({"source": source, "object": origin.object});
            extras.insert("lodestone_link".into(), link);
        }
        if extras.is_empty() {
            node.remove("extras");
        }
    }
    for scene in items(&mut gltf, "scenes") {
        scene.get_mut("extras").into_iter().for_each(|extras| anchor_paths(cx, cx.name(), extras));
    }
    gltf.insert(
        "asset".into(),
        json!({"version": "2.0", "generator": lodestone_model::EXACT_LIGHTS}),
    );
    container(Value::Object(gltf).to_string().as_bytes(), binary)
}

fn items<'a>(
    gltf: &'a mut Map<String, Value>,
    key: &str,
) -> impl Iterator<Item = &'a mut Map<String, Value>> + use<'a> {
    let items = gltf.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
    items.filter_map(Value::as_object_mut)
}

/// Makes the paths in a custom property start at the source folder, where they would otherwise be
/// misread: Blender's `//` and a linked object's plain paths start at the folder of their `owner`.
fn anchor_paths(cx: &Context<'_>, owner: &str, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| anchor_paths(cx, owner, item)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| anchor_paths(cx, owner, field))
        }
        Value::String(text) => {
            let path = text.strip_prefix("//");
            let path =
                path.or((owner != cx.name()).then_some(text)).filter(|path| path.contains('.'));
            if let Some(name) = path.and_then(|path| cx.resolve_from(owner, path).ok())
                && (cx.is_source(name.split('#').next().unwrap_or(&name)) || cx.is_source(&name))
            {
                *text = format!("/{name}");
            }
        }
        _ => {}
    }
}

fn container(text: &[u8], binary: &[u8]) -> Result<Vec<u8>> {
    let chunks = [(b"JSON", text, b' '), (b"BIN\0", binary, 0)];
    let len =
        12 + chunks.iter().map(|(_, data, _)| 8 + data.len().next_multiple_of(4)).sum::<usize>();
    let total = u32::try_from(len).map_err(|_| {
        Error::new("too-large", "its export has over 4 GiB").help("split it into smaller files")
    })?;
    let mut glb = Vec::with_capacity(len);
    glb.extend([*b"glTF", 2u32.to_le_bytes(), total.to_le_bytes()].as_flattened());
    for (kind, data, padding) in chunks {
        glb.extend((data.len().next_multiple_of(4) as u32).to_le_bytes());
        glb.extend(kind);
        glb.extend(data);
        glb.resize(glb.len().next_multiple_of(4), padding);
    }
    Ok(glb)
}
