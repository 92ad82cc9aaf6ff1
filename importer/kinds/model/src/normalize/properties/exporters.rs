//! Turns a node's custom data into a table of components, in whichever way an exporter has written it.

use serde_json::{Map, Value};

/// The bookkeeping of authoring programs, their exporters and common add-ons, by whole name and by prefix.
const NOISE: [&str; 16] = [
    "ant_landscape",
    "asset_data",
    "blenderkit",
    "cycles",
    "currentUVSet",
    "DM",
    "filmboxTypeID",
    "fromFBX",
    "gltfExtensions",
    "hops",
    "IsNull",
    "M3",
    "MACHIN3",
    "name",
    "rig_id",
    "targetNames",
];
const NOISE_PREFIXES: [&str; 6] =
    ["_", "cycles_", "lodestone_", "mr displacement", "rigify_", "scatter5"];

/// A name with more dots than this is taken whole.
const MAX_DOTS: usize = 16;

/// The components in some custom data, with every table sorted by key.
pub(super) fn table(mut extras: Map<String, Value>) -> Map<String, Value> {
    let mut all: Vec<(String, Value)> = Vec::new();
    // FBX2glTF wraps each property with its type.
    let converted = extras.get("fromFBX").and_then(|fbx| fbx.get("userProperties")?.as_object());
    for (name, property) in converted.into_iter().flatten() {
        all.extend(property.get("value").map(|value| (name.clone(), value.clone())));
    }
    // 3ds Max has one text of `name = value` lines.
    if let Some(Value::String(text)) = extras.remove("UDP3DSMAX") {
        all.extend(text.replace("&cr;", "\n").replace("&lf;", "\n").lines().filter_map(max_line));
    }
    all.extend(extras);

    // Shorter names go first, so that `door.locked` adds to what `door` holds.
    all.sort_by(|a, b| a.0.cmp(&b.0));
    let mut table = Map::new();
    for (name, value) in all.into_iter().filter(|(name, value)| !is_noise(name, value)) {
        insert(&mut table, &name, parsed(value));
    }
    table.sort_keys();
    table.values_mut().for_each(Value::sort_all_objects);
    table
}

fn is_noise(name: &str, value: &Value) -> bool {
    // Blender's FBX exporter writes a group of properties as its address.
    let is_address = value.as_str().is_some_and(|text| text.starts_with("<bpy"));
    name.is_empty()
        || is_address
        || NOISE.contains(&name)
        || NOISE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn max_line(line: &str) -> Option<(String, Value)> {
    let (name, value) = line.split_once('=').unwrap_or((line, "true"));
    let value = serde_json::from_str(value).unwrap_or_else(|_| value.trim().into());
    Some((name.trim().into(), value)).filter(|_| !name.trim().is_empty())
}

/// Text may hold what an authoring program has no type for: a table, a list, or a boolean.
fn parsed(value: Value) -> Value {
    match value {
        Value::String(text) => match text.trim() {
            "true" | "True" => true.into(),
            "false" | "False" => false.into(),
            json if json.starts_with(['{', '[']) => {
                serde_json::from_str(json).unwrap_or(text.into())
            }
            _ => text.into(),
        },
        Value::Object(fields) => {
            let fields = fields.into_iter().filter(|(name, _)| name != "_RNA_UI");
            Value::Object(fields.map(|(name, value)| (name, parsed(value))).collect())
        }
        other => other,
    }
}

/// Puts `door.lock.key` into the table `lock` of the table `door`. Where one of those is no table, the
/// rest of the name stays whole, so nothing is lost.
fn insert(mut table: &mut Map<String, Value>, mut name: &str, value: Value) {
    let is_path =
        name.split('.').all(|word| !word.is_empty()) && name.matches('.').count() <= MAX_DOTS;
    while let Some((first, rest)) = name.split_once('.').filter(|_| is_path) {
        if table.get(first).is_some_and(|known| !known.is_object()) {
            break;
        }
        let inner = table.entry(first).or_insert_with(|| Map::new().into());
        (table, name) = (inner.as_object_mut().expect("it is a table"), rest);
    }
    table.insert(name.into(), value);
}
