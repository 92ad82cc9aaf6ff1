//! Runs gltfpack and measures the geometry that it writes.

use std::{fs, path::Path, process::Command};

use lodestone_testkit::Run;
use serde_json::Value;

use crate::Geometry;

/// The bytes of all buffer views but images. Triangles are read only if they are not compressed.
pub fn pack(gltfpack: &str, model: &Path, options: &[&str]) -> Geometry {
    let folder = tempfile::tempdir().unwrap();
    let packed = folder.path().join("packed.glb");
    let mut command = Command::new(gltfpack);
    command.arg("-i").arg(model).arg("-o").arg(&packed).args(options);
    Run::from(command.output().expect("gltfpack is needed")).success();

    let bytes = fs::read(packed).unwrap();
    let glb = gltf::Glb::from_slice(&bytes).unwrap();
    let json: Value = serde_json::from_slice(&glb.json).unwrap();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;
    let mut geometry = Geometry::default();
    for (index, view) in list(&json["bufferViews"]).iter().enumerate() {
        if !list(&json["images"]).iter().any(|image| image["bufferView"] == index) {
            let stored = view.pointer("/extensions/EXT_meshopt_compression").unwrap_or(view);
            geometry.bytes += number(&stored["byteLength"]) as u64;
        }
    }
    let meshes = list(&json["meshes"]).into_iter().filter(|_| options.is_empty());
    for primitive in meshes.flat_map(|mesh| list(&mesh["primitives"])) {
        let accessor = &json["accessors"][number(&primitive["indices"])];
        let view = &json["bufferViews"][number(&accessor["bufferView"])];
        let start = number(&view["byteOffset"]) + number(&accessor["byteOffset"]);
        let is_narrow = accessor["componentType"] == 5123;
        let len = number(&accessor["count"]) * if is_narrow { 2 } else { 4 };
        geometry.primitives.push(widen(&glb.bin.as_ref().unwrap()[start..][..len], is_narrow));
    }
    geometry
}

pub fn widen(indices: &[u8], is_narrow: bool) -> Vec<u32> {
    if is_narrow {
        indices.as_chunks().0.iter().map(|&bytes| u16::from_le_bytes(bytes).into()).collect()
    } else {
        indices.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
    }
}
