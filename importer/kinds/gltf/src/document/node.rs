//! A glTF node. A file may have millions, so they are kept as structs until it is written.

use lodestone_formats::Trs;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::json::{numbers, numbers_unless, present};

#[derive(Clone, Default)]
pub(crate) struct Node {
    pub name: String,
    pub transform: Trs,
    pub children: Vec<usize>,
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    pub weights: Vec<f32>,
    pub camera: Option<usize>,
    /// The nodes that take its place from afar, finest first.
    pub coarser: Vec<usize>,
    pub extensions: Vec<(&'static str, Value)>,
    pub extras: Value,
}

impl Node {
    pub fn new(name: impl Into<String>, transform: Trs) -> Self {
        Self { name: name.into(), transform, ..Self::default() }
    }

    pub fn hide(&mut self) {
        self.extensions.push(("KHR_node_visibility", json!({"visible": false})));
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Trs { translation, rotation, scale }, rest) = (self.transform, Trs::IDENTITY);
        let mut extensions = Value::Null;
        for (name, value) in &self.extensions {
            extensions[name] = value.clone();
        }
        if !self.coarser.is_empty() {
            extensions["MSFT_lod"] = json!({"ids": self.coarser});
        }
        let node = json!({
            "name": self.name,
            "translation": numbers_unless(translation, rest.translation),
            "rotation": numbers_unless(rotation.map(|value| value.clamp(-1.0, 1.0)), rest.rotation),
            "scale": numbers_unless(scale, rest.scale),
            "children": self.children,
            "mesh": self.mesh,
            "skin": self.skin,
            "weights": numbers(&self.weights),
            "camera": self.camera,
            "extensions": extensions,
            "extras": self.extras,
        });
        present(node).serialize(serializer)
    }
}
