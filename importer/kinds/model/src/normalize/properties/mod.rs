//! Cooks the custom properties of nodes to components, and to the keys of the objects of a level.
//!
//! A property with a key's name and another kind of value, such as `material = "wood"`, is a component.
//!
//! | Module | Holds |
//! |---|---|
//! | `exporters` | the ways in which properties are written, and those that are not the author's |
//! | `paths` | the assets that they name |

mod exporters;
mod paths;

use std::collections::BTreeMap;

use lodestone_engine::{Context, Result, names};
use lodestone_formats::{
    AssetId, EdgeKind,
    model::{Component, Node, NodeKeys, ObjectClip},
};
use serde_json::{Map, Value};

use self::paths::{BadPath, Paths};
use crate::source::{SourceModel, errors::describe};

/// What a `.blend`'s export says of an object from a library: `{"source": MODEL, "object": NAME}`.
const LINK: &str = "lodestone_link";

/// How many bad paths are warned of.
const MAX_WARNINGS: usize = 8;

/// The assets that a model's properties name, and when each is loaded.
pub(crate) type PropertyEdges = BTreeMap<String, EdgeKind>;

/// Reads the properties of one node.
struct PropertyReader<'a, 'b> {
    paths: &'b mut Paths<'a>,
    /// The file that its paths start at.
    base: String,
    keys: NodeKeys,
    shadows: Option<bool>,
}

pub(crate) fn cook(cx: &Context<'_>, model: &mut SourceModel) -> PropertyEdges {
    let (mut paths, mut warned) = (Paths::new(cx), Vec::new());
    let mut casts: Vec<bool> = Vec::with_capacity(model.nodes.len());
    for (index, node) in model.nodes.iter_mut().enumerate() {
        let keys = node.keys.take().map_or_else(NodeKeys::default, |keys| *keys);
        let base = cx.name().into();
        let mut reader = PropertyReader { paths: &mut paths, base, keys, shadows: None };
        for (name, BadPath { error, is_certain }) in reader.read(cx, node) {
            let (cause, remedy) = (error.message(), error.remedy().unwrap_or_default());
            let owner = describe("node", index, &node.name);
            let message = format!("the property `{name}` of {owner}: {cause} ({remedy})");
            if warned.len() < MAX_WARNINGS && !warned.contains(&cause.to_owned()) {
                warned.push(cause.to_owned());
                cx.warn("property-path", &message);
            }
            // A cooked scene's GLB notes where each object came from under these names.
            if is_certain && !["model", "scene"].contains(&&*name) {
                reader.keys.fault.get_or_insert((error.code().into(), message));
            }
        }
        let PropertyReader { keys, mut shadows, .. } = reader;
        node.keys = (keys != NodeKeys::default()).then(|| keys.into());
        if let Some(light) = &mut node.light {
            light.shadows = shadows.take();
        }
        let inherited = node.parent.is_none_or(|parent| casts[parent as usize]);
        let own = *casts.push_mut(shadows.unwrap_or(inherited));
        if let Some(shown) = &mut node.mesh {
            shown.no_shadows = !own;
        }
    }
    paths.edges
}

impl PropertyReader<'_, '_> {
    /// Gives a node its components. Returns the bad paths, each with its property's name.
    fn read(&mut self, cx: &Context<'_>, node: &mut Node) -> Vec<(String, BadPath)> {
        let Ok(Value::Object(extras)) = serde_json::from_str(&node.extras) else {
            return Vec::new();
        };
        self.read_link(cx, &extras);
        let mut table = exporters::table(extras);
        // As in a scene's file, `components.NAME` is never a key.
        let explicit = match table.get_mut("components") {
            Some(Value::Object(explicit)) => Some(std::mem::take(explicit)),
            _ => None,
        };
        table.retain(|name, _| name != "components" || explicit.is_none());

        let (mut bad, mut components) = (Vec::new(), BTreeMap::new());
        for (name, value) in table {
            match self.read_key(&name, &value) {
                Some(Ok(())) => {}
                Some(Err(error)) => bad.push((name, BadPath { error, is_certain: true })),
                None => drop(components.insert(name, value)),
            }
        }
        components.extend(explicit.into_iter().flatten());
        for (name, mut value) in components {
            let mut found = Vec::new();
            self.paths.replace_all(&self.base, &mut value, &mut found);
            bad.extend(found.into_iter().map(|path| (name.clone(), path)));
            node.components.push(Component { name, json: value.to_string() });
        }
        bad
    }

