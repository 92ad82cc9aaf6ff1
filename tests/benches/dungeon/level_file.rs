//! The dungeon as one GLB, as Blender exports linked pieces: each mesh once, and nodes for each use.

use std::{collections::HashMap, fs};

use lodestone_runtime::glam::Quat;
use lodestone_testkit::corpus;
use serde_json::{Value, json};

use crate::layout::Piece;

#[derive(Default)]
struct Level {
    json: Value,
    buffer: Vec<u8>,
    nodes: Vec<Value>,
}

pub fn glb(pieces: &[Piece]) -> Vec<u8> {
    let (mut level, mut files, mut roots) = (Level::default(), HashMap::new(), Vec::new());
    for Piece { model, position, degrees } in pieces {
        let file = files.entry(model).or_insert_with(|| level.take_meshes(model));
        let root = level.copy_node(file, &file["scenes"][0]["nodes"][0]);
        level.nodes[root]["translation"] = json!(position.to_array());
        level.nodes[root]["rotation"] =
            json!(Quat::from_rotation_y((*degrees as f32).to_radians()).to_array());
        roots.push(root);
    }
    let Level { mut json, buffer, nodes } = level;
    (json["nodes"], json["scenes"]) = (nodes.into(), json!([{"nodes": roots}]));
    json["buffers"] = json!([{"byteLength": buffer.len()}]);
    let mut text = json.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let len = |bytes: usize| (bytes as u32).to_le_bytes();
    let header = [*b"glTF", len(2), len(28 + text.len() + buffer.len()), len(text.len()), *b"JSON"];
    [header.as_flattened(), &text, &len(buffer.len()), b"BIN\0", &buffer].concat()
}

fn shift(index: &mut Value, by: usize) {
    *index = (index.as_u64().unwrap_or(0) + by as u64).into();
}

fn items<'a>(json: &'a mut Value, list: &str) -> &'a mut Vec<Value> {
    json[list].as_array_mut().unwrap()
}

impl Level {
    /// Adds the meshes of one of the kit's files, and returns its JSON with nodes that refer to them. The
    /// whole kit has one material, which comes with the first file.
    fn take_meshes(&mut self, model: &str) -> Value {
        let bytes = fs::read(corpus(&format!("game/kit/{model}.glb"))).unwrap();
        let gltf::Glb { json, bin, .. } = gltf::Glb::from_slice(&bytes).unwrap();
        let mut file: Value = serde_json::from_slice(&json).unwrap();
        if self.json.is_null() {
            self.json = file.clone();
        } else {
            let lists = ["bufferViews", "accessors", "meshes"];
            let [views, accessors, meshes] = lists.map(|list| items(&mut self.json, list).len());
            items(&mut file, "bufferViews")
                .iter_mut()
                .for_each(|view| shift(&mut view["byteOffset"], self.buffer.len()));
            items(&mut file, "accessors")
                .iter_mut()
                .for_each(|accessor| shift(&mut accessor["bufferView"], views));
            for primitive in
                items(&mut file, "meshes").iter_mut().flat_map(|mesh| items(mesh, "primitives"))
            {
                shift(&mut primitive["indices"], accessors);
                primitive["attributes"]
                    .as_object_mut()
                    .unwrap()
                    .values_mut()
                    .for_each(|index| shift(index, accessors));
            }
            items(&mut file, "nodes").iter_mut().for_each(|node| shift(&mut node["mesh"], meshes));
            for list in lists {
                items(&mut self.json, list).append(items(&mut file, list));
            }
        }
        self.buffer.extend_from_slice(&bin.unwrap());
        file
    }

    /// Copies a node and all below it, under names of their own.
    fn copy_node(&mut self, file: &Value, index: &Value) -> usize {
        let mut node = file["nodes"][index.as_u64().unwrap() as usize].clone();
        for child in node.get_mut("children").and_then(Value::as_array_mut).into_iter().flatten() {
            *child = self.copy_node(file, child).into();
        }
        node["name"] = format!("{}.{:03}", node["name"].as_str().unwrap(), self.nodes.len()).into();
        self.nodes.push(node);
        self.nodes.len() - 1
    }
}
