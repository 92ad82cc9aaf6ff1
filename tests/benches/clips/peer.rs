//! Runs gltfpack and measures the animations that it writes.

use std::{collections::BTreeSet, env, fs, process::Command};

use lodestone_testkit::Run;
use serde_json::Value;

/// The level of Lodestone's packs.
const ZSTD_LEVEL: i32 = 9;

/// Sizes are after zstd, of all clips as one stream.
pub struct Packed {
    pub glb: Vec<u8>,
    pub key_bytes: usize,
    /// The animations and their accessors, without the nodes' names.
    pub json_bytes: usize,
}

pub fn pack(glb: &[u8], options: &str) -> Packed {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.glb", "out.glb"].map(|name| folder.path().join(name));
    fs::write(&input, glb).unwrap();
    let mut command = Command::new(env::var("GLTFPACK").unwrap_or("gltfpack".into()));
    // Named nodes are kept, so that they can be compared.
    command.arg("-i").arg(input).arg("-o").arg(&output).arg("-kn").args(options.split(' '));
    Run::from(command.output().expect("gltfpack is needed")).success();

    let glb = fs::read(output).unwrap();
    let parts = gltf::Glb::from_slice(&glb).unwrap();
    let json: Value = serde_json::from_slice(&parts.json).unwrap();
    let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;
    let animations = json["animations"].as_array().unwrap();
    let samplers =
        animations.iter().flat_map(|animation| animation["samplers"].as_array().unwrap());
    let used = samplers.flat_map(|sampler| [number(&sampler["input"]), number(&sampler["output"])]);
    let accessors =
        Vec::from_iter(BTreeSet::from_iter(used).into_iter().map(|at| &json["accessors"][at]));
    let mut keys = Vec::new();
    for view in
        BTreeSet::from_iter(accessors.iter().map(|accessor| number(&accessor["bufferView"])))
    {
        let view = &json["bufferViews"][view];
        let stored =
            view["extensions"].as_object().and_then(|all| all.values().next()).unwrap_or(view);
        let start = number(&stored["byteOffset"]);
        keys.extend(&parts.bin.as_ref().unwrap()[start..][..number(&stored["byteLength"])]);
    }
    let text = serde_json::to_vec(&(animations, accessors)).unwrap();
    let [key_bytes, json_bytes] =
        [keys, text].map(|bytes| zstd::bulk::compress(&bytes, ZSTD_LEVEL).unwrap().len());
    Packed { glb, key_bytes, json_bytes }
}