    fn read_link(&mut self, cx: &Context<'_>, extras: &Map<String, Value>) {
        let field = |name: &str| extras.get(LINK)?.get(name)?.as_str();
        if let Some((library, object)) = field("source").zip(field("object"))
            && library != cx.name()
            && cx.is_source(library)
        {
            self.paths.add_edge(library, EdgeKind::Streamed);
            self.keys.link = Some((AssetId::of(library), object.into()));
            self.base = library.into();
        }
    }

    /// `None` if the property is no key.
    fn read_key(&mut self, name: &str, value: &Value) -> Option<Result<()>> {
        let path = value.as_str().filter(|text| paths::extension(text).is_some());
        match name {
            "id" => self.keys.id = Some(value.as_str().filter(|id| !id.is_empty())?.into()),
            "static" => self.keys.is_static = Some(flag(value)?),
            "active" => self.keys.inactive = !flag(value)?,
            "shadows" => self.shadows = Some(flag(value)?),
            "tint" => self.keys.tint = Some(tint(value)?),
            "clip" => return self.read_clip(value),
            "material" => {
                let is_material = |path: &&str| {
                    names::has_ending(path, ".material.toml") || path.contains("#material/")
                };
                let asset = self.asset(path.filter(is_material)?);
                return Some(asset.map(|asset| self.keys.material = Some(AssetId::of(&asset))));
            }
            "prefab" => {
                let asset = self.asset(path?);
                return Some(asset.map(|asset| {
                    let is_scene = names::has_ending(&asset, ".scene.toml");
                    let key = if is_scene { &mut self.keys.scene } else { &mut self.keys.model };
                    *key = Some(AssetId::of(&asset));
                }));
            }
            _ => return None,
        }
        Some(Ok(()))
    }

    fn read_clip(&mut self, value: &Value) -> Option<Result<()>> {
        let name = value.get("name").unwrap_or(value).as_str().filter(|name| !name.is_empty())?;
        let mut clip = ObjectClip::new(name, None);
        if let Some(looping) = value.get("loop") {
            clip.set_loop(Some(flag(looping)?));
        } else {
            clip.set_loop(None);
        }
        clip.speed = value.get("speed").map_or(Some(1.0), amount)?;
        // An action may be called `Door.Open`, so only some endings make a path of a name.
        let is_path = name.contains("#animation/") || names::has_ending(name, ".clip.toml");
        match paths::extension(name).map(|_| self.asset(name)) {
            Some(Ok(asset)) => {
                let label = names::file_name(&asset);
                clip.name = label.strip_suffix(".clip.toml").unwrap_or(label).into();
                clip.asset = Some(AssetId::of(&asset));
            }
            Some(Err(error)) if is_path => return Some(Err(error)),
            _ => {}
        }
        self.keys.clip = Some(clip);
        Some(Ok(()))
    }

    /// A model that is only spawned loads nothing that a key names.
    fn asset(&mut self, path: &str) -> Result<String> {
        self.paths.asset(&self.base, path, EdgeKind::Streamed)
    }
}

/// Blender had no boolean properties before 3.5, and FBX has none from it.
fn flag(value: &Value) -> Option<bool> {
    let number = value.as_f64().filter(|&number| number == 0.0 || number == 1.0);
    value.as_bool().or(number.map(|number| number == 1.0))
}

fn amount(value: &Value) -> Option<f32> {
    value.as_f64().map(|number| number as f32).filter(|number| (0.0..=f32::MAX).contains(number))
}

fn tint(value: &Value) -> Option<[f32; 4]> {
    match value.as_array()?.iter().map(amount).collect::<Option<Vec<_>>>()?[..] {
        [r, g, b] => Some([r, g, b, 1.0]),
        [r, g, b, alpha] => Some([r, g, b, alpha.min(1.0)]),
        _ => None,
    }
}
