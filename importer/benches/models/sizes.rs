//! The size of a mesh and its order for the vertex cache.

use std::path::Path;

use lodestone_formats::{
    Descriptor,
    mesh::{IndexWidth, Mesh},
};
use lodestone_importer::Build;
use lodestone_testkit::bench::Figure;
use serde_json::Value;

use crate::{gltfpack, project};

const ZSTD: &str = "compression = \"zstd\"";

pub fn compare(model: &Path) {
    let (ours, theirs) = (cooked(model, "", "lods = []"), packed(model, &[]));
    let (small, their_small) = (cooked(model, ZSTD, "lods = []"), packed(model, &["-cc"]));
    Figure::new("ACMR", ours.acmr(), "").minus("gltfpack", theirs.acmr()).at_most(0.03);
    Figure::new("ACMR, compressed", small.acmr(), "").minus("gltfpack", theirs.acmr()).record();
    Figure::new("Full detail, quantized", ours.megabytes(), "MB")
        .over("gltfpack", theirs.megabytes())
        .at_most(1.1);
    Figure::new("Full detail, compressed", small.megabytes(), "MB")
        .over("`gltfpack -cc`", their_small.megabytes())
        .at_most(1.1);
    Figure::new("Compressed, with the default LODs", cooked(model, ZSTD, "").megabytes(), "MB")
        .over("without", small.megabytes())
        .record();
}

/// The geometry of a file: its bytes, and the triangles of each primitive.
#[derive(Default)]
struct Geometry {
    bytes: u64,
    primitives: Vec<Vec<u32>>,
}

impl Geometry {
    fn megabytes(&self) -> f64 {
        self.bytes as f64 / 1e6
    }

    /// Vertices shaded for each triangle, with a FIFO cache of 16.
    fn acmr(&self) -> f64 {
        let shaded = self.primitives.iter().map(|indices| {
            let vertices = indices.iter().max().map_or(0, |&last| last as usize + 1);
            f64::from(
                meshopt::analyze_vertex_cache(indices, vertices, 16, 0, 0).vertices_transformed,
            )
        });
        shaded.sum::<f64>() * 3.0 / self.primitives.iter().map(Vec::len).sum::<usize>() as f64
    }
}

/// The bytes that lie in the packs, and the triangles of full detail.
fn cooked(model: &Path, platform: &str, mesh_rule: &str) -> Geometry {
    let project = project(&[model.into()], platform, mesh_rule);
    project.cook();
    let (build, mut geometry) =
        (Build::open(project.built("desktop")).unwrap(), Geometry::default());
    for row in project.list() {
        let entry = build.find(row["name"].as_str().unwrap()).unwrap();
        if entry.kind != Mesh::KIND {
            continue;
        }
        let blob = build.blob(entry.id).unwrap();
        let mesh = Mesh::from_blob(&blob).unwrap();
        let bytes =
            mesh.decode_indices(&mesh.lods[0], blob.share(mesh.lods[0].indices).unwrap()).unwrap();
        let mut indices = widen(&bytes, mesh.index_width == IndexWidth::U16);
        indices.truncate(mesh.lods[0].index_count as usize);
        geometry.bytes += entry.location.stored_len;
        geometry.primitives.push(indices);
    }
    geometry
}

/// The bytes of all buffer views but images. Triangles are read only if they are not compressed.
fn packed(model: &Path, options: &[&str]) -> Geometry {
    let bytes = gltfpack::pack(model, options);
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

fn widen(indices: &[u8], is_narrow: bool) -> Vec<u32> {
    if is_narrow {
        indices.as_chunks().0.iter().map(|&bytes| u16::from_le_bytes(bytes).into()).collect()
    } else {
        indices.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
    }
}
