//! Finds the assets that custom properties name.
//!
//! A property is whatever its author typed, so text that only looks like a path never fails a model. It
//! is a warning there, and fails only the scenes that use the model as a level.

use std::collections::BTreeMap;

use foldhash::HashMap;
use lodestone_engine::{Context, Error, Located, Result, names};
use lodestone_formats::EdgeKind;
use serde_json::Value;

/// The keys whose text is surely a path, as in `{ "asset": "door.ogg" }`.
const REFERENCES: [(&str, EdgeKind); 2] =
    [("asset", EdgeKind::Needed), ("lazy_asset", EdgeKind::Streamed)];

/// Text with one of these endings is meant as a file, even if there is none.
const ENDINGS: [&str; 25] = [
    "blend", "csv", "dds", "exr", "fbx", "flac", "glb", "gltf", "hdr", "jpeg", "jpg", "json",
    "ktx2", "lua", "mp3", "obj", "ogg", "otf", "png", "tga", "toml", "ttf", "txt", "vox", "wav",
];

/// What follows the `#` of a model's part. The link fails on a part that is missing, so other text after a
/// file's name, such as a node's name or a time, makes no path.
const PARTS: [&str; 4] = ["animation/", "collision", "material/", "mesh/"];

const MAX_PATH_LEN: usize = 1024;

/// Resolves paths, and remembers them as the model's dependencies.
pub(super) struct Paths<'a> {
    cx: &'a Context<'a>,
    pub edges: BTreeMap<String, EdgeKind>,
    /// By the file that a text is relative to, and the text.
    known: HashMap<(String, String), Result<String>>,
}

/// A path that names no asset.
pub(super) struct BadPath {
    pub error: Error,
    /// Whether it can hardly be anything but a path for the game.
    pub is_certain: bool,
}

impl<'a> Paths<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        Self { cx, edges: BTreeMap::new(), known: HashMap::default() }
    }

    pub fn add_edge(&mut self, name: &str, edge: EdgeKind) {
        if name == self.cx.name() {
            return;
        }
        let known = self.edges.entry(name.into()).or_insert(edge);
        if edge == EdgeKind::Needed {
            *known = edge;
        }
    }

    /// The name of the asset that `text`, found in the file `base`, refers to.
    pub fn asset(&mut self, base: &str, text: &str, edge: EdgeKind) -> Result<String> {
        let cx = self.cx;
        let entry = self.known.entry((base.into(), text.into()));
        let name = entry.or_insert_with(|| resolve(cx, base, text)).clone()?;
        self.add_edge(&name, edge);
        Ok(name)
    }

    /// Replaces each path in a component by its asset's name. The JSON parser limits the depth, and with
    /// it this recursion.
    pub fn replace_all(&mut self, base: &str, value: &mut Value, bad: &mut Vec<BadPath>) {
        match value {
            Value::String(text) if self.may_be_path(text) => {
                // It is loaded on demand, so that levels may lead to each other.
                match self.asset(base, text, EdgeKind::Streamed) {
                    Ok(name) => *text = name,
                    Err(error) => bad.extend(BadPath::of_plain_text(text, error)),
                }
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.replace_all(base, item, bad))
            }
            Value::Object(fields) => {
                let mut named = None;
                for (key, field) in fields.iter_mut() {
                    let edge = REFERENCES.iter().find(|(name, _)| name == key);
                    let text = field.as_str().filter(|text| extension(text).is_some());
                    match edge.zip(text).map(|(&(_, edge), text)| self.asset(base, text, edge)) {
                        Some(Ok(name)) => *field = named.insert(name).clone().into(),
                        Some(Err(error)) => bad.push(BadPath { error, is_certain: true }),
                        None => self.replace_all(base, field, bad),
                    }
                }
                if let Some(name) = named.filter(|_| fields.len() == 1) {
                    *value = name.into();
                }
            }
            _ => {}
        }
    }

    /// Exporters note the `.blend` that a file was made from, and cooking that would take a Blender.
    fn may_be_path(&self, text: &str) -> bool {
        let is_blend = |name: &str| names::has_ending(name, ".blend");
        let has_other_suffix = text.split_once('#').is_some_and(|(file, part)| {
            extension(file).is_some() && !PARTS.iter().any(|start| part.starts_with(start))
        });
        extension(text).is_some()
            && !has_other_suffix
            && (!is_blend(text) || is_blend(self.cx.name()))
    }
}

impl BadPath {
    /// `None` for text that is no file of this project's, such as a version or a place on someone's disk.
    fn of_plain_text(text: &str, error: Error) -> Option<Self> {
        let ending = extension(text)?.to_ascii_lowercase();
        let is_foreign = text.contains(':') || text.starts_with(['~', '\\']);
        let is_rooted = text.starts_with('/') && !text.starts_with("//");
        let is_certain = text.contains(['/', '\\']) && !is_rooted;
        (ENDINGS.contains(&&*ending) && !is_foreign).then_some(Self { error, is_certain })
    }
}

/// The ending of the file that `text` would name.
pub(super) fn extension(text: &str) -> Option<&str> {
    let is_ending = |ending: &&str| {
        (1..=8).contains(&ending.len())
            && ending.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && ending.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    if text.len() > MAX_PATH_LEN || text.contains("://") || text.contains(char::is_control) {
        return None;
    }
    let files = [text.trim(), text.split('#').next().unwrap_or(text)];
    files.into_iter().find_map(|file| Some(file.rsplit_once('.')?.1).filter(is_ending))
}

/// People type a path from the file or from the source folder. Blender's own start with `//`, at a
/// `.blend` that may lie elsewhere than its export.
fn resolve(cx: &Context<'_>, base: &str, text: &str) -> Result<String> {
    let text = text.trim().replace('\\', "/");
    let path = text.strip_prefix("//").unwrap_or(&text);
    let mut from_root = path.trim_start_matches("./");
    while let Some(rest) = from_root.strip_prefix("../") {
        from_root = rest;
    }
    // A `#` starts a part, unless it belongs to the name of a file or a folder.
    let mut missing = Vec::new();
    for path in [path.to_owned(), format!("/{}", from_root.trim_start_matches('/'))] {
        let cuts = path.rmatch_indices('#').map(|(cut, _)| cut);
        for (file, part) in std::iter::once(path.len()).chain(cuts).map(|cut| path.split_at(cut)) {
            let Ok(file) = cx.resolve_from(base, file) else {
                continue;
            };
            match cx.locate(&file) {
                Located::Found if cx.is_source(&file) => return Ok(file + part),
                Located::Found => {
                    let message = format!("it refers to `{file}`, which is not cooked");
                    let help =
                        "stop ignoring it, or choose its `importer` in a rule, such as `raw`";
                    return Err(Error::new("dangling-reference", message).help(help));
                }
                Located::WrongCase(_) => missing.insert(0, file),
                _ => missing.push(file),
            }
        }
    }
    // Reading it gives the engine's error, with the nearest name.
    let is_likely = |file: &&String| {
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        cx.locate(file) != Located::Missing || !cx.list(folder).is_empty()
    };
    let file = missing
        .iter()
        .find(is_likely)
        .or(missing.first())
        .cloned()
        .map_or_else(|| cx.resolve_from(base, path), Ok)?;
    cx.read(&file).map(|_| file)
}
