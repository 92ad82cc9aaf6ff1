//! Reading a mesh one level of detail at a time.

use lodestone_formats::{
    Blob, Bytes,
    mesh::{Decoded, Mesh, Stream},
};
use lodestone_importer::Build;
use lodestone_testkit::Project;
use serde_json::json;

use crate::{
    PIPELINE,
    author::{Gltf, Shape},
    cooked,
};

const NAME: &str = "a.glb#mesh/shape";

fn stored(project: &Project) -> (Blob<Mesh>, Mesh) {
    let build = Build::open(project.built("desktop")).unwrap();
    let blob = build.blob(build.find(NAME).unwrap().id).unwrap();
    let mesh = Mesh::from_blob(&blob).unwrap();
    (blob, mesh)
}

/// A skinned sphere in two materials.
fn ball() -> Gltf {
    let (mut gltf, sphere) = (Gltf::new(), Shape::sphere(32));
    let weights: Vec<[f32; 4]> = sphere.uvs.iter().map(|&[_, v]| [v, 1.0 - v, 0.0, 0.0]).collect();
    let halves = sphere.indices.chunks(sphere.indices.len() / 2).map(|indices| {
        let material = gltf.push("materials", json!({}));
        let half = Shape { indices: indices.to_vec(), ..sphere.clone() };
        let mut primitive = gltf.primitive(&half, Some(material));
        let joints = gltf.accessor(&vec![[0u8, 1, 0, 0]; weights.len()], 5121);
        primitive["attributes"]["JOINTS_0"] = joints.into();
        primitive["attributes"]["WEIGHTS_0"] = gltf.floats(&weights).into();
        primitive
    });
    let primitives: Vec<_> = halves.collect();
    gltf.push("meshes", json!({"name": "shape", "primitives": primitives}));
    gltf.root(json!({"mesh": 0, "skin": 0}));
    let joints = [gltf.root(json!({})), gltf.root(json!({}))];
    gltf.json["skins"] = json!([{"joints": joints}]);
    gltf
}

/// The bytes that the GPU fetches for each corner of a level.
fn fetched(mesh: &Mesh, decoded: &Decoded, lod: usize) -> Vec<Vec<u8>> {
    let indices: &[u16] = bytemuck::cast_slice(&decoded.indices[lod - decoded.finest_lod]);
    let mut corners = Vec::new();
    for (range, &base) in mesh.lods[lod].ranges.iter().zip(&decoded.base_vertices) {
        for &index in &indices[range.first as usize..][..range.count as usize] {
            let bytes = [Stream::Positions, Stream::Surface, Stream::Skin].map(|stream| {
                let (vertex, stride) = (base as usize + usize::from(index), mesh.stride(stream));
                &decoded.streams[stream as usize][vertex * stride..][..stride]
            });
            corners.push(bytes.concat());
        }
    }
    corners
}

#[test]
fn each_level_decodes_from_a_prefix_to_the_corners_that_the_whole_mesh_gives() {
    for platform in ["", "compression = \"zstd\"\n"] {
        let project = cooked(&ball(), &format!("{PIPELINE}{platform}"));
        let (blob, mesh) = stored(&project);
        let decode = |lod| mesh.decode_level(lod, blob.share(mesh.level_span(lod)).unwrap());
        let whole = decode(0).unwrap();
        assert!(mesh.submeshes.iter().map(|part| &part.base_vertex).eq(&whole.base_vertices));
        for (stream, bytes) in Stream::ALL.into_iter().zip(&whole.streams) {
            let stored = blob.share(mesh.span(stream)).unwrap();
            assert_eq!(mesh.decode_stream(stream, stored).unwrap(), bytes);
        }

        let described = project.inspect(NAME);
        assert_eq!(mesh.lods.len(), 6);
        for finest in 0..6 {
            let decoded = decode(finest).unwrap();
            for lod in finest..6 {
                assert!(fetched(&mesh, &decoded, lod) == fetched(&mesh, &whole, lod));
            }
            for corner in fetched(&mesh, &decoded, finest) {
                let radius = glam::Vec3::from(mesh.position_grid.decode(&corner)).length();
                assert!((radius - 1.0).abs() < 1e-3);
            }
            let bytes: usize = decoded.streams.iter().chain(&decoded.indices).map(Bytes::len).sum();
            assert_eq!(mesh.level_bytes(finest), bytes as u64);
            assert_eq!(described["lod_gpu_bytes"][finest], bytes);

            let prefix = blob.share(mesh.level_span(finest)).unwrap();
            assert_eq!(described["lod_read_bytes"][finest], prefix.len());
            assert!(mesh.decode_level(finest, prefix.slice(..prefix.len() - 1)).is_err());
        }
        // Level 3 has a tenth of the triangles.
        assert!(mesh.level_span(3).len * 5 < mesh.level_span(0).len);
        assert!(mesh.level_bytes(3) * 6 < mesh.level_bytes(0));
    }
}

#[test]
fn compression_leaves_out_the_tiers_that_cost_more_than_they_save() {
    let vertex_bytes = |gltf: &Gltf, platform: &str| {
        let (_, mesh) = stored(&cooked(gltf, &format!("{PIPELINE}{platform}")));
        [0, 1, 2].map(|lod| mesh.level_stream_len(lod, Stream::Positions))
    };
    let (small, zstd) = (Gltf::of(&Shape::sphere(16)), "compression = \"zstd\"\n");
    assert!(vertex_bytes(&small, "").is_sorted_by(|finer, coarser| finer > coarser));
    assert_eq!(vertex_bytes(&small, zstd), [33 * 17 * 8; 3]);
    let [full, half, quarter] = vertex_bytes(&ball(), zstd);
    assert!(half == full && quarter * 3 < full);
}

#[test]
fn a_mesh_with_morph_targets_has_all_its_vertices_at_every_level() {
    let sphere = Shape::sphere(24);
    let mut gltf = Gltf::of(&sphere);
    let offsets = gltf.floats(&sphere.normals);
    gltf.first()["targets"] = json!([{"POSITION": offsets}]);
    let (blob, mesh) = stored(&cooked(&gltf, PIPELINE));
    let decode = |lod| mesh.decode_level(lod, blob.share(mesh.level_span(lod)).unwrap()).unwrap();
    assert_eq!((decode(3).indices.len(), decode(0).indices.len()), (2, 5));
    assert!(decode(3).streams == decode(0).streams);
}

#[test]
fn uv_density_is_in_the_units_of_the_mesh_and_is_described_in_metres() {
    let mut quad = Shape::quad();
    quad.uvs.as_flattened_mut().iter_mut().for_each(|value| *value *= 4.0);
    let mut gltf = Gltf::of(&quad);
    gltf.json["nodes"][0]["scale"] = json!([8, 8, 8]);
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(stored(&project).1.uv_density(0, 0), Some([0.25; 2]));
    assert_eq!(project.inspect(NAME)["uv_density"], json!([[[2.0, 2.0]]]));
}
