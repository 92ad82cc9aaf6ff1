//! A GLB file under construction.

mod buffer;
mod column;
pub(crate) mod json;
mod node;
mod optics;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use lodestone_engine::{Error, Result};
use lodestone_formats::{
    Trs,
    model::{Camera, Light},
};
use serde_json::{Value, json};

pub(crate) use self::{
    buffer::Stored,
    column::{Column, Target},
    node::Node,
};
use self::{
    buffer::{Buffer, MESHOPT},
    column::Component,
    json::{numbers, present},
};
use crate::settings::Settings;

pub(crate) const RIGID_BODIES: &str = "KHR_physics_rigid_bodies";

/// The most nodes, joints and animation channels in a file. Loaders give up long before.
const MAX_ITEMS: usize = 1 << 22;

/// Refuses a file that would have this many nodes, joints and channels.
pub(crate) fn check_item_count(count: usize) -> Result<()> {
    if count <= MAX_ITEMS {
        return Ok(());
    }
    let message =
        format!("its GLB would have over {MAX_ITEMS} nodes, joints and animation channels");
    let help =
        "split it, or on a `files` platform set `gltf = { lods = false, instancing = true }`";
    Err(Error::new("export-too-large", message).help(help))
}

pub(crate) struct Document {
    pub settings: Settings,
    pub nodes: Vec<Node>,
    pub extras: Value,
    /// The items of each top-level list but the nodes, as JSON with commas between, and their number.
    lists: BTreeMap<&'static str, (String, usize)>,
    shared: HashMap<(&'static str, blake3::Hash), usize>,
    /// The lists that extensions keep at the top level, by extension and key.
    extension_lists: BTreeMap<(&'static str, &'static str), Vec<Value>>,
    /// The meshes that colliders refer to through a node. Those nodes are added last.
    lent_meshes: Vec<usize>,
    buffer: Buffer,
    used: BTreeSet<&'static str>,
    required: BTreeSet<&'static str>,
}

impl Document {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            nodes: Vec::new(),
            extras: Value::Null,
            lists: BTreeMap::new(),
            shared: HashMap::default(),
            extension_lists: BTreeMap::new(),
            lent_meshes: Vec::new(),
            buffer: Buffer::default(),
            used: BTreeSet::new(),
            required: BTreeSet::new(),
        }
    }

    /// Appends `item`, less its absent fields, to a top-level list and returns its index.
    pub fn push(&mut self, list: &'static str, item: Value) -> usize {
        self.push_text(list, &present(item).to_string())
    }

    /// [`Document::push`], unless an equal item was shared before.
    pub fn share(&mut self, list: &'static str, item: Value) -> usize {
        let text = present(item).to_string();
        let key = (list, blake3::hash(text.as_bytes()));
        if let Some(&index) = self.shared.get(&key) {
            return index;
        }
        let index = self.push_text(list, &text);
        self.shared.insert(key, index);
        index
    }

    fn push_text(&mut self, list: &'static str, item: &str) -> usize {
        let (text, count) = self.lists.entry(list).or_default();
        text.extend([if *count > 0 { "," } else { "" }, item]);
        *count += 1;
        *count - 1
    }

    /// Appends `item` to the top-level list `key` of an extension, and returns its index.
    pub fn push_to_extension(
        &mut self,
        name: &'static str,
        key: &'static str,
        item: Value,
    ) -> usize {
        self.used.insert(name);
        let items = self.extension_lists.entry((name, key)).or_default();
        items.push(item);
        items.len() - 1
    }

    /// Sets an extension of `object`, and lists it as used.
    pub fn extend(&mut self, object: &mut Value, name: &'static str, value: Value) {
        self.used.insert(name);
        object["extensions"][name] = value;
    }

    /// Lists an extension without which the file cannot be read.
    pub fn require(&mut self, name: &'static str) {
        self.used.insert(name);
        self.required.insert(name);
    }

    pub fn add_camera(&mut self, node: &mut Node, camera: Option<Camera>) {
        node.camera = camera.and_then(optics::camera).map(|camera| self.push("cameras", camera));
    }

    pub fn add_light(&mut self, node: &mut Node, light: Option<Light>) {
        const LIGHTS: &str = "KHR_lights_punctual";
        if let Some(light) = light {
            let index = self.push_to_extension(LIGHTS, "lights", optics::light(light));
            node.extensions.push((LIGHTS, json!({"light": index})));
        }
    }

    /// A number for the `geometry.node` of a collider, which becomes that of a node with this mesh.
    pub fn lend_mesh(&mut self, mesh: usize) -> usize {
        self.lent_meshes.push(mesh);
        self.lent_meshes.len() - 1
    }

    /// Returns the buffer view of an image file.
    pub fn embed(&mut self, file: Vec<u8>) -> usize {
        self.buffer.embed(file)
    }

    pub fn store(&mut self, column: &Column) -> Stored {
        self.buffer.store(column)
    }

    /// An accessor for all of a column that needs no bounds.
    pub fn column(&mut self, column: &Column) -> usize {
        let stored = self.store(column);
        self.accessor(stored, column.len(), None)
    }

    /// An accessor for the first `count` items. Positions and times must have `bounds`.
    pub fn accessor(&mut self, at: Stored, count: usize, bounds: Option<[&[f32]; 2]>) -> usize {
        let mut accessor = describe(at, count, bounds);
        accessor["bufferView"] = at.view.into();
        accessor["byteOffset"] = Some(at.offset).filter(|&offset| offset > 0).into();
        self.share("accessors", accessor)
    }

    /// An accessor for `count` items that are zero, but for `values` at `indices`.
    pub fn sparse_accessor(
        &mut self,
        [indices, values]: [&Column; 2],
        count: usize,
        bounds: Option<[&[f32]; 2]>,
    ) -> usize {
        let (places, items) = (self.store(indices), self.store(values));
        let component = places.format.component;
        let mut accessor = describe(items, count, bounds);
        accessor["sparse"] = json!({
            "count": indices.len(),
            "indices": {"bufferView": places.view, "byteOffset": places.offset, "componentType": component},
            "values": {"bufferView": items.view, "byteOffset": items.offset},
        });
        self.share("accessors", accessor)
    }

    pub fn into_glb(mut self) -> Result<Vec<u8>> {
        self.shelve_coarse_levels();
        self.shelve_lent_meshes();
        for node in std::mem::take(&mut self.nodes) {
            self.used.extend(node.extensions.iter().map(|&(name, _)| name));
            self.push("nodes", json!(node));
        }
        let packed = std::mem::take(&mut self.buffer).pack(self.settings.compresses)?;
        if packed.buffers.len() > 1 {
            self.require(MESHOPT);
        }
        let mut extensions = Value::Null;
        for ((name, key), items) in self.extension_lists {
            extensions[name][key] = items.into();
        }
        let root = present(json!({
            "asset": {"version": "2.0", "generator": "Lodestone"},
            "extensionsUsed": self.used,
            "extensionsRequired": self.required,
            "extensions": extensions,
            "extras": self.extras,
            "scene": self.lists.contains_key("scenes").then_some(0),
            "buffers": packed.buffers,
            "bufferViews": packed.views,
        }));

        // The lists are text already, and go in before the closing brace.
        let mut text = root.to_string();
        text.pop();
        for (name, (items, _)) in self.lists {
            text.extend([",\"", name, "\":[", &items, "]"]);
        }
        text.push('}');
        text.extend(std::iter::repeat_n(' ', text.len().next_multiple_of(4) - text.len()));
        container([(b"JSON", text.as_bytes()), (b"BIN\0", &packed.bytes)])
    }

    /// Coarse levels belong to no scene, but some importers make an object of every node. So they get
    /// a parent that is hidden and shrunk to nothing, which a reader of `MSFT_lod` never looks at.
    fn shelve_coarse_levels(&mut self) {
        let mut shelf = Node::new("LODs", Trs { scale: [1e-6; 3], ..Trs::IDENTITY });
        shelf.children = self.nodes.iter().flat_map(|node| &node.coarser).copied().collect();
        if !shelf.children.is_empty() {
            shelf.hide();
            self.used.insert("MSFT_lod");
            self.nodes.push(shelf);
        }
    }

    /// Adds the nodes that only lend their meshes to colliders, on a shelf like that of the coarse levels.
    fn shelve_lent_meshes(&mut self) {
        if self.lent_meshes.is_empty() {
            return;
        }
        let first = self.nodes.len();
        let extensions = self.nodes.iter_mut().flat_map(|node| &mut node.extensions);
        for (_, body) in extensions.filter(|(name, _)| *name == RIGID_BODIES) {
            for path in ["/collider/geometry/node", "/trigger/geometry/node"] {
                if let Some(lender) = body.pointer_mut(path) {
                    *lender = lender.as_u64().map(|number| first as u64 + number).into();
                }
            }
        }
        let lenders =
            self.lent_meshes.iter().map(|&mesh| Node { mesh: Some(mesh), ..Node::default() });
        self.nodes.extend(lenders);
        let mut shelf = Node::new("Collider meshes", Trs { scale: [1e-6; 3], ..Trs::IDENTITY });
        shelf.children = (first..self.nodes.len()).collect();
        shelf.hide();
        self.nodes.push(shelf);
    }
}

