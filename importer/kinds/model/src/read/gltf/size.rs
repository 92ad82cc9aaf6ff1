//! Works out what reading a glTF will take, before anything is allocated for it.
//!
//! Many primitives and tracks can name one accessor, so a small file can decode to any size. The sums
//! are floats, which cannot overflow.

use gltf::json::{self, Accessor, Index, animation::Property, mesh::Semantic, validation::Checked};
use lodestone_engine::Result;
use lodestone_formats::Trs;
use serde::{Deserialize, de::IgnoredAny};

use super::accessors::{GltfData, MAX_ZEROS};
use crate::source::{
    errors::{MAX_NODES, check_node_count},
    geometry::Delta,
};

/// About the most bytes that the parsed document and its nodes take. Refuses too many nodes.
pub(super) fn of_document(text: &[u8]) -> Result<u64> {
    /// Its items take no memory, so parsing into it only counts the nodes.
    #[derive(Deserialize)]
    struct Nodes {
        nodes: Vec<IgnoredAny>,
    }
    let count = |wanted: u8| text.iter().filter(|&&byte| byte == wanted).count() as u64;
    let (objects, lists, items) = (count(b'{'), count(b'['), count(b','));
    if objects > MAX_NODES as u64
        && let Ok(counted) = Nodes::deserialize(&mut serde_json::Deserializer::from_slice(text))
    {
        check_node_count(counted.nodes.len())?;
    }
    // A data URI is held as text, and twice more while it is decoded.
    Ok(text.len() as u64 * 3 + objects * 900 + lists * 250 + items * 150)
}

/// About the most bytes that its geometry, instances, skins and keys decode to.
pub(super) fn of_content(data: &GltfData<'_>) -> u64 {
    let root = data.root;
    let mut bytes = 0.0;
    let mut last = None;
    for primitive in root.meshes.iter().flat_map(|mesh| &mesh.primitives) {
        let is_shared = last == Some(&primitive.attributes) && primitive.targets.is_none();
        bytes += of_primitive(data, primitive, is_shared);
        last = Some(&primitive.attributes);
    }
    for node in &root.nodes {
        let extensions = node.extensions.as_ref();
        let instancing = extensions.and_then(|all| all.others.get("EXT_mesh_gpu_instancing"));
        let first = instancing
            .and_then(|extension| extension["attributes"].as_object()?.values().next()?.as_u64());
        let instances = first.map_or(0.0, |index| items(data, Index::new(index as u32)));
        let mesh = node.mesh.and_then(|mesh| root.get(mesh));
        let materials = mesh.map_or(0, |mesh| mesh.primitives.len());
        bytes += instances * size_of::<Trs>() as f64 + materials as f64 * 4.0;
    }
    for animation in &root.animations {
        for channel in &animation.channels {
            let Some(sampler) = animation.samplers.get(channel.sampler.value()) else {
                continue;
            };
            let keys = items(data, sampler.output);
            let is_weights = channel.target.path == Checked::Valid(Property::MorphTargetWeights);
            let tracks = if is_weights { keys / items(data, sampler.input).max(1.0) } else { 1.0 };
            bytes += keys * 20.0 + tracks * 128.0;
        }
    }
    bytes as u64
}

/// `is_shared` says that the primitive before it has the same vertices.
fn of_primitive(data: &GltfData<'_>, primitive: &json::mesh::Primitive, is_shared: bool) -> f64 {
    // A Draco stream holds what its accessors only describe.
    let is_draco = primitive
        .extensions
        .as_ref()
        .is_some_and(|all| all.others.contains_key("KHR_draco_mesh_compression"));
    let count = |index: Index<Accessor>| match data.root.get(index) {
        Some(accessor) if is_draco => accessor.count.0 as f64,
        _ => items(data, index),
    };
    let (mut vertices, mut vertex_bytes) = (0.0, 0.0);
    for (semantic, &index) in &primitive.attributes {
        if *semantic == Checked::Valid(Semantic::Positions) {
            vertices = count(index);
        }
        vertex_bytes += data.width(index).unwrap_or(0) as f64 * 4.0;
    }
    let is_list = primitive.mode == Checked::Valid(json::mesh::Mode::Triangles);
    let indices = primitive.indices.map_or(vertices, count) * if is_list { 1.0 } else { 3.0 };
    let kept = if is_shared { vertices.min(indices) } else { vertices };
    let mut bytes = kept * vertex_bytes + indices * 4.0;
    if let Some(targets) = &primitive.targets {
        bytes += vertices * size_of::<Vec<Delta>>() as f64;
        for target in targets {
            let moved = [target.positions, target.normals].into_iter().flatten();
            let moved = moved.map(|index| match data.root.get(index) {
                Some(accessor) if accessor.buffer_view.is_none() => {
                    accessor.sparse.as_ref().map_or(0.0, |sparse| sparse.count.0 as f64)
                }
                _ => vertices,
            });
            bytes += moved.fold(0.0, f64::max).min(vertices) * size_of::<Delta>() as f64;
        }
    }
    bytes
}

/// An accessor's count. One that cannot be true counts as nothing, since reading it fails at once.
fn items(data: &GltfData<'_>, index: Index<Accessor>) -> f64 {
    let Some(accessor) = data.root.get(index) else {
        return 0.0;
    };
    let most = match accessor.buffer_view {
        Some(view) => data.view(view.value()).map_or(0, |view| view.len() as u64),
        None => MAX_ZEROS,
    };
    Some(accessor.count.0).filter(|&count| count <= most).unwrap_or(0) as f64
}
