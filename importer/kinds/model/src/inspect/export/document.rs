//! A glTF document under construction, with its one buffer.

use std::collections::BTreeSet;

use bytemuck::Pod;
use lodestone_engine::{Error, Result};
use serde_json::{Map, Value, json};

const UNSIGNED_SHORT: u32 = 5123;
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;

/// What a buffer view is bound as.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Vertices = 34962,
    Indices = 34963,
}

/// A number that an accessor can hold.
pub(super) trait Component: Pod + PartialOrd + Into<Value> {
    const TYPE: u32;
}

impl Component for u16 {
    const TYPE: u32 = UNSIGNED_SHORT;
}

impl Component for u32 {
    const TYPE: u32 = UNSIGNED_INT;
}

impl Component for f32 {
    const TYPE: u32 = FLOAT;
}

#[derive(Default)]
pub(super) struct Document {
    pub root: Map<String, Value>,
    buffer: Vec<u8>,
    extensions: BTreeSet<&'static str>,
}

impl Document {
    /// Appends `item`, less its absent fields, to a top-level list and returns its index.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let mut items = match self.root.get_mut(list).map(Value::take) {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        };
        let index = items.len();
        items.push(present(item));
        self.root.insert(list.into(), items.into());
        index
    }

    /// Sets an extension of `object`, and lists it as used.
    pub fn extend(&mut self, object: &mut Value, name: &'static str, value: Value) {
        self.extensions.insert(name);
        object["extensions"][name] = value;
    }

    pub fn view(&mut self, bytes: &[u8], target: Option<Target>) -> usize {
        let offset = self.buffer.len().next_multiple_of(4);
        self.buffer.resize(offset, 0);
        self.buffer.extend(bytes);
        let target = target.map(|target| target as u32);
        self.push(
            "bufferViews",
            json!({"buffer": 0, "byteOffset": offset, "byteLength": bytes.len(), "target": target}),
        )
    }

    /// An accessor for at least one item, with the bounds that positions and times must have.
    pub fn accessor<T: Component, const N: usize>(
        &mut self,
        items: &[[T; N]],
        target: Option<Target>,
    ) -> usize {
        let view = self.view(bytemuck::cast_slice(items.as_flattened()), target);
        let extreme = |replaces: fn(&T, &T) -> bool| -> Value {
            let column = |at: usize| items.iter().map(move |item| item[at]);
            let pick = |best: T, next: T| if replaces(&next, &best) { next } else { best };
            (0..N).filter_map(|at| column(at).reduce(pick)).collect()
        };
        let kind = match N {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{N}"),
        };
        let accessor = json!({
            "bufferView": view,
            "componentType": T::TYPE,
            "count": items.len(),
            "type": kind,
            "min": extreme(T::lt),
            "max": extreme(T::gt),
        });
        self.push("accessors", accessor)
    }

    pub fn into_glb(mut self) -> Result<Vec<u8>> {
        let too_large = || {
            Error::new("export-too-large", "it does not fit the 4 GiB of a GLB")
                .help("export a coarser --lod")
        };
        if !self.buffer.is_empty() {
            self.push("buffers", json!({"byteLength": self.buffer.len()}));
        }
        self.root.insert("extensionsUsed".into(), json!(self.extensions));
        self.root.insert("asset".into(), json!({"version": "2.0", "generator": "Lodestone"}));
        let json = present(self.root.into()).to_string().into_bytes();
        let length = u32::try_from(json.len() + self.buffer.len() + 36).map_err(|_| too_large())?;
        let glb = gltf::Glb {
            header: gltf::binary::Header { magic: *b"glTF", version: 2, length },
            json: json.into(),
            bin: Some(self.buffer.into())
                .filter(|bin: &std::borrow::Cow<'_, [u8]>| !bin.is_empty()),
        };
        glb.to_vec().map_err(|_| too_large())
    }
}

/// `object` without the fields that are null or empty, which glTF wants left out.
pub(super) fn present(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]) && *value != "");
    }
    object
}

/// Stored custom data as JSON.
pub(super) fn extras(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}