fn describe(Stored { format, .. }: Stored, count: usize, bounds: Option<[&[f32]; 2]>) -> Value {
    let kind = match format.width {
        1 => "SCALAR".into(),
        16 => "MAT4".into(),
        width => format!("VEC{width}"),
    };
    let bound = |values: &[f32]| -> Value {
        if format.component == f32::TYPE {
            return numbers(values);
        }
        values.iter().map(|&value| value as i32).collect()
    };
    json!({
        "componentType": format.component,
        "normalized": format.is_normalized.then_some(true),
        "count": count,
        "type": kind,
        "min": bounds.map(|[min, _]| bound(min)),
        "max": bounds.map(|[_, max]| bound(max)),
    })
}

/// A GLB of the chunks that are not empty, each with its tag.
fn container(chunks: [(&[u8; 4], &[u8]); 2]) -> Result<Vec<u8>> {
    let chunks = chunks.into_iter().filter(|(_, bytes)| !bytes.is_empty());
    let len = 12 + chunks.clone().map(|(_, bytes)| 8 + bytes.len()).sum::<usize>();
    let Ok(stated_len) = u32::try_from(len) else {
        let error = Error::new("export-too-large", "it does not fit the 4 GiB of a GLB");
        return Err(error.help("split it, or export a coarser --lod"));
    };
    let mut file = Vec::with_capacity(len);
    file.extend([*b"glTF", 2u32.to_le_bytes(), stated_len.to_le_bytes()].as_flattened());
    for (tag, bytes) in chunks {
        file.extend([(bytes.len() as u32).to_le_bytes(), *tag].as_flattened());
        file.extend_from_slice(bytes);
    }
    Ok(file)
}
